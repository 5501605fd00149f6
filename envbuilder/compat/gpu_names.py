"""Find a GPU's compute capability from its PCI id, or from its name as a driver or a person writes it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import islice

from msgspec import Struct

from envbuilder.compat import TABLES
from envbuilder.compat.hardware import Gpu, Sm
from envbuilder.compat.other_gpus import unsupported, vendor_of_name
from envbuilder.compat.toolkits import toolkits
from envbuilder.core.documents import load_table
from envbuilder.core.errors import InputError

_MOST_GIB = 1000  # a larger size in the table is exact, in MiB

_MAX_NAME = 96  # NVML's own buffer
_MAX_MENTIONS = 2000
_MAX_LISTED = 6

# Words that say which line a model belongs to. People leave them out, or glue them to the model.
_LINE = re.compile(r"geforce|quadro|tesla|grid|jetson|gt[xs]?|rtx|nvs|cmp|pro|ada|blackwell|pascal")
# Words that never change the architecture: packaging, memory, form factor, vGPU and MIG profiles.
_DETAIL = re.compile(
    r"nvidia|\((?:r|tm|nvgpu)\)|\bmig \d.*|\b\d{1,3} ?g(?:i?b)?\b|-\d{1,3}[abcq]$|\brev\.? ?\w\b|max.?q"
    r"|sxm\d?|pci-?e|(?:hbm|gddr)\d[ex]?|\bnvl\d{0,2}\b|\b(?:laptop|mobile|notebook|embedded|gpu|with|design"
    r"|generation|edition|workstation|server|founders|fe|oem|lhr|sff|dgxs|fhhl|ls|ac|cnx|v2|active|collectors"
    r"|corporation|tensor core)\b"
)
# Lines that people misremember, as in "Tesla A100" or "GTX 3090", and the line that they then imply.
_LOOSE_LINES = {"tesla": "", "quadro": "", "grid": "", "gt": "geforce", "gtx": "geforce"}

# A model without its product line counts only if it rarely means anything else: not "L2", "M4" or a number.
_MENTION = (
    r"(?:(?<![\w/.])|(?<=[1-9][xX]))"
    r"(?:(?i:nvidia[ -]|geforce|quadro|tesla|titan|jetson|grid [a-z]\d|gt[xs]?[ -]?[\dt]"
    r"|rtx|nvs |\d{3,4} ?(?:ti|super)\b|[avhp]100\b|mx\d{3}\b)"
    r"|G?[ABHKLMPTV]\d{2,4}[A-Z]?\b|[TL]4\b)"
    r"|\b(?P<lead>(?i:my|an?|gpus?:?|\d ?x) )(?=[1-5]0[5-9]0\b)"
)
_WORD = re.compile(r"[ (_-]{0,3}(?!a )[A-Za-z0-9]+")


class Product(Struct, frozen=True):
    name: str
    sm: Sm
    sizes: tuple[float, ...] = ()

    def may_have(self, memory_mib: int) -> bool:
        return not self.sizes or any(_may_report(size, memory_mib) for size in self.sizes)

    def __str__(self) -> str:
        return f"{self.name} (SM {self.sm})"


def _may_report(size: float, memory_mib: int) -> bool:
    """Return whether a card of this size may report this much memory. Drivers and ECC reserve some."""
    if size > _MOST_GIB:
        return memory_mib == size
    nominal = size * 1024
    return nominal - max(0.07 * nominal, 192) <= memory_mib <= 1.01 * nominal


class _Row(Struct, frozen=True, forbid_unknown_fields=True):
    sm: Sm
    source: str
    names: dict[str, str]
    pci: str = ""


class _Table(Struct):
    architectures: tuple[_Row, ...]


@cache
def _rows() -> tuple[_Row, ...]:
    return load_table(TABLES / "gpus.yaml", _Table).architectures


def _split_sizes(entry: str) -> tuple[str, tuple[float, ...]]:
    words, _, sizes = entry.partition("=")
    return words, tuple(map(float, sizes.split("/"))) if sizes else ()


@cache
def products() -> tuple[Product, ...]:
    """Return every product, oldest architecture first."""
    result = []
    for row in _rows():
        for heading, entries in row.names.items():
            line, usual_sizes = _split_sizes(heading)
            for model, sizes in map(_split_sizes, entries.split(", ")):
                result.append(Product(f"{line} {model}", row.sm, sizes or usual_sizes))
    return tuple(result)


@cache
def sm_of_pci_id(device_id: int) -> Sm | None:
    """Return the SM of a PCI device id. Each chip has a block of ids, so unnamed boards are found too."""
    for row in _rows():
        for span in row.pci.split():
            if int(span[:4], 16) <= device_id <= int(span[-4:], 16):
                return row.sm
    return None


def _model_and_lines(name: str) -> tuple[str, frozenset[str]]:
    """Return a name's model and lines: "NVIDIA GeForce GTX1080 Ti" is `1080ti` of `geforce` and `gtx`."""
    text = _DETAIL.sub(" ", " ".join(name.lower().replace("_", " ").split()))
    lines = frozenset(_LINE.findall(text))
    model = "".join(filter(str.isalnum, _LINE.sub("", text)))
    # "RTX A6000 Ada" is a common name for the RTX 6000 Ada, and never the Ampere card.
    return model.removeprefix("a") if "ada" in lines else model, lines


@cache
def _by_model() -> dict[str, list[tuple[frozenset[str], Product]]]:
    index: dict[str, list[tuple[frozenset[str], Product]]] = {}
    for product in products():
        model, lines = _model_and_lines(product.name)
        index.setdefault(model, []).append((lines, product))
    return index


def _named_in_full(name: str) -> tuple[Product, ...]:
    model, given_lines = _model_and_lines(name)
    known = _by_model().get(model, [])
    loosely = {_LOOSE_LINES.get(line, line) for line in given_lines} - {""}
    return (
        tuple(product for lines, product in known if given_lines and given_lines == lines)
        or tuple(product for lines, product in known if given_lines <= lines)
        or tuple(product for lines, product in known if loosely <= lines)
    )


def _named_in_part(start: str) -> tuple[Product, ...]:
    """Return the products whose names begin like one that nvidia-smi has cut short."""
    wanted = start.lower().removeprefix("nvidia ")
    longer = tuple(p for p in products() if f"{p.name} ".lower().removeprefix("nvidia ").startswith(wanted))
    if longer:
        return longer
    # The cut fell among the details after the model, as in "Tesla V100-SXM2...".
    words = re.split(r"[ -]", start)
    return next(filter(None, (_named_in_full(" ".join(words[:n])) for n in range(len(words), 0, -1))), ())


@lru_cache(maxsize=4096)
def products_named(name: str) -> tuple[Product, ...]:
    """Return every product that the name may mean. A name that nvidia-smi has cut ends in dots."""
    if len(name) > _MAX_NAME:
        return ()
    start = name.rstrip(".…")
    return _named_in_part(start) if name.endswith(("...", "…")) else _named_in_full(name)


def _without_shorthand(name: str) -> str:
    """Return a name as a driver would spell it, given one from lspci, a job script or a forum."""
    if bracketed := re.findall(r"\[([^\]:]+)\]", name):  # lspci: GA102 [GeForce RTX 3090] [10de:2204]
        name = bracketed[-1]
    name = re.sub(r" ?\((UUID: [^)]*|[0-9]+ ?x|x ?[0-9]+)\)$", "", name)
    name = re.sub(r"(?i)^gpu:|^[0-9]{1,3} ?[x\u00d7*] ?| ?[x\u00d7*:] ?[0-9]{1,2}$", "", name)  # a count
    return re.sub(r"(?i)(?<![0-9])([0-9]{4}(?: ?ti)?) ?s$", r"\1 Super", name)


def common_sm(candidates: Sequence[Product]) -> Sm | None:
    """Return the compute capability if all candidates agree on it."""
    found = {product.sm for product in candidates}
    return found.pop() if len(found) == 1 else None


def list_candidates(candidates: Sequence[object]) -> str:
    """Return the candidates as one line of text. A long list is sampled evenly."""
    step = -(-len(candidates) // _MAX_LISTED)
    shown = [str(candidate) for candidate in candidates[::step]]
    others = len(candidates) - len(shown)
    return " or ".join([*shown, f"{others} others"] if others else shown)


def find_gpu(name: str) -> Gpu:
    """Return the GPU that a user means by `RTX 4090`, `1080ti`, `sm_86` or `8.6`."""
    name = name.strip()
    if sm := _as_sm(name):
        _refuse_cuda_version(name, sm)
        return Gpu("", sm)
    candidates = products_named(name) or products_named(_without_shorthand(name[: 2 * _MAX_NAME]))
    if sm := common_sm(candidates):
        return Gpu(candidates[0].name if len(candidates) == 1 else name, sm)
    if candidates:
        raise InputError(
            f"The GPU {name!r} may be {list_candidates(candidates)}.",
            f"Give the full name, or the compute capability, as in --gpu sm_{candidates[-1].sm.digits}.",
            cause="gpu-ambiguous",
        )
    if vendor := vendor_of_name(name[:_MAX_NAME]):
        raise InputError.from_finding(unsupported(vendor, f"{name[:_MAX_NAME]!r} is"))
    hint = "For several GPUs, repeat --gpu. " if "," in name else _suggest(name[:_MAX_NAME])
    raise InputError(
        f"Unknown GPU {name[:_MAX_NAME]!r}.",
        f"{hint}A compute capability also works, as in --gpu sm_86 or --gpu 8.6.",
        cause="gpu-unknown",
    )


def _as_sm(name: str) -> Sm | None:
    """Parse a compute capability and drop its suffix. Bare digits do not count, since 750 is a GeForce."""
    if not name.isdigit():
        with suppress(ValueError):
            return Sm(name.replace(" ", "")).without_suffix()
    return None


def _refuse_cuda_version(name: str, sm: Sm) -> None:
    is_gpu = any(sm in toolkit.archs for toolkit in toolkits()) or any(p.sm == sm for p in products())
    if not is_gpu and any(name == str(toolkit.version) for toolkit in toolkits()):
        raise InputError(
            f"--gpu {name} is a CUDA version; no GPU has that compute capability.",
            f"Give the GPU's name, as in --gpu 'RTX 4090'. To choose the toolkit, pass --cuda {name}.",
            cause="gpu-unknown",
        )


def _suggest(name: str) -> str:
    from difflib import get_close_matches  # slow to import, and needed only for an error

    model, given_lines = _model_and_lines(name)
    index = _by_model()
    of_line = [key for key, known in index.items() if any(given_lines <= lines for lines, _ in known)]
    near = get_close_matches(model, of_line) or get_close_matches(model, index)
    near = near or [key for key in index if len(key) > 2 and key in model][-1:]  # a misspelt line
    return f"Did you mean {' or '.join(index[key][-1][1].name for key in near)}? " if near else ""


def find_gpus_in_text(text: str) -> tuple[Gpu, ...]:
    """Return the GPUs that free text names, in order and once each. Ambiguous names are left out."""
    found: dict[Gpu, None] = {}
    taken = 0
    for mention in islice(re.finditer(_MENTION, text), _MAX_MENTIONS):
        start = mention.end() if mention["lead"] else mention.start()
        if start >= taken:
            candidates, taken = _longest_name_at(text, start)
            if sm := common_sm(candidates):
                found[Gpu(candidates[0].name, sm)] = None
    return tuple(found)


def _longest_name_at(text: str, start: int) -> tuple[tuple[Product, ...], int]:
    ends = [start]
    while len(ends) <= 6 and (word := _WORD.match(text, ends[-1], start + _MAX_NAME)):
        ends.append(word.end())
    for end in reversed(ends[1:]):
        if candidates := products_named(text[start:end]):
            return candidates, end
    return (), start

"""Extract the facts from a log: the host, the framework, the versions and the installed packages.

Each fact is kept with the line that states it, to be shown as evidence.
"""

import re

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from envbuilder.compat.frameworks import LogTraits, log_traits
from envbuilder.compat.gpu_names import find_gpus_in_text, products_named
from envbuilder.compat.hardware import Driver, Gpu, GpuCode, Sm
from envbuilder.compat.toolkits import Toolkit, find_toolkit, newest_toolkit_for
from envbuilder.compat.versions import Version
from envbuilder.diagnosis.catalog import fact_rows
from envbuilder.diagnosis.patterns import Match, Text
from envbuilder.host.identify import is_windows_number
from envbuilder.host.smi import parse_report
from envbuilder.host.targets import implied_machine
from envbuilder.model.host import Device, Host
from envbuilder.model.platform import AARCH64

FULL_SHARE = 0.9  # a GPU with more of its memory in use may have no room for a CUDA context

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9 .()/-]")  # a GPU's name is put into Markdown and commands


# As in pip list, pip freeze, pip show, conda list and "Successfully installed".
_LISTING = re.compile(
    rb"(?<![\w./\\-])(?P<name>[A-Za-z][\w-]{1,40}?)(?:\s+Version:\s+|[ \t]{1,80}|==|-|: )"
    rb"(?P<version>\d{1,4}\.\d{1,4}\.\d[\w.+]{0,60})(?<!\.)"
)


class ListedPackage(Struct, frozen=True):
    version: str
    line: str


class LogFacts(Struct, frozen=True, kw_only=True):
    host: Host
    framework: LogTraits | None
    version: Version | None  # of the framework
    toolkit: Toolkit | None  # of nvcc or NVRTC
    runtime: Toolkit | None  # the CUDA that the program was built with, or loaded
    runtime_floor: Toolkit | None  # the first release of the major version in a name like cupy-cuda12x
    stated_cuda: Toolkit | None  # a bare "CUDA 11.2", which may mean either, or nvidia-smi's field
    cudnn: Version | None  # the cuDNN that was loaded
    cudnn_installed: Version | None
    cudnn_built: Version | None  # the cuDNN that the framework was built with
    gcc: Version | None
    driver_library: Version | None  # the version of the driver's libraries, as opposed to its kernel module
    code: GpuCode | None  # the GPU code in the build
    sm_range: tuple[Sm, Sm] | None  # the GPUs that the framework says it was built for
    gpu_full: bool
    packages: dict[str, ListedPackage]
    lines: dict[str, str]  # by the name of the fact

    @property
    def driver(self) -> Driver | None:
        return Driver(self.host.driver, self.host.windows_driver) if self.host.driver else None

    @property
    def gpus(self) -> tuple[Gpu, ...]:
        known = (Gpu(gpu.name or "GPU", sm) for gpu in self.host.gpus if (sm := gpu.compute_capability))
        return tuple(dict.fromkeys(known))

    @property
    def machine(self) -> str:
        """The processor that the GPUs imply, or else the one that the log shows."""
        return implied_machine(self.gpus) or self.host.machine

    @property
    def compiler(self) -> str | None:
        """The host's compiler with which the framework makes its GPU code, if it uses one."""
        return self.framework.compiles_with if self.framework else None

    @property
    def build_covers_gpus(self) -> bool:
        """Whether the framework's own list of architectures has machine code for every GPU."""
        sms = [gpu.sm for gpu in self.gpus]
        if self.sm_range:
            oldest, newest = self.sm_range
            return bool(sms) and all(oldest <= sm and sm.major <= newest.major for sm in sms)
        return bool(sms and self.code and all(map(self.code.has_sass_for, sms)))

    def evidence(self, *names: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.lines[name] for name in names if name in self.lines))


def extract_facts(text: Text, *, windows: bool, known_host: Host | None = None) -> LogFacts:
    """Return the log's facts. `known_host` replaces the host that the log describes."""
    values, lines = _read_values(text)
    ignored = [match for row in fact_rows() for match in text.find(row.match) if not match.values]
    framework, stated = _find_framework(text, ignored)
    if stated:
        lines["version"] = text.quote(stated)
    if "runtime_tag" in values and "runtime" not in values:
        tag = values["runtime_tag"]
        values["runtime"], lines["runtime"] = f"{tag[:-1]}.{tag[-1]}", lines["runtime_tag"]
    host = known_host or _find_host(text, values, windows=windows)
    if line := lines.get("sm") or next((line_that_names(gpu, text) for gpu in host.gpus), None):
        lines["gpu"] = line
    listed = values.get("listed_cuda")
    if listed and "stated_cuda" not in values and not _is_driver_cuda(listed, host):
        values["stated_cuda"], lines["stated_cuda"] = listed, lines["listed_cuda"]
    major = values.get("runtime_major")
    return LogFacts(
        host=host,
        framework=framework,
        version=Version(stated.values["version"]) if stated else None,
        toolkit=_toolkit(values.get("toolkit")),
        runtime=_toolkit(values.get("runtime")),
        runtime_floor=_toolkit(f"{major}.0" if major else None),
        stated_cuda=_toolkit(values.get("stated_cuda")),
        cudnn=_cudnn_version(values.get("cudnn")),
        cudnn_installed=_cudnn_version(values.get("cudnn_installed")),
        cudnn_built=_cudnn_version(values.get("cudnn_built")),
        gcc=_version(values.get("gcc")),
        driver_library=_version(values.get("driver_library")),
        code=_code(values.get("archs", "")),
        sm_range=(Sm(values["oldest_sm"]), Sm(values["newest_sm"])) if "newest_sm" in values else None,
        packages=listed_packages(text, ignored),
        gpu_full="used_mib" in values,
        lines=lines,
    )


def _is_driver_cuda(listed_cuda: str, host: Host) -> bool:
    """Return whether a "CUDA Version" is nvidia-smi's; people also write that for their toolkit."""
    newest = newest_toolkit_for(Driver(host.driver, host.windows_driver)) if host.driver else None
    return listed_cuda in (str(host.driver_cuda), newest and str(newest.version))


def _read_values(text: Text) -> tuple[dict[str, str], dict[str, str]]:
    """Return each fact's value and its line. The first row wins, and no text is matched by two rows."""
    values: dict[str, str] = {}
    lines: dict[str, str] = {}
    claimed = bytearray(len(text.data))
    for row in fact_rows():
        for match in text.find(row.match):
            if claimed.find(1, match.start, match.end) >= 0:
                continue
            claimed[match.start : match.end] = b"\1" * (match.end - match.start)
            for name, value in _stated_by(match).items():
                if name not in values:
                    values[name], lines[name] = value, text.quote(match)
    return values, lines


def _stated_by(match: Match) -> dict[str, str]:
    values = match.values
    if "total_mib" in values:
        return values if int(values["used_mib"]) > FULL_SHARE * int(values["total_mib"]) > 0 else {}
    if "patch" in values:
        return {"cudnn_installed": "{major}.{minor}.{patch}".format_map(values)}
    if "minor" in values:
        sm = "{major}.{minor}".format_map(values)
        return {"sm": sm} if re.fullmatch(r"[1-9]\d?\.\d", sm) else {}
    return values


def _find_framework(text: Text, ignored: list[Match]) -> tuple[LogTraits | None, Match | None]:
    """Return the framework that is mentioned most, and the match of its version.

    If the log mentions a framework and another that is built on it, the second one is chosen.
    """
    seen = {row.name: (row, list(text.find(row.match))) for row in log_traits()}
    found = [(row, matches) for row, matches in seen.values() if matches]
    bases = {row.built_on for row, _ in found}
    found = [(row, matches) for row, matches in found if row.name not in bases]
    if not found:
        return None, None
    row, matches = max(found, key=lambda pair: (not pair[0].fallback, len(pair[1])))
    stated = (match for match in matches if match.values and not any(map(match.overlaps, ignored)))
    return row, next(stated, None)


def _find_host(text: Text, values: dict[str, str], *, windows: bool) -> Host:
    """Return the log's host. `values` are the facts that the log states outside nvidia-smi's output."""
    sm = Sm(values["sm"]) if "sm" in values else None
    plain = text.data.decode()
    host = parse_report(plain) or Host()
    listed = [replace(gpu, name=_whole_name(gpu)) for gpu in host.gpus]
    if not any(gpu.compute_capability for gpu in listed):
        mentioned = find_gpus_in_text(" ".join(plain.split()))
        named = [Device(name=gpu.name, compute_capability=gpu.sm) for gpu in mentioned]
        # People also name GPUs that they do not have.
        listed = [gpu for gpu in named if sm in (None, gpu.compute_capability)] or listed
    driver = host.driver or _version(values.get("driver"))
    return replace(
        host,
        driver=driver,
        machine=AARCH64.machine if "arm" in values else host.machine,
        driver_cuda=_cuda_version(values.get("driver_cuda")) or host.driver_cuda,
        gpus=tuple(_with_reported_sm(listed, sm) if sm else listed),
        windows_driver=host.windows_driver or bool(driver and (windows or is_windows_number(driver))),
    )


def line_that_names(gpu: Device, text: Text) -> str | None:
    """Return the first line with the GPU's model number or, if it has none, the last word of its name."""
    words = gpu.name.lower().rstrip(".").split()
    model = next((word for word in words if any(map(str.isdigit, word))), "".join(words[-1:]))
    found = re.search(rf"(?i)(?:\b|tx|gt){re.escape(model)}(?!\d)".encode(), text.data) if model else None
    return text.quote(Match(*found.span(), {})) if found else None


def _whole_name(gpu: Device) -> str:
    """Return the GPU's name. If nvidia-smi cut it short and only one product fits, complete it."""
    if gpu.name.endswith("..."):
        fitting = [
            product.name
            for product in products_named(gpu.name)
            if product.sm == gpu.compute_capability
            and (not gpu.memory_mib or product.may_have(gpu.memory_mib))
        ]
        if len(fitting) == 1:
            return fitting[0]
    return _NOT_IN_A_NAME.sub("", gpu.name)


def _with_reported_sm(gpus: list[Device], sm: Sm) -> list[Device]:
    """Return the GPUs with the compute capability that a program printed, unless it is already known."""
    if any(gpu.compute_capability for gpu in gpus):
        return gpus
    settled = [replace(gpu, compute_capability=sm, candidates=()) for gpu in gpus]
    return settled or [Device(name="", compute_capability=sm)]


def listed_packages(text: Text, ignored: list[Match]) -> dict[str, ListedPackage]:
    """Return the first version that the log states for each package, outside the `ignored` text."""
    packages: dict[str, ListedPackage] = {}
    for found in _LISTING.finditer(text.data):
        match = Match(*found.span(), {})
        name = canonicalize_name(found["name"].decode())
        if name not in packages and not any(map(match.overlaps, ignored)):
            packages[name] = ListedPackage(found["version"].decode(), text.quote(match))
    return packages


def _version(text: str | None) -> Version | None:
    return Version(text) if text else None


def _cuda_version(text: str | None) -> Version | None:
    if text and text.isdigit():
        return Version(f"{int(text) // 1000}.{int(text) % 1000 // 10}")
    return Version(text.replace(",", ".")).cut(2) if text else None


def _toolkit(text: str | None) -> Toolkit | None:
    version = _cuda_version(text)
    return find_toolkit(version) if version else None


def _cudnn_version(text: str | None) -> Version | None:
    """Parse a dotted version or a single number: 8902 is 8.9.2 and, from cuDNN 9, 91100 is 9.11.0."""
    if text and text.isdigit():
        return Version(f"{text[0]}.{int(text[1:-2])}.{int(text[-2:])}")
    return _version(text)


def _code(listing: str) -> GpuCode | None:
    entries = re.findall(r"(compute_)?([1-9]\d\d?[af]?)", listing.lower())
    sass = tuple(Sm(arch) for ptx, arch in entries if not ptx)
    return GpuCode(sass, tuple(Sm(arch) for ptx, arch in entries if ptx)) if entries else None

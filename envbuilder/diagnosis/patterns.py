"""The pattern language of the tables, and a search for all of their patterns in one pass.

A pattern is an RE2 expression, so matching takes linear time. It ignores case, and white space may fall
anywhere inside its words, so a wrapped or flattened message still matches. Three things are added:
`<name>` captures a value of a known shape, ` ... ` skips up to 200 bytes and ` .. ` up to 40.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import islice
from typing import Any

import re2
from msgspec import Struct

MAX_MATCHES = 64  # of one pattern in one text
QUOTE_BYTES = 240  # a longer line is cut to the match and a margin on either side
QUOTE_MARGIN = 60

_DOTTED = r"\d{1,5}(?:\.\d{1,5}){0,3}"
_DRIVER = r"[3-9]\d\d(?:\.\d{2,3}){0,2}"
_CUDA = r"(?:[5-9]|1\d)(?:\.\d(?:\.\d{1,3})?|0\d0|, \d\b)"  # 12.4, 12040 or 12, 4
_CUDNN = r"[5-9](?:\.\d{1,2}){1,3}|[5-9]\d{3,4}"
_SHAPES = {
    **dict.fromkeys(("driver", "driver_library"), _DRIVER),
    **dict.fromkeys(("driver_cuda", "toolkit", "runtime", "stated_cuda", "listed_cuda"), _CUDA),
    **dict.fromkeys(("cudnn", "cudnn_installed", "cudnn_built"), _CUDNN),
    **dict.fromkeys(("gcc", "found", "needed"), _DOTTED),
    "version": r"\d{1,5}(?:\.\d{1,5}){1,3}",  # with a dot, or pytorch3d would be PyTorch 3
    **dict.fromkeys(("oldest_sm", "newest_sm"), r"[1-9]\d?\.\d"),
    **dict.fromkeys(("used_mib", "total_mib", "major", "minor", "patch"), r"\d{1,6}"),
    "runtime_tag": r"9[0-2]|1\d\d",
    "runtime_major": r"1[1-9]",
    "sm": r"[1-9]\d?\.\d|1[0-2]\d|[2-9]\d",
    "archs": r"(?:(?:sm_|compute_)?\d\d\d?[af]?[,;']* '?)+",
    "library": r"(?:lib)?(?:cu(?:dart|blas|dnn|fft|rand|solver|sparse|pti|tensor|file)"
    r"|nv(?:rtc|jitlink|toolsext|vm|jpeg|shmem)|nccl|npp)[\w-]*(?:\.so(?:\.\d+)*|\.dll|\.dylib)",
    "name": r"[\w.+-]+",
    "model": r"[a-z]{2}_[a-z]+_[a-z]+_(?:sm|md|lg|trf)",  # of spaCy
    "path": r"/[\w./+-]+",
    "arm": r"aarch64|arm64|sbsa",
    # What precedes the number of an Xid, in the kernel's log and in Kubernetes'.
    "xid": r"\bXid (?:\((?:PCI:)?[\da-f:.]+(?: GPU-I:\d+)?(?: GPU-CI:\d+)?\) :|=|error|code)?",
    # What programs print before the number of a status.
    "cuda_error": r"(?:cuda_? (?:runtime|driver|API|initialization)? (?:error|failure|failed)"
    r"(?: with)?(?: error)?(?: code| no\.?)?|already set an error\? Error|cudaSuccess == \w+ \(0 vs\."
    r"|(?:cudaGetDevice(?:Count)?|cuInit)\W* (?:returned|failed)(?: with)?(?: error)?(?: code)?"
    r"|GetCUDADeviceCount\w*, error code|== cudaSuccess|THCudaCheck FAIL \S+ line=\d+ error) [:=(#]*",
    "cudnn_error": r"(?:cudnn (?:error|failure|status)(?: code)?|== CUDNN_STATUS_SUCCESS) [:=(]*",
    "cublas_error": r"(?:cublas (?:error|failure|status)(?: code)?|== CUBLAS_STATUS_SUCCESS) [:=(]*",
}
_GAPS = {" ... ": ".{0,200}?", " .. ": ".{0,40}?"}
_GAP = re.compile(r"( \.\.\.? )")
_PLACEHOLDER = re.compile(r"<([a-z_]+)>")
_TOKEN = re.compile(
    r"(?P<syntax>\\[a-zA-Z]|\[(?:\\.|[^\]])+\]|\{[\d,]+\}|\(\?(?::|P<\w+>)|[()|?*+.^$])"
    r"|(?P<literal>\\?[^ ])| "
)
_CAPITAL = re.compile(r"(?<!\\)[A-Z]")
_WHITE_SPACE = b" \t\n\r\f\v"
_PUNCTUATION = {
    "\N{FULLWIDTH COLON}": b":  ",
    "\N{FULLWIDTH COMMA}": b",  ",
    "\N{FULLWIDTH LEFT PARENTHESIS}": b"  (",
    "\N{FULLWIDTH RIGHT PARENTHESIS}": b")  ",
    "\N{LEFT SINGLE QUOTATION MARK}": b"  '",
    "\N{RIGHT SINGLE QUOTATION MARK}": b"'  ",
    "\N{LEFT DOUBLE QUOTATION MARK}": b'  "',
    "\N{RIGHT DOUBLE QUOTATION MARK}": b'"  ',
}
_LOWER_CASE = bytes(range(256)).lower()


class Match(Struct, frozen=True):
    start: int
    end: int
    values: dict[str, str]

    def overlaps(self, other: "Match") -> bool:
        return self.start < other.end and other.start < self.end


def _options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # plain bytes
    options.dot_nl = True
    options.max_mem = 32 * 2**20
    return options


def _expanded(piece: str) -> str:
    return _PLACEHOLDER.sub(lambda name: f"(?P<{name[1]}>{_SHAPES[name[1]]})", piece)


@cache
def _compiled(pattern: str) -> Any:
    parts = []
    for piece in _GAP.split(pattern):
        if piece in _GAPS:
            parts.append(_GAPS[piece])
            continue
        in_word = False
        for token in _TOKEN.finditer(_expanded(piece)):
            parts.append(_allow_spaces(token, in_word))
            in_word = bool(token["literal"])
    return re2.compile("".join(parts).encode(), _options())


def _allow_spaces(token: re.Match[str], in_word: bool) -> str:
    if token[0] == " ":
        return r"\s*"
    if token["literal"]:
        return (r"\s*" if in_word else r"\n?") + _grouped(token[0].lower())
    syntax = _CAPITAL.sub(lambda letter: letter[0].lower(), token[0]) if token[0][0] == "[" else token[0]
    return rf"(?:\n?{syntax})" if syntax == r"\S" or r"\w" in syntax else syntax


def _grouped(token: str) -> str:
    """Group a non-ASCII character, so that a `?` applies to all of its bytes."""
    return token if token.isascii() else f"(?:{token})"


def _ascii_punctuation(data: bytes) -> bytes:
    """Replace Chinese and typographic punctuation with ASCII, padded so that offsets stay valid."""
    if not data.isascii():
        for odd, plain in _PUNCTUATION.items():
            encoded = odd.encode()
            if all(byte in data for byte in encoded):  # a search for one byte is many times faster
                data = data.replace(encoded, plain)
    return data


def _prefilter(pattern: str) -> bytes:
    """Return a simpler expression for text without white space. It matches whenever the pattern would."""
    piece = max(_GAP.split(pattern)[::2], key=len)
    piece = _PLACEHOLDER.sub(lambda name: f"(?:{_SHAPES[name[1]]})", piece)
    return b"(?i)" + "".join(_without_spaces(token[0]) for token in _TOKEN.finditer(piece)).encode()


def _without_spaces(token: str) -> str:
    if token in (" ", r"\b"):
        return ""
    return f"(?:{token}?)" if " " in token else _grouped(token)  # a class that a space would have satisfied


class PatternSet:
    """Finds in one pass over a text the few patterns, out of many, that may match it."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = tuple(dict.fromkeys(patterns))
        self._prefilters = re2.Set.SearchSet(_options())
        for pattern in self._patterns:
            self._prefilters.Add(_prefilter(pattern))
        self._prefilters.Compile()

    def candidates(self, data: bytes) -> set[str]:
        found = self._prefilters.Match(_ascii_punctuation(data).translate(_LOWER_CASE, _WHITE_SPACE))
        return {self._patterns[index] for index in found or ()}


class Text:
    """A piece of a log, ready to be searched for the patterns of one set."""

    def __init__(self, text: str, patterns: PatternSet) -> None:
        self.data = text.encode(errors="replace")
        self.candidates = patterns.candidates(self.data)

    @cached_property
    def _lowered(self) -> bytes:
        return _ascii_punctuation(self.data).lower()

    def find(self, patterns: Iterable[str]) -> Iterator[Match]:
        for pattern in patterns:
            if pattern in self.candidates:
                yield from map(self._match, islice(_compiled(pattern).finditer(self._lowered), MAX_MATCHES))

    def _match(self, found: Any) -> Match:
        values = {}
        for name, index in found.re.groupindex.items():
            if found[index] is not None:
                words = self._decoded(*found.span(index)).split()
                values[name.decode()] = (" " if name == b"archs" else "").join(words)
        return Match(found.end() - len(found[0].lstrip()), found.start() + len(found[0].rstrip()), values)

    def quote(self, match: Match) -> str:
        """Return the line of a match. Of a long line, return only the words around the match."""
        start = self.data.rfind(b"\n", 0, match.start) + 1
        end = self.data.find(b"\n", match.end)
        end = len(self.data) if end < 0 else end
        if end - start > QUOTE_BYTES:
            # Cut between words: half a token or path would get past redaction.
            if start < match.start - QUOTE_MARGIN:
                space = self.data.find(b" ", match.start - QUOTE_MARGIN, match.start)
                start = space if space >= 0 else match.start
            if end > match.end + QUOTE_MARGIN:
                end = max(self.data.rfind(b" ", match.end, match.end + QUOTE_MARGIN), match.end)
        return "".join(char if char.isprintable() else " " for char in self._decoded(start, end)).strip()

    def _decoded(self, start: int, end: int) -> str:
        return self.data[start:end].decode(errors="ignore")

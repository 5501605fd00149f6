"""Read a log of any size: decode it, keep the parts that diagnosis needs, and undo what terminals did."""

import codecs
import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from itertools import chain, pairwise
from pathlib import Path
from typing import BinaryIO

from envbuilder.core.errors import InputError
from envbuilder.core.files import standard_input, text_encoding
from envbuilder.core.text import strip_escapes
from envbuilder.diagnosis.catalog import all_patterns
from envbuilder.diagnosis.patterns import Text

BLOCK = 2**18  # a log of up to three blocks is kept whole
CONTEXT = 2048  # kept on either side of a match
MAX_REPEATS = 4  # blocks from which passages are kept for one pattern
MAX_PASSAGE_BYTES = 4 * 2**20
_NOT_TEXT = dict.fromkeys([*range(7), *range(14, 27), *range(28, 32)])
_CUT = "\n" + "~" * 256 + "\n"  # longer than a pattern's gap, so that no match spans a cut

_COLOUR_AS_TEXT = re.compile(r"(?:\\u001b|\\x1b|\\033|\^\[|[\ufffd␛←])?\[[0-9]{1,2}(?:;[0-9]{1,3}){0,5}m")
_ENTITY = re.compile(r"&(?:amp;)*(#[0-9]{1,6}|#x[0-9a-fA-F]{1,5}|[a-z]{2,6});")
_ODD_SPACES = {
    "\N{NO-BREAK SPACE}": " ",
    "\N{IDEOGRAPHIC SPACE}": " ",
    "\N{BOX DRAWINGS LIGHT VERTICAL}": " ",
    "\N{ZERO WIDTH SPACE}": "",
    "\N{ZERO WIDTH NO-BREAK SPACE}": "",
}
_NARROWEST_TERMINAL = 30
_DIGITS_AS_ZERO = str.maketrans("123456789", "0" * 9)
_CUT_NUMBER = re.compile(r"\d\n\.\d|\d\.\n\d|\b\d{1,2}\n\d{1,2}\.\d|(?:\.|rror\W+)\d\d?\n\d\d?\b")


def excerpt_of_file(path: Path) -> str:
    """Return the parts of a log that diagnosis needs. `-` is standard input."""
    name = "Standard input" if str(path) == "-" else str(path)
    try:
        with nullcontext(standard_input()) if str(path) == "-" else path.open("rb") as stream:
            excerpt = _excerpt(_decoded_blocks(stream, name))
    except OSError as error:
        raise InputError(f"Cannot read the log {path}: {error.strerror}.", "Check the path.") from None
    if not excerpt.strip():
        raise InputError(f"{name} is empty.", "Save both output streams: `COMMAND > run.log 2>&1`.")
    return excerpt


def excerpt_of_text(text: str) -> str:
    return _excerpt(text[start : start + BLOCK] for start in range(0, len(text), BLOCK))


def _decoded_blocks(stream: BinaryIO, name: str) -> Iterator[str]:
    start = stream.read(BLOCK)
    decoder = codecs.getincrementaldecoder(_log_encoding(start))(errors="replace")
    first = decoder.decode(start)
    sample = first.lstrip("\0")[:8192] or first
    if len(sample.translate(_NOT_TEXT)) < 0.95 * len(sample):
        raise InputError(
            f"{name} is binary, not text.", "Give the log as text; unpack it if it is compressed."
        )
    yield first
    while data := stream.read(BLOCK):
        yield decoder.decode(data)


def _log_encoding(start: bytes) -> str:
    """Return a log's encoding. Unlike other files, a log may be in the GB 18030 of Chinese consoles."""
    # A log that was truncated while in use starts with a run of NULs.
    usual = text_encoding(start.lstrip(b"\0") if start.startswith(b"\0" * 4) else start)
    for encoding in (usual, "gb18030") if usual == "utf-8" else ():
        with suppress(UnicodeDecodeError):
            codecs.getincrementaldecoder(encoding)().decode(start)
            return encoding
    return usual


def _excerpt(blocks: Iterable[str]) -> str:
    """Return the start and end of the log, and the passages between them that some pattern matches."""
    blocks = iter(blocks)
    head, before_last, last = (next(blocks, "") for _ in range(3))
    following = next(blocks, None)
    if following is None:
        return unwrap(clean(head + before_last + last))
    passages = _Passages()
    overlap = head[-2 * CONTEXT :]
    for block in chain([following], blocks):
        passages.scan(overlap + before_last + last[: 2 * CONTEXT])
        overlap, before_last, last = before_last[-2 * CONTEXT :], last, block
    parts = [clean(head), *passages.kept, clean(before_last + last)]
    return _CUT.join(map(unwrap, parts))


class _Passages:
    """The matching passages of a long log, capped so that a million repeats cost little time or memory."""

    def __init__(self) -> None:
        self.kept: list[str] = []
        self._bytes = 0
        self._blocks_matched: Counter[str] = Counter()
        self._repeated: set[str] = set()

    def scan(self, block: str) -> None:
        text = Text(clean(block), all_patterns())
        spans = []
        for pattern in text.candidates - self._repeated:
            matches = list(text.find([pattern]))
            self._blocks_matched[pattern] += bool(matches)
            if self._blocks_matched[pattern] == MAX_REPEATS:
                self._repeated.add(pattern)
            spans += [
                (max(match.start - CONTEXT, 0), match.end + CONTEXT) for match in matches[:1] + matches[-1:]
            ]
        for start, end in _merged(spans):
            if self._bytes < MAX_PASSAGE_BYTES:
                self._bytes += end - start
                self.kept.append(text.data[start:end].decode(errors="ignore"))


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def clean(text: str) -> str:
    """Return the text without colours, HTML entities, carriage returns or odd spaces."""
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]};"), text)
    if "\x1b" in text:
        text = strip_escapes(text)
    if "[0m" in text or "[39m" in text:
        text = _COLOUR_AS_TEXT.sub("", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():
        for odd, plain in _ODD_SPACES.items():
            text = text.replace(odd, plain)
    return text.replace("\0", "")


def unwrap(text: str) -> str:
    """Join the lines that a terminal wrapped. Wrapping shows as many lines of the same, greatest length.

    Patterns match across a line end anyway, but numbers, GPU names and nvidia-smi's table do not.
    """
    lines = text.split("\n")
    lengths = Counter(len(line) for line in set(lines) if not _is_table_row(line))
    width = max(lengths, default=0)
    nearly_full = sum(lengths[width - short] for short in range(1, 4))  # what wrapping at words leaves
    if width < _NARROWEST_TERMINAL or lengths[width] < nearly_full:
        return text
    sure = lengths[width] > 2

    def ending(line: str, following: str) -> str:
        if len(line) != width or _is_table_row(line) or _start_of(line) == _start_of(following):
            return "\n"
        return "" if sure or _CUT_NUMBER.search(f"{line[-8:]}\n{following[:8]}") else "\n"

    return "".join(line + ending(line, following) for line, following in pairwise([*lines, ""]))


def _start_of(line: str) -> str:
    """Return a line's start with its digits zeroed, which is the same for all lines of one logger."""
    return line[:12].translate(_DIGITS_AS_ZERO)


def _is_table_row(line: str) -> bool:
    return len(line) in (79, 89, 91) and line[0] in "|+" and line[-1] in "|+"  # nvidia-smi's widths

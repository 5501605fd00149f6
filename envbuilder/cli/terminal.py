"""Fit text to a terminal: its width and its colours. A pipe gets each line whole, with no colour."""

import os
import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import TextIO

import typer

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A word with the spaces before it. A command in backticks counts as one word, so that it can be copied.
_WORD = re.compile(r" *(?:`[^`]{1,200}`|[^ ])+")
_PLAIN_WORD = re.compile(r" *[^ ]+")
_COLUMN_GAP = "  "
_NARROWEST_COLUMN = 12


def printable(text: str) -> str:
    """Return the text with control characters replaced, so that it cannot control the terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def width_of(stream: TextIO | None) -> int | None:
    """Return the number of columns if the stream is a terminal, and otherwise None."""
    try:
        if not (stream and stream.isatty()):
            return None
        return os.get_terminal_size(stream.fileno()).columns or 80  # a new pty has no size
    except (OSError, ValueError):
        return None


def can_redraw(stream: TextIO | None) -> bool:
    """Return whether the stream is a terminal that understands escape sequences."""
    return width_of(stream) is not None and os.environ.get("TERM") != "dumb"


def styled(
    text: str, stream: TextIO | None, color: str | None = None, *, bold: bool = False, dim: bool = False
) -> str:
    """Return the text in a style, if the stream is a terminal and NO_COLOR is not set."""
    if not (text and (color or bold or dim)) or os.environ.get("NO_COLOR") or not can_redraw(stream):
        return text
    return typer.style(text, fg=color, bold=bold or None, dim=dim or None)


def wrapped(line: str, width: int | None, indent: str | None = None) -> list[str]:
    """Return the line, broken between words. A word that is wider than `width` stays whole.

    Later lines start with `indent`, or else below the line's last column, which follows two spaces.
    """
    if width is None or len(line := line.expandtabs()) <= width:
        return [line]
    if indent is None:
        indent = " " * max((gap.end() for gap in re.finditer(r"^ +|  +", line[: width // 2])), default=0)
    lines = [""]
    for whole in _WORD.findall(line.rstrip(" ")):
        for word in [whole] if len(indent + whole.lstrip()) <= width else _PLAIN_WORD.findall(whole):
            if len(lines[-1] + word) > width and lines[-1].strip() != indent.strip():
                lines.append(indent + word.lstrip())
            else:
                lines[-1] += word
    return lines


def table_lines(rows: Sequence[Sequence[str]], width: int | None) -> list[list[str]]:
    """Return the padded cells of each line. If the table is wider than `width`, its widest columns wrap."""
    columns = list(zip(*rows, strict=True))
    widths = [max(map(len, column)) for column in columns]
    if width is not None:
        least = [max(_NARROWEST_COLUMN, *map(_longest_word, column)) for column in columns]
        for _ in range(sum(widths) + len(_COLUMN_GAP) * (len(widths) - 1) - width):
            if not (loose := [number for number, own in enumerate(widths) if own > least[number]]):
                break
            widths[max(loose, key=widths.__getitem__)] -= 1
    return [
        [cell.ljust(own) + _COLUMN_GAP for cell, own in zip(line, widths, strict=True)]
        for row in rows
        for line in zip_longest(*map(wrapped, row, widths), fillvalue="")
    ]


def _longest_word(cell: str) -> int:
    return len(cell) - len(cell.lstrip()) + max(map(len, cell.split()), default=0)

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


def wrapped(line: str, width: int | None, hang: int = 0) -> list[str]:
    """Return the line, broken between words. A word that is wider than `width` stays whole.

    Later lines start below the line's last column, which follows two spaces. If the line has no columns,
    they start `hang` spaces further in than the first.
    """
    if width is None or len(line := line.expandtabs()) <= width:
        return [line]
    columns = (gap.end() for gap in re.finditer(r"(?<=\S)  +", line[: width // 2]))
    indent = " " * max(columns, default=min(len(line) - len(line.lstrip(" ")) + hang, width // 2))
    lines = [""]
    for whole in _WORD.findall(line.rstrip(" ")):
        for word in [whole] if len(indent + whole.lstrip()) <= width else _PLAIN_WORD.findall(whole):
            if len(lines[-1] + word) > width and lines[-1].strip():
                lines.append(indent + word.lstrip())
            else:
                lines[-1] += word
    return lines


def table_lines(rows: Sequence[Sequence[str]], width: int | None, heading: bool = False) -> list[list[str]]:
    """Return the padded cells of each line. If the table is wider than `width`, its widest columns wrap.

    If that is not enough, the last cells of each row go below it, with their `heading` if there is one.
    """

    def cost(lines: list[list[str]]) -> tuple[int, int]:
        return sum(len("".join(line).rstrip()) > (width or 0) for line in lines), len(lines)

    def with_columns(count: int) -> list[list[str]]:
        lines, labels = [], [f"{label}: " * heading for label in rows[0][count:]]
        for number, own in enumerate(_aligned([row[:count] for row in rows], width)):
            rest = zip(labels, rows[number][count:], strict=True) if number or not heading else ()
            below = "; ".join(label + cell for label, cell in rest if cell)
            lines += [*own, *([part] for part in wrapped(f"    {below}", width) if below)]
        return lines

    whole = [line for own in _aligned(rows, width) for line in own]
    if width is None or not cost(whole)[0]:
        return whole
    return min([whole, *map(with_columns, range(len(rows[0]) - 1, 0, -1))], key=cost)


def _aligned(rows: Sequence[Sequence[str]], width: int | None) -> list[list[list[str]]]:
    """Return the lines of each row, as padded cells."""
    columns = list(zip(*rows, strict=True))
    widths = [max(map(len, column)) for column in columns]
    if width is not None:
        least = [max(_NARROWEST_COLUMN, *map(_longest_word, column)) for column in columns]
        for _ in range(sum(widths) + len(_COLUMN_GAP) * (len(widths) - 1) - width):
            if not (loose := [number for number, own in enumerate(widths) if own > least[number]]):
                break
            widths[max(loose, key=widths.__getitem__)] -= 1

    def padded(line: Sequence[str]) -> list[str]:
        return [cell.ljust(own) + _COLUMN_GAP for cell, own in zip(line, widths, strict=True)]

    return [list(map(padded, zip_longest(*map(wrapped, row, widths), fillvalue=""))) for row in rows]


def _longest_word(cell: str) -> int:
    return len(cell) - len(cell.lstrip()) + max(map(len, cell.split()), default=0)

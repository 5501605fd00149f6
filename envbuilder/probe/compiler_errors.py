"""Find the first error in a compiler's output. Later errors are mostly caused by the first."""

from __future__ import annotations

import re
from typing import Sequence

SHOWN_LINES = 6

_ERROR = re.compile(
    r"\S:[0-9]+(:[0-9]+)?: (fatal )?error: "  # gcc and clang
    r"|\S\([0-9]+\): (catastrophic |internal )?error( #[0-9]+(-D)?)?: "  # nvcc's front end
    r"|\b(nvcc|ptxas|nvlink)\b[^:]* (fatal|error) +: "
    r"|\b(cc1|cc1plus|gcc|g\+\+|c\+\+|cc): (fatal )?error: "
    r"|\bld: (cannot find |error: )|: undefined reference to "
    r"|\bCMake Error\b"
)
_NEXT_TOPIC = re.compile(r"\bwarning\b|\bIn file included from |^\W*\[[0-9]+/[0-9]+\]|\bninja: |\berror: ")


def is_compiler_error(line: str) -> bool:
    return len(line) < 2000 and _ERROR.search(line) is not None  # a longer line is a command


def continues_error(line: str) -> bool:
    """Return whether a line may belong to the error before it, such as quoted source code or a note."""
    return not (_NEXT_TOPIC.search(line) or is_compiler_error(line))


def first_error(lines: Sequence[str]) -> list[str]:
    """Return the first error with the lines that belong to it, or an empty list."""
    found: list[str] = []
    for line in lines:
        if found and (len(found) == SHOWN_LINES or not continues_error(line)):
            break
        if found or is_compiler_error(line):
            found.append(line)
    return found

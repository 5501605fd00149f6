"""Read an environment's CUDA and cuDNN versions from its file names and version files."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from envbuilder.compat.versions import Version
from envbuilder.core.documents import load_table


class DetectedVersions(Struct, frozen=True):
    cuda: Version | None
    cudnn: Version | None
    cpu_only: tuple[str, ...]  # packages whose version files say that they have no CUDA
    compilers: tuple[str, ...]


class PatternRow(Struct, frozen=True, forbid_unknown_fields=True):
    pattern: str
    source: str

    def captures(self, clues: Iterable[str]) -> set[str]:
        return {match[1] for clue in clues if (match := re.search(self.pattern, clue))}


class _Table(Struct):
    cuda: tuple[PatternRow, ...]
    cudnn: tuple[PatternRow, ...]
    cpu_only: tuple[PatternRow, ...]
    compilers: tuple[PatternRow, ...]


@cache
def _table() -> _Table:
    return load_table(Path(__file__).parent / "tables" / "clues.yaml", _Table)


def read_clues(clues: Sequence[str]) -> DetectedVersions:
    table = _table()
    return DetectedVersions(
        _version(table.cuda, clues),
        _version(table.cudnn, clues),
        _names(table.cpu_only, clues),
        _names(table.compilers, clues),
    )


def _version(rows: Iterable[PatternRow], clues: Sequence[str]) -> Version | None:
    for row in rows:
        with suppress(ValueError):  # nothing matched, or the digits are not a version
            return max(map(Version, row.captures(clues)))
    return None


def _names(rows: Iterable[PatternRow], clues: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted({name for row in rows for name in row.captures(clues)}))

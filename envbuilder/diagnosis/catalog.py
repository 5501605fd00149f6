"""Load the tables of diagnosis: the patterns of facts, the known messages, the libraries and the fixes."""

from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct

from envbuilder.compat.frameworks import LogTraits, log_traits
from envbuilder.compat.versions import Version
from envbuilder.core.documents import load_table
from envbuilder.diagnosis.patterns import PatternSet

TABLES = Path(__file__).parent / "tables"

ChangeKind = Literal[
    "with",  # a Python requirement
    "with-conda",  # a spec on conda-forge
    "build-with",  # requirements for the build of one package, with spaces between them
    "env",  # NAME=VALUE, for the commands that run in the environment
    "python",  # a series such as 3.9; in the tables, a range
    "framework",  # a requirement for the framework's own package
]


class Signature(Struct, frozen=True, forbid_unknown_fields=True):
    """A message and its meaning. `docs/diagnose.md` describes the keys."""

    name: str
    match: tuple[str, ...]
    source: str
    says: str = ""
    causes: dict[str, int] = {}
    fix: str = ""
    note: str = ""
    shifts: dict[str, int] = {}
    needs: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    masks: bool = False
    changes: tuple[dict[ChangeKind, str], ...] = ()


class FactRow(Struct, frozen=True, forbid_unknown_fields=True):
    match: tuple[str, ...]
    source: str


class LibraryRow(Struct, frozen=True, forbid_unknown_fields=True):
    """The files of a CUDA library, as shell patterns, and where they come from."""

    files: tuple[str, ...]
    install: str
    source: str
    cuda: Version | None = None  # if the file's name determines it


class FixRow(Struct, frozen=True, forbid_unknown_fields=True):
    """A fix for one cause in given circumstances. `docs/diagnose.md` describes the keys."""

    cause: str
    fix: str
    source: str
    after: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()


class _Table(Struct, forbid_unknown_fields=True):
    sources: dict[str, str] = {}
    signatures: tuple[Signature, ...] = ()
    facts: tuple[FactRow, ...] = ()
    libraries: tuple[LibraryRow, ...] = ()
    fixes: tuple[FixRow, ...] = ()


@cache
def signatures() -> tuple[Signature, ...]:
    paths = sorted(TABLES.glob("signatures/*.yaml"))
    return tuple(row for path in paths for row in load_table(path, _Table).signatures)


@cache
def fact_rows() -> tuple[FactRow, ...]:
    """Return the patterns that state facts, the most trusted first."""
    return load_table(TABLES / "facts.yaml", _Table).facts


@cache
def library_rows() -> tuple[LibraryRow, ...]:
    return load_table(TABLES / "libraries.yaml", _Table).libraries


def find_library(file: str) -> LibraryRow | None:
    """Return the first row that covers a library's file name."""
    name = file.lower()
    return next((row for row in library_rows() if any(fnmatchcase(name, each) for each in row.files)), None)


@cache
def fix_rows() -> tuple[FixRow, ...]:
    """Return the fixes, the most specific first."""
    return load_table(TABLES / "fixes.yaml", _Table).fixes


@cache
def all_patterns() -> PatternSet:
    rows: list[Signature | FactRow | LogTraits] = [*signatures(), *fact_rows(), *log_traits()]
    return PatternSet(pattern for row in rows for pattern in row.match)

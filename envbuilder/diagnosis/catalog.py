"""Load the tables of diagnosis: the patterns of facts, the known messages, the libraries and the fixes.

To teach `diagnose` a message, add a row to a file in tables/signatures/, and a short log to
tests/diagnosis/faulty/CAUSE.yaml or tests/diagnosis/healthy.yaml. A test fails for a row that no log matches.
A row's source shows at least one of its wordings. The weights are judgement, and were not fitted to data.
"""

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
    """A message and its meaning. In `says` and `fix`, `{name}` is a value that a pattern captured.

    `needs` and `unless` name rows, tags, a framework, `framework-known`, `gpu-known`, `gpu-wanted` or
    `gpu-covered` (the framework lists code for the GPU). These names and tags also change the weighing:

    failure          something failed, so a doubtful fact is worth raising
    plain-exception  the failure is an ordinary exception, and raises no doubtful fact
    run-succeeded    the report says that the run works; a broken rule with no message is at most possible
    gpu-worked       the GPU has run code; such a rule weighs less
    own-bug          the program itself is at fault; such a rule weighs less too
    run-failed       with no finding and no exception, the line is quoted as an unexplained failure
    unexplained      the same, and the row's note is shown only when there is no finding
    """

    name: str
    match: tuple[str, ...]  # one of them must occur; patterns.py describes the language
    source: str  # a key of the file's `sources`, which says where the message was seen
    says: str = ""
    causes: dict[str, int] = {}  # the weight of each, from 0 to 100
    fix: str = ""  # for the cause with the highest weight
    note: str = ""  # shown beside the findings, for harmless lines and the program's own bugs
    shifts: dict[str, int] = {}  # added to the weights of causes that other evidence raises
    needs: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()  # more names for the row, which several rows may share
    masks: bool = False  # the words that it matches count for no other row
    changes: tuple[dict[ChangeKind, str], ...] = ()  # what may mend it, in order; also the default fix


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
    """A fix for one cause in given circumstances.

    In `fix`, `{name}` is a captured value or one from fixes.py. The row is passed over if that value is
    unknown, but `{name|text}` falls back to the text.
    """

    cause: str
    fix: str
    source: str
    after: tuple[str, ...] = ()  # the signatures that it is for; by default, any with no fix of its own
    needs: tuple[str, ...] = ()  # as for a signature, and `in-PACKAGE` for the package that is at fault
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

"""What a project declares, each item with the line that declares it, and how large its files may be."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envbuilder.core.errors import InputError
from envbuilder.core.files import read_text
from envbuilder.core.findings import Finding, Severity, by_severity
from envbuilder.core.text import redact
from envbuilder.model.platform import X86_64, Platform
from envbuilder.planning.constraints import DirectSource
from envbuilder.sources.sources import IndexRole

MAX_ENTRIES = 5_000  # in all the files of a project; a large `pip freeze` has some hundreds
MAX_LINES = 200_000
MAX_BUILD_FILE_LENGTH = 2**19  # their parsers take the whole file before anything can be counted
MAX_REQUIREMENT_LENGTH = 4096
MAX_INCLUDE_DEPTH = 32

WRONG_FILE = "Check that this is the right file."


def read_build_file(path: Path) -> str:
    """Return the text of a pyproject.toml, setup.py or setup.cfg, if it is within the size limit."""
    text = read_text(path, "project file")
    if len(text) > MAX_BUILD_FILE_LENGTH:
        raise InputError(
            f"{path} is larger than the limit of {MAX_BUILD_FILE_LENGTH // 1024} KiB.", WRONG_FILE
        )
    return text


@dataclass(frozen=True)
class SourceLine:
    """A line of a file. Without `line`, it stands for a whole file or a command-line option."""

    file: Path
    line: int = 0
    text: str = ""

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}" if self.line else str(self.file)

    def __str__(self) -> str:
        text = redact(" ".join(self.text.split()))
        return f"{self.where}: {text[:200]}" if text else self.where

    def error(self, problem: str, fix: str) -> InputError:
        return InputError(f"{self.where}: {problem}.", fix, evidence=[str(self)] if self.text else [])


@dataclass(frozen=True)
class Dependency:
    requirement: Requirement
    origin: SourceLine
    conda: str | None = None  # its conda specification, where only the channel can tell if it is Python's
    build: str = ""  # its conda build string, which may say cpu or cuda
    other_channel: bool = False  # it may be from a conda channel whose names mean other things on an index
    source: DirectSource | None = None  # its git repository or file

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)


@dataclass(frozen=True)
class Located:
    value: str
    origin: SourceLine


@dataclass(frozen=True)
class NamedIndex:
    """An index, or a page or folder of files, as a project's file names it."""

    value: str  # its address or path; empty for the public index
    origin: SourceLine
    role: IndexRole
    is_flat: bool = False  # as for --find-links
    name: str = ""
    packages: tuple[str, ...] = ()  # those that must come from it


@dataclass(frozen=True)
class LocalFolder:
    path: Path
    origin: SourceLine
    extras: frozenset[str] = frozenset()
    editable: bool = False


@dataclass(frozen=True)
class Selection:
    """Extras and dependency groups, by their normalised names."""

    extras: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()

    @classmethod
    def of(cls, extras: Iterable[str], groups: Iterable[str]) -> "Selection":
        """Return the selection for names as they are typed, where one value may hold several."""
        names = (re.findall(r"[^\s,]+", ",".join(values)) for values in (extras, groups))
        return cls(*(frozenset(map(canonicalize_name, listed)) for listed in names))


@dataclass
class Project:
    """Everything that a project's files declare, collected by the readers."""

    root: Path = field(default_factory=Path)
    platform: Platform = X86_64  # what markers are judged for
    offered: Selection = Selection()  # by the package in `root`
    dependencies: list[Dependency] = field(default_factory=list)
    constraints: list[Dependency] = field(default_factory=list)
    overrides: list[Dependency] = field(default_factory=list)  # uv's
    addresses: list[Dependency] = field(default_factory=list)  # git repositories and files
    mentioned: list[Dependency] = field(default_factory=list)  # in any of the README's install commands
    hashes: dict[SourceLine, set[str]] = field(default_factory=dict)  # each line's --hash values
    conda: list[str] = field(default_factory=list)
    python: list[Located] = field(default_factory=list)  # specifiers
    cuda: list[Located] = field(default_factory=list)  # hints, such as 11.3 or 12
    indexes: list[NamedIndex] = field(default_factory=list)
    mentioned_indexes: list[NamedIndex] = field(default_factory=list)  # in the commands of `mentioned`
    folders: list[LocalFolder] = field(default_factory=list)
    toolkit: list[SourceLine] = field(default_factory=list)  # lines that ask for parts of CUDA
    nvcc: list[SourceLine] = field(default_factory=list)  # what has to be compiled, or asks for the compiler
    loose_cuda: list[SourceLine] = field(default_factory=list)  # .cu files that belong to no package
    files_read: set[Path] = field(default_factory=set)
    set_aside: set[Path] = field(default_factory=set)  # lists that are an alternative to the one in use
    included: set[tuple[Path, bool]] = field(default_factory=set)  # each file, and whether as constraints
    _notes: dict[tuple[str, str, str, Severity], list[SourceLine]] = field(default_factory=dict)
    _entries: int = 0

    @property
    def declares_packages(self) -> bool:
        return bool(self.dependencies or self.addresses)

    def offer(self, file: Path, offered: Selection, chosen: Selection) -> None:
        """Record the extras and groups that a file declares, and name those that are not chosen."""
        if file.parent.resolve() != self.root.resolve():
            return
        self.offered = Selection(self.offered.extras | offered.extras, self.offered.groups | offered.groups)
        for kind, names in (
            ("extra", offered.extras - chosen.extras),
            ("group", offered.groups - chosen.groups),
        ):
            if names:
                origin = SourceLine(file, text=", ".join(sorted(names)))
                self.note(
                    "not-reproduced", f"These {kind}s are not included.", f"Pass --{kind} NAME.", origin
                )

    @contextmanager
    def only_new_packages(self) -> Iterator[None]:
        """Drop what the block adds for packages that were declared before it."""
        before = [(deps, len(deps)) for deps in (self.dependencies, self.addresses)]
        known = {dep.name for deps, _ in before for dep in deps}
        yield
        for deps, count in before:
            deps[count:] = [dep for dep in deps[count:] if dep.name not in known]

    @contextmanager
    def editable_folders(self, editable: bool = True) -> Iterator[None]:
        """Mark the local packages that the block adds as editable."""
        known = len(self.folders)
        yield
        self.folders[known:] = [replace(local, editable=editable) for local in self.folders[known:]]

    def keep_one_line_each(self, file: Path, *, last: bool) -> None:
        """Keep one of the file's lines for each package: its first or last with a version, if it has any."""
        own = [dep for dep in (*self.dependencies, *self.addresses) if dep.origin.file == file]
        own.sort(
            key=lambda dep: (
                bool(dep.requirement.specifier or dep.source),
                dep.origin.line * (1 if last else -1),
            )
        )
        kept = {dep.name: dep for dep in own}
        for deps in (self.dependencies, self.addresses):
            deps[:] = [dep for dep in deps if dep.origin.file != file or kept[dep.name] is dep]

    def count_entries(self, count: int, file: Path) -> None:
        """Add `count` to the project's total, and refuse a project that lists too many."""
        self._entries += count
        if self._entries > MAX_ENTRIES:
            raise SourceLine(file).error(
                f"the project lists more than {MAX_ENTRIES:,} dependencies", WRONG_FILE
            )

    def note(self, cause: str, message: str, fix: str, *origins: SourceLine) -> None:
        """Record something that needs no action."""
        self._notes.setdefault((cause, message, fix, "note"), []).extend(origins)

    def warn(self, cause: str, message: str, fix: str, *origins: SourceLine) -> None:
        """Record a way in which the environment may differ from what the project needs."""
        self._notes.setdefault((cause, message, fix, "warning"), []).extend(origins)

    def leave_out(self, message: str, fix: str, *origins: SourceLine) -> None:
        """Record something that the project asks for and will not get."""
        self.warn("not-reproduced", message, fix, *origins)

    def leave_out_computed(self, origin: SourceLine) -> None:
        self.leave_out(
            "These dependencies are computed by a program, which envbuilder does not run.",
            "List them in a requirements.txt, or add them with --with.",
            origin,
        )

    def lines_with(self, cause: str) -> list[SourceLine]:
        """Return the lines that the findings of this cause point to."""
        return [line for key, lines in self._notes.items() if key[0] == cause for line in lines]

    def findings(self) -> tuple[Finding, ...]:
        """Return one finding for each distinct message, with all its lines as evidence."""
        return by_severity(
            Finding(cause, message, fix, tuple(dict.fromkeys(map(str, dict.fromkeys(origins)))), severity)
            for (cause, message, fix, severity), origins in self._notes.items()
        )

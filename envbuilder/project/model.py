"""The data that the readers take from a project's files, and the notes that they make on the way."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from msgspec import Struct, structs
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from envbuilder.core.documents import convert, parse_toml
from envbuilder.core.errors import InputError
from envbuilder.core.files import read_text
from envbuilder.core.findings import Finding, by_severity
from envbuilder.core.text import redact
from envbuilder.model.platform import X86_64, Platform
from envbuilder.planning.constraints import DirectSource
from envbuilder.sources.sources import IndexRole

T = TypeVar("T")

MAX_ENTRIES = 5_000  # in all the files of a project; a large `pip freeze` has a few hundred
MAX_LINES = 200_000
MAX_BUILD_FILE_LENGTH = 2**19  # these files are parsed whole before their entries can be counted
MAX_REQUIREMENT_LENGTH = 4096
MAX_INCLUDE_DEPTH = 32

WRONG_FILE = "Check that this is the right file."
MISSING_PACKAGE_FIX = "Put the package there (for a submodule: git submodule update --init --recursive)."
WITH_OPTION = Path("--with")  # the `file` of a location on the command line
REPAIR = Path("[[repair]]")  # the same for a repair in envbuilder.toml


@dataclass(frozen=True)
class Location:
    """A line of a file, with its text. If `line` is 0, it is a whole file or a command-line option."""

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
    """A package that the project asks for, and the line that asks for it."""

    requirement: Requirement
    origin: Location
    conda: str | None = None  # its conda specification, if we do not know yet whether it is a Python package
    build: str = ""  # its conda build string, which may contain cpu or cuda
    other_channel: bool = False  # it may be from a conda channel whose names mean other packages on an index
    source: DirectSource | None = None  # its git repository or file

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)

    @property
    def versions(self) -> str:
        return str(self.requirement.specifier)

    def changed(self, *, name: str = "", versions: str | None = None) -> "Dependency":
        """Return a copy with another package name or another version range."""
        requirement = copy(self.requirement)
        requirement.name = name or requirement.name
        if versions is not None:
            requirement.specifier = SpecifierSet(versions)
        return replace(self, requirement=requirement)


@dataclass(frozen=True)
class Located:
    """A value, such as a CUDA version, and the line that it comes from."""

    value: str
    origin: Location


@dataclass(frozen=True)
class NamedIndex:
    """A package index, or a page or folder of wheels, that a project's file names."""

    address: str  # or its path; empty for the public index
    origin: Location
    role: IndexRole
    is_flat: bool = False  # it is a plain list of files, as for --find-links
    name: str = ""
    packages: tuple[str, ...] = ()  # the packages that must come from this index


@dataclass(frozen=True)
class LocalFolder:
    """A folder that the project asks to install as a Python package."""

    path: Path
    origin: Location
    extras: frozenset[str] = frozenset()
    editable: bool = False


@dataclass(frozen=True)
class BuildStep:
    """A command of the project's instructions that compiles something in the project's folder."""

    command: str  # one line for bash
    folder: str  # relative to the project's folder; the instructions may create it, as with `build`
    variables: tuple[tuple[str, str], ...]  # what the instructions have exported before the command
    origin: Location


@dataclass(frozen=True)
class Selection:
    """Extras and dependency groups, by their normalised names."""

    extras: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()

    @classmethod
    def of(cls, extras: Iterable[str], groups: Iterable[str]) -> "Selection":
        """Parse the values of --extra and --group. One value may list several names, separated by commas."""
        names = (re.findall(r"[^\s,]+", ",".join(values)) for values in (extras, groups))
        return cls(*(frozenset(map(canonicalize_name, listed)) for listed in names))


@dataclass
class Notes:
    """Collects warnings and notes. Lines that get the same message become the evidence of one finding."""

    _lines: dict[Finding, tuple[Location, ...]] = field(default_factory=dict)

    def copy(self) -> "Notes":
        return Notes(dict(self._lines))

    def note(self, cause: str, message: str, fix: str, *origins: Location) -> None:
        """Record something that needs no action."""
        self._add(Finding(cause, message, fix, severity="note"), origins)

    def warn(self, cause: str, message: str, fix: str, *origins: Location) -> None:
        """Warn that the environment may differ from what the project needs."""
        self._add(Finding(cause, message, fix, severity="warning"), origins)

    def change_pin(self, message: str, fix: str, origin: Location) -> None:
        """Warn that a pin or a hint of the project is loosened or overridden."""
        self.warn("pin-changed", message, fix, origin)

    def leave_out(self, message: str, fix: str, *origins: Location) -> None:
        """Warn that the project asks for something and will not get it."""
        self.warn("not-reproduced", message, fix, *origins)

    def leave_out_computed(self, origin: Location) -> None:
        message = "These dependencies are left out: code computes them, and envbuilder does not run it."
        self.leave_out(message, "List them in a requirements.txt, or add them with --with.", origin)

    def leave_out_missing(self, origin: Location) -> None:
        message = "These paths are not installed, because there is no Python package there."
        self.warn("local-package-missing", message, MISSING_PACKAGE_FIX, origin)

    def lines_with(self, cause: str) -> list[Location]:
        """Return the lines that the findings of this cause point to."""
        return [line for finding, lines in self._lines.items() if finding.cause == cause for line in lines]

    def findings(self) -> tuple[Finding, ...]:
        return by_severity(
            structs.replace(finding, evidence=tuple(dict.fromkeys(map(str, dict.fromkeys(lines)))))
            for finding, lines in self._lines.items()
        )

    def _add(self, finding: Finding, origins: tuple[Location, ...]) -> None:
        self._lines[finding] = self._lines.get(finding, ()) + origins


@dataclass
class Project:
    """Everything that a project's files declare. The readers fill it in; `ProjectRequest` only reads it."""

    root: Path = field(default_factory=Path)
    platform: Platform = X86_64  # environment markers are evaluated for this platform
    available: Selection = Selection()  # the extras and groups of the package in `root`
    dependencies: list[Dependency] = field(default_factory=list)  # packages that are asked for by name
    addresses: list[Dependency] = field(default_factory=list)  # packages from git repositories and files
    folders: list[LocalFolder] = field(default_factory=list)  # packages from local folders
    constraints: list[Dependency] = field(default_factory=list)
    outdated_locks: set[Path] = field(default_factory=set)  # other tools' locks that the project contradicts
    overrides: list[Dependency] = field(default_factory=list)  # uv's `override-dependencies`
    hashes: dict[Location, set[str]] = field(default_factory=dict)  # each line's --hash values
    conda: list[str] = field(default_factory=list)  # packages that must come from conda-forge
    private_names: set[str] = field(default_factory=set)  # left out, because a private channel has them
    indexes: list[NamedIndex] = field(default_factory=list)
    python_ranges: list[Located] = field(default_factory=list)
    cuda_hints: list[Located] = field(default_factory=list)  # versions such as 11.3 or 12
    toolkit_lines: list[Location] = field(default_factory=list)  # lines that ask for parts of CUDA
    nvcc_lines: list[Location] = field(default_factory=list)  # lines and files that need the CUDA compiler
    unpackaged_cuda: list[Location] = field(default_factory=list)  # .cu files that belong to no package
    # The .cu files of packages that nothing builds or imports.
    unused_cuda: list[Location] = field(default_factory=list)
    python_hints: list[Located] = field(default_factory=list)  # such as 3.10, the strongest first
    # Packages from commands that are not followed, each with the indexes of its command.
    spare_packages: list[tuple[Dependency, tuple[NamedIndex, ...]]] = field(default_factory=list)
    build_steps: list[BuildStep] = field(default_factory=list)
    positions: dict[Location, int] = field(default_factory=dict)  # which step installs each line's package
    command_files: set[Path] = field(default_factory=set)  # the pages, scripts and Dockerfiles that were read
    files_read: set[Path] = field(default_factory=set)
    alternative_lists: set[Path] = field(default_factory=set)  # the README's other ways to install; not read
    included: set[tuple[Path, bool]] = field(default_factory=set)  # the files of -r (False) and -c (True)
    notes: Notes = field(default_factory=Notes)  # what the readers left out or changed
    _entries: int = 0

    @property
    def packages(self) -> list[Dependency]:
        return [*self.dependencies, *self.addresses]

    def has_read(self, file: Path) -> bool:
        return file.resolve() in self.files_read

    def add_extras_and_groups(self, file: Path, declared: Selection, chosen: Selection) -> None:
        """Record the extras and groups that a file declares, and add a note on those that are not chosen."""
        known = self.available
        is_read_again = declared.extras <= known.extras and declared.groups <= known.groups
        if is_read_again or file.parent.resolve() != self.root.resolve():
            return
        self.available = Selection(known.extras | declared.extras, known.groups | declared.groups)
        unused = {"extra": declared.extras - chosen.extras, "group": declared.groups - chosen.groups}
        for kind, names in unused.items():
            if names:
                message, fix = f"These {kind}s are not included.", f"To include one, pass --{kind} NAME."
                self.notes.note("not-reproduced", message, fix, Location(file, text=", ".join(sorted(names))))

    @contextmanager
    def only_new_packages(self) -> Iterator[None]:
        """Ignore each package that the `with` block adds if the project had declared it before."""
        before = [(deps, len(deps)) for deps in (self.dependencies, self.addresses)]
        known = {dep.name for dep in self.packages}
        yield
        for deps, count in before:
            deps[count:] = [dep for dep in deps[count:] if dep.name not in known]

    @contextmanager
    def at_position(self, position: int) -> Iterator[None]:
        """Record that this step of the instructions installs the packages that the `with` block adds."""
        named, addressed = len(self.dependencies), len(self.addresses)
        yield
        for dep in (*self.dependencies[named:], *self.addresses[addressed:]):
            self.positions.setdefault(dep.origin, position)

    @contextmanager
    def editable_folders(self, editable: bool = True) -> Iterator[None]:
        """Mark the local packages that the `with` block adds as editable, or as not editable."""
        known = len(self.folders)
        yield
        self.folders[known:] = [replace(local, editable=editable) for local in self.folders[known:]]

    def keep_one_line_each(self, file: Path, *, last: bool) -> None:
        """Keep only the file's first (or last) line for each package. A line with a version is preferred."""
        own = [dep for dep in self.packages if dep.origin.file == file]
        own.sort(key=lambda dep: (bool(dep.versions or dep.source), dep.origin.line * (1 if last else -1)))
        kept = {dep.name: dep for dep in own}
        for deps in (self.dependencies, self.addresses):
            deps[:] = [dep for dep in deps if dep.origin.file != file or kept[dep.name] is dep]

    def count_entries(self, count: int, file: Path) -> None:
        """Add `count` to the project's number of dependencies, and raise if the total passes the limit."""
        self._entries += count
        if self._entries > MAX_ENTRIES:
            raise Location(file).error(
                f"the project lists more than {MAX_ENTRIES:,} dependencies", WRONG_FILE
            )


class TomlTable(Struct, rename="kebab"):
    """The base class for a table in a project's TOML file, where keys are written with hyphens."""


def read_build_file(path: Path) -> str:
    """Return the text of a file such as pyproject.toml or setup.py. Raise if it passes the size limit."""
    text = read_text(path, "project file")
    if len(text) > MAX_BUILD_FILE_LENGTH:
        raise InputError(
            f"{path} is larger than the limit of {MAX_BUILD_FILE_LENGTH // 1024} KiB.", WRONG_FILE
        )
    return text


def read_toml(path: Path, model: type[T]) -> T:
    """Read a project's TOML file, and validate it against the model."""
    return convert(parse_toml(read_build_file(path), str(path)), model, str(path), "Correct the file.")

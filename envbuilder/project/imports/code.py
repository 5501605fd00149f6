"""A project's Python files: which are its main code, and what each takes from outside the project."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from envbuilder.compat.versions import Version
from envbuilder.core.findings import Finding
from envbuilder.project.imports.entry_points import entry_point_tiers
from envbuilder.project.imports.modules import INIT, OwnModules, source_folders
from envbuilder.project.imports.syntax import Import, ParsedFile, When, parse_file
from envbuilder.project.imports.table import is_standard
from envbuilder.sources.local_tree import walk

MAX_FILES = 20_000
MAX_FILE_BYTES = 2**20
MAX_SECONDS = 60.0

_SHOWN = 10


@dataclass(frozen=True)
class Use:
    """An import in one of the project's files."""

    item: Import
    file: PurePosixPath
    is_main: bool  # the main code cannot start without it

    @property
    def where(self) -> str:
        return f"{self.file}:{self.item.line}".encode(errors="backslashreplace").decode()


class Code:
    """The code under `root`. A file is parsed when it is first needed, so the main code costs little."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.unread: dict[PurePosixPath, str] = {}  # the files that were not read in full, and why
        files = list(map(PurePosixPath, islice(walk(root, ".py"), MAX_FILES + 1)))
        if len(files) > MAX_FILES:
            self.unread[files.pop()] = f"it and the files after it are past the limit of {MAX_FILES:,}"
        self.modules = OwnModules(files, source_folders(root))
        self._parsed: dict[PurePosixPath, ParsedFile] = {}
        self._unopened: set[PurePosixPath] = set()
        self._seconds = 0.0

    @cached_property
    def entry_points(self) -> list[PurePosixPath]:
        entries: list[PurePosixPath] = []
        for tier in entry_point_tiers(self.root, self.modules):
            entries = list(dict.fromkeys(entries + tier))
            if any(not is_standard(use.item.top) for use in self._foreign(self._reached_from(entries))):
                break
        return entries

    @cached_property
    def main_uses(self) -> list[Use]:
        """What the main code takes from packages and from the standard library, as it starts."""
        return self._foreign(self._main)

    @cached_property
    def main_files(self) -> list[PurePosixPath]:
        """The entry points, and the project's files that they import as they start."""
        return list(dict.fromkeys([*self.entry_points, *self._files_run_by(self._main)]))

    @cached_property
    def scripts(self) -> list[PurePosixPath]:
        """The entry points that are programs, and not modules that are written to be imported."""
        named = {file for tier in islice(entry_point_tiers(self.root, self.modules), 2) for file in tier}
        imported = set(self._files_run_by(self._main))
        names = {use.item.top for use in self._main}  # these may be found through a change to sys.path
        imported.update(file for file in self.entry_points if file.stem in names)
        in_packages = set(self._files_run_by(use for use in self._main if use.file.name == INIT))
        programs = (file for file in self.entry_points if file in named or file not in imported)
        return [file for file in programs if file.name != INIT and file not in in_packages]

    def unread_main_files(self) -> dict[PurePosixPath, str]:
        """Return the main files that could not be opened or are past a limit, each with the reason."""
        return {file: self.unread[file] for file in self.main_files if file in self._unopened}

    def demanded_uses(self) -> list[Use]:
        """Return what the entry points take from packages under a `try`, and exit without."""
        return self._foreign(self._demanded())

    def _demanded(self) -> list[Use]:
        return [
            Use(item, file, is_main=True) for file in self.entry_points for item in self._parse(file).demanded
        ]

    def _files_run_by(self, uses: Iterable[Use]) -> Iterator[PurePosixPath]:
        for use in uses:
            if not use.item.attribute:
                yield from self.modules.files_run_by(use.item, use.file)

    def later_uses(self) -> list[Use]:
        """Return what the main code's files take from packages only in a function or under a condition."""
        main = {(use.file, use.item) for use in self._main}
        items = (
            (file, item)
            for file in dict.fromkeys(use.file for use in self._main)
            for item in self._parse(file).imports
        )
        return self._foreign(
            Use(item, file, is_main=False) for file, item in items if (file, item) not in main
        )

    def optional_uses(self) -> list[Use]:
        """Return the later uses of packages, then the import statements of all the other files."""
        files = sorted(self.modules.files - {use.file for use in self._main})
        others = (
            Use(item, file, is_main=False)
            for file in files
            for item in self._parse(file).imports
            if not item.attribute
        )
        return [use for use in (*self.later_uses(), *self._foreign(others)) if not is_standard(use.item.top)]

    def own_uses(self) -> Iterator[Use]:
        """Yield the entry points' imports of the project's own modules, none of them relative."""
        for use in (*self._main, *self._demanded()):
            if use.file in self.entry_points and self.modules.is_own(use.item, use.file):
                item = self.modules.absolute(use.item, use.file)
                if not item.attribute and all(map(str.isidentifier, item.module.split("."))):
                    yield Use(item, use.file, is_main=True)

    def first_absent_module(self) -> Use | None:
        """Return the main code's first import of a module that the project's own packages lack."""
        return next((use for use in self._main if self.modules.lacks(use.item, use.file)), None)

    def version_checks(self) -> Iterator[tuple[Use, str]]:
        """Yield the code with which the entry points assert a package's version."""
        for file in self.entry_points:
            for check in self._parse(file).version_checks:
                if not self.modules.is_own(check.origin, file):
                    yield Use(check.origin, file, is_main=True), check.code

    def search_folders(self, use: Use) -> list[PurePosixPath]:
        """Return the folders that Python searches first for an entry point's import."""
        base = self.modules.base(use.item, use.file)
        if base is None and self._parse(use.file).changes_path:
            base = self.modules.only_base(use.item)
        is_on_the_path = base in self.modules.roots and (base != use.file.parent or use.file.name == INIT)
        return [] if base is None or is_on_the_path else [base]

    def warnings(self) -> tuple[Finding, ...]:
        """Return a warning of the files that were needed so far and could not be read in full."""
        if not self.unread:
            return ()
        return (
            Finding(
                "code-unread",
                "These files were not parsed, so some of their imports may be missed.",
                "If one needs a package, add it with --with.",
                tuple(f"{self.root / file}: {problem}" for file, problem in self.unread.items())[:_SHOWN],
                "warning",
            ),
        )

    def variables(self) -> dict[str, str]:
        """Return the environment variables that the main code sets, such as a package's backend."""
        files = dict.fromkeys(use.file for use in self._main)
        return {name: value for file in reversed(files) for name, value in self._parse(file).variables}

    def oldest_python(self) -> tuple[Version, PurePosixPath, int] | None:
        """Return the Python that the main code's syntax needs, with the file and line that show it."""
        files = dict.fromkeys(use.file for use in self._main)
        needs = ((python[0], file, python[1]) for file in files if (python := self._parse(file).python))
        return max(needs, key=lambda need: need[0], default=None)

    @cached_property
    def _main(self) -> list[Use]:
        return list(self._reached_from(self.entry_points))

    def _reached_from(self, entries: list[PurePosixPath]) -> Iterator[Use]:
        """Yield the imports that run when these files are started."""
        queue, seen = list(entries), set(entries)
        for number, file in enumerate(queue):
            latest = When.AS_SCRIPT if number < len(entries) else When.ON_IMPORT
            for item in self._parse(file).imports:
                if item.when <= latest:
                    yield Use(item, file, is_main=True)
                    reached = () if item.attribute else self.modules.files_run_by(item, file)
                    queue += [other for other in reached if other not in seen]
                    seen.update(reached)

    def _foreign(self, uses: Iterable[Use]) -> list[Use]:
        """Return the uses of what the project neither holds nor patches in."""
        foreign = [use for use in uses if not self.modules.is_own(use.item, use.file)]
        patched = tuple({f"{name}." for parsed in self._parsed.values() for name in parsed.assigned})
        return [use for use in foreign if not f"{use.item.dotted}.".startswith(patched)]

    def _parse(self, file: PurePosixPath) -> ParsedFile:
        if file not in self._parsed:
            started = time.monotonic()
            self._parsed[file] = parsed = self._read(file)
            self._seconds += time.monotonic() - started
            if parsed.problem:
                self.unread[file] = parsed.problem
        return self._parsed[file]

    def _read(self, file: PurePosixPath) -> ParsedFile:
        path = self.root / file
        try:
            if self._seconds > MAX_SECONDS:
                problem = f"the other files took the limit of {MAX_SECONDS:g} s"
            elif path.stat().st_size > MAX_FILE_BYTES:
                problem = f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB"
            else:
                return parse_file(path.read_bytes())
        except OSError as error:
            problem = error.strerror or "it cannot be read"
        self._unopened.add(file)
        return ParsedFile(problem=problem)

"""Find a project's main code, and list the packages that its files use.

The main code is the entry points and all the project's files that they import when they start.
"""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from msgspec import Struct

from envbuilder.compat.versions import Version
from envbuilder.core.findings import Finding
from envbuilder.project.imports.cache import ParseCache
from envbuilder.project.imports.configured import configured_imports
from envbuilder.project.imports.entry_points import entry_point_tiers, script_file
from envbuilder.project.imports.modules import INIT, OwnModules, source_folders
from envbuilder.project.imports.syntax import PARSER_ERRORS, Import, ParsedFile, When
from envbuilder.project.imports.table import is_standard
from envbuilder.project.imports.version_checks import version_checks
from envbuilder.project.procedure.read import Procedure, read_procedure
from envbuilder.project.procedure.steps import script_in
from envbuilder.sources.local_tree import walk

MAX_FILES = 20_000
MAX_FILE_BYTES = 2**20
MAX_SECONDS = 60.0

_MAX_FILES_SHOWN = 10


class Use(Struct, frozen=True, gc=False):
    """An import, or a use of an imported name, in one of the project's files."""

    item: Import
    file: PurePosixPath
    is_main: bool  # the main code cannot start without it

    @property
    def where(self) -> str:
        return f"{self.file}:{self.item.line}".encode(errors="backslashreplace").decode()


class Code:
    """The code under `root`. Each file is parsed on first use, so a large project is cheap to read.

    `command` is what the user runs, in the subfolder `start`. Its script is an entry point too.
    """

    def __init__(self, root: Path, command: Sequence[str] = (), start: str = ".") -> None:
        self.root, self._command, self._start = root, command, start
        self._cache = ParseCache(root)
        self.unread: dict[PurePosixPath, str] = {}  # the files that were not read in full, and why
        files = list(map(PurePosixPath, islice(walk(root, ".py"), MAX_FILES + 1)))
        if len(files) > MAX_FILES:
            self.unread[files.pop()] = f"only the first {MAX_FILES:,} files are read"
        self.modules = OwnModules(files, source_folders(root))
        self._parsed: dict[PurePosixPath, ParsedFile] = {}
        self._configured: dict[PurePosixPath, list[Import]] = {}
        self._unopened: set[PurePosixPath] = set()
        self._seconds = 0.0

    @cached_property
    def procedure(self) -> Procedure:
        return read_procedure(self.root)

    @cached_property
    def _tiers(self) -> list[list[PurePosixPath]]:
        first, *rest = entry_point_tiers(self.root, self.modules, self.procedure)
        return [[*self._users_script(), *first], *rest]

    def _users_script(self) -> list[PurePosixPath]:
        script, is_module = script_in(self._command)
        path = PurePosixPath(os.path.normpath(f"{self._start}/{script}"))
        file = self.modules.module_file(script) if is_module else path
        return [file] if file and file in self.modules.files else []

    @cached_property
    def entry_points(self) -> list[PurePosixPath]:
        entries: list[PurePosixPath] = []
        for tier in self._tiers:
            entries = list(dict.fromkeys(entries + tier))
            uses = (use for use in self._reached_from(entries) if not is_standard(use.item.top))
            if any(not self.modules.is_own(use.item, use.file) for use in uses):
                break
        return entries

    @cached_property
    def main_uses(self) -> list[Use]:
        """The main code's uses of packages and of the standard library when it starts."""
        return self._external(self._main_imports)

    @cached_property
    def main_files(self) -> list[PurePosixPath]:
        """The entry points, and the project's files that they import when they start."""
        return list(dict.fromkeys([*self.entry_points, *self._files_run_by(self._main_imports)]))

    @cached_property
    def scripts(self) -> list[PurePosixPath]:
        """The entry points that are meant to be run, as opposed to imported."""
        named = {file for tier in self._tiers[:2] for file in tier}
        imported = set(self._files_run_by(self._main_imports))
        names = {use.item.top for use in self._main_imports}  # such a script may be imported through sys.path
        imported.update(file for file in self.entry_points if file.stem in names)
        in_packages = set(self._files_run_by(use for use in self._main_imports if use.file.name == INIT))
        programs = (
            file
            for file in self.entry_points
            if file in named or not (file in imported or self._is_library(file))
        )
        libraries = in_packages | {file for file in imported if self._parse(file).is_importable}
        return [file for file in programs if file.name != INIT and file not in libraries]

    def _is_library(self, file: PurePosixPath) -> bool:
        """Return whether a file is in a package and imports other code of the project by its full name."""
        package = self.modules.name_of(file).partition(".")[0]
        is_in_package = file.parent / INIT in self.modules.files and file.name != "__main__.py"
        return is_in_package and any(item.top in ("", package) for item in self._parse(file).imports)

    def imported_modules(self) -> Iterator[Use]:
        """Yield an import of each package whose __init__.py Python runs before or as an entry point."""
        steps = (
            step for step in self.procedure.steps if step.kind == "run" and not step.script.endswith(".py")
        )
        as_modules = {script_file(step, self.modules) for step in steps}
        for file in self.entry_points:
            package = file.parent / INIT
            is_imported = file == package or file in as_modules or file not in self.scripts
            if is_imported and package in self.modules.files and (name := self.modules.name_of(package)):
                yield Use(Import(name, "", 1, When.ON_IMPORT), package, is_main=True)

    def fallback_uses(self) -> list[Use]:
        """Return the main code's imports of packages in an `except`, which it needs if the `try` fails."""
        items = ((file, item) for file in self._importers for item in self._parse(file).fallbacks)
        return self._external(Use(item, file, is_main=False) for file, item in items)

    def unread_main_files(self) -> dict[PurePosixPath, str]:
        """Return the main files that could not be opened or passed a limit, each with the reason."""
        return {file: self.unread[file] for file in self.main_files if file in self._unopened}

    def demanded_uses(self) -> list[Use]:
        """Return the entry points' imports of packages in a `try` whose `except` ends the program."""
        return self._external(self._guarded_but_required())

    def _guarded_but_required(self) -> list[Use]:
        return [
            Use(item, file, is_main=True) for file in self.entry_points for item in self._parse(file).demanded
        ]

    def _files_run_by(self, uses: Iterable[Use]) -> Iterator[PurePosixPath]:
        for use in uses:
            if not use.item.attribute:
                yield from self.modules.files_run_by(use.item, use.file)

    def uses_run_by(self, use: Use) -> Iterator[Use]:
        """Yield the imports in the project's own files that run because of this import."""
        return self._reached_from(list(self._files_run_by([use])), When.ON_IMPORT)

    def later_uses(self) -> list[Use]:
        """Return the main files' uses of packages that are inside a function or under a condition."""
        at_start = {(use.file, use.item) for use in self._main_imports}
        items = ((file, item) for file in self._importers for item in self._parse(file).imports)
        return self._external(Use(item, file, False) for file, item in items if (file, item) not in at_start)

    def optional_uses(self) -> list[Use]:
        """Return the uses of packages that the main code does not need to start, from all files."""
        files = sorted(self.modules.files.difference(self._importers))
        others = (
            Use(item, file, is_main=False)
            for file in files
            for item in self._parse(file).imports
            if not item.attribute
        )
        return [use for use in (*self.later_uses(), *self._external(others)) if not is_standard(use.item.top)]

    def own_uses(self) -> Iterator[Use]:
        """Yield the entry points' imports of the project's own modules, as absolute imports."""
        entries = set(self.entry_points)
        for use in (*self._main_imports, *self._guarded_but_required()):
            if use.file in entries and self.modules.is_own(use.item, use.file):
                item = self.modules.absolute(use.item, use.file)
                if not item.attribute and all(map(str.isidentifier, item.module.split("."))):
                    yield Use(item, use.file, is_main=True)

    def first_missing_module(self) -> Use | None:
        """Return the main code's first import of a module that is missing from the project's own packages."""
        return next((use for use in self._main_imports if self.modules.is_missing(use.item, use.file)), None)

    def version_checks(self) -> Iterator[tuple[Use, str]]:
        """Yield each statement of the entry points that depends only on versions, as code that can be run."""
        for file in self.entry_points:
            with suppress(OSError, *PARSER_ERRORS):  # `unread` names such a file
                for check in (
                    () if self._parse(file).problem else version_checks((self.root / file).read_bytes())
                ):
                    if not any(self.modules.is_own(item, file) for item in check.imports):
                        yield Use(check.imports[-1], file, is_main=True), check.code

    def search_folders(self, use: Use) -> list[PurePosixPath]:
        """Return the folders to add to sys.path so that an entry point's import finds its module."""
        base = self.modules.base(use.item, use.file)
        if base is None and self._parse(use.file).changes_path:
            base = self.modules.unique_base(use.item)
        is_on_the_path = base in self.modules.roots and (base != use.file.parent or use.file.name == INIT)
        if base is None or is_on_the_path:
            return []
        # Python searches a script's own folder. Those above count only if the code or a command adds them.
        folders = {step.folder for step in self.procedure.steps if step.kind == "run"}
        is_searched = (
            base == use.file.parent or str(base) in folders or use.file.parent / INIT in self.modules.files
        )
        return (
            [base] if is_searched or any(self._parse(file).changes_path for file in self._importers) else []
        )

    def warnings(self) -> tuple[Finding, ...]:
        """Return a warning that names the files which were needed so far and could not be parsed."""
        files = tuple(f"{self.root / file}: {problem}" for file, problem in self.unread.items())
        message = "These files were not parsed, so some of their imports may be missed."
        fix = "If such a file needs a package, add the package with --with."
        return (Finding("code-unread", message, fix, files[:_MAX_FILES_SHOWN], "warning"),) if files else ()

    def variables(self) -> dict[str, str]:
        """Return the environment variables that the main code sets, such as a package's backend."""
        return {
            name: value for file in reversed(self._importers) for name, value in self._parse(file).variables
        }

    def oldest_python(self) -> tuple[Version, PurePosixPath, int] | None:
        """Return the oldest Python that can parse the main code, and the file and line that need it."""
        needs = (
            (Version(python[0]), file, python[1])
            for file in self._importers
            if (python := self._parse(file).python)
        )
        return max(needs, key=lambda need: need[0], default=None)

    @cached_property
    def _main_imports(self) -> list[Use]:
        return list(self._reached_from(self.entry_points))

    @cached_property
    def _importers(self) -> list[PurePosixPath]:
        return list(dict.fromkeys(use.file for use in self._main_imports))

    def _reached_from(self, entries: list[PurePosixPath], how: When = When.AS_SCRIPT) -> Iterator[Use]:
        """Yield the imports that run when these files are started."""
        queue, seen = list(entries), set(entries)
        for number, file in enumerate(queue):
            latest = how if number < len(entries) else When.ON_IMPORT
            configured = self._configured_imports(file) if latest is When.AS_SCRIPT else ()
            for path in self._parse(file).added_paths:
                self.modules.add_to_path(path, file)
            for item in (*self._parse(file).imports, *configured):
                if item.when <= latest:
                    yield Use(item, file, is_main=True)
                    reached = () if item.attribute else self.modules.files_run_by(item, file)
                    queue += [other for other in reached if other not in seen]
                    seen.update(reached)

    def _configured_imports(self, script: PurePosixPath) -> list[Import]:
        if script not in self._configured:
            self._configured[script] = list(configured_imports(self.root, script, self.modules))
        return self._configured[script]

    def _external(self, uses: Iterable[Use]) -> list[Use]:
        """Return the uses of names that are not the project's own, and that the project does not patch in."""
        foreign = [use for use in uses if not self.modules.is_own(use.item, use.file)]
        self._cache.save(len(self.modules.files))
        patched = tuple({f"{name}." for parsed in self._parsed.values() for name in parsed.assigned})
        return [use for use in foreign if not (patched and f"{use.item.dotted}.".startswith(patched))]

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
                problem = f"parsing the other files used up the limit of {MAX_SECONDS:g} s"
            elif path.stat().st_size > MAX_FILE_BYTES:
                problem = f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB"
            else:
                return self._cache.parse(path.read_bytes())
        except OSError as error:
            problem = error.strerror or "it cannot be read"
        self._unopened.add(file)
        return ParsedFile(problem=problem)

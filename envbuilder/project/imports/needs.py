"""Work out what a project's main code needs: a framework, its version, and undeclared packages."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace
from packaging.requirements import Requirement

from envbuilder.compat.extensions import needs_nvcc
from envbuilder.compat.hardware import Target
from envbuilder.core.errors import IncompatibleError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import project_root, relative_to_project
from envbuilder.model.lock import Checks, Lock
from envbuilder.model.stack import Stack
from envbuilder.planning.constraints import Constraints, is_installed, package_name, with_plain_names
from envbuilder.planning.plan import Plan
from envbuilder.planning.planner import make_plan
from envbuilder.planning.recipes import Recipe
from envbuilder.project.frameworks import (
    choose_recipe,
    is_built_on,
    is_framework,
    is_from_recipe,
    plain_versions,
)
from envbuilder.project.imports import notebooks
from envbuilder.project.imports.code import Code, Use
from envbuilder.project.imports.modules import INIT, source_folders
from envbuilder.project.imports.syntax import Import, When
from envbuilder.project.imports.table import import_table, is_standard, providers_of
from envbuilder.project.model import Dependency, LocalFolder, Located, Location, Notes, Project

# An undeclared framework wins over a declared one if this many times as many files import it.
_FAR_MORE = 3


class CodeNeeds:
    """What the code at `path` (--from) needs. If there is no code, it needs nothing."""

    def __init__(self, project: Project, path: Path | None, code: Code | None = None) -> None:
        self._code = code
        self._uses = [use for use in code.main_uses if not is_standard(use.item.top)] if code else []
        if code and path and path.suffix == notebooks.SUFFIX and not path.is_dir():
            self._uses += notebooks.read_notebook(project, code, path, required=True)
        elif code and not (self._uses and project.packages):
            for notebook in notebooks.topmost_notebooks(project.notes, code.root):
                self._uses += notebooks.read_notebook(project, code, notebook, required=False)

    def choose_recipe(self, project: Project, recipes: Sequence[Recipe], locked: Stack | None) -> Recipe:
        """Return the project's recipe. A framework that the main code imports is preferred."""
        files = {recipe.name: len({use.file for use in self._uses_of(recipe)}) for recipe in recipes}
        imported = [recipe for recipe in recipes if files[recipe.name]]
        # A framework that is built on another brings that one along, so neither import is left unmet.
        imported = [one for one in imported if not any(is_built_on(upper, one) for upper in imported)]
        declared = [one for one in imported if any(is_from_recipe(dep, one) for dep in project.packages)]
        if most_used := max(imported, key=lambda recipe: files[recipe.name], default=None):
            # Instructions often leave the real framework to the reader, and list another for one helper.
            most = files[most_used.name]
            are_helpers = all(_FAR_MORE * files[one.name] <= most for one in declared)
            is_locked = any(locked and locked.framework == one.name for one in declared)
            if are_helpers and not is_locked:
                return most_used
        providers = (names[0] for use in self._uses if (names := providers_of(use.item.dotted)))
        return choose_recipe(project, declared or recipes, map(package_name, providers))

    def imports(self, package: str) -> bool:
        """Return whether the main code imports a module with the package's name."""
        return package in self._imported_names

    def uses_module(self, module: str) -> bool:
        """Return whether the main code imports a module such as `numba.cuda`, or a name from it."""
        return any(f"{use.item.dotted}.".startswith(f"{module}.") for use in self._uses)

    @cached_property
    def _imported_names(self) -> set[str]:
        uses = (*self._uses, *(self._code.fallback_uses() if self._code else ()))
        return set(map(package_name, {use.item.top for use in uses}))

    def leave_out_replaced(self, project: Project) -> None:
        """If a declared package installs another framework's module, do not install that framework too."""
        for row in import_table().replacements:
            if not any(dep.name == row.package for dep in project.packages):
                continue
            for dep in [dep for dep in project.dependencies if dep.name == row.replaces]:
                project.dependencies.remove(dep)
                message = (
                    f"{row.replaces} is left out, because {row.package} installs a module with its name."
                )
                project.notes.note("not-applicable", message, "", dep.origin)
            stand_in = Import(row.runs_on, "", 0, When.ON_IMPORT)
            self._uses = [
                replace(use, item=replace(stand_in, line=use.item.line))
                if use.item.top == row.replaces
                else use
                for use in self._uses
            ]

    def build_if_incomplete(self, project: Project) -> None:
        """Install the project if its main code imports a module that setup.py must generate."""
        use = self._code and self._code.first_missing_module()
        if self._code and use and (self._code.root / "setup.py").is_file():
            project.folders.append(LocalFolder(self._code.root, self._location(use), editable=True))

    def pin_framework(
        self, project: Project, recipe: Recipe, targets: Sequence[Target], asked: Constraints
    ) -> None:
        """If the code uses names that the framework has removed, require a version that has them."""
        for row in (row for row in import_table().removed_names if row.module == recipe.module):
            use = self._first_use_of(tuple(f"{row.module}.{name}." for name in row.names))
            if use is None:
                continue
            own = (dep for dep in (*project.dependencies, *project.constraints) if is_framework(dep, recipe))
            ranges = (row.versions, asked.version, *map(plain_versions, own))
            narrowed = replace(asked, version=",".join(filter(None, ranges)))
            needed = f"{recipe.packages[0]}{row.versions}"
            if _has_plan(recipe, targets, narrowed):
                project.dependencies.append(Dependency(Requirement(needed), self._location(use)))
            else:
                project.notes.leave_out(
                    f"The code uses names that only {needed} has. No such version fits the GPU and the pins.",
                    "Plan for an older GPU, or update the code.",
                    self._location(use),
                )

    def python_range(self) -> Located | None:
        """Return the Python versions that accept the main code's syntax, or None if all do."""
        if not (self._code and (oldest := self._code.oldest_python())):
            return None
        python, file, line = oldest
        return Located(f">={python}", Location(self._code.root / file, line, f"syntax of Python {python}"))

    def undeclared(self, project: Project, recipe: Recipe) -> tuple[tuple[str, ...], ...]:
        """Return the candidate packages for each well-known module that is imported but not declared."""
        names = (*(dep.name for dep in project.packages), *recipe.packages, *project.private_names)
        declared = set(with_plain_names(dict.fromkeys(names, "")))
        wanted = set(filter(None, (providers_of(use.item.dotted) for use in self._uses)))
        missing = (providers for providers in wanted if declared.isdisjoint(map(package_name, providers)))
        # A package that needs nvcc can take an hour to compile, which is too much for a guess.
        return tuple(sorted(providers for providers in missing if not needs_nvcc(package_name(providers[0]))))

    def checks(self, project: Project, lock: Lock) -> Checks:
        """Return the code's folder and the declared packages that are in the lock, for `smoke` to check."""
        names = {package.name for package in lock.project.packages} & {dep.name for dep in project.packages}
        root = self._code.root if self._code else None
        folder = None if root is None else str(root) if root.is_absolute() else relative_to_project(root)
        return Checks(project=folder, packages=tuple(sorted(names)))

    def review(self, project: Project, lock: Lock, recipe: Recipe) -> tuple[Finding, ...]:
        """Return a note on the undeclared imports that the lock provides, and warnings on the others."""
        packages = (*lock.conda, *lock.python_packages)
        versions = with_plain_names({package_name(package.name): package.version for package in packages})
        undeclared, notes = self.undeclared(project, recipe), Notes()
        first_uses = {providers_of(use.item.dotted) or use.item.top: use for use in reversed(self._uses)}
        of_recipe = set(self._uses_of(recipe))
        for use in reversed(first_uses.values()):
            providers = providers_of(use.item.dotted)
            if use in of_recipe or (providers and package_name(providers[0]) in recipe.packages):
                continue
            if any(is_installed(provider, versions) for provider in providers):
                if providers in undeclared:
                    notes.note(
                        "import-undeclared",
                        "The main code imports these undeclared modules. The lock has their packages.",
                        "Add the packages to the project's dependency files.",
                        self._location(use),
                    )
            elif providers:
                notes.leave_out(
                    "The main code imports these modules, but their packages could not be added.",
                    "Add each package with --with. If that fails, the error shows why.",
                    self._location(use, f" (in {providers[0]})"),
                )
            elif not (lock.local.packages or any(_resembles(use.item.top, name) for name in versions)):
                notes.warn(
                    "import-undeclared",
                    "The main code imports these modules, and no locked package is known to provide them.",
                    "Run `envbuilder smoke` to try the imports. Add each missing package with --with.",
                    self._location(use),
                )
        return notes.findings() + (self._code.warnings() if self._code else ())

    def _first_use_of(self, prefixes: tuple[str, ...]) -> Use | None:
        """Return the main code's first use of one of these names outside a condition or a `try`."""
        later = self._code.later_uses() if self._code else []
        uses = (use for use in (*self._uses, *later) if use.item.when < When.MAYBE)
        return next((use for use in uses if f"{use.item.dotted}.".startswith(prefixes)), None)

    def _uses_of(self, recipe: Recipe) -> list[Use]:
        top = str(recipe.module).partition(".")[0]
        uses = (use for use in self._uses if use.item.module.startswith(top))
        return [use for use in uses if f"{use.item.dotted}.".startswith(f"{recipe.module}.")]

    def _location(self, use: Use, remark: str = "") -> Location:
        assert self._code
        text = use.item.dotted if use.item.attribute else use.item.statement
        return Location(self._code.root / use.file, use.item.line, text + remark)


def code_at(path: Path) -> Code | None:
    """Return the code that belongs to what --from names."""
    if path.suffix == ".py" and path.name != "setup.py" and os.path.isfile(path):  # noqa: PTH113
        return Code(path.parent, [path.name])
    return Code(folder) if (folder := _code_folder(path)) else None


def _code_folder(path: Path) -> Path | None:
    """Return the folder with the code for --from. For a file, the project's folder above it is tried too."""
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a long name)
        return path
    if path.suffix == notebooks.SUFFIX:
        return path.parent
    above = [path.parent.parent] if path.parent.parent.resolve() == project_root() else []
    for folder in (path.parent, *above):
        if any(folder.glob("*.py")) or any(folder.glob(f"*/{INIT}")) or source_folders(folder):
            return folder
    return None


def _has_plan(recipe: Recipe, targets: Sequence[Target], constraints: Constraints) -> bool:
    try:
        return isinstance(make_plan(recipe, targets, constraints), Plan)
    except IncompatibleError:
        return False


def _resembles(module: str, package: str) -> bool:
    return package_name(module).replace("-", "") in package.replace("-", "")

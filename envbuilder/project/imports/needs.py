"""What a project's main code adds to its request: a framework, a version of it, and undeclared packages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.requirements import Requirement

from envbuilder.compat.extensions import needs_nvcc
from envbuilder.compat.hardware import Target
from envbuilder.core.errors import IncompatibleError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import project_root, relative_to_project
from envbuilder.model.lock import Checks, Lock
from envbuilder.planning.constraints import Constraints, is_installed, package_name, with_plain_names
from envbuilder.planning.plan import Plan
from envbuilder.planning.planner import make_plan
from envbuilder.planning.recipes import Recipe
from envbuilder.project.frameworks import choose_recipe, is_framework, is_supplied, plain_specifier
from envbuilder.project.imports import notebooks
from envbuilder.project.imports.code import Code, Use
from envbuilder.project.imports.modules import INIT, source_folders
from envbuilder.project.imports.syntax import When
from envbuilder.project.imports.table import import_table, is_standard, providers_of
from envbuilder.project.model import Dependency, LocalFolder, Located, Project, SourceLine


def code_folder(path: Path | None) -> Path | None:
    """Return the folder of the code that --from stands for. A file may lie one below the project's folder."""
    if path is None or path.is_dir():
        return path
    if path.suffix == notebooks.SUFFIX:
        return path.parent
    above = [path.parent.parent] if path.parent.parent.resolve() == project_root() else []
    folders = (path.parent, *above)
    return next(
        (
            one
            for one in folders
            if any(one.glob("*.py")) or any(one.glob(f"*/{INIT}")) or source_folders(one)
        ),
        None,
    )


class CodeNeeds:
    """With no `folder`, there is no code and it needs nothing. `given` is what --from names."""

    def __init__(self, project: Project, folder: Path | None, given: Path | None = None) -> None:
        self._project, self._code = project, Code(folder) if folder else None
        uses = self._code.main_uses if self._code else []
        self._uses = [use for use in uses if not is_standard(use.item.top)]
        self._uses += [use for use in self._notebook_uses(given) if not is_standard(use.item.top)]

    def _notebook_uses(self, given: Path | None) -> Iterator[Use]:
        """Yield the imports of the notebook that is given, or of a folder's where they are its main code."""
        project, code = self._project, self._code
        if code and given and given.suffix == notebooks.SUFFIX and not given.is_dir():
            yield from notebooks.notebook_uses(project, code, given, required=True)
        elif code and not (self._uses and project.declares_packages):
            for path in notebooks.topmost_notebooks(project, code.root):
                yield from notebooks.notebook_uses(project, code, path, required=False)

    def recipe(self, recipes: Sequence[Recipe]) -> Recipe:
        """Return the project's recipe. Where the main code imports frameworks, it is one of those."""
        files = Counter({recipe.name: len({use.file for use in self._uses_of(recipe)}) for recipe in recipes})
        imported = [recipe for recipe in recipes if files[recipe.name]]
        deps = (*self._project.dependencies, *self._project.addresses)
        if declared := [recipe for recipe in imported if any(is_supplied(dep, recipe) for dep in deps)]:
            return choose_recipe(self._project, declared)
        return max(imported, key=lambda one: files[one.name], default=None) or choose_recipe(
            self._project, recipes
        )

    def imports(self, package: str) -> bool:
        """Whether the main code imports a module with the package's name."""
        return any(package_name(use.item.top) == package for use in self._uses)

    def build_if_incomplete(self) -> None:
        """Have the project built if its main code imports a module that only its setup.py can make."""
        use = self._code and self._code.first_absent_module()
        if self._code and use and (self._code.root / "setup.py").is_file():
            self._project.folders.append(LocalFolder(self._code.root, self._line(use), editable=True))

    def pin_framework(self, recipe: Recipe, targets: Sequence[Target], asked: Constraints) -> None:
        """Hold the framework to the versions that have the names which the code uses, if one can run."""
        project = self._project
        for row in (row for row in import_table().removed_names if row.module == recipe.module):
            use = self._first_use_of(tuple(f"{row.module}.{name}." for name in row.names))
            if use is None:
                continue
            own = (dep for dep in (*project.dependencies, *project.constraints) if is_framework(dep, recipe))
            ranges = (row.versions, asked.version, *(str(plain_specifier(dep.requirement)) for dep in own))
            narrowed = replace(asked, version=",".join(filter(None, ranges)))
            needed = f"{recipe.packages[0]}{row.versions}"
            if _has_plan(recipe, targets, narrowed):
                project.dependencies.append(Dependency(Requirement(needed), self._line(use)))
            else:
                project.leave_out(
                    f"The code uses names that only {needed} has, and none fits the target and the pins.",
                    "Plan for an older GPU, or port the code.",
                    self._line(use),
                )

    def python_range(self) -> Located | None:
        """Return the Pythons that can run the main code's syntax, if that rules any out."""
        if not (self._code and (oldest := self._code.oldest_python())):
            return None
        python, file, line = oldest
        return Located(f">={python}", SourceLine(self._code.root / file, line, f"syntax of Python {python}"))

    def undeclared(self, recipe: Recipe) -> tuple[tuple[str, ...], ...]:
        """Return, for each well-known module that is not declared, the packages that hold it."""
        declared = (dep.name for dep in (*self._project.dependencies, *self._project.addresses))
        taken = set(with_plain_names(dict.fromkeys((*declared, *recipe.packages), "")))
        wanted = set(filter(None, (providers_of(use.item.dotted) for use in self._uses)))
        # What takes nvcc and an hour to compile is not brought in on a guess.
        return tuple(
            sorted(
                one
                for one in wanted
                if taken.isdisjoint(map(package_name, one)) and not needs_nvcc(package_name(one[0]))
            )
        )

    def checks(self, lock: Lock) -> Checks:
        declared = (dep.name for dep in (*self._project.dependencies, *self._project.addresses))
        names = {package.name for package in lock.project.packages}.intersection(declared)
        project = None
        if self._code:
            root = self._code.root
            project = str(root) if root.is_absolute() else relative_to_project(root)
        return Checks(project=project, packages=tuple(sorted(names)))

    def review(self, lock: Lock, recipe: Recipe) -> tuple[Finding, ...]:
        """Return a note of the undeclared packages that the lock has, and warn of those that it lacks."""
        packages = (*lock.conda, *lock.python.packages, *lock.project.packages)
        versions = with_plain_names({package_name(package.name): package.version for package in packages})
        undeclared, notes = self.undeclared(recipe), Project()
        first_uses = {providers_of(use.item.dotted) or use.item.top: use for use in reversed(self._uses)}
        for use in reversed(first_uses.values()):
            providers = providers_of(use.item.dotted)
            if use in self._uses_of(recipe) or (providers and package_name(providers[0]) in recipe.packages):
                continue
            if any(is_installed(provider, versions) for provider in providers):
                if providers in undeclared:
                    notes.note(
                        "import-undeclared",
                        "The main code imports these without declaring them. The lock has their packages.",
                        "Declare them in the project's files.",
                        self._line(use),
                    )
            elif providers:
                notes.leave_out(
                    "The main code imports these, and their packages could not be added.",
                    "Add each with --with, which also shows why.",
                    self._line(use, f" (in {providers[0]})"),
                )
            elif not (lock.local.packages or any(_resembles(use.item.top, name) for name in versions)):
                notes.warn(
                    "import-undeclared",
                    "The main code imports these, and no locked package is known to hold them.",
                    "`envbuilder smoke` tells whether one does. If not, add its package with --with.",
                    self._line(use),
                )
        return notes.findings() + (self._code.warnings() if self._code else ())

    def _first_use_of(self, prefixes: tuple[str, ...]) -> Use | None:
        """Return where the main code first uses one of these names, also in a function but with no guard."""
        later = self._code.later_uses() if self._code else []
        uses = (use for use in (*self._uses, *later) if use.item.when < When.MAYBE)
        return next((use for use in uses if f"{use.item.dotted}.".startswith(prefixes)), None)

    def _uses_of(self, recipe: Recipe) -> list[Use]:
        return [use for use in self._uses if f"{use.item.dotted}.".startswith(f"{recipe.module}.")]

    def _line(self, use: Use, remark: str = "") -> SourceLine:
        assert self._code
        text = use.item.dotted if use.item.attribute else use.item.statement
        return SourceLine(self._code.root / use.file, use.item.line, text + remark)


def _has_plan(recipe: Recipe, targets: Sequence[Target], constraints: Constraints) -> bool:
    try:
        return isinstance(make_plan(recipe, targets, constraints), Plan)
    except IncompatibleError:
        return False


def _resembles(module: str, package: str) -> bool:
    return package_name(module).replace("-", "") in package.replace("-", "")

"""Find which of a project's own files an import refers to, as Python would."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from envbuilder.core.paths import in_project
from envbuilder.model.lock import LocalPackage
from envbuilder.project.imports.syntax import Import
from envbuilder.project.imports.table import import_table, is_standard, providers_of

ROOT = PurePosixPath()
INIT = "__init__.py"


def source_folders(root: Path) -> list[str]:
    """Return the folders, such as `src`, that contain packages and are not packages themselves."""
    folders = (root / name for name in import_table().source_folders.names)
    return [folder.name for folder in folders if not (folder / INIT).exists() and _has_code(folder)]


def _has_code(folder: Path) -> bool:
    return any(folder.glob("*.py")) or any(folder.glob("*/*.py"))


def python_path(root: Path, installed: Iterable[LocalPackage] = ()) -> list[str]:
    """Return the folders, relative to `root`, that make the project's own packages importable.

    A folder is left out if one of its modules would shadow a module of the standard library. All are
    left out if a copy of the project is `installed`, because the source code must not hide that copy.
    """
    if any(not one.editable and in_project(one.path).resolve() == root for one in installed):
        return []

    def is_safe(folder: Path) -> bool:
        modules = [path.stem for path in folder.glob("*.py")]
        modules += [path.parent.name for path in folder.glob(f"*/{INIT}")]
        return not any(is_standard(name) and name != "test" for name in modules)

    return [name for name in (*source_folders(root), ".") if is_safe(root / name)]


class OwnModules:
    """The project's Python files. `importer` is always the file that has the import."""

    def __init__(self, files: Iterable[PurePosixPath], source_folders: Iterable[str]) -> None:
        self.files = frozenset(files)
        self.roots = (*map(PurePosixPath, source_folders), ROOT)
        self._folders = {parent for file in self.files for parent in file.parents}
        self._names = {path.stem for path in (*self.files, *self._folders)}
        self._added: list[PurePosixPath] = []  # the folders that the main code adds to sys.path
        self._bases: dict[tuple[str, str, PurePosixPath], PurePosixPath | None] = {}

    def add_to_path(self, path: str, file: PurePosixPath) -> None:
        """Also search the folder that `file` adds to sys.path. It may start at any folder above the file."""
        folder = next((above / path for above in file.parents if above / path in self._folders), None)
        if folder and folder not in self._added:
            self._added.append(folder)
            self._bases.clear()

    def is_own(self, item: Import, importer: PurePosixPath) -> bool:
        if not item.top or self.base(item, importer) is not None:
            return True
        # A module of that name elsewhere in the tree is probably imported by changing sys.path.
        return item.top in self._names and not _is_well_known(item)

    def files_run_by(self, item: Import, importer: PurePosixPath) -> list[PurePosixPath]:
        """Return the project's files that an import runs: each package's __init__.py, then the module."""
        if (path := self.base(item, importer)) is None:
            return []
        found = [] if item.top else [path / INIT]
        for part in filter(None, (*item.module.split("."), item.name)):
            path /= part
            found.append(path / INIT if path / INIT in self.files else path.with_name(f"{part}.py"))
        return [file for file in found if file in self.files]

    def is_missing(self, item: Import, importer: PurePosixPath) -> bool:
        """Return whether an import names a module that is missing from one of the project's packages."""
        if item.attribute or (base := self.base(item, importer)) is None:
            return False
        path = base.joinpath(*filter(None, item.module.split(".")))
        is_there = path in self._folders or path.parent / f"{path.name}.py" in self.files
        return not is_there and path.parent / INIT in self.files

    def absolute(self, item: Import, importer: PurePosixPath) -> Import:
        """Return a relative import as an absolute one."""
        if item.top or (base := self.base(item, importer)) is None:
            return item
        package = base.relative_to(next(root for root in self.roots if base.is_relative_to(root)))
        return replace(item, module=".".join([*package.parts, item.module.lstrip(".")]).strip("."))

    def module_file(self, dotted: str) -> PurePosixPath | None:
        """Return the file that `python -m` runs for a name."""
        path = dotted.replace(".", "/")
        options = (root / (path + end) for root in self.roots for end in (".py", "/__main__.py", f"/{INIT}"))
        return next((file for file in options if file in self.files), None)

    def base(self, item: Import, importer: PurePosixPath) -> PurePosixPath | None:
        """Return the project's folder in which Python finds the import's top-level name, if there is one."""
        if not item.top:
            level = len(item.module) - len(item.module.lstrip("."))
            return importer.parents[level - 1] if level <= len(importer.parents) else None
        if item.top not in self._names:
            return None
        key = item.module, item.name, importer
        if key not in self._bases:
            self._bases[key] = self._search(replace(item, attribute=""), importer)
        return self._bases[key]

    def _search(self, item: Import, importer: PurePosixPath) -> PurePosixPath | None:
        above: Iterable[PurePosixPath] = importer.parents
        if _is_well_known(item):  # the folder of a script can shadow an installed package; a package's cannot
            above = [folder for folder in above if folder / INIT not in self.files]
        folders = [folder for folder in (*above, *self.roots) if self._provides(folder, item)]
        if not is_standard(item.top):
            folders += (folder for folder in self._added if self._provides(folder, item))
        # A module such as lab/nets/lab.py has no submodules, and does not import itself.
        packages = (folder for folder in folders if folder / item.top in self._folders)
        names_submodule = "." in item.module or any(
            folder / item.top / f"{item.name}.py" in self.files for folder in folders
        )
        is_own_package = importer.name == INIT and importer.parent.name == item.top
        is_shadowed = folders and (
            names_submodule or is_own_package or folders[0] / f"{item.top}.py" == importer
        )
        return next(iter([*(packages if is_shadowed else ()), *folders]), None)

    def name_of(self, file: PurePosixPath) -> str:
        """Return the name under which a file of a package is imported, or "" if it has none."""
        path = file.parent if file.name == INIT else file.with_suffix("")
        parts = path.relative_to(next(root for root in self.roots if path.is_relative_to(root))).parts
        return ".".join(parts) if all(map(str.isidentifier, parts)) else ""

    def unique_base(self, item: Import) -> PurePosixPath | None:
        """Return the folder that has the import's top-level name, if exactly one folder has it."""
        if not item.top or _is_well_known(item):
            return None
        modules = (file.parent if file.name == INIT else file.with_suffix("") for file in self.files)
        folders = {module.parent for module in modules if module.name == item.top}
        return folders.pop() if len(folders) == 1 else None

    def _provides(self, folder: PurePosixPath, item: Import) -> bool:
        path = folder / item.top
        if folder / f"{item.top}.py" in self.files or path / INIT in self.files:
            return True
        if path not in self._folders:
            return False
        # Python prefers an installed package to a folder of the same name that has no __init__.py.
        inner = path / (item.dotted.split(".")[1:] or [""])[0]
        is_inside = inner != path and (inner in self._folders or path / f"{inner.name}.py" in self.files)
        return is_inside or not _is_well_known(item)


def _is_well_known(item: Import) -> bool:
    return bool(providers_of(item.dotted)) or is_standard(item.top)

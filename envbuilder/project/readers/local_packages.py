"""Python packages in local folders, which are built inside the environment."""

import os
import re
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from envbuilder.core.paths import relative_to_project
from envbuilder.planning.constraints import LocalSource
from envbuilder.project.model import LocalFolder, Project, Selection, SourceLine
from envbuilder.project.readers.entries import add_location, parse_entry
from envbuilder.project.readers.pyproject import Pyproject
from envbuilder.project.readers.setup_py import read_setup, setup_name
from envbuilder.sources.build_inputs import BUILD_FILES as BUILD_FILES
from envbuilder.sources.local_package import PackageSources
from envbuilder.sources.local_tree import ask_git

_MAX_FILES_NAMED = 50
# Such code looks for a compiled library beside its own file, and a working copy has none there.
_LOADS_LIBRARY_BY_PATH = re.compile(rb"(?m)^[^#\n]*\b(load_library|LoadLibrary|CDLL|dlopen)\(")


def is_package(folder: Path) -> bool:
    """Whether the folder is a Python package, and not only a home for a linter's settings."""
    declaration = folder / "pyproject.toml"
    return (folder / "setup.py").is_file() or (declaration.is_file() and Pyproject(declaration).is_package)


def package_name(folder: Path) -> str:
    """Return the normalised name that the folder's package declares, or nothing."""
    paths = (folder / name for name in BUILD_FILES if (folder / name).is_file())
    names = (Pyproject(path).name if path.suffix == ".toml" else setup_name(path) for path in paths)
    return canonicalize_name(next(filter(None, names), ""))


def read_package(
    project: Project, folder: Path, selection: Selection, first: Path | None = None
) -> list[str]:
    """Add the package's dependencies to the project, and return its build requirements."""
    paths = [folder / name for name in BUILD_FILES if (folder / name).is_file()]
    if first and first not in paths:
        paths = [first]
    build_requires: list[str] = []
    for path in paths:
        if path.suffix.lower() == ".toml":
            declaration = Pyproject(path)
            declaration.read(project, selection)
            build_requires += declaration.build_requires
        else:
            build_requires += read_setup(project, path, selection.extras)
    return build_requires


def local_sources(project: Project) -> tuple[LocalSource, ...]:
    """Return the local packages in the project's order, each after those that it depends on."""
    sources: dict[Path, LocalSource] = {}
    seen, names = set(), set()

    def add(local: LocalFolder) -> None:
        if not _holds_package(local.path):
            # pip reads a path from where it is run, which for a list in a subfolder is the project's top.
            from_top = project.root / os.path.relpath(local.path, local.origin.file.parent)
            local = replace(local, path=from_top) if local.origin.line and _holds_package(from_top) else local
        if not _holds_package(local.path):
            if address := submodule_address(local.path, project.root):
                add_location(project, f"{address}[{','.join(local.extras)}]", local.origin, project.root)
                project.note(
                    "pin-changed",
                    "These submodules are not checked out, so each is fetched at the project's commit of it.",
                    "To build your own copy instead: git submodule update --init --recursive",
                    local.origin,
                )
                return
            project.warn(
                "local-package-missing",
                "These are not installed: there is no Python package at the path.",
                "Put it there (for a submodule: git submodule update --init --recursive), and plan again.",
                local.origin,
            )
            return
        real = local.path.resolve()
        if (real, local.extras) in seen:
            return
        seen.add((real, local.extras))
        relative = relative_to_project(real)
        if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", relative):
            raise local.origin.error("this folder's path holds a control character", "Rename the folder.")
        known = len(project.folders)
        selection = Selection(frozenset(map(canonicalize_name, local.extras)))
        deps = [parse_entry(text, local.origin) for text in read_package(project, local.path, selection)]
        names.add(package_name(local.path))
        for dependency in project.folders[known:]:
            add(dependency)
        if any(dep.url for dep in deps):
            raise local.origin.error("this package is built with a tool from an address", "Name a release.")
        files = PackageSources(real)
        if any(name.endswith(".cu") for name in files.names):
            project.nvcc.append(local.origin)
        is_asked = sources[real].editable if real in sources else local.editable  # the first line decides
        editable = is_asked and _can_run_from_working_copy(project, local, files)
        _name_untracked_files(project, local, files, editable=editable)
        sources[real] = LocalSource(
            relative, files.digest(editable=editable), tuple(map(str, deps)), editable
        )

    for local in list(project.folders):
        add(local)
    for deps in (project.dependencies, project.constraints):  # an index's package of that name is another
        deps[:] = [dep for dep in deps if dep.name not in names]
    return tuple(sources.values())


def _can_run_from_working_copy(project: Project, local: LocalFolder, files: PackageSources) -> bool:
    """Return whether the package can be editable, and warn if it cannot."""
    if not files.inputs.compiles(files.names):
        return True
    modules = (name for name in files.names if name.endswith(".py") and "/" in name)
    for name in (name for name in modules if files.inputs.takes(name)):
        if _LOADS_LIBRARY_BY_PATH.search((files.root / name).read_bytes()):
            project.warn(
                "not-editable",
                "These packages are installed as copies, because they load their compiled libraries by path.",
                "After you edit such a package, run `envbuilder build` again.",
                local.origin,
                SourceLine(local.path / name),
            )
            return False
    return True


def _name_untracked_files(
    project: Project, local: LocalFolder, files: PackageSources, *, editable: bool
) -> None:
    needed = [name for name in files.untracked if not editable or files.inputs.shapes_build(name)]
    if needed:
        project.leave_out(
            "A local package is built without these files, because git does not track them.",
            "Run `git add` on each file that the package needs, and list the others in .gitignore.",
            *(SourceLine(local.path / name) for name in needed[:_MAX_FILES_NAMED]),
        )


def _holds_package(path: Path) -> bool:
    return os.path.isdir(path) and is_package(path)  # noqa: PTH112 - unlike Path's, it takes any name


def submodule_address(folder: Path, root: Path) -> str | None:
    """Return pip's address for a folder that is in one of the repository's submodules, at its commit."""
    if not (root / ".gitmodules").is_file():
        return None
    listing = ask_git(root, "config", "--file", ".gitmodules", "--null", "--list") or ""
    values = dict(entry.partition("\n")[::2] for entry in listing.split("\0"))
    inside = Path(os.path.relpath(folder, root))
    for key, path in values.items():
        url = values.get(f"{key.removesuffix('.path')}.url", "")
        # As with git itself, a cloned project may not name a repository on this machine.
        is_remote = url.startswith(("https://", "http://", "ssh://", "git://", "git@"))
        if key.endswith(".path") and inside.is_relative_to(path) and is_remote:
            commit = (ask_git(root, "rev-parse", "--verify", "--quiet", f"HEAD:./{path}") or "").strip()
            return f"git+{url}@{commit}#subdirectory={inside.relative_to(path)}" if commit else None
    return None

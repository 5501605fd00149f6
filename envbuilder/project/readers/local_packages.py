"""Read the Python packages in a project's local folders, which are built inside the environment."""

import os
import re
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from envbuilder.core.paths import relative_to_project
from envbuilder.planning.constraints import LocalSource
from envbuilder.project.model import LocalFolder, Location, Project, Selection
from envbuilder.project.readers.entries import add_path_or_url, parse_entry
from envbuilder.project.readers.pyproject import Pyproject
from envbuilder.project.readers.setup_py import read_setup, setup_name
from envbuilder.sources.local_package import BUILD_FILES, PackageSources
from envbuilder.sources.local_tree import ask_git, submodule_urls

_MAX_FILES_NAMED = 50
# Code like this looks for a compiled library next to its own file, and a working copy has none there.
_LOADS_LIBRARY_BY_PATH = re.compile(rb"(?m)^[^#\n]*\b(load_library|LoadLibrary|CDLL|dlopen)\(")


def is_package(folder: Path) -> bool:
    """Return whether the folder is a Python package. Tool settings in pyproject.toml do not count."""
    names = [path.name for path in build_files(folder)]
    return "setup.py" in names or (
        "pyproject.toml" in names and Pyproject(folder / "pyproject.toml").is_package
    )


def build_files(folder: Path) -> list[Path]:
    return list(filter(os.path.isfile, (folder / name for name in BUILD_FILES)))


def declared_name(folder: Path) -> str:
    """Return the normalised name of the package in the folder, or "" if it declares none."""
    names = (
        Pyproject(path).name if path.suffix == ".toml" else setup_name(path) for path in build_files(folder)
    )
    return canonicalize_name(next(filter(None, names), ""))


def read_package(project: Project, folder: Path, selection: Selection, only: Path | None = None) -> list[str]:
    """Add the package's dependencies to the project, and return its build requirements.

    If `only` is not one of the usual build files, it is read in place of them.
    """
    paths = build_files(folder)
    if only and only not in paths:
        paths = [only]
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
    """Read the project's local packages, and return them with each one after those that it depends on."""
    sources: dict[Path, LocalSource] = {}
    seen, names = set(), set()

    def add(local: LocalFolder) -> None:
        if not is_package(local.path):
            # pip resolves a path from the folder that it runs in, which is usually the project's top folder.
            from_top = project.root / os.path.relpath(local.path, local.origin.file.parent)
            local = replace(local, path=from_top) if local.origin.line and is_package(from_top) else local
        if not is_package(local.path):
            _add_submodule(project, local)
            return
        real = local.path.resolve()
        if (real, local.extras) in seen:
            return
        seen.add((real, local.extras))
        relative = relative_to_project(real)
        if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", relative):
            raise local.origin.error("this folder's path has a control character", "Rename the folder.")
        known = len(project.folders)
        selection = Selection(frozenset(map(canonicalize_name, local.extras)))
        deps = [parse_entry(text, local.origin) for text in read_package(project, local.path, selection)]
        names.add(declared_name(local.path))
        for dependency in project.folders[known:]:
            add(dependency)
        if any(dep.url for dep in deps):
            raise local.origin.error(
                "a build requirement of this package is a URL", "Require a release instead."
            )
        files = PackageSources(real)
        if any(name.endswith(".cu") for name in files.names):
            project.nvcc_lines.append(local.origin)
        is_asked = sources[real].editable if real in sources else local.editable  # the first line decides
        editable = is_asked and _can_run_from_working_copy(project, local, files)
        _warn_of_untracked_files(project, local, files, editable=editable)
        sources[real] = LocalSource(
            relative, files.digest(editable=editable), tuple(map(str, deps)), editable
        )

    for local in list(project.folders):
        add(local)
    for deps in (project.dependencies, project.constraints):  # do not also take these names from an index
        deps[:] = [dep for dep in deps if dep.name not in names]
    return tuple(sources.values())


def _add_submodule(project: Project, local: LocalFolder) -> None:
    """Add a missing folder by its git URL if it is in a submodule. Otherwise warn that it is missing."""
    root, inside = project.root, Path(os.path.relpath(local.path, project.root))
    for path, url in submodule_urls(
        ask_git(root, "config", "--file", ".gitmodules", "--null", "--list")
    ).items():
        # Like git, do not let a cloned project name a repository on this machine.
        is_remote = url.startswith(("https://", "http://", "ssh://", "git://", "git@"))
        if not (is_remote and inside.is_relative_to(path)):
            continue
        if commit := (ask_git(root, "rev-parse", "--verify", "--quiet", f"HEAD:./{path}") or "").strip():
            address = f"git+{url}@{commit}#subdirectory={inside.relative_to(path)}"
            add_path_or_url(project, f"{address}[{','.join(local.extras)}]", local.origin, root)
            project.notes.note(
                "pin-changed",
                "These submodules are not checked out, so they are fetched at the commits that git records.",
                "To build your own copy instead, run: git submodule update --init --recursive",
                local.origin,
            )
            return
    project.notes.leave_out_missing(local.origin)


def _can_run_from_working_copy(project: Project, local: LocalFolder, files: PackageSources) -> bool:
    """Return whether the package can be editable, and warn if it cannot."""
    if not files.inputs.compiles(files.names):
        return True
    modules = (name for name in files.names if name.endswith(".py") and "/" in name)
    for name in (name for name in modules if files.inputs.takes(name)):
        if _LOADS_LIBRARY_BY_PATH.search((files.root / name).read_bytes()):
            project.notes.warn(
                "not-editable",
                "These packages are installed as copies, because they load their compiled libraries by path.",
                "After you edit such a package, run `envbuilder build` again.",
                local.origin,
                Location(local.path / name),
            )
            return False
    return True


def _warn_of_untracked_files(
    project: Project, local: LocalFolder, files: PackageSources, *, editable: bool
) -> None:
    needed = [name for name in files.untracked if not editable or files.inputs.shapes_build(name)]
    if needed:
        project.notes.leave_out(
            "A local package is built without these files, because git does not track them.",
            "Run `git add` on each file that the package needs, or `git add -f` if git ignores the file. "
            "List the other files in .gitignore.",
            *(Location(local.path / name) for name in needed[:_MAX_FILES_NAMED]),
        )

"""Find a project's dependency files, and pass each to its reader. docs/projects.md gives the rules."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from envbuilder.core.errors import InputError, did_you_mean
from envbuilder.core.files import system_error
from envbuilder.model.platform import X86_64, Platform
from envbuilder.project.imports import notebooks
from envbuilder.project.model import WRONG_FILE, LocalFolder, Location, Project, Selection, read_build_file
from envbuilder.project.readers import pixi
from envbuilder.project.readers.dockerfile import is_dockerfile, read_dockerfile, read_dockerfile_indexes
from envbuilder.project.readers.index_tables import read_uv_settings
from envbuilder.project.readers.lists import (
    USUAL_LISTS,
    best_list,
    find_lists,
    is_auxiliary_list,
    is_export,
    read_list,
    read_list_once,
)
from envbuilder.project.readers.local_packages import build_files, declared_name, is_package, read_package
from envbuilder.project.readers.locks import OTHER_LOCKS, is_other_lock, read_other_lock
from envbuilder.project.readers.pipfile import read_pipfile
from envbuilder.project.readers.pyproject import Pyproject
from envbuilder.project.readers.readme import Readme, is_readme, note_from_readme
from envbuilder.sources.local_package import BUILD_FILES, BuildInputs
from envbuilder.sources.local_tree import walk

# Package lists that are installed in addition to the main one. OpenMMLab's `mim` reads this file.
_COMPANION_LISTS = ("requirements/mminstall.txt",)
_REPORTED_IF_UNREAD = ("Pipfile", pixi.MANIFEST, pixi.LOCK, "conda-lock.yml")


def read_project(path: Path, selection: Selection = Selection(), platform: Platform = X86_64) -> Project:  # noqa: B008
    """Read the folder or the file that --from names."""
    is_folder = os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises on a long name)
    project = Project(root=path if is_folder else path.parent, platform=platform)
    if is_folder:
        _read_folder(project, path, selection)
    elif is_other_lock(path):
        _read_lock_and_project(project, path, selection)
    elif path.name == "Pipfile":
        read_pipfile(project, path, selection)
    elif path.name in (pixi.MANIFEST, pixi.LOCK):
        _read_pixi_file(project, path, selection)
    elif path.suffix == notebooks.SUFFIX:
        pass  # a notebook declares nothing; its imports are read with the project's code
    elif path.suffix.lower() == ".toml" or path.name in BUILD_FILES:
        read_package(project, path.parent, selection, only=path)
        if path.name not in BUILD_FILES and not (project.packages or Pyproject(path).is_package):
            raise Location(path).error("this file declares no dependencies", WRONG_FILE)
        _add_own_extensions(project, path.parent)
    elif is_dockerfile(path):
        read_dockerfile(project, path)
    else:
        read_list(project, path)
    _check_selection(project, selection)
    return project


def _read_pixi_file(project: Project, path: Path, selection: Selection) -> None:
    """Read pixi's manifest and lock file, given the path of either."""
    manifest, pyproject = path.with_name(pixi.MANIFEST), path.with_name("pyproject.toml")
    if path == manifest or manifest.is_file():
        pixi.read_pixi(project, manifest, selection)
    elif _has_pixi_tables(pyproject):
        read_package(project, path.parent, selection)
    else:
        raise Location(path).error(
            "this lock file cannot be read without pixi's manifest",
            "Put its pixi.toml or pyproject.toml next to the lock file.",
        )


def _has_pixi_tables(pyproject: Path) -> bool:
    return pyproject.is_file() and Pyproject(pyproject).pixi is not None


def _declares_dependencies(folder: Path) -> bool:
    """Return whether setup.cfg or [tool.pixi] lists dependencies, even if the folder is not a package."""
    config = folder / "setup.cfg"
    has_list = config.is_file() and re.search(r"(?m)^install_requires\b", read_build_file(config))
    return bool(has_list) or _has_pixi_tables(folder / "pyproject.toml")


def _read_lock_and_project(project: Project, path: Path, selection: Selection) -> None:
    """Read a lock file. Most also list every extra and group, so the project file chooses the packages."""
    if path.name.endswith(".lock") and path.name != "Pipfile.lock" and is_package(path.parent):
        read_package(project, path.parent, selection)
    read_other_lock(project, path)


def _read_folder(project: Project, folder: Path, selection: Selection) -> None:
    try:
        readme, lists = Readme(folder), find_lists(folder)
    except OSError as error:
        raise system_error(error) from None
    in_readme, name = readme.lists(), declared_name(folder)
    main = _main_list(folder, lists, in_readme)
    steps = readme.main_block(main, name)
    in_same_block = [path for path in readme.lists(steps) if not is_auxiliary_list(folder, path)]
    if main in in_readme:  # the README's other lists are other ways to install
        project.alternative_lists = {
            path.resolve() for path in in_readme if path != main and path not in in_same_block
        }
    if main and (main.name in USUAL_LISTS or main in in_readme):
        read_list(project, main)
    if (folder / pixi.MANIFEST).is_file() and not project.packages:
        pixi.read_pixi(project, folder / pixi.MANIFEST, selection)
    has_groups = selection.groups and (folder / "pyproject.toml").is_file()
    if is_package(folder) or has_groups or _declares_dependencies(folder):
        _read_own_package(project, folder, selection, readme, name)
    if main and not project.packages:
        read_list_once(project, main)
    # An environment file often lists only Python and the framework, and the README installs the rest.
    for path in (*in_same_block, *(folder / file for file in _COMPANION_LISTS)):
        if path.is_file():
            with project.only_new_packages():
                read_list_once(project, path)
    if (folder / "Pipfile").is_file() and not project.packages:
        read_pipfile(project, folder / "Pipfile", selection)
    _read_other_indexes(project, folder)
    readme.add_indexes(project)
    locks = [path for file in OTHER_LOCKS if (path := folder / file).is_file() and not is_export(path)]
    if locks:
        read_other_lock(project, locks[0])
    if dockerfile := _best_dockerfile(folder):
        (read_dockerfile_indexes if project.packages else read_dockerfile)(project, dockerfile)
    with project.only_new_packages():
        # The README's conda commands usually just give an example of a stack.
        pip_steps = [step for step in steps if step.tool == "pip"]
        readme.add_packages(project, name, pip_steps if project.packages else None)
    for dep in project.packages:
        if is_readme(dep.origin.file) and not project.has_read(dep.origin.file):
            note_from_readme(project, dep)
    readme.add_packages(everything := Project(root=folder, platform=project.platform), name)
    project.readme_packages = everything.packages
    project.readme_indexes = everything.indexes
    _use_packages_in_tree(project, folder)
    for deps in (project.dependencies, project.addresses):  # `pip freeze` lists the project itself
        deps[:] = [dep for dep in deps if dep.name != name]
    _note_unread(project, [*lists, *locks, *(folder / file for file in _REPORTED_IF_UNREAD)])
    _add_own_extensions(project, folder)


def _read_other_indexes(project: Project, folder: Path) -> None:
    """Add the indexes of the files that were not read, because they still say which names are private."""
    read_uv_settings(project, folder / "uv.toml")
    pipfile, pyproject = folder / "Pipfile", folder / "pyproject.toml"
    if pipfile.is_file() and not project.has_read(pipfile):
        read_pipfile(project, pipfile, Selection(), only_indexes=True)
    if (manifest := folder / pixi.MANIFEST).is_file() and not project.has_read(manifest):
        pixi.read_pixi(other := Project(root=folder, platform=project.platform), manifest, Selection())
        project.indexes += other.indexes
    if pyproject.is_file() and not project.has_read(pyproject):
        Pyproject(pyproject).read_indexes(project)


def _main_list(folder: Path, lists: Sequence[Path], in_readme: Sequence[Path]) -> Path | None:
    """Return the package list to install: the one that the README names, or else one with a usual name."""
    best = best_list(folder, lists, in_readme)
    usual = next((folder / file for file in USUAL_LISTS if (folder / file).is_file()), None)
    if not usual or (best and best in in_readme and best.parent == folder and best.name not in USUAL_LISTS):
        return best
    return _prefer_gpu_variant(folder, usual, lists)


def _use_packages_in_tree(project: Project, folder: Path) -> None:
    """Install an unpinned dependency from the project's own copy, as the index may have another package."""
    unpinned = {
        dep.name: dep for dep in project.dependencies if not dep.requirement.specifier and not dep.conda
    }
    for script in (*folder.glob("[!.]*/setup.py"), *folder.glob("[!.]*/[!.]*/setup.py")):
        with suppress(InputError):  # a broken package that nothing asks for is no error
            if dep := unpinned.get(declared_name(script.parent)):
                project.folders.append(
                    LocalFolder(script.parent, dep.origin, frozenset(dep.requirement.extras))
                )


def _prefer_gpu_variant(folder: Path, usual: Path, lists: Sequence[Path]) -> Path:
    """Prefer environment-gpu.yml, or a requirements-gpu.txt that includes `usual`, to the usual list."""
    for path in lists:
        if path.parent == folder and path.stem in (f"{usual.stem}{mark}gpu" for mark in "-_."):
            variant = Project(root=folder)
            read_list(variant, path)
            if variant.has_read(usual) or path.suffix == usual.suffix != ".txt":
                return path
    return usual


def _read_own_package(
    project: Project, folder: Path, selection: Selection, readme: Readme, name: str
) -> None:
    """Read the package in the top folder. Without --extra, use the extras that the README installs."""
    extras, command = readme.extras(name)
    if selection.extras or not extras or not command:
        read_package(project, folder, selection)
        return
    read_package(project, folder, Selection(extras, selection.groups))
    if taken := sorted(extras & project.available.extras):
        project.notes.note(
            "taken-from-readme",
            f"These extras are included, because the README installs them: {', '.join(taken)}.",
            "To choose others, pass --extra NAME.",
            command,
        )


def _best_dockerfile(folder: Path) -> Path | None:
    def rank(path: Path) -> tuple[object, ...]:
        name = path.name.lower()
        return "cpu" not in name, "gpu" in name or "cuda" in name, path.parent == folder, -len(name), name

    paths = (*folder.glob("*"), *folder.glob("[Dd]ocker*/*"))
    return max((path for path in paths if is_dockerfile(path) and path.is_file()), key=rank, default=None)


def _note_unread(project: Project, paths: Sequence[Path]) -> None:
    for path in paths:
        # The project can run without a list that is for tests or documentation.
        is_optional = project.packages and is_auxiliary_list(project.root, path)
        report = project.notes.note if is_optional else project.notes.warn
        if path.is_file() and not project.has_read(path):
            fix = "To use one of them instead, pass it to --from."
            report("not-reproduced", "These files are not read.", fix, Location(path))


def _check_selection(project: Project, selection: Selection) -> None:
    for kind, asked, available in (
        ("extra", selection.extras, project.available.extras),
        ("group", selection.groups, project.available.groups),
    ):
        for name in sorted(asked - available):
            known = f"It has {', '.join(sorted(available))}." if available else f"Drop --{kind}."
            raise InputError(
                f"The project has no {kind} named {name!r}.", did_you_mean(name, available) + known
            )


def _add_own_extensions(project: Project, root: Path) -> None:
    """Install the project itself if it has code to compile. Plain Python code runs without installing."""
    listed = {local.path.resolve() for local in project.folders}
    if root.resolve() not in listed and _declares_extensions(script := root / "setup.py"):
        listed.add(root.resolve())
        project.folders.append(LocalFolder(root, Location(script), editable=True))
    sources = map(Path, walk(root, ".cu"))
    for folder, source in {source.parent: source for source in sources}.items():
        owners = (root / parent for parent in (folder, *folder.parents))
        owner = next(filter(is_package, owners), None)
        (project.nvcc_lines if owner else project.unpackaged_cuda).append(Location(root / source))
        if not owner or owner.resolve() in listed:
            continue
        if owner != root:
            project.notes.leave_out(
                "These packages have CUDA code, but are not built, because the project does not list them.",
                "Pass each package that you need as --with ./FOLDER.",
                Location(owner),
            )
        # If the build compiles nothing, the code reads the .cu files at run time, and no build is needed.
        elif BuildInputs(root, [path.name for path in build_files(root)]).may_compile:
            listed.add(root.resolve())
            project.folders.append(LocalFolder(root, Location(root / source), editable=True))


def _declares_extensions(script: Path) -> bool:
    return script.is_file() and bool(re.search(r"(?m)^[^#\n]*\bExtension\(", read_build_file(script)))

"""Find a project's files, and read each with the reader of its kind."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from envbuilder.core.errors import InputError, did_you_mean
from envbuilder.core.files import system_error
from envbuilder.model.platform import X86_64, Platform
from envbuilder.project.imports import notebooks
from envbuilder.project.model import WRONG_FILE, LocalFolder, Project, Selection, SourceLine, read_build_file
from envbuilder.project.readers import pixi
from envbuilder.project.readers.dockerfile import is_dockerfile, read_dockerfile
from envbuilder.project.readers.index_tables import read_uv_settings
from envbuilder.project.readers.lists import USUAL, best_list, find_lists, is_export, is_side_list, read_list
from envbuilder.project.readers.local_packages import BUILD_FILES, is_package, package_name, read_package
from envbuilder.project.readers.locks import LOCKS, is_lock, read_lock
from envbuilder.project.readers.pyproject import Pyproject, read_pipfile, read_pipfile_indexes
from envbuilder.project.readers.readme import Readme, note_from_readme
from envbuilder.sources.build_inputs import BuildInputs
from envbuilder.sources.local_tree import walk

# Lists that another tool installs beside the main one: OpenMMLab's `mim` reads this.
_COMPANION_LISTS = ("requirements/mminstall.txt",)
_UNREAD = ("Pipfile", pixi.MANIFEST, pixi.LOCK, "conda-lock.yml")


def read_project(path: Path, selection: Selection = Selection(), platform: Platform = X86_64) -> Project:  # noqa: B008
    is_folder = os.path.isdir(path)  # noqa: PTH112 - unlike Path's, it takes any name
    project = Project(root=path if is_folder else path.parent, platform=platform)
    if is_folder:
        _read_folder(project, path, selection)
    elif is_lock(path):
        _read_beside_lock(project, path, selection)
    elif path.name == "Pipfile":
        read_pipfile(project, path, selection)
    elif path.name in (pixi.MANIFEST, pixi.LOCK):
        _read_pixi_file(project, path, selection)
    elif path.suffix == notebooks.SUFFIX:
        pass  # it declares nothing; its imports are read with the project's code
    elif path.suffix.lower() == ".toml" or path.name in BUILD_FILES:
        read_package(project, path.parent, selection, first=path)
        if path.name not in BUILD_FILES and not (project.declares_packages or Pyproject(path).is_package):
            raise SourceLine(path).error("this file declares no dependencies", WRONG_FILE)
        _add_own_extensions(project, path.parent)
    elif is_dockerfile(path):
        read_dockerfile(project, path)
    else:
        read_list(project, path)
    _check_selection(project, selection)
    return project


def _read_pixi_file(project: Project, path: Path, selection: Selection) -> None:
    """Read pixi's manifest, which brings the lock beside it."""
    manifest, pyproject = path.with_name(pixi.MANIFEST), path.with_name("pyproject.toml")
    if path == manifest or manifest.is_file():
        pixi.read_pixi(project, manifest, selection)
    elif _has_pixi_tables(pyproject):
        read_package(project, path.parent, selection)
    else:
        raise SourceLine(path).error(
            "this lock needs pixi's manifest, which says what the project asks for",
            "Put its pixi.toml or pyproject.toml beside it.",
        )


def _has_pixi_tables(pyproject: Path) -> bool:
    return pyproject.is_file() and Pyproject(pyproject).pixi is not None


def _declares_dependencies(folder: Path) -> bool:
    """Whether a file in the folder lists dependencies although the folder is no package."""
    config = folder / "setup.cfg"
    has_list = config.is_file() and re.search(r"(?m)^install_requires\b", read_build_file(config))
    return bool(has_list) or _has_pixi_tables(folder / "pyproject.toml")


def _read_beside_lock(project: Project, path: Path, selection: Selection) -> None:
    """Read a lock. Most also hold every extra and group, so their project file says what is wanted."""
    if path.name.endswith(".lock") and path.name != "Pipfile.lock" and is_package(path.parent):
        read_package(project, path.parent, selection)
    read_lock(project, path)


def _read_folder(project: Project, folder: Path, selection: Selection) -> None:
    try:
        readme, lists = Readme(folder), find_lists(folder)
    except OSError as error:
        raise system_error(error) from None
    named, name = readme.lists(), package_name(folder)
    main = _main_list(folder, lists, named)
    steps = readme.steps_with(main, name)
    beside = [path for path in readme.lists(steps) if not is_side_list(folder, path)]
    if main in named:  # the README's other lists are other ways to install
        project.set_aside = {path.resolve() for path in named if path != main and path not in beside}
    if main and (main.name in USUAL or main in named):
        read_list(project, main)
    if (folder / pixi.MANIFEST).is_file() and not project.declares_packages:
        pixi.read_pixi(project, folder / pixi.MANIFEST, selection)
    has_groups = selection.groups and (folder / "pyproject.toml").is_file()
    if is_package(folder) or has_groups or _declares_dependencies(folder):
        _read_own_package(project, folder, selection, readme, name)
    if main and not project.declares_packages:
        _read_once(project, main)
    # An environment file often holds only Python and the framework, and the README installs the rest.
    for path in (*beside, *(folder / file for file in _COMPANION_LISTS)):
        if path.is_file():
            with project.only_new_packages():
                _read_once(project, path)
    if (folder / "Pipfile").is_file() and not project.declares_packages:
        read_pipfile(project, folder / "Pipfile", selection)
    _read_other_indexes(project, folder)
    readme.add_indexes(project)
    locks = [path for file in LOCKS if (path := folder / file).is_file() and not is_export(path)]
    if locks:
        read_lock(project, locks[0])
    if not project.declares_packages and (dockerfile := _best_dockerfile(folder)):
        read_dockerfile(project, dockerfile)
    with project.only_new_packages():
        pip_steps = [step for step in steps if step.tool == "pip"]  # conda's only give an example of a stack
        readme.add_packages(project, name, pip_steps if project.declares_packages else None)
    for dep in (*project.dependencies, *project.addresses):
        if readme.has(dep.origin):
            note_from_readme(project, dep)
    readme.add_packages(everything := Project(root=folder, platform=project.platform), name)
    project.mentioned = [*everything.dependencies, *everything.addresses]
    project.mentioned_indexes = everything.indexes
    _use_packages_in_tree(project, folder)
    for deps in (project.dependencies, project.addresses):  # an export lists the project itself
        deps[:] = [dep for dep in deps if dep.name != name]
    _note_unread(project, [*lists, *locks, *(folder / file for file in _UNREAD)])
    _add_own_extensions(project, folder)


def _read_other_indexes(project: Project, folder: Path) -> None:
    """Add the indexes of files whose dependencies are not read. They still say which names are private."""
    read_uv_settings(project, folder / "uv.toml")
    pipfile, pyproject = folder / "Pipfile", folder / "pyproject.toml"
    if pipfile.is_file() and pipfile.resolve() not in project.files_read:
        read_pipfile_indexes(project, pipfile)
    if (manifest := folder / pixi.MANIFEST).is_file() and manifest.resolve() not in project.files_read:
        pixi.read_pixi(other := Project(root=folder, platform=project.platform), manifest, Selection())
        project.indexes += other.indexes
    if pyproject.is_file() and pyproject.resolve() not in project.files_read:
        Pyproject(pyproject).read_indexes(project)


def _main_list(folder: Path, lists: Sequence[Path], named: Sequence[Path]) -> Path | None:
    """Return the README's list if it is in the top folder, else one with a usual name, else the best."""
    best = best_list(folder, lists, named)
    usual = next((folder / file for file in USUAL if (folder / file).is_file()), None)
    if not usual or (best and best in named and best.parent == folder and best.name not in USUAL):
        return best
    return _usual_or_its_gpu_twin(folder, usual, lists)


def _use_packages_in_tree(project: Project, folder: Path) -> None:
    """Take an unpinned dependency from the project's own copy of it, since an index's may be another's."""
    unpinned = {
        dep.name: dep for dep in project.dependencies if not dep.requirement.specifier and not dep.conda
    }
    for script in (*folder.glob("[!.]*/setup.py"), *folder.glob("[!.]*/[!.]*/setup.py")):
        with suppress(InputError):  # a folder that nothing asks for need not be readable
            if dep := unpinned.get(package_name(script.parent)):
                project.folders.append(
                    LocalFolder(script.parent, dep.origin, frozenset(dep.requirement.extras))
                )


def _usual_or_its_gpu_twin(folder: Path, usual: Path, lists: Sequence[Path]) -> Path:
    """Return requirements-gpu.txt in place of requirements.txt where it includes that, and so adds to it."""
    for path in lists:
        if path.parent == folder and path.stem in (f"{usual.stem}{mark}gpu" for mark in "-_."):
            twin = Project(root=folder)
            read_list(twin, path)
            if usual.resolve() in twin.files_read or path.suffix == usual.suffix != ".txt":
                return path
    return usual


def _read_once(project: Project, path: Path) -> None:
    if path.resolve() not in project.files_read:
        read_list(project, path)


def _read_own_package(
    project: Project, folder: Path, selection: Selection, readme: Readme, name: str
) -> None:
    extras, command = readme.extras(name)
    if selection.extras or not extras or not command:
        read_package(project, folder, selection)
        return
    read_package(project, folder, Selection(extras, selection.groups))
    if taken := sorted(extras & project.offered.extras):
        project.note(
            "taken-from-readme",
            f"The extras of the project's own install command are included: {', '.join(taken)}.",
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
        # A list for tests or documents asks for nothing that the project needs to run.
        is_optional = project.declares_packages and is_side_list(project.root, path)
        report = project.note if is_optional else project.warn
        if path.is_file() and path.resolve() not in project.files_read:
            report(
                "not-reproduced",
                "These files are not read.",
                "To use one instead, give it to --from.",
                SourceLine(path),
            )


def _check_selection(project: Project, selection: Selection) -> None:
    for kind, asked, offered in (
        ("extra", selection.extras, project.offered.extras),
        ("group", selection.groups, project.offered.groups),
    ):
        for name in sorted(asked - offered):
            known = f"It has {', '.join(sorted(offered))}." if offered else f"Drop --{kind}."
            raise InputError(
                f"The project has no {kind} named {name!r}.", did_you_mean(name, offered) + known
            )


def _add_own_extensions(project: Project, root: Path) -> None:
    """Install the project itself if it has code to compile. Plain Python runs from the mounted folder."""
    listed = {local.path.resolve() for local in project.folders}
    if root.resolve() not in listed and _declares_extensions(script := root / "setup.py"):
        listed.add(root.resolve())
        project.folders.append(LocalFolder(root, SourceLine(script), editable=True))
    sources = map(Path, walk(root, ".cu"))
    for folder, source in {source.parent: source for source in sources}.items():
        owners = (root / parent for parent in (folder, *folder.parents))
        owner = next(filter(is_package, owners), None)
        (project.nvcc if owner else project.loose_cuda).append(SourceLine(root / source))
        if not owner or owner.resolve() in listed:
            continue
        if owner != root:
            project.leave_out(
                "These packages hold CUDA code, and are not built because the project does not list them.",
                "Pass each that you need as --with ./FOLDER.",
                SourceLine(owner),
            )
        elif _may_compile(root):  # else the code reads them as it runs, and a built copy might lack them
            listed.add(root.resolve())
            project.folders.append(LocalFolder(root, SourceLine(root / source), editable=True))


def _declares_extensions(script: Path) -> bool:
    return script.is_file() and bool(re.search(r"(?m)^[^#\n]*\bExtension\(", read_build_file(script)))


def _may_compile(folder: Path) -> bool:
    return BuildInputs(folder, [name for name in BUILD_FILES if (folder / name).is_file()]).may_compile

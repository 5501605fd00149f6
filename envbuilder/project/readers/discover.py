"""Find a project's dependency files, and pass each to its reader.

A folder is read in these steps:

1. The lists and the extras that the instructions install, and the folder's own package.
2. If they install neither a list nor the package, the first of: environment.yml, requirements.txt, the best
   other list (see lists.py), pixi.toml, a Pipfile, and the packages in direct subfolders that have main code.
3. Another tool's lock, which pins the result.
4. The Dockerfile, if the instructions name no package, and either nothing is declared so far or they only
   build an image.
5. The other commands of the instructions, and then the PEP 723 headers of the entry points.

to_request.py later adds a package of a skipped command or list, if the main code imports its module.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from envbuilder.core.errors import InputError, did_you_mean
from envbuilder.core.files import system_error
from envbuilder.model.platform import X86_64, Platform
from envbuilder.project.frameworks import cuda_in
from envbuilder.project.imports import notebooks
from envbuilder.project.imports.code import Code
from envbuilder.project.imports.table import is_known_package
from envbuilder.project.model import WRONG_FILE, LocalFolder, Location, Project, Selection, read_build_file
from envbuilder.project.procedure import follow
from envbuilder.project.procedure.choose import choose_script_steps
from envbuilder.project.procedure.dockerfile import best_dockerfile, is_dockerfile
from envbuilder.project.procedure.model import ALL_EXTRAS, Context, Step
from envbuilder.project.procedure.steps import StepReader
from envbuilder.project.procedure.table import vocabulary
from envbuilder.project.readers import pixi
from envbuilder.project.readers.index_tables import read_uv_settings
from envbuilder.project.readers.lists import (
    USUAL_LISTS,
    best_list,
    find_lists,
    is_auxiliary_list,
    is_environment_file,
    is_export,
    is_in_setup_folder,
    read_list,
    read_list_once,
)
from envbuilder.project.readers.local_packages import build_files, declared_name, is_package, read_package
from envbuilder.project.readers.locks import OTHER_LOCKS, is_other_lock, read_other_lock
from envbuilder.project.readers.pipfile import read_pipfile
from envbuilder.project.readers.pyproject import Pyproject
from envbuilder.project.readers.script_header import read_python_version, read_script_header
from envbuilder.sources.local_package import BUILD_FILES, BuildInputs, PackageSources
from envbuilder.sources.local_tree import walk

# Package lists that are installed in addition to the main one. OpenMMLab's `mim` reads this file.
_COMPANION_LISTS = ("requirements/mminstall.txt",)
_REPORTED_IF_UNREAD = ("Pipfile", pixi.MANIFEST, pixi.LOCK, "conda-lock.yml")
_INSTALL_SCRIPT = re.compile(
    r"(setup|install)([-_](env\w*|conda|dep\w+|req\w+))?\.sh|(env|conda)\w*[-_](setup|install)\.sh"
)
_DECLARES_COMMANDS = re.compile(
    r"(?m)^[^#\n]*\b(console_scripts|(project|poetry)\.scripts\]"
    r"|scripts(\.[\w-]+ *=| *= *\{)|scripts *= *\[\s*[\"'])"
)
# The source code is built without .git, so such a package would have no version.
_VERSION_FROM_GIT = re.compile(
    r"use_scm_version|tool\.setuptools_scm|hatch-vcs|dynamic-versioning|versioningit|\bpbr\b"
)


def read_project(
    path: Path,
    selection: Selection = Selection(),  # noqa: B008
    platform: Platform = X86_64,
    code: Code | None = None,
) -> Project:
    """Read the folder or the file that --from names. `code` is the folder's, if the caller has it already."""
    is_folder = os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises on a long name)
    project = Project(root=path if is_folder else path.parent, platform=platform)
    if is_folder:
        _read_folder(project, code or Code(path), selection)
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
        _add_own_extensions(project, path.parent, None)
    elif is_dockerfile(path):
        follow.follow_dockerfile(project, path)
    elif path.suffix == ".py":
        read_build_file(path)  # raises if there is no such file
        project.files_read.add(path.resolve())
        read_script_header(project, path)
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


def _read_folder(project: Project, code: Code, selection: Selection) -> None:
    folder = project.root
    try:
        lists, scripts = find_lists(folder), _install_scripts(folder)
    except OSError as error:
        raise system_error(error) from None
    steps = _steps_to_follow(code, lists, scripts)
    followed = [step for step in steps if not step.skipped]
    _read_declared(project, code, selection, steps, lists)
    _read_other_indexes(project, folder)
    locks = [path for file in OTHER_LOCKS if (path := folder / file).is_file() and not is_export(path)]
    if locks:
        read_other_lock(project, locks[0])
    if dockerfile := best_dockerfile(folder):
        has_own_way = any(step.installs_declared for step in followed)
        names_packages = any(step.packages for step in followed if step.kind in ("pip", "conda"))
        is_named = any(step.kind == "image" for step in steps) and not has_own_way
        is_followed = (is_named or not project.packages) and not names_packages
        (follow.follow_dockerfile if is_followed else follow.consult_dockerfile)(project, dockerfile)
    follow.follow_commands(project, steps)
    follow.note_added_packages(project)
    read_python_version(project, folder / ".python-version")
    for file in code.entry_points:
        with project.only_new_packages():
            read_script_header(project, folder / file)
    _use_packages_in_tree(project, folder)
    name = declared_name(folder)
    for deps in (project.dependencies, project.addresses):  # `pip freeze` lists the project itself
        deps[:] = [dep for dep in deps if dep.name != name]
    for page in code.procedure.unread:
        project.notes.leave_out("These instructions are not read in full.", "", page)
    unread_scripts = [path for path in scripts if path not in (*code.procedure.files, *project.command_files)]
    _note_unread(project, [*lists, *locks, *(folder / file for file in _REPORTED_IF_UNREAD)])
    for path in (path for path in lists if not project.has_read(path)):
        _keep_list_as_spare(project, path)
    for path in unread_scripts:
        message = "These install scripts are not read, because the instructions do not call them."
        project.notes.note(
            "step-skipped", message, "Pass the packages that you need with --with.", Location(path)
        )
    _add_own_extensions(project, folder, code)
    _install_if_needed(project, code, followed)


def _install_scripts(folder: Path) -> list[Path]:
    paths = sorted(
        (*folder.glob("*.sh"), *folder.glob("scripts/*.sh")), key=lambda path: (len(path.parts), path)
    )
    return [path for path in paths if _INSTALL_SCRIPT.fullmatch(path.name) and path.is_file()]


def _steps_to_follow(code: Code, lists: Sequence[Path], scripts: Sequence[Path]) -> list[Step]:
    """Return the README's steps. If neither they nor a file give any package, add an install script's."""
    root, steps = code.root, list(code.procedure.steps)
    has_steps = any(step.kind in ("pip", "conda") and not step.skipped for step in steps)
    if scripts and not (has_steps or best_list(root, lists) or is_package(root)):
        steps += choose_script_steps(list(StepReader(root).script(scripts[0], Context())), root)
    if (root / "requirements.txt").is_file():  # then a list beside the Dockerfile is for its launcher
        steps = [
            replace(step, lists=tuple(path for path in step.lists if path.parent != root / "docker"))
            for step in steps
        ]
    return steps


def _read_declared(
    project: Project, code: Code, selection: Selection, steps: Sequence[Step], lists: Sequence[Path]
) -> None:
    """Read the dependency files that the steps install. If they install none, read the usual ones."""
    folder, followed = project.root, [step for step in steps if not step.skipped]
    named = [path for step in followed for path in step.lists]
    own = next((step for step in followed if step.project and is_package(folder)), None)
    main = _main_list(folder, lists, code)
    if named:  # the other lists of the instructions are other ways to install
        project.alternative_lists = {p.resolve() for step in steps for p in step.lists if p not in named}
    # The list of a subproject does not replace the project's own.
    has_list = any(is_in_setup_folder(path, folder) or is_environment_file(path) for path in named)
    if main and main.name in USUAL_LISTS and not (has_list or own):
        read_list(project, main)
    follow.follow_lists(project, steps)
    if (folder / pixi.MANIFEST).is_file() and not project.packages:
        pixi.read_pixi(project, folder / pixi.MANIFEST, selection)
    has_groups = selection.groups and (folder / "pyproject.toml").is_file()
    if own:
        with project.at_position(steps.index(own)):
            read_package(project, folder, _with_extras_of(own, project, selection))
    elif is_package(folder) or has_groups or _declares_dependencies(folder):
        read_package(project, folder, selection)
    if main and not project.packages:
        read_list_once(project, main)
    for path in filter(Path.is_file, (folder / file for file in _COMPANION_LISTS)):
        with project.only_new_packages():
            read_list_once(project, path)
    if (folder / "Pipfile").is_file() and not project.packages:
        read_pipfile(project, folder / "Pipfile", selection)
    if not (project.packages or any(step.folders for step in followed)):
        _read_subprojects(project, code)


def _read_subprojects(project: Project, code: Code) -> None:
    """Read the packages in direct subfolders that have main code, and name the others."""
    folders = sorted({path.parent for name in BUILD_FILES for path in project.root.glob(f"[!.]*/{name}")})
    for folder in folders:
        if _has_main_code(folder, code) and code.main_files and is_package(folder):
            read_package(project, folder, Selection())
        else:
            project.notes.note(
                "not-reproduced",
                "These packages in subfolders are not read, because the main code is not in them.",
                "To install one, pass --with ./FOLDER.",
                Location(folder),
            )


def _has_main_code(folder: Path, code: Code) -> bool:
    """Return whether the main code reaches into the folder, or there is no main code to tell."""
    return not code.main_files or any((code.root / file).is_relative_to(folder) for file in code.main_files)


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


def _main_list(folder: Path, lists: Sequence[Path], code: Code) -> Path | None:
    """Return the package list to install if the instructions name none."""
    if usual := next((folder / file for file in USUAL_LISTS if (folder / file).is_file()), None):
        return _prefer_gpu_variant(folder, usual, lists)
    # A subfolder that the main code does not reach is another subproject, or a copy of another project.
    reached = (one for one in lists if is_in_setup_folder(one, folder) or _has_main_code(one.parent, code))
    return best_list(folder, list(reached))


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


def _with_extras_of(step: Step, project: Project, selection: Selection) -> Selection:
    """Return the selection with the extras and groups that the step installs. The user's choice wins."""
    asked, words = step.project or Selection(), vocabulary()
    extras = asked.extras
    if ALL_EXTRAS in extras:
        read_package(
            declared := Project(root=project.root, platform=project.platform), project.root, Selection()
        )
        names = sorted(name for name in declared.available.extras if not words.is_for_other_machine(name))
        for_cuda = [name for name in names if cuda_in(name)]  # they exclude each other
        extras = frozenset(names) - frozenset(for_cuda[:-1])
    extras, groups = (
        frozenset(name for name in names if not words.for_developers.occur_in(name))
        for names in (extras, asked.groups)
    )
    if extras and not selection.extras:
        project.notes.note(
            "taken-from-readme",
            f"These extras are included, because the instructions install them: {', '.join(sorted(extras))}.",
            "To choose others, pass --extra NAME.",
            step.origin,
        )
    return Selection(selection.extras or extras, selection.groups or groups)


def _install_if_needed(project: Project, code: Code, followed: Sequence[Step]) -> None:
    """Install the project's package as its instructions do, if it has commands or reads its own metadata."""
    root, step = project.root, next((step for step in followed if step.project), None)
    if not (step and is_package(root)) or any(
        one.path.resolve() == root.resolve() for one in project.folders
    ):
        return
    text = "\n".join(map(read_build_file, build_files(root)))
    uses = (*code.main_uses, *code.later_uses())  # the import is often in a `try`, for older Pythons
    in_packages = (use.item.dotted for use in uses if use.file.name == "__init__.py")
    reads_metadata = any(
        re.match(r"importlib.metadata|pkg_resources.get_distribution", one) for one in in_packages
    )
    if not (_DECLARES_COMMANDS.search(text) or reads_metadata):
        return
    try:
        PackageSources(root.resolve()).digest(editable=True)
        is_from_git = _VERSION_FROM_GIT.search(text) and not re.search("fallback.version", text)
        problem = "It takes its version from git." if is_from_git else ""
    except InputError as error:
        problem = error.finding.message
    if problem:
        project.notes.leave_out(
            f"The project's own package and its commands are not installed. {problem}",
            "Start its code with `python -m MODULE`.",
            step.origin,
        )
    else:
        project.folders.append(LocalFolder(root, step.origin, editable=True))


def _keep_list_as_spare(project: Project, path: Path) -> None:
    """Record the packages of a list that is not installed, in case the main code imports one."""
    other = Project(root=project.root, platform=project.platform)
    with suppress(InputError):  # `_note_unread` has named the file
        read_list(other, path)
    # Its versions may be for another environment. What it takes from another index may be private.
    named = (dep for dep in other.dependencies if not (other.indexes or dep.other_channel))
    unknown = (dep for dep in named if not is_known_package(dep.name))  # An import alone adds the others.
    project.spare_packages += ((dep.changed(versions=""), ()) for dep in unknown)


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


def _add_own_extensions(project: Project, root: Path, code: Code | None) -> None:
    """Install the project itself if it has code to compile. Plain Python code runs without installing."""
    listed = {local.path.resolve() for local in project.folders}
    if root.resolve() not in listed and _declares_extensions(script := root / "setup.py"):
        listed.add(root.resolve())
        project.folders.append(LocalFolder(root, Location(script), editable=True))
    sources = map(Path, walk(root, ".cu"))
    for folder, source in {source.parent: source for source in sources}.items():
        owners = (root / parent for parent in (folder, *folder.parents))
        owner = next(filter(is_package, owners), None)
        if owner and owner.resolve() not in listed and code and not _has_main_code(owner, code):
            project.unused_cuda.append(Location(root / source))
        else:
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

"""Add what the steps of a procedure install to the project, and name each step that is not followed."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from envbuilder.compat.packages import conda_table
from envbuilder.core.errors import InputError
from envbuilder.planning.constraints import overlap
from envbuilder.project.frameworks import cuda_in, plain_versions, variant_of
from envbuilder.project.imports.table import is_known_package
from envbuilder.project.indexes import is_private_index
from envbuilder.project.model import Dependency, LocalFolder, Located, Location, NamedIndex, Project
from envbuilder.project.procedure.choose import choose_script_steps
from envbuilder.project.procedure.dockerfile import index_settings, instructions, read_base_image
from envbuilder.project.procedure.model import Skip, Step, name_in
from envbuilder.project.procedure.read import build_steps
from envbuilder.project.procedure.shell import UNREADABLE
from envbuilder.project.procedure.steps import StepReader
from envbuilder.project.procedure.table import vocabulary
from envbuilder.project.readers.conda_specs import add_conda_specs
from envbuilder.project.readers.entries import add_entry
from envbuilder.project.readers.lists import read_list_once
from envbuilder.project.readers.local_packages import build_files
from envbuilder.project.readers.requirements import INDEX_OPTIONS, index_of_option, read_requirements
from envbuilder.project.readers.setup_py import read_setup


def follow_lists(project: Project, steps: Sequence[Step]) -> None:
    """Read the package lists that the followed steps install."""
    for position, step in enumerate(steps):
        for path in () if step.skipped else step.lists:
            with project.at_position(position):
                read_list_once(project, path)


def follow_commands(project: Project, steps: Sequence[Step], *, last_wins: bool = False) -> None:
    """Add the packages, folders and programs that the steps name themselves, and report the other steps.

    A page that names a package twice offers a choice. In a script, the later line replaces the earlier one.
    """
    declared, start = {dep.name for dep in project.packages}, len(project.dependencies)
    files = {step.origin.file for step in steps}
    project.command_files |= files
    for position, step in enumerate(steps):
        project.count_entries(len(step.packages), step.origin.file)
        if step.skipped or step.kind == "mention":
            _keep_as_spare(project, step)
        else:
            with project.at_position(position):
                _follow(project, step, has_files=bool(declared))
    for file in files:
        project.keep_one_line_each(file, last=last_wins or file.suffix == ".sh")
    project.dependencies[start:] = [
        dep
        for dep in project.dependencies[start:]
        if dep.name not in declared or dep.versions or dep.requirement.extras
    ]
    _leave_out_optional_addresses(project, steps)
    _add_python_hints(project, steps)
    _add_indexes_of_unnamed_lists(project, steps)
    _report(project, steps)


def _leave_out_optional_addresses(project: Project, steps: Sequence[Step]) -> None:
    """Leave out each listed repository that the instructions call optional, as it may compile for an hour."""
    optional = {name_in(word) for step in steps if step.skipped is Skip.OPTIONAL for word in step.packages}
    wanted = {name_in(word) for step in steps if not step.skipped for word in step.packages}
    optional -= wanted
    for dep in list(project.addresses):
        if dep.source and dep.source.is_git and name_in(dep.source.url) in optional:
            project.addresses.remove(dep)
            project.notes.note(
                "step-skipped",
                "The instructions call these packages optional, so only the main code's imports add them.",
                "If you need one, pass its address with --with.",
                dep.origin,
            )


def _follow(project: Project, step: Step, *, has_files: bool) -> None:
    if step.kind == "apt":
        _add_programs(project, step)
    elif step.kind == "build":
        project.conda += (name for name in step.packages if name not in project.conda)
        if step.setup_script and not project.has_read(step.setup_script):
            for requirement in read_setup(project, step.setup_script):  # what the build itself needs
                add_entry(project, requirement, replace(step.origin, text=requirement), project.root)
    elif step.kind == "conda" and has_files:
        # A wheel with an unknown conda package's name may be another package, and the files usually suffice.
        unknown = tuple(word for word in step.packages if not _is_known_conda_package(name_in(word)))
        _keep_as_spare(project, replace(step, packages=unknown))
        for word in unknown:
            project.notes.leave_out(
                "These conda packages of the instructions are installed only if the main code imports them.",
                "If the project needs one, add it with --with-conda or --with.",
                replace(step.origin, text=word),
            )
        _add_packages(project, replace(step, packages=tuple(w for w in step.packages if w not in unknown)))
    elif step.kind in ("pip", "conda"):
        _add_packages(project, step)
    project.folders += step.folders
    project.indexes += index_settings(step.origin) if step.kind == "other" else ()
    for word in step.values("-c", "--constraint") if step.kind == "pip" else ():
        if path := StepReader(project.root).places.file(f"{step.folder}/{word}"):
            read_requirements(project, path, constraint=True)
        else:
            _warn_of_unread(project, replace(step.origin, text=word))
    for word in step.unread:
        _warn_of_unread(project, step.origin if word == UNREADABLE else replace(step.origin, text=word))


def _warn_of_unread(project: Project, origin: Location) -> None:
    project.notes.leave_out(
        "These parts of the instructions are not followed. They have a placeholder, need a file that is "
        "not in the project, or are not understood.",
        "If the project needs such a package, add it with --with.",
        origin,
    )


def _is_known_conda_package(name: str) -> bool:
    table = conda_table()
    rows = (
        table.cuda_version,
        table.cuda_parts,
        table.plumbing,
        table.programs,
        table.same_name,
        table.no_wheel,
    )
    native = ("python", *table.renamed.names, *vocabulary().apt_packages.names.values())
    return name in native or any(name in row for row in rows) or is_known_package(name)


def _add_programs(project: Project, step: Step) -> None:
    for name in (word.partition("=")[0] for word in step.packages):
        package = name if name in conda_table().programs else vocabulary().apt_packages.names.get(name)
        if not package:
            project.notes.leave_out(
                "These packages from apt are not installed. Only well-known programs and libraries are.",
                "If the project needs one, add its conda-forge package with --with-conda.",
                replace(step.origin, text=name),
            )
        elif package not in project.conda:
            project.conda.append(package)


def _add_packages(project: Project, step: Step) -> None:
    """Add the packages that a pip or conda command names."""
    start = len(project.dependencies)
    for word in step.packages:
        origin, name = replace(step.origin, text=word), name_in(word)
        # An installer's version matters only if it is held back. The Python of a Dockerfile is a pin.
        is_installer = name in vocabulary().installers.names and not (name == "setuptools" and "<" in word)
        if is_installer or (name == "python" and step.context.block != Location(origin.file)):
            continue
        try:
            if step.kind == "conda":
                add_conda_specs(project, [origin], channels=step.values("-c", "--channel"))
            else:
                add_entry(project, word, origin, project.root)
        except InputError:  # a shell command may contain anything, so this is only a warning
            _warn_of_unread(project, origin)
    if step.context.block != Location(step.origin.file):
        project.dependencies[start:] = [
            _with_cuda_as_hint(project, dep) for dep in project.dependencies[start:]
        ]
    add_indexes(project, step, [dep.name for dep in project.dependencies[start:]])


def _with_cuda_as_hint(project: Project, dep: Dependency) -> Dependency:
    """Return the dependency without a variant such as +cu118. In instructions, that is only an example."""
    if re.fullmatch(r"cu[0-9]+", variant := variant_of(dep)) and (cuda := cuda_in(variant)):
        project.cuda_hints.append(Located(cuda, dep.origin))
        return dep.changed(versions=plain_versions(dep))
    return dep


def add_indexes(project: Project, step: Step, packages: Sequence[str] = ()) -> None:
    """Add a pip command's indexes. Its --index-url applies only to the `packages` that it installs."""
    indexes = [
        index_of_option(option, address, replace(step.origin, text=f"{option} {address}"))
        for option, address in step.options
        if step.kind == "pip" and option in INDEX_OPTIONS
    ]
    for index in indexes:
        if index.role == "default" and not step.lists:
            index = replace(index, role="first", packages=tuple(packages) if len(indexes) == 1 else ())
        if index not in project.indexes:
            project.indexes.append(index)


def _add_indexes_of_unnamed_lists(project: Project, steps: Sequence[Step]) -> None:
    """If a list is read although its command is skipped, add the indexes of that command."""
    seen = {path for step in steps if not step.skipped for path in step.lists}
    for step in (one for one in steps if one.skipped is not Skip.OTHER_MACHINE):
        if any(project.has_read(path) and path not in seen for path in step.lists):
            add_indexes(project, step)
            seen.update(step.lists)


def _add_python_hints(project: Project, steps: Sequence[Step]) -> None:
    named = (step for step in steps if step.python and not step.skipped)
    in_order = sorted(named, key=lambda step: step.kind == "mention")
    project.python_hints += (Located(step.python, step.origin) for step in in_order)


def _keep_as_spare(project: Project, step: Step) -> None:
    """Record the packages of a step that is not followed, in case the main code imports one."""
    if step.skipped is Skip.OTHER_MACHINE or step.kind not in ("pip", "conda", "mention"):
        return
    # A name in a sentence may be anything, so it counts only if it is a well-known package.
    words = [word for word in step.packages if step.kind != "mention" or is_known_package(name_in(word))]
    _add_packages(
        spare := Project(root=project.root, platform=project.platform), replace(step, packages=(*words,))
    )
    project.spare_packages += ((dep, tuple(spare.indexes)) for dep in spare.packages)


def add_spare_packages(project: Project, is_wanted: Callable[[Dependency], bool]) -> None:
    """Add each wanted package that the instructions install somewhere, and that nothing else has added."""
    declared = {dep.name for dep in project.packages}
    for dep, indexes in project.spare_packages:
        if dep.name not in declared and is_wanted(dep):
            declared.add(dep.name)
            (project.addresses if dep.source else project.dependencies).append(dep)
            project.indexes += indexes
            project.notes.note(
                "taken-from-readme",
                "These packages are added because the main code imports them and the project names them.",
                "Add the packages to the project's dependency files.",
                dep.origin,
            )


def _report(project: Project, steps: Sequence[Step]) -> None:
    notes = project.notes
    blocks = {step.context.block for step in steps if step.installs and not step.skipped}
    for step in steps:
        is_read_anyway = step.lists and all(map(project.has_read, step.lists)) and not step.packages
        if step.skipped and (step.installs or step.kind == "build") and not is_read_anyway:
            notes.note(
                "step-skipped",
                f"These commands of the instructions are not followed, as they {step.skipped.value}.",
                "If you need one, pass its packages with --with, or its extra with --extra.",
                step.origin,
            )
        elif step.kind == "unclear":
            _warn_of_unread(project, step.origin)
        elif step.kind == "other" and not step.skipped and step.context.block in blocks:
            notes.note(
                "step-skipped",
                "These commands of the instructions install no package, and are not run.",
                "If the project needs one, run it with `envbuilder run -- COMMAND`.",
                step.origin,
            )
    for build in build_steps(steps):
        project.build_steps.append(build)
        folder = "" if build.folder == "." else f" (in {build.folder})"
        notes.warn(
            "build-step",
            "The instructions compile or fetch code in the project's folder with these commands. "
            "Installing the environment does not run them.",
            "Run each command in its folder with `envbuilder run -- COMMAND`.",
            replace(build.origin, text=build.command + folder),
        )


def note_added_packages(project: Project) -> None:
    """Name the packages and versions that come from a page of instructions."""
    for dep in project.packages:
        if dep.origin in project.positions and not project.has_read(dep.origin.file):
            project.notes.note(
                "taken-from-readme",
                "These packages or versions are in no dependency file. They come from the instructions.",
                "To use one dependency file alone, pass that file to --from.",
                dep.origin,
            )


def settle_pins(project: Project, is_from_recipe: Callable[[Dependency], bool]) -> None:
    """Where two steps contradict each other, keep the later one, as pip would.

    A dependency file that the instructions do not name counts as the last step.
    """

    def position(dep: Dependency) -> float:
        return project.positions.get(dep.origin, float("inf"))

    by_name: dict[str, list[Dependency]] = {}
    for dep in (*project.packages, *project.constraints):
        if not dep.requirement.marker:
            by_name.setdefault(dep.name, []).append(dep)
    pairs = [
        (a, b) for deps in by_name.values() for a in deps[:20] for b in deps if position(a) < position(b)
    ]
    replaced = [early for early, late in pairs if _contradicts(late, early)]
    # The framework's companions are released together with it, so their pins go with its pin.
    positions = {position(dep) for dep in replaced if is_from_recipe(dep)}
    companions = [one for one in project.dependencies if is_from_recipe(one) and position(one) in positions]
    for dep in (*replaced, *companions):
        if dep.versions or dep.source:
            message = "These pins are replaced by a later step of the instructions, or by a dependency file."
            project.notes.note("pin-changed", message, "", dep.origin)
    loosened = {id(dep) for dep in (*replaced, *companions)}
    project.addresses[:] = [dep for dep in project.addresses if id(dep) not in loosened]
    addressed = {dep.name for dep in project.addresses if dep.origin.file in project.command_files}
    project.dependencies[:] = [
        dep.changed(versions="") if id(dep) in loosened else dep
        for dep in project.dependencies
        if dep.name not in addressed
    ]


def _contradicts(late: Dependency, early: Dependency) -> bool:
    if late.source or early.source:  # pip keeps a package from an address if a later range allows it
        return late.source != early.source and bool(late.source or "==" in late.versions)
    return not overlap(plain_versions(late), plain_versions(early))


# Dockerfiles


def dockerfile_steps(root: Path, path: Path) -> list[Step]:
    return choose_script_steps(list(StepReader(root).dockerfile(path)), root)


def follow_dockerfile(project: Project, path: Path) -> None:
    """Install what the Dockerfile does."""
    steps, base = dockerfile_steps(project.root, path), list[Dependency]()
    project.files_read.add(path.resolve())
    for keyword, origin in instructions(path, {}):
        base = (read_base_image(project, origin) if keyword == "FROM" else []) or base
        project.indexes += index_settings(origin) if keyword != "RUN" else ()
    follow_lists(project, steps)
    follow_commands(project, steps, last_wins=True)
    project.folders += _own_folder(project, steps)
    if not any(dep.versions for dep in project.packages for one in base if dep.name == one.name):
        project.dependencies[:0] = base


def _own_folder(project: Project, steps: Iterable[Step]) -> list[LocalFolder]:
    """Return the project's own package, if a step installs it and its files have not been read."""
    step = next((one for one in steps if one.project and not one.skipped), None)
    if not (step and step.project) or any(map(project.has_read, build_files(project.root))):
        return []
    return [
        LocalFolder(project.root, step.origin, step.project.extras, bool(step.values("-e", "--editable")))
    ]


def consult_dockerfile(project: Project, path: Path) -> None:
    """Take from a Dockerfile that is not followed its private indexes, and its packages as spares."""
    declared, found = {dep.name for dep in project.dependencies}, Project()
    for _, origin in instructions(path, {}):
        found.indexes += index_settings(origin)
    for step in dockerfile_steps(project.root, path):
        names = list(map(name_in, step.packages))
        if step.installs_declared or step.folders or step.values("-r", "--requirement"):
            add_indexes(found, step)
        elif wanted := [name for name in names if name in declared]:
            add_indexes(found, step, wanted)
        _keep_as_spare(project, step)
        if step.installs and set(names) - declared - set(vocabulary().installers.names):
            project.notes.note(
                "step-skipped",
                "The Dockerfile is not followed, because the project has another way to install.",
                "To follow it instead, pass it to --from.",
                Location(path),
            )
    remote: list[NamedIndex] = [one for one in found.indexes if re.search(r"https?://|^\$", one.address)]
    if any(map(is_private_index, remote)):
        project.files_read.add(path.resolve())
        project.indexes[:0] = remote  # the last default index wins, and that must stay the project's own

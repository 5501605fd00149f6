"""One requirement, as pip takes it: a name, a local folder or an address."""

import dataclasses
import os
import re
import sys
from copy import copy
from pathlib import Path
from urllib.parse import quote, unquote

from msgspec.structs import replace
from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from envbuilder.compat.packages import conda_table
from envbuilder.core.files import file_sha256
from envbuilder.core.paths import relative_to_project
from envbuilder.model.platform import verdict
from envbuilder.planning.addresses import ARCHIVES, likely_name, parse_address
from envbuilder.project.model import (
    MAX_REQUIREMENT_LENGTH,
    WRONG_FILE,
    Dependency,
    LocalFolder,
    Project,
    SourceLine,
)
from envbuilder.project.readers.conda_specs import add_conda_specs

_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://|git@|git\+|file:")
_EXTRAS = re.compile(r"\[([^\[\]]*)\]$")
# Where conda-build made the package, which is what `pip freeze` shows for it.
_CONDA_BUILD = re.compile(
    r"^file:///.*(/work(/dist/.*|/)?$|[_-][0-9]{10,}/|/(conda-bld|croot|feedstock_root)/)"
)
_VERSION_IN_FOLDER = re.compile(r"[_-]([0-9]+(\.[0-9]+)+)/work\b")


def add_entry(
    project: Project, text: str, origin: SourceLine, folder: Path, *, constraint: bool = False
) -> None:
    """Add one requirement, folder or address to the project. Paths are relative to `folder`."""
    text = text.strip()
    if len(text) > MAX_REQUIREMENT_LENGTH:
        raise origin.error("this line is too long to be a requirement", WRONG_FILE)
    location, _, condition = (part.strip() for part in text.partition(";"))
    if is_location(location):
        if applies(project, marker := _marker(condition, origin), origin):
            add_location(project, location, origin, folder, marker=marker)
        return
    requirement = parse_entry(text, origin)
    if not applies(project, requirement.marker, origin):
        return
    if verdict(requirement.marker, project.platform):
        requirement.marker = None
    if requirement.url and _CONDA_BUILD.search(requirement.url) and not _exists(requirement.url):
        _add_by_name(project, requirement, requirement.url, origin)
    elif requirement.url:
        add_location(project, requirement.url, origin, folder, requirement)
    elif constraint:
        project.constraints.append(Dependency(requirement, origin))
    else:
        add_corrected(project, Dependency(requirement, origin))


def add_location(
    project: Project,
    location: str,
    origin: SourceLine,
    folder: Path,
    named: Requirement | None = None,
    marker: Marker | None = None,
) -> None:
    extras = frozenset(named.extras if named else ())
    if location.endswith("]") and (listed := _EXTRAS.search(location)):
        location, extras = location[: listed.start()], frozenset(listed[1].replace(",", " ").split())
    if location.startswith("file:"):
        location = _path_in(location)
    sha256 = None
    if not _ADDRESS.match(location):
        path = Path(os.path.normpath(folder / location.replace("\\", "/").replace("\0", "")))
        if not location.endswith(ARCHIVES):
            project.folders.append(LocalFolder(path, origin, extras))
            return
        location = f"file:{quote(os.fsencode(relative_to_project(path)))}"  # from where the lock is
        sha256 = file_sha256(path) if os.path.isfile(path) else None  # noqa: PTH113 (never raises)
    try:
        source = parse_address(location)
    except ValueError as error:
        fix = "Write it as NAME @ git+https://HOST/PATH@REF, or as the address of a wheel or an archive."
        raise origin.error(str(error), fix) from None
    if not source:
        project.leave_out(
            "These are not installed: only git repositories and files over http can be locked.",
            "Put the source in a folder, and pass it as --with ./FOLDER.",
            origin,
        )
        return
    wheel, marker = _wheel_at(location), named.marker if named else marker
    depends_on_python = verdict(marker, project.platform) is None
    source = replace(
        source,
        name=named.name if named else wheel.name if wheel else source.name,
        extras=tuple(sorted(extras.union(source.extras))),
        marker=str(marker) if depends_on_python else "",
        sha256=sha256 or source.sha256,
    )
    requirement = wheel or Requirement(likely_name(source))
    requirement.marker = marker if source.marker else None
    project.addresses.append(Dependency(requirement, origin, source=source))


def parse_entry(text: str, origin: SourceLine) -> Requirement:
    try:
        return Requirement(text)
    except (InvalidRequirement, RecursionError):
        raise origin.error(
            "this is not a requirement", "Write one a line, as NAME or NAME==VERSION; comments start with #."
        ) from None


def is_location(text: str) -> bool:
    """Whether the text is a path or an address, with no name before it."""
    start = re.split(r"[ \t@<>=!~\[]", text, maxsplit=1)[0]
    is_path = start.startswith(".") or "/" in start or "\\" in start or start.endswith(ARCHIVES)
    return is_path or bool(_ADDRESS.match(text))


def applies(project: Project, marker: Marker | None, origin: SourceLine) -> bool:
    if verdict(marker, project.platform) is False:
        title = project.platform.title
        project.note(
            "not-applicable",
            f"These are not installed, because their markers rule out Python 3 on {title} Linux.",
            "Nothing needs doing.",
            origin,
        )
        return False
    return True


def _add_by_name(project: Project, requirement: Requirement, url: str, origin: SourceLine) -> None:
    version = _VERSION_IN_FOLDER.search(url)
    by_name = _wheel_at(url) or Requirement(requirement.name + (f"=={version[1]}" if version else ""))
    add_corrected(project, Dependency(by_name, origin))
    project.warn(
        "pin-changed",
        "These came from conda, and the path is the folder where each was built. They are taken by name.",
        "To keep their versions, write the file with `pip list --format=freeze`.",
        origin,
    )


def _path_in(url: str) -> str:
    return unquote(re.sub(r"^file:(//(localhost)?)?(\$\{PROJECT_ROOT\}/|/\$\{PROJECT_ROOT\}/)?|#.*", "", url))


def _exists(url: str) -> bool:
    path = _path_in(url)
    return os.path.isfile(path) if path.endswith(ARCHIVES) else os.path.isdir(path)  # noqa: PTH112, PTH113


def _wheel_at(location: str) -> Requirement | None:
    try:
        file = unquote(re.split("[/:]", re.split("[?#]", location)[0])[-1])
        name, version, _, _ = parse_wheel_filename(file)
        return Requirement(f"{name}=={version}")
    except (InvalidWheelFilename, InvalidRequirement):
        return None


def _marker(text: str, origin: SourceLine) -> Marker | None:
    try:
        return Marker(text) if text else None
    except (InvalidMarker, RecursionError):
        raise origin.error("what follows the ; is not a marker", "Correct it, or remove it.") from None


# They were backported, and a project that lists one may mean the backport.
_ALSO_ON_THE_INDEX = frozenset({"configparser", "statistics"})


def add_corrected(project: Project, dep: Dependency) -> None:
    """Add the dependency as its author meant it."""
    table, name = conda_table(), dep.name
    if name == "python" or name in table.not_wheels:
        # With one `=`, conda reads 3.9 as its whole series, which is what is meant here too.
        text = name + re.sub(r"^==(?=[0-9.]+$)", "=", str(dep.requirement.specifier))
        add_conda_specs(project, [dep.origin], texts=[text])
    elif dep.requirement.name in sys.stdlib_module_names - _ALSO_ON_THE_INDEX:
        project.note("not-applicable", "These are part of Python itself.", "Nothing needs doing.", dep.origin)
    elif name in table.frozen_by_accident:
        project.warn(
            "not-applicable",
            "These are left out: they belong to conda or to the system on which the list was made.",
            "If the project imports one, add a package that holds it with --with or --with-conda.",
            dep.origin,
        )
    elif meant := table.misnamed.names.get(name):
        requirement = copy(dep.requirement)
        requirement.name = meant
        if re.fullmatch(r"==0\.0(\.\w+)?", str(requirement.specifier)):  # the placeholder's own version
            requirement.specifier = type(requirement.specifier)()
        project.dependencies.append(dataclasses.replace(dep, requirement=requirement))
        project.note("pin-changed", f"{name} is installed as {meant}.", "Nothing needs doing.", dep.origin)
    else:
        project.dependencies.append(dep)

"""Read one requirement in pip's notation: a package name, a local path or a URL."""

import os
import re
import sys
from pathlib import Path
from urllib.parse import quote, unquote

from msgspec.structs import replace
from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from envbuilder.compat.packages import conda_table
from envbuilder.core.files import file_sha256
from envbuilder.core.paths import relative_to_project
from envbuilder.model.platform import marker_verdict
from envbuilder.planning.addresses import ARCHIVES, likely_name, parse_address
from envbuilder.planning.constraints import in_standard_notation
from envbuilder.project.imports.table import is_known_package
from envbuilder.project.model import (
    MAX_REQUIREMENT_LENGTH,
    WRONG_FILE,
    Dependency,
    LocalFolder,
    Location,
    Project,
)
from envbuilder.project.readers.conda_specs import add_conda_specs

_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://|git@|git\+|file:")
_EXTRAS = re.compile(r"\[([^\[\]]*)\]$")
# For a conda package, `pip freeze` prints the folder in which conda-build made it.
_CONDA_BUILD = re.compile(
    r"^file:///.*(/work(/dist/.*|/)?$|[_-][0-9]{10,}/|/(conda-bld|croot|feedstock_root)/)"
)
_VERSION_IN_FOLDER = re.compile(r"[_-]([0-9]+(\.[0-9]+)+)/work\b")
# These modules of the standard library also have a backport on the index, which a project may mean.
_BACKPORTS = frozenset({"configparser", "statistics"})


def add_entry(
    project: Project, text: str, origin: Location, folder: Path, *, constraint: bool = False
) -> None:
    """Add one requirement, path or URL to the project. Paths are relative to `folder`."""
    text = text.strip()
    if len(text) > MAX_REQUIREMENT_LENGTH:
        raise origin.error("this line is too long to be a requirement", WRONG_FILE)
    path_or_url, _, condition = (part.strip() for part in text.partition(";"))
    if is_path_or_url(path_or_url):
        if applies(project, marker := _parse_marker(condition, origin), origin):
            add_path_or_url(project, path_or_url, origin, folder, marker=marker)
        return
    requirement = parse_entry(text, origin)
    if not applies(project, requirement.marker, origin):
        return
    if marker_verdict(requirement.marker, project.platform):
        requirement.marker = None
    if requirement.url and _CONDA_BUILD.search(requirement.url) and not _exists(requirement.url):
        _add_conda_built(project, requirement.name, requirement.url, origin)
    elif requirement.url:
        add_path_or_url(project, requirement.url, origin, folder, requirement)
    elif constraint:
        project.constraints.append(Dependency(requirement, origin))
    else:
        _add_dependency(project, Dependency(requirement, origin))


def _add_dependency(project: Project, dep: Dependency) -> None:
    """Add a named package, and correct common mistakes such as `sklearn`, `os` and `python==3.9`."""
    table, name = conda_table(), dep.name
    if name == "python" or name in table.not_wheels:
        # The author means any 3.9.x, which conda writes with a single `=`.
        text = name + re.sub(r"^==(?=[0-9.]+$)", "=", dep.versions)
        add_conda_specs(project, [dep.origin], texts=[text])
    elif dep.requirement.name in sys.stdlib_module_names - _BACKPORTS:
        project.notes.note("not-applicable", "These modules are part of Python itself.", "", dep.origin)
    elif name in table.frozen_by_accident:
        project.notes.warn(
            "not-applicable",
            "These packages are left out: they belong to conda or to the system on which the list was made.",
            "If the project imports one, add a package that provides it with --with or --with-conda.",
            dep.origin,
        )
    elif meant := table.misnamed.names.get(name):
        is_placeholder_version = re.fullmatch(r"==0\.0(\.\w+)?", dep.versions)
        project.dependencies.append(dep.changed(name=meant, versions="" if is_placeholder_version else None))
        project.notes.note("pin-changed", f"{name} is installed as {meant}.", "", dep.origin)
    else:
        project.dependencies.append(dep)


def _add_conda_built(project: Project, name: str, url: str, origin: Location) -> None:
    """Add a package by name, where `pip freeze` printed the folder in which conda built it."""
    version = _VERSION_IN_FOLDER.search(url)
    by_name = _wheel_requirement(url) or Requirement(name + (f"=={version[1]}" if version else ""))
    _add_dependency(project, Dependency(by_name, origin))
    project.notes.change_pin(
        "These packages are installed by name, because their paths are conda's temporary build folders.",
        "To keep their versions, write the file with `pip list --format=freeze`.",
        origin,
    )


def add_path_or_url(
    project: Project,
    path_or_url: str,
    origin: Location,
    folder: Path,
    named: Requirement | None = None,
    marker: Marker | None = None,
) -> None:
    """Add a local folder, an archive or a git repository. `named` is the NAME of `NAME @ URL`."""
    extras = frozenset(named.extras if named else ())
    if path_or_url.endswith("]") and (listed := _EXTRAS.search(path_or_url)):
        path_or_url, extras = path_or_url[: listed.start()], frozenset(listed[1].replace(",", " ").split())
    if path_or_url.startswith("file:"):
        path_or_url = _path_in(path_or_url)
    sha256 = None
    if not _ADDRESS.match(path_or_url):
        path = Path(os.path.normpath(folder / path_or_url.replace("\\", "/").replace("\0", "")))
        if not path_or_url.endswith(ARCHIVES):
            project.folders.append(LocalFolder(path, origin, extras))
            return
        path_or_url = f"file:{quote(os.fsencode(relative_to_project(path)))}"  # relative to the lock
        sha256 = file_sha256(path) if os.path.isfile(path) else None  # noqa: PTH113 (never raises)
    try:
        source = parse_address(path_or_url)
    except ValueError as error:
        fix = "Write it as NAME @ git+https://HOST/PATH@REF, or as the address of a wheel or an archive."
        raise origin.error(str(error), fix) from None
    if not source:
        project.notes.leave_out(
            "These addresses are not installed: only git repositories and http(s) files can be locked.",
            "Put the source code in a folder, and pass it as --with ./FOLDER.",
            origin,
        )
        return
    wheel, marker = _wheel_requirement(path_or_url), named.marker if named else marker
    depends_on_python = marker_verdict(marker, project.platform) is None
    source = replace(
        source,
        name=named.name if named else wheel.name if wheel else source.name,
        extras=tuple(sorted(extras.union(source.extras))),
        marker=str(marker) if depends_on_python else "",
        sha256=sha256 or source.sha256,
    )
    name = likely_name(source)
    if source.subdirectory and not source.name and is_known_package(name):
        # A folder such as bindings/torch is named after the package that it works with.
        name = likely_name(replace(source, subdirectory=None))
    requirement = wheel or Requirement(name)
    requirement.marker = marker if source.marker else None
    project.addresses.append(Dependency(requirement, origin, source=source))


def parse_entry(text: str, origin: Location) -> Requirement:
    try:
        return Requirement(in_standard_notation(text))
    except (InvalidRequirement, RecursionError):
        raise origin.error(
            "this is not a requirement",
            "Write one on each line, as NAME or NAME==VERSION. Comments start with #.",
        ) from None


def is_path_or_url(text: str) -> bool:
    """Return whether the text is a path or a URL, with no package name before it."""
    start = re.split(r"[ \t@<>=!~\[]", text, maxsplit=1)[0]
    is_path = start.startswith(".") or "/" in start or "\\" in start or start.endswith(ARCHIVES)
    return is_path or bool(_ADDRESS.match(text))


def applies(project: Project, marker: Marker | None, origin: Location) -> bool:
    """Return whether the marker can be true on the target. If it cannot, add a note."""
    if marker_verdict(marker, project.platform) is False:
        message = (
            f"These lines are skipped: their markers exclude Python 3 on {project.platform.title} Linux."
        )
        project.notes.note("not-applicable", message, "", origin)
        return False
    return True


def _path_in(url: str) -> str:
    return unquote(re.sub(r"^file:(//(localhost)?)?(\$\{PROJECT_ROOT\}/|/\$\{PROJECT_ROOT\}/)?|#.*", "", url))


def _exists(url: str) -> bool:
    path = _path_in(url)
    return os.path.isfile(path) if path.endswith(ARCHIVES) else os.path.isdir(path)  # noqa: PTH112, PTH113


def _wheel_requirement(path_or_url: str) -> Requirement | None:
    try:
        file = unquote(re.split("[/:]", re.split("[?#]", path_or_url)[0])[-1])
        name, version, _, _ = parse_wheel_filename(file)
        return Requirement(f"{name}=={version}")
    except (InvalidWheelFilename, InvalidRequirement):
        return None


def _parse_marker(text: str, origin: Location) -> Marker | None:
    try:
        return Marker(text) if text else None
    except (InvalidMarker, RecursionError):
        raise origin.error(
            "the text after the ; is not a valid marker", "Correct it, or remove it."
        ) from None

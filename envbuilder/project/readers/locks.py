"""Read the pins in other tools' lock files: uv.lock, poetry.lock, pdm.lock, pylock.toml and Pipfile.lock."""

import dataclasses
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from envbuilder.compat.packages import conda_table
from envbuilder.core.documents import convert, parse_toml
from envbuilder.core.files import read_text
from envbuilder.model.platform import marker_verdict
from envbuilder.project.model import Dependency, Located, Location, Project
from envbuilder.project.readers.entries import add_entry, parse_entry
from envbuilder.project.readers.index_tables import IndexRow, add_pipenv_indexes, tie_to_address

OTHER_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")

_FIX = "Generate the file again with the tool that made it."
# The rows of files and hashes are skipped. They are most of a lock, and can pass the limit on its size.
_FILE_ROWS = re.compile(r"^[ \t]+\{ ?(url|file|name) = .*\bhash(es)? = .*\},?$", re.MULTILINE)


class _EntrySource(Struct, rename="kebab"):
    """uv's and Poetry's `source`, and the `vcs`, `archive` and `directory` of pylock.toml."""

    git: str = ""
    url: str = ""
    type: str = ""
    registry: str = ""
    path: str = ""
    editable: str | bool = ""
    virtual: str = ""
    directory: str = ""
    commit_id: str = ""
    subdirectory: str = ""


class _Entry(Struct):
    """One locked package, with the keys of all five formats."""

    name: str = ""
    version: str = ""
    marker: str = ""
    markers: str | dict[str, str] = ""
    source: dict[str, Any] = {}
    vcs: _EntrySource | None = None
    archive: _EntrySource | None = None
    directory: _EntrySource | None = None
    git: str = ""
    ref: str = ""
    revision: str = ""
    file: str = ""
    index: str = ""  # an address in pylock.toml, and a source's name in Pipfile.lock
    path: str = ""
    subdirectory: str = ""
    editable: bool = False
    develop: bool = False  # Poetry's word for `editable`


class _Pin(NamedTuple):
    name: str
    version: str
    marker: str = ""
    path_or_url: str = ""  # in pip's notation
    commit: str = ""
    index_url: str = ""
    editable: bool = False


def is_other_lock(path: Path) -> bool:
    return path.name in OTHER_LOCKS or bool(re.fullmatch(r"pylock\.[^.]+\.toml", path.name))


def read_other_lock(project: Project, path: Path) -> None:
    """Pin the project's dependencies to the lock's versions. If it declares none, add all locked packages."""
    text = read_text(path, "lock file")
    project.files_read.add(path.resolve())
    read_pins = _pipenv_pins if path.name == "Pipfile.lock" else _toml_pins
    pins = list(read_pins(project, path, text))
    project.count_entries(len(pins), path)
    lines = {
        canonicalize_name(match[1] or match[2]): number
        for number, line in reversed(list(enumerate(text.split("\n"), 1)))
        if (match := re.match(r'name = "(.+)"|\s+"(.+)": \{', line))
    }
    installs_all = not project.packages
    for pin in pins:
        if not (name := canonicalize_name(pin.name)):
            raise Location(path).error("one of its packages has no name", _FIX)
        if name in conda_table().follow_the_framework:
            continue
        if pin.index_url:
            tie_to_address(project, name, pin.index_url, path)
        target = f" @ {pin.path_or_url} " if pin.path_or_url else f"=={pin.version}" if pin.version else ""
        origin = Location(
            path, lines.get(name, 0), pin.name + target + (f"; {pin.marker}" if pin.marker else "")
        )
        if installs_all:
            is_folder = pin.path_or_url and "://" not in pin.path_or_url
            with project.editable_folders(pin.editable):
                add_entry(project, pin.path_or_url if is_folder else origin.text, origin, path.parent)
        elif pin.commit:
            _pin_commit(project, name, pin.commit)
        elif pin.version and not pin.path_or_url:
            pin_version(project, Dependency(parse_entry(origin.text, origin), origin), pin.version)


def pin_version(project: Project, pin: Dependency, version: str) -> None:
    """Pin a package to a lock's version, unless the project's own files now ask for another version."""
    has_address = any(dep.name == pin.name for dep in project.addresses)
    if has_address or marker_verdict(pin.requirement.marker, project.platform) is False:
        return
    declared = [dep.requirement for dep in project.dependencies if dep.name == pin.name]
    others = [one for one in declared if not one.specifier.contains(version, prereleases=True)]
    # Lines with markers may give one version for each Python. The pin stays if it is for one of them.
    is_for_one = len(others) < len(declared) and any(one.marker for one in declared if one not in others)
    if others and not (is_for_one and all(one.marker for one in others)):
        project.outdated_locks.add(pin.origin.file)
        project.notes.change_pin(
            "These pins are ignored, because the project's own files now ask for other versions.",
            "Update the lock file with the tool that made it.",
            pin.origin,
        )
    else:
        project.constraints.append(pin)


def _pin_commit(project: Project, name: str, commit: str) -> None:
    for index, dep in enumerate(project.addresses):
        if dep.name == name and dep.source and dep.source.is_git and re.fullmatch("[0-9a-f]+", commit):
            project.addresses[index] = dataclasses.replace(dep, source=replace(dep.source, ref=commit))


def _toml_pins(project: Project, path: Path, text: str) -> Iterator[_Pin]:
    data = parse_toml(_FILE_ROWS.sub("", text), str(path))
    rows = convert(data.get("package", data.get("packages", [])), list[dict[str, Any]], str(path), _FIX)
    names = [str(row.get("name")) for row in rows]
    for row in rows:
        entry = convert(row, _Entry, str(path), _FIX)
        # A marker says when the package is needed, which the solver works out again. It is kept only to
        # choose between two versions, or to exclude the packages of another operating system.
        forks = convert(row.get("resolution-markers", []), list[str], str(path), _FIX)
        markers = entry.markers.values() if isinstance(entry.markers, dict) else [entry.markers]
        marker = " or ".join(f"({one})" for one in (*forks, *markers, entry.marker) if one)
        if re.search(r"\b(extras?|dependency_groups)\b", marker):
            marker = ""
        source = convert(entry.source, _EntrySource, str(path), _FIX)
        index = source.registry or entry.index or (source.url if source.type == "legacy" else "")
        if marker or names.count(entry.name) == 1:
            yield _to_pin(entry, source, marker)._replace(index_url=index)
            continue
        if index:
            tie_to_address(project, entry.name, index, path)
        project.notes.change_pin(
            "These packages are not pinned: the lock file has several versions, and no marker to choose one.",
            "Name the version that you want with --with.",
            Location(path, text=entry.name),
        )


def _to_pin(entry: _Entry, source: _EntrySource, marker: str) -> _Pin:
    pin = _Pin(entry.name, entry.version, marker)
    if entry.vcs or source.git or source.type == "git" or entry.git:
        vcs = entry.vcs or source
        url, _, commit = (vcs.git or vcs.url or entry.git).partition("#")
        commit = (
            commit or vcs.commit_id or entry.source.get("resolved_reference") or entry.revision or entry.ref
        )
        in_query = re.search("[?&]subdirectory=([^&]*)", url)
        folder = vcs.subdirectory or entry.subdirectory or (in_query[1] if in_query else "")
        path_or_url = f"git+{url.removeprefix('git+').partition('?')[0]}" + (f"@{commit}" if commit else "")
        return pin._replace(
            path_or_url=path_or_url + (f"#subdirectory={folder}" if folder else ""), commit=str(commit)
        )
    other = entry.archive or entry.directory or source
    url = "" if other.type == "legacy" else other.url  # Poetry's word for an index
    editable = other.editable if isinstance(other.editable, str) else ""
    path_or_url = (
        url or entry.file or entry.path or other.path or other.directory or editable or other.virtual
    )
    return pin._replace(
        path_or_url=path_or_url
        if not path_or_url or re.match(r"\w+:|/", path_or_url)
        else f"./{path_or_url}",
        editable=bool(other.editable or entry.editable or entry.develop),
    )


def _pipenv_pins(project: Project, path: Path, text: str) -> Iterator[_Pin]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Location(path, getattr(error, "lineno", 0)).error("this is not valid JSON", _FIX) from None
    data = convert(document, dict[str, dict[str, Any]], str(path), _FIX)
    requires = convert(data.get("_meta", {}).get("requires", {}), dict[str, str], str(path), _FIX)
    if python := requires.get("python_version"):
        project.python_ranges.append(
            Located(f"=={python}.*", Location(path, text=f"python_version {python}"))
        )
    entries = convert(data.get("default", {}), dict[str, _Entry], str(path), _FIX)
    sources = convert(data.get("_meta", {}).get("sources", []), list[IndexRow], str(path), _FIX)
    add_pipenv_indexes(
        project, path, sources, {name: one.index for name, one in entries.items() if one.index}
    )
    for name, entry in entries.items():
        entry.name, entry.version = name, entry.version.lstrip("=").replace("*", "")
        yield _to_pin(entry, _EntrySource(), entry.markers if isinstance(entry.markers, str) else "")

"""Read the tables in which uv, Poetry, PDM and Pipenv list their indexes.

A package is "tied" to an index if the project says that it must come from that index.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct
from packaging.utils import canonicalize_name

from envbuilder.project.model import Location, NamedIndex, Project, TomlTable, read_toml
from envbuilder.sources.sources import IndexRole

_PUBLIC_NAME = "pypi"  # Poetry, PDM and Pipenv know the public index by this name


class IndexRow(Struct):
    """One index, with the keys of all four tools."""

    name: str = ""
    url: str = ""
    explicit: bool = False  # uv
    default: bool = False  # uv, and Poetry before 1.5
    format: str = ""  # uv
    secondary: bool = False  # Poetry before 1.5
    priority: str = ""  # Poetry
    type: str = ""  # PDM
    include_packages: tuple[str, ...] = ()  # PDM


class UvIndexes(TomlTable):
    """The settings that uv.toml, [tool.uv] and pixi's pypi-options share."""

    index: tuple[IndexRow, ...] = ()
    index_url: str = ""
    extra_index_url: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    pip: "UvIndexes | None" = None


def add_index(
    project: Project, path: Path, row: IndexRow, role: IndexRole, packages: Iterable[str] = ()
) -> None:
    is_flat = row.format == "flat" or row.type == "find_links"
    role = "first" if is_flat and role == "default" else role
    origin = Location(path, text=row.url or row.name)
    project.indexes.append(NamedIndex(row.url, origin, role, is_flat, row.name, tuple(packages)))


def add_uv_indexes(project: Project, path: Path, settings: UvIndexes) -> None:
    for row in settings.index:
        add_index(project, path, row, "explicit" if row.explicit else "default" if row.default else "first")
    for url in settings.extra_index_url:
        add_index(project, path, IndexRow(url=url), "first")
    for url in settings.find_links:
        add_index(project, path, IndexRow(url=url, format="flat"), "first")
    if settings.index_url:
        add_index(project, path, IndexRow(url=settings.index_url), "default")
    if settings.pip:
        add_uv_indexes(project, path, settings.pip)


def read_uv_settings(project: Project, path: Path) -> None:
    """Add the indexes of a uv.toml, if there is one."""
    if path.is_file() and not project.has_read(path):
        count = len(project.indexes)
        add_uv_indexes(project, path, read_toml(path, UvIndexes))
        if len(project.indexes) > count:
            project.files_read.add(path.resolve())


def add_poetry_indexes(
    project: Project, path: Path, rows: Sequence[IndexRow], tied_to: Collection[str]
) -> None:
    """Add Poetry's sources. A primary source replaces the public index, unless that is listed too.

    Older Poetry searched the public index after a source with no priority. That is safe only if we know
    which packages are private, so it is done only for a source that has packages tied to it.
    """
    for row in rows:
        is_unmarked = not (row.priority or row.secondary or row.name in tied_to)
        is_primary = row.priority in ("primary", "default") or row.default or is_unmarked
        role: IndexRole = "explicit" if row.priority == "explicit" else "default" if is_primary else "first"
        add_index(project, path, row, role)


def add_pdm_indexes(project: Project, path: Path, rows: Sequence[IndexRow]) -> None:
    """Add PDM's sources. Call this after reading the dependencies, which `include_packages` must match."""
    for row in rows:
        patterns = [canonicalize_name(pattern) for pattern in row.include_packages]
        tied = {dep.name for dep in project.dependencies if any(fnmatchcase(dep.name, p) for p in patterns)}
        tied.update(pattern for pattern in patterns if pattern.replace("-", "").isalnum())
        if not row.url and row.name != _PUBLIC_NAME:
            raise Location(path).error(f"the source {row.name!r} has no address", "Add its `url`.")
        add_index(project, path, row, "default" if row.name == _PUBLIC_NAME else "first", tied)


def add_pipenv_indexes(project: Project, path: Path, rows: Sequence[IndexRow], ties: dict[str, str]) -> None:
    """Add Pipenv's sources. The first is the default. `ties` maps a package to the name of its source."""
    for number, row in enumerate(rows):
        role: IndexRole = "default" if not number else "explicit" if row.name in ties.values() else "first"
        add_index(project, path, row, role)
    for package, name in ties.items():
        tie_to_name(project, package, name, Location(path, text=package))


def tie_to_name(project: Project, package: str, name: str, origin: Location) -> None:
    """Tie a package to the index with this name. An index that the same file declares is preferred."""
    named = [index for index in project.indexes if index.name.lower() == name.lower()]
    if index := max(named, key=lambda index: index.origin.file == origin.file, default=None):
        project.indexes.append(replace(index, role="explicit", packages=(package,)))
    elif "://" in name:
        tie_to_address(project, package, name, origin.file)
    elif name.lower() != _PUBLIC_NAME:
        raise origin.error(
            f"{package} is tied to the index {name!r}, whose address the project does not give",
            "Declare that index, with its `url`, in the same file.",
        )


def tie_to_address(project: Project, package: str, address: str, path: Path) -> None:
    """Tie a package to an index or, as in uv.lock, to a folder or a page of wheels."""
    flat = (index.address.rstrip("/") for index in project.indexes if index.is_flat)
    is_flat = "://" not in address or address.endswith((".html", ".htm")) or address.rstrip("/") in flat
    add_index(project, path, IndexRow(url=address, format="flat" if is_flat else ""), "explicit", [package])

"""The tables in which uv, Poetry, PDM and Pipenv name their indexes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct
from packaging.utils import canonicalize_name

from envbuilder.core.documents import convert, parse_toml
from envbuilder.project.model import NamedIndex, Project, SourceLine, read_build_file
from envbuilder.sources.sources import IndexRole

_PUBLIC_NAME = "pypi"  # Poetry, PDM and Pipenv know the public index by this name


class IndexRow(Struct):
    """One index. The four tools use the same keys where they mean the same."""

    name: str = ""
    url: str = ""
    explicit: bool = False  # uv
    default: bool = False  # uv, and Poetry before 1.5
    format: str = ""  # uv
    secondary: bool = False  # Poetry before 1.5
    priority: str = ""  # Poetry
    type: str = ""  # PDM
    include_packages: tuple[str, ...] = ()  # PDM


class UvIndexes(Struct, rename="kebab"):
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
    origin, role = (
        SourceLine(path, text=row.url or row.name),
        "first" if is_flat and role == "default" else role,
    )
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
    if path.is_file() and path.resolve() not in project.files_read:
        count, document = len(project.indexes), parse_toml(read_build_file(path), str(path))
        add_uv_indexes(project, path, convert(document, UvIndexes, str(path), "Correct the file."))
        if len(project.indexes) > count:
            project.files_read.add(path.resolve())


def add_poetry_indexes(
    project: Project, path: Path, rows: Sequence[IndexRow], tied_to: Collection[str]
) -> None:
    """Add Poetry's sources. A primary one replaces the public index, unless that is listed too.

    Older Poetry searched the public index after a source with no priority. That is followed only where the
    project says which of its packages are private, by tying them to the source.
    """
    for row in rows:
        is_unmarked = not (row.priority or row.secondary or row.name in tied_to)
        is_primary = row.priority in ("primary", "default") or row.default or is_unmarked
        role: IndexRole = "explicit" if row.priority == "explicit" else "default" if is_primary else "first"
        add_index(project, path, row, role)


def add_pdm_indexes(project: Project, path: Path, rows: Sequence[IndexRow]) -> None:
    """Add PDM's sources. Call it after the dependencies are read, as `include_packages` holds patterns."""
    for row in rows:
        patterns = [canonicalize_name(pattern) for pattern in row.include_packages]
        tied = {dep.name for dep in project.dependencies if any(fnmatchcase(dep.name, p) for p in patterns)}
        tied.update(pattern for pattern in patterns if pattern.replace("-", "").isalnum())
        if not row.url and row.name != _PUBLIC_NAME:
            raise SourceLine(path).error(f"the source {row.name!r} has no address", "Add its `url`.")
        add_index(project, path, row, "default" if row.name == _PUBLIC_NAME else "first", tied)


def add_pipenv_indexes(project: Project, path: Path, rows: Sequence[IndexRow], ties: dict[str, str]) -> None:
    """Add Pipenv's sources. The first is the default, and `ties` gives the source's name for a package."""
    for number, row in enumerate(rows):
        role: IndexRole = "default" if not number else "explicit" if row.name in ties.values() else "first"
        add_index(project, path, row, role)
    for package, name in ties.items():
        tie_to_name(project, package, name, SourceLine(path, text=package))


def tie_to_name(project: Project, package: str, name: str, origin: SourceLine) -> None:
    """Tie a package to the index of this name. The same file's index comes before another's."""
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
    flat = (index.value.rstrip("/") for index in project.indexes if index.is_flat)
    is_flat = "://" not in address or address.endswith((".html", ".htm")) or address.rstrip("/") in flat
    add_index(project, path, IndexRow(url=address, format="flat" if is_flat else ""), "explicit", [package])

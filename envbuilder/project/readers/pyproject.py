"""pyproject.toml: PEP 621, with uv's sources, and Poetry's tables."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from packaging.utils import canonicalize_name

from envbuilder.core.documents import convert, parse_toml
from envbuilder.model.platform import verdict
from envbuilder.project.model import Dependency, Located, Project, Selection, SourceLine, read_build_file
from envbuilder.project.readers.entries import add_entry, add_location, applies, parse_entry
from envbuilder.project.readers.index_tables import (
    IndexRow,
    UvIndexes,
    add_pdm_indexes,
    add_pipenv_indexes,
    add_poetry_indexes,
    add_uv_indexes,
    read_uv_settings,
    tie_to_name,
)
from envbuilder.project.readers.pixi import MANIFEST, Manifest, add_manifest
from envbuilder.project.readers.poetry import (
    Dependencies,
    Poetry,
    PoetryDependency,
    add_dependency,
    version_range,
)
from envbuilder.project.readers.requirements import read_requirements

T = TypeVar("T")


class _Table(Struct, rename="kebab"):
    pass


class _Metadata(_Table):
    name: str = ""
    requires_python: str = ""
    dependencies: tuple[str, ...] = ()
    optional_dependencies: dict[str, tuple[str, ...]] = {}
    dynamic: tuple[str, ...] = ()


class _BuildSystem(_Table):
    requires: tuple[str, ...] = ()


class _Workspace(_Table):
    members: tuple[str, ...] = ()


class _Uv(UvIndexes):
    workspace: _Workspace | None = None
    dev_dependencies: tuple[str, ...] = ()
    sources: dict[str, PoetryDependency | tuple[PoetryDependency, ...]] = {}  # noqa: RUF012
    constraint_dependencies: tuple[str, ...] = ()
    override_dependencies: tuple[str, ...] = ()


class _FileList(_Table):
    file: str | tuple[str, ...] = ()


class _Dynamic(_Table):
    dependencies: _FileList | None = None
    optional_dependencies: dict[str, _FileList] = {}


class _Setuptools(_Table):
    dynamic: _Dynamic | None = None


class _Pdm(_Table):
    source: tuple[IndexRow, ...] = ()


class _Tools(_Table):
    pdm: _Pdm | None = None
    pixi: Manifest | None = None
    poetry: Poetry | None = None
    uv: _Uv | None = None
    setuptools: _Setuptools | None = None


class _Document(_Table):
    project: _Metadata | None = None
    build_system: _BuildSystem | None = None
    dependency_groups: dict[str, tuple[str | dict[str, str], ...]] = {}
    tool: _Tools | None = None


class _Pipfile(_Table):
    packages: Dependencies = {}
    dev_packages: Dependencies = {}
    source: tuple[IndexRow, ...] = ()
    requires: dict[str, str] = {}


def read_pipfile_indexes(project: Project, path: Path) -> None:
    """Add only a Pipfile's indexes, which hold for its packages whichever file lists them."""
    document = _parse_pipfile(path)
    rows = (
        (name, row)
        for name, value in (document.dev_packages | document.packages).items()
        for row in _rows(value)
    )
    add_pipenv_indexes(project, path, document.source, {name: row.index for name, row in rows if row.index})


def _parse_pipfile(path: Path) -> _Pipfile:
    return convert(parse_toml(read_build_file(path), str(path)), _Pipfile, str(path), "Correct the file.")


def read_pipfile(project: Project, path: Path, selection: Selection) -> None:
    read_pipfile_indexes(project, path)
    document = _parse_pipfile(path)
    project.files_read.add(path.resolve())
    project.offer(path, Selection(groups=frozenset(["dev"] if document.dev_packages else [])), selection)
    packages = (document.dev_packages if "dev" in selection.groups else {}) | document.packages
    project.count_entries(len(packages), path)
    if python := document.requires.get("python_version") or document.requires.get("python_full_version"):
        project.python.append(Located(f"=={python}.*", SourceLine(path, text=f"python_version {python}")))
    for name, value in packages.items():
        for dependency in _rows(value):
            add_dependency(project, name, dependency, SourceLine(path, text=name))


def _rows(value: str | PoetryDependency | tuple[PoetryDependency, ...]) -> tuple[PoetryDependency, ...]:
    if isinstance(value, str):
        return (PoetryDependency(version=value),)
    return value if isinstance(value, tuple) else (value,)


def _holds_here(project: Project, row: PoetryDependency, origin: SourceLine) -> bool:
    """Whether the row's marker may hold on the target."""
    text = row.marker or row.markers or (row.platform and f"sys_platform == {row.platform!r}")
    return not text or verdict(parse_entry(f"name; {text}", origin).marker, project.platform) is not False


def _normalised(table: Mapping[str, T]) -> dict[str, T]:
    return {canonicalize_name(name): value for name, value in table.items()}


class Pyproject:
    def __init__(self, path: Path) -> None:
        text = read_build_file(path)
        document = convert(parse_toml(text, str(path)), _Document, str(path), "Correct the file.")
        tools = document.tool or _Tools()
        self._path, self._lines, self._document = path, text.split("\n"), document
        self._metadata = document.project or _Metadata()
        self._poetry, self._uv = tools.poetry or Poetry(), tools.uv or _Uv()
        self._pdm, self.pixi = tools.pdm or _Pdm(), tools.pixi
        self._dynamic = (tools.setuptools and tools.setuptools.dynamic) or _Dynamic()
        self._optional = _normalised(self._metadata.optional_dependencies)
        self._groups = _normalised(document.dependency_groups)
        if self._uv.dev_dependencies:
            self._groups["dev"] = (*self._groups.get("dev", ()), *self._uv.dev_dependencies)
        self.name: str = canonicalize_name(self._metadata.name or self._poetry.name)
        self.build_requires = document.build_system.requires if document.build_system else ()
        self.is_package = bool(document.project or document.build_system or tools.poetry)

    def read(self, project: Project, selection: Selection) -> None:
        metadata, folder = self._metadata, self._path.parent
        project.files_read.add(self._path.resolve())
        if metadata.requires_python:
            project.python.append(Located(metadata.requires_python, self._key("requires-python")))
        chosen = Selection(self._with_implied(selection), self._with_included(selection.groups))
        # pixi reads the tables of the top folder alone, and pixi.toml in place of them.
        pixi = self.pixi if folder.resolve() == project.root.resolve() else None
        pixi = None if (folder / MANIFEST).resolve() in project.files_read else pixi
        if pixi:  # its default environment may name extras and groups
            features = frozenset(map(canonicalize_name, pixi.default_environment.features))
            chosen = Selection(chosen.extras | features, self._with_included(chosen.groups | features))
        texts = list(self._texts(chosen))
        counted = (texts, self._uv.constraint_dependencies, self._poetry.dependencies)
        project.count_entries(sum(map(len, counted)), self._path)
        for text in texts:
            self._add(project, text, chosen.extras)
        self._read_overrides(project)
        for text in self._uv.constraint_dependencies:
            add_entry(project, text, self._string(text, "constraint-dependencies"), folder, constraint=True)
        self._read_dynamic(project, chosen.extras)
        self._read_poetry(project, chosen)
        if pixi:
            add_manifest(project, self._path, pixi, chosen)
        self.read_indexes(project, chosen.extras)
        extras = _normalised({**self._optional, **self._dynamic.optional_dependencies, **self._poetry.extras})
        groups = _normalised({**self._groups, **self._poetry.groups})
        project.offer(self._path, Selection(frozenset(extras), frozenset(groups)), chosen)

    def read_indexes(self, project: Project, extras: frozenset[str] = frozenset()) -> None:
        """Add the file's indexes, and tie packages to them. A tie holds also for an indirect dependency."""
        path, poetry = self._path, self._poetry
        read_uv_settings(project, path.with_name("uv.toml"))
        add_uv_indexes(project, path, self._uv)
        tables = (Dependencies(self._uv.sources), poetry.dependencies, *poetry.groups.values())
        tied_to = {row.source for table in tables for value in table.values() for row in _rows(value)}
        add_poetry_indexes(project, path, poetry.source, tied_to - {""})
        add_pdm_indexes(project, path, self._pdm.source)
        for table in tables:
            for name, value in table.items():
                if not (tied := [row for row in _rows(value) if row.index or row.source]):
                    continue
                origin = self._key(name)
                tied = [row for row in tied if _holds_here(project, row, origin)]
                chosen = [row for row in tied if canonicalize_name(row.extra) in ("", *extras)]
                for row in chosen or tied:  # a row for another extra still shows that the name is private
                    tie_to_name(project, name, row.index or row.source, origin)

    def _texts(self, chosen: Selection) -> Iterator[str]:
        yield from self._metadata.dependencies
        for extra in sorted(chosen.extras):
            yield from self._optional.get(extra, ())
        for group in sorted(chosen.groups):
            yield from (item for item in self._groups.get(group, ()) if isinstance(item, str))

    def _with_implied(self, selection: Selection) -> frozenset[str]:
        """Return the extras, with those that they name as in `all = ["NAME[audio,video]"]`."""
        texts = self._texts(Selection(selection.extras, self._with_included(selection.groups)))
        own = (m for text in texts if (m := re.match(r"([\w.-]+)\s*\[(.*?)\]", text)))
        named = (re.findall(r"[\w.-]+", m[2]) for m in own if canonicalize_name(m[1]) == self.name)
        extras = selection.extras.union(map(canonicalize_name, chain(*named)))
        return (
            extras if extras == selection.extras else self._with_implied(Selection(extras, selection.groups))
        )

    def _with_included(self, groups: frozenset[str]) -> frozenset[str]:
        found, pending = set(), list(groups)
        while pending:
            if (group := canonicalize_name(pending.pop())) not in found:
                found.add(group)
                tables = (item for item in self._groups.get(group, ()) if isinstance(item, dict))
                pending += (table["include-group"] for table in tables if "include-group" in table)
        return frozenset(found)

    def _add(self, project: Project, text: str, extras: frozenset[str]) -> None:
        origin, folder = self._string(text, "dependencies"), self._path.parent
        requirement = parse_entry(text, origin)
        if (name := canonicalize_name(requirement.name)) == self.name:
            return
        for source in _rows(_normalised(self._uv.sources).get(name, ())):
            if not _holds_here(project, source, origin) or (
                source.extra and canonicalize_name(source.extra) not in extras
            ):
                continue
            location = self._member(name) if source.workspace else source.location
            if location and applies(project, requirement.marker, origin):
                with project.editable_folders(source.is_editable):
                    add_location(project, location, origin, folder, requirement)
            elif source.workspace and not location:
                project.leave_out(
                    "These members of a workspace were not found.", "Pass each as --with ./FOLDER.", origin
                )
            if location or source.workspace:
                return
        add_entry(project, text, origin, folder)

    def _member(self, name: str) -> str:
        """Return the folder of the workspace's member of that name, or nothing."""
        folder = self._path.parent
        patterns = (one for one in (self._uv.workspace or _Workspace()).members if not one.startswith("/"))
        paths = (path for one in patterns for path in sorted(folder.glob(f"{one}/pyproject.toml")))
        return next((str(p.parent.relative_to(folder)) for p in paths if Pyproject(p).name == name), "")

    def _read_overrides(self, project: Project) -> None:
        for text in self._uv.override_dependencies:
            origin = self._string(text, "override-dependencies")
            if (requirement := parse_entry(text, origin)).url:
                add_entry(project, text, origin, self._path.parent)
            else:
                project.overrides.append(Dependency(requirement, origin))

    def _read_dynamic(self, project: Project, extras: frozenset[str]) -> None:
        optional = _normalised(self._dynamic.optional_dependencies)
        for listed in filter(None, (self._dynamic.dependencies, *map(optional.get, sorted(extras)))):
            for name in [listed.file] if isinstance(listed.file, str) else listed.file:
                if (self._path.parent / name).resolve() not in project.files_read:
                    read_requirements(project, self._path.parent / name)
        elsewhere = self._dynamic.dependencies or self._poetry.dependencies or project.declares_packages
        is_computed = "dependencies" in self._metadata.dynamic and not elsewhere
        if is_computed and not (self._path.parent / "setup.py").is_file():
            project.leave_out_computed(self._key("dynamic"))

    def _read_poetry(self, project: Project, chosen: Selection) -> None:
        extras, groups = _normalised(self._poetry.extras), _normalised(self._poetry.groups)
        wanted = {canonicalize_name(name) for extra in chosen.extras for name in extras.get(extra, ())}
        tables = (self._poetry.dependencies, *(groups.get(group, {}) for group in sorted(chosen.groups)))
        for name, value in (item for table in tables for item in table.items()):
            origin = self._key(name, "poetry.dependencies")
            if name == "python" and isinstance(value, str):
                project.python.append(Located(version_range(project, value, origin), origin))
                continue
            for dependency in _rows(value):
                if dependency.optional and canonicalize_name(name) not in wanted:
                    project.note(
                        "not-reproduced",
                        "Optional dependencies are not installed.",
                        "Pass --extra NAME.",
                        origin,
                    )
                else:
                    add_dependency(project, name, dependency, origin)

    def _key(self, name: str, after: str = "") -> SourceLine:
        return self._find(r"^\s*(\[.*\.)?[\"']?", name, r"[\"']?\s*[=\]]", after)

    def _string(self, text: str, after: str = "") -> SourceLine:
        # Up to its first quote, which the file may have escaped.
        start, *rest = re.split("[\"']", text, maxsplit=1)
        found = self._find("^[^#]*[\"']", start, "" if rest else "[\"']", after)
        return SourceLine(self._path, found.line, text)

    def _find(self, lead: str, words: str, trail: str, after: str = "") -> SourceLine:
        """Return the line that holds `words`, searching from `after`: tomllib keeps no line numbers."""
        start = next((index for index, line in enumerate(self._lines) if after in line.split("#")[0]), 0)
        for index in chain(range(start, len(self._lines)), range(start)):
            if words in (line := self._lines[index]) and re.search(lead + re.escape(words) + trail, line):
                return SourceLine(self._path, index + 1, line.strip())
        return SourceLine(self._path)

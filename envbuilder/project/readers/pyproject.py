"""Read pyproject.toml: the standard tables, and those of uv, Poetry, PDM, pixi and setuptools."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TypeVar

from packaging.utils import canonicalize_name

from envbuilder.model.platform import marker_verdict
from envbuilder.project.model import (
    Dependency,
    Located,
    Location,
    Project,
    Selection,
    TomlTable,
    read_build_file,
    read_toml,
)
from envbuilder.project.readers.entries import add_entry, add_path_or_url, applies, parse_entry
from envbuilder.project.readers.index_tables import (
    IndexRow,
    UvIndexes,
    add_pdm_indexes,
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
    rows_of,
    version_range,
)
from envbuilder.project.readers.requirements import read_requirements

T = TypeVar("T")


class _Metadata(TomlTable):
    name: str = ""
    requires_python: str = ""
    dependencies: tuple[str, ...] = ()
    optional_dependencies: dict[str, tuple[str, ...]] = {}
    dynamic: tuple[str, ...] = ()


class _BuildSystem(TomlTable):
    requires: tuple[str, ...] = ()


class _Workspace(TomlTable):
    members: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class _Uv(UvIndexes):
    workspace: _Workspace | None = None
    dev_dependencies: tuple[str, ...] = ()
    sources: dict[str, PoetryDependency | tuple[PoetryDependency, ...]] = {}
    constraint_dependencies: tuple[str, ...] = ()
    override_dependencies: tuple[str, ...] = ()


class _FileList(TomlTable):
    file: str | tuple[str, ...] = ()


class _Dynamic(TomlTable):
    dependencies: _FileList | None = None
    optional_dependencies: dict[str, _FileList] = {}


class _Setuptools(TomlTable):
    dynamic: _Dynamic | None = None


class _Pdm(TomlTable):
    source: tuple[IndexRow, ...] = ()


class _Tools(TomlTable):
    pdm: _Pdm | None = None
    pixi: Manifest | None = None
    poetry: Poetry | None = None
    uv: _Uv | None = None
    setuptools: _Setuptools | None = None


class _Document(TomlTable):
    project: _Metadata | None = None
    build_system: _BuildSystem | None = None
    dependency_groups: dict[str, tuple[str | dict[str, str], ...]] = {}
    tool: _Tools | None = None


def _may_apply(project: Project, row: PoetryDependency, origin: Location) -> bool:
    """Return whether the row's marker can be true on the target."""
    text = row.marker or row.markers or (row.platform and f"sys_platform == {row.platform!r}")
    return (
        not text or marker_verdict(parse_entry(f"name; {text}", origin).marker, project.platform) is not False
    )


def _normalised(table: Mapping[str, T]) -> dict[str, T]:
    return {canonicalize_name(name): value for name, value in table.items()}


class Pyproject:
    def __init__(self, path: Path) -> None:
        document = read_toml(path, _Document)
        tools = document.tool or _Tools()
        self._path, self._lines = path, read_build_file(path).split("\n")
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
        """Add the file's dependencies to the project, with the selected extras and groups."""
        metadata, folder = self._metadata, self._path.parent
        project.files_read.add(self._path.resolve())
        if metadata.requires_python:
            project.python_ranges.append(
                Located(metadata.requires_python, self._line_of_key("requires-python"))
            )
        chosen = Selection(self._with_implied_extras(selection), self._with_included_groups(selection.groups))
        # pixi reads [tool.pixi] only in the top folder, and only if there is no pixi.toml.
        pixi = self.pixi if folder.resolve() == project.root.resolve() else None
        pixi = None if project.has_read(folder / MANIFEST) else pixi
        if pixi:  # its default environment may name extras and groups
            features = frozenset(map(canonicalize_name, pixi.default_environment.features))
            chosen = Selection(chosen.extras | features, self._with_included_groups(chosen.groups | features))
        texts = list(self._requirements(chosen))
        counted = (texts, self._uv.constraint_dependencies, self._poetry.dependencies)
        project.count_entries(sum(map(len, counted)), self._path)
        for text in texts:
            self._add_requirement(project, text, chosen.extras)
        self._read_overrides(project)
        for text in self._uv.constraint_dependencies:
            add_entry(
                project, text, self._line_of_string(text, "constraint-dependencies"), folder, constraint=True
            )
        self._read_dynamic(project, chosen.extras)
        self._read_poetry(project, chosen)
        if pixi:
            add_manifest(project, self._path, pixi, chosen)
        self.read_indexes(project, chosen.extras)
        extras = _normalised({**self._optional, **self._dynamic.optional_dependencies, **self._poetry.extras})
        groups = _normalised({**self._groups, **self._poetry.groups})
        project.add_extras_and_groups(self._path, Selection(frozenset(extras), frozenset(groups)), chosen)

    def read_indexes(self, project: Project, extras: frozenset[str] = frozenset()) -> None:
        """Add the file's indexes, and tie packages to them. A tie also applies to an indirect dependency."""
        path, poetry = self._path, self._poetry
        read_uv_settings(project, path.with_name("uv.toml"))
        add_uv_indexes(project, path, self._uv)
        if root := self._workspace_root:
            project.files_read.add(root._path.resolve())
            read_uv_settings(project, root._path.with_name("uv.toml"))
            add_uv_indexes(project, root._path, root._uv)
        sources = (_normalised(root._uv.sources) if root else {}) | _normalised(self._uv.sources)
        tables = (Dependencies(sources), poetry.dependencies, *poetry.groups.values())
        tied_to = {row.source for table in tables for value in table.values() for row in rows_of(value)}
        add_poetry_indexes(project, path, poetry.source, tied_to - {""})
        add_pdm_indexes(project, path, self._pdm.source)
        for table in tables:
            for name, value in table.items():
                if not (tied := [row for row in rows_of(value) if row.index or row.source]):
                    continue
                origin = self._line_of_key(name)
                tied = [row for row in tied if _may_apply(project, row, origin)]
                chosen = [row for row in tied if canonicalize_name(row.extra) in ("", *extras)]
                for row in chosen or tied:  # even a row for another extra shows that the name is private
                    tie_to_name(project, name, row.index or row.source, origin)

    def _requirements(self, chosen: Selection) -> Iterator[str]:
        yield from self._metadata.dependencies
        for extra in sorted(chosen.extras):
            yield from self._optional.get(extra, ())
        for group in sorted(chosen.groups):
            yield from (item for item in self._groups.get(group, ()) if isinstance(item, str))

    def _with_implied_extras(self, selection: Selection) -> frozenset[str]:
        """Return the selected extras and those that they include, as in `all = ["NAME[audio,video]"]`."""
        texts = self._requirements(Selection(selection.extras, self._with_included_groups(selection.groups)))
        own = (m for text in texts if (m := re.match(r"([\w.-]+)\s*\[(.*?)\]", text)))
        named = (re.findall(r"[\w.-]+", m[2]) for m in own if canonicalize_name(m[1]) == self.name)
        extras = selection.extras.union(map(canonicalize_name, chain(*named)))
        if extras == selection.extras:
            return extras
        return self._with_implied_extras(Selection(extras, selection.groups))

    def _with_included_groups(self, groups: frozenset[str]) -> frozenset[str]:
        # packaging.dependency_groups keeps duplicates, so its result can grow exponentially with the nesting.
        found, pending = set(), list(groups)
        while pending:
            if (group := canonicalize_name(pending.pop())) not in found:
                found.add(group)
                tables = (item for item in self._groups.get(group, ()) if isinstance(item, dict))
                pending += (table["include-group"] for table in tables if "include-group" in table)
        return frozenset(found)

    def _add_requirement(self, project: Project, text: str, extras: frozenset[str]) -> None:
        origin, folder = self._line_of_string(text, "dependencies"), self._path.parent
        requirement = parse_entry(text, origin)
        if (name := canonicalize_name(requirement.name)) == self.name:
            return
        root = self._workspace_root or self
        owner = self if name in _normalised(self._uv.sources) else root
        for source in rows_of(_normalised(owner._uv.sources).get(name, ())):
            if not _may_apply(project, source, origin) or (
                source.extra and canonicalize_name(source.extra) not in extras
            ):
                continue
            path_or_url = root._workspace_member(name) if source.workspace else source.path_or_url
            base = (root if source.workspace else owner)._path.parent
            if path_or_url and applies(project, requirement.marker, origin):
                with project.editable_folders(source.is_editable):
                    add_path_or_url(project, path_or_url, origin, base, requirement)
            elif source.workspace and not path_or_url:
                project.notes.leave_out(
                    "These workspace members were not found.", "Pass each as --with ./FOLDER.", origin
                )
            if path_or_url or source.workspace:
                return
        add_entry(project, text, origin, folder)

    @cached_property
    def _workspace_root(self) -> "Pyproject | None":
        """The root of the uv workspace that this package is a member of. A member inherits its sources."""
        folder = self._path.parent.resolve()
        for path in (parent / "pyproject.toml" for parent in folder.parents):
            if os.access(path, os.R_OK) and path.is_file() and b"workspace" in path.read_bytes():
                root = Pyproject(Path(os.path.relpath(path)))
                if folder in map(Path.resolve, root._members()):
                    return root
        return None

    def _members(self) -> list[Path]:
        """Return the folders of the members of the uv workspace that this file declares."""
        folder, workspace = self._path.parent, self._uv.workspace or _Workspace()

        def matching(patterns: tuple[str, ...]) -> set[Path]:
            relative = (f"{one}/pyproject.toml" for one in patterns if one and not one.startswith("/"))
            return {path.parent for one in relative for path in folder.glob(one)}

        return sorted(matching(workspace.members) - matching(workspace.exclude))

    def _workspace_member(self, name: str) -> str:
        """Return the folder of the uv workspace member with this name, or "" if there is none."""
        named = (one for one in self._members() if Pyproject(one / "pyproject.toml").name == name)
        return next((str(one.relative_to(self._path.parent)) for one in named), "")

    def _read_overrides(self, project: Project) -> None:
        for text in self._uv.override_dependencies:
            origin = self._line_of_string(text, "override-dependencies")
            if (requirement := parse_entry(text, origin)).url:
                add_entry(project, text, origin, self._path.parent)
            else:
                project.overrides.append(Dependency(requirement, origin))

    def _read_dynamic(self, project: Project, extras: frozenset[str]) -> None:
        optional = _normalised(self._dynamic.optional_dependencies)
        for listed in filter(None, (self._dynamic.dependencies, *map(optional.get, sorted(extras)))):
            for name in [listed.file] if isinstance(listed.file, str) else listed.file:
                if not project.has_read(self._path.parent / name):
                    read_requirements(project, self._path.parent / name)
        elsewhere = self._dynamic.dependencies or self._poetry.dependencies or project.packages
        is_computed = "dependencies" in self._metadata.dynamic and not elsewhere
        if is_computed and not (self._path.parent / "setup.py").is_file():
            project.notes.leave_out_computed(self._line_of_key("dynamic"))

    def _read_poetry(self, project: Project, chosen: Selection) -> None:
        extras, groups = _normalised(self._poetry.extras), _normalised(self._poetry.groups)
        wanted = {canonicalize_name(name) for extra in chosen.extras for name in extras.get(extra, ())}
        tables = (self._poetry.dependencies, *(groups.get(group, {}) for group in sorted(chosen.groups)))
        for name, value in (item for table in tables for item in table.items()):
            origin = self._line_of_key(name, "poetry.dependencies")
            if name == "python" and isinstance(value, str):
                project.python_ranges.append(Located(version_range(project.notes, value, origin), origin))
                continue
            for dependency in rows_of(value):
                if dependency.optional and canonicalize_name(name) not in wanted:
                    message = "These optional dependencies are not installed."
                    project.notes.note(
                        "not-reproduced", message, "To install one, pass --extra NAME.", origin
                    )
                else:
                    add_dependency(project, name, dependency, origin)

    def _line_of_key(self, name: str, after: str = "") -> Location:
        return self._find_line(r"^\s*(\[.*\.)?[\"']?", name, r"[\"']?\s*[=\]]", after)

    def _line_of_string(self, text: str, after: str = "") -> Location:
        # Search only for the text before the first quote, because the file may have escaped the quote.
        start, *rest = re.split("[\"']", text, maxsplit=1)
        found = self._find_line("^[^#]*[\"']", start, "" if rest else "[\"']", after)
        return Location(self._path, found.line, text)

    def _find_line(self, lead: str, words: str, trail: str, after: str = "") -> Location:
        """Return the first line with `words` at or below the text `after`. tomllib gives no line numbers."""
        start = next((index for index, line in enumerate(self._lines) if after in line.split("#")[0]), 0)
        for index in chain(range(start, len(self._lines)), range(start)):
            if words in (line := self._lines[index]) and re.search(lead + re.escape(words) + trail, line):
                return Location(self._path, index + 1, line.strip())
        return Location(self._path)

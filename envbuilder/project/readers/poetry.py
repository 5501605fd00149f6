"""Translate Poetry's dependency tables into pip's notation. uv, Pipenv and pixi have similar tables."""

import re
from contextlib import suppress

from msgspec import Struct
from packaging.specifiers import SpecifierSet

from envbuilder.project.model import Location, Notes, Project, TomlTable
from envbuilder.project.readers.entries import add_entry, add_path_or_url, applies, parse_entry
from envbuilder.project.readers.index_tables import IndexRow

_CLAUSE = re.compile(r"(\^|~=?|[<>!=]=?)?\s*v?([0-9][^\s,]*|\*)[\s,]*")


class PoetryDependency(Struct):
    """A dependency that is written as a table, with the keys of Poetry, uv's sources, Pipenv and pixi."""

    version: str = "*"
    extras: tuple[str, ...] = ()
    python: str = ""
    platform: str = ""
    markers: str = ""
    optional: bool = False
    path: str = ""
    git: str = ""
    url: str = ""
    file: str = ""  # Pipenv's word for `url`
    workspace: bool = False
    editable: bool | None = None
    develop: bool = False  # Poetry's word for `editable`
    rev: str = ""
    tag: str = ""
    branch: str = ""
    ref: str = ""
    subdirectory: str = ""
    marker: str = ""  # uv's word for `markers`
    extra: str = ""
    sys_platform: str = ""  # Pipenv's, such as "== 'linux'"
    source: str = ""  # the name of its index
    index: str = ""  # the word of uv, Pipenv and pixi for `source`

    @property
    def is_editable(self) -> bool:
        """Whether the package is editable. A member of a uv workspace is editable by default."""
        return (self.develop or self.workspace) if self.editable is None else self.editable

    @property
    def path_or_url(self) -> str:
        ref = self.rev or self.tag or self.branch or self.ref
        git = f"git+{self.git.removeprefix('git+')}" + (f"@{ref}" if ref else "")
        if address := git if self.git else self.url or self.file:
            return address + (f"#subdirectory={self.subdirectory}" if self.subdirectory else "")
        return self.path


Dependencies = dict[str, str | PoetryDependency | tuple[PoetryDependency, ...]]


def rows_of(value: str | PoetryDependency | tuple[PoetryDependency, ...]) -> tuple[PoetryDependency, ...]:
    """Return a dependency's alternatives, whether it is written as a version, a table or a list of tables."""
    if isinstance(value, str):
        return (PoetryDependency(version=value),)
    return value if isinstance(value, tuple) else (value,)


class _Group(Struct):
    dependencies: Dependencies = {}


class Poetry(TomlTable):
    name: str = ""
    dependencies: Dependencies = {}
    extras: dict[str, tuple[str, ...]] = {}
    group: dict[str, _Group] = {}
    dev_dependencies: Dependencies = {}
    source: tuple[IndexRow, ...] = ()

    @property
    def groups(self) -> dict[str, Dependencies]:
        legacy = {"dev": self.dev_dependencies} if self.dev_dependencies else {}
        return legacy | {name: group.dependencies for name, group in self.group.items()}


def add_dependency(project: Project, name: str, dependency: PoetryDependency, origin: Location) -> None:
    name += f"[{','.join(dependency.extras)}]"
    conditions = [
        dependency.markers,
        dependency.sys_platform and f"sys_platform {dependency.sys_platform}",
        dependency.platform and f"sys_platform == {dependency.platform!r}",
        dependency.python
        and " or ".join(_python_marker(part, origin) for part in _alternatives(dependency.python)),
    ]
    marker = " and ".join(f"({condition})" for condition in conditions if condition)
    suffix = f"; {marker}" if marker else ""
    if not dependency.path_or_url:
        versions = version_range(project.notes, dependency.version, origin)
        add_entry(project, name + versions + suffix, origin, origin.file.parent)
    elif applies(project, (named := parse_entry(name + suffix, origin)).marker, origin):
        with project.editable_folders(dependency.is_editable):
            add_path_or_url(project, dependency.path_or_url, origin, origin.file.parent, named)


def version_range(notes: Notes, text: str, origin: Location) -> str:
    """Return Poetry's range in pip's notation. pip has no `||`, so only the last alternative is used."""
    *others, last = _alternatives(text)
    if others:
        notes.change_pin(
            "These lines join version ranges with `||`. Only the last range is used.",
            "Keep only the range that you want.",
            origin,
        )
    return ",".join(_clauses(last, origin))


def _alternatives(text: str) -> list[str]:
    return re.split(r"\|\|?", text)


def _python_marker(text: str, origin: Location) -> str:
    clauses = (re.split("(?=[0-9])", clause, maxsplit=1) for clause in _clauses(text, origin))
    # Poetry reads `3.8` here as any 3.8.x.
    tests = [
        f"python{'_full' if version.removesuffix('.*').count('.') > 1 else ''}_version {operator} '{version}'"
        for operator, version in clauses
    ]
    return " and ".join(tests) or "python_version > '0'"


def _clauses(text: str, origin: Location) -> list[str]:
    """Return the clauses, in pip's notation, of a range that has no `||`."""
    with suppress(ValueError):
        clauses = [new for match in _CLAUSE.finditer(text) for new in _translated(match[1] or "==", match[2])]
        SpecifierSet(",".join(clauses))
        if not _CLAUSE.sub("", text).strip():
            return clauses
    raise origin.error("this is not a version range", "Write it as ^1.2, ~1.2 or >=1.2,<2.")


def _translated(operator: str, version: str) -> list[str]:
    if version == "*":
        return []
    if operator not in ("^", "~"):
        return [("==" if operator == "=" else operator) + version]
    from poetry.core.constraints.version import VersionRange, parse_constraint  # slow, and seldom needed

    version = version.removesuffix(".*").partition("+")[0]
    allowed = parse_constraint(operator + version)
    assert isinstance(allowed, VersionRange) and allowed.max
    # Write 2.0.0 as 2. The digest in a lock covers this text, so another spelling would outdate the lock.
    return [f">={version}", "<" + re.sub(r"(\.0)+$", "", allowed.max.stable.text)]

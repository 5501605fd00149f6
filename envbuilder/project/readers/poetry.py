"""Poetry's dependency tables, in pip's notation."""

import re

from msgspec import Struct
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from envbuilder.project.model import Project, SourceLine
from envbuilder.project.readers.entries import add_entry, add_location, applies, parse_entry
from envbuilder.project.readers.index_tables import IndexRow

_CLAUSE = re.compile(r"(\^|~=?|[<>!=]=?)?\s*v?([0-9][^\s,]*|\*)[\s,]*")


class PoetryDependency(Struct):
    """A dependency in Poetry's table form, or a row of uv's sources or of a Pipfile, which are alike."""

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
        """A member of uv's workspace is editable unless it says otherwise."""
        return (self.develop or self.workspace) if self.editable is None else self.editable

    @property
    def location(self) -> str:
        ref = self.rev or self.tag or self.branch or self.ref
        git = f"git+{self.git.removeprefix('git+')}" + (f"@{ref}" if ref else "")
        if address := git if self.git else self.url or self.file:
            return address + (f"#subdirectory={self.subdirectory}" if self.subdirectory else "")
        return self.path


Dependencies = dict[str, str | PoetryDependency | tuple[PoetryDependency, ...]]


class _Group(Struct):
    dependencies: Dependencies = {}


class Poetry(Struct, rename="kebab"):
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


def add_dependency(project: Project, name: str, dependency: PoetryDependency, origin: SourceLine) -> None:
    name += f"[{','.join(dependency.extras)}]"
    conditions = [
        dependency.markers,
        dependency.sys_platform and f"sys_platform {dependency.sys_platform}",
        dependency.platform and f"sys_platform == {dependency.platform!r}",
        dependency.python
        and " or ".join(_python_marker(part, origin) for part in _choices(dependency.python)),
    ]
    marker = " and ".join(f"({condition})" for condition in conditions if condition)
    suffix = f"; {marker}" if marker else ""
    if not dependency.location:
        versions = version_range(project, dependency.version, origin)
        add_entry(project, name + versions + suffix, origin, origin.file.parent)
    elif applies(project, (named := parse_entry(name + suffix, origin)).marker, origin):
        with project.editable_folders(dependency.is_editable):
            add_location(project, dependency.location, origin, origin.file.parent, named)


def version_range(project: Project, text: str, origin: SourceLine) -> str:
    """Return Poetry's range in pip's notation. That has no `||`, so the last choice is taken."""
    *others, last = _choices(text)
    if others:
        project.warn(
            "pin-changed",
            "Of the choices between `||` in these lines, only the last is considered.",
            "Leave only the one that you want.",
            origin,
        )
    return ",".join(_clauses(last, origin))


def _choices(text: str) -> list[str]:
    return re.split(r"\|\|?", text)


def _python_marker(text: str, origin: SourceLine) -> str:
    clauses = (re.split("(?=[0-9])", clause, maxsplit=1) for clause in _clauses(text, origin))
    # Poetry reads `3.8` here as the whole series.
    tests = [
        f"python{'_full' if version.removesuffix('.*').count('.') > 1 else ''}_version {operator} '{version}'"
        for operator, version in clauses
    ]
    return " and ".join(tests) or "python_version > '0'"


def _clauses(text: str, origin: SourceLine) -> list[str]:
    clauses = [new for match in _CLAUSE.finditer(text) for new in _translated(match[1] or "==", match[2])]
    try:
        SpecifierSet(",".join(clauses))
        if not _CLAUSE.sub("", text).strip():
            return clauses
    except InvalidSpecifier:
        pass
    raise origin.error("this is not a range of versions", "Write it as ^1.2, ~1.2 or >=1.2,<2.")


def _translated(operator: str, version: str) -> list[str]:
    if version == "*":
        return []
    if operator not in ("^", "~"):
        return [("==" if operator == "=" else operator) + version]
    version = version.removesuffix(".*")
    parts = [int(part[:9]) for part in re.split(r"[^0-9.]", version)[0].split(".") if part]
    if operator == "^":  # the first part that is not zero stays
        fixed = next((index for index, part in enumerate(parts) if part), len(parts) - 1)
    else:
        fixed = min(1, len(parts) - 1)
    ceiling = ".".join(map(str, (*parts[:fixed], parts[fixed] + 1)))
    return [f">={version.partition('+')[0]}", f"<{ceiling}"]

"""Read pixi's manifest (pixi.toml or [tool.pixi]), and take the versions from pixi.lock."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envbuilder.core.documents import convert, parse_yaml
from envbuilder.core.files import read_text
from envbuilder.project.model import Dependency, Located, Location, Project, Selection, TomlTable, read_toml
from envbuilder.project.readers.conda_specs import add_conda_specs
from envbuilder.project.readers.index_tables import (
    IndexRow,
    UvIndexes,
    add_index,
    add_uv_indexes,
    tie_to_address,
)
from envbuilder.project.readers.locks import pin_version
from envbuilder.project.readers.poetry import PoetryDependency, add_dependency

MANIFEST, LOCK = "pixi.toml", "pixi.lock"

_CONDA_FILE = re.compile(r"/([\w.-]+)-([\w.+!]+)-[^/-]+\.(?:conda|tar\.bz2)$")
_PYTHON_FILE = re.compile(r"^https?://.*/([A-Za-z0-9][\w.-]*?)-([0-9][\w.]*)(?:-[^/]+\.whl|\.tar\.gz|\.zip)$")


class _CondaDependency(TomlTable):
    version: str = "*"
    build: str = ""
    channel: str = ""
    path: str = ""
    git: str = ""
    url: str = ""


class _FindLinks(TomlTable):
    url: str = ""
    path: str = ""


class _PypiOptions(TomlTable):
    index_url: str = ""
    extra_index_urls: tuple[str, ...] = ()
    find_links: tuple[_FindLinks, ...] = ()
    dependency_overrides: dict[str, Any] = {}


class _Channel(TomlTable):
    channel: str


class _Feature(TomlTable):
    """The keys that a feature, a feature's `target` table and the workspace table share."""

    channels: tuple[str | _Channel, ...] = ()
    dependencies: dict[str, str | _CondaDependency] = {}
    host_dependencies: dict[str, str | _CondaDependency] = {}
    build_dependencies: dict[str, str | _CondaDependency] = {}
    pypi_dependencies: dict[str, str | PoetryDependency] = {}
    pypi_options: _PypiOptions | None = None
    system_requirements: dict[str, Any] = {}
    activation: dict[str, Any] = {}
    target: dict[str, "_Feature"] = {}


class _Environment(TomlTable):
    features: tuple[str, ...] = ()
    no_default_feature: bool = False


class Manifest(_Feature):
    workspace: _Feature | None = None
    project: _Feature | None = None  # the older name of `workspace`
    feature: dict[str, _Feature] = {}
    environments: dict[str, tuple[str, ...] | _Environment] = {}

    @property
    def default_environment(self) -> _Environment:
        listed = self.environments.get("default", ())
        return _Environment(listed) if isinstance(listed, tuple) else listed


class _LockedEnvironment(TomlTable):
    indexes: tuple[str, ...] = ()
    packages: dict[str, tuple[dict[str, Any], ...]] = {}


class _PixiLock(TomlTable):
    environments: dict[str, _LockedEnvironment]


def read_pixi(project: Project, path: Path, selection: Selection) -> None:
    project.files_read.add(path.resolve())
    add_manifest(project, path, read_toml(path, Manifest), selection)


def add_manifest(project: Project, path: Path, manifest: Manifest, selection: Selection) -> None:
    """Add the default environment, with the features that the selection names as groups or extras."""
    default = manifest.default_environment
    chosen = selection.groups | selection.extras | set(map(canonicalize_name, default.features))
    named = {canonicalize_name(name): feature for name, feature in manifest.feature.items()}
    project.add_extras_and_groups(path, Selection(groups=frozenset(named)), Selection(groups=chosen))
    features = [manifest.workspace or manifest.project or _Feature()]
    features += [] if default.no_default_feature else [manifest]
    features += (feature for name, feature in named.items() if name in chosen)
    channels = [one if isinstance(one, str) else one.channel for f in features for one in f.channels]
    conda_versions, python_versions = _read_pixi_lock(project, path.with_name(LOCK))
    for feature in features:
        conda: dict[str, str | _CondaDependency] = {}
        pypi: dict[str, str | PoetryDependency] = {}
        # A table for a more specific platform overrides the tables before it.
        platforms = ("unix", "linux", project.platform.conda_subdir)
        for table in (feature, *(feature.target[name] for name in platforms if name in feature.target)):
            conda |= table.build_dependencies | table.host_dependencies | table.dependencies
            pypi |= table.pypi_dependencies
            _add_settings(project, path, table)
        project.count_entries(len(conda) + len(pypi), path)
        for name, value in conda.items():
            spec = _CondaDependency(value) if isinstance(value, str) else value
            _add_conda(project, Location(path, text=name), spec, channels, conda_versions.get(name))
        for name, wanted in pypi.items():
            row = PoetryDependency(wanted) if isinstance(wanted, str) else wanted
            add_dependency(project, name, row, Location(path, text=name))
            if row.index:
                tie_to_address(project, name, row.index, path)
    for name, version in python_versions.items():
        origin = Location(path.with_name(LOCK), text=f"{name}=={version}")
        with suppress(ValueError):  # skip a file name that has no valid version
            pin_version(project, Dependency(Requirement(origin.text), origin), version)


def _add_settings(project: Project, path: Path, table: _Feature) -> None:
    options = table.pypi_options or _PypiOptions()
    pages = tuple(page.url or page.path for page in options.find_links)
    add_uv_indexes(project, path, UvIndexes((), options.index_url, options.extra_index_urls, pages))
    if cuda := re.match(r"[0-9]{1,2}(?![0-9])", str(table.system_requirements.get("cuda", ""))):
        project.cuda_hints.append(Located(cuda[0], Location(path, text="system-requirements")))
    ignored = {"activation": table.activation, "dependency-overrides": options.dependency_overrides}
    for key, value in ignored.items():
        if value:
            project.notes.leave_out(
                "These sections are ignored.",
                "Set variables with `envbuilder run --env`, and versions with --with.",
                Location(path, text=key),
            )


def _add_conda(
    project: Project, origin: Location, spec: _CondaDependency, channels: list[str], locked: str | None
) -> None:
    from rattler import Version, VersionSpec, exceptions

    if spec.path or spec.git or spec.url:
        project.notes.leave_out(
            "These conda packages are left out, because they come from a folder, a repository or a URL.",
            "For a Python package, pass its folder or URL to --with.",
            origin,
        )
        return
    version = spec.version.replace(" ", "") or "*"
    # If a version does not parse, add_conda_specs reports it below.
    with suppress(exceptions.InvalidVersionError, exceptions.InvalidVersionSpecError):
        if locked and VersionSpec(version).matches(Version(locked)):
            version = f"=={locked}"
    text = f"{origin.text} {version} {spec.build}".strip()
    tied = f"{spec.channel}::{text}" if spec.channel else text
    add_conda_specs(project, [Location(origin.file, text=text)], texts=[tied], channels=channels)


def _read_pixi_lock(project: Project, path: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Return the default environment's versions of conda and Python packages, and add its indexes."""
    if not path.is_file():
        return {}, {}
    # Skip the package records. They are most of the file, and can pass the limit on a document's size.
    head = read_text(path, "lock file").partition("\npackages:")[0]
    lock = convert(parse_yaml(head, str(path)), _PixiLock, str(path), "Generate the file again with pixi.")
    environment = lock.environments.get("default", _LockedEnvironment())
    if not (rows := environment.packages.get(project.platform.conda_subdir, ())):
        project.notes.leave_out(
            f"These lock files pin nothing: they have no versions for {project.platform.conda_subdir}.",
            "Add the platform with pixi, or pin versions with --with.",
            Location(path),
        )
    project.files_read.add(path.resolve())
    project.count_entries(len(rows), path)
    for url in environment.indexes:
        add_index(project, path, IndexRow(url=url), "first" if len(environment.indexes) > 1 else "default")

    def versions(kind: str, pattern: re.Pattern[str]) -> dict[str, str]:
        return {match[1]: match[2] for row in rows if (match := pattern.search(str(row.get(kind))[:2000]))}

    return versions("conda", _CONDA_FILE), versions("pypi", _PYTHON_FILE)

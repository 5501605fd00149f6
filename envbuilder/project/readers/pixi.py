"""pixi's manifest, as pixi.toml or [tool.pixi], with the versions of pixi.lock."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envbuilder.core.documents import convert, parse_toml, parse_yaml
from envbuilder.core.files import read_text
from envbuilder.project.model import Dependency, Located, Project, Selection, SourceLine, read_build_file
from envbuilder.project.readers.conda_specs import add_conda_specs
from envbuilder.project.readers.index_tables import IndexRow, add_index, tie_to_address
from envbuilder.project.readers.locks import pin_version
from envbuilder.project.readers.poetry import PoetryDependency, add_dependency

MANIFEST, LOCK = "pixi.toml", "pixi.lock"

_FIX = "Correct the file."
_CONDA_FILE = re.compile(r"/([\w.-]+)-([\w.+!]+)-[^/-]+\.(?:conda|tar\.bz2)$")
_PYTHON_FILE = re.compile(r"^https?://.*/([A-Za-z0-9][\w.-]*?)-([0-9][\w.]*)(?:-[^/]+\.whl|\.tar\.gz|\.zip)$")


class _Table(Struct, rename="kebab"):
    pass


class _CondaDependency(_Table):
    version: str = "*"
    build: str = ""
    channel: str = ""
    path: str = ""
    git: str = ""
    url: str = ""


class _Place(_Table):
    url: str = ""
    path: str = ""


class _PypiOptions(_Table):
    index_url: str = ""
    extra_index_urls: tuple[str, ...] = ()
    find_links: tuple[_Place, ...] = ()
    dependency_overrides: dict[str, Any] = {}


class _Channel(_Table):
    channel: str


class _Feature(_Table):
    """A feature, a target within one, or the workspace's own table."""

    channels: tuple[str | _Channel, ...] = ()
    dependencies: dict[str, str | _CondaDependency] = {}
    host_dependencies: dict[str, str | _CondaDependency] = {}
    build_dependencies: dict[str, str | _CondaDependency] = {}
    pypi_dependencies: dict[str, str | PoetryDependency] = {}
    pypi_options: _PypiOptions | None = None
    system_requirements: dict[str, Any] = {}
    activation: dict[str, Any] = {}
    target: dict[str, "_Feature"] = {}


class _Environment(_Table):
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


class _LockedEnvironment(_Table):
    indexes: tuple[str, ...] = ()
    packages: dict[str, tuple[dict[str, Any], ...]] = {}


class _Lock(_Table):
    environments: dict[str, _LockedEnvironment]


def read_pixi(project: Project, path: Path, selection: Selection) -> None:
    manifest = convert(parse_toml(read_build_file(path), str(path)), Manifest, str(path), _FIX)
    project.files_read.add(path.resolve())
    add_manifest(project, path, manifest, selection)


def add_manifest(project: Project, path: Path, manifest: Manifest, selection: Selection) -> None:
    """Add the default environment, with the features that the selection names as groups or extras."""
    default = manifest.default_environment
    chosen = selection.groups | selection.extras | set(map(canonicalize_name, default.features))
    named = {canonicalize_name(name): feature for name, feature in manifest.feature.items()}
    project.offer(path, Selection(groups=frozenset(named)), Selection(groups=chosen))
    features = [manifest.workspace or manifest.project or _Feature()]
    features += [] if default.no_default_feature else [manifest]
    features += (feature for name, feature in named.items() if name in chosen)
    channels = [one if isinstance(one, str) else one.channel for f in features for one in f.channels]
    conda_versions, python_versions = _read_lock(project, path.with_name(LOCK))
    for feature in features:
        conda: dict[str, str | _CondaDependency] = {}
        pypi: dict[str, str | PoetryDependency] = {}
        for table in _tables_for_target(feature, project.platform.conda_subdir):
            conda |= table.build_dependencies | table.host_dependencies | table.dependencies
            pypi |= table.pypi_dependencies
            _add_settings(project, path, table)
        project.count_entries(len(conda) + len(pypi), path)
        for name, value in conda.items():
            spec = _CondaDependency(value) if isinstance(value, str) else value
            _add_conda(project, SourceLine(path, text=name), spec, channels, conda_versions.get(name))
        for name, wanted in pypi.items():
            row = PoetryDependency(wanted) if isinstance(wanted, str) else wanted
            add_dependency(project, name, row, SourceLine(path, text=name))
            if row.index:
                tie_to_address(project, name, row.index, path)
    for name, version in python_versions.items():
        origin = SourceLine(path.with_name(LOCK), text=f"{name}=={version}")
        with suppress(ValueError):  # a file name that holds no valid version pins nothing
            pin_version(project, Dependency(Requirement(origin.text), origin), version)


def _tables_for_target(feature: _Feature, subdir: str) -> Iterator[_Feature]:
    """Yield the feature and its tables for this platform. A later one replaces an earlier one's entries."""
    yield feature
    yield from (feature.target[name] for name in ("unix", "linux", subdir) if name in feature.target)


def _add_settings(project: Project, path: Path, table: _Feature) -> None:
    options = table.pypi_options or _PypiOptions()
    for url in options.extra_index_urls:
        add_index(project, path, IndexRow(url=url), "first")
    for place in options.find_links:
        add_index(project, path, IndexRow(url=place.url or place.path, format="flat"), "first")
    if options.index_url:
        add_index(project, path, IndexRow(url=options.index_url), "default")
    if cuda := re.match(r"[0-9]{1,2}(?![0-9])", str(table.system_requirements.get("cuda", ""))):
        project.cuda.append(Located(cuda[0], SourceLine(path, text="system-requirements")))
    for key, value in (
        ("activation", table.activation),
        ("dependency-overrides", options.dependency_overrides),
    ):
        if value:
            project.leave_out(
                "These sections have no effect here.",
                "Set variables with `envbuilder run --env`, and versions with --with.",
                SourceLine(path, text=key),
            )


def _add_conda(
    project: Project, origin: SourceLine, spec: _CondaDependency, channels: list[str], locked: str | None
) -> None:
    from rattler import Version, VersionSpec, exceptions

    if spec.path or spec.git or spec.url:
        project.leave_out(
            "These are left out: a conda package cannot be taken from a folder, a repository or an address.",
            "If it is a Python package, pass its folder or address to --with.",
            origin,
        )
        return
    version = spec.version.replace(" ", "") or "*"
    # A version that does not parse is reported below, with its package.
    with suppress(exceptions.InvalidVersionError, exceptions.InvalidVersionSpecError):
        if locked and VersionSpec(version).matches(Version(locked)):
            version = f"=={locked}"
    text = f"{origin.text} {version} {spec.build}".strip()
    add_conda_specs(
        project, [SourceLine(origin.file, text=text)], channels=[spec.channel] if spec.channel else channels
    )


def _read_lock(project: Project, path: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Return the default environment's conda versions and Python packages' versions, and add its indexes."""
    if not path.is_file():
        return {}, {}
    # The packages' records follow. They are most of the file, and can pass the limit on a document's values.
    head = read_text(path, "lock file").partition("\npackages:")[0]
    lock = convert(parse_yaml(head, str(path)), _Lock, str(path), "Write it again with pixi.")
    environment = lock.environments.get("default", _LockedEnvironment())
    if not (rows := environment.packages.get(project.platform.conda_subdir, ())):
        project.leave_out(
            f"These locks have no default environment for {project.platform.conda_subdir}, and pin nothing.",
            "Add the platform with pixi, or pin versions with --with.",
            SourceLine(path),
        )
    project.files_read.add(path.resolve())
    project.count_entries(len(rows), path)
    for url in environment.indexes:
        add_index(project, path, IndexRow(url=url), "first" if len(environment.indexes) > 1 else "default")

    def versions(kind: str, pattern: re.Pattern[str]) -> dict[str, str]:
        return {match[1]: match[2] for row in rows if (match := pattern.search(str(row.get(kind))[:2000]))}

    return versions("conda", _CONDA_FILE), versions("pypi", _PYTHON_FILE)

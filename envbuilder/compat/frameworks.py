"""How to recognise each framework in logs, binaries and wheel names, from its recipe's traits.yaml.

The traits are in a file beside recipe.yaml so that `diagnose` and `inspect` need not parse every recipe.
Its sections are `logs`, `binaries` and `extensions`. Each is optional, and needs a `source`.
"""

import re
from functools import cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.compat.extensions import Release, find_extension, find_release
from envbuilder.compat.versions import Version
from envbuilder.core.documents import load_table
from envbuilder.core.paths import shipped
from envbuilder.probe.links import package_of

TRAITS_FILE = "traits.yaml"


class _Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    source: str


class LogTraits(_Section, frozen=True, kw_only=True):
    """How a framework shows in a log, and what `diagnose` may assume about it."""

    name: str = ""  # filled in from the recipe's folder
    match: tuple[str, ...]  # patterns with a <version> come first, the most trusted at the start
    rank: int = 0  # of two frameworks that a log mentions equally often, the lower rank wins
    built_on: str = ""  # the recipe of a framework that this one uses, and always wins over
    fallback: bool = False  # chosen only if the log mentions no other framework
    compiles_with: Literal["nvcc", "nvrtc"] | None = None  # the host's compiler that makes its GPU code
    bundles_cuda: bool = False  # it ignores the host's toolkit
    usual_cuda: dict[Version, Version] = {}  # the CUDA of its default Linux package, from each release on
    modules: tuple[str, ...] = ()  # its folders in site-packages
    install: str = ""  # the command that installs a planned build into the user's own environment


class BinaryTraits(_Section, frozen=True, kw_only=True):
    """Which files of an environment belong to a framework."""

    name: str  # the name that it is imported by
    folders: str  # a pattern for the top-level folders that contain its GPU code
    libraries: str | None = None  # a pattern for the shared libraries that extensions link to

    def owns(self, path: str) -> bool:
        return bool(re.match(self.folders, (package_of(path) or ("", path.partition("/")[0]))[1]))

    def exports(self, library: str) -> bool:
        return bool(self.libraries and re.search(self.libraries, library))


class ExtensionTraits(_Section, frozen=True, kw_only=True):
    """How extensions are compiled for a framework, and how their wheels name its version."""

    package: str  # the framework's Python package
    cxx11_abi: tuple[Release, ...]  # the builds that use libstdc++'s newer ABI
    series_labels: tuple[str, ...]  # in a wheel's name, followed by 21 or 2.1 for the series 2.1
    release_labels: tuple[str, ...]  # in a wheel's name, followed by 210 for 2.1.0
    cuda_build: str  # the name with which a setup.py asks for CUDA code
    gpu_test: str  # the expression with which a setup.py asks whether there is a GPU
    build_env: dict[str, str] = {}  # the variables that tell a user's own compile which GPUs to target
    declared: dict[str, tuple[Release, ...]] = {}  # by package: the framework that each release requires

    def uses_cxx11_abi(self, version: Version, cuda: Version | None) -> bool:
        """Return whether this build uses libstdc++'s newer ABI, which an extension must then use too."""
        row = find_release(self.cxx11_abi, str(version))
        return row is not None and row.fits(None, cuda)


class _Traits(Struct, frozen=True, forbid_unknown_fields=True):
    logs: LogTraits | None = None
    binaries: BinaryTraits | None = None
    extensions: ExtensionTraits | None = None


@cache
def _traits() -> dict[str, _Traits]:
    paths = sorted(shipped("recipes").glob(f"*/{TRAITS_FILE}"))
    return {path.parent.name: load_table(path, _Traits) for path in paths}


@cache
def log_traits() -> tuple[LogTraits, ...]:
    """Return the frameworks that can be recognised in a log, lowest rank first."""
    rows = (replace(traits.logs, name=name) for name, traits in _traits().items() if traits.logs)
    return tuple(sorted(rows, key=lambda row: row.rank))


def binary_traits() -> list[BinaryTraits]:
    return [traits.binaries for traits in _traits().values() if traits.binaries]


def extension_traits(package: str) -> ExtensionTraits | None:
    """Return how extensions are compiled for the framework with this Python package, if its recipe says."""
    rows = (traits.extensions for traits in _traits().values())
    return next((row for row in rows if row and row.package == package), None)


def declaring_packages() -> list[str]:
    """Return the packages whose wheels each require one release of a framework."""
    return [name for traits in _traits().values() if traits.extensions for name in traits.extensions.declared]


def tied_release(name: str, version: str, framework: str) -> Release | None:
    """Return which release of a framework a package's version needs, whether or not its wheel says so."""
    row, traits = find_extension(name), extension_traits(framework)
    if row and row.releases:
        return row.release(version) if row.framework == framework else None
    return find_release(traits.declared.get(name, ()), version) if traits else None

"""Load table.yaml, which maps well-known modules to packages and says what file names mean."""

import sys
from functools import cache
from pathlib import Path

from msgspec import Struct

from envbuilder.compat.packages import Names
from envbuilder.core.documents import load_table


class _Row(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    source: str


class Packages(_Row, frozen=True, kw_only=True):
    same_name: tuple[str, ...]
    other_name: dict[str, tuple[str, ...]]


class RemovedNames(_Row, frozen=True, kw_only=True):
    module: str
    versions: str  # the versions that still have the names
    names: tuple[str, ...]


class Replacement(_Row, frozen=True, kw_only=True):
    package: str
    replaces: str  # the package whose module it installs, which has the name of that module
    runs_on: str  # the module of the framework that it uses instead


class ImportTable(Struct, frozen=True, forbid_unknown_fields=True):
    optional_folders: Names
    optional_scripts: Names
    main_scripts: Names
    source_folders: Names
    other_standard_modules: Names
    removed_names: tuple[RemovedNames, ...]
    replacements: tuple[Replacement, ...]
    packages: Packages


@cache
def import_table() -> ImportTable:
    return load_table(Path(__file__).with_name("table.yaml"), ImportTable)


@cache
def _providers() -> dict[str, tuple[str, ...]]:
    packages = import_table().packages
    return {name.replace("-", "_"): (name,) for name in packages.same_name} | packages.other_name


@cache
def providers_of(dotted: str) -> tuple[str, ...]:
    """Return the packages that provide a module, the usual one first. An unknown module has none."""
    parts = dotted.split(".")
    prefixes = (".".join(parts[:length]) for length in (3, 2, 1))
    return next(filter(None, map(_providers().get, prefixes)), ())


@cache
def _known_packages() -> frozenset[str]:
    return frozenset(name for names in _providers().values() for name in names)


def is_known_package(name: str) -> bool:
    """Return whether the table has a package with this normalised name."""
    return name in _known_packages()


@cache
def is_standard(top: str) -> bool:
    """Return whether the module is in the standard library of any Python version."""
    return top in sys.stdlib_module_names or top in import_table().other_standard_modules.names

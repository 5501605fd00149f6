"""Read --framework, which names a recipe or a well-known package such as vllm or faster-whisper."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from envbuilder.compat.extensions import extensions, find_extension, framework_aliases
from envbuilder.compat.packages import wheel_table
from envbuilder.model.lock import Lock
from envbuilder.planning.constraints import (
    Constraints,
    allows,
    is_installed,
    package_name,
    parse_framework,
    with_plain_names,
)
from envbuilder.planning.recipes import Recipe, find_recipe, recipe_named, unknown_recipe


class NamedFramework(NamedTuple):
    recipe: Recipe | None  # None for a package that needs no framework; the project may then choose one
    constraints: Constraints
    packages: tuple[str, ...] = ()  # requirements, if the option names a package and not a recipe


def read_framework_option(spec: str, folders: Sequence[Path]) -> NamedFramework:
    """Return what --framework means. A recipe wins over a package of the same name."""
    name, constraints = parse_framework(spec)
    if recipe := recipe_named(name, folders):
        return NamedFramework(recipe, constraints)
    names = framework_aliases().get(package_name(name), (package_name(name),))
    if not is_known_package(names[0]):
        raise unknown_recipe(name, folders, _known_packages())
    extended = _framework_beneath(names[0])
    return NamedFramework(
        find_recipe(extended, folders) if extended else None,
        replace(constraints, version=""),
        tuple(name + constraints.version for name in names),
    )


def is_known_package(name: str) -> bool:
    """Return whether a package is known to need a framework, or to use a GPU without one.

    Only exact names count. A mistyped name that fits a pattern such as `torch*` may be a stranger's package.
    """
    row = find_extension(name)
    return bool(row and row.standalone) or name in _known_packages()


def _known_packages() -> list[str]:
    names = [name for row in wheel_table().extensions for name in row.names if "*" not in name]
    for row in extensions():
        names += row.names if row.framework or row.standalone else ()
        names += [row.standalone.gpu_part.of] if row.standalone and row.standalone.gpu_part else ()
    return [*names, *framework_aliases()]


def _framework_beneath(name: str) -> str | None:
    if row := find_extension(name):
        return row.framework
    return next((row.of for row in wheel_table().extensions if name in row), None)


def lock_has(lock: Lock, spec: str, folders: Sequence[Path]) -> bool:
    """Return whether the lock has what --framework names, in a version that it allows."""
    name, constraints = parse_framework(spec)
    if name.lower() != lock.stack.framework:  # A lock is usable without its recipe.
        named = read_framework_option(spec, folders)
        if named.packages:
            versions = with_plain_names({package.name: package.version for package in lock.python_packages})
            return all(is_installed(text, versions) for text in named.packages)
        if not named.recipe or named.recipe.name != lock.stack.framework:
            return False
    return allows(constraints.version, lock.stack.version)

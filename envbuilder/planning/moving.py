"""Change a project's framework pins so that they run on the target.

`move_forward` takes the nearest later release of the main framework. `limit_other_frameworks` holds back any
other framework that the project also uses.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from envbuilder.compat.extensions import extensions, find_extension
from envbuilder.compat.hardware import Target
from envbuilder.compat.history import history, toolchain_packages
from envbuilder.core.findings import Finding
from envbuilder.planning.apply_rules import broken_rules, is_possible, needs_ptx_jit
from envbuilder.planning.builds import builds_of
from envbuilder.planning.constraints import (
    Constraints,
    allows,
    conflicting_pins,
    first_version_in,
    machines_of,
    package_name,
    pythons_for,
    specifier_of,
)
from envbuilder.planning.recipes import Recipe


class Movable(NamedTuple):
    """Which of a project's packages may follow a framework that has moved."""

    pins: frozenset[str] = frozenset()  # the project limits these, and the limit may give way
    fixed: frozenset[str] = frozenset()  # the user, a repair or another rule has chosen their versions
    tied: tuple[str, ...] = ()  # the project's pins of packages that are built for one release of it


def movable_packages(
    constraints: Constraints, recipe: Recipe, recipes: Sequence[Recipe], chosen: Collection[str]
) -> Movable:
    """Return what may follow the framework. The versions of the `chosen` packages never change."""
    fixed = {*chosen, *map(package_name, constraints.overrides), *constraints.compile, *toolchain_packages()}
    fixed.update(name for one in recipes for name in (*one.packages, *one.companions))
    fixed.update(name for row in extensions() if row.releases for name in row.names)
    lines = (*constraints.pip, *constraints.pip_constraints, *(pip for _, pip in constraints.conda_or_pip))
    pins = {package_name(line): line for line in lines if has_upper_limit(line.partition(";")[0])}
    tied = (line for name, line in pins.items() if moves_with(name, recipe) and ";" not in line)
    return Movable(frozenset(pins.keys() - fixed), frozenset(fixed), tuple(tied))


def has_upper_limit(versions: str) -> bool:
    return bool(re.search(r"<|==|~=", versions))


def move_forward(
    recipe: Recipe,
    targets: tuple[Target, ...],
    constraints: Constraints,
    asked: Constraints,
    typed: Collection[str] = (),
) -> tuple[Constraints, Finding] | None:
    """If no pinned build runs on the targets, return constraints for the nearest that does, and a warning.

    `asked` holds the user's own options, and `typed` the packages that --with pins. Those never change.
    Return None if the pins run, or if no later build does.
    """
    if asked.version or not targets or any(name in typed for name in recipe.packages):
        return None
    builds = list(builds_of(recipe, machines_of(targets, constraints)))
    of_version = [build for build in builds if allows(constraints.version, build.version)]
    agreeing = [b for b in of_version if pythons_for(b, constraints) and not conflicting_pins(b, constraints)]
    pinned = [build for build in agreeing if build.has_cuda(constraints.cuda)]
    if (of_version and not agreeing) or any(is_possible(build, targets, constraints) for build in pinned):
        return None  # the pins disagree with each other, or they run
    start = max((b.version for b in pinned or agreeing), default=first_version_in(constraints.version))
    if not start:
        return None
    later = [
        build
        for build in builds
        if build.version >= start
        and not any(start < rewrite <= build.version for rewrite in recipe.rewritten_in)
        and build.has_cuda(asked.cuda)
        and pythons_for(build, asked)
        and is_possible(build, targets, constraints)
    ]
    if not later:
        return None
    gpus = {gpu for target in targets for gpu in target.gpus}
    nearest = min(
        later,
        key=lambda b: (any(needs_ptx_jit(b, gpu) for gpu in gpus), bool(b.spec.index), b.version),
    )
    if pinned:
        why = broken_rules(max(pinned, key=lambda build: build.version), targets, constraints)[0].message
    elif agreeing:
        why = f"{recipe.name} {start} has no build for CUDA {constraints.cuda}."
    else:
        why = f"The recipe lists no {recipe.name}{constraints.version}."
    moved = replace(
        constraints if nearest.version == start else _unpinned(constraints, recipe, typed),
        version=f"=={nearest.version}",
        cuda=asked.cuda,
        python=constraints.python if pythons_for(nearest, constraints) else asked.python,
    )
    return moved, Finding(
        "framework-moved",
        f"{why} The plan takes {nearest}, the nearest that runs there, in place of the project's pins. "
        "Packages that are compiled against it change too.",
        f"Check the project's results. To insist on the pin, pass --framework {recipe.name}=={start}.",
        severity="warning",
    )


def _unpinned(constraints: Constraints, recipe: Recipe, typed: Collection[str]) -> Constraints:
    """Return the constraints without the pins of CUDA wheels and of packages tied to the framework."""

    def is_old_toolchain(requirement: str) -> bool:
        name = package_name(requirement)
        return name in toolchain_packages() and "==" in requirement and name not in typed

    def loosened(requirement: str) -> str:
        name = package_name(requirement)
        if "@" in requirement or name in typed or not moves_with(name, recipe):
            return requirement
        return re.sub(r"^([^<>=!~;]*)[^;]*", r"\1", requirement)

    return replace(
        constraints,
        pip=tuple(loosened(text) for text in constraints.pip if not is_old_toolchain(text)),
        pip_constraints=tuple(
            loosened(text) for text in constraints.pip_constraints if not is_old_toolchain(text)
        ),
        conda_or_pip=tuple((conda, loosened(pip)) for conda, pip in constraints.conda_or_pip),
    )


def moves_with(name: str, recipe: Recipe) -> bool:
    """Return whether a package is built for one release of the framework, and so must change with it."""
    own = (*recipe.packages, *recipe.companions)
    extension = find_extension(name)
    is_tied = extension is not None and extension.framework in own and extension.tie != "jit"
    return is_tied or name in own or name in history().built_against_framework


def limit_other_frameworks(
    recipes: Sequence[Recipe], targets: tuple[Target, ...], constraints: Constraints
) -> Iterator[str]:
    """Yield an upper limit for each of these frameworks whose newest releases do not run on the targets."""
    for recipe in recipes:
        name = recipe.packages[0] if recipe.packages else None
        lines = (*constraints.pip, *(pip for _, pip in constraints.conda_or_pip))
        if not (ranges := [specifier_of(line) for line in lines if package_name(line) == name]):
            continue
        wanted = [
            build
            for build in builds_of(recipe, {target.machine for target in targets})
            if not build.spec.index and all(allows(one, build.version) for one in ranges)
        ]
        running = [build.version for build in wanted if is_possible(build, targets, Constraints())]
        if running and max(running) < max(build.version for build in wanted):
            yield f"{name}<={max(running)}"

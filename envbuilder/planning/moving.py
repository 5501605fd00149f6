"""Move a project's pinned framework forward to the nearest release that runs on the target."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from envbuilder.compat.extensions import find_extension
from envbuilder.compat.hardware import Target
from envbuilder.compat.history import history, toolchain_packages
from envbuilder.compat.versions import Version
from envbuilder.core.findings import Finding
from envbuilder.planning.apply_rules import broken_rules, is_possible, needs_ptx_jit
from envbuilder.planning.builds import Build, builds_of
from envbuilder.planning.constraints import (
    Constraints,
    allows,
    conflicting_pins,
    machines_of,
    package_name,
    pythons_for,
)
from envbuilder.planning.recipes import Recipe


def moves_with(name: str, recipe: Recipe) -> bool:
    """Whether a package is built for one release of the framework, and so has to move with it."""
    own = (*recipe.packages, *recipe.companions)
    extension = find_extension(name)
    is_tied = extension is not None and extension.framework in own and extension.tie != "jit"
    return is_tied or name in own or name in history().built_against_framework


def move_forward(
    recipe: Recipe, targets: tuple[Target, ...], constraints: Constraints, asked: Constraints
) -> tuple[Constraints, Finding] | None:
    """Return constraints for the nearest build that runs, if none that the project pins does, and a warning.

    `asked` are the user's own options, which never move. None means that the pins stand or are refused.
    """
    if asked.version or not targets:
        return None
    builds = list(builds_of(recipe, machines_of(targets, constraints)))
    of_version = [build for build in builds if allows(constraints.version, build.version)]
    agreeing = [b for b in of_version if pythons_for(b, constraints) and not conflicting_pins(b, constraints)]
    pinned = [build for build in agreeing if _has_cuda(build, constraints.cuda)]
    if (of_version and not agreeing) or any(is_possible(build, targets, constraints) for build in pinned):
        return None  # the pins disagree with each other, or they run
    if not (start := _newest(pinned or agreeing, constraints)):
        return None
    later = [
        build
        for build in builds
        if build.version >= start
        and not any(start < rewrite <= build.version for rewrite in recipe.rewritten_in)
        and _has_cuda(build, asked.cuda)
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
        constraints if nearest.version == start else _unpinned(constraints, recipe),
        version=f"=={nearest.version}",
        cuda=asked.cuda,
        python=constraints.python if pythons_for(nearest, constraints) else asked.python,
    )
    return moved, Finding(
        "framework-moved",
        f"{why} The plan takes {nearest}, the nearest that runs there, in place of the project's pins. "
        "What is compiled against it moves too.",
        f"Check the project's results. To insist on the pin, pass --framework {recipe.name}=={start}.",
        severity="warning",
    )


def _has_cuda(build: Build, cuda: Version | None) -> bool:
    return not cuda or bool(build.cuda and build.cuda.is_in(cuda))


def _newest(builds: Sequence[Build], constraints: Constraints) -> Version | None:
    """Return the newest of the builds' versions or, with no build, the version that the pin names."""
    number = re.search(r"[0-9]{1,9}(\.[0-9]{1,9}){0,4}", constraints.version)
    return max((build.version for build in builds), default=Version(number[0]) if number else None)


def _unpinned(constraints: Constraints, recipe: Recipe) -> Constraints:
    """Return the constraints without the versions of what moves with the framework, or its CUDA wheels."""

    def is_old_toolchain(requirement: str) -> bool:
        return package_name(requirement) in toolchain_packages() and "==" in requirement

    def loosened(requirement: str) -> str:
        if "@" in requirement or not moves_with(package_name(requirement), recipe):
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


def limit_other_frameworks(
    recipes: Sequence[Recipe], targets: tuple[Target, ...], constraints: Constraints
) -> Iterator[str]:
    """Yield an upper limit for each of these frameworks whose newest releases would not run there."""
    from packaging.requirements import Requirement

    for recipe in recipes:
        name = recipe.packages[0] if recipe.packages else None
        lines = (*constraints.pip, *(pip for _, pip in constraints.conda_or_pip))
        if not (ranges := [str(Requirement(line).specifier) for line in lines if package_name(line) == name]):
            continue
        wanted = [
            build
            for build in builds_of(recipe, {target.machine for target in targets})
            if not build.spec.index and all(allows(one, build.version) for one in ranges)
        ]
        running = [build.version for build in wanted if is_possible(build, targets, Constraints())]
        if running and max(running) < max(build.version for build in wanted):
            yield f"{name}<={max(running)}"

"""Decide on a recipe's variables that help an old driver, but that break something on a new GPU."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from envbuilder.compat.hardware import Sm, Target
from envbuilder.core.findings import Finding
from envbuilder.planning.builds import Build
from envbuilder.planning.recipes import OldDriverVariable


def variables_left_out(build: Build, targets: Sequence[Target], archs: Iterable[Sm]) -> set[str]:
    """Return the variables that no target's driver needs, or that would harm one of the architectures."""
    unneeded = {
        row.name
        for row in _rows(build)
        if targets and all(target.driver.version.reaches(row.driver_before) for target in targets)
    }
    return unneeded | harmful_variables(build, archs)


def harmful_variables(build: Build, archs: Iterable[Sm]) -> set[str]:
    return {row.name for sm in archs for row in _rows(build) if row.breaks_from_sm <= sm}


def variable_warnings(build: Build, variables: Collection[str], target: Target) -> Iterator[Finding]:
    """Warn if an environment with these variables lacks one that the target needs, or has a harmful one."""
    for row in _rows(build):
        harmed = [gpu for gpu in target.gpus if row.breaks_from_sm <= gpu.sm]
        if row.name in variables and harmed:
            message = f"On the {harmed[0]}, {build} {row.effect}, because {row.name} is set."
            fix = "Lock again, naming this machine with --gpu or --host."
        elif row.name not in variables and not target.driver.version.reaches(row.driver_before):
            message = f"On driver {target.driver}, {build} {row.effect}, because {row.name} is not set."
            fix = f"Upgrade the driver to {row.driver_before} or newer"
            fix += "." if harmed else f", or lock for it with no GPU of SM {row.breaks_from_sm} or later."
        else:
            continue
        yield Finding("known-fault", message, fix, (row.source,), "warning")


def _rows(build: Build) -> Iterator[OldDriverVariable]:
    return (row for row in build.recipe.old_driver_env if row.name in build.spec.env)

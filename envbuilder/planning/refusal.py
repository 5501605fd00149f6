"""Explain why no build fits, and name the smallest change that would work."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.compat.hardware import Driver, Gpu, Target
from envbuilder.compat.rules import code_runs_on_gpu, upgrade_advice
from envbuilder.compat.versions import Version
from envbuilder.core.findings import Finding
from envbuilder.planning.apply_rules import (
    broken_rules,
    gpu_rules,
    is_possible,
    lowest_driver,
    nvcc_can_be_locked,
)
from envbuilder.planning.builds import Build
from envbuilder.planning.constraints import Constraints, machines_of, pythons_for


class Refusal(Struct, frozen=True, kw_only=True):
    framework: str
    findings: tuple[Finding, ...]
    min_driver: Version | None = None  # the lowest driver that gives a plan
    nearest_version: Version | None = None  # the nearest version that has a plan, if the user pinned another
    fitting_requirement: str | None = None  # it could replace the pin that was refused


def refuse(
    wanted: Sequence[Build], others: Sequence[Build], targets: tuple[Target, ...], constraints: Constraints
) -> Refusal:
    """Explain a refusal. `wanted` meet the constraints, best first; `others` are the other builds."""
    drivers = [(driver, build) for build in wanted if (driver := _driver_for(build, targets, constraints))]
    any_gcc = replace(constraints, gcc=None)
    if closest := next((build for build in wanted if is_possible(build, targets, any_gcc)), None):
        min_driver = None  # another gcc is a smaller change than another driver
    elif drivers:
        min_driver, closest = min(drivers, key=lambda pair: pair[0])
    else:
        min_driver = None
        closest = min(wanted, key=lambda build: len(broken_rules(build, targets, constraints)))
    first, *rest = broken_rules(closest, targets, constraints)
    nearest = nearest_possible(closest.version, others, targets, constraints)

    remedies = []
    if min_driver and first.cause == "driver-dropped-gpu":
        remedies.append(first.fix)  # the last supported branch is a smaller change than the lowest
    elif min_driver:
        oldest = min((gpu for target in targets for gpu in target.gpus), key=lambda gpu: gpu.sm)
        remedies.append(
            f"The lowest driver that works is {min_driver}, for {closest}; {upgrade_advice(oldest)}."
        )
    if first.cause == "compiler-unsupported":  # only --gcc causes it, and another gcc is the smallest change
        remedies.append(f"{first.fix} To insist, pass --allow {first.cause}.")
    elif nearest:
        remedies.append(suggest(nearest, constraints))
    if not remedies and _is_about_platform(first, closest):
        remedies = [*_listed_for_targets((*wanted, *others), closest, targets, constraints), first.fix]
    elif not remedies:
        if closest.recipe.limit and _no_build_has_code((*wanted, *others), targets):
            remedies.append(closest.recipe.limit)
        remedies.append(f"No driver and no other listed build of {closest.recipe.name} would help.")
        remedies += [fault.fix for fault in closest.recipe.known_faults if fault.fix == first.fix]
    # Each rule's own fix, such as "use another CUDA", is replaced: no listed build allows it.
    fix = " ".join(remedies)
    return Refusal(
        framework=closest.recipe.name,
        findings=tuple(replace(finding, fix=fix) for finding in (first, *rest)),
        min_driver=min_driver,
        nearest_version=nearest.version if nearest else None,
    )


def _is_about_platform(finding: Finding, build: Build) -> bool:
    return finding.cause == "cpu-unsupported" or finding == nvcc_can_be_locked(build.platform)


def _listed_for_targets(
    builds: Sequence[Build], closest: Build, targets: tuple[Target, ...], constraints: Constraints
) -> list[str]:
    """If the closest build is for another processor, return a sentence that names the oldest suitable one."""
    machines = machines_of(targets, constraints)
    own = [build for build in builds if {build.platform.machine} == machines != {closest.platform.machine}]
    if not own:
        return []
    oldest = min(own, key=lambda build: build.version)
    return [f"The oldest that is listed for that processor is {oldest}."]


def suggest(build: Build, constraints: Constraints) -> str:
    """Return a sentence that gives the command-line options for this build."""
    options = [f"--framework {build.recipe.name}=={build.version}"]
    if not pythons_for(build, constraints):
        options.append(f"--python {min(build.spec.python or ())}")
    if constraints.cuda and build.cuda and not build.cuda.is_in(constraints.cuda):
        options.append(f"--cuda {build.cuda}")
    return f"The nearest build that runs there is {build}: pass {' '.join(options)}."


def _no_build_has_code(builds: Sequence[Build], targets: tuple[Target, ...]) -> bool:
    """Return whether the targets have a GPU that no build of the recipe has code for."""

    def has_code(build: Build, gpu: Gpu) -> bool:
        code = build.spec.code
        return not (code_runs_on_gpu("", code, gpu) if code else any(gpu_rules(build, gpu)))

    return any(not any(has_code(b, gpu) for b in builds) for target in targets for gpu in target.gpus)


def _driver_for(build: Build, targets: tuple[Target, ...], constraints: Constraints) -> Version | None:
    """Return the lowest driver that the failing hosts need for this build, or None if no driver helps."""
    needed = []
    for target in targets:
        if not is_possible(build, (target,), constraints):
            windows = target.driver.windows
            driver = Driver(lowest_driver(build, target.gpus, windows=windows), windows)
            if not is_possible(build, (replace(target, driver=driver),), constraints):
                return None
            needed.append(driver.version)
    return max(needed, default=None)


def nearest_possible(
    version: Version, builds: Sequence[Build], targets: tuple[Target, ...], constraints: Constraints
) -> Build | None:
    """Return the newest build that fits, from the series that is nearest to `version`."""
    known = sorted({_series(version), *(_series(build.version) for build in builds)})
    possible = [build for build in builds if is_possible(build, targets, constraints)]

    def distance(build: Build) -> tuple[bool, int]:
        steps = abs(known.index(_series(build.version)) - known.index(_series(version)))
        return build.version.cut(2) != version.cut(2), steps

    if (nearest := min(possible, key=distance, default=None)) is None:
        return None
    patches = (build for build in possible if _series(build.version) == _series(nearest.version))
    return max(patches, key=lambda build: build.version)


def _series(version: Version) -> Version:
    """Return the version without its patch level. The series of 0.4.26 and 1.3.9.14 have three parts."""
    return version.cut(3 if version.major == 0 or len(version.parts) > 3 else 2)

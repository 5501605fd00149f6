"""Suggest the next command: one that builds an environment without the fault, or one that finds out more."""

import shlex
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.compat.extensions import find_extension, needs_nvcc
from envbuilder.compat.gpu_names import find_gpu
from envbuilder.compat.hardware import Driver, Gpu, Target
from envbuilder.compat.toolkits import toolkits
from envbuilder.core.causes import causes
from envbuilder.core.errors import IncompatibleError, InputError
from envbuilder.diagnosis.case import Case, Diagnosis
from envbuilder.diagnosis.wheel_names import is_searchable
from envbuilder.host.targets import implied_machine, parse_driver
from envbuilder.model.platform import X86_64
from envbuilder.planning.apply_rules import needs_ptx_jit
from envbuilder.planning.constraints import Constraints, parse_range
from envbuilder.planning.plan import Plan
from envbuilder.planning.planner import make_plan, possible_plans
from envbuilder.planning.recipes import Recipe, find_recipe
from envbuilder.planning.refusal import Refusal

_FIXED_BY_REINSTALLING = ("extension-abi-mismatch", "cpu-only-build", "arch-not-in-build")


class NextStep(Struct, frozen=True):
    message: str
    command: str | None = None


_DETECT = NextStep(
    "To see that machine's driver, GPUs and container support, run there:", "envbuilder detect"
)
_DIAGNOSE_HERE = NextStep(
    "To add the driver, the GPUs and the installed packages, run on that machine, in the same environment:",
    "envbuilder diagnose --here LOG",
)
_SEARCH = NextStep("To find the releases that have it, run:", "envbuilder diagnose --search LOG")
_SMOKE = NextStep("To find the first thing that fails on the GPU, run:", "envbuilder smoke --local")


def next_step(diagnosis: Diagnosis, *, here: bool = False, searched: bool = False) -> NextStep | None:
    """Return the command to run next, if any. The flags say whether --here and --search were given."""
    if not diagnosis.findings:
        return None if not diagnosis.unexplained else _SMOKE if here else _DIAGNOSE_HERE
    if failure := diagnosis.failure:
        return _SEARCH if is_searchable(failure) and failure.suspects and not searched else None
    if diagnosis.findings[0].cause == "package-conflict":  # the GPU and the driver have no part in it
        return None
    case, facts = diagnosis.case, diagnosis.facts
    recipe = find_recipe(facts.framework.name) if facts.framework else None
    if recipe is None or (here and not (facts.gpus and facts.driver)):
        return None if here else _DETECT
    if facts.gpus and facts.host.driver:
        return _build_step(diagnosis.findings[0].cause, case, recipe, parse_driver(str(facts.host.driver)))
    any_driver = Target(Driver(toolkits()[-1].paired.driver), facts.gpus, facts.machine)
    if any_driver.machine != X86_64.machine and not any(possible_plans(recipe, [any_driver], Constraints())):
        return NextStep(f"envbuilder has no build of {recipe.name} for this {any_driver.machine} host.")
    lacking = " or ".join(["GPU"] * (not facts.gpus) + ["driver"] * (facts.host.driver is None))
    return NextStep(
        f"The log does not show the {lacking}. To see what fits, run on that machine:",
        f"envbuilder plan --framework {recipe.name}",
    )


def _build_step(cause: str, case: Case, recipe: Recipe, driver: Driver) -> NextStep:
    """Return the `build` command for the host, or the driver that it needs first, or why there is none."""
    target = Target(driver, case.facts.gpus, case.facts.machine)
    if found := _build_command(cause, case, recipe, target):
        plan, command = found
        version = case.facts.version
        lead = "For" if causes()[cause].rebuild else "Once that is fixed, for"
        kept = version is None or plan.build.version.is_in(version)
        instead = "" if kept else f"; there is no plan for {version} on this host"
        return NextStep(
            f"{lead} an environment that fits ({recipe.name} {plan.stack.version}{instead}):", command
        )
    answer = make_plan(recipe, [target])
    newer = [toolkit.paired.driver for toolkit in toolkits() if toolkit.paired.driver > driver.version]
    for upgrade in filter(None, [answer.min_driver] if isinstance(answer, Refusal) else sorted(newer)):
        if found := _build_command(cause, case, recipe, replace(target, driver=parse_driver(str(upgrade)))):
            return NextStep(
                f"No build of {recipe.name} that envbuilder can make works on driver {driver}. "
                f"Upgrade to {upgrade} or newer first, then:",
                found[1],
            )
    if isinstance(answer, Plan):
        return NextStep(f"envbuilder has no build of {recipe.name} for this host that avoids the fault.")
    reason = answer.findings[0]
    return NextStep(f"envbuilder has no build of {recipe.name} for this host. {reason.message} {reason.fix}")


def _build_command(cause: str, case: Case, recipe: Recipe, target: Target) -> tuple[Plan, str] | None:
    """Return the best plan that avoids the fault, and the shortest command that leads to it."""
    package = case.package if cause in _FIXED_BY_REINSTALLING else None
    extras = (package,) if package and find_extension(package) else ()
    wanted = Constraints(pip=extras, nvcc=any(map(needs_nvcc, extras)))
    plan = next(plans_avoiding(cause, case, recipe, target, wanted), None)
    if plan is None:
        return None
    words = ["--framework", recipe.name]
    if plan.constraints.version:
        words[-1] += f"=={case.facts.version}"
    unaided = make_plan(recipe, [target], plan.constraints)
    if not isinstance(unaided, Plan) or unaided.build != plan.build:
        words[-1] = f"{recipe.name}=={plan.stack.version}"
        words += ["--cuda", str(plan.stack.cuda)] if plan.stack.cuda else []
    words += [word for extra in extras for word in ("--with", extra)]
    gpus = list(dict.fromkeys(map(_gpu_argument, target.gpus)))
    words += [word for gpu in gpus for word in ("--gpu", gpu)]
    words += ["--driver", str(target.driver)]
    if (implied_machine(list(map(find_gpu, gpus))) or X86_64.machine) != target.machine:
        words += ["--machine", target.machine]
    return plan, shlex.join(["envbuilder", "build", *words])


def plans_avoiding(
    cause: str, case: Case, recipe: Recipe, target: Target, base: Constraints
) -> Iterator[Plan]:
    """Yield the plans that do not have the fault, starting with those for the log's framework version."""
    version = case.facts.version
    for wanted in dict.fromkeys([parse_range(str(version), recipe.name) if version else "", ""]):
        try:
            plans = possible_plans(recipe, [target], replace(base, version=wanted))
            yield from (plan for plan in plans if _avoids(cause, case, plan, target))
        except (InputError, IncompatibleError):
            if not wanted:  # otherwise the recipe does not list the log's version
                raise


def _avoids(cause: str, case: Case, plan: Plan, target: Target) -> bool:
    """Return whether a plan avoids a fault that the planner's rules alone would allow."""
    build, facts = plan.build, case.facts
    if build.toolkit and (cause == "driver-too-old" and "ptx-refused" in case.tags):
        # Minor-version compatibility does not cover PTX.
        return build.toolkit.paired.is_met_by(target.driver)
    if cause == "arch-not-in-build" and "gpu-covered" not in case.tags:
        is_the_failing_build = build.version == facts.version and build.toolkit == facts.runtime
        on_ptx = any(needs_ptx_jit(build, gpu) for gpu in target.gpus)
        return not (is_the_failing_build or on_ptx)
    return True


def _gpu_argument(gpu: Gpu) -> str:
    """Return the value for --gpu: the name if it determines the compute capability, or else `sm_NN`."""
    with suppress(InputError):
        if gpu.name and not gpu.name.endswith("...") and find_gpu(gpu.name).sm == gpu.sm:
            return gpu.name
    return f"sm_{gpu.sm.digits}"

"""What to do next: the build command that the planner accepts, or how to find out."""

import shlex

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.compat.extensions import find_extension
from envbuilder.compat.hardware import Driver, Target
from envbuilder.compat.toolkits import toolkits
from envbuilder.core.causes import causes
from envbuilder.diagnosis.case import Case
from envbuilder.diagnosis.fixes import (
    gpu_arguments,
    machine_implied_by,
    machine_of,
    plans_avoiding,
    recipe_of,
)
from envbuilder.diagnosis.scoring import Diagnosis
from envbuilder.host.targets import parse_driver
from envbuilder.model.platform import X86_64
from envbuilder.planning.constraints import Constraints
from envbuilder.planning.plan import Plan
from envbuilder.planning.planner import make_plan, possible_plans
from envbuilder.planning.recipes import Recipe
from envbuilder.planning.refusal import Refusal


class NextStep(Struct, frozen=True):
    message: str
    command: str | None = None


_CURED_WITH_THE_PACKAGE = ("extension-abi-mismatch", "cpu-only-build", "arch-not-in-build")
_DETECT = NextStep(
    "To see that machine's driver, GPUs and container support, run there:", "envbuilder detect"
)
_LOOK_HERE = NextStep(
    "To add the driver, the GPUs and the installed packages, run on that machine, in the same environment:",
    "envbuilder diagnose --here LOG",
)
_SMOKE = NextStep("To find the first thing that fails on the GPU, run:", "envbuilder smoke --local")


def next_step(diagnosis: Diagnosis, *, here: bool = False) -> NextStep | None:
    """Return the command to run next, or None where nothing is wrong. `here`: this machine was checked."""
    if not diagnosis.findings:
        return None if not diagnosis.unexplained else _SMOKE if here else _LOOK_HERE
    case, facts = diagnosis.case, diagnosis.facts
    recipe = recipe_of(case)
    if recipe is None or (here and not (facts.gpus and facts.driver)):
        return None if here else _DETECT
    if facts.gpus and facts.host.driver:
        return _build_step(diagnosis.findings[0].cause, case, recipe, parse_driver(str(facts.host.driver)))
    any_driver = Target(Driver(toolkits()[-1].paired.driver), facts.gpus, machine_of(case))
    if any_driver.machine != X86_64.machine and not any(possible_plans(recipe, [any_driver], Constraints())):
        return NextStep(f"envbuilder has no build of {recipe.name} for this {any_driver.machine} host.")
    lacking = " or ".join(["GPU"] * (not facts.gpus) + ["driver"] * (facts.host.driver is None))
    return NextStep(
        f"The log does not show the {lacking}. To see what fits, run on that machine:",
        f"envbuilder plan --framework {recipe.name}",
    )


def _build_step(cause: str, case: Case, recipe: Recipe, driver: Driver) -> NextStep:
    target = Target(driver, case.facts.gpus, machine_of(case))
    if found := _build_command(cause, case, recipe, target):
        plan, command = found
        version = case.facts.version
        lead = "For" if causes()[cause].rebuild else "Once that is put right, for"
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
    return _no_build(recipe, answer)


def _no_build(recipe: Recipe, answer: Plan | Refusal) -> NextStep:
    if isinstance(answer, Plan):
        return NextStep(f"envbuilder has no build of {recipe.name} for this host that avoids the fault.")
    reason = answer.findings[0]
    return NextStep(f"envbuilder has no build of {recipe.name} for this host. {reason.message} {reason.fix}")


def _build_command(cause: str, case: Case, recipe: Recipe, target: Target) -> tuple[Plan, str] | None:
    """Return the best plan that avoids the fault, and the shortest command that leads to it."""
    extras = (
        (case.package,)
        if case.package and cause in _CURED_WITH_THE_PACKAGE and find_extension(case.package)
        else ()
    )
    base = Constraints(pip=extras)
    plan = next(plans_avoiding(cause, case, recipe, [target], base), None)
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
    words += [word for gpu in gpu_arguments(target.gpus) for word in ("--gpu", gpu)]
    words += ["--driver", str(target.driver)]
    if machine_implied_by(target.gpus) != target.machine:
        words += ["--machine", target.machine]
    return plan, shlex.join(["envbuilder", "build", *words])

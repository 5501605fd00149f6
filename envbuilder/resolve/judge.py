"""Check whether an existing lock runs on other machines, for `plan --locked`."""

from collections.abc import Iterator, Sequence

from envbuilder.compat import rules
from envbuilder.compat.hardware import Gpu, GpuCode, Target, listed
from envbuilder.compat.toolkits import find_toolkit
from envbuilder.core.findings import Finding
from envbuilder.model.lock import Lock
from envbuilder.planning.apply_rules import broken_rules
from envbuilder.planning.builds import Build, builds_of
from envbuilder.planning.constraints import Constraints
from envbuilder.planning.plan import target_warnings
from envbuilder.planning.recipes import Recipe

_LOCK_AGAIN = "Lock again, naming this machine beside the others with --gpu or --host."


def judge_lock(lock: Lock, recipe: Recipe | None, targets: Sequence[Target]) -> tuple[Finding, ...]:
    """Return the errors of the lock on these targets or, if there are none, the warnings.

    Without the lock's recipe, only the GPUs that the lock was planned for can pass.
    """
    stack = lock.stack
    builds = builds_of(recipe, [lock.machine]) if recipe else ()
    own = stack.version, stack.cuda, stack.cudnn, lock.platform
    build = next((b for b in builds if (str(b.version), b.cuda, b.cudnn, b.platform) == own), None)
    findings: list[Finding | None] = []
    for target in targets:
        if target.machine != lock.machine:
            message = f"The lock is for {lock.machine} processors; {target.name} is {target.machine}."
            findings.append(
                Finding(
                    "cpu-unsupported",
                    message,
                    f"In another folder, run `envbuilder lock --machine {target.machine}`.",
                )
            )
            continue
        if build:
            findings += broken_rules(build, [target], Constraints(nvcc=stack.nvcc is not None))
            findings += target_warnings(build, stack, (target,))
        else:
            findings += _rules_without_recipe(lock, target)
        for gpu in target.gpus:
            if not GpuCode(stack.archs, ()).has_sass_for(gpu.sm):
                findings.append(_other_gpu(lock, build, gpu))
    found = list(dict.fromkeys(filter(None, findings)))
    return tuple([finding for finding in found if finding.severity == "error"] or found)


def _rules_without_recipe(lock: Lock, target: Target) -> Iterator[Finding | None]:
    stack = lock.stack
    if toolkit := stack.cuda and find_toolkit(stack.cuda):
        yield rules.driver_runs_toolkit(target.driver, toolkit)
    yield rules.driver_reaches(target.driver, stack.min_driver, f"{stack.framework} {stack.version}")
    yield from (rules.driver_supports_gpu(target.driver, gpu) for gpu in target.gpus)
    for cause in lock.request.allow if lock.request else ():
        yield Finding(
            "incompatible",
            f"The lock was made with --allow {cause}, and without its recipe that rule cannot be judged.",
            "Pass the recipe's folder with --recipes.",
        )


def _other_gpu(lock: Lock, build: Build | None, gpu: Gpu) -> Finding | None:
    """Return what is wrong, if anything, with a GPU that the lock was not planned for."""
    stack = lock.stack
    planned = f"The lock was planned for SM {listed(stack.archs)}, not for the {gpu}"
    if build is None:
        message = f"{planned}, and no recipe here says what else {stack.framework} {stack.version} runs on."
        return Finding("arch-not-in-build", message, f"Pass its recipe with --recipes. {_LOCK_AGAIN}")
    if not stack.nvcc:
        return None
    compiled = [package.name for package in lock.project.packages if package.build_env]
    compiled += [package.path for package in lock.local.packages]
    if build.recipe.default.archs:  # the recipe compiles the framework itself
        compiled.append(stack.framework)
    if compiled:
        message = f"{planned}, and any CUDA code in {', '.join(compiled)} is compiled for those alone."
        return Finding("arch-not-in-build", message, _LOCK_AGAIN)
    message = f"{planned}. The framework runs there, but nvcc compiles for those unless it is told otherwise."
    return Finding("arch-not-in-build", message, _LOCK_AGAIN, severity="warning")

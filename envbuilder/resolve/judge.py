"""Check whether the project's existing lock runs on other machines, for `plan --locked`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from envbuilder.compat import rules
from envbuilder.compat.hardware import Gpu, GpuCode, Target, listed
from envbuilder.compat.toolkits import find_toolkit
from envbuilder.core.errors import InputError
from envbuilder.core.findings import Finding, by_severity
from envbuilder.core.paths import in_project, lock_path, user_path
from envbuilder.model.lock import Lock
from envbuilder.model.request import Request, option_name
from envbuilder.planning.apply_rules import broken_rules
from envbuilder.planning.builds import Build, builds_of
from envbuilder.planning.constraints import Constraints
from envbuilder.planning.plan import target_warnings
from envbuilder.planning.recipes import Recipe, find_recipe, load_recipes
from envbuilder.project.gpu_packages import judge_packages
from envbuilder.resolve.options import as_typed
from envbuilder.resolve.targets import resolve_targets
from envbuilder.workspace import Workspace


def judge_existing_lock(typed: Request, workspace: Workspace) -> tuple[Finding, ...]:
    """Return what stands in the way of running the project's lock on the targets that the options name."""
    if choices := typed.given().keys() - {"gpu", "driver", "host", "devices", "machine", "recipes"}:
        raise InputError(
            f"--locked judges {lock_path()} as it is, so --{option_name(min(choices))} cannot be chosen.",
            "Drop --locked, or that option.",
        )
    saved = as_typed(workspace.settings.request) if workspace.settings else Request()
    lock, request = workspace.required_lock(), saved.overridden_by(typed)
    if not (targets := resolve_targets(request)):
        raise InputError("There is no GPU here to judge the lock for.", "Pass --gpu and --driver, or --host.")
    recorded = (in_project(user_path(name)) for name in (lock.request or Request()).recipes)
    folders = request.recipes or [str(folder) for folder in recorded if folder.is_dir()]
    recipe, recipes = None, load_recipes()
    with suppress(InputError):  # A lock builds without its recipe, so it can be judged without one too.
        recipe = find_recipe(lock.stack.framework, map(user_path, folders))
        recipes = load_recipes(map(user_path, folders))
    findings = judge_lock(lock, recipe, targets)
    if same_processor := [target for target in targets if target.machine == lock.machine]:
        findings = by_severity(findings + judge_packages(lock, list(recipes.values()), same_processor))
    return findings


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
                Finding("cpu-unsupported", message, "Lock again for that machine, in another folder.")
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

"""Answer `plan --locked`: whether the project's existing lock runs on a target."""

from contextlib import suppress

from envbuilder.core.errors import InputError
from envbuilder.core.findings import Finding, by_severity
from envbuilder.core.paths import in_project, lock_path, user_path
from envbuilder.model.request import Request, option_name
from envbuilder.planning.locked import judge_lock
from envbuilder.planning.recipes import find_recipe, load_recipes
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

"""`plan --locked`: whether the existing lock runs on a target."""

from contextlib import suppress

from envbuilder.api._plan import PlanResult, stack_fields
from envbuilder.api._targets import resolve_targets
from envbuilder.core.errors import InputError
from envbuilder.core.findings import by_severity
from envbuilder.core.paths import in_project, user_path
from envbuilder.model.lockfile import LOCK_FILE, required_lock
from envbuilder.model.request import Request, option_name
from envbuilder.planning.locked import judge_lock
from envbuilder.planning.recipes import find_recipe, load_recipes
from envbuilder.project.locked_packages import judge_packages


def plan_locked(given: Request, saved: Request | None) -> PlanResult:
    if choices := given.given().keys() - {"gpu", "driver", "host", "devices", "machine", "recipes"}:
        raise InputError(
            f"--locked judges {LOCK_FILE} as it is, so --{option_name(min(choices))} cannot be chosen.",
            "Drop --locked, or that option.",
        )
    lock, request = required_lock(), (saved or Request()).overridden_by(given)
    if not (targets := resolve_targets(request)):
        raise InputError("There is no GPU here to judge the lock for.", "Pass --gpu and --driver, or --host.")
    recorded = (in_project(user_path(name)) for name in (lock.request or Request()).recipes)
    folders = request.recipes or [str(folder) for folder in recorded if folder.is_dir()]
    recipe, recipes = None, load_recipes()
    with suppress(InputError):  # a lock builds without its recipe, so it must be judged without one too
        recipe = find_recipe(lock.stack.framework, map(user_path, folders))
        recipes = load_recipes(map(user_path, folders))
    findings = judge_lock(lock, recipe, targets)
    if same_processor := [target for target in targets if target.machine == lock.machine]:
        findings = by_severity(findings + judge_packages(lock, list(recipes.values()), same_processor))
    return PlanResult(
        ok=all(finding.severity != "error" for finding in findings),
        **stack_fields(lock.stack),
        machine=lock.machine,
        index=lock.python.index,
        as_of=lock.as_of,
        findings=findings,
    )

"""Bring the project's lock up to date with its request, changing as little as possible."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from envbuilder.compat.hardware import Target
from envbuilder.compat.versions import Version
from envbuilder.core.documents import to_plain
from envbuilder.core.errors import (
    EnvbuilderError,
    IncompatibleError,
    InputError,
)
from envbuilder.core.findings import Finding
from envbuilder.core.paths import in_project, lock_path, project_root, settings_path, user_path
from envbuilder.core.progress import Progress
from envbuilder.model.layout import DEFAULT_GLIBC
from envbuilder.model.lock import Checks, Lock, lock_digest
from envbuilder.model.request import Request
from envbuilder.planning.constraints import parse_framework
from envbuilder.planning.plan import Plan
from envbuilder.planning.planner import distinct_kinds
from envbuilder.planning.refusal import Refusal
from envbuilder.resolve import outdated
from envbuilder.resolve.base import base_for, rebased
from envbuilder.resolve.framework_option import lock_has, read_framework_option
from envbuilder.resolve.gpu_code import is_settled_for, judge_recorded_code, package_rows
from envbuilder.resolve.mode import LockMode
from envbuilder.resolve.newest import Newest, choose_newest
from envbuilder.resolve.options import as_saved, as_typed, combined, names_another_project
from envbuilder.resolve.request import BEST_ALLOWED, UNCHECKED, ResolvedRequest, read_request, targets_for
from envbuilder.resolve.summary import (
    describe_changes,
    lock_fields,
    plan_fields,
    summarise_changes,
    table_rows,
)
from envbuilder.resolve.undo import versions_to_keep
from envbuilder.workspace import Workspace


@dataclass(frozen=True)
class LockUpdate:
    """A lock that is ready and not yet saved."""

    lock: Lock
    previous: Lock | None
    warnings: tuple[Finding, ...]


def obtain_lock(typed: Request, mode: LockMode, workspace: Workspace) -> LockUpdate | Refusal:
    """Return the lock for the typed options and envbuilder.toml. With neither, use the lock's request."""
    with nullcontext() if mode.locked else workspace.changing_project():
        given, settings = as_saved(typed), workspace.settings
        previous = workspace.required_lock() if mode.locked else workspace.lock
        if previous and mode.locked:
            _check_nothing_is_chosen(previous, given, mode)
            return _as_it_is(previous, mode, workspace)
        if settings and (workspace.saved_request or given.given()):
            framework = settings.request.framework or (previous.stack.framework if previous else None)
            _check_same_project(given, replace(settings.request, framework=framework))
            return relock(combined(settings.request, given), mode, workspace)
        # --recipes alone says where the recipe of the lock's own request is now, and --as-of gives it a date.
        if previous and given.given().keys() <= {"recipes", "as_of"}:
            is_asked = mode.upgrade or mode.upgrade_packages or given.as_of is not None
            if not (
                is_asked or (previous.request and (given.recipes or outdated.has_edited_files(previous)))
            ):
                return _as_it_is(previous, mode, workspace)
            option = (
                "--upgrade-package" if mode.upgrade_packages else "--upgrade" if mode.upgrade else "--as-of"
            )
            request = outdated.recorded_request(previous, option).overridden_by(given)
            return _solve(request, previous.targets, mode, workspace)
        dropped = outdated.dropped_packages_warnings(previous, given) if previous else ()
        if previous:
            earlier = replace(previous.request or Request(), framework=previous.stack.framework)
            _check_same_project(given, earlier, drops_packages=bool(dropped))
        return _solve(given, targets_for(given, None), mode, workspace, dropped)


def relock(request: Request, mode: LockMode, workspace: Workspace) -> LockUpdate | Refusal:
    """Return the lock for a project's saved request."""
    return _solve(request, targets_for(request, workspace.lock), mode, workspace)


def bundled_lock(bundled: Lock, given: Request, mode: LockMode, workspace: Workspace) -> LockUpdate:
    """Return a bundle's lock, or the project's if that has the same packages. Any other lock is an error."""
    if mode.upgrade or given.given():
        raise InputError(
            "--bundle installs the bundle's lock, so nothing can be chosen.", "Drop the other options."
        )
    previous = workspace.lock
    if previous and lock_digest(replace(previous, base=bundled.base)) != lock_digest(bundled):
        raise InputError(
            f"{lock_path()} has other packages than the bundle's lock, and was left as it is.",
            "Move it away to take the bundle's, or build in another folder.",
            evidence=list(describe_changes(previous, bundled))[:10],
        )
    lock = previous or bundled
    if mode.needs_base and lock.base is None:
        lock = replace(lock, base=bundled.base)
    return LockUpdate(rebased(lock, mode, workspace), previous, ())


def check_lock(typed: Request, workspace: Workspace) -> LockUpdate:
    """Return the existing lock, with the reasons why it is out of date as its warnings."""
    given, settings = as_saved(typed), workspace.settings
    if not (lock := workspace.lock):
        raise IncompatibleError(
            f"There is no {lock_path()}.", "Run `envbuilder lock`.", cause=outdated.OUTDATED
        )
    request = combined(settings.request, given) if settings else given if given.given() else None
    if not settings and given.given() and given.given().keys() <= {"recipes", "as_of"}:
        request = outdated.recorded_request(lock, "--check").overridden_by(given)
    return LockUpdate(lock, lock, outdated.reasons_outdated(lock, request))


def _as_it_is(lock: Lock, mode: LockMode, workspace: Workspace) -> LockUpdate:
    warnings = outdated.outdated_warnings(lock, workspace.saved_request)
    workspace.progress.warn(warnings)
    return LockUpdate(rebased(lock, mode, workspace), lock, warnings)


def _solve(
    request: Request,
    targets: tuple[Target, ...],
    mode: LockMode,
    workspace: Workspace,
    warnings: tuple[Finding, ...] = (),
) -> LockUpdate | Refusal:
    """Plan the request, and run the solvers unless the existing lock was made for that plan."""
    previous, progress = workspace.lock, workspace.progress
    resolved = read_request(request, targets, previous, upgrade=mode.upgrade)
    best = resolved.answer()
    if resolved.awaits_pin_date and isinstance(best, Plan):
        from envbuilder.resolve.attempts import at_newest_pin

        resolved = at_newest_pin(resolved, workspace)
        best = resolved.answer()
    if isinstance(best, Refusal):
        return best
    written = workspace.settings.request if workspace.settings else None
    newest = choose_newest(
        request,
        resolved.recipe,
        previous,
        written,
        adding=mode.adding or Request(),
        upgrading=mode.upgrade_packages,
        upgrades_all=mode.upgrade,
    )
    if mode.upgrade and best.constraints.as_of:
        warnings += (_date_holds(request, written),)
    is_brief = previous is not None and mode.is_small_change  # The user has seen the plan and its notes.

    def warn(findings: tuple[Finding, ...]) -> None:
        progress.warn([finding for finding in findings if not is_brief or _is_news(finding)])

    kept = previous if previous and previous.platform == best.build.platform else None
    try:
        base = base_for(kept, best.build.platform, mode, workspace)
        glibc = min(filter(None, (mode.folder_glibc, base.glibc if base else DEFAULT_GLIBC)))
        staying = None if mode.upgrade else kept
        solved, taken, notes = _lock_plan(best, request, resolved, staying, glibc, newest, workspace)
    except EnvbuilderError:
        warn((*warnings, *(finding for finding in best.findings if finding.cause != UNCHECKED)))
        raise
    taken = resolved.as_locked(taken, solved)
    allowed = (replace(one, severity="warning") for one in judge_recorded_code(solved, resolved.targets))
    warnings += (*taken.findings, *notes, *allowed)
    # The packages may choose another build than the best, so the plan is shown only now that it is locked.
    if previous:
        is_known = is_brief and _chosen(previous) == _chosen(solved)
    else:  # `init` has shown the best plan
        is_known = bool(written) and mode.is_small_change and taken.stack == best.stack
        is_known = is_known and not solved.with_gpu_code()
    if not is_known:
        _show(taken, package_rows(solved, resolved.targets), progress)
    warn(warnings)
    new = replace(solved, base=base)
    if solved is not previous or previous.request:  # A format-1 lock that is up to date stays as it is.
        new = _with_request(new, request.fit_to_save(), resolved)
    if previous and previous.stack.framework == new.stack.framework:
        changes = summarise_changes(previous, new)
        for line in changes:
            progress.outcome(f"  {line}", line[0])
        if is_brief and not changes and not any(finding.cause == "held-back" for finding in warnings):
            names = ", ".join(mode.upgrade_packages)
            progress.step(f"There is no later release of {names}." if names else "No package has changed.")
    late = resolved.review(new)
    warn(late)
    return LockUpdate(new, previous, warnings + late)


def _lock_plan(
    best: Plan,
    request: Request,
    resolved: ResolvedRequest,
    kept: Lock | None,
    glibc: Version,
    newest: Newest,
    workspace: Workspace,
) -> tuple[Lock, Plan, tuple[Finding, ...]]:
    """Return the lock, its plan and the solvers' notes. The `kept` lock is reused or extended if it fits."""
    if kept and kept.glibc <= glibc and is_settled_for(kept, resolved.targets, resolved.constraints.allow):
        is_moving = newest.moving or newest.moving_conda or newest.moves_framework
        if not is_moving and outdated.is_made_for(kept, best, request):
            return kept, best, ()
        if extended := _extended(kept, best, newest, glibc, workspace):
            return _with_dates(extended, best, resolved, newest), best, ()
    # rattler and requests are slow to import, and a lock that is up to date needs neither.
    from envbuilder.resolve.attempts import lock_request

    staying = versions_to_keep(kept, request) if kept else None
    solved, taken, notes = lock_request(resolved, glibc, staying, newest, workspace)
    return _with_dates(solved, taken, resolved, newest), _compared_with(best, taken, newest), notes


def _compared_with(best: Plan, taken: Plan, newest: Newest) -> Plan:
    """Return the plan that was locked, with its own reason if it is not the best."""
    if (taken.stack, taken.constraints.as_of) == (best.stack, best.constraints.as_of):
        return taken
    # If the framework is to move, the user has asked for one that is newer than the date.
    findings = (f for f in taken.findings if not newest.moves_framework or f.cause != "framework-moved")
    return replace(taken, reasons=taken.reasons | {"framework": BEST_ALLOWED}, findings=tuple(findings))


def _chosen(lock: Lock) -> object:
    """Return what the plan's table says of a lock."""
    return lock_fields(lock), {name: package.version for name, package in lock.with_gpu_code().items()}


def _extended(lock: Lock, plan: Plan, newest: Newest, glibc: Version, workspace: Workspace) -> Lock | None:
    """Return the lock with the packages of `add`, if they fit beside the locked ones."""
    if not newest.moving or newest.is_upgrade:
        return None
    from envbuilder.resolve.extend import extend_lock  # imports requests

    return extend_lock(lock, plan, newest.moving, glibc, workspace)


def _with_dates(lock: Lock, plan: Plan, resolved: ResolvedRequest, newest: Newest) -> Lock:
    """Return the lock with its date, and with the packages to which that date does not apply."""
    day, names = plan.constraints.as_of, lock.package_names() | {lock.stack.framework}
    return replace(
        lock,
        as_of=to_plain(day),
        undated=tuple(sorted(newest.recorded & names)) if day else (),
        left_date=to_plain(resolved.dates[0].left) if resolved.dates else None,
    )


def _date_holds(request: Request, written: Request | None) -> Finding:
    """Return the warning that --upgrade stays at a date that the user has given."""
    if written and written.as_of == request.as_of:
        origin, fix = str(settings_path()), f"delete `as-of` from {settings_path()} and upgrade again"
    else:
        origin, fix = "--as-of", "run `envbuilder lock --upgrade --as-of now`"
    return Finding(
        "held-back",
        f"The packages are upgraded only as far as {request.as_of}, the date of {origin}.",
        f"To leave that date, {fix}. `--upgrade-package NAME` takes one package past it.",
        severity="warning",
    )


def _is_news(finding: Finding) -> bool:
    """Return whether a finding on the project is worth printing after a small change."""
    return finding.severity != "note" or any(line.startswith("--with") for line in finding.evidence)


def _show(plan: Plan, packages: Iterable[tuple[str, str, str]], progress: Progress) -> None:
    progress.table([*table_rows(plan_fields(plan)), *packages])
    if "target" in plan.reasons:
        progress.step(plan.reasons["target"])


def _with_request(lock: Lock, request: Request, resolved: ResolvedRequest) -> Lock:
    """Return the lock with a record of what it was made from."""
    project = resolved.project
    # An update of this machine's driver must not rewrite a lock that is otherwise the same.
    is_same = lock.request == request and not (request.gpu or request.host)
    unnamed = tuple(Target(t.driver, t.gpus, t.machine) for t in distinct_kinds(resolved.targets))
    return replace(
        lock,
        request=request,
        targets=lock.targets if is_same else unnamed,
        inputs=outdated.input_digests(project.files if project else ()),
        checks=project.checks(lock) if project else Checks(),
    )


def _check_same_project(given: Request, own: Request, *, drops_packages: bool = False) -> None:
    """Raise if options typed in a subfolder describe another project than the one whose lock is above."""
    root = project_root()
    if root == Path.cwd():
        return
    specs = {one.framework for one in (given, own) if one.framework}
    names = {parse_framework(spec)[0].lower() for spec in specs}
    if len(names) > 1:  # a recipe also goes by the names of its packages
        folders = [in_project(user_path(name)) for name in given.recipes or own.recipes]
        recipes = (read_framework_option(spec, folders).recipe for spec in specs)
        names = {recipe.name for recipe in recipes if recipe}
    if drops_packages or names_another_project(given, own) or len(names) > 1:
        raise InputError(
            f"This folder belongs to the project in {root}, and these options would replace its lock.",
            "To make this folder a project of its own, run `envbuilder init` with these options. "
            "To change that project, run the command in its folder.",
        )


def _check_nothing_is_chosen(lock: Lock, given: Request, mode: LockMode) -> None:
    if mode.upgrade or given.given().keys() - {"framework", "recipes"}:
        raise InputError(
            f"--locked uses {lock_path()} as it is, so nothing can be chosen.",
            "Drop --locked, or the other options.",
        )
    if given.framework and not lock_has(lock, given.framework, list(map(user_path, as_typed(given).recipes))):
        raise InputError(
            f"{lock_path()} has {lock.stack.framework} {lock.stack.version}, not {given.framework}.",
            "Drop --locked to lock that instead.",
        )

"""`lock`, `init`, `add` and `remove`: write and change envbuilder.toml and envbuilder.lock."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from envbuilder.api._plan import P, PlanResult, answer_result
from envbuilder.core.errors import at_most_one
from envbuilder.core.findings import Finding, by_severity
from envbuilder.core.paths import lock_path, new_project_here
from envbuilder.core.progress import SILENT, Progress
from envbuilder.environment.find import prefix_built_here
from envbuilder.environment.start.consent import record_consent
from envbuilder.environment.start.options import parse_mount, parse_port, parse_variables, without_secrets
from envbuilder.model.request import RunSettings, parse_request, parse_run_settings
from envbuilder.planning.refusal import Refusal
from envbuilder.resolve.edit import add_packages, remove_packages, write_settings
from envbuilder.resolve.mode import LockMode
from envbuilder.resolve.summary import lock_fields
from envbuilder.resolve.update import LockUpdate, check_lock, obtain_lock
from envbuilder.workspace import Workspace

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from envbuilder.api._options import PlanOptions


class LockResult(PlanResult, frozen=True, kw_only=True):
    lock: str | None = None  # the file
    prefix: str | None = None  # after `add` and `remove`: the folder install that awaits the change


def lock(
    *,
    locked: bool = False,
    upgrade: bool = False,
    upgrade_package: Sequence[str] = (),
    check: bool = False,
    base: str | None = None,
    bootstrap_base: bool = False,
    progress: Progress = SILENT,
    **options: "Unpack[PlanOptions]",
) -> LockResult:
    """Plan, then pin every package by SHA-256 in envbuilder.lock.

    `upgrade_package` moves the named packages to the newest that fit, and others only if they must.
    With `check`, only say whether the lock is up to date with the request and the project's files.
    """
    given, workspace = parse_request(options, "lock()"), Workspace(progress)
    if check:
        others = {"--locked": locked, "--upgrade": upgrade, "--upgrade-package": bool(upgrade_package)}
        for name, value in (*others.items(), ("--base", base or bootstrap_base)):
            at_most_one({"--check": True, name: value})
        current = check_lock(given, workspace)
        return lock_result(LockResult, current, ok=not current.warnings, lock=str(lock_path()))
    mode = LockMode(locked, upgrade, base, bootstrap_base, upgrade_packages=tuple(upgrade_package))
    with workspace.changing_project():
        update = obtain_lock(given, mode, workspace)
        if isinstance(update, Refusal):
            return answer_result(LockResult, update)
        workspace.save_lock(update.lock)
    return lock_result(LockResult, update, lock=str(lock_path()))


def lock_result(kind: type[P], update: LockUpdate, **fields: Any) -> P:
    """Return the result of a command that has obtained a lock. `fields` override the lock's."""
    return kind(
        **{"ok": True, **lock_fields(update.lock), "findings": by_severity(update.warnings), **fields}
    )


def init(
    *,
    volume: Sequence[str] = (),
    env: Sequence[str] = (),
    publish: Sequence[str] = (),
    network: str | None = None,
    caches: bool = False,
    **options: "Unpack[PlanOptions]",
) -> PlanResult:
    """Write the options to envbuilder.toml in the current folder, if they have a plan, and return that plan.

    With neither a framework nor a project named, it takes the request of the lock, or else this folder.
    The named keywords are saved for `run`, with your consent to them.
    """
    named = {"volume": volume, "env": env, "publish": publish, "network": network, "caches": caches}
    request, workspace = parse_request(options, "init()"), Workspace()
    run, secrets = checked_run_settings(named, "init()")
    with new_project_here(), workspace.changing_project():
        result = answer_result(PlanResult, write_settings(request, run, workspace))
        if result.ok and run.given():
            record_consent(run)
            result = replace(result, findings=by_severity((*result.findings, *secrets)))
    return result


def checked_run_settings(named: Mapping[str, object], origin: str) -> tuple[RunSettings, tuple[Finding, ...]]:
    """Return the options to save for `run`, and a warning of secrets. Refuse now what `run` would refuse."""
    run = parse_run_settings(named, origin)
    parse_variables(run.env)
    for port in run.publish:
        parse_port(port)
    for volume in run.volume:
        parse_mount(volume, local=True)
    return without_secrets(run)


def add(*packages: str, conda: bool = False, progress: Progress = SILENT) -> LockResult:
    """Add Python packages, or conda-forge's, to envbuilder.toml, and lock again.

    An entry for the same package is replaced. Nothing is written unless the lock succeeds.
    """
    typed = parse_request({"with_conda" if conda else "with": packages}, "add()")
    return _result(add_packages(typed, Workspace(progress)))


def remove(*packages: str, progress: Progress = SILENT) -> LockResult:
    """Take packages out of envbuilder.toml, and lock again."""
    return _result(remove_packages(parse_request({"with": packages}, "remove()").with_, Workspace(progress)))


def _result(update: LockUpdate | Refusal) -> LockResult:
    if isinstance(update, Refusal):
        return answer_result(LockResult, update)
    return lock_result(LockResult, update, lock=str(lock_path()), prefix=prefix_built_here())

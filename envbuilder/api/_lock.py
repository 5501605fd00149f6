"""`lock`: keep envbuilder.lock in step with a request, changing as little as possible."""

from typing import TYPE_CHECKING, Any

from envbuilder.api._plan import P, PlanResult, answer_result
from envbuilder.core.errors import at_most_one
from envbuilder.core.findings import by_severity
from envbuilder.core.paths import lock_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.model.request import parse_request
from envbuilder.planning.refusal import Refusal
from envbuilder.resolve.summary import lock_fields
from envbuilder.resolve.update import LockMode, LockUpdate, check_lock, obtain_lock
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
    check: bool = False,
    base: str | None = None,
    bootstrap_base: bool = False,
    progress: Progress = SILENT,
    **options: "Unpack[PlanOptions]",
) -> LockResult:
    """Plan, then pin every package by SHA-256 in envbuilder.lock.

    With `check`, only say whether the lock is up to date with the request and the project's files.
    """
    given, workspace = parse_request(options, "lock()"), Workspace(progress)
    if check:
        for name, value in (("--locked", locked), ("--upgrade", upgrade), ("--base", base or bootstrap_base)):
            at_most_one({"--check": True, name: value})
        current = check_lock(given, workspace)
        return lock_result(LockResult, current, ok=not current.warnings, lock=str(lock_path()))
    with workspace.changing_project():
        update = obtain_lock(given, LockMode(locked, upgrade, base, bootstrap_base), workspace)
        if isinstance(update, Refusal):
            return answer_result(LockResult, update)
        workspace.save_lock(update.lock)
    return lock_result(LockResult, update, lock=str(lock_path()))


def lock_result(kind: type[P], update: LockUpdate, **fields: Any) -> P:
    """Return the result of a command that has obtained a lock. `fields` override the lock's."""
    return kind(
        **{"ok": True, **lock_fields(update.lock), "findings": by_severity(update.warnings), **fields}
    )

"""The outcome of one check of the project, and whether one outcome is further than another."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum

from envbuilder.core.findings import Finding
from envbuilder.diagnosis.blame import blame
from envbuilder.diagnosis.changes import Change
from envbuilder.diagnosis.failure import PYTHON, Failure
from envbuilder.model.lock import Lock
from envbuilder.model.request import Request
from envbuilder.probe.events import BAD_STATUSES
from envbuilder.smoke.events import Stage

Identity = tuple[str, ...]

_KILLED_BY_SIGNAL = 128  # and above, as an exit status


class Step(IntEnum):
    """The steps of a check, in their order."""

    LOCK = 0
    READ_CODE = 1
    INSTALL = 2
    GPU_CODE = 3
    BUILD_STEPS = 4
    SMOKE = 5
    COMMAND = 6
    DONE = 7


@dataclass(frozen=True)
class State:
    """A request, and how far its check got."""

    request: Request
    lock: Lock | None
    step: Step  # the one that failed
    verdict: str = "fail"  # as for `smoke`
    findings: tuple[Finding, ...] = ()
    failures: tuple[Failure, ...] = ()  # behind the errors that another environment may mend
    changes: tuple[Change, ...] = ()  # those that the check itself knows to be needed
    stages: tuple[Stage, ...] = ()
    on_gpu: bool = False
    status: int | None = None  # of the user's command or of a failed build step

    @property
    def identities(self) -> frozenset[Identity]:
        return frozenset(map(identity, self.failures))

    @property
    def position(self) -> tuple[int, int]:
        """The step that failed and, within the smoke test, the number of stages before the failed one."""
        failed = (number for number, stage in enumerate(self.stages) if stage.status in BAD_STATUSES)
        return self.step, next(failed, 0) if self.step == Step.SMOKE else 0

    @property
    def may_run_command(self) -> bool:
        return self.verdict in ("pass", "cpu-only", "incomplete")


def identity(failure: Failure) -> Identity:
    """Return what stays the same when a failure comes again with other versions, paths and addresses."""
    building = failure.building or ""
    if failure.kind == "gpu-code":
        return failure.kind, failure.owner
    if failure.kind != "other":
        return failure.kind, failure.missing, failure.holder, building
    return failure.exception, re.sub(r"\S*/\S*|\w*[0-9][\w.]*", "", failure.message), building


def got_further(before: State, after: State, earlier: Collection[Identity], *, is_guess: bool) -> bool:
    """Return whether a change has mended something, and has broken nothing.

    `earlier` has the failures that were mended before. At the same position, one failure must be gone, and
    each new failure must be one that the change has uncovered, and not one that it has caused.
    """
    if after.position != before.position:
        return after.position > before.position
    if not (before.lock and after.lock) or before.identities <= after.identities:
        return False
    if not after.failures:  # The program has ended by its own choice, for example for a missing argument.
        return not is_guess and 0 < (after.status or 0) < _KILLED_BY_SIGNAL
    moved, builds = _moved(before.lock, after.lock), {failure.building for failure in before.failures}

    def is_uncovered(failure: Failure) -> bool:
        if identity(failure) in earlier:
            return False
        if failure.kind == "other" and failure.building is not None and failure.building in builds:
            return False
        if is_guess:
            return moved.isdisjoint((failure.owner, *failure.suspects))
        return moved.isdisjoint((failure.owner, failure.caller)) or not blame(failure)

    return all(is_uncovered(one) for one in after.failures if identity(one) not in before.identities)


def _moved(before: Lock, after: Lock) -> set[str]:
    """Return the packages that one lock has and the other lacks, or has in another version."""
    old, new = (
        {(package.name, package.version) for package in (*lock.conda, *lock.python_packages)}
        | {(PYTHON, str(lock.stack.python))}
        for lock in (before, after)
    )
    return {name for name, _ in old ^ new}

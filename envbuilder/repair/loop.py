"""Repair a project: try changes until its check passes, none is left, or a limit is reached."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from envbuilder.core.errors import InputError
from envbuilder.core.paths import project_root
from envbuilder.core.progress import Progress
from envbuilder.model.request import Repair
from envbuilder.repair.candidates import Candidate, Candidates
from envbuilder.repair.check import Checker
from envbuilder.repair.state import Identity, State, Step, got_further

MAX_TRIALS = 30
MAX_SECONDS = 3600  # from the first trial; after this time no other trial starts
MAX_TOGETHER = 8  # repairs that are tried on top of one another before any of them is kept

_SHOWN_CHARACTERS = 200


@dataclass
class Loop:
    """Repairs one project. `keep` saves each state that has got further."""

    checker: Checker
    candidates: Candidates
    keep: Callable[[State], None]
    progress: Progress
    kept: list[Repair] = field(default_factory=list)
    rejected: list[Repair] = field(default_factory=list)  # since the last repair that was kept
    reached_limit: bool = False
    _mended: set[Identity] = field(default_factory=set)
    _tried: set[frozenset[Repair]] = field(default_factory=set)
    _deadline: float | None = None

    def repair(self, state: State) -> State:
        """Return the furthest state that repairs can reach from this one."""
        while state.failures:
            self.progress.outcome(f"Found a problem: {problem_in(state)}", "problem")
            self.rejected.clear()
            self.candidates.forbidden.clear()
            if not (better := self._search(state, state)):
                break
            self.keep(better)
            added = better.request.repair[len(state.request.repair) :]
            self.progress.outcome(f"  Kept {' and '.join(map(describe, added))}", "Kept")
            self.kept += added
            self._mended |= state.identities - better.identities
            state = better
        return state

    def _search(self, start: State, current: State) -> State | None:
        """Return a state that is further than `start`, by adding repairs to those of `current`.

        A repair may uncover or cause another failure. If the repair has evidence, that failure is repaired
        too, and the repairs are judged together.
        """
        pending = current.request.repair[len(start.request.repair) :]
        for candidate in self.candidates.for_state(current):
            repairs = frozenset(
                replace(one, because=None) for one in (*current.request.repair, candidate.repair)
            )
            if repairs in self._tried or len(repairs) == len(current.request.repair):
                continue
            if self._is_out_of_trials():
                return None
            self._tried.add(repairs)
            indent = "  " * (len(pending) + 1)
            self.progress.step(f"{indent}{announce(candidate.repair, problem_in(current))}")
            if not (trial := self._try(candidate, current, start)):
                continue
            if got_further(start, trial, self._mended, is_guess=candidate.is_guess):
                return trial
            is_new = bool(trial.identities - start.identities - current.identities - self._mended)
            same = trial.identities == current.identities and trial.failures
            self.progress.step(f"{indent}  {'No change' if same else f'Then: {problem_in(trial)}'}")
            # A guess is followed up only as far as it takes to test it.
            is_worth_more = is_new and (not candidate.is_guess or trial.step == Step.LOCK)
            if is_worth_more and len(pending) + 1 < MAX_TOGETHER and (found := self._search(start, trial)):
                return found
            self.rejected += [] if pending else [candidate.repair]
        return None

    def _try(self, candidate: Candidate, current: State, start: State) -> State | None:
        """Return the check with one more repair. The user's command runs only if that is what has failed."""
        request = replace(current.request, repair=(*current.request.repair, candidate.repair))
        try:
            trial = self.checker.check(request, start.lock)
        except InputError as error:  # The user has not written the repair, so this is no fault of theirs.
            if error.finding.cause == "consent-needed":
                raise
            self.progress.step(f"    That cannot be applied: {error.finding.message}")
            return None
        return (
            self.checker.run_command(trial) if start.step == Step.COMMAND and trial.may_run_command else trial
        )

    def _is_out_of_trials(self) -> bool:
        self._deadline = self._deadline or time.monotonic() + MAX_SECONDS
        self.reached_limit = len(self._tried) >= MAX_TRIALS or time.monotonic() > self._deadline
        return self.reached_limit


def describe(repair: Repair) -> str:
    """Return a repair's change as envbuilder.toml has it, on one line."""
    entries = replace(repair, because=None).entries()
    return ", ".join(f"{key} = {json.dumps(value)}" for key, value in entries.items())


def announce(repair: Repair, problem: str) -> str:
    """Return the line that starts a trial. The problem has been printed, so the reason does not repeat it."""
    first, _, rest = (repair.because or "").partition(". ")
    reason = rest if first.rstrip(".") == problem.rstrip(".") else repair.because
    return f"Trying {describe(repair)}" + (f": {reason}" if reason else "")


def problem_in(state: State) -> str:
    """Return one line that says why a check has failed."""
    if not state.failures:
        errors = (finding.message for finding in state.findings if finding.severity == "error")
        return next(errors, "the check has failed").partition("\n")[0]
    failure = state.failures[0]
    if state.changes:
        return failure.message.partition(". ")[0]
    subject = f"the build of {failure.building}" if failure.building else failure.own_line or failure.caller
    subject = subject or ("no lock" if state.step == Step.LOCK else "")
    line = ": ".join(filter(None, (subject, failure.exception, failure.message)))
    line = line.replace(f"{project_root()}/", "").partition(" (/")[0]
    more = f" (and {len(state.failures) - 1} more)" if state.failures[1:] else ""
    return (line if len(line) <= _SHOWN_CHARACTERS else f"{line[:_SHOWN_CHARACTERS]}...") + more

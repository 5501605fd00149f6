"""Why a solver found no solution, and the loop that relaxes an attempt until there is one.

A solver's output is parsed once, whole, into a `Conflict`. Every decision is made from its fields. Its
finding holds a shortened copy of the output, which is only for display.
"""

import re
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple, TypeVar

import msgspec

from envbuilder.core.errors import EnvbuilderError, IncompatibleError, UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.core.progress import Progress
from envbuilder.core.text import redact
from envbuilder.planning.constraints import DirectSource
from envbuilder.planning.plan import Plan
from envbuilder.sources.download import network_error

Attempt = TypeVar("Attempt")
Solution = TypeVar("Solution")

MAX_RETRIES = 500  # for one lock; a retry takes a fraction of a second once uv's cache is warm

_LINES_SHOWN = 20

_UNREACHABLE = re.compile(
    r"Failed to (fetch|download(?! and build))|could not be queried|40[13] (Forbidden|Unauth)"
)
_BUILD_FAILED = re.compile(r"Failed to (?:download and )?build(?: `([\w.-]+)==([\w.+!]+)`)?")
_MISSING = re.compile(r"([\w.-]+) was not found in|no versions? of ([\w.-]+)")
_NO_WHEELS = re.compile(r"([\w.-]+?)(?:[<>=!][^ ]*|\{[^}]*\})? ha(?:s|ve) no (?:usable )?wheels")
_MALFORMED = re.compile(r"(?m)^WARN `([\w.-]+)==([\w.+!]+)` has invalid metadata")
_NEEDS_ADDRESS = re.compile(r"for (?:package )?`([^`]+)`.*included as a URL dependency.*? adding `([^`]+)`")
_FILTERED = re.compile(r"hint: `([\w.-]+)` was filtered by `exclude-newer([^\n]*)")


class Pin(NamedTuple):
    name: str
    version: str


class TooNew(NamedTuple):
    """A package of which the cutoff date hid releases."""

    name: str
    needed_day: date | None  # when the requested version was uploaded, if one was requested


@dataclass(frozen=True)
class Conflict:
    """The reason why an attempt failed. Packages are given by their normalised names."""

    finding: Finding
    words: frozenset[str] = frozenset()  # every word of the output, to tell which packages it names
    pinned: tuple[str, ...] = ()  # our requirements whose version range is a step of uv's proof
    depended_on: frozenset[str] = frozenset()
    missing: frozenset[str] = frozenset()  # no version of these fits, or the indexes have none
    without_wheels: frozenset[str] = frozenset()
    too_new: tuple[TooNew, ...] = ()
    index_lacks_dates: bool = False
    failed_sdist: Pin | None = None  # its build backend failed while it listed its requirements
    missing_module: str | None = None  # what that backend could not import
    forbidden: frozenset[str] = frozenset()  # build tools that were needed, and that we had ruled out
    malformed: tuple[Pin, ...] = ()  # the releases that uv passed over, because it cannot read their metadata

    # The locker adds what it knows.
    failed_plan: Plan | None = None  # the chosen build, if another build might not have this conflict
    is_clash: bool = False  # that build exists, but the project's packages contradict its requirements
    is_of_added: bool = False  # the added packages do not fit the build that the project alone has chosen
    repository: DirectSource | None = None  # the source code of a package that has no file on any index

    @classmethod
    def of(cls, error: UnsolvableError) -> "Conflict":
        """Return the conflict behind an error. An error that no solver raised has only its finding."""
        return error.conflict if isinstance(error, ConflictError) else cls(error.finding)

    def with_evidence(self, *lines: str) -> "Conflict":
        evidence = (*self.finding.evidence, *lines)
        return replace(self, finding=msgspec.structs.replace(self.finding, evidence=evidence))

    def with_fix(self, fix: str) -> "Conflict":
        return replace(self, finding=msgspec.structs.replace(self.finding, fix=fix))


class ConflictError(UnsolvableError):
    """Carries a conflict from a solver to the loop that can relax it."""

    def __init__(self, conflict: Conflict) -> None:
        super().__init__(conflict.finding.message, conflict.finding.fix)
        self.conflict, self.finding = conflict, conflict.finding


def uv_error(stderr: str) -> EnvbuilderError:
    """Return the error for a failure of uv: a ConflictError, unless the network was at fault."""
    start = re.search(r"^error:", stderr, re.MULTILINE)  # warnings come before it
    output = stderr[start.start() if start else 0 :]
    text, lines = " ".join(output.split()), redact(output).strip().splitlines()
    if address := _NEEDS_ADDRESS.search(text):
        return ConflictError(Conflict(_needs_address(*address.groups()), words=_words(text)))
    build = _BUILD_FAILED.search(text)
    if _UNREACHABLE.search(text) or "Hash mismatch" in text or not (build or "No solution found" in text):
        return network_error("the Python packages' metadata", output)
    hints = [
        (name, re.search(r"published at ([0-9-]{10})", hint), hint)
        for name, hint in _FILTERED.findall(output)
    ]
    module = re.search(r"No module named '(\w+)'", text)
    conflict = Conflict(
        _no_solution(lines, text) if "No solution found" in text else _failed_backend(lines),
        words=_words(text),
        pinned=tuple(re.findall(r"(?:you require|and) ([\w.-]+)[<>=~]", text)),
        depended_on=frozenset(re.findall(r"depends? on ([\w.-]+)", text)),
        missing=frozenset(map("".join, _MISSING.findall(text))),
        without_wheels=frozenset(_NO_WHEELS.findall(text)),
        too_new=tuple(
            TooNew(name, date.fromisoformat(day[1]) if day and "requested version" in hint else None)
            for name, day, hint in hints
        ),
        index_lacks_dates=any(not day and "version" in hint for _, day, hint in hints),
        failed_sdist=Pin(*build.groups()) if build and build[1] else None,
        missing_module=module[1] if module else None,
        forbidden=frozenset(re.findall(r"([\w.-]+)<0\b", text)),
    )
    return ConflictError(conflict)


def malformed_error(log: str, known: Collection[Pin]) -> ConflictError | None:
    """Return an error if uv's log shows that it passed over malformed releases, other than the known ones."""
    pins = tuple(sorted({Pin(*found) for found in _MALFORMED.findall(log)}.difference(known)))
    finding = Finding(UnsolvableError.default_cause, "Some releases have malformed metadata.", "")
    return ConflictError(Conflict(finding, malformed=pins)) if pins else None


def conda_error(channel: str, output: str) -> ConflictError:
    """Return the error for the conda solver's report that no solution exists."""
    message = f"{channel} has no packages that fit together."
    fix = "Loosen the pins that are named above, or use a mirror that has more versions."
    finding = Finding(UnsolvableError.default_cause, message, fix, _shortened(output.strip().splitlines()))
    return ConflictError(Conflict(finding, words=_words(output)))


def _no_solution(lines: Sequence[str], text: str) -> Finding:
    # uv says "you" of every requirement, but some of them are the recipe's.
    neutral = [
        line.replace("you require", "the environment needs").replace(
            "your requirements", "these requirements"
        )
        for line in lines
        if line and "exclude-newer" not in line
    ]
    fix = "Loosen the project's pins that are named above."
    if absent := ", ".join(sorted({name for name, _ in _MISSING.findall(text) if name})):
        fix = f"Your indexes have no {absent}. Check the spelling, or add the index that has it."
    message = "No set of Python packages satisfies these requirements."
    return Finding(UnsolvableError.default_cause, message, fix, _shortened(neutral))


def _needs_address(release: str, requirement: str) -> Finding:
    message = f"{release} requires a package from an address, which a package on an index may not do."
    fix = (
        f"If you trust that address, pass --with {shlex.quote(redact(requirement))}. Or pin another release."
    )
    return Finding(UnsolvableError.default_cause, message, fix)


def _failed_backend(lines: Sequence[str]) -> Finding:
    message = "An sdist's build backend failed while listing its requirements."
    fix = "Pin a version that has a wheel, or take the package from conda-forge with --with-conda."
    return Finding(UnsolvableError.default_cause, message, fix, _shortened(lines))


def _shortened(lines: Sequence[str]) -> tuple[str, ...]:
    """Return the first and the last lines. A solver states its conclusion at the end."""
    if len(lines) <= _LINES_SHOWN:
        return tuple(lines)
    first, last = lines[:5], lines[-(_LINES_SHOWN - 6) :]
    return *first, f"({len(lines) - len(first) - len(last)} more lines)", *last


def _words(text: str) -> frozenset[str]:
    return frozenset(word.rstrip(".") for word in re.findall(r"[\w.-]+", text))


class Retries:
    """Runs the attempts of one lock, says what each retry changes, and bounds their total number."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._count = progress, 0
        self._shown: set[str] = set()

    def until_solved(
        self,
        attempt: Attempt,
        solve: Callable[[Attempt], Solution],
        relaxations: Sequence[Callable[[Attempt, Conflict], tuple[Attempt, str] | None]],
        give_up: Callable[[Attempt, Conflict], EnvbuilderError] | None = None,
    ) -> tuple[Attempt, Solution]:
        """Return the first attempt that can be solved, and its solution.

        After each conflict, the first relaxation that applies returns the next attempt and a sentence for the
        user. If none applies, the conflict is raised, or else the error that `give_up` makes of it.
        """
        while True:
            try:
                return attempt, solve(attempt)
            except UnsolvableError as error:
                conflict = Conflict.of(error)
            relaxed = next(filter(None, (relax(attempt, conflict) for relax in relaxations)), None)
            if relaxed is None:
                raise give_up(attempt, conflict) if give_up else ConflictError(conflict)
            self._count += 1
            if self._count > MAX_RETRIES:
                raise IncompatibleError(
                    f"No lock was found in {MAX_RETRIES} attempts. The last conflict was:",
                    "Loosen the pins that are named above, or give another date with --as-of.",
                    cause=UnsolvableError.default_cause,
                    evidence=conflict.finding.evidence,
                )
            attempt, change = relaxed
            # Each Python and each build may need the same change, which is news only the first time.
            (self._progress.detail if change in self._shown else self._progress.step)(change)
            self._shown.add(change)

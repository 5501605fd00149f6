"""List the repairs to try for a failed check, the smallest first."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.version import Version as PackageVersion

from envbuilder.core.errors import EnvbuilderError
from envbuilder.diagnosis.changes import Change, propose_changes
from envbuilder.diagnosis.failure import Failure
from envbuilder.diagnosis.releases import Releases
from envbuilder.model.lock import Lock
from envbuilder.model.request import Repair, Request, RunSettings
from envbuilder.planning.constraints import allows, overlap, package_name, parse_range, specifier_of
from envbuilder.repair.state import State, Step
from envbuilder.resolve.options import entry_name
from envbuilder.resolve.request import ResolvedRequest
from envbuilder.workspace import Workspace

_LARGE = ("python", "framework")


@dataclass(frozen=True)
class Candidate:
    repair: Repair
    is_guess: bool = False


class Candidates:
    """Proposes repairs for one project. `project` is its request as it was read, without any repair."""

    def __init__(self, project: ResolvedRequest, run: RunSettings, workspace: Workspace) -> None:
        self._project, self._run, self._workspace = project, run, workspace
        pins = project.project.public_pins() if project.project else []
        self._pins = {package_name(pin): pin.partition("==")[2] for pin in pins}
        self.forbidden: list[Change] = []  # those that were left out, because the user has chosen otherwise
        self.notes: list[str] = []  # searches that did not finish

    def for_state(self, state: State) -> Iterator[Candidate]:
        """Yield the repairs for each of the state's failures. Guesses come after all the others."""
        yield from self._all_missing_packages(state)
        guesses = []
        for changes in (
            [state.changes] if state.changes else (self._changes(one, state) for one in state.failures)
        ):
            allowed = [change for change in changes if self._is_allowed(change, state.request)]
            small = [change for change in allowed if not change.is_guess and change.kind not in _LARGE]
            yield from (Candidate(_repair_of([change])) for change in small)
            # Some messages call for a package together with the variable that selects it.
            together = list({change.kind: change for change in reversed(small)}.values())
            if len(together) > 1 and any(change.kind == "env" for change in together):
                yield Candidate(_repair_of(together))
            large = (change for change in allowed if not change.is_guess and change.kind in _LARGE)
            yield from (Candidate(_repair_of([change])) for change in large)
            guesses += [change for change in allowed if change.is_guess]
        yield from (Candidate(_repair_of([change]), is_guess=True) for change in guesses)

    def _all_missing_packages(self, state: State) -> Iterator[Candidate]:
        """Yield one repair that adds all the missing packages, because each trial costs an install."""
        lacking = (failure for failure in state.failures if failure.lacks_package)
        added = {
            change.package: change
            for failure in lacking
            for change in propose_changes(failure, state.lock).changes[:1]
            if change.kind == "with" and not change.is_guess and self._is_allowed(change, state.request)
        }
        if len(added) > 1:
            because = "; ".join(change.because for change in added.values())
            yield Candidate(replace(_repair_of([*added.values()]), because=because))

    def _changes(self, failure: Failure, state: State) -> list[Change]:
        sources, lock = self._workspace.sources, state.lock
        self._workspace.progress.activity("Looking for a repair")
        releases = Releases.for_lock(lock, sources) if lock else Releases(sources, self._pins)
        proposal = propose_changes(failure, lock, releases)
        self.notes += proposal.notes
        changes = sorted(proposal.changes, key=lambda change: _has_wider_range(change, proposal.changes))
        if state.step == Step.LOCK:
            changes += self._without_pins(failure, state)
        elif lock and failure.kind == "gpu-code":
            changes += _later_releases(failure, lock, releases)
        return changes

    def _without_pins(self, failure: Failure, state: State) -> list[Change]:
        """Return a change for each exact pin of the project that takes part in a solver's conflict."""
        proof = " ".join(" ".join(state.findings[0].evidence).split()) if state.findings else ""
        recipe = self._project.recipe
        repaired = {package_name(text) for repair in state.request.repair for text in repair.with_}
        named = [
            name
            for name in dict.fromkeys(re.findall(r"(?:needs|and|of|on|build) `?([\w.-]+)==", proof))
            if name in self._pins and name not in (*repaired, *recipe.packages, *recipe.companions)
        ]
        # A package that others depend on can move without changing what the project's own code calls.
        named.sort(key=lambda name: not re.search(rf"depends? on {re.escape(name)}\b", proof))
        problem = "does not fit the other packages" if failure.building is None else "cannot be built"
        return [
            Change("with", f"{name}!={pin}", f"the project's pin {name}=={pin} {problem}", name)
            for name, pin in ((name, self._pins[name]) for name in named)
        ]

    def _is_allowed(self, change: Change, request: Request) -> bool:
        """Return whether the change leaves alone every version and variable that the user has chosen."""
        if change.kind == "env":
            entries = (*self._run.env, *(entry for repair in request.repair for entry in repair.env))
            return all(entry.partition("=")[0] != change.value.partition("=")[0] for entry in entries)
        if change.kind == "build-with":
            return True
        if change.kind == "python":
            is_free = overlap(self._project.asked.python, parse_range(change.value, "Python"))
        else:
            name, versions = package_name(change.value), _versions_in(change.value) or ""
            own = [entry for entry in (*request.with_, *request.with_conda) if entry_name(entry) == name]
            ranges = [self._project.asked.version] if name in self._project.recipe.packages else []
            is_free = all(overlap(one, versions) for one in ranges) and all(
                (typed := _versions_in(entry)) is not None and overlap(typed, versions) for entry in own
            )
        if not is_free and not change.is_guess:
            self.forbidden.append(change)
        return is_free


def _versions_in(entry: str) -> str | None:
    """Return the range of a requirement or a conda spec, or None if it chooses a file in another way."""
    with suppress(ValueError):
        requirement = Requirement(entry)
        return None if requirement.url else str(requirement.specifier)
    return None


def _has_wider_range(change: Change, others: Sequence[Change]) -> bool:
    """Return whether a change pins a release within another change's range, which says more."""
    name, _, version = change.value.partition("==")
    ranges = (
        specifier_of(other.value)
        for other in others
        if other.kind == change.kind == "with" and not other.is_guess and "==" not in other.value
        if other.package == package_name(name)
    )
    return bool(version) and any(allows(one, version) for one in ranges)


def _later_releases(failure: Failure, lock: Lock, releases: Releases) -> list[Change]:
    """Return ever later releases of a package that has no code for the GPU, ending with the newest."""
    name = failure.owner
    locked = next((package.version for package in lock.python_packages if package.name == name), None)
    if not locked or name == lock.framework_package or not releases.may_look_up(name):
        return []
    try:
        wheels = [wheel for wheel in releases.wheels(name) if wheel.runs_on(lock.stack.python, lock.machine)]
    except (EnvbuilderError, TimeoutError):  # the proposal's notes say so
        return []
    later = sorted({wheel.version for wheel in wheels if wheel.version > PackageVersion(locked)})
    steps = dict.fromkeys(later[(len(later) - 1) * quarter // 4] for quarter in (2, 3, 4) if later)
    because = f"{name} {locked} does not fit: {failure.message.rstrip('.')}"
    return [Change("with", f"{name}>={version}", because, name, is_guess=True) for version in steps]


def _repair_of(changes: Sequence[Change]) -> Repair:
    def values(*kinds: str) -> tuple[str, ...]:
        return tuple(change.value for change in changes if change.kind in kinds)

    built = (change.package for change in changes if change.kind == "build-with")
    return Repair(
        with_=values("with", "framework"),
        with_conda=values("with-conda"),
        build_with=tuple(" ".join(values("build-with")).split()),
        package=next(built, None) or None,
        env=values("env"),
        python=next(iter(values("python")), None),
        because=changes[0].because,
    )

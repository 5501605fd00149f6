"""List the changes to an environment that may mend a failure, the smallest first.

None of them is tried here. The caller applies one, checks again, and keeps it only if the check gets further.
"""

import re
from collections.abc import Iterator
from datetime import date

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version as PackageVersion

from envbuilder.compat.history import build_tool_limits, history
from envbuilder.compat.packages import conda_table
from envbuilder.compat.system_files import find_system_package
from envbuilder.compat.versions import Version
from envbuilder.core.errors import EnvbuilderError
from envbuilder.diagnosis.blame import blame, what_is_asked, who_asks
from envbuilder.diagnosis.case import changes_in
from envbuilder.diagnosis.catalog import ChangeKind
from envbuilder.diagnosis.failure import SYSTEM_FILES, Failure, known_packages
from envbuilder.diagnosis.releases import Releases, Span, private_packages
from envbuilder.model.lock import Lock
from envbuilder.model.platform import X86_64
from envbuilder.planning.constraints import allows
from envbuilder.project.imports.table import providers_of

MAX_GUESSED_PACKAGES = 2
CALLERS_SERIES = " X.Y.*"  # in a signature's conda spec, it stands for the series of the failing package

# Another Python or framework changes most of the lock, so those come after every other kind.
_LARGE: tuple[ChangeKind, ...] = ("python", "framework")


class Change(Struct, frozen=True):
    """One change to a request. `catalog.ChangeKind` says what each kind's value is."""

    kind: ChangeKind
    value: str
    because: str  # one sentence, without its full stop
    package: str = ""  # the package that it moves or adds, or whose build it changes
    is_guess: bool = False  # nothing that was read shows that this change mends the failure


class Proposal(Struct, frozen=True):
    changes: tuple[Change, ...]
    own_line: str = ""  # FILE:LINE, if the project's code must change once no change has helped
    why: str = ""  # what to tell the user once no change has helped
    notes: tuple[str, ...] = ()  # searches that could not be finished


def propose_changes(failure: Failure, lock: Lock | None, releases: Releases | None = None) -> Proposal:
    """Return the changes that may mend a failure. `lock` is None if locking itself failed.

    Without `releases`, the index is not asked, and only the tables and guesses are left.
    """
    proposer, notes = _Proposer(failure, lock, releases), []
    changes = [*proposer.tried(), *proposer.from_known_messages(), *proposer.for_missing_things()]
    try:
        changes += proposer.from_releases()
    except TimeoutError:
        notes.append("The search of the releases ran out of time.")
    except EnvbuilderError as error:
        notes.append(f"The releases could not be read: {error.finding.message}")
    changes += proposer.guesses()
    distinct: dict[tuple[str, str], Change] = {}
    for change in filter(proposer.is_a_change, changes):
        distinct.setdefault((change.kind, change.value), change)
    ordered = sorted(distinct.values(), key=lambda change: (change.is_guess, change.kind in _LARGE))
    found = blame(failure)
    why = found.finding.message if found else ": ".join(filter(None, [failure.exception, failure.message]))
    why = next((reason for _, _, reason in changes_in(failure.text)), why)
    return Proposal(tuple(ordered), failure.own_line, why, tuple(notes))


class _Proposer:
    def __init__(self, failure: Failure, lock: Lock | None, releases: Releases | None) -> None:
        self._failure, self._lock, self._releases = failure, lock, releases
        self._wheels = {one.name: one for one in lock.python_packages} if lock else {}
        self._conda = {one.name: one.version for one in lock.conda} if lock else {}
        self._private = private_packages(lock) if lock else frozenset()
        shown = re.search(r"`cp3(\d+)", failure.text)  # uv names the Python for which it found no wheel
        self._python = lock.stack.python if lock else Version(f"3.{shown[1]}") if shown else None
        self._machine = lock.machine if lock else X86_64.machine
        self._span: Span | None = None

    def tried(self) -> Iterator[Change]:
        if pin := self._failure.working_pin:
            yield self._requirement(pin, f"{self._failed()}, and works with {pin}")

    def from_known_messages(self) -> Iterator[Change]:
        for kind, value, because in changes_in(self._failure.text):
            if kind == "with":
                yield self._requirement(value, because)
            elif kind == "python":
                yield from self._nearest_python(value, because)
            elif kind == "with-conda":
                series = ".".join(self._version(self._failure.caller).split(".")[:2])
                yield Change(kind, value.replace(CALLERS_SERIES, series and f" {series}.*"), because)
            else:
                yield Change(kind, value, because, (kind == "build-with" and self._failure.building) or "")

    def for_missing_things(self) -> Iterator[Change]:
        """Yield the package of the tables that has a missing module, file or stated requirement."""
        failure, missing = self._failure, self._failure.missing
        if failure.kind in SYSTEM_FILES and (row := find_system_package(failure.kind, missing)):
            yield Change("with-conda", row.conda, f"{self._who()} needs the {failure.kind} {missing}")
        elif failure.lacks_package:
            for requirement in providers_of(missing)[:1]:
                yield self._requirement(requirement, self._asked())
        elif failure.kind == "requirement" and failure.owner in {*known_packages(), *self._wheels}:
            yield self._requirement(missing, f"{self._who()} says that it needs {missing}")

    def from_releases(self) -> Iterator[Change]:
        failure, releases = self._failure, self._releases
        if failure.building in self._wheels:
            yield from self._tools_of_its_day(failure.building)
        if not releases:
            return
        if failure.kind == "wheel":
            yield from self._release_with_wheel(canonicalize_name(failure.missing), failure.holder, releases)
        elif failure.building and (version := self._version(failure.building)):
            yield from self._built_by_conda_forge(failure.building, version, releases)
            yield from self._release_with_wheel(failure.building, version, releases)
        if span := releases.search(failure):
            self._span, because = span, f"{self._asked()}, {span.change}"
            wheels = [one for one in releases.wheels(span.package) if span.first <= one.version <= span.last]
            pythons = [one for one in self._pythons() if any(w.runs_on(one, self._machine) for w in wheels)]
            if not self._python or self._python in pythons:
                yield self._requirement(span.requirement, because)
            elif pythons:
                because += f", and no such release runs on Python {self._python}"
                yield Change("python", str(pythons[0]), because, span.package)

    def guesses(self) -> Iterator[Change]:
        """Yield other releases of the packages in the traceback, if the environment seems to be at fault."""
        failure, span = self._failure, self._span
        if failure.kind == "gpu-code" and (version := self._version(failure.owner)):
            yield self._requirement(f"{failure.owner}>{version}", failure.message.rstrip("."), is_guess=True)
        elif failure.kind == "wheel":
            because = f"{failure.missing} {failure.holder} has no wheel for this Python"
            yield self._requirement(f"{failure.missing}>{failure.holder}", because, is_guess=True)
        if failure.kind in (*SYSTEM_FILES, "requirement") or failure.lacks_package or not blame(failure):
            return
        for name in [one for one in failure.suspects if self._version(one)][:MAX_GUESSED_PACKAGES]:
            if (span and name == span.package) or self._is_framework(name):
                continue
            version = self._version(name)
            older, newer = f"{name}<{'.'.join(version.split('.')[:2])}", f"{name}>{version}"
            for requirement in [older, newer] if not span else [newer if span.is_too_new else older]:
                yield self._requirement(requirement, f"{self._failed()} with {name} {version}", is_guess=True)

    def is_a_change(self, change: Change) -> bool:
        """Return whether the lock lacks the change, and the change leaves private packages alone."""
        if change.kind == "build-with":
            return self._failure.building is not None
        if change.kind == "with-conda" and not change.package:
            name, _, bound = change.value.partition(" ")
            return name not in self._conda or not allows(bound, self._conda[name])
        if change.kind not in ("with", "with-conda", "framework"):
            return True
        try:
            specifier = Requirement(change.value).specifier
        except InvalidRequirement:
            return False
        version = self._version(change.package)
        return change.package not in self._private and not (version and allows(str(specifier), version))

    def _tools_of_its_day(self, name: str) -> Iterator[Change]:
        as_of = self._lock and self._lock.as_of
        day = self._releases.upload_day(name, self._wheels[name].file) if self._releases else None
        day = day or (date.fromisoformat(as_of) if as_of else None)
        if self._failure.kind not in SYSTEM_FILES and (limits := build_tool_limits(day)):
            because = f"{name} {self._version(name)} does not build with tools that are newer than {day}"
            yield Change("build-with", " ".join(limits), because, name)

    def _built_by_conda_forge(self, name: str, version: str, releases: Releases) -> Iterator[Change]:
        """Yield conda-forge's build of a release that fails to build here, and as a guess any release."""
        if releases.may_look_up(name):
            names = (one for one, wheel in conda_table().pip_names.items() if wheel == name)
            conda, because = next(names, name), f"{name} {version} does not build from its source code"
            yield Change("with-conda", f"{conda} =={version}", because)
            yield Change("with-conda", conda, because, is_guess=True)

    def _release_with_wheel(self, name: str, version: str, releases: Releases) -> Iterator[Change]:
        """Yield the nearest newer release that has a wheel, and the nearest Python with one of the pin."""
        if not (self._python and re.fullmatch(r"\d+(\.\d+)*(\.post\d+)?", version)):
            return
        pinned, wheels = PackageVersion(version), releases.wheels(name)
        because = f"{name} {version} has no wheel for Python {self._python}"
        because += ", and does not build" * (self._failure.building is not None)
        fitting = (one.version for one in wheels if one.runs_on(self._python, self._machine))
        if newer := next((one for one in fitting if one > pinned), None):
            yield self._requirement(f"{name}=={newer}", because, for_build=False)
        own = [one for one in wheels if one.version == pinned]
        for python in [one for one in self._pythons() if any(w.runs_on(one, self._machine) for w in own)][:1]:
            if python != self._python:
                yield Change("python", str(python), because, name)

    def _nearest_python(self, specifier: str, because: str) -> Iterator[Change]:
        for python in [one for one in self._pythons() if allows(specifier, one)][:1]:
            if python != self._python:
                yield Change("python", str(python), because)

    def _pythons(self) -> list[Version]:
        """Return every Python series, the nearest to the environment's first."""
        minor = self._python.minor if self._python else 99
        return sorted(history().python_releases.released, key=lambda one: abs(one.minor - minor))

    def _requirement(
        self, value: str, because: str, *, is_guess: bool = False, for_build: bool = True
    ) -> Change:
        """Return the change that asks for a requirement, in the place where its package comes from."""
        name: str = canonicalize_name(re.split(r"[^\w.-]", value, maxsplit=1)[0])
        building = self._failure.building
        if for_build and building is not None and name != building:
            return Change("build-with", value, because, building, is_guess)
        is_from_conda = name in self._conda and name not in self._wheels
        kind: ChangeKind = (
            "framework" if self._is_framework(name) else "with-conda" if is_from_conda else "with"
        )
        return Change(kind, value, because, name, is_guess)

    def _is_framework(self, name: str) -> bool:
        return self._lock is not None and name == self._lock.framework_package

    def _version(self, name: str) -> str:
        return (self._wheels[name].version if name in self._wheels else self._conda.get(name, "")).partition(
            "+"
        )[0]

    def _who(self) -> str:
        """Return who asked for the missing thing, with a package's version."""
        who = who_asks(self._failure)
        return f"{who} {self._version(self._failure.caller)}".strip().replace("The ", "the ", 1)

    def _asked(self) -> str:
        return what_is_asked(self._failure).replace(who_asks(self._failure), self._who(), 1).replace("`", "")

    def _failed(self) -> str:
        return f"{self._who()} fails" + (f" ({self._failure.exception})" if self._failure.exception else "")

"""Make a lock's GPU packages fit the targets: read their code, and step past releases that do not run.

1. Read each wheel that may have GPU code (`scans.py`), and judge it as `inspect` does (`gpu_code.py`).
2. For a package that does not run, find the nearest releases without its fault (`releases.py`).
3. Lock again within those releases, and go back to step 1.

The new range is only one more constraint, so it never overrules a pin. If nothing fits, the lock is refused.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from envbuilder.binaries.check import Fault
from envbuilder.compat.versions import Version
from envbuilder.core.errors import IncompatibleError, UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.core.processes import in_parallel
from envbuilder.model.lock import Lock, PythonPackage, ScannedWheel
from envbuilder.planning.constraints import package_name
from envbuilder.resolve.gpu_code import faults_in, finding_for, wheels_to_read
from envbuilder.resolve.locker import Locked
from envbuilder.resolve.releases import ReleaseFinder, Search
from envbuilder.resolve.request import ResolvedRequest
from envbuilder.resolve.scans import Libraries, download_libraries, stored_libraries
from envbuilder.sources.index import locate
from envbuilder.sources.private import IndexFinder
from envbuilder.sources.sources import Sources
from envbuilder.workspace import Workspace

MAX_ROUNDS = 4  # each may download one more wheel of each package that has to move
TARGET = "the target"  # as the owner of a limit

_DOWNLOADS_AT_ONCE = 3


class Misfit(NamedTuple):
    """A package whose GPU code does not run on the targets, and the search for a release that does."""

    package: PythonPackage
    faults: Sequence[Fault]
    search: Search

    @property
    def finding(self) -> Finding:
        return finding_for(self.package, self.faults)

    @property
    def requirement(self) -> str:
        return f"{self.package.name}{self.search.versions}"


class MisfitError(IncompatibleError):
    """No lock was found in which a package's GPU code runs on the targets."""

    def __init__(self, misfit: Misfit, evidence: Sequence[str]) -> None:
        found, name = misfit.finding, misfit.package.name
        if misfit.search.versions:
            fix = f"Let {name} move to {misfit.search.nearest}, the nearest release without this fault."
        else:
            fix = f"Remove {name} if the project works without it, or use another GPU."
        if found.cause == "driver-too-old":
            fix = f"{found.fix.partition(', or')[0].rstrip('.')}. Or {fix[0].lower()}{fix[1:]}"
        fix += f" To lock it all the same, pass --allow {found.cause}."
        super().__init__(found.message, fix, cause=found.cause, evidence=(*found.evidence, *evidence))
        self.requirement = misfit.requirement if misfit.search.versions else None  # it would mend the fault


class Fitter:
    """Fits the locks of one request. `sources` include the project's own indexes."""

    def __init__(
        self, request: ResolvedRequest, sources: Sources, glibc: Version, workspace: Workspace
    ) -> None:
        self._request, self._sources, self._glibc, self._workspace = request, sources, glibc, workspace
        self._targets, self._progress = request.targets, workspace.progress

    def fit(self, first: Locked, lock_within: Callable[[tuple[str, ...]], Locked]) -> Locked:
        """Return a lock whose GPU code runs on the targets, with a record of that code."""
        if not wheels_to_read(first.lock):
            return first
        finder = ReleaseFinder(IndexFinder(self._sources), self._targets, self._glibc, self._progress)
        locked, passed_over = self._read(first), list[Misfit]()
        for rounds_left in range(MAX_ROUNDS, -1, -1):
            if not (faulty := list(self._faulty(locked.lock))):
                break
            misfits = []
            for package, faults in faulty:
                if not rounds_left:
                    tried = ", ".join(f"{one.package.name} {one.package.version}" for one in passed_over)
                    raise MisfitError(Misfit(package, faults, Search(None)), [f"Also read: {tried}."])
                self._progress.step(f"{_summary(package, faults)}; looking for a release that fits")
                misfits.append(misfit := Misfit(package, faults, finder.search(package, faults, locked.lock)))
                if not misfit.search.versions:
                    raise MisfitError(misfit, [*self._holders(misfit, locked.lock), misfit.search.looked])
            passed_over += misfits
            limits = tuple(misfit.requirement for misfit in passed_over)
            locked = self._step(locked.lock, misfits, partial(lock_within, limits))
        return self._explained(locked, first.lock, passed_over)

    def _step(self, before: Lock, misfits: Sequence[Misfit], lock_again: Callable[[], Locked]) -> Locked:
        """Return the next lock, which must still have GPU code from each of these packages."""
        self._progress.step(f"Trying {' and '.join(misfit.requirement for misfit in misfits)}")
        try:
            locked = self._read(lock_again())
        except UnsolvableError as error:
            misfit = next((one for one in misfits if self._holders(one, before)), misfits[0])
            lines = (*self._holders(misfit, before), f"Nothing can be locked with {misfit.requirement}:")
            raise MisfitError(misfit, (*lines, *error.finding.evidence)) from None
        for misfit in misfits:
            if (name := misfit.package.name) not in locked.lock.with_gpu_code():
                line = f"With {misfit.requirement}, the lock would have no wheel of {name} with GPU code."
                raise MisfitError(
                    misfit._replace(search=Search(None)), (*self._holders(misfit, before), line)
                )
        return locked

    def _faulty(self, lock: Lock) -> Iterator[tuple[PythonPackage, list[Fault]]]:
        for name, package in lock.with_gpu_code().items():
            if faults := self._faults(lock.gpu_code[name].libraries, lock):
                yield package, faults

    def _faults(self, libraries: Libraries, lock: Lock) -> list[Fault]:
        allowed = self._request.constraints.allow
        return [one for one in faults_in(libraries, lock, self._targets) if one.finding.cause not in allowed]

    def _read(self, locked: Locked) -> Locked:
        """Return the lock with the GPU code of its wheels. The project's last lock may have it already."""
        lock, last = locked.lock, self._workspace.lock
        packages, scans = wheels_to_read(lock), {}
        for package in packages:
            if scan := last and last.scan_of(package):
                scans[package.name] = scan
            elif (libraries := stored_libraries(package.sha256)) is not None:
                scans[package.name] = ScannedWheel(sha256=package.sha256, libraries=libraries)
        if missing := [package for package in packages if package.name not in scans]:
            names = ", ".join(f"{package.name} {package.version}" for package in missing)
            self._progress.step(f"Downloading {names} to read the GPU code")
            urls = locate(missing, lock, self._sources, downloader := IndexFinder(self._sources).downloader)

            def download(package: PythonPackage) -> None:
                url, digest = urls[package.file], package.sha256
                found = download_libraries(downloader, url, digest, lambda one: not self._faults(one, lock))
                scans[package.name] = ScannedWheel(sha256=digest, libraries=found)

            in_parallel(download, missing, _DOWNLOADS_AT_ONCE)
        return locked._replace(lock=replace(lock, gpu_code=dict(sorted(scans.items()))))

    def _holders(self, misfit: Misfit, lock: Lock) -> tuple[str, ...]:
        """Return the project's lines and the packages that ask for the package."""
        name, project = misfit.package.name, self._request.project
        needs = (f"{one.name} {one.version} needs {need}" for one, need in _dependents(lock, name))
        return (*(project.lines_named_in(name) if project else ()), *needs)

    def _explained(self, locked: Locked, first: Lock, passed_over: Sequence[Misfit]) -> Locked:
        """Return the lock with the reason for each step, in its record and as a finding."""
        lock, last, findings = locked.lock, self._workspace.lock, list(locked.findings)
        scans, packages = dict(lock.gpu_code), lock.with_gpu_code()
        earliest = {misfit.package.name: misfit for misfit in reversed(passed_over)}
        for name in sorted(earliest.keys() & packages.keys()):
            misfit, start = earliest[name], f"{name} is held at "
            scans[name] = replace(scans[name], held=_summary(misfit.package, misfit.faults))
            findings = [one for one in findings if not one.message.startswith(start)]  # it knows less
            findings.append(_held_back(misfit, packages[name], _moved_with(name, first, lock)))
        if lock.reasons:
            ours = {(m.package.name, part) for m in passed_over for part in str(m.search.versions).split(",")}
            limits = [
                replace(x, by=TARGET) if (x.package, x.range) in ours else x for x in lock.reasons.limits
            ]
            kept = [name for name, scan in scans.items() if last and scan is last.gpu_code.get(name)]
            before = last.reasons.limits if last and last.reasons else ()
            limits += (limit for limit in before if limit.by == TARGET and limit.package in kept)
            lock = replace(lock, reasons=replace(lock.reasons, limits=tuple(limits)))
        return Locked(replace(lock, gpu_code=scans), locked.plan, tuple(findings))


def _summary(package: PythonPackage, faults: Sequence[Fault]) -> str:
    """Return a clause that says why a release does not fit. It stays true when the targets change."""
    fault = max(faults, key=lambda fault: fault.library.count())
    if fault.finding.cause == "driver-too-old":
        cuda = fault.library.ptx_toolkit
        return f"{package.name} {package.version} needs a driver for CUDA {cuda} on SM {fault.gpu.sm}"
    return f"{package.name} {package.version} lacks code for SM {fault.gpu.sm}"


def _held_back(misfit: Misfit, taken: PythonPackage, moved: Sequence[str]) -> Finding:
    found = misfit.finding
    fix = "Check the project's results. For other targets, `envbuilder lock --upgrade` chooses again."
    if found.cause == "driver-too-old":
        fix = f"To take {misfit.package.version}, upgrade the driver and run `envbuilder lock --upgrade`."
    message = f"{taken.name} is held at {taken.version}, because {found.message}"
    return Finding("held-back", message, fix, (*found.evidence, *moved), "warning")


def _moved_with(name: str, before: Lock, after: Lock) -> list[str]:
    """Return a line for the framework and for each package that needs `name`, if its version has changed."""
    related = {before.framework_package, *(package.name for package, _ in _dependents(before, name))}
    old = {package.name: package.version for package in before.python_packages if package.name in related}
    changed = (p for p in after.python_packages if old.get(p.name, p.version) != p.version)
    return [f"{p.name} moves with it, from {old[p.name]} to {p.version}" for p in changed]


def _dependents(lock: Lock, name: str) -> Iterator[tuple[PythonPackage, str]]:
    """Yield each package that needs `name`, with its requirement."""
    needs = lock.reasons.needs if lock.reasons else {}
    for package in lock.python_packages:
        yield from ((package, need) for need in needs.get(package.name, ()) if package_name(need) == name)

"""Make a lock's GPU packages fit the targets: read their code, and step past releases that do not run.

1. Read each wheel that may have GPU code (`scans.py`), and judge it as `inspect` does (`gpu_code.py`).
2. For a package that does not run, find the nearest releases without its fault (`releases.py`).
3. Lock again within those releases, and go back to step 1. If a package that cannot move is built for another
   CUDA, lock again with a build of the framework for that CUDA.

The new range is only one more constraint, so it never overrules a pin. If nothing fits, the lock is refused.
"""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from envbuilder.binaries.check import Fault
from envbuilder.compat.versions import Version
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.processes import in_parallel
from envbuilder.core.transfers import Transfers
from envbuilder.model.lock import Lock, PythonPackage, ScannedWheel
from envbuilder.planning.constraints import overlap, package_name, specifier_of
from envbuilder.resolve.conflict import Conflict
from envbuilder.resolve.gpu_code import faults_in, wheels_to_read
from envbuilder.resolve.locker import Locked
from envbuilder.resolve.misfits import Misfit, MisfitError, dependents, explained, held_for_cuda
from envbuilder.resolve.releases import ReleaseFinder
from envbuilder.resolve.request import ResolvedRequest
from envbuilder.resolve.scans import Libraries, download_libraries, stored_libraries
from envbuilder.sources.index import locate
from envbuilder.sources.private import IndexFinder
from envbuilder.sources.sources import Sources
from envbuilder.workspace import Workspace

MAX_ROUNDS = 4  # each may download one more wheel of each package that has to move
_DOWNLOADS_AT_ONCE = 3

# Locks the request again within more constraints, and with a CUDA of that major if one is given.
LockWithin = Callable[[tuple[str, ...], int | None], Locked]


class Fitter:
    """Fits the locks of one request. `sources` include the project's own indexes."""

    def __init__(
        self, request: ResolvedRequest, sources: Sources, glibc: Version, workspace: Workspace
    ) -> None:
        self._request, self._sources, self._glibc, self._workspace = request, sources, glibc, workspace
        self._targets, self._progress = request.targets, workspace.progress

    def fit(self, first: Locked, lock_within: LockWithin) -> Locked:
        """Return a lock whose GPU code runs on the targets, with a record of that code."""
        if not wheels_to_read(first.lock):
            return first
        locked, passed_over, rounds = self._read(first), list[Misfit](), 0
        chooses_cuda: Misfit | None = None

        def lock_again(*more: Misfit) -> Locked:
            limits = tuple(misfit.requirement for misfit in (*passed_over, *more))
            return self._read(lock_within(limits, chooses_cuda.cuda_major if chooses_cuda else None))

        while faulty := list(self._faulty(locked.lock)):
            if (rounds := rounds + 1) > MAX_ROUNDS:
                read = ", ".join(f"{one.package.name} {one.package.version}" for one in passed_over)
                raise MisfitError(faulty[0], locked.lock, [f"These did not fit either: {read}."])
            try:
                misfits = [self._searched(misfit, locked.lock) for misfit in faulty]
                locked = self._step(locked.lock, misfits, lock_again)
                passed_over += misfits
            except MisfitError as refusal:
                if chooses_cuda or not (chooses_cuda := next((m for m in faulty if m.cuda_major), None)):
                    raise
                self._progress.step(f"Trying a build of {first.lock.stack.framework} for that CUDA")
                try:
                    locked = lock_again()
                except UnsolvableError:
                    raise refusal from None
        locked = explained(locked, passed_over, first.lock, self._workspace.lock)
        if not chooses_cuda:
            return locked
        return locked._replace(
            findings=(*locked.findings, held_for_cuda(chooses_cuda, first.lock, locked.lock))
        )

    def _searched(self, misfit: Misfit, lock: Lock) -> Misfit:
        """Return the misfit with the releases that may fit. Raise if there are none."""
        self._progress.step(f"{misfit.summary}; looking for a release that fits")
        finder = ReleaseFinder(IndexFinder(self._sources), self._targets, self._glibc, self._progress)
        if not (search := finder.search(misfit.package, misfit.faults, lock)).versions:
            raise MisfitError(misfit, lock, [*self._holders(misfit, lock), search.looked])
        if self._is_pinned_outside(misfit.package.name, search.versions):
            raise MisfitError(misfit._replace(search=search), lock, self._holders(misfit, lock))
        return misfit._replace(search=search)

    def _is_pinned_outside(self, name: str, versions: str) -> bool:
        """Return whether the request itself rules out these versions, so that no solver need be asked."""
        wanted, movable = self._request.constraints, self._request.following(next(self._request.plans()))
        if (movable and name in movable.pins) or name in map(package_name, wanted.overrides):
            return False
        lines = (line for line in wanted.pip if package_name(line) == name and ";" not in line)
        return any(not overlap(specifier_of(line), versions) for line in lines)

    def _step(self, before: Lock, misfits: Sequence[Misfit], lock_again: Callable[..., Locked]) -> Locked:
        """Return the next lock, which must still have GPU code from each of these packages."""
        self._progress.step(f"Trying {' and '.join(misfit.requirement for misfit in misfits)}")
        try:
            locked = lock_again(*misfits)
        except UnsolvableError as error:
            named = Conflict.of(error).words
            misfit = next((one for one in misfits if one.package.name in named), misfits[0])
            lines = (*self._holders(misfit, before), f"Nothing can be locked with {misfit.requirement}:")
            raise MisfitError(misfit, before, (*lines, *error.finding.evidence)) from None
        for misfit in misfits:
            if (name := misfit.package.name) not in locked.lock.with_gpu_code():
                line = f"With {misfit.requirement}, the lock would have no wheel of {name} with GPU code."
                lines = (*self._holders(misfit, before), line)
                raise MisfitError(Misfit(misfit.package, misfit.faults), before, lines)
        return locked

    def _faulty(self, lock: Lock) -> Iterator[Misfit]:
        for name, package in lock.with_gpu_code().items():
            if faults := self._faults(lock.gpu_code[name].libraries, lock):
                yield Misfit(package, faults)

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
            scans |= self._download(missing, lock)
        return locked._replace(lock=replace(lock, gpu_code=dict(sorted(scans.items()))))

    def _download(self, packages: Sequence[PythonPackage], lock: Lock) -> dict[str, ScannedWheel]:
        """Return the GPU code of each wheel, by its package. The store keeps only the wheels that fit."""
        downloader, transfers = (
            IndexFinder(self._sources).downloader,
            Transfers(self._progress, len(packages)),
        )
        urls = locate(packages, lock, self._sources, downloader)

        def fits(libraries: Libraries) -> bool:
            return not self._faults(libraries, lock)

        def read(package: PythonPackage) -> tuple[str, ScannedWheel]:
            with transfers.watching(package.file) as watch:
                libraries = download_libraries(downloader, urls[package.file], package.sha256, fits, watch)
            return package.name, ScannedWheel(sha256=package.sha256, libraries=libraries)

        return dict(in_parallel(read, packages, _DOWNLOADS_AT_ONCE))

    def _holders(self, misfit: Misfit, lock: Lock) -> tuple[str, ...]:
        """Return the project's lines and the packages that ask for the package."""
        name, project = misfit.package.name, self._request.project
        needs = (f"{one.name} {one.version} needs {need}" for one, need in dependents(lock, name))
        return (*(project.lines_named_in(name) if project else ()), *needs)

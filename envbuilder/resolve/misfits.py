"""A package whose GPU code does not run on the targets, and what the lock and the user are told about it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from packaging.version import Version as PackageVersion

from envbuilder.binaries.check import Fault
from envbuilder.core.errors import IncompatibleError
from envbuilder.core.findings import Finding
from envbuilder.model.lock import Lock, PythonPackage
from envbuilder.planning.constraints import ALLOWABLE, package_name
from envbuilder.resolve.gpu_code import OTHER_CUDA, finding_for, main_fault
from envbuilder.resolve.locker import Locked
from envbuilder.resolve.releases import Search

TARGET = "the target"  # as the owner of a limit


class Misfit(NamedTuple):
    """A package whose GPU code does not run on the targets, and the search for a release that does."""

    package: PythonPackage
    faults: Sequence[Fault]
    search: Search = Search(None)

    @property
    def finding(self) -> Finding:
        return finding_for(self.package, self.faults)

    @property
    def requirement(self) -> str:
        return f"{self.package.name}{self.search.versions}"

    @property
    def cuda_major(self) -> int | None:
        """The CUDA that the package is built for, if the lack of that CUDA is its fault."""
        fault = main_fault(self.faults)
        return fault.library.cuda_major if fault.finding.cause == OTHER_CUDA else None

    @property
    def summary(self) -> str:
        """A clause that says why the release does not fit. It stays true when the targets change."""
        fault, release = main_fault(self.faults), f"{self.package.name} {self.package.version}"
        if fault.finding.cause == "arch-not-in-build":
            return f"{release} lacks code for SM {fault.gpu.sm}"
        if self.cuda_major or fault.library.has_sass_for(fault.gpu.sm):
            return f"{release} is built for CUDA {fault.library.cuda_major}"
        return f"{release} needs a driver for CUDA {fault.library.ptx_toolkit} on SM {fault.gpu.sm}"


class MisfitError(IncompatibleError):
    """No lock was found in which a package's GPU code runs on the targets."""

    def __init__(self, misfit: Misfit, lock: Lock, evidence: Sequence[str]) -> None:
        found, name = misfit.finding, misfit.package.name
        if misfit.search.versions:
            fixes = [f"Let {name} move to {misfit.search.nearest}, the nearest release without this fault."]
        else:
            users = [package.name for package, _ in dependents(lock, name)] or [name]
            fixes = [found.fix, f"Or remove {' and '.join(users)}, if the project can do without."]
        if found.cause == "driver-too-old" and misfit.search.versions:
            fixes.append("Or upgrade the driver.")
        if found.cause in ALLOWABLE:
            fixes.append(f"To lock it all the same, pass --allow {found.cause}.")
        super().__init__(
            found.message, " ".join(fixes), cause=found.cause, evidence=(*found.evidence, *evidence)
        )
        self.fitting_requirement = misfit.requirement if misfit.search.versions else None


def explained(locked: Locked, passed_over: Sequence[Misfit], first: Lock, last: Lock | None) -> Locked:
    """Return the lock with the reason for each step, in its record and as a finding.

    `first` is the lock before any step, and `last` the project's, whose reasons stay with its wheels.
    """
    lock, findings = locked.lock, list(locked.findings)
    scans, packages = dict(lock.gpu_code), lock.with_gpu_code()
    earliest = {misfit.package.name: misfit for misfit in reversed(passed_over)}
    for name in sorted(earliest.keys() & packages.keys()):
        misfit, start = earliest[name], f"{name} is held at "
        scans[name] = replace(scans[name], held=misfit.summary)
        findings = [one for one in findings if not one.message.startswith(start)]  # it knows less
        findings.append(_held_back(misfit, packages[name], _moved_with(name, first, lock)))
    if lock.reasons:
        ours = {(m.package.name, part) for m in passed_over for part in str(m.search.versions).split(",")}
        limits = [replace(x, by=TARGET) if (x.package, x.range) in ours else x for x in lock.reasons.limits]
        kept = [name for name, scan in scans.items() if last and scan is last.gpu_code.get(name)]
        before = last.reasons.limits if last and last.reasons else ()
        limits += (limit for limit in before if limit.by == TARGET and limit.package in kept)
        lock = replace(lock, reasons=replace(lock.reasons, limits=tuple(limits)))
    return Locked(replace(lock, gpu_code=scans), locked.plan, tuple(findings))


def held_for_cuda(misfit: Misfit, before: Lock, after: Lock) -> Finding:
    """Return the warning that the framework has taken a build for the package's CUDA."""
    old, new = (f"{lock.stack.version} with CUDA {lock.stack.cuda}" for lock in (before, after))
    message = f"{after.stack.framework} is held at {new}, in place of {old}, because {misfit.summary}."
    fix = f"`envbuilder lock --upgrade` chooses again, for when {misfit.package.name} has another release."
    return Finding("held-back", message, fix, misfit.finding.evidence[:1], "warning")


def _held_back(misfit: Misfit, taken: PythonPackage, moved: Sequence[str]) -> Finding:
    found = misfit.finding
    fix = "Check the project's results. For other targets, `envbuilder lock --upgrade` chooses again."
    if found.cause == "driver-too-old":
        fix = f"To take {misfit.package.version}, upgrade the driver and run `envbuilder lock --upgrade`."
    is_earlier = PackageVersion(taken.version) < PackageVersion(misfit.package.version)
    verb, cause = ("is held at", "held-back") if is_earlier else ("moves to", "pin-changed")
    message = f"{taken.name} {verb} {taken.version}, because {found.message}"
    return Finding(cause, message, fix, (*found.evidence, *moved), "warning")


def _moved_with(name: str, before: Lock, after: Lock) -> list[str]:
    """Return a line for the framework and for each package that needs `name`, if its version has changed."""
    related = {before.framework_package, *(package.name for package, _ in dependents(before, name))}
    old = {package.name: package.version for package in before.python_packages if package.name in related}
    changed = (p for p in after.python_packages if old.get(p.name, p.version) != p.version)
    return [f"{p.name} moves with it, from {old[p.name]} to {p.version}" for p in changed]


def dependents(lock: Lock, name: str) -> Iterator[tuple[PythonPackage, str]]:
    """Yield each package that needs `name`, with its requirement."""
    needs = lock.reasons.needs if lock.reasons else {}
    for package in lock.python_packages:
        yield from ((package, need) for need in needs.get(package.name, ()) if package_name(need) == name)

"""Run the solvers on a problem, and again with another date, source or pin where that can help."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from envbuilder.compat.versions import Version
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.core.progress import Progress
from envbuilder.model.lock import Lock
from envbuilder.planning.constraints import DirectSource
from envbuilder.resolve.request import Problem

if TYPE_CHECKING:
    from envbuilder.resolve.locker import Locked, Locker
    from envbuilder.sources.sources import Sources


def at_newest_pin(problem: Problem) -> Problem:
    from envbuilder.project.dates import Dated
    from envbuilder.resolve.cutoff import newest_pin
    from envbuilder.sources.settings import user_sources

    assert problem.project
    if newest := newest_pin(user_sources(), problem.project.public_pins()):
        return problem.at(
            Dated(newest[0], f"git has no history of the project; its newest pin is {newest[1]}")
        )
    return problem.at(
        Dated(None, "git has no history of the project, and the index has no date for its pins")
    )


def run_solvers(problem: Problem, glibc: Version, keep: Lock | None, progress: Progress) -> "Locked":
    """Lock the problem, from the user's sources and the project's own indexes."""
    from envbuilder.compat.extensions import extensions
    from envbuilder.sources.logins import with_project_logins
    from envbuilder.sources.private import with_project_indexes
    from envbuilder.sources.settings import user_sources

    sources, indexes, recipe = user_sources(), problem.constraints.indexes, problem.recipe
    if problem.project:
        problem.project.refuse_missing_packages()
    if indexes and problem.project:
        sources = with_project_logins(sources, problem.project.files)
    public = {*recipe.packages, *recipe.companions, *(name for row in extensions() for name in row.names)}
    with with_project_indexes(sources, indexes, public, progress) as routed:
        return _lock_with_extensions(problem, routed, glibc, keep, progress)


def _lock_with_extensions(
    problem: Problem, sources: "Sources", glibc: Version, keep: Lock | None, progress: Progress
) -> "Locked":
    """Lock, with the makers' source of each extension that turns out to have no wheel anywhere."""
    from envbuilder.resolve.prebuilt import SourceNeeded

    added: tuple[DirectSource, ...] = ()
    findings: tuple[Finding, ...] = ()
    while True:
        try:
            locked = _lock_at_either_date(problem, sources, added, glibc, keep, progress)
        except SourceNeeded as need:
            progress.step(f"No prebuilt wheel of {need.source.name} fits, so its source is taken")
            added, findings = (*added, need.source), findings + need.findings
        else:
            return locked._replace(findings=tuple(dict.fromkeys(findings + locked.findings)))


def _lock_at_either_date(
    problem: Problem,
    sources: "Sources",
    added: tuple[DirectSource, ...],
    glibc: Version,
    keep: Lock | None,
    progress: Progress,
) -> "Locked":
    """Lock at the problem's date or, where that fails, at its second."""
    from envbuilder.resolve.direct import fetch_direct
    from envbuilder.resolve.locker import Locker

    best = next(problem.plans())
    best = replace(best, constraints=replace(best.constraints, direct=best.constraints.direct + added))
    direct = fetch_direct(best, sources, keep, progress)
    if direct and (best.stack.nvcc or any(package.has_cuda for package in direct)):
        problem = problem.with_nvcc_if_possible()
    locker = Locker(sources, glibc, keep, progress, direct, best.build.platform)
    with problem.citing_project_lines():
        try:
            return _lock_with_soft_pins(locker, problem)
        except UnsolvableError:
            if len(problem.dates) < 2:
                raise
        first, second = problem.dates[:2]
        progress.step(f"Nothing can be locked as of {first.day}; trying {second.day}, {second.reason}")
        return _lock_with_soft_pins(locker, problem.at(second))


def _lock_with_soft_pins(locker: "Locker", problem: Problem) -> "Locked":
    from envbuilder.resolve.soft_pins import dropping_pins

    soft = problem.project.soft_pins(problem.constraints.as_of) if problem.project else {}
    locked, dropped = dropping_pins(soft, lambda names: locker.lock(problem.plans(), names))
    if not dropped:
        return locked
    finding = Finding(
        "pin-changed",
        "These pins are dropped: no set of wheels meets them, which conda and old pip never checked.",
        "The lock has the versions that were taken. To insist on one, name it with --with.",
        tuple(soft[name] for name in dropped),
        "warning",
    )
    return locked._replace(findings=(*locked.findings, finding))

"""Turn a request into a lock: make an attempt, and relax it after each conflict until one succeeds.

`RELAXATIONS` is the order of preference. Each attempt also relaxes the details of a single solver run, such
as the date of one package: `WheelResolver.resolve` has that list.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile

from msgspec import structs

from envbuilder.compat.extensions import extensions
from envbuilder.compat.versions import Version
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.model.lock import Lock
from envbuilder.planning.builds import Build, builds_of
from envbuilder.planning.constraints import Constraints, DirectSource
from envbuilder.planning.plan import Plan
from envbuilder.planning.planner import make_plan, possible_plans
from envbuilder.project.dates import Dated
from envbuilder.resolve.conflict import Conflict, Retries
from envbuilder.resolve.cutoff import newest_pin
from envbuilder.resolve.direct import fetch_direct
from envbuilder.resolve.fitting import Fitter
from envbuilder.resolve.locker import Locked, Locker
from envbuilder.resolve.newest import Newest
from envbuilder.resolve.request import ResolvedRequest
from envbuilder.resolve.today import held_back
from envbuilder.sources.logins import with_project_logins
from envbuilder.sources.private import with_project_indexes
from envbuilder.sources.sources import Sources
from envbuilder.sources.uv import default_index
from envbuilder.workspace import Workspace

# Finding out that a build's own requirements clash with the project's can cost the build's download.
_MOST_CLASHES = 3


@dataclass(frozen=True)
class Attempt:
    """A request, and how far it has been relaxed."""

    request: ResolvedRequest
    date_index: int = 0  # which of the request's dates is used
    unpinned: tuple[str, ...] = ()  # the packages whose pins are dropped
    opened: tuple[str, ...] = ()  # the packages whose pins lose their upper limit, for a later framework
    outdated: frozenset[str] = frozenset()  # the packages whose pins in an outdated lock file are dropped
    failed: tuple[Conflict, ...] = ()  # one for each build that was chosen and could not be locked
    repositories: tuple[DirectSource, ...] = ()  # of the extensions that have no file on any index
    added_choose: bool = False  # the packages that the user added have a say in the choice of a build
    builds: tuple[Build, ...] = ()  # if given, only these are tried, in this order
    limits: tuple[str, ...] = ()  # constraints that hold packages to the releases whose GPU code may run
    cuda_major: int | None = None  # a package's GPU code needs this CUDA

    @property
    def dated(self) -> ResolvedRequest:
        return self.request.at(self.request.dates[self.date_index]) if self.date_index else self.request

    def plans(self, request: ResolvedRequest) -> list[Plan]:
        """Return the request's plans that are still to be tried, best first."""
        plans = list(filter(self.allows, request.plans()))
        if not self.builds:
            return plans
        return [plan for build in self.builds for plan in plans if plan.build == build]

    def allows(self, plan: Plan) -> bool:
        """Return whether the plan's build is still to be tried. A clash rules out its whole version."""
        if self.cuda_major and not plan.build.has_cuda(Version(str(self.cuda_major))):
            return False
        return not any(
            failed.build.version == plan.build.version if conflict.is_clash else failed.build == plan.build
            for conflict in self.failed
            if (failed := conflict.failed_plan)
        )

    def soft_pins(self) -> dict[str, str]:
        """Return, by package, the project's lines whose pins may be dropped."""
        request = self.dated
        return (
            request.project.soft_pins(request.dates[0].project_day if request.dates else None)
            if request.project
            else {}
        )

    def with_pin_of(self, name: str) -> "Attempt":
        """Return the attempt with a package's pin put back."""
        unpinned, opened = (tuple(n for n in names if n != name) for names in (self.unpinned, self.opened))
        return replace(self, unpinned=unpinned, opened=opened, failed=())

    def main_conflict(self, latest: Conflict) -> Conflict:
        """Return the conflict of the best build that exists, which says more than the later ones."""
        return max((*self.failed, latest), key=lambda conflict: conflict.is_clash)


Relaxed = tuple[Attempt, str] | None  # the next attempt, and a sentence that says what has changed


def _compile_from_repository(attempt: Attempt, conflict: Conflict) -> Relaxed:
    if not (repository := conflict.repository) or repository in attempt.repositories:
        return None
    change = f"No prebuilt wheel of {repository.name} fits, so its source code is taken"
    repositories = (*attempt.repositories, repository)
    return Attempt(attempt.request, repositories=repositories, builds=attempt.builds), change


def _let_added_choose(attempt: Attempt, conflict: Conflict) -> Relaxed:
    if not conflict.is_of_added:
        return None
    return replace(attempt, added_choose=True), "Choosing the build again, together with the added packages"


def _drop_outdated_lock(attempt: Attempt, conflict: Conflict) -> Relaxed:
    """Drop the pins of a lock file that the project has outgrown. One conflict with it seldom comes alone."""
    pins = attempt.request.project.outdated_pins() if attempt.request.project else {}
    if attempt.outdated or not (named := conflict.words.intersection(pins)):
        return None
    change = f"Trying without the pins of {pins[min(named)].name}, which is out of date"
    return replace(attempt, outdated=frozenset(pins), failed=()), change


def _open_pin(attempt: Attempt, conflict: Conflict) -> Relaxed:
    """Let a pin follow a framework that has moved, preferably the pin of a package that others need."""
    request, conflict = attempt.dated, attempt.main_conflict(conflict)
    movable = request.following(next(request.plans()))
    pins = movable.pins - {*attempt.opened, *attempt.unpinned} if movable else frozenset()
    if (
        not conflict.is_clash
    ):  # A pin that nobody checked is as likely to be too new, so it is dropped instead.
        pins -= attempt.soft_pins().keys()
    # uv does not say that we require a package which only a constraint pins.
    named = [name for name in (*conflict.pinned, *sorted(conflict.depended_on)) if name in pins]
    if not (name := max(named, key=conflict.depended_on.__contains__, default=None)):
        return None
    return replace(attempt, opened=(*attempt.opened, name), failed=()), f"Trying later releases of {name}"


def _take_next_build(attempt: Attempt, conflict: Conflict) -> Relaxed:
    if not (plan := conflict.failed_plan):
        return None
    relaxed = replace(attempt, failed=(*attempt.failed, conflict))
    clashes = sum(failure.is_clash for failure in relaxed.failed)
    if clashes >= _MOST_CLASHES or not relaxed.plans(attempt.dated):
        return None
    why = "The project's packages clash with" if conflict.is_clash else "Your sources lack the packages of"
    return relaxed, f"{why} {plan.build}; trying the next build"


def _drop_unchecked_pin(attempt: Attempt, conflict: Conflict) -> Relaxed:
    """Drop a pin that the project's own installer never checked, preferably of a package that others need."""
    conflict, soft = attempt.main_conflict(conflict), attempt.soft_pins().keys() - set(attempt.unpinned)
    named = [name for name in conflict.pinned if name in soft]
    if not (name := max(named, key=conflict.depended_on.__contains__, default=None)):
        return None
    return replace(
        attempt, unpinned=(*attempt.unpinned, name), failed=()
    ), f"Trying without the pin of {name}"


def _take_next_date(attempt: Attempt, _: Conflict) -> Relaxed:
    dates = attempt.request.dates[attempt.date_index :]
    if len(dates) < 2:
        return None
    change = f"Nothing can be locked as of {dates[0].day}; trying {dates[1].day}, {dates[1].reason}"
    return replace(attempt, date_index=attempt.date_index + 1, unpinned=(), opened=(), failed=()), change


RELAXATIONS = (
    _compile_from_repository,
    _let_added_choose,
    _drop_outdated_lock,
    _open_pin,
    _take_next_build,
    _drop_unchecked_pin,
    _take_next_date,
)
# A step to other GPU code drops no pin and leaves the date alone.
_KEEPING_PINS = (_let_added_choose, _open_pin, _take_next_build)


def lock_request(
    request: ResolvedRequest, glibc: Version, previous: Lock | None, newest: Newest, workspace: Workspace
) -> Locked:
    """Lock the request, keeping the versions of the `previous` lock wherever they still fit."""
    progress, retries, best = workspace.progress, Retries(workspace.progress), next(request.plans())

    @cache
    def locker_with(repositories: tuple[DirectSource, ...]) -> tuple[Locker, bool]:
        """Fetch the packages that are given by address. Return their locker, and whether they need nvcc."""
        plan = best.constrained(direct=best.constraints.direct + repositories)
        direct = fetch_direct(plan, sources, previous, progress, newest.moving)
        needs_nvcc = any(best.stack.nvcc or package.has_cuda for package in direct)
        platform, last = best.build.platform, workspace.lock
        return Locker(sources, platform, glibc, previous, direct, retries, progress, newest, last), needs_nvcc

    def solve(attempt: Attempt) -> Locked:
        locker, needs_nvcc = locker_with(attempt.repositories)
        dated = attempt.dated.with_nvcc_if_possible() if needs_nvcc else attempt.dated
        if not (plans := attempt.plans(dated)):
            raise UnsolvableError(
                f"No build of {request.recipe.name} is left to try.",
                "Loosen the project's pins, or give another date with --as-of.",
            )
        movable = dated.following(plans[0])
        return locker.lock(
            plans,
            attempt.unpinned,
            attempt.added_choose,
            movable,
            attempt.opened,
            attempt.limits,
            attempt.outdated,
        )

    def solve_newest() -> tuple[Attempt, Locked]:
        """Lock a later build if the framework is to move and can, or else the best."""
        held: tuple[Finding, ...] = ()
        if newest.moves_framework and (builds := _later_builds(request, best)):
            try:
                return retries.until_solved(Attempt(request, builds=builds), solve, RELAXATIONS, _final_error)
            except UnsolvableError as error:
                name, latest = request.recipe.name, str(builds[0].version)
                held = (held_back(name, best.stack.version, latest, error.finding.evidence),)
        elif newest.moves_framework:
            held = _why_no_later_build(request, best)
        attempt, locked = retries.until_solved(Attempt(request), solve, RELAXATIONS, _final_error)
        return attempt, locked._replace(findings=locked.findings + held)

    with _with_project_indexes(request, workspace) as sources:
        locker_with(())  # No relaxation helps if an address cannot be read.
        attempt, locked = solve_newest()
        # A conflict also names pins that are not its cause.
        for name in dict.fromkeys(
            (*attempt.unpinned[:-1], *attempt.opened[: None if attempt.unpinned else -1])
        ):
            progress.step(f"Trying with the pin of {name} again")
            stricter = attempt.with_pin_of(name)
            with suppress(UnsolvableError):
                attempt, locked = retries.until_solved(
                    stricter, solve, [] if name in attempt.opened else [_take_next_build]
                )

        def lock_within(limits: tuple[str, ...], cuda_major: int | None) -> Locked:
            limited = replace(attempt, limits=limits, cuda_major=cuda_major, failed=(), builds=())
            return retries.until_solved(limited, solve, _KEEPING_PINS)[1]

        locked = Fitter(request, sources, glibc, workspace).fit(locked, lock_within)
    return locked._replace(findings=(*locked.findings, *_dropped_pins(attempt)))


def _dropped_pins(attempt: Attempt) -> Iterator[Finding]:
    if attempt.unpinned:
        yield Finding(
            "pin-changed",
            "The pins below are dropped. No set of wheels meets them, which conda and old pip never checked.",
            "The lock has the versions that were taken. To insist on a pin, give it with --with.",
            tuple(map(attempt.soft_pins().__getitem__, attempt.unpinned)),
            "warning",
        )
    if attempt.outdated and (project := attempt.request.project):
        yield Finding(
            "pin-changed",
            "This lock file's pins are dropped, because they no longer fit the project's own requirements.",
            "Update the lock file with the tool that made it.",
            tuple(dict.fromkeys(map(str, project.outdated_pins().values()))),
            "warning",
        )


def _later_builds(request: ResolvedRequest, current: Plan) -> tuple[Build, ...]:
    """Return the later builds that `--upgrade` would prefer to the current one if there were no date."""
    unheld = structs.replace(request.constraints, as_of=None, locked=None)
    builds = (plan.build for plan in possible_plans(request.recipe, request.targets, unheld))
    preferred = takewhile(lambda build: build.version != current.build.version, builds)
    return tuple(build for build in preferred if build.version > current.build.version)


def _why_no_later_build(request: ResolvedRequest, current: Plan) -> tuple[Finding, ...]:
    """Return what holds the framework, unless it is the newest that its recipe lists."""
    recipe, version = request.recipe, current.build.version
    latest = max(build.version for build in builds_of(recipe))
    if latest <= version:
        return ()
    free = make_plan(recipe, request.targets, Constraints(platform=request.constraints.platform))
    if isinstance(free, Plan) and free.build.version <= version:
        message = f"{recipe.name} is held at {version}, although {latest} exists."
        fix = "`envbuilder plan --verbose` says what else runs on the target."
        return (
            Finding("held-back", message, fix, (f"{version} is {free.reasons['framework']}",), "warning"),
        )
    asked = request.asked
    options = (("framework", asked.version), ("cuda", asked.cuda), ("python", asked.python))
    lines = [f"--{option} asks for {value}" for option, value in options if value]
    return (
        held_back(
            recipe.name,
            str(version),
            str(latest),
            [*lines, *(request.project.pins if request.project else ())],
        ),
    )


def at_newest_pin(request: ResolvedRequest, workspace: Workspace) -> ResolvedRequest:
    """Return the request at the day on which the newest of its pinned releases was uploaded."""
    pins = request.project.public_pins() if request.project else []
    if newest := newest_pin(workspace.downloader, workspace.sources.index or default_index(), pins):
        return request.at(
            Dated(newest[0], f"git has no history of the project; its newest pin is {newest[1]}")
        )
    return request.at(
        Dated(None, "git has no history of the project, and the index has no date for its pins")
    )


@contextmanager
def _with_project_indexes(request: ResolvedRequest, workspace: Workspace) -> Iterator[Sources]:
    sources, indexes, recipe = workspace.sources, request.constraints.indexes, request.recipe
    if request.project:
        request.project.refuse_missing_packages()
        sources = with_project_logins(sources, request.project.files) if indexes else sources
    public = {*recipe.packages, *recipe.companions, *(name for row in extensions() for name in row.names)}
    with with_project_indexes(sources, indexes, public, workspace.progress) as routed:
        yield routed


def _final_error(attempt: Attempt, latest: Conflict) -> UnsolvableError:
    """Return the error for a request that cannot be locked, with the project's lines that take part in it."""
    conflict, project = attempt.main_conflict(latest), attempt.request.project
    found = conflict.with_evidence(
        *(project.lines_named_in(" ".join(conflict.words)) if project else ())
    ).finding
    return UnsolvableError.from_finding(found)

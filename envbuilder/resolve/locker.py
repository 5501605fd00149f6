"""Make one attempt at a lock, or raise the conflict that prevents it. `attempts.py` decides what to try next.

1. Choose the build and the Python that the project's packages accept (`choice.py`). If the framework has had
   to move, the packages that are too old for it move too (`following.py`).
2. Resolve that build's own conda packages and wheels, which projects on one build share (`packages.py`).
3. Find prebuilt wheels for extensions (`extensions.py`), and resolve the project's packages beside them.
4. Add the optional requirements that fit (`optional.py`), and what the user added or upgraded (`today.py`).
5. Lock what the sdists need to be built (`source_builds.py`), and conda's packages (`assemble.py`).
"""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from envbuilder.compat.history import toolchain_packages
from envbuilder.compat.versions import Version
from envbuilder.core.errors import EnvbuilderError, UnavailableError, UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.core.progress import Progress
from envbuilder.model.lock import Lock
from envbuilder.model.platform import Platform
from envbuilder.planning.constraints import allows, package_name
from envbuilder.planning.moving import Movable
from envbuilder.planning.plan import Plan
from envbuilder.resolve.assemble import Assembler, reasons_for
from envbuilder.resolve.choice import Choice, Chooser, on_python, own_specs
from envbuilder.resolve.conda import CondaLayers, CondaSolver
from envbuilder.resolve.conflict import Conflict, ConflictError, Retries
from envbuilder.resolve.cutoff import Cutoff
from envbuilder.resolve.direct import DirectPackage
from envbuilder.resolve.extensions import Extensions
from envbuilder.resolve.following import Follower
from envbuilder.resolve.newest import Newest
from envbuilder.resolve.optional import missing_imports, with_as_many_as_fit, within_known_bounds
from envbuilder.resolve.outdated import plan_digest
from envbuilder.resolve.packages import Framework, PackageResolver
from envbuilder.resolve.reasons import describe
from envbuilder.resolve.standalone import fit_to_stack, without_replaced
from envbuilder.resolve.today import Today, held_back
from envbuilder.resolve.wheels import Packages, Resolution
from envbuilder.sources.private import IndexFinder
from envbuilder.sources.sources import CHANNEL, Sources

WITHOUT_GIT = Finding(
    "not-reproduced",
    "The lock has no git, which experiment trackers call. Either your channel has no git that fits, or "
    "the lock was made without it.",
    "To add it, run `envbuilder add --conda git`.",
    severity="note",
)


class Locked(NamedTuple):
    lock: Lock
    plan: Plan  # the one that was taken, as the planner gave it
    findings: tuple[Finding, ...]


class Locker:
    """Locks plans, keeping the versions of the `previous` lock wherever they still fit.

    `direct` are the packages that come from an address. A locker keeps only caches between its attempts.
    `last_lock` is the project's even in an upgrade, and only says which build is likely to be chosen.
    """

    def __init__(
        self,
        sources: Sources,
        platform: Platform,
        glibc: Version,
        previous: Lock | None,
        direct: Sequence[DirectPackage],
        retries: Retries,
        progress: Progress,
        newest: Newest,
        last_lock: Lock | None = None,
    ) -> None:
        self._newest, self._last_lock = newest, last_lock
        self._previous, self._direct, self._progress = previous, direct, progress
        self._solver = CondaSolver(sources, platform)
        self._conda = CondaLayers(self._solver, glibc, previous, retries, newest)
        indexes, earlier = IndexFinder(sources), previous.python_packages if previous else ()
        self._extensions = Extensions(indexes, self._staying(earlier), glibc, progress)
        self._packages = PackageResolver(
            self._conda, self._solver.python_packages, indexes, glibc, direct, retries, earlier
        )
        self._assembler = Assembler(self._solver, self._conda, previous, newest, progress)

    def lock(
        self,
        plans: Sequence[Plan],
        unpinned: Iterable[str] = (),
        added_choose: bool = False,
        movable: Movable | None = None,
        opened: Iterable[str] = (),
        limits: Sequence[str] = (),
        unconstrained: Collection[str] = (),
    ) -> Locked:
        """Lock the best of the plans that the project accepts, ignoring the pins of `unpinned` packages.

        What the user added to a dated project has a say in the choice of a build only with `added_choose`.
        `movable` is given if the framework has moved. The `opened` pins then lose their upper limits.
        `limits` are more constraints, which nothing loosens and which the plan's digest leaves out.
        The project's constraints on the `unconstrained` packages are ignored.
        """
        split = self._solver.split_conda_and_pip(plans)
        split = [_without_pins(plan, set(unpinned), unconstrained) for plan in split]
        names = set(map(package_name, self._extensions.to_withhold(split[0], self._direct)))
        follower = Follower(movable, self._packages.resolver)
        elsewhere = {one.package.name for one in self._direct}
        split = follower.move_pins(split, opened, names | elsewhere, self._solver.pythons)
        withheld = [text for text in split[0].constraints.pip if package_name(text) in names]
        direct = [line for package in self._direct for line in package.requirements]

        def pip_of(plan: Plan) -> list[str]:  # Plans differ in the variants of standalone packages.
            return [*(text for text in plan.constraints.pip if text not in withheld), *direct]

        later = self._newest.undated if split[0].constraints.as_of and not added_choose else frozenset()
        later -= {*split[0].build.recipe.packages, *split[0].build.recipe.companions}
        aside = [text for text in pip_of(split[0]) if package_name(text) in later]
        split = [plan.constrained(pip=tuple(t for t in pip_of(plan) if t not in aside)) for plan in split]
        early = self._packages.start_framework(split[0], self._last_lock)
        choice = follower.choose(split, lambda some: self._choose([_within(one, limits) for one in some]))
        planned = next(plan for plan in plans if plan.build is choice.plan.build)
        self._progress.step(f"Locking {planned.build}")
        try:
            framework = self._packages.resolve_framework(choice, early)
        except UnsolvableError as error:
            raise ConflictError(dataclasses.replace(Conflict.of(error), failed_plan=planned)) from None
        except UnavailableError as error:
            raise _with_other_build(error, planned, plans) from None
        plan, prebuilt = self._extensions.supply(choice.plan, withheld, self._packages.resolver(choice.plan))
        choice = choice._replace(plan=plan, cutoff=framework.cutoff)
        try:
            resolved = self._packages.resolve_project(choice, framework)
        except UnsolvableError as error:
            raise ConflictError(_as_clash(Conflict.of(error), planned)) from None
        if (first := planned.stack.python) != plan.stack.python:
            has_it = first in self._solver.pythons()
            why = f"on {first}, not all your packages have wheels" if has_it else f"{CHANNEL} lacks {first}"
            self._progress.step(f"Taking Python {plan.stack.python}: {why}")

        def finish(guesses: Sequence[str]) -> Locked:
            widened = Choice(
                plan.constrained(pip=(*plan.constraints.pip, *guesses)), choice.packages, resolved.cutoff
            )
            found = self._packages.resolve_project(widened, framework) if guesses else resolved
            whole = widened.plan.constrained(pip=(*widened.plan.constraints.pip, *aside))
            today = self._today(whole, framework)
            try:
                if self._newest.moving or (self._newest.undated and plan.constraints.as_of):
                    found = today.bring_up_to_date(found)
            except UnsolvableError as error:
                raise ConflictError(
                    dataclasses.replace(Conflict.of(error), is_of_added=bool(aside))
                ) from None
            locked = self._finish(planned, whole, framework, found, prebuilt)
            held = (*today.explain(locked.lock), *self._conda_held_back(locked.lock))
            moved = follower.findings(whole, locked.lock.python_packages)
            return locked._replace(findings=(*moved, *locked.findings, *held))

        versions = dict.fromkeys(map(package_name, (*plan.constraints.conda, *aside)), "0")
        versions |= {package.name: package.version for package in resolved.packages}
        if missing := missing_imports(plan.constraints.imported, versions):
            self._progress.step(f"Adding what the code imports and does not declare: {', '.join(missing)}")
        # An undeclared import is a guess of ours, and a guess must never make the lock fail.
        return with_as_many_as_fit(missing, finish, EnvbuilderError) or finish(())

    def _choose(self, plans: Sequence[Plan]) -> Choice:
        best = plans[0]
        # Until the conda channel has loaded, every Python is assumed to be on it. The choice is checked
        # after.
        chooser = Chooser(
            self._packages.resolver, self._packages.preferred, self._solver.known_pythons, self._progress
        )
        try:
            while best.constraints.pip:
                choice = chooser.choose(plans)
                chooser = dataclasses.replace(chooser, available=self._solver.pythons())
                if choice.plan.stack.python in chooser.pythons(choice.plan):
                    return choice
        except UnsolvableError as error:
            if not best.build.spec.index:  # A vendor's index may have what the user's indexes lack.
                self._solver.pythons()  # If the channel is unreachable, that is reported first.
                raise ConflictError(_with_allowed_versions(Conflict.of(error), plans)) from None
        best = on_python(
            best, dataclasses.replace(chooser, available=self._solver.pythons()).pythons(best)[0]
        )
        return Choice(best, (), Cutoff.for_plan(best))

    def _today(self, plan: Plan, framework: Framework) -> Today:
        resolve = partial(self._packages.resolve_undated, plan, framework)
        return Today(self._newest, plan, self._packages.resolver(plan), resolve, self._previous)

    def _conda_held_back(self, lock: Lock) -> Iterator[Finding]:
        for package in lock.conda:
            obstacles = self._conda.obstacles.get(package.name)
            if obstacles and (later := self._solver.later_versions(package.name, package.version)):
                limits = lock.reasons.limits if lock.reasons else ()
                own = [describe(limit) for limit in limits if limit.conda and limit.package == package.name]
                yield held_back(package.name, package.version, later[0], own or obstacles)

    def _staying(self, packages: Packages) -> Packages:
        return tuple(package for package in packages if package.name not in self._newest.moving)

    def _finish(
        self, planned: Plan, plan: Plan, framework: Framework, found: Resolution, prebuilt: Packages
    ) -> Locked:
        """Apply the known bounds and the prebuilt wheels to the resolved packages, and make the lock."""
        resolver = self._packages.resolver(plan)

        def resolve_again(changed: Plan, earlier: Resolution) -> Resolution:
            choice = Choice(changed, earlier.packages, earlier.cutoff, settled=earlier.packages)
            return self._packages.resolve_project(choice, framework)

        plan, found = fit_to_stack(plan, found, resolve_again)

        def resolve_within(bounds: list[str], settled: Packages = found.packages) -> Packages:
            choice = Choice(_within(plan, bounds), settled, found.cutoff, settled=settled)
            return self._packages.resolve_project(choice, framework).packages

        def unless_more_is_compiled(bounds: list[str]) -> Packages | None:
            packages = resolve_within(bounds, usable)
            return None if resolver.to_compile(p for p in packages if p not in usable) else packages

        usable = self._extensions.with_usable_releases(found.packages, plan, resolver, resolve_within)
        packages, findings = within_known_bounds(usable, unless_more_is_compiled)
        packages, replaced = without_replaced(packages)
        packages = tuple(package for package in packages if not resolver.is_left_to_conda(package))
        packages = self._extensions.in_place_of_sdists((*packages, *prebuilt), plan, resolver)
        lock, conda_findings = self._assembler.make_lock(
            plan, framework, packages, resolver, plan_digest(planned)
        )
        lock = replace(lock, reasons=reasons_for(lock, plan, found.cutoff, resolver))
        findings = [
            *_toolchain_findings(plan, framework.packages, packages),
            *findings,
            *replaced,
            *resolver.replaced_placeholders(packages),
            *self._extensions.findings,
            *(finding for package in self._direct for finding in package.findings),
            *conda_findings,
            *([] if any(package.name == "git" for package in lock.conda) else [WITHOUT_GIT]),
            *found.cutoff.findings(plan.constraints.as_of, packages),
        ]
        return Locked(lock, planned, tuple(findings))


def _within(plan: Plan, limits: Sequence[str]) -> Plan:
    return plan.constrained(pip_constraints=(*plan.constraints.pip_constraints, *limits))


def _without_pins(plan: Plan, names: set[str], unconstrained: Collection[str]) -> Plan:
    def unpinned(text: str) -> str:
        requirement = Requirement(text)
        requirement.specifier = SpecifierSet()
        return str(requirement)

    wanted = plan.constraints
    return plan.constrained(
        pip=tuple(unpinned(text) if package_name(text) in names else text for text in wanted.pip),
        pip_constraints=tuple(
            one for one in wanted.pip_constraints if package_name(one) not in unconstrained
        ),
    )


def _with_allowed_versions(conflict: Conflict, plans: Sequence[Plan]) -> Conflict:
    """Add a line that says that the framework's version range comes from envbuilder, not from the user."""
    recipe, versions = plans[0].build.recipe, sorted(plan.build.version for plan in plans)
    if conflict.words.isdisjoint(recipe.packages):
        return conflict
    span = " to ".join(map(str, dict.fromkeys((versions[0], versions[-1]))))
    return conflict.with_evidence(
        f"envbuilder allows {recipe.name} {span}: the listed builds that fit the target and the request"
    )


def _as_clash(conflict: Conflict, plan: Plan) -> Conflict:
    """Mark a conflict as one between the project and a build, and say which requirements are the recipe's."""
    if ours := [spec for spec in own_specs(plan.build) if package_name(spec) in conflict.words]:
        conflict = conflict.with_evidence(f"envbuilder's recipe for {plan.build} adds {', '.join(ours)}")
    return dataclasses.replace(conflict, failed_plan=plan, is_clash=True)


def _with_other_build(error: UnavailableError, plan: Plan, plans: Iterable[Plan]) -> UnavailableError:
    """Add to a failure to reach a vendor's index the advice to take a build that needs no such index."""
    other, found = next((other.build for other in plans if not other.build.spec.index), None), error.finding
    if not (plan.build.spec.index and other and other.cuda) or found.cause == "disk-full":
        return error
    fix = f"{found.fix} Or pass --cuda {other.cuda}: {other} needs no vendor's index."
    return UnavailableError(found.message, fix, cause=found.cause, evidence=found.evidence)


def _toolchain_findings(plan: Plan, planned: Packages, packages: Packages) -> list[Finding]:
    """Return a warning if the project's packages replaced CUDA wheels that the recipe pins."""
    taken = {package.name: package.version for package in packages}
    pinned = toolchain_packages().intersection(map(package_name, own_specs(plan.build)))
    toolchain = (p for p in planned if p.name in toolchain_packages() and p.name in taken)
    changed = [p for p in toolchain if not allows(f"=={p.version}", taken[p.name])]
    if pinned.isdisjoint(package.name for package in changed):
        return []
    message = f"The project's packages need other CUDA wheels than those planned for {plan.build}."
    fix = "The planner's rules did not check those wheels, so run `envbuilder smoke` on the GPU."
    lines = tuple(f"{p.name} {taken[p.name]}, not {p.version}" for p in changed)
    return [Finding("pin-changed", message, fix, lines, "warning")]

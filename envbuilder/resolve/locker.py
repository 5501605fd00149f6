"""Make one attempt at a lock, or raise the conflict that prevents it. `attempts.py` decides what to try next.

1. Choose the build and the Python that the project's packages accept (`choice.py`). If the framework has had
   to move, the packages that are too old for it move too (`following.py`).
2. Resolve that build's own conda packages and wheels, so that projects on one build share them.
3. Find prebuilt wheels for extensions (`prebuilt.py`), and resolve the project's packages beside the build's.
4. Add the optional requirements that fit (`optional.py`), and what the user added or upgraded (`today.py`).
5. Lock what the sdists need to be built (`build_tools.py`, `source_builds.py`), and conda's packages.
"""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from envbuilder.compat.history import build_tool_limits, history, python_released, toolchain_packages
from envbuilder.compat.versions import Version
from envbuilder.core.documents import load_table
from envbuilder.core.errors import EnvbuilderError, UnavailableError, UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.core.progress import Progress
from envbuilder.model.lock import (
    COMES_WITH_PIP,
    DebianPackage,
    LocalLayer,
    Lock,
    Package,
    PythonLayer,
    PythonPackage,
    Reasons,
)
from envbuilder.model.platform import Platform
from envbuilder.planning.apply_rules import DEBIAN_NVCC
from envbuilder.planning.constraints import allows, package_name
from envbuilder.planning.moving import Movable
from envbuilder.planning.plan import Plan
from envbuilder.resolve.choice import Choice, Chooser, on_python, own_specs
from envbuilder.resolve.conda import (
    CondaLayers,
    CondaSolver,
    Records,
    conda_additions,
    glibc_needs,
    in_layers,
    installed_with_pip,
    specs_for,
)
from envbuilder.resolve.conflict import Conflict, ConflictError, Pin, Retries
from envbuilder.resolve.cutoff import Cutoff
from envbuilder.resolve.direct import DirectPackage
from envbuilder.resolve.following import Follower
from envbuilder.resolve.newest import Newest
from envbuilder.resolve.optional import (
    applying_bounds,
    missing_imports,
    with_as_many_as_fit,
    within_known_bounds,
)
from envbuilder.resolve.outdated import plan_digest
from envbuilder.resolve.prebuilt import Extensions
from envbuilder.resolve.reasons import PROJECT, conda_limits, describe, needs_of, stated_limits
from envbuilder.resolve.sdists import LEGACY_BUILD_REQUIRES, OLD_SETUPTOOLS
from envbuilder.resolve.source_builds import BuildTools, prepare_builds
from envbuilder.resolve.today import Today, held_back
from envbuilder.resolve.vendor import Vendor, vendor_of
from envbuilder.resolve.wheels import Metadata, Packages, Resolution, WheelResolver, glibc_need
from envbuilder.sources.private import IndexFinder
from envbuilder.sources.sources import CHANNEL, Sources

_OLDEST_GLIBC = Version("2.17")  # conda-forge's baseline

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


class _Framework(NamedTuple):
    """A build's own packages, resolved without the project's."""

    conda: Records
    packages: Packages
    cutoff: Cutoff  # for the project's packages; it allows all of the build's
    vendor: Vendor | None


_EarlyResult = Callable[[Plan, Sequence[Package]], Resolution | None]


class _DebianNvcc(Struct):
    packages: tuple[DebianPackage, ...]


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
        self._glibc, self._previous, self._direct = glibc, previous, direct
        self._retries, self._progress, self._indexes = retries, progress, IndexFinder(sources)
        self._solver = CondaSolver(sources, platform)
        self._conda = CondaLayers(self._solver, glibc, previous, retries, newest)
        self._earlier = previous.python_packages if previous else ()
        self._extensions = Extensions(self._indexes, self._staying(self._earlier), progress)
        self._resolvers: dict[Version, WheelResolver] = {}
        self._setuptools: dict[tuple[date, Version], Packages] = {}

    def lock(
        self,
        plans: Sequence[Plan],
        unpinned: Iterable[str] = (),
        added_choose: bool = False,
        movable: Movable | None = None,
        opened: Iterable[str] = (),
    ) -> Locked:
        """Lock the best of the plans that the project accepts, ignoring the pins of `unpinned` packages.

        What the user added to a dated project has a say in the choice of a build only with `added_choose`.
        `movable` is given if the framework has moved. The `opened` pins then lose their upper limits.
        """
        split = [_without_pins(plan, set(unpinned)) for plan in self._solver.split_conda_and_pip(plans)]
        names = set(map(package_name, self._extensions.to_withhold(split[0], self._direct)))
        follower, elsewhere = Follower(movable, self._resolver), {one.package.name for one in self._direct}
        split = follower.move_pins(split, opened, names | elsewhere, self._solver.pythons)
        withheld = [text for text in split[0].constraints.pip if package_name(text) in names]
        kept = [text for text in split[0].constraints.pip if text not in withheld]
        pip = (*kept, *(line for package in self._direct for line in package.requirements))
        later = self._newest.undated if split[0].constraints.as_of and not added_choose else frozenset()
        later -= {*split[0].build.recipe.packages, *split[0].build.recipe.companions}
        aside = [text for text in pip if package_name(text) in later]
        split = [plan.constrained(pip=tuple(text for text in pip if text not in aside)) for plan in split]
        early = self._start_framework(split[0])
        choice = follower.choose(split, self._choose)
        planned = next(plan for plan in plans if plan.build is choice.plan.build)
        self._progress.step(f"Locking {planned.build}")
        try:
            framework = self._resolve_framework(choice, early)
        except UnsolvableError as error:
            raise ConflictError(dataclasses.replace(Conflict.of(error), failed_plan=planned)) from None
        except UnavailableError as error:
            raise _with_other_build(error, planned, plans) from None
        plan, prebuilt = self._extensions.supply(choice.plan, withheld, self._resolver(choice.plan))
        choice = choice._replace(plan=plan, cutoff=framework.cutoff)
        try:
            resolved = self._resolve_project(choice, framework)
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
            found = self._resolve_project(widened, framework) if guesses else resolved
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
        chooser = Chooser(self._resolver, self._preferred, self._solver.known_pythons, self._progress)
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

    def _start_framework(self, plan: Plan) -> _EarlyResult:
        """Start to resolve the last lock's build, while the project's packages are still choosing one.

        The returned function gives the build's wheels, if the choice would have led to the same.
        """
        last, stack = self._last_lock, plan.stack
        is_likely = last and (last.stack.version, last.stack.cuda) == (stack.version, stack.cuda)
        if not (last and is_likely) or plan.constraints.as_of or plan.build.spec.index:
            return lambda *_: None
        guess, results = on_python(plan, last.stack.python), []
        assumed = [package for package in last.conda if package.name in COMES_WITH_PIP]
        self._resolver(guess)  # before the thread, so that only one is made

        def resolve() -> None:
            with suppress(EnvbuilderError, OSError):  # If this build is chosen, the error comes again.
                results.append(self._resolve(guess, own_specs(plan.build), (), assumed, Cutoff(), None))

        (thread := Thread(target=resolve, daemon=True)).start()

        def result_for(chosen: Plan, prefer: Sequence[Package]) -> Resolution | None:
            thread.join()
            if not results or chosen.build is not plan.build or chosen.stack != guess.stack:
                return None
            preferred = dict.fromkeys((p.name for p in assumed), "") | {
                p.name: p.version for p in (*prefer, *self._earlier)
            }
            agrees = all(preferred.get(p.name, p.version) == p.version for p in results[0].packages)
            return results[0] if agrees else None

        return result_for

    def _today(self, plan: Plan, framework: _Framework) -> Today:
        def resolve(
            requirements: Sequence[str], limits: Sequence[str], prefer: Collection[PythonPackage]
        ) -> Packages:
            return (
                self._resolver(plan)
                .resolve(
                    [*requirements, *self._setuptools_requirement(plan)],
                    constraints=[*plan.constraints.pip_constraints, *limits],
                    assumed=_recipe_sdists(plan),
                    prefer=prefer,
                    vendor=framework.vendor,
                )
                .packages
            )

        return Today(self._newest, plan, self._resolver(plan), resolve, self._previous)

    def _conda_held_back(self, lock: Lock) -> Iterator[Finding]:
        for package in lock.conda:
            obstacles = self._conda.obstacles.get(package.name)
            if obstacles and (later := self._solver.later_versions(package.name, package.version)):
                limits = lock.reasons.limits if lock.reasons else ()
                own = [describe(limit) for limit in limits if limit.conda and limit.package == package.name]
                yield held_back(package.name, package.version, later[0], own or obstacles)

    def _staying(self, packages: Packages) -> Packages:
        return tuple(package for package in packages if package.name not in self._newest.moving)

    def _resolve_framework(self, choice: Choice, early: _EarlyResult) -> _Framework:
        plan, downloader = choice.plan, self._indexes.downloader
        cutoff, conda = choice.cutoff.merged_with(Cutoff.for_plan(plan)), self._conda.solve(plan)
        prefer = (*installed_with_pip(conda), *self._setuptools_of_date(plan), *choice.packages)
        vendor = vendor_of(plan.build, downloader)
        found = early(plan, prefer) or self._resolve(
            plan, own_specs(plan.build), (), prefer, cutoff.for_framework(plan), vendor
        )
        compilers = (package.name for package in found.packages if package.name in history().kernel_compilers)
        if found.vendor and (vendor := found.vendor.also_serving(compilers, downloader)):
            found = self._resolve(plan, own_specs(plan.build), (), prefer, found.cutoff, vendor)
        cutoff = cutoff.merged_with(
            found.cutoff, (p.name for p in found.packages if p not in choice.packages)
        )
        return _Framework(
            conda, found.packages, cutoff, found.vendor and dataclasses.replace(found.vendor, is_closed=True)
        )

    def _resolve_project(self, choice: Choice, framework: _Framework) -> Resolution:
        """Return all the packages. The recipe's pins of the CUDA toolchain give way to the project's."""
        plan, wanted = choice.plan, choice.plan.constraints
        setuptools = self._setuptools_of_date(plan)
        if not (wanted.pip or wanted.pip_constraints or setuptools):
            return Resolution(framework.packages, choice.cutoff)
        joined = choice.joined_with(framework.packages)
        if joined and all(old in joined or old.name not in {p.name for p in joined} for old in setuptools):
            by_name = {package.name: package for package in (*joined, *setuptools)}
            return Resolution(tuple(by_name[name] for name in sorted(by_name)), choice.cutoff)
        project = [*wanted.pip, *self._setuptools_requirement(plan)]
        prefer = (*framework.packages, *choice.packages, *setuptools)

        def resolve(own: Sequence[str], held: Sequence[str] = ()) -> Resolution:
            constraints = [*wanted.pip_constraints, *held]
            return self._resolve(
                plan, [*own, *project], constraints, prefer, choice.cutoff, framework.vendor, choice.settled
            )

        own = own_specs(plan.build)
        if (firm := [spec for spec in own if package_name(spec) not in toolchain_packages()]) == own:
            return resolve(own)
        # Without these pins, uv would go back through old releases to find some that agree with the
        # toolchain.
        direct = set(map(package_name, wanted.pip)) - toolchain_packages()
        with suppress(UnsolvableError):
            return resolve(own, [f"{p.name}=={p.version}" for p in choice.packages if p.name in direct])
        toolchain = [package for package in framework.packages if package.name in toolchain_packages()]
        prefer = (*prefer, *toolchain)
        return resolve([*firm, *(package.name for package in toolchain)])

    def _finish(
        self, planned: Plan, plan: Plan, framework: _Framework, found: Resolution, prebuilt: Packages
    ) -> Locked:
        """Apply the known bounds and the prebuilt wheels to the resolved packages, and make the lock."""
        resolver = self._resolver(plan)

        def resolve_within(bounds: list[str]) -> Packages | None:
            bounded = plan.constrained(pip_constraints=(*plan.constraints.pip_constraints, *bounds))
            packages = self._resolve_project(
                Choice(bounded, found.packages, found.cutoff, settled=found.packages), framework
            ).packages
            return None if resolver.to_compile(p for p in packages if p not in found.packages) else packages

        packages, findings = within_known_bounds(found.packages, resolve_within)
        packages = self._extensions.in_place_of_sdists((*packages, *prebuilt), plan, resolver)
        lock, conda_findings = self._make_lock(plan, framework, packages, plan_digest(planned))
        lock = replace(lock, reasons=self._reasons(lock, plan, found.cutoff))
        findings = [
            *_toolchain_findings(plan, framework.packages, packages),
            *findings,
            *resolver.replaced_placeholders(packages),
            *self._extensions.findings,
            *(finding for package in self._direct for finding in package.findings),
            *conda_findings,
            *([] if any(package.name == "git" for package in lock.conda) else [WITHOUT_GIT]),
            *found.cutoff.findings(plan.constraints.as_of, packages),
        ]
        return Locked(lock, planned, tuple(findings))

    def _reasons(self, lock: Lock, plan: Plan, cutoff: Cutoff) -> Reasons:
        packages, day = lock.python_packages, plan.constraints.as_of
        limits = (
            *stated_limits(plan, packages, applying_bounds(packages)),
            *conda_limits(specs_for(plan), "the plan", lock.conda),
            *conda_limits(plan.constraints.conda, PROJECT, lock.conda),
        )
        newer = sorted(package.name for package in packages if day and cutoff.day_of(package.name) != day)
        return Reasons(
            needs=needs_of(packages, self._resolver(plan).needs), limits=limits, newer=tuple(newer)
        )

    def _make_lock(
        self, plan: Plan, framework: _Framework, packages: Packages, digest: str
    ) -> tuple[Lock, list[Finding]]:
        previous, resolver, build = self._previous, self._resolver(plan), plan.build
        own = {package.name for package in framework.packages}
        tools = BuildTools(resolver, plan, packages, self._newest.moving)
        python = tools.layer(
            [package for package in packages if package.name in own],
            previous.python if previous else PythonLayer(),
            stated=[build.fill(spec) for spec in build.spec.build_requires],
        )
        project = tools.layer(
            [package for package in packages if package.name not in own],
            previous.project if previous else PythonLayer(),
            assumed=LEGACY_BUILD_REQUIRES,
        )
        local = tools.local_layer(previous.local if previous else LocalLayer())
        sdists = {
            package.name: resolver.read(package) for package in project.packages if not package.is_wheel
        }
        final, project, local = prepare_builds(plan, project, sdists, local, self._progress)
        added = conda_additions(final, packages, list(sdists.values()))
        shared = framework.conda if final is plan else self._conda.solve(final)
        records, findings = self._conda.solve_as_of(final, added, shared) if added else (shared, [])
        wheels = (
            *packages,
            *python.build_requirements,
            *project.build_requirements,
            *local.build_requirements,
        )
        # The project's pins may turn one of the framework's packages into an sdist that needs the added ones.
        expected = {package.file for package in framework.packages}
        compiles_more = any(not p.is_wheel and p.file not in expected for p in python.packages)
        versioned = (p.name for p in framework.packages if p.version.partition("+")[0] == plan.stack.version)
        lock = Lock(
            plan=digest,
            framework_package=next((name for name in versioned if name in build.recipe.packages), None),
            machine=build.platform.machine,
            stack=final.stack,
            glibc=max([_OLDEST_GLIBC, *glibc_needs(records), *map(glibc_need, wheels)]),
            installer=previous.installer
            if previous and previous.installer.name not in self._newest.moving_conda
            else self._solver.installer(),
            conda=in_layers(records, records if compiles_more else shared),
            debian=_debian_nvcc() if final.stack.nvcc == DEBIAN_NVCC else (),
            python=python,
            project=project,
            local=local,
        )
        return lock, findings

    def _resolve(
        self,
        plan: Plan,
        requirements: Sequence[str],
        constraints: Sequence[str],
        prefer: Iterable[Package],
        cutoff: Cutoff,
        vendor: Vendor | None,
        settled: Packages = (),
    ) -> Resolution:
        return self._resolver(plan).resolve(
            requirements,
            constraints=constraints,
            assumed=_recipe_sdists(plan),
            prefer=(*prefer, *self._earlier, *settled),
            cutoff=cutoff,
            vendor=vendor,
        )

    def _resolver(self, plan: Plan) -> WheelResolver:
        if (python := plan.stack.python) not in self._resolvers:
            self._resolvers[python] = WheelResolver(
                plan, self._glibc, self._direct, self._indexes, self._retries
            )
        return self._resolvers[python]

    def _preferred(self, plan: Plan) -> Packages:
        return *self._setuptools_of_date(plan), *self._earlier

    def _setuptools_requirement(self, plan: Plan) -> list[str]:
        """Return the requirement for an old project's setuptools, unless the project lists its own."""
        is_listed = package_name(OLD_SETUPTOOLS) in map(package_name, plan.constraints.pip)
        return [OLD_SETUPTOOLS] if self._setuptools_of_date(plan) and not is_listed else []

    def _setuptools_of_date(self, plan: Plan) -> Packages:
        """Return the setuptools of the project's date, if old code may import what it has since lost."""
        day = plan.constraints.as_of
        if day is None or OLD_SETUPTOOLS not in build_tool_limits(day):
            return ()
        if (key := (day, plan.stack.python)) not in self._setuptools:
            cutoff = Cutoff(max(day, python_released(plan.stack.python) + timedelta(120)))
            self._setuptools[key] = ()
            with suppress(UnsolvableError):
                found = self._resolver(plan).resolve([OLD_SETUPTOOLS], cutoff=cutoff, prefer=self._earlier)
                self._setuptools[key] = found.packages
        return self._setuptools[key]


def _recipe_sdists(plan: Plan) -> list[Metadata]:
    """Return the recipe's own sdists. It lists their requirements, so uv need not build them to find out."""
    return [Metadata(*Pin(*plan.build.fill(spec).split("=="))) for spec in plan.build.spec.sdists]


def _without_pins(plan: Plan, names: set[str]) -> Plan:
    def unpinned(text: str) -> str:
        requirement = Requirement(text)
        requirement.specifier = SpecifierSet()
        return str(requirement)

    return plan.constrained(
        pip=tuple(unpinned(text) if package_name(text) in names else text for text in plan.constraints.pip)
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


def _debian_nvcc() -> tuple[DebianPackage, ...]:
    return load_table(Path(__file__).with_name("debian_nvcc.yaml"), _DebianNvcc).packages

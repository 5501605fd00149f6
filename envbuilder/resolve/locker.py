"""Turn the best plan that the project's packages and the sources allow into a lock."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from copy import deepcopy
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.compat.history import build_tool_limits, python_released, toolchain_packages
from envbuilder.compat.versions import Version
from envbuilder.core.documents import load_table
from envbuilder.core.errors import EnvbuilderError, UnavailableError, UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.core.progress import Progress
from envbuilder.model.lock import DebianPackage, LocalLayer, Lock, Package, PythonLayer
from envbuilder.model.platform import X86_64, Platform
from envbuilder.planning.apply_rules import DEBIAN_NVCC
from envbuilder.planning.constraints import package_name
from envbuilder.planning.plan import Plan
from envbuilder.resolve import explain
from envbuilder.resolve.bounds import within_bounds
from envbuilder.resolve.build_tools import LEGACY_BUILD_REQUIRES, BuildTools
from envbuilder.resolve.choice import Choice, Chooser, Packages, on_python, own_specs
from envbuilder.resolve.conda import (
    CondaLayers,
    CondaSolver,
    Records,
    conda_additions,
    glibc_needs,
    in_layers,
    installed_with_pip,
    split_conda_and_pip,
)
from envbuilder.resolve.cutoff import Cutoff
from envbuilder.resolve.diff import plan_digest
from envbuilder.resolve.direct import DirectPackage, with_direct
from envbuilder.resolve.fitting import with_as_many_as_fit
from envbuilder.resolve.imported import still_missing
from envbuilder.resolve.prebuilt import Extensions
from envbuilder.resolve.soft_pins import without_pins
from envbuilder.resolve.source_builds import prepare_builds
from envbuilder.resolve.vendor import resolve_build
from envbuilder.resolve.wheels import OLD_SETUPTOOLS, Metadata, Pin, Vendored, WheelResolver, glibc_need
from envbuilder.sources.sources import Sources

_OLDEST_GLIBC = Version("2.17")  # conda-forge's baseline

# Finding out that a build's own requirements clash with the project's can cost its download.
_BUILDS_TRIED = 3


class _DebianNvcc(Struct):
    packages: tuple[DebianPackage, ...]


class Locked(NamedTuple):
    lock: Lock
    plan: Plan  # the one that was taken, as the planner gave it
    findings: tuple[Finding, ...]


class _Framework(NamedTuple):
    """A build's own packages, resolved without the project's."""

    conda: Records
    packages: Packages
    vendored: Vendored | None


class Locker:
    """Locks plans, keeping the pins of the `previous` lock wherever they still fit."""

    def __init__(
        self,
        sources: Sources,
        glibc: Version,
        previous: Lock | None,
        progress: Progress,
        direct: Sequence[DirectPackage] = (),
        platform: Platform = X86_64,
    ) -> None:
        self._direct = direct
        self._sources, self._glibc, self._previous, self._progress = sources, glibc, previous, progress
        self._solver = CondaSolver(sources, platform)
        self._conda = CondaLayers(self._solver, glibc, previous)
        self._resolvers: dict[Version, WheelResolver] = {}
        self._earlier = (*previous.python.packages, *previous.project.packages) if previous else ()
        self._setuptools: dict[tuple[date, Version], Packages] = {}
        self._findings: list[Finding] = []
        self._extensions = Extensions(sources, self._earlier, progress)

    def lock(self, plans: Iterable[Plan], unpinned: Collection[str] = ()) -> Locked:
        """Lock the best of the plans that the project's packages accept and whose own packages exist."""
        left = list(plans)
        native = self._solver.native_among([spec for spec, _ in left[0].constraints.conda_or_pip])
        absent = self._solver.absent_among(left[0].constraints.other_channel)
        chooser, pythons = Chooser(self._resolver, self._preferred), self._solver.ask_for_pythons()
        lacks: list[UnsolvableError] = []
        clashes: list[UnsolvableError] = []
        while left and len(clashes) < _BUILDS_TRIED:
            self._findings.clear()
            try:
                split = (without_pins(split_conda_and_pip(plan, native, absent), unpinned) for plan in left)
                withheld = (self._extensions.withhold(plan, self._direct) for plan in split)
                choice = self._choose(chooser, pythons, [with_direct(p, self._direct) for p in withheld])
            except UnsolvableError as error:
                raise (*clashes, *lacks, error)[0] from None
            planned = next(plan for plan in left if plan.build is choice.plan.build)
            left = [plan for plan in left if plan is not planned]
            self._progress.step(f"Locking {planned.build}")
            try:
                framework = self._resolve_framework(choice)
            except UnsolvableError as error:
                self._progress.step(
                    f"Your sources lack the packages of {planned.build}; trying the next build"
                )
                lacks.append(error)
                continue
            except UnavailableError as error:
                raise explain.with_build_on_own_index(error, planned, left) from None
            choice = choice._replace(plan=self._extensions.supply(choice.plan, self._resolver(choice.plan)))
            try:
                packages = self._resolve_project(choice, framework)
            except UnsolvableError as error:
                clashes.append(explain.with_our_pins(error, planned))
                left = [plan for plan in left if plan.build.version != planned.build.version]
                continue
            if choice.plan.stack.python != planned.stack.python:
                self._progress.step(explain.other_python(planned, choice, chooser.pythons(planned)))
            return self._with_imported(planned, choice, framework, packages)
        raise (*clashes, *lacks)[0]

    def _with_imported(
        self, planned: Plan, choice: Choice, framework: _Framework, packages: Packages
    ) -> Locked:
        """Complete the lock, with as many of the code's undeclared imports as fit."""
        wanted, findings = choice.plan.constraints, list(self._findings)

        def attempt(guesses: Sequence[str]) -> Locked:
            self._findings[:] = findings
            plan = replace(choice.plan, constraints=replace(wanted, pip=(*wanted.pip, *guesses)))
            widened = Choice(plan, choice.packages, deepcopy(choice.cutoff))
            resolved = self._resolve_project(widened, framework) if guesses else packages
            resolved = self._within_bounds(widened, framework, resolved)
            resolved = self._extensions.with_wheels(resolved, plan, self._resolver(plan))
            self._findings += self._extensions.findings
            lock = self._complete(widened, framework, resolved, plan_digest(planned))
            return Locked(lock, planned, (*self._findings, *explain.date_findings(widened, resolved)))

        versions = dict.fromkeys(map(package_name, wanted.conda), "0") | {p.name: p.version for p in packages}
        if missing := still_missing(wanted.imported, versions):
            self._progress.step(f"Adding what the code imports and does not declare: {', '.join(missing)}")
        return with_as_many_as_fit(missing, attempt, EnvbuilderError) or attempt(())  # no guess fails a lock

    def _within_bounds(self, choice: Choice, framework: _Framework, packages: Packages) -> Packages:
        """Return the packages with the known breaks avoided, where that leaves nothing more to compile."""
        plan, resolver = choice.plan, self._resolver(choice.plan)

        def resolve(bounds: list[str]) -> Packages | None:
            wanted = replace(plan.constraints, pip_constraints=(*plan.constraints.pip_constraints, *bounds))
            narrowed = Choice(replace(plan, constraints=wanted), packages, deepcopy(choice.cutoff))
            found = self._resolve_project(narrowed, framework)
            return None if resolver.to_compile(p for p in found if p not in packages) else found

        bounded, findings = within_bounds(packages, resolve)
        self._findings += findings
        return bounded

    def _choose(self, chooser: Chooser, pythons: Callable[[], set[Version]], plans: Sequence[Plan]) -> Choice:
        best = plans[0]
        try:
            # The first try takes every Python to exist, so that the channel can load meanwhile.
            while best.constraints.pip:
                choice = chooser.choose(plans)
                chooser.available = pythons()
                if choice.plan.stack.python in chooser.pythons(choice.plan):
                    return choice
        except UnsolvableError as error:
            if not best.build.spec.index:  # which may have what the user's indexes lack
                pythons()
                raise explain.with_possible_builds(error, plans) from None
        chooser.available = pythons()
        best = on_python(best, chooser.pythons(best)[0])
        return Choice(best, (), Cutoff.for_plan(best))

    def _preferred(self, plan: Plan) -> Packages:
        return *self._setuptools_of_the_time(plan), *self._earlier

    def _resolver(self, plan: Plan) -> WheelResolver:
        python, recipe = plan.stack.python, plan.build.recipe
        if python not in self._resolvers:
            frameworks = (*recipe.packages, *recipe.companions)
            self._resolvers[python] = WheelResolver(
                self._sources,
                python,
                self._glibc,
                frameworks,
                self._direct,
                plan.constraints.overrides,
                plan.build.platform,
            )
        return self._resolvers[python]

    def _resolve_framework(self, choice: Choice) -> _Framework:
        plan, build = choice.plan, choice.plan.build
        choice.cutoff.spare(Cutoff.for_plan(plan))
        conda = self._conda.solve(plan)
        prefer = (*installed_with_pip(conda), *self._setuptools_of_the_time(plan), *choice.packages)
        own = choice._replace(cutoff=choice.cutoff.for_framework(plan))
        packages, vendored = resolve_build(
            build,
            self._sources,
            lambda vendored: self._resolve(own, own_specs(plan.build), (), prefer, vendored),
        )
        choice.cutoff.adopt(own.cutoff, (p.name for p in packages if p not in choice.packages))
        return _Framework(conda, packages, vendored)

    def _resolve_project(self, choice: Choice, framework: _Framework) -> Packages:
        """Return all the packages. The recipe's pins of the CUDA toolchain give way where they have to."""
        plan, wanted = choice.plan, choice.plan.constraints
        setuptools = self._setuptools_of_the_time(plan)
        if not (wanted.pip or wanted.pip_constraints or setuptools):
            return framework.packages
        joined = choice.joined_with(framework.packages)
        if joined and all(old in joined or old.name not in {p.name for p in joined} for old in setuptools):
            return tuple(sorted({p.name: p for p in (*joined, *setuptools)}.values(), key=lambda p: p.name))
        is_ours = setuptools and package_name(OLD_SETUPTOOLS) not in map(package_name, wanted.pip)
        project = [*wanted.pip, *([OLD_SETUPTOOLS] if is_ours else [])]
        prefer = (*framework.packages, *choice.packages, *setuptools)

        def resolve(own: Sequence[str], held: Sequence[str] = ()) -> Packages:
            constraints = [*wanted.pip_constraints, *held]
            return self._resolve(choice, [*own, *project], constraints, prefer, framework.vendored)

        own = own_specs(plan.build)
        if (firm := [spec for spec in own if package_name(spec) not in toolchain_packages()]) == own:
            return resolve(own)
        # Held, or uv would go back through their releases to find some that agree with the toolchain's pins.
        direct = set(map(package_name, wanted.pip))
        held = [f"{p.name}=={p.version}" for p in choice.packages if p.name in direct - toolchain_packages()]
        with suppress(UnsolvableError):
            return resolve(own, held)
        toolchain = [package for package in framework.packages if package.name in toolchain_packages()]
        prefer = (*prefer, *toolchain)
        packages = resolve([*firm, *(package.name for package in toolchain)])
        self._findings += explain.toolchain_findings(plan, toolchain, packages)
        return packages

    def _resolve(
        self,
        choice: Choice,
        requirements: Sequence[str],
        constraints: Sequence[str],
        prefer: Iterable[Package],
        vendored: Vendored | None,
    ) -> Packages:
        build = choice.plan.build
        sdists = [Pin(*build.fill(spec).split("==")) for spec in build.spec.sdists]
        if vendored:
            choice.cutoff.later |= dict.fromkeys(vendored.packages)  # a vendor's index gives no dates
        return self._resolver(choice.plan).resolve(
            requirements,
            constraints=constraints,
            assumed=[Metadata(*pin) for pin in sdists],  # `pip` lists their needs
            keep=(*prefer, *self._earlier),
            cutoff=choice.cutoff,
            vendored=vendored,
        )

    def _setuptools_of_the_time(self, plan: Plan) -> Packages:
        """Return the setuptools of the project's date, if old code may import what has since left it."""
        day = plan.constraints.as_of
        if day is None or OLD_SETUPTOOLS not in build_tool_limits(day):
            return ()
        cutoff = Cutoff(max(day, python_released(plan.stack.python) + timedelta(120)))
        if (key := (day, plan.stack.python)) not in self._setuptools:
            self._setuptools[key] = ()
            with suppress(UnsolvableError):
                self._setuptools[key] = self._resolver(plan).resolve(
                    [OLD_SETUPTOOLS], cutoff=cutoff, keep=self._earlier
                )
        return self._setuptools[key]

    def _complete(self, choice: Choice, framework: _Framework, packages: Packages, digest: str) -> Lock:
        plan, previous = choice.plan, self._previous
        own = {package.name for package in framework.packages}
        tools = BuildTools(self._resolver(plan), plan, packages)
        python = tools.layer(
            [package for package in packages if package.name in own],
            previous.python if previous else PythonLayer(),
            stated=[plan.build.fill(spec) for spec in plan.build.spec.build_requires],
        )
        project = tools.layer(
            [package for package in packages if package.name not in own],
            previous.project if previous else PythonLayer(),
            assumed=LEGACY_BUILD_REQUIRES,
        )
        local = tools.local_layer(previous.local if previous else LocalLayer())
        plan, project, local = prepare_builds(plan, project, local, self._progress)
        sdists = [self._resolver(plan).read(p) for p in project.packages if not p.is_wheel]
        added = conda_additions(plan, packages, sdists)
        stack = framework.conda if plan is choice.plan else self._conda.solve(plan)
        records, findings = self._conda.solve_as_of(plan, added, stack) if added else (stack, [])
        self._findings += findings
        if all(record.name != "git" for record in records):
            self._findings.append(explain.WITHOUT_GIT)
        wheels = (
            *packages,
            *python.build_requirements,
            *project.build_requirements,
            *local.build_requirements,
        )
        names = plan.build.recipe.packages
        # An sdist that the project's pins put among the framework's packages may need its conda packages.
        expected = {package.file for package in framework.packages}
        compiles_more = any(not p.is_wheel and p.file not in expected for p in python.packages)
        return Lock(
            plan=digest,
            framework_package=next(
                (p.name for p in framework.packages if p.name in names and _has_version(p, plan)), None
            ),
            machine=plan.build.platform.machine,
            stack=plan.stack,
            glibc=max([_OLDEST_GLIBC, *glibc_needs(records), *map(glibc_need, wheels)]),
            installer=previous.installer if previous else self._solver.installer(),
            conda=in_layers(records, records if compiles_more else stack),
            debian=_debian_nvcc() if plan.stack.nvcc == DEBIAN_NVCC else (),
            python=python,
            project=project,
            local=local,
        )


def _has_version(package: Package, plan: Plan) -> bool:
    return package.version.partition("+")[0] == plan.stack.version


def _debian_nvcc() -> tuple[DebianPackage, ...]:
    return load_table(Path(__file__).with_name("debian_nvcc.yaml"), _DebianNvcc).packages

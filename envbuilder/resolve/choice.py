"""Let the project's packages choose among the builds that the GPU allows, and choose the Python.

The framework is resolved with metadata that its recipe gives, so no build is downloaded to be weighed.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from packaging.requirements import Requirement

from envbuilder.compat.history import toolchain_packages
from envbuilder.compat.versions import Version
from envbuilder.core.errors import UnsolvableError
from envbuilder.model.lock import Package, PythonPackage
from envbuilder.planning.builds import Build
from envbuilder.planning.constraints import allows, package_name, pythons_for
from envbuilder.planning.plan import Plan
from envbuilder.resolve.cutoff import Cutoff
from envbuilder.resolve.wheels import Metadata, Pin, WheelResolver

Packages = tuple[PythonPackage, ...]


class Choice(NamedTuple):
    plan: Plan  # with the chosen Python
    packages: Packages  # the project's, as they were resolved
    cutoff: Cutoff
    to_compile: int = 0  # the packages that another Python may have wheels for
    stood_in: Packages = ()  # those that were resolved without their real requirements
    answers: tuple[str, ...] | None = None  # the requirements, unless a stand-in lacked an extra for them

    def joined_with(self, framework: Packages) -> Packages | None:
        """Return the project's packages with the build's, if the two sets agree. That saves a resolution."""
        wanted, versions = self.plan.constraints, {p.name: p.version.partition("+")[0] for p in framework}
        every = {package.name: package.version for package in self.packages} | versions
        limits = [Requirement(text) for text in wanted.pip_constraints]
        if (
            self.answers != wanted.pip
            or any(versions.get(p.name) != p.version for p in self.stood_in)
            or any(versions.get(p.name, p.version) != p.version for p in self.packages)
            or any(
                not allows(str(limit.specifier), every[name])
                for limit in limits
                if (name := package_name(limit.name)) in every
            )
        ):
            return None
        return *framework, *(package for package in self.packages if package.name not in versions)


def own_specs(build: Build) -> list[str]:
    """Return the requirements that the recipe has for a build."""
    return [build.fill(spec) for spec in (*build.spec.pip, *build.spec.sdists)]


def versioned_package(build: Build) -> str | None:
    """Return the name of the package that has the build's version."""
    specs = (*build.spec.pip, *build.spec.sdists)
    return next((package_name(build.fill(spec)) for spec in specs if "=={version}" in spec), None)


def on_python(plan: Plan, python: Version) -> Plan:
    return replace(plan, stack=replace(plan.stack, python=python))


class Chooser:
    """Chooses among plans, given best first. `preferred` gives the versions to keep where they fit."""

    def __init__(
        self,
        resolver_for: Callable[[Plan], WheelResolver],
        preferred: Callable[[Plan], Iterable[Package]],
    ) -> None:
        self._resolver_for, self._preferred = resolver_for, preferred
        self.available: set[Version] | None = None  # the channel's Pythons, once they are known

    def pythons(self, plan: Plan) -> list[Version]:
        """Return the plan's Pythons, best first, without those that the channel lacks while it has any."""
        allowed = pythons_for(plan.build, plan.constraints)
        return [p for p in allowed if self.available is None or p in self.available] or allowed[:1]

    def choose(self, plans: Sequence[Plan]) -> Choice:
        """Return the best plan that the project's packages accept, on the Python that compiles the least."""
        best = plans[0]
        alike = [plan for plan in plans if _drawbacks(plan) == _drawbacks(best)]
        try:
            return self._among(alike)
        except UnsolvableError:
            if len(alike) == len(plans):
                raise
        return self._among(plans)

    def _among(self, plans: Sequence[Plan]) -> Choice:
        choices: list[Choice] = []
        failures = []
        for python in dict.fromkeys(python for plan in plans for python in self.pythons(plan)):
            version = choices[0].plan.build.version if choices else None
            candidates = [
                on_python(plan, python)
                for plan in plans
                if python in self.pythons(plan) and version in (None, plan.build.version)
            ]
            if not candidates:
                continue
            try:
                choices.append(self._best_of(candidates))
            except UnsolvableError as error:
                failures.append(error)
                continue
            if not choices[-1].to_compile:
                break
        if not choices:
            raise failures[0]
        return min(choices, key=lambda choice: choice.to_compile)

    def _best_of(self, candidates: Sequence[Plan]) -> Choice:
        name = versioned_package(candidates[0].build)
        by_version: dict[Version, Plan] = {}
        for plan in candidates:
            if versioned_package(plan.build) == name:
                by_version.setdefault(plan.build.version, plan)
        plans = list(by_version.values()) if name else [candidates[0]]
        first, resolver = plans[0], self._resolver_for(plans[0])
        supplied = {m.name for m in _stand_ins(plans)}
        cutoff = Cutoff.for_plan(first, supplied)
        rank, packages = self._resolve(resolver, plans, cutoff)
        # Where uv cannot have the preferred version it takes the highest. A better one may fit as well.
        direct = set(map(package_name, first.constraints.pip)) - supplied
        held = [f"{p.name}=={p.version}" for p in packages if p.name in direct]
        lowest, count = 1, rank
        while lowest < rank:
            try:
                rank, packages = self._resolve(resolver, plans[:count], cutoff.copy(), held)
            except UnsolvableError:
                lowest = count
            count = (lowest + rank + 1) // 2
        to_compile = resolver.to_compile(p for p in packages if p.name not in supplied)
        if cutoff.lift_for_python([package.name for package in to_compile], first):
            _, packages = self._resolve(resolver, [plans[rank]], cutoff)
            to_compile = resolver.to_compile(p for p in packages if p.name not in supplied)
        return Choice(
            plans[rank],
            tuple(package for package in packages if package.name not in supplied),
            cutoff,
            sum(map(resolver.has_wheels_elsewhere, to_compile)),
            tuple(package for package in packages if package.name in supplied),
            None if resolver.extras_lacking & supplied else first.constraints.pip,
        )

    def _resolve(
        self, resolver: WheelResolver, plans: Sequence[Plan], cutoff: Cutoff, held: Sequence[str] = ()
    ) -> tuple[int, tuple[PythonPackage, ...]]:
        """Return the index of the plan that the project's packages resolve with, and those packages."""
        first, name = plans[0], versioned_package(plans[0].build)
        versions = [plan.stack.version for plan in plans]
        # The framework comes last, so that uv takes the newest of the project's packages and then fits it.
        framework = [name + _one_of(first.build, plans)] if name else []
        packages = resolver.resolve(
            [*first.constraints.pip, *framework],
            constraints=[*first.constraints.pip_constraints, *held],
            assumed=_stand_ins(plans),
            keep=[*self._preferred(first), *_own_pins(first.build)],
            cutoff=cutoff,
        )
        chosen = next((p.version.partition("+")[0] for p in packages if p.name == name), versions[0])
        if chosen in versions:
            return versions.index(chosen), packages
        # The index has a release within the range that the recipe does not list.
        return self._resolve(resolver, plans, cutoff, [*held, f"{name}!={chosen}"])


def _drawbacks(plan: Plan) -> tuple[bool, bool]:
    return bool(plan.build.spec.index), any(finding.cause == "ptx-jit" for finding in plan.findings)


def _one_of(build: Build, plans: Sequence[Plan]) -> str:
    """Return a specifier for the plans' versions, among those that the recipe lists."""
    versions = {plan.build.version for plan in plans}
    low, high = min(versions), max(versions)
    listed = {version for row in build.recipe.builds for version in row.version}
    gaps = "".join(f",!={version}" for version in sorted(listed - versions) if low < version < high)
    return f"=={low}" if low == high else f">={low},<={high}{gaps}"


def _own_pins(build: Build) -> list[Pin]:
    """Return the framework and the companions that the build fixes exactly."""
    names = (versioned_package(build), *build.recipe.packages, *build.recipe.companions)
    pins = (Pin(package_name(spec), spec.partition("==")[2].partition("+")[0]) for spec in own_specs(build))
    return [pin for pin in pins if pin.name in names and pin.version.replace(".", "").isdecimal()]


def _stand_ins(plans: Sequence[Plan]) -> list[Metadata]:
    """Return metadata in which each version of the framework needs its companions, and they need nothing."""
    recipe, name = plans[0].build.recipe, versioned_package(plans[0].build)
    names = {*filter(None, [name]), *recipe.packages, *recipe.companions}
    stand_ins = [Metadata(other) for other in sorted(names | toolchain_packages())]
    for plan in plans if name else ():
        needs = tuple(f"{pin.name}=={pin.version}" for pin in _own_pins(plan.build) if pin.name != name)
        stand_ins.append(Metadata(str(name), plan.stack.version, needs))
    return stand_ins

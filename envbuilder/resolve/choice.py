"""Let the project's packages choose among the builds that the GPU allows, and choose the Python.

uv is given the framework's requirements from its recipe, so no build is downloaded only to be compared.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import replace
from packaging.requirements import Requirement

from envbuilder.compat.history import python_released, toolchain_packages
from envbuilder.compat.versions import Version
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.progress import Progress
from envbuilder.model.lock import Package
from envbuilder.planning.builds import Build
from envbuilder.planning.constraints import allows, package_name, pythons_for
from envbuilder.planning.plan import Plan
from envbuilder.resolve.conflict import Pin
from envbuilder.resolve.cutoff import Cutoff
from envbuilder.resolve.passed_over import is_no_older, passed_over
from envbuilder.resolve.wheels import Metadata, Packages, Resolution, WheelResolver

# A Python that came this long after the project's date hardly mends a conflict that several others have had.
_LATE = timedelta(2 * 365)
_FAILURES_BEFORE_LATE_PYTHONS = 3


class Choice(NamedTuple):
    plan: Plan  # with the chosen Python
    packages: Packages  # the project's, as they were resolved
    cutoff: Cutoff
    to_compile: Packages = ()  # those that need compiling here, and have wheels for another Python
    placeholders: Packages = ()  # the build's packages, which were resolved without their real requirements
    resolved_for: tuple[str, ...] | None = None  # the requirements; None if the result cannot be reused
    settled: Packages = ()  # versions that are preferred even to those of the previous lock

    def joined_with(self, framework: Packages) -> Packages | None:
        """Return the project's packages together with the build's, or None if the two sets disagree."""
        wanted, versions = self.plan.constraints, {p.name: p.version.partition("+")[0] for p in framework}
        every = {package.name: package.version for package in self.packages} | versions
        limits = [Requirement(text) for text in wanted.pip_constraints]
        if (
            self.resolved_for != wanted.pip
            or any(versions.get(p.name) != p.version for p in self.placeholders)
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


@dataclass(frozen=True)
class Chooser:
    """Searches a list of plans, given best first, for the best one that the project's packages accept."""

    resolver_for: Callable[[Plan], WheelResolver]
    preferred: Callable[[Plan], Iterable[Package]]  # the versions to keep where they fit
    available: set[Version] | None  # the Pythons that the conda channel has; None assumes that it has all
    progress: Progress

    def pythons(self, plan: Plan) -> list[Version]:
        """Return the plan's Pythons that the channel has, best first. If it has none, return the best."""
        allowed = pythons_for(plan.build, plan.constraints)
        return [p for p in allowed if self.available is None or p in self.available] or allowed[:1]

    def choose(self, plans: Sequence[Plan]) -> Choice:
        """Return the best plan that can be resolved. Plans with other drawbacks than the first come last."""
        alike = [plan for plan in plans if _drawbacks(plan) == _drawbacks(plans[0])]
        try:
            return self._choose_python(alike)
        except UnsolvableError:
            if len(alike) == len(plans):
                raise
        return self._choose_python(plans)

    def _choose_python(self, plans: Sequence[Plan]) -> Choice:
        """Try each Python in turn, and return the first on which the fewest packages have to be compiled."""
        choices: list[Choice] = []
        failures: list[UnsolvableError] = []
        for python in dict.fromkeys(python for plan in plans for python in self.pythons(plan)):
            version = choices[0].plan.build.version if choices else None
            candidates = [
                on_python(plan, python)
                for plan in plans
                if python in self.pythons(plan) and version in (None, plan.build.version)
            ]
            if not candidates or (choices and not self._spares_a_compile(choices[0], python)):
                continue
            if len(failures) >= _FAILURES_BEFORE_LATE_PYTHONS and _is_late(python, plans[0]):
                continue
            if choices or failures:
                self.progress.step(f"Trying Python {python}")
            try:
                choices.append(self._choose_version(candidates))
            except UnsolvableError as error:
                failures.append(error)
                continue
            if not choices[-1].to_compile:
                break
        if not choices:
            raise failures[0]
        return min(choices, key=lambda choice: len(choice.to_compile))

    def _spares_a_compile(self, choice: Choice, python: Version) -> bool:
        resolver = self.resolver_for(choice.plan)
        return any(resolver.has_wheels_elsewhere(sdist, python) for sdist in choice.to_compile)

    def _choose_version(self, candidates: Sequence[Plan]) -> Choice:
        """Return the best of the framework's versions that the project's packages accept on one Python."""
        name = versioned_package(candidates[0].build)
        by_version: dict[Version, Plan] = {}
        for plan in candidates:
            if versioned_package(plan.build) == name:
                by_version.setdefault(plan.build.version, plan)
        plans = list(by_version.values()) if name else [candidates[0]]
        first, resolver = plans[0], self.resolver_for(plans[0])
        supplied = {metadata.name for metadata in _placeholders(plans)}
        rank, found = self._resolve(plans, Cutoff.for_plan(first, supplied))
        direct = set(map(package_name, first.constraints.pip)) - supplied
        movable = direct - {package.name for package in self.preferred(first)}
        limits: list[str] = []
        for limit in passed_over(found.packages, movable, direct | supplied, resolver.needs):
            with suppress(UnsolvableError):
                other_rank, other = self._resolve(plans, found.cutoff, [*limits, limit])
                if other_rank <= rank and is_no_older(other.packages, found.packages, direct):
                    rank, found, limits = other_rank, other, [*limits, limit]
        # If uv cannot have the preferred version, it takes the highest. Bisect for a better one that fits.
        held = [f"{p.name}=={p.version}" for p in found.packages if p.name in direct]
        lowest, count, cutoff = 1, rank, found.cutoff
        while lowest < rank:
            try:
                rank, found = self._resolve(plans[:count], cutoff, held)
            except UnsolvableError:
                lowest = count
            count = (lowest + rank + 1) // 2
        to_compile = resolver.to_compile(p for p in found.packages if p.name not in supplied)
        if (later := cutoff.relaxed_for_python((p.name for p in to_compile), first)) != cutoff:
            _, found = self._resolve([plans[rank]], later, limits)
            to_compile = resolver.to_compile(p for p in found.packages if p.name not in supplied)
            cutoff = found.cutoff
        return Choice(
            plans[rank],
            tuple(package for package in found.packages if package.name not in supplied),
            cutoff,
            tuple(filter(resolver.has_wheels_elsewhere, to_compile)),
            tuple(package for package in found.packages if package.name in supplied),
            None if found.lacking_extras & supplied else first.constraints.pip,
        )

    def _resolve(
        self, plans: Sequence[Plan], cutoff: Cutoff, held: Sequence[str] = ()
    ) -> tuple[int, Resolution]:
        """Return the position of the plan that the project's packages resolve with, and those packages."""
        first, name = plans[0], versioned_package(plans[0].build)
        versions = [plan.stack.version for plan in plans]
        # The framework comes last, so that uv takes the newest of the project's packages and then fits it.
        framework = [name + _one_of(first.build, plans)] if name else []
        found = self.resolver_for(first).resolve(
            [*first.constraints.pip, *framework],
            constraints=[*first.constraints.pip_constraints, *held],
            assumed=_placeholders(plans),
            prefer=[*self.preferred(first), *_own_pins(first.build)],
            cutoff=cutoff,
        )
        chosen = next((p.version.partition("+")[0] for p in found.packages if p.name == name), versions[0])
        if chosen in versions:
            return versions.index(chosen), found
        # The index has a release within the range that the recipe does not list.
        return self._resolve(plans, found.cutoff, [*held, f"{name}!={chosen}"])


def _is_late(python: Version, plan: Plan) -> bool:
    """Return whether a Python came long after the project's date."""
    day = plan.constraints.as_of
    return day is not None and python_released(python) > day + _LATE


def _drawbacks(plan: Plan) -> tuple[bool, bool]:
    """Return whether the plan needs a vendor's index, and whether the driver has to compile its PTX."""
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


def _placeholders(plans: Sequence[Plan]) -> list[Metadata]:
    """Return metadata by which each version of the framework requires only its companions."""
    recipe, name = plans[0].build.recipe, versioned_package(plans[0].build)
    names = {*filter(None, [name]), *recipe.packages, *recipe.companions}
    placeholders = [Metadata(other) for other in sorted(names | toolchain_packages())]
    for plan in plans if name else ():
        needs = tuple(f"{pin.name}=={pin.version}" for pin in _own_pins(plan.build) if pin.name != name)
        placeholders.append(Metadata(str(name), plan.stack.version, needs))
    return placeholders

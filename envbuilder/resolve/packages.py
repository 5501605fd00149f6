"""Resolve the packages of one plan: first its build's own, and then the project's beside those."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, partial
from threading import Thread
from typing import NamedTuple

from envbuilder.compat.history import build_tool_limits, history, python_released, toolchain_packages
from envbuilder.compat.versions import Version
from envbuilder.core.errors import EnvbuilderError, UnsolvableError
from envbuilder.model.lock import COMES_WITH_PIP, Lock, Package, PythonPackage
from envbuilder.planning.constraints import package_name
from envbuilder.planning.plan import Plan
from envbuilder.resolve.choice import Choice, on_python, own_specs
from envbuilder.resolve.conda import CondaLayers, Records, installed_with_pip
from envbuilder.resolve.conflict import Pin, Retries
from envbuilder.resolve.cutoff import Cutoff
from envbuilder.resolve.direct import DirectPackage
from envbuilder.resolve.sdists import OLD_SETUPTOOLS
from envbuilder.resolve.vendor import Vendor, vendor_of
from envbuilder.resolve.wheels import Metadata, Packages, Resolution, WheelResolver
from envbuilder.sources.private import IndexFinder


class Framework(NamedTuple):
    """A build's own packages, resolved without the project's."""

    conda: Records
    packages: Packages
    cutoff: Cutoff  # for the project's packages; it allows all of the build's
    vendor: Vendor | None


EarlyResult = Callable[[Plan, Sequence[Package]], Resolution | None]


class PackageResolver:
    """Resolves plans, and prefers the `earlier` versions. It keeps one `WheelResolver` for each Python."""

    def __init__(
        self,
        conda: CondaLayers,
        python_packages_in: Callable[[Sequence[str]], frozenset[str]],
        indexes: IndexFinder,
        glibc: Version,
        direct: Sequence[DirectPackage],
        retries: Retries,
        earlier: Packages,
    ) -> None:
        self._conda, self._indexes, self._glibc = conda, indexes, glibc
        self._python_packages_in = python_packages_in
        self._direct, self._retries, self._earlier = direct, retries, earlier
        self._resolvers: dict[Version, WheelResolver] = {}
        self._setuptools: dict[tuple[date, Version], Packages] = {}

    def start_framework(self, plan: Plan, last: Lock | None) -> EarlyResult:
        """Start to resolve the last lock's build, while the project's packages are still choosing one.

        The returned function gives the build's wheels, if the choice would have led to the same.
        """
        stack = plan.stack
        is_likely = last and (last.stack.version, last.stack.cuda) == (stack.version, stack.cuda)
        if not (last and is_likely) or plan.constraints.as_of or plan.build.spec.index:
            return lambda *_: None
        guess, results = on_python(plan, last.stack.python), []
        assumed = [package for package in last.conda if package.name in COMES_WITH_PIP]
        self.resolver(guess)  # before the thread, so that only one is made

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

    def resolve_framework(self, choice: Choice, early: EarlyResult) -> Framework:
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
        return Framework(
            conda, found.packages, cutoff, found.vendor and dataclasses.replace(found.vendor, is_closed=True)
        )

    def resolve_project(self, choice: Choice, framework: Framework) -> Resolution:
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

    def resolve_undated(
        self,
        plan: Plan,
        framework: Framework,
        requirements: Sequence[str],
        limits: Sequence[str],
        prefer: Collection[PythonPackage],
    ) -> Packages:
        """Return the packages that meet the requirements and the limits, whatever the plan's date."""
        return (
            self.resolver(plan)
            .resolve(
                [*requirements, *self._setuptools_requirement(plan)],
                constraints=[*plan.constraints.pip_constraints, *limits],
                assumed=_recipe_sdists(plan),
                prefer=prefer,
                vendor=framework.vendor,
            )
            .packages
        )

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
        return self.resolver(plan).resolve(
            requirements,
            constraints=constraints,
            assumed=_recipe_sdists(plan),
            prefer=(*prefer, *self._earlier, *settled),
            cutoff=cutoff,
            vendor=vendor,
        )

    def resolver(self, plan: Plan) -> WheelResolver:
        if (python := plan.stack.python) not in self._resolvers:
            from_conda = cache(partial(self._python_packages_in, plan.constraints.conda))
            self._resolvers[python] = WheelResolver(
                plan, self._glibc, self._direct, self._indexes, self._retries, from_conda
            )
        return self._resolvers[python]

    def preferred(self, plan: Plan) -> Packages:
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
                found = self.resolver(plan).resolve([OLD_SETUPTOOLS], cutoff=cutoff, prefer=self._earlier)
                self._setuptools[key] = found.packages
        return self._setuptools[key]


def _recipe_sdists(plan: Plan) -> list[Metadata]:
    """Return the recipe's own sdists. It lists their requirements, so uv need not build them to find out."""
    return [Metadata(*Pin(*plan.build.fill(spec).split("=="))) for spec in plan.build.spec.sdists]

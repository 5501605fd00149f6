"""Make a lock of resolved Python packages: add their build tools and conda's packages, in layers."""

import dataclasses
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.compat.packages import needed_variables
from envbuilder.compat.versions import Version
from envbuilder.core.documents import load_table
from envbuilder.core.findings import Finding
from envbuilder.core.progress import Progress
from envbuilder.model.lock import DebianPackage, LocalLayer, Lock, PythonLayer, Reasons
from envbuilder.planning.apply_rules import DEBIAN_NVCC
from envbuilder.planning.plan import Plan
from envbuilder.resolve.conda import (
    CondaLayers,
    CondaSolver,
    conda_additions,
    glibc_needs,
    in_layers,
    specs_for,
)
from envbuilder.resolve.cutoff import Cutoff
from envbuilder.resolve.newest import Newest
from envbuilder.resolve.optional import applying_bounds
from envbuilder.resolve.packages import Framework
from envbuilder.resolve.reasons import PROJECT, conda_limits, needs_of, stated_limits
from envbuilder.resolve.sdists import LEGACY_BUILD_REQUIRES
from envbuilder.resolve.source_builds import BuildTools, prepare_builds
from envbuilder.resolve.standalone import conda_libraries
from envbuilder.resolve.wheels import Packages, WheelResolver, glibc_need

_OLDEST_GLIBC = Version("2.17")  # conda-forge's baseline


class _DebianNvcc(Struct):
    packages: tuple[DebianPackage, ...]


@dataclasses.dataclass(frozen=True)
class Assembler:
    """Makes locks that keep the tools of the `previous` lock wherever they still fit."""

    solver: CondaSolver
    conda: CondaLayers
    previous: Lock | None
    newest: Newest
    progress: Progress

    def make_lock(
        self, plan: Plan, framework: Framework, packages: Packages, resolver: WheelResolver, digest: str
    ) -> tuple[Lock, list[Finding]]:
        previous, build = self.previous, plan.build
        own = {package.name for package in framework.packages}
        tools = BuildTools(resolver, plan, packages, self.newest.moving)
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
        final, project, local = prepare_builds(plan, project, sdists, local, self.progress)
        added = [*conda_additions(final, packages, list(sdists.values())), *conda_libraries(final, packages)]
        shared = framework.conda if final is plan else self.conda.solve(final)
        records, findings = self.conda.solve_as_of(final, added, shared) if added else (shared, [])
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
        conda = in_layers(records, records if compiles_more else shared)
        needed = needed_variables((one.name, one.version) for one in (*packages, *conda))
        lock = Lock(
            plan=digest,
            framework_package=next((name for name in versioned if name in build.recipe.packages), None),
            may_lack_code=bool(build.cuda) and build.spec.code is None,
            machine=build.platform.machine,
            stack=replace(final.stack, env=needed | final.stack.env),
            glibc=max([_OLDEST_GLIBC, *glibc_needs(records), *map(glibc_need, wheels)]),
            installer=previous.installer
            if previous and previous.installer.name not in self.newest.moving_conda
            else self.solver.installer(),
            conda=conda,
            debian=_debian_nvcc() if final.stack.nvcc == DEBIAN_NVCC else (),
            python=python,
            project=project,
            local=local,
        )
        return lock, findings


def reasons_for(lock: Lock, plan: Plan, cutoff: Cutoff, resolver: WheelResolver) -> Reasons:
    """Return why the lock has its packages, and what limits their versions."""
    packages, day = lock.python_packages, plan.constraints.as_of
    limits = (
        *stated_limits(plan, packages, applying_bounds(packages)),
        *conda_limits(specs_for(plan), "the plan", lock.conda),
        *conda_limits(plan.constraints.conda, PROJECT, lock.conda),
    )
    newer = sorted(package.name for package in packages if day and cutoff.day_of(package.name) != day)
    return Reasons(needs=needs_of(packages, resolver.needs), limits=limits, newer=tuple(newer))


def _debian_nvcc() -> tuple[DebianPackage, ...]:
    return load_table(Path(__file__).with_name("debian_nvcc.yaml"), _DebianNvcc).packages

"""Give the resolved standalone packages what they need. This also covers those that only others require."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from envbuilder.compat.cuda_libraries import LAST_CUDATOOLKIT, cudnn_for, library_packages, wheel_name
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.planning.constraints import package_name
from envbuilder.planning.plan import Plan
from envbuilder.planning.standalone import (
    Installed,
    needs_earlier_cuda,
    replaced_packages,
    runs_in,
    standalone_packages,
)
from envbuilder.resolve.wheels import Packages, Resolution


def fit_to_stack(
    plan: Plan, found: Resolution, resolve: Callable[[Plan, Resolution], Resolution]
) -> tuple[Plan, Resolution]:
    """Move each standalone package to a release that runs in the stack, and add the wheels that it loads.

    A package that cannot move stays, and the review of the lock reports it.
    """
    for requirements_of in (_fitting_ranges, _library_wheels):
        if added := tuple(dict.fromkeys(requirements_of(plan, found.packages))):
            wider = plan.constrained(pip=(*plan.constraints.pip, *added))
            with suppress(UnsolvableError):
                found, plan = resolve(wider, found), wider
    return plan, found


def without_replaced(packages: Packages) -> tuple[Packages, list[Finding]]:
    """Leave out each CPU package that has the same files as a GPU package, and say so."""
    replaced = replaced_packages(package.name for package in packages)
    findings = [
        Finding(
            "not-applicable",
            f"{package.name} is left out, because it would overwrite the files of {replaced[package.name]}.",
            "",
            severity="note",
        )
        for package in packages
        if package.name in replaced
    ]
    return tuple(package for package in packages if package.name not in replaced), findings


def conda_libraries(plan: Plan, packages: Packages) -> list[str]:
    """Return the conda packages with the libraries that standalone packages load, and that no wheel has."""
    cuda, specs = plan.stack.cuda, set()
    of_recipe = {package_name(plan.build.fill(spec)) for spec in plan.build.spec.conda}
    for package in _standalone(packages):
        if not (cuda and package.is_built_for(cuda)):
            continue
        for library in _without_wheels(package, packages, cuda.major):
            name = library_packages(library).conda
            if library == "cudnn":
                version = package.release and cudnn_for(package.release.cuda, package.release.cudnn)
                specs.update([f"{name}={version}"] if version and name not in of_recipe else [])
            elif cuda.major <= LAST_CUDATOOLKIT:
                specs.add(f"cudatoolkit={cuda}")
            else:
                specs.add(f"{name}-dev" if _is_compiled(package, packages) else name)
    return sorted(specs)


def _standalone(packages: Packages) -> Iterator[Installed]:
    return standalone_packages({package.name: package.version for package in packages})


def _is_compiled(package: Installed, packages: Packages) -> bool:
    return bool(package.row.nvcc) and any(p.name == package.name and not p.is_wheel for p in packages)


def _without_wheels(package: Installed, packages: Packages, cuda: int) -> Iterator[str]:
    """Yield the package's libraries that no wheel among `packages` has for this major version of CUDA."""
    names = {one.name for one in packages}
    for library in package.libraries:
        wheel = library_packages(library).wheel
        if names.isdisjoint((wheel_name(wheel, cuda), f"{wheel}-cu{cuda}")):  # cuDNN keeps its tag
            yield library


def _fitting_ranges(plan: Plan, packages: Packages) -> Iterator[str]:
    """Yield, for each package that does not run in the stack, the next releases that do, or else the last."""
    for package in _standalone(packages):
        row, release = package.row, package.release
        fitting = [one for one in row.releases if runs_in(row, one, plan.stack)]
        if release and fitting and release not in fitting:
            later = (one for one in fitting if row.releases.index(one) > row.releases.index(release))
            yield package.name + next(later, fitting[-1]).versions


def _library_wheels(plan: Plan, packages: Packages) -> Iterator[str]:
    """Yield the wheels of a build's headers, and of the libraries that conda cannot supply.

    conda installs only one CUDA, and its cudatoolkit has no headers to compile against.
    """
    cuda = plan.stack.cuda
    for package in _standalone(packages):
        if cuda and _is_compiled(package, packages):
            yield from (f"{wheel_name(name, cuda.major)}=={cuda.major}.*" for name in package.needs.headers)
        release = package.release
        if release and release.cuda and needs_earlier_cuda(release, cuda):
            major = release.cuda.major
        elif cuda and cuda.major <= LAST_CUDATOOLKIT and _is_compiled(package, packages):
            major = cuda.major
        else:
            continue
        lacking = _without_wheels(package, packages, major)
        yield from (wheel_name(library_packages(library).wheel, major) for library in lacking)

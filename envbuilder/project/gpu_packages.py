"""Check whether a project's other GPU packages fit the stack, and let their pins guide the plan."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence

from msgspec.structs import replace
from packaging.requirements import Requirement

from envbuilder.compat import rules
from envbuilder.compat.extensions import Release, find_extension, span
from envbuilder.compat.hardware import GpuCode, Target
from envbuilder.compat.packages import wheel_table
from envbuilder.compat.toolkits import find_toolkit
from envbuilder.compat.versions import Version
from envbuilder.core.findings import Finding
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import LOCK_FILE
from envbuilder.model.stack import Stack
from envbuilder.planning.apply_rules import broken_rules
from envbuilder.planning.builds import builds_of
from envbuilder.planning.constraints import Constraints, allows, overlap, package_name
from envbuilder.planning.recipes import Recipe
from envbuilder.planning.standalone import needs_earlier_cuda, runs_in
from envbuilder.project.frameworks import (
    cuda_hint_of,
    cuda_in,
    is_cpu_only,
    is_framework,
    is_from_recipe,
    plain_versions,
    variant_of,
)
from envbuilder.project.model import Dependency, Located, Location, Notes, Project
from envbuilder.project.standalone import is_standalone, variant_named

# What the packages mean for the plan


def cuda_hints(project: Project, recipe: Recipe) -> Iterator[Located]:
    """Yield the CUDA versions that the project suggests, with the strongest evidence first."""
    for dep in project.dependencies:
        if is_from_recipe(dep, recipe) and (cuda := cuda_hint_of(dep)):
            yield Located(cuda, dep.origin)
    yield from sorted(project.cuda_hints, key=lambda hint: "." not in hint.value)
    for index in sorted(project.indexes, key=lambda one: one.role == "explicit" and not one.packages):
        if cuda := cuda_in(index.address):
            yield Located(cuda, index.origin)
    for dep in project.dependencies:
        exact = (pin.version for pin in dep.requirement.specifier if pin.operator == "==")
        if dep.name in wheel_table().cuda_version and (cuda := cuda_in(f"cuda{next(exact, '')}")):
            yield Located(cuda, dep.origin)
    for dep in project.dependencies:
        if len(versions := {row.cuda for row in _releases_of(dep) if row.cuda}) == 1:
            yield Located(str(versions.pop()), dep.origin)
        elif variant := variant_named(dep):
            yield Located(str(variant), dep.origin)


def framework_range(dep: Dependency, recipe: Recipe) -> str | None:
    """Return the framework versions that a pinned extension needs, which its metadata does not declare."""
    extension, ranges = find_extension(dep.name), {row.framework for row in _releases_of(dep)}
    return ranges.pop() if extension and extension.framework in recipe.packages and len(ranges) == 1 else None


def fitting_constraints(deps: Iterable[Dependency], stack: Stack) -> tuple[str, ...]:
    """Return constraints that limit each GPU package to its releases that are built for the stack."""
    fitting = ((dep, _fitting_releases(dep, stack)) for dep in deps)
    return tuple(dict.fromkeys(f"{dep.name}{span(rows)}" for dep, rows in fitting if rows))


def _releases_of(dep: Dependency) -> list[Release]:
    """Return the package's releases in the table of extensions that the dependency allows."""
    rows = extension.releases if (extension := find_extension(dep.name)) else ()
    return [row for row in rows if overlap(row.versions, dep.versions)]


def _fitting_releases(dep: Dependency, stack: Stack) -> list[Release]:
    extension = find_extension(dep.name)
    return [row for row in _releases_of(dep) if extension and runs_in(extension, row, stack)]


# Checking the packages against a stack


def check_packages(
    notes: Notes,
    deps: Sequence[Dependency],
    stack: Stack,
    recipes: Sequence[Recipe],
    skip: Container[str] = (),
    read: Container[str] = (),
) -> None:
    """Add a note for each GPU package that is CPU-only, does not fit the stack, or cannot be checked.

    The GPU code of the `read` packages is in the lock, and is judged from there.
    """
    as_wheels = [Dependency(dep.requirement, dep.origin) for dep in deps]  # a wheel has no conda build string
    earlier = _earlier_cudas(deps, stack)
    for dep in (dep for dep in deps if dep.name not in skip and not _is_library_of(dep, earlier)):
        extension = find_extension(dep.name)
        recipe = next(iter(_second_frameworks(dep, stack, recipes)), None)
        need = extension.oldest_gpu if extension and not stack.archs_assumed else None
        if need and (oldest := min(stack.archs)) < need.sm and overlap(need.versions, dep.versions):
            notes.warn(
                "gpu-package-mismatch",
                f"{dep.name}{need.versions} needs SM {need.sm} or newer; the target has SM {oldest}.",
                "Remove the package if it is optional, or choose an older release with --with.",
                dep.origin,
            )
        if is_cpu_only(dep.name, as_wheels):
            how = (
                "as the project asks for it" if is_cpu_only(dep.name, deps) else "as a wheel, unlike on conda"
            )
            notes.warn(
                "cpu-only-build",
                f"{dep.name} is CPU-only {how}. Only {stack.framework} can use the GPU.",
                f"If {dep.name} needs the GPU, choose its framework with --framework.",
                dep.origin,
            )
        elif extension and (rows := _releases_of(dep)):
            if not _fitting_releases(dep, stack):
                _warn_of_mismatch(notes, dep, " or ".join(map(extension.built_for, rows)), stack)
        elif cuda := _mismatched_cuda(dep, recipe, stack):
            _warn_of_mismatch(notes, dep, f"CUDA {cuda}", stack)
        elif extension and extension.tie == "compiled":
            notes.note(
                "compiled-at-build-time",
                "These packages get a prebuilt wheel if one fits the plan. Otherwise they are compiled.",
                "`envbuilder lock` shows which. Compiling a large package takes hours the first time.",
                dep.origin,
            )
        elif recipe or (
            (extension or dep.name in wheel_table().unchecked)
            and dep.name not in read
            and dep.name not in wheel_table().nvidia_libraries
        ):
            _warn_of_unchecked(notes, dep.origin)


def _earlier_cudas(deps: Iterable[Dependency], stack: Stack) -> set[str]:
    """Return the earlier CUDA versions whose libraries a standalone package needs beside the stack's."""
    rows = (row for dep in filter(is_standalone, deps) for row in _releases_of(dep))
    return {str(row.cuda) for row in rows if needs_earlier_cuda(row, stack.cuda)}


def _is_library_of(dep: Dependency, cudas: Container[str | None]) -> bool:
    return dep.name in wheel_table().nvidia_libraries and cuda_in(dep.name) in cudas


def _second_frameworks(dep: Dependency, stack: Stack, recipes: Sequence[Recipe]) -> list[Recipe]:
    """Return the recipes, other than the stack's, whose framework the dependency is."""
    return [one for one in recipes if one.name != stack.framework and one.module and is_framework(dep, one)]


def _tagged_cuda(dep: Dependency) -> str | None:
    return cuda_in(variant_of(dep)) or cuda_hint_of(dep)


def _mismatched_cuda(dep: Dependency, recipe: Recipe | None, stack: Stack) -> str | None:
    """Return the CUDA version that the package is built for, if its major version is not the stack's."""
    versions = {tagged} if (tagged := _tagged_cuda(dep)) else set()
    if recipe and not tagged:
        wanted = plain_versions(dep)
        builds = (b for b in builds_of(recipe) if not b.spec.index and allows(wanted, b.version))
        versions = {str(build.cuda) for build in builds if build.cuda}
    if stack.cuda and str(stack.cuda.major) in {version.partition(".")[0] for version in versions}:
        return None
    return " or ".join(sorted(versions)) or None


def _warn_of_mismatch(notes: Notes, dep: Dependency, built_for: str, stack: Stack) -> None:
    releases = _releases_of(dep)
    planned = f"{stack.framework} {stack.version} and " if releases and releases[0].framework else ""
    planned += f"CUDA {stack.cuda}" if stack.cuda else "no CUDA"
    planned += f" with cuDNN {stack.cudnn}" if stack.cudnn else ""
    notes.warn(
        "gpu-package-mismatch",
        f"{dep.name}{dep.versions} is built for {built_for}; the plan has {planned}.",
        "The package may not find its libraries. Choose a release that fits, or another CUDA with --cuda.",
        dep.origin,
    )


def _warn_of_unchecked(notes: Notes, origin: Location) -> None:
    notes.warn(
        "gpu-package-unchecked",
        "These packages also use the GPU. envbuilder has not checked that they fit the GPU or this CUDA.",
        "Run `envbuilder inspect` on the built environment, and try the packages on the GPU.",
        origin,
    )


# Checking the packages of a lock


def locked_dependencies(lock: Lock) -> list[Dependency]:
    """Return the lock's project packages as exact pins, less the variants that serve another CUDA."""
    unused = set(_variants_for_other_cudas(lock))
    pins = (f"{p.name}=={p.version}" for p in lock.project.packages if p.name not in unused)
    return [Dependency(Requirement(pin), Location(LOCK_FILE, text=pin)) for pin in pins]


def _variants_for_other_cudas(lock: Lock) -> Iterator[str]:
    """Yield `NAME-cu13` if the package that needs it also needs `NAME-cu12`, and the lock has CUDA 12."""
    for needs in lock.reasons.needs.values() if lock.reasons else ():
        names = set(map(package_name, needs))
        for name in names if lock.stack.cuda else ():
            own = re.sub(r"(?<=-cu)1[0-9]$", str(lock.stack.cuda).partition(".")[0], name)
            if own != name and own in names:
                yield name


def judge_packages(lock: Lock, recipes: Sequence[Recipe], targets: Sequence[Target]) -> tuple[Finding, ...]:
    """Return an error for each locked GPU package that cannot run on the targets, and warn of unchecked ones.

    This repeats the checks of `envbuilder lock` for the targets' GPUs, and also checks their drivers.
    """
    archs = tuple(sorted({gpu.sm for target in targets for gpu in target.gpus}))
    deps, notes = locked_dependencies(lock), Notes()
    read = lock.with_gpu_code()
    check_packages(notes, deps, replace(lock.stack, archs=archs, archs_assumed=False), recipes, read=read)
    was_planned = not lock.stack.archs_assumed and all(map(GpuCode(lock.stack.archs, ()).has_sass_for, archs))
    wheels = {package.name for package in lock.project.packages if package.is_wheel}
    for dep in deps:
        # Earlier releases checked the GPU code in a prebuilt wheel only for the GPUs that they planned for.
        extension = find_extension(dep.name)
        is_prebuilt = dep.name in wheels and extension and extension.tie == "compiled"
        if is_prebuilt and not was_planned and dep.name not in read:
            _warn_of_unchecked(notes, dep.origin)
    for conda in lock.conda:
        if conda.added and (cuda_in(conda.file) or re.search("[_-]cuda|-gpu", conda.file)):
            _warn_of_unchecked(notes, Location(LOCK_FILE, text=f"{conda.name}=={conda.version} (conda)"))
    findings = [
        replace(finding, severity="error") if finding.cause == "gpu-package-mismatch" else finding
        for finding in notes.findings()
        if finding.severity != "note"
    ]
    for dep in (dep for dep in deps if not is_cpu_only(dep.name, deps)):
        broken = filter(None, _rules_broken_by(dep, lock, recipes, targets))
        findings += (replace(finding, evidence=(str(dep.origin),)) for finding in broken)
    return tuple(dict.fromkeys(findings))


def _rules_broken_by(
    dep: Dependency, lock: Lock, recipes: Sequence[Recipe], targets: Sequence[Target]
) -> Iterator[Finding | None]:
    """Check a second framework, or a package with a CUDA version in its name, against the targets."""
    tag, wanted = _tagged_cuda(dep), plain_versions(dep)
    builds = [
        build
        for recipe in _second_frameworks(dep, lock.stack, recipes)
        for build in builds_of(recipe, [lock.machine])
        if allows(wanted, build.version)
        if (build.cuda and build.cuda.is_in(Version(tag)) if tag else not build.spec.index)
    ]
    if builds:  # The lock does not record which of these builds it has, so report on the one that fits best.
        yield from min((broken_rules(build, targets, Constraints()) for build in builds), key=len)
    elif tag and (toolkit := find_toolkit(Version(tag if "." in tag else f"{tag}.0"))):
        yield from (rules.driver_runs_toolkit(target.driver, toolkit) for target in targets)

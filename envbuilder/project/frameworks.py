"""Which recipe a project is built on, and what its lines ask of that recipe."""

import re
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from envbuilder.compat.extensions import find_extension
from envbuilder.compat.packages import conda_table, wheel_table
from envbuilder.core.errors import InputError
from envbuilder.planning.builds import builds_of
from envbuilder.planning.constraints import Constraints, allows, conflicting_pins, overlap, pythons_for
from envbuilder.planning.recipes import Recipe
from envbuilder.project.cuda_tags import cuda_in
from envbuilder.project.model import Dependency, Project, SourceLine

# A local version such as +cu118, or the post-release that stands for one (2.4.2.post117).
_VARIANT = re.compile(r"\+[\w.]+|\.post(?=[0-9]{3}\b)[0-9]+")


def choose_recipe(project: Project, recipes: Sequence[Recipe]) -> Recipe:
    deps = [*project.dependencies, *project.addresses]
    candidates = [recipe for recipe in recipes if any(_implies(dep, recipe) for dep in deps)]
    if candidates:
        return max(candidates, key=lambda recipe: _gpu_rank(recipe, candidates, deps))
    if project.nvcc or project.loose_cuda or project.toolkit:
        for recipe in recipes:
            if any(name in conda_table().cuda_version for name in recipe.packages):
                return recipe
    raise InputError(
        "The project names no framework that envbuilder has a recipe for.",
        f"Pass --framework NAME, one of {', '.join(sorted(recipe.name for recipe in recipes))}.",
    )


def is_framework(dep: Dependency, recipe: Recipe) -> bool:
    """Whether the dependency is the recipe's framework, also under a name such as NAME-cuda113."""
    return dep.name in recipe.packages or re.sub(r"-cuda[0-9]+x?$", "", dep.name) in recipe.packages


def is_supplied(dep: Dependency, recipe: Recipe) -> bool:
    """Whether the recipe supplies the dependency: its framework, or a companion of it."""
    return is_framework(dep, recipe) or dep.name in recipe.companions


def installed_as(dep: Dependency, recipe: Recipe) -> list[str]:
    """Return the packages that the recipe installs for this dependency, which its pin applies to."""
    if dep.name in wheel_table().own_version:
        return [dep.name]
    specs = {build.fill(spec) for build in builds_of(recipe) for spec in build.spec.pip}
    installed = (Dependency(Requirement(spec), dep.origin) for spec in specs)
    return sorted({other.name for other in installed if is_framework(other, recipe)}) or [dep.name]


def plain_specifier(requirement: Requirement) -> SpecifierSet:
    """Return the specifier without its variant tag, such as +cu118."""
    return SpecifierSet(_VARIANT.sub("", str(requirement.specifier)))


def variant_of(requirement: Requirement) -> str | None:
    """Return the variant that the requirement pins: `cu118`, `cpu` or `rocm5.2`."""
    match = _VARIANT.search(str(requirement.specifier))
    return match[0].removeprefix("+").replace(".post", "cu") if match else None


def cuda_hint_of(dep: Dependency) -> str | None:
    """Return the CUDA version named by an extra (`[cuda12]`) or by the name (`-cuda11x`)."""
    return next(filter(None, map(cuda_in, (*sorted(dep.requirement.extras), dep.name))), None)


def is_cpu_only(name: str, beside: Iterable[Dependency]) -> bool:
    """Whether the package is installed with no GPU support, given all that is asked for."""
    deps = list(beside)
    for row in wheel_table().cpu_only:
        if name in row:
            family = [dep for dep in deps if dep.name in row]
            return not any(dep.name in row.unless for dep in deps) and not any(map(_asks_for_gpu, family))
    return False


def _asks_for_gpu(dep: Dependency) -> bool:
    words = (*dep.requirement.extras, variant_of(dep.requirement) or "", dep.build)
    return any(cuda_in(word) or "cuda" in word for word in words)


def _implies(dep: Dependency, recipe: Recipe) -> bool:
    extended = [row.of for row in wheel_table().extensions if dep.name in row]
    if (extension := find_extension(dep.name)) and extension.framework:
        extended.append(extension.framework)
    extends = any(name in recipe.packages for name in extended) and not is_cpu_only(dep.name, ())
    return is_supplied(dep, recipe) or extends


def _gpu_rank(recipe: Recipe, candidates: Sequence[Recipe], deps: Sequence[Dependency]) -> tuple[object, ...]:
    """Return a sort key that is highest for the framework that the project runs on the GPU."""
    own = [dep for dep in deps if is_supplied(dep, recipe)]
    pins = [plain_specifier(dep.requirement) for dep in own if is_framework(dep, recipe)]
    builds = list(builds_of(recipe))
    installs = {canonicalize_name(re.split(r"[^\w.-]", spec)[0]) for spec in builds[0].spec.pip}
    return (
        bool(own),
        recipe.module is not None,  # the bare toolkit serves whatever else there is
        any(installs.intersection(other.packages) for other in candidates if other is not recipe),
        any(map(_asks_for_gpu, own)),
        any(all(str(build.version) in pin for pin in pins) for build in builds),
        sum(_implies(dep, recipe) and not is_framework(dep, recipe) for dep in deps),
        not any(is_cpu_only(dep.name, deps) for dep in own),
        any(pins),
        -next(index for index, dep in enumerate(deps) if _implies(dep, recipe)),
    )


def companion_series(dep: Dependency, recipe: Recipe) -> SpecifierSet | None:
    """Return the series of a pinned companion, if the default index's builds have only other patches of it.

    conda's torchvision 0.15.0 is the wheels' 0.15.1.
    """
    pin = re.fullmatch(r"==([0-9]+\.[0-9]+)\.[0-9]+(\.\*)?", str(dep.requirement.specifier))
    if not pin or dep.name not in recipe.companions:
        return None
    builds = (build for build in builds_of(recipe) if not build.spec.index)
    specs = {build.fill(spec) for build in builds for spec in build.spec.pip}
    fixed = [spec.removeprefix(dep.name) for spec in specs if spec.startswith(f"{dep.name}==")]
    series = f"=={pin[1]}.*"
    has_series, has_patch = (any(overlap(one, wanted) for one in fixed) for wanted in (series, pin[0]))
    return SpecifierSet(series) if has_series and not has_patch else None


def clashing_lines(
    deps: Iterable[Dependency], recipe: Recipe, constraints: Constraints
) -> Iterator[SourceLine]:
    """Yield the lines, other than the framework's own, whose pins conflict with a wanted build."""
    builds = [
        b for b in builds_of(recipe) if allows(constraints.version, b.version) and pythons_for(b, constraints)
    ]
    specs = {build.fill(spec) for build in builds for spec in build.spec.pip}
    fixed = {canonicalize_name(Requirement(spec).name) for spec in specs}
    for dep in deps:
        if dep.name in fixed and not is_supplied(dep, recipe):
            alone = Constraints(python=constraints.python, pip=(str(dep.requirement),))
            if any(conflicting_pins(build, alone) for build in builds):
                yield dep.origin


def note_cpu_build(project: Project, origin: SourceLine) -> None:
    project.warn(
        "pin-changed",
        "These ask for a build without CUDA; one for NVIDIA GPUs is planned.",
        "Nothing needs doing if that is what you want: it also runs on a CPU.",
        origin,
    )


def is_cpu_index(address: str) -> bool:
    """Whether a vendor's address is that of a folder for the CPU, or for others' GPUs."""
    return bool(re.search(r"/(cpu|xpu|rocm[0-9.]*)(/|$)", address))


def replace_cpu_builds(project: Project, recipe: Recipe) -> None:
    """Replace a CPU-only package with the framework's GPU package, which holds the same modules."""
    for deps in (project.dependencies, project.constraints):
        for index, dep in enumerate(deps):
            if (twin := wheel_table().gpu_twins.names.get(dep.name, "")) in recipe.packages:
                requirement = copy(dep.requirement)
                requirement.name = twin
                deps[index] = replace(dep, requirement=requirement)
                note_cpu_build(project, dep.origin)
            elif is_supplied(dep, recipe) and "cpu" in dep.build:
                note_cpu_build(project, dep.origin)

"""Choose the project's framework, and interpret the dependencies that name a framework or a CUDA version."""

import re
from collections.abc import Iterable, Iterator, Sequence

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from envbuilder.compat.extensions import find_extension
from envbuilder.compat.packages import conda_table, wheel_table
from envbuilder.core.errors import InputError
from envbuilder.planning.builds import Build, builds_of
from envbuilder.planning.constraints import (
    Constraints,
    allows,
    conflicting_pins,
    overlap,
    package_name,
    pythons_for,
)
from envbuilder.planning.recipes import Recipe
from envbuilder.project.model import Dependency, Location, Notes, Project
from envbuilder.project.standalone import works_without_framework

# Matches cu113, cuda11.0.221, cuda-11.8, cuda12, cuda11x, cuda92 and cu12.
_CUDA_TAG = re.compile(r"(?<![a-z])cu(?:da-?)?(1[0-9]|[89])\.?([0-9])?(?![0-9])")
# A variant is a local version such as +cu118, or a post-release that is used as one (2.4.2.post117).
_VARIANT = re.compile(r"\+[\w.]+|\.post(?=[0-9]{3}\b)[0-9]+")


def choose_recipe(project: Project, recipes: Sequence[Recipe], imported: Iterable[str] = ()) -> Recipe:
    """Return the recipe of the framework that the project's dependencies use on the GPU.

    If they use none, a package that needs no framework will do, even one that is only `imported`.
    """
    deps = project.packages
    if candidates := [recipe for recipe in recipes if any(_uses_framework(dep, recipe) for dep in deps)]:
        return max(candidates, key=lambda recipe: _rank(recipe, candidates, deps))
    if project.nvcc_lines or project.unpackaged_cuda or project.toolkit_lines:
        for recipe in recipes:
            if any(name in conda_table().cuda_version for name in recipe.packages):
                return recipe
    is_listed = any(works_without_framework(dep) for dep in deps)
    if is_listed or any(row and row.standalone for row in map(find_extension, imported)):
        for recipe in recipes:
            if recipe.without_framework:
                return recipe
    raise InputError(
        "The project names no framework that envbuilder has a recipe for.",
        f"Pass --framework NAME, one of {', '.join(sorted(recipe.name for recipe in recipes))}.",
    )


def _uses_framework(dep: Dependency, recipe: Recipe) -> bool:
    """Return whether the dependency is the recipe's framework, a companion of it, or an extension of it."""
    extended = [row.of for row in wheel_table().extensions if dep.name in row]
    if (extension := find_extension(dep.name)) and extension.framework:
        extended.append(extension.framework)
    extends = any(name in recipe.packages for name in extended) and not is_cpu_only(dep.name, ())
    return is_from_recipe(dep, recipe) or extends


def _rank(recipe: Recipe, candidates: Sequence[Recipe], deps: Sequence[Dependency]) -> tuple[object, ...]:
    """Return a sort key that is highest for the likeliest framework.

    The first test that tells two recipes apart decides:

    1. The project lists the framework itself or a companion, and not only an extension.
    2. It is a framework, and not the plain CUDA toolkit.
    3. It is built on another candidate.
    4. The project asks for its CUDA build.
    5. The recipe has the version that the project pins.
    6. More of the listed packages extend it.
    7. It is not listed as a CPU-only package.
    8. Its version is pinned.
    9. It comes first in the project's files.
    """
    own = [dep for dep in deps if is_from_recipe(dep, recipe)]
    pins = [SpecifierSet(plain_versions(dep)) for dep in own if is_framework(dep, recipe)]
    builds = list(builds_of(recipe))
    return (
        bool(own),
        recipe.module is not None,
        any(is_built_on(recipe, other) for other in candidates),
        any(map(_asks_for_gpu, own)),
        any(all(str(build.version) in pin for pin in pins) for build in builds),
        sum(_uses_framework(dep, recipe) and not is_framework(dep, recipe) for dep in deps),
        not any(is_cpu_only(dep.name, deps) for dep in own),
        any(pins),
        -next(index for index, dep in enumerate(deps) if _uses_framework(dep, recipe)),
    )


def is_built_on(recipe: Recipe, other: Recipe) -> bool:
    """Return whether the recipe installs the other recipe's framework beneath its own."""
    installs = set(map(package_name, next(iter(builds_of(recipe))).spec.pip))
    return other is not recipe and not installs.isdisjoint(other.packages)


# How a dependency relates to a recipe


def is_framework(dep: Dependency, recipe: Recipe) -> bool:
    """Return whether the dependency is the recipe's framework, even under a name such as NAME-cuda113."""
    return dep.name in recipe.packages or re.sub(r"-cuda[0-9]+x?$", "", dep.name) in recipe.packages


def is_from_recipe(dep: Dependency, recipe: Recipe) -> bool:
    """Return whether the dependency is the recipe's framework or a companion, such as torchvision."""
    return is_framework(dep, recipe) or dep.name in recipe.companions


def installed_as(dep: Dependency, recipe: Recipe) -> list[str]:
    """Return the names under which the recipe installs this framework, so that its pin can apply to them."""
    if dep.name in wheel_table().own_version:
        return [dep.name]
    installed = (Dependency(Requirement(spec), dep.origin) for spec in _pip_specs(builds_of(recipe)))
    return sorted({other.name for other in installed if is_framework(other, recipe)}) or [dep.name]


def companion_series(dep: Dependency, recipe: Recipe) -> str | None:
    """Return a companion's pin widened to X.Y.*, if the default builds come with another patch release only.

    For example, conda has torchvision 0.15.0 where the wheels have 0.15.1.
    """
    pin = re.fullmatch(r"==([0-9]+\.[0-9]+)\.[0-9]+(\.\*)?", dep.versions)
    if not pin or dep.name not in recipe.companions:
        return None
    specs = _pip_specs(build for build in builds_of(recipe) if not build.spec.index)
    fixed = [spec.removeprefix(dep.name) for spec in specs if spec.startswith(f"{dep.name}==")]
    series = f"=={pin[1]}.*"
    has_series, has_patch = (any(overlap(one, wanted) for one in fixed) for wanted in (series, pin[0]))
    return series if has_series and not has_patch else None


def conflicting_lines(deps: Iterable[Dependency], recipe: Recipe, wanted: Constraints) -> Iterator[Location]:
    """Yield the lines that pin another package, such as NumPy, to a version that a wanted build forbids."""
    builds = [b for b in builds_of(recipe) if allows(wanted.version, b.version) and pythons_for(b, wanted)]
    fixed = set(map(package_name, _pip_specs(builds)))
    for dep in deps:
        if dep.name in fixed and not is_from_recipe(dep, recipe):
            alone = Constraints(python=wanted.python, pip=(str(dep.requirement),))
            if any(conflicting_pins(build, alone) for build in builds):
                yield dep.origin


def _pip_specs(builds: Iterable[Build]) -> set[str]:
    return {build.fill(spec) for build in builds for spec in build.spec.pip}


# CUDA versions in names and pins


def cuda_in(text: str) -> str | None:
    """Return the CUDA version (`11.3`, `12`) in a local version, extra, build string, name or URL."""
    match = _CUDA_TAG.search(text.lower())
    return ".".join(filter(None, match.groups())) if match else None


def plain_versions(dep: Dependency) -> str:
    """Return the dependency's version range without a variant such as +cu118."""
    return str(SpecifierSet(_VARIANT.sub("", dep.versions)))


def variant_of(dep: Dependency) -> str:
    """Return the variant that the dependency pins, such as `cu118`, `cpu` or `rocm5.2`, or else ""."""
    match = _VARIANT.search(dep.versions)
    return match[0].removeprefix("+").replace(".post", "cu") if match else ""


def cuda_hint_of(dep: Dependency) -> str | None:
    """Return the CUDA version in the dependency's extras (`[cuda12]`) or in its name (`-cuda11x`)."""
    return next(filter(None, map(cuda_in, (*sorted(dep.requirement.extras), dep.name))), None)


# CPU-only builds


def is_cpu_only(name: str, deps: Sequence[Dependency]) -> bool:
    """Return whether the named package has no GPU support when it is installed with these dependencies."""
    for row in wheel_table().cpu_only:
        if name in row:
            family = [dep for dep in deps if dep.name in row]
            return not any(dep.name in row.unless for dep in deps) and not any(map(_asks_for_gpu, family))
    return False


def _asks_for_gpu(dep: Dependency) -> bool:
    words = (*dep.requirement.extras, variant_of(dep), dep.build)
    return any(cuda_in(word) or "cuda" in word for word in words)


def with_gpu_builds(deps: Iterable[Dependency], recipe: Recipe, notes: Notes) -> Iterator[Dependency]:
    """Yield the dependencies, with a CPU-only package of the framework replaced by its GPU package."""
    for dep in deps:
        gpu_package = wheel_table().gpu_twins.names.get(dep.name, "")
        if gpu_package in recipe.packages or (is_from_recipe(dep, recipe) and "cpu" in dep.build):
            warn_of_cpu_build(notes, dep.origin)
        yield dep.changed(name=gpu_package) if gpu_package in recipe.packages else dep


def warn_of_cpu_build(notes: Notes, origin: Location) -> None:
    notes.change_pin(
        "These lines ask for a build without CUDA, but the plan has a build for NVIDIA GPUs.",
        "The GPU build also runs on a CPU. If you want that build, update these lines to match.",
        origin,
    )

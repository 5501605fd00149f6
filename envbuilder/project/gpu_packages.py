"""Other GPU packages, beside the framework: checked against its CUDA, or named as unchecked."""

from collections.abc import Iterable, Iterator, Sequence

from envbuilder.compat.extensions import Release, find_extension, span
from envbuilder.compat.packages import wheel_table
from envbuilder.model.stack import Stack
from envbuilder.planning.builds import builds_of
from envbuilder.planning.constraints import allows, overlap
from envbuilder.planning.recipes import Recipe
from envbuilder.project.cuda_tags import cuda_in
from envbuilder.project.frameworks import (
    cuda_hint_of,
    is_cpu_only,
    is_framework,
    is_supplied,
    plain_specifier,
    variant_of,
)
from envbuilder.project.model import Dependency, Located, Project, SourceLine


def releases_of(dep: Dependency) -> list[Release]:
    """Return the known GPU releases of the package that the requirement allows."""
    rows = extension.releases if (extension := find_extension(dep.name)) else ()
    return [row for row in rows if overlap(row.versions, str(dep.requirement.specifier))]


def framework_range(dep: Dependency, recipe: Recipe) -> str | None:
    """Return the framework's versions that a pinned extension needs and its metadata leaves unsaid."""
    extension, ranges = find_extension(dep.name), {row.framework for row in releases_of(dep)}
    return ranges.pop() if extension and extension.framework in recipe.packages and len(ranges) == 1 else None


def fitting_constraints(deps: Iterable[Dependency], stack: Stack) -> tuple[str, ...]:
    """Return constraints that hold each GPU package to the releases built for the stack."""
    fitting = ((dep, _fitting(releases_of(dep), stack)) for dep in deps)
    return tuple(dict.fromkeys(f"{dep.name}{span(rows)}" for dep, rows in fitting if rows))


def check_packages(
    notes: Project,
    deps: Sequence[Dependency],
    stack: Stack,
    others: Sequence[Recipe],
    skip: Iterable[str] = (),
) -> None:
    skipped = set(skip)
    as_wheels = [Dependency(dep.requirement, dep.origin) for dep in deps]
    for dep in (dep for dep in deps if dep.name not in skipped):
        _check_oldest_gpu(notes, dep, stack)
        recipe = next((recipe for recipe in others if is_framework(dep, recipe)), None)
        if is_cpu_only(dep.name, as_wheels):
            how = (
                "the project asks for it" if is_cpu_only(dep.name, deps) else "a wheel, unlike conda's build"
            )
            notes.warn(
                "cpu-only-build",
                f"{dep.name} is CPU-only as {how}; only {stack.framework} gets the GPU.",
                "If it is the one that needs the GPU, plan for it with --framework.",
                dep.origin,
            )
        elif (rows := releases_of(dep)) and (extension := find_extension(dep.name)):
            if not _fitting(rows, stack):
                built_for = " or ".join(map(extension.built_for, rows))
                _note_mismatch(notes, dep, built_for, stack)
        elif cuda := _mismatched_cuda(dep, recipe, stack):
            _note_mismatch(notes, dep, f"CUDA {cuda}", stack)
        elif (extension := find_extension(dep.name)) and extension.tie == "compiled":
            notes.note(
                "compiled-at-build-time",
                "These get a prebuilt wheel if one fits the plan, and are otherwise compiled for it.",
                "`envbuilder lock` says which. Compiling a large one takes hours, once.",
                dep.origin,
            )
        elif recipe or _is_unchecked(dep.name):
            note_unchecked(notes, dep.origin)


def note_unchecked(notes: Project, origin: SourceLine) -> None:
    notes.warn(
        "gpu-package-unchecked",
        "These also use the GPU, and are unchecked: nothing shows that they fit it, or this CUDA.",
        "Run `envbuilder inspect` on the built environment, and try them on the GPU.",
        origin,
    )


def _check_oldest_gpu(notes: Project, dep: Dependency, stack: Stack) -> None:
    """Warn before hours go into compiling a package that cannot run on the target."""
    extension = find_extension(dep.name)
    need = extension.oldest_gpu if extension and not stack.archs_assumed else None
    if need and min(stack.archs) < need.sm and overlap(need.versions, str(dep.requirement.specifier)):
        notes.warn(
            "gpu-package-mismatch",
            f"{dep.name}{need.versions} needs SM {need.sm} or newer; the target has SM {min(stack.archs)}.",
            "Leave it out if the project can do without it, or choose an earlier release with --with.",
            dep.origin,
        )


def _fitting(rows: Iterable[Release], stack: Stack) -> list[Release]:
    return [row for row in rows if row.fits(stack.version, stack.cuda, stack.cudnn)]


def _mismatched_cuda(dep: Dependency, recipe: Recipe | None, stack: Stack) -> str | None:
    """Return the CUDA that the package is built for, if its major version differs from the stack's."""
    tagged = cuda_in(variant_of(dep.requirement) or "") or cuda_hint_of(dep)
    versions = {tagged} if tagged else set()
    if recipe and not tagged:
        wanted = str(plain_specifier(dep.requirement))
        builds = (b for b in builds_of(recipe) if not b.spec.index and allows(wanted, b.version))
        versions = {str(build.cuda) for build in builds if build.cuda}
    if stack.cuda and str(stack.cuda.major) in {version.partition(".")[0] for version in versions}:
        return None
    return " or ".join(sorted(versions)) or None


def _is_unchecked(name: str) -> bool:
    table = wheel_table()
    is_known = name in table.unchecked or find_extension(name) is not None
    return is_known and name not in table.nvidia_libraries


def _note_mismatch(notes: Project, dep: Dependency, built_for: str, stack: Stack) -> None:
    has = (
        f"{stack.framework} {stack.version} and "
        if releases_of(dep) and releases_of(dep)[0].framework
        else ""
    )
    has += f"CUDA {stack.cuda}" if stack.cuda else "no CUDA"
    has += f" with cuDNN {stack.cudnn}" if stack.cudnn else ""
    notes.warn(
        "gpu-package-mismatch",
        f"{dep.name}{dep.requirement.specifier} is built for {built_for}; the plan has {has}.",
        "It may not find its libraries. Choose a release that fits, or another CUDA with --cuda.",
        dep.origin,
    )


def cuda_hints(project: Project, recipe: Recipe) -> Iterator[Located]:
    """Yield the CUDA versions that the project points to, the strongest evidence first."""
    for dep in project.dependencies:
        if is_supplied(dep, recipe) and (cuda := cuda_hint_of(dep)):
            yield Located(cuda, dep.origin)
    yield from sorted(project.cuda, key=lambda hint: "." not in hint.value)
    for index in project.indexes:
        if cuda := cuda_in(index.value):
            yield Located(cuda, index.origin)
    for dep in project.dependencies:
        exact = (pin.version for pin in dep.requirement.specifier if pin.operator == "==")
        if dep.name in wheel_table().cuda_version and (cuda := cuda_in(f"cuda{next(exact, '')}")):
            yield Located(cuda, dep.origin)
    for dep in project.dependencies:
        if len(versions := {row.cuda for row in releases_of(dep) if row.cuda}) == 1:
            yield Located(str(versions.pop()), dep.origin)

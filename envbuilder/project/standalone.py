"""Let a project's standalone GPU packages, such as cuDF, guide the choice of a CUDA and then follow it."""

from collections.abc import Callable, Iterable, Sequence

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from envbuilder.compat.extensions import extensions, find_extension
from envbuilder.compat.versions import Version
from envbuilder.planning.constraints import overlap
from envbuilder.planning.plan import Plan
from envbuilder.project.model import WITH_OPTION, Dependency, Notes, Project


def is_standalone(dep: Dependency) -> bool:
    row = find_extension(dep.name)
    return bool(row and row.standalone)


def add_gpu_parts(project: Project, has_framework: bool, imports: Callable[[str], bool]) -> None:
    """Add the package that gives a GPU to one such as Numba, which most projects use only on the CPU.

    It is added if the main code `imports` its module, or if nothing else in the project uses a GPU.
    """
    uses_gpu = has_framework or any(map(is_standalone, project.packages))
    for row in extensions():
        part = row.standalone and row.standalone.gpu_part
        if not part or any(dep.name in row.names for dep in project.packages):
            continue
        owner = next((dep for dep in project.packages if dep.name == part.of), None)
        if not owner or (uses_gpu and not imports(part.module)):
            continue
        if overlap(part.versions, owner.versions):
            project.dependencies.append(Dependency(Requirement(row.names[0]), owner.origin))
        elif not has_framework:
            project.notes.leave_out(
                f"{part.of} gets no CUDA libraries, because {row.names[0]} needs {part.of}{part.versions}.",
                f"To use the GPU, pass --with '{part.of}{part.versions}'.",
                owner.origin,
            )


def works_without_framework(dep: Dependency) -> bool:
    """Return whether the dependency is a standalone package, or gets its GPU code from one."""
    parts = (row.standalone.gpu_part for row in extensions() if row.standalone)
    return is_standalone(dep) or any(part and part.of == dep.name for part in parts)


def shared_cudas(deps: Iterable[Dependency]) -> tuple[Version, ...]:
    """Return the CUDA series for which all the standalone packages are published."""
    each = list(filter(None, map(cudas_of, deps)))
    return tuple(sorted(set.intersection(*each))) if each else ()


def cudas_of(dep: Dependency) -> set[Version]:
    """Return the CUDA series that a standalone package is published for, in the versions that it may have."""
    if not ((row := find_extension(dep.name)) and row.standalone):
        return set()
    if (named := variant_named(dep)) and dep.origin.file == WITH_OPTION:
        return {Version(str(named))}
    variants = (cuda for cuda, span in row.standalone.variants.items() if overlap(span, dep.versions))
    releases = (one.cuda for one in row.releases if one.cuda and overlap(one.versions, dep.versions))
    return {*map(Version, map(str, variants)), *releases}


def variant_named(dep: Dependency) -> int | None:
    """Return the major version of CUDA that a standalone package's name or extra asks for."""
    if not ((row := find_extension(dep.name)) and row.standalone):
        return None
    extras = (cuda for cuda in row.standalone.variants if f"cu{cuda}" in dep.requirement.extras)
    return row.cuda_in_name(dep.name) or next(extras, None)


def with_variants(plan: Plan, deps: Sequence[Dependency], notes: Notes) -> tuple[Plan, list[Dependency]]:
    """Return the plan and the dependencies with each standalone package's variant for the plan's CUDA."""
    pairs = [(dep, _variant_for(dep, plan.stack.cuda)) for dep in deps]
    changes = {str(old.requirement): str(new.requirement) for old, new in pairs if new is not old}
    for old, new in pairs:
        if new is not old and variant_named(old):
            notes.change_pin(
                f"These packages are replaced by their variants for the plan's CUDA {variant_named(new)}.",
                "To keep a variant, name it with --with.",
                old.origin,
            )
    plan = plan.constrained(
        pip=tuple(dict.fromkeys(changes.get(text, text) for text in plan.constraints.pip)),
        conda_or_pip=tuple((spec, changes.get(text, text)) for spec, text in plan.constraints.conda_or_pip),
    )
    return plan, [new for _, new in pairs]


def _variant_for(dep: Dependency, cuda: Version | None) -> Dependency:
    """Return the dependency as its variant for this CUDA, if it has one. One that --with names stays."""
    row, named = find_extension(dep.name), variant_named(dep)
    if not (row and row.standalone and cuda) or named == cuda.major:
        return dep
    span = row.standalone.variants.get(cuda.major)
    if span is None or not overlap(span, dep.versions) or (named and dep.origin.file == WITH_OPTION):
        return dep
    tag = f"cu{cuda.major}"
    if row.standalone.variant_is == "name":
        return dep.changed(name=f"{dep.name.removesuffix(f'-cu{named}')}-{tag}")
    changed = dep.changed(versions=str(SpecifierSet(dep.versions) & SpecifierSet(span)))
    changed.requirement.extras = dep.requirement.extras - {f"cu{named}"} | {tag}
    return changed

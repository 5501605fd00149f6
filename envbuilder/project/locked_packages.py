"""Judge the GPU packages that a lock holds beside its framework, for the machines that it is to run on."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from packaging.requirements import Requirement

from envbuilder.compat import rules
from envbuilder.compat.archs import GpuCode
from envbuilder.compat.extensions import find_extension
from envbuilder.compat.hardware import Target
from envbuilder.compat.toolkits import find_toolkit
from envbuilder.compat.versions import Version
from envbuilder.core.findings import Finding
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import LOCK_FILE
from envbuilder.planning.apply_rules import broken_rules
from envbuilder.planning.builds import builds_of
from envbuilder.planning.constraints import Constraints, allows
from envbuilder.planning.recipes import Recipe
from envbuilder.project.cuda_tags import cuda_in
from envbuilder.project.frameworks import cuda_hint_of, is_cpu_only, is_framework, plain_specifier, variant_of
from envbuilder.project.gpu_packages import check_packages, note_unchecked
from envbuilder.project.model import Dependency, Project, SourceLine


def judge_packages(lock: Lock, recipes: Sequence[Recipe], targets: Sequence[Target]) -> tuple[Finding, ...]:
    """Return an error for each GPU package that does not fit, and a warning that names the unchecked ones.

    These are the checks of `lock`, made for the targets' GPUs, and the rules on the targets' drivers.
    """
    others = [recipe for recipe in recipes if recipe.name != lock.stack.framework and recipe.module]
    archs = tuple(sorted({gpu.sm for target in targets for gpu in target.gpus}))
    pins = (f"{package.name}=={package.version}" for package in lock.project.packages)
    deps = [Dependency(Requirement(pin), SourceLine(LOCK_FILE, text=pin)) for pin in pins]
    notes = Project()
    check_packages(notes, deps, replace(lock.stack, archs=archs, archs_assumed=False), others)
    was_planned = not lock.stack.archs_assumed and all(map(GpuCode(lock.stack.archs, ()).has_sass_for, archs))
    for package, dep in zip(lock.project.packages, deps, strict=True):
        # `lock` looked into a prebuilt wheel only for the code of the GPUs that it was given.
        extension = find_extension(dep.name)
        if package.is_wheel and extension and extension.tie == "compiled" and not was_planned:
            note_unchecked(notes, dep.origin)
    for conda in lock.conda:
        if conda.added and _is_conda_gpu_build(conda.file):
            note_unchecked(notes, SourceLine(LOCK_FILE, text=f"{conda.name}=={conda.version} (conda)"))
    findings = [
        replace(finding, severity="error") if finding.cause == "gpu-package-mismatch" else finding
        for finding in notes.findings()
        if finding.severity != "note"
    ]
    for dep in (dep for dep in deps if not is_cpu_only(dep.name, deps)):
        broken = filter(None, _broken_by(dep, lock, others, targets))
        findings += (replace(finding, evidence=(str(dep.origin),)) for finding in broken)
    return tuple(dict.fromkeys(findings))


def _is_conda_gpu_build(file: str) -> bool:
    return cuda_in(file) is not None or any(word in file for word in ("_cuda", "-cuda", "-gpu"))


def _broken_by(
    dep: Dependency, lock: Lock, others: Sequence[Recipe], targets: Sequence[Target]
) -> Iterator[Finding | None]:
    """Yield the rules that the package breaks, as a second framework or by the CUDA in its name."""
    tag = cuda_in(variant_of(dep.requirement) or "") or cuda_hint_of(dep)
    wanted = str(plain_specifier(dep.requirement))
    builds = [
        build
        for recipe in others
        if is_framework(dep, recipe)
        for build in builds_of(recipe, [lock.machine])
        if allows(wanted, build.version)
        if (build.cuda and build.cuda.is_in(Version(tag)) if tag else not build.spec.index)
    ]
    if builds:  # the lock does not say which of them it holds, so the one that fits best speaks
        yield from min((broken_rules(build, targets, Constraints()) for build in builds), key=len)
    elif tag and (toolkit := find_toolkit(Version(tag if "." in tag else f"{tag}.0"))):
        yield from (rules.driver_runs_toolkit(target.driver, toolkit) for target in targets)

"""Judge the GPU code that a lock records against any targets. It needs no network and no wheel."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from envbuilder.binaries.check import Fault, cards_of, package_faults
from envbuilder.binaries.library import Library
from envbuilder.binaries.variants import loaded_variants
from envbuilder.compat.cuda_libraries import has_runtime
from envbuilder.compat.extensions import find_extension
from envbuilder.compat.hardware import Target, listed
from envbuilder.compat.packages import wheel_table
from envbuilder.core.findings import Finding
from envbuilder.model.lock import Lock, PythonPackage, ScannedLibrary
from envbuilder.planning.constraints import package_name

OTHER_CUDA = "library-missing"  # the cause, if a library links to a CUDA runtime that the lock lacks

_LIBRARIES_SHOWN = 3


def wheels_to_read(lock: Lock) -> list[PythonPackage]:
    """Return the project's wheels that may have GPU code, told from their names and their requirements.

    Frameworks and NVIDIA's libraries are left out: they take gigabytes, and the recipes know their code.
    """
    table, needs = wheel_table(), lock.reasons.needs if lock.reasons else {}

    def may_have_code(name: str) -> bool:
        if name in table.large or name in table.nvidia_libraries or name in table.not_read:
            return False
        if find_extension(name) or name in table.unchecked or name in table.gpu_code:
            return True
        required = map(package_name, needs.get(name, ()))
        return any(other == lock.framework_package or other in table.nvidia_libraries for other in required)

    compiled = (p for p in lock.project.packages if p.is_wheel and not p.file.endswith("-any.whl"))
    return [package for package in compiled if may_have_code(package.name)] if lock.stack.cuda else []


def faults_in(libraries: Iterable[ScannedLibrary], lock: Lock, targets: Sequence[Target]) -> list[Fault]:
    """Return the faults that these libraries of one package have on the targets, beside the lock's stack."""
    return package_faults(as_libraries(libraries), lock.stack.cuda, cards_of(targets), _runtimes(lock))


def judge_recorded_code(lock: Lock, targets: Sequence[Target]) -> tuple[Finding, ...]:
    """Return an error for each of the lock's packages whose recorded GPU code does not run on the targets."""
    return tuple(
        finding_for(package, faults)
        for name, package in lock.with_gpu_code().items()
        if (faults := faults_in(lock.gpu_code[name].libraries, lock, targets))
    )


def is_settled_for(lock: Lock, targets: Sequence[Target], allowed: Iterable[str]) -> bool:
    """Return whether the lock's GPU code gives no reason to lock again for these targets.

    A lock from before wheels were read stays as it is, unless it is wanted for other machines.
    """
    if not {finding.cause for finding in judge_recorded_code(lock, targets)} <= set(allowed):
        return False
    is_new_target = lock.targets and not set(cards_of(targets)) <= set(cards_of(lock.targets))
    return not is_new_target or all(map(lock.scan_of, wheels_to_read(lock)))


def main_fault(faults: Sequence[Fault]) -> Fault:
    """Return the fault of the library with the most kernels, which speaks for the package."""
    return max(faults, key=lambda fault: fault.library.count())


def finding_for(package: PythonPackage, faults: Sequence[Fault]) -> Finding:
    """Return one finding for a package's faults."""
    first = main_fault(faults)
    others = dict.fromkeys(
        one.finding.message for one in faults if one.finding.message != first.finding.message
    )
    return replace(
        first.finding,
        message=f"{package.name} {package.version} does not run on the target. {first.finding.message}",
        evidence=(*first.finding.evidence, *list(others)[:_LIBRARIES_SHOWN]),
    )


def package_rows(lock: Lock, targets: Sequence[Target]) -> Iterator[tuple[str, str, str]]:
    """Yield a row of the plan's table for each package with GPU code: its name, its version, and why."""
    archs = {gpu.sm for target in targets for gpu in target.gpus}
    for name, package in lock.with_gpu_code().items():
        scan = lock.gpu_code[name]
        needed = [library for library in as_libraries(scan.libraries) if not library.is_optional]
        loaded = ((library, sm) for sm in archs for library in loaded_variants(needed, sm, lock.stack.cuda))
        if not archs:
            why = "its GPU code is recorded; there is no target to judge it for"
        elif faults_in(scan.libraries, lock, targets):
            why = "its GPU code does not run on the target, which --allow permits"
        elif not needed:
            why = "its GPU code is optional"
        elif all(library.has_sass_for(sm) for library, sm in loaded):
            why = f"has machine code for SM {listed(archs)}"
        else:
            why = f"runs on SM {listed(archs)} through PTX, which the driver compiles at first use"
        yield name, package.version, f"{why}; {scan.held}" if scan.held else why


def _runtimes(lock: Lock) -> set[int]:
    """Return the major of each CUDA runtime that the lock installs."""
    packages = (p for p in (*lock.python_packages, *lock.conda) if has_runtime(p.name))
    return {int(major) for package in packages if (major := package.version.partition(".")[0]).isdecimal()}


def as_libraries(libraries: Iterable[ScannedLibrary]) -> list[Library]:
    return msgspec.convert(list(libraries), list[Library], from_attributes=True)

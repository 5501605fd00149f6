"""Check one build against the compatibility rules, and choose its nvcc and gcc."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from envbuilder.compat import rules
from envbuilder.compat.hardware import Driver, Gpu, Sm, Target
from envbuilder.compat.toolkits import Toolkit, find_cudnn, find_toolkit, generation_of
from envbuilder.compat.versions import Version
from envbuilder.core.findings import Finding, Severity
from envbuilder.model.platform import AARCH64, PLATFORMS, Platform
from envbuilder.planning.builds import Build
from envbuilder.planning.constraints import Constraints, machines_of
from envbuilder.planning.recipes import Toolchain, safest_gcc

# conda-forge has nvcc from CUDA 12. Before that, the only one that can be locked is Debian's.
DEBIAN_NVCC = Version("11.8")

# Used when the user adds nvcc to a recipe that names no gcc.
DEFAULT_GCC = 12

# The tables have no older driver.
_OLDEST_DRIVER = Version("352")


def is_possible(build: Build, targets: Iterable[Target], constraints: Constraints) -> bool:
    return not any(_refusals(build, targets, constraints))


def broken_rules(build: Build, targets: Iterable[Target], constraints: Constraints) -> list[Finding]:
    return list(dict.fromkeys(_refusals(build, targets, constraints)))


def waived_rules(build: Build, targets: Iterable[Target], constraints: Constraints) -> list[Finding]:
    """Return the broken rules that --allow lets pass, as warnings."""
    broken = filter(None, _rule_results(build, targets, constraints)) if constraints.allow else ()
    return [
        replace(finding, severity="warning", fix=f"--allow {finding.cause} lets this pass. {finding.fix}")
        for finding in dict.fromkeys(broken)
        if finding.cause in constraints.allow
    ]


def _refusals(build: Build, targets: Iterable[Target], constraints: Constraints) -> Iterator[Finding]:
    broken = filter(None, _rule_results(build, targets, constraints))
    return (finding for finding in broken if finding.cause not in constraints.allow)


def _rule_results(
    build: Build, targets: Iterable[Target], constraints: Constraints
) -> Iterator[Finding | None]:
    targets = tuple(targets)
    if unfit := _platform_rules(build, targets, constraints):
        yield unfit  # nothing else about the build matters
        return
    yield from _toolchain_rules(build, constraints)
    judged: set[Gpu] = set()  # the hosts of a fleet often have the same GPUs
    for target in targets:
        for gpu in target.gpus:
            if gpu not in judged:
                judged.add(gpu)
                yield from gpu_rules(build, gpu)
                if constraints.nvcc and (nvcc := nvcc_for(build, constraints)):
                    yield rules.toolkit_targets_gpu(nvcc, gpu)
        yield from _driver_rules(build, target.driver, target.gpus)


def _platform_rules(build: Build, targets: tuple[Target, ...], constraints: Constraints) -> Finding | None:
    on_arm = (gpu for target in targets if target.machine == AARCH64.machine for gpu in target.gpus)
    if jetson := next(filter(None, map(rules.gpu_runs_server_builds, on_arm)), None):
        return jetson
    if not (others := machines_of(targets, constraints) - {build.platform.machine}):
        return None
    machine = min(others)
    title = f"{PLATFORMS[machine].title} ({machine})" if machine in PLATFORMS else machine
    return Finding(
        "cpu-unsupported",
        f"{build} is a build for {build.platform.title} processors; the target is {title}.",
        f"Use the vendor's containers, or name an {build.platform.title} target with --gpu and --driver.",
    )


def nvcc_can_be_locked(platform: Platform) -> Finding | None:
    """Return a finding if envbuilder has no nvcc for this platform, or else None."""
    if platform.has_nvcc:
        return None
    return Finding(
        "compiler-unavailable",
        f"envbuilder locks no nvcc for {platform.title}, so it cannot compile CUDA code there.",
        "Leave out --nvcc and any package that compiles CUDA code, or name a prebuilt wheel for it.",
    )


def _toolchain_rules(build: Build, constraints: Constraints) -> Iterator[Finding | None]:
    if build.toolkit and build.cudnn:
        yield rules.cudnn_fits_toolkit(build.cudnn, build.toolkit)
    if build.toolkit and (nvcc := nvcc_for(build, constraints)):
        yield nvcc_can_be_locked(build.platform)
        yield _nvcc_matches_runtime(nvcc, build.toolkit)
        if constraints.gcc:
            yield rules.compiler_fits_toolkit(Version(str(constraints.gcc)), nvcc)
            yield _gcc_has_not_failed(constraints.gcc, build)


def _gcc_has_not_failed(gcc: int, build: Build) -> Finding | None:
    measured = measured_toolchain(build)
    if not measured or not (failed := [version for version in measured.failed_gcc if version.major == gcc]):
        return None
    return Finding(
        "compiler-unsupported",
        f"gcc {failed[0]} with nvcc {measured.nvcc} does not compile an extension for {build}.",
        f"Use gcc {measured.gcc.major}, which does.",
    )


def _nvcc_matches_runtime(nvcc: Toolkit, runtime: Toolkit) -> Finding | None:
    """Check that nvcc and the runtime share a major version, without which code does not link."""
    if nvcc.version.major == runtime.version.major:
        return None
    return Finding(
        "compiler-unavailable",
        f"No nvcc for {runtime} can be locked; the oldest is {DEBIAN_NVCC}.",
        f"Use a build for CUDA {DEBIAN_NVCC.major} or newer.",
    )


def gpu_rules(build: Build, gpu: Gpu) -> Iterator[Finding | None]:
    if build.spec.code:
        yield rules.code_runs_on_gpu(str(build), build.spec.code, gpu)
    if build.toolkit and not _runs_earlier_code(build, gpu):
        yield rules.toolkit_targets_gpu(build.toolkit, gpu)
    elif build.spec.nvcc and (nvcc := nvcc_for(build, Constraints())):
        yield rules.toolkit_targets_gpu(nvcc, gpu)
    if build.cudnn:
        yield rules.cudnn_supports_gpu(build.cudnn, gpu)
    yield from _known_faults(build, gpu, "error")


def gpu_warnings(build: Build, gpu: Gpu) -> list[Finding]:
    """Return warnings about what may fail on a GPU that the build otherwise supports."""
    if known := list(_known_faults(build, gpu, "warning")):
        return known
    if build.toolkit and _runs_earlier_code(build, gpu):
        unknown = rules.toolkit_targets_gpu(build.toolkit, gpu)
        message = (
            f"{build} predates the {gpu} and runs an earlier GPU's code there. "
            "cuFFT, and kernels that are compiled at run time, may fail."
        )
        return [replace(unknown, message=message, severity="warning")] if unknown else []
    return []


def minor_faults(build: Build, gpu: Gpu) -> Iterator[Finding]:
    """Yield the warnings that are shown for a GPU, but that do not count against the build."""
    return _known_faults(build, gpu, "warning", minor=True)


def _runs_earlier_code(build: Build, gpu: Gpu) -> bool:
    """Return whether the GPU is newer than the toolkit, but runs machine code for an earlier GPU."""
    code = None if build.spec.compiles_at_run_time else build.spec.code
    return code is not None and compiled_arch(build, gpu.sm) != gpu.sm and code.has_sass_for(gpu.sm)


def _known_faults(build: Build, gpu: Gpu, severity: Severity, *, minor: bool = False) -> Iterator[Finding]:
    for fault in build.recipe.known_faults:
        is_minor = fault.minor and fault.severity == "warning"
        is_wanted = fault.severity == severity and is_minor == minor
        if is_wanted and fault.applies_to(build.version, build.cuda, gpu.sm):
            message = f"On the {gpu}, {build} {fault.effect}."
            yield Finding(fault.cause, message, fault.fix, (fault.source,), severity)


def _driver_rules(build: Build, driver: Driver, gpus: tuple[Gpu, ...]) -> Iterator[Finding | None]:
    if build.toolkit:
        too_old = rules.driver_runs_toolkit(driver, build.toolkit)
        yield too_old
        if not too_old and _ptx_reaches_driver(build, gpus):
            yield rules.driver_reads_ptx(driver, build.toolkit)
    if build.cudnn:
        yield rules.driver_runs_cudnn(driver, build.cudnn)
    if build.spec.min_driver:
        yield rules.driver_reaches(driver, build.spec.min_driver, str(build))
    for gpu in gpus:
        yield rules.driver_supports_gpu(driver, gpu)


def lowest_driver(build: Build, gpus: tuple[Gpu, ...], *, windows: bool = False) -> Version:
    """Return the oldest driver that runs the build and supports each of the GPUs."""
    needs = [_OLDEST_DRIVER, build.spec.min_driver]
    if toolkit := build.toolkit:
        need = toolkit.paired if _ptx_reaches_driver(build, gpus) else toolkit.floor
        needs.append(need.for_system_of(Driver(_OLDEST_DRIVER, windows)))
    if build.cudnn and (release := find_cudnn(build.cudnn)):
        needs.append(release.driver)
    needs += [Version(str(branch)) for gpu in gpus if (branch := generation_of(gpu.sm).first_branch)]
    return max(need for need in needs if need)


def nvcc_for(build: Build, constraints: Constraints) -> Toolkit | None:
    """Return the toolkit whose nvcc is locked with this build, or None if no nvcc is needed."""
    if not build.toolkit or not (build.spec.nvcc or constraints.nvcc):
        return None
    return find_toolkit(max(build.toolkit.version, DEBIAN_NVCC))


def measured_toolchain(build: Build) -> Toolchain | None:
    if not build.platform.has_nvcc:
        return None
    return next((row for row in build.recipe.toolchains if row.covers(build.version, build.cuda)), None)


def gcc_for(build: Build, constraints: Constraints) -> Version | None:
    """Return the gcc that the user asked for, else one measured with this build, else the best guess."""
    major, nvcc = constraints.gcc or build.spec.gcc, nvcc_for(build, constraints)
    if nvcc and not constraints.gcc:
        if measured := measured_toolchain(build):
            return measured.gcc.cut(1)
        safest = safest_gcc(build.recipe.toolchains, nvcc.version)
        major = min(filter(None, (major or DEFAULT_GCC, nvcc.newest_gcc, nvcc.conda_gcc, safest)))
    if major and not constraints.gcc:
        major = max(major, build.platform.oldest_gcc)
    return Version(str(major)) if major else None


def why_gcc(build: Build, constraints: Constraints) -> str:
    """Return the reason for the choice of gcc, as `plan` prints it."""
    nvcc, measured = nvcc_for(build, constraints), measured_toolchain(build)
    if constraints.gcc:
        proven = measured.gcc.major if nvcc and measured else constraints.gcc
        return "as asked" + (f"; only gcc {proven} is known to work" if proven != constraints.gcc else "")
    if (build.spec.gcc or DEFAULT_GCC) < build.platform.oldest_gcc:
        return f"the oldest that is locked for {build.platform.title}"
    if not nvcc:
        return "the newest that the recipe accepts"
    if measured:
        return f"has compiled an extension for release {measured.version} with nvcc {nvcc.version}"
    unmeasured = "; not yet tried on this build" if build.recipe.toolchains else ""
    return f"the newest that the recipe and nvcc {nvcc.version} accept{unmeasured}"


def nvcc_variables(build: Build, constraints: Constraints) -> dict[str, str]:
    """Return the variables that make nvcc accept a gcc that is too new, if the user asked for one."""
    nvcc = nvcc_for(build, constraints)
    is_too_new = nvcc and constraints.gcc and constraints.gcc > nvcc.newest_gcc
    return {"NVCC_APPEND_FLAGS": "-allow-unsupported-compiler"} if is_too_new else {}


def compiled_arch(build: Build, sm: Sm) -> Sm:
    """Return the architecture to compile for: the GPU's, or the nearest one that the toolkit knows."""
    return (build.toolkit and rules.nearest_known_arch(build.toolkit, sm)) or sm


def needs_ptx_jit(build: Build, gpu: Gpu) -> bool:
    """Return whether the build has only PTX for the GPU, which the driver must compile at first use."""
    code = build.spec.code
    return code is not None and not code.has_sass_for(gpu.sm) and code.has_ptx_for(gpu.sm)


def _ptx_reaches_driver(build: Build, gpus: Iterable[Gpu]) -> bool:
    return bool(build.spec.hands_ptx_to_driver) or any(needs_ptx_jit(build, gpu) for gpu in gpus)

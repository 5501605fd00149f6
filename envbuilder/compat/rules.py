"""The compatibility rules. Each returns a finding if it is broken, and otherwise None."""

from envbuilder.compat.hardware import Driver, Gpu, GpuCode, Sm, sass_runs_on
from envbuilder.compat.toolkits import Toolkit, arm_only, find_cudnn, generation_of, jetpack_only, toolkits
from envbuilder.compat.versions import Version
from envbuilder.core.findings import Finding


def driver_supports_gpu(driver: Driver, gpu: Gpu) -> Finding | None:
    """Check that the driver lies between the first and last branch of the GPU's generation."""
    generation = generation_of(gpu.sm)
    first, last = generation.first_branch, generation.last_branch
    if first and driver.version.major < first:
        return Finding(
            "driver-too-old",
            f"The {gpu} needs driver {first} or newer; this host has {driver}.",
            f"Upgrade the driver to {first} or newer.",
        )
    # Windows numbers run past their branch: R470 reaches 475.
    if last and driver.version.major > last + (5 if driver.windows else 0):
        return Finding(
            "driver-dropped-gpu",
            f"Drivers after the {last} branch do not support the {gpu}; this host has {driver}.",
            f"Install a driver of the {last} branch.",
        )
    return None


def driver_runs_toolkit(driver: Driver, toolkit: Toolkit) -> Finding | None:
    """Check that the driver runs the toolkit's machine code. From CUDA 11, one floor serves a whole major."""
    return driver_reaches(driver, toolkit.floor.for_system_of(driver), str(toolkit), "use an older CUDA")


def driver_reads_ptx(driver: Driver, toolkit: Toolkit) -> Finding | None:
    """Check that the driver is as new as the toolkit. An older driver refuses its PTX with error 222."""
    needed = toolkit.paired.for_system_of(driver)
    return driver_reaches(driver, needed, f"PTX from {toolkit}", "use a build with machine code for the GPU")


def toolkit_targets_gpu(toolkit: Toolkit, gpu: Gpu) -> Finding | None:
    """Check that the toolkit's nvcc and NVRTC know the GPU's architecture."""
    if gpu.sm in toolkit.archs:
        return None
    able = [other.version for other in toolkits() if gpu.sm in other.archs]
    if not able:
        fix = f"No CUDA release up to {toolkits()[-1].version} targets it. Upgrade envbuilder."
    elif toolkit.version < able[0]:
        fix = f"Use CUDA {able[0]} or newer."
    else:
        fix = f"Use CUDA {able[-1]} or older."
    return Finding("toolkit-lacks-arch", f"{toolkit} cannot compile for the {gpu}.", fix)


def nearest_known_arch(toolkit: Toolkit, sm: Sm) -> Sm | None:
    """Return the newest architecture that the toolkit targets and whose machine code runs on `sm`.

    Before CUDA 11 only `sm` itself counts, because CUDA 9's cuDNN fails on Turing (NVIDIA/TensorRT issue 51).
    """
    if sm in toolkit.archs:
        return sm
    earlier = (arch for arch in toolkit.archs if sass_runs_on(arch, sm) and arch not in arm_only().sm)
    return max(earlier, default=None) if toolkit.version.major >= 11 else None


def code_runs_on_gpu(subject: str, code: GpuCode, gpu: Gpu) -> Finding | None:
    """Check that there is machine code for the GPU, or PTX that the driver can compile for it."""
    if code.has_sass_for(gpu.sm) or code.has_ptx_for(gpu.sm):
        return None
    return Finding(
        "arch-not-in-build",
        f"{subject} has no code for the {gpu}; it has {code}.",
        f"Use a build with code for SM {gpu.sm}.",
    )


def cudnn_supports_gpu(cudnn: Version, gpu: Gpu) -> Finding | None:
    """Check cuDNN's own range of GPUs: it drops old ones sooner than CUDA, and adds new ones later."""
    release = find_cudnn(cudnn)
    if release is None:
        return None
    lowest: Sm = release.sm[0]
    if gpu.sm < lowest:
        needs, fix = f"needs SM {lowest} or newer", "Use an older cuDNN."
    elif len(release.sm) > 1 and gpu.sm > release.sm[1]:
        needs, fix = f"ends at SM {release.sm[1]}", "Use a newer cuDNN."
    else:
        return None
    return Finding("cudnn-mismatch", f"cuDNN {cudnn} {needs}, so it does not run on the {gpu}.", fix)


def cudnn_fits_toolkit(cudnn: Version, toolkit: Toolkit) -> Finding | None:
    """Check that this cuDNN release was built for the toolkit."""
    release = find_cudnn(cudnn)
    if release is None:
        return None
    oldest, newest = release.cuda
    if oldest <= toolkit.version and newest.reaches(toolkit.version):
        return None
    span = str(oldest) if oldest == newest else f"{oldest} to {newest}"
    return Finding(
        "cudnn-mismatch",
        f"cuDNN {cudnn} is built for CUDA {span}, not for {toolkit.version}.",
        f"Install a cuDNN built for {toolkit}.",
    )


def driver_runs_cudnn(driver: Driver, cudnn: Version) -> Finding | None:
    """Check cuDNN's own lowest driver, which may be newer than its toolkit's."""
    release = find_cudnn(cudnn)
    return driver_reaches(driver, release.driver, f"cuDNN {cudnn}") if release and release.driver else None


def driver_reaches(driver: Driver, needed: Version, subject: str, alternative: str = "") -> Finding | None:
    """Check that the driver is at least `needed`. `alternative` is a second fix, besides upgrading."""
    if driver.version.reaches(needed):
        return None
    return Finding(
        "driver-too-old",
        f"{subject} needs driver {needed} or newer; this host has {driver}.",
        f"Upgrade the driver to {needed} or newer" + (f", or {alternative}." if alternative else "."),
    )


def compiler_fits_toolkit(gcc: Version, toolkit: Toolkit) -> Finding | None:
    """Check that gcc is no newer than the toolkit's nvcc accepts."""
    if gcc.major <= toolkit.newest_gcc:
        return None
    return Finding(
        "compiler-unsupported",
        f"The nvcc of {toolkit} accepts gcc up to {toolkit.newest_gcc}, not {gcc}.",
        f"Use gcc {toolkit.newest_gcc} or older, or a newer CUDA.",
    )


def gpu_runs_server_builds(gpu: Gpu) -> Finding | None:
    """Check that the GPU is not a Jetson. The Arm wheels and NVIDIA's libraries are built for servers."""
    if not jetpack_only().includes(gpu):
        return None
    return Finding(
        "cpu-unsupported",
        f"The {gpu} is a Jetson, which needs JetPack's own builds, not those for Arm servers.",
        "Use NVIDIA's wheels or containers for your JetPack release.",
    )


def code_runs_on_jetson(subject: str, code: GpuCode, gpu: Gpu) -> Finding | None:
    """Check for PTX, or machine code for that very SM, if the GPU is a Jetson's.

    An earlier minor's machine code is not promised to run on Tegra (CUDA C++ Programming Guide, "Binary
    Compatibility").
    """
    if not jetpack_only().includes(gpu) or gpu.sm in code.sass or code.has_ptx_for(gpu.sm):
        return None
    return Finding(
        "arch-not-in-build",
        f"{subject} has no code for the {gpu}, a Jetson; it has {code}.",
        f"Use the build for your JetPack release, which has code for SM {gpu.sm}.",
    )


def glibc_is_new_enough(found: Version, needed: Version) -> Finding | None:
    """Check that glibc is at least the one that the packages were solved for."""
    if found >= needed:
        return None
    return Finding(
        "glibc-too-old",
        f"The locked packages need glibc {needed} or newer; this host has {found}.",
        "Run `envbuilder lock` on this host, or build an image with `envbuilder build`.",
    )


def upgrade_advice(gpu: Gpu) -> str:
    """Return a clause that says how far the driver can be upgraded for this GPU."""
    last = generation_of(gpu.sm).last_branch
    return f"the {gpu} is supported " + (f"up to the {last} branch" if last else "by the newest drivers")

"""The faults that keep a driver from listing its GPUs, each with its fix."""

from msgspec.structs import replace

from envbuilder.core.findings import Finding, by_severity
from envbuilder.model.host import Host


class EmptyGpuList(Finding, frozen=True):
    """The driver started but listed no GPU. The cause is the same as for a driver that does not start."""


NO_CUDA = Finding(
    "driver-lacks-cuda",
    "nvidia-smi shows no CUDA version, so it found no usable libcuda.so.1 where it ran.",
    "Install the driver's compute libraries. In a container, add `compute` to NVIDIA_DRIVER_CAPABILITIES.",
)
NO_GPU = Finding(
    "no-gpu",
    "No NVIDIA GPU was found.",
    "To plan for another machine, pass --gpu and --driver, or --host. In a container, start it with GPUs.",
)
NO_GPU_IN_WSL = Finding(
    "no-gpu",
    "WSL offers no NVIDIA GPU.",
    "If the PC has one, install NVIDIA's Windows driver, never a Linux one, and restart WSL 2.",
)
NOT_LOADED = Finding(
    "driver-not-loaded",
    "The NVIDIA driver is not installed, or its kernel module is not loaded.",
    "Install the driver and reboot. If it is installed, `sudo modprobe nvidia` shows why it does not load: "
    "usually Secure Boot, or a new kernel for which the module was not built.",
)
NOUVEAU = Finding(
    "driver-not-loaded",
    "The GPU is run by the nouveau driver, which has no CUDA.",
    "Install NVIDIA's driver, blacklist nouveau and reboot.",
)
MISMATCH = Finding(
    "driver-library-mismatch",
    "The driver's libraries and its loaded kernel module are of different versions.",
    "Reboot: the driver was probably upgraded while in use. If that fails, remove all but one driver.",
)
NO_PERMISSION = Finding(
    "permission-denied",
    "You have no permission to use the GPU.",
    "Join the group that owns /dev/nvidiactl (often `video`) and log in again. On a cluster, ask the "
    "scheduler for a GPU; in a container under SELinux, pass --security-opt label=disable.",
)
NO_DEVICES = EmptyGpuList(
    "driver-failed",
    "The driver is loaded but has no working GPU.",
    "`sudo dmesg | grep NVRM` says why. The driver may be too old or too new for the GPU, and Blackwell GPUs "
    "need its open kernel modules.",
)
FAILED = Finding(
    "driver-failed",
    "The driver does not start.",
    "In a container, start a new one: running containers can lose their GPUs. Otherwise see "
    "`sudo dmesg | grep NVRM`.",
)
HUNG = Finding(
    "driver-hung",
    "The NVIDIA driver does not answer.",
    "Look for Xid errors in `sudo dmesg`, and reboot. If it is only slow, raise ENVBUILDER_DRIVER_TIMEOUT.",
)
GPU_LOST = Finding(
    "gpu-fault",
    "A GPU has stopped answering the driver.",
    "Look for Xid errors in `sudo dmesg`, check the card's power and cooling, and reboot.",
)
NO_LIBRARIES = Finding(
    "library-missing",
    "The driver's kernel module is loaded, but neither libnvidia-ml.so.1 nor nvidia-smi is usable.",
    "Install the driver's libraries, in the module's version. In a container, start it with GPUs.",
)
STUB = Finding(
    "library-conflict",
    "libnvidia-ml.so.1 is the CUDA toolkit's stub, which is only for linking and hides the driver's own.",
    "Take the `stubs` folder off LD_LIBRARY_PATH, and delete any copy of the stub from the library path.",
)

_BLOCKING = {fault.cause for fault in (NOT_LOADED, MISMATCH, NO_PERMISSION, FAILED, HUNG)}


def with_evidence(fault: Finding, *evidence: str) -> Finding:
    return replace(fault, evidence=(*fault.evidence, *evidence))


def with_findings(host: Host, *findings: Finding) -> Host:
    return rate_findings(replace(host, findings=(*host.findings, *findings)))


def driver_fault(host: Host) -> Finding | None:
    """Return the finding that keeps every GPU of this host from working, if there is one."""
    return next((finding for finding in host.findings if _blocks(finding, host)), None)


def rate_findings(host: Host) -> Host:
    """Return the host with the findings that block every GPU as errors, followed by the rest as warnings."""
    rated = (replace(each, severity="error" if _blocks(each, host) else "warning") for each in host.findings)
    return replace(host, findings=by_severity(dict.fromkeys(rated)))


def _blocks(finding: Finding, host: Host) -> bool:
    # One lost GPU does not block the healthy ones.
    return finding.cause in _BLOCKING or (finding.cause == GPU_LOST.cause and not host.gpus)

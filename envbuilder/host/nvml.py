"""Ask the driver through NVML. Old drivers lack many calls, so nearly every answer is optional."""

from collections.abc import Callable
from contextlib import suppress
from ctypes import c_int
from pathlib import Path
from typing import Any

from envbuilder.compat.hardware import Sm
from envbuilder.compat.versions import Version
from envbuilder.core.findings import Finding
from envbuilder.host import driver_faults as faults
from envbuilder.model.host import Device, Host
from envbuilder.probe.binding import Library
from envbuilder.probe.faults import Fault

_LIBRARIES = ("libnvidia-ml.so.1", "/usr/lib/wsl/lib/libnvidia-ml.so.1")
_FAULTS = {  # by nvmlReturn_t
    4: faults.NO_PERMISSION,
    9: faults.NOT_LOADED,
    15: faults.GPU_LOST,
    16: faults.GPU_LOST,
    17: faults.NO_PERMISSION,
    18: faults.MISMATCH,
    28: faults.NO_DEVICES,
}


def ask_nvml() -> Host | None:
    """Return the host as NVML sees it, or None if the library is absent or lacks the basic calls."""
    library = _load_library()
    if library is None:
        return None
    if _is_stub(library):
        return Host(findings=(faults.with_evidence(faults.STUB, f"the stub is {library.path}"),))
    import pynvml  # slow to import, and useless without the library

    try:
        try:
            pynvml.nvmlInit()
        except pynvml.NVMLError_FunctionNotFound:  # pynvml needs nvmlInitWithFlags, which 384 lacks
            if status := library.call("nvmlInit_v2"):
                raise pynvml.NVMLError(status) from None
        try:
            return _read_host(pynvml)
        finally:
            _optional(pynvml, pynvml.nvmlShutdown)
    except (pynvml.NVMLError_FunctionNotFound, pynvml.NVMLError_LibraryNotFound, Fault, ValueError):
        return None
    except pynvml.NVMLError as error:
        return Host(findings=(_fault(error, faults.FAILED),))


def _load_library() -> Library | None:
    for name in _LIBRARIES:
        with suppress(Fault):
            return Library(name, {"nvmlInit_v2": (c_int,)})
    return None


def _is_stub(library: Library) -> bool:
    """Recognise the stub by the text of its warning, which a call would print on standard output."""
    try:
        return b"is a stub library" in Path(library.path).read_bytes()
    except OSError:
        return False


def _fault(error: Any, otherwise: Finding) -> Finding:
    return faults.with_evidence(_FAULTS.get(error.value, otherwise), f"NVML error {error.value}: {error}")


def _optional(nvml: Any, call: Callable[..., Any], *arguments: object) -> Any:
    try:
        return call(*arguments)
    except (nvml.NVMLError, UnicodeDecodeError):  # some WSL drivers return names that are not text
        return None


def _read_host(nvml: Any) -> Host:
    gpus, failures = [], []
    for index in range(nvml.nvmlDeviceGetCount()):
        try:
            gpus.append(_read_device(nvml, index))
        except nvml.NVMLError as error:
            failures.append(_fault(error, faults.GPU_LOST))
    if gpus:  # schedulers deny the GPUs of other jobs
        failures = [failure for failure in failures if failure.cause == faults.GPU_LOST.cause]
    cuda = _optional(nvml, nvml.nvmlSystemGetCudaDriverVersion)
    return Host(
        driver=Version(nvml.nvmlSystemGetDriverVersion()),
        driver_cuda=Version(f"{cuda // 1000}.{cuda % 1000 // 10}") if cuda else None,
        gpus=tuple(gpus),
        findings=tuple(failures[:1]),
    )


def _read_device(nvml: Any, index: int) -> Device:
    handle = nvml.nvmlDeviceGetHandleByIndex(index)
    sm = _optional(nvml, nvml.nvmlDeviceGetCudaComputeCapability, handle)
    memory = _optional(nvml, nvml.nvmlDeviceGetMemoryInfo, handle)
    pci = _optional(nvml, nvml.nvmlDeviceGetPciInfo, handle)
    mig_modes = _optional(nvml, nvml.nvmlDeviceGetMigMode, handle)
    mig = bool(mig_modes[0]) if mig_modes else None
    return Device(
        name=_optional(nvml, nvml.nvmlDeviceGetName, handle) or "NVIDIA GPU",
        compute_capability=Sm(f"{sm[0]}.{sm[1]}") if sm and sm[0] else None,
        index=index,
        uuid=_optional(nvml, nvml.nvmlDeviceGetUUID, handle),
        memory_mib=memory.total // 2**20 if memory else None,
        pci_id=f"{pci.pciDeviceId >> 16:04x}" if pci else None,
        mig=mig,
        mig_instances=_read_instances(nvml, handle) if mig else (),
    )


def _read_instances(nvml: Any, handle: object) -> tuple[str, ...]:
    slots = range(_optional(nvml, nvml.nvmlDeviceGetMaxMigDeviceCount, handle) or 0)
    instances = [_optional(nvml, nvml.nvmlDeviceGetMigDeviceHandleByIndex, handle, slot) for slot in slots]
    uuids = [_optional(nvml, nvml.nvmlDeviceGetUUID, instance) for instance in instances if instance]
    return tuple(filter(None, uuids))

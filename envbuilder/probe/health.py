"""The stage that reads each GPU's error counters, clocks and links from NVML (nvml.h of CUDA 13)."""

from __future__ import annotations

from ctypes import POINTER, Structure, byref, c_char_p, c_int, c_ubyte, c_uint, c_uint64, c_void_p
from typing import Any, Iterator

from .binding import Library, Signatures
from .config import Task
from .events import Outcome
from .faults import Fault, Skip

NVML_ERROR_GPU_IS_LOST = 15
NVML_ERROR_RESET_REQUIRED = 16
NVML_MEMORY_ERROR_TYPE_UNCORRECTED = 1
NVML_VOLATILE_ECC = 0
NVML_PSTATE_2 = 2  # the lowest state in which a GPU computes
NVML_NVLINK_MAX_LINKS = 18
NVML_GPU_FABRIC_STATE_NOT_STARTED = 1
NVML_GPU_FABRIC_STATE_IN_PROGRESS = 2
NVML_GPU_FABRIC_STATE_COMPLETED = 3

# Two reasons are left out: a busy GPU normally reaches its power cap, and any clock change sets HwSlowdown.
THROTTLING = {
    "nvmlClocksEventReasonSwThermalSlowdown": (0x20, "it is at its temperature limit"),
    "nvmlClocksThrottleReasonHwThermalSlowdown": (0x40, "it is overheating"),
    "nvmlClocksThrottleReasonHwPowerBrakeSlowdown": (0x80, "the power supply has applied its brake"),
}


class FabricInfo(Structure):
    _fields_ = (("clusterUuid", c_ubyte * 16), ("status", c_uint), ("cliqueId", c_uint), ("state", c_ubyte))


_STATUS_AND_DEVICE = (c_int, c_void_p)
SIGNATURES: Signatures = {
    "nvmlInit_v2": (c_int,),
    "nvmlDeviceGetHandleByUUID": (c_int, c_char_p, POINTER(c_void_p)),
    "nvmlDeviceGetTotalEccErrors": (*_STATUS_AND_DEVICE, c_int, c_int, POINTER(c_uint64)),
    "nvmlDeviceGetRemappedRows": (*_STATUS_AND_DEVICE, *[POINTER(c_uint)] * 4),
    "nvmlDeviceGetRetiredPagesPendingStatus": (*_STATUS_AND_DEVICE, POINTER(c_int)),
    "nvmlDeviceGetGpuFabricInfo": (*_STATUS_AND_DEVICE, POINTER(FabricInfo)),
    "nvmlDeviceGetCurrentClocksThrottleReasons": (*_STATUS_AND_DEVICE, POINTER(c_uint64)),
    "nvmlDeviceGetPerformanceState": (*_STATUS_AND_DEVICE, POINTER(c_int)),
    "nvmlDeviceGetCurrPcieLinkWidth": (*_STATUS_AND_DEVICE, POINTER(c_uint)),
    "nvmlDeviceGetMaxPcieLinkWidth": (*_STATUS_AND_DEVICE, POINTER(c_uint)),
    "nvmlDeviceGetNvLinkState": (*_STATUS_AND_DEVICE, c_uint, POINTER(c_int)),
}


def gpu_title(gpu: dict[str, Any]) -> str:
    return f"{gpu['name']} ({gpu['uuid']})"


class Readings:
    """Reads one GPU's counters from NVML. A value that the GPU, driver or MIG slice lacks is None."""

    def __init__(self, nvml: Library, gpu: dict[str, Any]) -> None:
        self.title = gpu_title(gpu)
        self.topics: list[str] = []  # the topics for which NVML returned a value
        self._nvml, self._handle = nvml, c_void_p()
        uuid = gpu.get("board_uuid", gpu["uuid"])  # a MIG slice has no counters of its own
        if uuid:
            self._ask("nvmlDeviceGetHandleByUUID", uuid.encode(), byref(self._handle))

    def raise_faults(self) -> None:
        """Raise a Fault if the GPU has memory errors, or has not joined the NVLink fabric."""
        since_load = (NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC)
        errors = self._number("ECC", "nvmlDeviceGetTotalEccErrors", *since_load)
        rows = self._read("row remapping", "nvmlDeviceGetRemappedRows")
        pending, failed = (flag.value for flag in rows[2:]) if rows else (False, False)
        if failed:
            raise Fault("remap-failed", f"{self.title} could not replace a bad row of its memory.")
        if errors:
            raise Fault("ecc", f"{self.title} has had uncorrected memory errors: {errors}.")
        if pending or self._number("retired pages", "nvmlDeviceGetRetiredPagesPendingStatus"):
            raise Fault("remap-pending", f"{self.title} has bad memory that waits to be replaced.")
        for fabric in self._read("the fabric", "nvmlDeviceGetGpuFabricInfo"):
            if fabric.state in (NVML_GPU_FABRIC_STATE_NOT_STARTED, NVML_GPU_FABRIC_STATE_IN_PROGRESS):
                raise Fault("fabric", f"{self.title} has not joined the NVLink fabric yet.")
            if fabric.state == NVML_GPU_FABRIC_STATE_COMPLETED and fabric.status:
                raise Fault("fabric", f"{self.title} could not join the fabric: NVML error {fabric.status}.")

    def warnings(self) -> Iterator[dict[str, str]]:
        """Yield a warning for each problem that only slows the GPU down."""
        reasons = self._number("clocks", "nvmlDeviceGetCurrentClocksThrottleReasons") or 0
        for bit, why in THROTTLING.values():
            if reasons & bit:
                yield {"code": "throttled", "message": f"{self.title} is slowed down: {why}."}
        state = self._number("clocks", "nvmlDeviceGetPerformanceState")
        if state is not None and state <= NVML_PSTATE_2:  # an idle link narrows to save power
            width = self._number("PCIe", "nvmlDeviceGetCurrPcieLinkWidth")
            widest = self._number("PCIe", "nvmlDeviceGetMaxPcieLinkWidth")
            if width and widest and width < widest:
                yield {"code": "pcie-narrow", "message": f"{self.title} uses {width} of {widest} PCIe lanes."}

    def active_nvlinks(self) -> int:
        links = range(NVML_NVLINK_MAX_LINKS)
        return sum(bool(self._number("NVLink", "nvmlDeviceGetNvLinkState", link)) for link in links)

    def _number(self, topic: str, function: str, *arguments: int) -> int | None:
        answers = self._read(topic, function, *arguments)
        return answers[0].value if answers else None

    def _read(self, topic: str, function: str, *arguments: int) -> list[Any]:
        """Call an NVML function and return its output parameters, or an empty list if it fails."""
        answers = [
            pointer._type_() for pointer in SIGNATURES[function][len(_STATUS_AND_DEVICE) + len(arguments) :]
        ]
        if not (self._handle and self._ask(function, self._handle, *arguments, *map(byref, answers))):
            return []
        self.topics.append(topic)
        return answers

    def _ask(self, function: str, *arguments: Any) -> bool:
        status = self._nvml.call(function, *arguments) if self._nvml.has(function) else None
        if status in (NVML_ERROR_GPU_IS_LOST, NVML_ERROR_RESET_REQUIRED):
            raise Fault("gpu-lost", f"{function} failed on {self.title} with NVML error {status}.")
        return status == 0


def open_readings(gpus: list[dict[str, Any]]) -> list[Readings]:
    """Return each GPU's readings. Skip the stage if NVML is missing, because CUDA works without it."""
    try:
        nvml = Library("libnvidia-ml.so.1", SIGNATURES)
        nvml.check("nvmlInit_v2")
    except Fault as fault:
        raise Skip(f"NVML does not answer here: {fault}") from None
    return [Readings(nvml, gpu) for gpu in gpus]


def check_health(task: Task) -> Outcome:
    readings = open_readings(task.gpus)
    for gpu in readings:
        gpu.raise_faults()
    warnings = [warning for gpu in readings for warning in gpu.warnings()]
    warnings += _nvlink_warnings(readings, [gpu["name"] for gpu in task.gpus])
    topics = dict.fromkeys(topic for gpu in readings for topic in gpu.topics)
    if not topics:
        raise Skip("NVML has no counters for this GPU")
    unread = "".join(f"; nothing of {gpu.title}" for gpu in readings if not gpu.topics)
    return Outcome("pass", f"read {', '.join(topics)}{unread}", facts={"warnings": warnings})


def _nvlink_warnings(readings: list[Readings], models: list[str]) -> Iterator[dict[str, str]]:
    """Warn of a GPU that has fewer active NVLinks than another GPU of the same model.

    Healthy boards also leave links unused. A card with no active link simply has no bridge.
    """
    counts = [gpu.active_nvlinks() for gpu in readings]
    for gpu, model, count in zip(readings, models, counts):
        most = max(other for other, its_model in zip(counts, models) if its_model == model)
        if 0 < count < most:
            message = f"{gpu.title} has {count} active NVLinks, and another of its model has {most}."
            yield {"code": "nvlink-down", "message": message}

"""Call the CUDA driver API. It uses only symbols that every driver since CUDA 7 exports."""

from __future__ import annotations

from array import array
from ctypes import (
    POINTER,
    Structure,
    addressof,
    byref,
    c_char,
    c_char_p,
    c_float,
    c_int,
    c_size_t,
    c_uint,
    c_uint64,
    c_void_p,
    create_string_buffer,
    sizeof,
)
from typing import Any, Sequence

from .binding import Library, Signatures
from .faults import Fault

CUDA_SUCCESS = 0
CUDA_ERROR_OUT_OF_MEMORY = 2
CUDA_ERROR_STUB_LIBRARY = 34
CUDA_ERROR_DEVICE_UNAVAILABLE = 46
CUDA_ERROR_NO_DEVICE = 100
CUDA_ERROR_INVALID_DEVICE = 101
CUDA_ERROR_OPERATING_SYSTEM = 304
CUDA_ERROR_UNKNOWN = 999
CU_COMPUTEMODE_PROHIBITED = 2
CU_COMPUTEMODE_EXCLUSIVE_PROCESS = 3
CU_CTX_SCHED_SPIN = 1
CU_CTX_SCHED_BLOCKING_SYNC = 4
CU_DEVICE_ATTRIBUTE_INTEGRATED = 18
CU_DEVICE_ATTRIBUTE_COMPUTE_MODE = 20
CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75
CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76

# Other errors that can mean that the compute mode forbids a context. The first is documented in cuda.h, and
# the second comes from drivers that are older than error 46.
_COMPUTE_MODE_BY_ERROR = {
    f"cuda:{CUDA_ERROR_UNKNOWN}": CU_COMPUTEMODE_PROHIBITED,
    f"cuda:{CUDA_ERROR_INVALID_DEVICE}": CU_COMPUTEMODE_EXCLUSIVE_PROCESS,
}


class CUuuid(Structure):
    _fields_ = (("bytes", c_char * 16),)

    def __str__(self) -> str:
        """Return the UUID as nvidia-smi spells it."""
        digits = bytes(self).hex()
        return "-".join(["GPU", digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]])


SIGNATURES: Signatures = {
    "cuInit": (c_int, c_uint),
    "cuDriverGetVersion": (c_int, POINTER(c_int)),
    "cuGetErrorName": (c_int, c_int, POINTER(c_char_p)),
    "cuDeviceGetCount": (c_int, POINTER(c_int)),
    "cuDeviceGet": (c_int, POINTER(c_int), c_int),
    "cuDeviceGetName": (c_int, c_char_p, c_int, c_int),
    "cuDeviceGetUuid": (c_int, POINTER(CUuuid), c_int),  # new in CUDA 9.2, so it is optional
    "cuDeviceGetUuid_v2": (c_int, POINTER(CUuuid), c_int),  # new in 11.4; it tells MIG slices apart
    "cuDeviceGetAttribute": (c_int, POINTER(c_int), c_int, c_int),
    "cuDevicePrimaryCtxSetFlags": (c_int, c_int, c_uint),
    "cuDevicePrimaryCtxRetain": (c_int, POINTER(c_void_p), c_int),
    "cuCtxSetCurrent": (c_int, c_void_p),
    "cuCtxSynchronize": (c_int,),
    "cuMemGetInfo_v2": (c_int, POINTER(c_size_t), POINTER(c_size_t)),
    "cuMemAlloc_v2": (c_int, POINTER(c_uint64), c_size_t),
    "cuMemcpyHtoD_v2": (c_int, c_uint64, c_void_p, c_size_t),
    "cuMemcpyDtoH_v2": (c_int, c_void_p, c_uint64, c_size_t),
    "cuMemcpyDtoD_v2": (c_int, c_uint64, c_uint64, c_size_t),
    "cuMemAllocHost_v2": (c_int, POINTER(c_void_p), c_size_t),
    "cuMemFreeHost": (c_int, c_void_p),
    "cuDeviceCanAccessPeer": (c_int, POINTER(c_int), c_int, c_int),
    "cuCtxEnablePeerAccess": (c_int, c_void_p, c_uint),
    "cuMemcpyPeer": (c_int, c_uint64, c_void_p, c_uint64, c_void_p, c_size_t),
    "cuStreamCreate": (c_int, POINTER(c_void_p), c_uint),
    "cuModuleLoadData": (c_int, POINTER(c_void_p), c_void_p),
    "cuModuleGetFunction": (c_int, POINTER(c_void_p), c_void_p, c_char_p),
    "cuLaunchKernel": (c_int, c_void_p, *[c_uint] * 7, c_void_p, POINTER(c_void_p), POINTER(c_void_p)),
}


class CudaDriverApi(Library):
    """The calls of libcuda. Nothing is freed, because each check runs in a short process of its own."""

    def __init__(self, name: str = "libcuda.so.1") -> None:
        super().__init__(name, SIGNATURES)

    def fault(self, name: str, status: int) -> Fault:
        text = c_char_p()
        self.call("cuGetErrorName", status, byref(text))
        known_as = f" ({text.value.decode()})" if text.value else ""
        unopened = name == "cuInit" and status in (CUDA_ERROR_OPERATING_SYSTEM, CUDA_ERROR_UNKNOWN)
        code = "driver-unopened" if unopened else f"cuda:{status}"
        return Fault(code, f"{name} failed with CUDA error {status}{known_as}.")

    def is_stub(self) -> bool:
        """Return whether this is the toolkit's stub library. A real driver gives its version with no GPU."""
        status = self.call("cuDriverGetVersion", byref(c_int()))
        return status in (CUDA_ERROR_STUB_LIBRARY, -1) or (status != CUDA_SUCCESS and "/stubs/" in self.path)

    def cuda_version(self) -> tuple[int, int]:
        number = self.fetch("cuDriverGetVersion")
        return number // 1000, number % 1000 // 10

    def devices(self) -> list[dict[str, Any]]:
        """List the GPUs. This makes no context, so it works on a GPU that is full or in exclusive use."""
        self.check("cuInit", 0)
        count = self.fetch("cuDeviceGetCount")
        return [self._describe(self.fetch("cuDeviceGet", ordinal)) for ordinal in range(count)]

    def _describe(self, device: int) -> dict[str, Any]:
        name = create_string_buffer(256)
        self.check("cuDeviceGetName", name, len(name), device)
        board, own = self._uuid("cuDeviceGetUuid", device), self._uuid("cuDeviceGetUuid_v2", device)
        is_mig = b" MIG " in name.value or bool(board and own and board != own)
        major = self.fetch("cuDeviceGetAttribute", CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)
        minor = self.fetch("cuDeviceGetAttribute", CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device)
        return {
            "name": name.value.decode(errors="replace"),
            "compute_capability": f"{major}.{minor}",
            "uuid": own.replace("GPU", "MIG") if own and is_mig else board,
            "board_uuid": board,
            "mig": is_mig,
        }

    def _uuid(self, function: str, device: int) -> str | None:
        identity = CUuuid()
        return (
            str(identity) if self.has(function) and not self.call(function, byref(identity), device) else None
        )

    def open_gpu(self, ordinal: int = 0, *, spin: bool = False) -> int:
        """Make a GPU's primary context current, and return it. cuBLAS, cuDNN and frameworks use that one.

        The process sleeps while it waits for the GPU, so that the watchdog can see a hang. With `spin` it
        keeps the CPU busy, so that the watchdog counts a long wait as work.
        """
        self.check("cuInit", 0)
        device = self.fetch("cuDeviceGet", ordinal)
        waiting = CU_CTX_SCHED_SPIN if spin else CU_CTX_SCHED_BLOCKING_SYNC
        self.call("cuDevicePrimaryCtxSetFlags", device, waiting)  # an error here does no harm
        try:
            context = self.fetch("cuDevicePrimaryCtxRetain", device)
        except Fault as fault:
            mode = _COMPUTE_MODE_BY_ERROR.get(fault.code)
            if mode and mode == self.fetch("cuDeviceGetAttribute", CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, device):
                raise Fault(f"cuda:{CUDA_ERROR_DEVICE_UNAVAILABLE}", str(fault)) from None
            raise
        self.enter(context)
        return int(context)

    def enter(self, context: int) -> None:
        self.check("cuCtxSetCurrent", context)

    def memory_mib(self) -> tuple[int, int]:
        """Return the GPU's free and total memory."""
        free, total = c_size_t(), c_size_t()
        self.check("cuMemGetInfo_v2", byref(free), byref(total))
        return free.value >> 20, total.value >> 20

    def allocate(self, size: int) -> int:
        return int(self.fetch("cuMemAlloc_v2", size))

    def upload(self, values: Sequence[float]) -> int:
        return self.upload_bytes(array("f", values).tobytes())

    def upload_bytes(self, data: bytes) -> int:
        address = self.allocate(len(data))
        self.check("cuMemcpyHtoD_v2", address, data, len(data))
        return address

    def allocate_result(self, count: int) -> int:
        """Allocate a buffer filled with NaN, so that numbers left by an earlier run cannot pass a check."""
        return self.upload([float("nan")] * count)

    def download(self, address: int, count: int) -> list[float]:
        return array("f", self.download_bytes(address, count * sizeof(c_float))).tolist()

    def download_bytes(self, address: int, size: int) -> bytearray:
        data = bytearray(size)
        self.check("cuCtxSynchronize")
        self.check("cuMemcpyDtoH_v2", (c_char * size).from_buffer(data), address, size)
        return data

    def launch(self, image: bytes, name: str, blocks: int, threads: int, arguments: Sequence[Any]) -> None:
        """Run the kernel `name` from `image`, which is PTX, a cubin or a fatbin."""
        code = create_string_buffer(image)  # keep a reference, because the driver may read it later
        module = self.fetch("cuModuleLoadData", code)
        function = self.fetch("cuModuleGetFunction", module, name.encode())
        pointers = (c_void_p * len(arguments))(*map(addressof, arguments))
        self.check("cuLaunchKernel", function, blocks, 1, 1, threads, 1, 1, 0, None, pointers, None)

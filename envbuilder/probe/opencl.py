"""The stage that builds and runs the kernel with OpenCL, in place of the stages that use CUDA."""

from __future__ import annotations

from ctypes import (
    POINTER,
    byref,
    c_char_p,
    c_float,
    c_int,
    c_size_t,
    c_ssize_t,
    c_uint,
    c_uint64,
    c_void_p,
    create_string_buffer,
    sizeof,
)
from typing import Any

from . import kernel
from .binding import Library, Signatures
from .config import Task
from .events import Outcome
from .faults import Fault
from .locate import locate

CL_TRUE = 1
CL_DEVICE_TYPE_CPU = 1 << 1
CL_DEVICE_TYPE_GPU = 1 << 2
CL_DEVICE_TYPE_ALL = 0xFFFFFFFF
CL_DEVICE_TYPE = 0x1000
CL_DEVICE_VENDOR_ID = 0x1001
CL_DEVICE_NAME = 0x102B
CL_MEM_READ_WRITE = 1 << 0
CL_MEM_COPY_HOST_PTR = 1 << 5

_NVIDIA = 0x10DE  # its PCI vendor id
_MAX_LISTED = 64

_HANDLES, _STATUS, _SIZES = POINTER(c_void_p), POINTER(c_int), POINTER(c_size_t)
_EVENTS = (c_uint, _HANDLES, _HANDLES)
SIGNATURES: Signatures = {
    "clGetPlatformIDs": (c_int, c_uint, _HANDLES, POINTER(c_uint)),
    "clGetDeviceIDs": (c_int, c_void_p, c_uint64, c_uint, _HANDLES, POINTER(c_uint)),
    "clGetDeviceInfo": (c_int, c_void_p, c_uint, c_size_t, c_void_p, _SIZES),
    "clCreateContext": (c_void_p, POINTER(c_ssize_t), c_uint, _HANDLES, c_void_p, c_void_p, _STATUS),
    "clCreateCommandQueue": (c_void_p, c_void_p, c_void_p, c_uint64, _STATUS),
    "clCreateProgramWithSource": (c_void_p, c_void_p, c_uint, POINTER(c_char_p), _SIZES, _STATUS),
    "clBuildProgram": (c_int, c_void_p, c_uint, _HANDLES, c_char_p, c_void_p, c_void_p),
    "clCreateKernel": (c_void_p, c_void_p, c_char_p, _STATUS),
    "clCreateBuffer": (c_void_p, c_void_p, c_uint64, c_size_t, c_void_p, _STATUS),
    "clSetKernelArg": (c_int, c_void_p, c_uint, c_size_t, c_void_p),
    "clEnqueueNDRangeKernel": (c_int, c_void_p, c_void_p, c_uint, _SIZES, _SIZES, _SIZES, *_EVENTS),
    "clEnqueueReadBuffer": (c_int, c_void_p, c_void_p, c_uint, c_size_t, c_size_t, c_void_p, *_EVENTS),
}


class _OpenCl(Library):
    def fault(self, name: str, status: int) -> Fault:
        return Fault(f"opencl:{status}", f"{name} failed with OpenCL error {status}.")

    def create(self, name: str, *arguments: Any) -> c_void_p:
        status = c_int()
        made = self.call(name, *arguments, byref(status))
        if status.value:
            raise self.fault(name, status.value)
        return c_void_p(made)

    def listed(self, name: str, *arguments: Any) -> list[c_void_p]:
        """Return the handles that a call lists. OpenCL reports an empty list as an error."""
        handles, count = (c_void_p * _MAX_LISTED)(), c_uint()
        failed = self.call(name, *arguments, len(handles), handles, byref(count))
        return [] if failed else [c_void_p(handle) for handle in handles[: count.value]]

    def info(self, device: c_void_p, what: int, answer: Any) -> Any:
        self.check("clGetDeviceInfo", device, what, sizeof(answer), byref(answer), None)
        return answer.value

    def name_of(self, device: c_void_p) -> str:
        return str(self.info(device, CL_DEVICE_NAME, create_string_buffer(1024)).decode(errors="replace"))


def check_opencl(task: Task) -> Outcome:
    opencl = _OpenCl(locate("OpenCL", task.config) or "libOpenCL.so.1", SIGNATURES)
    device = _choose_device(opencl, on_gpu=bool(task.gpus))
    context = opencl.create("clCreateContext", None, 1, byref(device), None, None)
    queue = opencl.create("clCreateCommandQueue", context, device, 0)
    text = c_char_p(kernel.OPENCL_C.encode())
    program = opencl.create("clCreateProgramWithSource", context, 1, byref(text), None)
    opencl.check("clBuildProgram", program, 1, byref(device), None, None, None)
    function = opencl.create("clCreateKernel", program, kernel.NAME.encode())
    array = c_float * kernel.COUNT
    result = array(*[float("nan")] * kernel.COUNT)
    buffers = [
        opencl.create("clCreateBuffer", context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof(data), data)
        for data in (array(*kernel.INPUT), result)
    ]
    for index, argument in enumerate([*buffers, c_float(kernel.SCALE)]):
        opencl.check("clSetKernelArg", function, index, sizeof(argument), byref(argument))
    size = c_size_t(kernel.COUNT)
    opencl.check("clEnqueueNDRangeKernel", queue, function, 1, None, byref(size), None, 0, None, None)
    opencl.check("clEnqueueReadBuffer", queue, buffers[1], CL_TRUE, 0, sizeof(result), result, 0, None, None)
    kernel.check_result("The OpenCL kernel's result", list(result))
    return Outcome("pass", f"the kernel's numbers match on {opencl.name_of(device)}")


def _choose_device(opencl: _OpenCl, on_gpu: bool) -> c_void_p:
    """Return an NVIDIA GPU or, in a run without a GPU, a CPU device. Never return any other device."""
    devices = [
        device
        for platform in opencl.listed("clGetPlatformIDs")
        for device in opencl.listed("clGetDeviceIDs", platform, CL_DEVICE_TYPE_ALL)
    ]
    kind = CL_DEVICE_TYPE_GPU if on_gpu else CL_DEVICE_TYPE_CPU
    for device in devices:
        suits = not on_gpu or opencl.info(device, CL_DEVICE_VENDOR_ID, c_uint()) == _NVIDIA
        if suits and opencl.info(device, CL_DEVICE_TYPE, c_uint64()) & kind:
            return device
    offered = ", ".join(map(opencl.name_of, devices)) or "no device at all"
    wanted, code = ("NVIDIA GPU", "opencl-no-gpu") if on_gpu else ("CPU device", "opencl-no-cpu")
    raise Fault(code, f"OpenCL has no {wanted}; it offers {offered}.")

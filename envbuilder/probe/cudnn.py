"""The stage in which cuDNN computes a convolution. It uses only calls that cuDNN 7, 8 and 9 all have."""

from __future__ import annotations

from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_size_t, c_void_p

from . import reference
from .binding import Library, Signatures
from .config import Task
from .cuda import CudaDriverApi
from .events import Outcome
from .faults import Fault, expect_close
from .libraries import require_library

CUDNN_TENSOR_NCHW = 0
CUDNN_DATA_FLOAT = 0
CUDNN_CROSS_CORRELATION = 1
CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM = 0
CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM = 1
CUDNN_CONVOLUTION_FWD_ALGO_GEMM = 2

SIGNATURES: Signatures = {
    "cudnnGetErrorString": (c_char_p, c_int),
    "cudnnCreate": (c_int, POINTER(c_void_p)),
    "cudnnCreateTensorDescriptor": (c_int, POINTER(c_void_p)),
    "cudnnCreateFilterDescriptor": (c_int, POINTER(c_void_p)),
    "cudnnCreateConvolutionDescriptor": (c_int, POINTER(c_void_p)),
    "cudnnSetTensor4dDescriptor": (c_int, c_void_p, *[c_int] * 6),
    "cudnnSetFilter4dDescriptor": (c_int, c_void_p, *[c_int] * 6),
    "cudnnSetConvolution2dDescriptor": (c_int, c_void_p, *[c_int] * 8),
    "cudnnGetConvolutionForwardWorkspaceSize": (c_int, *[c_void_p] * 5, c_int, POINTER(c_size_t)),
    "cudnnConvolutionForward": (c_int, *[c_void_p] * 7, c_int, c_void_p, c_size_t, *[c_void_p] * 3),
}


class _Cudnn(Library):
    def fault(self, name: str, status: int) -> Fault:
        """Return a fault whose code is the status's name, because cuDNN 9 renumbered every status."""
        text = (self.call("cudnnGetErrorString", status) or b"").decode(errors="replace")
        return Fault(f"cudnn:{text.replace('CUDNN_STATUS_', '')}", f"{name} failed with {text} ({status}).")

    def descriptor(self, kind: str, setter: str, *settings: int) -> int:
        descriptor: int = self.fetch(f"cudnnCreate{kind}Descriptor")
        self.check(setter, descriptor, *settings)
        return descriptor

    def tensor(self, shape: tuple[int, ...]) -> int:
        return self.descriptor(
            "Tensor", "cudnnSetTensor4dDescriptor", CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, *shape
        )

    def choose_algorithm(self, *problem: int) -> tuple[int, int]:
        """Return the first algorithm that cuDNN offers on this GPU, and its workspace in bytes."""
        query, size = "cudnnGetConvolutionForwardWorkspaceSize", c_size_t()
        for algorithm in (
            CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
            CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
            CUDNN_CONVOLUTION_FWD_ALGO_GEMM,
        ):
            status = self.call(query, *problem, algorithm, byref(size))
            if not status:
                return algorithm, size.value
        raise self.fault(query, status)


def check_cudnn(task: Task) -> Outcome:
    cudnn = _Cudnn(require_library("cudnn", task.config), SIGNATURES)
    driver = CudaDriverApi()
    driver.open_gpu()
    handle = cudnn.fetch("cudnnCreate")
    images, maps = cudnn.tensor(reference.IMAGE_SHAPE), cudnn.tensor(reference.MAP_SHAPE)
    filters = cudnn.descriptor(
        "Filter", "cudnnSetFilter4dDescriptor", CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, *reference.FILTER_SHAPE
    )
    padding, stride, dilation = (0, 0), (1, 1), (1, 1)
    convolution = cudnn.descriptor(
        "Convolution",
        "cudnnSetConvolution2dDescriptor",
        *(*padding, *stride, *dilation, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
    )
    algorithm, workspace = cudnn.choose_algorithm(handle, images, filters, convolution, maps)
    expected = reference.convolve(reference.FILTER_VALUES)
    result = driver.allocate_result(len(expected))
    cudnn.check(
        "cudnnConvolutionForward",
        *(handle, byref(c_float(1)), images, driver.upload(reference.IMAGES)),
        *(filters, driver.upload(reference.FILTER_VALUES), convolution),
        *(algorithm, driver.allocate(workspace) if workspace else None, workspace),
        *(byref(c_float(0)), maps, result),
    )
    expect_close("cuDNN's convolution", driver.download(result, len(expected)), expected, reference.TOLERANCE)
    return Outcome("pass", "the convolution matches")

"""The stage in which cuBLAS multiplies two matrices."""

from __future__ import annotations

from ctypes import POINTER, byref, c_float, c_int, c_void_p, cast

from . import reference
from .binding import Library, Signatures
from .config import Task
from .cuda import CudaDriverApi
from .events import Outcome
from .faults import Fault, expect_close
from .libraries import require_library

CUBLAS_OP_N = 0

_FLOATS = POINTER(c_float)
_MATRIX = (_FLOATS, c_int)  # its address on the GPU, and its leading dimension
SIGNATURES: Signatures = {
    "cublasCreate_v2": (c_int, POINTER(c_void_p)),
    "cublasSgemm_v2": (
        *(c_int, c_void_p, c_int, c_int, c_int, c_int, c_int),
        *(_FLOATS, *_MATRIX, *_MATRIX, _FLOATS, *_MATRIX),
    ),
}


class Cublas(Library):
    def fault(self, name: str, status: int) -> Fault:
        return Fault(f"cublas:{status}", f"{name} failed with cuBLAS status {status}.")


def check_cublas(task: Task) -> Outcome:
    cublas = Cublas(require_library("cublas", task.config), SIGNATURES)
    driver = CudaDriverApi()
    driver.open_gpu()
    handle = cublas.fetch("cublasCreate_v2")
    features = reference.convolve(reference.FILTER_VALUES)
    rows, inner, columns = reference.BATCH, reference.FEATURES, reference.CLASSES
    product = driver.allocate_result(rows * columns)
    left, right = (cast(driver.upload(matrix), _FLOATS) for matrix in (features, reference.WEIGHTS))
    # cuBLAS is column-major, so the row-major product is that of the operands in the other order.
    cublas.check(
        "cublasSgemm_v2",
        *(handle, CUBLAS_OP_N, CUBLAS_OP_N, columns, rows, inner),
        *(byref(c_float(1)), right, columns, left, inner),
        *(byref(c_float(0)), cast(product, _FLOATS), columns),
    )
    expected = reference.multiply(features, reference.WEIGHTS)
    expect_close("cuBLAS's product", driver.download(product, len(expected)), expected, reference.TOLERANCE)
    return Outcome("pass", "the product matches")

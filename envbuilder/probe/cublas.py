"""The stage in which cuBLAS multiplies two matrices."""

from __future__ import annotations

from ctypes import POINTER, byref, c_float, c_int, c_void_p, cast
from typing import Sequence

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

    def multiply(self, handle: int, matrices: Sequence[int], shape: Sequence[int], add: bool = False) -> None:
        """Compute `result = left @ right`, or add the product to `result`. The matrices are column-major."""
        left, right, result = (cast(address, _FLOATS) for address in matrices)
        rows, columns, inner = shape
        self.check(
            "cublasSgemm_v2",
            *(handle, CUBLAS_OP_N, CUBLAS_OP_N, rows, columns, inner),
            *(byref(c_float(1)), left, rows, right, inner),
            *(byref(c_float(add)), result, rows),
        )


def check_cublas(task: Task) -> Outcome:
    cublas = Cublas(require_library("cublas", task.config), SIGNATURES)
    driver = CudaDriverApi()
    driver.open_gpu()
    handle = cublas.fetch("cublasCreate_v2")
    features = reference.convolve(reference.FILTER_VALUES)
    product = driver.allocate_result(reference.BATCH * reference.CLASSES)
    # cuBLAS is column-major, so the row-major product is that of the operands in the other order.
    matrices = driver.upload(reference.WEIGHTS), driver.upload(features), product
    cublas.multiply(handle, matrices, (reference.CLASSES, reference.BATCH, reference.FEATURES))
    expected = reference.multiply(features, reference.WEIGHTS)
    expect_close("cuBLAS's product", driver.download(product, len(expected)), expected, reference.TOLERANCE)
    return Outcome("pass", "the product matches")

"""The stages of `--thorough`: the memory test, the bandwidth test and the burn-in."""

from __future__ import annotations

import os
import random
import time
from array import array
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ctypes import CDLL, c_size_t, c_void_p, memmove, string_at
from functools import partial
from statistics import median
from typing import Any

from .config import Task
from .cublas import SIGNATURES, Cublas
from .cuda import CU_DEVICE_ATTRIBUTE_INTEGRATED, CUDA_ERROR_OUT_OF_MEMORY, CudaDriverApi
from .events import Outcome
from .faults import Fault, Skip, expect_same_bytes
from .health import Readings, gpu_title, open_readings
from .libraries import require_library

_MIB = 2**20
_BLOCK_MIB = 16
_COPY_MIB = 256  # well above any GPU's cache
_COPIES, _TIMINGS = 4, 5
_INVERT = bytes(range(255, -1, -1))


def check_memory(task: Task) -> Outcome:
    """Fill each GPU's memory with a random pattern and then its inverse, and read both back."""
    with ThreadPoolExecutor(len(task.gpus)) as pool:
        tested = list(pool.map(_test_pattern, range(len(task.gpus)), task.gpus))
    return Outcome("pass", f"{' + '.join(map(str, tested))} MiB held a random pattern and its inverse")


def _test_pattern(ordinal: int, gpu: dict[str, Any]) -> int:
    """Return how many MiB were tested. Write all blocks before reading any, to find overlapping addresses."""
    driver = CudaDriverApi()
    driver.open_gpu(ordinal, spin=True)
    # An integrated GPU shares the host's memory, so most of that memory must stay free.
    shared = driver.fetch(
        "cuDeviceGetAttribute", CU_DEVICE_ATTRIBUTE_INTEGRATED, driver.fetch("cuDeviceGet", ordinal)
    )
    wanted = max(1, int(driver.memory_mib()[0] * (0.25 if shared else 0.9)))
    block_mib = min(_BLOCK_MIB, wanted)
    size = block_mib * _MIB
    blocks = _allocate(driver, size, wanted // block_mib)
    noise = os.urandom(size + len(blocks))  # each block starts at a different offset in this data
    sent, received = (driver.fetch("cuMemAllocHost_v2", len(noise)) for _ in range(2))
    for pattern in (noise, noise.translate(_INVERT)):
        memmove(sent, pattern, len(pattern))
        for shift, address in enumerate(blocks):
            driver.check("cuMemcpyHtoD_v2", address, sent + shift, size)
        for shift, address in enumerate(blocks):
            driver.check("cuMemcpyDtoH_v2", received, address, size)
            _expect_equal(f"Block {shift} of {gpu_title(gpu)}", received, sent + shift, size)
    return len(blocks) * block_mib


def _expect_equal(what: str, found: int, expected: int, size: int) -> None:
    """Compare two buffers in the host's memory. Unlike `==`, memcmp lets the other GPUs' threads run."""
    if CDLL(None).memcmp(c_void_p(found), c_void_p(expected), c_size_t(size)):
        expect_same_bytes("memory-pattern", what, string_at(found, size), string_at(expected, size))


def _allocate(driver: CudaDriverApi, size: int, count: int) -> list[int]:
    """Allocate `count` blocks, or fewer if another process takes some memory meanwhile."""
    blocks: list[int] = []
    try:
        while len(blocks) < count:
            blocks.append(driver.allocate(size))
    except Fault as fault:
        if not blocks or fault.code != f"cuda:{CUDA_ERROR_OUT_OF_MEMORY}":
            raise
    return blocks


def check_bandwidth(task: Task) -> Outcome:
    """Time copies to and from each GPU, one GPU at a time, because GPUs share PCIe switches."""
    speeds = [
        {"gpu": gpu["name"], "uuid": gpu["uuid"], "of": way, "value": round(value, 2), "unit": "GB/s"}
        for ordinal, gpu in enumerate(task.gpus)
        for way, value in _time_copies(ordinal, gpu).items()
    ]
    slowest = {speed["of"]: speed["value"] for speed in sorted(speeds, key=lambda speed: -speed["value"])}
    summary = ", ".join(f"{way} {value:g} GB/s" for way, value in sorted(slowest.items()))
    return Outcome("pass", summary, facts={"speeds": speeds})


def _time_copies(ordinal: int, gpu: dict[str, Any]) -> dict[str, float]:
    """Upload data from pinned memory, copy it on the GPU and download it. Return each step's best GB/s."""
    driver = CudaDriverApi()
    driver.open_gpu(ordinal, spin=True)
    size = max(1, min(_COPY_MIB, driver.memory_mib()[0] // 4)) * _MIB
    sent, received = (driver.fetch("cuMemAllocHost_v2", size) for _ in range(2))
    first, second, data = driver.allocate(size), driver.allocate(size), os.urandom(size)
    memmove(sent, data, size)
    speeds = {
        "upload": _best_speed(driver, "cuMemcpyHtoD_v2", first, sent, size),
        "copy": _best_speed(driver, "cuMemcpyDtoD_v2", second, first, size),
        "download": _best_speed(driver, "cuMemcpyDtoH_v2", received, second, size),
    }
    _expect_equal(f"The data that went through {gpu_title(gpu)}", received, sent, size)
    for address in (sent, received):
        driver.check("cuMemFreeHost", address)
    return speeds


def _best_speed(driver: CudaDriverApi, function: str, to: int, source: int, size: int) -> float:
    seconds = []
    for _ in range(_TIMINGS):
        started = time.perf_counter()
        for _ in range(_COPIES):
            driver.check(function, to, source, size)
        driver.check("cuCtxSynchronize")
        seconds.append(time.perf_counter() - started)
    return _COPIES * size / min(seconds) / 1e9


# A round adds up this many products of whole numbers from -8 to 7, and 64 * 4096 * 8 * 8 is 2**24: every sum
# is exact in float32, so a single wrong operation changes the round's result.
_PRODUCTS, _LARGEST_SIDE, _LIMIT = 64, 4096, 8
_DISTINCT = 8  # only this many rows and columns differ, so that Python can compute the result quickly


def check_burn_in(task: Task) -> Outcome:
    """Make all GPUs multiply matrices at the same time, and check every result."""
    cublas = Cublas(require_library("cublas", task.config), SIGNATURES)
    readings: list[Readings | None] = [None] * len(task.gpus)
    with suppress(Skip):
        readings = [*open_readings(task.gpus)]
    warnings: dict[str, dict[str, str]] = {}
    with ThreadPoolExecutor(len(task.gpus)) as pool:
        speeds = list(pool.map(partial(_burn, cublas, task, warnings), range(len(task.gpus)), readings))
    for gpu in filter(None, readings):
        gpu.raise_faults()
    slowest = min(speed["value"] for speed in speeds)
    summary = f"{task.config.burn_in_seconds:g} s of exact products, at {slowest:g} TFLOP/s or more"
    return Outcome("pass", summary, facts={"speeds": speeds, "warnings": list(warnings.values())})


def _burn(
    cublas: Cublas, task: Task, warnings: dict[str, dict[str, str]], ordinal: int, readings: Readings | None
) -> dict[str, Any]:
    """Multiply matrices on one GPU and return its speed. Add NVML's warnings under load to `warnings`."""
    gpu, driver = task.gpus[ordinal], CudaDriverApi()
    driver.open_gpu(ordinal, spin=True)
    handle = cublas.fetch("cublasCreate_v2")
    side = _LARGEST_SIDE
    while side > 64 and 4 * side**2 > (driver.memory_mib()[0] << 20) / 16:
        side //= 2
    *operands, expected = _matrices(side)
    left, right = map(driver.upload_bytes, operands)
    result = driver.allocate(len(expected))
    seconds: list[float] = []
    end = time.monotonic() + task.config.burn_in_seconds
    while not seconds or time.monotonic() < end:
        started = time.perf_counter()
        for index in range(_PRODUCTS):
            cublas.multiply(handle, (left, right, result), (side, side, side), add=index > 0)
        driver.check("cuCtxSynchronize")
        seconds.append(time.perf_counter() - started)
        warnings.update(
            {warning["message"]: warning for warning in (readings.warnings() if readings else ())}
        )
        what = f"Round {len(seconds)} of products on {gpu_title(gpu)}"
        expect_same_bytes("burn-in", what, driver.download_bytes(result, len(expected)), expected)
    speed = float(f"{_PRODUCTS * 2 * side**3 / median(seconds) / 1e12:.3g}")
    measure = f"products of {side} x {side}"
    return {"gpu": gpu["name"], "uuid": gpu["uuid"], "of": measure, "value": speed, "unit": "TFLOP/s"}


def _matrices(side: int) -> tuple[bytes, bytes, bytes]:
    """Return two matrices and a round's result, in column-major order."""
    numbers = random.Random(side)
    rows, columns = (
        [[numbers.randrange(-_LIMIT, _LIMIT) for _ in range(side)] for _ in range(_DISTINCT)]
        for _ in range(2)
    )
    sums = [[_PRODUCTS * sum(a * b for a, b in zip(row, column)) for row in rows] for column in columns]
    repeats = side // _DISTINCT
    return (
        b"".join(array("f", column).tobytes() * repeats for column in zip(*rows)),
        b"".join(array("f", column).tobytes() for column in columns) * repeats,
        b"".join(array("f", column).tobytes() * repeats for column in sums) * repeats,
    )

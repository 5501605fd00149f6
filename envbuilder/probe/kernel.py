"""The stages that find the GPUs and run a small kernel on them, through the driver and through nvcc.

The kernel computes `result[i] = source[i] * scale + i`. It is written in PTX, CUDA C and OpenCL C.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from ctypes import c_float, c_uint, c_uint64
from pathlib import Path
from typing import Sequence

from .config import Task
from .cuda import CUDA_ERROR_NO_DEVICE, CudaDriverApi
from .events import Outcome
from .faults import Fault, Skip, expect_close

NAME = "scale_and_shift"
COUNT = 1000  # not a multiple of THREADS, so the last block is a partial one
THREADS = 128
BLOCKS = -(-COUNT // THREADS)
SCALE = 3.0
INPUT = [(index * 37 % 101) / 4 for index in range(COUNT)]

# Old enough for every driver from 352 on to read, and valid for every GPU from Kepler on.
# Tests execute it with ptoxide, which takes one name a `.reg` and has no `cvt` to float. So `i` goes into
# the mantissa of 2**23 (0x4B000000), and 2**23 is subtracted.
PTX = """\
.version 4.3
.target sm_30
.address_size 64

.visible .entry scale_and_shift(
    .param .u64 source, .param .u64 result, .param .f32 scale, .param .u32 count)
{
    .reg .pred %beyond;
    .reg .u32 %block;
    .reg .u32 %width;
    .reg .u32 %thread;
    .reg .u32 %i;
    .reg .u32 %n;
    .reg .u64 %from;
    .reg .u64 %to;
    .reg .u64 %offset;
    .reg .b32 %bits;
    .reg .f32 %value;
    .reg .f32 %factor;
    .reg .f32 %shift;

    mov.u32 %block, %ctaid.x;
    mov.u32 %width, %ntid.x;
    mov.u32 %thread, %tid.x;
    mad.lo.u32 %i, %block, %width, %thread;
    ld.param.u32 %n, [count];
    setp.ge.u32 %beyond, %i, %n;
    @%beyond bra DONE;

    ld.param.u64 %from, [source];
    ld.param.u64 %to, [result];
    ld.param.f32 %factor, [scale];
    cvta.to.global.u64 %from, %from;
    cvta.to.global.u64 %to, %to;
    mul.wide.u32 %offset, %i, 4;
    add.u64 %from, %from, %offset;
    add.u64 %to, %to, %offset;
    ld.global.f32 %value, [%from];
    or.b32 %bits, %i, 1258291200;
    mov.b32 %shift, %bits;
    sub.f32 %shift, %shift, 0f4B000000;
    fma.rn.f32 %value, %value, %factor, %shift;
    st.global.f32 [%to], %value;
DONE:
    ret;
}
"""

CUDA_C = """\
extern "C" __global__ void scale_and_shift(const float *source, float *result, float scale, unsigned count) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) result[i] = source[i] * scale + i;
}
"""

OPENCL_C = """\
__kernel void scale_and_shift(__global const float *source, __global float *result, float scale) {
    uint i = get_global_id(0);
    result[i] = source[i] * scale + i;
}
"""


def check_result(what: str, result: Sequence[float]) -> None:
    """Raise unless the result is exactly right: all the values are exact in float32."""
    expect_close(what, result, [value * SCALE + index for index, value in enumerate(INPUT)], 0.0)


def run_on_gpu(driver: CudaDriverApi, image: bytes, what: str) -> None:
    source, result = driver.upload(INPUT), driver.allocate_result(COUNT)
    arguments = [c_uint64(source), c_uint64(result), c_float(SCALE), c_uint(COUNT)]
    driver.launch(image, NAME, BLOCKS, THREADS, arguments)
    check_result(what, driver.download(result, COUNT))


_NO_DRIVER, _NO_DEVICE = "driver-absent", f"cuda:{CUDA_ERROR_NO_DEVICE}"


def find_gpus(task: Task) -> Outcome:
    """List the GPUs that the driver sees."""
    try:
        driver = _open_driver()
        gpus = driver.devices()
        if not gpus:
            raise Fault(_NO_DEVICE, "The driver lists no GPU.")
    except Fault as fault:
        if task.config.device == "auto" and fault.code in (_NO_DRIVER, _NO_DEVICE):
            raise Skip("no GPU here") from None
        raise
    names = ", ".join(f"{gpu['name']} (SM {gpu['compute_capability']})" for gpu in gpus)
    return Outcome("pass", names, facts={"gpus": gpus})


def _open_driver() -> CudaDriverApi:
    try:
        return CudaDriverApi()
    except Fault as fault:
        raise Fault(_NO_DRIVER, f"The environment has no NVIDIA driver. {fault}.") from None


def run_ptx(task: Task) -> Outcome:
    """Make the driver compile the kernel from PTX, and run it."""
    driver = CudaDriverApi()
    driver.open_gpu()
    _require_driver_for(task.config.versions.get("cuda"), driver)
    free, total = driver.memory_mib()
    run_on_gpu(driver, PTX.encode(), "The PTX kernel's result")
    return Outcome("pass", "the PTX kernel's numbers match", facts={"free_mib": free, "total_mib": total})


def _require_driver_for(toolkit: str | None, driver: CudaDriverApi) -> None:
    """Raise error 35 if the driver is too old; cuBLAS and cuDNN would only say "not initialised"."""
    if toolkit is None:
        return
    major, minor = (int(part) for part in f"{toolkit}.0".split(".")[:2])
    offered = driver.cuda_version()
    if offered < (major, 0 if major >= 11 else minor):  # minor-version compatibility began with 11
        newest = ".".join(map(str, offered))
        raise Fault(
            "cuda:35", f"The environment has CUDA {toolkit}, and the driver supports only up to {newest}."
        )


_CUDA_FILE = Path("kernel.cu")  # in the scratch folder that all stages share


def compile_kernel(task: Task) -> Outcome:
    """Compile the kernel with nvcc, for the targets and for the GPUs that are present."""
    nvcc = _find_nvcc(task)
    usage = subprocess.run([nvcc, "--help"], stdout=subprocess.PIPE, errors="replace").stdout
    known = set(re.findall(r"'sm_([0-9]+)'", usage))
    archs = sorted(
        {_nearest_known_arch(arch, known) for arch in (*task.config.archs, *task.gpu_archs)}, key=int
    )
    _CUDA_FILE.write_text(CUDA_C)
    # Linking also tests the host compiler and the CUDA runtime. --keep saves the GPU code as a .fatbin file.
    command = [nvcc, "--shared", "-Xcompiler", "-fPIC", "--keep", "-o", "kernel.so", str(_CUDA_FILE)]
    # Include no PTX, so that the test runs this nvcc's machine code and does not need a new driver.
    # Use one virtual architecture for all targets, so that nvcc's slow front end runs only once.
    status = subprocess.call(command + [f"-gencode=arch=compute_{archs[0]},code=sm_{arch}" for arch in archs])
    targets = ", ".join(f"sm_{arch}" for arch in archs) or "its default target"
    if status or not _CUDA_FILE.with_suffix(".fatbin").exists():
        raise Fault("nvcc-failed", f"{nvcc} did not compile a three-line kernel for {targets}.")
    return Outcome("pass", f"compiled for {targets}" + ("" if task.gpus else "; not run"))


def run_kernel(task: Task) -> Outcome:
    """Run the machine code that `compile_kernel` made."""
    driver = CudaDriverApi()
    driver.open_gpu()
    run_on_gpu(driver, _CUDA_FILE.with_suffix(".fatbin").read_bytes(), "The result of nvcc's kernel")
    return Outcome("pass", "its numbers match")


def _find_nvcc(task: Task) -> str:
    home = os.environ.get("CUDA_HOME")
    nvcc = (home and shutil.which(f"{home}/bin/nvcc")) or shutil.which("nvcc")
    if nvcc:
        return nvcc
    if not task.config.prefix:
        raise Skip("no nvcc was found")
    raise Fault("library-missing", "nvcc is neither in $CUDA_HOME/bin nor on the PATH.")


def _nearest_known_arch(arch: str, known: set[str]) -> str:
    """Return the newest known SM whose code runs on `arch`. If none does, return `arch`; nvcc will fail."""
    major, minor = arch.rstrip("af").split(".")
    fitting = (f"{major}{lower}" for lower in range(int(minor), -1, -1))
    return next((digits for digits in fitting if digits in known), major + minor)

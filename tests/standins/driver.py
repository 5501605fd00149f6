"""Stand-ins for the CUDA driver, cuBLAS and cuDNN, which compute on the CPU and fail on request.

A fault is a list of `FUNCTION=WHAT`, as in "cuInit=803" or "cudnnCreate=1,free=200". WHAT is a status to
return, `abort`, `hang`, `slow` (busy for three or four seconds) or, where something is computed, `wrong`.
`glitch=N` spoils only cuBLAS's Nth product, and `peers=none` denies peer access. `mig=on` makes the GPUs
slices of GPU 0.
`free=MIB` sets the free memory, `mode=N` the compute mode that is reported, `fatbin=STATUS` refuses nvcc's
code, and `gpu=N` spares the other GPUs.

The variables STANDIN_FAULT, STANDIN_GPUS and STANDIN_CUDA override what was compiled in. GPU number N has the
UUID GPU-00000000-0000-0000-0000-00000000000N.
"""

import shutil
import subprocess
from pathlib import Path

SOURCES = Path(__file__).with_name("driver_sources")

# A recipe's smoke.py whose "framework" is the reference itself, and which believes the driver about the GPU.
SCRIPT = """\
import ctypes
import sys


def run(trial):
    reference = sys.modules[type(trial).__module__].reference
    trial.loaded("1.0")
    is_gpu = trial.on_gpu and ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    trial.ran_on("the stand-in" if is_gpu else "the CPU", is_gpu=is_gpu)
    parameters = [reference.FILTER_VALUES, reference.WEIGHTS]
    trial.check_reference(*reference.evaluate(*parameters)[1:])

    def step():
        loss, _, *gradients = reference.evaluate(*parameters)
        for index, gradient in enumerate(gradients):
            parameters[index] = [old - trial.rate * by for old, by in zip(parameters[index], gradient)]
        return loss

    trial.train(step, steps=5)
"""


def build_driver(folder, *, fault="", gpus="86", cuda=12040, stub=False):
    """Writes libcuda.so.1. `gpus` lists compute capabilities, as in "86,61"."""
    flags = [f'-DGPUS="{gpus}"', f'-DCUDA="{cuda}"', *(["-DSTUB"] if stub else [])]
    return _compile(SOURCES / "cuda.c", folder / "libcuda.so.1", fault, flags)


def build_libraries(folder, *, fault=""):
    """Writes libcublas.so.12, and libcudnn.so.8 with the parts that it opens late."""
    _compile(SOURCES / "cublas.c", folder / "libcublas.so.12", fault)
    cudnn = _compile(SOURCES / "cudnn.c", folder / "libcudnn.so.8", fault)
    for part in ("ops_infer", "ops_train", "cnn_infer", "cnn_train", "adv_infer", "adv_train"):
        shutil.copy(cudnn, folder / f"libcudnn_{part}.so.8")
    return folder


def build_nccl(folder):
    return _compile(SOURCES / "nccl.c", folder / "libnccl.so.2", "", ["-O1"]).parent


def _compile(source, library, fault, flags=()):
    library.parent.mkdir(parents=True, exist_ok=True)
    options = ["-shared", "-fPIC", f"-Wl,-soname,{library.name}", f'-DFAULT="{fault}"', *flags]
    subprocess.run(["gcc", *options, "-o", library, source], check=True)
    return library

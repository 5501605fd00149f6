"""Runs in the environment: compiles what Jittor compiles on a GPU host, with the recipe's GPU settings.

With no driver Jittor aborts, so two checks of the device count are changed in a scratch copy.
With --every-library, it also compiles operators of each CUDA library, half precision and the RNN layers.
"""

import importlib.util
import shutil
import sys
from pathlib import Path

copy = Path.home() / "copy"
shutil.rmtree(copy, ignore_errors=True)
shutil.copytree(Path(importlib.util.find_spec("jittor").origin).parent, copy / "jittor")
flags = copy / "jittor/src/misc/cuda_flags.cc"
text = flags.read_text()
for check, instead in (("static int count=-1;", "static int count=0;"), ("if (count == 0) {", "if (0) {")):
    assert check in text
    text = text.replace(check, instead)
flags.write_text(text)
sys.path.insert(0, str(copy))

import jittor as jt  # noqa: E402

jt.flags.use_cuda = 1
jt.flags.use_cuda_host_allocator = 0  # constants would be put in pinned memory, which takes a driver


def training_step():
    images, filters, weights = jt.random((2, 1, 6, 6)), jt.random((4, 1, 3, 3)), jt.random((64, 3))
    outputs = jt.matmul(jt.nn.relu(jt.nn.conv2d(images, filters)).reshape(2, -1), weights)
    loss = outputs.sqr().mean()
    return [loss, *jt.grad(loss, [images, filters, weights]), outputs.transpose()]


def collectives():
    nccl = jt.compile_extern.nccl_ops
    return [
        getattr(nccl, f"nccl_{name}")(jt.random((64, 3))) for name in ("all_reduce", "broadcast", "reduce")
    ]


def other_libraries():
    matrix, indexes = jt.random((3, 3)), jt.zeros(3, "int32")
    volume, filters = jt.random((1, 1, 4, 4, 4)), jt.random((2, 1, 3, 3, 3))
    sparse = jt.compile_extern.cusparse_ops
    return [
        *jt.grad(jt.nn.conv3d(volume, filters), [volume, filters]),
        jt.bmm(jt.random((2, 3, 3)), jt.random((2, 3, 3))),
        *jt.argsort(matrix),
        *jt.argmax(matrix, 1),
        jt.cumsum(matrix, 1),
        jt.nn.softmax(matrix, -1),
        jt.nn._fft2(jt.random((1, 4, 4, 2))),
        sparse.cusparse_spmmcoo(jt.zeros(3, 3), matrix, indexes, indexes, jt.rand(3), 3, 3, False, False),
        sparse.cusparse_spmmcsr(jt.zeros(3, 3), matrix, indexes, jt.rand(3), indexes, 3, 3, False, False),
        matrix.float16().sum(),
        matrix.bfloat16().sum(),
    ]


def recurrent_layer():
    return [jt.nn.LSTM(3, 3)(jt.random((2, 1, 3)))[0]]


def positions():
    return jt.where(jt.rand(8192) > 0.5)  # its shape depends on the data, so it is run at once


graphs = [collectives if jt.in_mpi else training_step]  # only a job under mpirun loads NCCL
if "--every-library" in sys.argv:
    graphs += [other_libraries, recurrent_layer, positions]
for graph in graphs:
    try:
        jt.sync(graph())
    except RuntimeError as error:  # the whole graph is compiled first, and then finds no device to run on
        print(graph.__name__, error, flush=True)

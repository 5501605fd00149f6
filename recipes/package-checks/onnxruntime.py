"""ONNX Runtime runs the reference network, so its CUDA provider has to use both cuDNN and cuBLAS."""

import subprocess
from pathlib import Path

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
FORMAT, OPERATOR_SET = 6, 11  # old enough for every release
FLOAT = 1  # ONNX's number for float32


def run(trial):
    import numpy
    import onnxruntime

    trial.loaded(onnxruntime.__version__)
    trial.does_not_train()
    if CUDA not in onnxruntime.get_available_providers():
        raise RuntimeError(f"This onnxruntime has no {CUDA}. The CPU package may have overwritten it.")
    check_links(Path(onnxruntime.__file__).parent / "capi/libonnxruntime_providers_cuda.so")
    session = onnxruntime.InferenceSession(network(), providers=[CUDA if trial.on_gpu else CPU])
    session.disable_fallback()
    inputs = {name: numpy.array(getattr(trial, name), "float32") for name in ("images", "filters", "weights")}
    (outputs,) = session.run(None, inputs)
    provider = session.get_providers()[0]
    trial.ran_on(provider, is_gpu=provider == CUDA)
    trial.check_outputs(outputs.tolist())


def check_links(provider):
    """Raise if the CUDA provider lacks a library. ONNX Runtime itself would only warn, and use the CPU."""
    listing = subprocess.run(["ldd", str(provider)], capture_output=True, text=True).stdout
    for words in map(str.split, listing.splitlines()):
        if words[-2:] == ["not", "found"] and not words[0].startswith(("libcuda.", "libonnxruntime")):
            raise OSError(f"{words[0]}: cannot open shared object file. {provider.name} needs it.")


def network():
    """Return the network as an ONNX file. The fields' numbers are those of onnx.proto."""
    steps = [
        ("Conv", ["images", "filters"], "maps"),
        ("Relu", ["maps"], "active"),
        ("Flatten", ["active"], "features"),
        ("MatMul", ["features", "weights"], "outputs"),
    ]
    graph = field(2, "network")
    for operator, inputs, output in steps:
        node = b"".join(field(1, name) for name in inputs) + field(2, output) + field(4, operator)
        graph += field(1, node)
    for number, name in ((11, "images"), (11, "filters"), (11, "weights"), (12, "outputs")):
        graph += field(number, field(1, name) + field(2, field(1, field(1, FLOAT))))
    return field(1, FORMAT) + field(7, graph) + field(8, field(2, OPERATOR_SET))


def field(number, value):
    """Return one field of a protocol buffer: a number, a text or a message."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

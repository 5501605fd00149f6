"""llama.cpp runs a language model of one layer. The layer adds nothing, so the logits are known."""

import ctypes
import struct
import sys
from pathlib import Path

WIDTH, PROMPT = 64, [1, 70, 80, 90]
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
TOKEN_KINDS = [2, 3, 3, *[6] * 256]  # unknown, control and byte
UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9  # the types of GGUF's values
ALIGNMENT = 32


def run(trial):
    stub = Path(sys.prefix, "cuda/link-only/libcuda.so.1")
    if not trial.on_gpu and stub.exists():  # Old releases link the driver, even to compute on the CPU.
        ctypes.CDLL(str(stub))
    import llama_cpp
    import numpy

    trial.loaded(llama_cpp.__version__)
    trial.does_not_train()
    libraries = Path(llama_cpp.__file__).parent.rglob("*.so*")
    if not any(b"nv_fatbin" in library.read_bytes() for library in libraries):
        trial.note("it was built without CUDA")
    embeddings, projection = numpy.random.RandomState(0).randn(2, len(TOKENS), WIDTH).astype("float32")
    Path("llama.gguf").write_bytes(model_file(numpy, embeddings, projection))
    layers = 2 if trial.on_gpu else 0  # the output counts as a layer
    model = llama_cpp.Llama("llama.gguf", n_gpu_layers=layers, n_ctx=64, n_threads=1, logits_all=True)
    model.eval(PROMPT)
    is_gpu = trial.on_gpu and has_cuda_context()
    trial.ran_on("the GPU" if is_gpu else "the CPU", is_gpu=is_gpu)
    inputs = embeddings[PROMPT]
    logits = inputs / numpy.sqrt((inputs**2).mean(1, keepdims=True)) @ projection.T
    trial.compare("The logits", model.scores[: len(PROMPT)].tolist(), logits.tolist(), 0.01)


def has_cuda_context():
    """Return whether this process has used the GPU. llama.cpp falls back to the CPU without an error."""
    flags, is_active = ctypes.c_uint(), ctypes.c_int()
    driver = ctypes.CDLL("libcuda.so.1")
    status = driver.cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(is_active))
    return status == 0 and bool(is_active.value)


def model_file(numpy, embeddings, projection):
    """Return the model in version 3 of GGUF."""
    sizes = {"block_count": 1, "context_length": 64, "attention.head_count": 1}
    sizes.update(dict.fromkeys(("embedding_length", "feed_forward_length", "rope.dimension_count"), WIDTH))
    settings = {
        "general.architecture": struct.pack("<I", STRING) + text("llama"),
        **{f"llama.{name}": struct.pack("<II", UINT32, size) for name, size in sizes.items()},
        "llama.attention.layer_norm_rms_epsilon": struct.pack("<If", FLOAT32, 1e-6),
        "tokenizer.ggml.model": struct.pack("<I", STRING) + text("llama"),
        "tokenizer.ggml.tokens": array(STRING, [text(token) for token in TOKENS]),
        "tokenizer.ggml.token_type": array(INT32, [struct.pack("<i", kind) for kind in TOKEN_KINDS]),
    }
    ones, zeros = numpy.ones(WIDTH, "float32"), numpy.zeros((WIDTH, WIDTH), "float32")
    tensors = {"token_embd": embeddings, "output": projection}
    tensors.update(dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), ones))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        tensors[f"blk.0.{name}"] = zeros
    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(settings))
    header += b"".join(text(name) + value for name, value in settings.items())
    data = b""  # Each tensor's size is a multiple of the alignment.
    for name, tensor in tensors.items():
        shape = struct.pack(f"<I{tensor.ndim}Q", tensor.ndim, *reversed(tensor.shape))
        header += text(f"{name}.weight") + shape + struct.pack("<IQ", 0, len(data))  # 0 is float32
        data += tensor.tobytes()
    return header + bytes(-len(header) % ALIGNMENT) + data


def text(value):
    return struct.pack("<Q", len(value)) + value.encode()


def array(kind, items):
    return struct.pack("<IIQ", ARRAY, kind, len(items)) + b"".join(items)

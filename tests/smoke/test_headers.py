"""A stand-in can agree with any bug, so our view of C, and theirs, is checked against NVIDIA's files."""

import ctypes
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pynvml
import pytest

from envbuilder.host import driver_faults, nvml
from envbuilder.probe import binding, cublas, cuda, cudnn, health, kernel, libraries, nccl, opencl
from envbuilder.smoke.faults import fault_rows
from tests.smoke.nvidia import unpack
from tests.standins.driver import SOURCES

WHEELS = {
    "CUDA 11, cuDNN 8": (
        "nvidia-cuda-runtime-cu11==11.8.89 nvidia-cuda-nvcc-cu11==11.8.89 nvidia-cublas-cu11==11.11.3.6 "
        "nvidia-cudnn-cu11==8.9.6.50 nvidia-nccl-cu11==2.21.5"
    ),
    "CUDA 13, cuDNN 9": (
        "nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88 nvidia-cuda-cccl==13.0.85 "
        "nvidia-cublas==13.1.1.3 "
        "nvidia-cudnn-cu13==9.24.0.43 nvidia-cufft==12.0.0.61 nvidia-curand==10.4.0.35 "
        "nvidia-cusolver==12.0.4.66 nvidia-cusparse==12.6.3.3 nvidia-cuda-nvrtc==13.0.88 "
        "nvidia-nvml-dev==13.0.87 nvidia-nccl-cu13==2.27.7"
    ),
}
OLD, NEW = WHEELS
CORE = ("cuda.h", "cublas_v2.h", "cudnn.h", "nccl.h")
OTHERS = ("cublasLt.h", "cufft.h", "curand.h", "cusolverDn.h", "cusparse.h", "nvrtc.h", "cuda_runtime_api.h")

# Spells a C type as `spell` does a ctypes one: size, sign and indirection, which is all that the ABI sees.
PRELUDE = r"""
#include <cstddef>
#include <iostream>
#include <link.h>
#include <dlfcn.h>
#include <type_traits>
template <class T, class = void> struct complete : std::false_type {};
template <class T> struct complete<T, std::void_t<decltype(sizeof(T))>> : std::true_type {};
template <class Given> std::string spell() {
    using T = std::remove_cv_t<Given>;
    if constexpr (std::is_pointer_v<T>) return "*" + spell<std::remove_pointer_t<T>>();
    else if constexpr (std::is_function_v<T> || !complete<T>::value) return "void";
    else {
        auto kind = std::is_class_v<T> ? "struct" : std::is_floating_point_v<T> ? "float"
                  : std::is_unsigned_v<T> ? "uint" : "int";
        return kind + std::to_string(8 * sizeof(T));
    }
}
template <class R, class... A> std::string spell_call(R (**)(A...)) {
    return (spell<R>() + ... + (" " + spell<A>()));
}
// A stand-in gives types of its own to what the header leaves opaque, so there all pointers are alike.
template <class T> std::string pass() { return std::is_pointer_v<T> ? "*" : spell<T>(); }
template <class R, class... A> std::string pass_call(R (**)(A...)) {
    return (pass<R>() + ... + (" " + pass<A>()));
}
"""


def spell(ctype):
    if ctype in (ctypes.c_void_p, ctypes.c_char_p):
        return "*void" if ctype is ctypes.c_void_p else "*int8"
    if issubclass(ctype, ctypes._Pointer):
        return "*" + spell(ctype._type_)
    if issubclass(ctype, ctypes.Structure):
        return f"struct{8 * ctypes.sizeof(ctype)}"
    kind = "float" if ctype._type_ in "fd" else "uint" if ctype._type_.isupper() else "int"
    return f"{kind}{8 * ctypes.sizeof(ctype)}"


def include_folders(release):
    # Of CCCL, which is large, the others need only nv/.
    patterns = {
        wheel: r"/include/(nv/.+)" if "cccl" in wheel else r"/include/(.+\.h(?:pp)?)$"
        for wheel in WHEELS[release].split()
    }
    with ThreadPoolExecutor() as pool:
        return list(pool.map(unpack, patterns, patterns.values()))


def evaluate(expressions, headers, release, folder, code=""):
    """The values that a C++ compiler gives these expressions."""
    lines = [f"std::cout << ({expression}) << '\\n';" for expression in expressions]
    source = (
        "".join(f"#include <{header}>\n" for header in headers)
        + PRELUDE
        + code
        + "int main() {\n"
        + "\n".join(lines)
        + "}"
    )
    # The first lifts the macros that rename functions, so that each name is that of the exported symbol.
    flags = [
        "-D__CUDA_API_VERSION_INTERNAL",
        "-DCL_TARGET_OPENCL_VERSION=120",
        "-std=c++17",
        "-w",
        "-fpermissive",
    ]
    flags += [f"-I{path}" for path in include_folders(release)]
    subprocess.run(["g++", *flags, "-xc++", "-", "-o", folder / "ask"], input=source, text=True, check=True)
    return dict(
        zip(expressions, subprocess.check_output(folder / "ask", text=True).splitlines(), strict=True)
    )


def beliefs_of(module):
    signatures = {
        f"spell_call((decltype(&{name}) *)0)": " ".join(map(spell, types))
        for name, types in module.SIGNATURES.items()
    }
    constants = {
        f"(long){name}": str(value)
        for name, value in vars(module).items()
        if name.isupper() and type(value) is int and name[0] != "_"
    }
    constants |= {f"(long){name}": str(value) for name, value in getattr(module, "ENUMS", {}).items()}
    assert signatures and constants
    return signatures | constants


STRUCTURES = {
    "sizeof(CUuuid)": ctypes.sizeof(cuda.CUuuid),
    "sizeof(ncclUniqueId)": ctypes.sizeof(nccl.UniqueId),
    "offsetof(link_map, l_name)": binding._LinkMap.l_name.offset,
    "(int)RTLD_DI_LINKMAP": binding._RTLD_DI_LINKMAP,
}

# What each numbered row of stage_faults.yaml is about.
STATUSES = {
    "cuda:2": "CUDA_ERROR_OUT_OF_MEMORY",
    "cuda:34": "CUDA_ERROR_STUB_LIBRARY",
    "cuda:35": "cudaErrorInsufficientDriver",
    "cuda:36": "cudaErrorCallRequiresNewerDriver",
    "cuda:46": "CUDA_ERROR_DEVICE_UNAVAILABLE",
    "cuda:100": "CUDA_ERROR_NO_DEVICE",
    "cuda:102": "CUDA_ERROR_DEVICE_NOT_LICENSED",
    "cuda:200": "CUDA_ERROR_INVALID_IMAGE",
    "cuda:209": "CUDA_ERROR_NO_BINARY_FOR_GPU",
    "cuda:214": "CUDA_ERROR_ECC_UNCORRECTABLE",
    "cuda:218": "CUDA_ERROR_INVALID_PTX",
    "cuda:221": "CUDA_ERROR_JIT_COMPILER_NOT_FOUND",
    "cuda:222": "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
    "cuda:223": "CUDA_ERROR_JIT_COMPILATION_DISABLED",
    "cuda:304": "CUDA_ERROR_OPERATING_SYSTEM",
    "cuda:802": "CUDA_ERROR_SYSTEM_NOT_READY",
    "cuda:803": "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
    "cuda:804": "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE",
    "cuda:805": "CUDA_ERROR_MPS_CONNECTION_FAILED",
    "cuda:806": "CUDA_ERROR_MPS_RPC_FAILURE",
    "cuda:807": "CUDA_ERROR_MPS_SERVER_NOT_READY",
    "cuda:808": "CUDA_ERROR_MPS_MAX_CLIENTS_REACHED",
    "cuda:809": "CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED",
    "cuda:999": "CUDA_ERROR_UNKNOWN",
    "cublas:8": "CUBLAS_STATUS_ARCH_MISMATCH",
}


@pytest.mark.parametrize(
    ("release", "headers", "modules"),
    [
        (OLD, (*CORE, "CL/cl.h"), (cuda, cublas, cudnn, nccl, opencl)),
        (NEW, (*CORE, *OTHERS, "nvml.h"), (cuda, cublas, cudnn, nccl, libraries, health)),
    ],
    ids=list(WHEELS),
)
def test_signatures_constants_and_structures_are_those_of_the_headers(release, headers, modules, tmp_path):
    believed = {expression: str(value) for expression, value in STRUCTURES.items()}
    believed |= {
        f"(int){STATUSES[code]}": code.partition(":")[2] for code in fault_rows() if re.search(r":\d", code)
    }
    for module in modules:
        believed |= beliefs_of(module)
    assert evaluate(list(believed), headers, release, tmp_path) == believed


NVML_STATUSES = {
    "NO_PERMISSION": driver_faults.NO_PERMISSION,
    "DRIVER_NOT_LOADED": driver_faults.NOT_LOADED,
    "GPU_IS_LOST": driver_faults.GPU_LOST,
    "RESET_REQUIRED": driver_faults.GPU_LOST,
    "OPERATING_SYSTEM": driver_faults.NO_PERMISSION,
    "LIB_RM_VERSION_MISMATCH": driver_faults.MISMATCH,
    "GPU_NOT_FOUND": driver_faults.NO_DEVICES,
}
STANDINS = {
    "cuda": SOURCES / "cuda.c",
    "cublas": SOURCES / "cublas.c",
    "cudnn": SOURCES / "cudnn.c",
    "nccl": SOURCES / "nccl.c",
    "nvml": SOURCES.parent / "nvml.c",
}


def test_nvml_and_the_stand_ins_agree_with_the_headers(tmp_path):
    code = '#define FAULT ""\n#define GPUS ""\n#define CUDA ""\n#define DRIVER ""\n'
    same = [
        ("sizeof(our_nvml::Memory)", "sizeof(nvmlMemory_t)"),
        ("offsetof(our_nvml::Memory, total)", "offsetof(nvmlMemory_t, total)"),
        ("sizeof(our_nvml::Pci)", "sizeof(nvmlPciInfo_t)"),
        ("offsetof(our_nvml::Pci, id)", "offsetof(nvmlPciInfo_t, pciDeviceId)"),
        (str(ctypes.sizeof(pynvml.c_nvmlMemory_t)), "sizeof(nvmlMemory_t)"),
        (str(ctypes.sizeof(pynvml.nvmlPciInfo_t)), "sizeof(nvmlPciInfo_t)"),
    ]
    same += [(str(bit), name) for name, (bit, _) in health.THROTTLING.items()]
    for field in ("status", "state"):
        offset = f"offsetof(nvmlGpuFabricInfo_t, {field})"
        same += [
            (str(getattr(health.FabricInfo, field).offset), offset),
            (f"offsetof(our_nvml::Fabric, {field})", offset),
        ]
    for name in ("UNINITIALIZED", "INVALID_ARGUMENT", "NOT_SUPPORTED", "NOT_FOUND", "DRIVER_NOT_LOADED"):
        same.append((f"(int)our_nvml::{name}", f"(int)NVML_ERROR_{name}"))
    for library, source in STANDINS.items():
        code += f'namespace our_{library} {{\n#include "{source}"\n}}\n'
        functions = re.findall(r"^(?:int |const char \*)(\w+)\(", source.read_text(), re.MULTILINE)
        assert functions
        for name in functions:
            same.append(tuple(f"pass_call((decltype(&{at}::{name}) *)0)" for at in (f"our_{library}", "")))
    statuses = {f"(int)NVML_ERROR_{name}": fault for name, fault in NVML_STATUSES.items()}
    headers = (*CORE, "nvml.h", "stdint.h", "stdio.h", "stdlib.h", "string.h", "time.h", "unistd.h")
    value = evaluate([*chain(*same), *statuses], headers, NEW, tmp_path, code)
    assert {ours: value[ours] for ours, _ in same} == {ours: value[theirs] for ours, theirs in same}
    assert {int(value[status]): fault for status, fault in statuses.items()} == nvml._FAULTS


def test_named_cudnn_statuses_exist():
    text = "".join(
        path.read_text()
        for release in WHEELS
        for folder in include_folders(release)
        for path in folder.glob("cudnn*.h")
    )
    named = {code.replace("cudnn:", "CUDNN_STATUS_") for code in fault_rows() if code.startswith("cudnn:")}
    assert named and named <= set(re.findall(r"CUDNN_STATUS_\w+", text))


@pytest.mark.parametrize(
    ("wheel", "must_know"),
    [
        ("nvidia-cuda-nvcc-cu11==11.8.89", {"sm_35", "sm_90"}),
        ("nvidia-cuda-nvcc-cu12==12.9.86", {"sm_50", "sm_121"}),
        ("nvidia-cuda-nvcc==13.5.79", {"sm_75", "sm_121"}),
    ],
)
def test_ptxas_accepts_the_kernel_for_every_sm_it_knows(wheel, must_know, tmp_path):
    ptxas = unpack(wheel, r"/bin/(ptxas)$") / "ptxas"
    (tmp_path / "kernel.ptx").write_text(kernel.PTX)
    archs = set(re.findall(r"'(sm_\d+[af]?)'", subprocess.check_output([ptxas, "--help"], text=True)))
    assert archs >= must_know
    for arch in archs:
        subprocess.run([ptxas, f"-arch={arch}", "kernel.ptx", "-o", "kernel.cubin"], cwd=tmp_path, check=True)
        assert f".text.{kernel.NAME}".encode() in (tmp_path / "kernel.cubin").read_bytes()

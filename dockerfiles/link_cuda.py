"""Lay out PREFIX/cuda as NVIDIA's installer would, with links: `link_cuda.py PREFIX`.

Build systems expect bin/nvcc, include/ and lib64/ under one root, but conda-forge, Debian and wheels each
use other places. Only CUDA's libraries are linked, so lib64/ is safe on the library path.
This runs inside the environment: standard library only.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Iterable

CUDA_LIBRARY = re.compile(
    r"lib(cudart|cudadevrt|culibos|cublas|cudnn|cufft|cupti|curand|cusolver|cusparse"
    r"|nccl|npp|nvJitLink|nvjpeg|nvrtc|nvToolsExt|nvvm)[\w-]*\.(a|so[0-9.]*)"
)
# Every library of an `nvidia-*` wheel is linked, because a library looks for its plug-ins beside the link.
WHEEL_LIBRARY = re.compile(r"(?!libcuda\.|libnvidia-)[\w-]+\.(a|so[0-9.]*)")
TOOLS = ("bin2c", "cuobjdump", "fatbinary", "nvdisasm", "nvlink", "nvprune", "ptxas")
SITE_PACKAGES = "lib/python3.*/site-packages"
CUDA_ERROR_STUB_LIBRARY = 34


def link(target: Path, name: Path) -> None:
    """Create the symbolic link `name` to `target`, unless the name exists or the target does not."""
    if target.exists() and not os.path.lexists(name):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.symlink_to(os.path.relpath(target, name.parent))


def entries(folders: Iterable[Path]) -> list[Path]:
    return [path for folder in folders if folder.is_dir() for path in sorted(folder.iterdir())]


def link_libraries(prefix: Path, toolkits: list[Path], wheels: list[Path]) -> None:
    lib64 = prefix / "cuda/lib64"
    libraries = [path for path in entries(toolkits) if CUDA_LIBRARY.fullmatch(path.name)]
    libraries += [path for path in entries(w / "lib" for w in wheels) if WHEEL_LIBRARY.fullmatch(path.name)]
    # cuDNN 8 opens libnvrtc.so by that name, but a wheel that bundles both adds a hash to the name.
    libraries += sorted(prefix.glob(f"{SITE_PACKAGES}/*/lib/libnvrtc-*.so*"))
    for library in libraries:
        link(library, lib64 / library.name)
        link(library, lib64 / re.sub(r"(-[0-9a-f]{8})?\.so[0-9.]*$", ".so", library.name))
    link(lib64, prefix / "gpu-libs")


def make_driver_stub(prefix: Path, stub: Path) -> None:
    """Compile a libcuda.so to link against, with every function that the environment's cuda.h names."""
    headers = [
        prefix / "cuda/include/cuda.h",
        *sorted(prefix.glob(f"{SITE_PACKAGES}/nvidia/*/include/cuda.h")),
    ]
    text = next((header.read_text("latin-1") for header in headers if header.exists()), "")
    names = {name + end for name in re.findall(r"\bcu[A-Z]\w+", text) for end in ("", "_ptds", "_ptsz")}
    source = f"static int stub(void) {{ return {CUDA_ERROR_STUB_LIBRARY}; }}\n"
    source += "".join(f'int {name}(void) __attribute__((alias("stub")));\n' for name in sorted(names))
    stub.parent.mkdir(parents=True, exist_ok=True)
    command = [str(prefix / "bin/gcc"), "-shared", "-fPIC", "-s", "-Wl,-soname,libcuda.so.1", "-o", str(stub)]
    subprocess.run([*command, "-x", "c", "-"], input=source.encode(), check=True)


def link_driver_stub(prefix: Path, official: Path) -> None:
    """Make `-lcuda` work where there is no driver, or where it has no file named libcuda.so, as on WSL2."""
    stub = prefix / "cuda/lib64/stubs/libcuda.so"
    if (official / stub.name).exists():
        link(official, stub.parent)
    elif (prefix / "bin/gcc").exists():
        make_driver_stub(prefix, stub)
    # Triton links with either name. libcuda.so.1 is kept out of stubs/, where an RPATH could load it.
    for name in ("libcuda.so", "libcuda.so.1"):
        link(stub, prefix / "cuda/link-only" / name)


def wrap_nvcc(prefix: Path, nvcc: Path) -> None:
    wrapper = prefix / "cuda/bin/nvcc"
    wrapper.parent.mkdir(parents=True, exist_ok=True)
    script = shutil.copyfile(Path(__file__).with_name("nvcc_wrapper.py"), prefix / "cuda/nvcc_wrapper.py")
    command = (prefix / "bin/python", "-ISB", script, nvcc, prefix / "bin/g++")
    wrapper.write_text(f'#!/bin/sh\nexec {" ".join(shlex.quote(str(word)) for word in command)} "$@"\n')
    wrapper.chmod(0o755)


def main(prefix: Path) -> None:
    home = prefix / "cuda"
    target = "sbsa" if os.uname().machine == "aarch64" else "x86_64"  # as NVIDIA names Arm servers
    conda, debian = prefix / f"targets/{target}-linux", prefix / "debian-nvcc"
    toolkit = debian if debian.is_dir() else prefix
    has_nvcc = (toolkit / "bin/nvcc").exists()
    wheels = sorted(prefix.glob(f"{SITE_PACKAGES}/nvidia/*"))

    link_libraries(prefix, [conda / "lib", prefix / "lib", debian / "lib64"], wheels)
    headers = entries([conda / "include", debian / "include"]) + sorted(prefix.glob("include/cudnn*.h"))
    for header in headers + entries(wheel / "include" for wheel in wheels if has_nvcc):
        if not header.name.startswith("__"):
            link(header, home / "include" / header.name)
    link_driver_stub(prefix, conda / "lib/stubs")

    link(toolkit / "nvvm", home / "nvvm")
    link(prefix / "lib/libdevice.10.bc", home / "nvvm/libdevice/libdevice.10.bc")
    for tool in TOOLS:
        link(toolkit / "bin" / tool, home / "bin" / tool)
    if has_nvcc:
        wrap_nvcc(prefix, toolkit / "bin/nvcc")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""The stage that loads the environment's CUDA libraries and compares their versions with the lock."""

from __future__ import annotations

import os
import re
from ctypes import POINTER, byref, c_int
from pathlib import Path

from .binding import Library, Signatures
from .config import USUAL_LIBRARIES, Config, Task
from .cuda import CudaDriverApi
from .events import Outcome
from .faults import Fault, Skip
from .locate import has_linked_libraries, library_in, locate, wheel_folders

MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL = 0, 1, 2

_WITH_PROPERTIES = ("cublas", "cublasLt", "cudnn", "cufft", "curand", "cusolver", "cusparse")
SIGNATURES: Signatures = {
    **{f"{name}GetProperty": (c_int, c_int, POINTER(c_int)) for name in _WITH_PROPERTIES},
    "cudaRuntimeGetVersion": (c_int, POINTER(c_int)),
    "nvrtcVersion": (c_int, POINTER(c_int), POINTER(c_int)),
}

# Recipes write names in lower case.
_SPELLINGS = {name.lower(): name for name in ("cublasLt", "nvJitLink", "nvToolsExt", "cusparseLt", "OpenCL")}
_CUDNN_ENGINES = ("engines_precompiled", "engines_runtime_compiled")

# Libraries that another library loads only at first use. If one is missing, training fails midway.
# The key is a name and a major version (None for any). Read from NVIDIA's wheels of cuDNN 8.9 and 9 and
# NVRTC 11 to 13. Late releases of cuDNN 9 add `engines_tensor_ir` and `ext`, which are not checked.
_LAZILY_LOADED: dict[tuple[str, int | None], list[str]] = {
    ("cudnn", 8): [f"cudnn_{part}_{use}" for part in ("ops", "cnn", "adv") for use in ("infer", "train")],
    ("cudnn", 9): [f"cudnn_{part}" for part in ("graph", "ops", "cnn", "adv", "heuristic", *_CUDNN_ENGINES)],
    ("nvrtc", None): ["nvrtc-builtins"],
}


def check_libraries(task: Task) -> Outcome:
    _refuse_stubs()
    config = task.config
    names = config.libraries if config.prefix else [name for name in USUAL_LIBRARIES if locate(name, config)]
    if not names:
        raise Skip("no CUDA library to load")
    loaded = {name: _load_and_compare(name, task) for name in names}
    summary = ", ".join(f"{name} {facts['version'] or ''}".strip() for name, facts in loaded.items())
    return Outcome("pass", summary, facts={"libraries": loaded})


def require_library(name: str, config: Config) -> str:
    """Return a library's path. Skip the stage if the environment is not meant to have it."""
    if config.prefix and name not in config.libraries:
        raise Skip(f"the environment has no separate lib{name}")
    path = locate(_SPELLINGS.get(name, name), config)
    if path:
        return path
    if not config.prefix:
        raise Skip(f"no separate lib{name} was found")
    raise Fault("library-missing", f"lib{name}.so is not in the environment.")


def _refuse_stubs() -> None:
    for name in ("libcuda.so.1", "libcuda.so"):  # programs link the first; some open the second
        try:
            driver = CudaDriverApi(name)
        except Fault:
            continue
        if driver.is_stub():
            raise Fault("cuda:34", f"{name} resolves to {driver.path}, a stub that is only for linking.")


def _load_and_compare(name: str, task: Task) -> dict[str, str | None]:
    path = require_library(name, task.config)
    _require_on_library_path(path, task.config)
    library = _load(path, task)
    version = _version(_SPELLINGS.get(name, name), library) if library else []
    path = library.path if library else os.path.realpath(path)
    shown, locked = ".".join(map(str, version)), task.config.versions.get(name)
    if locked and any(ours != int(theirs) for ours, theirs in zip(version, re.findall("[0-9]+", locked))):
        raise Fault("version-mismatch", f"{path} is version {shown}; the lock says {locked}.")
    major = version[0] if version else None
    for part in _LAZILY_LOADED.get((name, major)) or _LAZILY_LOADED.get((name, None), []):
        found = library_in(Path(path).parent, part)
        if not found:
            raise Fault(
                "library-missing",
                f"{path} opens lib{part}.so at first use, and that file is not in the same folder.",
            )
        _load(found, task)
    return {"version": shown or None, "path": path}


def _require_on_library_path(path: str, config: Config) -> None:
    """Raise if a wheel's library is not on the library path. Only its framework would find it then."""
    if has_linked_libraries(config) and str(Path(path).parent) in wheel_folders():
        name, folders = Path(path).name, os.environ.get("LD_LIBRARY_PATH", "").split(":")
        if not any(Path(folder, name).exists() for folder in folders if folder):
            raise Fault("library-missing", f"{path} is not on LD_LIBRARY_PATH, so programs do not find it.")


def _load(path: str, task: Task) -> Library | None:
    """Load a library. Return None if it needs libcuda and this machine has no driver."""
    try:
        return Library(path, SIGNATURES)
    except Fault as fault:
        if not task.gpus and "libcuda.so.1: cannot open" in str(fault):
            return None
        raise


def _version(name: str, library: Library) -> list[int]:
    """Return the parts of a library's version, or an empty list if the library does not report one."""
    first, second = c_int(), c_int()
    if name in _WITH_PROPERTIES and library.has(f"{name}GetProperty"):
        parts = []
        for part in (MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL):
            library.check(f"{name}GetProperty", part, byref(first))
            parts.append(first.value)
        return parts
    if name == "nvrtc":
        library.check("nvrtcVersion", byref(first), byref(second))
        return [first.value, second.value]
    if name == "cudart":
        if not library.call("cudaRuntimeGetVersion", byref(first)):
            return [first.value // 1000, first.value % 1000 // 10]
        # That call fails without a suitable driver, so read the version from the file's name.
        named = re.search(r"\.so\.([0-9]+)\.([0-9]+)\.[0-9]+$", library.path)
        return [int(part) for part in named.groups()] if named else []
    return []

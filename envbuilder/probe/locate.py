"""Find the file of a CUDA library in this environment."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Iterable, Iterator

from .config import Config


def wheel_folders() -> list[str]:
    """Return the library folders of `nvidia-*` wheels: nvidia/NAME/lib, or nvidia/cu13/lib for CUDA 13."""
    return _on_python_path("nvidia/*/lib")


def has_linked_libraries(config: Config) -> bool:
    """Return whether envbuilder has put the wheels' libraries on the library path, in gpu-libs."""
    return bool(config.prefix) and Path(config.prefix or "", "gpu-libs").is_dir()


def package_folders(modules: Iterable[str]) -> Iterator[str]:
    for module in modules:
        spec = find_spec(module.partition(".")[0])  # a top-level name is found without being imported
        if spec:
            yield from spec.submodule_search_locations or ()


def locate(name: str, config: Config) -> str | None:
    """Return the path of libNAME.so. Wheels come first, because frameworks load theirs by path."""
    folders = [*wheel_folders(), *os.environ.get("LD_LIBRARY_PATH", "").split(":"), f"{sys.prefix}/lib"]
    # Then the libraries that packages bundle: any package's in a locked environment, else the frameworks'.
    for package in ["*"] if config.prefix else [module.partition(".")[0] for module in config.modules]:
        for pattern in (f"{package}/lib", f"{package}/libs", f"{package.rstrip('*')}*.libs"):
            folders += _on_python_path(pattern)
    for folder in filter(None, folders):
        found = library_in(Path(folder), name)
        if found:
            return found
    return _in_loader_cache(name)


def _in_loader_cache(name: str) -> str | None:
    """Look in the loader's cache. ctypes.util.find_library also asks gcc, which finds too much."""
    listing = subprocess.getoutput("/sbin/ldconfig -p")
    found = re.search(
        rf"^\s*lib{re.escape(name)}\.so\S* \(.*(?:x86-64|AArch64).*\) => (.+)", listing, re.MULTILINE
    )
    return found.group(1) if found else None


def library_in(folder: Path, name: str) -> str | None:
    """Return the newest libNAME.so.N in a folder. A wheel that bundles one may add a hash to its name."""
    pattern = re.compile(rf"lib{re.escape(name)}(?:-[0-9a-f]{{8}})?\.so((?:\.[0-9]+)*)")
    versions = {}
    for path in _matching(folder, f"lib{name}*"):
        match = pattern.fullmatch(path.name)
        if match and path.exists():
            versions[str(path)] = [int(part) for part in match.group(1).split(".")[1:]]
    # Within one major version, take the shortest name. That is the link that programs load.
    return max(versions, key=lambda path: (versions[path][:1], -len(versions[path])), default=None)


def _on_python_path(pattern: str) -> list[str]:
    return [str(found) for root in sys.path for found in _matching(Path(root), pattern)]


def _matching(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(folder.glob(pattern))
    except OSError:  # search paths often name folders of other users
        return []

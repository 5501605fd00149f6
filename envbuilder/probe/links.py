"""Find compiled Python modules that would not load, because a library or a symbol is missing."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, TypeVar

from .elf import Damaged, Elf, file_reader, symbol_names, undefined_symbols

T = TypeVar("T")

MAX_SYMBOLS = 5

_IN_PACKAGE = re.compile(r"(.*/(?:site|dist)-packages)/([^/]+)")
# CUDA's libraries and auditwheel's copies define nothing that one package takes from another.
_NOT_A_PROVIDER = re.compile(r"\.libs/|/lib(cu|nv|nccl|npp)[^/]*$")
_GPU_LIBRARY = re.compile(r"^lib(cu|nv|nccl)|_cuda|_gpu")
_SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+|z|cuda)\.so|libnvidia-|ld-linux)")
_CPP_NAMESPACE = re.compile(rb"_Z(?:T[ISV])?N[KVR]*([0-9]+)")
_C_PREFIX = re.compile(rb"[a-z]{4,}_")


def package_of(path: str) -> tuple[str, str] | None:
    """Return the site-packages folder that contains a file, and the top-level name under it."""
    match = _IN_PACKAGE.match(f"/{path}")
    return (match[1][1:], match[2]) if match else None


class Links:
    """Collects the shared libraries of a scan, and checks that each module's dependencies are there."""

    def __init__(self) -> None:
        self._paths: dict[str, list[str]] = {}  # of every shared library, by file name and SONAME
        self._needed: dict[str, tuple[str | None, list[str]]] = {}  # for each library in a package
        self._names: dict[str, tuple[bytes, set[bytes]]] = {}

    def add_library(self, path: str, name: str) -> None:
        self._paths.setdefault(name, []).append(path)

    def add_module(self, path: str, machine: str | None, needed: list[str]) -> None:
        self._needed[path] = machine, needed

    def to_plain(self) -> dict[str, Any]:
        """Return JSON data. Each of `modules` has a `path`, missing `libraries` and undefined `symbols`."""
        modules = [self._check(path, *self._needed[path]) for path in sorted(self._needed)]
        lacking = [m for m in modules if m.get("symbols") or any(map(_GPU_LIBRARY.search, m["libraries"]))]
        # Finding a distribution reads every RECORD, so it is done for one module of each package.
        firsts = {package_of(p): p for m in reversed(lacking) for p in (m["path"], m.get("provider")) if p}
        found = {package: distribution_of(path) for package, path in firsts.items()}
        paths = (p for m in lacking for p in (m["path"], m.get("provider")) if p and found[package_of(p)])
        owners = {path: found[package_of(path)] for path in paths}
        return {"modules": modules, "library_names": sorted(self._paths), "owners": owners}

    def _check(self, path: str, machine: str | None, needed: list[str]) -> dict[str, Any]:
        found = [file for file in (self._find(name, path) for name in needed) if file]
        missing = [name for name in needed if name not in self._paths and not _SYSTEM_LIBRARY.match(name)]
        module: dict[str, Any] = {"path": path, "machine": machine, "libraries": missing}
        own = package_of(path)
        providers = [f for f in found if package_of(f) not in (None, own) and not _NOT_A_PROVIDER.search(f)]
        if providers:
            module["provider"] = providers[0]
            module["symbols"] = self._undefined(path, found, providers)
        return module

    def _find(self, name: str, module: str) -> str | None:
        """Return the library of that name whose path is nearest to the module that needs it."""
        return max(
            self._paths.get(name, ()), key=lambda p: len(os.path.commonpath([p, module])), default=None
        )

    def _undefined(self, path: str, found: list[str], providers: list[str]) -> list[str]:
        """Return the module's symbols that belong to a provider's namespace, but that no library defines."""
        folders = {provider.rpartition("/")[0] for provider in providers}
        # A package loads its libraries together, so a module may use one that it does not name.
        siblings = [p for paths in self._paths.values() for p in paths if p.rpartition("/")[0] in folders]
        loaded = list(dict.fromkeys(found + siblings))
        symbols = []
        for symbol in _read(path, undefined_symbols) or ():
            prefix = _prefix(symbol)
            if not prefix or any(symbol in self._names_in(library)[1] for library in loaded):
                continue
            # The slow search is for a name that is stored as the tail of a longer one.
            if any(prefix in self._names_in(library)[0] for library in loaded) and not any(
                symbol + b"\0" in self._names_in(library)[0] for library in loaded
            ):
                symbols.append(symbol.decode("latin-1"))
                if len(symbols) == MAX_SYMBOLS:
                    break
        return symbols

    def _names_in(self, library: str) -> tuple[bytes, set[bytes]]:
        if library not in self._names:
            table = _read(library, symbol_names) or b""
            self._names[library] = table, set(table.split(b"\0"))
        return self._names[library]


def _prefix(symbol: bytes) -> bytes | None:
    """Return the prefix of a symbol: its C++ namespace, or the first word of a C name."""
    namespace = _CPP_NAMESPACE.match(symbol)
    if namespace:
        return b"_ZN" + symbol[namespace.start(1) : namespace.end() + int(namespace[1][:4])]
    family = _C_PREFIX.match(symbol)
    return b"\0" + family[0] if family else None


def _read(path: str, reader: Callable[[Elf], T]) -> T | None:
    with suppress(OSError, Damaged), open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return reader(Elf(file_reader(file.fileno()), os.fstat(file.fileno()).st_size))
    return None  # the scan reports the damage


def distribution_of(path: str) -> dict[str, Any] | None:
    """Return the `name`, `version` and `requires` of the distribution whose RECORD lists a file."""
    package = package_of(path)
    if not package:
        return None
    entry = f"\n{path[len(package[0]) + 1 :]},"
    for record in sorted(Path(package[0]).glob("*.dist-info/RECORD")):
        with suppress(OSError):
            if entry in "\n" + record.read_text("utf-8", "replace"):
                name, _, version = record.parent.stem.partition("-")
                metadata = record.with_name("METADATA").read_text("utf-8", "replace")
                requires = re.findall(r"^Requires-Dist: *([^;\n]+)", metadata, re.MULTILINE)
                return {"name": name, "version": version, "requires": requires}
    return None

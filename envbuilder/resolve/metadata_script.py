"""Ask a source tree's build backend for its metadata. Runs alone, in a throw-away Python, in that tree.

Set-up scripts import the framework to describe their extensions. Installing it here would cost gigabytes and
say nothing about the target, so an empty module takes its place and the extensions are left out.
A script that insists on a GPU also finds an nvcc, which only prints the planned version.
"""

import importlib
import importlib.abc
import importlib.util
import json
import os
import sys
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

_MOST_MISSING_MODULES = 12
_ABOUT_BUILDING = ("ext_modules", "libraries", "cmdclass", "distclass", "setup_requires", "cffi_modules")


class _Anything(ModuleType):
    """A module, class or value that allows every use."""

    version_text, truth = "0", False
    values: dict[tuple[str, str], str] = {}  # noqa: RUF012 - by the module's last name and the attribute
    __path__: list[str] = []  # noqa: RUF012 - it marks a package

    def __getattr__(self, name: str) -> Any:
        if name == "__version__":
            return self.version_text
        if name.startswith("__"):
            raise AttributeError(name)
        if value := self.values.get((self.__name__.rpartition(".")[2], name)):
            return value
        return None if name.isupper() and not self.truth else _Anything(name)

    def __call__(self, *arguments: object, **keywords: object) -> "_Anything":
        return self

    __add__ = __radd__ = __getitem__ = __call__

    def __bool__(self) -> bool:
        return self.truth

    def __iter__(self) -> Iterator[object]:
        return iter(())

    def __fspath__(self) -> str:
        return self.__name__

    def __mro_entries__(self, bases: object) -> tuple[type]:
        return (object,)


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, names: list[str]) -> None:
        self.names = names

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        return importlib.util.spec_from_loader(name, self) if name.split(".")[0] in self.names else None

    def create_module(self, spec: Any) -> ModuleType:
        return _Anything(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def _leave_out_extensions() -> None:
    setuptools: Any = importlib.import_module("setuptools")
    distutils: Any = importlib.import_module("distutils.core")
    real = distutils.setup

    def setup(**arguments: object) -> object:
        return real(**{key: value for key, value in arguments.items() if key not in _ABOUT_BUILDING})

    setuptools.setup = distutils.setup = setup


def _describe_toolkit(home: Path, cuda: str) -> None:
    """Answer a script that asks nvcc or the framework for the version of CUDA."""
    nvcc = home / "bin/nvcc"
    nvcc.parent.mkdir(parents=True, exist_ok=True)
    nvcc.write_text(f"#!/bin/sh\necho 'Cuda compilation tools, release {cuda}, V{cuda}.0'\n")
    nvcc.chmod(0o755)
    os.environ.update(CUDA_HOME=str(home), PATH=f"{nvcc.parent}{os.pathsep}{os.environ.get('PATH', '')}")
    _Anything.values = {("cpp_extension", "CUDA_HOME"): str(home), ("version", "cuda"): cuda}


def main(
    out: str, backend: str, backend_path: list[str], modules: list[str], version: str, cuda: str, gpu: bool
) -> None:
    sys.path[:0] = backend_path
    _Anything.version_text, _Anything.truth = version, gpu
    if gpu and cuda:
        _describe_toolkit(Path(out, "cuda"), cuda)
    if importlib.util.find_spec("setuptools"):
        _leave_out_extensions()
    module, _, attributes = backend.partition(":")
    hooks: Any = reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
    sys.meta_path.append(finder := _Finder(modules))
    while True:
        try:
            folder = hooks.prepare_metadata_for_build_wheel(out)
            break
        except ModuleNotFoundError as error:
            name = str(error.name).split(".")[0]
            if name in finder.names or len(finder.names) > _MOST_MISSING_MODULES:
                raise
            finder.names.append(name)
    metadata = Path(out, folder, "METADATA").read_text(encoding="utf-8", errors="replace")
    Path(out, "answer.json").write_text(json.dumps({"metadata": metadata, "missing": finder.names}))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))

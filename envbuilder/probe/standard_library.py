"""Check that the standard library's compiled modules still load once a framework is imported.

A framework may load the system's copy of a library, such as libstdc++, where a module needs a newer one.
"""

from __future__ import annotations

import subprocess
import sys
import warnings
from importlib import import_module
from pathlib import Path

from .faults import Fault

_OWN_TESTS = ("_test", "_xx", "xx", "_ctypes_test")  # the modules with which CPython tests itself


def check_compiled_modules(framework: str) -> None:
    """Raise if a module that imports in a new Python cannot be imported in this one."""
    folders = [Path(entry) for entry in sys.path if Path(entry).name == "lib-dynload"]
    names = sorted({path.name.partition(".")[0] for folder in folders for path in folder.glob("*.so")})
    for name in (name for name in names if not name.startswith(_OWN_TESTS)):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # some are deprecated
                import_module(name)
        except ImportError as error:
            if subprocess.run([sys.executable, "-c", f"import {name}"], capture_output=True).returncode == 0:
                message = f"`import {name}` works alone, but fails after {framework} is imported: {error}."
                raise Fault("library-clash", message) from None

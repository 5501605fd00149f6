"""Call C functions through ctypes. Their signatures are in tables, which tests compare with the headers."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path
from typing import Any, Dict, Sequence

from .faults import Fault

Signatures = Dict[str, Sequence[Any]]  # function name: its result type, then its argument types

_RTLD_DI_LINKMAP = 2


class _LinkMap(ctypes.Structure):
    """The start of `struct link_map` in <link.h>."""

    _fields_ = (("l_addr", ctypes.c_size_t), ("l_name", ctypes.c_char_p))


class Library:
    """A shared library. A subclass overrides `fault` to explain the library's status codes."""

    def __init__(self, name: str, signatures: Signatures) -> None:
        try:
            self._library = ctypes.CDLL(name)
        except OSError as error:
            raise Fault("library-missing", f"{Path(name).name} does not load: {error}") from None
        self._signatures = signatures

    @property
    def path(self) -> str:
        """The path of the file that the dynamic loader opened."""
        link = ctypes.POINTER(_LinkMap)()
        handle = ctypes.c_void_p(self._library._handle)
        ctypes.CDLL("libdl.so.2").dlinfo(handle, _RTLD_DI_LINKMAP, ctypes.byref(link))
        return os.path.realpath(os.fsdecode(link.contents.l_name))

    def has(self, name: str) -> bool:
        return hasattr(self._library, name)

    def call(self, name: str, *arguments: Any) -> Any:
        if not self.has(name):
            raise Fault("library-conflict", f"{self.path} has no function {name}.")
        function = getattr(self._library, name)
        function.restype, *argument_types = self._signatures[name]
        function.argtypes = argument_types
        return function(*arguments)

    def check(self, name: str, *arguments: Any) -> None:
        """Call a function that returns 0 for success, and raise a Fault for any other status."""
        status = self.call(name, *arguments)
        if status:
            raise self.fault(name, status)

    def fetch(self, name: str, *arguments: Any) -> Any:
        """Call a function that writes its result through its first argument, and return that result."""
        answer = self._signatures[name][1]._type_()
        self.check(name, ctypes.byref(answer), *arguments)
        return answer.value

    def fault(self, name: str, status: int) -> Fault:
        return Fault("library-conflict", f"{name} in {self.path} returned {status}.")

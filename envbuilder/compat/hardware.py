"""GPUs, their architectures and drivers, and which compiled code runs on which architecture."""

import re
from collections.abc import Iterable
from functools import total_ordering

from msgspec import Struct

from envbuilder.compat.versions import Version

_SPELLING = re.compile(r"(?:sm_?|compute_)?([1-9][0-9]?)\.?([0-9])([af]?)")


@total_ordering
class Sm:
    """A compute capability, written `8.6` or `sm_86`. Compiled code may add the suffix `a` or `f`."""

    __slots__ = ("_key", "major", "minor", "suffix")

    def __init__(self, text: str) -> None:
        match = _SPELLING.fullmatch(text.lower())
        if not match:
            raise ValueError(f"{text!r} is not a compute capability such as 8.6 or sm_86")
        self.major, self.minor, self.suffix = int(match[1]), int(match[2]), match[3]
        self._key = self.major, self.minor, self.suffix

    @property
    def digits(self) -> str:
        """The digits and suffix, as nvcc spells them after `sm_`."""
        return f"{self.major}{self.minor}{self.suffix}"

    def without_suffix(self) -> "Sm":
        return Sm(f"{self.major}.{self.minor}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sm) and self._key == other._key

    def __lt__(self, other: "Sm") -> bool:
        return self._key < other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}{self.suffix}"

    def __repr__(self) -> str:
        return f"Sm({str(self)!r})"


def sass_runs_on(code: Sm, gpu: Sm) -> bool:
    """Return whether machine code runs on a GPU: the same major and no later minor, or exactly, for `a`."""
    if code.major != gpu.major:
        return False
    return code.minor == gpu.minor if code.suffix == "a" else code.minor <= gpu.minor


def ptx_runs_on(code: Sm, gpu: Sm) -> bool:
    """Return whether PTX runs on a GPU. Plain PTX runs on any later GPU; with a suffix it is like SASS."""
    return sass_runs_on(code, gpu) if code.suffix else code <= gpu


class GpuCode(Struct, frozen=True, forbid_unknown_fields=True):
    """The architectures for which a library or build has machine code (SASS) and PTX."""

    sass: tuple[Sm, ...] = ()
    ptx: tuple[Sm, ...] = ()

    def has_sass_for(self, gpu: Sm) -> bool:
        return any(sass_runs_on(code, gpu) for code in self.sass)

    def has_ptx_for(self, gpu: Sm) -> bool:
        return any(ptx_runs_on(code, gpu) for code in self.ptx)

    def __str__(self) -> str:
        kinds = (("machine code", self.sass), ("PTX", self.ptx))
        held = [f"{kind} for SM {listed(archs)}" for kind, archs in kinds if archs]
        return " and ".join(held) or "no GPU code"


def listed(archs: Iterable[Sm]) -> str:
    return ", ".join(map(str, sorted(set(archs))))


class Driver(Struct, frozen=True):
    version: Version
    windows: bool = False  # also under WSL2; Windows drivers are numbered differently

    def __str__(self) -> str:
        return str(self.version)


class Gpu(Struct, frozen=True):
    """A GPU whose architecture is known."""

    name: str
    sm: Sm

    def __str__(self) -> str:
        return f"SM {self.sm}" if not self.name else f"{self.name} (SM {self.sm})"


class Target(Struct, frozen=True):
    """One machine whose driver and GPUs are known. `name` says which, in messages about a fleet."""

    driver: Driver
    gpus: tuple[Gpu, ...]
    machine: str = "x86_64"
    name: str = "this host"

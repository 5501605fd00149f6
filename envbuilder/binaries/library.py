"""A scanned library, and whether its fatbins have code for a GPU."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct

from envbuilder.binaries.versions import PatternRow
from envbuilder.compat.hardware import GpuCode, Sm
from envbuilder.compat.versions import Version
from envbuilder.core.documents import load_table
from envbuilder.probe.scan import LIBRARY

# A framework may link NVIDIA's libraries in, with their fatbins for single architectures, so not every fatbin
# has to serve a GPU. But most must, and nearly all of those that were built for several generations: in torch
# 1.12.1, 59% of all serve SM 3.5, which it does not support, and 62% of the broad ones.
SHARE_OF_ALL = 0.5
SHARE_OF_BROAD = 0.85
BROAD_MAJORS = 3
# A library may add kernels for later GPUs to a core that it builds for all, and launch them only there. That
# core is 23% of the fatbins in vLLM 0.19.1's _moe_C, which supports the T4. A stray fatbin is far less.
SHARE_OF_CORE = 0.2


class Fatbins(GpuCode, frozen=True):
    """The fatbins of one library that have code for the same architectures."""

    count: int = 1

    def serves(self, gpu: Sm) -> bool:
        return self.has_sass_for(gpu) or self.has_ptx_for(gpu)

    @property
    def is_broad(self) -> bool:
        return len({code.major for code in self.sass}) >= BROAD_MAJORS

    def is_later_than(self, gpu: Sm) -> bool:
        return all(code.without_suffix() > gpu for code in (*self.sass, *self.ptx))

    @property
    def is_specialised(self) -> bool:
        """Whether they have only `a` code, which a program launches only after it has checked the GPU."""
        return all(code.suffix == "a" for code in (*self.sass, *self.ptx))


class Role(Struct, frozen=True, forbid_unknown_fields=True):
    names: tuple[str, ...] = ()
    layout: Literal["even", "sparse", "hidden"] = "even"
    optional: bool = False
    source: str = ""


class _Table(Struct):
    libraries: tuple[Role, ...]
    optional_folders: tuple[PatternRow, ...]
    ptx_isa: dict[str, Version]


class Library(Struct, frozen=True):
    path: str
    fatbins: tuple[Fatbins, ...]
    ptx_isa: Version | None = None
    runtime: str | None = None  # the CUDA runtime that it links to, such as libcudart.so.12

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def code(self) -> GpuCode:
        """Every architecture that any fatbin has, as cuobjdump would list them."""
        return GpuCode(
            tuple(sorted({code for group in self.fatbins for code in group.sass})),
            tuple(sorted({code for group in self.fatbins for code in group.ptx})),
        )

    @property
    def usable_code(self) -> GpuCode:
        """`code` without the architectures that few fatbins have, or that other machine code covers."""
        sass: list[Sm] = []
        for code in self.code.sass:
            is_new = not GpuCode(tuple(sass)).has_sass_for(code.without_suffix())
            if self._has_throughout(code) or (is_new and self.has_sass_for(code.without_suffix())):
                sass.append(code)
        return GpuCode(
            tuple(sass), tuple(code for code in self.code.ptx if self._has_ptx_for(code.without_suffix()))
        )

    @property
    def layout(self) -> str:
        return _role(self.name).layout

    @property
    def is_optional(self) -> bool:
        return (
            _role(self.name).optional
            or not LIBRARY.search(self.name)  # a program, which nothing loads
            or all(group.is_specialised for group in self.fatbins)
            or any(re.search(folder.pattern, f"/{self.path}") for folder in _table().optional_folders)
        )

    @property
    def ptx_toolkit(self) -> Version | None:
        """The oldest CUDA whose driver reads this library's PTX."""
        rows = _table().ptx_isa.items()
        known = [cuda for isa, cuda in rows if self.ptx_isa and Version(isa) <= self.ptx_isa]
        return max(known, default=None)

    @property
    def cuda_major(self) -> int | None:
        return int(self.runtime.split(".")[2]) if self.runtime else None

    def runs_on(self, gpu: Sm) -> bool:
        return self._is_covered(lambda group: group.serves(gpu), gpu)

    def has_sass_for(self, gpu: Sm) -> bool:
        return self._is_covered(lambda group: group.has_sass_for(gpu), gpu)

    def count(self, gpu: Sm | None = None) -> int:
        """Return the number of fatbins that serve the GPU, or of all fatbins."""
        return sum(group.count for group in self.fatbins if gpu is None or group.serves(gpu))

    def _has_ptx_for(self, gpu: Sm) -> bool:
        return self._is_covered(lambda group: group.has_ptx_for(gpu), gpu)

    def _has_throughout(self, code: Sm) -> bool:
        return self._is_covered(lambda group: code in group.sass, code.without_suffix())

    def _is_covered(self, serves: Callable[[Fatbins], bool], gpu: Sm) -> bool:
        """Return whether enough of the fatbins that matter on the GPU pass the test `serves`."""
        if self.layout != "even":
            return self.layout == "hidden" or any(map(serves, self.fatbins))
        # Fatbins that are specialised for another GPU are not counted against this GPU.
        counted = [group for group in self.fatbins if serves(group) or not group.is_specialised]
        broad = [group for group in counted if group.is_broad]
        if _share(counted, broad.__contains__) >= SHARE_OF_CORE:
            counted = [group for group in counted if group.is_broad or not group.is_later_than(gpu)]
        return _share(counted, serves) > SHARE_OF_ALL and (
            not broad or _share(broad, serves) >= SHARE_OF_BROAD
        )


def _share(groups: Sequence[Fatbins], serves: Callable[[Fatbins], bool]) -> float:
    total = sum(group.count for group in groups)
    return sum(group.count for group in groups if serves(group)) / max(1, total)


@cache
def _table() -> _Table:
    return load_table(Path(__file__).parent / "tables" / "libraries.yaml", _Table)


@cache
def _role(name: str) -> Role:
    return next((role for role in _table().libraries if re.match("|".join(role.names), name)), Role())

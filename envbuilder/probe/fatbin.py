"""Count the fatbins in a file by the architectures of their code. Only their headers are read.

nvcc wraps the kernels of each source file in one fatbin, with an entry for each architecture. NVIDIA does not
publish the layout. The offsets below were checked against `fatbinary` and `cuobjdump` (tests/binaries).
"""

from __future__ import annotations

import re
import struct
from collections import Counter
from typing import Any, Callable

from .elf import Damaged, Elf, Read, needed_libraries

SIGNATURE = struct.pack("<IHH", 0xBA55ED50, 1, 16)  # magic, version, size of the header
# Like cuobjdump, read relocatable code only if there is no linked code, which is what the driver loads.
SECTION_NAMES = (b".nv_fatbin", b"__nv_relfatbin")
RUNTIME = re.compile(r"libcudart\.so\.[1-9][0-9]?(\.[0-9])?")

MAX_HEADERS = 500_000  # for one file; limits the time that a corrupt file can take
MAX_CODE_SETS = 2_000  # for one file; limits the memory used
MAX_PADDING = 4096

# kind, size of the header, size of the payload, minor and major version of the code, SM, flags
_ENTRY = struct.Struct("<H2xIQ8xHHI8xQ")
_PTX, _SASS = 1, 2
_SUFFIXES = ((1 << 20, "a"), (1 << 21, "f"))
_PADDING = bytes(8)


class Tally:
    """Counts the fatbins of one library."""

    def __init__(self) -> None:
        self._counts: Counter[frozenset[tuple[int, int, str]]] = Counter()
        self._ptx_isa = (0, 0)
        self._headers = 0
        self._runtime: str | None = None  # the CUDA runtime that it links to by its usual name

    def add_elf(self, read: Read, size: int, needed: Callable[[Elf], list[str]] = needed_libraries) -> None:
        elf = Elf(read, size)
        for section in next(filter(None, map(elf.named, SECTION_NAMES)), []):
            self.add_run(read, section.offset, section.offset + section.size)
        if self._counts:
            self._runtime = next(filter(RUNTIME.fullmatch, needed(elf)), None)

    def add_run(self, read: Read, offset: int, end: int) -> None:
        """Count fatbins that follow each other, with zeros between them for alignment."""
        padding = 0
        while offset + len(SIGNATURE) <= end:
            self._count_header()
            start = read(offset, len(SIGNATURE))
            if start == SIGNATURE:
                offset, padding = self._add_fatbin(read, offset, end), 0
            elif start == _PADDING and padding < MAX_PADDING:
                offset, padding = offset + len(start), padding + len(start)
            else:
                raise Damaged(f"no fatbin starts at byte {offset:,}, where one should")

    def to_plain(self, path: str) -> dict[str, Any] | None:
        """Return the counts as plain data, or None if there is no GPU code."""
        if not self._counts:
            return None
        return {
            "path": path,
            "fatbins": [
                {"sass": _arch_names(code, _SASS), "ptx": _arch_names(code, _PTX), "count": count}
                for code, count in self._counts.most_common()
            ],
            "ptx_isa": "{}.{}".format(*self._ptx_isa) if self._ptx_isa[0] else None,
            **({"runtime": self._runtime} if self._runtime else {}),
        }

    def _add_fatbin(self, read: Read, start: int, limit: int) -> int:
        offset = start + 16
        end = offset + int.from_bytes(read(start + 8, 8), "little")
        if end > limit:
            raise Damaged(f"the fatbin at byte {start:,} is cut short")
        code = set()
        while offset < end:
            self._count_header()
            kind, header_size, size, minor, major, sm, flags = _ENTRY.unpack(read(offset, _ENTRY.size))
            offset += header_size + size
            if header_size < _ENTRY.size or offset > end or (kind in (_PTX, _SASS) and not 10 <= sm < 1000):
                raise Damaged(f"the fatbin at byte {start:,} has an entry that is not valid")
            if kind in (_PTX, _SASS):  # others, such as link-time IR, are not for the driver
                code.add((kind, sm, next((suffix for bit, suffix in _SUFFIXES if flags & bit), "")))
            if kind == _PTX:
                self._ptx_isa = max(self._ptx_isa, (major, minor))
        if code:
            self._counts[frozenset(code)] += 1
        if len(self._counts) > MAX_CODE_SETS:
            raise Damaged(f"its fatbins have more than {MAX_CODE_SETS:,} different sets of code")
        return end

    def _count_header(self) -> None:
        self._headers += 1
        if self._headers > MAX_HEADERS:
            raise Damaged(f"it has more than {MAX_HEADERS:,} fatbin headers")


def _arch_names(code: frozenset[tuple[int, int, str]], wanted: int) -> list[str]:
    return [f"{sm // 10}.{sm % 10}{suffix}" for kind, sm, suffix in sorted(code) if kind == wanted]

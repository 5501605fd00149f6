"""Read the sections, needed libraries and symbols of an ELF file, which may be cut short or corrupt."""

from __future__ import annotations

import os
import struct
from typing import Callable, NamedTuple

# Returns exactly `size` bytes from `offset`, or raises Damaged.
Read = Callable[[int, int], bytes]

MAGIC = b"\x7fELF"
HEADER_SIZE = 64
MAX_SECTIONS = 2**18
PROGRAM_DATA = 1  # SHT_PROGBITS

_64_BIT_LITTLE_ENDIAN = MAGIC + b"\x02\x01"
_MACHINES = {b"\x3e\0": "x86_64", b"\xb7\0": "aarch64", b"\x15\0": "ppc64le"}
_HEADER = struct.Struct("<40xQ10xHHH")
_SECTION = struct.Struct("<II16xQQI20x")


class Damaged(Exception):
    """The file does not match its own headers. The message completes "FILE is damaged: ..."."""


class Section(NamedTuple):
    name_offset: int
    type: int
    offset: int
    size: int
    link: int


def file_reader(descriptor: int) -> Read:
    def read(offset: int, size: int) -> bytes:
        data = os.pread(descriptor, size, offset)
        if len(data) < size:
            raise Damaged("it is cut short")
        return data

    return read


def machine_of(header: bytes) -> str | None:
    """Return the processor, as `uname -m` names it, if it is one that has CUDA."""
    return _MACHINES.get(header[18:20])


def is_64_bit(start: bytes) -> bool:
    """Return whether a file is 64-bit little-endian ELF, the only kind that CUDA has on Linux today."""
    return start.startswith(_64_BIT_LITTLE_ENDIAN)


def section_table_span(header: bytes) -> tuple[int, int]:
    """Return the section table's offset, and the most bytes that it can take."""
    offset, _, count, _ = _HEADER.unpack(header)
    return offset, (count or MAX_SECTIONS) * _SECTION.size


class Elf:
    def __init__(self, read: Read, size: int) -> None:
        self.read, self.size = read, size
        offset, entry_size, count, names = _HEADER.unpack(read(0, HEADER_SIZE))
        if offset == 0:
            raise Damaged("it has no section table")
        if entry_size != _SECTION.size:
            raise Damaged("its ELF header is not valid")
        if (
            count == 0 or names == 0xFFFF
        ):  # too large for the header, so they are in the first section's entry
            first = Section._make(_SECTION.unpack(self._read_table(offset, 1)))
            count, names = count or first.size, first.link if names == 0xFFFF else names
        if not names < count <= MAX_SECTIONS:
            raise Damaged("its ELF header is not valid")
        self.sections = [Section._make(row) for row in _SECTION.iter_unpack(self._read_table(offset, count))]
        self._names = self.checked(self.sections[names])
        if self._names.type != 3:  # SHT_STRTAB
            raise Damaged("its section table is not valid")

    def named(self, name: bytes) -> list[Section]:
        wanted = name + b"\0"
        return [
            self.checked(section)
            for section in self.sections
            if section.type == PROGRAM_DATA
            and section.name_offset + len(wanted) <= self._names.size
            and self.read(self._names.offset + section.name_offset, len(wanted)) == wanted
        ]

    def checked(self, section: Section) -> Section:
        if section.offset + section.size > self.size:
            raise Damaged("a section runs past the end of the file")
        return section

    def _read_table(self, offset: int, count: int) -> bytes:
        end = offset + count * _SECTION.size
        if end > self.size:
            raise Damaged(f"it is cut short: it has {self.size:,} bytes, and its header describes {end:,}")
        return self.read(offset, end - offset)


MAX_TABLE_BYTES = 2**27

_DYNAMIC, _DYNSYM, _VERSYM = 6, 11, 0x6FFFFFFF  # section types
_NEEDED, _SONAME = 1, 14
_GLOBAL = 1  # a weak symbol may stay undefined
_ENTRY = struct.Struct("<QQ")
_SYMBOL = struct.Struct("<IBxH16x")


def needed_libraries(file: Elf) -> list[str]:
    return _dynamic_entries(file, _NEEDED)


def sonames(file: Elf) -> list[str]:
    """Return the library's SONAME, if any. The loader knows a loaded library by this name."""
    return _dynamic_entries(file, _SONAME)


def dynamic_names(file: Elf) -> Section | None:
    """Return the section that has the names of the needed libraries."""
    table = _section_of_type(file, _DYNAMIC)
    return file.checked(file.sections[table.link]) if table else None


def _dynamic_entries(file: Elf, wanted: int) -> list[str]:
    table, names = _section_of_type(file, _DYNAMIC), dynamic_names(file)
    if table is None or names is None:
        return []
    entries = _ENTRY.iter_unpack(file.read(table.offset, min(table.size // _ENTRY.size, 1000) * _ENTRY.size))
    return [
        file.read(names.offset + offset, min(256, names.size - offset)).partition(b"\0")[0].decode("latin-1")
        for tag, offset in entries
        if tag == wanted and offset < names.size
    ]


def symbol_names(file: Elf) -> bytes:
    """Return the dynamic string table, in which each name ends with a NUL."""
    table = _section_of_type(file, _DYNSYM)
    return _content(file, file.sections[table.link]) if table else b""


def undefined_symbols(file: Elf) -> list[bytes]:
    """Return the undefined symbols, except versioned ones such as those of libc, libstdc++ and CUDA."""
    table = _section_of_type(file, _DYNSYM)
    if table is None:
        return []
    names, symbols = symbol_names(file), _content(file, table)
    count = len(symbols) // _SYMBOL.size
    version_table = _section_of_type(file, _VERSYM)
    versions = (_content(file, version_table) if version_table else b"").ljust(2 * count, b"\0")
    return [
        names[name : names.find(b"\0", name)]
        for index, (name, info, section) in enumerate(_SYMBOL.iter_unpack(symbols[: count * _SYMBOL.size]))
        if not section and info >> 4 == _GLOBAL and versions[2 * index : 2 * index + 2] in (b"\0\0", b"\1\0")
    ]


def _section_of_type(file: Elf, kind: int) -> Section | None:
    found = (section for section in file.sections if section.type == kind)
    return next((file.checked(section) for section in found if section.link < len(file.sections)), None)


def _content(file: Elf, section: Section) -> bytes:
    return file.read(file.checked(section).offset, min(section.size, MAX_TABLE_BYTES))

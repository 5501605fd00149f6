"""Small ELF files, fatbins and wheels. test_real.py holds this layout against NVIDIA's own tools."""

import io
import struct
import subprocess
import zipfile
from collections.abc import Mapping
from pathlib import Path

from envbuilder.compat.hardware import Sm

_FLAGS = {"": 0, "a": 1 << 20, "f": 1 << 21}


def fatbin(sass: str = "", ptx: str = "", isa: tuple[int, int] = (8, 4), payload: bytes = bytes(24)) -> bytes:
    entries = b"".join(
        struct.pack("<HHIQ8xHHI8xQ16x", kind, 0x101, 64, len(payload), *isa[::-1], number, _FLAGS[sm.suffix])
        + payload
        for kind, listed in ((2, sass), (1, ptx))
        for sm in map(Sm, listed.split())
        for number in [10 * sm.major + sm.minor]
    )
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def elf(sections: Mapping[str, bytes], table_first: bool = False) -> bytes:
    """Linkers write the section table last; patchelf may leave it before the content."""
    names = b"".join(b"\0" + name.encode() for name in (*sections, ".shstrtab")) + b"\0"
    contents = {**sections, ".shstrtab": names}
    table_size = 64 * (len(contents) + 1)
    start = 64 + table_size * table_first
    table, body = bytes(64), b""
    for name, content in contents.items():
        kind, name_offset = 3 if name == ".shstrtab" else 1, names.index(f"\0{name}\0".encode()) + 1
        table += struct.pack("<II16xQQ24x", name_offset, kind, start + len(body), len(content))
        body += content + bytes(-len(content) % 8)
    offset = 64 if table_first else 64 + len(body)
    header = struct.pack("<40sQ10xHHH", b"\x7fELF\2\1\1", offset, 64, len(contents) + 1, len(contents))
    return header + (table + body if table_first else body + table)


def library(*fatbins: bytes) -> bytes:
    return elf({".text": b"\x90" * 40, ".nv_fatbin": b"".join(fatbins)} if fatbins else {".text": b"\x90"})


def wheel(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def write_files(folder: Path, files: Mapping[str, str | bytes]) -> Path:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def linked_library(folder: Path, code: bytes, runtime: str) -> bytes:
    """Returns a real library with this fatbin that needs `runtime`, and names another one as mere text."""
    source = f"""
        __attribute__((used, section(".nv_fatbin"))) const unsigned char code[] = {{{str(list(code))[1:-1]}}};
        const char *text = "libcudart.so.99";
    """
    return compile_library(folder / "linked.so", source, compile_library(folder / runtime, "")).read_bytes()


def compile_library(path, source, *libraries):
    path.parent.mkdir(parents=True, exist_ok=True)
    flags = [f"-Wl,--no-as-needed,-soname,{path.name}", *(f"-Wl,-rpath,{lib.parent}" for lib in libraries)]
    command = ["g++", "-shared", "-fPIC", "-o", path, *flags, *libraries, "-x", "c++", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    return path

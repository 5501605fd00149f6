"""Scan a file, a folder or an archive for GPU code. A file's kind is told from its content, not its name.

Archives are not unpacked. A member can only be read forwards, but an ELF file's section table comes last. So
one pass saves every header that the parser could ask for, and the parser then reads the saved headers.
"""

import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from envbuilder.core.errors import InputError
from envbuilder.probe import elf
from envbuilder.probe.elf import Damaged, Elf, Read, file_reader, needed_libraries, sonames
from envbuilder.probe.fatbin import MAX_HEADERS, RUNTIME, SECTION_NAMES, SIGNATURE, Tally
from envbuilder.probe.scan import (
    MAX_CLUE_FILE_BYTES,
    NEVER_LOADED,
    Scan,
    has_clues,
    may_hold_code,
    scan_folders,
)

_KINDS = "Name a Linux library, object file or program, a wheel, an environment's folder or an image."


def scan_path(path: Path) -> dict[str, Any]:
    """Return the scan of a file or folder. A damaged file is an error, unless it is inside the folder."""
    try:
        if path.is_dir():
            os.scandir(path).close()  # fail here, since the scan skips folders that it cannot read
            return scan_folders([str(path)])
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file.", _KINDS)
        with path.open("rb") as file:
            return _scan_file(path, file)
    except Damaged as problem:
        raise InputError(
            f"{path} is damaged: {problem}.", "Download or build it again.", cause="library-damaged"
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None


def _scan_file(path: Path, file: IO[bytes]) -> dict[str, Any]:
    start, size = file.read(elf.HEADER_SIZE), os.fstat(file.fileno()).st_size
    read = file_reader(file.fileno())
    scan, tally = Scan(), Tally()
    if elf.is_64_bit(start):
        tally.add_elf(read, size)
        scan.machines[elf.machine_of(start)] += 1
        library = Elf(read, size)
        for name in (*needed_libraries(library), *sonames(library)):  # libcudart.so.12 tells the CUDA
            scan.add_name(name)
    elif start.startswith(SIGNATURE):
        tally.add_run(read, 0, size)
    elif start.startswith(b"!<arch>\n"):
        tally = tally_static_library(read, size)
    elif start.startswith(b"PK"):
        return scan_wheel(file)
    elif not start:
        raise Damaged("it is empty")
    else:
        raise InputError(f"{path} is neither a 64-bit ELF file nor a wheel.", _KINDS)
    scan.add_name(path.resolve().name)
    scan.add_tally(str(path), tally)
    return scan.to_plain()


# An archive that exceeds both this size and this compression ratio is treated as a zip bomb.
_BOMB_BYTES = 2**28
_BOMB_RATIO = 100

# zipfile raises RuntimeError for encrypted members and unknown methods, ValueError for bad names and offsets.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OSError)

CHUNK_BYTES = 2**20

_RUNTIME_NAME = re.compile(rf"({RUNTIME.pattern})\0".encode())
_OVERLAP = 64  # longer than anything that is searched for


def refuse_zip_bomb(members: Iterable[zipfile.ZipInfo], size: int) -> None:
    """Raise Damaged if these members of an archive of `size` bytes inflate far more than libraries do."""
    if (inflated := sum(member.file_size for member in members)) > max(_BOMB_BYTES, _BOMB_RATIO * size):
        raise Damaged(f"it inflates from {size:,} to {inflated:,} bytes")


def scan_wheel(
    file: IO[bytes],
    threads: int = min(4, os.cpu_count() or 1),
    choose: Callable[[list[str]], Collection[str]] = set,
) -> dict[str, Any]:
    """Return the scan of a wheel, or of the members that `choose` takes from a list of their names.

    Decompression takes nearly all the time, so it runs in threads.
    """
    scan = Scan()
    try:
        wheel = zipfile.ZipFile(file)
    except ZIP_ERRORS as error:
        raise Damaged(f"it is not a whole zip archive ({error})") from None

    def add(member: zipfile.ZipInfo) -> None:
        try:
            with wheel.open(member) as stream:
                _add_member(scan, member.filename, stream, member.file_size)
        except Damaged as problem:
            scan.add_damage(member.filename, problem)
        except ZIP_ERRORS as error:
            scan.add_damage(member.filename, f"it cannot be unpacked ({error})")

    members = [member for member in wheel.infolist() if _is_wanted(scan, member.filename)]
    chosen = choose([member.filename for member in members])
    members = [member for member in members if member.filename in chosen]
    refuse_zip_bomb(members, file.seek(0, os.SEEK_END))
    pool = ThreadPoolExecutor(threads)
    try:
        list(pool.map(add, members))
    finally:
        pool.shutdown(cancel_futures=True)
    data = scan.to_plain()
    if data["damaged"]:
        raise Damaged("{}: {}".format(*min(data["damaged"].items())))
    return data


def scan_tar(stream: IO[bytes]) -> dict[str, Any]:
    """Return the scan of a container's file system, as the engine exports it."""
    scan = Scan()
    with tarfile.open(fileobj=stream, mode="r|", bufsize=2**16) as archive:
        for member in archive:
            path = f"/{member.name}"
            if _is_wanted(scan, path) and member.isreg() and (content := archive.extractfile(member)):
                try:
                    _add_member(scan, path, content, member.size)
                except Damaged as problem:
                    scan.add_damage(path, problem)
    return scan.to_plain()


def tally_static_library(read: Read, size: int) -> Tally:
    tally = Tally()
    offset = len(b"!<arch>\n")
    for _ in range(MAX_HEADERS):
        if offset >= size:
            return tally
        header = read(offset, 60)
        if not (header.endswith(b"`\n") and header[48:58].strip().isdigit()):
            raise Damaged(f"no member starts at byte {offset:,}, where one should")
        start, length = offset + 60, int(header[48:58])
        if start + length > size:
            raise Damaged("it is cut short")
        if length >= elf.HEADER_SIZE and elf.is_64_bit(read(start, elf.HEADER_SIZE)):
            tally.add_elf(_shifted(read, start), length)
        offset = start + length + length % 2
    raise Damaged(f"it has more than {MAX_HEADERS:,} members")


def _shifted(read: Read, start: int) -> Read:
    return lambda offset, size: read(start + offset, size)


def _is_wanted(scan: Scan, path: str) -> bool:
    if path.endswith("/") or not NEVER_LOADED.isdisjoint(path.split("/")):
        return False
    scan.add_name(path)
    return may_hold_code(path) or has_clues(path)


def _add_member(scan: Scan, path: str, stream: IO[bytes], size: int) -> None:
    if has_clues(path):
        scan.add_text(path, stream.read(MAX_CLUE_FILE_BYTES))
    else:
        scan.add_tally(path, tally_stream(stream, size))


def tally_stream(stream: IO[bytes], size: int) -> Tally:
    """Return the tally of a stream's fatbins, which is empty if it is not an ELF file."""
    tally = Tally()
    header = stream.read(elf.HEADER_SIZE)
    if elf.is_64_bit(header):
        headers = _HeaderCache(stream, header)
        headers.fill(size)
        tally.add_elf(headers.read_saved, size, headers.needed_runtimes)
    return tally


class _HeaderCache:
    """The headers of an ELF file that can only be read forwards, saved by their offsets."""

    def __init__(self, stream: IO[bytes], header: bytes) -> None:
        if len(header) < elf.HEADER_SIZE:
            raise Damaged("it is cut short")
        self._stream = stream
        self._pieces = {0: header}
        self._window, self._start = header, 0  # the latest bytes, and their offset in the file
        self._position = 0  # of the latest read
        self._table_offset, self._table_size = elf.section_table_span(header)
        self._table = bytearray()
        self._runtimes: dict[int, str] = {}  # each name of a CUDA runtime in the file, by its offset

    def fill(self, size: int) -> None:
        trial = Tally()
        while self._find_signature():
            # Damaged is expected: at the end of a section, or at once if the signature matched by chance.
            with suppress(Damaged):
                trial.add_run(self._read, self._position, size)
            self._position += 1
            if len(self._pieces) > MAX_HEADERS:
                raise Damaged(f"it has more than {MAX_HEADERS:,} fatbin headers")

    def read_saved(self, offset: int, size: int) -> bytes:
        known = self._table if offset == self._table_offset else self._pieces.get(offset, b"")
        return bytes(known[:size]).ljust(size, b"\xff")  # 0xff is never a valid header, name or padding

    def needed_runtimes(self, file: Elf) -> list[str]:
        """Return the runtimes among the dynamic names. A name elsewhere is only text."""
        names = elf.dynamic_names(file)
        return [name for at, name in self._runtimes.items() if names and 0 <= at - names.offset < names.size]

    def _read(self, offset: int, size: int) -> bytes:
        self._position = offset
        while offset + size > self._start + len(self._window):
            if not self._advance():
                raise Damaged("it is cut short")
        piece = self._pieces[offset] = self._window[offset - self._start : offset - self._start + size]
        return piece

    def _find_signature(self) -> bool:
        while (found := self._window.find(SIGNATURE, max(0, self._position - self._start))) < 0:
            if not self._advance():
                return False
        self._position = self._start + found
        self._pieces[self._position] = SIGNATURE
        return True

    def _advance(self) -> bool:
        chunk = self._stream.read(CHUNK_BYTES)
        offset = self._start + len(self._window)
        kept = self._window[-_OVERLAP:]
        self._window, self._start = kept + chunk, offset - len(kept)
        if offset + len(chunk) > self._table_offset:
            missing = self._table_size - len(self._table)
            self._table += chunk[max(0, self._table_offset - offset) :][:missing]
        self._save_section_names()
        for match in _RUNTIME_NAME.finditer(self._window) if len(self._runtimes) < MAX_HEADERS else ():
            self._runtimes[self._start + match.start()] = match[1].decode()
        return bool(chunk)

    def _save_section_names(self) -> None:
        found = max(0, self._position - self._start - _OVERLAP)  # skipped bytes are kernel code
        while (found := self._window.find(b"fatbin", found)) >= 0 and len(self._pieces) <= MAX_HEADERS:
            found += len(b"fatbin")
            for name in SECTION_NAMES:
                if self._window.endswith(name + b"\0", 0, found + 1):
                    self._pieces[self._start + found - len(name)] = name + b"\0"

"""Scan a file or folder. A file's kind is told from its content, not its name."""

import os
from pathlib import Path
from typing import IO, Any

from envbuilder.binaries.archives import scan_wheel, tally_static_library
from envbuilder.core.errors import InputError
from envbuilder.probe import elf
from envbuilder.probe.elf import Damaged, Elf, file_reader, needed_libraries, sonames
from envbuilder.probe.fatbin import SIGNATURE, Tally
from envbuilder.probe.scan import Scan, scan_folders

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

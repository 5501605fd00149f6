"""Read which glibc and which C++ ABI a wheel's libraries need. Its name may hide or misstate both."""

import re
import shutil
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from envbuilder.binaries.scan import CHUNK_BYTES, refuse_zip_bomb
from envbuilder.compat.frameworks import binary_traits
from envbuilder.compat.versions import Version
from envbuilder.probe import elf
from envbuilder.probe.elf import Elf


class AbiNeeds(NamedTuple):
    glibc: Version
    needs_cxx11_abi: bool  # it takes from a framework a symbol that only libstdc++'s newer ABI has


@cache
def read_abi_needs(wheel: Path) -> AbiNeeds:
    """Return what the wheel's shared libraries need. Raises Damaged or one of ZIP_ERRORS."""
    minors, wanted, defined = [0], set[bytes](), set[bytes]()
    for library in _libraries(wheel):
        names, undefined = elf.symbol_names(library), set(elf.undefined_symbols(library))
        minors += map(int, re.findall(rb"GLIBC_2\.([0-9]{1,3})[0-9.]*\0", names))
        defined |= {name for name in names.split(b"\0") if b"cxx11" in name} - undefined
        if any(row.exports(name) for name in elf.needed_libraries(library) for row in binary_traits()):
            wanted |= {name for name in undefined if b"cxx11" in name}
    return AbiNeeds(Version(f"2.{max(minors)}"), bool(wanted - defined))


def _libraries(wheel: Path) -> Iterator[Elf]:
    """Yield each shared library. It is unpacked beside the wheel, since an archive is slow to seek in."""
    with zipfile.ZipFile(wheel) as archive:
        members = [one for one in archive.infolist() if re.search(r"\.so(\.[0-9]+)*\Z", one.filename)]
        refuse_zip_bomb(members, wheel.stat().st_size)
        for member in members:
            with archive.open(member) as stream, TemporaryFile(dir=wheel.parent) as copy:
                if elf.is_64_bit(start := stream.read(elf.HEADER_SIZE)):
                    copy.write(start)
                    shutil.copyfileobj(stream, copy, CHUNK_BYTES)
                    copy.flush()
                    yield Elf(elf.file_reader(copy.fileno()), copy.tell())

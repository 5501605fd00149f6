"""Write a git tree as an sdist. Locks hold the hash of these bytes, so they must never change."""

import posixpath
import re
import struct
import tarfile
import zlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from envbuilder.core.archives import add_bytes
from envbuilder.core.errors import InputError
from envbuilder.core.text import redact
from envbuilder.model.lock import Origin

_LINK_MODE = 0o120000
_MTIME = 315532800  # a wheel holds no date before 1980
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


class TreeFile(NamedTuple):
    name: str
    mode: int  # git's
    content: bytes


def write_sdist(path: Path, files: Iterable[TreeFile], origin: Origin) -> None:
    """Write the whole tree, since a package in a subdirectory may use the files beside it."""
    tree = {file.name: file for file in files}
    tree |= {file.name: file for file in (*_in_place_of_history(tree, origin), *_package_marks(tree))}
    with TemporaryFile() as plain:
        with tarfile.open(fileobj=plain, mode="w", format=tarfile.PAX_FORMAT, encoding="utf-8") as archive:
            for name in sorted(tree):
                if {"..", ".git", ""}.intersection(name.split("/")):
                    raise InputError(
                        f"{redact(str(origin.git))} holds a file named {name!r}.",
                        "Name another commit, after an @ at the end of the address.",
                    )
                _add(archive, tree[name])
        plain.seek(0)
        with path.open("wb") as output:
            _gzip_uncompressed(plain, output)


def _in_place_of_history(tree: dict[str, TreeFile], origin: Origin) -> list[TreeFile]:
    """Return files that tell setuptools-scm what it would ask git: the version, and the tracked files."""
    folder = origin.subdirectory or ""
    declared = (tree[name].content for file in _BUILD_FILES if (name := posixpath.join(folder, file)) in tree)
    if not re.search(rb"setuptools[-_]scm|use_scm_version|hatch-vcs", b"".join(declared)):
        return []
    described = origin.describe or f"0.0-1-g{str(origin.commit)[:9]}"
    archival = f"node: {origin.commit}\ndescribe-name: {described}\n".encode()
    manifest = posixpath.join(folder, "MANIFEST.in")
    return [
        TreeFile(".git_archival.txt", 0o644, archival),
        TreeFile(posixpath.join(folder, ".git_archival.txt"), 0o644, archival),
        TreeFile(manifest, 0o644, b"graft .\n" + (tree[manifest].content if manifest in tree else b"")),
    ]


def _package_marks(tree: dict[str, TreeFile]) -> list[TreeFile]:
    """Return the `__init__.py` files without which `find_packages()` would install nothing.

    Authors who use `pip install -e` do not notice the lack. The folder with most modules is the package.
    """
    modules = [name.split("/") for name in sorted(tree) if name.endswith(".py") and "/" in name]
    finds_all = "setup.py" in tree and b"find_packages()" in tree["setup.py"].content
    if not (finds_all and modules) or any(parts[1] == "__init__.py" for parts in modules):
        return []
    ((top, _),) = Counter(parts[0] for parts in modules).most_common(1)
    folders = {"/".join(parts[:end]) for parts in modules if parts[0] == top for end in range(1, len(parts))}
    names = {f"{folder}/__init__.py" for folder in folders} - tree.keys()
    return [TreeFile(name, 0o644, b"") for name in names]


def _add(archive: tarfile.TarFile, file: TreeFile) -> None:
    name = f"source/{file.name}"
    if file.mode != _LINK_MODE:
        add_bytes(archive, name, file.content, mode=0o755 if file.mode & 0o100 else 0o644, mtime=_MTIME)
        return
    link = tarfile.TarInfo(name)
    link.type, link.linkname, link.mtime = tarfile.SYMTYPE, file.content.decode(errors="replace"), _MTIME
    # Installers refuse an archive with a link that leads out of it, such as one to its author's data.
    if posixpath.normpath(posixpath.join(posixpath.dirname(name), link.linkname)).startswith("source/"):
        archive.addfile(link)


def _gzip_uncompressed(source: IO[bytes], output: IO[bytes]) -> None:
    """Write gzip without compression (RFC 1951, 1952), because zlib's output differs between its builds."""
    output.write(b"\x1f\x8b\x08\0\0\0\0\0\0\xff")
    checksum = 0
    while block := source.read(0xFFFF):
        output.write(struct.pack("<BHH", 0, len(block), len(block) ^ 0xFFFF) + block)
        checksum = zlib.crc32(block, checksum)
    output.write(struct.pack("<BHHII", 1, 0, 0xFFFF, checksum, source.tell() % 2**32))

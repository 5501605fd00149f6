"""Write tar archives, read a wheel's metadata, and build the zipapp that carries the probe."""

import io
import os
import stat
import tarfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from envbuilder.core.files import MAX_FILE_BYTES

# A name of its own, so that an envbuilder installed in the environment is neither used nor hidden.
_PROBE_PACKAGE = "envbuilder_probe"


def add_bytes(archive: tarfile.TarFile, name: str, data: bytes, *, mode: int = 0o644, mtime: int = 0) -> None:
    """Add a file that is owned by root and carries nothing of this machine."""
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = len(data), mode, mtime
    archive.addfile(member, io.BytesIO(data))


def add_file(archive: tarfile.TarFile, name: str, path: Path) -> None:
    """Add a file's content as `add_bytes` does, but streamed, since a wheel may take gigabytes."""
    member = tarfile.TarInfo(name)
    member.size = path.stat().st_size
    with path.open("rb") as stream:
        archive.addfile(member, stream)


def tar_of(files: Mapping[str, bytes]) -> bytes:
    """Return a tar archive of these files, for the engine to unpack in a container. Scripts can be run."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, data in files.items():
            add_bytes(archive, path.lstrip("/"), data, mode=0o755 if data.startswith(b"#!") else 0o644)
    return buffer.getvalue()


def stream_tar(root: Path, paths: Iterable[Path]) -> Iterator[bytes]:
    """Yield a tar archive of these files, folders and links below `root`, with their modes and no owner."""
    for path in paths:
        found, member = path.lstat(), tarfile.TarInfo(str(path.relative_to(root)))
        member.mode = stat.S_IMODE(found.st_mode)
        if stat.S_ISLNK(found.st_mode):
            member.type, member.linkname = tarfile.SYMTYPE, os.readlink(path)  # noqa: PTH115 (as it is written)
        elif stat.S_ISDIR(found.st_mode):
            member.type = tarfile.DIRTYPE
        else:
            member.size = found.st_size
        yield member.tobuf()
        if member.size:
            with path.open("rb") as content:
                yield from iter(partial(content.read, 2**20), b"")
        if padding := -member.size % tarfile.BLOCKSIZE:
            yield bytes(padding)
    yield bytes(2 * tarfile.BLOCKSIZE)


def wheel_metadata(wheel: Path | IO[bytes]) -> str:
    """Return the text of a wheel's METADATA file. Raises ValueError or BadZipFile if it has none."""
    with zipfile.ZipFile(wheel) as archive:
        # A wheel may carry other packages, with their metadata, in its subfolders.
        name = min((name for name in archive.namelist() if name.endswith(".dist-info/METADATA")), key=len)
        return archive.open(name).read(MAX_FILE_BYTES).decode(errors="replace")


def probe_archive() -> bytes:
    """Return the probe as a zipapp for Python 3.7 and later. The same sources give the same bytes."""
    members = {
        "__main__.py": f"from {_PROBE_PACKAGE}.probe.main import main\n\nmain()\n".encode(),
        f"{_PROBE_PACKAGE}/__init__.py": b"",
    }
    for path in sorted(Path(__file__).parent.parent.glob("probe/*.py")):
        members[f"{_PROBE_PACKAGE}/probe/{path.name}"] = path.read_bytes()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


@contextmanager
def probe_file() -> Iterator[str]:
    """Yield the path of a temporary copy of the probe's zipapp."""
    with TemporaryDirectory(prefix="envbuilder-") as folder:
        path = Path(folder) / "probe.pyz"
        path.write_bytes(probe_archive())
        yield str(path)

"""Unpack wheels and conda packages into the store.

A wheel is split in two. Its modules become plain files, which a folder install links. The rest, which is its
metadata, scripts and data files, becomes a small wheel: the stub. uv installs the stub, so uv writes the
scripts and removes an older version of the package, in a folder just as in an image.
"""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path

from isal import igzip_lib, isal_zlib

from envbuilder.core.errors import PIN_ANOTHER_RELEASE, UnavailableError
from envbuilder.core.files import disk_full, is_disk_full
from envbuilder.core.processes import in_parallel
from envbuilder.model.lock import CondaPackage
from envbuilder.sources.store import MODULES, Tree

# The parts of an unpacked wheel, beside MODULES.
STUB = "stub"
MODULES_RECORD = "modules.csv"  # the modules' rows of RECORD
INFO_NAME = "dist-info.txt"  # contains the name of the .dist-info folder

# micromamba reuses an unpacked package only if its recorded address matches, so all have this address.
STORE_CHANNEL = "file:///envbuilder-store/conda-forge"
DATA_LINKS = "info/data-links/"

_CHUNK_BYTES = 2**18
_OWN_THREAD_BYTES = 2**24


def unpack_wheel(wheel: Path, tree: Path) -> None:
    (tree / STUB).mkdir()
    (tree / MODULES).mkdir()
    try:
        with (
            wheel.open("rb") as file,
            zipfile.ZipFile(file) as archive,
            zipfile.ZipFile(tree / STUB / wheel.name, "w") as stub,
        ):
            _split_wheel(archive, file.fileno(), stub, tree)
    except (zipfile.BadZipFile, zlib.error, ValueError, csv.Error) as error:
        raise _unreadable(wheel, str(error)) from None


def _split_wheel(archive: zipfile.ZipFile, descriptor: int, stub: zipfile.ZipFile, tree: Path) -> None:
    members = {member.filename: member for member in archive.infolist() if not member.is_dir()}
    record = next((name for name in members if re.fullmatch(r"[^/]+\.dist-info/RECORD", name)), None)
    if record is None:
        raise ValueError("The wheel has no RECORD")
    recorded = {row[0]: row[1:] for row in csv.reader(archive.read(record).decode().splitlines()) if row}
    stub_rows, module_rows, modules = [[record, "", ""]], [], {}
    for name, member in members.items():
        if name.startswith("/") or ".." in name.split("/"):
            raise ValueError(f"{name} leads outside the package")
        place, details = re.sub(r"^[^/]+\.data/(purelib|platlib)/", "", name), recorded.get(name, ["", ""])
        if not re.match(r"[^/]+\.(data|dist-info)/", place):
            module_rows.append([place, *details])
            modules[f"{tree}/{MODULES}/{place}"] = member
        elif name != record:
            stub_rows.append([name, *details])
            plain = zipfile.ZipInfo(name)
            plain.external_attr = member.external_attr
            stub.writestr(plain, archive.read(member))
    _extract(archive, descriptor, modules)
    (tree / INFO_NAME).write_text(record.partition("/")[0])
    stub.writestr(zipfile.ZipInfo(record), _csv(stub_rows))
    (tree / MODULES_RECORD).write_text(_csv(module_rows), encoding="utf-8")


def _extract(archive: zipfile.ZipFile, descriptor: int, members: Mapping[str, zipfile.ZipInfo]) -> None:
    """Write each member to its path. Large members get threads, because the largest wheel ends last."""
    for folder in sorted({path.rpartition("/")[0] for path in members}):
        Path(folder).mkdir(parents=True, exist_ok=True)

    def write(paths: Sequence[str]) -> Exception | None:
        try:
            for path in paths:
                with open(path, "wb") as target:  # noqa: PTH123 (a Path for each is slow)
                    target.writelines(_content(archive, descriptor, members[path]))
                    if members[path].external_attr >> 16 & 0o111:
                        os.fchmod(target.fileno(), 0o755)
        except Exception as error:  # raised only after the other threads have stopped using the archive
            return error
        return None

    large = {path for path, member in members.items() if member.file_size > _OWN_THREAD_BYTES}
    batches = [[path for path in members if path not in large]]
    batches += ([path] for path in sorted(large, key=lambda path: -members[path].file_size))
    for error in filter(None, in_parallel(write, batches, min(4, os.cpu_count() or 1))):
        raise error


def _content(archive: zipfile.ZipFile, descriptor: int, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yield a member's content. Inflating is most of a first install, and ISA-L does it faster than zlib."""
    if member.compress_type != zipfile.ZIP_DEFLATED:
        with archive.open(member) as source:
            yield from iter(lambda: source.read(_CHUNK_BYTES), b"")
        return
    lengths = os.pread(descriptor, 4, member.header_offset + 26)  # of the header's name and extra field
    start = member.header_offset + 30 + sum(int.from_bytes(lengths[n : n + 2], "little") for n in (0, 2))
    inflater, end, checksum, size = igzip_lib.IgzipDecompressor(), start + member.compress_size, 0, 0
    while not inflater.eof and size <= member.file_size:
        packed = b""
        if inflater.needs_input and not (
            packed := os.pread(descriptor, min(_CHUNK_BYTES, end - start), start)
        ):
            break
        try:
            data = inflater.decompress(packed, 4 * _CHUNK_BYTES)
        except igzip_lib.IsalError as error:  # type: ignore[misc]  # its stub declares an instance
            raise ValueError(f"{member.filename}: {error}") from None
        start, checksum, size = start + len(packed), isal_zlib.crc32(data, checksum), size + len(data)
        yield data
    if (checksum, size) != (member.CRC, member.file_size):
        raise ValueError(f"{member.filename} has the wrong size or checksum")


def record_of(tree: Tree) -> str:
    """Return the path of an unpacked wheel's RECORD, relative to site-packages."""
    return f"{(tree.root / INFO_NAME).read_text()}/RECORD"


def data_files(tree: Tree) -> list[str]:
    """Return the data files of a wheel, which may go anywhere in the environment, relative to the prefix."""
    (stub_name,) = (name for name in tree.files if name.startswith(f"{STUB}/"))
    with zipfile.ZipFile(tree.root / stub_name) as stub:
        matches = (re.fullmatch(r"[^/]+\.data/data/(.+)", name) for name in stub.namelist())
        return [os.path.normpath(match[1]) for match in matches if match]


def repack_wheel(tree: Tree, wheel: Path) -> None:
    """Join an unpacked wheel's stub and modules into an uncompressed wheel that installs the same files."""
    (stub_name,) = (name for name in tree.files if name.startswith(f"{STUB}/"))
    record = record_of(tree)
    with zipfile.ZipFile(tree.root / stub_name) as stub, zipfile.ZipFile(wheel, "w") as archive:
        for name, (size, mode) in sorted(tree.files.items()):
            if name.startswith(f"{MODULES}/"):
                member = zipfile.ZipInfo(name.removeprefix(f"{MODULES}/"))
                member.external_attr, member.file_size = (mode | 0o200) << 16, size
                with (tree.root / name).open("rb") as source, archive.open(member, "w") as target:
                    shutil.copyfileobj(source, target, 2**20)
        for member in stub.infolist():
            modules = (tree.root / MODULES_RECORD).read_bytes() if member.filename == record else b""
            archive.writestr(copy(member), stub.read(member) + modules)


def _csv(rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def unpack_installer(package: Path, tree: Path) -> None:
    """Extract only the `micromamba` program from its conda package."""
    try:
        with tarfile.open(package) as archive:
            program = archive.extractfile("bin/micromamba")
            (tree / "micromamba").write_bytes(program.read() if program else b"")
    except (tarfile.TarError, KeyError) as error:
        raise _unreadable(package, str(error)) from None
    (tree / "micromamba").chmod(0o755)


def conda_folder(package: CondaPackage) -> str:
    """Return the name under which micromamba looks for a package that is unpacked already."""
    return re.sub(r"\.(conda|tar\.bz2)$", "", package.file)


def unpack_conda(package: CondaPackage, micromamba: Path, archive: Path, tree: Path) -> None:
    """Unpack a conda package in the layout of micromamba's own cache."""
    command: list[str | Path] = [micromamba, "package", "extract", "--no-rc", archive, tree]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if result.returncode:
        raise _unreadable(archive, result.stderr)
    record = json.loads((tree / "info/index.json").read_bytes()) | {
        "url": f"{STORE_CHANNEL}/{package.path}",
        "channel": "conda-forge",
        "fn": package.file,
        "sha256": package.sha256,
        "size": archive.stat().st_size,
    }
    (tree / "info/repodata_record.json").write_text(json.dumps(record))
    if not record.get("noarch"):
        _take_out_data_links(tree)


def _take_out_data_links(tree: Path) -> None:
    """Move the symbolic links in share/ to DATA_LINKS. micromamba needs seconds for the 1,000 in ncurses."""
    listing = tree / "info/paths.json"
    if not listing.is_file():
        return
    paths, kept = json.loads(listing.read_bytes()), []
    for entry in paths["paths"]:
        name = entry["_path"]
        if (
            name.startswith("share/")
            and ".." not in name
            and (tree / name).is_symlink()
            and (tree / name).is_file()
        ):
            (tree / DATA_LINKS / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(tree / name, tree / DATA_LINKS / name, follow_symlinks=False)
        else:
            kept.append(entry)
    listing.write_text(json.dumps(paths | {"paths": kept}))


def _unreadable(package: Path, reason: str) -> UnavailableError:
    if is_disk_full(reason):
        return disk_full(f"The disk is too full to unpack {package.name}.")
    return UnavailableError(
        f"{package.name} has the locked hash, but cannot be unpacked.",
        PIN_ANOTHER_RELEASE,
        cause="build-failed",
        evidence=reason.strip().splitlines()[-5:],
    )

"""Check a bundle, copy its packages into the store, and install its lock with no network."""

import hashlib
import io
import os
import re
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from envbuilder.core.documents import check_format, convert, parse_yaml
from envbuilder.core.errors import InputError
from envbuilder.core.files import MAX_FILE_BYTES
from envbuilder.core.paths import check_cache_is_writable
from envbuilder.core.progress import Progress
from envbuilder.environment.install import compiled
from envbuilder.environment.install.build import build_and_save
from envbuilder.environment.install.fetch import downloads_of, file_name_of
from envbuilder.environment.install.installation import Destination, Installation
from envbuilder.environment.render.steps import wheel_builds
from envbuilder.model import bundle as parts
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import parse_lock
from envbuilder.model.request import Request
from envbuilder.resolve.update import LockMode, LockUpdate, bundled_lock
from envbuilder.sources import local_package, store
from envbuilder.workspace import Workspace

_COMPILED = re.compile(r"compiled/([0-9a-f]{64})/(\w[\w.+!-]{0,200}\.whl)", re.ASCII)
_AGAIN = "Copy the bundle again, or make a new one with `envbuilder export bundle`. Nothing was installed."


def build_bundle(
    path: Path, request: Request, mode: LockMode, destination: Destination, workspace: Workspace
) -> tuple[LockUpdate, Installation]:
    """Build the bundle's lock as `build` does, with no network. Return the lock and the result."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a long name)
        raise InputError(f"The bundle {path} is not a file.", "Name the .tar that `export bundle` wrote.")
    with _SmallReads(io.FileIO(path)) as stream:
        if not parts.is_bundle(path):
            fix = "Name the .tar that `envbuilder export bundle` wrote. If it was compressed, decompress it."
            raise _damaged(path, f"it does not start with {parts.MANIFEST}", fix)
        bundle = _Bundle(path, stream)
        update = bundled_lock(bundle.lock, request, mode, workspace)
        with bundle.imported(update.lock, destination.prefix, workspace.progress) as base:
            base_archive = base if update.lock.base == bundle.lock.base else None
            offline = replace(destination, is_offline=True, base_archive=base_archive)
            return update, build_and_save(update, offline, workspace)


class _Bundle:
    """An open bundle that lists exactly the files of its lock. `imported` checks their contents."""

    def __init__(self, path: Path, stream: IO[bytes]) -> None:
        self._path, self._stream = path, stream
        try:
            self._members = self._list()
        except (tarfile.TarError, ValueError, RecursionError) as error:
            raise _damaged(path, f"it was cut short or altered ({error})") from None
        self._copy(parts.LOCK, text := io.BytesIO())
        self.lock = parse_lock(text.getvalue().decode(errors="replace"), f"The lock in {path}")
        self._check_against_lock()

    @contextmanager
    def imported(self, lock: Lock, prefix: Path | None, progress: Progress) -> Iterator[Path | None]:
        """Check every hash, and only then fill the store. Yield the base image's archive, if there is one.

        A compiled wheel is imported only if an install of `lock` into `prefix` would use it.
        """
        check_cache_is_writable()
        size = sum(member.size for member in self._members.values())
        progress.step(f"Checking the {len(self._members)} files of {self._path} ({size / 1e6:,.0f} MB)")
        with store.in_use(), store.draft_folder() as draft:
            for name in self._members:
                progress.detail(name.rpartition("/")[2])
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                with (draft / name).open("wb") as output:
                    self._copy(name, output)
            sources = {parts.sources_name(package): package for package in self.lock.local.packages}
            for name, package in sources.items():
                if not local_package.is_archive_of(draft / name, package):
                    raise _damaged(self._path, f"its copy of {package.path} differs from the lock's")

            for name, package in sources.items():
                local_package.keep_bundled(draft / name, package)
            for name in downloads_of(self.lock):
                (store.store_dir() / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).replace(store.store_dir() / name)
            for wheel_build in wheel_builds(lock):
                for key in compiled.cache_keys(lock, wheel_build, prefix):
                    if (draft / "compiled" / key).is_dir():
                        compiled.store_bundled_wheel(key, draft / "compiled" / key)
            yield draft / parts.BASE if parts.BASE in self._members else None

    def _list(self) -> dict[str, tarfile.TarInfo]:
        """Read the manifest and the headers. tarfile extracts nothing, so no name or link is followed."""
        with tarfile.open(fileobj=self._stream, mode="r:") as archive:
            self._entries = self._read_manifest(archive)
            members: dict[str, tarfile.TarInfo] = {}
            while member := archive.next():
                if not member.isreg() or member.issparse():
                    raise _damaged(self._path, f"{member.name!r:.200} is not a plain file")
                if member.name in members or member.name not in self._entries:
                    raise _damaged(self._path, f"{member.name!r:.200} was added to it")
                members[member.name] = member
            # tarfile stops silently at a damaged header or where the file ends, so check the end marker.
            self._stream.seek(archive.offset)
            if self._stream.read(2 * tarfile.BLOCKSIZE) != bytes(2 * tarfile.BLOCKSIZE):
                raise tarfile.ReadError("its end is missing")
        for name in (parts.LOCK, *self._entries):
            if name not in members:
                raise _damaged(self._path, f"{name!r:.200} is missing")
            if members[name].size != self._entries[name].size:
                raise _damaged(self._path, f"{name!r:.200} has another size than it was packed with")
        if members[parts.LOCK].size > MAX_FILE_BYTES:
            raise _damaged(self._path, "its lock is too large")
        return members

    def _read_manifest(self, archive: tarfile.TarFile) -> dict[str, parts.Entry]:
        origin, first = f"The manifest of {self._path}", archive.next()
        if not (first and first.isreg() and first.size <= MAX_FILE_BYTES):
            raise _damaged(self._path, "its manifest is not a small, plain file")
        self._stream.seek(first.offset_data)
        try:
            data = parse_yaml(self._stream.read(first.size).decode(), origin)
        except InputError:
            raise _damaged(self._path, "its manifest cannot be read") from None
        check_format(data, parts.FORMAT, origin)
        return convert(data, parts.Manifest, origin, _AGAIN).files

    def _check_against_lock(self) -> None:
        """Raise unless the file names are those that the lock implies. They are later used as paths."""
        downloads = downloads_of(self.lock)
        needed = {parts.LOCK, *downloads, *map(parts.sources_name, self.lock.local.packages)}
        if missing := needed - self._entries.keys():
            raise _damaged(self._path, f"its lock needs {min(missing)}, which is missing")
        for name, entry in self._entries.items():
            if name not in needed and name != parts.BASE and not _COMPILED.fullmatch(name):
                raise _damaged(self._path, f"{name!r:.200} does not belong to the bundle's lock")
            if name in downloads and entry.sha256 != downloads[name].sha256:
                raise _damaged(self._path, f"{file_name_of(downloads[name])} is not the locked file")

    def _copy(self, name: str, output: IO[bytes]) -> None:
        member, digest = self._members[name], hashlib.sha256()
        self._stream.seek(member.offset_data)
        left = member.size
        while chunk := self._stream.read(min(left, 2**20)):
            digest.update(chunk)
            output.write(chunk)
            left -= len(chunk)
        if digest.hexdigest() != self._entries[name].sha256:
            raise _damaged(
                self._path, f"{name.rpartition('/')[2]} has another SHA-256 than the manifest lists"
            )


class _SmallReads(io.BufferedReader):
    """A file that refuses large reads. tarfile would read an extended header of any size into memory."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or not 0 <= size <= MAX_FILE_BYTES:
            raise tarfile.ReadError("a header is too large")
        return super().read(size)


def _damaged(path: Path, reason: str, fix: str = _AGAIN) -> InputError:
    return InputError(f"{path} is not a valid bundle: {reason}.", fix, cause="bundle-damaged")

"""Write a lock and all that it needs as one file, and install from such a file with no network."""

import hashlib
import io
import os
import re
import shlex
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec
from msgspec.structs import replace

from envbuilder.core.amounts import in_bytes
from envbuilder.core.archives import add_bytes, add_file
from envbuilder.core.documents import check_format, convert, parse_yaml
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.files import MAX_FILE_BYTES, check_writable, file_sha256, write_error
from envbuilder.core.findings import Finding
from envbuilder.core.paths import check_cache_is_writable
from envbuilder.core.progress import Progress
from envbuilder.engine import base_image
from envbuilder.engine.client import engine_errors
from envbuilder.engine.emulation import runs_containers_for
from envbuilder.environment.install import compiled
from envbuilder.environment.install.build import build_and_save
from envbuilder.environment.install.fetch import Fetcher, downloads_of, file_name_of
from envbuilder.environment.install.installation import Destination, Installation
from envbuilder.environment.render.steps import wheel_builds
from envbuilder.exporting.options import Export, ExportOptions, chosen_lock
from envbuilder.model import bundle as parts
from envbuilder.model.lock import LocalPackage, Lock
from envbuilder.model.lockfile import format_lock, parse_lock
from envbuilder.model.request import Request
from envbuilder.resolve.mode import LockMode
from envbuilder.resolve.update import LockUpdate, bundled_lock
from envbuilder.sources import local_package, store
from envbuilder.workspace import Workspace

BUNDLE = "envbuilder-bundle.tar"


def export_bundle(options: ExportOptions) -> tuple[Path, Export]:
    """Write the bundle into the folder `out`, or as `out` if that ends in .tar. Return its path too."""
    lock, out, progress = chosen_lock(options), options.out, options.workspace.progress
    path = out if out.suffix == ".tar" and not out.is_dir() else out / BUNDLE
    _check_output_path(path, progress)
    with store.in_use(), store.draft_folder() as draft:
        (draft / parts.LOCK).write_text(format_lock(lock), encoding="utf-8")
        files = {parts.LOCK: draft / parts.LOCK}
        for package in lock.local.packages:
            files[parts.sources_name(package)] = _local_archive(package)
        lacks_base = _save_base(lock, draft / parts.BASE, options)
        files |= {} if lacks_base else {parts.BASE: draft / parts.BASE}
        wheels, unbuilt = _compiled_wheels(lock, options.prefix)
        hashes = {name: file_sha256(file) for name, file in (files | wheels).items()}

        downloads = downloads_of(lock)
        progress.step(f"Gathering {len(downloads)} packages")
        paths = Fetcher(lock, options.workspace).files(list(downloads.values()))
        hashes |= {name: package.sha256 for name, package in downloads.items()}
        _write(path, files | wheels | dict(zip(downloads, paths, strict=True)), hashes, progress)
    command = f"envbuilder build --bundle {shlex.quote(path.name)}"
    return path, Export(
        files={},
        next_steps=[f"{command} --prefix DIR" if lacks_base else f"{command}    # or with --prefix DIR"],
        findings=tuple(filter(None, (lacks_base, unbuilt))),
    )


def _local_archive(package: LocalPackage) -> Path:
    """Return the archive of a local package, which the other machine will compare with the lock's hash."""
    archive = local_package.pack(package)
    if not local_package.is_archive_of(archive, package):
        raise InputError(
            f"The lock's hash of {package.path} includes private files, which must not go into a bundle.",
            "Run `envbuilder lock`, and export again.",
            cause="sources-changed",
        )
    return archive


def _check_output_path(path: Path, progress: Progress) -> None:
    """Raise if the bundle would overwrite anything but an earlier bundle. Call this before the slow work."""
    if path.parent.exists() and not path.parent.is_dir():
        raise InputError(f"{path.parent} is not a folder.", "Give --out a folder, or NAME.tar.")
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_file() or not parts.is_bundle(path):
        raise InputError(
            f"Will not overwrite {path}: it is not a bundle.",
            "Move it away, or choose another place with --out.",
        )
    check_writable(path)
    progress.step(f"Replacing the earlier bundle {path}, once the new one is complete")


def _save_base(lock: Lock, path: Path, options: ExportOptions) -> Finding | None:
    """Save the lock's base image. If that is not possible, return a warning."""

    def without(reason: str) -> Finding:
        return Finding(
            "base-unavailable",
            f"The bundle has no base image, because {reason}.",
            "On the other machine, install with --prefix, or name one of its images with --base. To include "
            f"a base image, run `envbuilder build` and export again, with an {lock.platform.title} engine.",
            severity="warning",
        )

    if lock.base is None:
        return without("the lock names none")
    if options.prefix:
        return without("it is made from a folder install")
    try:
        client = options.workspace.engine
    except UnavailableError:
        return without("no engine answers")
    with engine_errors():
        if not runs_containers_for(client, lock.platform):
            return without("the engine runs on another kind of processor")
        base_image.save(client, lock.base, path, options.workspace.progress, lock.platform)
    return None


def _compiled_wheels(lock: Lock, prefix: Path | None) -> tuple[dict[str, Path], Finding | None]:
    """Return the wheels that were built here, for images and for folders, and a note that names the rest."""
    wheels, unbuilt = {}, []
    for build in wheel_builds(lock):
        found = (compiled.find_wheel(lock, build, place) for place in (None, prefix or Path()))
        # Skip a build that also wrote files into its environment. It works only in that folder.
        trees = [tree for tree in found if tree and len(tree.files) + len(tree.links) == 1]
        for tree in trees:
            wheel = compiled.wheel_in(tree)
            wheels[f"compiled/{tree.key}/{wheel.name}"] = wheel
        unbuilt += [] if trees else [build.title]
    note = Finding(
        "compiled-at-build-time",
        "The other machine has to compile some packages. The bundle has their source code and build tools.",
        "To put their wheels into the bundle, run `envbuilder build` before the export.",
        tuple(unbuilt),
        "note",
    )
    return wheels, note if unbuilt else None


def _write(path: Path, files: dict[str, Path], hashes: dict[str, str], progress: Progress) -> None:
    """Write the bundle to a temporary file and rename it, so that a failure leaves no partial bundle."""
    entries = {name: parts.Entry(file.stat().st_size, hashes[name]) for name, file in files.items()}
    manifest = msgspec.json.format(msgspec.json.encode(parts.Manifest(parts.FORMAT, entries)))
    progress.step(f"Writing {path} ({in_bytes(sum(entry.size for entry in entries.values()))})")
    draft = path.with_name(f".envbuilder-{os.urandom(4).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with tarfile.open(draft, "x") as archive:
                add_bytes(archive, parts.MANIFEST, manifest)
                for name, file in files.items():
                    add_file(archive, name, file)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise write_error(path, error) from None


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
        progress.step(f"Checking the {len(self._members)} files of {self._path} ({in_bytes(size)})")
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

"""The store: every download, unpacked package and compiled wheel, kept once under its hash.

files/SHA256/NAME         a downloaded file, unchanged
unpacked/SHA256/tree/     a wheel or a conda package, unpacked; folder installs are made from its files
compiled/KEY/tree/        a wheel that was built here; the key covers its source code and its toolchain
scans/KEY.json            the GPU code that was found in a wheel; the key starts with its SHA256
drafts/                   temporary folders, which are renamed to become entries
"""

import hashlib
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Literal

import msgspec

from envbuilder.core.files import file_sha256, write_atomically
from envbuilder.core.paths import cache_folder
from envbuilder.core.system import IS_WINDOWS

if not IS_WINDOWS:  # `plan` and `diagnose` import this module there, and take no lock
    import fcntl

Kind = Literal["unpacked", "compiled"]

MODULES = "modules"  # the folder of an unpacked wheel that has its modules as plain files


class _Manifest(msgspec.Struct, frozen=True):
    """The files of an entry when it was stored. An edit changes a file's time, so no hashing is needed."""

    mtime: int
    folders: list[str]  # parents first
    files: dict[str, tuple[int, int]]  # size and mode
    links: dict[str, str]


class Tree(_Manifest, frozen=True):
    """An undamaged entry of the store. Its files are below `root`, and are read-only."""

    root: Path

    @property
    def key(self) -> str:
        return self.root.parent.name


def store_dir() -> Path:
    return cache_folder("store")


def has_file(sha256: str) -> bool:
    """Return whether the store has this download. Its content is not checked."""
    return any((store_dir() / "files" / sha256).glob("*"))


def has_package(sha256: str) -> bool:
    """Return whether the store has this package, packed or unpacked. Its content is not checked."""
    return has_file(sha256) or (store_dir() / "unpacked" / sha256).is_dir()


def stored_file(sha256: str) -> Path | None:
    """Return the download with this hash. A file whose content has another hash is removed."""
    for path in (store_dir() / "files" / sha256).glob("*"):
        if file_sha256(path) == sha256:
            return path
        path.unlink(missing_ok=True)
    return None


def keep_file(draft: Path, sha256: str) -> None:
    """Move a download with this hash from a draft folder into the store."""
    (folder := store_dir() / "files" / sha256).mkdir(parents=True, exist_ok=True)
    draft.replace(folder / draft.name)


def find_tree(kind: Kind, key: str) -> Tree | None:
    """Return an entry, unless it is absent or one of its files has been changed or removed."""
    entry = store_dir() / kind / key
    root = f"{entry}/tree"
    try:
        manifest = msgspec.json.decode((entry / "manifest.json").read_bytes(), type=_Manifest)
        for name, (size, mode) in manifest.files.items():
            found = os.lstat(f"{root}/{name}")
            if (found.st_size, found.st_mtime) != (size, manifest.mtime) or not stat.S_ISREG(found.st_mode):
                return None
            if found.st_mode != mode:  # changed by `chmod -R` in a folder that has a hard link to it
                Path(root, name).chmod(stat.S_IMODE(mode))
        if any(Path(root, name).readlink() != Path(target) for name, target in manifest.links.items()):
            return None
    except (OSError, ValueError, msgspec.DecodeError):
        return None
    return Tree(manifest.mtime, manifest.folders, manifest.files, manifest.links, Path(root))


def obtain_tree(kind: Kind, key: str, fill: Callable[[Path], object]) -> Tree:
    """Return an entry. If it is absent or damaged, `fill` first writes its files into a new folder.

    Of several processes that want one entry, one fills it and the others wait.
    """
    entry = store_dir() / kind / key
    entry.parent.mkdir(parents=True, exist_ok=True)
    with locked(store_dir() / "locks" / key):
        if tree := find_tree(kind, key):
            return tree
        with draft_folder() as draft:
            (draft / "new/tree").mkdir(parents=True)
            (draft / "new/manifest.json").touch()
            fill(draft / "new/tree")
            manifest = _seal(draft / "new/tree")
            # Opening the existing file fails if `in_use` removed the draft meanwhile. It is then incomplete.
            with (draft / "new/manifest.json").open("r+b") as output:
                output.write(msgspec.json.encode(manifest))
            if tree := find_tree(kind, key):  # on a file system without locks
                return tree
            discard_tree(kind, key)
            (draft / "new").rename(entry)
    return Tree(manifest.mtime, manifest.folders, manifest.files, manifest.links, entry / "tree")


def record_use(prefix: Path, keys: Iterable[str]) -> None:
    """Record which entries a folder was installed from. `clean --unused` keeps those entries."""
    name = hashlib.sha256(bytes(prefix)).hexdigest()
    write_atomically(
        cache_folder("built") / f"{name}.uses", msgspec.msgpack.encode((bytes(prefix), list(keys)))
    )


def recorded_uses() -> Iterator[tuple[Path, list[str]]]:
    """Yield each folder that `record_use` has recorded, with its keys. The folder may no longer exist."""
    for path in cache_folder("built").glob("*.uses"):
        with suppress(OSError, msgspec.DecodeError):
            prefix, keys = msgspec.msgpack.decode(path.read_bytes(), type=tuple[bytes, list[str]])
            yield Path(os.fsdecode(prefix)), keys


def discard_tree(kind: Kind, key: str) -> None:
    """Remove an entry in one step. Folders that link to its files keep them."""
    with draft_folder() as draft, suppress(FileNotFoundError):
        (store_dir() / kind / key).rename(draft / "old")


@contextmanager
def draft_folder() -> Iterator[Path]:
    """Yield a temporary folder on the store's file system."""
    drafts = store_dir() / "drafts"
    drafts.mkdir(parents=True, exist_ok=True)
    folder = Path(mkdtemp(dir=drafts))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def in_use() -> Iterator[None]:
    """Stop `clean` from changing the store. The last process to finish removes leftover drafts."""
    try:
        with locked(_usage_lock(), fcntl.LOCK_SH):
            yield
    finally:
        with suppress(OSError), unused() as is_certain:
            for draft in list(store_dir().glob("drafts/*")) if is_certain else ():
                # Renamed first, because a thread of a failed install may still be writing to it.
                shutil.rmtree(draft.rename(f"{draft}-swept"), ignore_errors=True)


def unused() -> AbstractContextManager[bool]:
    """Lock the store for this process alone. Raise BlockingIOError if another process is using it."""
    return locked(_usage_lock(), fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def locked(path: Path, operation: int | None = None) -> Iterator[bool]:
    """Hold a lock on a folder, or on a file that is made for it. Yield whether locks work there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o666)
    try:
        try:
            fcntl.flock(descriptor, operation or fcntl.LOCK_EX)
        except BlockingIOError:
            raise
        except OSError:  # some cluster file systems have no locks
            yield False
        else:
            yield True
    finally:
        os.close(descriptor)


def unique_time() -> int:
    """Return a recent second in the past that no earlier call has returned.

    Python takes bytecode as valid if its source file has the same size and time. Managed environments share
    their bytecode, so two versions of a file must never have the same time.
    """
    (folder := store_dir() / "locks").mkdir(parents=True, exist_ok=True)
    second = int(time.time()) - 2
    while True:
        with suppress(FileExistsError):
            (folder / f"time-{second}").touch(exist_ok=False)
            return second
        second -= 1


def _usage_lock() -> Path:
    return store_dir().with_suffix(".lock")  # outside the store, so that `clean` does not remove it


def _seal(root: Path) -> _Manifest:
    """Make the files read-only, and give them a time in the past, so that any later write shows."""
    manifest = _Manifest(unique_time(), [], {}, {})
    pending = [""]
    for folder in pending:
        for entry in list(os.scandir(root / folder)):
            name, found = folder + entry.name, entry.stat(follow_symlinks=False)
            if entry.is_symlink():
                manifest.links[name] = os.readlink(entry)  # noqa: PTH115 (Path would rewrite the target)
            elif entry.is_dir():
                Path(entry).chmod(0o755)
                manifest.folders.append(name)
                pending.append(f"{name}/")
            else:
                mode = 0o555 if found.st_mode & 0o111 else 0o444
                Path(entry).chmod(mode)
                os.utime(entry, (manifest.mtime, manifest.mtime))
                manifest.files[name] = (found.st_size, stat.S_IFREG | mode)
    return manifest

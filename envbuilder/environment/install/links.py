"""Put the store's files into a folder, as reflinks, hard links or copies.

A folder install gets reflinks where the file system has them. Elsewhere only large binary files are hard
links, because a hard link has one content and one mode in all folders, and users edit the other files.
"""

import errno
import fcntl
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from envbuilder.sources.store import Tree

Link = Callable[[str, str], None]

_FICLONE = 0x40049409  # linux/fs.h

# In a PyTorch environment, files of this size hold 95% of the bytes and are under 1% of the files.
LARGE_BYTES = 2**20
_SAMPLE_BYTES = 8000  # as git does, a file counts as binary if its first bytes contain a NUL


def reflink(source: str, target: str) -> None:
    with Path(source).open("rb") as original, Path(target).open("xb") as clone:
        fcntl.ioctl(clone, _FICLONE, original.fileno())
        os.fchmod(clone.fileno(), os.fstat(original.fileno()).st_mode | 0o200)


def hard_link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError as error:
        if error.errno != errno.EMLINK:
            raise
        copy(source, target)


def copy(source: str, target: str) -> None:
    """Write a new, writable file with the source's content, mode and time. Descriptors make this faster."""
    original = os.open(source, os.O_RDONLY)
    try:
        found = os.fstat(original)
        # Never write into an existing file, which may be a hard link to the store.
        duplicate = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            try:
                while os.sendfile(duplicate, original, None, 2**30):
                    pass
            except OSError:  # some file systems lack sendfile; any other error is raised again here
                shutil.copyfile(source, target)
            os.fchmod(duplicate, stat.S_IMODE(found.st_mode) | 0o200)
            os.utime(duplicate, ns=(found.st_atime_ns, found.st_mtime_ns))
        finally:
            os.close(duplicate)
    finally:
        os.close(original)


def is_large_binary(path: str) -> bool:
    if os.lstat(path).st_size < LARGE_BYTES:
        return False
    with Path(path).open("rb") as file:
        return b"\0" in file.read(_SAMPLE_BYTES)


def hard_link_if_large_binary(source: str, target: str) -> None:
    """Link a large binary file and copy any other. Editing a hard link would change it in every folder."""
    (hard_link if is_large_binary(source) else copy)(source, target)


def unshare(path: Path) -> None:
    """Replace a hard link by a copy, in one step."""
    draft = path.with_name(".envbuilder-copy")
    draft.unlink(missing_ok=True)
    try:
        copy(str(path), str(draft))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def best_link(stored: Path, folder: Path, choices: Iterable[Link] = (reflink, hard_link)) -> Link:
    """Return the first of the choices that works from a stored file into the folder, or else `copy`."""
    trial = folder / "link-trial"
    for link in choices:
        try:
            with suppress(OSError):
                link(str(stored), str(trial))
                return link
        finally:
            trial.unlink(missing_ok=True)
    return copy


def link_tree(tree: Tree, part: str, destination: Path, link: Link) -> None:
    """Link the tree's files below `part` into the destination. `part` is empty or ends in a slash."""
    source, start = f"{tree.root}/", len(part)
    destination.mkdir(parents=True, exist_ok=True)
    for name in names_below(tree.folders, part):
        with suppress(FileExistsError):
            os.mkdir(f"{destination}/{name}", 0o755)  # noqa: PTH102 (a Path for each would double the time)
    for name in (name for name in (*tree.files, *tree.links) if name.startswith(part)):
        make, origin = (os.symlink, tree.links[name]) if name in tree.links else (link, source + name)
        target = f"{destination}/{name[start:]}"
        try:
            make(origin, target)
        except FileExistsError:  # packages may overwrite each other's files
            Path(target).unlink()
            make(origin, target)


def names_below(names: Iterable[str], part: str) -> list[str]:
    return [name.removeprefix(part) for name in names if name.startswith(part)]


@contextmanager
def unshared(files: Iterable[Path], scratch: Path) -> Iterator[None]:
    """Replace hard links by copies during the block. Afterwards, link the unchanged files again.

    Read-only modes do not stop root, so only a copy protects the store from a script that edits a file.
    """
    scratch.mkdir()
    copies = {}
    for number, path in enumerate(files):
        if path.is_file() and not path.is_symlink() and path.stat().st_nlink > 1:
            shared = path.rename(scratch / str(number))
            copy(str(shared), str(path))
            copies[path] = shared, _signature(path)
    yield
    for path, (shared, signature) in copies.items():
        with suppress(FileNotFoundError, NotADirectoryError):
            if _signature(path) == signature:
                shared.replace(path)
    shutil.rmtree(scratch)


def _signature(path: Path) -> tuple[int, ...]:
    found = path.lstat()
    return found.st_ino, found.st_size, found.st_mode, found.st_mtime_ns, found.st_ctime_ns

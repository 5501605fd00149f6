"""List the files of a managed environment, make them read-only, and share them with the next environment.

Two managed environments differ in their paths, which have one length. So nearly every file of one can be a
hard link to the other's. The few that contain the path are copied with the other path in its place.
"""

import base64
import os
import stat
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path

import msgspec

from envbuilder.environment.install import links, ownership

_MOST_WORKERS = 4
_MOST_LINKS = 40  # as in Linux, where a longer chain counts as a loop


class File(msgspec.Struct, frozen=True, array_like=True, gc=False):
    size: int
    mtime: int
    mode: int


class Listing(msgspec.Struct):
    """The entries of a managed environment, by their paths relative to it."""

    folders: list[str] = []  # parents first
    files: dict[str, File] = {}
    links: dict[str, str] = {}
    with_prefix: dict[str, bytes] = {}  # the files that contain the environment's path, and their SHA-256
    records: dict[str, list[str]] = {}  # the files that have such a file's hash, and which ones they have

    def without(self, names: Collection[str]) -> "Listing":
        """Return the listing less these files and links, and less the folders that held only those."""
        files = {name: file for name, file in self.files.items() if name not in names}
        symbolic = {name: target for name, target in self.links.items() if name not in names}
        emptied = _folders_of(names)
        if emptied:
            emptied -= _folders_of([*files, *symbolic, *(f"{f}/" for f in self.folders if f not in emptied)])
        return Listing(
            [folder for folder in self.folders if folder not in emptied],
            files,
            symbolic,
            {name: digest for name, digest in self.with_prefix.items() if name not in names},
            {record: listed for record, listed in self.records.items() if record not in names},
        )

    def add(self, prefix: Path, names: Iterable[str], compiled: Collection[str], mtime: int) -> None:
        """Add these files and links, and make the files read-only.

        A hard link to the store is read-only already, and lacks the path unless it was `compiled` here.
        Every other file gets the time `mtime`, by which Python tells whether its bytecode is still valid.
        """
        names, path_bytes = sorted(names), bytes(prefix)
        self.folders = sorted({*self.folders, *_folders_of(names)})
        for name in names:
            path = f"{prefix}/{name}"
            found = os.lstat(path)
            if stat.S_ISLNK(found.st_mode):
                self.links[name] = os.readlink(path)  # noqa: PTH115 (Path would rewrite the target)
                continue
            is_own, mode = found.st_nlink == 1, 0o555 if found.st_mode & 0o111 else 0o444
            if stat.S_IMODE(found.st_mode) != mode:
                Path(path).chmod(mode)
            if is_own:
                os.utime(path, (mtime, mtime))
            if (is_own or name in compiled) and path_bytes in (content := Path(path).read_bytes()):
                self.with_prefix[name] = sha256(content).digest()
            self.files[name] = File(found.st_size, mtime if is_own else int(found.st_mtime), mode)

    def add_records(self, records: Mapping[str, Iterable[str]]) -> None:
        """Note which of these records list a file that contains the path. `verify` compares their hashes."""
        for record, names in records.items():
            # For a link, conda records the hash of the file that it leads to, even in another package.
            if listed := (set(map(self._followed, names)) & self.with_prefix.keys()) - {record}:
                self.records[record] = sorted(listed)

    def _followed(self, name: str) -> str:
        for _ in range(_MOST_LINKS):
            if name not in self.links:
                break
            name = os.path.normpath(f"./{name}/../{self.links[name]}")
        return name

    def same_as(self, other: "Listing") -> set[str]:
        """Return the entries that another environment has too. A file's time tells its version."""
        files = (name for name, file in self.files.items() if other.files.get(name) == file)
        return {*files, *(name for name, target in self.links.items() if other.links.get(name) == target)}

    def modes(self) -> bytes:
        """Return what dockerfiles/list-modes.sh would print for the installed packages' files."""
        programs = {name: "" for name, file in self.files.items() if file.mode & 0o100}
        rows = (os.fsencode(f"{name}\t{target}\0") for name, target in (programs | self.links).items())
        return b"".join(sorted(row for row in rows if not row.startswith(b"envbuilder/")))


class Damaged(Exception):
    """A file of the environment to be shared is no longer as it was listed."""


def list_tree(prefix: Path) -> tuple[list[str], list[str]]:
    """Return the folders of an environment, and then its files and links."""
    folders, names = [""], list[str]()
    for folder in folders:
        for entry in os.scandir(f"{prefix}/{folder}"):
            name = f"{folder}/{entry.name}" if folder else entry.name
            (folders if entry.is_dir(follow_symlinks=False) else names).append(name)
    return folders[1:], names


def make_folders_read_only(prefix: Path, listing: Listing) -> None:
    for folder in (*listing.folders, "."):
        os.chmod(f"{prefix}/{folder}", 0o555)  # noqa: PTH101 (a Path for each is slow)


@contextmanager
def sharing(source: Path, target: Path, listing: Listing, link: links.Link, mtime: int) -> Iterator[None]:
    """Give `target` the listed entries of the environment `source`, and update the listing for `target`.

    The links are made while the block runs. Processes make them, because threads would wait for each other.
    """
    for folder in listing.folders:
        os.mkdir(f"{target}/{folder}", 0o755)  # noqa: PTH102 (a Path for each is slow)
    rewritten = listing.with_prefix.keys() | listing.records.keys()
    names = [name for name in listing.files if name not in rewritten]
    workers: list[tuple[int, list[str]]] = []

    def link_all(some: Iterable[str]) -> None:
        for name in some:
            link(_checked(f"{source}/{name}", listing.files[name]), f"{target}/{name}")

    try:
        size = len(names) // min(len(os.sched_getaffinity(0)), _MOST_WORKERS) + 1
        for batch in (names[start : start + size] for start in range(0, len(names), size)):
            workers.append((_in_fork(partial(link_all, batch)), batch))
        yield
        _rewrite(source, target, listing, sorted(rewritten, key=listing.records.__contains__), mtime)
    finally:
        failed = [batch for worker, batch in workers if os.waitpid(worker, 0)[1]]
    for batch in failed:  # to get the error, or to finish the work of a process that was killed
        for name in batch:
            (target / name).unlink(missing_ok=True)
        link_all(batch)


def _in_fork(work: Callable[[], None]) -> int:
    """Start the work in a new process, and return its id. It keeps this process's locks until it ends."""
    with warnings.catch_warnings():  # the work takes no lock that another thread may hold
        warnings.simplefilter("ignore", DeprecationWarning)
        worker = os.fork()
    if worker == 0:
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return worker


def _rewrite(source: Path, target: Path, listing: Listing, names: Iterable[str], mtime: int) -> None:
    """Copy the symbolic links and these files with the new path. Records must come after the other files."""
    for name, destination in listing.links.items():
        destination = listing.links[name] = destination.replace(str(source), str(target))
        os.symlink(destination, f"{target}/{name}")  # noqa: PTH211 (a Path for each is slow)
    old_hashes = dict(listing.with_prefix)
    for name in names:
        file, spell = listing.files[name], partial(_as_recorded, name)
        content = Path(_checked(f"{source}/{name}", file)).read_bytes().replace(bytes(source), bytes(target))
        for listed in listing.records.get(name, ()):
            content = content.replace(spell(old_hashes[listed]), spell(listing.with_prefix[listed]))
        (path := target / name).write_bytes(content)
        path.chmod(file.mode)
        os.utime(path, (mtime, mtime))
        listing.files[name] = File(file.size, mtime, file.mode)
        if name in old_hashes:
            listing.with_prefix[name] = sha256(content).digest()


def _checked(path: str, file: File) -> str:
    try:
        found = os.lstat(path)
    except FileNotFoundError:
        raise Damaged(path) from None
    if found.st_mtime != file.mtime or found.st_size != file.size or found.st_mode & 0o777 != file.mode:
        raise Damaged(path)
    return path


def _as_recorded(record: str, digest: bytes) -> bytes:
    """Return a hash as this record spells it: a wheel's RECORD in base 64, any other in hexadecimal."""
    is_hexadecimal = record.startswith("conda-meta/") or record == ownership.MANIFEST
    return digest.hex().encode() if is_hexadecimal else base64.urlsafe_b64encode(digest).rstrip(b"=")


def _folders_of(names: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for folder in {name.rpartition("/")[0] for name in names}:
        while folder and folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    return folders

"""Tell the files that envbuilder installed in a folder from the user's files, and move or remove them."""

import csv
import errno
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from packaging.utils import canonicalize_name

from envbuilder.environment.install.unpack import STORE_CHANNEL
from envbuilder.model import layout
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import read_lock
from envbuilder.model.migrations import first_release_journal

# The work folder, which has the steps' files. A prefix that contains it has an unfinished install.
WORK = ".envbuilder-installing"

# Lists the files that an install wrote. Packages' records omit those of scripts and of a killed step.
JOURNAL = "envbuilder/written"

# Describes each file as it was when the install ended. Folders of release 0.1 lack it.
MANIFEST = "envbuilder/manifest"

GENERATED = (layout.CUDA_HOME, layout.GPU_LIBRARIES, "debian-nvcc")
# A file that appears here while a script runs belongs to the install. Any other may be the user's.
STANDARD = (*GENERATED, "bin", "etc", "include", "lib", "libexec", "share", "targets")


def site_packages(lock: Lock) -> str:
    return f"lib/python{lock.stack.python.major}.{lock.stack.python.minor}/site-packages"


def add_to_journal(prefix: Path, names: Iterable[str]) -> None:
    """Add files to the journal of the running install. If possible, call this before writing the files."""
    path = prefix / WORK / JOURNAL
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as journal:
        journal.write(os.fsencode("".join(f"{name}\0" for name in names)))


@contextmanager
def journaling_new_files(prefix: Path, roots: Iterable[str]) -> Iterator[set[str]]:
    """Journal the files that the block adds below these roots. The yielded set is filled after the block."""
    before, added = set(files_below(prefix, roots)), set[str]()
    try:
        yield added
    finally:
        added.update(set(files_below(prefix, roots)) - before)
        with suppress(OSError):  # on a full disk, the block's own error is more useful
            add_to_journal(prefix, added)


def files_below(prefix: Path, roots: Iterable[str]) -> Iterator[str]:
    """Yield files and links, relative to the prefix. Links are not followed."""
    pending = []
    for root in roots:
        if (prefix / root).is_symlink() or (prefix / root).is_file():
            yield root
        elif (prefix / root).is_dir():
            pending.append(root)
    for folder in pending:
        for entry in os.scandir(f"{prefix}/{folder}"):
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{folder}/{entry.name}")
            else:
                yield f"{folder}/{entry.name}"


def top_level_names(prefix: Path) -> list[str]:
    """Return the entries of the folder that the running install has written into."""
    names = {
        name.partition("/")[0] for name in os.fsdecode((prefix / WORK / JOURNAL).read_bytes()).split("\0")
    }
    return sorted(name for name in names if name and os.path.lexists(prefix / name))


def installed_files(prefix: Path) -> set[str]:
    """Return the files that envbuilder installed. Packages that the user added are not included."""
    names = {layout.ENTER, layout.LOCK, layout.MODES, JOURNAL, MANIFEST, f"{layout.RECIPE}/smoke.py"}
    journals = [path for path in (prefix / JOURNAL, prefix / WORK / JOURNAL) if path.is_file()]
    for journal in journals:
        names.update(os.fsdecode(journal.read_bytes()).split("\0")[:-1])
    if not journals:
        locks = (path for path in (prefix / layout.LOCK, prefix / WORK / layout.LOCK) if path.is_file())
        names.update(first_release_journal(prefix, next(map(read_lock, locks), None)))
    for name, record in conda_records(prefix).items():
        if str(record.get("url")).startswith(STORE_CHANNEL) or name in names or not record:
            names.update([name], record.get("files", ()))
    for info in distributions(prefix):
        if f"{info.relative_to(prefix)}/RECORD" in names:
            names.update(files_of(info, prefix))
    return names


def conda_records(prefix: Path) -> dict[str, dict[str, Any]]:
    """Return the installed conda packages' records, by path. A damaged record is returned as empty."""
    records: dict[str, dict[str, Any]] = {}
    for path in prefix.glob("conda-meta/*.json"):
        try:
            records[f"conda-meta/{path.name}"] = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        except (OSError, ValueError):
            records[f"conda-meta/{path.name}"] = {}
    return records


def distributions(prefix: Path) -> list[Path]:
    """Return the metadata of the installed Python packages: each a .dist-info or an .egg-info."""
    found = prefix.glob("lib/python3.*/site-packages/*.*-info")
    return [info for info in found if not info.parent.parent.is_symlink()]


def files_of(info: Path, prefix: Path) -> set[str]:
    """Return the files that a Python package has recorded, its metadata included."""
    here = str(info.relative_to(prefix))
    names = set(files_below(prefix, [here]))
    for record, base in (("RECORD", here.rpartition("/")[0]), ("installed-files.txt", here)):
        with suppress(OSError, csv.Error):
            rows = csv.reader((info / record).read_text("utf-8", "surrogateescape").splitlines())
            names.update(os.path.normpath(f"{base}/{row[0]}") for row in rows if row)
    return names


def name_of(info: Path) -> str:
    return canonicalize_name(info.stem.partition("-")[0])


def real_names(prefix: Path, names: Iterable[str]) -> dict[str, str]:
    """Resolve the symbolic links among each name's folders, and omit the names that lead out of the prefix.

    A package's record may name any path, and the user may have replaced a folder by a link.
    """
    root, result = f"{prefix.resolve()}/", {}

    @cache
    def real_folder(folder: str) -> str | None:
        """Return the folder's real name, which ends in a slash unless it is the top."""
        if not folder:
            return ""
        parent, _, last = folder.rpartition("/")
        if (above := real_folder(parent)) is None:
            return None
        path = root + above + last
        if last in ("", ".", "..") or os.path.islink(path):  # noqa: PTH114 (a Path for each is slow)
            path = os.path.realpath(path)
        return f"{path}/".removeprefix(root) if f"{path}/".startswith(root) else None

    for name in names:
        folder, _, file = name.rpartition("/")
        if not name.startswith("/") and (real := real_folder(folder)) is not None:
            result[name] = real + file
    return result


def remove(prefix: Path, names: Iterable[str]) -> None:
    """Remove these files, and the folders that this leaves empty."""
    by_folder: dict[Path, list[str]] = {}
    for name in real_names(prefix, names).values():
        by_folder.setdefault(Path(name).parent, []).append(name)
    for folder, files in by_folder.items():
        for path in (prefix / file for file in files):
            if path.is_symlink() or path.is_file():
                path.unlink()
        if any(file.endswith(".py") for file in files):  # a folder with only bytecode could still be imported
            shutil.rmtree(prefix / folder / "__pycache__", ignore_errors=True)
    emptied = {parent for folder in by_folder for parent in (folder, *folder.parents)}
    for folder in sorted(emptied - {Path()}, reverse=True):
        with suppress(OSError):
            (prefix / folder).rmdir()


def _is_real_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def move(source: Path, target: Path, make_room: Callable[[Path], object] = Path.unlink) -> None:
    """Move a file or a folder, if it exists. Two folders are merged; `make_room` removes any other target."""
    if not os.path.lexists(source):
        return
    if not (_is_real_folder(source) and _is_real_folder(target)):
        if os.path.lexists(target):
            make_room(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            source.rename(target)
            return
        except OSError as error:
            if error.errno != errno.EXDEV or not _is_real_folder(source):
                raise
        target.mkdir(stat.S_IMODE(source.stat().st_mode))  # overlayfs cannot rename a lower layer's folder
    for child in list(source.iterdir()):
        move(child, target / child.name, make_room)
    source.rmdir()

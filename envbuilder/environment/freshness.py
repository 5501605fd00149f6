"""Tell `run` and `smoke` whether the project's lock is still up to date, at almost no cost if it is.

The full check hashes the local packages and loads the planner. When it passes, a stamp records the state of
each file that it depended on. While those files stay the same, the check is not repeated.
"""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from envbuilder.core.errors import UnavailableError
from envbuilder.core.files import write_atomically
from envbuilder.core.paths import LOCK_NAME, SETTINGS_NAME, cache_folder, in_project, project_root, user_path
from envbuilder.environment.find import was_built_with_these_settings
from envbuilder.model.lock import LocalPackage, Lock
from envbuilder.workspace import Workspace

# A new file of such a name may be one that the project's readers would take. Only they can tell.
_MAY_LIST_PACKAGES = re.compile(
    r"(?i).*(req|constraint|dep).*\.(txt|in)|(env|conda).*\.ya?ml|(pyproject|pixi|uv|pylock.*)\.toml"
    r"|setup\.(py|cfg)|Pipfile|(?!envbuilder\.).*\.lock"
)
# On some file systems, two changes within this time give a file the same time stamp.
_CLOCK_STEP_NS = 2 * 10**9


class _Stamp(msgspec.Struct, frozen=True):
    contents: dict[bytes, str] = {}  # small files, by path from the project: the hash of each
    statuses: dict[bytes, str] = {}  # the files and folders of local packages: the size and times of each
    lists: dict[bytes, str] = {}  # the files that may list packages, with their hashes


def changes_since_locking(lock: Lock, workspace: Workspace) -> tuple[str, ...]:
    """Return each change that a new lock would follow, such as "requirements.txt has changed"."""
    root, stamp = project_root(), _read_stamp()
    lists = _hashes(root, _possible_lists(lock, root))
    if (
        stamp.contents
        and stamp.lists == lists
        and stamp.contents == _hashes(root, map(os.fsdecode, stamp.contents))
        and stamp.statuses == _statuses(root, map(os.fsdecode, stamp.statuses))
    ):
        return ()
    # The state is taken before the check, so that a change during the check is noticed next time.
    watched = [name for package in lock.local.packages for name in _source_files(package)]
    contents = _hashes(root, [LOCK_NAME, SETTINGS_NAME, *lock.inputs])
    new = _Stamp(contents, _statuses(root, watched, trusts_recent=False), lists)
    unseen = [os.fsdecode(name) for name in lists if lists[name] != stamp.lists.get(name)]
    if (changes := _check(lock, unseen, workspace)) is not None:
        return changes
    with suppress(UnavailableError):  # the cache is read-only
        write_atomically(_stamp_path(), msgspec.msgpack.encode(new))
    return ()


def _check(lock: Lock, unseen_lists: list[str], workspace: Workspace) -> tuple[str, ...] | None:
    """Return the changes, or None if the lock is up to date. A lock that cannot be renewed has no changes."""
    from envbuilder.resolve import outdated  # imports the planner

    saved = workspace.saved_request
    if saved and was_built_with_these_settings(lock, saved):
        saved = None  # options that were typed for `build` hold until envbuilder.toml changes
    if warnings := outdated.outdated_warnings(lock, saved):
        if workspace.saved_request or (lock.request and outdated.has_edited_files(lock)):
            return warnings[0].evidence
        workspace.progress.warn(warnings)  # the lock was copied without the files that it was made from
        return ()
    locked_at = in_project(LOCK_NAME).stat().st_mtime_ns
    added = [name for name in unseen_lists if in_project(name).lstat().st_ctime_ns > locked_at]
    # A lock of format 1 records neither its options nor its files, so only a new plan can tell.
    if (added or (saved and not lock.request)) and outdated.reasons_outdated(lock, lock.request or saved):
        return tuple(f"{name} is new" for name in added) or (f"{SETTINGS_NAME} or the project has changed",)
    return None


def _possible_lists(lock: Lock, root: Path) -> Iterator[str]:
    """Yield the files in the folder of --from that may list packages, and that the lock did not read."""
    if lock.request and lock.request.from_ is not None:
        with suppress(OSError):  # --from names a file
            for path in (root / user_path(lock.request.from_)).iterdir():
                if _MAY_LIST_PACKAGES.fullmatch(path.name):
                    yield from {os.path.relpath(path, root)} - lock.inputs.keys()


def _source_files(package: LocalPackage) -> Iterator[str]:
    """Yield the files of a local package that its locked hash covers, and what shows that one was added."""
    from envbuilder.sources.local_package import BUILD_FILES, PackageSources
    from envbuilder.sources.local_tree import ask_git

    folder, names = in_project(package.path), {*BUILD_FILES, "MANIFEST.in"}
    if os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on a long name)
        sources = PackageSources(folder)
        names |= set(
            filter(sources.inputs.shapes_build, sources.names) if package.editable else sources.names
        )
        if sources.inputs.may_compile or not package.editable:
            if sources.is_in_git:  # only `git add` makes a file count
                names.add((ask_git(folder, "rev-parse", "--git-path", "index") or "").removesuffix("\n"))
            else:
                names |= {str(parent) for name in sources.names for parent in Path(name).parents}
    return (str(Path(package.path, name)) for name in names)


def _hashes(root: Path, names: Iterable[str]) -> dict[bytes, str]:
    def digest(path: Path) -> str:
        try:
            return sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
        except OSError:
            return ""

    return {os.fsencode(name): digest(root / name) for name in names}


def _statuses(root: Path, names: Iterable[str], *, trusts_recent: bool = True) -> dict[bytes, str]:
    """Return each file's size and times. A recent change that is not trusted gets a value that never fits."""
    limit = time.time_ns() - _CLOCK_STEP_NS

    def status(name: str) -> str:
        try:
            found = os.stat(os.path.join(root, name))  # noqa: PTH116, PTH118 (quicker than Path)
        except OSError:
            return ""
        is_trusted = trusts_recent or found.st_ctime_ns < limit
        return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}" if is_trusted else "recent"

    return {os.fsencode(name): status(name) for name in names}


def _stamp_path() -> Path:
    return cache_folder("built") / f"{sha256(bytes(project_root())).hexdigest()}.stamp"


def _read_stamp() -> _Stamp:
    try:
        return msgspec.msgpack.decode(_stamp_path().read_bytes(), type=_Stamp)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return _Stamp()

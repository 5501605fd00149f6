"""Where the cache keeps managed environments, and how commands tell each other that they use one.

environments/NAME/         the folder. Its programs contain this path, so it is installed in place
environments/NAME.files    what the next environment needs to know in order to share the folder's files
environments/NAME.index    written last. A folder without this file is unfinished, and nothing uses it
environments/NAME.use      has a shared lock for each command that uses or installs the folder
environments/NAME.install  is locked by the one command that installs the folder

`run` imports this module, so it imports nothing that is slow to import.
"""

import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from envbuilder.core.errors import UnavailableError
from envbuilder.core.files import write_atomically
from envbuilder.core.paths import cache_folder, check_cache_is_writable, project_root
from envbuilder.model import layout
from envbuilder.model.lock import Lock, lock_digest

_DIGEST_LENGTH = 24


def managed_prefix(lock: Lock) -> Path:
    """Return the path of the lock's managed environment, which may not exist yet.

    All these paths have one length, so one can replace another inside a binary file. Environments with the
    same framework have the same name up to the hyphen.
    """
    family = sha256(f"{lock.stack.framework} {lock.stack.version} {lock.stack.python}".encode()).hexdigest()
    return cache_folder("environments").resolve() / f"{family[:8]}-{lock_digest(lock)[:_DIGEST_LENGTH]}"


def is_for(prefix: Path, digests: Iterable[str]) -> bool:
    """Return whether a managed environment is that of a lock with one of these digests."""
    return any(prefix.name.endswith(f"-{digest[:_DIGEST_LENGTH]}") for digest in digests)


def all_prefixes() -> list[Path]:
    """Return the folders of all managed environments, finished or not."""
    found = cache_folder("environments").resolve().glob("*")
    return sorted(path for path in found if path.is_dir() and not path.is_symlink())


def is_finished(prefix: Path) -> bool:
    return prefix.with_suffix(".index").exists() and (prefix / layout.LOCK).exists()


@contextmanager
def marked(prefix: Path, operation: int) -> Iterator[int]:
    """Hold the lock that says who uses a managed environment, and yield its file descriptor."""
    path = prefix.with_suffix(".use")
    if not os.access(path, os.W_OK):
        check_cache_is_writable()
        path.parent.mkdir(exist_ok=True)
    while True:
        with path.open("a+") as file:
            try:
                fcntl.flock(file, operation)
            except BlockingIOError:
                raise
            except OSError as error:
                raise UnavailableError(
                    f"Jobs cannot share an environment in {path.parent}, because its file system has no "
                    f"locks: {error.strerror}.",
                    "Set ENVBUILDER_CACHE_DIR to a folder on another file system, or install into a folder "
                    "of your own with `envbuilder build --prefix DIR`.",
                ) from None
            if path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat()):
                yield file.fileno()  # otherwise `clean` removed the file while this process waited
                return


@contextmanager
def alone(prefix: Path) -> Iterator[None]:
    """Keep other commands from using a managed environment in the block. Raise if one is using it now."""
    with ExitStack() as held:
        try:
            held.enter_context(marked(prefix, fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            raise in_use_error(prefix) from None
        yield


def has_processes(prefix: Path) -> bool:
    """Return whether a process runs one of the folder's programs, or has the folder as a mount of its own."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # the process has ended, or belongs to another user
            if f" {prefix} ro".encode() in (process / "mountinfo").read_bytes():
                return True
            if (process / "exe").readlink().is_relative_to(prefix):
                return True
    return False


def in_use_error(prefix: Path) -> UnavailableError:
    return UnavailableError(
        f"{prefix} is in use, and was left as it is.",
        "Try again when the commands that use it have ended, and their containers have been removed.",
        cause="folder-in-use",
    )


def discard(prefix: Path) -> None:
    """Remove a managed environment. The caller holds its `install` lock, or is its only user."""
    for suffix in (".index", ".files"):
        prefix.with_suffix(suffix).unlink(missing_ok=True)
    if prefix.is_dir():
        for folder, _, _ in os.walk(prefix):
            Path(folder).chmod(0o755)
        shutil.rmtree(prefix)


def record_project(lock: Lock) -> None:
    """Record that this project has used the lock, so that `clean --unused` can tell when it has moved on."""
    root = bytes(project_root())
    path = cache_folder("built") / f"{lock_digest(lock)}-{sha256(root).hexdigest()[:16]}.project"
    if not path.exists():
        with suppress(UnavailableError):  # a read-only cache must not fail a build that is done
            write_atomically(path, root)


def recorded_projects() -> dict[Path, set[str]]:
    """Return the digests of the locks that each project has used. The project may no longer exist."""
    projects: dict[Path, set[str]] = {}
    for path in cache_folder("built").glob("*.project"):
        projects.setdefault(Path(os.fsdecode(path.read_bytes())), set()).add(path.name.partition("-")[0])
    return projects

"""Managed environments: a folder in the cache for each lock, which is never changed once it is made.

environments/NAME/         the folder. Its programs contain this path, so it is installed in place
environments/NAME.index    written last. A folder without this file is unfinished, and nothing uses it
environments/NAME.use      has a shared lock for each command that uses the folder
environments/NAME.install  is locked by the one command that installs the folder

`run` imports this module, so it imports nothing that is slow to import.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from envbuilder.core.paths import cache_folder
from envbuilder.model import layout
from envbuilder.model.lock import Lock, lock_digest
from envbuilder.workspace import Workspace


def managed_prefix(lock: Lock) -> Path:
    """Return the path of the lock's managed environment, which may not exist yet."""
    family = sha256(f"{lock.stack.framework} {lock.stack.version} {lock.stack.python}".encode()).hexdigest()
    return cache_folder("environments").resolve() / f"{family[:8]}-{lock_digest(lock)[:24]}"


def is_managed(prefix: Path) -> bool:
    """Return whether a folder is a managed environment."""
    return prefix.resolve().parent == cache_folder("environments").resolve()


def find_managed(lock: Lock) -> Path | None:
    """Return the lock's managed environment if it is finished. `clean` may remove it at any time."""
    prefix = managed_prefix(lock)
    return prefix if prefix.with_suffix(".index").exists() and (prefix / layout.LOCK).exists() else None


@contextmanager
def managed_environment(lock: Lock, workspace: Workspace) -> Iterator[Path]:
    """Yield the lock's managed environment, which is first installed if need be. `clean` keeps it meanwhile.

    A program that replaces this process inside the block keeps the folder in use until it ends.
    """
    prefix = managed_prefix(lock)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".use").open("a+") as use:
        fcntl.flock(use, fcntl.LOCK_SH)
        os.set_inheritable(use.fileno(), True)
        if not find_managed(lock):
            from envbuilder.environment.install.managed_install import install_managed  # imports requests

            install_managed(lock, prefix, workspace)
        yield prefix

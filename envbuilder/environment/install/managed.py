"""Managed environments: a folder in the cache for each lock, which is never changed once it is made.

`run` imports this module, so it imports nothing that is slow to import.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from envbuilder.core.paths import cache_folder
from envbuilder.environment.install.managed_cache import is_finished, managed_prefix, marked, record_project
from envbuilder.model.lock import Lock
from envbuilder.workspace import Workspace


def is_managed(prefix: Path) -> bool:
    """Return whether a folder is a managed environment."""
    return prefix.resolve().parent == cache_folder("environments").resolve()


def find_managed(lock: Lock) -> Path | None:
    """Return the lock's managed environment if it is finished. `clean` may remove it at any time."""
    return prefix if is_finished(prefix := managed_prefix(lock)) else None


@contextmanager
def managed_environment(lock: Lock, workspace: Workspace, *, from_store: bool = False) -> Iterator[Path]:
    """Yield the lock's managed environment, which is first installed if need be. `clean` keeps it meanwhile.

    A program that replaces this process inside the block keeps the folder in use until it ends.
    With `from_store`, an install takes no files from another environment.
    """
    prefix = managed_prefix(lock)
    with marked(prefix, fcntl.LOCK_SH) as descriptor:
        if not is_finished(prefix):
            from envbuilder.environment.install.managed_install import install_managed  # imports requests

            install_managed(lock, prefix, workspace, from_store=from_store)
        record_project(lock)
        os.set_inheritable(descriptor, True)
        yield prefix

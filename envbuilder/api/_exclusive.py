"""Let one command at a time change a project's envbuilder.toml and lock."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from envbuilder.core.errors import UnavailableError
from envbuilder.core.paths import project_root
from envbuilder.core.progress import Progress

_is_held: ContextVar[bool] = ContextVar("holds the project", default=False)


@contextmanager
def changing_project(progress: Progress) -> Iterator[None]:
    """Wait for other commands that change the project, and keep them out until the block ends.

    The folder itself is locked, so that no file is left in it. Blocks may nest.
    """
    if _is_held.get():
        yield
        return
    descriptor, token = os.open(project_root(), os.O_RDONLY), _is_held.set(True)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress.step("Waiting for another envbuilder command in this project")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError:
            pass  # Some cluster file systems have no locks. Writers also check for changes.
        yield
    finally:
        _is_held.reset(token)
        os.close(descriptor)


def changed_meanwhile(path: Path) -> UnavailableError:
    """Return the error for a file that is no longer as this command read it."""
    return UnavailableError(
        f"{path} was changed while this command ran, and was left as it is now.", "Run the command again."
    )

"""Cleaning up after this process when it cannot: after `kill -9`, or a kill for want of memory."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress


@contextmanager
def if_killed(*command: str) -> Iterator[None]:
    """Runs the command if this process dies inside the block. Until then a shell waits on a pipe from it."""
    with subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; exec "$@"', "envbuilder-guard", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",  # Python would import from the user's folder
        start_new_session=True,  # beyond a signal to the whole job
    ) as guard:
        try:
            yield
        finally:
            guard.kill()


def signal_group(leader: int, number: signal.Signals) -> None:
    """To a process that was started in a session of its own, and to all that it has started."""
    with suppress(ProcessLookupError):
        os.killpg(leader, number)


def signal_group_if_killed(leader: int, number: signal.Signals) -> AbstractContextManager[None]:
    return if_killed("sh", "-c", f"kill -{number.name.removeprefix('SIG')} -{leader}")

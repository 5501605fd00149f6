"""Run child processes that end with this process, and run calls in parallel or with a timeout."""

import queue
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# ninja starts each compiler in a process group of its own, so one signal to the leader's group misses them.
# After the program's name, the fields of /proc/PID/stat are the state, the parent, the group and the session.
_SIGNAL_SESSION = """
signal=$1 session=$2
kill "-$signal" "-$session"
for file in /proc/[0-9]*/stat; do
    read -r line <"$file" && set -- ${line##*) } || continue
    [ "$4" = "$session" ] && [ "$3" != "$session" ] && kill "-$signal" "-$3"
done
"""


@contextmanager
def if_killed(*command: str) -> Iterator[None]:
    """Run a cleanup command if this process dies inside the block, even by `kill -9`.

    A shell waits on a pipe from this process, and runs the command when the pipe closes.
    """
    with subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; exec "$@"', "envbuilder-guard", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",  # so that a Python command does not import from the user's folder
        start_new_session=True,  # so that a signal to our process group does not kill the shell
    ) as guard:
        try:
            yield
        finally:
            guard.kill()


@contextmanager
def streaming(
    command: Sequence[str | Path],
    *,
    env: Mapping[str, str],
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    stop: signal.Signals = signal.SIGTERM,
    grace_seconds: float | None = 20,
) -> Iterator["subprocess.Popen[str]"]:
    """Start a command whose `stdout` gives both output streams as text, and wait for it after the block.

    If the block raises or this process is killed, the command and its children get the signal `stop`.
    If the block raises, SIGKILL follows after `grace_seconds`.
    """
    with subprocess.Popen(
        command,
        env=env,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,  # so that Ctrl-C reaches only this process, which then sends `stop`
    ) as process:
        try:
            with if_killed(*_signal_session(process.pid, stop)):
                yield process
                process.wait()
        except BaseException:
            for number in (stop, signal.SIGKILL):
                subprocess.run(_signal_session(process.pid, number), capture_output=True, check=False)
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=grace_seconds)
                    break
            raise


def _signal_session(leader: int, number: signal.Signals) -> list[str]:
    """Return a command that sends the signal to every process in the leader's session."""
    return ["/bin/sh", "-c", _SIGNAL_SESSION, "sh", number.name.removeprefix("SIG"), str(leader)]


def in_parallel(
    call: Callable[[T], R], items: Sequence[T], threads: int, timeout: float | None = None
) -> list[R]:
    """Return the call's result for each item. On an error or Ctrl-C, do not wait for the other calls.

    Raise queue.Empty if no call ends for `timeout` seconds.
    """
    pending, results = list(enumerate(items))[::-1], dict[int, R]()
    outcomes: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()

    def work() -> None:
        with suppress(IndexError):
            while True:
                number, item = pending.pop()
                try:
                    results[number] = call(item)
                    outcomes.put(None)
                except Exception as error:
                    outcomes.put(error)

    for _ in range(min(threads, len(items))):
        threading.Thread(target=work, daemon=True).start()  # not an executor: its threads are joined at exit
    try:
        for _ in items:
            if error := outcomes.get(timeout=timeout):
                raise error
    finally:
        pending.clear()
    return [results[number] for number in range(len(items))]


def within(seconds: float, call: Callable[[], T]) -> T:
    """Return the call's result, or raise TimeoutError and leave the call running in its thread."""
    try:
        return in_parallel(lambda _: call(), [None], threads=1, timeout=max(seconds, 0))[0]
    except queue.Empty:
        raise TimeoutError(f"no answer in {seconds:g} s") from None

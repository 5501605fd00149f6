"""Run a command in an environment as `run` does, and keep the end of its output."""

import os
import select
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from envbuilder.core.processes import if_killed
from envbuilder.diagnosis.failure import READ_CHARACTERS
from envbuilder.environment.kinds import Environment
from envbuilder.environment.start.starter import Outcome, StartOptions
from envbuilder.model.request import RunSettings
from envbuilder.workspace import Workspace

_STANDARD_ERROR = 2
_GRACE_SECONDS = 25  # to save a checkpoint, as in a container


def run_command(
    command: Sequence[str],
    environment: Environment,
    options: StartOptions,
    variables: Sequence[str],
    workspace: Workspace,
) -> Outcome:
    """Return how the command ended. Raise KeyboardInterrupt if the user has stopped it."""
    tail = bytearray()

    def launch(arguments: list[str], env: dict[str, str]) -> int:
        with subprocess.Popen(arguments, env=env, stderr=subprocess.PIPE) as process:
            try:
                with if_killed("sh", "-c", f"kill {process.pid}"):
                    _copy_errors(process, tail)
            except BaseException as ending:
                _stop(process, was_interrupted=isinstance(ending, KeyboardInterrupt))
                raise
        return process.returncode if process.returncode >= 0 else 128 - process.returncode

    starter = environment.starter(workspace, replace(options, command=tuple(command)))
    outcome = starter.run(RunSettings(env=tuple(variables)), launch)
    if outcome.interrupted:
        raise KeyboardInterrupt
    return outcome if starter.is_container else outcome._replace(output=tail.decode(errors="replace"))


def _copy_errors(process: "subprocess.Popen[bytes]", tail: bytearray) -> None:
    """Copy the process's standard error to ours until the process ends, and keep the end in `tail`."""
    assert process.stderr
    # A child that the command leaves behind may keep the pipe open, so its end is not awaited.
    while True:
        has_ended = process.poll() is not None  # asked first, so that its last output is in the pipe by now
        if select.select([process.stderr], [], [], 0 if has_ended else 0.2)[0]:
            if not (piece := os.read(process.stderr.fileno(), 2**16)):
                break
            with open(_STANDARD_ERROR, "wb", closefd=False) as ours:
                ours.write(piece)
            tail[:] = (tail + piece)[-READ_CHARACTERS:]
        elif has_ended:
            break
    process.wait()


def _stop(process: "subprocess.Popen[bytes]", *, was_interrupted: bool) -> None:
    """End the process. Ctrl-C on a terminal has reached it already, so it first gets time to act on that."""
    has_signal = was_interrupted and os.isatty(_STANDARD_ERROR)
    for number in (None, signal.SIGTERM, signal.SIGKILL)[0 if has_signal else 1 :]:
        if number:
            process.send_signal(number)
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            process.communicate(timeout=_GRACE_SECONDS)
            return

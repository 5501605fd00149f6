"""Connect this process's streams, terminal and signals to a container, until its command ends."""

import os
import select
import signal
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue

from msgspec import Struct

from envbuilder.engine.containers import Container
from envbuilder.engine.lifetime import ENDING_SIGNALS, INTERRUPTS_BEFORE_KILL, handling

# The command has this long to save a checkpoint after SIGTERM. Schedulers usually kill after 30 seconds.
GRACE_SECONDS = 25
TAIL_BYTES = 2**16

_STDIN = 0
_FORWARDED = (*ENDING_SIGNALS, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)


class Ending(Struct, frozen=True):
    status: int
    last_output: str = ""
    interrupted: bool = False


def has_terminal() -> bool:
    """Return whether to give the container a terminal: only in the foreground, with no redirection."""
    try:
        return all(map(os.isatty, (0, 1, 2))) and os.tcgetpgrp(_STDIN) == os.getpgrp()
    except OSError:  # not the controlling terminal, and so not subject to job control
        return True


def relay(container: Container, *, terminal: bool) -> Ending:
    """Copy input, output and signals until the container's command ends, and return how it ended."""
    signals = _Forwarder(container)
    with ExitStack() as stack:
        stack.enter_context(handling((*_FORWARDED, signal.SIGWINCH) if terminal else _FORWARDED, signals.put))
        if terminal:
            stack.enter_context(_raw_terminal())
            signals.put(signal.SIGWINCH)
        stack.callback((has_ended := threading.Event()).set)
        threading.Thread(target=container.feed, args=(_read_input(has_ended),), daemon=True).start()
        tail = b""
        for stream, piece in container.output():
            try:
                _write(stream, piece)
            except BrokenPipeError:  # as in `envbuilder run -- yes | head`
                return Ending(128 + signal.SIGPIPE, interrupted=True)
            tail = (tail + piece)[-TAIL_BYTES:]
        return Ending(container.wait(), tail.decode(errors="replace"), signals.interruptions > 0)


class _Forwarder:
    """Forwards signals from a thread, since a signal handler could interrupt a request to the engine."""

    def __init__(self, container: Container) -> None:
        self.interruptions = 0
        self._container = container
        self._queue: SimpleQueue[int] = SimpleQueue()
        self.put = self._queue.put
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        for number in iter(self._queue.get, None):
            if number == signal.SIGWINCH:
                with suppress(OSError):
                    self._container.resize(*os.get_terminal_size(_STDIN))
                continue
            self.interruptions += number in ENDING_SIGNALS
            repeated = number in ENDING_SIGNALS and self.interruptions >= INTERRUPTS_BEFORE_KILL
            self._container.send_signal(signal.SIGKILL if repeated else number)
            if number in (signal.SIGTERM, signal.SIGHUP):  # a scheduler does not repeat its signal
                deadline = threading.Timer(GRACE_SECONDS, self.put, [signal.SIGKILL])
                deadline.daemon = True
                deadline.start()


@contextmanager
def _raw_terminal() -> Iterator[None]:
    settings = termios.tcgetattr(_STDIN)
    try:
        tty.setraw(_STDIN, termios.TCSADRAIN)  # keeps what was typed ahead
        yield
    finally:
        with suppress(termios.error):  # the window was closed
            termios.tcsetattr(_STDIN, termios.TCSADRAIN, settings)


def _read_input(has_ended: threading.Event) -> Iterator[bytes]:
    """Yield the input. What arrives after the command has ended is left for the next reader."""
    if sys.stdin is None:  # closed at the start, so descriptor 0 may now be another file
        return
    # With SIGTTIN blocked, a background job that reads the terminal gets an error instead of being stopped.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
    while select.select([_STDIN], [], []) and not has_ended.is_set() and (piece := os.read(_STDIN, 2**16)):
        yield piece


def _write(descriptor: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:
            select.select([], [descriptor], [])

"""Show on standard error that slow work is alive, and what it is doing.

A terminal gets a few lines below the output, which are redrawn and then erased. A pipe gets a plain line
whenever nothing has been printed for a while.
"""

import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from envbuilder.cli.terminal import can_redraw, printable, styled, width_of
from envbuilder.core.amounts import in_bytes, in_time
from envbuilder.core.progress import FileInTransfer

FIRST_NOTICE_SECONDS, NOTICE_SECONDS = 10.0, 30.0

_FRAME_SECONDS = 0.1
_NOTICE_WIDTH = 100
_MOST_FILES = 6
_BAR_WIDTH, _SIZES_WIDTH = 20, len("999 MB of 999 MB")
# The spinner's frames, the two parts of a bar, and the mark for text that was cut off.
_UNICODE, _ASCII = ("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", "━", "─", "…"), ("|/-\\", "#", "-", "...")
# A line that the terminal wrapped would not be erased whole, and some characters take two columns.
_NO_WRAP, _WRAP = "\x1b[?7l", "\x1b[?7h"


class Status:
    """The work that is going on. A thread shows it from `begin` or `update` until `end`."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._ended: threading.Event | None = None  # None while nothing is going on
        self._title = self._detail = ""
        self._files: Sequence[FileInTransfer] = ()
        self._is_transfer = False  # whether the detail is the summary of some downloads or uploads
        self._started = 0.0
        self._drawn = 0  # the number of lines on the screen

    def begin(self, title: str = "") -> None:
        """Start the clock for a new piece of work."""
        with self._lock:
            self._title, self._detail, self._files, self._started = title, "", (), time.monotonic()
            if not self._ended:
                self._ended = threading.Event()
                show = self._redraw if can_redraw(sys.stderr) else self._print_notices
                threading.Thread(target=show, args=[self._ended], daemon=True).start()

    def update(self, detail: str, files: Sequence[FileInTransfer] | None = None) -> None:
        """Say what the work is doing now. A transfer gives its `files`, even if none is on its way."""
        with self._lock:
            if not self._ended:
                self.begin()
            self._detail, self._files, self._is_transfer = detail, files or (), files is not None

    def end(self) -> None:
        """Erase the status. Nothing more is written until the next `begin` or `update`."""
        with self._lock:
            if self._ended:
                self._ended.set()
                self._ended = None
            if self._drawn:
                self._draw([])

    def _print_notices(self, ended: threading.Event) -> None:
        seconds, quiet_since = FIRST_NOTICE_SECONDS, time.monotonic()
        while not ended.wait(seconds):
            with self._lock:
                if not ended.is_set():
                    _write(f"  {in_time(time.monotonic() - quiet_since)}: {self._notice()}\n")
            seconds = NOTICE_SECONDS

    def _notice(self) -> str:
        """Return the most that fits on a short line. Half a line of a program's output would only confuse."""
        title, detail = _one_line(self._title), _one_line(self._detail)
        both = detail if self._is_transfer else ": ".join(dict.fromkeys(filter(None, (title, detail))))
        return next((text for text in (both, title) if 0 < len(text) <= _NOTICE_WIDTH), "still working")

    def _redraw(self, ended: threading.Event) -> None:
        while not ended.wait(_FRAME_SECONDS):  # quick work ends before its first frame
            with self._lock:
                if not ended.is_set():
                    self._draw(self._lines(width_of(sys.stderr) or 80))

    def _draw(self, lines: Sequence[str]) -> None:
        up = f"\x1b[{self._drawn - 1}A" if self._drawn > 1 else ""
        text, self._drawn = "\x1b[K\n".join(lines), len(lines)
        _write(f"\r{up}{_NO_WRAP}{text}\x1b[J{_WRAP}")

    def _lines(self, width: int) -> list[str]:
        frames, full, empty, dots = _UNICODE if "utf" in (sys.stderr.encoding or "").lower() else _ASCII
        now, width = time.monotonic(), width - 1

        def cut(text: str, room: int) -> str:
            text = _one_line(text)
            return text if len(text) <= room else text[: max(0, room - len(dots))] + dots

        def dim(text: str) -> str:
            return styled(text, sys.stderr, dim=True)

        spinner = styled(frames[int(now / _FRAME_SECONDS) % len(frames)], sys.stderr, "cyan")
        took = in_time(now - self._started)
        first, *others = [text for text in (self._title, self._detail) if text.strip()] or [""]
        lines = [f"{spinner} {dim(took)}  {cut(first, width - len(took) - 4)}"]
        lines += (f"  {dim(cut(text, width - 2))}" for text in others)
        room = max(10, min(50, width - _BAR_WIDTH - _SIZES_WIDTH - 6))
        for name, done, size in self._files[:_MOST_FILES]:
            filled = min(_BAR_WIDTH, _BAR_WIDTH * done // size) if size else 0
            bar = styled(full * filled, sys.stderr, "green") + dim(empty * (_BAR_WIDTH - filled))
            sizes = f"{in_bytes(done)} of {in_bytes(size)}" if size else in_bytes(done)
            lines.append(f"  {dim(cut(name, room).ljust(room))}  {bar}  {sizes}")
        return lines


def _one_line(text: str) -> str:
    return printable(" ".join(text[:1000].split()))


def _write(text: str) -> None:
    with suppress(OSError, ValueError, AttributeError):  # the work goes on if standard error is closed
        sys.stderr.write(text)
        sys.stderr.flush()


STATUS = Status()  # a process has one standard error

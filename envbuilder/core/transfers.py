"""Add up parallel downloads or uploads, and report their bytes, speed and time left."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from envbuilder.core.amounts import counted, in_bytes, in_time
from envbuilder.core.progress import Progress

# Called with the bytes of a file that have arrived, and with its size if that is known.
Watcher = Callable[[int, int | None], None]

_REPORT_SECONDS = 0.1
_SPEED_SECONDS = 10  # the speed is the average of this long


class Transfers:
    """The tally of `count` files. Its methods may be called from any thread."""

    def __init__(self, progress: Progress, count: int = 0, verb: str = "Downloading", noun: str = "file"):
        self._progress, self._count, self._verb, self._noun = progress, count, verb, noun
        self._lock = threading.Lock()
        self._files: dict[str, tuple[int, int | None]] = {}
        self._finished: set[str] = set()
        self._moved = 0  # includes the bytes of attempts that broke off
        self._samples: deque[tuple[float, int]] = deque()  # the time of each recent report, and `_moved` then

    @property
    def is_busy(self) -> bool:
        return len(self._finished) < max(self._count, len(self._files))

    @contextmanager
    def watching(self, name: str) -> Iterator[Watcher]:
        """Yield the function to call as a file arrives. The file is finished when the block ends."""
        self.update(name, 0, None)
        yield partial(self.update, name)
        self.finish(name)

    def update(self, name: str, done: int, size: int | None) -> None:
        with self._lock:
            self._moved += max(0, done - self._files.get(name, (0,))[0])
            self._files[name] = done, size
            if (
                done == size
                or not self._samples
                or time.monotonic() - self._samples[-1][0] >= _REPORT_SECONDS
            ):
                self._report()

    def finish(self, name: str) -> None:
        with self._lock:
            done, size = self._files.get(name, (0, None))
            self._files[name] = (max(done, size or 0),) * 2
            self._finished.add(name)
            self._report()

    def _report(self) -> None:
        self._samples.append((now := time.monotonic(), self._moved))
        while len(self._samples) > 2 and now - self._samples[1][0] >= _SPEED_SECONDS:
            self._samples.popleft()
        going = [(name, *sizes) for name, sizes in self._files.items() if name not in self._finished]
        self._progress.transfer(self._summary(now), [file for file in going if file[1] or file[2]])

    def _summary(self, now: float) -> str:
        files, count = self._files.values(), max(self._count, len(self._files))
        done, total = sum(done for done, _ in files), sum(max(done, size or 0) for done, size in files)
        # A lock has no sizes, so a file's size is known only once its server has answered.
        is_whole = len(files) == count and all(size is not None for _, size in files)
        parts = [f"{len(self._finished)}/{counted(count, self._noun)}"] if count > 1 else []
        parts.append(f"{in_bytes(done)} of {in_bytes(total)}" if is_whole else in_bytes(done))
        then, moved = self._samples[0]
        if now - then >= 1 and (speed := (self._moved - moved) / (now - then)):
            parts.append(f"{in_bytes(speed)}/s")
            if total > done:
                parts.append(
                    f"{'' if is_whole else 'at least '}{in_time(math.ceil((total - done) / speed))} left"
                )
        return f"{self._verb} {', '.join(parts)}"

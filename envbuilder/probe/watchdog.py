"""Run one task in a child process, and stop the process if it hangs or takes too long."""

from __future__ import annotations

import io
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from .child import CHILD_FLAG, OUTCOME_FILE, STACK_FILE, STACK_SIGNAL, TASK_FILE
from .config import Task
from .events import Outcome, emit
from .faults import describe_exit

_KEPT_LINES, _LINE_LENGTH = 200, 1000
_SAMPLE_SECONDS = 1.0
_START_UP = re.compile(r'(probe/(child|main)\.py|\.pyz/__main__\.py|runpy(\.py|>))", line')
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def watch(task: Task, stage: str, variables: dict[str, str], folder: Path) -> Outcome:
    """Run the task in a child process and return its outcome. Stop the process if it hangs."""
    for name in (OUTCOME_FILE, STACK_FILE):
        (folder / name).write_text("")
    (folder / TASK_FILE).write_text(task.to_json())
    child = subprocess.Popen(
        [sys.executable, "-u", str(Path(sys.argv[0]).absolute()), CHILD_FLAG],
        cwd=folder,
        env={**os.environ, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    output: deque[str] = deque(maxlen=_KEPT_LINES)
    reader = threading.Thread(target=_collect, args=(child.stdout, output), daemon=True)
    reader.start()
    try:
        outcome = _wait(child, task, stage, output)
        if outcome:
            _ask_for_stack(child, folder / STACK_FILE)
    finally:
        kill_process_tree(child.pid)
    with suppress(subprocess.TimeoutExpired):  # a process that is stuck inside the driver cannot be killed
        child.wait(10)
    reader.join(1)
    outcome = outcome or _outcome_left_by(child, folder / OUTCOME_FILE)
    if outcome.code:
        outcome.output = list(output.copy())
        frames = (folder / STACK_FILE).read_text(errors="replace").splitlines()
        outcome.stack = [frame for frame in frames if not _START_UP.search(frame)][:_KEPT_LINES]
    return outcome


def _collect(stream: BinaryIO, lines: deque[str]) -> None:
    """Append the stream's lines to `lines`. A progress bar that redraws itself takes only one line."""
    redrawn = False
    with io.TextIOWrapper(stream, "utf-8", "replace", newline="") as text:
        for raw in iter(lambda: text.readline(_LINE_LENGTH), ""):
            line = _COLOUR.sub("", raw).rstrip()
            if line and redrawn:
                lines[-1] = line
            elif line:
                lines.append(line)
            redrawn = raw.endswith("\r") and (redrawn or bool(line))


def _wait(child: subprocess.Popen[bytes], task: Task, stage: str, output: deque[str]) -> Outcome | None:
    """Wait for the child. Return None if it ends by itself, else the reason to stop it."""
    timeout, started = task.config.timeout, time.monotonic()
    idle_limit = min(task.config.idle_limit, timeout)
    activity = Activity(child.pid, idle_limit, started)
    while True:
        with suppress(subprocess.TimeoutExpired):
            child.wait(min(_SAMPLE_SECONDS, idle_limit / 4))
            return None
        now = time.monotonic()
        busy = activity.sample(now)
        idle, spent = now - activity.last_work, now - started
        if idle >= idle_limit or (spent >= timeout and idle >= timeout / 2):
            return Outcome("hang", f"It sat idle for {idle:.0f} s, and was stopped.", "idle")
        if spent >= timeout:
            return Outcome("hang", f"It was still working after {spent:.0f} s, and was stopped.", "timeout")
        emit("progress", stage=stage, seconds=round(spent, 1), busy=busy, line=output[-1] if output else "")


def _ask_for_stack(child: subprocess.Popen[bytes], stack: Path) -> None:
    """Have faulthandler write the child's stack, which works even while native code holds the GIL."""
    child.send_signal(STACK_SIGNAL)
    size = 0
    for _ in range(30):
        time.sleep(0.1)
        before, size = size, stack.stat().st_size
        if size and size == before:
            return


def _outcome_left_by(child: subprocess.Popen[bytes], answer: Path) -> Outcome:
    with suppress(ValueError):
        return Outcome(**json.loads(answer.read_text()))
    status = child.returncode
    if status >= 0:
        return Outcome("fail", f"Its process {describe_exit(status)} before it had finished.", "crash")
    code = {-signal.SIGKILL: "killed", -signal.SIGILL: "illegal-instruction"}.get(status, "crash")
    return Outcome("fail", f"Its process {describe_exit(status)}.", code)


_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")

# A loop that polls a lock file uses under 1% of a core. A compiler uses far more, even on a busy machine.
_CPU_SHARE = 0.02
_MIN_CPU_SECONDS = 0.1
_DISK_BYTES = 4 << 20  # loading libraries from a slow network disk takes time but hardly any CPU


class Process(NamedTuple):
    pid: int
    name: str
    parent: int
    session: int
    cpu_seconds: float  # includes the time of its finished children


def process_tree(leader: int) -> list[Process]:
    """Return the processes in the session of `leader`, and their descendants in other sessions."""
    others = [process for process in map(_read_process, Path("/proc").iterdir()) if process]
    members = {process.pid: process for process in others if process.session == leader}
    while True:
        children = {process.pid: process for process in others if process.parent in members}
        if children.keys() <= members.keys():
            return list(members.values())
        members.update(children)


def kill_process_tree(leader: int) -> None:
    members = process_tree(leader)
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    for process in members:  # ninja gives each compiler a process group of its own
        with suppress(OSError):
            os.kill(process.pid, signal.SIGKILL)


def _read_process(folder: Path) -> Process | None:
    if not folder.name.isdigit():
        return None
    try:
        text = (folder / "stat").read_text(errors="replace")
    except OSError:
        return None
    head, _, tail = text.rpartition(")")  # the name may contain brackets
    fields = tail.split()  # from the third field of proc(5) on
    if len(fields) < 15:
        return None
    seconds = sum(map(int, fields[11:15])) / _TICKS_PER_SECOND
    return Process(int(folder.name), head.partition("(")[2], int(fields[1]), int(fields[3]), seconds)


def _bytes_read(pid: int) -> int:
    try:
        found = re.search(r"^read_bytes: ([0-9]+)", Path(f"/proc/{pid}/io").read_text(), re.MULTILINE)
    except OSError:
        return 0
    return int(found.group(1)) if found else 0


class Activity:
    """Tracks the CPU and disk use of a stage's own processes. Output does not count: a hung one may print."""

    def __init__(self, leader: int, idle_limit: float, now: float) -> None:
        self._leader = leader
        self._enough_cpu = max(_CPU_SHARE * idle_limit, _MIN_CPU_SECONDS)
        self._seen: dict[int, tuple[float, int]] = {}
        self._cpu, self._read = 0.0, 0  # since `last_work`
        self.last_work = now

    def sample(self, now: float) -> list[str]:
        """Return the names of the processes that have worked since the last sample."""
        busy, seen = set(), {}
        for process in process_tree(self._leader):
            cpu, read = seen[process.pid] = process.cpu_seconds, _bytes_read(process.pid)
            cpu_before, read_before = self._seen.get(process.pid, (0.0, 0))
            self._cpu += max(cpu - cpu_before, 0)
            self._read += max(read - read_before, 0)
            if cpu - cpu_before > 1.5 / _TICKS_PER_SECOND or read > read_before:
                busy.add(process.name)
        self._seen = seen
        if self._cpu >= self._enough_cpu or self._read >= _DISK_BYTES:
            self._cpu, self._read, self.last_work = 0.0, 0, now
        return sorted(busy)

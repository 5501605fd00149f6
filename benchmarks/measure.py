"""Time whole processes, and hold a ratio against its target."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import NamedTemporaryFile

Command = Sequence[str | Path]

ENVBUILDER = Path(sys.executable).with_name("envbuilder")
IMPORT_TYPER = (sys.executable, "-c", "import typer")

# A child inherits its parent's peak memory, so a bare Python stands between this process and the command.
_STOPWATCH = """
import json, os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - start
with open(sys.argv[1], "w") as file:
    cpu = usage.ru_utime + usage.ru_stime
    json.dump([os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss * 1024, cpu], file)
"""


class BenchmarkError(Exception):
    """The work was not done, so its time would mean nothing."""


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    output: str
    cpu_seconds: float = 0  # with those of its children


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: float
    theirs: float
    unit: str
    at_most: float | None = None  # the target for ours / theirs

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    def __str__(self) -> str:
        figures = f"{self.ours:.3g} {self.unit} / {self.theirs:.3g} {self.unit}"
        line = f"{self.work:<68} {figures:>22} = {self.ratio:<7.3g}"
        if self.at_most is None:
            return line.rstrip()
        return f"{line} at most {self.at_most:<4g} {'met' if self.ratio <= self.at_most else 'MISSED'}"


def run(
    command: Command,
    *,
    folder: Path | None = None,
    variables: Mapping[str, str] | None = None,
    statuses: Sequence[int] = (0,),
) -> Run:
    with NamedTemporaryFile("r") as figures:
        result = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _STOPWATCH, figures.name, *command],
            cwd=folder,
            env={**os.environ, **(variables or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",  # BuildKit cuts lines inside a character
        )
        status, seconds, peak_bytes, cpu_seconds = json.loads(figures.read() or "[null, 0, 0, 0]")
    if status not in statuses:
        printed = (result.stdout + result.stderr)[-3000:]
        raise BenchmarkError(f"{shlex.join(map(str, command))} ended with status {status}:\n{printed}")
    return Run(seconds, peak_bytes, result.stdout, cpu_seconds)


def side_by_side(
    *commands: Command,
    rounds: int,
    folder: Path | None = None,
    variables: Mapping[str, str] | None = None,
    statuses: Sequence[int] = (0,),
) -> list[Run]:
    """Each command's median time and highest peak. They take turns, after a round that warms the caches."""
    turns = [
        [run(command, folder=folder, variables=variables, statuses=statuses) for command in commands]
        for _ in range(1 + rounds)
    ]
    return [
        Run(
            median(one.seconds for one in runs),
            max(one.peak_bytes for one in runs),
            runs[-1].output,
            median(one.cpu_seconds for one in runs),
        )
        for runs in zip(*turns[1:], strict=True)
    ]

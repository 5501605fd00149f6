"""What the probe prints, and the verdict that follows from it."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any, Sequence

FORMAT = 1
MARK = "envbuilder-probe"  # the first key of every event; its value is the format

EXIT_STATUS = {"pass": 0, "fail": 1, "hang": 1, "blocked": 3, "incomplete": 3, "cpu-only": 3}
BAD_STATUSES = ("fail", "hang", "blocked", "incomplete")


@dataclass
class Outcome:
    status: str  # `pass`, `skipped`, or one of BAD_STATUSES
    summary: str = ""
    code: str | None = None  # a row of smoke/stage_faults.yaml
    output: list[str] = field(default_factory=list)  # the last lines, where it went wrong
    stack: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)


def emit(event: str, **fields: Any) -> None:
    print(json.dumps({MARK: FORMAT, "event": event, **fields}), flush=True)


def verdict_of(statuses: Sequence[str], on_gpu: bool) -> str:
    bad = [status for status in statuses if status in BAD_STATUSES]
    return bad[0] if bad else "pass" if on_gpu else "cpu-only"


def exit_status(verdict: str, cpu_wanted: bool) -> int:
    return 0 if verdict == "cpu-only" and cpu_wanted else EXIT_STATUS[verdict]

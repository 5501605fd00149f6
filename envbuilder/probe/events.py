"""The events that the probe prints, and the verdict and exit status that follow from them."""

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
    """The result of a stage, or of one task in it."""

    status: str  # `pass`, `skipped`, or one of BAD_STATUSES
    summary: str = ""
    code: str | None = None  # a row of smoke/stage_faults.yaml
    output: list[str] = field(default_factory=list)  # after a failure: the last lines that the task printed
    stack: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)


def emit(event: str, **fields: Any) -> None:
    print(json.dumps({MARK: FORMAT, "event": event, **fields}), flush=True)


def verdict_of(statuses: Sequence[str], on_gpu: bool) -> str:
    bad = [status for status in statuses if status in BAD_STATUSES]
    return bad[0] if bad else "pass" if on_gpu else "cpu-only"


def exit_status(verdict: str, cpu_wanted: bool) -> int:
    return 0 if verdict == "cpu-only" and cpu_wanted else EXIT_STATUS[verdict]

"""The events that the probe prints, how a line is parsed into one, and the report that they add up to."""

import json
from typing import Any, Literal

import msgspec
from msgspec import Struct

from envbuilder.core.errors import InputError
from envbuilder.core.findings import Finding
from envbuilder.diagnosis.failure import Failure
from envbuilder.probe.config import Statement
from envbuilder.probe.events import FORMAT, MARK

Status = Literal["pass", "skipped", "fail", "hang", "blocked", "incomplete"]


class SeenGpu(Struct, frozen=True):
    """A GPU as the probe saw it from inside the environment."""

    name: str
    compute_capability: str
    uuid: str | None = None


class Speed(Struct, frozen=True):
    gpu: str  # the model
    uuid: str | None
    of: str  # what was measured
    value: float
    unit: str


class StageWarning(Struct, frozen=True):
    code: str  # a row of stage_faults.yaml
    message: str


class InstalledPackage(Struct, frozen=True):
    name: str
    version: str


class FailedImport(Struct, frozen=True):
    """An import statement of the project that failed in the environment."""

    statement: Statement
    where: str  # for an import of the project's own module, the line in it that failed
    main: bool
    error: str
    trace: tuple[str, ...] = ()
    missing: str = ""  # the module that was not found
    package: InstalledPackage | None = None  # the package that the statement imports
    suspects: tuple[InstalledPackage, ...] = ()  # the packages that may be at fault, likeliest first
    unsettled: str = ""  # why the failure proves nothing: a key of `reasons` in import_faults.yaml


class StageData(Struct, frozen=True):
    gpus: tuple[SeenGpu, ...] = ()
    scan: dict[str, Any] | None = None
    archs: tuple[str, ...] = ()
    speeds: tuple[Speed, ...] = ()
    warnings: tuple[StageWarning, ...] = ()
    imports: tuple[FailedImport, ...] = ()


class _Event(Struct, frozen=True, tag_field="event"):
    """One line of the probe's output. probe/events.py writes these lines."""


class Start(_Event, frozen=True, tag="start"):
    """The probe has started, and announces its stages."""

    node: str
    stages: tuple[str, ...]


class Begin(_Event, frozen=True, tag="begin"):
    """A stage has begun."""

    stage: str


class Working(_Event, frozen=True, tag="progress"):
    """A stage is still running. `busy` names its processes that are doing work."""

    stage: str
    seconds: float
    busy: tuple[str, ...]
    line: str


class Done(_Event, frozen=True, tag="stage"):
    """A stage has ended."""

    stage: str
    status: Status
    seconds: float
    summary: str = ""
    code: str | None = None
    output: tuple[str, ...] = ()
    stack: tuple[str, ...] = ()
    facts: StageData = StageData()


class End(_Event, frozen=True, tag="end"):
    """The probe has finished all its stages."""


Event = Start | Begin | Working | Done | End

_OPENING = f'{{"{MARK}":'


def parse_event(line: str) -> Event | None:
    """Return the event in a line, or None. A scheduler may put a time, a number or colours around it."""
    _, opening, rest = line.partition(_OPENING)
    try:
        fields, _ = json.JSONDecoder().raw_decode(opening + rest)
        if fields[MARK] != FORMAT:
            raise InputError(
                f"The probe's output is in format {fields[MARK]}; this envbuilder reads {FORMAT}.",
                "Use the envbuilder that made the probe.",
            )
        event: Event = msgspec.convert(fields, Event)
    except (ValueError, RecursionError, msgspec.ValidationError):
        return None
    return event


class Stage(Struct, frozen=True):
    """The result of one stage."""

    name: str
    status: Status
    seconds: float
    summary: str


class Report(Struct, frozen=True, kw_only=True):
    """The result of a whole smoke test on one machine."""

    verdict: str  # `pass`, `cpu-only`, `incomplete`, `blocked`, `fail` or `hang`
    stages: tuple[Stage, ...]
    findings: tuple[Finding, ...]
    node: str | None = None
    gpus: tuple[SeenGpu, ...] = ()
    failures: tuple[Failure, ...] = ()  # behind the errors that another environment may mend, in their order

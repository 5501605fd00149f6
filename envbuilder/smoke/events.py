"""The probe's events, read from lines that may be mixed with anything else."""

import json
from typing import Any, Literal

import msgspec
from msgspec import Struct

from envbuilder.core.errors import InputError
from envbuilder.core.findings import Finding
from envbuilder.probe.config import Statement
from envbuilder.probe.events import FORMAT, MARK

Status = Literal["pass", "skipped", "fail", "hang", "blocked", "incomplete"]


class Stage(Struct, frozen=True):
    name: str
    status: Status
    seconds: float
    summary: str


class SeenGpu(Struct, frozen=True):
    """A GPU as the probe saw it from inside the environment."""

    name: str
    compute_capability: str
    uuid: str | None = None


class Report(Struct, frozen=True, kw_only=True):
    verdict: str  # `pass`, `cpu-only`, `incomplete`, `blocked`, `fail` or `hang`
    stages: tuple[Stage, ...]
    findings: tuple[Finding, ...]
    node: str | None = None
    gpus: tuple[SeenGpu, ...] = ()


class _Event(Struct, frozen=True, tag_field="event"):
    pass


class Start(_Event, frozen=True, tag="start"):
    node: str
    stages: tuple[str, ...]


class Begin(_Event, frozen=True, tag="begin"):
    stage: str


class Working(_Event, frozen=True, tag="progress"):
    stage: str
    seconds: float
    busy: tuple[str, ...]
    line: str


class Speed(Struct, frozen=True):
    gpu: str  # the model
    uuid: str | None
    of: str
    value: float
    unit: str


class StageWarning(Struct, frozen=True):
    code: str  # a row of stage_faults.yaml
    message: str


class InstalledPackage(Struct, frozen=True):
    name: str
    version: str


class FailedImport(Struct, frozen=True):
    statement: Statement
    where: str  # for an import of the project's own module, the line in it that failed
    main: bool
    error: str
    trace: tuple[str, ...] = ()
    missing: str = ""  # the module that was not found
    package: InstalledPackage | None = None  # the one that the statement names
    suspects: tuple[InstalledPackage, ...] = ()  # the likeliest first
    unsettled: str = ""  # why the failure proves nothing: a key of `reasons` in import_faults.yaml


class StageData(Struct, frozen=True):
    gpus: tuple[SeenGpu, ...] = ()
    scan: dict[str, Any] | None = None
    archs: tuple[str, ...] = ()
    speeds: tuple[Speed, ...] = ()
    warnings: tuple[StageWarning, ...] = ()
    imports: tuple[FailedImport, ...] = ()


class Done(_Event, frozen=True, tag="stage"):
    stage: str
    status: Status
    seconds: float
    summary: str = ""
    code: str | None = None
    output: tuple[str, ...] = ()
    stack: tuple[str, ...] = ()
    facts: StageData = StageData()


class End(_Event, frozen=True, tag="end"):
    pass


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

"""The result of a smoke test."""

from typing import Literal

from msgspec import Struct

from envbuilder.core.findings import Finding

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

"""`smoke`: prove that an environment computes, here or on the nodes of a cluster."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from envbuilder.api._result import Result, StrPath
from envbuilder.core.errors import InputError, at_most_one
from envbuilder.core.findings import Finding
from envbuilder.core.paths import user_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.environment.start.consent import Ask
from envbuilder.probe.config import DEFAULT_IDLE_LIMIT, DEFAULT_TIMEOUT
from envbuilder.probe.events import exit_status
from envbuilder.smoke.collect import collect as collect_logs
from envbuilder.smoke.events import Report, SeenGpu, Stage
from envbuilder.smoke.launch import SmokeOptions, smoke_test
from envbuilder.workspace import Workspace


class SmokeResult(Result, frozen=True, kw_only=True):
    _absent_if_empty = ("log",)

    ok: bool  # the test passed on a GPU or, with `cpu`, on the CPU
    verdict: str  # `pass`, `cpu-only`, `incomplete`, `blocked`, `fail` or `hang`
    stages: tuple[Stage, ...]
    findings: tuple[Finding, ...]
    node: str | None
    gpus: tuple[SeenGpu, ...]
    log: str | None = None  # the file that `collect` read this result from


class CollectResult(Result, frozen=True, kw_only=True):
    ok: bool
    verdict: str  # the worst of the nodes' verdicts
    nodes: tuple[SmokeResult, ...]
    stages: tuple[Stage, ...] = ()
    findings: tuple[Finding, ...]


def smoke(
    image: StrPath | None = None,
    *,
    command: Sequence[str] = (),
    cpu: bool = False,
    thorough: bool = False,
    local: bool = False,
    prefix: StrPath | None = None,
    from_: StrPath | None = None,
    devices: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    idle_limit: float = DEFAULT_IDLE_LIMIT,
    recipes: Sequence[StrPath] = (),
    locked: bool = False,
    base: str | None = None,
    bootstrap_base: bool = False,
    trust: bool = False,
    ask: Ask | None = None,
    progress: Progress = SILENT,
) -> SmokeResult:
    """Run the probe in an image, a folder install or the current Python, or judge its saved output.

    If none is named, the project's environment is used, or outside a project the last one built.
    The project is first locked and installed if need be. With `locked`, an outdated lock is an error.
    `command` runs last, in place of the commands in envbuilder.toml.
    Where the system cannot confine the project's code, that code runs only with `trust`, an earlier consent,
    or a yes from `ask`, which gets a line for each thing that would run.
    """
    keywords = dict(locals())
    workspace = Workspace(keywords.pop("progress"))
    return _result(smoke_test(SmokeOptions(**keywords), workspace), cpu)


def collect(*logs: StrPath, cpu: bool = False) -> CollectResult:
    """Merge the probe's logs of many nodes, as `smoke --collect` does. Each path is a log or a folder."""
    found = collect_logs(list(map(user_path, logs)))
    nodes = tuple(_result(node, cpu, str(log)) for node, log in zip(found.nodes, found.logs, strict=True))
    ok = exit_status(found.verdict, cpu) == 0
    return CollectResult(ok=ok, verdict=found.verdict, nodes=nodes, findings=found.findings)


def smoke_or_collect(names: Sequence[str], collects: bool, **keywords: Any) -> SmokeResult | CollectResult:
    """Do what the `smoke` command does: merge the logs in `names` for --collect, or else test `names[0]`."""
    if not collects:
        if len(names) > 1:
            raise InputError(
                "Only one environment can be checked at a time.", "To merge logs, add --collect."
            )
        return smoke(*names, **keywords)
    if any(keywords[name] for name in ("local", "thorough", "prefix", "from_", "base", "bootstrap_base")):
        raise InputError("--collect only reads logs.", "Drop the options that name an environment.")
    at_most_one({"--cpu": keywords["cpu"], "--devices": keywords["devices"]})
    return collect(*names, cpu=keywords["cpu"])


def _result(report: Report, cpu: bool, log: str | None = None) -> SmokeResult:
    ok = report.verdict == "pass" or (cpu and report.verdict == "cpu-only")
    fields = {name: value for name, value in asdict(report).items() if name != "failures"}
    return SmokeResult(ok=ok, **fields, log=log)

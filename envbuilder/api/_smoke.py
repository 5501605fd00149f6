"""`smoke`: prove that an environment computes, here or on the nodes of a cluster."""

import math
import os
from collections.abc import Sequence

from msgspec.structs import asdict

from envbuilder.api._result import Result, StrPath
from envbuilder.core.errors import InputError, at_most_one
from envbuilder.core.findings import Finding
from envbuilder.core.paths import user_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.engine.emulation import check_host
from envbuilder.environment.find import choose_environment, open_folder
from envbuilder.model.environment import Folder
from envbuilder.model.host import Host
from envbuilder.planning.recipes import load_recipes
from envbuilder.probe.config import DEFAULT_IDLE_LIMIT, DEFAULT_TIMEOUT
from envbuilder.probe.events import exit_status
from envbuilder.project.settings import read_settings
from envbuilder.resolve.targets import engine_host
from envbuilder.smoke.collect import collect as collect_logs
from envbuilder.smoke.consent import Ask
from envbuilder.smoke.events import Report, SeenGpu, Stage
from envbuilder.smoke.judge import judge_file
from envbuilder.smoke.launch import SmokeOptions, smoke_folder, smoke_image, smoke_local


class SmokeResult(Result, frozen=True, kw_only=True):
    _absent_if_empty = ("log",)

    ok: bool  # it passed on a GPU or, with `cpu`, on the CPU
    verdict: str  # `pass`, `cpu-only`, `incomplete`, `blocked`, `fail` or `hang`
    stages: tuple[Stage, ...]
    findings: tuple[Finding, ...]
    node: str | None
    gpus: tuple[SeenGpu, ...]
    log: str | None = None  # the file that `collect` read it from


class CollectResult(Result, frozen=True, kw_only=True):
    ok: bool
    verdict: str  # the worst of the nodes'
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
    trust: bool = False,
    ask: Ask | None = None,
    progress: Progress = SILENT,
) -> SmokeResult:
    """Run the probe in an image, a folder install or the current Python, or judge its saved output.

    With none of those named, it takes the environment of ./envbuilder.lock, or else the last one built.
    `command` is run last, in place of the commands of ./envbuilder.toml.
    Where the system cannot confine the project's code, that code runs only with `trust`, an earlier consent,
    or a yes from `ask`, which is given a line for each thing that would run.
    """
    at_most_one({"IMAGE": image, "--local": local, "--prefix": prefix, "--from": from_})
    at_most_one({"--cpu": cpu, "--devices": devices})
    at_most_one({"--thorough": thorough, "--from": from_})
    for name, seconds in (("--timeout", timeout), ("--idle-limit", idle_limit)):
        if not (math.isfinite(seconds) and seconds > 0):
            raise InputError(f"{name} is {seconds:g}.", "Give a number of seconds above 0.")
    at_most_one({"--from": from_, "-- COMMAND": bool(command)})
    if from_:
        return _result(judge_file(user_path(from_), progress), cpu)
    options = SmokeOptions(
        cpu=cpu,
        thorough=thorough,
        devices=devices,
        timeout=timeout,
        idle_limit=idle_limit,
        command=tuple(command),
        saved_commands=() if command else _saved_commands(),
        trust=trust,
        ask=ask,
    )
    if local:
        return _result(smoke_local(load_recipes(map(user_path, recipes)).values(), options, progress), cpu)
    environment = (
        open_folder(user_path(prefix))
        if prefix
        else choose_environment(os.fspath(image) if image else None, progress=progress)
    )
    if isinstance(environment, Folder):
        check_host(environment.lock.platform)
        return _result(smoke_folder(environment, options, progress), cpu)
    return _result(smoke_image(environment, Host() if cpu else engine_host(), options, progress), cpu)


def collect(*logs: StrPath, cpu: bool = False) -> CollectResult:
    """Merge the probe's logs of many nodes, as `smoke --collect` does. Each path is a log or a folder."""
    found = collect_logs(list(map(user_path, logs)))
    nodes = tuple(_result(node, cpu, str(log)) for node, log in zip(found.nodes, found.logs, strict=True))
    ok = exit_status(found.verdict, cpu) == 0
    return CollectResult(ok=ok, verdict=found.verdict, nodes=nodes, findings=found.findings)


def _saved_commands() -> tuple[str, ...]:
    settings = read_settings()
    return tuple(settings.smoke.commands) if settings else ()


def _result(report: Report, cpu: bool, log: str | None = None) -> SmokeResult:
    ok = report.verdict == "pass" or (cpu and report.verdict == "cpu-only")
    return SmokeResult(ok=ok, **asdict(report), log=log)

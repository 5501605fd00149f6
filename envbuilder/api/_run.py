"""`run`: start a user's command in an environment."""

import subprocess
from collections.abc import Sequence

from msgspec.structs import replace

from envbuilder.api._result import Result, StrPath
from envbuilder.core.findings import Finding
from envbuilder.core.progress import SILENT, Progress
from envbuilder.environment.ready import ready_environment
from envbuilder.environment.start.consent import Ask
from envbuilder.environment.start.options import given_variables
from envbuilder.environment.start.starter import Launch, StartOptions
from envbuilder.model.request import RunSettings, parse_run_settings
from envbuilder.workspace import Workspace


class RunResult(Result, frozen=True):
    status: int  # the command's exit status
    findings: tuple[Finding, ...] = ()  # the likely cause of a failure in a container, or else warnings
    container: str | None = None  # with `detach`: the container's id


def _call(arguments: list[str], variables: dict[str, str]) -> int:
    return subprocess.call(arguments, env=variables)


def run(
    command: Sequence[str] = (),
    *,
    image: str | None = None,
    prefix: StrPath | None = None,
    devices: str | None = None,
    cpu: bool = False,
    env: Sequence[str] = (),
    env_file: Sequence[str] = (),
    volume: Sequence[str] = (),
    publish: Sequence[str] = (),
    network: str | None = None,
    caches: bool = False,
    driver_capability: Sequence[str] = (),
    infiniband: bool = False,
    ulimit: Sequence[str] = (),
    detach: bool = False,
    name: str | None = None,
    locked: bool = False,
    base: str | None = None,
    bootstrap_base: bool = False,
    trust: bool = False,
    ask: Ask | None = None,
    progress: Progress = SILENT,
    launch: Launch = _call,
) -> RunResult:
    """Run a command, or else a shell, in the environment, on this process's standard streams.

    The project is first locked and installed if need be. With `locked`, an outdated lock is an error.
    With `detach`, the call returns as soon as the container has started.
    The options add to `[run]` in envbuilder.toml. If `[run]` reaches outside the project, it needs `trust`,
    an earlier consent, or a yes from `ask`, which gets a line for each thing that would be allowed.
    `launch` starts a folder install's command, given its arguments and variables, and returns its status.
    """
    keywords, workspace = dict(locals()), Workspace(progress)
    options = StartOptions(**{key: keywords[key] for key in StartOptions.__struct_fields__})
    settings = parse_run_settings({key: keywords[key] for key in RunSettings.__struct_fields__}, "run()")
    settings = replace(settings, env=given_variables(env_file, settings.env))
    with ready_environment(workspace, options) as environment:
        outcome = environment.starter(workspace, options).run(settings, launch)
    return RunResult(outcome.status, outcome.findings, outcome.container)

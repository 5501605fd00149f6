"""`run`: start a user's command in an environment."""

import subprocess
from collections.abc import Sequence

from envbuilder.api._result import Result, StrPath
from envbuilder.core.findings import Finding
from envbuilder.core.progress import SILENT, Progress
from envbuilder.environment.find import choose_environment
from envbuilder.environment.start.consent import Ask
from envbuilder.environment.start.starter import Launch, StartOptions
from envbuilder.model.request import RunSettings, parse_run_settings
from envbuilder.workspace import Workspace


class RunResult(Result, frozen=True):
    status: int  # the command's exit status
    findings: tuple[Finding, ...] = ()  # the likely cause of a failure in a container, or else warnings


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
    volume: Sequence[str] = (),
    publish: Sequence[str] = (),
    network: str | None = None,
    caches: bool = False,
    driver_capability: Sequence[str] = (),
    infiniband: bool = False,
    ulimit: Sequence[str] = (),
    trust: bool = False,
    ask: Ask | None = None,
    progress: Progress = SILENT,
    launch: Launch = _call,
) -> RunResult:
    """Run a command, or else a shell, in the environment, on this process's standard streams.

    The options add to `[run]` in envbuilder.toml. If `[run]` reaches outside the project, it needs `trust`,
    an earlier consent, or a yes from `ask`, which gets a line for each thing that would be allowed.
    `launch` starts a folder install's command, given its arguments and variables, and returns its status.
    """
    keywords, workspace = dict(locals()), Workspace(progress)
    options = StartOptions(**{name: keywords[name] for name in StartOptions.__struct_fields__})
    settings = parse_run_settings({name: keywords[name] for name in RunSettings.__struct_fields__}, "run()")
    starter = choose_environment(image, workspace, prefix=prefix).starter(workspace, options)
    return RunResult(*starter.run(settings, launch))

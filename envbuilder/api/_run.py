"""`run`: start a user's command in an environment."""

import subprocess
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from envbuilder.api._result import Result, StrPath
from envbuilder.core.errors import at_most_one
from envbuilder.core.findings import Finding
from envbuilder.core.paths import user_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.diagnosis import explain
from envbuilder.engine.address import is_local
from envbuilder.environment.find import choose_environment, open_folder
from envbuilder.environment.start.command import (
    RunOptions,
    chosen_gpus,
    container_spec,
    folder_command,
    working_copy_volumes,
)
from envbuilder.environment.start.consent import Ask, require_consent
from envbuilder.environment.start.options import anchored_volume, parse_access
from envbuilder.environment.start.unapplied import needs_container, unapplied_warnings
from envbuilder.host.detect import detect_host
from envbuilder.model.environment import Folder, Image
from envbuilder.model.host import Host
from envbuilder.model.request import RunSettings, parse_run_settings
from envbuilder.project.settings import read_settings
from envbuilder.resolve.targets import engine_host


class RunResult(Result, frozen=True):
    status: int  # the command's own
    findings: tuple[Finding, ...] = ()  # the likely cause, where it failed in a container; else any warnings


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
    launch: Callable[[list[str], dict[str, str]], int] = _call,
) -> RunResult:
    """Run a command, or else a shell, in the environment, on this process's standard streams.

    The options add to `[run]` in envbuilder.toml. What that reaches outside the project needs `trust`, an
    earlier consent, or a yes from `ask`, which is given a line for each thing.
    `launch` starts a folder install's command, given its arguments and variables, and returns its status.
    """
    at_most_one({"--image": image, "--prefix": prefix})
    at_most_one({"--cpu": cpu, "--devices": devices})
    named = {"env": env, "volume": volume, "publish": publish, "network": network, "caches": caches}
    named |= {"driver_capability": driver_capability, "infiniband": infiniband, "ulimit": ulimit}
    given = parse_run_settings(named, "run()")
    saved = settings.run if (settings := read_settings()) else RunSettings()
    environment = open_folder(user_path(prefix)) if prefix else choose_environment(image, progress=progress)
    if isinstance(environment, Folder):
        # It sees this machine as it is, so of the saved settings only the variables mean anything.
        options = _run_options(command, RunSettings(env=saved.env).joined_with(given))
        gpus = None if cpu else chosen_gpus(detect_host(), devices)
        started = folder_command(environment, options, gpus, narrow=cpu or devices is not None)
        lost = replace(needs_container(saved), ulimit=saved.ulimit)
        progress.warn(
            warnings := unapplied_warnings(lost, "A folder install", "Build an image to have them.")
        )
        return RunResult(launch(*started), warnings)
    if is_local():
        saved = replace(saved, volume=(*saved.volume, *working_copy_volumes(environment.lock)))
    if not trust:
        require_consent(saved, ask, local=is_local())
    if is_local():
        saved = replace(saved, volume=tuple(map(anchored_volume, saved.volume)))
    gpus = None if cpu else chosen_gpus(engine_host(), devices)
    return _in_container(environment, command, saved.joined_with(given), gpus, progress)


def _run_options(command: Sequence[str], settings: RunSettings) -> RunOptions:
    return RunOptions(
        command=command,
        env=settings.env,
        volumes=settings.volume,
        ports=settings.publish,
        network=settings.network,
        access=parse_access(settings.driver_capability, settings.infiniband, settings.ulimit),
    )


def _in_container(
    image: Image, command: Sequence[str], settings: RunSettings, gpus: Host | None, progress: Progress
) -> RunResult:
    from envbuilder.diagnosis.gpu_refusals import explained_gpu_refusals
    from envbuilder.engine.containers import started
    from envbuilder.engine.terminal import has_terminal, relay
    from envbuilder.environment.start.surroundings import unshared_links, with_surroundings

    local, terminal = is_local(), has_terminal()
    spec = container_spec(image, _run_options(command, settings), gpus, local=local, tty=terminal)
    spec, warnings = with_surroundings(spec, image.lock.stack, caches=settings.caches and local)
    progress.warn([*warnings, *(unshared_links(spec) if local else ())])
    if not local:
        progress.step(
            "The engine is remote: it does not see the project's folder, and --volume names its paths."
        )
    with explained_gpu_refusals(), started(spec) as container:
        ending = relay(container, terminal=terminal)
        if ending.status == 0 or ending.interrupted:
            return RunResult(ending.status)
        if killed := container.memory_finding():
            return RunResult(ending.status, (killed,))
    # What a shell session showed last says nothing about why it ended.
    return RunResult(ending.status, explain(ending.last_output)[:1] if command else ())

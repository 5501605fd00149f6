"""A whole smoke test: which GPUs, which way to start the probe, and the report."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct, structs

from envbuilder.core.findings import Finding
from envbuilder.core.paths import project_root
from envbuilder.core.progress import SILENT, Progress
from envbuilder.diagnosis.gpu_refusals import explained_gpu_refusals
from envbuilder.engine.detect import GpuRefusedError
from envbuilder.host.detect import detect_host
from envbuilder.host.devices import select_devices
from envbuilder.host.driver_faults import driver_fault
from envbuilder.model import layout
from envbuilder.model.environment import Folder, Image
from envbuilder.model.host import Host, device_ids
from envbuilder.model.lock import Lock
from envbuilder.planning.recipes import Recipe
from envbuilder.probe.config import DEFAULT_IDLE_LIMIT, DEFAULT_TIMEOUT, Config
from envbuilder.project.own_code import project_variable, with_checks_of_here
from envbuilder.smoke.configure import local_config, locked_config, project_checks
from envbuilder.smoke.consent import Ask, may_run_unconfined
from envbuilder.smoke.events import Done, Report, parse_event
from envbuilder.smoke.faults import FindCure
from envbuilder.smoke.judge import blocked, judge
from envbuilder.smoke.limits import confined
from envbuilder.smoke.process import ProcessLauncher

if TYPE_CHECKING:
    from envbuilder.smoke.find_working_version import CureFinder


class Launcher(Protocol):
    def lines(self, config: Config) -> Generator[str, None, None]:
        """Run `python probe.pyz CONFIG_JSON`, and yield its output and error lines as they come.

        The archive is `bundle.probe_archive()` and the argument `config.to_json()`. GPUs are passed
        unless `config.device` is `cpu`; where they cannot be, raise GpuRefusedError. The probe keeps
        its own time, and its exit status may be ignored. Closing the generator must stop it.
        """


class SmokeOptions(Struct, frozen=True, kw_only=True):
    cpu: bool = False
    thorough: bool = False
    devices: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    idle_limit: float = DEFAULT_IDLE_LIMIT
    command: tuple[str, ...] = ()  # the user's own check
    saved_commands: tuple[str, ...] = ()  # the lines of [smoke], which run where there is no `command`
    trust: bool = False  # the project's code may run where it cannot be confined
    ask: Ask | None = None  # asks the user for that


def smoke_folder(folder: Folder, options: SmokeOptions, progress: Progress | None = None) -> Report:
    config = locked_config(folder.lock, str(folder.prefix))
    return _in_process(folder, config, options, progress)


def smoke_local(recipes: Iterable[Recipe], options: SmokeOptions, progress: Progress | None = None) -> Report:
    return _in_process(None, local_config(recipes), options, progress)


def _in_process(
    folder: Folder | None, config: Config, options: SmokeOptions, progress: Progress | None
) -> Report:
    host = Host() if options.cpu else detect_host()
    if fault := driver_fault(host):
        return blocked([fault])
    chosen = select_devices(host, options.devices)
    variables = {}
    if options.devices is not None and host.gpus:
        variables = {"CUDA_VISIBLE_DEVICES": ",".join(device_ids(chosen)), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    variables |= project_variable(folder.lock, project_root()) if folder else {}
    launcher = ProcessLauncher(folder.prefix if folder else None, variables)
    lock = with_checks_of_here(folder.lock) if folder else None
    checks, warnings = project_checks(lock, options.command, options.saved_commands)
    if checks:
        trusted = options.trust or may_run_unconfined(checks, options.ask)
        checks = confined(replace(checks, trusted=trusted), [*config.cpu_env, *_own_variables(folder)])
    config = replace(_with_options(config, options, chosen), project=checks)
    return _report(launcher, config, lock, warnings, progress)


def _own_variables(folder: Folder | None) -> Iterable[str]:
    """Return the names of the variables that a folder install sets."""
    from envbuilder.environment.render.dockerfile import variables_of

    return variables_of(folder.lock.stack, str(folder.prefix)) if folder else ()


def smoke_image(image: Image, host: Host, options: SmokeOptions, progress: Progress | None = None) -> Report:
    """Run the probe in a container. `host` is the engine's machine."""
    from envbuilder.engine.address import is_local
    from envbuilder.smoke.container import ContainerLauncher

    if fault := driver_fault(host):
        return blocked([fault])
    chosen = select_devices(host, options.devices)
    config = _with_options(locked_config(image.lock, layout.IMAGE_PREFIX), options, chosen)
    if host.gpus and not chosen.gpus:  # the user hid them all, and a container does not inherit that
        config = replace(config, device="cpu")
    lock, sees_files = with_checks_of_here(image.lock), is_local()
    checks, warnings = project_checks(lock, options.command, options.saved_commands, sees_files)
    launcher, config = ContainerLauncher(image, chosen), replace(config, project=checks)
    return _report(launcher, config, lock if sees_files else None, warnings, progress)


def _report(
    launcher: Launcher,
    config: Config,
    lock: Lock | None,
    warnings: tuple[Finding, ...],
    progress: Progress | None,
) -> Report:
    """Run the probe. With a lock, search for other releases where an import fails."""
    find_cure = _cure_finder(launcher, config, lock, progress or SILENT) if lock else None
    report = run_probe(launcher, config, progress, find_cure)
    return structs.replace(report, findings=report.findings + warnings)


def _cure_finder(launcher: Launcher, config: Config, lock: Lock, progress: Progress) -> FindCure:
    def last_stage(attempt: Config) -> Done | None:
        with closing(launcher.lines(attempt)) as lines:
            stages = [event for event in map(parse_event, lines) if isinstance(event, Done)]
        return stages[-1] if stages else None

    @cache
    def finder() -> "CureFinder":  # its imports, and its clock, wait for a failure
        from envbuilder.smoke.find_working_version import CureFinder

        return CureFinder(lock, config, last_stage, progress)

    return lambda failure: finder().find(failure)


def _with_options(config: Config, options: SmokeOptions, chosen: Host) -> Config:
    """A GPU that the host shows must reach the environment. Where it shows none, the probe still looks."""
    device = "cpu" if options.cpu else "gpu" if chosen.gpus else "auto"
    return replace(
        config,
        device=device,
        thorough=options.thorough,
        timeout=options.timeout,
        idle_limit=options.idle_limit,
    )


def run_probe(
    launcher: Launcher, config: Config, progress: Progress | None = None, find_cure: FindCure | None = None
) -> Report:
    try:
        with explained_gpu_refusals(), closing(launcher.lines(config)) as lines:
            return judge(lines, progress, find_cure)
    except GpuRefusedError as error:
        if config.device == "auto":  # the host showed no GPU, and the engine has none to give either
            return run_probe(launcher, replace(config, device="cpu"), progress, find_cure)
        return blocked([error.finding])

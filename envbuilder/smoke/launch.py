"""Run a whole smoke test: choose the environment and the GPUs, start the probe, and return the report."""

import math
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from envbuilder.core.archives import probe_file
from envbuilder.core.documents import load_table
from envbuilder.core.errors import InputError, at_most_one
from envbuilder.core.paths import home_dir, user_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.engine.detect import GpuRefusedError
from envbuilder.engine.emulation import check_host
from envbuilder.environment.kinds import Environment, Managed
from envbuilder.environment.ready import ready_environment
from envbuilder.environment.start.consent import Ask, ConsentRecord
from envbuilder.environment.start.process import ProcessStarter
from envbuilder.environment.start.starter import Starter, StartOptions
from envbuilder.host.driver_faults import driver_fault
from envbuilder.model.lock import Lock
from envbuilder.planning.recipes import load_recipes
from envbuilder.probe.config import DEFAULT_IDLE_LIMIT, DEFAULT_TIMEOUT, Config, ProjectChecks
from envbuilder.smoke.configure import local_config, locked_config, project_checks
from envbuilder.smoke.events import Report
from envbuilder.smoke.faults import FindPin
from envbuilder.smoke.judge import blocked, judge, judge_file
from envbuilder.workspace import Workspace

if TYPE_CHECKING:
    from envbuilder.smoke.find_working_version import VersionSearch


class SmokeOptions(StartOptions, frozen=True, kw_only=True):
    """The options of `smoke`. A `command` runs in place of the commands of `[smoke]` in envbuilder.toml."""

    thorough: bool = False
    local: bool = False
    from_: str | os.PathLike[str] | None = None
    timeout: float = DEFAULT_TIMEOUT
    idle_limit: float = DEFAULT_IDLE_LIMIT
    recipes: Sequence[str | os.PathLike[str]] = ()
    later_command: Sequence[str] = ()  # it is not run, but its script is an entry point

    def __post_init__(self) -> None:
        at_most_one(
            {"IMAGE": self.image, "--local": self.local, "--prefix": self.prefix, "--from": self.from_}
        )
        StartOptions.__post_init__(self)
        at_most_one({"a base image": self.names_base, "--local": self.local, "--from": self.from_})
        at_most_one({"--thorough": self.thorough, "--from": self.from_})
        for name, seconds in (("--timeout", self.timeout), ("--idle-limit", self.idle_limit)):
            if not (math.isfinite(seconds) and seconds > 0):
                raise InputError(f"{name} is {seconds:g}.", "Give a number of seconds above 0.")
        at_most_one({"--from": self.from_, "-- COMMAND": bool(self.command)})


def smoke_test(options: SmokeOptions, workspace: Workspace) -> Report:
    """Return the report on a saved log, on the current Python, or on an image or a folder install."""
    if options.from_:
        return judge_file(user_path(options.from_), workspace.progress)
    if options.local:
        config = local_config(load_recipes(map(user_path, options.recipes)).values())
        return _run_test(ProcessStarter(None, None, workspace, options), config, options, workspace)
    with ready_environment(workspace, structs.replace(options, image=options.image or None)) as environment:
        return smoke_environment(environment, options, workspace)


def smoke_environment(environment: Environment, options: SmokeOptions, workspace: Workspace) -> Report:
    """Return the report on an image or a folder install."""
    starter, lock = environment.starter(workspace, options), environment.lock
    config = locked_config(lock, starter.prefix)
    if not starter.is_container:
        check_host(lock.platform)
        if isinstance(environment, Managed):  # its smoke.py comes from a lock that anyone may have written
            config = replace(config, script_limits=confined(ProjectChecks(), config, lock, options))
    return _run_test(starter, config, options, workspace)


def run_probe(
    starter: Starter, config: Config, progress: Progress = SILENT, find_pin: FindPin | None = None
) -> Report:
    """Run the probe's stages and judge their output. If the engine refuses the GPUs, the test is blocked."""
    try:
        with closing(starter.probe(config)) as lines:
            return judge(lines, progress, find_pin)
    except GpuRefusedError as error:
        if config.device == "auto":  # the host showed no GPU, and the engine has none to give either
            return run_probe(starter, replace(config, device="cpu"), progress, find_pin)
        return blocked([error.finding])


def _run_test(starter: Starter, config: Config, options: SmokeOptions, workspace: Workspace) -> Report:
    if fault := driver_fault(starter.host):
        return blocked([fault])
    device, lock = _device(starter, options), starter.own_code.lock
    saved = workspace.settings.smoke.commands if not options.command and workspace.settings else ()
    checks, warnings = project_checks(
        starter.own_code, options.command, saved, starter.sees_project, options.later_command
    )
    if checks and not starter.is_container:
        checks = confined(checks, config, lock, options)
    config = replace(config, device=device, project=checks, thorough=options.thorough)
    config = replace(config, timeout=options.timeout, idle_limit=options.idle_limit)
    find_pin = _pin_finder(starter, config, lock, workspace) if lock and starter.sees_project else None
    report = run_probe(starter, config, workspace.progress, find_pin)
    return structs.replace(report, findings=report.findings + warnings)


def _device(starter: Starter, options: SmokeOptions) -> str:
    """Return `gpu` if the host shows a GPU, which the probe must then reach. With `auto`, it still looks."""
    if starter.chosen_gpus.gpus:
        return "gpu"
    # A process inherits the variable with which the user hid every GPU, but a container does not.
    return "cpu" if options.cpu or (starter.host.gpus and starter.is_container) else "auto"


def _pin_finder(starter: Starter, config: Config, lock: Lock, workspace: Workspace) -> FindPin:
    @cache
    def search() -> "VersionSearch":  # it imports requests, and its time limit starts at the first failure
        from envbuilder.smoke.find_working_version import VersionSearch

        return VersionSearch(starter, config, lock, workspace)

    return lambda failure: search().find_pin(failure)


class _Variables(Struct, frozen=True, forbid_unknown_fields=True):
    names: tuple[str, ...]
    source: str


class _Cache(Struct, frozen=True, forbid_unknown_fields=True):
    folder: str
    source: str
    variable: str = ""
    framework: str = ""


class _Limits(Struct, frozen=True, forbid_unknown_fields=True):
    variables: tuple[_Variables, ...]
    caches: tuple[_Cache, ...]


def confined(
    checks: ProjectChecks, config: Config, lock: Lock | None, options: StartOptions
) -> ProjectChecks:
    """Return the checks with the variables that the code keeps, and the caches that it may write."""
    from envbuilder.environment.render.dockerfile import variables_of  # imports jinja2

    table = load_table(Path(__file__).with_name("limits.yaml"), _Limits)
    bases = {row: Path(os.environ.get(row.variable) or home_dir()).absolute() for row in table.caches}
    for row, base in bases.items():
        if not row.framework or row.framework in config.scripts:
            with suppress(OSError):  # the code may not need it
                (base / row.folder).mkdir(parents=True, exist_ok=True)
    own_variables = list(config.cpu_env)
    if lock:
        own_variables += (*variables_of(lock.stack, config.prefix or ""), *lock.stack.build_env)
    return replace(
        checks,
        confine=True,
        trusted=options.trust or _may_run_unconfined(checks, options.ask),
        kept_variables=[*(name for row in table.variables for name in row.names), *own_variables],
        caches=[str(base / row.folder) for row, base in bases.items()],
        cache_variables={row.variable: str(base) for row, base in bases.items() if row.variable},
    )


def _may_run_unconfined(checks: ProjectChecks, ask: Ask | None) -> bool:
    """Return whether the user has agreed, now or earlier. Ask only if the code cannot be confined."""
    if not (checks.folder and checks.runs_unasked_code):
        return False
    actions = [f"import the modules in {checks.folder}"]
    actions += [] if checks.users_command else [f"run `{command[-1]}`" for command in checks.commands]
    record = ConsentRecord(Path(checks.folder), "-unconfined")
    if not record.not_yet_agreed(actions):
        return True
    if not ask or _can_confine() or not ask(actions):
        return False
    record.save(actions)
    return True


def _can_confine() -> bool:
    with probe_file() as archive:
        result = subprocess.run([sys.executable, "-I", archive, "can-confine"], capture_output=True)
    return result.returncode == 0

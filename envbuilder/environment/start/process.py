"""Start commands as plain processes of this machine: in a folder install, or with the current Python."""

import os
import subprocess
import sys
from collections.abc import Generator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.paths import project_root
from envbuilder.core.processes import streaming
from envbuilder.environment.start.options import (
    needs_container,
    parse_mount,
    parse_variables,
    process_limits,
    saved_settings,
    unapplied_warnings,
)
from envbuilder.environment.start.starter import SHELL, Launch, Outcome, ProbeAnswer, Starter, StartOptions
from envbuilder.host.detect import detect_host
from envbuilder.model import layout
from envbuilder.model.host import Host, device_ids
from envbuilder.model.lock import Lock
from envbuilder.model.request import RunSettings, option_name
from envbuilder.workspace import Workspace

if TYPE_CHECKING:
    from envbuilder.probe.config import Config

RESTRICTED = Path(__file__).with_name("restricted.py")


class ProcessStarter(Starter):
    """Starts processes in the folder install `folder`. With no folder, the probe uses the current Python."""

    is_container = False

    def __init__(
        self,
        folder: Path | None,
        lock: Lock | None,
        workspace: Workspace,
        options: StartOptions,
        variables: Mapping[str, str] = os.environ,
    ) -> None:
        super().__init__(lock, workspace, options)
        self.prefix, self._variables = str(folder or sys.prefix), variables
        self._enter = [str(folder / layout.ENTER)] if folder else []

    def run(self, given: RunSettings, launch: Launch) -> Outcome:
        self._refuse_container_options(given)
        saved, gpus = saved_settings(self._workspace), self._gpus_for_run()
        volumes = (parse_mount(volume, local=True).source + ":ro" for volume in given.volume)
        restriction = _restriction(saved.joined_with(structs.replace(given, volume=tuple(volumes))))
        variables = {**self._variables, layout.DEVICE_VARIABLE: "gpu" if gpus else "cpu"}
        variables |= self.own_code.process_variables(variables.get("PYTHONPATH", ""))
        if self._options.cpu or self._options.devices is not None:  # otherwise a scheduler's value stays
            variables["CUDA_VISIBLE_DEVICES"] = ",".join(device_ids(self.chosen_gpus))
        variables |= parse_variables(saved.joined_with(given).env)
        lost = structs.replace(needs_container(saved), ulimit=saved.ulimit)
        warnings = unapplied_warnings(lost, "A plain process", "To use these settings, run in a container.")
        self._workspace.progress.warn(warnings)
        command = [*restriction, *self._enter, *(self._options.command or SHELL)]
        self._workspace.progress.pause()
        return Outcome(launch(command, variables), warnings)

    def _refuse_container_options(self, given: RunSettings) -> None:
        """Raise for options that mean nothing to a process, which has the machine's files and devices."""
        mounts = {text: parse_mount(text, local=True, must_exist=False) for text in given.volume}
        volumes = tuple(text for text, one in mounts.items() if not one.read_only or one.source != one.target)
        network = None if given.network == "none" else given.network
        refused = [
            *structs.replace(given, env=(), caches=False, volume=volumes, network=network).given(),
            *(name for name in ("detach", "name") if getattr(self._options, name)),
        ]
        if refused:
            raise InputError(
                f"{self.prefix} is a folder install that runs as a plain process, and only a container can "
                f"take {' and '.join(f'--{option_name(name)}' for name in refused)}.",
                "Drop those options. The command has this machine's files, network, driver and devices, "
                "and your shell's limits.",
            )

    def probe(self, config: "Config") -> Generator[str, None, None]:
        from envbuilder.probe.config import DEFER_VARIABLE  # late, to keep the start of `run` quick

        variables = {**self._variables, **self.own_code.project_variable(project_root()), DEFER_VARIABLE: "1"}
        variables[layout.DEVICE_VARIABLE] = "cpu" if config.device == "cpu" else "gpu"
        if self._options.devices is not None and self.host.gpus:
            variables["CUDA_VISIBLE_DEVICES"] = ",".join(device_ids(self.chosen_gpus))
            variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
        for name in ("PYTHONPATH", "LD_LIBRARY_PATH"):  # the stages run in a temporary folder
            if variables.get(name):
                variables[name] = ":".join(str(Path(part).absolute()) for part in variables[name].split(":"))
        if self._enter:
            config = _move_project_entries(config, variables)
        python = [*self._enter, "python"] if self._enter else [sys.executable]
        with _probe_file() as archive:
            (argument := Path(archive).with_name("config.json")).write_text(config.to_json())
            with streaming([*python, archive, f"@{argument}"], env=variables) as probe:
                yield from probe.stdout or ()

    def query_probe(self, *arguments: str) -> ProbeAnswer:
        with _probe_file() as archive:
            command = [f"{self.prefix}/bin/python", "-I", "-B", "-S", archive, *arguments]
            try:
                result = subprocess.run(command, capture_output=True, errors="replace")
            except OSError as error:
                return ProbeAnswer("", str(error))
        return ProbeAnswer(result.stdout, result.stderr)

    def _detect_host(self) -> Host:
        return detect_host()


def _restriction(settings: RunSettings) -> list[str]:
    """Return the words that go before a command to apply `none` and `:ro`. Raise if Linux refuses that."""
    if not (limits := process_limits(settings)):
        return []
    words = [sys.executable, "-I", "-S", "-B", str(RESTRICTED), limits]
    if (trial := subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)).returncode:
        raise UnavailableError(
            "This system cannot take the network from a plain process, or make a volume read-only for it.",
            'Run in a container, or remove `network = "none"` and the `:ro` volumes from [run] and from the '
            "options.",
            evidence=trial.stderr.splitlines()[-1:],
        )
    return words


def _probe_file() -> AbstractContextManager[str]:
    from envbuilder.core.archives import probe_file  # zipfile and tarfile would slow the start of `run`

    return probe_file()


def _move_project_entries(config: "Config", variables: dict[str, str]) -> "Config":
    """Take the project's folders out of PYTHONPATH in `variables`, and give them to the `project` stage.

    Only that stage is confined, so no other part of the probe may import the project's modules.
    """
    entries = list(filter(None, variables.pop("PYTHONPATH", "").split(":")))
    inside = [entry for entry in entries if Path(os.path.realpath(entry)).is_relative_to(project_root())]
    if others := [entry for entry in entries if entry not in inside]:
        variables["PYTHONPATH"] = ":".join(others)
    if not (project := config.project) or not project.folder:
        return config
    return replace(config, project=replace(project, python_path=[*project.python_path, *inside]))

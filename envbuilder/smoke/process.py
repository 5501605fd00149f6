"""The probe as a process of this machine: in the current Python, or in a folder install."""

import os
import sys
from collections.abc import Generator, Mapping
from dataclasses import replace
from pathlib import Path

from envbuilder.core.archives import probe_file
from envbuilder.core.paths import project_root
from envbuilder.core.processes import streaming
from envbuilder.model import layout
from envbuilder.probe.config import Config


class ProcessLauncher:
    def __init__(self, prefix: Path | None, variables: Mapping[str, str]) -> None:
        """Run in the folder install at `prefix`, or else in this Python. `variables` select the GPUs."""
        self._python = [str(prefix / layout.ENTER), "python"] if prefix else [sys.executable]
        self._prefix, self._variables = prefix, variables

    def lines(self, config: Config) -> Generator[str, None, None]:
        variables = {**os.environ, **self._variables}
        variables[layout.DEVICE_VARIABLE] = "cpu" if config.device == "cpu" else "gpu"
        for name in ("PYTHONPATH", "LD_LIBRARY_PATH"):  # the stages run in a scratch folder
            if variables.get(name):
                variables[name] = ":".join(str(Path(part).absolute()) for part in variables[name].split(":"))
        if self._prefix:  # the probe is not confined, so only its `project` stage gets the project's modules
            config = _with_projects_entries(config, variables)
        with probe_file() as archive:
            (argument := Path(archive).with_name("config.json")).write_text(config.to_json())
            with streaming([*self._python, archive, f"@{argument}"], env=variables) as probe:
                yield from probe.stdout or ()


def _with_projects_entries(config: Config, variables: dict[str, str]) -> Config:
    """Move the entries of PYTHONPATH that lie in the current project from `variables` to its checks."""
    entries = list(filter(None, variables.pop("PYTHONPATH", "").split(":")))
    inside = [entry for entry in entries if Path(os.path.realpath(entry)).is_relative_to(project_root())]
    if others := [entry for entry in entries if entry not in inside]:
        variables["PYTHONPATH"] = ":".join(others)
    if not (project := config.project) or not project.folder:
        return config
    return replace(config, project=replace(project, python_path=[*project.python_path, *inside]))

"""The ways to start the probe all look alike from here."""

from collections.abc import Generator
from typing import Protocol

from envbuilder.probe.config import Config


class Launcher(Protocol):
    def lines(self, config: Config) -> Generator[str, None, None]:
        """Run `python probe.pyz CONFIG_JSON`, and yield its output and error lines as they come.

        The archive is `bundle.probe_archive()` and the argument `config.to_json()`. GPUs are passed
        unless `config.device` is `cpu`; where they cannot be, raise GpuRefusedError. The probe keeps
        its own time, and its exit status may be ignored. Closing the generator must stop it.
        """

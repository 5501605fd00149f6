"""The interface through which `run`, `smoke` and `verify` start something in an environment.

container.py and process.py have the two implementations.
"""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from envbuilder.core.errors import InputError, UnavailableError, at_most_one
from envbuilder.core.findings import Finding
from envbuilder.environment.start.consent import Ask
from envbuilder.environment.start.own_code import OwnCode, find_own_code
from envbuilder.host.devices import select_devices
from envbuilder.host.driver_faults import driver_fault
from envbuilder.model.host import Host
from envbuilder.model.lock import Lock
from envbuilder.model.request import RunSettings
from envbuilder.workspace import Workspace

if TYPE_CHECKING:
    from envbuilder.probe.config import Config

# Starts a process, given its arguments and its variables, and returns its exit status.
Launch = Callable[[list[str], dict[str, str]], int]

SHELL = ("bash",)


class StartOptions(Struct, frozen=True, kw_only=True):
    """The options that `run` and `smoke` share."""

    image: str | os.PathLike[str] | None = None
    prefix: str | os.PathLike[str] | None = None
    command: Sequence[str] = ()
    cpu: bool = False
    devices: str | None = None
    locked: bool = False  # the lock must not change
    base: str | None = None  # the image in which a managed environment starts
    bootstrap_base: bool = False
    detach: bool = False
    name: str | None = None  # of the container
    trust: bool = False  # go on without the user's consent
    ask: Ask | None = None  # asks the user for consent

    def __post_init__(self) -> None:
        at_most_one({"--cpu": self.cpu, "--devices": self.devices})
        at_most_one({"--base": self.base, "--bootstrap-base": self.bootstrap_base})
        if self.detach and not self.command:
            raise InputError("--detach needs a command.", "Add one, as in `-- python train.py`.")
        if self.name is not None and not re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_.-]{1,199}", self.name):
            raise InputError(
                f"--name {self.name!r:.100} is not a name for a container.",
                "Use 2 to 200 letters, digits and _ . -, and start with a letter or a digit.",
            )

    @property
    def names_base(self) -> bool:
        return self.base is not None or self.bootstrap_base


DEFAULT_OPTIONS = StartOptions()


class Outcome(NamedTuple):
    """How a user's command ended."""

    status: int
    findings: tuple[Finding, ...] = ()
    container: str | None = None  # the id of a detached container
    output: str = ""  # the end of a failed command's output in a container
    interrupted: bool = False  # a signal for this process was passed on to the container


class ProbeAnswer(NamedTuple):
    """What the probe printed on standard output and on standard error."""

    output: str
    errors: str


class Starter(ABC):
    """Starts commands in one environment, with the GPUs that `options` choose."""

    is_container: bool
    prefix: str  # the environment's folder, as its commands see it
    sees_project = True  # false when the commands run on another machine

    def __init__(self, lock: Lock | None, workspace: Workspace, options: StartOptions) -> None:
        self._lock, self._workspace, self._options = lock, workspace, options

    @abstractmethod
    def run(self, given: RunSettings, launch: Launch) -> Outcome:
        """Run the user's command, or else a shell, on this process's standard streams.

        `given` comes from the command line, and adds to `[run]` in envbuilder.toml.
        """

    @abstractmethod
    def probe(self, config: "Config") -> Generator[str, None, None]:
        """Run the probe's stages, and yield its lines as they come. Closing the generator stops the probe.

        The probe gets GPUs unless `config.device` is `cpu`. If the engine refuses, GpuRefusedError is raised.
        """

    @abstractmethod
    def query_probe(self, *arguments: str) -> ProbeAnswer:
        """Run a command of the probe that only reads files, such as `inventory`, with no GPU.

        Python loads none of the installed packages, so this works in a damaged environment too.
        """

    @abstractmethod
    def _detect_host(self) -> Host:
        """Return the machine on which the commands run."""

    @cached_property
    def host(self) -> Host:
        """The machine on which the commands run, with all its GPUs. With --cpu it is not examined."""
        return Host() if self._options.cpu else self._detect_host()

    @cached_property
    def chosen_gpus(self) -> Host:
        """The same machine, with only the GPUs that --devices or CUDA_VISIBLE_DEVICES selects."""
        return select_devices(self.host, self._options.devices)

    @cached_property
    def own_code(self) -> OwnCode:
        """The project's own code, as far as it belongs to this environment."""
        return find_own_code(self._lock, self._workspace)

    def _gpus_for_run(self) -> Host | None:
        """Return the GPUs for a user's command, or None for the CPU. A broken driver is an error."""
        if fault := driver_fault(self.host):
            fix = f"{fault.fix} To run without the GPU, pass --cpu."
            raise UnavailableError(fault.message, fix, cause=fault.cause, evidence=fault.evidence)
        return self.chosen_gpus if self.chosen_gpus.gpus else None

"""What every format is given and returns: the options, the environment that they select, and the result."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from envbuilder.core.errors import InputError, at_most_one, did_you_mean
from envbuilder.core.findings import Finding
from envbuilder.engine.container_spec import Access, container_user
from envbuilder.engine.image_names import check_name
from envbuilder.environment.find import choose_environment
from envbuilder.environment.kinds import Environment, Image
from envbuilder.environment.start.consent import Ask
from envbuilder.environment.start.options import parse_access, saved_settings, without_secrets
from envbuilder.model import layout
from envbuilder.model.lock import Lock, pushed_image
from envbuilder.model.request import RunSettings, option_name
from envbuilder.workspace import Workspace

_SETTINGS = tuple(map(option_name, RunSettings.__struct_fields__))


class ExportOptions(Struct, frozen=True, kw_only=True):
    """The keywords of `api.export`, with the paths resolved."""

    workspace: Workspace
    out: Path
    image: str | None
    prefix: Path | None
    pushed_as: str | None
    command: Sequence[str]
    cpu: bool
    gpus: int | None
    runtime_class: str | None
    driver_capability: Sequence[str]
    infiniband: bool
    ulimit: Sequence[str]
    rdma_resource: str | None
    thorough: bool
    nodes: int | None
    claim: Sequence[str]
    without: Sequence[str]
    trust: bool
    ask: Ask | None

    def __post_init__(self) -> None:
        at_most_one({"--cpu": self.cpu, "--gpus": self.gpus})
        if self.nodes is not None and self.nodes < 1:
            raise InputError(f"--nodes is {self.nodes}.", "A job needs at least 1.")
        for name in self.without:
            if name not in _SETTINGS:
                raise InputError(
                    f"[run] has no setting named {name!r}.",
                    f"{did_you_mean(name, _SETTINGS)}The settings are {', '.join(_SETTINGS)}.",
                )
        parse_access(self.driver_capability, self.infiniband, self.ulimit)  # fail before the engine is asked

    @property
    def saved(self) -> RunSettings:
        """The settings to export. A variable with a secret value is passed by its name."""
        return without_secrets(self.kept_settings)[0]

    @property
    def kept_settings(self) -> RunSettings:
        """`[run]` of the project's envbuilder.toml, less the settings that --without names."""
        given: dict[str, Any] = saved_settings(self.workspace).given()
        return RunSettings(**{key: given[key] for key in given if option_name(key) not in self.without})

    @property
    def access(self) -> Access:
        """The driver capabilities, devices and limits that `[run]` and the options ask for together."""
        capabilities = (*self.saved.driver_capability, *self.driver_capability)
        ulimits = (*self.saved.ulimit, *self.ulimit)
        return parse_access(capabilities, self.saved.infiniband or self.infiniband, ulimits)

    @property
    def device(self) -> str:
        return "cpu" if self.cpu else "gpu"

    @property
    def device_variables(self) -> dict[str, str]:
        """The variables that choose the device. With --cpu they hide the GPUs from NVIDIA's runtime."""
        others = {"NVIDIA_VISIBLE_DEVICES": "void"} if self.cpu else self.access.variables
        return {layout.DEVICE_VARIABLE: self.device, **others}

    @property
    def scheduled_gpus(self) -> int:
        """The number of GPUs to request. The default is one, since a scheduler cannot be asked for all."""
        return 0 if self.cpu else self.gpus or 1

    @property
    def job_nodes(self) -> int:
        return self.nodes or 1

    @property
    def all_reduce_nodes(self) -> int:
        return max(2, self.job_nodes)

    def shell_path(self, name: str) -> str:
        """Return an exported file's path for a shell, which must not take it for a program or an option."""
        path = self.out / name
        return shlex.quote(str(path) if path.is_absolute() else f"./{path}")

    def smoke_command(self, arguments: str) -> str:
        return f"envbuilder smoke {arguments}{' --cpu' if self.cpu else ''}"


class Reference(NamedTuple):
    """The name by which another tool is to find an image, and the user to run it as."""

    name: str
    lock: Lock
    pushed: bool  # if not, the tool must never pull: in a registry, that name may be a stranger's image
    user: str  # `uid:gid`
    groups: Sequence[str]


class Sif(NamedTuple):
    """An Apptainer image file that is to be made from one of the engine's images."""

    file: str
    image_id: str


class Export(Struct, frozen=True, kw_only=True):
    """The files of one export, which are not written yet, and what to tell the user."""

    files: dict[str, bytes]  # by name in the folder; a file that starts with #! is made executable
    next_steps: Sequence[str] = ()
    findings: tuple[Finding, ...] = ()
    needs_consent: RunSettings | None = None  # the settings that the files apply to a container
    sif: Sif | None = None


def chosen_environment(options: ExportOptions) -> Environment:
    return choose_environment(options.image, options.workspace, prefix=options.prefix)


def chosen_image(options: ExportOptions) -> Image:
    return chosen_environment(options).as_image("This format")


def chosen_lock(options: ExportOptions) -> Lock:
    """Return the lock to export. The project's lock need not have been built."""
    is_named = options.image or options.prefix
    return (None if is_named else options.workspace.lock) or chosen_environment(options).lock


def chosen_reference(options: ExportOptions) -> Reference:
    """Return the image by the name that it was pushed under, which needs no engine, or by its local name."""
    if options.pushed_as is not None:
        check_name(options.pushed_as, "--pushed-as", with_digest=True)
        return Reference(options.pushed_as, chosen_lock(options), True, *container_user({}))
    if not options.image and (lock := options.workspace.lock) and (pushed := pushed_image(lock)):
        return Reference(pushed, lock, True, *container_user({}))
    from envbuilder.engine.client import engine_errors  # imports the Docker SDK

    image = chosen_image(options)
    with engine_errors():
        return Reference(image.name, image.lock, False, *container_user(options.workspace.engine.info()))

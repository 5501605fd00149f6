"""What is to be exported, and what an export consists of."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from envbuilder.core.findings import Finding
from envbuilder.engine.container_spec import Access
from envbuilder.model.lock import Lock
from envbuilder.model.request import RunSettings
from envbuilder.workspace import Workspace


class ExportOptions(Struct, frozen=True, kw_only=True):
    """The options of `envbuilder export`."""

    out: Path
    image: str | None = None
    prefix: Path | None = None
    pushed_as: str | None = None
    command: Sequence[str] = ()
    cpu: bool = False
    gpus: int | None = None
    runtime_class: str | None = None
    access: Access = Access()
    rdma_resource: str | None = None
    thorough: bool = False
    nodes: int = 2  # of the all-reduce
    run: RunSettings = RunSettings()  # from envbuilder.toml; `access` holds its part of them already
    workspace: Workspace

    @property
    def device(self) -> str:
        return "cpu" if self.cpu else "gpu"

    @property
    def scheduled_gpus(self) -> int:
        """The number of GPUs to request. It defaults to one, since a scheduler cannot ask for all."""
        return 0 if self.cpu else self.gpus or 1

    def shell_path(self, name: str) -> str:
        """Return an exported file's path, quoted so that neither PATH nor an option parser mistakes it."""
        path = self.out / name
        return shlex.quote(str(path) if path.is_absolute() else f"./{path}")

    def smoke_command(self, arguments: str) -> str:
        return f"envbuilder smoke {arguments}{' --cpu' if self.cpu else ''}"


class Reference(Struct, frozen=True):
    """The name of an image and the user to run it as, for another tool."""

    name: str
    lock: Lock
    pushed: bool  # otherwise it must never be pulled: in a registry, that name may be a stranger's
    user: str  # `uid:gid`
    groups: Sequence[str]


class Export(Struct, frozen=True, kw_only=True):
    files: dict[str, bytes]  # by name in the folder; one that starts with #! is made executable
    next_steps: Sequence[str] = ()
    findings: tuple[Finding, ...] = ()
    needs_consent: bool = False  # the files let a container reach what `[run]` names
    sif: tuple[str, str] | None = None  # a file's name, and the id of the image to convert into it

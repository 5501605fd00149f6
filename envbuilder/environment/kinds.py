"""The kinds of environment: an image, a folder install, and a managed environment.

They say where the installed files are. `starter` returns the object that starts commands among those files.
"""

import shlex
from pathlib import Path
from typing import Any

from msgspec import Struct

from envbuilder.core.errors import InputError
from envbuilder.environment.start.process import ProcessStarter
from envbuilder.environment.start.starter import DEFAULT_OPTIONS, Starter, StartOptions
from envbuilder.model.lock import Lock
from envbuilder.workspace import Workspace


class Image(Struct, frozen=True):
    """An environment in a container image."""

    name: str  # a tag, or an id
    lock: Lock

    @property
    def local_folder(self) -> Path | None:
        """The folder in which this process can read the environment's files. An image has none."""
        return None

    @property
    def repair_advice(self) -> str:
        """What the user can do when the files differ from the lock."""
        return "Build it again from the lock: `envbuilder build --locked --no-cache`."

    def as_image(self, purpose: str) -> "Image":
        """Return this environment for something that needs an image. A folder install raises an error."""
        return self

    def starter(self, workspace: Workspace, options: StartOptions = DEFAULT_OPTIONS) -> Starter:
        """Return the object that starts commands in this environment."""
        from envbuilder.environment.start.container import ContainerStarter  # imports the Docker SDK

        return ContainerStarter(self.name, self.lock, workspace, options)

    def scan(self, workspace: Workspace) -> dict[str, Any]:
        """Return the probe's list of the libraries in this environment, with their GPU code."""
        from envbuilder.environment.scan_image import scan_image  # imports the Docker SDK

        return scan_image(workspace.engine, self.name)


class Folder(Struct, frozen=True):
    """An environment that is installed in a folder of this machine. Its methods are those of Image."""

    prefix: Path
    lock: Lock

    @property
    def name(self) -> str:
        return str(self.prefix)

    @property
    def local_folder(self) -> Path | None:
        return self.prefix

    @property
    def repair_advice(self) -> str:
        return f"Restore it from its lock: `envbuilder verify --repair {shlex.quote(self.name)}`."

    def as_image(self, purpose: str) -> Image:
        raise InputError(
            f"{purpose} needs an image, and {self.prefix} is a folder install.",
            "Run `envbuilder build` without --prefix, or name an image with --image. On a cluster, a folder "
            "install can be used through `envbuilder export slurm`.",
        )

    def starter(self, workspace: Workspace, options: StartOptions = DEFAULT_OPTIONS) -> Starter:
        return ProcessStarter(self.prefix, self.lock, workspace, options)

    def scan(self, workspace: Workspace) -> dict[str, Any]:
        from envbuilder.binaries.scan import scan_path  # `run` never scans, and must start quickly

        return scan_path(self.prefix)


class Managed(Folder, frozen=True):
    """A folder in the cache that `run` installed. It starts in the image `base`, or else as a process."""

    base: str | None = None

    def as_image(self, purpose: str) -> Image:
        raise InputError(
            f"{purpose} needs an image, and this project has only the managed environment that `run` uses.",
            "Run `envbuilder build`, which builds the image from the same lock.",
            cause="not-built",
        )

    def starter(self, workspace: Workspace, options: StartOptions = DEFAULT_OPTIONS) -> Starter:
        if self.base is None:
            return ProcessStarter(self.prefix, self.lock, workspace, options)
        from envbuilder.environment.start.container import ContainerStarter  # imports the Docker SDK

        return ContainerStarter(self.base, self.lock, workspace, options, self.prefix)


Environment = Image | Folder

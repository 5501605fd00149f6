"""Check that this machine, or the engine, has the processor that an environment was locked for."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from envbuilder.core.errors import IncompatibleError
from envbuilder.model.platform import X86_64, Platform, machine_name

if TYPE_CHECKING:
    from docker import DockerClient

_HANDLERS = Path("/proc/sys/fs/binfmt_misc")


def check_host(platform: Platform) -> None:
    """Raise unless this machine has that processor, or has qemu registered for it."""
    machine, handler = machine_name(os.uname().machine), _HANDLERS / f"qemu-{platform.machine}"
    if machine != platform.machine and not (handler.is_file() and handler.read_text().startswith("enabled")):
        raise _needs_emulation(
            platform,
            f"this host is {machine}",
            f"To emulate it, register {handler.name} with binfmt_misc and name its C library's root in "
            f"QEMU_LD_PREFIX. Or lock for a target that is {machine}.",
        )


def runs_containers_for(client: "DockerClient", platform: Platform) -> bool:
    """Return whether the engine runs the platform. x86-64 always counts: Docker Desktop emulates it."""
    return platform == X86_64 or _machine_of(client) == platform.machine


def check_engine(client: "DockerClient", platform: Platform) -> None:
    """Raise unless the engine can run containers of the platform."""
    if not runs_containers_for(client, platform):
        raise _needs_emulation(
            platform,
            f"the engine is on {_machine_of(client)}",
            "Or name such an engine in DOCKER_HOST. If Docker has an emulator, you can also run `docker "
            "build` on the folder that `envbuilder render` writes.",
        )


def emulated_platform(client: "DockerClient", platform: Platform) -> str | None:
    """Return the platform as Docker names it, or None if it is the engine's own, which needs no naming."""
    return None if _machine_of(client) == platform.machine else platform.docker


def _machine_of(client: "DockerClient") -> str:
    return machine_name(client.api.version()["Arch"])


def _needs_emulation(platform: Platform, found: str, otherwise: str) -> IncompatibleError:
    return IncompatibleError(
        f"The environment is for {platform.title} ({platform.machine}) and {found}, so it needs emulation.",
        f"Lock here with `envbuilder lock`, then build and smoke on an {platform.title} host. {otherwise}",
        cause="cpu-unsupported",
    )

"""Describe the container engine, and find the ways in which it can pass GPUs to a container."""

import json
import re
import shutil
import socket
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from envbuilder.core.errors import UnavailableError
from envbuilder.core.findings import Finding
from envbuilder.core.processes import within
from envbuilder.core.text import without_password
from envbuilder.engine.address import engine_address, is_remote, no_engine_error, socket_path

GpuMethod = Literal["runtime", "gpus", "cdi"]

TIMEOUT_SECONDS = 5
NO_GPU_SUPPORT = Finding(
    "container-runtime-missing",
    "The container engine cannot pass GPUs: it has no nvidia runtime, no hook for --gpus and no CDI device.",
    "Install the NVIDIA Container Toolkit, run `sudo nvidia-ctk runtime configure --runtime=docker` and "
    "restart Docker. For Podman, run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`.",
)

CDI_KIND = "nvidia.com/gpu"
# Match the whole name: a Kubernetes node has other kinds that end in it, such as management.nvidia.com/gpu.
_NAMES_THE_KIND = re.compile(rb"""\bkind["']?\s*:\s*["']?nvidia\.com/gpu(?![\w.-])""")
_CDI_FOLDERS = ("/etc/cdi", "/var/run/cdi")
_TOOLKIT_SETTINGS = Path("/etc/nvidia-container-runtime/config.toml")
_IGNORING = re.compile(
    rb"^\s*accept-nvidia-visible-devices-envvar-when-unprivileged\s*=\s*false", re.MULTILINE
)


class GpuRefusedError(UnavailableError):
    """The engine would not start a container with a GPU."""

    default_cause = NO_GPU_SUPPORT.cause
    refusals: Sequence[str] = ()  # the engine's error for each way of asking for GPUs


class Engine(Struct, frozen=True, kw_only=True):
    """A container engine, as `detect` reports it."""

    name: str
    version: str | None
    address: str
    remote: bool
    gpu_methods: tuple[GpuMethod, ...]


def gpu_methods(info: Mapping[str, Any], *, local: bool) -> tuple[GpuMethod, ...]:
    """Return the ways to pass GPUs that the engine's `/info` shows, best first.

    If the engine is `local`, this machine's programs and CDI files count too. No engine reports its hook for
    --gpus, so for a remote engine that way is always tried last. `nvidia-cdi-hook` is not such a hook: Docker
    ignored it before 29.2, and since then uses it only for CDI.
    """
    if is_podman(info):
        return ("cdi",) if not local or cdi_specs(_CDI_FOLDERS) else ()
    local = local and "Docker Desktop" not in str(info.get("OperatingSystem"))  # it runs in a VM
    discovered = any(
        str(device.get("ID")).startswith(f"{CDI_KIND}=") for device in info.get("DiscoveredDevices") or ()
    )
    obeys_requests = not (local and toolkit_ignores_requests())
    offered: tuple[tuple[GpuMethod, bool], ...] = (
        ("runtime", obeys_requests and "nvidia" in (info.get("Runtimes") or ())),
        ("gpus", obeys_requests and local and shutil.which("nvidia-container-runtime-hook") is not None),
        ("cdi", discovered or (local and bool(cdi_specs(info.get("CDISpecDirs") or ())))),
        ("gpus", not local),
    )
    return tuple(method for method, is_offered in offered if is_offered)


def toolkit_ignores_requests() -> bool:
    """Return whether the NVIDIA toolkit is configured to ignore requests for GPUs silently."""
    try:
        return _IGNORING.search(_TOOLKIT_SETTINGS.read_bytes()) is not None
    except OSError:
        return False


def is_podman(info: Mapping[str, Any]) -> bool:
    return "BuildahVersion" in info


def has_containerd_store(info: Mapping[str, Any]) -> bool:
    return ["driver-type", "io.containerd.snapshotter.v1"] in (info.get("DriverStatus") or ())


def cdi_specs(folders: Iterable[str]) -> list[bytes]:
    """Return the content of each CDI spec for NVIDIA's GPUs."""
    found = []
    for spec in (file for folder in folders for file in Path(folder).glob("*")):
        with suppress(OSError):
            if spec.suffix in (".json", ".yaml") and _NAMES_THE_KIND.search(text := spec.read_bytes()):
                found.append(text)
    return found


def detect_engine() -> Engine:
    """Return the user's engine. Raise an UnavailableError if it is missing, forbidden or hung."""
    address = engine_address()
    path = socket_path(address)
    try:
        info = within(TIMEOUT_SECONDS, lambda: _ask_socket(path) if path else _ask_sdk())
        remote = is_remote(address)
        return Engine(
            name="Podman" if is_podman(info) else "Docker",
            version=info["ServerVersion"],
            address=without_password(address),
            remote=remote,
            gpu_methods=gpu_methods(info, local=not remote),
        )
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise no_engine_error(address, error) from None


def _ask_socket(path: str) -> Any:
    """Return `/info` over plain HTTP/1.0, since importing an HTTP client would slow `detect` down."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        connection.sendall(b"GET /info HTTP/1.0\r\nHost: engine\r\n\r\n")
        with connection.makefile("rb") as reply:
            return json.loads(reply.read(2**22).partition(b"\r\n\r\n")[2])


def _ask_sdk() -> Any:
    from envbuilder.engine.client import connect, engine_errors  # imports the Docker SDK

    with engine_errors():
        return connect().api.info()

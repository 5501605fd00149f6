"""Find the container engine's address as the docker command does, and say why nothing answers there."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from envbuilder.core.errors import UnavailableError
from envbuilder.core.paths import home_dir
from envbuilder.core.text import without_password

DEFAULT_ADDRESS = "unix:///var/run/docker.sock"


def engine_address() -> str:
    """Return DOCKER_HOST, else the Docker context's address, else the first usual socket that exists."""
    if address := os.environ.get("DOCKER_HOST"):
        return address
    config = Path(os.environ.get("DOCKER_CONFIG") or home_dir() / ".docker")
    context = os.environ.get("DOCKER_CONTEXT") or _lookup(config / "config.json", "currentContext")
    if context and context != "default":
        return _context_address(config, context)
    runtime = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    usual = (
        DEFAULT_ADDRESS,
        f"unix://{runtime}/docker.sock",
        f"unix://{runtime}/podman/podman.sock",
        "unix:///run/podman/podman.sock",
    )
    return next((address for address in usual if os.access(socket_path(address), os.F_OK)), DEFAULT_ADDRESS)


def socket_path(address: str) -> str:
    """Return the path of a `unix://` address, or "" for any other."""
    return address.removeprefix("unix://") if address.startswith("unix://") else ""


def is_local() -> bool:
    """Return whether the user's engine shares this machine's files and GPUs."""
    return not is_remote(engine_address())


def is_remote(address: str) -> bool:
    """Return whether the engine runs on another machine."""
    if socket_path(address):
        return False
    from ipaddress import ip_address
    from urllib.parse import urlsplit

    name = address
    try:
        name = urlsplit(address if "://" in address else f"tcp://{address}").hostname or "localhost"
        return not ip_address(name).is_loopback
    except ValueError:
        return name != "localhost"


def no_engine_error(address: str, error: Exception) -> UnavailableError:
    """Return the error for a failed attempt to reach the engine, with one of four exact causes."""
    reason, shown = root_cause(error), without_password(address)
    or_folder = "or install into a folder with `envbuilder build --prefix DIR`."
    if isinstance(reason, PermissionError):
        return UnavailableError(
            f"You are not allowed to use the container engine at {shown}.",
            "Join its group (`sudo usermod -aG docker $USER`, then log in again), use rootless Docker or "
            f"Podman, {or_folder}",
            cause="engine-forbidden",
        )
    evidence = [without_password(str(reason))]
    if not socket_path(address):
        return UnavailableError(
            f"Cannot reach the container engine at {shown}.",
            "Check DOCKER_HOST or `docker context ls`, and that `docker version` gets an answer.",
            cause="engine-unreachable",
            evidence=evidence,
        )
    is_installed = any(map(shutil.which, ("dockerd", "podman")))
    if isinstance(reason, FileNotFoundError) and address == DEFAULT_ADDRESS and not is_installed:
        return UnavailableError(
            "There is no container engine on this machine.",
            f"Install Docker or Podman, {or_folder}",
            cause="engine-missing",
        )
    return UnavailableError(
        f"No container engine answers at {shown}.",
        "Start it: `sudo systemctl start docker`, or `systemctl --user start podman.socket`. If the address "
        "is wrong, check DOCKER_HOST and `docker context ls`.",
        cause="engine-stopped",
        evidence=evidence,
    )


def root_cause(error: BaseException) -> BaseException:
    """Return the system's error that the SDK and its transports have wrapped."""
    while not isinstance(error, TimeoutError) and (inner := error.__cause__ or error.__context__):
        error = inner
    return error


def _context_address(config: Path, context: str) -> str:
    for description in (config / "contexts/meta").glob("*/meta.json"):
        if _lookup(description, "Name") == context:
            return _lookup(description, "Endpoints", "docker", "Host") or DEFAULT_ADDRESS
    raise UnavailableError(
        f"The Docker context {context!r} does not exist.",
        "Choose one from `docker context ls`, or set DOCKER_HOST.",
        cause="engine-unreachable",
    )


def _lookup(path: Path, *keys: str) -> str:
    """Return a string from one of Docker's JSON files, or "" if the file or the value is unusable."""
    try:
        value: Any = json.loads(path.read_bytes())
        for key in keys:
            value = value[key]
    except (OSError, ValueError, LookupError, TypeError):
        return ""
    return value if isinstance(value, str) else ""

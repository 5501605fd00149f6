"""Connect to Docker or Podman, also through ssh, and turn the SDK's errors into envbuilder's."""

import atexit
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cache
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

import docker
import requests
import urllib3
from docker.constants import MINIMUM_DOCKER_API_VERSION
from docker.context import ContextAPI
from docker.errors import APIError, DockerException
from docker.tls import TLSConfig
from docker.utils import kwargs_from_env

from envbuilder.core.errors import UnavailableError
from envbuilder.core.files import disk_full, is_disk_full
from envbuilder.engine.address import engine_address, no_engine_error, root_cause, socket_path

HANDSHAKE_SECONDS = 20

_TRANSPORT_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError, HTTPException, ConnectionError)
_asking = WeakKeyDictionary[docker.DockerClient, threading.Thread]()
_infos = WeakKeyDictionary[docker.DockerClient, dict[str, Any]]()


def connect() -> docker.DockerClient:
    """Return a client that speaks the engine's own API version."""
    address = engine_address()
    try:
        url = _open_tunnel(address) if address.startswith("ssh://") else address
        with closing(_client(url, MINIMUM_DOCKER_API_VERSION)) as greeter:
            # The docker command asks in this way too. For /version, the engine would start three programs.
            reply = greeter.api.get(f"{greeter.api.base_url}/_ping", timeout=HANDSHAKE_SECONDS)
            return _client(url, reply.headers["Api-Version"])
    except (*_TRANSPORT_ERRORS, DockerException, OSError, ValueError, LookupError, TypeError) as error:
        raise no_engine_error(address, error) from None


def _client(url: str, version: str) -> docker.DockerClient:
    # No time limit: a busy engine takes minutes to copy or delete an image of many gigabytes.
    client = docker.DockerClient(url, version=version, tls=_tls(url), timeout=None)  # type: ignore[arg-type]
    # REQUESTS_CA_BUNDLE and the proxy variables are for downloads, and would override the engine's own CA.
    client.api.trust_env = False
    # The SDK would run every credential helper for a build, and fail with the first that does. Our builds
    # need no login, because their base is pulled beforehand. The SDK has no public switch for this.
    client.api._set_auth_headers = lambda headers: None  # type: ignore[attr-defined]
    return client


@contextmanager
def engine_errors() -> Iterator[None]:
    """Turn whatever the SDK and its transports raise into an UnavailableError."""
    try:
        yield
    except APIError as error:
        raise engine_refusal(str(error.explanation or error)) from None
    except (*_TRANSPORT_ERRORS, DockerException) as error:
        raise UnavailableError(
            "The connection to the container engine was lost.",
            "Check that the engine is running (`journalctl -u docker` has its log), and try again.",
            cause="engine-stopped",
            evidence=[str(root_cause(error))],
        ) from None


def ask_for_info(client: docker.DockerClient) -> None:
    """Send the request for `engine_info` now, so that the engine answers while this process goes on."""

    def ask() -> None:
        with suppress(*_TRANSPORT_ERRORS, DockerException):  # `engine_info` asks again, and reports the error
            _infos[client] = client.api.info()

    if client not in _asking:
        _asking[client] = threading.Thread(target=ask, daemon=True)
        _asking[client].start()


def engine_info(client: docker.DockerClient) -> dict[str, Any]:
    """Return the engine's description of itself. It is slow to get, and is asked for once."""
    ask_for_info(client)
    _asking[client].join()
    return _infos.get(client) or client.api.info()


def check_running(client: docker.DockerClient) -> None:
    """Raise if the engine has stopped. To a build, that looks the same as running out of memory."""
    client.api.close()  # a stopping engine still answers on connections that are open
    client.ping()


def stream_error(event: Mapping[str, Any]) -> str | None:
    """Return the error in a build, pull or import event, if any. API 1.48 deprecated plain `error`."""
    reason: str | None = (event.get("errorDetail") or {}).get("message") or event.get("error")
    return reason


def engine_refusal(text: str) -> UnavailableError:
    """Return the error for a request that the engine answered with this text."""
    if is_disk_full(text):
        return disk_full("The container engine's disk is full.", [text])
    return UnavailableError(
        "The container engine refused a request.",
        "Correct what the engine reports. `journalctl -u docker` may say more.",
        cause="engine-error",
        evidence=text.splitlines(),
    )


def _tls(address: str) -> TLSConfig | bool:
    if socket_path(address):
        return False
    settings = kwargs_from_env() if os.environ.get("DOCKER_HOST") else ContextAPI.kwargs_from_context()
    tls: TLSConfig | bool = settings.get("tls", False)
    return tls


@cache
def _open_tunnel(address: str) -> str:
    """Return the address of a private socket that leads to an `ssh://` engine until this process ends.

    It uses the user's own ssh. The SDK's transport needs paramiko, logs in again for each request, and cannot
    close a command's input.
    """
    if shutil.which("ssh") is None:
        raise UnavailableError(
            f"The engine at {address} needs ssh.",
            "Install OpenSSH's client, as with `sudo apt install openssh-client`.",
            cause="engine-unreachable",
        )
    parts = urlsplit(address)
    remote_socket = ["--host", f"unix://{parts.path}"] if parts.path.strip("/") else []
    command = ["ssh", "-T", "--", f"ssh://{parts.netloc}", "docker", *remote_socket, "system", "dial-stdio"]
    folder = Path(tempfile.mkdtemp(prefix="envbuilder-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(folder / "engine"))
    listener.listen()
    threading.Thread(target=_serve_tunnel, args=(listener, command), daemon=True).start()
    return f"unix://{folder / 'engine'}"


def _serve_tunnel(listener: socket.socket, command: list[str]) -> None:
    while True:
        connection, _ = listener.accept()
        with connection:
            # Ctrl-C must not reach ssh, which must still carry the request that removes the container.
            shielded = ["sh", "-c", 'trap "" INT; exec "$@"', "ssh", *command]
            subprocess.Popen(shielded, stdin=connection.fileno(), stdout=connection.fileno())

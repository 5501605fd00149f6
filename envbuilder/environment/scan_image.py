"""List the GPU code in any image: with the image's own Python if it has one, else by reading its files."""

import io
import json
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import docker
import requests
from docker.errors import APIError

from envbuilder.binaries.scan import scan_tar
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.engine.client import engine_errors
from envbuilder.engine.lifetime import temporary_container
from envbuilder.environment.start.container import query_probe_in
from envbuilder.model.layout import IMAGE_PREFIX

SCAN_SECONDS = 300

_PYTHONS = (f"{IMAGE_PREFIX}/bin/python", "python3", "python", "/opt/conda/bin/python")


def scan_image(client: docker.DockerClient, name: str) -> dict[str, Any]:
    """Return the probe's list of the libraries in the named image, with their GPU code."""
    with engine_errors():
        try:
            image = client.api.inspect_image(name)["Id"]
        except APIError as error:
            if not error.is_client_error():
                raise
            raise InputError(
                f"There is no file, folder or image named {name}.",
                "Check the path. `docker images` lists the images, and `docker pull` fetches one.",
            ) from None
        with suppress(APIError, requests.RequestException, TimeoutError, ValueError):
            answer = query_probe_in(client, image, _PYTHONS, ["scan", "/"], user="0", seconds=SCAN_SECONDS)
            scan: dict[str, Any] = json.loads(answer.output)
            return scan
        return _scan_export(client, image)


def _scan_export(client: docker.DockerClient, image: str) -> dict[str, Any]:
    """Scan the image's files as the engine streams them. This is slower, but runs nothing in the image."""
    with temporary_container(client, {"Image": image, "Entrypoint": ["never-started"]}) as container:
        try:
            return scan_tar(io.BufferedReader(_Chunks(iter(client.api.export(container)))))
        except tarfile.TarError as error:
            raise UnavailableError(
                f"The engine's export of the image ended early: {error}.",
                "Read the engine's log, as with `journalctl -u docker`, and try again.",
            ) from None


class _Chunks(io.RawIOBase):
    """A readable file over an iterator of bytes."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size

"""Scan a container image: from inside where it has a Python, else by streaming its files."""

import io
import json
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import docker
import requests
from docker.errors import APIError

from envbuilder.binaries.archives import scan_tar
from envbuilder.core.archives import probe_archive, tar_of
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.engine.client import connect, engine_errors
from envbuilder.engine.lifetime import temporary_container
from envbuilder.model.layout import IMAGE_PREFIX

SCAN_SECONDS = 300

_PROBE_VOLUME = "/envbuilder-probe"  # the engine copies nothing into a read-only root
_FIRST_PYTHON = f"""
for python in {IMAGE_PREFIX}/bin/python python3 python /opt/conda/bin/python; do
    "$python" -I -S {_PROBE_VOLUME}/probe.pyz scan / && exit
done
exit 1
"""


def scan_image(name: str) -> dict[str, Any]:
    client = connect()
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
        return _scan_inside(client, image) or _scan_export(client, image)


def _scan_inside(client: docker.DockerClient, image: str) -> dict[str, Any] | None:
    """Return a scan made by the image's own Python, or None. It gets no network, GPU or writable root."""
    config = {
        "Image": image,
        "Entrypoint": ["/bin/sh", "-c", _FIRST_PYTHON],
        "Volumes": {_PROBE_VOLUME: {}},
        "User": "0",
        "WorkingDir": "/",
        "Env": ["NVIDIA_VISIBLE_DEVICES=void"],
        "Healthcheck": {"Test": ["NONE"]},
        "HostConfig": {
            "NetworkMode": "none",
            "ReadonlyRootfs": True,
            "CapDrop": ["ALL"],
            "CapAdd": ["DAC_OVERRIDE"],  # to read the folders of the image's other users
            "SecurityOpt": ["no-new-privileges"],
            "LogConfig": {"Type": "json-file"},
        },
    }
    with (
        suppress(APIError, requests.ConnectionError, requests.Timeout, ValueError),
        temporary_container(client, config) as container,
    ):
        client.api.put_archive(container, _PROBE_VOLUME, tar_of({"probe.pyz": probe_archive()}))
        client.api.start(container)
        if client.api.wait(container, timeout=SCAN_SECONDS)["StatusCode"] == 0:
            data: dict[str, Any] = json.loads(client.api.logs(container, stderr=False))
            return data
    return None


def _scan_export(client: docker.DockerClient, image: str) -> dict[str, Any]:
    with temporary_container(client, {"Image": image, "Entrypoint": ["never-started"]}) as container:
        try:
            return scan_tar(io.BufferedReader(_Chunks(iter(client.api.export(container)))))
        except tarfile.TarError as error:
            raise UnavailableError(
                f"The engine's export of the image ended early: {error}.",
                "Check the engine's log, and try again.",
            ) from None


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size

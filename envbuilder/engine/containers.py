"""Start a container and connect to its streams. Each way of passing GPUs is tried until one works."""

import os
import socket
import struct
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import docker
from docker.errors import APIError, NotFound

from envbuilder.core.archives import tar_of
from envbuilder.core.errors import InputError
from envbuilder.core.files import write_atomically
from envbuilder.core.findings import Finding
from envbuilder.core.paths import cache_folder
from envbuilder.engine import podman
from envbuilder.engine.client import engine_errors, engine_info
from envbuilder.engine.container_spec import HOME, ContainerSpec, creation_request
from envbuilder.engine.detect import is_podman
from envbuilder.engine.gpus import NO_GPU, gpu_refused, is_about_gpus, ways_to_pass
from envbuilder.engine.lifetime import create_container, temporary_container
from envbuilder.model import layout

STDOUT, STDERR = 1, 2

_VOLUME_ID_LABEL = "envbuilder.volume"  # tells a volume from a removed one of the same name
_FRAME_HEADER = struct.Struct(">BxxxL")  # stream, length
# The engine's default keys for detaching start with Ctrl-P, which a shell needs for its history.
_NEVER_DETACH = "ctrl-^,ctrl-_,ctrl-^,ctrl-_,ctrl-^"


class Container:
    """The streams and the state of one container.

    Input and output have separate connections, so that each has its own thread, and input can end while
    output goes on. The SDK's reader is not used, because it blocks while TLS still has unread data.
    """

    def __init__(
        self,
        client: docker.DockerClient,
        container: str,
        cleanup: ExitStack,
        *,
        stdin: bool = False,
        tty: bool = False,
        detach: bool = False,
    ) -> None:
        """Attach to a container that has not started yet, so that no output is lost."""
        self._api, self.id, self._tty = client.api, container, tty
        if detach:
            return
        self._output = self._attach("stdout", "stderr")
        cleanup.callback(_detach, self._output)
        self._input = self._attach("stdin") if stdin else None

    def _attach(self, *streams: str) -> Any:
        wanted = {"stream": 1, "detachKeys": _NEVER_DETACH, **dict.fromkeys(streams, 1)}
        return self._api.attach_socket(self.id, wanted)

    def output(self) -> Iterator[tuple[int, bytes]]:
        """Yield each piece of output with its stream's number. A terminal has only one stream."""
        with _socket_of(self._output).makefile("rb") as stream:
            if self._tty:
                while piece := stream.read1():
                    yield STDOUT, piece
                return
            while len(header := stream.read(_FRAME_HEADER.size)) == _FRAME_HEADER.size:
                number, length = _FRAME_HEADER.unpack(header)
                yield number, stream.read(length)

    def read_all(self) -> list[str]:
        """Wait for the command to end, and return its standard output and its standard error."""
        pieces = list(self.output())
        streams = (b"".join(piece for number, piece in pieces if number == one) for one in (STDOUT, STDERR))
        return [stream.decode(errors="replace") for stream in streams]

    def lines(self) -> Iterator[str]:
        """Yield whole lines of both streams. One stream's line is never cut by the other's."""
        unfinished: dict[int, bytes] = {}
        for stream, piece in self.output():
            *whole, unfinished[stream] = (unfinished.get(stream, b"") + piece).split(b"\n")
            yield from (line.decode(errors="replace") for line in whole)
        yield from (rest.decode(errors="replace") for rest in unfinished.values() if rest)

    def feed(self, pieces: Iterator[bytes]) -> None:
        """Send the pieces to the command's standard input, and then close that stream."""
        with suppress(OSError):  # the command need not read it all
            for piece in pieces:
                _socket_of(self._input).sendall(piece)
        _detach(self._input)

    def send_signal(self, number: int) -> None:
        with suppress(APIError, OSError):  # the container has just ended, as `wait` will report
            self._api.kill(self.id, int(number))

    def resize(self, columns: int, lines: int) -> None:
        with suppress(APIError, OSError):
            self._api.resize(self.id, height=lines, width=columns)

    def wait(self) -> int:
        return int(self._api.wait(self.id)["StatusCode"])

    def out_of_memory(self) -> Finding | None:
        """Return a finding if the kernel killed one of the container's processes to free memory."""
        if not self._api.inspect_container(self.id)["State"].get("OOMKilled"):
            return None
        return Finding(
            "out-of-memory",
            "The kernel killed a process in the container because main memory (not the GPU's) ran out.",
            "Use fewer workers or compile jobs, or give the engine more memory.",
        )


@contextmanager
def started(client: docker.DockerClient, spec: ContainerSpec) -> Iterator[Container]:
    """Yield a running container, and remove it at the end of the block unless it is detached."""
    with engine_errors():
        info = engine_info(client)
        home = _home_volume(client, spec.home) if spec.home else None
        refusals = []
        for gpu_request in ways_to_pass(spec.gpus, info) if spec.gpus else [NO_GPU]:
            request = creation_request(spec, gpu_request, info, home and home.name)
            try:
                with ExitStack() as attempt:
                    container = _start(client, spec, request, info, home, attempt)
                    cleanup = attempt.pop_all()
            except APIError as error:
                if spec.name and "is already in use" in str(error.explanation):
                    raise InputError(
                        f"A container named {spec.name} exists already.",
                        f"Choose another name, or remove that container: `docker rm {spec.name}`.",
                    ) from None
                if not (spec.gpus and is_about_gpus(str(error.explanation))):
                    raise
                refusals.append(str(error.explanation))
                continue
            with cleanup:
                yield container
            return
        raise gpu_refused(refusals)


class _HomeVolume(NamedTuple):
    name: str
    opened_mark: Path | None  # exists once the volume is writable; None for a volume of an earlier release


def _start(
    client: docker.DockerClient,
    spec: ContainerSpec,
    request: dict[str, Any],
    info: dict[str, Any],
    home: _HomeVolume | None,
    cleanup: ExitStack,
) -> Container:
    create = podman.create_container if is_podman(info) else create_container
    lifetime = temporary_container(client, request, create, name=spec.name, keep=spec.detach)
    container_id = cleanup.enter_context(lifetime)
    if home and not spec.image_has_home and all(mount.target != HOME for mount in spec.mounts):
        _open_home(client, container_id, home)
    if spec.files:
        client.api.put_archive(container_id, "/", tar_of(spec.files))
    container = Container(client, container_id, cleanup, stdin=spec.stdin, tty=spec.tty, detach=spec.detach)
    client.api.start(container_id)
    return container


def _home_volume(client: docker.DockerClient, key: str) -> _HomeVolume:
    """Return the caller's home volume. A folder would not work with a remote engine, or well on NFS."""
    name = f"envbuilder-home-{os.getuid()}-{key}"
    labels = {layout.KIND_LABEL: layout.HOME_KIND, layout.UID_LABEL: str(os.getuid())}
    try:
        volume = client.api.inspect_volume(name)
    except NotFound:
        try:
            client.api.create_volume(name, labels=labels | {_VOLUME_ID_LABEL: os.urandom(8).hex()})
        except APIError as error:
            if "already exists" not in str(error.explanation):  # Podman, when two starts race
                raise
        volume = client.api.inspect_volume(name)
    volume_id = (volume.get("Labels") or {}).get(_VOLUME_ID_LABEL, "")
    return _HomeVolume(name, cache_folder("built") / f"{volume_id}.home" if volume_id.isalnum() else None)


def _open_home(client: docker.DockerClient, container_id: str, home: _HomeVolume) -> None:
    """Let every user write to the home volume. It takes its mode from the image, and a base has no home."""
    if home.opened_mark and not home.opened_mark.exists():
        folder = tarfile.TarInfo(Path(HOME).name)
        folder.type, folder.mode = tarfile.DIRTYPE, 0o1777
        client.api.put_archive(container_id, str(Path(HOME).parent), folder.tobuf() + bytes(1024))
        write_atomically(home.opened_mark, "")


def _socket_of(connection: Any) -> socket.socket:
    """Return a connection's socket. Except with TLS, the SDK wraps the socket in a read-only file."""
    found: socket.socket = getattr(connection, "_sock", connection)
    return found


def _detach(connection: Any) -> None:
    connection._response.close()

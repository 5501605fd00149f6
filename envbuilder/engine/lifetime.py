"""Create containers that are always removed, even after an interrupt or `kill -9`."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import docker
from docker.errors import APIError

from envbuilder.core.processes import if_killed
from envbuilder.engine.client import connect

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
INTERRUPTS_BEFORE_KILL = 3

_MARK_LABEL = "envbuilder.mark"


def create_container(
    client: docker.DockerClient, config: dict[str, Any], name: str, platform: str | None = None
) -> str:
    return str(client.api.create_container_from_config(config, name, platform)["Id"])


@contextmanager
def temporary_container(
    client: docker.DockerClient,
    config: dict[str, Any],
    create: Callable[[docker.DockerClient, dict[str, Any], str], str] = create_container,
    *,
    name: str | None = None,
    keep: bool = False,
) -> Iterator[str]:
    """Create a container from the engine API's `config`, yield its id, and remove it afterwards.

    With `keep`, the container is removed only if the block fails.
    """
    # The guard finds the container by a label. A name that the user chose may be another container's.
    mark, container = os.urandom(8).hex(), None
    config = config | {"Labels": config.get("Labels", {}) | {_MARK_LABEL: mark}}
    with if_killed(sys.executable, "-m", __name__, mark):
        try:
            # The engine completes an interrupted request, which would leave a container behind.
            with _uninterrupted():
                container = create(client, config, name or f"envbuilder-{mark[:8]}")
            yield container
            container = None if keep else container
        finally:
            if container:
                with _uninterrupted():
                    _remove(client, container)


def _remove(client: docker.DockerClient, container: str) -> None:
    with suppress(APIError):  # it may have ended already. Without the kill, Podman waits ten seconds
        client.api.kill(container)
    try:
        client.api.remove_container(container, v=True, force=True)
    except APIError as error:
        if error.status_code not in (404, 409):  # it is gone, or is being removed
            raise


@contextmanager
def handling(numbers: Iterable[int], handler: Callable[[int], object]) -> Iterator[None]:
    """Handle these signals inside the block. Signals that are ignored, as under nohup, stay ignored."""
    if threading.current_thread() is not threading.main_thread():
        numbers = ()
    previous = {number: signal.getsignal(number) for number in numbers}
    try:
        for number, earlier in previous.items():
            if earlier != signal.SIG_IGN:
                signal.signal(number, lambda number, _: handler(number))
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Delay Ctrl-C and other ending signals until the block ends. The third one interrupts anyway."""
    held: list[int] = []

    def hold(number: int) -> None:
        held.append(number)
        if len(held) >= INTERRUPTS_BEFORE_KILL:  # the engine may be hung
            raise KeyboardInterrupt

    try:
        with handling(ENDING_SIGNALS, hold):
            yield
    finally:
        if held:
            signal.raise_signal(held[0])


if __name__ == "__main__":  # `temporary_container` arranges this call for when envbuilder is killed
    engine = connect()
    for marked in engine.api.containers(all=True, filters={"label": f"{_MARK_LABEL}={sys.argv[1]}"}):
        _remove(engine, marked["Id"])

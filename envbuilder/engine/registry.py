"""Look up, tag, push and pull images, with the user's own Docker credentials."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from docker import DockerClient
from docker.errors import APIError, DockerException, NotFound
from docker.utils import parse_repository_tag

from envbuilder.core.errors import UnavailableError
from envbuilder.core.files import is_disk_full
from envbuilder.core.progress import Progress
from envbuilder.engine.client import engine_refusal, stream_error
from envbuilder.engine.image_names import DIGEST

# The registry API's error codes, and the engine's own message when it has no credentials.
_FORBIDDEN = re.compile(
    r"unauthorized|denied|no basic auth credentials|authentication required", re.IGNORECASE
)


def inspect_image(client: DockerClient, name: str) -> dict[str, Any] | None:
    """Return the engine's description of an image, or None if the engine does not have the image."""
    try:
        details: dict[str, Any] = client.api.inspect_image(name)
    except NotFound:
        return None
    return details


def tag_image(client: DockerClient, image: str, name: str) -> None:
    client.api.tag(image, *parse_repository_tag(name))


def push_image(client: DockerClient, image: str, name: str, progress: Progress) -> str:
    """Push an image under a name, and return the digest that the registry gave it."""
    repository, tag = parse_repository_tag(name)
    tag_image(client, image, name)
    # With no tag, the engine would push every tag of the repository.
    events = _transfer(
        "push", name, lambda: client.api.push(repository, tag or "latest", True, decode=True), progress
    )
    # The containerd store gives the digest only in the text of its last status.
    digests = (re.search(rf"digest: ({DIGEST})", event.get("status", "")) for event in reversed(events))
    if digest := next(filter(None, digests), None):
        return digest[1]
    return str(client.api.inspect_distribution(name)["Descriptor"]["digest"])


def pull_image(client: DockerClient, name: str, progress: Progress, platform: str | None = None) -> None:
    """Pull an image for a platform such as `linux/amd64`. The default is the engine's own platform."""
    _transfer(
        "pull", name, lambda: client.api.pull(name, stream=True, decode=True, platform=platform), progress
    )


def _transfer(
    verb: str, name: str, start: Callable[[], Iterable[Mapping[str, Any]]], progress: Progress
) -> list[Mapping[str, Any]]:
    """Run a push or a pull and show its progress. Return the events that are not about one layer."""
    progress.step(f"{verb.capitalize()}ing {name}")
    events, reason = [], None
    try:
        for event in start():
            if reason := stream_error(event):
                break
            progress.detail(f"{event.get('status', '')} {event.get('progress', '')}")
            events += [] if "id" in event else [event]
    except APIError as error:
        reason = str(error.explanation)
    except DockerException as error:  # a credential helper failed
        reason = f"authentication required: {error}"
    if not reason:
        return events
    if is_disk_full(reason):
        raise engine_refusal(reason)
    if _FORBIDDEN.search(reason):
        cause, fix = "source-forbidden", "Run `docker login` for that registry, and check the name."
    else:
        cause, fix = "network", "Check the name, and that the engine can reach that registry."
    raise UnavailableError(f"Cannot {verb} {name}.", fix, cause=cause, evidence=[reason])

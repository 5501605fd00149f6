"""Name an image, push it to a registry and pull it, with the user's own Docker credentials."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from docker import DockerClient
from docker.errors import APIError, DockerException
from docker.utils import parse_repository_tag

from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.files import is_disk_full
from envbuilder.core.progress import Progress
from envbuilder.engine.client import engine_refusal, stream_error

# distribution/reference `regexp.go`: [HOST[:PORT]/]PATH[:TAG][@DIGEST]
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_NAME = rf"(?:[A-Za-z0-9.-]+(?::\d+)?/)?{_PART}(?:/{_PART})*(?::\w[\w.-]{{0,127}})?"
_DIGEST = r"sha256:[0-9a-f]{64}"
# The registry API's error codes, and the engine's words where it has no login to offer.
_FORBIDDEN = re.compile(
    r"unauthorized|denied|no basic auth credentials|authentication required", re.IGNORECASE
)


def check_name(name: str, option: str, *, with_digest: bool = False) -> None:
    if not re.fullmatch(_NAME + (f"(?:@{_DIGEST})?" if with_digest else ""), name[:400], re.ASCII):
        raise InputError(
            f"{option} {name!r} is not the name of an image.",
            "Write it as for `docker push`: HOST/PATH:TAG, with the path in lower case.",
        )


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
    digests = (re.search(rf"digest: ({_DIGEST})", event.get("status", "")) for event in reversed(events))
    if digest := next(filter(None, digests), None):
        return digest[1]
    return str(client.api.inspect_distribution(name)["Descriptor"]["digest"])


def pull_image(client: DockerClient, name: str, progress: Progress) -> None:
    _transfer("pull", name, lambda: client.api.pull(name, stream=True, decode=True), progress)


def _transfer(
    verb: str, name: str, start: Callable[[], Iterable[Mapping[str, Any]]], progress: Progress
) -> list[Mapping[str, Any]]:
    """Follow a push or a pull, and return its events other than those of single layers."""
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
        cause, fix = "network", "Check the name, and that the engine reaches that registry."
    raise UnavailableError(f"Cannot {verb} {name}.", fix, cause=cause, evidence=[reason])

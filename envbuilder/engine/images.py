"""Find, inspect, tag, pull and push images on the engine, with the user's own Docker credentials."""

import io
import re
import tarfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import docker
from docker import DockerClient
from docker.errors import APIError, NotFound
from docker.utils import parse_repository_tag

from envbuilder.core.errors import EnvbuilderError, InputError, UnavailableError, did_you_mean
from envbuilder.core.files import MAX_FILE_BYTES, is_disk_full, write_atomically
from envbuilder.core.paths import cache_folder
from envbuilder.core.progress import Progress
from envbuilder.core.transfers import Transfers
from envbuilder.engine.client import engine_errors, engine_refusal, stream_error
from envbuilder.engine.image_names import DIGEST
from envbuilder.engine.lifetime import temporary_container
from envbuilder.engine.logins import Login, login_for
from envbuilder.model import layout
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import parse_lock, read_lock

_LAYER_IS_THERE = ("Download complete", "Already exists", "Pushed", "Layer already exists", "Mounted from")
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
    login = login_for(name)
    # With no tag, the engine would push every tag of the repository.
    push = partial(client.api.push, repository, tag or "latest", True, login.credentials, decode=True)
    events = _transfer("push", name, push, login, progress)
    # The containerd store gives the digest only in the text of its last status.
    digests = (re.search(rf"digest: ({DIGEST})", event.get("status", "")) for event in reversed(events))
    if digest := next(filter(None, digests), None):
        return digest[1]
    return str(client.api.inspect_distribution(name, login.credentials)["Descriptor"]["digest"])


def pull_image(client: DockerClient, name: str, progress: Progress, platform: str | None = None) -> None:
    """Pull an image for a platform such as `linux/amd64`. The default is the engine's own platform."""
    login = login_for(name)
    pull = partial(client.api.pull, name, auth_config=login.credentials, platform=platform)
    _transfer("pull", name, lambda: pull(stream=True, decode=True), login, progress)


def registry_lacks(client: DockerClient, name: str) -> bool | None:
    """Return whether an image is missing from its registry, or None if the registry does not say."""
    login = login_for(name)
    try:
        client.api.inspect_distribution(name, login.credentials)
    except APIError as error:
        # Registries deny access to a name that does not exist. Without our login, that proves nothing.
        if error.status_code in (401, 403) or _FORBIDDEN.search(str(error.explanation)):
            return None if login.broken_helper else True
        return True if error.status_code == 404 else None
    return False


def _show_event(event: Mapping[str, Any], layers: Transfers, progress: Progress) -> None:
    status, sizes = event.get("status", ""), event.get("progressDetail") or {}
    name = f"layer {event.get('id')}"
    if status in ("Downloading", "Pushing"):
        layers.update(name, sizes.get("current", 0), size if (size := sizes.get("total", 0)) > 0 else None)
    elif status in ("Pulling fs layer", "Preparing", "Waiting"):
        layers.update(name, 0, None)
    elif status.startswith(_LAYER_IS_THERE):
        layers.finish(name)
    elif status == "Extracting" and not layers.is_busy:
        progress.detail(f"Unpacking {name}")


def _transfer(
    verb: str, name: str, start: Callable[[], Iterable[Mapping[str, Any]]], login: Login, progress: Progress
) -> list[Mapping[str, Any]]:
    """Run a push or a pull and show its progress. Return the events that are not about one layer."""
    progress.step(f"{verb.capitalize()}ing {name}")
    events, reason, layers = [], None, Transfers(progress, verb=f"{verb.capitalize()}ing", noun="layer")
    try:
        for event in start():
            if reason := stream_error(event):
                break
            _show_event(event, layers, progress)
            events += [] if "id" in event else [event]
    except APIError as error:
        reason = str(error.explanation)
    if not reason:
        return events
    if is_disk_full(reason):
        raise engine_refusal(reason)
    if login.broken_helper and _FORBIDDEN.search(reason):
        raise UnavailableError(
            f"Cannot {verb} {name} without a login, and {login.broken_helper} gave none.",
            "Install that credential helper or log in to it again, or remove it from `credsStore` or "
            "`credHelpers` in Docker's config.json.",
            cause="source-forbidden",
            evidence=[reason, f"{login.broken_helper}: {login.helper_error}"],
        )
    if _FORBIDDEN.search(reason):
        cause, fix = "source-forbidden", "Run `docker login` for that registry, and check the name."
    else:
        cause, fix = "network", "Check the name, and that the engine can reach that registry."
    raise UnavailableError(f"Cannot {verb} {name}.", fix, cause=cause, evidence=[reason])


def newest_image(client: docker.DockerClient, label: str, *, preferred: str | None) -> str | None:
    """Return the newest image with this label. Our own tags win, as derived images inherit labels."""
    with engine_errors():
        images = client.api.images(filters={"label": label})
    tagged = [(tag, image["Created"]) for image in images for tag in _tags(image)]

    def rank(tag: str, created: int) -> tuple[bool, bool, int]:
        # Podman puts a registry's name in front of a tag.
        return f"/{tag}".endswith(f"/{preferred}"), f"/{layout.REPOSITORY}/" in f"/{tag}", created

    return max(tagged, key=lambda entry: rank(*entry))[0] if tagged else None


def lock_in_image(client: docker.DockerClient, name: str) -> Lock:
    """Return the lock from which the named image was built."""
    with engine_errors():
        try:
            image_id = client.api.inspect_image(name)["Id"]
        except docker.errors.APIError as error:
            if not error.is_client_error():
                raise
            images = client.api.images(filters={"label": layout.LOCK_LABEL})
            known = [tag for image in images for tag in _tags(image)]
            raise InputError(
                f"The engine has no image named {name}.",
                f"{did_you_mean(name, known)}`envbuilder build` makes one.",
                cause="not-built",
            ) from None
        return _cached_lock(client, image_id, name)


def _tags(image: dict[str, Any]) -> list[str]:
    return [tag for tag in image.get("RepoTags") or () if tag != "<none>:<none>"]


def _cached_lock(client: docker.DockerClient, image_id: str, name: str) -> Lock:
    """Return the lock in an image. Reading it needs a container, so the text is cached by the image's id."""
    copy = cache_folder("built") / f"{image_id.rpartition(':')[2]}.lock"
    with suppress(EnvbuilderError):
        return read_lock(copy)
    text = _read_lock_text(client, image_id, name)
    lock = parse_lock(text, f"The lock in {name}")
    with suppress(EnvbuilderError):
        write_atomically(copy, text)
    return lock


def _read_lock_text(client: docker.DockerClient, image_id: str, name: str) -> str:
    path = f"{layout.IMAGE_PREFIX}/{layout.LOCK}"
    never_started = {"Image": image_id, "Entrypoint": ["never-started"]}
    with temporary_container(client, never_started) as container, suppress(NotFound):
        chunks, status = client.api.get_archive(container, path)
        if status and status["size"] <= MAX_FILE_BYTES:
            with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
                member = archive.next()
                if member and member.isfile() and (content := archive.extractfile(member)):
                    return content.read().decode(errors="replace")
    raise InputError(
        f"The image {name} was not built by envbuilder: it has no {path}.",
        "Name an image that envbuilder built. To check another Python, run `envbuilder smoke --local` in it.",
    )

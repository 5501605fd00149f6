"""Find envbuilder's images on the engine, and read the lock that is stored in an image."""

import io
import tarfile
from contextlib import suppress
from typing import Any

import docker
from docker.errors import NotFound

from envbuilder.core.errors import EnvbuilderError, InputError, did_you_mean
from envbuilder.core.files import MAX_FILE_BYTES, write_atomically
from envbuilder.core.paths import cache_folder
from envbuilder.engine.client import engine_errors
from envbuilder.engine.lifetime import temporary_container
from envbuilder.model import layout
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import parse_lock, read_lock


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

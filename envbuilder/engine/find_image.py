"""Finding envbuilder's images on the engine, and the lock inside one."""

import io
import tarfile
from contextlib import suppress
from typing import Any

import docker
from docker.errors import NotFound

from envbuilder.core.errors import EnvbuilderError, InputError, did_you_mean
from envbuilder.core.files import MAX_FILE_BYTES, write_atomically
from envbuilder.core.paths import cache_folder
from envbuilder.engine.client import connect, engine_errors
from envbuilder.engine.image_names import is_image_name
from envbuilder.engine.lifetime import temporary_container
from envbuilder.model import layout
from envbuilder.model.environment import Image
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import parse_lock, read_lock


def newest_image(label: str, *, preferred: str | None) -> str | None:
    """Return the newest image with this label. Our own tags win, since users' images inherit labels."""
    with engine_errors():
        images = connect().api.images(filters={"label": label})
    tagged = [(tag, image["Created"]) for image in images for tag in _tags(image)]

    def rank(tag: str, created: int) -> tuple[bool, bool, int]:
        # Podman puts a registry's name in front of a tag.
        return f"/{tag}".endswith(f"/{preferred}"), f"/{layout.REPOSITORY}/" in f"/{tag}", created

    return max(tagged, key=lambda entry: rank(*entry))[0] if tagged else None


def named_image(name: str) -> Image:
    if not is_image_name(name):
        raise InputError(f"{name!r} is not the name of an image.", "`docker images` lists the names.")
    client = connect()
    with engine_errors():
        try:
            image_id = client.api.inspect_image(name)["Id"]
        except docker.errors.APIError as error:
            if not error.is_client_error():
                raise
            known = [
                tag
                for image in client.api.images(filters={"label": layout.LOCK_LABEL})
                for tag in _tags(image)
            ]
            raise InputError(
                f"The engine has no image named {name}.",
                f"{did_you_mean(name, known)}`envbuilder build` makes one.",
                cause="not-built",
            ) from None
        return Image(name, _lock_of(client, image_id, name))


def _tags(image: dict[str, Any]) -> list[str]:
    return [tag for tag in image.get("RepoTags") or () if tag != "<none>:<none>"]


def _lock_of(client: docker.DockerClient, image_id: str, name: str) -> Lock:
    """Return the lock in an image. Reading it takes a container, so it is cached by image id."""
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
        "Name one that was. To check any other Python, run `envbuilder smoke --local` with it.",
    )

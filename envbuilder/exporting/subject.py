"""Which environment an export is of. The engine is asked only for what a lock cannot tell."""

import re

from envbuilder.errors import InputError
from envbuilder.exporting.model import Reference, Wishes
from envbuilder.image.caller import container_user
from envbuilder.image.environment import Folder, Image
from envbuilder.image.select import choose_environment, open_folder
from envbuilder.locking.lockfile import LOCK_FILE, Lock, read_lock

# distribution/reference `regexp.go`: [HOST[:PORT]/]PATH[:TAG][@DIGEST]
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REFERENCE = re.compile(
    rf"(?:[A-Za-z0-9.-]+(?::\d+)?/)?{_PART}(?:/{_PART})*(?::\w[\w.-]{{0,127}})?(?:@sha256:[0-9a-f]{{64}})?",
    re.ASCII,
)


def chosen_environment(wishes: Wishes) -> Image | Folder:
    return open_folder(wishes.prefix) if wishes.prefix else choose_environment(wishes.image)


def chosen_lock(wishes: Wishes) -> Lock:
    """It need not have been built."""
    if LOCK_FILE.exists() and not (wishes.image or wishes.prefix):
        return read_lock(LOCK_FILE)
    return chosen_environment(wishes).lock


def chosen_image(wishes: Wishes) -> Image:
    environment = chosen_environment(wishes)
    if isinstance(environment, Folder):
        raise InputError(
            f"This format needs an image, and {environment.prefix} is a folder install.",
            "Build an image and name it with --image. A folder install exports as `slurm` and `sbom`.",
        )
    return environment


def chosen_reference(wishes: Wishes) -> Reference:
    if wishes.pushed_as is not None:
        if not _REFERENCE.fullmatch(wishes.pushed_as):
            raise InputError(
                f"--pushed-as {wishes.pushed_as!r} is not the name of an image.",
                "Write it as for `docker push`: HOST/PATH:TAG, with the path in lower case.",
            )
        return Reference(wishes.pushed_as, chosen_lock(wishes), True, *container_user({}))
    from envbuilder.image.engine import connect, engine_errors

    image = chosen_image(wishes)
    with engine_errors():
        return Reference(image.name, image.lock, False, *container_user(connect().info()))

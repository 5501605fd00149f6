"""`push`, and taking a pushed image in place of a build."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from envbuilder.api._result import Result
from envbuilder.core.errors import EnvbuilderError, IncompatibleError
from envbuilder.core.files import write_atomically
from envbuilder.core.findings import Finding
from envbuilder.core.paths import lock_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.engine.client import connect, engine_errors
from envbuilder.engine.image_names import check_name
from envbuilder.engine.registry import pull_image, push_image, tag_image
from envbuilder.environment.find import choose_environment, open_image
from envbuilder.environment.verify import verify_environment
from envbuilder.model.lock import Lock, Pushed, lock_digest
from envbuilder.model.lockfile import existing_lock, format_lock
from envbuilder.workspace import Workspace

if TYPE_CHECKING:
    from docker import DockerClient


class PushResult(Result, frozen=True):
    ok: bool
    image: str  # NAME@DIGEST
    digest: str
    findings: tuple[Finding, ...]


def push(name: str, *, image: str | None = None, progress: Progress = SILENT) -> PushResult:
    """Push the environment's image as `name`, and record that in envbuilder.lock if it is that lock's.

    The exports then name the pushed image, and `build` on another machine pulls it.
    """
    check_name(name, "push")
    environment = choose_environment(image, Workspace(progress)).as_image("`push`")
    with engine_errors():
        digest = push_image(connect(), environment.name, name, progress)
    pushed = Pushed(image=f"{name}@{digest}", lock=lock_digest(environment.lock))
    problem = f"{lock_path()} is not this image's lock."
    try:
        with Workspace(progress).changing_project():  # the lock is read only now, since a push takes minutes
            if (lock := existing_lock()) and lock_digest(lock) == pushed.lock:
                write_atomically(path := lock_path(), format_lock(replace(lock, pushed=pushed)))
                progress.step(f"Wrote {path}. Commit it, and `envbuilder build` elsewhere pulls this image.")
                return PushResult(True, pushed.image, digest, ())
    except EnvbuilderError as error:
        problem = error.finding.message
    fix = f"Give the exports --pushed-as {pushed.image}."
    warning = Finding("push-unrecorded", f"The push is not recorded: {problem}", fix, severity="warning")
    return PushResult(True, pushed.image, digest, (warning,))


def take_pushed(client: "DockerClient", lock: Lock, name: str, tag: str, progress: Progress) -> bool:
    """Pull an image, check it against the lock and give it `tag`. Return False where it is out of reach."""
    try:
        pull_image(client, name, progress)
    except EnvbuilderError as error:
        progress.warn(
            [replace(error.finding, fix=f"{error.finding.fix} It is built instead.", severity="warning")]
        )
        return False
    progress.step("Checking it against the lock")
    image = open_image(name, workspace := Workspace(progress))
    problems = [finding.message for finding in verify_environment(image, lock, workspace).findings]
    if problems or lock_digest(image.lock) != lock_digest(lock):
        raise IncompatibleError(
            f"{name} is not the image of this lock.",
            "Build it here with --no-cache, and push it again.",
            cause="differs-from-lock",
            evidence=problems[:10],
        )
    tag_image(client, name, tag)
    return True

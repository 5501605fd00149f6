"""Push an environment's image to a registry, and record the push in the project's lock."""

from msgspec.structs import replace

from envbuilder.core.errors import EnvbuilderError
from envbuilder.core.files import write_atomically
from envbuilder.core.findings import Finding
from envbuilder.core.paths import lock_path
from envbuilder.engine.client import engine_errors
from envbuilder.engine.image_names import check_name
from envbuilder.engine.images import push_image
from envbuilder.environment.find import choose_environment
from envbuilder.environment.start.own_code import missing_code_warnings
from envbuilder.model.lock import Pushed, lock_digest
from envbuilder.model.lockfile import format_lock
from envbuilder.workspace import Workspace


def push_environment(image: str | None, name: str, workspace: Workspace) -> tuple[str, tuple[Finding, ...]]:
    """Push the image, or else the project's. Return its digest, and warnings."""
    check_name(name, "push")
    environment = choose_environment(image, workspace).as_image("`push`")
    with engine_errors():
        digest = push_image(workspace.engine, environment.name, name, workspace.progress)
    pushed = Pushed(image=f"{name}@{digest}", lock=lock_digest(environment.lock))
    lacking = missing_code_warnings(environment.lock, "Mount the project wherever the image runs.")
    path, problem = lock_path(), f"{lock_path()} is not this image's lock."
    try:
        with workspace.changing_project():  # the lock is read only now, because a push takes minutes
            if (lock := workspace.lock) and lock_digest(lock) == pushed.lock:
                write_atomically(path, format_lock(replace(lock, pushed=pushed)))
                workspace.progress.step(f"Wrote {path}. Commit it, so that other machines pull this image.")
                return digest, lacking
    except EnvbuilderError as error:
        problem = error.finding.message
    fix = f"To use the pushed image in an export, pass --pushed-as {pushed.image}."
    unrecorded = Finding("push-unrecorded", f"The push is not recorded: {problem}", fix, (), "warning")
    return digest, (unrecorded, *lacking)

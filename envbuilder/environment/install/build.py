"""Install a lock as an image or into a folder. `install` is the entry point for both."""

from dataclasses import replace

from envbuilder.core.errors import InputError
from envbuilder.core.files import check_writable
from envbuilder.core.paths import lock_path
from envbuilder.engine.image_names import check_name
from envbuilder.environment.find import remember
from envbuilder.environment.install.folder import check_prefix, install_folder
from envbuilder.environment.install.host import host_glibc
from envbuilder.environment.install.installation import Destination, Installation
from envbuilder.environment.install.managed_cache import record_project
from envbuilder.model.lock import Lock
from envbuilder.resolve.mode import LockMode
from envbuilder.resolve.update import LockUpdate
from envbuilder.workspace import Workspace


def install(lock: Lock, destination: Destination, workspace: Workspace) -> Installation:
    """Install the lock unless the destination has it already, and check the environment's GPU code.

    This changes nothing in the project, and does not make the environment the project's.
    """
    if destination.prefix:
        return install_folder(lock, destination.prefix, workspace)
    from envbuilder.environment.install.image import install_image  # late, because it imports the Docker SDK

    return install_image(lock, destination, workspace)


def build_and_save(update: LockUpdate, destination: Destination, workspace: Workspace) -> Installation:
    """Install a new or changed lock, make it the project's environment, and save the lock.

    An existing lock is replaced last, so that `run` and `smoke` keep their environment if the install fails.
    """
    if update.previous is None:
        workspace.save_lock(update.lock)
    elif update.lock != update.previous:
        check_writable(lock_path())
        workspace.progress.step(
            f"{lock_path()} stays as it is until the new environment is built and checked"
        )
    installation = install(update.lock, destination, workspace)
    remember(installation.environment)
    record_project(update.lock)
    if installation.ok and update.previous:
        workspace.save_lock(update.lock)
    return installation


def lock_mode_for(destination: Destination, mode: LockMode) -> LockMode:
    """Check the destination before any slow work starts, and return the mode that makes a lock fit it."""
    if destination.prefix is None:
        if destination.tag is not None:
            check_name(destination.tag, "--tag")
        return replace(mode, needs_base=True)
    if destination.network or destination.no_cache or destination.tag is not None or mode.names_base:
        raise InputError(
            "--prefix builds no image, but an option for images was given.",
            "Remove --network, --no-cache, --tag, --base and --bootstrap-base, or remove --prefix.",
        )
    check_prefix(destination.prefix)
    return replace(mode, folder_glibc=host_glibc())

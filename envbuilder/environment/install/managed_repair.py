"""Replace a managed environment that is damaged. Unlike a folder install, it has no files of the user's."""

from pathlib import Path

import msgspec

from envbuilder.core.errors import IncompatibleError, InputError
from envbuilder.environment.install import managed, managed_cache
from envbuilder.environment.install.repair import discard_stored
from envbuilder.environment.kinds import Environment
from envbuilder.environment.verify import Verification, verify_environment
from envbuilder.model.lock import Lock
from envbuilder.workspace import Workspace


def repair_managed(environment: Environment, prefix: Path, lock: Lock, workspace: Workspace) -> Verification:
    """Install the environment at `prefix` again if it differs from its lock, and return a new comparison."""
    if managed_cache.managed_prefix(lock) != prefix:
        raise InputError(
            f"{prefix} is the managed environment of another lock, and is never changed.", "Leave out --lock."
        )
    try:
        before = verify_environment(environment, lock, workspace)
    except IncompatibleError as error:  # its Python does not run
        before = Verification(False, 0, 0, (error.finding,))
    if before.ok:
        return before
    with managed_cache.alone(prefix):
        if managed_cache.has_processes(prefix):
            raise managed_cache.in_use_error(prefix)
        discard_stored(lock, prefix, before.changed_packages)  # the changed files are the store's own
        managed_cache.discard(prefix)
    with managed.managed_environment(lock, workspace, from_store=True):
        after = verify_environment(environment, lock, workspace)
    return msgspec.structs.replace(after, repaired=before.findings)

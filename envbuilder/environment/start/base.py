"""Find the base image in which a managed environment starts."""

import os
import time
from contextlib import suppress
from hashlib import sha256

from envbuilder.core.errors import UnavailableError
from envbuilder.core.files import write_atomically
from envbuilder.core.findings import Finding
from envbuilder.core.paths import cache_folder
from envbuilder.engine import base_image
from envbuilder.engine.client import engine_errors
from envbuilder.engine.images import inspect_image
from envbuilder.environment.start.starter import StartOptions
from envbuilder.model.layout import DEFAULT_BASE, DEFAULT_GLIBC, reference
from envbuilder.model.lock import Base, Lock
from envbuilder.model.platform import parse_platform
from envbuilder.workspace import Workspace

# A pull with no route to the registry takes long to fail, so not every `run` repeats it.
RETRY_SECONDS = 3600


def named_base(workspace: Workspace, options: StartOptions) -> Base:
    """Return the base that --base or --bootstrap-base asks for, as `build` would choose it."""
    client, lock = workspace.engine, workspace.lock
    platform = lock.platform if lock else parse_platform(os.uname().machine)
    with engine_errors():
        base = base_image.choose_base(
            client,
            lock,
            workspace.progress,
            platform=platform,
            named=options.base,
            bootstrap=options.bootstrap_base,
            upgrade=False,
        )
        base_image.ensure(client, base, workspace.progress, platform)
    return base


def base_to_run(lock: Lock, workspace: Workspace) -> Base:
    """Return the first base that the engine has or can pull: the lock's, a bootstrapped one, the default."""
    client, locked = workspace.engine, lock.base
    with engine_errors():
        if locked and base_image.is_on_engine(client, locked):
            return locked
        if locked and not locked.local:
            with suppress(_NoBaseError):
                _pull(reference(locked), lock, workspace)
                return locked
        base = base_image.find_bootstrapped(client, lock.platform) or _default_base(lock, workspace)
    if locked and not locked.bootstrapped and locked.image != DEFAULT_BASE:
        message = f"The lock's base image, {locked.image}, is not available, so {base.image} is used."
        fix = "Bring that image to this engine, or choose another with --base IMAGE."
        workspace.progress.warn([Finding("base-unavailable", message, fix, severity="warning")])
    return base


def base_to_pin(lock: Lock, workspace: Workspace) -> Base | None:
    """Return the base for a project's first lock, or None if none can be had."""
    try:
        base = base_to_run(lock, workspace)
    except _NoBaseError:
        return None
    with engine_errors():
        return base_image.pin(workspace.engine, base.image, workspace.progress, lock.platform)


class _NoBaseError(UnavailableError):
    default_cause = "base-unavailable"


def _default_base(lock: Lock, workspace: Workspace) -> Base:
    if not (details := inspect_image(workspace.engine, DEFAULT_BASE)):
        _pull(DEFAULT_BASE, lock, workspace)
        details = workspace.engine.api.inspect_image(DEFAULT_BASE)
    return Base(image=DEFAULT_BASE, digest=details["Id"], glibc=DEFAULT_GLIBC, local=True)


def _pull(name: str, lock: Lock, workspace: Workspace) -> None:
    """Pull the image, unless that has failed within the last hour."""
    failed = cache_folder("built") / f"{sha256(name.encode()).hexdigest()}.not-pulled"
    evidence: tuple[str, ...] = ()
    if not (failed.exists() and time.time() - failed.stat().st_mtime < RETRY_SECONDS):
        try:
            return base_image.pull_base(workspace.engine, name, workspace.progress, lock.platform)
        except UnavailableError as error:
            if error.finding.cause != _NoBaseError.default_cause:
                raise
            evidence = error.finding.evidence
        write_atomically(failed, "")
    raise _NoBaseError(
        f"The base image {name} could not be pulled.",
        f"For a container, run `docker pull {name}`, or pass --bootstrap-base or --base IMAGE once.",
        evidence=evidence,
    )

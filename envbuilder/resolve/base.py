"""Decide whether a lock keeps its base image, or the engine is asked for one."""

from msgspec.structs import replace

from envbuilder.core.errors import (
    UnavailableError,
)
from envbuilder.model.lock import Base, Lock, check_glibc, pushed_image
from envbuilder.model.platform import Platform
from envbuilder.resolve.mode import LockMode
from envbuilder.workspace import Workspace


def rebased(lock: Lock, mode: LockMode, workspace: Workspace) -> Lock:
    """Return the lock with the base that was asked for, or with one where an image needs it."""
    if not (mode.names_base or (mode.needs_base and lock.base is None)):
        return lock
    base = base_for(lock, lock.platform, mode, workspace)
    return replace(lock, base=base and check_glibc(base, lock))


def base_for(previous: Lock | None, platform: Platform, mode: LockMode, workspace: Workspace) -> Base | None:
    """Return the base image to pin. Folder installs need none, and the first image build pins one."""
    kept, is_needed = previous.base if previous else None, mode.needs_base or mode.names_base
    if mode.folder_glibc or (previous and not kept and not is_needed):
        return kept
    if mode.is_small_change and not is_needed:
        return kept  # The engine is slow to ask, and has no part in a change of packages.
    if previous and pushed_image(previous) and not (mode.names_base or mode.upgrade):
        return kept  # The pushed image contains its base, even if this engine lacks that base.
    from envbuilder.engine.base_image import choose_base
    from envbuilder.engine.client import engine_errors
    from envbuilder.engine.emulation import check_engine, runs_containers_for

    try:
        client, progress = workspace.engine, workspace.progress
    except UnavailableError:
        if is_needed:
            raise
        workspace.progress.step("No engine answers, so the base image is left as it is until the first build")
        return kept
    with engine_errors():
        if not is_needed and not runs_containers_for(client, platform):
            progress.step(f"The base image is pinned by the first build on an {platform.title} engine")
            return kept
        check_engine(client, platform)
        return choose_base(
            client,
            previous,
            progress,
            platform=platform,
            named=mode.base,
            bootstrap=mode.bootstrap_base,
            upgrade=mode.upgrade,
        )

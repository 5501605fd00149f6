"""What one command works with: the project's two files, the package sources, the engine and the progress."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from envbuilder.core.amounts import counted
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.files import write_atomically
from envbuilder.core.findings import Finding
from envbuilder.core.paths import lock_path, project_root
from envbuilder.core.progress import SILENT, Progress
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import existing_lock, format_lock
from envbuilder.model.request import Request
from envbuilder.project.settings import Settings, read_settings

if TYPE_CHECKING:
    from docker import DockerClient

    from envbuilder.sources.download import Downloader
    from envbuilder.sources.sources import Sources


class Workspace:
    """The surroundings of one command. Each part is read, or connected to, when it is first used."""

    def __init__(self, progress: Progress = SILENT) -> None:
        self.progress = progress
        self._is_changing_project = False

    @cached_property
    def settings(self) -> Settings | None:
        """The project's envbuilder.toml, or None if it has none."""
        return read_settings()

    @property
    def saved_request(self) -> Request | None:
        """The options of `plan` in envbuilder.toml. A file with only [run] or [smoke] has none."""
        return self.settings.request if self.settings and self.settings.request.given() else None

    @cached_property
    def lock(self) -> Lock | None:
        """The project's envbuilder.lock, or None if it has none."""
        return existing_lock()

    @cached_property
    def sources(self) -> "Sources":
        """The indexes, channels, proxies and certificates that the user's settings name."""
        from envbuilder.sources.settings import user_sources

        return user_sources()

    @cached_property
    def downloader(self) -> "Downloader":
        """The HTTP client for `sources`."""
        from envbuilder.sources.download import Downloader

        return Downloader(self.sources)

    @cached_property
    def engine(self) -> "DockerClient":
        """The connection to Docker or Podman. Raises an UnavailableError if neither answers."""
        from envbuilder.engine.client import connect

        return connect()

    @cached_property
    def engine_fault(self) -> Finding | None:
        """Why there is no connection to the engine, or None if there is one."""
        try:
            _ = self.engine
        except UnavailableError as error:
            return error.finding
        return None

    def trying(self, settings: Settings, lock: Lock | None, progress: Progress) -> "Workspace":
        """Return a workspace with these in place of the project's files, to try something without saving."""
        trial = copy(self)
        trial.settings, trial.lock, trial.progress = settings, lock, progress
        trial._is_changing_project = True  # so that the files are neither locked nor read again
        return trial

    def required_lock(self) -> Lock:
        """Return the project's lock for --locked, which is an error if there is none."""
        if not self.lock:
            raise InputError(f"There is no {lock_path()}.", "Run `envbuilder lock`, or drop --locked.")
        return self.lock

    def save_lock(self, lock: Lock) -> None:
        """Write the lock, unless that would undo what another command has written since it was read."""
        if lock == (previous := self.lock):
            return
        with self.changing_project():
            if self.lock not in (previous, lock):
                raise changed_meanwhile(lock_path())
            write_atomically(lock_path(), format_lock(lock))
            self.lock = lock
        conda = counted(len(lock.conda), "conda package")
        python = counted(len(lock.python_packages), "Python package")
        self.progress.step(f"Wrote {lock_path()}: {conda} and {python}")

    @contextmanager
    def changing_project(self) -> Iterator[None]:
        """Wait for other commands that change the project, and keep them out until the block ends.

        `settings` and `lock` are read again inside the block. The project's folder itself is locked, so that
        no file is left in it. Blocks may nest.
        """
        if self._is_changing_project:
            yield
            return
        import fcntl  # late, because Windows lacks it

        descriptor = os.open(project_root(), os.O_RDONLY)
        try:
            with suppress(
                OSError
            ):  # Some cluster file systems have no locks. Writers also check for changes.
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    self.progress.step("Waiting for another envbuilder command in this project")
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
            self._is_changing_project = True
            for name in ("settings", "lock"):
                vars(self).pop(name, None)
            yield
        finally:
            self._is_changing_project = False
            os.close(descriptor)


def changed_meanwhile(path: Path) -> UnavailableError:
    """Return the error for a file that is no longer as this command read it."""
    return UnavailableError(
        f"{path} was changed while this command ran, and was left as it is now.", "Run the command again."
    )

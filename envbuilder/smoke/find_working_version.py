"""Find a release of a package with which a failed import works.

Reading the releases' wheels shows which of them have a missing name, and those are tried first. For any other
failure, releases are tried by bisection.

Each release is unpacked in a temporary folder ahead of the environment, which is not changed. Only one
package changes at a time, and never the framework, so a result shows only that this one statement works.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from email.parser import BytesHeaderParser
from enum import Enum, auto
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version as PackageVersion

from envbuilder.core.errors import EnvbuilderError
from envbuilder.core.processes import within
from envbuilder.diagnosis.releases import Releases
from envbuilder.environment.start.starter import Starter
from envbuilder.model.lock import Lock
from envbuilder.planning.constraints import allows
from envbuilder.probe.config import Config
from envbuilder.resolve.wheels import supported_tags
from envbuilder.smoke.events import Done, FailedImport, parse_event
from envbuilder.smoke.faults import failure_of_import
from envbuilder.sources.download import file_name
from envbuilder.workspace import Workspace

SEARCH_SECONDS = 180.0
_SUSPECTS = 3
_TRIED_PAST_THE_CHANGE = 3


class Trial(Enum):
    """The result of trying the import with another release."""

    WORKS = auto()
    SAME_ERROR = auto()
    OTHER_ERROR = auto()


def nearest_that_works(count: int, attempt: Callable[[int], Trial]) -> int | None:
    """Return the index of the nearest of `count` releases that works, in about 2 log(count) attempts.

    The releases are ordered by distance from the installed one. A bisection finds the first release at which
    the error changes. That release and the next few are then tried.
    """
    attempt = cache(attempt)
    same, step = -1, 1
    while same < count - 1 and attempt(changed := min(same + step, count - 1)) is Trial.SAME_ERROR:
        same, step = changed, step * 2
    if same == count - 1:
        return None
    while changed - same > 1:
        middle = (same + changed) // 2
        same, changed = (middle, changed) if attempt(middle) is Trial.SAME_ERROR else (same, middle)
    nearby = range(changed, min(changed + _TRIED_PAST_THE_CHANGE, count))
    return next((index for index in nearby if attempt(index) is Trial.WORKS), None)


class VersionSearch:
    """Tries other releases of a package in a temporary folder. The environment is never changed."""

    def __init__(self, starter: Starter, config: Config, lock: Lock, workspace: Workspace) -> None:
        self._starter, self._config, self._lock = starter, config, lock
        self._workspace, self._progress = workspace, workspace.progress
        self._deadline = time.monotonic() + min(SEARCH_SECONDS, config.timeout)

    def find_pin(self, failure: FailedImport) -> str | None:
        """Return a pin with which the import was seen to work. All calls share one time limit."""
        try:
            return next(self._working_pins(failure), None)
        except TimeoutError:
            self._progress.step("The search for a release that works ran out of time")
        except EnvbuilderError as error:
            self._progress.step(f"No other release could be tried: {error.finding.message}")
        return None

    def _time_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.0)

    def _working_pins(self, failed: FailedImport) -> Iterator[str]:
        releases = Releases.for_lock(
            self._lock, self._workspace.sources, self._progress, self._time_left() / 2
        )
        # Skip the framework: it takes gigabytes, and its version depends on the GPU.
        installed = {canonicalize_name(one.name): one.version for one in failed.suspects}
        names = [
            name for name in installed if releases.may_look_up(name) and name != self._lock.framework_package
        ]
        span = None
        with suppress(TimeoutError):  # the other half of the time is for trying
            span = releases.search(failure_of_import(failed)) if names else None
        if span and span.package != self._lock.framework_package:
            wheels = self._wheels(releases, span.package)
            having = sorted(
                (one for one in wheels if span.first <= one <= span.last), reverse=span.is_too_new
            )
            for version in having[:_TRIED_PAST_THE_CHANGE]:
                if self._attempt(wheels[version], failed) is Trial.WORKS:
                    yield f"{span.package}=={version}"
        for name in names[:_SUSPECTS]:
            self._progress.step(f"Looking for a release of {name} with which {failed.where} works")
            with suppress(InvalidVersion):
                working = self._bisect(self._wheels(releases, name), PackageVersion(installed[name]), failed)
                yield from (f"{name}=={version}" for version in working)

    def _bisect(
        self, wheels: dict[PackageVersion, str], installed: PackageVersion, failed: FailedImport
    ) -> Iterator[PackageVersion]:
        """Yield the nearest older and the nearest newer release that works, of the last of each series."""
        series = sorted({version.release[:2]: version for version in sorted(wheels)}.values())
        older, newer = [v for v in reversed(series) if v < installed], [v for v in series if v > installed]
        for versions in (older, newer):
            if (found := self._search([wheels[version] for version in versions], failed)) is not None:
                yield versions[found]

    def _search(self, urls: Sequence[str], failure: FailedImport) -> int | None:
        return nearest_that_works(len(urls), lambda index: self._attempt(urls[index], failure))

    def _wheels(self, releases: Releases, name: str) -> dict[PackageVersion, str]:
        """Return the address of a wheel that fits the environment, for each final release that has one."""
        python = self._lock.stack.python
        tags = set(supported_tags(python, self._lock.glibc.minor, self._lock.platform))
        wheels = within(self._time_left(), lambda: releases.wheels(name))
        return {wheel.version: wheel.url for wheel in wheels if tags & wheel.tags and wheel.allows(python)}

    def _attempt(self, url: str, failure: FailedImport) -> Trial:
        self._progress.detail(f"Trying {file_name(url)}")
        wheel = within(self._time_left(), lambda: self._workspace.downloader.fetch(url))
        with TemporaryDirectory(prefix="envbuilder-") as folder:
            if not self._unpack(wheel, Path(folder)):
                return Trial.OTHER_ERROR
            with closing(self._starter.probe(self._config_for(failure, folder))) as lines:
                events = list(map(parse_event, lines))
        done = next((event for event in reversed(events) if isinstance(event, Done)), None)
        if done and done.status == "hang":
            raise TimeoutError
        if done and done.status == "pass" and not done.facts.imports:
            return Trial.WORKS
        errors = [_without_details(one.error) for one in done.facts.imports] if done else []
        return Trial.SAME_ERROR if _without_details(failure.error) in errors else Trial.OTHER_ERROR

    def _unpack(self, wheel: Path, folder: Path) -> bool:
        """Return whether the wheel is whole and is meant for the environment's Python."""
        try:
            with ZipFile(wheel) as archive:
                archive.extractall(folder)
        except BadZipFile:
            return False
        headers = (BytesHeaderParser().parsebytes(path.read_bytes()) for path in folder.glob("*/METADATA"))
        with suppress(ValueError):  # installers ignore a malformed range too
            return all(allows(one["Requires-Python"], f"{self._lock.stack.python}.99") for one in headers)
        return True

    def _config_for(self, failure: FailedImport, overlay: str) -> Config:
        """Return settings that run only the failed statement, with the folder `overlay` first on the path."""
        assert self._config.project
        project = replace(
            self._config.project,
            python_path=[overlay, *self._config.project.python_path],
            statements=[replace(failure.statement, main=True)],
            packages=[],
            commands=[],
            files=[],
            unchecked=[],
        )
        timeout = max(self._time_left(), 1.0)
        return replace(self._config, project=project, only=["project"], device="cpu", timeout=timeout)


def _without_details(error: str) -> str:
    """Return an error's words without the paths, sizes and suggestions that vary between releases."""
    words = (word for word in error.split()[:8] if "/" not in word and not word[0].isdigit())
    return " ".join(words).rstrip(".")

"""The wheels that a package index offers for one platform, and what they require."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any

from msgspec import Struct
from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version as PackageVersion

from envbuilder.binaries.archives import ZIP_ERRORS, scan_wheel
from envbuilder.core.archives import wheel_metadata
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.model.platform import X86_64, Platform, marker_verdict
from envbuilder.probe.elf import Damaged
from envbuilder.sources.download import Downloader, file_name
from envbuilder.sources.index import list_files, upload_days
from envbuilder.sources.ranges import open_remote
from envbuilder.sources.sources import Sources
from envbuilder.sources.uv import default_index


class Wheel(Struct, frozen=True):
    name: str
    url: str
    tags: frozenset[Tag]


class Index:
    """A package index. It caches what it reads, since a companion's releases are searched repeatedly."""

    def __init__(self, sources: Sources, platform: Platform = X86_64) -> None:
        self.platform = platform
        self._downloader = Downloader(sources)
        self._index = sources.index or default_index()
        if self._index.url.startswith("file:"):
            raise InputError(
                "Your package index is a folder, and `measure` reads one over HTTP.",
                "Serve it with `python -m http.server`, and name that address in UV_DEFAULT_INDEX.",
            )
        self._releases: dict[str, dict[PackageVersion, list[Wheel]]] = {}
        self._requirements: dict[str, list[Requirement]] = {}

    def releases(self, package: str) -> dict[PackageVersion, list[Wheel]]:
        """Return the wheels of each final release that has not been yanked, newest first."""
        if package not in self._releases:
            found: dict[PackageVersion, list[Wheel]] = {}
            files = list_files(self._downloader, self._index, package, missing_ok=False)
            for url in sorted(url for url, yanked in files.items() if not yanked):
                name = file_name(url)
                with suppress(InvalidWheelFilename, InvalidVersion):
                    _, version, _, tags = parse_wheel_filename(name)
                    if not version.is_prerelease and any(_is_for(self.platform, tag) for tag in tags):
                        found.setdefault(version, []).append(Wheel(name, url, tags))
            self._releases[package] = dict(sorted(found.items(), reverse=True))
        return self._releases[package]

    def released(self, package: str, release: PackageVersion) -> date | None:
        """Return the day of the release's first wheel, or None if the index gives no times (PEP 700)."""
        names = {wheel.name for wheel in self.releases(package)[release]}
        days = upload_days(self._downloader, self._index, package)
        return min((days[name] for name in names if name in days), default=None)

    def requirements(self, wheel: Wheel) -> list[Requirement]:
        """Return what the wheel requires on Linux, without extras."""
        if wheel.url not in self._requirements:
            self._requirements[wheel.url] = list(_needs_on(self.platform, self._metadata(wheel)))
        return self._requirements[wheel.url]

    def scan(self, wheel: Wheel) -> dict[str, Any]:
        with open_remote(self._downloader, wheel.url) as file:
            try:
                return scan_wheel(file, threads=1)  # in order, so that one response serves many members
            except Damaged as problem:
                raise _damaged(wheel, problem) from None

    def _metadata(self, wheel: Wheel) -> str:
        with open_remote(self._downloader, wheel.url) as file:
            try:
                return wheel_metadata(file)
            except ZIP_ERRORS:
                raise _damaged(wheel, "it has no readable metadata") from None


def _is_for(platform: Platform, tag: Tag) -> bool:
    system = tag.platform
    return system == "any" or (
        system.startswith(("linux", "manylinux")) and system.endswith(platform.machine)
    )


def _needs_on(platform: Platform, metadata: str) -> Iterator[Requirement]:
    for line in parse_email(metadata)[0].get("requires_dist", ()):
        with suppress(InvalidRequirement):
            requirement = Requirement(line)
            if marker_verdict(requirement.marker, platform) is not False:
                yield requirement


def _damaged(wheel: Wheel, problem: object) -> UnavailableError:
    return UnavailableError(
        f"{wheel.name} on the index is damaged: {problem}.", "Check the index.", cause="library-damaged"
    )

"""Find the releases of a package that have a missing name, by reading a few of their wheels on the index.

A wheel is read with range requests, so only its list of files and the files in question are downloaded.
"""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date
from functools import cache
from hashlib import sha256
from zipfile import ZipFile

import msgspec
from msgspec import Struct
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version as PackageVersion

from envbuilder.binaries.scan import ZIP_ERRORS
from envbuilder.compat.versions import Version
from envbuilder.core.files import write_atomically
from envbuilder.core.paths import cache_folder
from envbuilder.core.processes import within
from envbuilder.core.progress import SILENT, Progress
from envbuilder.diagnosis.failure import Failure, known_packages
from envbuilder.diagnosis.wheel_names import WheelNames, is_searchable
from envbuilder.model.lock import COMES_WITH_PIP, Lock
from envbuilder.sources.download import Downloader, file_name, local_path, open_remote
from envbuilder.sources.index import package_page, upload_days
from envbuilder.sources.sources import Source, Sources
from envbuilder.sources.uv import default_index

SEARCH_SECONDS = 120.0
MAX_SUSPECTS = 3
MAX_DEPENDENCIES = 20  # of the caller, in which a class or a function is looked for
SPREAD = 8  # evenly spaced releases that are read if those near the installed one lack the name


class Wheel(Struct, frozen=True):
    version: PackageVersion
    url: str
    tags: frozenset[Tag]
    requires_python: str

    def allows(self, python: Version) -> bool:
        with suppress(InvalidSpecifier):  # installers ignore a malformed range too
            return SpecifierSet(self.requires_python).contains(f"{python}.99")
        return True

    def runs_on(self, python: Version, machine: str) -> bool:
        return self.allows(python) and any(
            (tag.platform == "any" or (tag.platform.endswith(machine) and "manylinux" in tag.platform))
            and _fits_python(tag, python)
            for tag in self.tags
        )


class Span(Struct, frozen=True):
    """The releases of a package that have a name."""

    package: str
    first: PackageVersion
    last: PackageVersion
    removed_in: PackageVersion | None  # None if the newest release has it
    is_from_start: bool  # the oldest wheel has it
    installed: PackageVersion | None
    needs_python: str = ""  # the range that the first release asks for, if the failing Python is outside it

    @property
    def is_too_new(self) -> bool:
        """Whether the installed release is too new. If it is not known: whether the name is gone."""
        return self.installed > self.last if self.installed else self.removed_in is not None

    @property
    def requirement(self) -> str:
        needs_floor = not self.is_too_new or not (self.installed or self.is_from_start)
        bounds = [f">={_short(self.first)}"] * needs_floor
        return self.package + ",".join(bounds + ([f"<{_short(self.removed_in)}"] if self.removed_in else []))

    @property
    def change(self) -> str:
        """What happened to the name, as the end of a sentence."""
        if self.is_too_new and self.removed_in:
            return f"which {self.package} {_short(self.removed_in)} removed"
        return f"which came with {self.package} {_short(self.first)}"


def _short(version: PackageVersion) -> str:
    return re.sub(r"^(\d+\.\d+)\.0$", r"\1", str(version))


def _fits_python(tag: Tag, python: Version) -> bool:
    minor = tag.interpreter[3:]
    if not tag.interpreter.startswith(("py3", "cp3")) or not (minor.isdecimal() or not minor):
        return False
    is_portable = tag.abi == "abi3" or tag.interpreter.startswith("py")
    return int(minor or 0) <= python.minor if is_portable else int(minor or 0) == python.minor


def find_run(count: int, start: int, has: Callable[[int], bool]) -> tuple[int, int] | None:
    """Return the first and last index of a run for which `has` is true, looking outwards from `start`."""
    has = cache(has)
    steps = (start + sign * 2**power for power in range(count.bit_length() + 1) for sign in (-1, 1))
    spread = (number * (count - 1) // SPREAD for number in range(SPREAD + 1))
    probes = (min(max(index, 0), count - 1) for index in (start, *steps, *spread))
    if (hit := next(filter(has, probes), None)) is None:
        return None

    def edge(inside: int, end: int) -> int:
        if has(end):
            return end
        while abs(end - inside) > 1:
            middle = (inside + end) // 2
            inside, end = (middle, end) if has(middle) else (inside, middle)
        return inside

    return edge(hit, start if start < hit else 0), edge(hit, start if start > hit else count - 1)


class Releases:
    """The releases on the user's indexes, of the packages that may be looked up there.

    Those are the packages of envbuilder's tables and those in `installed`, less those in `private`. Any other
    name may be a stranger's. Each search raises TimeoutError after `seconds`.
    """

    def __init__(
        self,
        sources: Sources,
        installed: Mapping[str, str],
        private: frozenset[str] = frozenset(),
        progress: Progress = SILENT,
        seconds: float = SEARCH_SECONDS,
    ) -> None:
        self._sources, self._installed, self._private = sources, installed, private
        self._progress, self._seconds, self._deadline = progress, seconds, 0.0
        self._downloader = Downloader(sources)
        self._listings: dict[str, tuple[Source | None, list[Wheel]]] = {}

    @classmethod
    def for_lock(
        cls, lock: Lock, sources: Sources, progress: Progress = SILENT, seconds: float = SEARCH_SECONDS
    ) -> "Releases":
        with_pip = (package for package in lock.conda if package.name in ("pip", *COMES_WITH_PIP))
        versions = {package.name: package.version for package in (*with_pip, *lock.python_packages)}
        return cls(sources, versions, private_packages(lock), progress, seconds)

    def may_look_up(self, package: str) -> bool:
        return package not in self._private and (package in self._installed or package in known_packages())

    def wheels(self, package: str) -> list[Wheel]:
        """Return the wheels of a package's final releases, oldest first, without the yanked ones."""
        return self._listing(package)[1]

    def upload_day(self, package: str, file: str) -> date | None:
        index = self._listing(package)[0]
        return upload_days(self._downloader, index, package).get(file) if index else None

    def search(self, failure: Failure) -> Span | None:
        """Return the releases that have what the failure lacks, or None if no wheel that was read has it."""
        if not is_searchable(failure):
            return None
        self._deadline = time.monotonic() + self._seconds
        return within(self._seconds, lambda: next(filter(None, self._spans(failure)), None))

    def _spans(self, failure: Failure) -> Iterator[Span | None]:
        if failure.owner or failure.kind in ("module", "name"):
            yield self._span(failure.owner, failure)
            return
        # The message names only a class or a function. Its package is in the traceback, or is a dependency.
        for package in self._possible_owners(failure):
            if (wheel := self._installed_wheel(package)) and self._has(wheel, failure) is not None:
                yield self._span(package, failure)

    def _possible_owners(self, failure: Failure) -> Iterator[str]:
        yield from (suspects := failure.suspects[:MAX_SUSPECTS])
        if wheel := self._installed_wheel(failure.caller):
            with suppress(*ZIP_ERRORS), self._open(wheel) as archive:
                files = [one for one in archive.namelist() if one.endswith(".dist-info/METADATA")]
                text = "".join(archive.open(file).read(2**20).decode(errors="replace") for file in files[:1])
                names = re.findall(r"(?m)^Requires-Dist: *([\w.-]+)(?!.*\bextra\b)", text)
                others = dict.fromkeys(name for name in map(canonicalize_name, names) if name not in suspects)
                yield from list(others)[:MAX_DEPENDENCIES]

    def _span(self, package: str, failure: Failure) -> Span | None:
        if not (wheels := self._one_for_each_release(package)):
            return None
        self._progress.step(f"Reading releases of {package} for `{failure.missing}`")
        installed = self._installed_version(package)
        start = max(sum(not installed or wheel.version <= installed for wheel in wheels) - 1, 0)
        run = find_run(len(wheels), start, lambda index: bool(self._has(wheels[index], failure)))
        if run is None or run == (0, len(wheels) - 1):
            return None
        first, last = (wheels[index].version for index in run)
        if installed and first <= installed <= last:  # so the fault is not the version's
            return None
        removed_in = wheels[run[1] + 1].version if run[1] + 1 < len(wheels) else None
        wheel = wheels[run[0]]
        needs_python = (
            "" if not failure.python or wheel.allows(Version(failure.python)) else wheel.requires_python
        )
        return Span(package, first, last, removed_in, run[0] == 0, installed, needs_python)

    def _installed_version(self, package: str) -> PackageVersion | None:
        with suppress(InvalidVersion):
            return PackageVersion(self._installed.get(package, "").partition("+")[0])
        return None

    def _installed_wheel(self, package: str) -> Wheel | None:
        """Return a wheel of the installed release, or of the newest if the installed one is not known."""
        wheels, installed = self._one_for_each_release(package), self._installed_version(package)
        return next((one for one in reversed(wheels) if not installed or one.version <= installed), None)

    def _one_for_each_release(self, package: str) -> list[Wheel]:
        """Return one wheel of each release, for Linux where there is one."""
        wheels = sorted(
            self.wheels(package), key=lambda wheel: (wheel.version, "linux" in file_name(wheel.url))
        )
        return list({wheel.version: wheel for wheel in wheels}.values())

    def _listing(self, package: str) -> tuple[Source | None, list[Wheel]]:
        if package not in self._listings:
            self._listings[package] = self._list(package) if self.may_look_up(package) else (None, [])
        return self._listings[package]

    def _list(self, package: str) -> tuple[Source | None, list[Wheel]]:
        # The user's own indexes come first, so that a name which they have never reaches the public one.
        for index in (*self._sources.extra_indexes, self._sources.index or default_index()):
            links = package_page(self._downloader, index, package)
            wheels = []
            for url, attributes in links.items():
                with suppress(InvalidWheelFilename, InvalidVersion):
                    _, version, _, tags = parse_wheel_filename(file_name(url))
                    if not (version.is_prerelease or "data-yanked" in attributes):
                        wheels.append(Wheel(version, url, tags, attributes.get("data-requires-python", "")))
            if links:
                return index, sorted(wheels, key=lambda wheel: wheel.version)
        return None, []

    def _has(self, wheel: Wheel, failure: Failure) -> bool | None:
        """Return the answer of `WheelNames.has`. It is kept, because a published wheel never changes."""
        question = f"{wheel.url} {failure.kind} {failure.holder} {failure.missing}"
        saved = cache_folder("releases") / sha256(question.encode()).hexdigest()
        answer: bool | None = None
        with suppress(OSError, msgspec.DecodeError):
            answer = msgspec.json.decode(saved.read_bytes(), type=bool | None)
            return answer  # noqa: RET504 (the annotation gives the decoded value its type)
        if time.monotonic() > self._deadline:  # `within` leaves its thread running
            raise TimeoutError
        self._progress.detail(f"Reading {file_name(wheel.url)}")
        with suppress(*ZIP_ERRORS), self._open(wheel) as archive:
            answer = WheelNames(archive).has(failure)
            write_atomically(saved, msgspec.json.encode(answer))
        return answer

    @contextmanager
    def _open(self, wheel: Wheel) -> Iterator[ZipFile]:
        is_local = wheel.url.startswith("file:")
        file = local_path(wheel.url).open("rb") if is_local else open_remote(self._downloader, wheel.url)
        with file, ZipFile(file) as archive:
            yield archive


def private_packages(lock: Lock) -> frozenset[str]:
    """Return the locked packages that are not from the user's indexes, where a name may be another's."""
    folders = (canonicalize_name(package.path.rpartition("/")[2]) for package in lock.local.packages)
    return frozenset((*(package.name for package in lock.python_packages if package.origin), *folders))

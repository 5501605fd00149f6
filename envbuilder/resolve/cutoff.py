"""The date after which uploads are ignored, and the packages that have to be newer."""

import json
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from hashlib import sha256

from packaging.version import InvalidVersion, Version

from envbuilder.compat.history import history, python_released, toolchain_packages
from envbuilder.core.files import write_atomically
from envbuilder.core.paths import cache_folder
from envbuilder.planning.constraints import package_name
from envbuilder.planning.moving import moves_with
from envbuilder.planning.plan import Plan
from envbuilder.sources.download import Downloader
from envbuilder.sources.index import default_index, upload_days
from envbuilder.sources.sources import Sources

# A package with no release that fits is tried this many days after the date, and then with no date at all.
_STEPS = (180, 365, 730, 1460)
# Wheels for a new Python or a new framework take some months to appear.
_CATCH_UP = timedelta(120)
# A framework works with libraries, such as NumPy, that are up to this much older than itself.
_SUPPORT_WINDOW = timedelta(730)
# The wheels that a framework needs can reach the index a few days after it.
_UPLOAD_DELAY = timedelta(7)

_FILTERED = re.compile(r"hint: `([\w.-]+)` was filtered by `exclude-newer[^\n]*")
_PUBLISHED = re.compile(r"published at ([0-9-]{10})")
_NO_WHEELS = re.compile(r"([\w.-]+?)(?:[<>=!][^ ]*|\{[^}]*\})? ha(?:s|ve) no (?:usable )?wheels")


@dataclass
class Cutoff:
    """A `day` of None holds nothing back. It learns from each failure which packages must be later."""

    day: date | None = None
    later: dict[str, date | None] = field(default_factory=dict)  # by package; None is no limit
    milestones: set[date] = field(default_factory=set)  # of what is newer than the day, for its dependencies
    lifted: set[str] = field(default_factory=set)  # the packages that did not fit at the day

    @classmethod
    def for_plan(cls, plan: Plan, pinned: Iterable[str] = ()) -> "Cutoff":
        """Return the plan's cutoff. It spares `pinned` and the build's own pins: those are chosen already."""
        day, build = plan.constraints.as_of, plan.build
        if day is None:
            return cls()
        cutoff = cls(day, milestones={python_released(plan.stack.python) + _CATCH_UP})
        own = {package_name(spec): spec for spec in map(build.fill, build.spec.pip)}
        if build.released and build.released > day:
            cutoff.milestones.add(build.released)
            tied = (
                name for name in map(package_name, plan.constraints.pip) if moves_with(name, build.recipe)
            )
            cutoff.later |= dict.fromkeys(own, max(day, build.released - _SUPPORT_WINDOW))
            cutoff.later |= dict.fromkeys(history().backports.names, build.released)
            cutoff.later |= dict.fromkeys(tied, build.released + _CATCH_UP)
        fixed = (name for name, spec in own.items() if "==" in spec)
        sdists = (package_name(build.fill(spec)) for spec in build.spec.sdists)
        cutoff.later |= dict.fromkeys((*pinned, *fixed, *sdists))
        cutoff.later |= dict.fromkeys((*history().timeless.names, *sorted(toolchain_packages())))
        return cutoff

    def copy(self) -> "Cutoff":
        return Cutoff(self.day, dict(self.later), set(self.milestones), set(self.lifted))

    def for_framework(self, plan: Plan) -> "Cutoff":
        """Return the cutoff for a build's own needs, which are of its time unless the project imports them.

        Frameworks state few lower bounds, so a solver alone would give them packages that are too old.
        """
        cutoff, released = self.copy(), plan.build.released
        if self.day and released and released + _UPLOAD_DELAY > self.day:
            cutoff.day = released + _UPLOAD_DELAY
            imported = (package_name(holders[0]) for holders in plan.constraints.imported)
            cutoff.later = dict.fromkeys(imported, max(self.day, released - _SUPPORT_WINDOW)) | self.later
        return cutoff

    def adopt(self, other: "Cutoff", packages: Iterable[str]) -> None:
        """Allow what another cutoff came to allow in resolving these packages."""
        self.spare(other)
        self.lifted |= other.lifted
        if other.day is None:
            self.day = None
        for name in set(packages) - other.later.keys():
            self.lift_to(name, other.day)

    def spare(self, other: "Cutoff") -> None:
        """Allow all that another cutoff of the same day allows."""
        self.milestones |= other.milestones
        for name, day in other.later.items():
            current = self.later.get(name, self.day)
            self.later[name] = max(current, day) if current and day else None

    def settings(self) -> str:
        """Return uv's settings for it."""
        if self.day is None:
            return ""
        limits = ", ".join(f"{json.dumps(name)} = {_limit(day)}" for name, day in self.later.items())
        return f"exclude-newer = {_limit(self.day)}\nexclude-newer-package = {{{limits}}}\n"

    def lift_for(self, failure: str) -> bool:
        """Move on the date of each package that uv's failure lays to it. Return whether there was any."""
        if self.day is None:
            return False
        before = dict(self.later)
        for hint in _FILTERED.finditer(failure):
            published = _PUBLISHED.search(hint[0])
            if not published and "version" in hint[0]:  # the index does not say when anything was uploaded
                self.day = None
                return True
            if published and "requested version" in hint[0]:
                self.milestones.add(day := date.fromisoformat(published[1]))
                if self.lift_to(hint[1], day + timedelta(2)):  # its files do not all arrive at once
                    continue
            self._step(hint[1])
        if self.later == before:
            for name in set(_NO_WHEELS.findall(" ".join(failure.split()))):
                self._step(name)
        return self.later != before

    def lift_to(self, name: str, day: date | None) -> bool:
        """Let a package be as new as `day`. Return whether that is later than it was."""
        current = self.later.get(name, self.day)
        if current is None or (day and day <= current):
            return False
        self.later[name] = day
        self.lifted.add(name)
        return True

    def lift_for_python(self, names: Iterable[str], plan: Plan) -> bool:
        """Let packages be new enough to have wheels for a Python that is younger than the date."""
        day = python_released(plan.stack.python) + _CATCH_UP
        return bool([name for name in names if self.lift_to(name, day)])

    def _step(self, name: str) -> None:
        if self.day and (current := self.later.get(name, self.day)):
            days = (*self.milestones, *(self.day + timedelta(step) for step in _STEPS))
            self.lift_to(name, min((day for day in days if day > current), default=None))


def _limit(day: date | None) -> str:
    return f'"{day}T23:59:59Z"' if day else "false"


_THREADS = 8


def newest_pin(sources: Sources, pins: Iterable[str]) -> tuple[date, str] | None:
    """Return the latest upload among pins of the form NAME==VERSION, and that pin, if any has a date."""
    index, downloader = sources.index or default_index(), Downloader(sources)

    def uploaded(pin: str) -> date | None:
        noted = cache_folder("uploaded") / sha256(f"{index.bare_url} {pin}".encode()).hexdigest()
        with suppress(OSError, ValueError):
            return date.fromisoformat(noted.read_text())
        version, files = Version(pin.partition("==")[2]), upload_days(downloader, index, package_name(pin))
        # The first file counts: wheels for a later Python can be added years after the release.
        if day := min((day for file, day in files.items() if _version_in(file) == version), default=None):
            write_atomically(noted, day.isoformat())
        return day

    distinct = sorted(set(pins))
    with ThreadPoolExecutor(_THREADS) as pool:
        days = pool.map(uploaded, distinct)
        return max(((day, pin) for day, pin in zip(days, distinct, strict=True) if day), default=None)


def _version_in(file: str) -> Version | None:
    pattern = r"[^-]+-([^-]+)-.*\.whl" if file.endswith(".whl") else r".*-(.+?)\.(?:tar\.\w+|zip)"
    with suppress(InvalidVersion):
        return Version(match[1]) if (match := re.fullmatch(pattern, file)) else None
    return None

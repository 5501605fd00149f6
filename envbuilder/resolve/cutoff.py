"""The cutoff: the date after which uploads are ignored, with a later date for each package that needs one."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from hashlib import sha256

from packaging.version import InvalidVersion, Version as PackageVersion

from envbuilder.compat.history import followers_of, history, python_released, toolchain_packages
from envbuilder.core.files import write_atomically
from envbuilder.core.findings import Finding
from envbuilder.core.paths import cache_folder
from envbuilder.core.processes import in_parallel
from envbuilder.model.lock import Package
from envbuilder.planning.constraints import package_name
from envbuilder.planning.moving import moves_with
from envbuilder.planning.plan import Plan
from envbuilder.resolve.conflict import Conflict
from envbuilder.sources.download import Downloader
from envbuilder.sources.index import upload_days
from envbuilder.sources.sources import Source

# A package with no release that fits is tried this many days after the date, and then with no date at all.
_STEPS = (180, 365, 730, 1460)
# Wheels for a new Python or a new framework take some months to appear.
_CATCH_UP = timedelta(120)
# A framework works with libraries, such as NumPy, that are up to this much older than itself.
_SUPPORT_WINDOW = timedelta(730)
# The wheels that a framework needs can reach the index a few days after the framework.
_UPLOAD_DELAY = timedelta(7)

_PAGES_AT_ONCE = 8


@dataclass(frozen=True)
class Cutoff:
    """The last day whose uploads count. A day of None, here or for a package, allows every upload."""

    day: date | None = None
    by_package: Mapping[str, date | None] = field(default_factory=dict)
    # The release days of newer packages, which are worth trying for their dependencies.
    milestones: frozenset[date] = frozenset()
    relaxed: frozenset[str] = frozenset()  # the packages that had no fitting release on `day`

    @classmethod
    def for_plan(cls, plan: Plan, chosen: Iterable[str] = ()) -> "Cutoff":
        """Return the plan's cutoff. It does not apply to `chosen` or to the build's own pins."""
        day, build = plan.constraints.as_of, plan.build
        if day is None:
            return cls()
        milestones, days = {python_released(plan.stack.python) + _CATCH_UP}, dict[str, date | None]()
        own = {package_name(spec): spec for spec in map(build.fill, build.spec.pip)}
        if build.released and build.released > day:
            milestones |= {build.released, build.released + _CATCH_UP}
            tied = (
                name for name in map(package_name, plan.constraints.pip) if moves_with(name, build.recipe)
            )
            days |= {name: _supported_day(name, day, build.released, plan) for name in own}
            days |= dict.fromkeys(history().backports.names, build.released)
            days |= dict.fromkeys((*tied, *followers_of(build.recipe.packages)), build.released + _CATCH_UP)
        fixed = (name for name, spec in own.items() if "==" in spec)
        sdists = (package_name(build.fill(spec)) for spec in build.spec.sdists)
        undated = (*chosen, *fixed, *sdists, *history().timeless.names, *sorted(toolchain_packages()))
        for name, later in plan.constraints.later:
            days[name] = later and max(later, days.get(name) or day)
        return cls(day, days, frozenset(milestones)).exempting(undated)

    def day_of(self, name: str) -> date | None:
        return self.by_package.get(name, self.day)

    def exempting(self, names: Iterable[str]) -> "Cutoff":
        """Return the cutoff with every upload of these packages allowed."""
        return replace(self, by_package={**self.by_package, **dict.fromkeys(names)})

    def for_framework(self, plan: Plan) -> "Cutoff":
        """Return the cutoff for a build's own dependencies: its release day, unless the project imports them.

        Frameworks state few lower bounds, so the project's date would give them packages that are too old.
        """
        released = plan.build.released
        if not (self.day and released and released + _UPLOAD_DELAY > self.day):
            return self
        imported = (package_name(providers[0]) for providers in plan.constraints.imported)
        days = {name: _supported_day(name, self.day, released, plan) for name in imported}
        return replace(self, day=released + _UPLOAD_DELAY, by_package={**days, **self.by_package})

    def merged_with(self, other: "Cutoff", resolved: Iterable[str] = ()) -> "Cutoff":
        """Return a cutoff that also allows what `other` allowed when it `resolved` these packages."""
        days = dict(self.by_package)
        for name, day in other.by_package.items():
            current = self.day_of(name)
            days[name] = max(current, day) if current and day else None
        milestones, relaxed = self.milestones | other.milestones, self.relaxed | other.relaxed
        merged = Cutoff(self.day if other.day else None, days, milestones, relaxed)
        return merged.relaxed_to(other.day, set(resolved) - other.by_package.keys())

    def relaxed_to(self, day: date | None, names: Iterable[str]) -> "Cutoff":
        """Return the cutoff with these packages allowed to be as new as `day`."""
        moved = {name for name in names if (current := self.day_of(name)) and (not day or day > current)}
        days = {**self.by_package, **dict.fromkeys(sorted(moved), day)}
        return replace(self, by_package=days, relaxed=self.relaxed | moved)

    def relaxed_for_python(self, names: Iterable[str], plan: Plan) -> "Cutoff":
        """Return the cutoff with these packages new enough to have wheels for the plan's Python."""
        return self.relaxed_to(python_released(plan.stack.python) + _CATCH_UP, names)

    def relaxed_for(self, conflict: Conflict) -> "Cutoff":
        """Relax the cutoff for each package that uv excluded by date, or else that lacks wheels."""
        if self.day is None or conflict.index_lacks_dates:
            return replace(self, day=None)
        cutoff = self
        for name, day in conflict.too_new:
            before = cutoff.day_of(name)
            if day:  # The files of one release do not all arrive on the same day.
                cutoff = replace(cutoff, milestones=cutoff.milestones | {day})
                cutoff = cutoff.relaxed_to(day + timedelta(2), [name])
            if cutoff.day_of(name) == before:
                cutoff = cutoff._one_step_later(name)
        if cutoff.by_package == self.by_package:
            for name in sorted(conflict.without_wheels):
                cutoff = cutoff._one_step_later(name)
        return cutoff

    def uv_settings(self) -> str:
        if self.day is None:
            return ""
        days = ", ".join(f"{json.dumps(name)} = {_uv_day(day)}" for name, day in self.by_package.items())
        return f"exclude-newer = {_uv_day(self.day)}\nexclude-newer-package = {{{days}}}\n"

    def findings(self, asked: date | None, packages: Iterable[Package]) -> list[Finding]:
        """Return a finding about the packages that are newer than the date they `asked` for."""
        if asked and self.day is None:
            message = f"Your index does not say when files were uploaded, so nothing is held to {asked}."
            return [
                Finding(
                    "newer-than-date",
                    message,
                    "Set UV_DEFAULT_INDEX to an index that gives upload times.",
                    (),
                    "warning",
                )
            ]
        return newer_than_date(asked, [f"{p.name} {p.version}" for p in packages if p.name in self.relaxed])

    def _one_step_later(self, name: str) -> "Cutoff":
        if not (self.day and (current := self.day_of(name))):
            return self
        days = (*self.milestones, *(self.day + timedelta(step) for step in _STEPS))
        return self.relaxed_to(min((day for day in days if day > current), default=None), [name])


def _supported_day(name: str, day: date, released: date, plan: Plan) -> date:
    """Return the day for a library that both a project of `day` and a later framework use.

    It stops short of a release that breaks the project's code, if the Python is old enough for that.
    """
    oldest = max(day, python_released(plan.stack.python))
    breaks = (row.since for row in history().code_breaks if row.package == name and oldest < row.since)
    return min([max(day, released - _SUPPORT_WINDOW), *(since - timedelta(1) for since in breaks)])


def newer_than_date(day: date | None, packages: list[str]) -> list[Finding]:
    message = f"The packages below have no fitting release from {day} or before, so they may be newer."
    fix = "If the project does not run, try another date with --as-of."
    return [Finding("newer-than-date", message, fix, tuple(packages), "note")] if packages else []


def _uv_day(day: date | None) -> str:
    return f'"{day}T23:59:59Z"' if day else "false"


def newest_pin(downloader: Downloader, index: Source, pins: Iterable[str]) -> tuple[date, str] | None:
    """Return the latest upload day among pins of the form NAME==VERSION, and that pin, if any has a date."""

    def uploaded(pin: str) -> date | None:
        cached = cache_folder("uploaded") / sha256(f"{index.bare_url} {pin}".encode()).hexdigest()
        with suppress(OSError, ValueError):
            return date.fromisoformat(cached.read_text())
        version, files = (
            PackageVersion(pin.partition("==")[2]),
            upload_days(downloader, index, package_name(pin)),
        )
        # The first file counts, because wheels for a later Python can be added years after the release.
        if day := min((day for file, day in files.items() if _version_in(file) == version), default=None):
            write_atomically(cached, day.isoformat())
        return day

    distinct = sorted(set(pins))
    days = in_parallel(uploaded, distinct, _PAGES_AT_ONCE)
    return max(((day, pin) for day, pin in zip(days, distinct, strict=True) if day), default=None)


def _version_in(file: str) -> PackageVersion | None:
    pattern = r"[^-]+-([^-]+)-.*\.whl" if file.endswith(".whl") else r".*-(.+?)\.(?:tar\.\w+|zip)"
    with suppress(InvalidVersion):
        return PackageVersion(match[1]) if (match := re.fullmatch(pattern, file)) else None
    return None

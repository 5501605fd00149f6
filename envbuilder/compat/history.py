"""The tables for resolving as of a date: when each Python appeared, and which packages ignore the date."""

from datetime import date
from functools import cache

from msgspec import Struct

from envbuilder.compat import TABLES
from envbuilder.compat.packages import Names
from envbuilder.compat.versions import Version
from envbuilder.core.documents import load_table


class PythonReleases(Struct, frozen=True, forbid_unknown_fields=True):
    released: dict[Version, date]
    source: str


class ToolchainWheels(Names, frozen=True, kw_only=True):
    suffixes: tuple[str, ...]


class Change(Struct, frozen=True, forbid_unknown_fields=True):
    since: date
    source: str


class ToolBreak(Struct, frozen=True, forbid_unknown_fields=True):
    since: date
    older: str
    source: str


class MissingBound(Struct, frozen=True, forbid_unknown_fields=True):
    of: tuple[str, ...]
    needs: str
    why: str
    source: str


class History(Struct, frozen=True, forbid_unknown_fields=True):
    python_releases: PythonReleases
    timeless: Names
    toolchain: ToolchainWheels
    slow_to_compile: Names
    kernel_compilers: Names
    built_against_framework: Names
    backports: Names
    pip_checks_pins: Change
    tool_breaks: tuple[ToolBreak, ...]
    missing_bounds: tuple[MissingBound, ...]


@cache
def history() -> History:
    return load_table(TABLES / "history.yaml", History)


@cache
def toolchain_packages() -> frozenset[str]:
    """Return the names of the CUDA toolchain's wheels."""
    row = history().toolchain
    return frozenset(name + suffix for name in row.names for suffix in row.suffixes)


def python_released(series: Version) -> date:
    """Return the day of a Python series' first release. If the table lacks it, assume the yearly cycle."""
    return history().python_releases.released.get(series) or date(2011 + series.minor, 10, 1)


def build_tool_limits(day: date | None) -> list[str]:
    """Return upper limits that exclude the releases of build tools that broke the sdists of that day."""
    return [row.older for row in history().tool_breaks if day and day < row.since]

"""The tables for resolving as of a date: when each Python appeared, and which packages ignore the date."""

from collections.abc import Collection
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


class CodeBreak(Change, frozen=True):
    package: str


class ToolBreak(Struct, frozen=True, forbid_unknown_fields=True):
    since: date
    older: str
    source: str


class MissingBound(Struct, frozen=True, forbid_unknown_fields=True):
    of: tuple[str, ...]
    needs: str
    why: str
    source: str


class Followers(Names, frozen=True, kw_only=True):
    of: str  # the framework's package


class Outgrown(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A range of a package's releases that does not work with a later framework, CUDA or Python."""

    package: str
    by: str  # the framework's package, `cuda` or `python`, with a range
    first: str = ""  # the first release that is affected, if the earlier ones are not
    mended_in: str
    why: str
    source: str

    @property
    def broken(self) -> str:
        return f">={self.first or 0},<{self.mended_in}"

    @property
    def mended(self) -> str:
        return f">={self.mended_in}"


class History(Struct, frozen=True, forbid_unknown_fields=True):
    python_releases: PythonReleases
    timeless: Names
    toolchain: ToolchainWheels
    slow_to_compile: Names
    kernel_compilers: Names
    built_against_framework: Names
    followers: tuple[Followers, ...]
    outgrown: tuple[Outgrown, ...]
    code_breaks: tuple[CodeBreak, ...]
    backports: Names
    pip_checks_pins: Change
    tool_breaks: tuple[ToolBreak, ...]
    lenient_tools: Names
    missing_bounds: tuple[MissingBound, ...]


@cache
def history() -> History:
    return load_table(TABLES / "history.yaml", History)


@cache
def toolchain_packages() -> frozenset[str]:
    """Return the names of the CUDA toolchain's wheels."""
    row = history().toolchain
    return frozenset(name + suffix for name in row.names for suffix in row.suffixes)


def followers_of(framework: Collection[str]) -> list[str]:
    """Return the libraries that must be as new as the framework, which is given by its packages."""
    return [name for row in history().followers if row.of in framework for name in row.names]


def python_released(series: Version) -> date:
    """Return the day of a Python series' first release. If the table lacks it, assume the yearly cycle."""
    return history().python_releases.released.get(series) or date(2011 + series.minor, 10, 1)


def build_tool_limits(day: date | None) -> list[str]:
    """Return upper limits that exclude the releases of build tools that broke the sdists of that day."""
    return [row.older for row in history().tool_breaks if day and day < row.since]

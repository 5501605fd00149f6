"""Look-ups in the tables of toolkits, cuDNN releases and GPU generations."""

from functools import cache

from msgspec import Struct

from envbuilder.compat import TABLES
from envbuilder.compat.hardware import Driver, Gpu, Sm
from envbuilder.compat.versions import Version
from envbuilder.core.documents import load_table


class MinimumDriver(Struct, frozen=True, kw_only=True):
    driver: Version
    windows_driver: Version | None = None

    def for_system_of(self, driver: Driver) -> Version:
        """Return the version needed on the driver's operating system. Windows falls back to the branch."""
        return (self.windows_driver or self.driver.cut(1)) if driver.windows else self.driver

    def is_met_by(self, driver: Driver) -> bool:
        return driver.version.reaches(self.for_system_of(driver))


class Toolkit(Struct, frozen=True):
    version: Version
    paired: MinimumDriver  # the driver released with it, which is the oldest that reads its PTX
    floor: MinimumDriver  # the oldest driver that runs its machine code
    newest_gcc: int
    archs: frozenset[Sm]
    conda_gcc: int | None = None  # the newest beside which its nvcc can be locked, if that is an older one

    def __str__(self) -> str:
        return f"CUDA {self.version}"


class CudnnRelease(Struct, frozen=True, forbid_unknown_fields=True):
    since: Version
    cuda: tuple[Version, Version]
    sm: tuple[Sm, ...]
    source: str
    driver: Version | None = None


class Generation(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    since: Sm
    source: str
    first_branch: int | None = None
    last_branch: int | None = None


class GpuSet(Struct, frozen=True):
    sm: frozenset[Sm]
    names: frozenset[str]

    def includes(self, gpu: Gpu) -> bool:
        return gpu.sm in self.sm or not self.names.isdisjoint(gpu.name.split())


class _FloorRow(MinimumDriver, frozen=True, forbid_unknown_fields=True):
    major: int
    source: str


class _ToolkitRow(MinimumDriver, frozen=True, forbid_unknown_fields=True):
    version: Version
    gcc: int
    source: str
    conda_gcc: int | None = None
    adds: frozenset[Sm] = frozenset()
    drops: frozenset[Sm] = frozenset()


class _ToolkitTable(Struct):
    floors: tuple[_FloorRow, ...]
    toolkits: tuple[_ToolkitRow, ...]


class _CudnnTable(Struct):
    releases: tuple[CudnnRelease, ...]


class _GenerationTable(Struct):
    generations: tuple[Generation, ...]
    arm_only: GpuSet
    jetpack_only: GpuSet


@cache
def toolkits() -> tuple[Toolkit, ...]:
    """Return every CUDA release, oldest first."""
    table = load_table(TABLES / "toolkits.yaml", _ToolkitTable)
    floors = {row.major: row for row in table.floors}
    archs: frozenset[Sm] = frozenset()
    result = []
    for row in table.toolkits:
        archs = (archs | row.adds) - row.drops
        floor = min(floors.get(row.version.major, row), row, key=lambda minimum: minimum.driver)
        result.append(Toolkit(row.version, row, floor, row.gcc, archs, row.conda_gcc))
    return tuple(result)


@cache
def _cudnn_releases() -> tuple[CudnnRelease, ...]:
    return load_table(TABLES / "cudnn.yaml", _CudnnTable).releases


@cache
def _generation_table() -> _GenerationTable:
    return load_table(TABLES / "generations.yaml", _GenerationTable)


def arm_only() -> GpuSet:
    return _generation_table().arm_only


def jetpack_only() -> GpuSet:
    return _generation_table().jetpack_only


@cache
def find_toolkit(version: Version) -> Toolkit | None:
    """Return the release that a version such as 12.4.131 belongs to."""
    return next((toolkit for toolkit in toolkits() if version.is_in(toolkit.version)), None)


def newest_toolkit_for(driver: Driver) -> Toolkit | None:
    """Return what nvidia-smi shows as "CUDA Version", for a driver that the tables know."""
    return next((toolkit for toolkit in reversed(toolkits()) if toolkit.paired.is_met_by(driver)), None)


def is_newer_than_tables(driver: Driver) -> bool:
    """Return whether the driver is of a later branch than any in the tables."""
    # Branches are five or more apart, and Windows numbers run up to four past theirs.
    return driver.version.major >= toolkits()[-1].paired.driver.major + 5


def find_cudnn(version: Version) -> CudnnRelease | None:
    """Return the table's row for a cuDNN version; for a series such as 7.6, that of its newest release."""
    return next((row for row in reversed(_cudnn_releases()) if version.reaches(row.since)), None)


@cache
def generation_of(sm: Sm) -> Generation:
    rows = _generation_table().generations
    return next((row for row in reversed(rows) if row.since <= sm), rows[0])

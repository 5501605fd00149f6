"""The tables of facts about conda packages and wheels that their own metadata does not give."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache

from msgspec import Struct

from envbuilder.compat import TABLES
from envbuilder.compat.cuda_libraries import LAST_CUDATOOLKIT
from envbuilder.compat.versions import Version
from envbuilder.core.documents import load_table


class _Row(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    source: str


class Names(_Row, frozen=True, kw_only=True):
    """A row of package names. `name in row` matches `*` and `[0-9]` as a shell does."""

    names: tuple[str, ...]

    def __contains__(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.names)


class Renames(_Row, frozen=True, kw_only=True):
    names: dict[str, str]


class CondaTable(Struct, frozen=True, forbid_unknown_fields=True):
    same_code: Renames
    renamed: Renames
    cuda_version: Names
    cuda_compiler: Names
    cuda_parts: Names
    cpu_switches: Names
    plumbing: Names
    export_marks: Names
    programs: Names
    no_wheel: Names
    same_name: Names
    not_wheels: Names
    frozen_by_accident: Names
    placeholders: Names
    misnamed: Renames
    follow_the_framework: Names
    base_images: Renames

    @property
    def pip_names(self) -> dict[str, str]:
        """For each conda package with another name on pip's indexes, the package there with the same code."""
        return self.renamed.names | self.same_code.names


class CondaNeeds(Names, frozen=True, kw_only=True):
    conda: tuple[str, ...]


class CpuOnly(Names, frozen=True, kw_only=True):
    unless: tuple[str, ...] = ()  # packages that add GPU support to it


class ExtensionNames(Names, frozen=True, kw_only=True):
    of: str


class NeededVariables(Names, frozen=True, kw_only=True):
    first: Version
    mended_in: Version
    env: dict[str, str]


class WheelTable(Struct, frozen=True, forbid_unknown_fields=True):
    system_libraries: tuple[CondaNeeds, ...]
    build_programs: tuple[CondaNeeds, ...]
    system_headers: Renames
    placeholders: Renames
    file_hosts: Renames
    stub_backends: Renames
    undeclared_build_tools: Renames
    need_toolkit: Names
    need_variables: tuple[NeededVariables, ...]
    share_a_module: tuple[Names, ...]
    cpu_only: tuple[CpuOnly, ...]
    cuda_version: Names
    gpu_twins: Renames
    own_version: Names
    nvidia_libraries: Names
    large: Names
    unchecked: Names
    gpu_code: Names
    not_read: Names
    extensions: tuple[ExtensionNames, ...]


@cache
def conda_table() -> CondaTable:
    return load_table(TABLES / "conda_packages.yaml", CondaTable)


@cache
def wheel_table() -> WheelTable:
    return load_table(TABLES / "python_packages.yaml", WheelTable)


def system_libraries(wheels: Sequence[str], cuda: Version | None) -> list[str]:
    """Return the conda-forge packages with the system libraries that these wheels need."""
    table = wheel_table()
    specs = {spec for wheel in wheels for row in table.system_libraries if wheel in row for spec in row.conda}
    if cuda and cuda.major <= LAST_CUDATOOLKIT:
        ending = f"{cuda.major}{cuda.minor}"
        if any(wheel in table.need_toolkit and wheel.endswith(ending) for wheel in wheels):
            specs.add(f"cudatoolkit={cuda}")
    return sorted(specs)


def needed_variables(packages: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the variables that avoid known faults of these packages, each given as a name and a version."""
    variables: dict[str, str] = {}
    for name, version in packages:
        for row in wheel_table().need_variables:
            numbers = name in row and re.match(r"[0-9]{1,9}(\.[0-9]{1,9}){0,2}", version)
            if numbers and row.first <= Version(numbers[0]) < row.mended_in:
                variables |= row.env
    return variables


def build_programs(scripts: str) -> tuple[str, ...]:
    """Return the conda-forge packages with the programs and headers that these build scripts mention."""
    words = set(re.findall(r"[a-z]+(?:-[a-z]+)*", scripts.lower()))
    table, folders = wheel_table(), re.findall(r"/usr/(?:local/)?include/([\w.+-]+)", scripts)
    programs = (spec for row in table.build_programs if words & {*row.names} for spec in row.conda)
    return *programs, *(spec for folder, spec in table.system_headers.names.items() if folder in folders)

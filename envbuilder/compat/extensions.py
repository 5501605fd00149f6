"""Packages whose compiled code is tied to a framework or to a CUDA."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct

from envbuilder.compat.archs import Sm
from envbuilder.compat.versions import Version
from envbuilder.core.documents import load_table


class _Row(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Release(_Row, frozen=True, kw_only=True):
    """What a range of a package's releases was built for. Only the parts given must match."""

    versions: str
    framework: str = ""  # a range of the framework's versions
    cuda: Version | None = None
    cudnn: Version | None = None

    def fits(self, framework: str | None, cuda: Version | None, cudnn: Version | None = None) -> bool:
        """Tell whether it runs beside these. A framework or a cuDNN that is not known rules nothing out."""
        return (
            (framework is None or _in_range(framework, self.framework))
            and (self.cuda is None or (cuda is not None and cuda.is_in(self.cuda)))
            and (self.cudnn is None or cudnn is None or cudnn.is_in(self.cudnn))
        )


class Prebuilt(_Row, frozen=True, kw_only=True):
    """Where a package's makers publish wheels: the template of a page of links, or of one wheel's address."""

    page: str | None = None
    wheel: str | None = None
    versions: str = ""
    cuda_tags: dict[int, str] = {}  # `{cuda_tag}` by CUDA's major version, where it is not that number


class OldestGpu(_Row, frozen=True, kw_only=True):
    sm: Sm
    versions: str  # those that need it


class Extension(_Row, frozen=True, kw_only=True):
    names: tuple[str, ...]
    modules: tuple[str, ...]  # top-level names, as a traceback shows them
    framework: str | None = None  # the package that it cannot run without
    tie: Literal["compiled", "declared", "undeclared", "jit", "cuda"]
    nvcc: Literal["build", "always"] | None = None
    oldest_gpu: OldestGpu | None = None
    build_env: dict[str, str] = {}
    releases: tuple[Release, ...] = ()  # oldest first
    prebuilt: tuple[Prebuilt, ...] = ()
    repository: str | None = None  # a requirement for its source, where the index does not have it
    release_tag: str | None = None  # the template of that repository's tags
    source: str

    def release(self, version: str) -> Release | None:
        """Return what a version of the package was built for, where the table says."""
        return find_release(self.releases, version)

    def built_for(self, row: Release) -> str:
        """Return a release's needs in words, as `torch==2.8.*` or `CUDA 12 with cuDNN 9`."""
        parts = (
            row.framework and f"{self.framework}{row.framework}",
            row.cuda and f"CUDA {row.cuda}",
            row.cudnn and f"cuDNN {row.cudnn}",
        )
        return " with ".join(part for part in parts if part)


class _Table(_Row, frozen=True, kw_only=True):
    packages: tuple[Extension, ...]


@cache
def _table() -> _Table:
    return load_table(Path(__file__).parent / "tables" / "extensions.yaml", _Table)


def span(releases: Sequence[Release]) -> str:
    """Return one range from the first of these releases to the last. Each is written `>=A` or `>=A,<B`."""
    start, end = releases[0].versions.split(",")[:1], releases[-1].versions.split(",")[1:]
    return ",".join(start + end)


def extensions() -> tuple[Extension, ...]:
    return _table().packages


def find_extension(name: str) -> Extension | None:
    """Return the row for a package's normalised name."""
    return next((row for row in extensions() if name in row.names), None)


def needs_nvcc(name: str, *, unless_prebuilt: bool = False) -> bool:
    """Tell whether a package compiles CUDA code when it is installed or first used."""
    row = find_extension(name)
    return row is not None and row.nvcc is not None and not (unless_prebuilt and row.prebuilt)


def find_release(releases: Sequence[Release], version: str) -> Release | None:
    """Return the first row whose range contains the version."""
    return next((row for row in releases if _in_range(version, row.versions)), None)


def _in_range(version: str, specifier: str) -> bool:
    from packaging.specifiers import SpecifierSet  # late, as it is slow to import

    return SpecifierSet(specifier).contains(version, prereleases=True)

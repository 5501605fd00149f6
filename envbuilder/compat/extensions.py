"""Packages whose compiled code is tied to a framework or to a CUDA."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

from msgspec import Struct

from envbuilder.compat import TABLES
from envbuilder.compat.hardware import Sm
from envbuilder.compat.versions import Version
from envbuilder.core.documents import load_table


class Release(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a range of a package's releases was built for. An empty field matches anything."""

    versions: str
    framework: str = ""  # a range of the framework's versions
    cuda: Version | None = None
    cudnn: Version | None = None
    build_env: dict[str, str] = {}  # added to the package's, for these releases

    def fits(self, framework: str | None, cuda: Version | None, cudnn: Version | None = None) -> bool:
        """Return whether the release runs with these versions. An unknown framework or cuDNN is accepted."""
        return (
            (framework is None or _in_range(framework, self.framework))
            and (self.cuda is None or (cuda is not None and cuda.is_in(self.cuda)))
            and (self.cudnn is None or cudnn is None or cudnn.is_in(self.cudnn))
        )


class WrongAbi(Release, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Releases whose prebuilt wheels for a framework have libstdc++'s newer ABI, whatever their names say."""

    instead: str  # the range of releases whose wheels are right


class Prebuilt(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where a package's authors publish wheels: a template for a page of links or for one wheel's URL."""

    page: str | None = None
    wheel: str | None = None
    versions: str = ""
    cuda_tags: dict[int, str] = {}  # `{cuda_tag}` by CUDA's major version, where it is not that number


class OldestGpu(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    sm: Sm
    versions: str  # the releases that need this GPU or a newer one


class GpuPart(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Says that a package supplies the GPU code of another, which also works without it."""

    of: str
    versions: str  # the releases of that package which it serves
    module: str  # the part of that package which it supplies


class Standalone(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a package needs if it uses CUDA by itself, with or without a framework beside it."""

    libraries: tuple[str, ...] = ()  # that it loads and does not bring; `releases` tells of cuDNN
    headers: tuple[str, ...] = ()  # NVIDIA's wheels of more headers for its build, without -cuNN
    variants: dict[int, str] = {}  # for each major version of CUDA, the releases that are published for it
    variant_is: Literal["name", "extra"] = "name"  # NAME-cu12 or NAME[cu12]
    replaces: tuple[str, ...] = ()  # CPU packages that install the same files
    gpu_part: GpuPart | None = None
    check: str | None = None  # its script in recipes/package-checks, which `smoke` runs


class Extension(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A row of tables/extensions.yaml. `tie` says how the package depends on its framework.

    compiled    it is built for one series of the framework
    declared    its wheels require their framework, so the solver fits them
    undeclared  its wheels need one framework and do not say so; `releases` says which
    jit         it compiles at first use
    cuda        it is tied only to a CUDA
    """

    names: tuple[str, ...]
    modules: tuple[str, ...]  # top-level names, as a traceback shows them
    framework: str | None = None  # the package that it cannot run without
    tie: Literal["compiled", "declared", "undeclared", "jit", "cuda"]
    nvcc: Literal["build", "always"] | None = None  # when it needs nvcc
    oldest_gpu: OldestGpu | None = None
    build_env: dict[str, str] = {}  # `{arch_digits}` becomes 86;120, and `{arch_families}` becomes 80;120
    releases: tuple[Release, ...] = ()  # oldest first
    prebuilt: tuple[Prebuilt, ...] = ()
    wrong_abi: WrongAbi | None = None
    repository: str | None = None  # a requirement for its source code, if the index has none
    release_tag: str | None = None  # the template of that repository's tags
    standalone: Standalone | None = None
    source: str

    def cuda_in_name(self, name: str) -> int | None:
        """Return the major version of CUDA if the name is that of a variant, such as `cudf-cu12`."""
        plain, _, digits = name.rpartition("-cu")
        variants = self.standalone.variants if self.standalone and plain in self.names else ()
        return next((cuda for cuda in variants if str(cuda) == digits), None)

    def release(self, version: str) -> Release | None:
        """Return what a version of the package was built for, if the table says."""
        return find_release(self.releases, version)

    def built_for(self, row: Release) -> str:
        """Return a release's needs in words, as `torch==2.8.*` or `CUDA 12 with cuDNN 9`."""
        parts = (
            row.framework and f"{self.framework}{row.framework}",
            row.cuda and f"CUDA {row.cuda}",
            row.cudnn and f"cuDNN {row.cudnn}",
        )
        return " with ".join(part for part in parts if part)


class _Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    packages: tuple[Extension, ...]
    aliases: dict[str, tuple[str, ...]]


def span(releases: Sequence[Release]) -> str:
    """Return one range from the first of these releases to the last. Each is written `>=A` or `>=A,<B`."""
    start, end = releases[0].versions.split(",")[:1], releases[-1].versions.split(",")[1:]
    return ",".join(start + end)


@cache
def _table() -> _Table:
    return load_table(TABLES / "extensions.yaml", _Table)


def extensions() -> tuple[Extension, ...]:
    return _table().packages


def framework_aliases() -> dict[str, tuple[str, ...]]:
    """Return the packages that a user means by a name such as `rapids` after --framework."""
    return _table().aliases


def find_extension(name: str) -> Extension | None:
    """Return the row for a package's normalised name."""
    return next((row for row in extensions() if name in row.names or row.cuda_in_name(name)), None)


def needs_nvcc(name: str, *, unless_prebuilt: bool = False) -> bool:
    """Return whether a package compiles CUDA code when it is installed or first used."""
    row = find_extension(name)
    return row is not None and row.nvcc is not None and not (unless_prebuilt and row.prebuilt)


def find_release(releases: Sequence[Release], version: str) -> Release | None:
    """Return the first row whose range contains the version."""
    return next((row for row in releases if _in_range(version, row.versions)), None)


def _in_range(version: str, specifier: str) -> bool:
    from packaging.specifiers import SpecifierSet  # late, as it is slow to import

    return SpecifierSet(specifier).contains(version, prereleases=True)

"""Name the conda packages and the wheels that have CUDA's libraries, from tables/cuda_libraries.yaml."""

from functools import cache

from msgspec import Struct

from envbuilder.compat import TABLES
from envbuilder.compat.versions import Version
from envbuilder.core.documents import load_table

LAST_CUDATOOLKIT = 11  # conda-forge splits later ones into parts
_FIRST_UNTAGGED = 13  # from this CUDA on, most of NVIDIA's wheels have no -cuNN in their names


class LibraryPackages(Struct, frozen=True, forbid_unknown_fields=True):
    conda: str
    wheel: str


class _Cudnn(Struct, frozen=True, forbid_unknown_fields=True):
    cuda: Version
    version: Version


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    libraries: dict[str, LibraryPackages]
    cudnn: tuple[_Cudnn, ...]
    source: str


@cache
def _table() -> _Table:
    return load_table(TABLES / "cuda_libraries.yaml", _Table)


def library_packages(library: str) -> LibraryPackages:
    """Return the names of the packages that have a CUDA library, such as `cublas`."""
    return _table().libraries[library]


def wheel_name(plain: str, cuda: int) -> str:
    """Return the usual name of one of NVIDIA's wheels for a major version of CUDA."""
    return plain if cuda >= _FIRST_UNTAGGED else f"{plain}-cu{cuda}"


def has_runtime(package: str) -> bool:
    """Return whether a wheel or a conda package has libcudart. Its version then starts with CUDA's major."""
    runtime = library_packages("cudart")
    return package in (runtime.conda, "cudatoolkit") or package.startswith(runtime.wheel)


def cudnn_for(cuda: Version | None, cudnn: Version | None) -> Version | None:
    """Return the cuDNN to install for these major versions, where no framework brings one."""
    versions = (row.version for row in _table().cudnn if row.cuda == cuda)
    return next((version for version in versions if cudnn and version.is_in(cudnn)), None)

"""Tell which variants of a library are loaded, where a package ships one for each CUDA or each GPU."""

import re
from collections.abc import Iterable, Iterator, Sequence

from envbuilder.binaries.library import Library
from envbuilder.compat.hardware import Sm
from envbuilder.compat.versions import Version
from envbuilder.probe.links import package_of

# As in libops_cuda117.so, cu12/libops.so and libops_cuda_12_4.so.
_CUDA_TAG = re.compile(r"(?<![a-z])cu(?:da)?[_-]?(9|1\d)(?:[._]?(\d))?x?(?![\da-z])")
# As in _kernels_sm90a.so and _86_C.so. A bare number counts only if the library has code for that GPU.
_GPU_TAG = re.compile(r"(?<![a-z\d])(sm_?|compute_?)?(\d{2,3})[af]?(?![\da-z])")
_QUALIFIER = re.compile(r"(?<=\*)[_-][A-Za-z]\w*(?=\.[^/]*$)")


def loaded_variants(libraries: Sequence[Library], gpu: Sm, cuda: Version | None) -> list[Library]:
    """Return the libraries without the variants that a package never loads with this CUDA on this GPU.

    If no variant for this CUDA has code for the GPU, they all stay, so that the lack is reported.
    """
    patterns = {library.path: _name_pattern(library) for library in libraries}
    families: dict[str, list[Library]] = {}
    for library in libraries:
        # libops_cuda117_legacy.so is a variant of libops_cuda117.so, but only where that file is there too.
        plain = _QUALIFIER.sub("", pattern := patterns[library.path])
        families.setdefault(plain if plain in patterns.values() else pattern, []).append(library)
    loaded = []
    for family in families.values():
        candidates = _for_cuda(family, cuda)
        loaded += [library for library in candidates if library.runs_on(gpu)] or candidates
    served = {_package(library) for library in loaded if library.runs_on(gpu)}
    return [
        library
        for library in libraries
        if library in loaded
        and (library.runs_on(gpu) or _package(library) not in served or not any(_gpu_tags(library)))
    ]


def variants_among(paths: Iterable[str], path: str, cuda: Version | None) -> list[str]:
    """Return the libraries that may take the place of `path` with this CUDA, told from their names alone."""

    def stem(name: str) -> str:
        # auditwheel puts a hash of its content into the name of each library that it bundles.
        return re.sub(r"(-[0-9a-f]{8})+$|\d[\d._]*", "", re.split(r"\.(?:cpython|abi3|so)\b", name)[0])

    family = [Library(other, ()) for other in paths if stem(other).startswith(stem(path))]
    return [library.path for library in _for_cuda(family, cuda)]


def _package(library: Library) -> tuple[str, str]:
    """Return the folder that has the library's package, and the package's name."""
    if found := package_of(library.path):
        return found
    if library.path.startswith("/"):
        return library.path.rpartition("/")[0], ""
    return "", library.path.partition("/")[0]  # a member of a wheel


def _own_path(library: Library) -> str:
    """Return the path inside the package. The environment's own folder may be named after a CUDA too."""
    return library.path[len(_package(library)[0]) :]


def _gpu_tags(library: Library) -> Iterator[str]:
    archs = {code.digits.rstrip("af") for code in (*library.code.sass, *library.code.ptx)}
    tags = _GPU_TAG.finditer(_CUDA_TAG.sub("*", _own_path(library)).partition(".cpython")[0])
    return (tag[0] for tag in tags if tag[1] or tag[2] in archs)


def _name_pattern(library: Library) -> str:
    """Return the library's path with a `*` in place of each CUDA or GPU that it names."""
    pattern = _CUDA_TAG.sub("*", _own_path(library))
    for tag in _gpu_tags(library):
        pattern = pattern.replace(tag, "*", 1)
    return _package(library)[0] + pattern


def _for_cuda(family: list[Library], cuda: Version | None) -> list[Library]:
    """Return the variants for this CUDA: of its release, or the nearest older one, or else of its major."""
    tags = {library.path: _CUDA_TAG.findall(_own_path(library)) for library in family}
    named = {path: Version(f"{tag[-1][0]}.{tag[-1][1] or 0}") for path, tag in tags.items() if tag}
    fitting = {version for version in named.values() if cuda and version.major == cuda.major}
    if cuda and len(cuda.parts) > 1 and (older := [version for version in fitting if version <= cuda]):
        fitting = {max(older)}
    return [library for library in family if named.get(library.path) in fitting] or family

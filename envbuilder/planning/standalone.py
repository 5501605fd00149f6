"""What a package needs if it uses CUDA by itself, as faster-whisper does: its variant and its libraries.

Such a package has a `standalone` section in the table of extensions. It applies beside a framework too.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from envbuilder.compat.cuda_libraries import cudnn_for
from envbuilder.compat.extensions import Extension, Release, Standalone, find_extension
from envbuilder.compat.hardware import Gpu
from envbuilder.compat.rules import cudnn_supports_gpu
from envbuilder.compat.versions import Version
from envbuilder.model.stack import Stack


def runs_in(row: Extension, release: Release, stack: Stack) -> bool:
    """Return whether a release runs in the stack, once the libraries that it lacks have been added."""
    if row.standalone and needs_earlier_cuda(release, stack.cuda):
        return True
    if not release.fits(stack.version, stack.cuda, stack.cudnn):
        return False
    added = None if stack.cudnn or stack.archs_assumed else cudnn_for(release.cuda, release.cudnn)
    return not (added and any(cudnn_supports_gpu(added, Gpu("", sm)) for sm in stack.archs))


def needs_earlier_cuda(release: Release, cuda: Version | None) -> bool:
    """Return whether the release is for an earlier CUDA, whose libraries can stand beside this CUDA's.

    cuDNN's cannot, because its files have the same names for every CUDA.
    """
    return bool(release.cuda and cuda and release.cuda.major < cuda.major and not release.cudnn)


class Installed(NamedTuple):
    """A standalone package in one version."""

    name: str
    version: str
    row: Extension
    needs: Standalone

    @property
    def release(self) -> Release | None:
        return self.row.release(self.version)

    @property
    def libraries(self) -> tuple[str, ...]:
        """The CUDA libraries that this version loads."""
        return (*self.needs.libraries, *(["cudnn"] if self.release and self.release.cudnn else []))

    def is_built_for(self, cuda: Version | None) -> bool:
        """Return whether this version loads the libraries of that CUDA, and not those of another."""
        tagged = self.row.cuda_in_name(self.name)
        own = Version(str(tagged)) if tagged else self.release and self.release.cuda
        return cuda is not None and (not own or cuda.is_in(own))


def standalone_packages(versions: Mapping[str, str]) -> Iterator[Installed]:
    """Yield the standalone packages among these, which are given by their normalised names."""
    for name, version in versions.items():
        if (row := find_extension(name)) and row.standalone:
            yield Installed(name, version, row, row.standalone)


def replaced_packages(names: Iterable[str]) -> dict[str, str]:
    """Return each package whose files one of these would overwrite, with the name of that one."""
    found = standalone_packages(dict.fromkeys(names, ""))
    return {other: package.name for package in found for other in package.needs.replaces}

"""Read and write the labels in a wheel's URL that say which framework and CUDA it was compiled for."""

import re
from collections.abc import Iterable

from msgspec import Struct

from envbuilder.compat.extensions import Extension, Prebuilt, WrongAbi, find_release
from envbuilder.compat.frameworks import extension_traits
from envbuilder.compat.versions import Version

_CUDA = re.compile(r"(?<![a-z])cu(?:da)?[._-]?(1[0-9]|[89])\.?([0-9])?(?![0-9])")
_NOT_CUDA = re.compile(r"(?<![a-z])(cpu|rocm|xpu)(?![a-z])")
_ABI = re.compile(r"cxx11abi(true|false)")


class WheelVariant(Struct, frozen=True, kw_only=True):
    """The framework, CUDA and Python that an extension's wheel must have been compiled for.

    Pass labels with the most exact first, such as `pt21cu121` and then `/whl/torch-2.1.0+cu121`. For each
    property, the first label that mentions it decides. If no label mentions it, the wheel is accepted.
    """

    package: str  # the framework's Python package
    version: Version
    cuda: Version | None
    python: Version
    machine: str = "x86_64"

    def accepts(self, *labels: str) -> bool:
        labels = tuple(label.lower() for label in labels)
        return self._has_framework(labels) and self._has_cuda_major(labels) and self._has_abi(labels)

    def has_same_cuda(self, *labels: str) -> bool:
        found = _first(_CUDA, (label.lower() for label in labels))
        return bool(found and self.cuda and found[2] and self.cuda == Version(f"{found[1]}.{found[2]}"))

    @property
    def has_old_abi(self) -> bool:
        """Whether the framework is known to use libstdc++'s older ABI."""
        return extension_traits(self.package) is not None and not self._uses_cxx11_abi()

    def wrong_abi(self, extension: Extension | None, version: str) -> WrongAbi | None:
        """Return the table's row, if the makers' wheels of this version are known to misstate their ABI."""
        if not (extension and extension.framework == self.package and self.has_old_abi):
            return None
        row = extension.wrong_abi
        return (
            row if row and find_release([row], version) and row.fits(str(self.version), self.cuda) else None
        )

    def fill(self, template: str, place: Prebuilt, version: str = "") -> str:
        """Return the URL at which a package's authors publish this variant of a version."""
        cuda = self.cuda or Version("0")
        return template.format(
            version=version,
            framework=self.version,
            framework_digits="".join(map(str, self.version.parts)),
            cuda=cuda,
            cuda_tag=place.cuda_tags.get(cuda.major, cuda.major),
            cxx11_abi=str(self._uses_cxx11_abi()).upper(),
            python=self.python,
            python_tag=f"cp{self.python.major}{self.python.minor}",
            machine=self.machine,
        )

    def _uses_cxx11_abi(self) -> bool:
        traits = extension_traits(self.package)
        return traits is not None and traits.uses_cxx11_abi(self.version, self.cuda)

    def _has_framework(self, labels: Iterable[str]) -> bool:
        if not (traits := extension_traits(self.package)):
            return True
        names = "|".join((*traits.series_labels, *traits.release_labels))
        found = _first(re.compile(rf"(?<![a-z])({names})[._-]?([0-9]+(?:\.[0-9]+)*)(?![0-9]*d\b)"), labels)
        if not found:
            return True
        name, number = found.groups()
        if "." in number:
            return number.split(".")[:2] == [str(self.version.major), str(self.version.minor)]
        series = number[:-1] if name in traits.release_labels else number
        return series == f"{self.version.major}{self.version.minor}"

    def _has_cuda_major(self, labels: Iterable[str]) -> bool:
        for label in labels:
            if found := _CUDA.search(label):
                # Before CUDA 11 each minor release had libraries of its own.
                needed = found[1] if int(found[1]) > 10 or not found[2] else f"{found[1]}.{found[2]}"
                return self.cuda is not None and self.cuda.is_in(Version(needed))
            if _NOT_CUDA.search(label):
                return False
        return True

    def _has_abi(self, labels: Iterable[str]) -> bool:
        found = _first(_ABI, labels) if extension_traits(self.package) else None
        return not found or (found[1] == "true") == self._uses_cxx11_abi()


def _first(pattern: re.Pattern[str], labels: Iterable[str]) -> re.Match[str] | None:
    return next(filter(None, map(pattern.search, labels)), None)

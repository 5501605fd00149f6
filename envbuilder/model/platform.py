"""The platforms that an environment can be for: Linux on one processor, and each tool's name for it.

Environment markers are judged here too, for the environment to be built and never for this machine.
"""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from envbuilder.core.errors import InputError

if TYPE_CHECKING:
    from packaging.markers import Marker

Machine = Literal["x86_64", "aarch64"]

_PYTHONS = tuple(f"3.{minor}" for minor in range(6, 20))


class Platform(Struct, frozen=True, kw_only=True):
    machine: Machine  # as `uname -m`, wheel tags and markers spell it
    title: str  # in messages
    architecture: str  # as Debian and Docker spell it
    conda_subdir: str
    conda_compiler: str  # the package with gcc and g++
    oldest_gcc: int  # taken where a recipe asks for an older one
    has_nvcc: bool  # whether one can be locked

    @property
    def docker(self) -> str:
        return f"linux/{self.architecture}"

    def marker_environment(self, python: object) -> dict[str, str]:
        """Return the values of markers for the last release of the series `python`, which a lock takes."""
        return {
            "implementation_name": "cpython",
            "implementation_version": f"{python}.99",
            "os_name": "posix",
            "platform_machine": self.machine,
            "platform_python_implementation": "CPython",
            "platform_release": "4.18.0",
            "platform_system": "Linux",
            "platform_version": "",
            "python_full_version": f"{python}.99",
            "python_version": str(python),
            "sys_platform": "linux",
        }


X86_64 = Platform(
    machine="x86_64",
    title="x86-64",
    architecture="amd64",
    conda_subdir="linux-64",
    conda_compiler="gxx",
    oldest_gcc=0,
    has_nvcc=True,
)
# These compilers have been locked and run. Mirrors often lack other packages for Arm.
AARCH64 = Platform(
    machine="aarch64",
    title="Arm",
    architecture="arm64",
    conda_subdir="linux-aarch64",
    conda_compiler="gxx_impl_linux-aarch64",
    oldest_gcc=13,
    has_nvcc=False,
)
PLATFORMS: dict[str, Platform] = {platform.machine: platform for platform in (X86_64, AARCH64)}


def machine_name(spelling: str) -> str:
    """Return the processor's name as `uname -m` has it on Linux. An unknown one is returned as it is."""
    name = spelling.strip().lower().removeprefix("linux/")
    known = (p.machine for p in PLATFORMS.values() if name in (p.machine, p.architecture, p.title.lower()))
    return next(known, spelling)


def parse_platform(text: str | None) -> Platform:
    """Return the platform that --machine names; without it, x86-64."""
    if platform := X86_64 if text is None else PLATFORMS.get(machine_name(text)):
        return platform
    raise InputError(
        f"--machine {text!r:.40} is not a processor that envbuilder builds for.",
        f"Give {' or '.join(PLATFORMS)}.",
    )


def marker_applies(marker: "Marker | None", python: object, platform: Platform) -> bool:
    """Return whether the marker is true for this Python series."""
    if marker is None:
        return True
    from packaging.markers import UndefinedComparison, UndefinedEnvironmentName

    try:
        return marker.evaluate(platform.marker_environment(python))
    except (UndefinedComparison, UndefinedEnvironmentName):
        return False


def marker_verdict(marker: "Marker | None", platform: Platform) -> bool | None:
    """Return whether the marker is true, or None if that depends on the Python that is chosen."""
    answers = {marker_applies(marker, python, platform) for python in _PYTHONS}
    return answers.pop() if len(answers) == 1 else None

"""The lock: every package by source, file name and SHA-256. docs/reference/formats.md describes it."""

import json
from collections.abc import Iterator
from hashlib import sha256
from typing import Annotated

from msgspec import Meta, Struct

from envbuilder.compat.hardware import GpuCode, Target
from envbuilder.compat.versions import Version
from envbuilder.core.errors import InputError
from envbuilder.core.stable_yaml import without_defaults
from envbuilder.model.platform import PLATFORMS, X86_64, Machine, Platform
from envbuilder.model.request import Request
from envbuilder.model.stack import Address, FileName, Line, Release, Stack, Variables

Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
Day = Annotated[str, Meta(pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}\Z")]
ImageName = Annotated[str, Meta(pattern=r"^[a-zA-Z0-9][a-zA-Z0-9._/:-]{0,254}\Z")]

# The Python packages that conda installs with pip, under the same names as on the index.
COMES_WITH_PIP = ("packaging", "setuptools", "wheel")


class _Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Base(_Section, frozen=True, kw_only=True):
    """A pulled base has a registry digest. One that was made locally has only its image id."""

    image: ImageName
    digest: Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")]
    glibc: Version
    local: bool = False
    bootstrapped: bool = False


class Package(_Section, frozen=True, kw_only=True):
    name: FileName
    version: Release
    file: FileName
    sha256: Sha256


class CondaPackage(Package, frozen=True, kw_only=True):
    """A package from conda-forge."""

    noarch: bool = False
    subdir: Annotated[str, Meta(pattern=r"^linux-[a-z0-9]+\Z")] = X86_64.conda_subdir  # unless it is noarch
    added: bool = False  # only the project needs it, so an image installs it after the framework

    @property
    def path(self) -> str:
        """The file's path on the channel."""
        return f"{'noarch' if self.noarch else self.subdir}/{self.file}"


class Origin(_Section, frozen=True, kw_only=True):
    """Where a package comes from when it is not on the user's indexes. It never holds credentials."""

    index: Address | None = None  # a vendor's index, or an index or page of links that the project names
    url: Line | None = None  # the file's own address
    git: Line | None = None  # a repository, whose tree at `commit` is packed into the file
    commit: Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")] | None = None
    ref: Line | None = None  # the branch or tag that was asked for
    describe: Line | None = None  # `git describe` of the commit, from which a package may take its version
    subdirectory: Line | None = None  # where the package is within the file


class PythonPackage(Package, frozen=True, kw_only=True):
    """A wheel or an sdist."""

    origin: Origin | None = None
    build_requires: tuple[FileName, ...] = ()  # which of its layer's `build_requirements` an sdist needs
    build_env: Variables = {}  # added to the stack's while this sdist is built; `{prefix}` as there

    @property
    def is_wheel(self) -> bool:
        return self.file.endswith(".whl")


class DebianPackage(_Section, frozen=True, kw_only=True):
    """A Debian package, which is unpacked and not installed. `path` starts at the root of a mirror."""

    path: Annotated[str, Meta(pattern=r"^pool(/[a-z0-9][A-Za-z0-9._+~-]*)+\.deb\Z")]
    sha256: Sha256


class PythonLayer(_Section, frozen=True, kw_only=True):
    index: Address | None = None  # the vendor's index, if a package comes from it
    packages: tuple[PythonPackage, ...] = ()
    build_requirements: tuple[PythonPackage, ...] = ()  # to build the sdists; removed afterwards


class LocalPackage(_Section, frozen=True, kw_only=True):
    """A package that is built from a folder of the user's. `path` is relative to the lock."""

    path: Line
    sha256: Sha256  # of its files' names and contents; if it is editable, of those that shape its build
    editable: bool = False  # it runs from the working copy, and only what its build makes is installed
    build_env: Variables = {}  # as for an sdist


class LocalLayer(_Section, frozen=True, kw_only=True):
    packages: tuple[LocalPackage, ...] = ()
    build_requirements: tuple[PythonPackage, ...] = ()

    @property
    def tools(self) -> PythonLayer:
        return PythonLayer(build_requirements=self.build_requirements)


class Checks(_Section, frozen=True, kw_only=True):
    """What `smoke` needs to test the project itself. Its code changes often, so `smoke` reads it anew."""

    project: Line | None = None  # the folder of its code, relative to the lock
    packages: tuple[FileName, ...] = ()  # the packages that the project declares


class Pushed(_Section, frozen=True, kw_only=True):
    """An image in a registry, and the digest of the lock that it was built from."""

    image: Annotated[str, Meta(pattern=r"^[a-zA-Z0-9][a-zA-Z0-9._/:-]{0,400}@sha256:[0-9a-f]{64}\Z")]
    lock: Sha256


class Limit(_Section, frozen=True, kw_only=True):
    """An upper limit on a package's version."""

    package: FileName
    range: Line  # such as `<2`
    by: Line  # a package's name, or a phrase such as "the recipe"
    conda: bool = False


class Reasons(_Section, frozen=True, kw_only=True):
    """Why the packages are in the lock, and what limits their versions. `list` shows this."""

    needs: dict[str, tuple[Line, ...]] = {}  # what each Python package requires, with only the upper limits
    limits: tuple[Limit, ...] = ()  # those that no package sets
    newer: tuple[FileName, ...] = ()  # the packages that may be newer than `as_of`


class CountedCode(GpuCode, frozen=True):
    """How many of a library's fatbins have code for exactly these architectures."""

    count: int = 1


class ScannedLibrary(_Section, frozen=True, kw_only=True):
    path: str  # in its wheel
    ptx_isa: Version | None = None
    runtime: Annotated[str, Meta(pattern=r"^libcudart\.so\.[1-9][0-9]?(\.[0-9])?\Z")] | None = None
    fatbins: tuple[CountedCode, ...]


class ScannedWheel(_Section, frozen=True, kw_only=True):
    """The GPU code that was found in a wheel. With it, a lock can be judged for any host."""

    sha256: Sha256
    held: Line | None = None  # why the release that the solver first took was passed over
    libraries: tuple[ScannedLibrary, ...] = ()


class Lock(_Section, frozen=True, kw_only=True):
    # What was asked. A lock of format 1 records only `plan`.
    request: Request | None = None
    targets: tuple[Target, ...] = ()  # one for each kind of machine that it was planned for
    inputs: dict[str, Sha256] = {}  # the project's files, by path
    as_of: Day | None = None
    undated: tuple[FileName, ...] = ()  # what the user added or upgraded; `as_of` does not apply to them
    left_date: Day | None = None  # the project's own date, if --upgrade has left it
    plan: Sha256  # the digest of the plan, to tell whether the lock is up to date
    checks: Checks = Checks()
    pushed: Pushed | None = None
    framework_package: FileName | None = None  # the package that has `stack.version`
    may_lack_code: bool = False  # the recipe lists no GPU code, so an install without any has not failed

    # What is installed.
    machine: Machine = X86_64.machine
    stack: Stack
    glibc: Version  # the oldest glibc that all the packages run on
    base: Base | None = None
    installer: CondaPackage  # micromamba
    conda: tuple[CondaPackage, ...]
    debian: tuple[DebianPackage, ...] = ()
    python: PythonLayer = PythonLayer()  # the framework's packages
    project: PythonLayer = PythonLayer()  # what the user added
    local: LocalLayer = LocalLayer()

    reasons: Reasons | None = None  # earlier releases recorded none
    gpu_code: dict[str, ScannedWheel] = {}  # by package; only wheels that may have GPU code are read

    @property
    def platform(self) -> Platform:
        return PLATFORMS[self.machine]

    @property
    def python_packages(self) -> tuple[PythonPackage, ...]:
        """The Python packages that are installed, apart from the local ones."""
        return self.python.packages + self.project.packages

    def scan_of(self, package: PythonPackage) -> ScannedWheel | None:
        """Return what was read from the package's very file, or None if that file was not read."""
        scan = self.gpu_code.get(package.name)
        return scan if scan and scan.sha256 == package.sha256 else None

    def with_gpu_code(self) -> dict[str, PythonPackage]:
        """Return, by name, the packages in which GPU code was found."""
        return {p.name: p for p in self.python_packages if (scan := self.scan_of(p)) and scan.libraries}

    def package_lists(self) -> Iterator[tuple[Package, ...]]:
        """Yield each set of packages that is installed together, build tools included."""
        yield from ((self.installer,), self.conda, self.python.packages + self.project.packages)
        yield from (layer.build_requirements for layer in (self.python, self.project, self.local))

    def package_names(self) -> set[str]:
        """Return the normalised name of each package in those lists."""
        from packaging.utils import canonicalize_name  # late, as it is slow to import

        return {canonicalize_name(package.name) for packages in self.package_lists() for package in packages}


_NOT_INSTALLED = (
    *("request", "targets", "inputs", "as_of", "undated", "left_date", "plan", "checks", "pushed"),
    *("framework_package", "may_lack_code", "reasons", "gpu_code"),
)
_last_digest: list[tuple[Lock, str]] = []


def lock_digest(lock: Lock) -> str:
    """Return the SHA-256 of what the lock installs, regardless of its request and its formatting."""
    # `run` asks for one lock's digest many times. A lock contains dicts, so `functools.cache` cannot keep it.
    for known, digest in tuple(_last_digest):
        if known is lock:
            return digest
    content = {key: value for key, value in without_defaults(lock).items() if key not in _NOT_INSTALLED}
    digest = sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
    _last_digest[:] = [(lock, digest)]
    return digest


def pushed_image(lock: Lock) -> str | None:
    """Return where the lock's image was pushed, unless the lock has changed since."""
    return lock.pushed.image if lock.pushed and lock.pushed.lock == lock_digest(lock) else None


def check_glibc(base: Base, lock: Lock) -> Base:
    """Return the base, or raise if the lock's packages need a newer C library than it has."""
    if base.glibc < lock.glibc:
        raise InputError(
            f"The lock's packages need glibc {lock.glibc}; {base.image} has {base.glibc}.",
            "Choose a newer base image with --base IMAGE, or lock again for this one with --upgrade.",
        )
    return base

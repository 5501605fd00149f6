"""Measure releases of a framework from their wheels, as rows for its recipe."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import Specifier
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version as PackageVersion

from envbuilder.binaries.check import Contents, read_scan
from envbuilder.binaries.library import Library
from envbuilder.binaries.scan import ZIP_ERRORS, scan_wheel
from envbuilder.binaries.versions import read_clues
from envbuilder.compat.hardware import GpuCode
from envbuilder.compat.toolkits import find_toolkit
from envbuilder.compat.versions import Version
from envbuilder.core.archives import wheel_metadata
from envbuilder.core.errors import InputError, UnavailableError, did_you_mean
from envbuilder.core.progress import Progress
from envbuilder.measuring.store import store_builds
from envbuilder.model.platform import X86_64, Platform, marker_verdict
from envbuilder.planning.constraints import allows, parse_range
from envbuilder.planning.recipes import BuildRow, BuildSpec, Recipe, Variant
from envbuilder.probe.elf import Damaged
from envbuilder.sources.download import Downloader, file_name, open_remote
from envbuilder.sources.index import list_files, upload_days
from envbuilder.sources.sources import Sources
from envbuilder.sources.uv import default_index


class Wheel(Struct, frozen=True):
    name: str
    url: str
    tags: frozenset[Tag]


class Index:
    """A package index. It caches what it reads, since a companion's releases are searched repeatedly."""

    def __init__(self, sources: Sources, platform: Platform = X86_64) -> None:
        self.platform = platform
        self._downloader = Downloader(sources)
        self._index = sources.index or default_index()
        if self._index.url.startswith("file:"):
            raise InputError(
                "Your package index is a folder, and `measure` reads one over HTTP.",
                "Serve it with `python -m http.server`, and name that address in UV_DEFAULT_INDEX.",
            )
        self._releases: dict[str, dict[PackageVersion, list[Wheel]]] = {}
        self._requirements: dict[str, list[Requirement]] = {}

    def releases(self, package: str) -> dict[PackageVersion, list[Wheel]]:
        """Return the wheels of each final release that has not been yanked, newest first."""
        if package not in self._releases:
            found: dict[PackageVersion, list[Wheel]] = {}
            files = list_files(self._downloader, self._index, package)
            for url in sorted(url for url, yanked in files.items() if not yanked):
                name = file_name(url)
                with suppress(InvalidWheelFilename, InvalidVersion):
                    _, version, _, tags = parse_wheel_filename(name)
                    if not version.is_prerelease and any(_is_for(self.platform, tag) for tag in tags):
                        found.setdefault(version, []).append(Wheel(name, url, tags))
            self._releases[package] = dict(sorted(found.items(), reverse=True))
        return self._releases[package]

    def released(self, package: str, release: PackageVersion) -> date | None:
        """Return the day of the release's first wheel, or None if the index gives no times (PEP 700)."""
        names = {wheel.name for wheel in self.releases(package)[release]}
        days = upload_days(self._downloader, self._index, package)
        return min((days[name] for name in names if name in days), default=None)

    def requirements(self, wheel: Wheel) -> list[Requirement]:
        """Return what the wheel requires on Linux, without extras."""
        if wheel.url not in self._requirements:
            self._requirements[wheel.url] = list(_needs_on(self.platform, self._metadata(wheel)))
        return self._requirements[wheel.url]

    def scan(self, wheel: Wheel) -> dict[str, Any]:
        with open_remote(self._downloader, wheel.url) as file:
            try:
                return scan_wheel(file, threads=1)  # in order, so that one response serves many members
            except Damaged as problem:
                raise _damaged(wheel, problem) from None

    def _metadata(self, wheel: Wheel) -> str:
        with open_remote(self._downloader, wheel.url) as file:
            try:
                return wheel_metadata(file)
            except ZIP_ERRORS:
                raise _damaged(wheel, "it has no readable metadata") from None


def _is_for(platform: Platform, tag: Tag) -> bool:
    system = tag.platform
    return system == "any" or (
        system.startswith(("linux", "manylinux")) and system.endswith(platform.machine)
    )


def _needs_on(platform: Platform, metadata: str) -> Iterator[Requirement]:
    for line in parse_email(metadata)[0].get("requires_dist", ()):
        with suppress(InvalidRequirement):
            requirement = Requirement(line)
            if marker_verdict(requirement.marker, platform) is not False:
                yield requirement


def _damaged(wheel: Wheel, problem: object) -> UnavailableError:
    return UnavailableError(
        f"{wheel.name} on the index is damaged: {problem}.", "Check the index.", cause="library-damaged"
    )


OLDEST_PYTHON = 7  # the probe needs 3.7

_WRITE_BY_HAND = "Write this release's row in recipe.yaml instead."


def measure_releases(
    recipe: Recipe, versions: Iterable[str], folder: Path, index: Index, progress: Progress
) -> list[BuildRow]:
    """Measure each published variant of these releases, and store the rows in the recipe's folder."""
    rows = []
    # Every version is looked up first, so that a typing error in the last one is found before the long wait.
    for release in dict.fromkeys(_find_release(recipe, version, index) for version in versions):
        variants = [
            v for v in _variants(recipe, release) if release in index.releases(_wheels_of(recipe, v)[0])
        ]
        measured = [_measure_variant(recipe, variant, release, index, progress) for variant in variants]
        store_builds(folder, measured, index.released(_wheels_of(recipe, variants[0])[0], release))
        rows += measured
    return rows


def _find_release(recipe: Recipe, version: str, index: Index) -> PackageVersion:
    if not recipe.packages:
        raise InputError(f"The recipe {recipe.name} names no package.", "Add `packages: [NAME]` to it.")
    try:
        Version(version)
        wanted = PackageVersion(version)
    except (ValueError, InvalidVersion):
        raise InputError(f"{version!r} is not a release's version.", "Write it as 2.4.1.") from None
    packages = dict.fromkeys(_wheels_of(recipe, variant)[0] for variant in _variants(recipe, wanted))
    if not packages:
        raise InputError(
            f"None of the `variants` of the recipe {recipe.name} includes {version}.",
            "Add one that does, or write this release's row in recipe.yaml.",
        )
    releases = [release for package in packages for release in index.releases(package)]
    if wanted not in releases:
        newest = f"The newest is {max(releases)}." if releases else "Write its rows in recipe.yaml instead."
        raise InputError(
            f"The index has no wheel of {' or '.join(packages)} {version} for {index.platform.title} Linux.",
            f"{did_you_mean(version, map(str, releases))}{newest}",
        )
    return next(release for release in releases if release == wanted)


def _variants(recipe: Recipe, release: PackageVersion) -> list[Variant]:
    variants = recipe.variants or (Variant(),)
    return [variant for variant in variants if allows(parse_range(variant.versions, recipe.name), release)]


def _wheels_of(recipe: Recipe, variant: Variant) -> tuple[str, ...]:
    return variant.wheels or recipe.packages[:1]


def _measure_variant(
    recipe: Recipe, variant: Variant, release: PackageVersion, index: Index, progress: Progress
) -> BuildRow:
    package = recipe.packages[0]
    names = recipe.companions if variant.companions is None else variant.companions
    companions = {name: _companion(name, package, release, index) for name in names}
    chosen = dict.fromkeys(_wheels_of(recipe, variant), release) | companions
    offered = [index.releases(name).get(version, []) for name, version in chosen.items()]
    stated = variant.python or recipe.python or ()
    named = _named_pythons(offered) or {python.parts[1] for python in stated if len(python.parts) > 1}
    if not named:
        raise InputError(
            f"The wheels of {package} {release} are for any Python, so they name no versions.",
            "List the versions under `python`, at the top of recipe.yaml.",
        )
    pythons = _pythons(named, offered)
    if not pythons:
        raise InputError(
            f"No Python from 3.{OLDEST_PYTHON} on has wheels of all of {', '.join(chosen)} for {release}.",
            _WRITE_BY_HAND,
        )
    # A release's wheels differ only in their Python, so reading one is enough.
    wheels = [[wheel for wheel in wheels if _fits(wheel, pythons[-1])][-1] for wheels in offered]
    own, *others = (read_scan(_scan(wheel, index, progress)) for wheel in wheels)
    if not own.libraries:
        raise InputError(f"{wheels[0].name} has no GPU code.", _WRITE_BY_HAND)
    other_libraries = [library for scan in others for library in scan.libraries if not library.is_optional]
    cudnn = read_clues(own.clues).cudnn
    return replace(
        BuildRow(**{field: getattr(variant, field) for field in BuildSpec.__struct_fields__}),
        version=(Version(str(release)),),
        machine=index.platform.machine,
        python=tuple(Version(f"3.{minor}") for minor in pythons),
        cuda=_toolkits(own, variant.cuda or (), wheels[0]),
        cudnn=variant.cudnn or ((cudnn,) if cudnn else None),
        code=_common_code(own.needed, other_libraries),
        pip=_requirements(recipe, variant, release, companions),
        evidence="measured",
        source=wheels[0].name,
    )


def _toolkits(scan: Contents, offered: Sequence[Version], wheel: Wheel) -> tuple[Version, ...]:
    """Return the offered toolkits that the wheel can run with, or else the one that it was built with."""
    # A wheel that loads whichever toolkit it finds may name none, but its PTX has a version.
    built_with = read_clues(scan.clues).cuda or (scan.ptx_toolkit if offered else None)
    if not built_with:
        raise InputError(
            f"{wheel.name} names no CUDA release.",
            "Give the recipe a variant with `cuda`, or write this release's row in recipe.yaml.",
        )
    if fitting := tuple(cuda for cuda in offered if cuda.major == built_with.major and cuda >= built_with):
        return fitting
    if len(built_with.parts) < 2 or not find_toolkit(built_with):
        raise InputError(
            f"{wheel.name} is built for CUDA {built_with}, which is not in envbuilder's tables.",
            "Add that release to envbuilder/compat/tables/toolkits.yaml first.",
        )
    return (built_with,)


def _scan(wheel: Wheel, index: Index, progress: Progress) -> dict[str, Any]:
    progress.step(f"Reading {wheel.name}")
    return index.scan(wheel)


def _companion(name: str, package: str, release: PackageVersion, index: Index) -> PackageVersion:
    """Return the companion's newest release that pins this release.

    If none pins it, return the newest that allows it and was published before the framework's next release.
    """
    allowing = []
    for version, wheels in index.releases(name).items():
        needs = [need for need in index.requirements(wheels[-1]) if _is_about(need, package)]
        pins = [
            PackageVersion(clause.version) for need in needs for clause in need.specifier if _is_pin(clause)
        ]
        if release in pins:
            return version
        if pins and max(pins) < release:  # the rest are older still
            break
        if all(release in need.specifier for need in needs):
            allowing.append(version)
    if not allowing:
        raise InputError(
            f"The index has no {name} that goes with {package} {release}.",
            f"Try again when there is one, or take {name} out of the recipe's `companions`.",
        )
    # An open range cannot be trusted: torchaudio 2.11.1 allows torch 2.11, but needs a symbol that it lacks.
    successor = min((later for later in index.releases(package) if later > release), default=None)
    end = index.released(package, successor) if successor else None
    released_before_successor = (
        version for version in allowing if not end or (index.released(name, version) or end) < end
    )
    return next(released_before_successor, allowing[-1])


def _is_pin(clause: Specifier) -> bool:
    return clause.operator == "==" and "*" not in clause.version


def _is_about(requirement: Requirement, package: str) -> bool:
    return canonicalize_name(requirement.name) == canonicalize_name(package)


def _named_pythons(offered: Sequence[Sequence[Wheel]]) -> set[int]:
    """Return the minor versions of Python 3 that some wheel names. A `py3` wheel names none."""
    tags = (tag.interpreter for wheels in offered for wheel in wheels for tag in wheel.tags)
    return {int(match[1]) for tag in tags if (match := re.fullmatch(r"cp3(\d+)", tag))}


def _pythons(named: Iterable[int], offered: Sequence[Sequence[Wheel]]) -> list[int]:
    """Return those of the `named` minor versions that every package supports."""
    return [
        minor
        for minor in sorted(named)
        if minor >= OLDEST_PYTHON and all(any(_fits(wheel, minor) for wheel in wheels) for wheels in offered)
    ]


def _fits(wheel: Wheel, minor: int) -> bool:
    return any(
        (tag.interpreter == f"cp3{minor}" and not tag.abi.endswith("t"))  # `t` is the build without a GIL
        or (tag.abi == "abi3" and tag.interpreter in (f"cp3{older}" for older in range(minor)))
        or tag.interpreter == "py3"
        for tag in wheel.tags
    )


def _common_code(own: Sequence[Library], other_libraries: Iterable[Library]) -> GpuCode:
    """Return the architectures of the framework's main library that every other library also runs on."""
    main = max(own, key=lambda library: (library.layout == "even", library.count())).usable_code
    libraries = (*own, *other_libraries)
    sass, ptx = (
        tuple(code for code in codes if all(library.runs_on(code.without_suffix()) for library in libraries))
        for codes in (main.sass, main.ptx)
    )
    return GpuCode(sass, ptx)


def _requirements(
    recipe: Recipe, variant: Variant, release: PackageVersion, companions: dict[str, PackageVersion]
) -> tuple[str, ...]:
    """Return the pins that this release needs beyond those that the recipe states for every build."""
    package = recipe.packages[0]
    pin = rf"{re.escape(package)}(\[.*\])?=="
    stated = variant.wheels or any(re.match(pin, spec) for spec in (*recipe.pip, *variant.pip))
    pinned = companions if stated else {package: release} | companions
    pins = [*(f"{name}=={version}" for name, version in pinned.items()), *variant.pip]
    for span, specs in recipe.measured_pip.items():
        if allows(parse_range(span, package), release):
            pins += specs
    return tuple(pins)

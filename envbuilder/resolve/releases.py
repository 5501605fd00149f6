"""Find the nearest release of a package that lacks a fault in its GPU code, by sampling a few wheels."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version as PackageVersion

from envbuilder.binaries.check import Fault
from envbuilder.compat.hardware import Target
from envbuilder.compat.versions import Version
from envbuilder.core.progress import Progress
from envbuilder.model.lock import Lock, PythonPackage
from envbuilder.resolve.gpu_code import OTHER_CUDA, faults_in, main_fault
from envbuilder.resolve.scans import sampled_libraries
from envbuilder.resolve.wheels import supported_tags
from envbuilder.sources.download import file_name
from envbuilder.sources.index import package_page, stated_hash
from envbuilder.sources.private import IndexFinder
from envbuilder.sources.uv import default_index

# How many releases away the samples are taken. A bisection then finds the nearest, so at most 8 are sampled.
STEPS = (1, 4, 16, 32)
_LIBRARIES_SAMPLED = 2


class Release(NamedTuple):
    version: PackageVersion
    url: str
    sha256: str | None


class Search(NamedTuple):
    """What a search for a fitting release has found."""

    versions: str | None  # the range that starts at the nearest such release, or None if there is none
    nearest: str = ""
    looked: str = ""  # where it looked in vain, as a sentence


class ReleaseFinder:
    """Searches the indexes for releases whose GPU code may run on the targets."""

    def __init__(
        self, indexes: IndexFinder, targets: Sequence[Target], glibc: Version, progress: Progress
    ) -> None:
        self._indexes, self._targets, self._glibc, self._progress = indexes, targets, glibc, progress

    def search(self, package: PythonPackage, faults: Sequence[Fault], lock: Lock) -> Search:
        """Return the nearest releases without these faults. Other builds of the same release come first."""
        if package.origin and not package.origin.index:
            return Search(None, looked=f"The project takes {package.file} from a fixed address.")
        locked, forward = PackageVersion(package.version), _needs_later_release(faults, lock)
        releases = sorted(self._releases(package, lock), reverse=not forward)
        variants = [one for one in releases if _public(one.version) == _public(locked)]
        # The library with the fewest kernels is likely to be the smallest download.
        paths = [*dict.fromkeys(f.library.path for f in sorted(faults, key=lambda f: f.library.count()))]

        def may_fit(release: Release) -> bool:
            self._progress.detail(f"Sampling the GPU code of {package.name} {release.version}")
            downloader, cuda = self._indexes.downloader, lock.stack.cuda
            samples = (
                sampled_libraries(downloader, release.url, release.sha256, path, cuda)
                for path in paths[:_LIBRARIES_SAMPLED]
            )
            return not any(faults_in(libraries, lock, self._targets) for libraries in samples)

        if variant := next(filter(may_fit, variants[: len(STEPS)]), None):
            return Search(f"=={variant.version}", str(variant.version))
        others = [one for one in releases if one not in variants and (one.version > locked) == forward]
        others, side = others[: STEPS[-1]], "later" if forward else "earlier"
        if not others:
            return Search(None, looked=f"Your indexes have no {side} wheel of {package.name}.")
        if (index := first_that(lambda number: may_fit(others[number]), len(others))) is None:
            span = f"{side} releases, as far as {others[-1].version},"
            return Search(None, looked=f"The samples of its {span} have the same fault.")
        nearest = others[index].version
        # The far end keeps the solver from going back to a release so old that it has no requirements.
        low, high = _public(nearest if forward else others[-1].version), _public(nearest)
        passed = (one for one in others[:index] if one.version.local and _public(one.version) == high)
        versions = f">={low}" if forward else f">={low},<={high}"
        return Search(versions + "".join(f",!={one.version}" for one in passed), str(nearest))

    def _releases(self, package: PythonPackage, lock: Lock) -> list[Release]:
        """Return the package's other releases that have a wheel for the lock's Python, from its own index."""
        sources, locked = self._indexes.sources, PackageVersion(package.version)
        if sources.routes and (address := self._indexes.address_of(package.name)):
            indexes = [sources.routes.servers[address]]
        else:
            indexes = [*sources.extra_indexes, sources.index or default_index()]
        tags = set(supported_tags(lock.stack.python, self._glibc.minor, lock.platform))
        pages = (package_page(self._indexes.downloader, index, package.name) for index in indexes)
        found = {}
        for url, attributes in next(filter(None, pages), {}).items():
            with suppress(InvalidWheelFilename, InvalidVersion):
                _, version, _, own_tags = parse_wheel_filename(file_name(url))
                is_offered = "data-yanked" not in attributes and (
                    locked.is_prerelease or not version.is_prerelease
                )
                if is_offered and version != locked and own_tags & tags:
                    found[version] = Release(version, url, stated_hash(attributes))
        return list(found.values())


def first_that(passes: Callable[[int], bool], count: int) -> int | None:
    """Return the first of `count` positions that passes, if all those after it pass too. Few are tried."""
    failed = -1
    for position in sorted({min(step, count) - 1 for step in STEPS}):
        if passes(position):
            while position - failed > 1:
                middle = (failed + position) // 2
                failed, position = (failed, middle) if passes(middle) else (middle, position)
            return position
        failed = position
    return None


def _needs_later_release(faults: Sequence[Fault], lock: Lock) -> bool:
    """Return whether the code is too old for a GPU or for the lock's CUDA, and not too new."""
    fault = main_fault(faults)
    if fault.finding.cause == OTHER_CUDA and fault.library.cuda_major and lock.stack.cuda:
        return fault.library.cuda_major < lock.stack.cuda.major
    lacking = [group for group in fault.library.fatbins if not group.serves(fault.gpu.sm)]
    if fault.finding.cause != "arch-not-in-build" or not lacking:
        return False
    return not max(lacking, key=lambda group: group.count).is_later_than(fault.gpu.sm)


def _public(version: PackageVersion) -> PackageVersion:
    return PackageVersion(version.public)

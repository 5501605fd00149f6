"""Find an extension's prebuilt wheel that loads beside the framework and has code for the targets.

The wheels are found on the pages of links that the project names, or on those of the extension's makers.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version as PackageVersion

from envbuilder.binaries.abi import read_abi_needs
from envbuilder.binaries.check import Contents
from envbuilder.binaries.links import ABI_MISMATCH
from envbuilder.binaries.scan import ZIP_ERRORS
from envbuilder.binaries.variants import loaded_variants
from envbuilder.compat.extensions import find_extension
from envbuilder.compat.versions import Version
from envbuilder.compat.wheel_variants import WheelVariant
from envbuilder.core.credentials import without_login
from envbuilder.core.errors import UnavailableError
from envbuilder.core.files import MAX_FILE_BYTES
from envbuilder.core.findings import Finding
from envbuilder.core.processes import within
from envbuilder.core.progress import Progress
from envbuilder.core.text import redact, without_credentials
from envbuilder.core.transfers import Transfers
from envbuilder.model.lock import Origin, PythonPackage
from envbuilder.model.stack import Stack
from envbuilder.planning.constraints import allows
from envbuilder.probe.elf import Damaged
from envbuilder.resolve.gpu_code import as_libraries
from envbuilder.resolve.scans import libraries_in
from envbuilder.resolve.sdists import read_wheel_metadata
from envbuilder.sources.download import NETWORK_ERRORS, Downloader, file_name, reason_of
from envbuilder.sources.index import links_in
from envbuilder.sources.sources import unmirrored, vendor_index

# The extension can always be compiled instead, so a site gets only one short try.
ANSWER_SECONDS = 15

_ABSENT_STATUSES = (403, 404, 410)  # a storage bucket answers 403 for what it lacks


class PrebuiltWheel(NamedTuple):
    package: PythonPackage
    requires: tuple[str, ...]

    def requirements(self, extras: Iterable[str]) -> list[str]:
        """Return what it requires, with the markers of these extras made true."""
        lines = list(self.requires)
        for extra in extras:
            lines = [line.replace(f'extra == "{extra}"', 'os_name == "posix"') for line in lines]
        return lines


class _Link(NamedTuple):
    url: str  # before any mirror, and without a login; the lock records it without its tokens
    name: str
    version: PackageVersion
    tags: frozenset[Tag]


class PrebuiltFinder:
    """Finds prebuilt wheels. It reads each page once, and does not return to a host that did not answer."""

    def __init__(self, downloader: Downloader, glibc: Version, progress: Progress) -> None:
        self._downloader, self._glibc, self._progress = downloader, glibc, progress
        self._pages: dict[str, list[_Link]] = {}
        self._hosts: dict[str, bool] = {}  # whether each one that was asked has answered
        self.findings: list[Finding] = []

    def listed_names(self, pages: Sequence[str]) -> set[str]:
        """Return the packages of which these pages have any wheel."""
        return {link.name for page in pages for link in self._links_on(page)}

    def find(
        self,
        requirement: Requirement,
        pages: Sequence[str],
        variant: WheelVariant,
        stack: Stack,
        tag_ranks: Mapping[Tag, int],
        keep: PythonPackage | None = None,
    ) -> PrebuiltWheel | None:
        """Return the newest wheel that fits. The project's pages come before its makers'."""
        name = canonicalize_name(requirement.name)

        def rank(link: _Link) -> int | None:
            return min((tag_ranks[tag] for tag in link.tags if tag in tag_ranks), default=None)

        def fits(link: _Link) -> bool:
            is_wanted = link.name == name and allows(str(requirement.specifier), link.version)
            return is_wanted and rank(link) is not None and variant.accepts(*_labels(link))

        def merit(link: _Link) -> tuple[object, ...]:
            return (
                PackageVersion(link.version.public),
                variant.has_same_cuda(*_labels(link)),
                -(rank(link) or 0),
            )

        kept = _parse_link(keep.origin.url) if keep and keep.origin and keep.origin.url else None
        if keep and kept and fits(kept) and (wheel := self._take(kept, variant, stack, keep.sha256)):
            return wheel
        for links in self._offers(requirement, pages, variant):
            best = max(filter(fits, links), key=merit, default=None)
            if best and (wheel := self._take(best, variant, stack)):
                return wheel
        return None

    def _offers(
        self, requirement: Requirement, pages: Sequence[str], variant: WheelVariant
    ) -> Iterator[list[_Link]]:
        """Yield the wheels of each place in turn, so that no site is asked after another has served."""
        yield from map(self._links_on, pages)
        extension = find_extension(canonicalize_name(requirement.name))
        version = next((pin.version for pin in requirement.specifier if pin.operator == "=="), None)
        for place in extension.prebuilt if extension and extension.framework == variant.package else ():
            if place.page:
                yield self._links_on(variant.fill(place.page, place))
            elif place.wheel and version and allows(place.versions, version):
                if variant.wrong_abi(extension, version):
                    continue
                url = variant.fill(place.wheel, place, version)
                if (link := _parse_link(url)) and self._ask(url, read=False) is not None:
                    yield [link]

    def _links_on(self, page: str) -> list[_Link]:
        if page not in self._pages:
            addresses = self._ask(page, read=True) or ()
            self._pages[page] = list(filter(None, map(_parse_link, addresses)))
        return self._pages[page]

    def _ask(self, address: str, *, read: bool) -> list[str] | None:
        """Return a page's links, an empty list for a file that exists, or None if there is nothing."""
        source = vendor_index(address)
        url = source.bare_url + "/" * address.endswith("/")
        host = urlsplit(url).netloc
        if host not in self._hosts:
            self._progress.step(f"Looking for prebuilt wheels on {host}")
            self._downloader.add_login(source)
        if not self._hosts.setdefault(host, True):
            return None

        def request() -> list[str]:
            with self._downloader.get(url) as response:
                if not read:
                    return []
                page = response.raw.read(8 * MAX_FILE_BYTES, decode_content=True)
                return [unmirrored(link) for link in links_in(response.url, page.decode(errors="replace"))]

        try:
            return within(ANSWER_SECONDS, request)
        except (*NETWORK_ERRORS, TimeoutError) as error:
            if getattr(getattr(error, "response", None), "status_code", None) not in _ABSENT_STATUSES:
                self._hosts[host] = False
                self._warn(
                    "network", f"{host} cannot be reached, so its prebuilt wheels are not used.", error
                )
            return None

    def _take(
        self, link: _Link, variant: WheelVariant, stack: Stack, sha256: str | None = None
    ) -> PrebuiltWheel | None:
        """Download a wheel, and return it if it can be loaded and has code for the targets."""
        source, file = vendor_index(link.url), file_name(link.url)
        self._downloader.add_login(source)
        if not sha256:
            self._progress.step(f"Taking the prebuilt {file} from {urlsplit(source.bare_url).netloc}")
        try:
            with Transfers(self._progress).watching(file) as watch:
                path = self._downloader.fetch(source.bare_url, sha256, watch)
            version, requires = read_wheel_metadata(path)
            flaw = _flaw(path, link.name, variant, stack, self._glibc)
        except UnavailableError as error:
            if sha256 or error.finding.cause == "disk-full":
                raise
            self._warn(error.finding.cause, f"{file} could not be downloaded, so it is not used.", error)
            return None
        except (Damaged, KeyError, ValueError, *ZIP_ERRORS) as error:
            self._warn("library-damaged", f"{file} is damaged, so it is not used.", error)
            return None
        if flaw:
            cause, reason = flaw
            self.findings.append(Finding(cause, f"{file} {reason}, so it is not used.", "", severity="note"))
            return None
        origin = Origin(url=without_credentials(link.url))
        package = PythonPackage(
            name=link.name, version=version, file=file, sha256=path.parent.name, origin=origin
        )
        return PrebuiltWheel(package, requires)

    def _warn(self, cause: str, message: str, error: Exception) -> None:
        fix = "To use a mirror of that site, set ENVBUILDER_MIRRORS and lock again with --upgrade."
        self.findings.append(
            Finding(cause, message, fix, (redact(reason_of(error))[:300],), severity="warning")
        )


def _parse_link(url: str) -> _Link | None:
    url = without_login(url)
    if url.startswith(("http://", "https://")) and url.isprintable():
        with suppress(InvalidWheelFilename, InvalidVersion):
            name, version, _, tags = parse_wheel_filename(file_name(url))
            return _Link(url, name, version, tags)
    return None


def _labels(link: _Link) -> tuple[str, str]:
    """Return the wheel's local version and its folder, either of which may name the build that it is for."""
    return link.version.local or "", unquote(urlsplit(link.url).path).rpartition("/")[0]


def _flaw(
    wheel: Path, name: str, variant: WheelVariant, stack: Stack, glibc: Version
) -> tuple[str, str] | None:
    """Return the cause and the reason, if the wheel's libraries would not work in the environment."""
    needs = read_abi_needs(wheel)
    if needs.glibc > glibc:
        return "glibc-too-old", f"needs glibc {needs.glibc} and the environment has {glibc}"
    if needs.needs_cxx11_abi and variant.has_old_abi:
        return ABI_MISMATCH, f"was compiled for another C++ ABI than {variant.package} {variant.version}"
    if not stack.archs_assumed and (lacking := _archs_without_code(wheel, name, stack)):
        return "arch-not-in-build", f"has no code for SM {', '.join(lacking)}"
    return None


def _archs_without_code(wheel: Path, name: str, stack: Stack) -> list[str]:
    libraries = Contents(tuple(as_libraries(libraries_in(wheel))), {}, ()).needed
    if not libraries and (extension := find_extension(name)) and extension.tie == "compiled":
        return list(map(str, stack.archs))
    loaded = {sm: loaded_variants(libraries, sm, stack.cuda) for sm in stack.archs}
    return [str(sm) for sm in stack.archs if not all(library.runs_on(sm) for library in loaded[sm])]

"""Use prebuilt wheels in place of the extensions that would have to be compiled against the framework.

The wheels are found on the pages of links that the project names, or on those of the extension's makers.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version as PackageVersion

from envbuilder.binaries.abi import read_abi_needs
from envbuilder.binaries.check import Contents
from envbuilder.binaries.links import ABI_MISMATCH
from envbuilder.binaries.scan import ZIP_ERRORS
from envbuilder.binaries.variants import loaded_variants
from envbuilder.compat.extensions import extensions, find_extension, span
from envbuilder.compat.versions import Version
from envbuilder.compat.wheel_variants import WheelVariant
from envbuilder.core.credentials import without_login
from envbuilder.core.errors import UnavailableError, UnsolvableError
from envbuilder.core.files import MAX_FILE_BYTES
from envbuilder.core.findings import Finding
from envbuilder.core.paths import in_project
from envbuilder.core.processes import within
from envbuilder.core.progress import Progress
from envbuilder.core.text import redact, without_credentials
from envbuilder.core.transfers import Transfers
from envbuilder.model.lock import Origin, PythonPackage
from envbuilder.model.platform import marker_applies
from envbuilder.model.stack import Stack
from envbuilder.planning.addresses import parse_address
from envbuilder.planning.constraints import DirectSource, allows, package_name
from envbuilder.planning.plan import Plan
from envbuilder.probe.elf import Damaged
from envbuilder.resolve.conflict import Conflict, ConflictError
from envbuilder.resolve.direct import DirectPackage
from envbuilder.resolve.gpu_code import as_libraries
from envbuilder.resolve.scans import libraries_in
from envbuilder.resolve.sdists import read_folder, read_wheel_metadata
from envbuilder.resolve.wheels import Packages, WheelResolver
from envbuilder.sources.download import NETWORK_ERRORS, Downloader, file_name, reason_of
from envbuilder.sources.index import links_in
from envbuilder.sources.private import IndexFinder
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


class Supplied(NamedTuple):
    plan: Plan  # with the requirements of the prebuilt wheels in place of their packages
    wheels: tuple[PythonPackage, ...]


class Extensions:
    """Supplies extensions as prebuilt wheels. Which wheel fits is known only once the build is chosen."""

    def __init__(
        self, indexes: IndexFinder, keep: Iterable[PythonPackage], glibc: Version, progress: Progress
    ) -> None:
        self._finder, self._indexes = PrebuiltFinder(indexes.downloader, glibc, progress), indexes
        self._keep = {package.name: package for package in keep}

    @property
    def findings(self) -> list[Finding]:
        return list(dict.fromkeys(self._finder.findings))

    def to_withhold(self, plan: Plan, direct: Iterable[DirectPackage]) -> list[str]:
        """Return the requirements that the indexes may lack, which must not take part in choosing a build."""
        wanted, build = plan.constraints, plan.build
        own = {*build.recipe.packages, *(package_name(build.fill(spec)) for spec in build.spec.pip)}
        own |= {one.package.name for one in direct}
        own |= {read_folder(in_project(folder.path)).name for folder in wanted.local}
        on_pages = self._finder.listed_names(wanted.link_pages) if wanted.pip else set()
        pages = [without_login(page).rstrip("/") for page in wanted.link_pages]
        return [
            text
            for text in wanted.pip
            if (name := package_name(text)) not in own and (name in on_pages or _repository(name))
            if self._indexes.address_of(name) in (None, *pages)
        ]

    def supply(self, plan: Plan, withheld: Sequence[str], resolver: WheelResolver) -> Supplied:
        """Find a wheel for each withheld requirement. One that has none is left to the indexes."""
        pip, pins = list(plan.constraints.pip), list(plan.constraints.pip_constraints)
        pins += _undeclared_ties(plan) if pip else ()
        found: dict[str, PythonPackage] = {}

        def applying(texts: Iterable[str]) -> Iterator[Requirement]:
            every = map(Requirement, texts)
            return (
                one for one in every if marker_applies(one.marker, plan.stack.python, plan.build.platform)
            )

        for requirement in applying(withheld):
            text, name = str(requirement), package_name(requirement.name)
            for other in applying(other for other in (*withheld, *pins) if package_name(other) == name):
                requirement.specifier &= other.specifier
            if wheel := self._prebuilt(requirement, plan, resolver):
                found[name] = wheel.package
                pip += wheel.requirements(requirement.extras)
            elif _repository(name):
                finding = Finding("unsolvable", f"No prebuilt wheel of {name} fits {plan.build}.", "")
                raise ConflictError(Conflict(finding, repository=_repository_of(requirement)))
            else:
                pip.append(text)
        # Another package may require one of these too, which uv then finds on the index in the same version.
        pins += (f"{name}=={package.version.partition('+')[0]}" for name, package in found.items())
        pip = [text for text in pip if package_name(text) not in found]
        return Supplied(plan.constrained(pip=tuple(pip), pip_constraints=tuple(pins)), tuple(found.values()))

    def with_usable_releases(
        self,
        packages: Packages,
        plan: Plan,
        resolver: WheelResolver,
        resolve: Callable[[list[str]], Packages],
    ) -> Packages:
        """Return the packages, with an earlier release of each whose prebuilt wheels are known not to load.

        That release is taken only if the requirements allow it and its wheel fits. `resolve` takes bounds.
        """
        bounds: list[str] = []
        variant = _variant(plan)
        for sdist in [package for package in packages if not (package.is_wheel or package.origin)]:
            row = variant and variant.wrong_abi(find_extension(sdist.name), sdist.version)
            if not row or sdist.name in plan.constraints.compile:
                continue
            with suppress(UnsolvableError):
                narrowed = resolve([*bounds, bound := sdist.name + row.instead])
                pins = (Requirement(f"{p.name}=={p.version}") for p in narrowed if p.name == sdist.name)
                if (pin := next(pins, None)) and (wheel := self._prebuilt(pin, plan, resolver)):
                    packages, bounds, self._keep[sdist.name] = narrowed, [*bounds, bound], wheel.package
                    message = (
                        f"{sdist.name} is held at {wheel.package.version}, because the prebuilt wheels of "
                        f"{sdist.version} cannot be loaded beside {plan.build}."
                    )
                    fix = "To compile a later release, pin it with --with."
                    self._finder.findings.append(Finding("held-back", message, fix, severity="note"))
        return packages

    def in_place_of_sdists(
        self, packages: Iterable[PythonPackage], plan: Plan, resolver: WheelResolver
    ) -> tuple[PythonPackage, ...]:
        """Return the packages, with each sdist replaced by a prebuilt wheel of its version if one fits."""
        chosen = {package.name: package for package in packages}
        for package in tuple(chosen.values()):
            if package.is_wheel or package.origin:
                continue
            if wheel := self._prebuilt(Requirement(f"{package.name}=={package.version}"), plan, resolver):
                chosen[package.name] = wheel.package
        return tuple(package for _, package in sorted(chosen.items()))

    def _prebuilt(
        self, requirement: Requirement, plan: Plan, resolver: WheelResolver
    ) -> PrebuiltWheel | None:
        name = package_name(requirement.name)
        if name in plan.constraints.compile or not (variant := _variant(plan)):
            return None
        pages = plan.constraints.link_pages
        return self._finder.find(
            requirement, pages, variant, plan.stack, resolver.tag_ranks, self._keep.get(name)
        )


def _variant(plan: Plan) -> WheelVariant | None:
    """Return what a prebuilt wheel must have been compiled for, or None if the build has no CUDA."""
    build = plan.build
    if not build.cuda:
        return None
    return WheelVariant(
        package=next(iter(build.recipe.packages), ""),
        version=build.version,
        cuda=build.cuda,
        python=plan.stack.python,
        machine=build.platform.machine,
    )


def _undeclared_ties(plan: Plan) -> Iterator[str]:
    """Yield constraints that hold indirect extensions to the releases that were built for the framework."""
    stack, wanted = plan.stack, plan.constraints
    named = set(map(package_name, (*wanted.pip, *wanted.pip_constraints)))
    for row in extensions():
        if row.tie == "undeclared" and row.framework in plan.build.recipe.packages:
            fitting = [release for release in row.releases if release.fits(stack.version, stack.cuda)]
            yield from (name + span(fitting) for name in row.names if fitting and name not in named)


def _repository(name: str) -> str | None:
    extension = find_extension(name)
    return extension.repository if extension else None


def _repository_of(requirement: Requirement) -> DirectSource:
    """Return the makers' repository, at the tag of the version if one is pinned."""
    extension = find_extension(name := package_name(requirement.name))
    source = parse_address(_repository(name) or "")
    assert extension and source
    pins = (pin.version for pin in requirement.specifier if pin.operator == "==" and "*" not in pin.version)
    version, tag = next(pins, None), extension.release_tag
    return replace(source, name=name, ref=tag.format(version=version) if tag and version else None)

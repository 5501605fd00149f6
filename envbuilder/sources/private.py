"""Decide which of a project's own indexes serves a package, so that no other index is asked for it.

uv ties only direct requirements to an index. So the page of each tied package is copied into a folder, which
uv searches first. It stops at the first index that has a page for a name, even an empty page.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote, urlsplit

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.paths import relative_to_project
from envbuilder.core.processes import in_parallel
from envbuilder.core.progress import Progress
from envbuilder.model.lock import Origin
from envbuilder.sources.download import Downloader, file_name, local_path
from envbuilder.sources.index import PAGES_AT_ONCE, Links, package_page, read_links, write_page
from envbuilder.sources.logins import with_login
from envbuilder.sources.sources import ProjectIndex, Routes, Source, Sources, vendor_index

_NAMES_SHOWN = 8
_DISTRIBUTION = re.compile(r"([A-Za-z0-9][\w.-]*?)-[0-9][^-]*(-.+\.whl|\.tar\.gz|\.zip)")
_BUILD_LABEL = re.compile(r"\+|(?<![a-z])cu(da)?[-_]?[0-9]{2}")
_IF_IT_MOVED = "If the index has moved or is only a mirror, set ENVBUILDER_MIRRORS to OLD=NEW."


@contextmanager
def with_project_indexes(
    sources: Sources, indexes: Sequence[ProjectIndex], public: Collection[str], progress: Progress
) -> Iterator[Sources]:
    """Yield the sources for locking a project. The `public` packages are never tied to a page of links."""
    if not indexes:
        yield sources
        return
    servers = {index.address: _source(index, sources) for index in indexes}
    for index in indexes:
        progress.step(f"Using the project's index {servers[index.address].bare_url}{_purpose(index)}")
    ties: dict[str, str] = {}
    pages: dict[str, Links] = {}
    unclaimable = {*public, *(name for index in indexes for name in index.packages)}
    for index in indexes:
        for name, links in _read_index(index, servers[index.address], sources, unclaimable).items():
            if not pages.get(name):
                ties[name], pages[name] = index.address, links
    searched = [index for index in indexes if index.role != "explicit" and not index.is_flat]
    default = next((index.address for index in searched if index.role == "default"), None)
    if default:
        sources = replace(sources, index=servers[default], extra_indexes=())
    with TemporaryDirectory(prefix="envbuilder-") as folder:
        for name, links in pages.items():
            write_page(Path(folder), name, links)
        first = tuple(index.address for index in searched if index.address != default)
        yield replace(sources, routes=Routes(Path(folder).as_uri(), servers, ties, first, default))


class IndexFinder:
    """Tells which of the project's indexes serves a package. It follows the order that uv is given."""

    def __init__(self, sources: Sources) -> None:
        self.sources, self.downloader = sources, Downloader(sources)
        self._found: dict[str, str | None] = {}

    def address_of(self, name: str) -> str | None:
        """Return the address of the package's index, or None if the user's own indexes serve it."""
        if not (routes := self.sources.routes):
            return None
        if name not in self._found:
            having = (one for one in routes.first if package_page(self.downloader, routes.servers[one], name))
            self._found[name] = routes.ties.get(name) or next(having, routes.default)
        return self._found[name]

    def origin_of(self, name: str, url: str) -> Origin | None:
        """Return what the lock records for a file of this package."""
        if not (address := self.address_of(name)):
            return None
        if "://" in address:
            return Origin(index=address)
        return Origin(url=f"file:{quote(relative_to_project(local_path(url)))}")


def _source(index: ProjectIndex, sources: Sources) -> Source:
    if "://" in index.address:
        return with_login(vendor_index(index.address), sources)
    if not Path(index.address).exists():
        raise InputError(
            f"The project takes packages from {index.address}, which does not exist.",
            "Put the packages there, or remove the line that names it.",
        )
    return Source(Path(index.address).resolve().as_uri())


def _purpose(index: ProjectIndex) -> str:
    if index.role != "explicit":
        return " for all packages" if index.role == "default" else " for the packages that it has"
    more = len(index.packages) - _NAMES_SHOWN
    return f" for {', '.join(index.packages[:_NAMES_SHOWN])}" + (f" and {more} more" if more > 0 else "")


def _read_index(
    index: ProjectIndex, source: Source, sources: Sources, unclaimable: Collection[str]
) -> dict[str, Links]:
    """Return the files of each package that is tied to the index, or that its page of links lists."""
    downloader = Downloader(replace(sources, index=source))  # its own login comes first

    def read(name: str) -> Links:
        return package_page(downloader, source, name)

    try:
        if not index.is_flat:
            return dict(zip(index.packages, in_parallel(read, index.packages, PAGES_AT_ONCE), strict=True))
        links = _flat_links(source, downloader)
    except UnavailableError as error:
        message = f"The project's index {source.bare_url} cannot be read, and no other may stand in for it."
        if error.finding.cause == "source-forbidden":
            fix = "Put its login in ~/.netrc, or in UV_INDEX_NAME_USERNAME and UV_INDEX_NAME_PASSWORD."
        else:
            fix = f"{error.finding.fix} {_IF_IT_MOVED}"
        error.finding = replace(error.finding, message=message, fix=fix)
        raise
    pages: dict[str, Links] = {name: {} for name in index.packages}
    for url, attributes in links.items():
        if not (match := _DISTRIBUTION.fullmatch(file_name(url))):
            continue
        name = canonicalize_name(match[1])
        if name in pages or (index.role != "explicit" and name not in unclaimable):
            pages.setdefault(name, {}).update({} if _is_for_one_build(url) else {url: attributes})
    return pages


def _flat_links(source: Source, downloader: Downloader) -> Links:
    url = source.bare_url
    if not url.startswith("file:"):
        return read_links(downloader, url if url.endswith((".html", ".htm")) else f"{url}/", missing_ok=False)
    if (path := local_path(url)).is_dir():
        return {file.as_uri(): {} for file in sorted(path.iterdir())}
    return read_links(downloader, url, missing_ok=False)


def _is_for_one_build(url: str) -> bool:
    """Return whether a wheel is for one CUDA or framework. uv cannot tell which of those fits the plan."""
    path = unquote(urlsplit(url).path)
    is_compiled = path.endswith(".whl") and not path.endswith("-none-any.whl")
    return is_compiled and not url.startswith("file:") and bool(_BUILD_LABEL.search(path))

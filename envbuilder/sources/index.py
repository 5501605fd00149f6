"""Read packages' pages on simple indexes (PEP 503), and find the addresses of locked files there."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from html import escape
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urldefrag, urljoin

import msgspec
from packaging.utils import canonicalize_name

from envbuilder.core.errors import UnavailableError
from envbuilder.core.paths import in_project
from envbuilder.core.processes import in_parallel
from envbuilder.model.lock import Lock, Origin, PythonPackage
from envbuilder.model.migrations import searched_vendor
from envbuilder.sources.download import (
    NETWORK_ERRORS,
    Downloader,
    file_name,
    local_path,
    retrying,
    transfer_error,
)
from envbuilder.sources.logins import with_login, with_project_logins
from envbuilder.sources.sources import Source, Sources, mirrored, vendor_index
from envbuilder.sources.uv import default_index

PAGES_AT_ONCE = 8

# The files on a page by URL, each with its link's attributes. `href` is absolute, and keeps the file's hash.
Links = dict[str, dict[str, str]]


class Link(NamedTuple):
    """A file on an index."""

    url: str
    sha256: str | None  # not every index gives one


def package_links(downloader: Downloader, index: Source, package: str) -> list[Link]:
    """Return a package's files, yanked or not. Those on a host that has a mirror are given on the mirror."""
    page = package_page(downloader, index, package)
    return [Link(mirrored(url), stated_hash(attributes)) for url, attributes in page.items()]


def stated_hash(attributes: dict[str, str]) -> str | None:
    """Return the SHA-256 that a link gives for its file."""
    found = re.search(r"#sha256=([0-9a-f]{64})\Z", attributes.get("href", "").lower())
    return found[1] if found else None


def package_page(downloader: Downloader, index: Source, package: str, wanted: str = "") -> Links:
    """Return the links on a package's page, or none if the index lacks the package.

    An index in a storage bucket answers 403 for a package that it lacks. Unlike an index that refuses the
    login, it still shows its first page.
    """
    downloader.add_login(index)
    try:
        return read_links(downloader, package_url(index, package), missing_ok=True, wanted=wanted)
    except UnavailableError as error:
        if error.finding.cause == "source-forbidden":
            with suppress(*NETWORK_ERRORS), downloader.get(f"{index.bare_url}/"):
                return {}
        raise


def list_files(downloader: Downloader, index: Source, package: str) -> dict[str, bool]:
    """Return the URL of each of a package's files, and whether it has been yanked."""
    downloader.add_login(index)
    links = read_links(downloader, package_url(index, package), missing_ok=False)
    return {url: "data-yanked" in attributes for url, attributes in links.items()}


def package_url(index: Source, package: str) -> str:
    return f"{index.bare_url}/{canonicalize_name(package)}/"


def read_links(downloader: Downloader, url: str, *, missing_ok: bool, wanted: str = "") -> Links:
    """Return the links on a page. If the page has the file `wanted`, its other links may be left out."""
    if url.startswith("file:"):
        listing = path if (path := local_path(url)).is_file() else path / "index.html"
        return _parse_page(url, listing.read_text(errors="replace") if listing.exists() else "", wanted)

    def read() -> Links:
        with downloader.get(url, missing_ok=missing_ok, is_page=True) as response:
            links = _parse_page(response.url, response.text if response.ok else "", wanted)
        return {link: attributes for link, attributes in links.items() if not link.startswith("file:")}

    return retrying(url, read)


def find_file(downloader: Downloader, index: Source, package: str, file: str) -> str | None:
    """Return the URL of a file, yanked or not, or None if the index lacks it."""
    urls = package_page(downloader, index, package, file)
    return next((url for url in urls if file_name(url) == file), None)


def links_in(url: str, page: str) -> list[str]:
    """Return the addresses that a page links to, less the yanked files."""
    return [link for link, attributes in _Page(url, page).files.items() if "data-yanked" not in attributes]


def find_link(downloader: Downloader, source: Source, package: str, file: str) -> str | None:
    """Return the URL of a file on an index or on one page of links, or None if it is not there."""
    downloader.add_login(source)
    is_page = source.bare_url.endswith((".html", ".htm"))
    if is_page or not (url := find_file(downloader, source, package, file)):
        links = read_links(downloader, source.bare_url + "/" * (not is_page), missing_ok=True)
        url = next((link for link in links if file_name(link) == file), None)
    return url and mirrored(url)  # a page may link to a host that has a mirror of its own


def write_page(folder: Path, package: str, links: Links) -> None:
    """Write a package's page into a folder that uv reads as an index.

    uv downloads every wheel that has no hash, at each run, to fill in its output. So such a wheel gets an
    empty MD5, which uv only copies. The one wheel that is locked is then hashed as it enters the store.
    """

    def anchor(url: str, attributes: dict[str, str]) -> str:
        href = attributes.get("href", url)
        if url.startswith("http") and file_name(url).endswith(".whl") and "=" not in urldefrag(href).fragment:
            href = f"{url}#md5={'0' * 32}"
        pairs = " ".join(f'{key}="{escape(value)}"' for key, value in (attributes | {"href": href}).items())
        return f"<a {pairs}>{escape(file_name(url))}</a>\n"

    (folder / package).mkdir(parents=True)
    anchors = "".join(anchor(*link) for link in links.items())
    (folder / package / "index.html").write_text(f"<html><body>\n{anchors}</body></html>\n", encoding="utf-8")


def upload_days(downloader: Downloader, index: Source, package: str) -> dict[str, date]:
    """Return the day on which each of a package's files was uploaded (PEP 700), where the index says."""
    url = package_url(index, package)
    if url.startswith("file:"):
        return {}

    def read() -> bytes:
        with downloader.get(url, missing_ok=True, accept="application/vnd.pypi.simple.v1+json") as response:
            return response.content

    try:
        files = msgspec.json.decode(retrying(url, read), type=_Listing).files
    except msgspec.DecodeError:  # it serves only HTML, or lacks the package
        return {}
    return {file.filename: file.upload_time.date() for file in files if file.upload_time}


class _File(msgspec.Struct, rename="kebab"):
    filename: str
    upload_time: datetime | None = None


class _Listing(msgspec.Struct):
    files: list[_File]


def _parse_page(url: str, text: str, wanted: str) -> Links:
    # A page may have thousands of links, and HTMLParser is slow. So try the few that show the file's name.
    if wanted:
        anchors = re.split(r"(?i)(?=<a\s)", re.sub(r"(?s)<!--.*?(-->|\Z)", "", text))
        links = _Page(url, "".join(anchor for anchor in anchors if wanted in anchor)).files
        if wanted in map(file_name, links):
            return links
    return _Page(url, text).files


class _Page(HTMLParser):
    def __init__(self, url: str, text: str) -> None:
        super().__init__()
        self._url = url
        self.files: Links = {}
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {key: value or "" for key, value in attrs if key == "href" or key.startswith("data-")}
        if tag == "a" and values.get("href"):
            with suppress(ValueError):  # not an address
                link = urljoin(self._url, values["href"])
                self.files[urldefrag(link).url] = values | {"href": link}


def locate(
    packages: Sequence[PythonPackage], lock: Lock, sources: Sources, downloader: Downloader
) -> dict[str, str]:
    """Return the URL of each package's file, by file name. Packages from git have none."""
    indexes = (*sources.indexes_with(searched_vendor(lock)), sources.index or default_index())
    if any(package.origin and package.origin.index for package in packages):
        sources = with_project_logins(sources, map(in_project, lock.inputs))

    def url_of(package: PythonPackage) -> str:
        origin = package.origin or Origin()
        if origin.url:
            downloader.add_login(source := vendor_index(origin.url))
            return source.bare_url
        if not origin.index:
            return _find_on_any(downloader, indexes, package)
        page = with_login(vendor_index(origin.index), sources)
        if not (url := find_link(downloader, page, package.name, package.file)):
            raise transfer_error(package.file, "source-lacks-file", f"{page} does not list it")
        return url

    files = [package for package in packages if not (package.origin and package.origin.git)]
    return dict(zip((p.file for p in files), in_parallel(url_of, files, PAGES_AT_ONCE), strict=True))


def _find_on_any(downloader: Downloader, indexes: Sequence[Source], package: PythonPackage) -> str:
    """Return the URL of a locked file. Two indexes may have different files under one name."""
    other_build, refusal = None, None
    for index in indexes:
        try:
            page = package_page(downloader, index, package.name, package.file)
        except UnavailableError as error:
            if error.finding.cause != "source-forbidden":
                raise
            page, refusal = {}, refusal or error
        for url in (url for url in page if file_name(url) == package.file):
            if stated_hash(page[url]) in (None, package.sha256):
                return url
            other_build = url
    if other_build:
        return other_build  # its download reports the wrong hash
    raise refusal or transfer_error(package.file, "source-lacks-file", "None of your indexes lists it")

"""Read packages' pages on simple indexes (PEP 503), and find the addresses of locked files there."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from html.parser import HTMLParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import urldefrag, urljoin

import msgspec
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from envbuilder.core.errors import UnavailableError
from envbuilder.core.paths import in_project
from envbuilder.core.toml import tomllib
from envbuilder.model.lock import Lock, PythonPackage
from envbuilder.sources.download import (
    NETWORK_ERRORS,
    Downloader,
    file_name,
    local_path,
    network_error,
    retrying,
    transfer_error,
)
from envbuilder.sources.logins import with_login, with_project_logins
from envbuilder.sources.sources import Source, Sources, vendor_index
from envbuilder.sources.uv import file_url, index_settings, run_uv

# The files on a page by URL, each with its link's attributes. `href` is absolute, and keeps the file's hash.
Links = dict[str, dict[str, str]]


class Link(NamedTuple):
    """A file on an index."""

    url: str
    sha256: str | None  # not every index gives one


def package_links(downloader: Downloader, index: Source, package: str) -> list[Link]:
    """Return a package's files, yanked or not. Those on a host that has a mirror are given on the mirror."""
    page = package_page(downloader, index, package)
    return [Link(vendor_index(url).url, stated_hash(attributes)) for url, attributes in page.items()]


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


def list_files(downloader: Downloader, index: Source, package: str, *, missing_ok: bool) -> dict[str, bool]:
    """Return the URL of each of a package's files, and whether it has been yanked."""
    downloader.add_login(index)
    links = read_links(downloader, package_url(index, package), missing_ok=missing_ok)
    return {url: "data-yanked" in attributes for url, attributes in links.items()}


def package_url(index: Source, package: str) -> str:
    return f"{index.bare_url}/{canonicalize_name(package)}/"


def read_links(downloader: Downloader, url: str, *, missing_ok: bool, wanted: str = "") -> Links:
    """Return the links on a page. If the page has the file `wanted`, its other links may be left out."""
    if url.startswith("file:"):
        listing = path if (path := local_path(url)).is_file() else path / "index.html"
        return _parse_page(url, listing.read_text(errors="replace") if listing.exists() else "", wanted)

    def read() -> Links:
        with downloader.get(url, missing_ok=missing_ok) as response:
            links = _parse_page(response.url, response.text if response.ok else "", wanted)
        return {link: attributes for link, attributes in links.items() if not link.startswith("file:")}

    return retrying(url, read)


def find_file(downloader: Downloader, index: Source, package: str, file: str) -> str | None:
    """Return the URL of a file, yanked or not, or None if the index lacks it."""
    downloader.add_login(index)
    urls = read_links(downloader, package_url(index, package), missing_ok=True, wanted=file)
    return next((url for url in urls if file_name(url) == file), None)


def links_in(url: str, page: str) -> list[str]:
    """Return the addresses that a page links to, less the yanked files."""
    return [link for link, attributes in _Page(url, page).files.items() if "data-yanked" not in attributes]


def find_link(downloader: Downloader, source: Source, package: str, file: str) -> str | None:
    """Return the URL of a file on an index or on one page of links, or None if it is not there."""
    downloader.add_login(source)
    is_page, url, refusal = source.bare_url.endswith((".html", ".htm")), None, None
    try:
        url = None if is_page else find_file(downloader, source, package, file)
    except UnavailableError as error:
        if error.finding.cause != "source-forbidden":
            raise
        refusal = error  # a storage bucket answers 403 for what it lacks
    if not url:
        links = read_links(downloader, source.bare_url + "/" * (not is_page), missing_ok=True)
        url = next((link for link in links if file_name(link) == file), None)
    if refusal and not url:
        raise refusal
    return vendor_index(url).url if url else None  # a page may link to a host that has a mirror of its own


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
    vendor = lock.python.index or lock.project.index
    indexes = [*sources.indexes_with(vendor), *filter(None, [sources.index])]
    for index in indexes:
        downloader.add_login(index)
    urls: dict[str, str] = {}
    pending, failure = [package for package in packages if not package.origin], ""
    while pending and not failure:  # uv takes one version of a package at a time
        batch = {package.name: package for package in pending}
        found, failure = _ask_uv(list(batch.values()), lock, sources, vendor)
        urls |= found
        pending = [package for package in pending if package != batch[package.name]]

    if any(package.origin and package.origin.index for package in packages):
        sources = with_project_logins(sources, map(in_project, lock.inputs))
    for package in packages:
        origin = package.origin
        if origin and origin.url:
            source = vendor_index(origin.url)
            downloader.add_login(source)
            urls[package.file] = source.bare_url
        elif origin and origin.index:
            page = with_login(vendor_index(origin.index), sources)
            url = find_link(downloader, page, package.name, package.file)
            if not url:
                raise transfer_error(package.file, "source-lacks-file", f"{page} does not list it")
            urls[package.file] = url
        elif not origin and package.file not in urls:
            # uv lists a release's files from one index only, and reports a refused login as a missing
            # package.
            listed = (find_file(downloader, index, package.name, package.file) for index in indexes)
            if url := next(filter(None, listed), None):
                urls[package.file] = url
            elif failure and "No solution found" not in failure:
                raise network_error("the addresses of the Python packages", failure)
            elif failure and not sources.index:
                raise transfer_error("the locked Python packages", "source-lacks-file", failure)
            else:
                raise transfer_error(package.file, "source-lacks-file", "None of your indexes lists it")
    return urls


def _ask_uv(
    packages: Sequence[PythonPackage], lock: Lock, sources: Sources, vendor: str | None
) -> tuple[dict[str, str], str]:
    """Return the URLs of all files of these releases, and uv's output if it failed.

    uv is told that the packages have no requirements, so it reads only the indexes' pages.
    """
    sources = replace(sources, extra_indexes=sources.indexes_with(vendor))
    releases = ", ".join(f'{{name = "{p.name}", version = "{p.version}"}}' for p in packages)
    arguments = ["pins.txt", "--no-deps", "--universal", "--format", "pylock.toml", "--cache-dir", "cache"]
    with TemporaryDirectory(prefix="envbuilder-") as scratch:
        folder = Path(scratch)
        (folder / "uv.toml").write_text(f"dependency-metadata = [{releases}]\n{index_settings(sources)}")
        (folder / "pins.txt").write_text("".join(f"{p.name}=={p.version}\n" for p in packages))
        arguments += ["--python-version", str(lock.stack.python)]
        result = run_uv("pip compile", arguments, sources, folder=folder)
    if result.returncode:
        return {}, re.sub(r"(?m)^warning:.*\n", "", result.stderr)
    urls = [
        file_url(file, folder)
        for entry in tomllib.loads(result.stdout).get("packages", ())
        for file in (*entry.get("wheels", ()), *filter(None, [entry.get("sdist")]))
    ]
    return {file_name(url): url for url in urls}, ""

"""Download files on this machine, through the user's proxies and certificates."""

import hashlib
import io
import re
import shutil
import ssl
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any, TypeVar
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, url2pathname

import certifi
import requests
import urllib3
from requests.exceptions import ChunkedEncodingError
from requests.utils import should_bypass_proxies

from envbuilder.core.causes import causes
from envbuilder.core.errors import UnavailableError
from envbuilder.core.files import disk_full, file_sha256, is_disk_full, write_atomically
from envbuilder.core.paths import cache_dir, cache_folder, check_cache_is_writable, in_project
from envbuilder.core.text import redact
from envbuilder.core.transfers import Watcher
from envbuilder.sources.sources import Source, Sources
from envbuilder.sources.store import store_dir, stored_file

T = TypeVar("T")

ATTEMPTS = 4
STALL_SECONDS = 60
NETWORK_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError)

_BUSY_STATUSES = (429, 500, 502, 503, 504)
_BROKE_OFF = (requests.ConnectionError, requests.Timeout, ChunkedEncodingError, urllib3.exceptions.HTTPError)
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----")
# An HTTP status, which must not be confused with a part of a version or a path, a size or a count.
_STATUS = re.compile(r"(?<![\w./-])4\d\d(?![\w/-]|\.\d| (?:[kmg]i?b|b|bytes|packages)\b)")
_WRONG_HASH = re.compile(r"hash ?(sum )?mismatch|sha-?256 (sum )?(does not|doesn't) match|incorrect checksum")
_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")


def certificate_bundle(sources: Sources) -> Path:
    """Return a file with every certificate that the user trusts, and no private keys."""
    check_cache_is_writable()  # every download starts here
    files = (
        *sources.certificate_files,
        ssl.get_default_verify_paths().cafile,
        *_SYSTEM_BUNDLES,
        certifi.where(),
    )
    texts = (
        Path(file).read_text("latin-1") for file in dict.fromkeys(files) if file and Path(file).is_file()
    )
    bundle = "".join(
        f"{block}\n" for block in sorted({b for text in texts for b in _CERTIFICATE.findall(text)})
    )
    path = cache_folder("certificates") / f"{hashlib.sha256(bundle.encode()).hexdigest()[:16]}.pem"
    if not path.exists():
        write_atomically(path, bundle)
    return path


def transfer_error(what: str, cause: str, reason: str) -> UnavailableError:
    """Return the error for a failed transfer whose cause is known."""
    evidence = redact(reason).strip().splitlines()[-12:]
    if cause == "disk-full":
        return disk_full(f"The disk is too full for {redact(what)}.", evidence)
    fix = causes()[cause].fix
    return UnavailableError(f"Cannot fetch {redact(what)}.", fix, cause=cause, evidence=evidence)


def network_error(what: str, output: str) -> UnavailableError:
    """Return the error for a failed transfer, with its cause read from the program's output."""
    text = output.lower()
    statuses = set(_STATUS.findall(text))
    if is_disk_full(text):
        cause = "disk-full"
    elif _WRONG_HASH.search(text):
        cause = "hash-mismatch"
    elif re.search(r"certificate(?!s)|unknownissuer", text):  # ca-certificates is a package
        cause = "certificate-untrusted"
    elif statuses & {"401", "403", "407"}:
        cause = "source-forbidden"
    else:
        cause = "source-lacks-file" if "404" in statuses else "network"
    return transfer_error(what, cause, output)


def reason_of(error: BaseException) -> str:
    """Return why a request failed. The HTTP libraries wrap the system's short reason in their own errors."""
    inner = error.__context__
    while inner and not isinstance(inner, OSError):
        inner = inner.__cause__ or inner.__context__
    if not (isinstance(error, requests.ConnectionError) and error.request and isinstance(inner, OSError)):
        return str(error)
    host = urlsplit(error.request.url or "").hostname
    peer = f"the proxy for {host}" if isinstance(error, requests.exceptions.ProxyError) else host
    return f"The connection to {peer} failed: {inner.strerror or inner}"


def retrying(url: str, transfer: Callable[[], T]) -> T:
    """Return the transfer's result, trying again when it breaks off or the server is busy."""
    attempt = 1
    while True:
        try:
            return transfer()
        except NETWORK_ERRORS as error:
            response = error.response if isinstance(error, requests.HTTPError) else None
            busy = response is not None and response.status_code in _BUSY_STATUSES
            broke_off = isinstance(error, _BROKE_OFF) and not isinstance(error, requests.exceptions.SSLError)
            if attempt == ATTEMPTS or not (busy or broke_off):
                raise network_error(url, reason_of(error)) from None
            asked = "" if response is None else response.headers.get("Retry-After", "")
            time.sleep(min(float(asked), 5 * STALL_SECONDS) if asked.isdecimal() else attempt / 2)
        attempt += 1


def file_name(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2])


def local_path(url: str) -> Path:
    """Return the file that a `file:` address names. A relative one starts at the project's folder."""
    return in_project(url2pathname(urlsplit(url).path))


def _also_named(file: Path, name: Path) -> Path:
    name.parent.mkdir(exist_ok=True)
    with suppress(FileExistsError):  # another command may have fetched it meanwhile
        name.hardlink_to(file)
    return name


class Downloader:
    """An HTTP client with the user's logins, proxies and certificates."""

    def __init__(self, sources: Sources) -> None:
        self._bundle = str(certificate_bundle(sources))
        self._trusted = sources.trusted_hosts
        own = sources.routes.servers.values() if sources.routes else ()
        self._logins = dict.fromkeys(filter(None, (sources.index, *sources.extra_indexes, *own)))
        self._session = requests.Session()
        # requests reads the proxy variables itself, so only the proxies of conda's settings are added here.
        proxies = {name.lower().removesuffix("_proxy"): value for name, value in sources.proxies.items()}
        self._proxies = {scheme: value for scheme, value in proxies.items() if scheme not in getproxies()}

    def add_login(self, source: Source) -> None:
        """Use the login of this source, if it has one, for later requests to its server."""
        self._logins.setdefault(source)

    def fetch(self, url: str, sha256: str | None = None, watch: Watcher | None = None) -> Path:
        """Return the downloaded file. Its folder in the store is named by its SHA-256."""
        files, name = store_dir() / "files", file_name(url)
        if sha256 and (kept := stored_file(sha256)):
            return _also_named(kept, kept.with_name(name))
        files.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=files, prefix=".partial-") as draft:
            found = self.save(url, Path(draft.name), sha256, watch)
            return _also_named(Path(draft.name), files / found / name)

    def save(self, url: str, path: Path, sha256: str | None = None, watch: Watcher | None = None) -> str:
        """Download to `path`, a temporary file in the cache, and return the file's SHA-256."""
        try:
            found = retrying(url, lambda: self._save(url, path, watch))
        except OSError as error:
            if is_disk_full(str(error)):
                raise disk_full(f"The disk of {cache_dir()} is too full for {file_name(url)}.") from None
            raise
        if sha256 and found != sha256:
            raise transfer_error(url, "hash-mismatch", f"Expected SHA-256 {sha256}, got {found}")
        return found

    def get(
        self,
        url: str,
        *,
        missing_ok: bool = False,
        span: str | None = None,
        accept: str = "text/html",
        is_page: bool = False,
    ) -> requests.Response:
        """Return a streamed response, in one attempt. `span` is a range of bytes, as `100-` or `0-99`.

        Only a page may come compressed, since a file's hash is that of its bytes as they are stored.
        """
        parts = urlsplit(url)
        same_server = (s for s in list(self._logins) if urlsplit(s.bare_url)[:2] == parts[:2])
        response = self._session.get(
            url,
            auth=next(filter(None, (source.login for source in same_server)), None),
            proxies={} if should_bypass_proxies(url, None) else dict(self._proxies),
            verify=False if {parts.hostname, parts.netloc} & set(self._trusted) else self._bundle,
            stream=True,
            timeout=STALL_SECONDS,
            headers={"Accept": f"{accept}, */*;q=0.1", "Accept-Encoding": "gzip" if is_page else "identity"}
            | ({"Range": f"bytes={span}"} if span else {}),
        )
        if not (missing_ok and response.status_code == 404):
            response.raise_for_status()
        return response

    def _save(self, url: str, path: Path, watch: Watcher | None) -> str:
        """Write the URL's content to `path`, and return its SHA-256."""
        if url.startswith("file:"):
            return file_sha256(shutil.copyfile(local_path(url), path))
        digest = hashlib.sha256()
        with path.open("wb") as output, self.get(url) as response:
            length = response.headers.get("Content-Length", "")
            for chunk in response.iter_content(2**18):
                digest.update(chunk)
                output.write(chunk)
                if watch:
                    watch(output.tell(), int(length) if length.isdecimal() else None)
        return digest.hexdigest()


SKIP_BYTES = 2**21  # reading past this much is quicker than a new request


def open_remote(downloader: Downloader, url: str) -> IO[bytes]:
    """Return the file, opened for seeking. If the server ignores ranges, it is a temporary copy."""

    def open_once() -> IO[bytes]:
        with downloader.get(url, span="0-0") as response:
            size = response.headers.get("Content-Range", "").rpartition("/")[2]
            if response.status_code != 206:
                copy = tempfile.TemporaryFile()  # noqa: SIM115
                shutil.copyfileobj(response.raw, copy, 2**20)
                return copy
            if size.isdecimal() and response.content:  # read to the end, so the connection is used again
                return io.BufferedReader(_Ranges(downloader, url, int(size)), 2**16)
        raise transfer_error(url, "network", "The server does not say how large the file is.")

    return retrying(url, open_once)


class _Ranges(io.RawIOBase):
    """A seekable remote file that keeps one response open while reads move forwards."""

    def __init__(self, downloader: Downloader, url: str, size: int) -> None:
        self._downloader, self._url, self._size = downloader, url, size
        self._position = self._response_position = 0
        self._response: requests.Response | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        size = max(0, min(len(buffer), self._size - self._position))
        data = retrying(self._url, lambda: self._read(size)) if size else b""
        buffer[: len(data)] = data
        self._position = self._response_position = self._position + len(data)
        return len(data)

    def close(self) -> None:
        self._close_response()
        super().close()

    def _read(self, size: int) -> bytes:
        gap = self._position - self._response_position
        if self._response is None or not 0 <= gap <= SKIP_BYTES:
            self._close_response()
            self._response, gap = self._downloader.get(self._url, span=f"{self._position}-"), 0
        try:
            data = self._response.raw.read(gap + size)
            if self._response.status_code != 206 or len(data) < gap + size:
                raise urllib3.exceptions.ProtocolError("The server sent other bytes than were asked for.")
        except NETWORK_ERRORS:
            self._close_response()
            raise
        return data[gap:]

    def _close_response(self) -> None:
        if self._response is not None:
            self._response.close()
        self._response = None

"""Where packages come from on this machine, and which parts of an address are secret."""

import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from envbuilder.core.credentials import has_unreadable_login, without_login
from envbuilder.core.errors import InputError
from envbuilder.core.text import redact

CHANNEL = "conda-forge"

_PLAIN_ADDRESS = re.compile(r"https?://[A-Za-z0-9._:/+%~\[\]-]+")


class Source(Struct, frozen=True):
    """A channel, an index or a mirror. `url` may hold credentials, so only `str()` is fit to show."""

    url: str

    def __str__(self) -> str:
        return redact(self.url)

    __repr__ = __str__

    @property
    def bare_url(self) -> str:
        return without_login(self.url)

    @property
    def login(self) -> tuple[str, str] | None:
        """The user name and password, from the address or else from the user's netrc file."""
        from requests.utils import get_netrc_auth

        parts = urlsplit(self.url)
        if parts.username is not None:
            return unquote(parts.username), unquote(parts.password or "")
        return get_netrc_auth(self.url)

    @property
    def host_only(self) -> bool:
        """Whether the address must stay out of image builds, because it has a secret or is a local folder."""
        return not _PLAIN_ADDRESS.fullmatch(self.url) or str(self) != self.url or self.login is not None


# An index serves every package, or those that it has, or only those that are tied to it.
IndexRole = Literal["default", "first", "explicit"]


class ProjectIndex(Struct, frozen=True):
    """An index that a project names and that may hold private packages."""

    address: str  # without a login; a folder is given by its path from the lock
    role: IndexRole
    packages: tuple[str, ...] = ()  # those that are tied to it
    is_flat: bool = False  # one page or folder of files, as for --find-links


class Routes(Struct, frozen=True):
    """Which of a project's indexes serves which package during locking. Indexes are given by address."""

    pages: str  # the URL of a folder with a copy of each tied package's page
    servers: dict[str, Source]  # where each index is reached from this machine, with its login
    ties: dict[str, str]  # the index's address, by package
    first: tuple[str, ...]  # searched in this order before the default index
    default: str | None


class Sources(Struct, frozen=True, kw_only=True):
    conda: Source
    index: Source | None = None  # None means uv's default index
    extra_indexes: tuple[Source, ...] = ()
    trusted_hosts: tuple[str, ...] = ()
    debian: Source | None = None  # None means the mirror of the base image, or of mmdebstrap
    certificate_files: tuple[str, ...] = ()
    proxies: dict[str, str] = {}  # by variable, in both letter cases
    logins: tuple[Source, ...] = ()  # more addresses with a login, which are not searched
    index_names: dict[str, str] = {}  # the server for each name that the user's settings give to an index
    routes: Routes | None = None

    def indexes_with(self, vendor: str | None) -> tuple[Source, ...]:
        """Return the indexes to search before the default one: the vendor's, then the user's extras."""
        return (*([vendor_index(vendor)] if vendor else []), *self.extra_indexes)


def vendor_index(address: str) -> Source:
    """Return a vendor's index, or the user's mirror of it."""
    return parse_source(mirrored(address))


def mirrored(address: str) -> str:
    """Return the address on the user's mirror, with that mirror's login, or else the address itself.

    ENVBUILDER_MIRRORS holds pairs such as `https://vendor/whl=https://mirror/vendor`.
    """
    for original, mirror in _mirrors():
        # A rule may only add a folder, such as a token. The links on that server's pages have it already.
        if (bare := without_login(mirror)).startswith(original) and address.startswith(bare):
            return mirror + address.removeprefix(bare)
        if address.startswith(original):
            return mirror + address.removeprefix(original)
    return address


def unmirrored(address: str) -> str:
    """Return the vendor's own address for one on the user's mirror, as a lock must record it."""
    for original, mirror in _mirrors():
        if address.startswith(bare := without_login(mirror)):
            return original + address.removeprefix(bare)
    return address


def _mirrors() -> list[tuple[str, str]]:
    pairs = (pair.partition("=") for pair in os.environ.get("ENVBUILDER_MIRRORS", "").split())
    return [(original, mirror) for original, _, mirror in pairs if mirror]


def parse_source(address: str) -> Source:
    address = re.sub(r"^[\w.-]+=(?=\w+://)", "", address.strip())  # uv lets an index carry a name
    if address.startswith("/"):
        address = Path(address).as_uri()
    try:
        parts = urlsplit(address)
        valid = parts.scheme == "file" or (parts.scheme in ("http", "https") and parts.port != 0)
    except ValueError:
        valid = False
    if not valid or has_unreadable_login(address):
        raise InputError(
            "One of your pip, uv or conda settings names a source that is not an http, https or file URL.",
            "Correct it. In a password, write characters such as / and # percent-encoded.",
        )
    return Source(address.rstrip("/"))

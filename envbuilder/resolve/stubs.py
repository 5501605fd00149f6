"""Find the wheel that a stub stands for. A stub is an sdist with no code, which points to another index.

Its build would download that wheel, or only say where it is. A build has no network, so the lock names the
wheel itself.
"""

from collections.abc import Mapping
from contextlib import suppress

from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version as PackageVersion

from envbuilder.binaries.scan import ZIP_ERRORS
from envbuilder.compat.versions import Version
from envbuilder.core.credentials import public_address
from envbuilder.core.documents import convert
from envbuilder.core.errors import PIN_ANOTHER_RELEASE, UnavailableError, UnsolvableError
from envbuilder.model.lock import Origin, PythonPackage
from envbuilder.resolve.sdists import read_wheel_metadata
from envbuilder.sources.download import Downloader, file_name, open_remote
from envbuilder.sources.index import Link, package_links
from envbuilder.sources.sources import vendor_index


def stub_origin(stub: PythonPackage, address: str) -> Origin:
    """Return the origin of the stub's wheel. The address is a stranger's text, so it is checked."""
    fields = {"index": public_address(address).rstrip("/")}
    return convert(fields, Origin, f"The index that {stub.file} names", PIN_ANOTHER_RELEASE)


def requirements_of(url: str, downloader: Downloader) -> tuple[str, ...]:
    """Return what the wheel at this address requires, without downloading the rest of it."""
    try:
        with open_remote(downloader, url) as file:
            return read_wheel_metadata(file)[1]
    except (KeyError, ValueError, *ZIP_ERRORS) as error:
        raise UnsolvableError(f"{file_name(url)} is damaged: {error}.", PIN_ANOTHER_RELEASE) from None


def wheel_for(
    stub: PythonPackage, address: str, python: Version, tag_ranks: Mapping[Tag, int], downloader: Downloader
) -> Link:
    """Return the best wheel of the stub's release on the index at this address."""
    what = f"{stub.name} {stub.version} is only a placeholder for a wheel on {address}"
    try:
        links = package_links(downloader, vendor_index(address), stub.name)
    except UnavailableError as error:
        found = error.finding
        fix = f"{found.fix} To use a mirror, set ENVBUILDER_MIRRORS to {address}=MIRROR."
        message = f"{what}, which cannot be read."
        raise UnavailableError(message, fix, cause=found.cause, evidence=found.evidence) from None
    ranked = []
    for link in links:
        with suppress(InvalidWheelFilename):
            _, version, build, tags = parse_wheel_filename(file_name(link.url))
            ranks = [tag_ranks[tag] for tag in tags if tag in tag_ranks]
            if ranks and version == PackageVersion(stub.version):
                ranked.append((-min(ranks), build, link))
    if not ranked:
        raise UnsolvableError(
            f"{what}, which has none for Python {python} on this platform.",
            "Pin another version, or pass another --python.",
        )
    return max(ranked, key=lambda option: option[:2])[2]

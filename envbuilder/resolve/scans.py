"""Read the GPU code of wheels through the store, so that no wheel is downloaded or scanned twice."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from hashlib import sha256
from operator import itemgetter
from pathlib import Path
from typing import IO, Any

import msgspec

from envbuilder.binaries.scan import scan_wheel
from envbuilder.binaries.variants import variants_among
from envbuilder.compat.versions import Version
from envbuilder.core.documents import convert
from envbuilder.core.errors import PIN_ANOTHER_RELEASE, InputError, UnavailableError
from envbuilder.core.files import write_atomically
from envbuilder.core.transfers import Watcher
from envbuilder.model.lock import ScannedLibrary
from envbuilder.probe.elf import Damaged
from envbuilder.probe.scan import scan_folders
from envbuilder.sources import store
from envbuilder.sources.download import Downloader, file_name, local_path, open_remote

Libraries = tuple[ScannedLibrary, ...]

_INSTALLED_AS_MODULE = re.compile(r"^[^/]+\.data/(purelib|platlib)/")
_FORMAT = 2  # of a saved scan; raise it when the scanner finds something new


def stored_libraries(digest: str) -> Libraries | None:
    """Return the libraries with GPU code in the wheel with this hash, or None if it has to be downloaded."""
    if (saved := _saved(digest)) is not None:
        return saved
    if tree := store.find_tree("unpacked", digest):
        return _save(digest, scan_folders([str(tree.root / store.MODULES)]), f"{tree.root / store.MODULES}/")
    path = store.stored_file(digest)
    return _save(digest, _scan_file(path)) if path else None


def libraries_in(stored: Path) -> Libraries:
    """Return the libraries with GPU code in a wheel that is in the store. Raises Damaged."""
    if (saved := _saved(stored.parent.name)) is not None:
        return saved
    with stored.open("rb") as file:
        return _save(stored.parent.name, scan_wheel(file))


def download_libraries(
    downloader: Downloader, url: str, digest: str, is_wanted: Callable[[Libraries], bool], watch: Watcher
) -> Libraries:
    """Download a wheel, and return its libraries with GPU code. The store keeps the wheel if it is wanted."""
    with store.in_use(), store.draft_folder() as draft:
        downloader.save(url, path := draft / file_name(url), digest, watch)
        libraries = _save(digest, _scan_file(path))
        if is_wanted(libraries):
            store.keep_file(path, digest)
    return libraries


def sampled_libraries(
    downloader: Downloader, url: str, digest: str | None, path: str, cuda: Version | None
) -> Libraries:
    """Return one library of a wheel, with its variants. Only their bytes are fetched, if the server can.

    Such bytes cannot be checked against the wheel's hash, so they serve only to pass over a release.
    """
    if digest and (whole := _saved(digest)) is not None:
        return whole
    key = digest and f"{digest}-{sha256(f'{path} {cuda}'.encode()).hexdigest()[:16]}"
    if key and (saved := _saved(key)) is not None:
        return saved
    with local_path(url).open("rb") if url.startswith("file:") else open_remote(downloader, url) as file:
        scan = _scan(file, file_name(url), threads=1, choose=partial(variants_among, path=path, cuda=cuda))
    return _save(key, scan) if key else _libraries(scan["libraries"])


def _scan_file(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return _scan(file, path.name)


def _scan(file: IO[bytes], name: str, **options: Any) -> dict[str, Any]:
    try:
        return scan_wheel(file, **options)
    except Damaged as problem:
        raise UnavailableError(
            f"{name} is damaged: {problem}.",
            PIN_ANOTHER_RELEASE,
            cause="library-damaged",
        ) from None


def _place(key: str) -> Path:
    return store.store_dir() / "scans" / f"{key}.{_FORMAT}.json"


def _saved(key: str) -> Libraries | None:
    with suppress(OSError, msgspec.DecodeError, InputError):
        return _libraries(msgspec.json.decode(_place(key).read_bytes()))
    return None


def _save(key: str, scan: Mapping[str, Any], root: str = "") -> Libraries:
    """Save a scan's modules by their paths in site-packages, which a wheel and its unpacked copy share."""
    placed = (
        one | {"path": _INSTALLED_AS_MODULE.sub("", one["path"].removeprefix(root))}
        for one in scan["libraries"]
    )
    plain = sorted(
        (one for one in placed if not re.match(r"[^/]+\.data/", one["path"])), key=itemgetter("path")
    )
    for library in plain:  # A wheel that brings its own runtime asks nothing of the environment.
        if any(f"/{clue}".endswith(f"/{library.get('runtime')}") for clue in scan["clues"]):
            del library["runtime"]
    _place(key).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(_place(key), msgspec.json.encode(plain))
    return _libraries(plain)


def _libraries(plain: object) -> Libraries:
    return convert(plain, Libraries, "The scanner's report", "Report this to envbuilder's maintainers.")

"""List and remove envbuilder's images, store and caches."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, get_args

from docker import DockerClient
from docker.errors import APIError

from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import CacheFolder, cache_dir
from envbuilder.engine.client import engine_errors
from envbuilder.model import layout
from envbuilder.model.migrations import FIRST_RELEASE_CACHE_FOLDERS
from envbuilder.sources import store
from envbuilder.workspace import Workspace

_STORE_PARTS = {
    "files": "downloads",
    "unpacked": "unpacked packages",
    "compiled": "wheels built here",
    "drafts": "unfinished entries",
}

# Users' images inherit envbuilder's labels, and users add their own tags. Only tags of this form are removed.
_OUR_TAG = re.compile(rf"(localhost/)?{layout.REPOSITORY}/[a-z0-9._-]+:[\w.]+-[0-9a-f]{{12}}")

# BuildKit's records have no labels. A RUN is described by its command; only newer versions describe a COPY.
_OUR_RUN = re.compile(
    r"exec /bin/sh -c (sh /opt/envbuilder/\w+/install\.sh( build_local)?$"
    r"|install -d -m 1777 /home/envbuilder )"
)
_OUR_COPY = re.compile(r"\] COPY (\w+)/ /opt/(envbuilder|env)/\1/$")


@dataclass(frozen=True)
class Removable:
    kind: str
    name: str
    size: int | None
    remove: Callable[[], object]


def clean(
    workspace: Workspace, *, remove: bool, homes: bool, unused: bool
) -> tuple[list[Removable], list[Finding]]:
    """Return what can be removed, and the problems that were met. With `remove`, also remove it."""
    if unused and homes:
        raise InputError(
            "--unused cleans only the store, so --homes cannot be used with it.", "Remove one option."
        )
    found, findings = list(stored(unused_only=unused)), []
    with engine_errors():
        try:
            if not unused:
                found += caches()
                found += [*images(workspace.engine), *build_cache(workspace.engine)]
                found += home_volumes(workspace.engine) if homes else ()
        except UnavailableError as error:
            if error.finding.cause != "engine-missing":
                findings.append(error.finding)
        for item in found if remove else ():
            try:
                item.remove()
            except UnavailableError as error:
                findings.append(error.finding)
    return found, list(dict.fromkeys(findings))


def caches() -> Iterator[Removable]:
    """Yield the folders of the cache, apart from the store."""
    names = {*get_args(CacheFolder), *FIRST_RELEASE_CACHE_FOLDERS} - {"store"}
    for folder in map(cache_dir().joinpath, sorted(names)):
        if folder.is_dir() and not folder.is_symlink():
            size = sum(path.lstat().st_size for path in folder.rglob("*"))
            yield Removable("cache", str(folder), size, partial(shutil.rmtree, folder))


def stored(*, unused_only: bool) -> Iterator[Removable]:
    """Yield the parts of the store. `unused_only` omits compiled wheels and packages that a folder uses."""
    used = {
        key
        for prefix, keys in store.recorded_uses()
        if os.access(prefix / layout.LOCK, os.F_OK)
        for key in keys
    }
    for part, title in _STORE_PARTS.items():
        entries = sorted((store.store_dir() / part).glob("*"))
        stats = {entry: [path.lstat() for path in entry.rglob("*") if not path.is_dir()] for entry in entries}
        if unused_only:
            entries = [e for e in entries if part != "compiled" and all(s.st_nlink == 1 for s in stats[e])]
            entries = [entry for entry in entries if part != "unpacked" or entry.name not in used]
        if entries:
            size = sum(found.st_size for entry in entries for found in stats[entry])
            name = f"{store.store_dir() / part} ({len(entries)} {title})"
            yield Removable("store", name, size, partial(_remove_from_store, entries))


def _remove_from_store(entries: Iterable[Path]) -> None:
    try:
        with store.unused(), store.draft_folder() as draft:
            for entry in entries:
                with suppress(FileNotFoundError):  # a rename never leaves half of an entry in the store
                    entry.rename(draft / entry.name)
            shutil.rmtree(store.store_dir() / "locks", ignore_errors=True)
    except BlockingIOError:
        raise UnavailableError(
            "An install is using the store, so nothing was removed from it.",
            "Try again when that install has ended.",
        ) from None


def images(client: DockerClient) -> Iterator[Removable]:
    """Yield envbuilder's images, with bases last because the others are built on them."""
    found = client.api.images(filters={"label": layout.KIND_LABEL})
    for image in sorted(found, key=lambda image: image["Labels"][layout.KIND_LABEL] == "base"):
        for tag in filter(_OUR_TAG.fullmatch, image.get("RepoTags") or ()):
            yield Removable(
                "image", tag, image["Size"], partial(_remove_unless_in_use, client.api.remove_image, tag)
            )


def build_cache(client: DockerClient) -> Iterator[Removable]:
    """Yield envbuilder's layers in BuildKit's cache, which stay there after their images are removed."""
    api = client.api
    url = f"{api.base_url}/v{api.api_version}/system/df"
    usage = api.get(url, params={"type": "build-cache", "verbose": "1"}).json()
    # API 1.52 moved the list.
    records = (usage.get("BuildCacheUsage") or {}).get("Items") or usage.get("BuildCache") or []
    runs = [record for record in records if _OUR_RUN.search(record.get("Description", ""))]
    ids = {name for run in runs for name in (run["ID"], *_parents(run))}  # each RUN follows its own COPY
    ours = [r for r in records if r["ID"] in ids or _OUR_COPY.search(r.get("Description", ""))]

    def remove() -> None:
        # The filter takes one id, and BuildKit keeps a record that has a child, so the newest go first.
        for record in sorted(ours, key=lambda record: record["CreatedAt"], reverse=True):
            api.prune_builds(filters={"id": record["ID"]}, all=True)  # type: ignore[arg-type]

    if ours:
        yield Removable(
            "cache", "envbuilder's layers in BuildKit", sum(r.get("Size", 0) for r in ours), remove
        )


def _parents(record: Mapping[str, Any]) -> list[str]:
    """Return the ids of a cache record's parents. Docker has spelled the key in three ways."""
    return record.get("Parents") or record.get(" Parents") or [record.get("Parent", "")]


def home_volumes(client: DockerClient) -> Iterator[Removable]:
    """Yield the current user's home volumes."""
    labels = [f"{layout.KIND_LABEL}={layout.HOME_KIND}", f"{layout.UID_LABEL}={os.getuid()}"]
    for volume in client.api.volumes(filters={"label": labels})["Volumes"] or ():
        name = volume["Name"]
        yield Removable("home", name, None, partial(_remove_unless_in_use, client.api.remove_volume, name))


def _remove_unless_in_use(remove: Callable[[str], object], name: str) -> None:
    try:
        remove(name)
    except APIError as error:
        if error.status_code != 409:
            raise
        raise UnavailableError(
            f"{name} is in use and was not removed.", "Remove the containers that use it, and try again."
        ) from None

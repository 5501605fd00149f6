"""List and remove envbuilder's images, managed environments, store and caches."""

import fcntl
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

from docker import DockerClient
from docker.errors import APIError
from msgspec.structs import replace

from envbuilder.core.errors import EnvbuilderError, InputError, UnavailableError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import LOCK_NAME, CacheFolder, cache_dir, cache_folder, project_root
from envbuilder.engine.client import engine_errors
from envbuilder.environment.install import managed_cache
from envbuilder.model import layout
from envbuilder.model.lock import lock_digest
from envbuilder.model.lockfile import read_lock
from envbuilder.model.migrations import FIRST_RELEASE_CACHE_FOLDERS
from envbuilder.sources import store
from envbuilder.workspace import Workspace

_STORE_PARTS = {
    "files": "downloads",
    "unpacked": "unpacked packages",
    "compiled": "wheels built here",
    "scans": "scans of GPU code",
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
            "--unused never removes home folders, so --homes cannot be used with it.",
            "Drop --unused or --homes.",
        )
    found, findings, client = list[Removable](), list[Finding](), None
    with engine_errors():
        try:
            client = workspace.engine
        except UnavailableError as error:
            if error.finding.cause != "engine-missing":
                findings.append(replace(error.finding, severity="warning") if unused else error.finding)
        current, superseded = _locks_of_projects() if unused else (set[str](), set[str]())
        folders = [
            prefix for prefix in managed_cache.all_prefixes() if not managed_cache.is_for(prefix, current)
        ]
        if unused:
            folders = [prefix for prefix in folders if not _is_in_use(prefix, client)]
        found += (_managed_environment(prefix, client) for prefix in folders if prefix.is_dir())
        found += stored(unused_only=unused, without=folders)
        found += () if unused else caches()
        if client and unused:
            found += superseded_images(client, superseded)
        elif client:
            found += [*images(client), *build_cache(client), *(home_volumes(client) if homes else ())]
        for item in found if remove else ():
            try:
                item.remove()
            except UnavailableError as error:
                findings.append(error.finding)
    return found, list(dict.fromkeys(findings))


def _locks_of_projects() -> tuple[set[str], set[str]]:
    """Return the digests of the projects' present locks, and then those of the locks that they have left."""
    current, used = set(), set()
    for project, digests in ({project_root(): set[str]()} | managed_cache.recorded_projects()).items():
        try:
            if os.path.lexists(project / LOCK_NAME):
                current.add(lock_digest(read_lock(project / LOCK_NAME)))
        except EnvbuilderError:  # for example, during a merge; it may be any of the project's locks again
            current |= digests
        used |= digests
    return current, used - current


def _is_in_use(prefix: Path, client: DockerClient | None) -> bool:
    try:
        with managed_cache.marked(prefix, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return _is_used_without_mark(prefix, client)
    except BlockingIOError:
        return True


def _is_used_without_mark(prefix: Path, client: DockerClient | None) -> bool:
    """Return whether a container mounts the folder, or a process that envbuilder did not start uses it."""
    containers = client.api.containers(all=True) if client else ()
    mounts = (mount for container in containers for mount in container.get("Mounts") or ())
    return any(mount.get("Source") == str(prefix) for mount in mounts) or managed_cache.has_processes(prefix)


def remove_managed(prefix: Path, client: DockerClient | None) -> None:
    """Remove a managed environment. Raise an UnavailableError if it is in use."""
    with managed_cache.alone(prefix):
        if _is_used_without_mark(prefix, client):
            raise managed_cache.in_use_error(prefix)
        managed_cache.discard(prefix)
        shutil.rmtree(cache_folder("bytecode") / prefix.relative_to("/"), ignore_errors=True)
        for suffix in (".install", ".use"):
            prefix.with_suffix(suffix).unlink(missing_ok=True)


def _file_statuses(top: Path) -> Iterator[os.stat_result]:
    """Yield the status of each file below a folder."""
    for folder, _, names in os.walk(top):
        for name in names:
            with suppress(OSError):  # another command is installing or removing it
                yield os.lstat(f"{folder}/{name}")


def _managed_environment(prefix: Path, client: DockerClient | None) -> Removable:
    size = sum(found.st_size for found in _file_statuses(prefix) if found.st_nlink == 1)
    return Removable("environment", str(prefix), size, partial(remove_managed, prefix, client))


def caches() -> Iterator[Removable]:
    """Yield the folders of the cache, apart from the store and the managed environments."""
    names = {*get_args(CacheFolder), *FIRST_RELEASE_CACHE_FOLDERS} - {"store", "environments"}
    for folder in map(cache_dir().joinpath, sorted(names)):
        if folder.is_dir() and not folder.is_symlink():
            size = sum(found.st_size for found in _file_statuses(folder))
            yield Removable("cache", str(folder), size, partial(shutil.rmtree, folder))


def stored(*, unused_only: bool, without: Collection[Path] = ()) -> Iterator[Removable]:
    """Yield the parts of the store. `unused_only` omits compiled wheels and packages that a folder uses.

    The folders `without` are about to be removed, so they do not count.
    """
    used, released = set[str](), set[str]()
    for prefix, keys in store.recorded_uses():
        if os.access(prefix / layout.LOCK, os.F_OK):
            (released if prefix in without else used).update(keys)
    for part, title in _STORE_PARTS.items():
        entries = sorted((store.store_dir() / part).glob("*"))
        stats = {entry: list(_file_statuses(entry)) for entry in entries}
        if unused_only:
            unlinked = (e for e in entries if e.name in released or all(s.st_nlink == 1 for s in stats[e]))
            entries = [] if part in ("compiled", "scans") else list(unlinked)
            entries = [entry for entry in entries if part != "unpacked" or entry.name not in used]
        if entries:
            size = sum(found.st_size for entry in entries for found in stats[entry])
            name = f"{store.store_dir() / part} ({len(entries)} {title})"
            yield Removable("store", name, size, partial(_remove_from_store, entries))


def _remove_from_store(entries: Iterable[Path]) -> None:
    try:
        # Deleting the draft can take minutes, so the store is unlocked first.
        with ExitStack() as after_unlocking, store.unused():
            draft = after_unlocking.enter_context(store.draft_folder())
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
    yield from _tags_of(client, sorted(found, key=lambda image: image["Labels"][layout.KIND_LABEL] == "base"))


def superseded_images(client: DockerClient, digests: Collection[str]) -> Iterator[Removable]:
    """Yield the images of these locks that no container uses, then the framework images of only those.

    An image of any other lock stays. It may be that of another user's project.
    """
    api, label = client.api, layout.LOCK_LABEL
    found = api.images(filters={"label": layout.KIND_LABEL}) if digests else []
    used = {container["ImageID"] for container in api.containers(all=True)} if found else set()
    old = [image for image in found if image["Labels"].get(label) in digests and image["Id"] not in used]
    kept = [image for image in found if label in image["Labels"] and image not in old]
    layers = cache(lambda name: api.inspect_image(name)["RootFS"]["Layers"])

    def is_base_of(base: Mapping[str, Any], others: Iterable[Mapping[str, Any]]) -> bool:
        own = layers(base["Id"])
        return any(layers(image["Id"])[: len(own)] == own for image in others)

    frameworks = (i for i in found if i["Labels"][layout.KIND_LABEL] == "stack" and i["Id"] not in used)
    yield from _tags_of(
        client, [*old, *(i for i in frameworks if is_base_of(i, old) and not is_base_of(i, kept))]
    )


def _tags_of(client: DockerClient, found: Iterable[Mapping[str, Any]]) -> Iterator[Removable]:
    for image in found:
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
            f"{name} is in use and was not removed.",
            "Find the containers that use it with `docker ps --all`, remove them, and try again.",
        ) from None

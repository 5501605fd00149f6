"""Build a lock's image on the engine."""

import re
import shutil
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from docker import DockerClient
from docker.errors import NotFound
from msgspec import structs

from envbuilder.core.paths import shipped
from envbuilder.core.progress import Progress
from envbuilder.engine import base_image as base
from envbuilder.model import layout
from envbuilder.model.lock import Base, Lock, lock_digest

if TYPE_CHECKING:
    from envbuilder.environment.render.context import Context
    from envbuilder.sources.sources import Sources


def tag_for(lock: Lock) -> str:
    """Return the image's tag, which changes only with the lock and the scripts that install it."""
    digest = sha256(lock_digest(lock).encode())
    for script in sorted(shipped("dockerfiles").glob("*.*")):
        digest.update(script.read_bytes())
    version = re.sub(r"[^\w.]", "_", lock.stack.version)
    return f"{layout.REPOSITORY}/{lock.stack.framework}:{version}-{digest.hexdigest()[:12]}"


def stack_tag_for(lock: Lock) -> str:
    """Return the tag of the image's first layers, which is the same for all locks that can share them."""
    from envbuilder.environment.render.dockerfile import render_stack

    digest = sha256(lock.base.digest.encode() if lock.base else b"")  # a local base's name may be reused
    for name, content in sorted(render_stack(lock).items()):
        data = content.read_bytes() if isinstance(content, Path) else content.encode()
        digest.update(name.encode() + sha256(data).digest())
    return f"{layout.REPOSITORY}/stack:python{lock.stack.python}-{digest.hexdigest()[:12]}"


def is_built(client: DockerClient, tag: str) -> bool:
    try:
        client.api.inspect_image(tag)
    except NotFound:
        return False
    return True


def build_image(
    client: DockerClient,
    lock: Lock,
    tag: str,
    progress: Progress,
    *,
    network: str | None = None,
    cache: bool = True,
    on: Base | None = None,
) -> None:
    """Build the stack's image unless the engine has it, and the project's on top, both from the store.

    `on` is the lock's base, where the engine has that under another name.
    """
    # Imported late: a build with nothing to do needs none of them.
    from dataclasses import replace

    from envbuilder.environment.install import builders
    from envbuilder.environment.install.compiled import keep_wheels_of
    from envbuilder.environment.install.log import BuildLog
    from envbuilder.environment.install.prefetch import describe_downloads, local_sources
    from envbuilder.environment.install.stock import Stock
    from envbuilder.environment.render.dockerfile import render_project, render_stack, steps_in
    from envbuilder.sources import store
    from envbuilder.sources.settings import user_sources

    sources, stack_tag, local = user_sources(), stack_tag_for(lock), local_sources(lock)
    with store.in_use(), store.draft_folder() as draft, BuildLog(lock.stack, progress) as log:
        log.step(describe_downloads(lock, sources))
        # BuildKit keeps one copy of a context for each name, so the project's replaces the stack's.
        folder, stock = draft / "envbuilder-context", Stock(lock, sources, log, compiled=cache)
        job = builders.BuildJob(
            folder, tag, network or _default_network(lock, sources), sources.proxies, cache
        )
        buildkit = builders.can_use_buildkit(client, job)
        mount = builders.mount_option(client, buildkit=buildkit)

        def build(context: "Context", name: str) -> None:
            _write_context(context, folder)
            stock.lay_out(steps_in(context), folder / builders.STORED)
            (builders.build_buildkit if buildkit else builders.build_classic)(
                client, replace(job, tag=name), log
            )
            if not is_built(client, name):  # an engine that is shutting down ends the stream without an error
                raise ConnectionError("the build's output ended before its last step")
            shutil.rmtree(folder)

        if cache and is_built(client, stack_tag):
            log.step(f"Starting from {stack_tag}")
        else:
            if start := on or lock.base:
                base.ensure(client, start, log, lock.platform)
            build(render_stack(structs.replace(lock, base=start), mount), stack_tag)
        build(render_project(lock, stack_tag, mount) | local, tag)
        keep_wheels_of(client, tag, lock)


def _write_context(context: "Context", folder: Path) -> None:
    from envbuilder.environment.render.context import write_files

    write_files(context, folder)
    for path in folder.rglob("*"):  # the user's umask must not reach the image
        path.chmod(0o755 if path.is_dir() else 0o644)


def _default_network(lock: Lock, sources: "Sources") -> str | None:
    """Return `host` if a mirror or proxy is on loopback, which the engine's network cannot reach."""
    used = (sources.conda, sources.index, sources.debian, *sources.indexes_with(lock.python.index))
    urls = [*(source.bare_url for source in used if source), *sources.proxies.values()]
    hosts = {urlsplit(url).hostname or "" for url in urls if "://" in url}
    return "host" if any(re.fullmatch(r"localhost|127\.[0-9.]+|::1", host) for host in hosts) else None

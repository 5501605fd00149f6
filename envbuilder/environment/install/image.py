"""Install a lock as an image: reuse the engine's image, pull a pushed one, or build it."""

import re
import shutil
import tarfile
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from envbuilder.core.errors import EnvbuilderError, IncompatibleError
from envbuilder.core.paths import shipped
from envbuilder.engine import base_image
from envbuilder.engine.client import engine_errors
from envbuilder.engine.emulation import check_engine, emulated_platform
from envbuilder.engine.images import inspect_image, pull_image, tag_image
from envbuilder.engine.lifetime import temporary_container
from envbuilder.environment.find import open_image
from envbuilder.environment.install import compiled
from envbuilder.environment.install.builders import STORED, Builder
from envbuilder.environment.install.fetch import Fetcher
from envbuilder.environment.install.installation import Destination, Installation, check_gpu_code
from envbuilder.environment.install.log import BuildLog
from envbuilder.environment.install.staging import local_archives, stage_packages
from envbuilder.environment.kinds import Image
from envbuilder.environment.render.dockerfile import (
    STEPS_FOLDER,
    Context,
    render_framework_image,
    render_project_image,
)
from envbuilder.environment.render.output_folder import write_files
from envbuilder.environment.render.steps import install_steps, wheel_builds
from envbuilder.environment.verify import verify_environment
from envbuilder.model import layout
from envbuilder.model.lock import Lock, lock_digest, pushed_image
from envbuilder.sources import store
from envbuilder.sources.sources import Sources
from envbuilder.workspace import Workspace


def install_image(lock: Lock, destination: Destination, workspace: Workspace) -> Installation:
    """Make sure that the engine has the lock's image, and check its GPU code."""
    client, image = workspace.engine, Image(tag_for(lock), lock)
    with engine_errors():
        check_engine(client, lock.platform)
        is_new = destination.no_cache or not inspect_image(client, image.name)
        may_pull = not (destination.no_cache or destination.is_offline)
        if is_new and not (may_pull and _pull_pushed_image(lock, workspace)):
            build_image(lock, destination, workspace)
        findings = check_gpu_code(image, workspace, is_new=is_new, no_cache=destination.no_cache)
        installation = Installation(image, is_new, findings)
        if not (installation.ok and (name := destination.tag)):
            return installation
        tag_image(client, image.name, name)
    return Installation(
        Image(name if ":" in name.rpartition("/")[2] else f"{name}:latest", lock), is_new, findings
    )


def tag_for(lock: Lock) -> str:
    """Return the tag of the lock's image. It changes only with the lock and the install scripts."""
    digest = sha256(lock_digest(lock).encode())
    for script in sorted(shipped("dockerfiles").glob("*.*")):
        digest.update(script.read_bytes())
    version = re.sub(r"[^\w.]", "_", lock.stack.version)
    return f"{layout.REPOSITORY}/{lock.stack.framework}:{version}-{digest.hexdigest()[:12]}"


def framework_image_tag(lock: Lock) -> str:
    """Return the tag of the image's first layers. It is the same for all locks that can share them."""
    digest = sha256(lock.base.digest.encode() if lock.base else b"")  # a local base's name may be reused
    for name, content in sorted(render_framework_image(lock).items()):
        data = content.read_bytes() if isinstance(content, Path) else content.encode()
        digest.update(name.encode() + sha256(data).digest())
    return f"{layout.REPOSITORY}/stack:python{lock.stack.python}-{digest.hexdigest()[:12]}"


def build_image(lock: Lock, destination: Destination, workspace: Workspace) -> None:
    """Build the framework image unless the engine has it, and then the project's image on top of it."""
    client, sources, cache = workspace.engine, workspace.sources, not destination.no_cache
    framework_image, archives = framework_image_tag(lock), local_archives(lock)
    with store.in_use(), BuildLog(lock.stack, workspace.progress) as log, ExitStack() as cleanup:
        fetcher = Fetcher(lock, workspace, log)
        log.expect(install_steps(lock))
        log.step(fetcher.describe())
        network = destination.network or _default_network(lock, sources)
        platform = emulated_platform(client, lock.platform)
        builder = Builder(
            client, log, platform=platform, network=network, proxies=sources.proxies, cache=cache
        )
        # BuildKit keeps one copy of the build context for each folder name, so both builds use one name.
        folder = cleanup.enter_context(store.draft_folder()) / "envbuilder-context"

        def build(context: Context, tag: str) -> None:
            write_files(context, folder)
            for path in folder.rglob("*"):  # the user's umask must not affect the image
                path.chmod(0o755 if path.is_dir() else 0o644)
            steps = [step for step in install_steps(lock) if (folder / step.name).is_dir()]
            stage_packages(steps, folder / STORED, fetcher, reuse_wheels=cache)
            builder.build(folder, tag)
            shutil.rmtree(folder)

        base = lock.base
        if base and destination.base_archive:
            base = cleanup.enter_context(base_image.from_archive(client, base, destination.base_archive, log))
        if cache and inspect_image(client, framework_image):
            log.step(f"Reusing the framework's layers from {framework_image}")
        else:
            if base:
                base_image.ensure(client, base, log, lock.platform)
            build(render_framework_image(replace(lock, base=base), builder.mount), framework_image)
        build(render_project_image(lock, framework_image, builder.mount) | archives, tag_for(lock))
        _store_compiled_wheels(lock, workspace)


def _default_network(lock: Lock, sources: Sources) -> str | None:
    """Return `host` if a mirror or proxy is on loopback, which the engine's network cannot reach."""
    used = (sources.conda, sources.index, sources.debian, *sources.indexes_with(lock.python.index))
    urls = [*(source.bare_url for source in used if source), *sources.proxies.values()]
    hosts = {urlsplit(url).hostname or "" for url in urls if "://" in url}
    return "host" if any(re.fullmatch(r"localhost|127\.[0-9.]+|::1", host) for host in hosts) else None


def _store_compiled_wheels(lock: Lock, workspace: Workspace) -> None:
    """Copy the wheels that the image's build has compiled out of the image, into the store."""
    reusable = (build for build in wheel_builds(lock) if compiled.is_reusable_in_image(lock, build))
    if not (builds := [build for build in reusable if not compiled.find_wheel(lock, build, None)]):
        return
    client = workspace.engine
    with temporary_container(client, {"Image": tag_for(lock), "Entrypoint": ["never-started"]}) as container:
        for build in builds:
            with store.draft_folder() as draft:
                chunks, _ = client.api.get_archive(container, f"{STEPS_FOLDER}/{build.folder}/wheel")
                with (draft / "wheel.tar").open("wb") as output:
                    output.writelines(chunks)
                with tarfile.open(draft / "wheel.tar") as members:
                    for member in members:
                        if member.isfile() and (content := members.extractfile(member)):
                            with (draft / Path(member.name).name).open("wb") as output:
                                shutil.copyfileobj(content, output)
                if any(draft.glob("*.whl")):
                    compiled.store_wheel(lock, build, None, draft)


def _pull_pushed_image(lock: Lock, workspace: Workspace) -> bool:
    """Pull the image that the lock names, and compare it with the lock. Return False if it is unavailable."""
    if not (name := pushed_image(lock)):
        return False
    try:
        pull_image(workspace.engine, name, workspace.progress, lock.platform.docker)
    except EnvbuilderError as error:
        fix = f"{error.finding.fix} The image is built here instead."
        workspace.progress.warn([replace(error.finding, fix=fix, severity="warning")])
        return False
    workspace.progress.step("Comparing the pulled image with the lock")
    image = open_image(name, workspace)
    problems = [finding.message for finding in verify_environment(image, lock, workspace).findings]
    if problems or lock_digest(image.lock) != lock_digest(lock):
        raise IncompatibleError(
            f"{name} is not the image of this lock.",
            "Build the image here with --no-cache, and push it again.",
            cause="differs-from-lock",
            evidence=problems[:10],
        )
    tag_image(workspace.engine, name, tag_for(lock))
    return True

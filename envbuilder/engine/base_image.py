"""Choose the base image of an environment, pin it by digest, or make one from a Debian mirror."""

import json
import os
import re
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from docker import DockerClient
from docker.auth import INDEX_NAME, resolve_repository_name
from docker.errors import APIError

from envbuilder.compat.versions import Version
from envbuilder.core.archives import add_bytes
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.files import file_sha256
from envbuilder.core.findings import Finding
from envbuilder.core.processes import streaming
from envbuilder.core.progress import Progress
from envbuilder.engine.client import engine_refusal, stream_error
from envbuilder.engine.emulation import emulated_platform
from envbuilder.engine.image_names import check_name
from envbuilder.engine.images import inspect_image, pull_image, registry_lacks, tag_image
from envbuilder.engine.lifetime import create_container, temporary_container
from envbuilder.model import layout
from envbuilder.model.layout import DEFAULT_BASE, DEFAULT_GLIBC, SUITE, reference
from envbuilder.model.lock import Base, Lock
from envbuilder.model.platform import X86_64, Platform
from envbuilder.sources.download import certificate_bundle, network_error
from envbuilder.sources.settings import user_sources
from envbuilder.sources.sources import Sources

BOOTSTRAPPED = f"{layout.REPOSITORY}/base"

_BASE_FIX = "Pass --bootstrap-base to make a base from a Debian mirror, or --base IMAGE to use your own."


def bootstrapped(tag: str, image_id: str) -> Base:
    return Base(image=tag, digest=image_id, glibc=DEFAULT_GLIBC, local=True, bootstrapped=True)


def find_bootstrapped(client: DockerClient, platform: Platform = X86_64) -> Base | None:
    """Return the newest base that --bootstrap-base made on this engine."""
    images = client.api.images(filters={"label": f"{layout.KIND_LABEL}=base"})
    for image in sorted(images, key=lambda image: image["Created"], reverse=True):
        if not _is_for(inspect_image(client, image["Id"]) or {}, platform):
            continue
        for tag in image.get("RepoTags") or ():
            if (name := tag[tag.find(f"{BOOTSTRAPPED}:") :]).startswith(BOOTSTRAPPED):
                return bootstrapped(name, image["Id"])
    return None


def pin(
    client: DockerClient, name: str, progress: Progress, platform: Platform = X86_64, *, refresh: bool = False
) -> Base:
    """Return the image pinned by digest. Pull it if the engine lacks it, or if `refresh` is set."""
    image, _, digest = name.partition("@")
    check_name(name, "--base", with_digest=True)
    details = inspect_image(client, name)
    if details and image.startswith(f"{BOOTSTRAPPED}:"):
        return bootstrapped(image, details["Id"])
    pulled = details and _registry_digest(client, image, details, progress)
    if details is None or (pulled and (refresh or not _is_for(details, platform))):
        pull_base(client, name, progress, platform)
        details = client.api.inspect_image(name)
        pulled = _listed_digest(image, details)  # a second request could hit a rate limit
    pulled = digest or pulled
    return Base(
        image=image, digest=pulled or details["Id"], glibc=_glibc_of(client, name, platform), local=not pulled
    )


def _registry_digest(
    client: DockerClient, image: str, details: dict[str, Any], progress: Progress
) -> str | None:
    """Return the image's digest in the registry that its name points to, or None if it was never pushed."""
    digest = _listed_digest(image, details)
    if digest != details["Id"]:  # the containerd store gives every tag a digest, pushed or not
        return digest
    if (is_missing := registry_lacks(client, f"{_without_tag(image)}@{digest}")) is None:
        message = f"The registry of {image} did not say whether it has that image, so the lock assumes it."
        fix = "If you built the image yourself, push it, or copy it to other engines with `docker save`."
        progress.warn([Finding("base-unavailable", message, fix, severity="warning")])
    return None if is_missing else digest


def _is_for(details: dict[str, Any], platform: Platform) -> bool:
    """Return whether an image is for this processor. On Apple silicon, one name can mean either."""
    return bool(details.get("Architecture") == platform.architecture)


def _listed_digest(image: str, details: dict[str, Any]) -> str | None:
    """Return the digest that the engine lists. For a multi-platform image it is the index's (moby#44144)."""
    entries = (entry.partition("@") for entry in details.get("RepoDigests") or ())
    return next((digest for name, _, digest in entries if repository_of(name) == repository_of(image)), None)


def _without_tag(image: str) -> str:
    return re.sub(r":[^:/]*$", "", image)


def repository_of(image: str) -> tuple[str, str]:
    """Return an image's registry and path, normalised so that two spellings of one name are equal."""
    registry, path = resolve_repository_name(_without_tag(image))
    return registry, path.removeprefix("library/") if registry == INDEX_NAME else path


def is_on_engine(client: DockerClient, base: Base) -> bool:
    details = inspect_image(client, reference(base))
    return details is not None and (not base.local or details["Id"] == base.digest)


def ensure(client: DockerClient, base: Base, progress: Progress, platform: Platform = X86_64) -> None:
    """Pull the lock's base image unless the engine has it."""
    if is_on_engine(client, base) and (
        base.local or _is_for(client.api.inspect_image(reference(base)), platform)
    ):
        return
    if base.local:
        raise UnavailableError(
            f"The lock's base image, {base.image}, was made on another engine or has changed since.",
            f"Copy it here with `docker save` and `docker load`, or pin another. {_BASE_FIX}",
            cause="base-unavailable",
        )
    pull_base(client, reference(base), progress, platform)


def save(client: DockerClient, base: Base, path: Path, progress: Progress, platform: Platform) -> None:
    """Write the base image to an archive. It is saved by id, so that loading it changes no user's tags."""
    ensure(client, base, progress, platform)
    progress.step(f"Saving {base.image}")
    with path.open("wb") as output:
        output.writelines(client.api.get_image(client.api.inspect_image(reference(base))["Id"]))


def load(client: DockerClient, archive: Path) -> str:
    """Load an archive of one image, and return the name or the id by which the engine reports it."""
    output = ""
    with archive.open("rb") as stream:
        for event in client.api.load_image(stream):
            if reason := stream_error(event):
                raise engine_refusal(reason)
            output += event.get("stream", "")
    if not (loaded := re.search(r"Loaded image[^:]*: (\S+)", output)):
        raise engine_refusal(output or "The engine loaded no image from the archive.")
    return loaded[1]


@contextmanager
def from_archive(client: DockerClient, base: Base, archive: Path, progress: Progress) -> Iterator[Base]:
    """Load the base image from an archive of `save`, and yield it under a name that needs no registry.

    The locked name may not work: `docker save` drops the registry's digest, and an image has different ids
    in Docker's classic image store and in its containerd store.
    """
    if is_on_engine(client, base):
        yield base
        return
    progress.step(f"Loading {base.image}")
    image_id = client.api.inspect_image(load(client, archive))["Id"]
    if base.local and image_id == base.digest and not inspect_image(client, base.image):
        tag_image(client, image_id, base.image)
        yield base
        return
    name = f"{layout.REPOSITORY}/bundled:base-{image_id[-12:]}"
    tag_image(client, image_id, name)
    try:
        yield Base(image=name, digest=image_id, glibc=base.glibc, local=True)
    finally:
        with suppress(APIError):  # the built image keeps the layers
            client.api.remove_image(name)


def _glibc_of(client: DockerClient, name: str, platform: Platform) -> Version:
    """Return the image's glibc version. Raise if the install steps cannot run on it."""
    is_usable = f"test -x /usr/lib/apt/apt-helper && test $(uname -m) = {platform.machine}"
    script = f"{is_usable} && getconf GNU_LIBC_VERSION"
    config = {"Image": name, "Entrypoint": ["sh", "-c", script], "HostConfig": {"NetworkMode": "none"}}
    create = partial(create_container, platform=emulated_platform(client, platform))
    with temporary_container(client, config, create) as container:
        client.api.start(container)
        client.api.wait(container)
        answer = re.match(rb"glibc ([0-9]+\.[0-9]+)", client.api.logs(container, stderr=False))
    if not answer:
        raise InputError(
            f"{name} is not an {platform.title} Debian or Ubuntu image with apt.",
            f"Use a base such as {DEFAULT_BASE}.",
        )
    return Version(answer[1].decode())


def pull_base(client: DockerClient, name: str, progress: Progress, platform: Platform = X86_64) -> None:
    try:
        pull_image(client, name, progress, platform.docker)
    except UnavailableError as error:
        if error.finding.cause == "disk-full":
            raise
        message, evidence = f"Cannot pull the base image {name}.", error.finding.evidence
        fix = f"{error.finding.fix} {_BASE_FIX}" if error.finding.cause == "source-forbidden" else _BASE_FIX
        raise UnavailableError(message, fix, cause="base-unavailable", evidence=evidence) from None


def choose_base(
    client: DockerClient,
    previous: Lock | None,
    progress: Progress,
    *,
    platform: Platform,
    named: str | None,
    bootstrap: bool,
    upgrade: bool,
) -> Base:
    """Return the first base that applies: the one asked for, the lock's, a bootstrapped one, the default."""
    kept = previous.base if previous else None
    if bootstrap:
        reusable = kept if kept and kept.bootstrapped and is_on_engine(client, kept) else None
        existing = None if upgrade else reusable or find_bootstrapped(client, platform)
        return existing or bootstrap_base(client, user_sources(), progress, platform)
    if named and not (kept and not kept.local and named == kept.image and not upgrade):
        return pin(client, named, progress, platform, refresh=upgrade)
    if kept and upgrade and not kept.bootstrapped:
        return pin(client, kept.image, progress, platform, refresh=True)
    if kept and (not kept.bootstrapped or is_on_engine(client, kept)):
        return kept
    return find_bootstrapped(client, platform) or pin(client, DEFAULT_BASE, progress, platform)


# With fixed times, the same packages give the same image id on every machine. The date is bookworm's release.
_EPOCH, _CREATED = "1686355200", "2023-06-10T00:00:00Z"

_LEFT_OUT = ("/usr/share/doc/*", "/usr/share/info/*", "/usr/share/locale/*", "/usr/share/man/*")


def bootstrap_base(client: DockerClient, sources: Sources, progress: Progress, platform: Platform) -> Base:
    if not shutil.which("mmdebstrap"):
        raise UnavailableError(
            "--bootstrap-base needs mmdebstrap.",
            "Install it: `sudo apt-get install mmdebstrap debian-archive-keyring`.",
            cause="mmdebstrap-missing",
        )
    progress.step(f"Making a Debian {SUITE} base with mmdebstrap")
    with TemporaryDirectory(prefix="envbuilder-") as name:
        folder = Path(name)
        folder.chmod(0o755)  # mmdebstrap drops privileges
        _run_mmdebstrap(folder, sources, progress, platform)
        tag = _write_image_archive(folder / "layer.tar", folder / "image.tar", platform)
        load(client, folder / "image.tar")
    return bootstrapped(tag, client.api.inspect_image(tag)["Id"])


def _run_mmdebstrap(folder: Path, sources: Sources, progress: Progress, platform: Platform) -> None:
    certificates = shutil.copyfile(certificate_bundle(sources), folder / "certificates.pem")
    mirror = sources.debian
    # Files that would name this machine or hold the user's credentials are removed from the image.
    private = ["etc/hostname", "etc/resolv.conf", "etc/apt/apt.conf.d/99mmdebstrap"]
    if mirror and mirror.host_only:
        private.append("etc/apt/sources.list")
    command = [
        *("mmdebstrap", "--variant=minbase", f"--architectures={platform.architecture}"),
        f'--aptopt=Acquire::https::CaInfo "{certificates}"',
        '--aptopt=Acquire::Retries "3"',
        *(f"--dpkgopt=path-exclude={pattern}" for pattern in _LEFT_OUT),
        "--dpkgopt=path-include=/usr/share/doc/*/copyright",
        f'--customize-hook=cd "$1" && rm -f {" ".join(private)}',
        *(SUITE, str(folder / "layer.tar"), *(["-"] if mirror else [])),
    ]
    environment = os.environ | sources.proxies | {"SOURCE_DATE_EPOCH": _EPOCH}
    lines = []
    with TemporaryFile() as apt_sources:  # not an argument, where others could read a password
        apt_sources.write(f"deb {mirror.url} {SUITE} main\n".encode() if mirror else b"")
        apt_sources.seek(0)
        # mmdebstrap is never sent SIGKILL: after SIGTERM it has to unmount and remove its own folder.
        with streaming(command, env=environment, stdin=apt_sources, grace_seconds=None) as process:
            for line in process.stdout or ():
                lines.append(line)
                progress.detail(line.strip() if not (mirror and mirror.host_only) else "")
    if process.returncode:
        raise network_error(f"Debian {SUITE} with mmdebstrap", "".join(lines))


def _write_image_archive(layer: Path, path: Path, platform: Platform) -> str:
    """Write an archive for `docker load`, and return its tag. `docker import` would record today's date."""
    layer_digest = file_sha256(layer)
    config = {
        "architecture": platform.architecture,
        "os": "linux",
        "created": _CREATED,
        "config": {"Cmd": ["bash"], "Labels": {layout.KIND_LABEL: "base"}},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{layer_digest}"]},
        "history": [{"created": _CREATED, "created_by": f"mmdebstrap --variant=minbase {SUITE}"}],
    }
    tag = f"{BOOTSTRAPPED}:{SUITE}-{layer_digest[:12]}"
    manifest = [{"Config": "config.json", "RepoTags": [tag], "Layers": [layer.name]}]
    with tarfile.open(path, "w") as archive:
        archive.add(layer, layer.name)
        for name, document in (("config.json", config), ("manifest.json", manifest)):
            add_bytes(archive, name, json.dumps(document).encode())
    return tag

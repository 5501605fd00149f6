"""Run an image build with BuildKit or with the engine's classic builder, and lend its steps their packages.

What a COPY brings stays in the image. So BuildKit and Podman mount each step's packages from the context.
Docker's classic builder has no mounts: there they are copied into the step's container, which removes them.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from docker import DockerClient
from docker.errors import APIError

from envbuilder.core.archives import stream_tar, tar_of
from envbuilder.core.processes import streaming
from envbuilder.engine.address import engine_address, socket_path
from envbuilder.engine.client import check_running, stream_error
from envbuilder.engine.detect import has_containerd_store, is_podman
from envbuilder.environment.install.log import BuildLog
from envbuilder.environment.render.dockerfile import STEPS_FOLDER

STORED = "stored"  # in the context, it holds a folder of packages for each step

_MOUNT = f"--mount=type=bind,source={STORED}/{{step}},target={STEPS_FOLDER}/{{step}}/{STORED}"
# The containerd store compresses each layer as it saves it. zstd is quicker, but Docker 20.10 cannot pull it.
_QUICK_GZIP = "--output=type=image,compression=gzip,compression-level=1"
_WAITING = "Waiting for packages from the store"  # from common.sh
_ANSWER_SECONDS = 20
_NETWORKS = (None, "default", "host", "none")
_BUILDKIT_STEP = re.compile(r"#\d+ \[ *\d+/\d+\] RUN (?:\S+ )?sh \S+/(\w+)/install\.sh")
_STEP_AND_TIME = re.compile(r"^#\d+ \d+\.\d+( |$)")
_CLASSIC_STEP = re.compile(r"(?:Step|STEP) \S+ ?: RUN (?:\S+ )?sh \S+/(\w+)/install\.sh")
_STEP_CONTAINER = re.compile(r" ---> Running in ([0-9a-f]+)")


@dataclass(frozen=True)
class BuildJob:
    context: Path
    tag: str
    network: str | None
    proxies: Mapping[str, str]
    cache: bool


def mount_option(client: DockerClient, *, buildkit: bool) -> str:
    """Return the start of a RUN that mounts the packages of `{step}`, if the builder can."""
    if buildkit:
        return f"{_MOUNT} "
    return f"{_MOUNT},z " if is_podman(client.api.info()) else ""  # z lets the step read them under SELinux


def can_use_buildkit(client: DockerClient, job: BuildJob) -> bool:
    if os.environ.get("DOCKER_BUILDKIT", "").lower() in ("0", "false") or job.network not in _NETWORKS:
        return False
    if any("@" in address for address in job.proxies.values()):  # its build records would keep the password
        return False
    if not socket_path(engine_address()) or not shutil.which("docker") or is_podman(client.api.info()):
        return False
    try:
        answer = subprocess.run(
            ["docker", "buildx", "inspect", "default"],
            env=_variables(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_ANSWER_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    # One that is too old or too new for the engine says so here, and still exits 0.
    return bool(re.search(rb"^Status: +running$", answer.stdout, re.MULTILINE))


def build_buildkit(client: DockerClient, job: BuildJob, log: BuildLog) -> None:
    """Build with `docker buildx`, which saves a large layer faster and has no cost per step."""
    command = ["docker", "buildx", "build", "--builder=default", "--progress=plain", f"--tag={job.tag}"]
    command += [f"--build-arg={name}={address}" for name, address in job.proxies.items()]
    command += [f"--network={job.network}"] if job.network else []
    command += [] if job.cache else ["--no-cache"]
    command += [_QUICK_GZIP] if has_containerd_store(client.api.info()) else []
    with streaming([*command, job.context], env=_variables()) as process:
        verdict = _follow(process.stdout or (), log)
    if process.returncode:
        check_running(client)
        raise log.failure(verdict or f"buildx ended with status {process.returncode}")


def _follow(lines: Iterable[str], log: BuildLog) -> str:
    """Log buildx's output and return its closing error. Skip the summary, which repeats the step."""
    verdict, in_summary = "", False
    for line in lines:
        in_summary = in_summary or line.startswith("------")
        if line.lower().startswith("error:"):
            verdict = line.strip()
        elif not in_summary:
            if step := _BUILDKIT_STEP.match(line):
                log.begin(step[1])
            log.feed(_STEP_AND_TIME.sub("", line))
    return verdict


def _variables() -> dict[str, str]:
    """Return buildx's environment: our engine, and no attestation, which would change the image's id."""
    inherited = {name: value for name, value in os.environ.items() if name != "DOCKER_CONTEXT"}
    return inherited | {"DOCKER_HOST": engine_address(), "BUILDX_NO_DEFAULT_ATTESTATIONS": "1"}


def build_classic(client: DockerClient, job: BuildJob, log: BuildLog) -> None:
    """Build through the engine's API, with the builder that every engine has."""
    mounts = is_podman(client.api.info())
    parts = [part for part in job.context.iterdir() if mounts or part.name != STORED]
    paths = sorted(path for part in parts for path in (part, *part.rglob("*")))
    events = client.api.build(
        fileobj=stream_tar(job.context, paths),  # type: ignore[arg-type]
        custom_context=True,
        tag=job.tag,
        network_mode=job.network,
        buildargs=dict(job.proxies),  # the builder keeps these, and only these, out of the history
        nocache=not job.cache,
        rm=True,
        forcerm=True,
        decode=True,
    )
    container = step = ""
    try:
        for event in events:
            if reason := stream_error(event):
                check_running(client)
                raise log.failure(reason)
            for line in log.feed(event.get("stream", "")):
                if begun := _CLASSIC_STEP.match(line):
                    log.begin(step := begun[1])
                elif running := _STEP_CONTAINER.match(line):
                    container = running[1]
                elif line == _WAITING:
                    _lend(client, container, job.context / STORED / step, log)
    except BaseException:
        # The engine would stop it too, but only some time after we have gone.
        if container:
            with suppress(OSError):
                client.api.remove_container(container, force=True)
        raise


def _lend(client: DockerClient, container: str, packages: Path, log: BuildLog) -> None:
    """Copy a step's packages into its container, and then tell it that they are all there."""
    if not container:
        raise log.failure("The engine's builder does not name the container of its step.")
    place = f"{STEPS_FOLDER}/{packages.name}/{STORED}"
    try:
        client.api.put_archive(container, place, stream_tar(packages, sorted(packages.rglob("*"))))
        client.api.put_archive(container, place, tar_of({"complete": b""}))
    except APIError as error:
        check_running(client)
        raise log.failure(str(error.explanation)) from None

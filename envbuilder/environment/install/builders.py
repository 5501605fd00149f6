"""Build an image with BuildKit where that is possible, and otherwise with the engine's own builder.

A file that a Dockerfile copies stays in the image, so a step gets its packages in another way. BuildKit and
Podman mount them from the build context. Docker's classic builder has no mounts, but it is the only builder
that every Docker has. Its step therefore waits while the packages are copied into its container, and removes
them when it ends.
"""

import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from docker import DockerClient
from docker.errors import APIError

from envbuilder.core.archives import stream_tar, tar_of
from envbuilder.core.errors import EnvbuilderError
from envbuilder.core.processes import streaming
from envbuilder.engine.address import engine_address, socket_path
from envbuilder.engine.client import check_running, stream_error
from envbuilder.engine.detect import has_containerd_store, is_podman
from envbuilder.engine.images import inspect_image
from envbuilder.environment.install.log import BuildLog
from envbuilder.environment.render.dockerfile import STEPS_FOLDER

STORED = "stored"  # the folder of the build context that has a folder of packages for each step

_MOUNT = f"--mount=type=bind,source={STORED}/{{step}},target={STEPS_FOLDER}/{{step}}/{STORED}"
# The containerd store compresses each layer as it saves it. zstd is quicker, but Docker 20.10 cannot pull it.
_QUICK_GZIP = "--output=type=image,compression=gzip,compression-level=1"
_WAITING = "Waiting for packages from the store"  # printed by common.sh
_ANSWER_SECONDS = 20
_BUILDKIT_NETWORKS = (None, "default", "host", "none")
# BuildKit starts a step with `#7 [stage 2/5] RUN`, Docker's classic builder with `Step 2/5 : RUN`, and Podman
# with `[1/3] STEP 2/5: RUN`. A stage is named only in some builds.
_STEP_BEGINS = re.compile(
    r"(?:#\d+ \[[^]]+\]|(?:\S+ )?(?i:step) \S+ ?:) RUN (?:\S+ )?sh \S+/(\w+)/install\.sh"
)
_STEP_AND_TIME = re.compile(r"^#\d+ \d+\.\d+( |$)")
_EXPORT_BEGINS = re.compile(r"#\d+ exporting layers")
# The builders' own lines, which mean nothing to a user. BuildKit numbers all of its own.
_BUILDKIT_LINE = re.compile(r"#\d+ (?!ERROR)")
_ENGINE_LINE = re.compile(
    r" ?-{2,3}> |(\[\d+/\d+\] )?((?i:step) \d+(/\d+)? ?: |COMMIT\b)|Removing intermediate container "
    rf"|Successfully (built [0-9a-f]{{12}}$|tagged )|[0-9a-f]{{64}}$|{_WAITING}$"
)
_STEP_CONTAINER = re.compile(r" ---> Running in ([0-9a-f]+)")


class Builder:
    """Chooses a builder for the engine, says which one and why, and builds images with it."""

    def __init__(
        self,
        client: DockerClient,
        log: BuildLog,
        *,
        platform: str | None = None,
        network: str | None,
        proxies: Mapping[str, str],
        cache: bool,
    ) -> None:
        self._client, self._log, self._engine = client, log, client.api.info()
        self._network, self._proxies, self._cache = network, proxies, cache
        self._platform = platform  # of the image, if it is not the engine's own
        self.mount = ""  # the option of RUN that mounts the packages of `{step}`, if the builder has mounts
        self._build = self._build_through_api
        if is_podman(self._engine):
            log.step("Building with Podman's builder, because the engine is Podman")
            self.mount = f"{_MOUNT},z "  # `z` lets the step read the packages under SELinux
        elif obstacle := _buildkit_obstacle(network, proxies):
            log.step(f"Building with Docker's classic builder, because {obstacle}")
        else:
            log.step("Building with BuildKit, because `docker buildx` is available")
            self.mount, self._build = f"{_MOUNT} ", self._build_with_buildx

    def build(self, context: Path, tag: str) -> None:
        """Build the context, which has the packages of each step in its folder `STORED`."""
        self._log.detail("Sending the files to the engine")
        self._build(context, tag)
        if not inspect_image(self._client, tag):  # an engine that shuts down ends its output with no error
            raise ConnectionError("the build's output ended before its last step")

    def _build_with_buildx(self, context: Path, tag: str) -> None:
        command = ["docker", "buildx", "build", "--builder=default", "--progress=plain", f"--tag={tag}"]
        command += [f"--build-arg={name}={address}" for name, address in self._proxies.items()]
        command += [f"--network={self._network}"] if self._network else []
        command += [f"--platform={self._platform}"] if self._platform else []
        command += [] if self._cache else ["--no-cache"]
        command += [_QUICK_GZIP] if has_containerd_store(self._engine) else []
        error, in_summary = "", False
        with streaming([*command, context], env=_buildx_variables()) as process:
            for line in process.stdout or ():
                in_summary = in_summary or line.startswith("------")  # the summary repeats the failed step
                if line.lower().startswith("error:"):
                    error = line.strip()
                elif not in_summary:
                    if step := _STEP_BEGINS.match(line):
                        self._log.begin(step[1])
                    elif _EXPORT_BEGINS.match(line):
                        self._log.step("Saving the image's layers")
                    self._log.feed(_STEP_AND_TIME.sub("", line), _BUILDKIT_LINE)
        if process.returncode:
            raise self._failure(error or f"buildx ended with status {process.returncode}")

    def _build_through_api(self, context: Path, tag: str) -> None:
        parts = [part for part in context.iterdir() if self.mount or part.name != STORED]
        paths = sorted(path for part in parts for path in (part, *part.rglob("*")))
        events = self._client.api.build(
            fileobj=stream_tar(context, paths),  # type: ignore[arg-type]
            custom_context=True,
            tag=tag,
            platform=self._platform,
            network_mode=self._network,
            buildargs=dict(self._proxies),  # proxies are the only arguments that the image's history omits
            nocache=not self._cache,
            rm=True,
            forcerm=True,
            decode=True,
        )
        container = step = ""
        try:
            for event in events:
                if reason := stream_error(event):
                    raise self._failure(reason)
                for line in self._log.feed(event.get("stream", ""), _ENGINE_LINE):
                    if begun := _STEP_BEGINS.match(line):
                        self._log.begin(step := begun[1])
                    elif running := _STEP_CONTAINER.match(line):
                        container = running[1]
                    elif line == _WAITING:
                        self._copy_packages(context / STORED / step, container)
        except BaseException:
            if container:  # the engine would remove it too, but only some time after this process has ended
                with suppress(OSError):
                    self._client.api.remove_container(container, force=True)
            raise

    def _copy_packages(self, packages: Path, container: str) -> None:
        """Copy a step's packages into its container, and then the file `complete` that it waits for."""
        if not container:
            raise self._failure("The engine's builder did not say which container runs the step.")
        folder = f"{STEPS_FOLDER}/{packages.name}/{STORED}"
        self._log.detail("Copying the packages into the build")
        try:
            self._client.api.put_archive(container, folder, stream_tar(packages, sorted(packages.rglob("*"))))
            self._client.api.put_archive(container, folder, tar_of({"complete": b""}))
        except APIError as error:
            raise self._failure(str(error.explanation)) from None

    def _failure(self, reason: str) -> EnvbuilderError:
        check_running(self._client)
        return self._log.failure(reason)


def _buildkit_obstacle(network: str | None, proxies: Mapping[str, str]) -> str | None:
    """Return why BuildKit cannot be used, or None if it can. It saves large layers faster."""
    if os.environ.get("DOCKER_BUILDKIT", "").lower() in ("0", "false"):
        return "DOCKER_BUILDKIT turns BuildKit off"
    if network not in _BUILDKIT_NETWORKS:
        return f"BuildKit cannot use the network {network}"
    if any("@" in address for address in proxies.values()):
        return "BuildKit would save the proxy's password in its build records"
    if not socket_path(engine_address()):
        return "the engine is reached over ssh or TCP"
    with suppress(OSError, subprocess.TimeoutExpired):
        answer = subprocess.run(
            ["docker", "buildx", "inspect", "default"],
            env=_buildx_variables(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_ANSWER_SECONDS,
        )
        # A buildx that is too old or too new for the engine prints another status, but still exits with 0.
        if re.search(rb"^Status: +running$", answer.stdout, re.MULTILINE):
            return None
    return "`docker buildx` is not installed or does not work with this engine"


def _buildx_variables() -> dict[str, str]:
    """Return the variables that select the engine. Attestations are off, as they change the image's id."""
    inherited = {name: value for name, value in os.environ.items() if name != "DOCKER_CONTEXT"}
    return inherited | {"DOCKER_HOST": engine_address(), "BUILDX_NO_DEFAULT_ATTESTATIONS": "1"}

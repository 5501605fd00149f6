"""Start commands in a container, as the calling user and with the chosen GPUs."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from docker import DockerClient
from msgspec import structs

from envbuilder.core.archives import probe_archive, tar_of
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.files import write_atomically
from envbuilder.core.paths import cache_folder, project_root
from envbuilder.core.processes import within
from envbuilder.diagnosis import explain_failed_command
from envbuilder.diagnosis.gpu_refusals import explained_gpu_refusals
from envbuilder.engine.address import is_local
from envbuilder.engine.client import engine_errors
from envbuilder.engine.container_spec import HOME, ContainerSpec, Mount, container_user, home_key, mount_point
from envbuilder.engine.containers import Container, started
from envbuilder.engine.lifetime import temporary_container
from envbuilder.engine.terminal import has_terminal, relay
from envbuilder.environment.render.dockerfile import image_variables
from envbuilder.environment.start.consent import require_consent, require_consent_to_read
from envbuilder.environment.start.options import (
    anchored_volume,
    parse_access,
    parse_mount,
    parse_port,
    parse_variables,
    saved_settings,
)
from envbuilder.environment.start.process import ProcessStarter
from envbuilder.environment.start.starter import SHELL, Launch, Outcome, ProbeAnswer, Starter, StartOptions
from envbuilder.environment.start.surroundings import unshared_links, with_surroundings
from envbuilder.model import layout
from envbuilder.model.host import Host
from envbuilder.model.lock import Lock, lock_digest
from envbuilder.model.request import RunSettings
from envbuilder.probe.confine import mount_points
from envbuilder.resolve.targets import engine_host
from envbuilder.workspace import Workspace

if TYPE_CHECKING:
    from envbuilder.probe.config import Config

_PROBE, _PROBE_CONFIG, _PROBE_FOLDER = "/envbuilder-probe.pyz", "/envbuilder-probe.json", "/envbuilder-probe"
_USER_BASE = "PYTHONUSERBASE"


class ContainerStarter(Starter):
    """Starts containers of `image`. With a `folder`, the image is a bare base and that folder is mounted."""

    is_container = True

    def __init__(
        self, image: str, lock: Lock, workspace: Workspace, options: StartOptions, folder: Path | None = None
    ) -> None:
        super().__init__(lock, workspace, options)
        self._image, self._stack, self.sees_project = image, lock.stack, is_local()
        self._folder, self.prefix = folder, str(folder or layout.IMAGE_PREFIX)

    def run(self, given: RunSettings, launch: Launch) -> Outcome:
        local, progress = self.sees_project, self._workspace.progress
        self._check_reading([], "-run")
        settings = self._agreed_settings().joined_with(given)
        spec = self.spec_for_run(settings, tty=has_terminal() and not self._options.detach)
        spec = with_surroundings(spec, self._stack, self._workspace, settings.caches and local)
        spec = structs.replace(spec, env={_USER_BASE: self._folder_for_pip()} | spec.env)
        if local:
            progress.warn(list(unshared_links(spec)))
        else:
            progress.step(
                "The engine is remote: it does not see the project's folder, and --volume names its paths."
            )
        if self._folder:
            spec = _with_files_mounted(spec)
        with self._started(spec) as container:
            if spec.detach:
                return Outcome(0, container=container.id)
            progress.pause()
            ending = relay(container, terminal=spec.tty)
            if ending.status == 0 or ending.interrupted:
                return Outcome(ending.status, interrupted=ending.interrupted)
            if killed := container.out_of_memory():
                return Outcome(ending.status, (killed,))
        # The last output of an interactive shell does not say why the shell ended.
        findings = explain_failed_command(ending.last_output) if self._options.command else ()
        return Outcome(ending.status, findings, output=ending.last_output)

    def spec_for_run(self, settings: RunSettings, *, tty: bool) -> ContainerSpec:
        """Return the container for a user's command. On a remote engine it starts in the home folder."""
        gpus = self._gpus_for_run()
        if settings.publish and settings.network in ("host", "none"):
            raise InputError(
                f"--publish has no effect with --network {settings.network}.", "Drop --publish or --network."
            )
        mounts = [parse_mount(volume, local=self.sees_project) for volume in settings.volume]
        variables, workdir = parse_variables(["TERM", "COLORTERM"] if tty else []), HOME
        if self.sees_project:
            inside = mount_point(root := project_root())
            mounts.insert(0, Mount(str(root), str(inside)))
            variables |= self.own_code.mounted_variables(inside)
            workdir = str(inside / Path.cwd().relative_to(root))
        return ContainerSpec(
            image=self._image,
            command=tuple(self._options.command or SHELL),
            gpus=gpus,
            env=variables | parse_variables(settings.env),
            home=home_key(self._stack),
            workdir=workdir,
            mounts=tuple({mount.target: mount for mount in mounts}.values()),
            ports=tuple(map(parse_port, settings.publish)),
            network=settings.network,
            access=parse_access(settings.driver_capability, settings.infiniband, settings.ulimit),
            name=self._options.name,
            detach=self._options.detach,
            stdin=not self._options.detach,
            tty=tty,
        )

    def probe(self, config: "Config") -> Generator[str, None, None]:
        """Run the probe's stages with no network, and with the project mounted read-only."""
        root, home = project_root(), home_key(self._stack)
        copies = self.own_code.working_copies if config.project and self.sees_project else ()
        places = {(root / p).resolve(): Path(os.path.normpath(mount_point(root) / p)) for p in copies}
        config, mounts = _with_container_paths(config, places)
        code = [self.own_code.folder] if config.project and self.own_code.folder else []
        self._check_reading([*places, *code], "-smoke")
        if config.project and config.project.runs_unasked_code:
            home += "-smoke"  # the home folder of `run` may contain the user's results and logins
        spec = ContainerSpec(
            image=self._image,
            command=("python", _PROBE, f"@{_PROBE_CONFIG}"),
            gpus=None if config.device == "cpu" else self.chosen_gpus,
            env=self.own_code.project_variable(mount_point(root)),
            home=home,
            workdir=HOME,
            network="none",
            mounts=mounts,
            files={_PROBE: probe_archive(), _PROBE_CONFIG: config.to_json().encode()},
        )
        with self._started(spec) as container:
            yield from container.lines()
            container.wait()
            if killed := container.out_of_memory():
                raise UnavailableError.from_finding(killed)

    def query_probe(self, *arguments: str) -> ProbeAnswer:
        client = self._workspace.engine
        if self._folder:
            process = ProcessStarter(self._folder, self._lock, self._workspace, self._options)
            return process.query_probe(*arguments)
        with engine_errors():
            user, _ = container_user(client.api.info())
            return query_probe_in(client, self._image, [f"{self.prefix}/bin/python"], arguments, user=user)

    def _detect_host(self) -> Host:
        return engine_host()

    def _check_reading(self, mounted: Sequence[Path], suffix: str) -> None:
        """Ask before a managed environment shows the project any code from outside the project's folder.

        For an image, the user has asked for that code with `build`. A fresh clone has no such step.
        """
        if self._folder and self._lock and self.own_code.matches_project and not self._options.trust:
            copied = (project_root() / one.path for one in self._lock.local.packages if not one.editable)
            require_consent_to_read([*copied, *mounted], self._options.ask, suffix)

    def _folder_for_pip(self) -> str:
        """Return where `pip install` writes. Projects share the home volume, but must not share that folder.

        Its packages hide the locked ones, so each new lock starts with an empty folder too.
        """
        assert self._lock
        key = sha256(bytes(project_root()) + lock_digest(self._lock).encode()).hexdigest()
        return f"{HOME}/.local/envbuilder/{key[:16]}"

    def _agreed_settings(self) -> RunSettings:
        """Return `[run]` with the volumes of the editable packages, once the user has agreed to them."""
        saved, local = saved_settings(self._workspace), self.sees_project
        if local:
            saved = structs.replace(saved, volume=(*saved.volume, *self.own_code.outside_volumes()))
        if not self._options.trust:
            require_consent(saved, self._options.ask, local=local)
        return structs.replace(saved, volume=tuple(map(anchored_volume, saved.volume))) if local else saved

    @contextmanager
    def _started(self, spec: ContainerSpec) -> Iterator[Container]:
        """Yield a running container. The user's command and the probe's stages both start here."""
        spec = structs.replace(spec, labels={layout.PROJECT_LABEL: str(project_root())})
        if self._folder:
            spec = self._with_folder(spec)
        with explained_gpu_refusals(), started(self._workspace.engine, spec) as container:
            yield container

    def _with_folder(self, spec: ContainerSpec) -> ContainerSpec:
        """Return the container with the folder mounted, and with all that an image's Dockerfile would set."""
        own = {"ENVBUILDER_PREFIX": self.prefix, **image_variables(self._stack, self.prefix)}
        # A folder's `enter` sets these variables again, but in an image the user's values win. It also hides
        # the packages of `pip install --user`, which in a container are those of the home volume.
        restored = [f"{name}={value}" for name, value in spec.env.items() if name in own]
        unset = [] if "PYTHONNOUSERSITE" in spec.env else ["-u", "PYTHONNOUSERSITE"]
        for_tools = {"NVIDIA_DRIVER_CAPABILITIES": "compute,utility", "PIP_BREAK_SYSTEM_PACKAGES": "1"}
        if _USER_BASE in spec.env:  # as start.sh does for the command itself
            for_tools["PATH"] = f"/envbuilder-bin:{spec.env[_USER_BASE]}/bin:{own['PATH']}"
        mounts = [mount for mount in spec.mounts if mount.target != self.prefix]
        return structs.replace(
            spec,
            entrypoint=(f"{self.prefix}/{layout.ENTER}", "/usr/bin/env", *unset, *restored),
            image_env=own | for_tools,  # for `docker exec`, which skips the entry point
            mounts=(*mounts, Mount(self.prefix, self.prefix, read_only=True)),
            image_has_home=False,
        )


def _with_files_mounted(spec: ContainerSpec) -> ContainerSpec:
    """Return the container with its files mounted from the cache, which is quicker than copying them in."""
    mounts = {}
    for target, content in spec.files.items():
        if not (source := cache_folder("built") / f"{sha256(content).hexdigest()}.mounted").exists():
            write_atomically(source, content, executable=content.startswith(b"#!"))
        mounts[target] = Mount(str(source), target, read_only=True)
    mounts |= {mount.target: mount for mount in spec.mounts}
    return structs.replace(spec, files={}, mounts=tuple(mounts.values()))


def query_probe_in(
    client: DockerClient,
    image: str,
    pythons: Sequence[str],
    arguments: Sequence[str],
    *,
    user: str,
    seconds: float | None = None,
) -> ProbeAnswer:
    """Run a command of the probe with the first of `pythons` that works. Raise TimeoutError after `seconds`.

    The image may be untrusted, so its entry point is not run, and it gets no network, GPU or writable root.
    """
    script = " || ".join(f'{python} -I -B -S {_PROBE_FOLDER}/probe.pyz "$@"' for python in pythons)
    request = {
        "Image": image,
        "Entrypoint": ["/bin/sh", "-c", script, "sh"],
        "Cmd": list(arguments),
        "Volumes": {_PROBE_FOLDER: {}},  # the engine copies nothing into a read-only root
        "User": user,
        "WorkingDir": "/",
        "Env": ["NVIDIA_VISIBLE_DEVICES=void"],
        "Healthcheck": {"Test": ["NONE"]},
        "HostConfig": {
            "NetworkMode": "none",
            "ReadonlyRootfs": True,
            "CapDrop": ["ALL"],
            "CapAdd": ["DAC_OVERRIDE"],  # lets root read the folders of the image's other users
            "SecurityOpt": ["no-new-privileges"],
            "LogConfig": {"Type": "none"},
        },
    }
    with temporary_container(client, request) as container_id, ExitStack() as cleanup:
        client.api.put_archive(container_id, _PROBE_FOLDER, tar_of({"probe.pyz": probe_archive()}))
        container = Container(client, container_id, cleanup)
        client.api.start(container_id)
        return ProbeAnswer(*(within(seconds, container.read_all) if seconds else container.read_all()))


def _with_container_paths(config: "Config", copies: dict[Path, Path]) -> tuple["Config", tuple[Mount, ...]]:
    """Return the config with the container's paths, and the read-only mounts that provide those paths.

    `copies` maps the working copy of each editable package to its path in the container.
    """
    if not (project := config.project):
        return config, ()
    targets = {Path(project.folder): mount_point(Path(project.folder))} if project.folder else {}
    targets |= {path: place for path, place in copies.items() if not any(map(path.is_relative_to, targets))}
    for number, path in enumerate(map(Path, project.python_path)):
        if not any(map(path.is_relative_to, targets)):
            targets[path] = Path(f"/envbuilder-path-{number}")

    def inside(path: str) -> str:
        outside = next(filter(Path(path).is_relative_to, targets))
        return str(targets[outside] / Path(path).relative_to(outside))

    project = replace(
        project,
        folder=project.folder and inside(project.folder),
        python_path=list(map(inside, project.python_path)),
        statements=[replace(one, folders=list(map(inside, one.folders))) for one in project.statements],
    )
    # Before Docker 25, a disk that is mounted inside a read-only folder stays writable.
    disks = [point for point in mount_points() if any(folder in point.parents for folder in targets)]
    paths = map(str, [*targets, *filter(os.path.exists, disks)])
    return replace(config, project=project), tuple(
        Mount(path, inside(path), read_only=True) for path in paths
    )

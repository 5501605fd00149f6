"""The probe in a container: with GPUs, with no network, and with the project read-only."""

import os
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

from envbuilder.core.archives import PROBE_IN_CONTAINER, probe_archive
from envbuilder.core.errors import UnavailableError
from envbuilder.core.paths import project_root
from envbuilder.engine.address import is_local
from envbuilder.engine.container_spec import HOME, ContainerSpec, Mount, home_key, mount_point
from envbuilder.engine.containers import started
from envbuilder.model.environment import Image
from envbuilder.model.host import Host
from envbuilder.probe.config import Config
from envbuilder.probe.confine import mount_points
from envbuilder.project.own_code import project_variable, working_copies

_CONFIG = "/envbuilder-probe.json"


class ContainerLauncher:
    def __init__(self, image: Image, host: Host) -> None:
        """Run in `image`. `host` is the engine's machine, with only the GPUs to check."""
        self._image, self._host = image, host

    def lines(self, config: Config) -> Generator[str, None, None]:
        lock, root = self._image.lock, project_root()
        copies = working_copies(lock) if config.project and is_local() else []
        places = {(root / p).resolve(): Path(os.path.normpath(mount_point(root) / p)) for p in copies}
        config, mounts = _as_seen_inside(config, places)
        home = home_key(self._image.lock.stack)
        if config.project and config.project.runs_unasked_code:
            home += "-smoke"  # the home folder of `run` may hold the user's results and logins
        spec = ContainerSpec(
            image=self._image.name,
            command=("python", PROBE_IN_CONTAINER, f"@{_CONFIG}"),
            gpus=None if config.device == "cpu" else self._host,
            env=project_variable(lock, mount_point(root)),
            home=home,
            workdir=HOME,
            network="none",
            mounts=mounts,
            files={PROBE_IN_CONTAINER: probe_archive(), _CONFIG: config.to_json().encode()},
        )
        with started(spec) as container:
            yield from container.lines()
            container.wait()
            if killed := container.memory_finding():
                raise UnavailableError(killed.message, killed.fix, cause=killed.cause)


def _as_seen_inside(config: Config, copies: dict[Path, Path]) -> tuple[Config, tuple[Mount, ...]]:
    """Return the config with the container's paths, and the read-only mounts that give them.

    `copies` gives the place in the container of each editable package's working copy.
    """
    if not (project := config.project):
        return config, ()
    targets = {Path(project.folder): mount_point(Path(project.folder))} if project.folder else {}
    targets |= {path: place for path, place in copies.items() if not any(map(path.is_relative_to, targets))}
    for number, path in enumerate(map(Path, project.python_path)):
        if not any(map(path.is_relative_to, targets)):
            targets[path] = Path(f"/envbuilder-path-{number}")

    def inside(path: str) -> str:
        source = next(filter(Path(path).is_relative_to, targets))
        return str(targets[source] / Path(path).relative_to(source))

    project = replace(
        project,
        folder=project.folder and inside(project.folder),
        python_path=list(map(inside, project.python_path)),
        statements=[replace(one, folders=list(map(inside, one.folders))) for one in project.statements],
    )
    # Before Docker 25, a disk that is mounted inside a read-only folder stays writable.
    disks = [point for point in mount_points() if any(folder in point.parents for folder in targets)]
    sources = map(str, [*targets, *filter(os.path.exists, disks)])
    mounts = tuple(Mount(source, inside(source), read_only=True) for source in sources)
    return replace(config, project=project), mounts

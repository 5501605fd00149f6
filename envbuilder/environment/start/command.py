"""How a user's command is started in an image, and in a folder install. Neither needs the SDK."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.paths import project_root
from envbuilder.engine.container_spec import HOME, Access, ContainerSpec, Mount, home_key, mount_point
from envbuilder.environment.start.options import parse_mount, parse_port, parse_variables
from envbuilder.host.devices import select_devices
from envbuilder.host.driver_faults import driver_fault
from envbuilder.model import layout
from envbuilder.model.environment import Folder, Image
from envbuilder.model.host import Host, device_ids
from envbuilder.model.lock import Lock
from envbuilder.project.own_code import (
    import_folders,
    project_folder,
    project_variable,
    with_checks_of_here,
    working_copies,
)

_SHELL = ("bash",)


class RunOptions(Struct, frozen=True, kw_only=True):
    """The command line's words."""

    command: Sequence[str] = ()
    env: Sequence[str] = ()
    volumes: Sequence[str] = ()
    ports: Sequence[str] = ()
    network: str | None = None
    access: Access = Access()


def chosen_gpus(host: Host, devices: str | None) -> Host | None:
    """None where the command is to run on the CPU. A broken driver is never a reason for that."""
    if fault := driver_fault(host):
        fix = f"{fault.fix} To run without the GPU, pass --cpu."
        raise UnavailableError(fault.message, fix, cause=fault.cause, evidence=fault.evidence)
    chosen = select_devices(host, devices)
    return chosen if chosen.gpus else None


def container_spec(
    image: Image, options: RunOptions, gpus: Host | None, *, local: bool, tty: bool
) -> ContainerSpec:
    """A remote engine cannot see the project, so there the command starts at home."""
    if options.ports and options.network in ("host", "none"):
        raise InputError(f"--publish has no effect with --network {options.network}.", "Drop one of the two.")
    root = project_root()
    here = [Mount(str(root), str(mount_point(root)))] if local else []
    mounts = {
        mount.target: mount for mount in (*here, *(parse_mount(v, local=local) for v in options.volumes))
    }
    terminal = parse_variables(["TERM", "COLORTERM"] if tty else [])
    seen = [folder for folder in _import_folders(image.lock) if local and folder.is_relative_to(root)]
    own_packages = _python_path(mount_point(root) / folder.relative_to(root) for folder in seen)
    own_packages |= project_variable(image.lock, mount_point(root)) if local else {}
    return ContainerSpec(
        image=image.name,
        command=tuple(options.command or _SHELL),
        gpus=gpus,
        env={**terminal, **own_packages, **parse_variables(options.env)},
        home=home_key(image.lock.stack),
        workdir=str(mount_point(root) / Path.cwd().relative_to(root)) if local else HOME,
        mounts=tuple(mounts.values()),
        ports=tuple(map(parse_port, options.ports)),
        network=options.network,
        access=options.access,
        stdin=True,
        tty=tty,
    )


def folder_command(
    folder: Folder, options: RunOptions, gpus: Host | None, *, narrow: bool
) -> tuple[list[str], dict[str, str]]:
    """Arguments and variables. Without `narrow`, a scheduler's CUDA_VISIBLE_DEVICES stays as it is."""
    if options.volumes or options.ports or options.network:
        raise InputError(
            f"--volume, --publish and --network are for containers, and {folder.prefix} is a folder install.",
            "Drop them: the command sees this machine's files and network as they are.",
        )
    if options.access != Access():
        raise InputError(
            f"--driver-capability, --infiniband and --ulimit are for containers, and {folder.prefix} is a "
            "folder install.",
            "Drop them: the command has this machine's whole driver and devices, and your shell's limits.",
        )
    variables = {**os.environ, layout.DEVICE_VARIABLE: "gpu" if gpus else "cpu"}
    variables |= _python_path([*filter(None, [os.environ.get("PYTHONPATH")]), *_import_folders(folder.lock)])
    variables |= project_variable(folder.lock, project_root())
    if narrow:
        variables["CUDA_VISIBLE_DEVICES"] = ",".join(device_ids(gpus) if gpus else ())
    arguments = [str(folder.prefix / layout.ENTER), *(options.command or _SHELL)]
    return arguments, variables | parse_variables(options.env)


def working_copy_volumes(lock: Lock) -> tuple[str, ...]:
    """Return a volume for each editable package that lies outside the project's folder."""
    root = project_root()
    outside = (path for path in working_copies(lock) if path.split("/")[0] == "..")
    return tuple(
        f"{os.path.normpath(root / p)}:{os.path.normpath(mount_point(root) / p)}:ro" for p in outside
    )


def _import_folders(lock: Lock) -> list[Path]:
    """Return the folders that make the packages of the lock's project importable."""
    folder = project_folder(lock := with_checks_of_here(lock))
    return import_folders(lock, folder) if folder else []


def _python_path(folders: Iterable[Path | str]) -> dict[str, str]:
    joined = ":".join(map(str, folders))
    return {"PYTHONPATH": joined} if joined else {}

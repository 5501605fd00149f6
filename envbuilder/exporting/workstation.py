"""Compose and dev containers: a container much like that of `envbuilder run`, started by another tool."""

import os
import shlex
from pathlib import Path
from typing import Any

from envbuilder.core.errors import InputError
from envbuilder.core.paths import project_root
from envbuilder.engine.container_spec import HOME, HOSTNAME, SPARE_WORKDIR, Mount, Port, home_key
from envbuilder.environment.render.dockerfile import title_of
from envbuilder.exporting.files import as_json, as_yaml
from envbuilder.exporting.model import Export, ExportOptions
from envbuilder.exporting.saved_run import Sharing, read_sharing
from envbuilder.exporting.select import chosen_reference
from envbuilder.model import layout
from envbuilder.model.stack import with_prefix

SERVICE = "env"

# Compose ignores these once a compose.yaml is beside them.
_OTHER_COMPOSE_FILES = ("compose.yml", "docker-compose.yaml", "docker-compose.yml")

# On these the engine leaves the host name unresolvable, and distributed training looks it up.
_OWN_NETWORKS, _OWN_ADDRESS = ("host", "none"), f"{HOSTNAME}:127.0.0.1"


def export_compose(options: ExportOptions) -> Export:
    image = chosen_reference(options)
    home = f"home-{home_key(image.lock.stack)}"
    sharing, root = _sharing(options), project_root()
    mounts = {mount.target: mount for mount in (Mount(str(root), SPARE_WORKDIR), *sharing.mounts)}
    # A command's paths start where it was typed.
    start = Path(SPARE_WORKDIR, Path.cwd().relative_to(root) if options.command else "")
    values = device_variables(options) | sharing.values
    service: dict[str, Any] = {
        "image": image.name,
        "pull_policy": "missing" if image.pushed else "never",
        "command": [_uninterpolated(word) for word in options.command or ["bash"]],
        "stdin_open": not options.command,
        "tty": not options.command,
        "init": True,
        "user": image.user,
        "group_add": list(image.groups),
        "hostname": HOSTNAME,
        "shm_size": _shared_memory(),
        "environment": {name: _uninterpolated(value) for name, value in values.items()}
        | dict.fromkeys(sharing.passed),  # with no value, Compose passes the user's
        "working_dir": _uninterpolated(str(start)),
        "volumes": [
            *(_compose_mount(mount, options.out) for mount in mounts.values()),
            *([] if HOME in mounts else [{"type": "volume", "source": home, "target": HOME}]),
        ],
    }
    if not options.cpu:
        request = {"driver": "nvidia", "count": options.gpus or "all", "capabilities": ["gpu"]}
        service["deploy"] = {"resources": {"reservations": {"devices": [request]}}}
    if devices := options.access.devices:
        service["devices"] = [f"{path}:{path}" for path in devices]
    if limits := options.access.limits:
        service["ulimits"] = {limit.name: {"soft": limit.soft, "hard": limit.hard} for limit in limits}
    document: dict[str, Any] = {"services": {SERVICE: service}, "volumes": {home: {}}}
    if sharing.ports:
        service["ports"] = list(map(_port_option, sharing.ports))
    if sharing.network in _OWN_NETWORKS:
        service |= {"network_mode": sharing.network, "extra_hosts": [_OWN_ADDRESS]}
    elif sharing.network:
        document["networks"] = {"default": {"name": _uninterpolated(sharing.network), "external": True}}
    would_hide = any((options.out / other).exists() for other in _OTHER_COMPOSE_FILES)
    name = "compose.envbuilder.yaml" if would_hide else "compose.yaml"
    file = "" if options.out == Path() and not would_hide else f" -f {options.shell_path(name)}"
    return Export(
        files={name: as_yaml(image.lock.stack, document)},
        next_steps=[f"docker compose{file} run --rm{' --service-ports' if sharing.ports else ''} {SERVICE}"],
        needs_consent=True,
    )


def export_devcontainer(options: ExportOptions) -> Export:
    image = chosen_reference(options)
    stack = image.lock.stack
    # These tools replace the entry point, so what it would set is set here.
    variables = {**device_variables(options), "PYTHONPYCACHEPREFIX": f"{HOME}/.cache/envbuilder/bytecode"}
    for name, value in with_prefix(stack.cpu_env, layout.IMAGE_PREFIX).items() if options.cpu else ():
        variables[name] = value
        if "${" in value:
            raise InputError(
                f"The recipe's {name} holds `${{`, which devcontainer.json has no way to keep as text.",
                "Change that value in the recipe, or export `compose`.",
            )
    sharing = _sharing(options)
    variables |= sharing.values
    shared = _docker_options(sharing)
    if any("${" in text for text in (*shared, *sharing.values, *sharing.values.values())):
        raise InputError(
            "[run] in envbuilder.toml holds `${`, which devcontainer.json has no way to keep as text.",
            "Change that setting, or export `compose`.",
        )
    home = f"type=volume,source=envbuilder-dev-{os.getuid()}-{home_key(stack)},target={HOME}"
    document = {
        "name": title_of(stack),
        "image": image.name,
        "hostRequirements": {"gpu": not options.cpu},
        "runArgs": [
            # The requirement alone passes GPUs only where NVIDIA's runtime is registered by name.
            *([] if options.cpu else ["--gpus=all"]),
            f"--hostname={HOSTNAME}",
            f"--shm-size={_shared_memory()}",
            *(f"--group-add={group}" for group in image.groups),
            *(f"--device={path}" for path in options.access.devices),
            *(f"--ulimit={limit.name}={limit.soft}:{limit.hard}" for limit in options.access.limits),
            *shared,
        ],
        "init": True,
        "containerUser": image.user,
        "updateRemoteUserUID": False,
        "userEnvProbe": "none",  # Debian's login shell would reset PATH
        "containerEnv": {name: value for name, value in variables.items() if name not in sharing.passed},
        "mounts": [] if any(mount.target == HOME for mount in sharing.mounts) else [home],
        "customizations": {
            "vscode": {"settings": {"python.defaultInterpreterPath": f"{layout.IMAGE_PREFIX}/bin/python"}}
        },
    }
    if not image.pushed:
        # These tools pull an image that they do not find, and in a registry this name may be a stranger's.
        inspect = f"image inspect {shlex.quote(image.name)} >/dev/null"
        document["initializeCommand"] = f"docker {inspect} || podman {inspect}"
    return Export(
        files={"devcontainer.json": as_json(document)},
        next_steps=["devcontainer up --workspace-folder .  # or your editor's Reopen in Container"],
        needs_consent=True,
    )


def _sharing(options: ExportOptions) -> Sharing:
    sharing = read_sharing(options.run, on_this_machine=True)
    if sharing.ports and sharing.network in _OWN_NETWORKS:
        raise InputError(
            f"In envbuilder.toml, `publish` has no effect with the network {sharing.network}.",
            "Drop one of the two.",
        )
    return sharing


def _compose_mount(mount: Mount, out: Path) -> dict[str, object]:
    """Return a bind mount. A path in the project is relative, so that the project can be moved."""
    is_inside = Path(mount.source).is_relative_to(project_root())
    source = os.path.relpath(mount.source, out.resolve()) if is_inside else mount.source
    paths = {"source": _uninterpolated(source), "target": _uninterpolated(mount.target)}
    return {"type": "bind", **paths, **({"read_only": True} if mount.read_only else {})}


def _docker_options(sharing: Sharing) -> list[str]:
    """Return the options of `docker run` for all but the variables that have values."""
    return [
        *(f"--env={name}" for name in sharing.passed),
        *(f"--volume={one.source}:{one.target}{':ro' if one.read_only else ''}" for one in sharing.mounts),
        *(f"--publish={_port_option(port)}" for port in sharing.ports),
        *([f"--network={sharing.network}"] if sharing.network else []),
        *([f"--add-host={_OWN_ADDRESS}"] if sharing.network in _OWN_NETWORKS else []),
    ]


def _port_option(port: Port) -> str:
    address = f"[{port.address}]" if ":" in port.address else port.address
    return f"{address}:{port.outside}:{port.inside}/{port.protocol}"


def device_variables(options: ExportOptions) -> dict[str, str]:
    """Return the variables that choose the device. On the CPU they hide GPUs from NVIDIA's runtime."""
    return {layout.DEVICE_VARIABLE: options.device} | (
        {"NVIDIA_VISIBLE_DEVICES": "void"} if options.cpu else options.access.variables
    )


def _shared_memory() -> str:
    """Return half of this machine's memory, as `run` gives. It costs nothing until it is used."""
    return f"{max(1, os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') // 2**31)}g"


def _uninterpolated(text: str) -> str:
    return text.replace("$", "$$")

"""Export for Compose and dev containers, which start a container much like that of `envbuilder run`."""

import os
import shlex
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from envbuilder.core.errors import InputError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import project_root
from envbuilder.engine.container_spec import HOME, HOSTNAME, SPARE_WORKDIR, Mount, Port, home_key, mount_point
from envbuilder.environment.render.dockerfile import title_of
from envbuilder.environment.start.own_code import find_own_code, missing_code_warnings
from envbuilder.exporting.files import as_json, as_yaml
from envbuilder.exporting.options import Export, ExportOptions, chosen_reference
from envbuilder.exporting.sharing import Sharing, read_sharing
from envbuilder.model import layout
from envbuilder.model.lock import Lock
from envbuilder.model.request import RunSettings
from envbuilder.model.stack import with_prefix

SERVICE = "env"

# Compose ignores these files if there is a compose.yaml in the same folder.
_OTHER_COMPOSE_FILES = ("compose.yml", "docker-compose.yaml", "docker-compose.yml")

# On these networks the engine leaves the host name unresolvable, and distributed training looks it up.
_OWN_NETWORKS, _OWN_ADDRESS = ("host", "none"), f"{HOSTNAME}:127.0.0.1"

_DEV_WORKSPACE = "${containerWorkspaceFolder}"  # a dev container's tool replaces this by the project's path


def export_compose(options: ExportOptions) -> Export:
    image = chosen_reference(options)
    home = f"home-{home_key(image.lock.stack)}"
    sharing, settings, findings = _sharing(options, image.lock, SPARE_WORKDIR)
    root = project_root()
    mounts = {mount.target: mount for mount in (Mount(str(root), SPARE_WORKDIR), *sharing.mounts)}
    # A command starts in the folder where it was typed, so that its relative paths work.
    start = Path(SPARE_WORKDIR, Path.cwd().relative_to(root) if options.command else "")
    values = options.device_variables | sharing.values
    service: dict[str, Any] = {
        "image": image.name,
        "pull_policy": "missing" if image.pushed else "never",
        "command": [_escaped(word) for word in options.command or ["bash"]],
        "stdin_open": not options.command,
        "tty": not options.command,
        "init": True,
        "user": image.user,
        "group_add": list(image.groups),
        "hostname": HOSTNAME,
        "shm_size": _shared_memory(),
        "environment": {name: _escaped(value) for name, value in values.items()}
        | dict.fromkeys(sharing.passed),  # with no value, Compose passes the user's
        "working_dir": _escaped(str(start)),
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
        document["networks"] = {"default": {"name": _escaped(sharing.network), "external": True}}
    would_hide = any((options.out / other).exists() for other in _OTHER_COMPOSE_FILES)
    name = "compose.envbuilder.yaml" if would_hide else "compose.yaml"
    file = "" if options.out == Path() and not would_hide else f" -f {options.shell_path(name)}"
    return Export(
        files={name: as_yaml(image.lock.stack, document)},
        next_steps=[f"docker compose{file} run --rm{' --service-ports' if sharing.ports else ''} {SERVICE}"],
        findings=findings,
        needs_consent=settings,
    )


def export_devcontainer(options: ExportOptions) -> Export:
    image = chosen_reference(options)
    stack = image.lock.stack
    # Dev container tools replace the entry point, so its variables are set here.
    variables = {**options.device_variables, "PYTHONPYCACHEPREFIX": f"{HOME}/.cache/envbuilder/bytecode"}
    for name, value in with_prefix(stack.cpu_env, layout.IMAGE_PREFIX).items() if options.cpu else ():
        variables[name] = value
        if "${" in value:
            raise InputError(
                f"The recipe's {name} contains `${{`, which devcontainer.json cannot keep as text.",
                "Change that value in the recipe, or export `compose`.",
            )
    sharing, settings, findings = _sharing(options, image.lock, _DEV_WORKSPACE)
    variables |= sharing.values
    shared = _docker_options(sharing)
    values = (value.replace(_DEV_WORKSPACE, "") for value in sharing.values.values())
    if any("${" in text for text in (*shared, *sharing.values, *values, *settings.env)):
        raise InputError(
            "[run] in envbuilder.toml contains `${`, which devcontainer.json cannot keep as text.",
            "Change that setting, or export `compose`.",
        )
    home = f"type=volume,source=envbuilder-dev-{os.getuid()}-{home_key(stack)},target={HOME}"
    document = {
        "name": title_of(stack),
        "image": image.name,
        "hostRequirements": {"gpu": not options.cpu},
        "runArgs": [
            # Without this, `hostRequirements` passes GPUs only if Docker has a runtime named nvidia.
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
        # The tools would pull a missing image, and in a registry this name may be a stranger's image.
        inspect = f"image inspect {shlex.quote(image.name)} >/dev/null"
        document["initializeCommand"] = f"docker {inspect} || podman {inspect}"
    return Export(
        files={"devcontainer.json": as_json(document)},
        next_steps=["devcontainer up --workspace-folder .  # or your editor's Reopen in Container"],
        findings=findings,
        needs_consent=settings,
    )


def _sharing(
    options: ExportOptions, lock: Lock, mounted_at: str
) -> tuple[Sharing, RunSettings, tuple[Finding, ...]]:
    """Return what the container shares, the settings that need consent, and warnings.

    As in `run`, the project's own packages are importable. The tool mounts the project at `mounted_at`.
    """
    code, settings, inside = find_own_code(lock, options.workspace), options.saved, Path(mounted_at)
    if outside := code.outside_volumes():
        # A path such as ../lib needs the folders around the project, so the project is also at its own path.
        inside = mount_point(project_root())
        settings = replace(settings, volume=(*settings.volume, f".:{inside}", *outside))
    sharing = read_sharing(settings, on_this_machine=True)
    if sharing.ports and sharing.network in _OWN_NETWORKS:
        raise InputError(
            f"In envbuilder.toml, `publish` has no effect with the network {sharing.network}.",
            "Delete `publish` or `network` from [run].",
        )
    own = {
        name: value for name, value in code.mounted_variables(inside).items() if name not in sharing.passed
    }
    fix = "Export again in the folder of the project that the image was built for."
    findings = () if code.matches_project else missing_code_warnings(lock, fix)
    return replace(sharing, values=own | sharing.values), settings, findings


def _compose_mount(mount: Mount, out: Path) -> dict[str, object]:
    """Return a bind mount. A path in the project is relative, so that the project can be moved."""
    is_inside = Path(mount.source).is_relative_to(project_root())
    source = os.path.relpath(mount.source, out.resolve()) if is_inside else mount.source
    paths = {"source": _escaped(source), "target": _escaped(mount.target)}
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


def _shared_memory() -> str:
    """Return the size for /dev/shm: half of this machine's memory, as `run` allows."""
    return f"{max(1, os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') // 2**31)}g"


def _escaped(text: str) -> str:
    """Return the text in a form in which Compose substitutes no variables."""
    return text.replace("$", "$$")

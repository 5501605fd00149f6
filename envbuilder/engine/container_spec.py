"""Describe a container with a ContainerSpec, and turn that into the engine API's request to create it.

Citations: NVIDIA/cloud-native-docs `container-toolkit/docker-specialized.md` for the driver's capabilities;
moby/moby `oci/devices_linux.go`, which shows that a folder of devices passes every device in it.
"""

import getpass
import os
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from envbuilder.core.documents import to_plain
from envbuilder.engine.gpus import GpuRequest
from envbuilder.model import layout
from envbuilder.model.host import Host
from envbuilder.model.stack import Stack

HOME = "/home/envbuilder"
HOSTNAME = "envbuilder"  # fixed, because JIT caches are keyed by it
SPARE_WORKDIR = "/workspace"  # for a project that cannot be mounted at its own path
CAPABILITIES = ("graphics", "video", "display", "compat32")
UNLIMITED = -1

_CUDA_CAPABILITIES = ("compute", "utility")
_INFINIBAND = "/dev/infiniband"

# git refuses a repository of another owner ("dubious ownership"). A container sees only shared folders.
_TRUSTING_GIT = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"}

_SYSTEM_FOLDERS = ("bin", "boot", "dev", "etc", "lib", "lib64", "proc", "run", "sbin", "sys", "usr")
_IMAGE_FOLDERS = (layout.IMAGE_PREFIX, HOME, *(f"/{name}" for name in _SYSTEM_FOLDERS))


class Ulimit(Struct, frozen=True):
    name: str  # as Docker and prlimit spell it: `memlock`
    soft: int
    hard: int


class Access(Struct, frozen=True, kw_only=True):
    """What a container may use beyond CUDA: more of the driver, InfiniBand, and resource limits."""

    capabilities: tuple[str, ...] = ()
    infiniband: bool = False
    ulimits: tuple[Ulimit, ...] = ()

    @property
    def variables(self) -> dict[str, str]:
        """The variable that asks for the capabilities. It replaces the default, so it names CUDA's too."""
        names = ",".join(dict.fromkeys([*_CUDA_CAPABILITIES, *self.capabilities]))
        return {"NVIDIA_DRIVER_CAPABILITIES": names} if self.capabilities else {}

    @property
    def devices(self) -> tuple[str, ...]:
        return (_INFINIBAND,) if self.infiniband else ()

    @property
    def limits(self) -> tuple[Ulimit, ...]:
        """The limits to set. The later of two with one name wins. InfiniBand needs locked memory."""
        implied = [Ulimit("memlock", UNLIMITED, UNLIMITED)] if self.infiniband else []
        return tuple({limit.name: limit for limit in (*implied, *self.ulimits)}.values())


class Mount(Struct, frozen=True):
    source: str  # a path on the engine's machine
    target: str
    read_only: bool = False


class Port(Struct, frozen=True):
    address: str
    outside: int
    inside: int
    protocol: str


class ContainerSpec(Struct, frozen=True, kw_only=True):
    """Everything that envbuilder chooses about one container."""

    image: str
    command: tuple[str, ...]
    entrypoint: tuple[str, ...] | None = None  # in place of the image's
    image_env: dict[str, str] = {}  # variables that count as the image's, so that all others override them
    image_has_home: bool = True  # the image has a home folder that every user can write to
    name: str | None = None
    labels: dict[str, str] = {}
    detach: bool = False  # the container goes on without envbuilder, and stays when its command has ended
    gpus: Host | None = None  # the engine's machine with only the GPUs to pass, or None for the CPU
    env: dict[str, str] = {}
    home: str | None = None  # the key of a home folder that outlives the container
    workdir: str | None = None
    mounts: tuple[Mount, ...] = ()
    ports: tuple[Port, ...] = ()
    network: str | None = None
    access: Access = Access()
    files: dict[str, bytes] = {}  # files to copy in before the start, by absolute path
    stdin: bool = False
    tty: bool = False


def mount_point(folder: Path) -> Path:
    """Return where to mount a folder: at its own path, unless that would hide files of the image."""
    clashes = any(folder.is_relative_to(own) or Path(own).is_relative_to(folder) for own in _IMAGE_FOLDERS)
    return Path(SPARE_WORKDIR) if clashes else folder


def has_security_option(info: dict[str, Any], name: str) -> bool:
    return any(f"name={name}" in option.split(",") for option in info.get("SecurityOptions") or ())


def container_user(info: dict[str, Any]) -> tuple[str, list[str]]:
    """Return the `uid:gid` and extra groups with which the container's files belong to the caller."""
    if has_security_option(info, "rootless"):
        return "0:0", []  # such an engine maps root to the user who runs it
    return f"{os.getuid()}:{os.getgid()}", [str(group) for group in os.getgroups() if group != os.getgid()]


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # no passwd entry
        return f"user{os.getuid()}"


def home_key(stack: Stack) -> str:
    """Return the key of a stack's home volume. Adding a package keeps the key, and so the JIT cache."""
    shared = msgspec.structs.replace(stack, files={}, archs_assumed=False)
    identity = msgspec.json.encode(to_plain(shared), order="sorted")
    return f"{stack.framework}-{sha256(identity).hexdigest()[:12]}"


def creation_request(
    spec: ContainerSpec, gpu_request: GpuRequest, info: dict[str, Any], home: str | None
) -> dict[str, Any]:
    """Return the request that creates the container. `home` is the name of its home volume, if any."""
    user, groups = container_user(info)
    variables = {
        **spec.image_env,
        "HOME": HOME,
        "USER": user_name(),
        layout.DEVICE_VARIABLE: "gpu" if spec.gpus else "cpu",
        # The init process then signals the command's whole process group, as Ctrl-C on a terminal does.
        "TINI_KILL_PROCESS_GROUP": "1",
        **(_TRUSTING_GIT if spec.mounts else {}),
        **gpu_request.env,
        **spec.access.variables,
        **spec.env,
    }
    bindings: dict[str, list[dict[str, str]]] = {}
    for port in spec.ports:
        binding = {"HostIp": port.address, "HostPort": str(port.outside)}
        bindings.setdefault(f"{port.inside}/{port.protocol}", []).append(binding)
    mounts = [
        {"Type": "bind", "Source": mount.source, "Target": mount.target, "ReadOnly": mount.read_only}
        for mount in spec.mounts
    ]
    if home and all(mount.target != HOME for mount in spec.mounts):
        mounts.append({"Type": "volume", "Source": home, "Target": HOME, "ReadOnly": False})
    return {
        "Image": spec.image,
        **({"Entrypoint": list(spec.entrypoint)} if spec.entrypoint else {}),
        "Cmd": list(spec.command),
        "Labels": {layout.USER_LABEL: user_name(), layout.UID_LABEL: str(os.getuid()), **spec.labels},
        "Env": [f"{name}={value}" for name, value in variables.items()],
        "User": user,
        "Hostname": HOSTNAME,
        "WorkingDir": spec.workdir,
        "Tty": spec.tty,
        "OpenStdin": spec.stdin,
        "StdinOnce": spec.stdin,
        "ExposedPorts": {port: {} for port in bindings},
        "HostConfig": {
            "Init": True,
            "GroupAdd": groups,
            "Mounts": mounts,
            "Devices": [
                {"PathOnHost": path, "PathInContainer": path, "CgroupPermissions": "rwm"}
                for path in (*gpu_request.devices, *spec.access.devices)
            ],
            "Ulimits": [
                {"Name": limit.name, "Soft": limit.soft, "Hard": limit.hard} for limit in spec.access.limits
            ],
            "PortBindings": bindings,
            "NetworkMode": spec.network or "default",
            # On these networks the engine leaves the name unresolvable, and distributed training looks it up.
            "ExtraHosts": [f"{HOSTNAME}:127.0.0.1"] if spec.network in ("none", "host") else [],
            # Half of the memory is Linux's own default. Only what is used is allocated.
            "ShmSize": info["MemTotal"] // 2,
            # The engine's own default keeps the output for `docker logs`.
            "LogConfig": {"Type": "" if spec.detach or spec.name else "none"},
            # SELinux would block the GPU, and also the user's files unless they were relabelled for good.
            "SecurityOpt": ["label=disable"] if has_security_option(info, "selinux") else [],
            "UsernsMode": "host" if has_security_option(info, "userns") else "",
            **gpu_request.host_config,
        },
    }

"""`--env`, `--volume`, `--publish` and `--ulimit`, spelled as Docker spells them."""

import os
import posixpath
import re
from collections.abc import Iterable
from ipaddress import ip_address

from envbuilder.core.errors import InputError, did_you_mean
from envbuilder.core.paths import project_root, user_path
from envbuilder.engine.container_spec import CAPABILITIES, UNLIMITED, Access, Mount, Port, Ulimit

_PORT = re.compile(
    r"(?:(?P<address>[\d.]+|\[[\da-fA-F:.]+\]):(?=\d+:))?(?:(?P<outside>\d{1,5}):)?(?P<inside>\d{1,5})"
    r"(?:/(?P<protocol>tcp|udp))?",
    re.ASCII,
)
_ULIMIT = re.compile(r"(\w+)=(-1|unlimited|\d{1,18})(?::(-1|unlimited|\d{1,18}))?", re.ASCII)
_ULIMIT_NAMES = (
    *("core", "cpu", "data", "fsize", "locks", "memlock", "msgqueue", "nice"),
    *("nofile", "nproc", "rss", "rtprio", "rttime", "sigpending", "stack"),
)


def parse_variables(options: Iterable[str]) -> dict[str, str]:
    """NAME=VALUE, or NAME alone for the caller's value, if there is one."""
    variables = {}
    for option in options:
        name, has_value, value = option.partition("=")
        if not re.fullmatch(r"\S+", name):
            # The value is left out: it may be a secret.
            raise InputError(f"--env needs a variable's name, not {name!r}.", "Write NAME=VALUE, or NAME.")
        if has_value or name in os.environ:
            variables[name] = value if has_value else os.environ[name]
    return variables


def anchored_volume(option: str) -> str:
    """Return a volume of envbuilder.toml with an absolute source. A relative one starts at the project."""
    source, colon, rest = option.partition(":")
    if not source:
        return option
    path = os.path.normpath(project_root() / user_path(source))
    if ":" in path:  # it would be read as a separator
        path = os.path.relpath(path)
    return path + colon + rest


def parse_mount(option: str, *, local: bool, must_exist: bool = True) -> Mount:
    """PATH[:INSIDE][:ro|rw]. A path on a remote engine's machine cannot be checked from here."""
    parts = option.split(":")
    mode = parts.pop() if len(parts) > 1 and parts[-1] in ("ro", "rw") else "rw"
    if len(parts) > 2 or not all(parts):
        raise InputError(f"Cannot read --volume {option!r}.", "Write PATH, PATH:INSIDE or PATH:INSIDE:ro.")
    source = os.path.abspath(os.path.expanduser(parts[0])) if local else parts[0]  # noqa: PTH100, PTH111
    if local and must_exist and not os.path.lexists(source):
        raise InputError(f"--volume names {source}, which does not exist.", "Check the path, or create it.")
    target = posixpath.normpath(parts[1] if len(parts) == 2 else source)
    if not (source.startswith("/") and target.startswith("/") and target.strip("/")):
        raise InputError(
            f"--volume {option!r} needs an absolute path, and one below / inside the container.",
            "Write it as in /data/sets:/data.",
        )
    return Mount(source, target, read_only=mode == "ro")


def parse_port(option: str) -> Port:
    """[[ADDRESS:]OUTSIDE:]INSIDE[/udp]. With no address, only the engine's own machine can connect."""
    try:
        if match := _PORT.fullmatch(option):
            address = ip_address((match["address"] or "127.0.0.1").strip("[]"))
            outside, inside = int(match["outside"] or match["inside"]), int(match["inside"])
            if 0 < outside < 2**16 and 0 < inside < 2**16:
                return Port(str(address), outside, inside, match["protocol"] or "tcp")
    except ValueError:
        pass
    raise InputError(
        f"Cannot read --publish {option!r}.",
        "Write 8888, 8080:8888 or 0.0.0.0:8080:8888, with ports from 1 to 65535.",
    )


def parse_access(capabilities: Iterable[str], infiniband: bool, ulimits: Iterable[str]) -> Access:
    """Return what `--driver-capability`, `--infiniband` and `--ulimit` ask for."""
    names = [name.strip().lower() for option in capabilities for name in option.split(",")]
    for name in names:
        if name not in (*CAPABILITIES, "compute", "utility", "all"):
            raise InputError(
                f"The driver has no capability named {name!r}.",
                f"{did_you_mean(name, CAPABILITIES)}Choose graphics (EGL, OpenGL and Vulkan), video (NVDEC "
                "and NVENC), display, compat32 or all.",
            )
    return Access(
        capabilities=CAPABILITIES if "all" in names else tuple(names),
        infiniband=infiniband,
        ulimits=tuple(map(_parse_ulimit, ulimits)),
    )


def _parse_ulimit(option: str) -> Ulimit:
    """NAME=SOFT[:HARD], where -1 and `unlimited` are the same."""
    if not (match := _ULIMIT.fullmatch(option)):
        raise InputError(f"Cannot read --ulimit {option!r}.", "Write memlock=unlimited or nofile=1024:65536.")
    name, *values = match.groups(default=match[2])
    if name not in _ULIMIT_NAMES:
        raise InputError(
            f"There is no limit named {name!r}.",
            f"{did_you_mean(name, _ULIMIT_NAMES)}The limits are {', '.join(_ULIMIT_NAMES)}.",
        )
    soft, hard = (UNLIMITED if value == "unlimited" else int(value) for value in values)
    if hard != UNLIMITED and not 0 <= soft <= hard:
        raise InputError(f"--ulimit {option} has a soft limit above its hard one.", "Write NAME=SOFT:HARD.")
    return Ulimit(name, soft, hard)

"""Read the settings of `run`, from the command line or from `[run]`. They are spelled as in Docker."""

import json
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from ipaddress import ip_address

from msgspec.structs import replace

from envbuilder.core.credentials import TOKEN_PREFIX
from envbuilder.core.errors import InputError, did_you_mean
from envbuilder.core.files import read_text
from envbuilder.core.findings import Finding
from envbuilder.core.paths import project_root, user_path
from envbuilder.core.text import without_credentials
from envbuilder.engine.container_spec import CAPABILITIES, UNLIMITED, Access, Mount, Port, Ulimit
from envbuilder.model.request import RunSettings, option_name
from envbuilder.workspace import Workspace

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


def saved_settings(workspace: Workspace) -> RunSettings:
    """Return `[run]` of the project's envbuilder.toml."""
    return workspace.settings.run if workspace.settings else RunSettings()


def parse_variables(options: Iterable[str]) -> dict[str, str]:
    """Parse --env options: NAME=VALUE, or NAME alone to pass the caller's value if there is one."""
    variables = {}
    for option in options:
        name, has_value, value = option.partition("=")
        if not re.fullmatch(r"\S+", name):
            # The value is left out: it may be a secret.
            raise InputError(f"--env needs a variable's name, not {name!r}.", "Write NAME=VALUE, or NAME.")
        if has_value or name in os.environ:
            variables[name] = value if has_value else os.environ[name]
    return variables


def given_variables(files: Iterable[str], options: Iterable[str]) -> tuple[str, ...]:
    """Return the variables of --env-file and --env as NAME=VALUE. As in Docker, --env wins, then the last."""
    entries = [entry for file in files for entry in _read_env_file(file)]
    return tuple(f"{name}={value}" for name, value in parse_variables([*entries, *options]).items())


def _read_env_file(file: str) -> Iterator[str]:
    """Yield the entries of a file in Docker's format: NAME=VALUE or NAME on each line, and # comments."""
    for number, line in enumerate(read_text(user_path(file), "file of variables").split("\n"), 1):
        if not (entry := line.lstrip()) or entry.startswith("#"):
            continue
        if not re.fullmatch(r"[^\s=]+(=.*|\s*)", entry) or "\N{REPLACEMENT CHARACTER}" in entry:
            raise InputError(  # The line is left out: it may hold a secret.
                f"{file}, line {number}, is not NAME=VALUE or NAME in UTF-8.",
                "Write one variable on each line, with no `export` and no space before `=`.",
            )
        yield entry if "=" in entry else entry.rstrip()


def without_secrets(settings: RunSettings) -> tuple[RunSettings, tuple[Finding, ...]]:
    """Return the settings with only the name of each variable whose value looks secret, and a warning."""
    secret = {entry: entry.partition("=")[0] for entry in settings.env if _is_secret(entry)}
    if not secret:
        return settings, ()
    warning = Finding(
        "secret-left-out",
        "The values of these variables look secret, so only their names were written.",
        "Set each variable in your shell. Its value is passed on from there.",
        tuple(dict.fromkeys(secret.values())),
        "warning",
    )
    entries = dict.fromkeys(secret.get(entry, entry) for entry in settings.env)
    return replace(settings, env=tuple(entries)), (warning,)


def _is_secret(entry: str) -> bool:
    """Judge NAME=VALUE by whole words, since TOKENIZERS_PARALLELISM=false and MAX_TOKEN=512 are settings."""
    name, _, value = entry.partition("=")
    if value.lower() in ("", "0", "1", "true", "false", "yes", "no", "on", "off"):
        return False
    if without_credentials(value) != value or re.search(rf"\b({TOKEN_PREFIX})[\w-]*[A-Za-z0-9]{{16}}", value):
        return True
    if re.search(r"(?i)_(file|path|dir)$", name):
        return False
    if re.search(r"(?i)secret|passw(or)?d|passphrase|_(pass|pwd)$", name):
        return True
    is_named = re.search(r"(?i)(token|key|auth|credentials?|jwt|webhook(_url)?|_pat|_dsn)(_?\d+)?$", name)
    return bool(is_named) and not re.fullmatch(r"\d{1,6}|(~|\.{0,2})/.*\.\w+", value)


def anchored_volume(option: str) -> str:
    """Return a volume of envbuilder.toml with an absolute path. A relative path starts at the project."""
    source, colon, rest = option.partition(":")
    if not source:
        return option
    path = os.path.normpath(project_root() / user_path(source))
    if ":" in path:  # it would be read as a separator
        path = os.path.relpath(path)
    return path + colon + rest


def parse_mount(option: str, *, local: bool, must_exist: bool = True) -> Mount:
    """Parse --volume PATH[:INSIDE][:ro|rw]. A path on a remote engine's machine is not checked."""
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
            f"--volume {option!r} needs absolute paths, and the path inside the container cannot be /.",
            "Write it as in /data/sets:/data.",
        )
    return Mount(source, target, read_only=mode == "ro")


def parse_port(option: str) -> Port:
    """Parse --publish [[ADDRESS:]OUTSIDE:]INSIDE[/udp]. The default address is the loopback."""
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
    """Parse --ulimit NAME=SOFT[:HARD], where -1 and `unlimited` mean the same."""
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


def process_limits(settings: RunSettings) -> str | None:
    """Return the argument with which restricted.py applies `none` and `:ro` to a process, or None."""
    root = str(project_root())
    mounts = [parse_mount(anchored_volume(text), local=True, must_exist=False) for text in settings.volume]
    # A second, read-only view of the project leaves the project itself writable, as in a container.
    read_only = [one.source for one in mounts if one.read_only and (one.source != root or one.target == root)]
    if not read_only and settings.network != "none":
        return None
    writable = [root, *(one.source for one in mounts if not one.read_only)]
    return json.dumps({"network": settings.network != "none", "read_only": read_only, "writable": writable})


def needs_container(saved: RunSettings) -> RunSettings:
    """Return the settings that only a container can apply: renamed volumes and ports, and named networks."""
    mounts = {text: parse_mount(anchored_volume(text), local=True, must_exist=False) for text in saved.volume}
    ports = {text: parse_port(text) for text in saved.publish}
    return RunSettings(
        volume=tuple(text for text, one in mounts.items() if one.source != one.target),
        publish=tuple(text for text, port in ports.items() if port.outside != port.inside),
        network=None if saved.network in ("host", "bridge", "default", "none") else saved.network,
    )


def setting_lines(settings: RunSettings) -> tuple[str, ...]:
    """Return a line for each value that is set, such as `volume /data:ro`."""
    return tuple(
        option_name(field) + ("" if item is True else f" {item}")
        for field, value in settings.given().items()
        for item in (value if isinstance(value, tuple) else [value])
    )


def unapplied_warnings(lost: RunSettings, subject: str, fix: str) -> tuple[Finding, ...]:
    """Return a warning that `subject` cannot apply the settings in `lost`, or nothing if it has none."""
    lines = setting_lines(lost)
    message = f"{subject} cannot apply these settings of [run] in envbuilder.toml."
    return (Finding("not-reproduced", message, fix, lines, "warning"),) if lines else ()

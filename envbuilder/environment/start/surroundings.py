"""Share the user's certificates, proxies and model caches with the container of `run`."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.core.documents import load_table
from envbuilder.core.errors import EnvbuilderError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import home_dir, in_project, project_root
from envbuilder.engine.container_spec import ContainerSpec, Mount
from envbuilder.model import layout
from envbuilder.model.stack import Stack
from envbuilder.sources.download import certificate_bundle
from envbuilder.sources.settings import user_sources
from envbuilder.workspace import Workspace

_BUNDLE = "/envbuilder-certificates.pem"
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT")
_LOOPBACK = re.compile(r"(^|//|@)(localhost|127\.[0-9.]+|\[::1\])(:|/|$)")
_MAX_ENTRIES = 2000

_START = "/envbuilder-start"
_SCRIPTS = {_START: "start.sh", "/envbuilder-bin/uv": "uv.sh"}


class _Cache(Struct, frozen=True, forbid_unknown_fields=True):
    variable: str
    source: str
    default: str | None = None
    passed: tuple[str, ...] = ()


def with_surroundings(spec: ContainerSpec, stack: Stack, workspace: Workspace, caches: bool) -> ContainerSpec:
    """Add certificates, proxies, the scripts for pip and uv, and with `caches` the model caches.

    The user's own settings win.
    """
    scripts = Path(__file__).with_name("inside")
    files = {path: (scripts / name).read_bytes() for path, name in _SCRIPTS.items()}
    variables, warnings = {}, []
    try:
        sources = user_sources(needs_default_channel=False)
        files[_BUNDLE] = certificate_bundle(sources).read_bytes()
    except EnvbuilderError as error:
        fix = f"{error.finding.fix} Until then, the command lacks your certificates and proxies."
        warnings.append(replace(error.finding, fix=fix, severity="warning"))
    else:
        variables = dict.fromkeys(_BUNDLE_VARIABLES, _BUNDLE) | sources.proxies
        proxies = [address for name, address in sources.proxies.items() if name.lower() != "no_proxy"]
        if spec.network not in ("host", "none") and any(map(_LOOPBACK.search, proxies)):
            message = "Your proxy is on this machine's loopback, which the container cannot reach."
            warnings.append(Finding("network", message, "Pass --network host.", severity="warning"))
    mounts = {mount.target: mount for mount in spec.mounts}
    if caches:
        folders, passed = model_caches()
        for folder in folders.values():
            mounts.setdefault(folder, Mount(folder, folder))
        variables |= folders | {name: os.environ[name] for name in passed if name in os.environ}
    workspace.progress.warn(warnings)
    spec = replace(spec, command=(_START, str(stack.python), *spec.command))
    return replace(spec, env=variables | spec.env, files=files | spec.files, mounts=tuple(mounts.values()))


def model_caches() -> tuple[dict[str, str], list[str]]:
    """Return the folders that --caches shares, by variable, and the names of the variables that it passes."""
    caches = load_table(Path(__file__).with_name("caches.yaml"), tuple[_Cache, ...])
    folders = {cache.variable: folder for cache in caches if (folder := _cache_folder(cache))}
    return folders, [name for cache in caches for name in cache.passed]


def _cache_folder(cache: _Cache) -> str | None:
    """Return the cache's folder. It is created here, because the engine would create it as root."""
    usual = cache.default and Path(os.environ.get("XDG_CACHE_HOME") or home_dir() / ".cache", cache.default)
    if not (name := os.environ.get(cache.variable) or usual):
        return None
    folder = Path(name).expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return str(folder)


def unshared_links(spec: ContainerSpec) -> Iterator[Finding]:
    """Yield a warning for each link near the top of the project whose target the container lacks."""
    folders = [path for path in islice(in_project().iterdir(), _MAX_ENTRIES) if not path.name.startswith(".")]
    inner = (islice(path.glob("*"), _MAX_ENTRIES // 10) for path in folders[:200] if not path.is_symlink())
    links = (path for paths in (folders, *inner) for path in paths if path.is_symlink())
    shared = [project_root(), Path(layout.IMAGE_PREFIX), *(Path(mount.target) for mount in spec.mounts)]
    missing: dict[Path, Path] = {}
    for link in links:
        target = Path(os.path.normpath(link.absolute().parent / link.readlink()))
        if not any(map(target.is_relative_to, shared)) and os.path.exists(link):  # noqa: PTH110 (never raises)
            missing.setdefault(target, link)
    for target, link in islice(missing.items(), 3):
        yield Finding(
            "link-unshared",
            f"{link} is a link to {target}, which the container does not see.",
            f"To share it, pass --volume {shlex.quote(str(target))}, or add that to `volume` under [run] in "
            "envbuilder.toml.",
            severity="warning",
        )

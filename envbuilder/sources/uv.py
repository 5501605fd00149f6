"""Run uv with the user's package sources, logins, proxies and certificates."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from uv import find_uv_bin

from envbuilder.core.confined import build_variables, confined
from envbuilder.core.errors import InputError
from envbuilder.core.paths import cache_folder, home_dir
from envbuilder.core.text import redact
from envbuilder.sources.download import STALL_SECONDS, certificate_bundle, local_path
from envbuilder.sources.sources import Source, Sources
from envbuilder.sources.store import store_dir

# Found now, because it reads sysconfig, whose first use is not safe in two threads before Python 3.12.
_UV = find_uv_bin()

# uv's other variables change what it resolves, and a lock must not depend on the shell that made it.
_NETWORK_VARIABLES = re.compile(
    r"UV_(HTTP_|CONCURRENT_|CREDENTIALS_|KEYRING_|NATIVE_TLS|SYSTEM_CERTS|OFFLINE)"
)


# What uv, and a build that downloads its own tools, need to reach the network.
_NETWORK_SETTINGS = re.compile(
    r"SSL_(CERT_DIR|CLIENT_CERT)|(REQUESTS|CURL)_CA_BUNDLE|GIT_SSL_CAINFO"
    r"|PIP_(CERT|INDEX_URL|EXTRA_INDEX_URL|TRUSTED_HOST)"
)


def run_uv(
    subcommand: str,
    arguments: Sequence[str],
    sources: Sources | None,
    *,
    folder: Path | None = None,
    vendor: Source | None = None,
    timeout: float | None = None,
    runs_builds: bool = False,
    log: str = "",
) -> "subprocess.CompletedProcess[str]":
    """Run a subcommand of uv, such as "pip compile", and return its output.

    With a `folder`, uv runs there and takes its settings from the uv.toml in it. See `index_settings`.
    If it `runs_builds`, such as a setup.py, it is confined: it writes only to `folder` and to uv's cache.
    `log` says which parts of uv write their log to standard error, in the form of RUST_LOG.
    """
    settings = ["--config-file", str(folder / "uv.toml")] if folder else ["--no-config"]
    command = [_UV, *subcommand.split(), *settings, "--color", "never", "--python", sys.executable]
    command += arguments
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    with ExitStack() as stack:
        if runs_builds:
            assert folder and sources
            inherited = _variables_for_builds()
            cache_folder("uv").mkdir(parents=True, exist_ok=True)
            readable = (Path(command[0]), *_local_files(sources, vendor))
            command = stack.enter_context(
                confined(command, writable=(folder, cache_folder("uv")), readable=readable)
            )
        return subprocess.run(
            command,
            cwd=folder,
            env={"UV_HTTP_TIMEOUT": str(STALL_SECONDS)}
            | inherited
            | {name: value for name, value in os.environ.items() if _NETWORK_VARIABLES.match(name)}
            | (_variables(sources, vendor) if sources else {})
            | ({"RUST_LOG": log} if log else {}),
            input="",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )


def _variables_for_builds() -> dict[str, str]:
    """Return what a confined uv sees of the user's variables. It has another home, so logins are named."""
    variables = build_variables() | {n: v for n, v in os.environ.items() if _NETWORK_SETTINGS.fullmatch(n)}
    stored = Path(os.environ.get("XDG_DATA_HOME") or home_dir() / ".local/share", "uv/credentials")
    logins = {"NETRC": Path(os.environ.get("NETRC") or home_dir() / ".netrc"), "UV_CREDENTIALS_DIR": stored}
    return variables | {
        name: str(path.absolute()) for name, path in logins.items() if os.access(path, os.R_OK)
    }


def _local_files(sources: Sources, vendor: Source | None) -> Iterator[Path]:
    """Yield what uv reads on this machine: the store, and each index that is a folder."""
    yield store_dir()
    urls = [index.bare_url for index in (sources.index, *_named_indexes(sources, vendor).values()) if index]
    for url in (*urls, *([sources.routes.pages] if sources.routes else [])):
        if url.startswith("file:"):
            path = local_path(url).absolute()
            yield from (path, path.parent)  # an index usually links to files beside it


@cache
def default_index() -> Source:
    """Return uv's default index, which uv prints when it is asked to lock nothing."""
    arguments = ["-", "--offline", "--no-cache", "--emit-index-url", "--no-header"]
    return Source(run_uv("pip compile", arguments, None).stdout.split()[1])


def index_settings(sources: Sources, vendor: Source | None = None) -> str:
    """Return the indexes as the end of a uv.toml.

    The user's indexes are searched together, as pip does. With a project's indexes, the first that has a name
    wins. A cutoff date applies only to the default index, because few others say when a file was uploaded.
    An index that is not searched, such as the vendor's, is listed too, so that uv has its login.
    """

    def table(name: str, url: str, *, explicit: bool = False) -> str:
        fields = f"url = {json.dumps(url)}\nexplicit = {json.dumps(explicit)}\nexclude-newer = false\n"
        return f'[[index]]\nname = "{name}"\n{fields}'

    routes, named = sources.routes, _named_indexes(sources, vendor).items()
    if not routes:
        tables = [table(name, index.bare_url, explicit=name == "vendor") for name, index in named]
        return "".join(['index-strategy = "unsafe-best-match"\n', *tables])
    searched = (*(routes.servers[address] for address in routes.first), *sources.extra_indexes)
    tables = [
        table(name, index.bare_url, explicit=index not in searched)
        for name, index in named
        if not (routes.default and index == sources.index)
    ]
    return "".join(['index-strategy = "first-index"\n', table("tied", routes.pages), *tables])


def requirement_lines(requirements: Iterable[str]) -> str:
    """Return the text of a requirements file. Each entry is parsed, so that none can pass an option to uv."""
    lines = []
    for text in requirements:
        try:
            lines.append(f"{Requirement(text)}\n")
        except InvalidRequirement:
            raise InputError(
                f"{redact(text)!r} is not a Python requirement.", "Write it as NAME or NAME==VERSION."
            ) from None
    return "".join(lines)


def file_url(entry: dict[str, str], folder: Path = Path("/")) -> str:
    """Return the URL of a file that uv lists in a pylock.toml, which gives a local file by its path."""
    return entry.get("url") or (folder / entry["path"]).resolve().as_uri()


def _variables(sources: Sources, vendor: Source | None) -> dict[str, str]:
    """Return uv's variables for the sources. Logins go here, so that none is written to a file."""
    variables = sources.proxies | {
        "SSL_CERT_FILE": str(certificate_bundle(sources)),
        "UV_DEFAULT_INDEX": sources.index.url if sources.index else "",
        "UV_INSECURE_HOST": " ".join(sources.trusted_hosts),
        "UV_CACHE_DIR": str(cache_folder("uv")),
    }
    for name, index in _named_indexes(sources, vendor).items():
        if login := index.login:
            prefix = f"UV_INDEX_{name.upper()}"
            variables |= {f"{prefix}_USERNAME": login[0], f"{prefix}_PASSWORD": login[1]}
    return variables


def _named_indexes(sources: Sources, vendor: Source | None) -> dict[str, Source]:
    extras = {f"extra{number}": index for number, index in enumerate(sources.extra_indexes)}
    servers = sources.routes.servers.values() if sources.routes else ()
    own = {f"project{number}": index for number, index in enumerate(servers)}
    return own | extras | ({"vendor": vendor} if vendor else {})

"""Read the user's pip, uv, conda and apt settings."""

import configparser
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from envbuilder.core.documents import parse_yaml
from envbuilder.core.errors import InputError
from envbuilder.core.files import read_text
from envbuilder.core.paths import home_dir, in_project
from envbuilder.core.toml import tomllib
from envbuilder.sources.logins import login_from_variables, server_of, variable_name, with_login
from envbuilder.sources.sources import CHANNEL, Source, Sources, parse_source


def user_sources(*, needs_default_channel: bool = True) -> Sources:
    """Return the user's sources. Only rattler knows the default channel's address, and is slow to import."""
    try:
        return _read_settings(needs_default_channel)
    except (TypeError, AttributeError):
        raise InputError(
            "A setting in your uv.toml or .condarc has the wrong type.",
            "Correct it; uv or conda will name it.",
        ) from None


def _read_settings(needs_default_channel: bool) -> Sources:
    pip, uv, conda = _pip_settings(), _uv_settings(), _conda_settings()
    env = os.environ.get
    uv_indexes = [entry for entry in uv.get("index", ()) if "url" in entry and not entry.get("explicit")]
    index = (
        env("UV_DEFAULT_INDEX")
        or env("UV_INDEX_URL")
        or env("PIP_INDEX_URL")
        or next((entry["url"] for entry in uv_indexes if entry.get("default")), None)
        or uv.get("index-url")
        or pip.get("index-url")
    )
    extras = [
        *f"{env('UV_INDEX', '')} {env('UV_EXTRA_INDEX_URL', '')}".split(),
        *(entry["url"] for entry in uv_indexes if not entry.get("default")),
        *uv.get("extra-index-url", ()),
        *env("PIP_EXTRA_INDEX_URL", pip.get("extra-index-url", "")).split(),
    ]
    trusted = f"{env('UV_INSECURE_HOST', '')} {env('PIP_TRUSTED_HOST', pip.get('trusted-host', ''))}".split()
    bundles = [
        *map(env, ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "CONDA_SSL_VERIFY")),
        pip.get("cert"),
        conda.get("ssl_verify"),
    ]
    debian = env("ENVBUILDER_DEBIAN_MIRROR") or next(_apt_mirrors(), None)
    named = _named_indexes()
    channel = _conda_channel(conda) or (_default_channel() if needs_default_channel else None)
    sources = Sources(
        conda=parse_source(channel) if channel else Source(CHANNEL),
        index=parse_source(index) if index else None,
        extra_indexes=tuple(dict.fromkeys(map(parse_source, extras))),
        trusted_hosts=(*trusted, *uv.get("allow-insecure-host", ())),
        debian=parse_source(debian) if debian else None,
        certificate_files=tuple(path for path in bundles if isinstance(path, str) and Path(path).is_file()),
        proxies=_proxies(conda.get("proxy_servers")),
        logins=tuple(login_from_variables(name, source) for name, source in named.items()),
        index_names={name: server_of(source) for name, source in named.items()},
    )
    return replace(
        sources,
        index=sources.index and with_login(sources.index, sources),
        extra_indexes=tuple(with_login(source, sources) for source in sources.extra_indexes),
    )


def _named_indexes() -> dict[str, Source]:
    """Return the indexes that uv's settings name. The project's uv.toml cannot redefine a name."""
    variables = f"{os.environ.get('UV_INDEX', '')} {os.environ.get('UV_DEFAULT_INDEX', '')}"
    pairs = re.findall(r"(?<!\S)([\w.-]+)=(\w+://\S+)", variables)
    own_files = (os.environ.get("UV_CONFIG_FILE"), _config_home() / "uv/uv.toml", "/etc/uv/uv.toml")
    for _, text in _texts(*own_files, in_project("uv.toml")):
        rows = tomllib.loads(text).get("index", ())
        pairs += [(row["name"], row["url"]) for row in rows if "name" in row and "url" in row]
    named: dict[str, Source] = {}
    for name, address in pairs:
        with suppress(InputError):  # a relative path, which has no login
            named.setdefault(variable_name(name), parse_source(address))
    return named


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or home_dir() / ".config")


def _texts(*paths: Path | str | None) -> Iterator[tuple[str, str]]:
    for path in paths:
        if path and os.access(path, os.R_OK) and Path(path).is_file():
            yield str(path), read_text(Path(path), "settings file")


def _unreadable(path: str) -> InputError:
    # The parser's own message would quote a line, which may hold a password.
    return InputError(f"The settings file {path} is malformed.", f"Correct or remove {path}.")


def _pip_settings() -> dict[str, str]:
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return {}
    settings: dict[str, str] = {}
    user_files = (home_dir() / ".pip/pip.conf", _config_home() / "pip/pip.conf")
    for path, text in _texts(
        "/etc/xdg/pip/pip.conf", "/etc/pip.conf", *user_files, f"{sys.prefix}/pip.conf", chosen
    ):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(text)
        except configparser.Error:
            raise _unreadable(path) from None
        for section in filter(parser.has_section, ("global", "install")):
            settings |= {key.replace("_", "-"): value for key, value in parser.items(section)}
    return settings


def _uv_settings() -> dict[str, Any]:
    settings: dict[str, Any] = {}
    chosen = os.environ.get("UV_CONFIG_FILE")
    for path, text in _texts("/etc/uv/uv.toml", _config_home() / "uv/uv.toml", in_project("uv.toml"), chosen):
        try:
            data = tomllib.loads(text)
        except tomllib.TOMLDecodeError:
            raise _unreadable(path) from None
        settings |= data | data.get("pip", {})
    return settings


def _conda_settings() -> dict[str, Any]:
    settings: dict[str, Any] = {}
    user_files = (_config_home() / "conda/.condarc", home_dir() / ".conda/.condarc", home_dir() / ".condarc")
    chosen = map(os.environ.get, ("CONDARC", "MAMBARC"))
    for path, text in _texts("/etc/conda/.condarc", *user_files, home_dir() / ".mambarc", *chosen):
        data = parse_yaml(text, path) or {}
        if not isinstance(data, dict):
            raise _unreadable(path)
        settings |= data
    return settings


def _conda_channel(settings: dict[str, Any]) -> str | None:
    def entry(key: str) -> Any:
        table = settings.get(key)
        return table.get(CHANNEL) if isinstance(table, dict) else None

    if alias := os.environ.get("CONDA_CHANNEL_ALIAS") or os.environ.get("MAMBA_CHANNEL_ALIAS"):
        return f"{alias.rstrip('/')}/{CHANNEL}"
    for address in (*(entry("mirrored_channels") or ()), *settings.get("channels", ())):
        if "://" in address and CHANNEL in address.rstrip("/").rpartition("/")[2]:
            return os.path.expandvars(str(address))
    if alias := entry("custom_channels") or settings.get("channel_alias"):
        return os.path.expandvars(f"{alias.rstrip('/')}/{CHANNEL}")
    return None


def _default_channel() -> str:
    from rattler import Channel

    return Channel(CHANNEL).base_url


def _apt_mirrors() -> Iterator[str]:
    folder = Path("/etc/apt/sources.list.d")
    files = [Path("/etc/apt/sources.list"), *sorted(folder.glob("*.sources")), *sorted(folder.glob("*.list"))]
    for _, text in _texts(*files):
        yield from debian_mirrors(text)


def debian_mirrors(apt_sources: str) -> Iterator[str]:
    """Yield the Debian mirrors in an apt sources file of either format.

    Vendors' repositories end in /debian too, but have no -updates suite.
    """
    entries = re.findall(r"^deb +(?:\[.*?\] *)?(\S+) +(\S+)", apt_sources, re.MULTILINE)
    for stanza in re.split(r"\n\s*\n", apt_sources):
        fields = dict(re.findall(r"^(\w+): *(.*)", stanza, re.MULTILINE))
        if fields.get("Enabled") != "no":
            entries += [(uri, fields.get("Suites", "")) for uri in fields.get("URIs", "").split()]
    for uri, suites in entries:
        if re.fullmatch(r"https?://\S+/debian/?", uri) and re.search(r"-updates\b", suites):
            yield uri


def _proxies(conda_servers: object) -> dict[str, str]:
    servers = conda_servers if isinstance(conda_servers, dict) else {}
    proxies = {}
    for kind in ("http", "https", "all", "no"):
        name = f"{kind}_proxy"
        if value := os.environ.get(name) or os.environ.get(name.upper()) or servers.get(kind):
            proxies[name] = proxies[name.upper()] = value
    return proxies

"""Find the logins for the indexes that a project names. Each login is sent to one server only."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from msgspec.structs import replace

from envbuilder.core.documents import parse_toml
from envbuilder.core.errors import InputError
from envbuilder.core.files import read_text
from envbuilder.sources.sources import Source, Sources, parse_source

_ADDRESS_WITH_LOGIN = re.compile(r"""https?://[^\s/"'$@]{1,4096}@[^\s/"'$@]+""")
_FILES_WITH_NAMES = ("pyproject.toml", "Pipfile")
_VARIABLE_PREFIXES = ("UV_INDEX_", "POETRY_HTTP_BASIC_")


def login_from_variables(name: str, index: Source) -> Source:
    """Return the index with the login that uv's or Poetry's variables hold for this name, if they do."""
    for prefix in _VARIABLE_PREFIXES:
        stem = prefix + variable_name(name)
        user, password = (os.environ.get(f"{stem}_{part}", "") for part in ("USERNAME", "PASSWORD"))
        if name and (user or password):
            login = f"{quote(user, safe='')}:{quote(password, safe='')}"
            return Source(index.bare_url.replace("://", f"://{login}@", 1))
    return index


def with_project_logins(sources: Sources, files: Iterable[Path | str]) -> Sources:
    """Return the sources with the logins that are written in these files, or in their indexes' variables.

    A name belongs to the first server that has it, and the user's settings come first. So a cloned project
    cannot get the user's login by calling its own server by the name of one of theirs.
    """
    logins, servers = list(sources.logins), dict(sources.index_names)
    # A lock or a list may use an index whose name is defined in the pyproject.toml or Pipfile beside it.
    paths = {Path(file).with_name(name) for file in files for name in (Path(file).name, *_FILES_WITH_NAMES)}
    for path in sorted(filter(Path.is_file, paths), key=lambda path: (len(path.parts), path)):
        with suppress(InputError):  # the readers of the project report a damaged file
            text = read_text(path, "file")
            for address in dict.fromkeys(_ADDRESS_WITH_LOGIN.findall(text)):
                with suppress(InputError):
                    logins.append(parse_source(address))
            is_toml = path.suffix == ".toml" or path.name == "Pipfile"
            for name, index in _named_indexes(parse_toml(text, str(path)) if is_toml else {}):
                if servers.setdefault(variable_name(name), server_of(index)) == server_of(index):
                    logins.append(login_from_variables(name, index))
    return replace(sources, logins=tuple(logins))


def variable_name(name: str) -> str:
    """Return an index's name as it is spelled in the variables for its login."""
    return re.sub(r"[^A-Z0-9]", "_", name.upper())


def server_of(index: Source) -> str:
    parts = urlsplit(index.bare_url)
    return f"{parts.scheme}://{parts.netloc}"


def with_login(index: Source, sources: Sources) -> Source:
    """Return the index with a login that is known for its server. One for the same address comes first."""
    known = filter(None, (index, *sources.logins, sources.index, *sources.extra_indexes))
    same = [one for one in known if one.url != one.bare_url and server_of(one) == server_of(index)]
    if not (best := max(same, key=lambda one: one.bare_url == index.bare_url, default=None)):
        return index  # requests and uv read .netrc themselves
    return Source(urlsplit(index.url)._replace(netloc=urlsplit(best.url).netloc).geturl())


def _named_indexes(document: Mapping[str, Any]) -> Iterator[tuple[str, Source]]:
    for keys in ("index", "source", "tool.uv.index", "tool.poetry.source", "tool.pdm.source"):
        rows: Any = document
        for key in keys.split("."):
            rows = rows.get(key) if isinstance(rows, dict) else None
        for row in rows if isinstance(rows, list) else ():
            with suppress(InputError, KeyError, TypeError, AttributeError):
                yield str(row["name"]), parse_source(row["url"])

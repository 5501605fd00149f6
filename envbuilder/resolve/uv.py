"""Run `uv pip compile` with the user's sources, and explain its failures."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from uv import find_uv_bin

from envbuilder.core.errors import EnvbuilderError, InputError, UnsolvableError
from envbuilder.core.paths import cache_folder
from envbuilder.core.text import redact
from envbuilder.sources.download import STALL_SECONDS, certificate_bundle, network_error
from envbuilder.sources.sources import Source, Sources

_MISSING = re.compile(r"([\w.-]+) was not found in|no versions? of ([\w.-]+)")
_NO_EXTRA = re.compile(r"The package `([\w.-]+)[^`]*` does not have an extra")


class Outcome(NamedTuple):
    failure: str | None  # what uv said
    extras_lacking: set[str]  # the packages that were asked for an extra which they do not have


def environment(sources: Sources, vendor: Source | None) -> dict[str, str]:
    """Return uv's variables. Logins go here, so that none is written to a file."""
    ours = re.compile("UV_(.*(INDEX|LINKS)|EXCLUDE_NEWER)")
    variables = {name: value for name, value in os.environ.items() if not ours.match(name)}
    for name, index in _named_indexes(sources, vendor).items():
        if login := index.login:
            prefix = f"UV_INDEX_{name.upper()}"
            variables |= {f"{prefix}_USERNAME": login[0], f"{prefix}_PASSWORD": login[1]}
    return {
        **variables,
        **sources.proxies,
        "SSL_CERT_FILE": str(certificate_bundle(sources)),
        "UV_DEFAULT_INDEX": sources.index.url if sources.index else "",
        "UV_INSECURE_HOST": " ".join(sources.trusted_hosts),
        "UV_CACHE_DIR": str(cache_folder("uv")),
        "UV_HTTP_TIMEOUT": os.environ.get("UV_HTTP_TIMEOUT", str(STALL_SECONDS)),
    }


def _named_indexes(sources: Sources, vendor: Source | None) -> dict[str, Source]:
    extras = {f"extra{number}": index for number, index in enumerate(sources.extra_indexes)}
    servers = sources.routes.servers.values() if sources.routes else ()
    own = {f"project{number}": index for number, index in enumerate(servers)}
    return own | extras | ({"vendor": vendor} if vendor else {})


def index_settings(sources: Sources) -> str:
    """Return the indexes for uv.toml. No date holds any but the default: few say when a file was uploaded.

    The user's indexes are searched together, as pip does. With a project's, the first that has a name wins.
    """

    def table(name: str, url: str, *, explicit: bool = False) -> str:
        fields = f"url = {json.dumps(url)}\nexplicit = {json.dumps(explicit)}\nexclude-newer = false\n"
        return f'[[index]]\nname = "{name}"\n{fields}'

    routes, named = sources.routes, _named_indexes(sources, None).items()
    if not routes:
        tables = [table(name, index.bare_url) for name, index in named]
        return "".join(['index-strategy = "unsafe-best-match"\n', *tables])
    searched = (*(routes.servers[address] for address in routes.first), *sources.extra_indexes)
    tables = [  # one that is not searched is listed for its login
        table(name, index.bare_url, explicit=index not in searched)
        for name, index in named
        if not (routes.default and index == sources.index)
    ]
    return "".join(['index-strategy = "first-index"\n', table("tied", routes.pages), *tables])


def vendor_project(vendor: Source, packages: Iterable[str]) -> str:
    """Return a pyproject.toml that takes these packages, and no other, from a vendor's index."""
    names = sorted(packages)
    return (
        f'[project]\nname = "the-recipe"\nversion = "0"\ndependencies = {json.dumps(names)}\n'
        f'[[tool.uv.index]]\nname = "vendor"\nurl = {json.dumps(vendor.bare_url)}\nexplicit = true\n'
        "[tool.uv.sources]\n" + "".join(f'"{name}" = {{index = "vendor"}}\n' for name in names)
    )


def compile_in(folder: Path, arguments: Iterable[str], variables: dict[str, str]) -> Outcome:
    """Resolve into the folder's pylock.toml, by its uv.toml."""
    command = [
        *(find_uv_bin(), "pip", "compile", *arguments, "--python", sys.executable),
        *("--output-file", "pylock.toml", "--config-file", "uv.toml", "--color", "never"),
    ]
    result = subprocess.run(
        command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if not result.returncode:
        return Outcome(None, set(_NO_EXTRA.findall(result.stderr)))
    error = re.search(r"^error:.*", result.stderr, re.MULTILINE | re.DOTALL)  # warnings come before it
    return Outcome(error[0] if error else result.stderr, set())


def requirement_lines(requirements: Iterable[str]) -> str:
    """Return a requirements file. Each entry is parsed first, so that none can pass an option to uv."""
    lines = []
    for text in requirements:
        try:
            lines.append(f"{Requirement(text)}\n")
        except InvalidRequirement:
            raise InputError(
                f"{redact(text)!r} is not a Python requirement.", "Write it as NAME or NAME==VERSION."
            ) from None
    return "".join(lines)


def missing_packages(failure: str) -> set[str]:
    """Return the packages of which uv found no version that fits, or none at all."""
    return set(map("".join, _MISSING.findall(" ".join(failure.split()))))


def explain_failure(output: str) -> EnvbuilderError:
    lines = redact(output).strip().splitlines()
    flowed = " ".join(output.split())
    unreachable = re.search(
        r"Failed to (fetch|download(?! and build))|could not be queried|40[13] (Forbidden|Unauth)", flowed
    )
    if "No solution found" in flowed and not unreachable:
        # uv takes all that it is given for the user's, and some of it is the recipe's.
        neutral = (
            line.replace("you require", "the environment needs").replace("your requirements", "these")
            for line in lines
            if "exclude-newer" not in line
        )
        absent = ", ".join(sorted({name for name, _ in _MISSING.findall(flowed) if name}))
        return UnsolvableError(
            "No set of Python packages satisfies these requirements.",
            f"Your indexes have no {absent}. Check the spelling, or add the index that has it."
            if absent
            else "Loosen the project's pins that it names.",
            evidence=list(filter(None, neutral))[:20],
        )
    if (
        re.search("Failed to (download and )?build", flowed)
        and not unreachable
        and "Hash mismatch" not in flowed
    ):
        return UnsolvableError(
            "An sdist's build backend failed while listing its requirements.",
            "Pin a version that has a wheel, or take the package from conda-forge with --with-conda.",
            evidence=[*lines[:2], *lines[2:][-10:]],
        )
    return network_error("the Python packages' metadata", output)

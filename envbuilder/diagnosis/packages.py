"""The Python packages that a log lists, and the one that a message is about."""

import re
from functools import cache

from msgspec import Struct
from packaging.utils import canonicalize_name

from envbuilder.compat.extensions import extensions
from envbuilder.compat.frameworks import declaring_packages, log_traits
from envbuilder.diagnosis.patterns import Match, Text

TRACEBACK_BYTES = 1500  # how far before a message its package is looked for

# As in pip list, pip freeze, pip show, conda list and "Successfully installed".
_LISTING = re.compile(
    rb"(?<![\w./\\-])(?P<name>[A-Za-z][\w-]{1,40}?)(?:\s+Version:\s+|[ \t]{1,80}|==|-|: )"
    rb"(?P<version>\d{1,4}\.\d{1,4}\.\d[\w.+]{0,60})(?<!\.)"
)
_FOLDER = re.compile(r"-packages[/\\]+([a-z]\w*)", re.ASCII)
_MODULE_FILE = re.compile(r"(?<!\S)(\S+\.so): undefined")


class Listed(Struct, frozen=True):
    version: str
    line: str


def listed_packages(text: Text, set_aside: list[Match]) -> dict[str, Listed]:
    """Return the first version stated for each package. Words in `set_aside` state none."""
    packages: dict[str, Listed] = {}
    for found in _LISTING.finditer(text.data):
        match = Match(*found.span(), {})
        name = canonicalize_name(found["name"].decode())
        if name not in packages and not any(map(match.overlaps, set_aside)):
            packages[name] = Listed(found["version"].decode(), text.quote(match))
    return packages


def package_at(text: Text, match: Match) -> str | None:
    """Return the compiled package that a message is about: the one in its line, or else in its traceback."""
    line_start = text.data.rfind(b"\n", 0, match.start) + 1
    window = max(match.start - TRACEBACK_BYTES, 0)
    line, above = (
        text.data[start : match.end].decode(errors="ignore").lower()
        for start in (max(line_start, window), window)
    )
    if files := _MODULE_FILE.findall(line):
        return _known_package(files[-1]) or next(iter(_FOLDER.findall(files[-1])), None)
    own = tuple(module for row in log_traits() for module in row.modules)
    callers = [folder for folder in _FOLDER.findall(above) if folder not in own]
    return _known_package(line) or _known_package(callers[-1] if callers else above)


def _known_package(words: str) -> str | None:
    """Return the last package that the words name, of those in the table of compiled ones."""
    names = _packages_by_module()
    longest_first = "|".join(sorted(names, key=len, reverse=True))
    modules = re.findall(f"(?<![a-z])(?:lib)?({longest_first})(?![a-z])", words)
    return names[modules[-1]] if modules else None


@cache
def _packages_by_module() -> dict[str, str]:
    return {name: name for name in declaring_packages()} | {
        module.lower(): name if (name := canonicalize_name(module)) in row.names else row.names[0]
        for row in extensions()
        for module in row.modules
    }

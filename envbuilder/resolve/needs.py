"""Read from uv's log what each release requires. uv's other outputs do not give the version ranges.

The result explains a lock, for `list`. Which packages are installed never depends on reading it in full.
"""

import re
from collections.abc import Collection

LOG = "uv_resolver::resolver=debug"

_NAME = r"([\w.-]+)(?:\[[^\]]*\])?(?:\{[^}]*\})?"  # with any extra and any marker
_EDGE = re.compile(rf"(?m)^DEBUG Adding transitive dependency for {_NAME}==(\S+): {_NAME}(.*)$")


Needs = set[tuple[str, str]]  # each a package's name, and a range as uv writes it


def needs_in_log(stderr: str, constrained: Collection[str]) -> dict[tuple[str, str], Needs]:
    """Return the requirements of each release, by its name and version.

    uv logs our constraint on a package as one more requirement, after the real one.
    """
    needs: dict[tuple[str, str], Needs] = {}
    for parent, version, name, versions in _EDGE.findall(stderr):
        own = needs.setdefault((parent, version), set())
        if name != parent and not (name in constrained and any(name == known for known, _ in own)):
            own.add((name, versions.strip()))
    return needs


def without_log(stderr: str) -> str:
    return re.sub(r"(?m)^(DEBUG|INFO|WARN) .*\n", "", stderr)


def specifiers(versions: str) -> list[str]:
    """Return a specifier for each part of a range in uv's log, where `1.2+` comes just after 1.2."""
    parts = [part.strip().strip("*").replace(" ", "") for part in versions.split("|")]
    for pattern, plain in (
        (r">=([\w.!]+),<\1\+", r"==\1"),
        (r"<=?([\w.!]+)\+", r"<=\1"),
        (r">=?([\w.!]+)\+", r">\1"),
    ):
        parts = [re.sub(rf"{pattern}(?!\w)", plain, part) for part in parts]
    return [re.sub(r"(<[\w.!]+)\.dev0", r"\1", part) for part in parts]


def upper_limit(versions: str) -> str:
    """Return the upper end of such a range as a specifier, or "" if it has none."""
    end = re.search(r"(<=?|==)[\w.!+*]+$", specifiers(versions)[-1])
    return end[0] if end else ""

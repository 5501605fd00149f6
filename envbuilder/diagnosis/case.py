"""The case to diagnose: a log's facts, the known messages in it, and the package that each is about."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Set
from functools import cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from envbuilder.compat.extensions import extensions, find_extension
from envbuilder.compat.frameworks import declaring_packages, log_traits
from envbuilder.core.findings import Finding
from envbuilder.diagnosis.catalog import ChangeKind, Signature, all_patterns, signatures
from envbuilder.diagnosis.facts import LogFacts
from envbuilder.diagnosis.failure import Failure
from envbuilder.diagnosis.patterns import Match, Text

MAX_QUOTES = 2

TRACEBACK_BYTES = 1500  # how far before a message its package is looked for
_FOLDER = re.compile(r"-packages[/\\]+([a-z]\w*)", re.ASCII)
_MODULE_FILE = re.compile(r"(?<!\S)(\S+\.so): undefined")


class SignatureMatch(Struct, frozen=True):
    """A known message that was found in the log, with its values filled in."""

    signature: Signature
    says: str
    fix: str
    quotes: tuple[str, ...]
    first: Match

    def applies_given(self, tags: Set[str]) -> bool:
        return tags >= set(self.signature.needs) and tags.isdisjoint(self.signature.unless)


class Case(Struct, frozen=True):
    """A log, with what is known about it. `about` narrows the case to one message."""

    text: Text
    facts: LogFacts
    tags: frozenset[str]  # the names and tags of the log's signatures
    captured: dict[str, str] = {}  # the values in the message that the case is narrowed to
    package: str | None = None  # the package that this message is about

    def about(self, match: SignatureMatch | None) -> "Case":
        """Return the case with the values that one message captured, and the package that it is about."""
        if match is None:
            return self
        package = package_at(self.text, match.first)
        if package is None and "library" in match.first.values:  # the loader does not name the caller
            package = self._only_extension()
        return replace(self, captured=match.first.values, package=package)

    def _only_extension(self) -> str | None:
        listed = list(filter(find_extension, self.facts.packages))
        return listed[0] if len(listed) == 1 else None


Confidence = Literal["certain", "likely", "possible"]


class RatedFinding(Finding, frozen=True):
    confidence: Confidence = "possible"


class Diagnosis(Struct, frozen=True):
    facts: LogFacts
    findings: tuple[RatedFinding, ...]  # likeliest first
    notes: tuple[str, ...]
    case: Case
    unexplained: tuple[str, ...]  # the lines that show a failure for which no cause is known
    failure: Failure | None = None  # if its shape gave the first finding


def match_signatures(text: Text) -> list[SignatureMatch]:
    """Return the known messages in the text. Text that a masking signature matches counts for no other."""
    matched = [(row, list(text.find(row.match))) for row in signatures()]
    masks = [match for row, matches in matched if row.masks for match in matches]
    found = []
    for row, matches in matched:
        unmasked = [match for match in matches if row.masks or not any(map(match.overlaps, masks))]
        if unmasked:
            found.append(_describe(row, unmasked, text))
    return found


def changes_in(log: str) -> list[tuple[ChangeKind, str, str]]:
    """Return the kind, the value and the reason of each change that a known message in the log calls for."""
    matches = match_signatures(Text(log, all_patterns()))
    tags = names_and_tags(matches)
    return [
        (kind, value.format_map(match.first.values), match.says.rstrip("."))
        for match in matches
        if match.applies_given(tags)
        for change in match.signature.changes
        for kind, value in change.items()
    ]


def names_and_tags(found: Iterable[SignatureMatch]) -> set[str]:
    return {word for match in found for word in (match.signature.name, *match.signature.tags)}


def _describe(row: Signature, matches: list[Match], text: Text) -> SignatureMatch:
    values = defaultdict(lambda: "?", matches[0].values)
    # The same message, printed again with another time or rank, is no further evidence.
    distinct = {text.data[match.start : match.end]: match for match in reversed(matches)}
    first = sorted(distinct.values(), key=lambda match: match.start)[:MAX_QUOTES]
    quotes: list[str] = []
    for match in first:
        if not any(text.data[match.start : match.end] in quote.encode() for quote in quotes):
            quotes.append(text.quote(match))
    says, fix = row.says.format_map(values), row.fix.format_map(values) or _fix_from_changes(row)
    return SignatureMatch(row, says, fix, tuple(quotes), matches[0])


def _fix_from_changes(row: Signature) -> str:
    templates = {
        "with": "run `pip install {quoted}`",
        "with-conda": "run `conda install -c conda-forge {quoted}`",
        "build-with": "run `pip install {each}`, and then install the package with `--no-build-isolation`",
        "env": "set {value}",
        "python": "use Python {value}",
    }
    ways = ", or ".join(
        templates[kind].format(value=value, quoted=shlex.quote(value), each=shlex.join(value.split()))
        for change in row.changes
        for kind, value in change.items()
    )
    return ways and f"{ways[0].upper()}{ways[1:]}."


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
    """Return the last compiled package of the tables that the text names."""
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

"""Which signatures a log holds."""

from collections import defaultdict
from collections.abc import Iterable, Set

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.compat.extensions import find_extension
from envbuilder.diagnosis.catalog import Signature, signatures
from envbuilder.diagnosis.facts import LogFacts
from envbuilder.diagnosis.packages import package_at
from envbuilder.diagnosis.patterns import Match, Text

MAX_QUOTES = 2


class SignatureMatch(Struct, frozen=True):
    signature: Signature
    says: str
    fix: str
    quotes: tuple[str, ...]
    first: Match

    def applies_given(self, tags: Set[str]) -> bool:
        return tags >= set(self.signature.needs) and tags.isdisjoint(self.signature.unless)


def match_signatures(text: Text) -> list[SignatureMatch]:
    """Return the signatures in the text. Words that a masking signature matches count for no other."""
    matched = [(row, list(text.find(row.match))) for row in signatures()]
    masks = [match for row, matches in matched if row.masks for match in matches]
    found = []
    for row, matches in matched:
        unmasked = [match for match in matches if row.masks or not any(map(match.overlaps, masks))]
        if unmasked:
            found.append(_describe(row, unmasked, text))
    return found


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
    says, fix = row.says.format_map(values), row.fix.format_map(values)
    return SignatureMatch(row, says, fix, tuple(quotes), matches[0])


class Case(Struct, frozen=True):
    text: Text
    facts: LogFacts
    tags: frozenset[str]  # the names and tags of the log's signatures
    captured: dict[str, str] = {}  # by the message in question
    package: str | None = None  # that the message is about

    def about(self, match: SignatureMatch | None) -> "Case":
        """Return the case as it bears on one message."""
        if match is None:
            return self
        package = package_at(self.text, match.first)
        if package is None and "library" in match.first.values:  # the loader does not say who asked for it
            package = self._only_extension()
        return replace(self, captured=match.first.values, package=package)

    def _only_extension(self) -> str | None:
        listed = list(filter(find_extension, self.facts.packages))
        return listed[0] if len(listed) == 1 else None

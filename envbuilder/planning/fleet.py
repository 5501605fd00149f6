"""Split a fleet that no single build runs on into the fewest groups, and name the hosts that conflict."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import count
from operator import or_

from msgspec import Struct
from msgspec.structs import asdict, replace

from envbuilder.compat.hardware import Target
from envbuilder.core.findings import Finding
from envbuilder.model.platform import X86_64
from envbuilder.planning.apply_rules import is_possible
from envbuilder.planning.builds import builds_of
from envbuilder.planning.constraints import Constraints
from envbuilder.planning.plan import Plan
from envbuilder.planning.planner import hosts_by_kind, make_plan, wanted_builds
from envbuilder.planning.recipes import Recipe
from envbuilder.planning.refusal import Refusal

_NAMES_SHOWN = 5

Kinds = frozenset[int]  # kinds of host, by number


class Group(Struct, frozen=True):
    hosts: tuple[Target, ...]
    answer: Plan | Refusal  # a refusal if no build runs on these hosts, even without the others


class FleetRefusal(Refusal, frozen=True, kw_only=True):
    groups: tuple[Group, ...]


def split_fleet(
    recipe: Recipe, targets: Iterable[Target], constraints: Constraints, refusal: Refusal
) -> FleetRefusal:
    """Return the refusal with the hosts in groups, and a plan for each group."""
    kinds = hosts_by_kind(targets)
    listed = list(builds_of(recipe, {hosts[0].machine for hosts in kinds}))
    builds = sorted(wanted_builds(listed, constraints), key=lambda build: build.version, reverse=True)
    coverages = _largest(
        frozenset(number for number, hosts in enumerate(kinds) if is_possible(build, hosts[:1], constraints))
        for build in builds
    )
    served: Kinds = reduce(or_, coverages)

    def hosts_of(numbers: Iterable[int]) -> tuple[Target, ...]:
        return tuple(host for number in sorted(numbers) for host in kinds[number])

    parts = fewest_groups(served, coverages)
    unserved = [[number] for number in range(len(kinds)) if number not in served]
    groups = [
        Group(hosts, make_plan(recipe, hosts, constraints)) for hosts in map(hosts_of, (*parts, *unserved))
    ]
    findings = []
    if len(parts) > 1:
        findings.append(
            _conflict(recipe, [kinds[n] for n in _smallest_conflict(served, coverages)], len(parts))
        )
    if unserved:
        findings.append(_unserved(recipe, [kinds[number] for (number,) in unserved], bool(parts)))
    for finding in refusal.findings:  # report each broken rule for one host only
        if all(finding.cause != other.cause for other in findings):
            findings.append(finding)
    refusal = replace(refusal, findings=tuple(findings))
    return FleetRefusal(**asdict(refusal), groups=tuple(groups))


def fewest_groups(kinds: Kinds, coverages: Sequence[Kinds]) -> list[Kinds]:
    """Return the fewest disjoint groups that cover `kinds`.

    A coverage is the set of kinds that one build runs on. A kind that fits several groups joins the earliest.
    """
    cover = next(found for size in count() if (found := _cover(kinds, coverages, size)) is not None)
    parts = []
    for coverage in sorted(cover, key=coverages.index):
        parts.append(kinds & coverage)
        kinds -= coverage
    return parts


def _largest(coverages: Iterable[Kinds]) -> list[Kinds]:
    """Return the sets that are not contained in another. There are few, so an exact search is quick."""
    distinct = list(dict.fromkeys(coverages))
    return [coverage for coverage in distinct if not any(coverage < other for other in distinct)]


def _cover(kinds: Kinds, coverages: Sequence[Kinds], size: int) -> list[Kinds] | None:
    """Return at most `size` coverages that together contain all kinds, or None if there are none."""
    if not kinds:
        return []
    if size:
        for coverage in min(
            ([coverage for coverage in coverages if kind in coverage] for kind in kinds), key=len
        ):
            if (rest := _cover(kinds - coverage, coverages, size - 1)) is not None:
                return [coverage, *rest]
    return None


def _smallest_conflict(kinds: Kinds, coverages: Sequence[Kinds]) -> list[int]:
    """Return a minimal set of kinds that no build runs on: without any one of them, some build does."""
    for kind in sorted(kinds, reverse=True):
        if not any(kinds - {kind} <= coverage for coverage in coverages):
            kinds -= {kind}
    return sorted(kinds)


def _conflict(recipe: Recipe, kinds: Sequence[Sequence[Target]], groups: int) -> Finding:
    return Finding(
        "hosts-conflict",
        f"No one build of {recipe.name} runs on {' and on '.join(hosts[0].name for hosts in kinds)}.",
        f"Build one environment for each of {groups} groups, passing only that group's --host files.",
        tuple(map(_described, kinds)),
    )


def _unserved(recipe: Recipe, kinds: Sequence[Sequence[Target]], others_work: bool) -> Finding:
    names = _names([host for hosts in kinds for host in hosts])
    return Finding(
        "host-unserved",
        f"No build of {recipe.name} that fits the request runs on {names}.",
        "Leave those hosts out, or change what their refusal names." if others_work else "See each refusal.",
        tuple(map(_described, kinds)),
    )


def _described(hosts: Sequence[Target]) -> str:
    host = hosts[0]
    processor = "" if host.machine == X86_64.machine else f", {host.machine}"
    return f"{_names(hosts)}: {', '.join(map(str, host.gpus))} on driver {host.driver}{processor}"


def _names(hosts: Sequence[Target]) -> str:
    more = len(hosts) - _NAMES_SHOWN
    return ", ".join(host.name for host in hosts[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")

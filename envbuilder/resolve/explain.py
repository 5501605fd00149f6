"""Say what solving changed from the plan, and whose the pins in a failure are."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from envbuilder.compat.versions import Version
from envbuilder.core.errors import UnavailableError, UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.model.lock import PythonPackage
from envbuilder.planning.constraints import allows, package_name
from envbuilder.planning.plan import Plan
from envbuilder.resolve.choice import Choice, Packages, own_specs
from envbuilder.sources.sources import CHANNEL

WITHOUT_GIT = Finding(
    "not-reproduced",
    "The lock holds no git, which experiment trackers call: your channel has none that fits, or the lock "
    "is older than that.",
    "To insist on it, add it: `envbuilder add --conda git`.",
    severity="note",
)


def with_possible_builds(error: UnsolvableError, plans: Sequence[Plan]) -> UnsolvableError:
    """Say whose the range of the framework's versions is, if the failure names it."""
    recipe, said = plans[0].build.recipe, " ".join(error.finding.evidence)
    if any(re.search(rf"\b{re.escape(name)}[<>=]", said) for name in recipe.packages):
        low, *_, high = sorted(plan.build.version for plan in (*plans, plans[0]))
        span = f"{low} to {high}" if low != high else str(low)
        line = (
            f"envbuilder allows {recipe.name} {span}: the listed builds that fit the target and the request"
        )
        error.finding = replace(error.finding, evidence=(*error.finding.evidence, line))
    return error


def with_our_pins(error: UnsolvableError, plan: Plan) -> UnsolvableError:
    """Say which of the requirements in a failure are the recipe's and not the user's."""
    words = set(re.findall(r"[\w-]+", " ".join(error.finding.evidence)))
    if ours := [spec for spec in own_specs(plan.build) if package_name(spec) in words]:
        line = f"envbuilder's recipe for {plan.build} adds {', '.join(ours)}"
        error.finding = replace(error.finding, evidence=(*error.finding.evidence, line))
    return error


def with_build_on_own_index(error: UnavailableError, plan: Plan, others: Iterable[Plan]) -> UnavailableError:
    """Name a build that needs no vendor's index, for a failure to fetch one that does."""
    index = plan.build.spec.index
    other = next((other.build for other in others if not other.build.spec.index), None)
    if index and other and other.cuda and error.finding.cause != "disk-full":
        fix = f"{error.finding.fix} Or pass --cuda {other.cuda}: {other} needs no vendor's index."
        error.finding = replace(error.finding, fix=fix)
    return error


def toolchain_findings(plan: Plan, planned: Sequence[PythonPackage], packages: Packages) -> Iterator[Finding]:
    taken = {package.name: package.version for package in packages}
    changed = (p for p in planned if not allows(f"=={p.version}", taken[p.name]))
    if lines := tuple(f"{p.name} {taken[p.name]}, not {p.version}" for p in changed):
        yield Finding(
            "pin-changed",
            f"The project's packages need other CUDA wheels than those planned for {plan.build}.",
            "The plan's rules did not check these, so run `envbuilder smoke` on the GPU.",
            lines,
            severity="warning",
        )


def date_findings(choice: Choice, packages: Packages) -> Iterator[Finding]:
    day = choice.plan.constraints.as_of
    if day and choice.cutoff.day is None:
        why = f"Your index does not say when files were uploaded, so nothing is held to {day}."
        yield Finding("newer-than-date", why, "Use an index that gives upload times.", severity="warning")
    elif lifted := [package for package in packages if package.name in choice.cutoff.lifted]:
        yield newer_than_date(f"No release of {day} or before fits", lifted)


def newer_than_date(why: str, packages: Iterable[Any]) -> Finding:
    return Finding(
        "newer-than-date",
        f"{why} for these, so they may be newer.",
        "Nothing needs doing if the project runs. --as-of sets another date.",
        tuple(f"{package.name} {package.version}" for package in packages),
        severity="note",
    )


def other_python(planned: Plan, choice: Choice, available: Sequence[Version]) -> str:
    first = planned.stack.python
    why = (
        f"on {first}, not all your packages have wheels" if first in available else f"{CHANNEL} lacks {first}"
    )
    return f"Taking Python {choice.plan.stack.python}: {why}"

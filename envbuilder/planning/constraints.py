"""The user's constraints on a plan: their type, how options are parsed into them, and matching versions.

`packaging` is imported only where a range must be evaluated, because it would slow the start of every `plan`.
"""

import re
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import NamedTuple

from msgspec import Struct, field

from envbuilder.compat.hardware import Target
from envbuilder.compat.history import history, toolchain_packages
from envbuilder.compat.versions import DOTTED, Version
from envbuilder.core.errors import InputError, did_you_mean
from envbuilder.model.platform import X86_64, Platform, marker_applies
from envbuilder.model.stack import Stack
from envbuilder.planning.builds import Build
from envbuilder.sources.sources import ProjectIndex

_SPEC = re.compile(r"\s*([A-Za-z0-9][A-Za-z0-9._-]*)\s*(.*?)\s*", re.DOTALL)
_CUDA_SUFFIX = re.compile(r"\+cu([0-9]{1,2})([0-9])$")

# Projects take up a new Python about a year after its release.
_ADOPTION = timedelta(365)

# The causes that --allow accepts: those in apply_rules.py that still leave something to install.
ALLOWABLE = (
    "arch-not-in-build",
    "compiler-unsupported",
    "cudnn-mismatch",
    "driver-dropped-gpu",
    "driver-too-old",
    "toolkit-lacks-arch",
)


class LocalSource(Struct, frozen=True, omit_defaults=True):
    """A Python package in a folder of the user's."""

    path: str
    sha256: str  # of its source code
    build_requires: tuple[str, ...]
    editable: bool = False


class DirectSource(Struct, frozen=True, kw_only=True):
    """A Python package in a git repository, or in a file at an address."""

    url: str  # without credentials
    is_git: bool = False
    ref: str | None = None  # a branch, tag or commit
    subdirectory: str | None = None
    sha256: str | None = None  # where the address states it
    name: str | None = None  # where the requirement states it
    extras: tuple[str, ...] = ()
    marker: str = ""
    dated: bool = True  # whether a branch is checked out as it was at the project's date
    login_url: str | None = None  # `url` with the credentials that it was given with


class Constraints(Struct, frozen=True, kw_only=True):
    """What a plan must satisfy. Version ranges are PEP 440 specifiers; an empty one allows anything."""

    version: str = ""
    python: str = ""
    python_hint: Version | None = None  # the series that the project names; only a preference
    cuda: Version | None = None  # a series: 12 or 12.4
    cuda_hint: Version | None = None  # only a preference, whereas `cuda` is a requirement
    cudas_served: tuple[Version, ...] = ()  # the series that the standalone packages suit; only a preference
    nvcc: bool = False
    gcc: int | None = None
    allow: tuple[str, ...] = ()  # causes whose refusals become warnings
    pip: tuple[str, ...] = ()  # more requirements, locked together with the recipe's
    pip_constraints: tuple[str, ...] = field(default=(), name="constraints")
    overrides: tuple[str, ...] = ()  # requirements that replace all others on the same packages
    conda: tuple[str, ...] = ()
    conda_or_pip: tuple[tuple[str, str], ...] = ()  # (conda, pip); pip's is used for a Python package
    other_channel: tuple[str, ...] = ()  # from other conda channels; left out if conda-forge lacks them
    imported: tuple[tuple[str, ...], ...] = ()  # for each undeclared import, the packages that provide it
    link_pages: tuple[str, ...] = ()  # the project's pages of wheels
    indexes: tuple[ProjectIndex, ...] = ()  # the project's own; they may have private packages
    compile: tuple[str, ...] = ()  # packages to compile even if a prebuilt wheel exists
    build_with: tuple[tuple[str, str], ...] = ()  # (package, requirement for its build); "" is every package
    variables: tuple[tuple[str, str], ...] = ()  # those that repairs set in the environment
    local: tuple[LocalSource, ...] = ()
    direct: tuple[DirectSource, ...] = ()
    as_of: date | None = None  # prefer the releases that existed on this day
    later: tuple[tuple[str, date | None], ...] = ()  # the day for each package that follows the framework
    platform: Platform = X86_64  # used when there is no target
    locked: Stack | None = None  # the stack of an earlier lock, which is preferred if it still fits

    def tools_to_build(self, package: str) -> tuple[str, ...]:
        """Return the requirements that repairs have for the build of a package."""
        return tuple(text for name, text in self.build_with if name in ("", package))


def parse_framework(spec: str) -> tuple[str, Constraints]:
    """Return the name and constraints in `jittor`, `jax<0.7` or `pytorch==2.4.1+cu118`."""
    match = _SPEC.fullmatch(spec)
    if not match:
        raise InputError(f"{spec!r} does not name a framework.", "Write it as NAME or NAME==VERSION.")
    name, version = match.groups()
    cuda = None
    if suffix := _CUDA_SUFFIX.search(version):
        version, cuda = version[: suffix.start()], Version(f"{suffix[1]}.{suffix[2]}")
    return name, Constraints(version=parse_range(version, name), cuda=cuda)


def parse_range(text: str, subject: str) -> str:
    """Return the specifier for a range that a user typed. A short version such as 2.4 means any 2.4."""
    if not text:
        return ""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    if match := re.fullmatch(r"(?:==?)?\s*([0-9]+(\.[0-9]+)*)", text):
        return f"=={match[1]}" + (".*" if match[1].count(".") < 2 else "")
    try:
        return str(SpecifierSet(text))
    except InvalidSpecifier:
        raise InputError(
            f"{text!r} is not a version or a range of versions of {subject}.",
            "Write it as ==1.2.3, or as a range such as >=1.2,<2.",
        ) from None


def parse_requirement(text: str) -> str:
    """Return the requirement in its normal spelling. Raise an InputError if it is not for an index."""
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        requirement = None
    if requirement is None or requirement.url:
        shown = "An address" if "://" in text else repr(text)  # an address may contain a password
        raise InputError(
            f"{shown} is not a package on an index, so it cannot be locked.",
            "Write it as NAME or NAME==VERSION.",
        )
    return str(requirement)


def in_standard_notation(requirement: str) -> str:
    """Return a requirement with each range that only pip before 24.1 reads in today's notation.

    Such ranges are a bound with a wildcard or a final dot, as in `>=1.7.*`, and two bounds without a comma.
    """
    if "@" in requirement:
        return requirement
    ranges, semicolon, marker = requirement.partition(";")
    ranges = re.sub(r"([<>]=?|~=) ?([0-9]+(?:\.[0-9]+)*)\.\*?(?![\w*])", r"\1\2", ranges)
    ranges = re.sub(r"([<>=]= ?[0-9][\w.*]*|[<>] ?[0-9][\w.]*) ?(?=[<>]|!=)", r"\1,", ranges)
    return ranges + semicolon + marker


def parse_gcc(text: str | None) -> int | None:
    if text is None:
        return None
    if not re.fullmatch(r"[1-9][0-9]?", text.strip()):
        raise InputError(
            f"--gcc: {text!r:.60} is not a major version of gcc.", "Give one number, such as 11."
        )
    return int(text)


def parse_allowed(causes: Iterable[str]) -> tuple[str, ...]:
    allowed = tuple(sorted({cause.strip().lower() for cause in causes}))
    for cause in allowed:
        if cause not in ALLOWABLE:
            raise InputError(
                f"--allow: {cause!r:.60} is not a refusal that can be allowed.",
                f"{did_you_mean(cause, ALLOWABLE)}These can be allowed: {', '.join(ALLOWABLE)}.",
            )
    return allowed


@lru_cache(maxsize=4096)
def package_name(requirement: str) -> str:
    """Return the normalised name with which a requirement starts."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def allows(specifier: str, version: object) -> bool:
    if not specifier:
        return True
    from packaging.specifiers import SpecifierSet

    return SpecifierSet(specifier).contains(str(version), prereleases=True)


def overlap(first: str, second: str) -> bool:
    """Return whether some version is in both ranges."""
    from packaging.specifiers import SpecifierSet

    return not (SpecifierSet(first, prereleases=True) & SpecifierSet(second)).is_unsatisfiable()


def first_version_in(specifier: str) -> Version | None:
    number = DOTTED.search(specifier)
    return Version(number[0]) if number else None


def specifier_of(requirement: str) -> str:
    from packaging.requirements import Requirement

    return str(Requirement(requirement).specifier)


def is_installed(requirement: str, versions: Mapping[str, str]) -> bool:
    """Return whether these installed versions meet a requirement such as NAME or NAME<VERSION."""
    name = package_name(requirement)
    return name in versions and allows(requirement[len(name) :], versions[name])


def with_plain_names(versions: Mapping[str, str]) -> dict[str, str]:
    """Return the versions with each variant, such as `dgl-cu102`, also listed under its plain name."""
    plain = {re.sub(r"-(cpu|gpu|cu(da)?[0-9]+x?)$", "", name): version for name, version in versions.items()}
    return plain | dict(versions)


def machines_of(targets: Iterable[Target], constraints: Constraints) -> set[str]:
    """Return the processors that a plan is for."""
    return {target.machine for target in targets} or {constraints.platform.machine}


def pythons_for(build: Build, constraints: Constraints) -> list[Version]:
    """Return the build's Python series that the user allows, best first."""
    preferred = build.preferred_python
    if constraints.as_of:
        preferred = min(preferred, _python_of(constraints.as_of))
    preferred = constraints.python_hint or preferred
    allowed = [
        series
        for series in build.spec.python or ()
        if not constraints.python
        or any(allows(constraints.python, f"{series}.{patch}") for patch in range(30))
    ]
    newer = sorted(series for series in allowed if series > preferred)
    return sorted(set(allowed) - set(newer), reverse=True) + newer


@cache
def _python_of(day: date) -> Version:
    """Return the newest Python that was in common use on that day."""
    released = history().python_releases.released
    return max((series for series in released if released[series] + _ADOPTION <= day), default=min(released))


class PinConflict(NamedTuple):
    """The versions of a package that a build pins, and the user's requirement that contradicts them."""

    name: str
    versions: str
    wanted: str

    def __str__(self) -> str:
        return f"{self.name} {self.versions.removeprefix('==')}, not {self.wanted}"


def conflicting_pins(
    build: Build, constraints: Constraints, *, of_toolchain: bool = False
) -> list[PinConflict]:
    """Return each requirement of the user's that contradicts a version that this build pins.

    The user may override the build's pins of CUDA toolchain wheels, so those conflicts are normally left out.
    With `of_toolchain`, only those conflicts are returned.
    """
    if not (constraints.pip or constraints.pip_constraints or constraints.conda_or_pip):
        return []
    from packaging.requirements import Requirement

    by_name = _by_name(
        constraints.pip + constraints.pip_constraints + tuple(pip for _, pip in constraints.conda_or_pip)
    )
    own = [
        Requirement(spec)
        for spec in map(build.fill, build.spec.pip)
        if (name := package_name(spec)) in by_name and (name in toolchain_packages()) == of_toolchain
    ]
    if not own or not (pythons := pythons_for(build, constraints)):
        return []
    python = pythons[0]
    conflicts = []
    for fixed in own:
        for text in by_name.get(package_name(fixed.name), ()):
            wanted = Requirement(text)
            if not wanted.specifier:
                continue
            applies = all(marker_applies(one.marker, python, build.platform) for one in (wanted, fixed))
            if applies and not overlap(str(fixed.specifier), str(wanted.specifier)):
                conflicts.append(PinConflict(fixed.name, str(fixed.specifier), text.partition(";")[0]))
    return list(dict.fromkeys(conflicts))


@lru_cache(maxsize=1)
def _by_name(requirements: tuple[str, ...]) -> dict[str, list[str]]:
    """Group requirements by package. Cached: every build is checked against the same lines."""
    grouped: dict[str, list[str]] = {}
    for text in requirements:
        grouped.setdefault(package_name(text), []).append(text)
    return grouped

"""Use prebuilt wheels in place of the extensions that would have to be compiled against the framework."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace
from packaging.requirements import Requirement

from envbuilder.compat.extensions import extensions, find_extension, span
from envbuilder.compat.versions import Version
from envbuilder.compat.wheel_variants import WheelVariant
from envbuilder.core.credentials import without_login
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import in_project
from envbuilder.core.progress import Progress
from envbuilder.model.lock import PythonPackage
from envbuilder.model.platform import marker_applies
from envbuilder.planning.addresses import parse_address
from envbuilder.planning.constraints import DirectSource, package_name
from envbuilder.planning.plan import Plan
from envbuilder.resolve.conflict import Conflict, ConflictError
from envbuilder.resolve.direct import DirectPackage
from envbuilder.resolve.prebuilt import PrebuiltFinder, PrebuiltWheel
from envbuilder.resolve.sdists import read_folder
from envbuilder.resolve.wheels import Packages, WheelResolver
from envbuilder.sources.private import IndexFinder


class Supplied(NamedTuple):
    plan: Plan  # with the requirements of the prebuilt wheels in place of their packages
    wheels: tuple[PythonPackage, ...]


class Extensions:
    """Supplies extensions as prebuilt wheels. Which wheel fits is known only once the build is chosen."""

    def __init__(
        self, indexes: IndexFinder, keep: Iterable[PythonPackage], glibc: Version, progress: Progress
    ) -> None:
        self._finder, self._indexes = PrebuiltFinder(indexes.downloader, glibc, progress), indexes
        self._keep = {package.name: package for package in keep}

    @property
    def findings(self) -> list[Finding]:
        return list(dict.fromkeys(self._finder.findings))

    def to_withhold(self, plan: Plan, direct: Iterable[DirectPackage]) -> list[str]:
        """Return the requirements that the indexes may lack, which must not take part in choosing a build."""
        wanted, build = plan.constraints, plan.build
        own = {*build.recipe.packages, *(package_name(build.fill(spec)) for spec in build.spec.pip)}
        own |= {one.package.name for one in direct}
        own |= {read_folder(in_project(folder.path)).name for folder in wanted.local}
        on_pages = self._finder.listed_names(wanted.link_pages) if wanted.pip else set()
        pages = [without_login(page).rstrip("/") for page in wanted.link_pages]
        return [
            text
            for text in wanted.pip
            if (name := package_name(text)) not in own and (name in on_pages or _repository(name))
            if self._indexes.address_of(name) in (None, *pages)
        ]

    def supply(self, plan: Plan, withheld: Sequence[str], resolver: WheelResolver) -> Supplied:
        """Find a wheel for each withheld requirement. One that has none is left to the indexes."""
        pip, pins = list(plan.constraints.pip), list(plan.constraints.pip_constraints)
        pins += _undeclared_ties(plan) if pip else ()
        found: dict[str, PythonPackage] = {}

        def applying(texts: Iterable[str]) -> Iterator[Requirement]:
            every = map(Requirement, texts)
            return (
                one for one in every if marker_applies(one.marker, plan.stack.python, plan.build.platform)
            )

        for requirement in applying(withheld):
            text, name = str(requirement), package_name(requirement.name)
            for other in applying(other for other in (*withheld, *pins) if package_name(other) == name):
                requirement.specifier &= other.specifier
            if wheel := self._prebuilt(requirement, plan, resolver):
                found[name] = wheel.package
                pip += wheel.requirements(requirement.extras)
            elif _repository(name):
                finding = Finding("unsolvable", f"No prebuilt wheel of {name} fits {plan.build}.", "")
                raise ConflictError(Conflict(finding, repository=_repository_of(requirement)))
            else:
                pip.append(text)
        # Another package may require one of these too, which uv then finds on the index in the same version.
        pins += (f"{name}=={package.version.partition('+')[0]}" for name, package in found.items())
        pip = [text for text in pip if package_name(text) not in found]
        return Supplied(plan.constrained(pip=tuple(pip), pip_constraints=tuple(pins)), tuple(found.values()))

    def with_usable_releases(
        self,
        packages: Packages,
        plan: Plan,
        resolver: WheelResolver,
        resolve: Callable[[list[str]], Packages],
    ) -> Packages:
        """Return the packages, with an earlier release of each whose prebuilt wheels are known not to load.

        That release is taken only if the requirements allow it and its wheel fits. `resolve` takes bounds.
        """
        bounds: list[str] = []
        variant = _variant(plan)
        for sdist in [package for package in packages if not (package.is_wheel or package.origin)]:
            row = variant and variant.wrong_abi(find_extension(sdist.name), sdist.version)
            if not row or sdist.name in plan.constraints.compile:
                continue
            with suppress(UnsolvableError):
                narrowed = resolve([*bounds, bound := sdist.name + row.instead])
                pins = (Requirement(f"{p.name}=={p.version}") for p in narrowed if p.name == sdist.name)
                if (pin := next(pins, None)) and (wheel := self._prebuilt(pin, plan, resolver)):
                    packages, bounds, self._keep[sdist.name] = narrowed, [*bounds, bound], wheel.package
                    message = (
                        f"{sdist.name} is held at {wheel.package.version}, because the prebuilt wheels of "
                        f"{sdist.version} cannot be loaded beside {plan.build}."
                    )
                    fix = "To compile a later release, pin it with --with."
                    self._finder.findings.append(Finding("held-back", message, fix, severity="note"))
        return packages

    def in_place_of_sdists(
        self, packages: Iterable[PythonPackage], plan: Plan, resolver: WheelResolver
    ) -> tuple[PythonPackage, ...]:
        """Return the packages, with each sdist replaced by a prebuilt wheel of its version if one fits."""
        chosen = {package.name: package for package in packages}
        for package in tuple(chosen.values()):
            if package.is_wheel or package.origin:
                continue
            if wheel := self._prebuilt(Requirement(f"{package.name}=={package.version}"), plan, resolver):
                chosen[package.name] = wheel.package
        return tuple(package for _, package in sorted(chosen.items()))

    def _prebuilt(
        self, requirement: Requirement, plan: Plan, resolver: WheelResolver
    ) -> PrebuiltWheel | None:
        name = package_name(requirement.name)
        if name in plan.constraints.compile or not (variant := _variant(plan)):
            return None
        pages = plan.constraints.link_pages
        return self._finder.find(
            requirement, pages, variant, plan.stack, resolver.tag_ranks, self._keep.get(name)
        )


def _variant(plan: Plan) -> WheelVariant | None:
    """Return what a prebuilt wheel must have been compiled for, or None if the build has no CUDA."""
    build = plan.build
    if not build.cuda:
        return None
    return WheelVariant(
        package=next(iter(build.recipe.packages), ""),
        version=build.version,
        cuda=build.cuda,
        python=plan.stack.python,
        machine=build.platform.machine,
    )


def _undeclared_ties(plan: Plan) -> Iterator[str]:
    """Yield constraints that hold indirect extensions to the releases that were built for the framework."""
    stack, wanted = plan.stack, plan.constraints
    named = set(map(package_name, (*wanted.pip, *wanted.pip_constraints)))
    for row in extensions():
        if row.tie == "undeclared" and row.framework in plan.build.recipe.packages:
            fitting = [release for release in row.releases if release.fits(stack.version, stack.cuda)]
            yield from (name + span(fitting) for name in row.names if fitting and name not in named)


def _repository(name: str) -> str | None:
    extension = find_extension(name)
    return extension.repository if extension else None


def _repository_of(requirement: Requirement) -> DirectSource:
    """Return the makers' repository, at the tag of the version if one is pinned."""
    extension = find_extension(name := package_name(requirement.name))
    source = parse_address(_repository(name) or "")
    assert extension and source
    pins = (pin.version for pin in requirement.specifier if pin.operator == "==" and "*" not in pin.version)
    version, tag = next(pins, None), extension.release_tag
    return replace(source, name=name, ref=tag.format(version=version) if tag and version else None)

"""Put prebuilt wheels in place of a project's packages that would have to be compiled."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace
from packaging.requirements import Requirement

from envbuilder.compat.extensions import extensions, find_extension, span
from envbuilder.compat.wheel_variants import Variant
from envbuilder.core.findings import Finding
from envbuilder.core.paths import in_project
from envbuilder.core.progress import Progress
from envbuilder.core.text import without_login
from envbuilder.locking.direct import DirectPackage
from envbuilder.locking.prebuilt import PrebuiltFinder, PrebuiltWheel
from envbuilder.locking.source_builds import (
    folder_traits,
)
from envbuilder.locking.wheels import WheelResolver
from envbuilder.model.lock import PythonPackage
from envbuilder.model.platform import holds
from envbuilder.planning.addresses import parse_address
from envbuilder.planning.constraints import DirectSource, package_name
from envbuilder.planning.plan import Plan
from envbuilder.sources.download import Downloader
from envbuilder.sources.private import IndexFinder
from envbuilder.sources.sources import Sources


class SourceNeeded(Exception):
    """A package has no wheel anywhere and no sdist, so locking must start again with its repository."""

    def __init__(self, source: DirectSource, findings: Sequence[Finding]) -> None:
        super().__init__(source.url)
        self.source, self.findings = source, tuple(findings)


class Extensions:
    """Which wheel fits depends on the framework's build, so the work is in steps around its choice."""

    def __init__(self, sources: Sources, keep: Iterable[PythonPackage], progress: Progress) -> None:
        self._finder, self._progress = PrebuiltFinder(sources, progress), progress
        self._indexes = IndexFinder(sources, Downloader(sources))
        self._keep = {package.name: package for package in keep}
        self._withheld: list[str] = []
        self._found: dict[str, PythonPackage] = {}

    @property
    def findings(self) -> list[Finding]:
        return list(dict.fromkeys(self._finder.findings))

    def withhold(self, plan: Plan, direct: Iterable[DirectPackage]) -> Plan:
        """Return the plan without the requirements that the index may lack, for choosing the framework."""
        wanted, build = plan.constraints, plan.build
        own = {*build.recipe.packages, *(package_name(build.fill(spec)) for spec in build.ingredients.pip)}
        own |= {one.package.name for one in direct}
        own |= {folder_traits(in_project(source.path)).name for source in wanted.local}
        on_pages = self._finder.listed_names(wanted.link_pages) if wanted.pip else set()
        pages = [without_login(page).rstrip("/") for page in wanted.link_pages]
        self._withheld = [
            text
            for text in wanted.pip
            if (name := package_name(text)) not in own and (name in on_pages or _repository(name))
            if self._indexes.address_of(name) in (None, *pages)
        ]
        pip = tuple(text for text in wanted.pip if text not in self._withheld)
        return replace(plan, constraints=replace(wanted, pip=pip))

    def supply(self, plan: Plan, resolver: WheelResolver) -> Plan:
        """Return the plan with each withheld requirement, or else with what its prebuilt wheel requires."""
        pip, pins = list(plan.constraints.pip), list(plan.constraints.pip_constraints)
        pins += _undeclared_ties(plan) if pip else ()
        self._found.clear()
        for text in self._withheld:
            requirement, name = Requirement(text), package_name(text)
            if not holds(requirement.marker, plan.stack.python, plan.build.platform):
                continue
            for other in map(Requirement, (*self._withheld, *pins)):
                if package_name(other.name) == name and holds(
                    other.marker, plan.stack.python, plan.build.platform
                ):
                    requirement.specifier &= other.specifier
            if wheel := self._prebuilt(requirement, plan, resolver):
                self._found[name] = wheel.package
                pip += wheel.requirements(requirement.extras)
            elif _repository(name):
                raise SourceNeeded(_source_of(requirement), self.findings)
            else:
                pip.append(text)
        # Another package may need one of them too, which then comes from the index in the same version.
        pins += (f"{name}=={package.version.partition('+')[0]}" for name, package in self._found.items())
        pip = [text for text in pip if package_name(text) not in self._found]
        return replace(
            plan, constraints=replace(plan.constraints, pip=tuple(pip), pip_constraints=tuple(pins))
        )

    def with_wheels(
        self, packages: Sequence[PythonPackage], plan: Plan, resolver: WheelResolver
    ) -> tuple[PythonPackage, ...]:
        """Return the packages with the supplied wheels, and with each sdist's prebuilt one in its place."""
        chosen = {package.name: package for package in packages} | self._found
        for package in tuple(chosen.values()):
            if package.is_wheel or package.origin:
                continue
            if wheel := self._prebuilt(Requirement(f"{package.name}=={package.version}"), plan, resolver):
                chosen[package.name] = wheel.package
        return tuple(package for _, package in sorted(chosen.items()))

    def _prebuilt(
        self, requirement: Requirement, plan: Plan, resolver: WheelResolver
    ) -> PrebuiltWheel | None:
        build, name = plan.build, package_name(requirement.name)
        if name in plan.constraints.compile or not build.cuda:
            return None
        package = next(iter(build.recipe.packages), "")
        variant = Variant(
            package=package,
            version=build.version,
            cuda=build.cuda,
            python=plan.stack.python,
            machine=build.platform.machine,
        )
        pages = plan.constraints.link_pages
        return self._finder.find(
            requirement, pages, variant, plan.stack, resolver.tag_ranks, self._keep.get(name)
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


def _source_of(requirement: Requirement) -> DirectSource:
    """Return the makers' repository, at the tag of the version if one is pinned."""
    extension = find_extension(name := package_name(requirement.name))
    source = parse_address(_repository(name) or "")
    assert extension and source
    pins = (pin.version for pin in requirement.specifier if pin.operator == "==" and "*" not in pin.version)
    version, tag = next(pins, None), extension.release_tag
    return replace(source, name=name, ref=tag.format(version=version) if tag and version else None)

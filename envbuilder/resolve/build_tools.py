"""Lock the tools that build sdists and local packages. They are the newest, unless that is known to break."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envbuilder.compat.history import build_tool_limits
from envbuilder.core.errors import UnsolvableError
from envbuilder.model.lock import LocalLayer, LocalPackage, PythonLayer, PythonPackage
from envbuilder.model.platform import marker_applies
from envbuilder.planning.constraints import allows, package_name
from envbuilder.planning.plan import Plan
from envbuilder.resolve.choice import own_specs
from envbuilder.resolve.optional import with_as_many_as_fit
from envbuilder.resolve.sdists import LEGACY_BUILD_REQUIRES
from envbuilder.resolve.wheels import Metadata, WheelResolver

# What PEP 517 front ends assume for an sdist that declares nothing.
DEFAULT_BUILD_REQUIRES = ("setuptools", "wheel")


class BuildTools:
    """Resolves build tools. A build runs in the environment, so it uses the `installed` packages that fit."""

    def __init__(self, resolver: WheelResolver, plan: Plan, installed: Sequence[PythonPackage]) -> None:
        self._resolver, self._plan = resolver, plan
        # The environment's own setuptools may be as old as the project.
        self._installed = [package for package in installed if package.name not in DEFAULT_BUILD_REQUIRES]
        self._frameworks = {*plan.build.recipe.packages, *plan.build.recipe.companions}

    def layer(
        self,
        packages: Sequence[PythonPackage],
        keep: PythonLayer,
        *,
        stated: Sequence[str] = (),
        assumed: Sequence[str] = DEFAULT_BUILD_REQUIRES,
    ) -> PythonLayer:
        """Return a layer of the packages and their build tools.

        An sdist gets the tools that the recipe `stated`, or else those that it declares, or else the
        `assumed`.
        """
        needs = {
            package.name: frozenset(stated or self._declared(package, assumed))
            for package in packages
            if not package.is_wheel
        }
        tools = self._resolve(frozenset(stated).union(*needs.values()), keep.build_requirements)
        distinct = set(needs.values())
        names = {
            own: tuple(tool.name for tool in (self._resolve(own, tools) if len(distinct) > 1 else tools))
            for own in distinct
        }
        vendor = self._plan.build.spec.index
        listed = {tool.name for tool in tools}
        return PythonLayer(
            index=vendor if any(p.origin and p.origin.index == vendor for p in packages) else None,
            packages=tuple(
                package
                if package.is_wheel
                else replace(package, build_requires=tuple(sorted(listed & {*names[needs[package.name]]})))
                for package in packages
            ),
            build_requirements=tools,
        )

    def local_layer(self, keep: LocalLayer) -> LocalLayer:
        folders = self._plan.constraints.local
        needs = {need for folder in folders for need in folder.build_requires or LEGACY_BUILD_REQUIRES}
        tools = self._resolve(self._lacking(needs, self._installed), keep.build_requirements)
        return LocalLayer(
            packages=tuple(LocalPackage(path=f.path, sha256=f.sha256, editable=f.editable) for f in folders),
            build_requirements=tuple(tool for tool in tools if tool not in self._installed),
        )

    def _declared(self, package: PythonPackage, assumed: Sequence[str]) -> list[str]:
        sdist = self._resolver.read(package)
        wheels = [other for other in self._installed if other.is_wheel]  # they are installed before it
        return self._lacking((*(sdist.build_system or assumed), *sdist.setup_requires), wheels)

    def _lacking(self, needs: Iterable[str], installed: Sequence[PythonPackage]) -> list[str]:
        versions = {package.name: package.version for package in installed}

        def is_lacking(requirement: Requirement) -> bool:
            name = canonicalize_name(requirement.name)
            fits = name in versions and allows(str(requirement.specifier), versions[name])
            applies = marker_applies(requirement.marker, self._plan.stack.python, self._plan.build.platform)
            return applies and not fits and name not in self._frameworks

        return [need for need in needs if is_lacking(Requirement(need))]

    def _resolve(self, needs: Iterable[str], keep: Sequence[PythonPackage]) -> tuple[PythonPackage, ...]:
        def resolve(constraints: Sequence[str]) -> tuple[PythonPackage, ...]:
            tools = self._resolver.resolve(
                sorted(needs),
                constraints=constraints,
                assumed=[Metadata(name) for name in sorted(self._frameworks)],
                prefer=(*keep, *self._installed),
            ).packages
            return tuple(tool for tool in tools if tool.name not in self._frameworks)

        # A build imports the framework, so the recipe's bounds on a tool apply to the build too.
        own = [spec for spec in own_specs(self._plan.build) if package_name(spec) in DEFAULT_BUILD_REQUIRES]
        bounds = [*own, *build_tool_limits(self._plan.constraints.as_of)]
        return with_as_many_as_fit(bounds, resolve, UnsolvableError) or resolve(())

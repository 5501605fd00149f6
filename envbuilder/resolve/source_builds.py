"""Decide how sdists and local packages are built: with which tools and variables, and whether with nvcc.

The sdists of one layer share one version of each tool. C code that an old Cython generated is not generated
again, so it may not compile for Python 3.11 or later.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envbuilder.compat.extensions import find_extension
from envbuilder.compat.frameworks import ExtensionTraits, extension_traits
from envbuilder.compat.hardware import listed
from envbuilder.compat.history import build_tool_limits, history
from envbuilder.compat.versions import Version
from envbuilder.core.errors import IncompatibleError, UnsolvableError
from envbuilder.core.paths import in_project
from envbuilder.core.progress import Progress
from envbuilder.model.lock import LocalLayer, LocalPackage, PythonLayer, PythonPackage
from envbuilder.model.platform import marker_applies
from envbuilder.model.stack import Stack
from envbuilder.planning.apply_rules import broken_rules
from envbuilder.planning.constraints import allows, package_name
from envbuilder.planning.plan import Plan, with_nvcc
from envbuilder.planning.recipes import Recipe
from envbuilder.resolve.choice import own_specs
from envbuilder.resolve.optional import with_as_many_as_fit
from envbuilder.resolve.sdists import LEGACY_BUILD_REQUIRES, Sdist, read_folder
from envbuilder.resolve.wheels import Metadata, WheelResolver

# What PEP 517 front ends assume for an sdist that declares nothing.
DEFAULT_BUILD_REQUIRES = ("setuptools", "wheel")


# The lenient tools import what Python 3.12 has removed.
_LAST_PYTHON_FOR_LENIENT_TOOLS = Version("3.11")


class BuildTools:
    """Resolves build tools. A build runs in the environment, so it uses the `installed` packages that fit."""

    def __init__(
        self,
        resolver: WheelResolver,
        plan: Plan,
        installed: Sequence[PythonPackage],
        moving: Collection[str] = (),
    ) -> None:
        self._resolver, self._plan, self._moving = resolver, plan, moving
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
            package.name: frozenset(
                self._repaired(stated, self._plan.constraints.tools_to_build(package.name))
                if stated
                else self._declared(package, assumed)
            )
            for package in packages
            if not package.is_wheel
        }
        sdists = (self._resolver.read(p) for p in packages if not (p.is_wheel or stated))
        limits = history().lenient_tools.names if any(map(self._needs_lenient_tools, sdists)) else ()
        tools = self._resolve(frozenset(stated).union(*needs.values()), keep.build_requirements, limits)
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
        if folders:  # A folder's package has no name in the lock, so it takes the repairs that fit no other.
            locked = {package.name for package in self._installed}
            repairs = [text for name, text in self._plan.constraints.build_with if name not in locked]
            needs = set(self._repaired(needs, repairs))
        tools = self._resolve(self._lacking(needs, self._installed), keep.build_requirements)
        return LocalLayer(
            packages=tuple(LocalPackage(path=f.path, sha256=f.sha256, editable=f.editable) for f in folders),
            build_requirements=tuple(tool for tool in tools if tool not in self._installed),
        )

    def _declared(self, package: PythonPackage, assumed: Sequence[str]) -> list[str]:
        sdist = self._resolver.read(package)
        wheels = [other for other in self._installed if other.is_wheel]  # they are installed before it
        needs = (*(sdist.build_system or assumed), *sdist.setup_requires)
        if sdist.is_malformed and self._needs_lenient_tools(sdist):
            needs = (*needs, "pip")  # It runs the build, and conda's is too new.
        repairs = self._plan.constraints.tools_to_build(package.name)
        return self._lacking(self._repaired(needs, repairs), wheels)

    def _needs_lenient_tools(self, sdist: Sdist) -> bool:
        is_old = sdist.is_malformed or "numpy.distutils" in sdist.setup_py
        return is_old and self._plan.stack.python <= _LAST_PYTHON_FOR_LENIENT_TOOLS

    def _repaired(self, needs: Collection[str], repairs: Sequence[str]) -> list[str]:
        """Return a build's requirements with those of repairs in their place.

        A repair that is only an upper limit, such as `cython<3`, adds no tool that the build would not see.
        """
        seen = {*map(package_name, needs), *(p.name for p in self._installed), *DEFAULT_BUILD_REQUIRES, "pip"}
        added = [text for text in repairs if package_name(text) in seen or not re.match(r"[\w.-]+<", text)]
        replaced = set(map(package_name, added))
        return [*(need for need in needs if package_name(need) not in replaced), *added]

    def _lacking(self, needs: Iterable[str], installed: Sequence[PythonPackage]) -> list[str]:
        versions = {package.name: package.version for package in installed}

        def is_lacking(requirement: Requirement) -> bool:
            name = canonicalize_name(requirement.name)
            fits = name in versions and allows(str(requirement.specifier), versions[name])
            applies = marker_applies(requirement.marker, self._plan.stack.python, self._plan.build.platform)
            return applies and not fits and name not in self._frameworks

        return [need for need in needs if is_lacking(Requirement(need))]

    def _resolve(
        self, needs: Iterable[str], keep: Sequence[PythonPackage], limits: Sequence[str] = ()
    ) -> tuple[PythonPackage, ...]:
        def resolve(constraints: Sequence[str]) -> tuple[PythonPackage, ...]:
            tools = self._resolver.resolve(
                sorted(needs),
                constraints=constraints,
                assumed=[Metadata(name) for name in sorted(self._frameworks)],
                prefer=(*(tool for tool in keep if tool.name not in self._moving), *self._installed),
            ).packages
            return tuple(tool for tool in tools if tool.name not in self._frameworks)

        # A build imports the framework, so the recipe's bounds on a tool apply to the build too.
        own = [spec for spec in own_specs(self._plan.build) if package_name(spec) in DEFAULT_BUILD_REQUIRES]
        bounds = list(dict.fromkeys((*own, *limits, *build_tool_limits(self._plan.constraints.as_of))))
        return with_as_many_as_fit(bounds, resolve, UnsolvableError) or resolve(())


# Read by dockerfiles/nvcc_wrapper.py and dockerfiles/build_wheel.py.
TARGETS_ONLY = "ENVBUILDER_TARGETS_ONLY"
NEEDS_GPU_CODE = "ENVBUILDER_NEEDS_GPU_CODE"
ASSUMED_TRUE = "ENVBUILDER_ASSUMED_TRUE"

_VARIABLE_READ = re.compile(
    r"""(?:getenv\(|environ(?:\.get\(|\[))\s*["'](\w+)|["'](\w+)["'] in os\.environ"""
)
# Variables that say where the tools are and how they run. They never switch an extension off.
_TOOL_VARIABLES = re.compile(r"CUDA_(HOME|PATH)|CC|CXX|PATH|MAX_JOBS|NVCC_\w+|\w*FLAGS|\w*VERSION\w*")


class SourceBuild(NamedTuple):
    build_env: dict[str, str]
    wants_nvcc: bool = False

    @property
    def needs_gpu_code(self) -> bool:
        return NEEDS_GPU_CODE in self.build_env


def prepare_builds(
    plan: Plan, project: PythonLayer, sdists: Mapping[str, Sdist], local: LocalLayer, progress: Progress
) -> tuple[Plan, PythonLayer, LocalLayer]:
    """Return the layers with each package's build variables, and the plan with nvcc if a package needs it."""
    recipe, stack = plan.build.recipe, plan.stack
    versions = {package.name: package.version for package in project.packages}
    builds = {
        name: source_build(name, sdist, recipe, stack, versions[name]) for name, sdist in sdists.items()
    }
    for package in local.packages:
        sdist = read_folder(in_project(package.path))
        builds[f"{package.path}/"] = source_build(sdist.name, sdist, recipe, stack)
    with_cuda = {title: build for title, build in builds.items() if build.wants_nvcc}
    is_jit = any(row.nvcc == "always" for p in project.packages if (row := find_extension(p.name)))
    if (with_cuda or is_jit) and not stack.nvcc:
        plan = _with_nvcc_if_possible(plan, with_cuda)
    if titles := [title for title, build in with_cuda.items() if build.needs_gpu_code]:
        progress.step(
            f"To compile for SM {listed(stack.archs)}, unless that was done before: {', '.join(titles)}. "
            "A large extension can take hours"
        )
    packages = (
        replace(p, build_env=builds[p.name].build_env) if p.name in builds else p for p in project.packages
    )
    folders = (replace(p, build_env=builds[f"{p.path}/"].build_env) for p in local.packages)
    return plan, replace(project, packages=tuple(packages)), replace(local, packages=tuple(folders))


def _with_nvcc_if_possible(plan: Plan, builds: Mapping[str, SourceBuild]) -> Plan:
    added = with_nvcc(plan)
    if not (broken := broken_rules(added.build, (), added.constraints)):
        return added
    if titles := [title for title, build in builds.items() if build.needs_gpu_code]:
        message = f"nvcc is needed for {', '.join(titles)}. {broken[0].message}"
        raise IncompatibleError(message, f"Pass --nvcc. {broken[0].fix}", cause=broken[0].cause)
    return plan


def source_build(name: str, sdist: Sdist, recipe: Recipe, stack: Stack, version: str = "") -> SourceBuild:
    """Return how to build a package, by its row in the table of extensions, or else by its source code.

    A package whose `version` is unknown is built as the newest releases are.
    """
    if not stack.cuda or stack.api != "cuda":
        return SourceBuild({})
    if (extension := find_extension(name)) and (extension.nvcc or sdist.has_cuda_files):
        release = extension.release(version) if version else next(reversed(extension.releases), None)
        switches = extension.build_env | (release.build_env if release else {})
        variables = {key: _filled(value, stack) for key, value in switches.items()}
        is_required = extension.tie == "compiled" or bool(release and release.build_env)
    elif sdist.has_cuda_files and recipe.module and _imports(sdist.setup_py, recipe.module):
        facts = next(filter(None, map(extension_traits, recipe.packages)), None)
        code = re.sub(r"(?m)^\s*(#|from |import ).*", "", sdist.setup_py)
        is_required = facts is not None and facts.cuda_build in code and not _has_own_switch(code, stack)
        variables = {ASSUMED_TRUE: facts.gpu_test} if facts and _insists_on_a_gpu(code, facts, stack) else {}
    else:
        return SourceBuild({})
    variables |= {TARGETS_ONLY: "1"} | ({NEEDS_GPU_CODE: "1"} if is_required else {})
    return SourceBuild(variables, wants_nvcc=True)


def _filled(value: str, stack: Stack) -> str:
    families = dict.fromkeys(f"{sm.major}0" for sm in stack.archs)
    return value.replace("{arch_digits}", ";".join(sm.digits for sm in stack.archs)).replace(
        "{arch_families}", ";".join(families)
    )


def _imports(script: str, module: str) -> bool:
    return bool(re.search(rf"(?m)(^|[;:])\s*(from|import)\s+([\w.]+\s*,\s*)*{re.escape(module)}\b", script))


def _variables_read(code: str) -> set[str]:
    return set(map("".join, _VARIABLE_READ.findall(code)))


def _has_own_switch(code: str, stack: Stack) -> bool:
    """Return whether a setup.py reads an option or a variable that could leave its CUDA code out."""
    unknown = _variables_read(code) - stack.build_env.keys()
    return "sys.argv" in code or not all(map(_TOOL_VARIABLES.fullmatch, unknown))


def _insists_on_a_gpu(code: str, facts: ExtensionTraits, stack: Stack) -> bool:
    """Return whether a setup.py compiles CUDA code only if it finds a GPU, with no variable to force it."""
    gpu_module = facts.gpu_test.rpartition(".")[0]
    only_asks = facts.gpu_test in code and f"{gpu_module}." not in code.replace(facts.gpu_test, "")
    return only_asks and _variables_read(code).isdisjoint(stack.build_env)

"""Decide how a package is compiled: with which variables, and whether it needs nvcc."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from envbuilder.compat.archs import listed
from envbuilder.compat.extensions import find_extension
from envbuilder.compat.frameworks import ExtensionTraits, extension_traits
from envbuilder.core.errors import IncompatibleError
from envbuilder.core.paths import in_project
from envbuilder.core.progress import Progress
from envbuilder.model.lock import LocalLayer, PythonLayer
from envbuilder.model.stack import Stack
from envbuilder.planning.apply_rules import broken_rules
from envbuilder.planning.plan import Plan, with_nvcc
from envbuilder.planning.recipes import Recipe
from envbuilder.resolve.sdists import Sdist, read_folder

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
    builds = {name: source_build(name, sdist, recipe, stack) for name, sdist in sdists.items()}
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


def source_build(name: str, sdist: Sdist, recipe: Recipe, stack: Stack) -> SourceBuild:
    """Return how to build a package, by its row in the table of extensions, or else by its source code."""
    if not stack.cuda or stack.api != "cuda":
        return SourceBuild({})
    if (extension := find_extension(name)) and (extension.nvcc or sdist.has_cuda_files):
        variables = {key: _filled(value, stack) for key, value in extension.build_env.items()}
        is_required = extension.tie == "compiled"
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

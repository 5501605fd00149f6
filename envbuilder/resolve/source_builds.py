"""Decide how a package is compiled: with which variables, and whether it needs nvcc."""

import posixpath
import re
import tarfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from envbuilder.compat.archs import listed
from envbuilder.compat.extensions import find_extension
from envbuilder.compat.frameworks import ExtensionTraits, extension_traits
from envbuilder.core.errors import IncompatibleError
from envbuilder.core.files import MAX_FILE_BYTES
from envbuilder.core.paths import in_project
from envbuilder.core.progress import Progress
from envbuilder.model.lock import LocalLayer, PythonLayer, PythonPackage
from envbuilder.model.stack import Stack
from envbuilder.planning.apply_rules import broken_rules
from envbuilder.planning.plan import Plan, with_nvcc
from envbuilder.planning.recipes import Recipe
from envbuilder.sources.git import git_archive
from envbuilder.sources.local_tree import walk
from envbuilder.sources.store import stored_file

# Read by dockerfiles/nvcc_wrapper.py and dockerfiles/build_wheel.py.
TARGETS_ONLY = "ENVBUILDER_TARGETS_ONLY"
NEEDS_GPU_CODE = "ENVBUILDER_NEEDS_GPU_CODE"
ASSUMED_TRUE = "ENVBUILDER_ASSUMED_TRUE"

_VARIABLE_READ = re.compile(
    r"""(?:getenv\(|environ(?:\.get\(|\[))\s*["'](\w+)|["'](\w+)["'] in os\.environ"""
)
# These say where the tools are and how they run, and never switch an extension off.
_TOOL_VARIABLES = re.compile(r"CUDA_(HOME|PATH)|CC|CXX|PATH|MAX_JOBS|NVCC_\w+|\w*FLAGS|\w*VERSION\w*")


class SourceTraits(NamedTuple):
    has_cuda_files: bool
    setup_py: str

    @property
    def name(self) -> str:
        """The name that its setup.py spells out, if any."""
        found = re.search(r"""setup\(\s*name\s*=\s*["']([\w.-]+)""", self.setup_py)
        return canonicalize_name(found[1]) if found else ""


class SourceBuild(NamedTuple):
    build_env: dict[str, str]
    wants_nvcc: bool = False

    @property
    def needs_gpu_code(self) -> bool:
        return NEEDS_GPU_CODE in self.build_env


def folder_traits(folder: Path) -> SourceTraits:
    script = folder / "setup.py"
    return SourceTraits(
        any(walk(folder, ".cu")), script.read_text("utf-8", "replace") if script.is_file() else ""
    )


def archive_traits(archive: Path, subdirectory: str | None) -> SourceTraits:
    """Return the traits of the package in an archive. Its CUDA files may lie beside its subdirectory."""
    script, text = posixpath.normpath(f"{subdirectory or '.'}/setup.py"), b""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            names = zipped.namelist()
            for name in (name for name in names if name.partition("/")[2] == script):
                text = zipped.open(name).read(MAX_FILE_BYTES)
    else:
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and member.name.partition("/")[2] == script:
                    content = tar.extractfile(member)
                    text = content.read(MAX_FILE_BYTES) if content else b""
            names = tar.getnames()
    return SourceTraits(any(name.endswith(".cu") for name in names), text.decode(errors="replace"))


def prepare_builds(
    plan: Plan, project: PythonLayer, local: LocalLayer, progress: Progress
) -> tuple[Plan, PythonLayer, LocalLayer]:
    """Return the layers with each source's variables, and the plan with nvcc if one of them wants it."""
    recipe, stack = plan.build.recipe, plan.stack
    builds = {
        p.name: source_build(p.name, _traits_of(p), recipe, stack) for p in project.packages if not p.is_wheel
    }
    for package in local.packages:
        traits = folder_traits(in_project(package.path))
        builds[f"{package.path}/"] = source_build(traits.name, traits, recipe, stack)
    with_cuda = {title: build for title, build in builds.items() if build.wants_nvcc}
    is_jit = any(row.nvcc == "always" for p in project.packages if (row := find_extension(p.name)))
    if (with_cuda or is_jit) and not stack.nvcc:
        plan = _with_nvcc_if_possible(plan, with_cuda)
    if titles := [title for title, build in with_cuda.items() if build.needs_gpu_code]:
        progress.step(
            f"To compile for SM {listed(stack.archs)}, unless that was done before: {', '.join(titles)}. "
            "A large extension takes from minutes to hours"
        )
    packages = (
        replace(p, build_env=builds[p.name].build_env) if p.name in builds else p for p in project.packages
    )
    folders = (replace(p, build_env=builds[f"{p.path}/"].build_env) for p in local.packages)
    return plan, replace(project, packages=tuple(packages)), replace(local, packages=tuple(folders))


def _traits_of(sdist: PythonPackage) -> SourceTraits:
    """Return the traits of an sdist that was fetched to read its build requirements."""
    origin = sdist.origin
    archive = git_archive(sdist) if origin and origin.git else stored_file(sdist.sha256)
    assert archive
    return archive_traits(archive, origin.subdirectory if origin else None)


def _with_nvcc_if_possible(plan: Plan, builds: Mapping[str, SourceBuild]) -> Plan:
    added = with_nvcc(plan)
    if not (broken := broken_rules(added.build, (), added.constraints)):
        return added
    if titles := [title for title, build in builds.items() if build.needs_gpu_code]:
        message = f"nvcc is needed for {', '.join(titles)}. {broken[0].message}"
        raise IncompatibleError(message, f"Pass --nvcc. {broken[0].fix}", cause=broken[0].cause)
    return plan


def source_build(name: str, traits: SourceTraits, recipe: Recipe, stack: Stack) -> SourceBuild:
    """Return how to build a package, by its row in the table or else by what its sources show."""
    if not stack.cuda or stack.api != "cuda":
        return SourceBuild({})
    if (extension := find_extension(name)) and (extension.nvcc or traits.has_cuda_files):
        variables = {key: _filled(value, stack) for key, value in extension.build_env.items()}
        is_required = extension.tie == "compiled"
    elif traits.has_cuda_files and recipe.module and _imports(traits.setup_py, recipe.module):
        facts = next(filter(None, map(extension_traits, recipe.packages)), None)
        code = re.sub(r"(?m)^\s*(#|from |import ).*", "", traits.setup_py)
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
    """Tell whether a setup.py reads an option or a variable that could leave its CUDA code out by default."""
    unknown = _variables_read(code) - stack.build_env.keys()
    return "sys.argv" in code or not all(map(_TOOL_VARIABLES.fullmatch, unknown))


def _insists_on_a_gpu(code: str, facts: ExtensionTraits, stack: Stack) -> bool:
    """Tell whether a setup.py asks if there is a GPU, asks nothing more of it, and cannot be overruled."""
    gpu_module = facts.gpu_test.rpartition(".")[0]
    only_asks = facts.gpu_test in code and f"{gpu_module}." not in code.replace(facts.gpu_test, "")
    return only_asks and _variables_read(code).isdisjoint(stack.build_env)

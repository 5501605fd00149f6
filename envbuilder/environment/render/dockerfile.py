"""Render a lock's install steps as the files of a build context. This needs no network and no engine."""

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from envbuilder.core.paths import shipped
from envbuilder.core.stable_yaml import without_defaults
from envbuilder.environment.render.steps import (
    FRAMEWORK_IMAGE_STEPS,
    CondaStep,
    NvccStep,
    PythonStep,
    Step,
    WheelBuild,
    install_steps,
    patches_of,
)
from envbuilder.model import layout
from envbuilder.model.layout import DEFAULT_BASE, reference
from envbuilder.model.lock import CondaPackage, DebianPackage, Lock, PythonPackage, lock_digest
from envbuilder.model.lockfile import format_lock
from envbuilder.model.migrations import searched_vendor
from envbuilder.model.stack import SMOKE_SCRIPT, Stack, with_prefix
from envbuilder.sources.sources import Source, Sources

if TYPE_CHECKING:
    import jinja2

STEPS_FOLDER = "/opt/envbuilder"  # where an image keeps the folders of its steps

Context = dict[str, str | Path]  # by path in the build context: the text, or a file to copy

_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH")
_IMAGE_PATHS = {
    "PATH": "/usr/local/nvidia/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "LD_LIBRARY_PATH": "/usr/local/nvidia/lib64",
}


def render_image(lock: Lock, sources: Sources, *, has_archives: bool = False) -> Context:
    """Return a context for plain `docker build`. Its steps download from the user's sources.

    With `has_archives`, the caller adds packages to the steps' `files`, and the image leaves those out.
    """
    steps = install_steps(lock)
    dockerfile = _dockerfile(
        lock, steps, "whole", has_archives=has_archives, arguments=_build_arguments(lock, steps, sources)
    )
    return render_steps(lock, steps, layout.IMAGE_PREFIX) | _image_enter(lock) | dockerfile


def render_framework_image(lock: Lock, mount: str = "") -> Context:
    """Return the context of the first layers, which projects share. Its steps take packages from the store.

    `mount` is the option that each RUN starts with, and `{step}` in it stands for the step's name.
    """
    steps = [step for step in install_steps(lock) if step.name in FRAMEWORK_IMAGE_STEPS]
    dockerfile = _dockerfile(lock, steps, "framework", mount=mount, labels={layout.KIND_LABEL: "stack"})
    files = _scripts("common", "common.sh", "list-modes.sh") | {"common/from-store": ""}
    return files | _step_files(lock, steps, layout.IMAGE_PREFIX) | dockerfile


def render_project_image(lock: Lock, framework_image: str, mount: str = "") -> Context:
    """Return the context of the remaining layers, which are built on top of the framework image."""
    steps = [step for step in install_steps(lock) if step.name not in FRAMEWORK_IMAGE_STEPS]
    dockerfile = _dockerfile(lock, steps, "project", mount=mount, base=framework_image)
    return _step_files(lock, steps, layout.IMAGE_PREFIX) | _lock_files(lock) | _image_enter(lock) | dockerfile


def render_steps(lock: Lock, steps: Sequence[Step], prefix: str) -> Context:
    """Return the scripts and package lists that install the lock at this prefix."""
    return (
        _scripts("common", "common.sh", "list-modes.sh")
        | _step_files(lock, steps, prefix)
        | _lock_files(lock)
    )


def render_enter(stack: Stack, prefix: str, *, exported: Mapping[str, str], is_managed: bool = False) -> str:
    """Return the script that runs a command in the environment. `exported` are the variables that it sets."""
    return load_template("enter.j2").render(
        is_managed=is_managed,
        exported=exported,
        search_paths=_SEARCH_PATHS,
        cpu_variables=with_prefix(stack.cpu_env, prefix),
        build_variables=with_prefix(stack.build_env, prefix) if stack.nvcc else {},
    )


def startup_files() -> dict[str, str]:
    """Return the files for site-packages that make Python load the right C++ runtime when it starts."""
    module = "_envbuilder_cxx_runtime"
    return {
        f"{module}.py": (shipped("dockerfiles") / "cxx_runtime.py").read_text(encoding="utf-8"),
        "00-envbuilder.pth": f"import {module}\n",  # Python runs these files in the order of their names
    }


def variables_of(stack: Stack, prefix: str) -> dict[str, str]:
    """Return the variables of an environment. The search paths list only the environment's own folders."""
    home = f"{prefix}/{layout.CUDA_HOME}"
    variables = {"PATH": f"{prefix}/bin", "ENVBUILDER_ARCHS": " ".join(map(str, stack.archs))}
    if stack.cuda:
        variables |= {
            "PATH": f"{home}/bin:{prefix}/bin",
            "LD_LIBRARY_PATH": f"{prefix}/{layout.GPU_LIBRARIES}",
            "CUDA_HOME": home,
        }
    if stack.gcc:
        variables |= {"CC": f"{prefix}/bin/gcc", "CXX": f"{prefix}/bin/g++"}
        # conda's gcc searches only its sysroot. Only the linker reads LIBRARY_PATH, so stubs may be on it.
        libraries = [f"{home}/lib64", f"{home}/lib64/stubs"] if stack.cuda else []
        variables["LIBRARY_PATH"] = ":".join([*libraries, f"{prefix}/lib"])
        variables |= dict.fromkeys(("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"), f"{prefix}/include")
    if str(stack.python) == "3.7":
        # Python 3.7 links with --sysroot=/, where conda's gcc finds no libc. It also needs conda's crypt.h.
        variables["LDSHARED"] = f"{prefix}/bin/gcc -pthread -shared -L{prefix}/lib -Wl,-rpath={prefix}/lib"
        variables |= dict.fromkeys(("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"), f"{prefix}/include")
    for name, value in with_prefix(stack.env, prefix).items():
        variables[name] = (
            f"{value}:{variables[name]}" if name in _SEARCH_PATHS and name in variables else value
        )
    return variables


def image_variables(stack: Stack, prefix: str) -> dict[str, str]:
    """Return the variables of an environment in a container, whose search paths end with the base's."""
    variables = variables_of(stack, prefix)
    for name, rest in _IMAGE_PATHS.items():
        variables[name] = ":".join(filter(None, (variables.get(name), rest)))
    return variables


def _build_arguments(lock: Lock, steps: Sequence[Step], sources: Sources) -> dict[str, dict[str, str]]:
    """Return the ARGs to declare before each step: the addresses of the sources that need no credentials."""

    def public(*candidates: Source | None) -> str:
        return " ".join(source.url for source in candidates if source and not source.host_only)

    indexes = {
        "UV_DEFAULT_INDEX": public(sources.index),
        "UV_INDEX": public(*sources.indexes_with(searched_vendor(lock))),
        "UV_INSECURE_HOST": " ".join(sources.trusted_hosts),
    }
    return {
        "conda": {"CONDA_CHANNEL": public(sources.conda)},
        "nvcc": {"DEBIAN_MIRROR": public(sources.debian)},
        next(step.name for step in steps if isinstance(step, PythonStep)): indexes,
        "local": indexes,  # this step has a stage of its own, and a stage inherits no ARG
    }


def title_of(stack: Stack) -> str:
    parts = {"Python": stack.python, "CUDA": stack.cuda, "cuDNN": stack.cudnn, "gcc": stack.gcc}
    listing = ", ".join(f"{name} {version}" for name, version in parts.items() if version)
    return f"{stack.framework} {stack.version} with {listing}"


def requirement_of(sdist: PythonPackage) -> str:
    """Return the requirement that selects an sdist's wheel. A git package's version depends on its tags."""
    return sdist.name if sdist.origin and sdist.origin.git else f"{sdist.name}=={sdist.version.split('+')[0]}"


def _dockerfile(lock: Lock, steps: Sequence[Step], part: str, **values: object) -> Context:
    stack, prefix = lock.stack, layout.IMAGE_PREFIX
    variables = image_variables(stack, prefix)
    labels = {
        layout.KIND_LABEL: "environment",
        layout.FRAMEWORK_LABEL: stack.framework,
        layout.LOCK_LABEL: lock_digest(lock),
    }
    base = reference(lock.base) if lock.base else DEFAULT_BASE
    text = load_template("Dockerfile.j2").render(
        {"base": base, "labels": labels, "arguments": {}, "mount": "", "has_archives": False} | values,
        part=part,
        title=title_of(stack),
        lock=lock,
        prefix=prefix,
        steps=steps,
        folder=STEPS_FOLDER,
        enter=f"{prefix}/{layout.ENTER}",
        variables=variables,
    )
    return {"Dockerfile": text}


def _image_enter(lock: Lock) -> Context:
    return {layout.ENTER: render_enter(lock.stack, layout.IMAGE_PREFIX, exported={})}


def _lock_files(lock: Lock) -> Context:
    """Return the lock itself, and the recipe's files that the lock holds."""
    files: Context = {layout.LOCK: format_lock(lock)}
    for name, text in lock.stack.files.items():
        files[f"{layout.RECIPE if name == SMOKE_SCRIPT else 'framework'}/{name}"] = text
    return files


def _step_files(lock: Lock, steps: Iterable[Step], prefix: str) -> Context:
    """Return a folder for each step. It holds only what the step reads, so that its layer can be reused."""
    files: Context = {}
    for step in steps:
        if isinstance(step, CondaStep):
            files |= {
                f"{step.name}/install.sh": shipped("dockerfiles") / "install-conda.sh",
                f"{step.name}/installer.txt": _paths_and_hashes([lock.installer]),
                f"{step.name}/packages.txt": _paths_and_hashes(step.packages),
                f"{step.name}/prune.txt": "".join(f"{pattern}\n" for pattern in lock.stack.prune),
                **{f"{step.name}/startup/{name}": text for name, text in startup_files().items()},
            }
        elif isinstance(step, NvccStep):
            files |= _scripts(step.name, "unpack_nvcc.py") | {
                f"{step.name}/install.sh": shipped("dockerfiles") / "install-nvcc.sh",
                f"{step.name}/packages.txt": _paths_and_hashes(step.packages),
            }
        else:
            files |= _python_step_files(lock, step, prefix)
    return files


def _python_step_files(lock: Lock, step: PythonStep, prefix: str) -> Context:
    calls = (f"install_build {Path(a.folder).name}" if isinstance(a, WheelBuild) else a for a in step.actions)
    files: Context = {
        f"{step.name}/install.sh": shipped("dockerfiles") / "install-python.sh",
        f"{step.name}/step-actions.sh": "".join(f"{call}\n" for call in calls),
        f"{step.name}/wheels.txt": _requirements(wheel for wheel in step.wheels if not wheel.origin),
        f"{step.name}/direct-wheels.txt": _requirements(wheel for wheel in step.wheels if wheel.origin),
    }
    if "link_cuda" in step.actions:
        files |= _scripts(step.name, "link_cuda.py", "nvcc_wrapper.py")
    if "apply_patches" in step.actions:
        patches = json.dumps(without_defaults(patches_of(lock)), indent=2) + "\n"
        files |= _scripts(step.name, "apply_patches.py") | {f"{step.name}/patches.json": patches}
    for build in step.builds:
        variables = with_prefix(lock.stack.build_env | build.variables, prefix)
        files |= _scripts(step.name, "build_wheel.py", "working_copy.py") | {
            f"{build.folder}/package.sh": _assignments(_package_variables(build)),
            f"{build.folder}/env.sh": _assignments(variables, "export "),
            f"{build.folder}/tools.txt": _requirements(tool for tool in build.tools if tool.is_wheel),
            f"{build.folder}/tool-sdists.txt": _requirements(t for t in build.tools if not t.is_wheel),
        }
    return files


def _scripts(folder: str, *names: str) -> Context:
    return {f"{folder}/{name}": shipped("dockerfiles") / name for name in names}


def _package_variables(build: WheelBuild) -> dict[str, str]:
    """Return the shell variables that describe the package to build. A local package has an empty name."""
    if not isinstance(sdist := build.package, PythonPackage):
        return {"name": "", "subdirectory": ""}
    return {
        "name": sdist.name,
        "version": sdist.version,
        "requirement": requirement_of(sdist),
        "file": sdist.file,
        "sha256": sdist.sha256,
        "subdirectory": (sdist.origin and sdist.origin.subdirectory) or "",
    }


def _assignments(variables: Mapping[str, str], keyword: str = "") -> str:
    return "".join(f"{keyword}{name}={shlex.quote(value)}\n" for name, value in variables.items())


def _paths_and_hashes(packages: Iterable[CondaPackage | DebianPackage]) -> str:
    return "".join(f"{package.path} {package.sha256}\n" for package in packages)


def _requirements(packages: Iterable[PythonPackage]) -> str:
    return "".join(f"{p.name}=={p.version} --hash=sha256:{p.sha256}  # {p.file}\n" for p in packages)


def _dockerfile_quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("$", "\\$") + '"'


def load_template(name: str) -> "jinja2.Template":
    import jinja2  # late, because it is slow to import and most commands render nothing

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(shipped("dockerfiles")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"quoted": _dockerfile_quoted, "shell": shlex.quote}
    return environment.get_template(name)

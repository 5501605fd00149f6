"""A lock, as the files of a build context. Needs neither the network nor an engine."""

import re
import shlex
from collections.abc import Iterable, Mapping

import jinja2

from envbuilder.core.paths import shipped
from envbuilder.environment.render.builds import builds_of, python_steps
from envbuilder.environment.render.context import Context
from envbuilder.environment.render.layers import STACK_STEPS, conda_layers, python_layers
from envbuilder.model import layout
from envbuilder.model.environment import DEFAULT_BASE, reference
from envbuilder.model.lock import CondaPackage, LocalPackage, Lock, PythonLayer, PythonPackage, lock_digest
from envbuilder.model.lockfile import format_lock
from envbuilder.model.stack import SMOKE_SCRIPT, Stack, with_prefix
from envbuilder.sources.sources import Source, Sources

STEPS_FOLDER = "/opt/envbuilder"

_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH")
_IMAGE_PATHS = {
    "PATH": "/usr/local/nvidia/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "LD_LIBRARY_PATH": "/usr/local/nvidia/lib64",
}


def render_image(lock: Lock, sources: Sources) -> Context:
    """Return a context that plain `docker build` builds, downloading from the user's sources."""
    files = _image_files(lock)
    return files | {"Dockerfile": _dockerfile(lock, files, "whole", arguments=addresses(lock, sources))}


def render_stack(lock: Lock, mount: str = "") -> Context:
    """Return the image's first steps alone, for a build from the store. `mount` starts each RUN."""
    files = {n: file for n, file in _image_files(lock).items() if n.split("/")[0] in ("common", *STACK_STEPS)}
    dockerfile = _dockerfile(lock, files, "stack", mount=mount, labels={layout.KIND_LABEL: "stack"})
    return files | {"common/from-store": "", "Dockerfile": dockerfile}


def render_project(lock: Lock, stack_image: str, mount: str = "") -> Context:
    """Return the steps that follow those of `render_stack`."""
    files = {n: f for n, f in _image_files(lock).items() if n.split("/")[0] not in ("common", *STACK_STEPS)}
    return files | {"Dockerfile": _dockerfile(lock, files, "project", mount=mount, base=stack_image)}


def steps_in(context: Context) -> list[str]:
    return [name.removesuffix("/install.sh") for name in context if re.fullmatch(r"\w+/install\.sh", name)]


def _image_files(lock: Lock) -> Context:
    files = render_steps(lock, layout.IMAGE_PREFIX)
    for step, packages in conda_layers(lock).items():
        files |= _conda_step(lock, step, packages)
    for step, layer in python_layers(lock).items():
        files |= _wheels_step(step, layer)
    return files | {layout.ENTER: render_enter(lock.stack, layout.IMAGE_PREFIX, exported={})}


def _dockerfile(lock: Lock, files: Context, part: str, **values: object) -> str:
    stack, prefix = lock.stack, layout.IMAGE_PREFIX
    variables = variables_of(stack, prefix)
    for name, rest in _IMAGE_PATHS.items():
        variables[name] = ":".join(filter(None, (variables.get(name), rest)))
    labels = {
        layout.KIND_LABEL: "environment",
        layout.FRAMEWORK_LABEL: stack.framework,
        layout.LOCK_LABEL: lock_digest(lock),
    }
    base = reference(lock.base) if lock.base else DEFAULT_BASE
    return load_template("Dockerfile.j2").render(
        {"base": base, "labels": labels, "arguments": {}, "mount": ""} | values,
        part=part,
        title=title_of(stack),
        lock=lock,
        stack=stack,
        prefix=prefix,
        steps=STEPS_FOLDER,
        present=steps_in(files),
        enter=f"{prefix}/{layout.ENTER}",
        variables=variables,
    )


def render_steps(lock: Lock, prefix: str) -> Context:
    """Return a folder for each install step, with only what it reads, so that layers are reused."""
    stack, scripts = lock.stack, shipped("dockerfiles")
    context: Context = {
        "common/common.sh": scripts / "common.sh",
        "common/list-modes.sh": scripts / "list-modes.sh",
        **_conda_step(lock, "conda", lock.conda),
        layout.LOCK: format_lock(lock),
    }
    if lock.debian:
        context["nvcc/install.sh"] = scripts / "install-nvcc.sh"
        context["nvcc/unpack_nvcc.py"] = scripts / "unpack_nvcc.py"
        context["nvcc/packages.txt"] = "".join(f"{deb.path} {deb.sha256}\n" for deb in lock.debian)
    for step in python_steps(lock):
        context |= _python_step(lock, step, prefix)
        if stack.cuda:
            context |= {f"{step}/{name}": scripts / name for name in ("link_cuda.py", "nvcc_wrapper.py")}
    for name, text in stack.files.items():
        context[f"{layout.RECIPE if name == SMOKE_SCRIPT else 'framework'}/{name}"] = text
    return context


def render_enter(stack: Stack, prefix: str, *, exported: Mapping[str, str]) -> str:
    return load_template("enter.j2").render(
        exported=exported, search_paths=_SEARCH_PATHS, cpu_variables=with_prefix(stack.cpu_env, prefix)
    )


def startup_files() -> dict[str, str]:
    """Return the files for site-packages that make Python load the right C++ runtime when it starts."""
    module = "_envbuilder_cxx_runtime"
    return {
        f"{module}.py": (shipped("dockerfiles") / "cxx_runtime.py").read_text(encoding="utf-8"),
        "00-envbuilder.pth": f"import {module}\n",  # Python runs these files in the order of their names
    }


def variables_of(stack: Stack, prefix: str) -> dict[str, str]:
    """Return the environment's variables. Search paths hold only its own folders."""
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
        # It links with --sysroot=/, where conda's gcc finds no libc, and does not look for its crypt.h.
        variables["LDSHARED"] = f"{prefix}/bin/gcc -pthread -shared -L{prefix}/lib -Wl,-rpath={prefix}/lib"
        variables |= dict.fromkeys(("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"), f"{prefix}/include")
    for name, value in with_prefix(stack.env, prefix).items():
        variables[name] = (
            f"{value}:{variables[name]}" if name in _SEARCH_PATHS and name in variables else value
        )
    return variables


def addresses(lock: Lock, sources: Sources) -> dict[str, str]:
    """Return the build arguments that name the user's sources, without those that hold secrets."""

    def shown(*candidates: Source | None) -> str:
        return " ".join(source.url for source in candidates if source and not source.host_only)

    return {
        "CONDA_CHANNEL": shown(sources.conda),
        "DEBIAN_MIRROR": shown(sources.debian),
        "UV_DEFAULT_INDEX": shown(sources.index),
        "UV_INDEX": shown(*sources.indexes_with(lock.python.index or lock.project.index)),
        "UV_INSECURE_HOST": " ".join(sources.trusted_hosts),
    }


def title_of(stack: Stack) -> str:
    parts = {"Python": stack.python, "CUDA": stack.cuda, "cuDNN": stack.cudnn, "gcc": stack.gcc}
    listing = ", ".join(f"{name} {version}" for name, version in parts.items() if version)
    return f"{stack.framework} {stack.version} with {listing}"


def requirement_of(sdist: PythonPackage) -> str:
    """Return what the wheel of an sdist must satisfy. A repository's version may depend on its tags."""
    return sdist.name if sdist.origin and sdist.origin.git else f"{sdist.name}=={sdist.version.split('+')[0]}"


def _conda_step(lock: Lock, step: str, packages: Iterable[CondaPackage]) -> Context:
    return {
        f"{step}/install.sh": shipped("dockerfiles") / "install-conda.sh",
        f"{step}/installer.txt": _conda_list([lock.installer]),
        f"{step}/packages.txt": _conda_list(packages),
        f"{step}/prune.txt": "".join(f"{pattern}\n" for pattern in lock.stack.prune),
        **{f"{step}/startup/{name}": text for name, text in startup_files().items()},
    }


def _wheels_step(step: str, layer: PythonLayer) -> Context:
    wheels = [package for package in layer.packages if package.is_wheel]
    return {
        f"{step}/install.sh": shipped("dockerfiles") / "install-python.sh",
        f"{step}/wheels.txt": _requirements(wheel for wheel in wheels if not wheel.origin),
        f"{step}/given.txt": _requirements(wheel for wheel in wheels if wheel.origin),
    }


def _python_step(lock: Lock, step: str, prefix: str) -> Context:
    context = _wheels_step(step, python_steps(lock)[step])
    for build in builds_of(lock, step):
        variables = with_prefix(lock.stack.build_env | build.variables, prefix)
        context |= {
            **{
                f"{step}/{name}": shipped("dockerfiles") / name
                for name in ("build_wheel.py", "working_copy.py")
            },
            f"{build.folder}/source.sh": _assignments(_source_variables(build.source)),
            f"{build.folder}/env.sh": _assignments(variables, "export "),
            f"{build.folder}/tools.txt": _requirements(tool for tool in build.tools if tool.is_wheel),
            f"{build.folder}/tool-sdists.txt": _requirements(t for t in build.tools if not t.is_wheel),
        }
    return context


def _source_variables(source: PythonPackage | LocalPackage) -> dict[str, str]:
    if isinstance(source, LocalPackage):
        return {"name": "", "subdirectory": ""}
    return {
        "name": source.name,
        "version": source.version,
        "requirement": requirement_of(source),
        "file": source.file,
        "sha256": source.sha256,
        "subdirectory": (source.origin and source.origin.subdirectory) or "",
    }


def _assignments(variables: Mapping[str, str], keyword: str = "") -> str:
    return "".join(f"{keyword}{name}={shlex.quote(value)}\n" for name, value in variables.items())


def _conda_list(packages: Iterable[CondaPackage]) -> str:
    return "".join(f"{package.path} {package.sha256}\n" for package in packages)


def _requirements(packages: Iterable[PythonPackage]) -> str:
    return "".join(f"{p.name}=={p.version} --hash=sha256:{p.sha256}  # {p.file}\n" for p in packages)


def _dockerfile_quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("$", "\\$") + '"'


def load_template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(shipped("dockerfiles")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"quoted": _dockerfile_quoted, "shell": shlex.quote}
    return environment.get_template(name)

"""Make the probe's settings.

`locked_config` and `local_config` say what to check in the environment. `project_checks` adds the project's
imports and commands.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from envbuilder.core.findings import Finding
from envbuilder.core.paths import in_project, lock_path, project_root, shipped
from envbuilder.environment.start.own_code import OwnCode
from envbuilder.model.lock import Lock
from envbuilder.model.stack import SMOKE_SCRIPT, with_prefix
from envbuilder.planning.recipes import Recipe
from envbuilder.planning.standalone import Installed, standalone_packages
from envbuilder.probe.config import USUAL_LIBRARIES, Config, ProjectChecks, Statement
from envbuilder.project.imports.code import Code, Use
from envbuilder.project.imports.submodules import EmptySubmodules
from envbuilder.smoke.faults import lacks_gpu_pattern

# Finds the library in names such as libcublas and cuda-nvrtc (conda-forge), or nvidia-cublas-cu12 (PyPI).
_PACKAGE = re.compile(r"(?:lib|nvidia-)?(?:cuda-)?(?P<library>.+?)(?:-cu[0-9]+)?")
_ALSO_PROVIDES = {"cudatoolkit": ("cudart", "nvrtc"), "runtime": ("cudart",), "cublas": ("cublaslt",)}

_PACKAGE_CHECKS = "package-checks"

# The project's code may not set these variables, because the test chooses the GPUs.
_OUR_VARIABLES = ("CUDA_VISIBLE_DEVICES",)


def locked_config(lock: Lock, prefix: str) -> Config:
    """Return the settings that check an environment at `prefix` against its lock."""
    stack = lock.stack
    locked = _library_versions(lock)
    # If the recipe lists no libraries, check the usual ones that the lock contains.
    usual = USUAL_LIBRARIES if stack.api == "cuda" else ()
    libraries = list(stack.libraries) or [name for name in usual if name in locked]
    packages = list(standalone_packages({package.name: package.version for package in lock.python_packages}))
    loaded = (name for package in packages if package.is_built_for(stack.cuda) for name in package.libraries)
    libraries = list(dict.fromkeys((*libraries, *loaded)))
    versions = {name: locked[name] for name in libraries if name in locked}
    if stack.cuda and stack.api == "cuda":
        versions["cuda"] = str(stack.cuda)
    scripts = {stack.framework: stack.files[SMOKE_SCRIPT]} if SMOKE_SCRIPT in stack.files else {}
    return Config(
        api=stack.api,
        prefix=prefix,
        archs=[str(arch) for arch in stack.archs],
        archs_assumed=stack.archs_assumed,
        nvcc=bool(stack.nvcc),
        libraries=libraries,
        versions=versions | dict.fromkeys(scripts, stack.version),
        scripts=scripts | _package_checks(packages),
        cpu_env=with_prefix(stack.cpu_env, prefix),
    )


def _package_checks(packages: Iterable[Installed]) -> dict[str, str]:
    """Return the text of each script that checks one of these packages, by the script's name."""
    paths = (shipped("recipes") / _PACKAGE_CHECKS / one.needs.check for one in packages if one.needs.check)
    return {path.stem: path.read_text("utf-8") for path in paths}


def _library_versions(lock: Lock) -> dict[str, str]:
    """Return each library's locked version. A wheel wins over a conda package, as it does in the probe."""
    wheels = [package for package in lock.python_packages if package.name.lower().startswith("nvidia")]
    if cuda := lock.stack.cuda:  # A package may bring an earlier CUDA's libraries, but the stack's own win.
        wheels.sort(key=lambda package: not re.search(rf"-cu(?!{cuda.major}$)[0-9]+$", package.name))
    versions = {}
    for package in (*lock.conda, *wheels):
        if match := _PACKAGE.fullmatch(package.name.lower().replace("_", "-")):
            for library in (match["library"], *_ALSO_PROVIDES.get(match["library"], ())):
                versions[library] = package.version
    return versions


def local_config(recipes: Iterable[Recipe]) -> Config:
    """Return the settings that check the frameworks which are installed in the current Python."""
    found = [recipe for recipe in recipes if SMOKE_SCRIPT in recipe.files and _is_installed(recipe.module)]
    return Config(
        api="opencl" if found and all(recipe.api == "opencl" for recipe in found) else "cuda",
        nvcc=any(recipe.nvcc for recipe in found),
        scripts={recipe.name: recipe.files[SMOKE_SCRIPT] for recipe in found},
        modules=[recipe.module for recipe in found if recipe.module],
        # A value with a placeholder such as {prefix} applies only to an environment that envbuilder built.
        cpu_env={
            name: value for recipe in found for name, value in recipe.cpu_env.items() if "{" not in value
        },
    )


def _is_installed(module: str | None) -> bool:
    """Return whether a module is installed, without importing it, which could abort or take minutes."""
    if not module:
        return False
    top, *rest = module.split(".")
    spec = find_spec(top)
    for name in rest:
        places = list(spec.submodule_search_locations or ()) if spec else []
        spec = PathFinder.find_spec(name, places) if places else None
    # A bare folder of that name, such as a checkout in the current folder, is not an installation.
    return spec is not None and spec.origin is not None


def project_checks(
    own: OwnCode,
    command: Sequence[str],
    saved_commands: Sequence[str],
    sees_files: bool,
    later_command: Sequence[str] = (),
) -> tuple[ProjectChecks | None, tuple[Finding, ...]]:
    """Return the checks of the `project` stage, or None if it has none, and warnings of what they omit.

    `sees_files` is false for a remote engine, which cannot read this machine's files.
    """
    lock = own.lock  # None for the current Python
    commands = [list(command)] if command else [["sh", "-c", line] for line in saved_commands]
    checks = ProjectChecks(
        folder=str(project_root()) if commands and sees_files else None,
        start=_start(project_root()) if command and sees_files else ".",
        packages=list(lock.checks.packages) if lock else [],
        commands=commands,
        users_command=bool(command),
        lacks_gpu=lacks_gpu_pattern(),
    )
    if lock and not own.matches_project:
        return _for_another_folder(lock, checks)
    if not (lock and lock.checks.project):
        return checks if commands or checks.packages else None, ()
    if not (folder := own.folder):
        return replace(checks, unchecked=[f"The project's folder {lock.checks.project} is not there."]), ()
    code = Code(folder, command or later_command, _start(folder))
    empty = EmptySubmodules(code, lock.package_names())
    checks = replace(
        checks,
        statements=[one for one in _statements(code, empty) if sees_files or not one.own],
        variables={name: value for name, value in code.variables().items() if name not in _OUR_VARIABLES},
        unchecked=list(_unchecked(code, empty)),
    )
    if not sees_files:
        remote = "The engine is remote, so the project's own modules were not checked."
        return replace(checks, unchecked=[*checks.unchecked, remote]), ()
    checks = replace(
        checks,
        folder=str(folder),
        start=_start(folder) if command else ".",
        python_path=list(map(str, own.import_folders())),
        files=[str(file) for file in code.main_files if file not in code.unread_main_files()],
        scripts=list(map(str, code.scripts)),
    )
    return checks, code.warnings()


def _start(folder: Path) -> str:
    """Return the subfolder in which the user's command starts: the current one, if it is in the project."""
    return str(Path.cwd().relative_to(folder)) if Path.cwd().is_relative_to(folder) else "."


def _for_another_folder(
    lock: Lock, checks: ProjectChecks
) -> tuple[ProjectChecks | None, tuple[Finding, ...]]:
    """Return the checks for an environment of another project. This folder's code must not run in it."""
    has_saved_commands = bool(checks.commands) and not checks.users_command
    looks_like_project = lock_path().exists() or any(in_project(name).exists() for name in lock.inputs)
    if has_saved_commands:
        checks = replace(checks, folder=None, commands=[])
    if has_saved_commands or (lock.checks.project and looks_like_project):
        reason = "The environment was not built from this folder's lock, so the code here was not run."
        return replace(checks, unchecked=[reason]), ()
    if not lock.checks.project:
        return checks if checks.commands or checks.packages else None, ()
    message = "The project's code is not in this folder, so only the environment was checked."
    fix = "To check the project too, run smoke in the folder that has its envbuilder.lock."
    return checks, (Finding("project-unchecked", message, fix, severity="warning"),)


def _unchecked(code: Code, empty: EmptySubmodules) -> Iterator[str]:
    """Yield a sentence for each part of the main code that cannot be checked."""
    for file, problem in code.unread_main_files().items():
        yield f"{file} was not read: {problem}."
    first_uses = {empty.needed_by(use): use for use in reversed((*code.main_uses, *code.own_uses()))}
    for path, use in first_uses.items():
        if path:
            yield (
                f"{use.where} needs the git submodule {path}, which is empty. "
                "Run `git submodule update --init --recursive`."
            )


def _statements(code: Code, empty: EmptySubmodules) -> Iterator[Statement]:
    """Yield each distinct statement to check. A statement of the main code keeps its location there."""
    seen = set()
    for use in (*code.main_uses, *code.demanded_uses(), *code.optional_uses()):
        if empty.needed_by(use):
            continue
        if (key := (use.item.statement, use.item.attribute)) not in seen and use.item.top != "__future__":
            seen.add(key)
            yield _statement(use)
    for use, text in code.version_checks():
        yield replace(_statement(use), text=text)
    for use in (*code.imported_modules(), *code.own_uses()):
        folders = [str(code.root / folder) for folder in code.search_folders(use)]
        if (key := (use.item.statement, str(folders))) not in seen and not empty.needed_by(use):
            seen.add(key)
            yield replace(_statement(use), own=True, folders=folders)


def _statement(use: Use) -> Statement:
    item = use.item
    module = ".".join(filter(None, (item.module, item.name)))
    return Statement(item.statement, module, use.where, use.is_main, item.attribute)

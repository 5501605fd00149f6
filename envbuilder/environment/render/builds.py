"""The wheels that an install step builds: in which order, with which tools, and under which key."""

import json
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256

from msgspec import Struct
from packaging.utils import canonicalize_name

from envbuilder.model.lock import DebianPackage, LocalPackage, Lock, Package, PythonLayer, PythonPackage
from envbuilder.model.stack import SMOKE_SCRIPT

# Extensions are compiled against its headers, whether or not they say so.
_ALWAYS_COMPILED_AGAINST = {"numpy"}


class Build(Struct, frozen=True):
    folder: str  # in the build context
    source: PythonPackage | LocalPackage
    tools: tuple[PythonPackage, ...]  # put before the environment's own packages
    against: tuple[PythonPackage, ...]  # the installed packages that it is known to use

    @property
    def title(self) -> str:
        source = self.source
        return source.path if isinstance(source, LocalPackage) else f"{source.name} {source.version}"

    @property
    def variables(self) -> dict[str, str]:
        """The variables of this build alone. build_wheel.py reads the one that marks an editable package."""
        source = self.source
        is_editable = isinstance(source, LocalPackage) and source.editable
        return source.build_env | ({"ENVBUILDER_EDITABLE": self.title} if is_editable else {})


def python_steps(lock: Lock) -> dict[str, PythonLayer]:
    """Return the layer of each step that installs Python packages, in order."""
    steps = {"framework": lock.python}
    steps |= {"project": lock.project} if lock.project.packages else {}
    return steps | ({"local": lock.local.tools} if lock.local.packages else {})


def builds_of(lock: Lock, step: str) -> list[Build]:
    """Return a step's sdists or local packages, each after those that its build needs."""
    layer = python_steps(lock)[step]
    installed = {p.name: p for p in (*lock.python.packages, *(lock.project.packages * (step != "framework")))}
    sources: Sequence[PythonPackage | LocalPackage] = (
        lock.local.packages if step == "local" else tuple(_in_order(layer))
    )
    builds = []
    for number, source in enumerate(sources):
        needs = [tool for tool in layer.build_requirements if _needs(source, tool)]
        present = {tool.name for tool in needs if _is_installed(tool, installed, lock)}
        named = source.build_requires if isinstance(source, PythonPackage) else ()
        used = present | _ALWAYS_COMPILED_AGAINST | set(named)
        against = [p for p in installed.values() if p.name in used or _is_compiled_framework(p, lock)]
        tools = tuple(tool for tool in needs if tool.name not in present)
        builds.append(Build(f"{step}/builds/{number:03}", source, tools, tuple(against)))
    return builds


def all_builds(lock: Lock) -> list[Build]:
    return [build for step in python_steps(lock) for build in builds_of(lock, step)]


def build_key(lock: Lock, build: Build, circumstances: Mapping[str, str]) -> str:
    """Return the hash of all that shapes a wheel. `circumstances` are what the lock does not hold."""
    stack, source = lock.stack, build.source
    origin = source.origin if isinstance(source, PythonPackage) else None
    scripts = {name: text for name, text in stack.files.items() if name != SMOKE_SCRIPT}
    inputs: list[Package | DebianPackage] = [*lock.conda, *lock.debian, *build.tools, *build.against]
    facts = [
        [source.sha256, origin and origin.subdirectory, lock.machine, list(map(str, stack.archs))],
        sorted(package.sha256 for package in inputs),
        [stack.env, stack.build_env, build.variables, scripts, dict(circumstances)],
    ]
    return sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def _needs(source: PythonPackage | LocalPackage, other: PythonPackage) -> bool:
    """Return whether a build needs a tool. A source that names none needs all of its layer's."""
    if isinstance(source, LocalPackage):
        return True
    names = {canonicalize_name(name) for name in source.build_requires}
    return other.name != source.name and (
        not names or canonicalize_name(other.name) in names or other.file in source.build_requires
    )


def _is_installed(tool: PythonPackage, installed: Mapping[str, PythonPackage], lock: Lock) -> bool:
    """Return whether the environment's package serves as this tool. The framework's always does."""
    package = installed.get(tool.name)
    if package is None:
        return False
    return package.sha256 == tool.sha256 or tool.name == lock.framework_package


def _is_compiled_framework(package: PythonPackage, lock: Lock) -> bool:
    is_pure = package.file.endswith("-none-any.whl") and package.name != lock.framework_package
    return not is_pure and package in lock.python.packages


def _in_order(layer: PythonLayer) -> Iterator[PythonPackage]:
    sdists = [package for package in layer.packages if not package.is_wheel]
    tools = {tool.name for tool in layer.build_requirements}
    seen: set[str] = set()

    def visit(sdist: PythonPackage) -> Iterator[PythonPackage]:
        if sdist.name not in seen:
            seen.add(sdist.name)
            for other in sdists:
                if _needs(sdist, other) and (sdist.build_requires or other.name in tools):
                    yield from visit(other)
            yield sdist

    for sdist in sdists:
        yield from visit(sdist)

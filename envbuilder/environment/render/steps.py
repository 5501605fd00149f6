"""The list of steps that install a lock. An image and a folder both execute this list, in this order.

Each step becomes one layer of an image. The layers that projects have in common come first.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from envbuilder.compat.packages import wheel_table
from envbuilder.model.lock import CondaPackage, DebianPackage, LocalPackage, Lock, PythonLayer, PythonPackage
from envbuilder.model.stack import Patch

# The steps of the framework image. They do not depend on the project, on its date or on its GPUs.
FRAMEWORK_IMAGE_STEPS = ("conda", "nvcc", "gpu")

# Extensions are compiled against NumPy's headers, even when they do not declare that.
_ALWAYS_COMPILED_AGAINST = {"numpy"}


class WheelBuild(Struct, frozen=True):
    """An sdist or a local package that has to be built into a wheel."""

    folder: str  # in the build context, below the folder of its step
    package: PythonPackage | LocalPackage
    tools: tuple[PythonPackage, ...]  # imported in preference to the environment's own packages
    against: tuple[PythonPackage, ...]  # the installed packages that the wheel is compiled against

    @property
    def title(self) -> str:
        package = self.package
        return package.path if isinstance(package, LocalPackage) else f"{package.name} {package.version}"

    @property
    def variables(self) -> dict[str, str]:
        """The environment variables of this build alone. build_wheel.py reads ENVBUILDER_EDITABLE."""
        is_editable = isinstance(self.package, LocalPackage) and self.package.editable
        return self.package.build_env | ({"ENVBUILDER_EDITABLE": self.title} if is_editable else {})

    @property
    def downloads(self) -> tuple[PythonPackage, ...]:
        return (*self.tools, self.package) if isinstance(self.package, PythonPackage) else self.tools


# A wheel to build and install, or the name of a function in dockerfiles/install-python.sh.
Action = (
    WheelBuild | Literal["prepare", "install_wheels", "drop_orphans", "link_cuda", "apply_patches", "finish"]
)


class _Step(Struct, frozen=True):
    name: str  # also the name of its folder in the build context
    description: str


class CondaStep(_Step, frozen=True):
    packages: tuple[CondaPackage, ...]


class NvccStep(_Step, frozen=True):
    packages: tuple[DebianPackage, ...]


class PythonStep(_Step, frozen=True):
    layer: PythonLayer
    actions: tuple[Action, ...]

    @property
    def wheels(self) -> list[PythonPackage]:
        return [package for package in self.layer.packages if package.is_wheel]

    @property
    def builds(self) -> list[WheelBuild]:
        return [action for action in self.actions if isinstance(action, WheelBuild)]


Step = CondaStep | NvccStep | PythonStep


def install_steps(lock: Lock) -> list[Step]:
    """Return the steps that have something to install, in order."""
    stack, large = lock.stack, _large_wheels(lock)
    basic, added = (tuple(p for p in lock.conda if p.added == is_added) for is_added in (False, True))
    rest = replace(lock.python, packages=tuple(p for p in lock.python.packages if p not in large))

    steps: list[Step] = [CondaStep("conda", "Python and native libraries, from conda-forge", basic)]
    if lock.debian:
        why = "installing them would also install driver libraries"
        steps.append(
            NvccStep("nvcc", f"nvcc {stack.nvcc}, unpacked from Debian's packages: {why}", lock.debian)
        )
    if large:
        layer = PythonLayer(packages=large)
        steps.append(PythonStep("gpu", "The large wheels, which projects share", layer, ("install_wheels",)))
    steps.append(_python_step(lock, "framework", f"{stack.framework} {stack.version}", rest))
    if added:
        steps.append(CondaStep("native", "The conda packages that the project adds", added))
    if lock.project.packages:
        steps.append(_python_step(lock, "project", "The project's own requirements", lock.project))
    if lock.local.packages:
        steps.append(_python_step(lock, "local", "The project's local packages", lock.local.tools))
    return steps


def wheel_builds(lock: Lock) -> list[WheelBuild]:
    """Return the wheel builds of all steps, in order."""
    return [build for step in install_steps(lock) if isinstance(step, PythonStep) for build in step.builds]


def patches_of(lock: Lock) -> list[Patch]:
    """Return the recipe's patches, without those that are for releases which the lock does not have."""
    locked = {canonicalize_name(package.name): package.version for package in lock.python.packages}

    def is_wanted(patch: Patch) -> bool:
        version = locked.get(canonicalize_name(patch.package))
        return version is not None and SpecifierSet(patch.versions).contains(version, prereleases=True)

    return [patch for patch in lock.stack.patches if not patch.versions or is_wanted(patch)]


def _large_wheels(lock: Lock) -> tuple[PythonPackage, ...]:
    """Return the framework's wheel and the large ones that it requires.

    Its other requirements, such as NumPy, are not shared: their versions follow each project's pins and date.
    """
    if "prepare.sh" in lock.stack.files:  # a recipe's prepare.sh must run before any wheel is installed
        return ()
    wheels = (package for package in lock.python.packages if package.is_wheel)
    return tuple(p for p in wheels if p.name == lock.framework_package or p.name in wheel_table().large)


def _python_step(lock: Lock, name: str, description: str, layer: PythonLayer) -> PythonStep:
    recipe_files = lock.stack.files if name == "framework" else {}
    link_cuda: list[Action] = ["link_cuda"] if lock.stack.cuda else []
    actions: list[Action] = [*link_cuda, "prepare"] if "prepare.sh" in recipe_files else []
    if any(package.is_wheel for package in layer.packages):
        actions += ["install_wheels", "drop_orphans"]
    actions += [*link_cuda, *_builds_of(lock, name, layer)]  # wheels may contain CUDA libraries too
    if name == "framework" and patches_of(lock):
        actions.append("apply_patches")
    if "finish.sh" in recipe_files:
        actions.append("finish")
    return PythonStep(name, description, layer, tuple(actions))


def _builds_of(lock: Lock, step: str, layer: PythonLayer) -> Iterator[WheelBuild]:
    installed = {p.name: p for p in (lock.python.packages if step == "framework" else lock.python_packages)}
    packages: Sequence[PythonPackage | LocalPackage] = (
        lock.local.packages if step == "local" else tuple(_sdists_in_build_order(layer))
    )
    for number, package in enumerate(packages):
        needed = [tool for tool in layer.build_requirements if _needs(package, tool)]
        # The framework is never installed a second time as a build tool, whichever version is asked for.
        present = {
            tool.name
            for tool in needed
            if tool.name in installed
            and (installed[tool.name].sha256 == tool.sha256 or tool.name == lock.framework_package)
        }
        declared = package.build_requires if isinstance(package, PythonPackage) else ()
        used = present | _ALWAYS_COMPILED_AGAINST | set(declared)
        against = [p for p in installed.values() if p.name in used or _is_compiled_part_of_framework(p, lock)]
        tools = tuple(tool for tool in needed if tool.name not in present)
        yield WheelBuild(f"{step}/builds/{number:03}", package, tools, tuple(against))


def _needs(package: PythonPackage | LocalPackage, tool: PythonPackage) -> bool:
    """Return whether building the package needs the tool. A package that declares no tools needs all."""
    if isinstance(package, LocalPackage):
        return True
    names = {canonicalize_name(name) for name in package.build_requires}
    return tool.name != package.name and (
        not names or canonicalize_name(tool.name) in names or tool.file in package.build_requires
    )


def _is_compiled_part_of_framework(package: PythonPackage, lock: Lock) -> bool:
    is_pure = package.file.endswith("-none-any.whl") and package.name != lock.framework_package
    return not is_pure and package in lock.python.packages


def _sdists_in_build_order(layer: PythonLayer) -> Iterator[PythonPackage]:
    """Yield the layer's sdists, each after the other sdists that its build needs."""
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

"""Which packages each step of an image installs. What projects on one stack have in common comes first."""

from msgspec.structs import replace

from envbuilder.compat.packages import wheel_table
from envbuilder.environment.render.builds import python_steps
from envbuilder.model.lock import CondaPackage, Lock, PythonLayer

# These read nothing of the project, of its date or of its GPUs.
STACK_STEPS = ("conda", "nvcc", "gpu")


def conda_layers(lock: Lock) -> dict[str, list[CondaPackage]]:
    """Return the stack's conda packages, and those that the project added."""
    layers: dict[str, list[CondaPackage]] = {"conda": []}
    for package in lock.conda:
        layers.setdefault("native" if package.added else "conda", []).append(package)
    return layers


def python_layers(lock: Lock) -> dict[str, PythonLayer]:
    """Return `python_steps`, with the framework's large wheels in a step of their own before them.

    The versions of its other packages, such as NumPy, follow each project's pins and date.
    """
    layers, packages = python_steps(lock), lock.python.packages
    large = tuple(
        p
        for p in packages
        if p.is_wheel and (p.name == lock.framework_package or p.name in wheel_table().large)
    )
    if not large or "prepare.sh" in lock.stack.files:  # that script is promised an environment without them
        return layers
    rest = replace(lock.python, packages=tuple(p for p in packages if p not in large))
    return {"gpu": PythonLayer(index=lock.python.index, packages=large)} | layers | {"framework": rest}

"""Lines that ask for the framework without CUDA. It is planned with CUDA, and a finding says so."""

import re
from copy import copy
from dataclasses import replace

from envbuilder.compat.packages import wheel_table
from envbuilder.planning.recipes import Recipe
from envbuilder.project.frameworks import is_supplied
from envbuilder.project.model import Project, SourceLine


def note_cpu_build(project: Project, origin: SourceLine) -> None:
    project.warn(
        "pin-changed",
        "These ask for a build without CUDA; one for NVIDIA GPUs is planned.",
        "Nothing needs doing if that is what you want: it also runs on a CPU.",
        origin,
    )


def is_cpu_index(address: str) -> bool:
    """Whether a vendor's address is that of a folder for the CPU, or for others' GPUs."""
    return bool(re.search(r"/(cpu|xpu|rocm[0-9.]*)(/|$)", address))


def replace_cpu_builds(project: Project, recipe: Recipe) -> None:
    """Replace a CPU-only package with the framework's GPU package, which holds the same modules."""
    for deps in (project.dependencies, project.constraints):
        for index, dep in enumerate(deps):
            if (twin := wheel_table().gpu_twins.names.get(dep.name, "")) in recipe.packages:
                requirement = copy(dep.requirement)
                requirement.name = twin
                deps[index] = replace(dep, requirement=requirement)
                note_cpu_build(project, dep.origin)
            elif is_supplied(dep, recipe) and "cpu" in dep.build:
                note_cpu_build(project, dep.origin)

"""Lines of a requirements file that pip would refuse, or would take to mean a stranger's package."""

import re
import sys
from copy import copy
from dataclasses import replace

from envbuilder.compat.packages import conda_table
from envbuilder.project.model import Dependency, Project
from envbuilder.project.readers.conda_specs import add_conda_specs

# They were backported, and a project that lists one may mean the backport.
_ALSO_ON_THE_INDEX = frozenset({"configparser", "statistics"})


def add_corrected(project: Project, dep: Dependency) -> None:
    """Add the dependency as its author meant it."""
    table, name = conda_table(), dep.name
    if name == "python" or name in table.not_wheels:
        # With one `=`, conda reads 3.9 as its whole series, which is what is meant here too.
        text = name + re.sub(r"^==(?=[0-9.]+$)", "=", str(dep.requirement.specifier))
        add_conda_specs(project, [dep.origin], texts=[text])
    elif dep.requirement.name in sys.stdlib_module_names - _ALSO_ON_THE_INDEX:
        project.note("not-applicable", "These are part of Python itself.", "Nothing needs doing.", dep.origin)
    elif name in table.frozen_by_accident:
        project.warn(
            "not-applicable",
            "These are left out: they belong to conda or to the system on which the list was made.",
            "If the project imports one, add a package that holds it with --with or --with-conda.",
            dep.origin,
        )
    elif meant := table.misnamed.names.get(name):
        requirement = copy(dep.requirement)
        requirement.name = meant
        if re.fullmatch(r"==0\.0(\.\w+)?", str(requirement.specifier)):  # the placeholder's own version
            requirement.specifier = type(requirement.specifier)()
        project.dependencies.append(replace(dep, requirement=requirement))
        project.note("pin-changed", f"{name} is installed as {meant}.", "Nothing needs doing.", dep.origin)
    else:
        project.dependencies.append(dep)

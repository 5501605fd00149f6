"""The formats of `export`, and the options that each one takes. `--help` reads this, so it stays light."""

from collections.abc import Mapping
from typing import NamedTuple

from envbuilder.core.errors import InputError, did_you_mean
from envbuilder.model.request import option_name


class Format(NamedTuple):
    module: str  # the module of this package that has the function export_NAME
    folder: str  # where the files go by default, relative to the project's folder
    options: tuple[str, ...]  # the keywords that it takes, apart from those that every format takes


_CONTAINER = ("cpu", "without", "pushed_as", "driver_capability")
_WORKSTATION = (*_CONTAINER, "infiniband", "ulimit")
_CLUSTER = ("command", "gpus", "thorough", "nodes")

# Apptainer and Slurm share a folder, and therefore one SIF file.
FORMATS = {
    "apptainer": Format("hpc", "envbuilder-hpc", ("cpu", "without", "ulimit", "thorough")),
    "bundle": Format("bundle", ".", ("prefix",)),
    "compose": Format("workstation", ".", ("command", "gpus", *_WORKSTATION)),
    "devcontainer": Format("workstation", ".devcontainer", _WORKSTATION),
    "kubernetes": Format(
        "kubernetes",
        "envbuilder-kubernetes",
        ("claim", "ulimit", "runtime_class", "rdma_resource", *_CONTAINER, *_CLUSTER),
    ),
    "pylock": Format("python_packages", ".", ("prefix",)),
    "requirements": Format("python_packages", ".", ("prefix",)),
    "sbom": Format("sbom", ".", ("prefix",)),
    "slurm": Format("hpc", "envbuilder-hpc", ("cpu", "without", "prefix", "ulimit", *_CLUSTER)),
}


def find_format(name: str, keywords: Mapping[str, object]) -> Format:
    """Return the format of this name. Raise if an option was given that only other formats take."""
    if name not in FORMATS:
        raise InputError(
            f"There is no format named {name!r}.",
            f"{did_you_mean(name, FORMATS)}The formats are {', '.join(FORMATS)}.",
        )
    for keyword, value in keywords.items():
        accepting = [other for other, known in FORMATS.items() if keyword in known.options]
        if accepting and name not in accepting and not (value is False or value in (None, ())):
            option = "COMMAND" if keyword == "command" else f"--{option_name(keyword)}"
            raise InputError(f"{option} does not apply to {name}.", f"It is for {', '.join(accepting)}.")
    return FORMATS[name]

"""Choose the variables and caches that the project's code gets outside a container."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from envbuilder.core.documents import load_table
from envbuilder.core.paths import home_dir
from envbuilder.probe.config import ProjectChecks


class _Variables(Struct, frozen=True, forbid_unknown_fields=True):
    names: tuple[str, ...]
    source: str


class _Cache(Struct, frozen=True, forbid_unknown_fields=True):
    folder: str
    source: str
    variable: str = ""


class _Limits(Struct, frozen=True, forbid_unknown_fields=True):
    variables: tuple[_Variables, ...]
    caches: tuple[_Cache, ...]


def confined(project: ProjectChecks, own_variables: Iterable[str]) -> ProjectChecks:
    """Return checks that the probe confines. `own_variables` names those that the environment sets."""
    table = load_table(Path(__file__).with_name("limits.yaml"), _Limits)
    bases = {row: Path(os.environ.get(row.variable) or home_dir()).absolute() for row in table.caches}
    return replace(
        project,
        confine=True,
        kept_variables=[*(name for row in table.variables for name in row.names), *own_variables],
        caches=[str(base / row.folder) for row, base in bases.items()],
        cache_variables={row.variable: str(base) for row, base in bases.items() if row.variable},
    )

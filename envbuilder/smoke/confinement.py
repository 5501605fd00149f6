"""Limit what the project's code can reach when `smoke` runs it outside a container.

The probe sets the limits. Where the system does not allow that, the code runs only with the user's consent.
"""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from envbuilder.core.archives import probe_file
from envbuilder.core.documents import load_table
from envbuilder.core.paths import home_dir
from envbuilder.environment.start.consent import Ask, ConsentRecord
from envbuilder.environment.start.starter import StartOptions
from envbuilder.model.lock import Lock
from envbuilder.probe.config import Config, ProjectChecks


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


def confined(
    checks: ProjectChecks, config: Config, lock: Lock | None, options: StartOptions
) -> ProjectChecks:
    """Return the checks with the variables that the code keeps, and the caches that it may write."""
    from envbuilder.environment.render.dockerfile import variables_of  # imports jinja2

    table = load_table(Path(__file__).with_name("limits.yaml"), _Limits)
    bases = {row: Path(os.environ.get(row.variable) or home_dir()).absolute() for row in table.caches}
    own_variables = [*config.cpu_env, *(variables_of(lock.stack, config.prefix or "") if lock else ())]
    return replace(
        checks,
        confine=True,
        trusted=options.trust or _may_run_unconfined(checks, options.ask),
        kept_variables=[*(name for row in table.variables for name in row.names), *own_variables],
        caches=[str(base / row.folder) for row, base in bases.items()],
        cache_variables={row.variable: str(base) for row, base in bases.items() if row.variable},
    )


def _may_run_unconfined(checks: ProjectChecks, ask: Ask | None) -> bool:
    """Return whether the user has agreed, now or earlier. Ask only if the code cannot be confined."""
    if not (checks.folder and checks.runs_unasked_code):
        return False
    actions = [f"import the modules in {checks.folder}"]
    actions += [] if checks.users_command else [f"run `{command[-1]}`" for command in checks.commands]
    record = ConsentRecord(Path(checks.folder), "-unconfined")
    if not record.not_yet_agreed(actions):
        return True
    if not ask or _can_confine() or not ask(actions):
        return False
    record.save(actions)
    return True


def _can_confine() -> bool:
    with probe_file() as archive:
        result = subprocess.run([sys.executable, "-I", archive, "can-confine"], capture_output=True)
    return result.returncode == 0

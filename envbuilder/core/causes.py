"""The registry of causes. Its table is read on first use, which `detect` and `plan` never reach."""

from functools import cache
from pathlib import Path

from msgspec import Struct

from envbuilder.core.documents import load_table


class Cause(Struct, frozen=True, forbid_unknown_fields=True):
    fix: str  # the default fix; empty if nothing needs to be done
    # For causes that `diagnose` reads from a log:
    suspicion: str = ""  # completes "One possible cause: ..."
    check: str = ""  # a command that confirms the cause or rules it out
    rebuild: bool = False  # whether a new environment fixes it


@cache
def causes() -> dict[str, Cause]:
    """Return every cause by its name."""
    return load_table(Path(__file__).with_suffix(".yaml"), dict[str, Cause])

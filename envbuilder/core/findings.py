"""Findings: the errors, warnings and notes that every command reports."""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct

# An error prevents what the user asked for. A warning may need action, and a note needs none.
Severity = Literal["error", "warning", "note"]


class Finding(Struct, frozen=True):
    """What was found, and what to do about it.

    `cause` is a stable name such as `driver-too-old`. `fix` is "" if there is nothing to do.
    """

    cause: str
    message: str
    fix: str
    evidence: tuple[str, ...] = ()
    severity: Severity = "error"

    @property
    def leaves_something_out(self) -> bool:
        """Whether this is a warning that the environment lacks something that the project asks for."""
        return self.severity == "warning" and self.cause in ("not-reproduced", "local-package-missing")


def by_severity(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Return errors, then warnings, then notes, each in their given order."""
    return tuple(sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity)))

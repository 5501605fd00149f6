"""The interface through which slow work reports its progress. Only the command line prints the reports."""

from collections.abc import Sequence

from envbuilder.core.findings import Finding


class Progress:
    """Receives reports and ignores them. Override the methods that you want to show."""

    def step(self, title: str) -> None:
        """Report that a new piece of work has started."""

    def detail(self, line: str) -> None:
        """Report what the current step is doing now. Each line replaces the one before it."""

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        """Report a choice that was made, such as the plan that is about to be locked."""

    def warn(self, findings: Sequence[Finding]) -> None:
        """Report findings before the work ends. The result includes the same findings."""


SILENT = Progress()

"""The interface through which slow work reports its progress. Only the command line prints the reports."""

from collections.abc import Sequence

from envbuilder.core.findings import Finding

# A file that is on its way: its name, the bytes that have arrived, and its size if that is known.
FileInTransfer = tuple[str, int, int | None]


class Progress:
    """Receives reports and ignores them. Override the methods that you want to show."""

    def step(self, title: str) -> None:
        """Report that a new piece of work has started."""

    def outcome(self, line: str, mark: str) -> None:
        """Report a result. `mark` is the word of the line that says which kind, such as `pass` or `+`."""
        self.step(line)

    def activity(self, title: str) -> None:
        """Report a part of the current step. It is worth showing only while it lasts."""
        self.detail(title)

    def detail(self, line: str) -> None:
        """Report what the current step is doing now. Each line replaces the one before it."""

    def transfer(self, summary: str, files: Sequence[FileInTransfer]) -> None:
        """Report how far some downloads or uploads have come. It may be called from any thread."""
        self.detail(summary)

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        """Report a choice that was made, such as the plan that is about to be locked."""

    def warn(self, findings: Sequence[Finding]) -> None:
        """Report findings before the work ends. The result includes the same findings."""

    def pause(self) -> None:
        """Report that the user's command is about to use the terminal, until the next report."""


class Relay(Progress):
    """Passes on to `outer` the reports that matter only while the work lasts."""

    def __init__(self, outer: Progress) -> None:
        self.outer = outer

    def activity(self, title: str) -> None:
        self.outer.activity(title)

    def detail(self, line: str) -> None:
        self.outer.detail(line)

    def transfer(self, summary: str, files: Sequence[FileInTransfer]) -> None:
        self.outer.transfer(summary, files)


class Background(Relay):
    """Passes on the steps of a side task as activities, and keeps its warnings in `warnings`."""

    def __init__(self, outer: Progress) -> None:
        super().__init__(outer)
        self.warnings: list[Finding] = []

    def step(self, title: str) -> None:
        self.outer.activity(title)

    def warn(self, findings: Sequence[Finding]) -> None:
        self.warnings += findings


SILENT = Progress()

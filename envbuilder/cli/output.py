"""Print text and JSON. Control characters from a file or a log never reach the terminal."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import replace

from envbuilder.core.documents import to_plain
from envbuilder.core.errors import EnvbuilderError
from envbuilder.core.findings import Finding, by_severity
from envbuilder.core.progress import Progress

if TYPE_CHECKING:
    from rich.status import Status

SCHEMA = 1

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLORS = {"error": "red", "warning": "yellow", "note": None}

VerboseFlag = Annotated[bool, typer.Option("--verbose", help="Print notes in full, not as one line.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]


def printable(text: str) -> str:
    """Return the text with control characters replaced, so that it cannot control the terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def say(text: str = "", *, err: bool = False, color: str | None = None, bold: bool = False) -> None:
    typer.secho(printable(text), err=err, fg=color, bold=bold or None)


def print_json(fields: Mapping[str, object]) -> None:
    print(json.dumps({"schema": SCHEMA, **to_plain(fields)}, indent=2), flush=True)


def print_table(rows: Sequence[Sequence[object]], *, err: bool = False) -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip(), err=err)


def print_findings(findings: Iterable[Finding], *, err: bool = False, verbose: bool = True) -> None:
    """Print errors, then warnings, then notes. Without `verbose`, the notes are summed up in one line.

    A note about something that the environment lacks is always printed in full.
    """
    ordered = by_severity(findings)
    folded = [] if verbose else list(filter(_may_be_folded, ordered))
    shown = [finding for finding in ordered if finding not in folded]
    for fix, neighbours in groupby(shown, key=lambda finding: finding.fix):  # a shared fix is printed once
        for finding in neighbours:
            say(finding.message, err=err, color=_COLORS[finding.severity])
            for line in finding.evidence:
                say(f"  | {line}", err=err)
        if fix:
            say(fix, err=err)
    if folded:
        count, them = ("1 note", "it") if len(folded) == 1 else (f"{len(folded)} notes", "them")
        causes = ", ".join(dict.fromkeys(note.cause for note in folded))
        say(f"{count} ({causes}); --verbose shows {them}.", err=err)


def _may_be_folded(finding: Finding) -> bool:
    return finding.severity == "note" and not replace(finding, severity="warning").leaves_something_out


def report_error(error: EnvbuilderError, *, json: bool = False) -> None:
    if json:
        print_json({"ok": False, "findings": [error.finding]})
    print_findings([error.finding], err=True)


class PlainProgress(Progress):
    """Prints steps, tables and warnings on standard error."""

    def __init__(self, verbose: bool = True) -> None:
        self._verbose = verbose

    def step(self, title: str) -> None:
        say(title, err=True)

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        print_table(rows, err=True)

    def warn(self, findings: Sequence[Finding]) -> None:
        print_findings(findings, err=True, verbose=self._verbose)


class LiveProgress(PlainProgress):
    """Also shows the latest detail, with a spinner, until something else is printed."""

    def __init__(self, verbose: bool) -> None:
        super().__init__(verbose)
        self._status: Status | None = None

    def step(self, title: str) -> None:
        self.stop()
        super().step(title)
        self.detail("")

    def detail(self, line: str) -> None:
        from rich.console import Console  # late, because rich is slow to import
        from rich.text import Text

        self._status = self._status or Console(stderr=True).status("")
        self._status.update(Text(printable(line)[: self._status.console.width - 4], "dim", no_wrap=True))
        self._status.start()

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        self.stop()
        super().table(rows)

    def warn(self, findings: Sequence[Finding]) -> None:
        self.stop()
        super().warn(findings)

    def stop(self) -> None:
        if self._status:
            self._status.stop()


class CommandProgress(LiveProgress):
    """Shows a spinner only for details, so that none is turning when a command gets the terminal."""

    def step(self, title: str) -> None:
        self.stop()
        PlainProgress.step(self, title)

    def detail(self, line: str) -> None:
        if sys.stderr.isatty():
            super().detail(line)


@contextmanager
def show_progress(verbose: bool = True) -> Iterator[Progress]:
    """Yield a Progress that prints on standard error, with a spinner if that is a terminal."""
    live = LiveProgress(verbose)
    try:
        yield live if sys.stderr.isatty() else PlainProgress(verbose)
    finally:
        live.stop()

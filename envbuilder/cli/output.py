"""Print text, JSON and progress. Control characters from a file or a log never reach the terminal."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Annotated

import typer
from msgspec.structs import replace

from envbuilder.cli.status import STATUS
from envbuilder.cli.terminal import printable, styled, table_lines, width_of, wrapped
from envbuilder.core.amounts import counted
from envbuilder.core.documents import to_plain
from envbuilder.core.errors import EnvbuilderError
from envbuilder.core.findings import Finding, by_severity
from envbuilder.core.progress import FileInTransfer, Progress

SCHEMA = 1

# The colour of each severity, verdict and kind of change.
COLORS = {
    **dict.fromkeys(("pass", "Kept", "+"), "green"),
    **dict.fromkeys(("warning", "cpu-only", "blocked", "incomplete", "problem", "~"), "yellow"),
    **dict.fromkeys(("error", "fail", "hang", "no-answer", "-"), "red"),
}
_QUOTE = "  | "

VerboseFlag = Annotated[bool, typer.Option("--verbose", help="Print notes in full, not as one line.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]


def say(
    text: str = "",
    *,
    err: bool = False,
    color: str | None = None,
    bold: bool = False,
    mark: str | None = None,
    wrap: bool = True,
    hang: int = 0,
) -> None:
    """Print the text. A terminal gets it wrapped between words, with the word `mark` in its colour.

    Pass `wrap=False` for text that is meant to be copied. Later lines are indented by `hang`.
    """
    stream = sys.stderr if err else sys.stdout
    width = width_of(stream) if wrap else None
    parts = (part for line in printable(text).split("\n") for part in wrapped(line, width, hang))
    lines = [styled(part, stream, color, bold=bold) for part in parts]
    if mark:
        shown = styled(mark, stream, COLORS.get(mark))
        lines[0] = re.sub(rf"(?<!\S){re.escape(mark)}(?![\w-])", lambda _: shown, lines[0], count=1)
    _print(lines, err)


def quote(lines: Iterable[str], *, err: bool = False) -> None:
    """Print lines of evidence, such as another program's output, behind a bar."""
    stream = sys.stderr if err else sys.stdout
    width, bar = width_of(stream), styled(_QUOTE, stream, dim=True)
    room = width and max(1, width - len(_QUOTE))
    # An item with line breaks gets a bar on each line, so that it cannot pass for a message of ours.
    pieces = (piece for line in lines for piece in printable(line).split("\n"))
    _print([bar + part for piece in pieces for part in wrapped(piece, room, hang=2)], err)


def _print(lines: Sequence[str], err: bool) -> None:
    STATUS.end()
    if lines:
        typer.echo("\n".join(lines), err=err)


def print_json(fields: Mapping[str, object]) -> None:
    print(json.dumps({"schema": SCHEMA, **to_plain(fields)}, indent=2), flush=True)


def print_table(
    rows: Sequence[Sequence[object]], *, err: bool = False, heading: bool = False, verdicts: int | None = None
) -> None:
    """Print aligned columns. With `heading`, the first row is bold. The column `verdicts` is coloured."""
    stream = sys.stderr if err else sys.stdout
    cells = [[re.sub(r"[\n\t]", " ", printable(str(cell))) for cell in row] for row in rows]
    lines = table_lines(cells, width_of(stream), heading)
    if verdicts is not None:
        for line in (line for line in lines if len(line) > verdicts):
            line[verdicts] = styled(line[verdicts], stream, COLORS.get(line[verdicts].strip()))
    texts = ("".join(line).rstrip() for line in lines)
    _print([styled(text, stream, bold=heading and not number) for number, text in enumerate(texts)], err)


def print_findings(findings: Iterable[Finding], *, err: bool = False, verbose: bool = True) -> None:
    """Print errors, then warnings, then notes. Without `verbose`, the notes are summed up in one line.

    A note about something that the environment lacks is always printed in full.
    """
    ordered = by_severity(dict.fromkeys(findings))
    folded = [] if verbose else list(filter(_may_be_folded, ordered))
    shown = [finding for finding in ordered if finding not in folded]
    for fix, neighbours in groupby(shown, key=lambda finding: finding.fix):  # a shared fix is printed once
        for finding in neighbours:
            say(finding.message, err=err, color=COLORS.get(finding.severity))
            quote(finding.evidence, err=err)
        if fix:
            say(fix, err=err)
    if folded:
        causes = ", ".join(dict.fromkeys(note.cause for note in folded))
        them = "it" if len(folded) == 1 else "them"
        say(f"{counted(len(folded), 'note')} ({causes}); --verbose shows {them}.", err=err)


def _may_be_folded(finding: Finding) -> bool:
    return finding.severity == "note" and not replace(finding, severity="warning").leaves_something_out


def report_error(error: EnvbuilderError, *, json: bool = False) -> None:
    if json:
        print_json({"ok": False, "findings": [error.finding]})
    print_findings([error.finding], err=True)


class _PrintedProgress(Progress):
    """Prints steps, tables and warnings on standard error, and hands all that passes to the status."""

    def __init__(self, verbose: bool) -> None:
        self._verbose = verbose
        self._seen: set[Finding] = set()
        self.folded: list[Finding] = []  # the notes, which are summed up once, at the end

    def step(self, title: str) -> None:
        say(title, err=True, hang=2)
        STATUS.begin()

    def outcome(self, line: str, mark: str) -> None:
        say(line, err=True, mark=mark, hang=2)
        STATUS.begin()

    def activity(self, title: str) -> None:
        STATUS.begin(title)

    def detail(self, line: str) -> None:
        STATUS.update(line)

    def transfer(self, summary: str, files: Sequence[FileInTransfer]) -> None:
        STATUS.update(summary, files)

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        print_table(rows, err=True)
        STATUS.begin()

    def warn(self, findings: Sequence[Finding]) -> None:
        new = [finding for finding in findings if finding not in self._seen]
        self._seen.update(new)
        self.folded += [] if self._verbose else filter(_may_be_folded, new)
        if shown := [finding for finding in new if finding not in self.folded]:
            print_findings(shown, err=True)
            STATUS.begin()

    def pause(self) -> None:
        STATUS.end()


@contextmanager
def show_progress(verbose: bool = True) -> Iterator[Progress]:
    """Yield a Progress that prints on standard error, and that prints each finding only once."""
    progress = _PrintedProgress(verbose)
    try:
        yield progress
    finally:
        STATUS.end()
        print_findings(progress.folded, err=True, verbose=False)

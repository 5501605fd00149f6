"""`envbuilder verify`."""

from pathlib import Path
from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli.output import (
    JsonFlag,
    print_findings,
    print_json,
    say,
    show_progress,
)


def command(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[IMAGE]", help="An image or a folder install; by default as `smoke`."),
    ] = None,
    lock_file: Annotated[
        Path | None, typer.Option("--lock", metavar="FILE", help="Compare with this lock instead of its own.")
    ] = None,
    repair: Annotated[
        bool,
        typer.Option("--repair", help="Install a folder again if it differs. Your changes are set aside."),
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Compare an image or a folder install with its lock, file by file, and name what differs.

    \b
    Examples:
      envbuilder verify
      envbuilder verify ./env --lock envbuilder.lock
      envbuilder verify ./env --repair
    """
    with show_progress() as progress:
        result = api.verify(name, lock=lock_file, repair=repair, progress=progress)
    if json:
        print_json(result.as_dict())
    elif not result.ok:  # warnings were shown as they came
        print_findings(finding for finding in result.findings if finding.severity == "error")
    else:
        for finding in result.repaired:
            say(f"Repaired: {finding.message}")
        say(f"{result.packages} packages and {result.files} files match the lock.")
    raise typer.Exit(0 if result.ok else 1)

"""`envbuilder clean`."""

from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli.output import (
    JsonFlag,
    print_findings,
    print_json,
    print_table,
    say,
)


def command(
    yes: Annotated[bool, typer.Option("--yes", help="Remove what is listed.")] = False,
    with_homes: Annotated[
        bool, typer.Option("--homes", help="Also your containers' home folders, with their JIT caches.")
    ] = False,
    unused: Annotated[
        bool, typer.Option("--unused", help="Only the store's packages that no folder install uses.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Show envbuilder's own images, store and caches and, with --yes, remove them.

    \b
    Examples:
      envbuilder clean
      envbuilder clean --unused --yes
      envbuilder clean --homes --yes
    """
    result = api.clean(yes=yes, homes=with_homes, unused=unused)
    if json:
        print_json(result.as_dict())
    else:
        items = result.items
        print_table([(i.kind, "" if i.bytes is None else f"{i.bytes / 1e6:,.0f} MB", i.name) for i in items])
        print_findings(result.findings, err=True)
        if result.ok:
            say("Nothing to remove." if not items else "Removed." if yes else "Pass --yes to remove these.")
    raise typer.Exit(0 if result.ok else 3)

"""`envbuilder lock`."""

from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli.options import LockOptions, PlanOptions, option_groups
from envbuilder.cli.output import JsonFlag, VerboseFlag, print_findings, print_json, say, show_progress
from envbuilder.cli.plan import exit_if_refused


@option_groups
def command(
    options: PlanOptions,
    locking: LockOptions,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if the lock is out of date. Writes nothing.")
    ] = False,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Plan, then pin every package by SHA-256 in envbuilder.lock.

    \b
    Examples:
      envbuilder lock --framework jittor
      envbuilder lock --framework pytorch --with scipy --upgrade
      envbuilder lock --check
    """
    with show_progress() as progress:
        result = api.lock(**vars(options), **vars(locking), check=check, progress=progress)
    exit_if_refused(result, json)
    if json:
        print_json(result.as_dict())
    elif check:
        print_findings(result.findings)
        if result.ok:
            say(f"{result.lock} is up to date.")
    raise typer.Exit(0 if result.ok else 1)

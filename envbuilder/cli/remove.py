"""`envbuilder remove`."""

from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli.add import show_change
from envbuilder.cli.output import JsonFlag, VerboseFlag, show_progress


def command(
    packages: Annotated[list[str], typer.Argument(metavar="PACKAGE...", help="Their names.")],
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Take packages out of envbuilder.toml, and lock again.

    \b
    Example:
      envbuilder remove scipy
    """
    with show_progress() as progress:
        result = api.remove(*packages, progress=progress)
    show_change(result, json)

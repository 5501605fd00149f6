"""`envbuilder add`."""

import shlex
from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli.output import JsonFlag, VerboseFlag, print_json, say, show_progress
from envbuilder.cli.plan import exit_if_refused


def command(
    packages: Annotated[list[str], typer.Argument(metavar="PACKAGE...", help="As for --with.")],
    conda: Annotated[bool, typer.Option("--conda", help="Take them from conda-forge.")] = False,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Add packages to envbuilder.toml, and lock again.

    \b
    Examples:
      envbuilder add scipy 'pandas<3'
      envbuilder add --conda ffmpeg
    """
    with show_progress() as progress:
        result = api.add(*packages, conda=conda, progress=progress)
    show_change(result, json)


def show_change(result: "api.LockResult", json: bool) -> None:
    exit_if_refused(result, json)
    if json:
        print_json(result.as_dict())
    else:
        where = f" --prefix {shlex.quote(result.prefix)}" if result.prefix else ""
        say(f"Next: `envbuilder build{where}` installs the change.")

"""The commands that edit envbuilder.toml: `init`, `add` and `remove`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli.build import exit_if_refused, show_plan
from envbuilder.cli.options import PlanOptions, SharingOptions, option_groups
from envbuilder.cli.output import JsonFlag, VerboseFlag, print_json, say, show_progress
from envbuilder.core.paths import project_root


@option_groups
def init(
    options: PlanOptions, sharing: SharingOptions, verbose: VerboseFlag = False, json: JsonFlag = False
) -> None:
    """Save the options of `plan` in envbuilder.toml, where `plan`, `lock` and `build` read them.

    \b
    Examples:
      envbuilder init --from .
      envbuilder init --from . --caches --volume /data:ro --env WANDB_API_KEY    # saved for `run`
      envbuilder init --framework pytorch --with scipy --gpu A100 --driver 570
    """
    outer_project = project_root()
    show_plan(api.init(**vars(options), **vars(sharing)), json, verbose)
    if outer_project != Path.cwd():
        say(
            f"This folder is now a project of its own, and no longer part of the one in {outer_project}.",
            err=True,
        )
    if not json:
        say("Wrote envbuilder.toml.", bold=True)
        say("Next: `envbuilder run -- COMMAND` installs the environment and uses it.")


def add(
    packages: Annotated[list[str], typer.Argument(metavar="PACKAGE...", help="Requirements, or ./folders.")],
    conda: Annotated[bool, typer.Option("--conda", help="Take the packages from conda-forge.")] = False,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Add packages to envbuilder.toml, and lock again.

    \b
    Examples:
      envbuilder add scipy 'pandas<3'
      envbuilder add --conda ffmpeg
    """
    with show_progress(verbose) as progress:
        result = api.add(*packages, conda=conda, progress=progress)
    _show_change(result, json, verbose)


def _show_change(result: "api.LockResult", json: bool, verbose: bool) -> None:
    exit_if_refused(result, json, verbose)
    if json:
        print_json(result.as_dict())
    elif result.prefix:
        say(f"Next: `envbuilder build --prefix {shlex.quote(result.prefix)}` installs the change.")
    else:
        say("Next: `envbuilder run -- COMMAND` installs the change and uses it.")


def remove(
    packages: Annotated[list[str], typer.Argument(metavar="PACKAGE...", help="The names of the packages.")],
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Remove packages from envbuilder.toml, and lock again.

    \b
    Example:
      envbuilder remove scipy
    """
    with show_progress(verbose) as progress:
        result = api.remove(*packages, progress=progress)
    _show_change(result, json, verbose)

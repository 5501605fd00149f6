"""The command `envbuilder run`."""

import os
import signal
import sys
from types import SimpleNamespace
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand
from typer.exceptions import TyperException

from envbuilder import api
from envbuilder.cli.consent import TrustFlag, consent_prompt
from envbuilder.cli.options import (
    DevicesOption,
    FixedLockFlag,
    ImageOption,
    ManagedBaseOption,
    ManagedBootstrapFlag,
    PrefixOption,
    option_groups,
    signature_of,
)
from envbuilder.cli.output import print_findings, report_error, say, show_progress
from envbuilder.model.request import RunSettings

OWN_FAILURE = 125  # envbuilder's own exit status when it cannot start the command, as in `docker run`


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except TyperException as error:
            error.exit_code = OWN_FAILURE
            raise


# Options after the name of the user's command belong to that command, with or without `--`.
SETTINGS = {"cls": _Command, "context_settings": {"allow_interspersed_args": False}}


class _Settings(SimpleNamespace):
    __signature__ = signature_of(RunSettings)


@option_groups
def command(
    settings: _Settings,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[--] [COMMAND]...", help="The command. [default: a shell]")
    ] = None,
    image: ImageOption = None,
    prefix: PrefixOption = None,
    devices: DevicesOption = None,
    cpu: Annotated[bool, typer.Option("--cpu", help="Run without a GPU.")] = False,
    env_file: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Set the variables in this file, as Docker does. Can be repeated."),
    ] = None,
    detach: Annotated[
        bool, typer.Option("--detach", "-d", help="Start the container, print its id, and return.")
    ] = False,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Name the container.")] = None,
    locked: FixedLockFlag = False,
    base: ManagedBaseOption = None,
    bootstrap_base: ManagedBootstrapFlag = False,
    trust: TrustFlag = False,
) -> None:
    """Run a command in the environment, as you, with the GPUs, the project's folder and the JIT cache.

    The project is first locked and installed if need be.
    The exit status is the command's, or 125 if it could not be started.

    \b
    Examples:
      envbuilder run
      envbuilder run -- python train.py
      envbuilder run --devices 1 --volume /data:ro --env WANDB_API_KEY -- python train.py
      envbuilder run --detach --name job --env-file .env -- python train.py
      envbuilder run --publish 6006 -- tensorboard --bind_all --logdir runs
    """
    keywords = dict(locals())
    keywords |= vars(keywords.pop("settings")) | {"command": keywords.pop("words")}
    try:
        with show_progress() as progress:
            result = api.run(**keywords, ask=consent_prompt(), progress=progress, launch=_replace_process)
    except api.EnvbuilderError as error:
        report_error(error)
        sys.exit(OWN_FAILURE)
    if result.container:
        say(result.container)
    if result.findings:
        say("\nenvbuilder: the likely cause:", err=True)
        print_findings(result.findings, err=True)
    sys.exit(result.status)


def _replace_process(arguments: list[str], variables: dict[str, str]) -> NoReturn:
    """Replace this process with the command, so that it gets signals and the terminal directly."""
    # Python ignores these two signals, and the command would inherit that setting.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(arguments[0], arguments, variables)

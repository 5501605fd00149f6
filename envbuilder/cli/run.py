"""`envbuilder run`."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand
from typer.exceptions import TyperException

from envbuilder import api
from envbuilder.cli.consent import TrustFlag, consent_prompt
from envbuilder.cli.options import (
    CapabilityOption,
    DevicesOption,
    InfinibandFlag,
    SharingOptions,
    UlimitOption,
    option_groups,
)
from envbuilder.cli.output import (
    PlainProgress,
    print_findings,
    report_error,
    say,
)

OWN_FAILURE = 125  # every lower status is the command's


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except TyperException as error:
            error.exit_code = OWN_FAILURE
            raise


# Options after the command's name are the command's, with or without `--`.
SETTINGS = {"cls": _Command, "context_settings": {"allow_interspersed_args": False}}


@option_groups
def command(
    sharing: SharingOptions,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[--] [COMMAND]...", help="What to run. A shell by default.")
    ] = None,
    image: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Default: the project's, else the last built."),
    ] = None,
    prefix: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder install to use instead.")
    ] = None,
    devices: DevicesOption = None,
    cpu: Annotated[bool, typer.Option("--cpu", help="Leave the GPUs alone.")] = False,
    driver_capability: CapabilityOption = None,
    infiniband: InfinibandFlag = False,
    ulimit: UlimitOption = None,
    trust: TrustFlag = False,
) -> None:
    """Run a command in the environment, as you, with the GPUs, the project's folder and the JIT cache.

    The exit status is the command's, or 125 if it could not be started.

    \b
    Examples:
      envbuilder run
      envbuilder run -- python train.py
      envbuilder run --devices 1 --volume /data:ro --env WANDB_API_KEY -- python train.py
      envbuilder run --publish 6006 -- tensorboard --bind_all --logdir runs
    """
    try:
        result = api.run(
            words or (),
            image=image,
            prefix=prefix,
            devices=devices,
            cpu=cpu,
            **{name: value for name, value in vars(sharing).items() if value},
            driver_capability=driver_capability or (),
            infiniband=infiniband,
            ulimit=ulimit or (),
            trust=trust,
            ask=consent_prompt(),
            progress=PlainProgress(),
            launch=_become,
        )
    except api.EnvbuilderError as error:
        report_error(error)
        sys.exit(OWN_FAILURE)
    if result.findings:
        say("\nenvbuilder: the likely cause:", err=True)
        print_findings(result.findings, err=True)
    sys.exit(result.status)


def _become(arguments: list[str], variables: dict[str, str]) -> NoReturn:
    """Replace this process with the command, so that it gets signals and the terminal directly."""
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(arguments[0], arguments, variables)

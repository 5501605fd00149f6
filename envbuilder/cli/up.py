"""The command `envbuilder up`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli import smoke
from envbuilder.cli.consent import consent_prompt
from envbuilder.cli.options import (
    ManagedBaseOption,
    ManagedBootstrapFlag,
    PlanOptions,
    SharingOptions,
    option_groups,
)
from envbuilder.cli.output import (
    COLORS,
    JsonFlag,
    VerboseFlag,
    print_findings,
    print_json,
    say,
    show_progress,
)
from envbuilder.core.amounts import counted
from envbuilder.probe.events import exit_status

SETTINGS = smoke.SETTINGS | {"options_metavar": "[OPTIONS] [-- COMMAND...]"}

_STOPS = {
    "lock": "the project could not be locked.",
    "read-code": "the project's code relies on a behaviour that has changed.",
    "install": "the lock could not be installed.",
    "gpu-code": "a package does not fit the GPU or the framework.",
    "build-steps": "a build step failed.",
    "smoke": "the smoke test did not pass.",
    "command": "the smoke test found no fault, but the command failed.",
}


@option_groups
def command(
    context: typer.Context,
    options: PlanOptions,
    sharing: SharingOptions,
    cpu: Annotated[
        bool, typer.Option("--cpu", help="Check without a GPU, and exit 0 if that check passes.")
    ] = False,
    trust: Annotated[
        bool,
        typer.Option("--trust", help="Run the project's build steps, and use its [run], without asking."),
    ] = False,
    base: ManagedBaseOption = None,
    bootstrap_base: ManagedBootstrapFlag = False,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Make the project in this folder work: lock, install, test, and repair what fails.

    The options, and each repair that helps, are saved in envbuilder.toml. The project's files are not edited.

    COMMAND runs last, as under `envbuilder run`. It may run more than once, so choose a short one.

    Exits 0 for a pass, 1 for a failure, and 3 if it got no GPU or could not check the project.

    \b
    Examples:
      envbuilder up
      envbuilder up -- python train.py --steps 1
      envbuilder up --gpu A100 --driver 570 --cpu --trust
    """
    ask = consent_prompt("This project asks to:", "Allow that, for this project, until it changes?")
    with _output_to_standard_error() if json else nullcontext(), show_progress(verbose) as progress:
        result = api.up(
            context.meta.get("command", ()),
            **vars(options),
            **vars(sharing),
            cpu=cpu,
            trust=trust,
            base=base,
            bootstrap_base=bootstrap_base,
            ask=ask,
            progress=progress,
        )
    if json:
        print_json(result.as_dict())
    else:
        print_findings(result.findings, verbose=verbose)
        if result.written:
            count = len(result.repairs)
            repairs = f", with {counted(count, 'new repair')}" if count else ""
            say(f"Wrote {' and '.join(result.written)}{repairs}.")
        say(f"{result.verdict}: {_in_words(result)}", color=COLORS.get(result.verdict, "red"), bold=True)
        if result.verdict in ("pass", "cpu-only") and not result.stopped_at:
            say("Next: `envbuilder run -- COMMAND` uses the environment.")
    raise typer.Exit(exit_status(result.verdict, cpu))


def _in_words(result: "api.UpResult") -> str:
    if result.verdict == "blocked":
        return "the environment got no GPU, so it is unproven."
    if result.stopped_at:
        return _STOPS[result.stopped_at]
    if result.verdict == "incomplete":
        return "nothing failed, but it is not known whether the project starts."
    passed = "the smoke test and the command passed" if result.status == 0 else "the smoke test passed"
    where = "on the GPU." if result.verdict == "pass" else "on the CPU. No GPU was tested."
    return f"{passed} {where}"


@contextmanager
def _output_to_standard_error() -> Iterator[None]:
    """Send the standard output of commands to standard error, so that only the JSON is printed there."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)

"""The command line: the only code that prints or exits."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

from envbuilder import __version__
from envbuilder.cli.output import report_error
from envbuilder.cli.repeated import SingleValues
from envbuilder.core.errors import EnvbuilderError
from envbuilder.core.files import system_errors

# Each is a module here with a function `command`, and may have `SETTINGS` for typer.
COMMANDS = (
    "detect",
    "plan",
    "init",
    "add",
    "remove",
    "lock",
    "render",
    "build",
    "smoke",
    "run",
    "push",
    "inspect",
    "export",
    "diagnose",
    "recipes",
    "verify",
    "clean",
    "measure",
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"envbuilder {__version__}")
        raise typer.Exit


def _envbuilder(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Pick a CUDA, cuDNN, compiler and framework that fit your GPU, build them, and prove that they work.

    \b
    Examples:
      envbuilder detect
      envbuilder build --framework jittor
      envbuilder smoke
      envbuilder run -- python train.py
    """


def _application(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_envbuilder)
    # Start-up time counts, so only the command that was asked for is imported.
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        module = import_module(f"envbuilder.cli.{name}")
        settings = dict(getattr(module, "SETTINGS", {}))
        bases = (settings["cls"], SingleValues) if "cls" in settings else (SingleValues,)
        settings["cls"] = type("Command", bases, {})
        app.command(name, **settings)(module.command)
    return app


def main() -> None:
    # Collecting what the imports made, now or at exit, would be a tenth of a quick command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Unwind through every `finally`, as Ctrl-C does, so that no container or draft is left behind.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    for stream in (sys.stdout, sys.stderr):  # a log may hold characters that the locale lacks
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        _run_command()
    except (BrokenPipeError, SystemExit) as ending:
        # As a shell reports it. typer would exit with 1, which here means "no".
        if not isinstance(ending, BrokenPipeError) and not isinstance(ending.__context__, BrokenPipeError):
            raise
        os._exit(128 + signal.SIGPIPE)  # with no further attempt to flush


def _run_command() -> None:
    try:
        with system_errors():
            _application(sys.argv[1:])(prog_name="envbuilder")
    except EnvbuilderError as error:
        report_error(error)
        sys.exit(error.exit_status)

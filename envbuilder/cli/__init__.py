"""The command line: the only code that prints or exits."""

import atexit
import gc
import os
import signal
import sys
from copy import copy
from importlib import import_module
from inspect import getdoc
from io import TextIOWrapper
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from envbuilder import __version__
from envbuilder.cli.output import report_error
from envbuilder.core.errors import EnvbuilderError
from envbuilder.core.files import system_errors
from envbuilder.core.system import IS_WINDOWS, check_runs_here

_CLOSED_PIPE_STATUS = 141  # 128 + SIGPIPE, a name that Windows lacks

# Each command's function, as MODULE.FUNCTION, below its heading in the help.
# A module may also have `SETTINGS` for typer.
GROUPS = {
    "Daily work": {
        "up": "up.command",
        "init": "settings.init",
        "add": "settings.add",
        "remove": "settings.remove",
        "run": "run.command",
        "list": "listing.command",
        "plan": "build.plan",
        "lock": "build.lock",
        "clean": "manage.clean",
    },
    "Shipping": {
        "build": "build.build",
        "push": "manage.push",
        "export": "export.command",
        "render": "build.render",
    },
    "Troubleshooting": {
        "detect": "examine.detect",
        "smoke": "smoke.command",
        "diagnose": "examine.diagnose",
        "inspect": "examine.inspect",
        "verify": "manage.verify",
    },
    "Maintainers": {
        "recipes": "recipes.recipes",
        "measure": "recipes.measure",
    },
}
COMMANDS = {name: function for group in GROUPS.values() for name, function in group.items()}


class _Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands below their headings, each with the first line of its docstring."""
        width = max(map(len, COMMANDS))
        for heading, names in GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), self.commands[name].short_help) for name in names])


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse two values for an option that takes one. By default, the parser silently keeps the last."""
        collecting = copy(self)
        collecting.params = list(map(copy, self.params))
        options = (one for one in collecting.params if isinstance(one, TyperOption))
        single = [option for option in options if not (option.multiple or option.is_flag or option.count)]
        for option in single:
            option.multiple = True
        given, _, _ = collecting.make_parser(ctx).parse_args(list(args))
        for option in single:
            values = list(dict.fromkeys(given.get(option.name or "", ())))
            if len(values) > 1 and not ctx.resilient_parsing:
                ctx.fail(f"{option.opts[0]} takes one value, and was given {len(values)}. Give it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Run the command. If it raises an EnvbuilderError, print the error and exit with its status."""
        try:
            check_runs_here(self.name or "")
            with system_errors():
                return super().invoke(ctx)
        except EnvbuilderError as error:
            report_error(error, json=ctx.params.get("json", False))
            sys.exit(error.exit_status)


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
      envbuilder up
      envbuilder detect
      envbuilder build --framework jittor
      envbuilder smoke
      envbuilder run -- python train.py
    """


def application(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(cls=_Group, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})(
        _envbuilder
    )
    # To start quickly, import only the command that was asked for.
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        module_name, function_name = COMMANDS[name].split(".")
        module = import_module(f"envbuilder.cli.{module_name}")
        function, settings = getattr(module, function_name), dict(getattr(module, "SETTINGS", {}))
        settings["cls"] = type("Command", (settings["cls"], _Command), {}) if "cls" in settings else _Command
        summary = (getdoc(function) or "").partition("\n")[0]  # typer's own summary is cut to fit one line
        app.command(name, short_help=summary, **settings)(function)
    return app


def main() -> None:
    # Garbage collection during the imports and at exit would take a tenth of a quick command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Run every `finally` block, as Ctrl-C does, so that no container or temporary file is left behind.
    for number in (signal.SIGTERM,) if IS_WINDOWS else (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    for stream in (sys.stdout, sys.stderr):  # a log may hold characters that the locale lacks
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        application(sys.argv[1:])(prog_name="envbuilder")
    except (BrokenPipeError, SystemExit) as ending:
        # For a closed pipe, exit with the status of SIGPIPE. typer would exit with 1, which means "no".
        if not isinstance(ending, BrokenPipeError) and not isinstance(ending.__context__, BrokenPipeError):
            raise
        os._exit(_CLOSED_PIPE_STATUS)  # with no further attempt to flush

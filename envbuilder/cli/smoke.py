"""`envbuilder smoke`."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from envbuilder import api
from envbuilder.cli.options import (
    DevicesOption,
)
from envbuilder.cli.output import (
    JsonFlag,
    VerboseFlag,
    print_findings,
    print_json,
    print_table,
    say,
    show_progress,
)
from envbuilder.probe.config import DEFAULT_IDLE_LIMIT, DEFAULT_TIMEOUT
from envbuilder.probe.events import exit_status

_COLORS = {"pass": "green", "cpu-only": "yellow", "blocked": "yellow", "incomplete": "yellow"}


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Set aside the user's command, since the parser drops the `--` that marks it."""
        if "--" in args and "--collect" not in args[: (mark := args.index("--"))]:
            args, ctx.meta["command"] = args[:mark], args[mark + 1 :]
        return super().parse_args(ctx, args)


SETTINGS = {"cls": _Command}


def command(
    context: typer.Context,
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[IMAGE | LOGS...] [-- COMMAND...]",
            help="An image or a folder install. Default: that of ./envbuilder.lock, else the last built. "
            "With --collect, logs or folders of them.",
        ),
    ] = None,
    cpu: Annotated[
        bool, typer.Option("--cpu", help="Leave the GPUs alone, and exit 0 if the rest passes.")
    ] = False,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Also test the GPUs' memory, copies and a minute of full load.")
    ] = False,
    local: Annotated[bool, typer.Option("--local", help="Check the current Python, with no Docker.")] = False,
    prefix: Annotated[Path | None, typer.Option(metavar="DIR", help="Check a folder install.")] = None,
    saved: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Judge what the probe printed in a batch job."),
    ] = None,
    collect: Annotated[
        bool, typer.Option("--collect", help="Merge the logs of a Slurm or Kubernetes export's last run.")
    ] = False,
    devices: DevicesOption = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long a stage may work.")
    ] = DEFAULT_TIMEOUT,
    idle_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long a stage may sit idle.")
    ] = DEFAULT_IDLE_LIMIT,
    recipes: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Your own recipes, for --local. Repeats.")
    ] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Run the project's code even where it cannot be confined.")
    ] = False,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Prove that an environment computes on the GPU: driver, nvcc, cuBLAS, cuDNN, then real training.

    It then runs the project's imports, and your own command.

    Exits 0 for a pass, 1 for a failure or a hang, and 3 where it got no GPU or could not check the project.

    \b
    Examples:
      envbuilder smoke
      envbuilder smoke --cpu
      envbuilder smoke -- python train.py --steps 1
      envbuilder smoke --local --devices 1
      envbuilder smoke --collect
    """
    result: api.SmokeResult | api.CollectResult
    if collect:
        if local or thorough or prefix or saved or (cpu and devices is not None):
            raise api.InputError("--collect only reads logs.", "Drop the options that name an environment.")
        result = api.collect(*names or (), cpu=cpu)
    elif names and len(names) > 1:
        raise api.InputError(
            "Only one environment can be checked at a time.", "To merge logs, add --collect."
        )
    else:
        with show_progress(verbose) as progress:
            result = api.smoke(
                names[0] if names else None,
                command=context.meta.get("command", ()),
                cpu=cpu,
                thorough=thorough,
                local=local,
                prefix=prefix,
                from_=saved,
                devices=devices,
                timeout=timeout,
                idle_limit=idle_limit,
                recipes=recipes or (),
                trust=trust,
                ask=_ask_consent if os.isatty(0) and os.isatty(2) else None,
                progress=progress,
            )
    if json:
        print_json(result.as_dict())
    else:
        if isinstance(result, api.CollectResult):
            print_table([("NODE", "VERDICT", "GPUS", "DETAIL"), *map(_row, result.nodes)])
            say()
        print_findings(result.findings, verbose=verbose)
        words = _tally(result) if isinstance(result, api.CollectResult) else _in_words(result)
        say(f"{result.verdict}: {words}", color=_COLORS.get(result.verdict, "red"), bold=True)
    raise typer.Exit(exit_status(result.verdict, cpu))


def _ask_consent(actions: Sequence[str]) -> bool:
    say(
        "This system cannot confine the project's code, which could change your files. smoke would:", err=True
    )
    for action in actions:
        say(f"  {' '.join(action.split())}", err=True)
    try:
        return typer.confirm("Allow that for this project, now and later?", err=True)
    except typer.Abort:
        return False


def _tally(found: "api.CollectResult") -> str:
    tally = ", ".join(f"{n} {verdict}" for verdict, n in Counter(n.verdict for n in found.nodes).items())
    return f"{tally}, in {', '.join(dict.fromkeys(str(Path(node.log or '').parent) for node in found.nodes))}"


def _row(node: "api.SmokeResult") -> list[str]:
    gpus = ", ".join(f"{count} x {name}" for name, count in Counter(gpu.name for gpu in node.gpus).items())
    detail = ""
    for finding in node.findings[:1]:
        stages = [stage.name for stage in node.stages if stage.status == node.verdict]
        stages = stages if finding.severity == "error" else ["warning"]
        # A silent node's last line is the scheduler's reason.
        detail = f"{stages[0]}: {finding.cause}" if stages else (finding.message, *finding.evidence)[-1]
    return [" ".join(cell.split()) for cell in (str(node.node), node.verdict, gpus or "-", detail[:100])]


def _in_words(report: "api.SmokeResult") -> str:
    if report.verdict == "pass":
        trained = any(stage.name == "framework" and stage.status == "pass" for stage in report.stages)
        gpus = ", ".join(dict.fromkeys(gpu.name for gpu in report.gpus))
        return f"the numbers are right on {gpus}{'' if trained else '; no framework was checked'}."
    if report.verdict == "cpu-only":
        ran = any(stage.status == "pass" for stage in report.stages)
        return (
            f"{'what runs without a GPU passed' if ran else 'there was nothing to check'}. No GPU was tested."
        )
    if report.verdict == "incomplete":
        return "nothing failed, but it is not known whether the project starts."
    if report.verdict == "blocked":
        return "the environment got no GPU, so it is unproven."
    return f"stopped at the stage {next(s.name for s in report.stages if s.status == report.verdict)}."

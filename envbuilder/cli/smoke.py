"""The command `envbuilder smoke`, and how its result is printed."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from envbuilder import api
from envbuilder.cli.consent import consent_prompt
from envbuilder.cli.options import (
    DevicesOption,
    FixedLockFlag,
    ManagedBaseOption,
    ManagedBootstrapFlag,
    PrefixOption,
)
from envbuilder.cli.output import (
    COLORS,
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

_NOT_FOR_THE_API = ("context", "names", "collect", "verbose", "json")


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
            help="The image or folder install to test; by default the project's, or the last one built. "
            "With --collect, the logs or folders of logs to merge.",
        ),
    ] = None,
    cpu: Annotated[
        bool, typer.Option("--cpu", help="Test without a GPU, and exit 0 if those tests pass.")
    ] = False,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Include the memory, bandwidth and burn-in tests.")
    ] = False,
    local: Annotated[bool, typer.Option("--local", help="Check the current Python, with no Docker.")] = False,
    prefix: PrefixOption = None,
    from_: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="FILE", help="Judge the probe's saved output, such as a batch job's log."
        ),
    ] = None,
    collect: Annotated[
        bool, typer.Option("--collect", help="Merge the logs of a Slurm or Kubernetes export's last run.")
    ] = False,
    devices: DevicesOption = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="Stop a stage that has run for this long.")
    ] = DEFAULT_TIMEOUT,
    idle_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="Stop a stage that has been idle for this long.")
    ] = DEFAULT_IDLE_LIMIT,
    recipes: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="With --local, also use these recipes. Can be repeated."),
    ] = None,
    locked: FixedLockFlag = False,
    base: ManagedBaseOption = None,
    bootstrap_base: ManagedBootstrapFlag = False,
    trust: Annotated[
        bool, typer.Option("--trust", help="Run the project's code even if it can reach your other files.")
    ] = False,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Prove that an environment computes on the GPU: driver, nvcc, cuBLAS, cuDNN, then real training.

    It then runs the project's imports, and your own command. It locks and installs first if need be.

    Exits 0 for a pass, 1 for a failure or a hang, and 3 if it got no GPU or could not check the project.

    \b
    Examples:
      envbuilder smoke
      envbuilder smoke --cpu
      envbuilder smoke -- python train.py --steps 1
      envbuilder smoke --local --devices 1
      envbuilder smoke --collect
    """
    keywords = {key: value for key, value in locals().items() if key not in _NOT_FOR_THE_API}
    from envbuilder.api._smoke import smoke_or_collect  # `--help` must not load the smoke test

    keywords |= {"command": context.meta.get("command", ()), "recipes": recipes or ()}
    ask = consent_prompt(
        "The project's code would reach your files outside the project's folder. smoke would:",
        "Allow that for this project, now and later?",
    )
    with show_progress(verbose) as progress:
        result = smoke_or_collect(names or (), collect, **keywords, ask=ask, progress=progress)
    if json:
        print_json(result.as_dict())
    else:
        if isinstance(result, api.CollectResult):
            print_table(
                [("NODE", "VERDICT", "GPUS", "DETAIL"), *map(_row, result.nodes)], heading=True, verdicts=1
            )
            say()
        print_findings(result.findings, verbose=verbose)
        words = _tally(result) if isinstance(result, api.CollectResult) else _in_words(result)
        say(f"{result.verdict}: {words}", color=COLORS.get(result.verdict, "red"), bold=True)
    raise typer.Exit(exit_status(result.verdict, cpu))


def _tally(found: "api.CollectResult") -> str:
    """Return how many nodes have each verdict, and the folders of their logs."""
    tally = ", ".join(f"{n} {verdict}" for verdict, n in Counter(n.verdict for n in found.nodes).items())
    return f"{tally}, in {', '.join(dict.fromkeys(str(Path(node.log or '').parent) for node in found.nodes))}"


def _row(node: "api.SmokeResult") -> list[str]:
    """Return a node's row in the table of --collect."""
    gpus = ", ".join(f"{count} x {name}" for name, count in Counter(gpu.name for gpu in node.gpus).items())
    detail = ""
    for finding in node.findings[:1]:
        stages = [stage.name for stage in node.stages if stage.status == node.verdict]
        stages = stages if finding.severity == "error" else ["warning"]
        # If a node gave no answer, the last line of its log has the scheduler's reason.
        detail = f"{stages[0]}: {finding.cause}" if stages else (finding.message, *finding.evidence)[-1]
    return [" ".join(cell.split()) for cell in (str(node.node), node.verdict, gpus or "-", detail[:100])]


def _in_words(report: "api.SmokeResult") -> str:
    """Return the sentence that explains the verdict."""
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

"""`envbuilder plan`."""

from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli.options import PlanOptions, option_groups
from envbuilder.cli.output import JsonFlag, VerboseFlag, print_findings, print_json, print_table, say


@option_groups
def command(
    options: PlanOptions,
    locked: Annotated[
        bool, typer.Option("--locked", help="Say whether ./envbuilder.lock runs on the target.")
    ] = False,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Choose a CUDA, cuDNN, compiler and framework build for a GPU and driver, and say why.

    \b
    Examples:
      envbuilder plan --framework jittor
      envbuilder plan --framework pytorch==2.4.1 --gpu 'GTX 1080' --driver 580
      envbuilder plan --from requirements.txt
      envbuilder plan --framework jax --host node1.json --host node2.json
    """
    result = api.plan(**vars(options), locked=locked)
    if not locked:
        show_plan(result, json)
    elif json:
        print_json(result.as_dict())
    else:
        print_findings(result.findings)
        say(f"The lock ({result.framework} {result.version}) {_verdict(result)}", bold=True)
    raise typer.Exit(0 if result.ok else 1)


def _verdict(result: "api.PlanResult") -> str:
    errors = {finding.cause for finding in result.findings if finding.severity == "error"}
    if errors == {"gpu-package-mismatch"}:
        return "holds GPU packages that do not fit there."
    if errors:
        return "does not run there."
    if any(finding.cause == "gpu-package-unchecked" for finding in result.findings):
        return "breaks no rule there, but the GPU packages that are named above were not checked."
    return "breaks no rule there, but read the warnings above." if result.findings else "runs there."


def show_plan(result: "api.PlanResult", json: bool) -> None:
    exit_if_refused(result, json)
    if json:
        print_json(result.as_dict())
    else:
        _print_plan(result)


def exit_if_refused(result: "api.PlanResult", json: bool) -> None:
    """Where there is no plan, say why and exit."""
    if result.version is not None:
        return
    if json:
        print_json(result.as_dict())
    else:
        _print_plan(result)
        for number, group in enumerate(result.groups, 1):
            say(f"\n{f'Group {number}' if group.ok else 'No plan'}: {', '.join(group.hosts)}", bold=True)
            _print_plan(group)
    raise typer.Exit(1)


def _print_plan(result: "api.PlanResult") -> None:
    if result.ok:
        print_table(result.rows())
    if "target" in result.reasons:
        say(result.reasons["target"])
    print_findings(result.findings)

"""The commands that examine a machine, a binary or a log: `detect`, `inspect` and `diagnose`."""

from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli.options import DevicesOption, option_groups, signature_of
from envbuilder.cli.output import (
    JsonFlag,
    VerboseFlag,
    print_findings,
    print_json,
    print_table,
    quote,
    say,
    show_progress,
)
from envbuilder.core.paths import user_path
from envbuilder.model.request import Request

_GPU_METHODS = {"runtime": "the nvidia runtime", "gpus": "--gpus", "cdi": "CDI"}


def detect(
    from_: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Read nvidia-smi or `detect --json` output; - is stdin."),
    ] = None,
    devices: DevicesOption = None,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Describe this host's driver, GPUs and container engine, or the host in a file.

    \b
    Examples:
      envbuilder detect
      envbuilder detect --json > node1.json
      ssh node1 nvidia-smi -q | envbuilder detect --from -
    """
    host = api.detect(from_=from_, devices=devices)
    if json:
        print_json(host.as_dict())
    else:
        print_table(_host_rows(host))
        if host.findings:
            say()
            print_findings(host.findings, verbose=verbose)
    raise typer.Exit(0 if host.ok else 3)


def _host_rows(host: "api.DetectResult") -> list[tuple[str, str]]:
    driver = str(host.driver or "none found")
    if host.driver and host.windows_driver:
        driver += " (Windows)"
    if host.driver_cuda:
        driver += f", for CUDA up to {host.driver_cuda}"
    rows = [("Driver", driver)]
    for gpu in host.gpus:
        rows.append((f"GPU {gpu.index}", _describe_gpu(gpu)))
        rows.extend(("", uuid) for uuid in (gpu.uuid, *gpu.mig_instances) if uuid)
    if engine := host.engine:
        methods = " or ".join(_GPU_METHODS[method] for method in engine.gpu_methods)
        support = f"passes GPUs by {methods}" if methods else "cannot pass GPUs"
        rows.append(("Engine", f"{engine.name} {engine.version} at {engine.address}; {support}"))
    return rows


def _describe_gpu(gpu: "api.GpuInfo") -> str:
    memory = f"{gpu.memory_mib} MiB" if gpu.memory_mib else ""
    parts = (gpu.name, f"SM {gpu.compute_capability or 'unknown'}", memory, "MIG on" if gpu.mig else "")
    return ", ".join(filter(None, parts))


class TargetOptions(SimpleNamespace):
    __signature__ = signature_of(Request, "gpu", "driver", "host", "devices", "machine")


@option_groups
def inspect(
    target: TargetOptions,
    subject: Annotated[
        str | None,
        typer.Argument(
            metavar="[PATH]",
            help="A library, object file, wheel, environment or image. [default: the project's environment]",
        ),
    ] = None,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """List the GPU code in a library, wheel, environment or image, and say whether it runs on the target.

    \b
    Examples:
      envbuilder inspect .venv
      envbuilder inspect torch-2.4.1-cp311-cp311-manylinux1_x86_64.whl --gpu 'GTX 1080' --driver 580
      envbuilder inspect my-image:latest --host node.json
    """
    result = api.inspect(subject, **vars(target))
    if json:
        print_json(result.as_dict())
    else:
        _print_inspection(result, subject or "the project's environment", verbose)
    raise typer.Exit(0 if result.ok else 1)


def _print_inspection(result: "api.InspectResult", subject: str, verbose: bool) -> None:
    rows = [
        (
            library.path.removeprefix(f"{user_path(subject)}/"),
            sum(group["count"] for group in library.fatbins),
            " ".join(library.sass) or "-",
            " ".join(library.ptx) or "-",
        )
        for library in result.libraries
    ]
    if rows:
        print_table([("Library", "Fatbins", "Machine code", "PTX"), *rows], heading=True)
        say()
    if result.cuda or result.cudnn:
        say(f"CUDA {result.cuda or 'not found'}, cuDNN {result.cudnn or 'not found'}")
    for note in result.notes:
        say(note)
    print_findings(result.findings, verbose=verbose)
    if result.runs:
        verdict = "It has code that runs on" if rows else "It has no compiled GPU code, so it may run on"
        say(f"{verdict} the {', and the '.join(result.targets)}.", color="green")
    elif result.runs is None and rows:
        say("No GPU was found. To check the code for a GPU, add --gpu NAME --driver VERSION.")


def diagnose(
    log: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A log or a pasted bug report; - is stdin.")
    ] = None,
    here: Annotated[
        bool, typer.Option("--here", help="Add this machine's driver, GPUs and Python packages.")
    ] = False,
    search: Annotated[
        bool, typer.Option("--search", help="Look on the index for the releases that have a missing name.")
    ] = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Write a summary for a bug report, without names or tokens.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Find the likely cause of a failure in a log, and say what to do.

    \b
    Examples:
      envbuilder diagnose train.log
      (python train.py; nvidia-smi) 2>&1 | envbuilder diagnose -
      envbuilder diagnose --search train.log
      envbuilder diagnose --here train.log
      envbuilder diagnose --here
      envbuilder diagnose train.log --markdown > report.md
    """
    if markdown and json:
        raise api.InputError("--markdown and --json exclude each other.", "Give one of them.")
    with show_progress() as progress:
        result = api.diagnose(log, here=here, markdown=markdown, search=search, progress=progress)
    if json:
        print_json(result.as_dict())
    elif result.markdown:
        say(result.markdown, wrap=False)
    else:
        _print_diagnosis(result)
    raise typer.Exit(0 if result.ok else 1)


def _print_diagnosis(result: "api.DiagnoseResult") -> None:
    if result.rows:
        print_table(result.rows)
        say()
    for finding in result.findings:
        say(f"{finding.cause} ({finding.confidence})", bold=True)
        print_findings([finding])
        say()
    if result.headline:
        say(result.headline, color="green" if result.ok else "yellow")
    quote(result.unexplained)
    for line in result.advice:
        say(line)
    if result.command:
        say(f"  {result.command}", bold=True, wrap=False)

"""The command `envbuilder export`."""

from pathlib import Path
from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli.consent import TrustFlag, consent_prompt
from envbuilder.cli.options import CapabilityOption, ImageOption, InfinibandFlag, PrefixOption, UlimitOption
from envbuilder.cli.output import JsonFlag, print_findings, print_json, say, show_progress
from envbuilder.exporting.formats import FORMATS


def _complete_format(incomplete: str) -> list[str]:
    return [name for name in FORMATS if name.startswith(incomplete)]


def command(
    name: Annotated[
        str, typer.Argument(metavar="FORMAT", help=f"{', '.join(FORMATS)}.", autocompletion=_complete_format)
    ],
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- COMMAND...]", help="What the job or the Compose service runs."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write into this folder, or a bundle to NAME.tar.")
    ] = None,
    image: ImageOption = None,
    prefix: PrefixOption = None,
    pushed_as: Annotated[
        str | None,
        typer.Option(metavar="IMAGE", help="The name of the image in a registry, if you pushed it."),
    ] = None,
    gpus: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=999, help="Give each job N GPUs. [default: 1; compose: all]"),
    ] = None,
    cpu: Annotated[bool, typer.Option("--cpu", help="Ask for no GPU.")] = False,
    runtime_class: Annotated[
        str | None, typer.Option(metavar="NAME", help="The RuntimeClass that gives pods GPUs, if any.")
    ] = None,
    driver_capability: CapabilityOption = None,
    infiniband: InfinibandFlag = False,
    ulimit: UlimitOption = None,
    rdma_resource: Annotated[
        str | None, typer.Option(metavar="NAME", help="The Kubernetes resource that gives pods InfiniBand.")
    ] = None,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Include the memory, bandwidth and burn-in tests.")
    ] = False,
    nodes: Annotated[
        int | None, typer.Option(metavar="N", help="Run the job on N nodes. [default: 1; the all-reduce: 2]")
    ] = None,
    claim: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[/DIR][:INSIDE]",
            help="Mount this Kubernetes claim. With no INSIDE it holds the project. Can be repeated.",
        ),
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="SETTING", help="Leave out this setting of envbuilder.toml. Can be repeated."),
    ] = None,
    trust: TrustFlag = False,
    json: JsonFlag = False,
) -> None:
    """Write the environment for another tool, asking for GPUs in that tool's own way.

    \b
    Examples:
      envbuilder export compose -- python train.py
      envbuilder export slurm --nodes 2 --gpus 4 -- torchrun train.py
      envbuilder export kubernetes --pushed-as registry.example/lab/env:1
      envbuilder export bundle --out /media/disk    # for a machine with no network
      envbuilder export sbom
    """
    keywords = {key: value for key, value in locals().items() if key not in ("name", "words", "json")}
    with show_progress() as progress:
        result = api.export(name, words or (), **keywords, ask=consent_prompt(), progress=progress)
    if json:
        print_json(result.as_dict())
        return
    print_findings(result.findings)
    say(f"Wrote {', '.join(result.files)}")
    if result.next:
        say("\n  ".join(["Next:", *result.next]), wrap=False)

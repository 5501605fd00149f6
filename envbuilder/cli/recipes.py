"""The commands that list and extend the recipes: `recipes` and `measure`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli.options import RecipesOption
from envbuilder.cli.output import JsonFlag, print_findings, print_json, print_table, say, show_progress
from envbuilder.core.errors import at_most_one
from envbuilder.planning.support_table import HEADINGS


def recipes(
    name: Annotated[str | None, typer.Argument(help="List this framework's builds.")] = None,
    recipes: RecipesOption = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print every build as Markdown tables.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """List the frameworks and their builds.

    \b
    Examples:
      envbuilder recipes
      envbuilder recipes pytorch
    """
    result = api.recipes(name, recipes=recipes or (), markdown=markdown)
    if json:
        print_json(result.as_dict())
    elif result.markdown:
        say(result.markdown, wrap=False)
    elif name:
        print_table([HEADINGS, *(row.cells() for row in result.recipes[0].builds)], heading=True)
    else:
        rows = []
        for recipe in result.recipes:
            versions = [build.version for build in recipe.builds]
            ends = min(versions), max(versions)
            rows.append((recipe.name, " to ".join(dict.fromkeys(map(str, ends))), recipe.summary))
        print_table(rows)


def measure(
    name: Annotated[str, typer.Argument(metavar="RECIPE", help="The recipe to add to.")],
    versions: Annotated[list[str], typer.Argument(metavar="VERSION...", help="Releases, such as 2.4.1.")],
    toolchains: Annotated[
        bool, typer.Option("--toolchains", help="Find which gcc compiles an extension for each release.")
    ] = False,
    machine: Annotated[
        str | None, typer.Option("--machine", metavar="NAME", help="Read the wheels for x86_64 or aarch64.")
    ] = None,
    recipes: RecipesOption = None,
    json: JsonFlag = False,
) -> None:
    """Read the wheels of a framework's releases, and add the releases to its recipe.

    \b
    Examples:
      envbuilder measure pytorch 2.16.0
      envbuilder measure mynet 1.0.0 1.1.0 --recipes ./recipes
      envbuilder measure pytorch 2.16 --toolchains
    """
    # Toolchains are measured by compiling, so only for this machine's processor.
    at_most_one({"--toolchains": toolchains, "--machine": machine})
    if toolchains:
        with show_progress() as progress:
            measured = api.measure_toolchains(name, versions, recipes=recipes or (), progress=progress)
        _print_toolchains(measured, json)
        raise typer.Exit(0 if measured.ok else 1)
    with show_progress() as progress:
        result = api.measure(name, versions, machine=machine, recipes=recipes or (), progress=progress)
    if json:
        print_json(result.as_dict())
        return
    table = [
        (*(_cell(row.get(key, "-")) for key in ("version", "python", "cuda", "cudnn")), code)
        for row, code in zip(result.builds, result.code, strict=True)
    ]
    print_table([("Version", "Python", "CUDA", "cuDNN", "GPU code"), *table], heading=True)
    say(f"Updated {result.file}")


def _print_toolchains(result: "api.ToolchainsResult", json: bool) -> None:
    if json:
        print_json(result.as_dict())
        return
    if result.toolchains:
        table = [(row["version"], row["cuda"], row["nvcc"], row["gcc"]) for row in result.toolchains]
        print_table([("Version", "CUDA", "nvcc", "gcc"), *table], heading=True)
        say(f"Updated {result.file}")
    print_findings(result.findings)


def _cell(value: str | Sequence[str]) -> str:
    return value if isinstance(value, str) else " ".join(value)

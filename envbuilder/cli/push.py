"""`envbuilder push`."""

from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli.output import JsonFlag, print_findings, print_json, say, show_progress


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="HOST/PATH:TAG, as for `docker push`.")],
    image: Annotated[
        str | None,
        typer.Option("--image", metavar="IMAGE", help="Default: the project's, else the last."),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Push the image to a registry with your Docker credentials, and record its digest in the lock.

    \b
    Example:
      envbuilder push registry.example/lab/env:1
    """
    with show_progress() as progress:
        result = api.push(name, image=image, progress=progress)
    if json:
        print_json(result.as_dict())
    else:
        print_findings(result.findings, err=True)
        say(f"Pushed {result.image}", bold=True)

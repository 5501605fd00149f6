"""The commands that manage what was built: `verify`, `clean` and `push`."""

from pathlib import Path
from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli.output import JsonFlag, print_findings, print_json, print_table, say, show_progress
from envbuilder.core.amounts import in_bytes


def verify(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[IMAGE]", help="An image or folder install. Default: as for `smoke`."),
    ] = None,
    lock_file: Annotated[
        Path | None, typer.Option("--lock", metavar="FILE", help="Use this lock, not the environment's own.")
    ] = None,
    repair: Annotated[
        bool,
        typer.Option("--repair", help="Reinstall a folder that differs. Changed files are backed up."),
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Compare an image or a folder install with its lock, file by file, and list the differences.

    \b
    Examples:
      envbuilder verify
      envbuilder verify ./env --lock envbuilder.lock
      envbuilder verify ./env --repair
    """
    with show_progress() as progress:
        result = api.verify(name, lock=lock_file, repair=repair, progress=progress)
    if json:
        print_json(result.as_dict())
    elif not result.ok:  # the warnings were printed already
        print_findings(finding for finding in result.findings if finding.severity == "error")
    else:
        for finding in result.repaired:
            say(f"Repaired: {finding.message}")
        say(f"{result.packages} packages and {result.files} files match the lock.", color="green")
    raise typer.Exit(0 if result.ok else 1)


def clean(
    yes: Annotated[bool, typer.Option("--yes", help="Remove what is listed.")] = False,
    with_homes: Annotated[
        bool, typer.Option("--homes", help="Include the containers' home folders and JIT caches.")
    ] = False,
    unused: Annotated[
        bool,
        typer.Option(
            "--unused", help="Include only the environments, images and packages that no project uses."
        ),
    ] = False,
    json: JsonFlag = False,
) -> None:
    """List envbuilder's environments, images, stored packages and caches. With --yes, remove them.

    \b
    Examples:
      envbuilder clean
      envbuilder clean --unused --yes
      envbuilder clean --homes --yes
    """
    result = api.clean(yes=yes, homes=with_homes, unused=unused)
    if json:
        print_json(result.as_dict())
    else:
        items = result.items
        print_table([(i.kind, "" if i.bytes is None else in_bytes(i.bytes), i.name) for i in items])
        print_findings(result.findings, err=True)
        if result.ok:
            say("Nothing to remove." if not items else "Removed." if yes else "Pass --yes to remove these.")
    raise typer.Exit(0 if result.ok else 3)


def push(
    name: Annotated[str, typer.Argument(metavar="NAME", help="HOST/PATH:TAG, as for `docker push`.")],
    image: Annotated[
        str | None,
        typer.Option("--image", metavar="IMAGE", help="Default: the project's image, or the last built."),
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
        say(f"Pushed {result.image}", color="green", bold=True)

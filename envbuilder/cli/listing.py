"""The command `list`."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli.output import JsonFlag, print_findings, print_json, print_table

_NAMES_SHOWN = 2
_ASKED_BY = {"framework": "the framework", "project": "the project", "with": "you"}


def command(
    tree: Annotated[bool, typer.Option("--tree", help="Show each package below those that need it.")] = False,
    json: JsonFlag = False,
) -> None:
    """List the locked packages, where each came from, and what holds it back.

    \b
    Examples:
      envbuilder list
      envbuilder list --tree
    """
    result = api.list_packages()
    if json:
        print_json(result.as_dict())
        return
    rows = [("Package", "Version", "From", "Needed by", "Held back by")]
    for title, package, is_repeat in (
        _tree(result.packages) if tree else ((p.name, p, False) for p in result.packages)
    ):
        if is_repeat:
            rows.append((title, package.version or "-", "(see above)", "", ""))
            continue
        users = [*map(_ASKED_BY.__getitem__, package.asked_by), *(() if tree else package.needed_by)]
        rows.append(
            (title, package.version or "-", package.source, _some(users, ", "), _some(package.held_by, "; "))
        )
    print_table(rows, heading=True)
    print_findings(result.findings, err=True)


def _some(items: Sequence[str], separator: str) -> str:
    more = len(items) - _NAMES_SHOWN
    return separator.join(items[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _tree(packages: "Sequence[api.ListedPackage]") -> "Iterator[tuple[str, api.ListedPackage, bool]]":
    """Yield each package with its indented name, and whether it has been shown before."""
    python = {package.name: package for package in packages if package.kind == "python"}
    shown: set[str] = set()
    # What was asked for comes first, the largest first.
    # Any other package is a root only if no tree has shown it by then.
    for root in sorted(python.values(), key=lambda package: (not package.asked_by, -len(package.needs))):
        pending = [(root, 0)] if root.asked_by or root.name not in shown else []
        while pending:
            package, depth = pending.pop()
            yield "  " * depth + package.name, package, package.name in shown
            if package.name not in shown:
                shown.add(package.name)
                pending += [(python[name], depth + 1) for name in reversed(package.needs) if name in python]
    yield from ((package.name, package, False) for package in packages if package.kind != "python")

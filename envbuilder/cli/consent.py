"""Ask the user whether a project's saved settings may reach outside its folder."""

import os
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from envbuilder.cli.output import say

TrustFlag = Annotated[
    bool, typer.Option("--trust", help="Allow what envbuilder.toml reaches outside the project's folder.")
]


def consent_prompt() -> Callable[[Sequence[str]], bool] | None:
    """Return a function that asks on the terminal, or None where there is no terminal."""
    return _ask_consent if os.isatty(0) and os.isatty(2) else None


def _ask_consent(reaches: Sequence[str]) -> bool:
    say("envbuilder.toml lets this project's code:", err=True)
    for reach in reaches:
        say(f"  {' '.join(reach.split())}", err=True)
    try:
        return typer.confirm("Allow that, for this project, until it changes?", err=True)
    except typer.Abort:
        return False

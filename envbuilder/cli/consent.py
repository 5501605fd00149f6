"""Ask for the user's consent on the terminal."""

import os
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from envbuilder.cli.output import say

TrustFlag = Annotated[
    bool, typer.Option("--trust", help="Let envbuilder.toml reach outside the project without asking you.")
]


def consent_prompt(
    introduction: str = "envbuilder.toml lets this project's code:",
    question: str = "Allow that, for this project, until it changes?",
) -> Callable[[Sequence[str]], bool] | None:
    """Return a function that lists some actions and asks the question, or None if there is no terminal."""

    def ask(actions: Sequence[str]) -> bool:
        say(introduction, err=True)
        for action in actions:
            say(f"  {' '.join(action.split())}", err=True, hang=2)
        try:
            return typer.confirm(question, err=True)
        except typer.Abort:
            return False

    return ask if os.isatty(0) and os.isatty(2) else None

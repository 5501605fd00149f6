"""The commands that should feel instant, against a Python that only imports their command-line library."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import ENVBUILDER, IMPORT_TYPER, Comparison, side_by_side
from benchmarks.subject import Subject


def compare(scratch: Path, _: Subject) -> Iterator[Comparison]:
    plan = ("plan", "--gpu", "RTX 3090", "--driver", "550", "--framework")
    for arguments in (("detect",), (*plan, "jittor"), (*plan, "pytorch")):  # the last has the most builds
        ours, floor = side_by_side((ENVBUILDER, *arguments), IMPORT_TYPER, rounds=31, folder=scratch)
        work = " ".join(dict.fromkeys((arguments[0], arguments[-1])))
        yield Comparison(f"{work} / import typer", ours.seconds, floor.seconds, "s", at_most=2)

"""The commands that work on an installed project, on a small and a large one, and their API functions.

Other suites have `add`, `lock --upgrade`, `build` and `diagnose`.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import ENVBUILDER, IMPORT_TYPER, Comparison, run, side_by_side
from benchmarks.subject import PYTORCH, TARGET, TRIAL, Project, Subject

SMALL = ("flask",)
LARGE = ("lightning", "torchmetrics", "timm", "jupyterlab", "mlflow", "optuna", "hydra-core", "seaborn")

# Each command's arguments, and the call that does the same.
COMMANDS = {
    "detect": "detect()",
    "recipes": "recipes()",
    "plan": "plan()",
    "lock": "lock()",
    "lock --check": "lock(check=True)",
    "list --tree": "list_packages()",
    "render --out context": "render('context')",
    "export sbom --out exported": "export('sbom', out='exported')",
    "export pylock --out exported": "export('pylock', out='exported')",
    "run --cpu true": "run(['true'], cpu=True)",
    "inspect": "inspect()",
    "verify": "verify()",
    "smoke --cpu": "smoke(cpu=True)",
    "clean --unused": "clean(unused=True)",  # without --yes, it only lists
}

# The second call in a process shows the cost without the imports.
_SECOND_CALL = """
import time
from envbuilder import api
api.{call}
start = time.perf_counter()
api.{call}
print(time.perf_counter() - start)
"""


def compare(scratch: Path, subject: Subject) -> Iterator[Comparison]:
    sizes = {"small": (TRIAL, SMALL)} | ({"large": (PYTORCH, LARGE)} if subject.workload == PYTORCH else {})
    for size, (workload, packages) in sizes.items():
        project = Project(scratch / size, scratch / "cache")
        project.envbuilder("init", *workload.options, *TARGET, *(f"--with={name}" for name in packages))
        project.envbuilder("run", "--cpu", "--base", subject.base, "true")
        yield from time_commands(project)


def time_commands(project: Project) -> Iterator[Comparison]:
    floor = side_by_side(IMPORT_TYPER, rounds=5)[0].seconds
    folder, variables, count = project.folder, project.variables, len(project.lock.python_packages)
    for arguments, call in COMMANDS.items():
        calls = run(
            (sys.executable, "-c", _SECOND_CALL.format(call=call)), folder=folder, variables=variables
        )
        typed = run((ENVBUILDER, *arguments.split()), folder=folder, variables=variables).seconds
        yield Comparison(f"{arguments}, {count} Python packages / import typer", typed, floor, "s")
        yield Comparison("  a second call of the API / the command", float(calls.output), typed, "s")

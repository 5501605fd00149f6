"""`measure --toolchains`: record which gcc and nvcc compile an extension for a framework's builds."""

from collections.abc import Sequence
from typing import Any

from envbuilder.api._result import Result, StrPath
from envbuilder.core.documents import to_plain
from envbuilder.core.errors import EnvbuilderError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import user_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.measuring.store import store_toolchain
from envbuilder.measuring.toolchains import builds_to_measure, measure_toolchain
from envbuilder.planning.recipes import TOOLCHAINS_FILE, find_recipe, recipe_folders


class ToolchainsResult(Result, frozen=True):
    ok: bool
    file: str
    toolchains: tuple[dict[str, Any], ...]  # the recipe's new rows
    findings: tuple[Finding, ...]  # one for each build that got none


def measure_toolchains(
    recipe: str, versions: Sequence[str], *, recipes: Sequence[StrPath] = (), progress: Progress = SILENT
) -> ToolchainsResult:
    """Install each series and CUDA that `versions` match, compile an extension, and record the toolchain."""
    folders = list(map(user_path, recipes))
    found = find_recipe(recipe, folders)
    folder, rows, failures = recipe_folders(folders)[found.name], [], []
    for build in builds_to_measure(found, versions):
        try:
            rows.append(measure_toolchain(build, folders, progress))
        except EnvbuilderError as error:  # a run takes hours, so one build's failure does not end it
            failures.append(error.finding)
            progress.step(f"  {error}")
        else:
            store_toolchain(folder, rows[-1])
    return ToolchainsResult(
        not failures, str(folder / TOOLCHAINS_FILE), tuple(to_plain(rows)), tuple(failures)
    )

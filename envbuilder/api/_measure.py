"""`measure`: add releases and toolchains to a recipe, from the real wheels and compilers."""

from collections.abc import Sequence
from typing import Any

from envbuilder.api._result import Result, StrPath
from envbuilder.core.documents import to_plain
from envbuilder.core.findings import Finding
from envbuilder.core.paths import user_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.measuring import release, toolchains
from envbuilder.measuring.release import Index
from envbuilder.measuring.store import measured_fields
from envbuilder.model.platform import parse_platform
from envbuilder.planning.recipes import MEASURED_FILE, TOOLCHAINS_FILE, find_recipe, recipe_folders
from envbuilder.sources.settings import user_sources


class MeasureResult(Result, frozen=True):
    _not_in_json = ("code",)

    ok: bool
    file: str
    builds: tuple[dict[str, Any], ...]  # the recipe's new rows
    code: tuple[str, ...]  # each row's GPU code, in words


def measure(
    recipe: str,
    versions: Sequence[str],
    *,
    machine: str | None = None,
    recipes: Sequence[StrPath] = (),
    progress: Progress = SILENT,
) -> MeasureResult:
    """Read releases of a framework from their real wheels, and add them to its recipe."""
    folders = list(map(user_path, recipes))
    found, index = find_recipe(recipe, folders), Index(user_sources(), parse_platform(machine))
    folder = recipe_folders(folders)[found.name]
    rows = release.measure_releases(found, versions, folder, index, progress)
    fields, code = tuple(map(measured_fields, rows)), tuple(str(row.code) for row in rows)
    return MeasureResult(True, str(folder / MEASURED_FILE), fields, code)


class ToolchainsResult(Result, frozen=True):
    ok: bool
    file: str
    toolchains: tuple[dict[str, Any], ...]  # the recipe's new rows
    findings: tuple[Finding, ...]  # one for each build whose toolchain could not be measured


def measure_toolchains(
    recipe: str, versions: Sequence[str], *, recipes: Sequence[StrPath] = (), progress: Progress = SILENT
) -> ToolchainsResult:
    """Install each series and CUDA that `versions` match, compile an extension, and record the toolchain."""
    folders = list(map(user_path, recipes))
    found = find_recipe(recipe, folders)
    rows, failures = toolchains.measure_toolchains(found, versions, folders, progress)
    file = recipe_folders(folders)[found.name] / TOOLCHAINS_FILE
    return ToolchainsResult(not failures, str(file), tuple(to_plain(rows)), tuple(failures))

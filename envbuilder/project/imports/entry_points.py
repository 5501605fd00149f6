"""Find the files at which a project's main code starts.

docs/concepts/projects.md#main-code lists the usual entry points. If those import no package, these are added
in turn: what the README's examples import or run, the topmost files, and all files. table.yaml has the words
that mark a file as a test, an example or a demo.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from envbuilder.project.imports.modules import INIT, OwnModules
from envbuilder.project.imports.table import import_table
from envbuilder.project.procedure.model import Skip, Step
from envbuilder.project.procedure.read import Procedure
from envbuilder.sources.local_package import BUILD_FILES

_MAX_TEXT_BYTES = 2**19

_CONSOLE_SCRIPT = re.compile(r"""[\w"'] ?= ?["']?(\w[\w.]{0,200}):\w""")
_EXAMPLE_IMPORT = re.compile(r"^(?:>>> )?(?:from|import) +(\w[\w.]{0,200})", re.MULTILINE)


def entry_point_tiers(root: Path, modules: OwnModules, procedure: Procedure) -> Iterator[list[PurePosixPath]]:
    """Yield sets of entry points, best first. The caller adds sets until the code imports a package."""
    files = sorted(modules.files, key=lambda file: file.parts)
    plain = [file for file in files if not _in_optional_folder(file)]
    likely = [file for file in plain if not _has_optional_name(file)]
    readme_runs, shown = _started_by(procedure.steps, modules)
    named = _named_by_the_project(root, modules, readme_runs, shown, set(likely))
    near = [file for file in likely if not named or len(file.parts) <= 2 or file in readme_runs]
    conventional = _conventional(near, readme_runs)
    is_package = any((root / name).is_file() for name in BUILD_FILES)
    packages = [file for file in likely if file.name == INIT and file.parent.parent in modules.roots]
    yield [*named, *conventional, *(packages if is_package else ())]
    yield _imported_by_examples(procedure.files, modules, set(likely)) or [
        file for file, _ in readme_runs.most_common(1)
    ]
    yield shallowest(likely)
    yield likely
    yield shallowest([file for file in plain if file.name != "setup.py"])


def _named_by_the_project(
    root: Path,
    modules: OwnModules,
    readme_runs: Counter[PurePosixPath],
    shown: set[PurePosixPath],
    likely: set[PurePosixPath],
) -> list[PurePosixPath]:
    """Return the README's most used script, its scripts in the top folder, and the first console script."""
    scripts = [file for file, _ in readme_runs.most_common() if file in likely]
    if any(len(file.parts) == 1 for file in scripts):  # Then a script deep in the tree is only a tool.
        scripts = [file for file in scripts if len(file.parts) <= 2]
    declared = (name for file in BUILD_FILES for name in _CONSOLE_SCRIPT.findall(text_or_empty(root / file)))
    commands = [file for file in map(modules.module_file, declared) if file and file in likely]
    return [
        *scripts[:1],
        *(file for file in scripts if len(file.parts) == 1 and file in shown),
        *commands[:1],
    ]


def _imported_by_examples(
    pages: Sequence[Path], modules: OwnModules, likely: set[PurePosixPath]
) -> list[PurePosixPath]:
    """Return the first subpackage of the project that a Python example of the README imports."""
    names = _EXAMPLE_IMPORT.findall(text_or_empty(pages[0])) if pages else []
    files = (modules.module_file(name) for name in dict.fromkeys(names) if "." in name)
    return [file for file in files if file in likely and file and file.name == INIT][:1]


def _conventional(files: list[PurePosixPath], readme_runs: Counter[PurePosixPath]) -> list[PurePosixPath]:
    """Return the topmost scripts with a name like train.py, or else with a name like train_gan.py."""
    words = import_table().main_scripts.names
    scripts = shallowest([file for file in files if any(word in words for word in _words(file.stem))])
    exact = [file for file in scripts if file.stem in words]
    return exact or [file for file in scripts if file in readme_runs] or scripts


def _started_by(
    steps: Iterable[Step], modules: OwnModules
) -> tuple[Counter[PurePosixPath], set[PurePosixPath]]:
    """Count how often the instructions run each file, and return also the files that their pages show.

    A link counts if it leads to a script in the top folder, or if the instructions run nothing.
    """
    steps = (step for step in steps if step.kind == "run" and step.skipped is not Skip.OTHER_USE)
    runs = [(file, step) for step in steps if (file := script_file(step, modules))]
    started = [file for file, step in runs if step.command.words]
    linked = [
        file
        for file, step in runs
        if not (step.command.words or step.skipped or file.parent / INIT in modules.files)
        if len(file.parts) == 1 or not started
    ]
    shown = {file for file, step in runs if step.origin.file.suffix != ".sh"}
    return Counter([*started, *(file for file in dict.fromkeys(linked) if file not in started)]), shown


def script_file(step: Step, modules: OwnModules) -> PurePosixPath | None:
    """Return the project's file that a `run` step starts."""
    if step.script.endswith(".py"):
        return file if (file := PurePosixPath(step.script)) in modules.files else None
    in_folder = "" if step.folder == "." else f"{step.folder}/{step.script}"
    return (modules.module_file(in_folder) if in_folder else None) or modules.module_file(step.script)


def text_or_empty(path: Path) -> str:
    """Return the start of a file, or "" if it cannot be read. The text is used only for hints."""
    if not path.is_file():
        return ""
    try:
        with path.open(encoding="utf-8", errors="replace") as stream:
            return stream.read(_MAX_TEXT_BYTES)
    except OSError:
        return ""


def shallowest(files: list[PurePosixPath]) -> list[PurePosixPath]:
    depth = min((len(file.parts) for file in files), default=0)
    return [file for file in files if len(file.parts) == depth]


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", name.lower())


def _in_optional_folder(file: PurePosixPath) -> bool:
    return any(map(_is_optional_folder, file.parts[:-1]))


@cache
def _is_optional_folder(name: str) -> bool:
    return any(word in import_table().optional_folders.names for word in (name.lower(), *_words(name)))


def _has_optional_name(file: PurePosixPath) -> bool:
    return any(word in import_table().optional_scripts.names for word in _words(file.stem))

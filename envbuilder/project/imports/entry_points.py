"""Find the files at which a project's main code starts. docs/imports.md gives the rules."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from envbuilder.project.imports.modules import INIT, OwnModules
from envbuilder.project.imports.table import import_table
from envbuilder.sources.local_package import BUILD_FILES

_MAX_TEXT_BYTES = 2**19

_LAUNCHER = re.compile(r"\b(?:python[0-9.]*|torchrun|accelerate launch|deepspeed)[ \t](.*)")
_SCRIPT = re.compile(r"(?:^|\s)(?:-m\s+(\w[\w.]*)|([\w./-]+\.py)\b)")
_CONSOLE_SCRIPT = re.compile(r"""[\w"'] ?= ?["']?(\w[\w.]{0,200}):\w""")


def entry_point_tiers(root: Path, modules: OwnModules) -> Iterator[list[PurePosixPath]]:
    """Yield sets of entry points, best first. The caller adds sets until the code imports a package."""
    files = sorted(modules.files)
    plain = [file for file in files if not _in_optional_folder(file)]
    likely = [file for file in plain if not _has_optional_name(file)]
    readme_runs = _run_in_readme(root, modules)
    named = _named_by_the_project(root, modules, readme_runs, set(likely))
    conventional = _conventional([file for file in likely if not named or len(file.parts) <= 2], readme_runs)
    is_package = any((root / name).is_file() for name in BUILD_FILES)
    packages = [file for file in likely if file.name == INIT and file.parent.parent in modules.roots]
    yield [*named, *conventional, *(packages if is_package else ())]
    yield [file for file, _ in readme_runs.most_common(1)]
    yield shallowest(likely)
    yield likely
    yield shallowest([file for file in plain if file.name != "setup.py"])


def _named_by_the_project(
    root: Path, modules: OwnModules, readme_runs: Counter[PurePosixPath], likely: set[PurePosixPath]
) -> list[PurePosixPath]:
    """Return the README's most used script, its scripts in the top folder, and the first console script."""
    scripts = [file for file, _ in readme_runs.most_common() if file in likely]
    declared = (name for file in BUILD_FILES for name in _CONSOLE_SCRIPT.findall(_text_or_empty(root / file)))
    commands = [file for file in map(modules.module_file, declared) if file and file in likely]
    return [*scripts[:1], *(file for file in scripts if len(file.parts) == 1), *commands[:1]]


def _conventional(files: list[PurePosixPath], readme_runs: Counter[PurePosixPath]) -> list[PurePosixPath]:
    """Return the topmost scripts with a name like train.py, or else with a name like train_gan.py."""
    words = import_table().main_scripts.names
    scripts = shallowest([file for file in files if any(word in words for word in _words(file.stem))])
    exact = [file for file in scripts if file.stem in words]
    return exact or [file for file in scripts if file in readme_runs] or scripts


def _run_in_readme(root: Path, modules: OwnModules) -> Counter[PurePosixPath]:
    """Count how often the README runs each of the project's files."""
    text = "\n".join(_text_or_empty(path) for path in sorted(root.glob("[Rr][Ee][Aa][Dd][Mm][Ee]*")))
    scripts = (
        modules.module_file(module) if module else PurePosixPath(path)
        for command in _LAUNCHER.findall(re.sub(r"\\\r?\n", " ", text))
        for module, path in _SCRIPT.findall(command)
    )
    return Counter(file for file in scripts if file and file in modules.files)


def _text_or_empty(path: Path) -> str:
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
    folders = import_table().optional_folders.names
    return any(word in folders for part in file.parts[:-1] for word in (part.lower(), *_words(part)))


def _has_optional_name(file: PurePosixPath) -> bool:
    return any(word in import_table().optional_scripts.names for word in _words(file.stem))

"""Find a folder's package lists (requirements files and conda environment files), and choose among them."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from envbuilder.core.errors import InputError
from envbuilder.core.files import read_text
from envbuilder.project.frameworks import cuda_in
from envbuilder.project.model import Project
from envbuilder.project.readers.conda_env import read_environment
from envbuilder.project.readers.requirements import read_requirements

USUAL_LISTS = ("environment.yml", "environment.yaml", "requirements.txt")  # the most complete first
EXPORT_MARK = "# Exported by envbuilder: "

_YAML = (".yml", ".yaml")
_REQUIREMENTS = re.compile(r"(.*[._-])?(requ?ire?ments?|reqs?)([._-].*)?\.(txt|in)", re.IGNORECASE)
_SETUP_FOLDERS = re.compile(r"requirements?|reqs|(conda[_-]?)?env(ironment)?s?|conda|docker|install|setup")
_AUXILIARY_WORDS = re.compile(
    r"dev|develop|tests?|testing|docs?|readthedocs|lint|ci|build|extras?|optional|demos?|examples?|notebooks?"
    r"|tutorials?|benchmarks?|third|3rdparty|external|vendor|web|app|evals?|evaluations?"
)
_OTHER_MACHINES = re.compile(r"cpu|mac|macos|osx|m1|mps|apple|win|windows|tpu|rocm|amd|xpu|npu|jetson|colab")
_MAIN_WORDS = re.compile(r"runtime|main|base|core|common")


def is_environment_file(path: Path) -> bool:
    return path.suffix.lower() in _YAML


def read_list(project: Project, path: Path) -> None:
    if is_environment_file(path):
        read_environment(project, path)
    else:
        read_requirements(project, path)


def read_list_once(project: Project, path: Path) -> None:
    if not project.has_read(path):
        read_list(project, path)


def find_lists(folder: Path) -> list[Path]:
    """Return the package lists in the folder and in its direct subfolders."""
    paths = (path for pattern in ("[!.]*.*", "[!.]*/[!.]*.*") for path in folder.glob(pattern))
    return sorted(path for path in paths if _is_list(path, folder) and not is_export(path))


def is_export(path: Path) -> bool:
    """Return whether `envbuilder export` wrote the file, in which case it must not be read back."""
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(len(EXPORT_MARK)) == EXPORT_MARK.encode()
    return False


def best_list(folder: Path, paths: Sequence[Path]) -> Path | None:
    """Return the best package list for Linux with an NVIDIA GPU, or None if there is no main list.

    The first test that tells two lists apart decides:

    1. It is not for another kind of machine.
    2. It is in the top folder, or else in a folder such as `requirements` or `docker`.
    3. Its name has a later CUDA version, or else a word such as `gpu`.
    4. It is a conda environment, which also gives the Python version.
    5. Its name has a word such as `main`, or else is shorter.
    """

    def rank(path: Path) -> tuple[object, ...]:
        words = _words(path, folder)
        cuda = [int(part) for part in (cuda_in(path.stem) or "0").split(".")]
        return (
            not any(map(_OTHER_MACHINES.fullmatch, words)),
            (path.parent == folder, is_in_setup_folder(path, folder)),
            (cuda, bool({"gpu", "cuda", "linux"}.intersection(words))),
            path.suffix in _YAML,
            (any(map(_MAIN_WORDS.fullmatch, words)), path.suffix == ".txt", -len(path.name), path.name),
        )

    main = [path for path in paths if not is_auxiliary_list(folder, path)]
    best = max(main, key=rank, default=None)
    # Lists in several subfolders belong to several subprojects, so none of them is the main list.
    if best and not is_in_setup_folder(best, folder):
        return best if len({path.parent for path in main}) == 1 else None
    return best


def is_auxiliary_list(folder: Path, path: Path) -> bool:
    """Return whether the list's path says that it is for tests, documentation, demos or the like."""
    return any(map(_AUXILIARY_WORDS.fullmatch, _words(path, folder)))


def is_in_setup_folder(path: Path, folder: Path) -> bool:
    return path.parent == folder or bool(_SETUP_FOLDERS.fullmatch(path.parent.name.lower()))


def _words(path: Path, folder: Path) -> list[str]:
    return re.findall(r"[a-z0-9]+", str(os.path.relpath(path.with_suffix(""), folder)).lower())


def _is_list(path: Path, folder: Path) -> bool:
    if path.suffix in _YAML and (is_in_setup_folder(path, folder) or re.search("env|conda", path.stem)):
        try:
            return bool(
                re.search(r"^dependencies *:\s*(#.*\s*)*[-\[]", read_text(path, "file"), re.MULTILINE)
            )
        except InputError:  # the file is not text, or is far too large for an environment file
            return False
    in_own_folder = path.suffix == ".txt" and path.parent.name == "requirements" and path.parent != folder
    return bool(in_own_folder or _REQUIREMENTS.fullmatch(path.name)) and path.is_file()

"""Turn a command of pip, uv, Poetry, conda or apt into a step."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from packaging.utils import canonicalize_name

from envbuilder.planning.addresses import ARCHIVES
from envbuilder.project.model import LocalFolder, Selection
from envbuilder.project.procedure.model import ALL_EXTRAS, Step, name_in
from envbuilder.project.procedure.places import Places
from envbuilder.project.procedure.table import vocabulary
from envbuilder.project.readers.entries import is_path_or_url
from envbuilder.project.readers.requirements import INDEX_OPTIONS

_OPTIONS_WITH_A_VALUE = {
    *("-r", "--requirement", "--requirements", "--file", "-c", "--constraint", "--channel", *INDEX_OPTIONS),
    *("-n", "--name", "-p", "--prefix", "-t", "--target", "-o", "-C", "--config-settings", "--global-option"),
    *("--install-option", "--no-binary", "--only-binary", "--trusted-host", "--timeout", "--default-timeout"),
    *("--retries", "--python", "--upgrade-strategy", "--use-feature", "--use-deprecated", "--cache-dir"),
    *("--solver", "--index-strategy", "--torch-backend", "--progress-bar", "--root-user-action", "--proxy"),
    *("-e", "--editable", "--extra", "--extras", "-E", "--group", "-G", "--with", "--without", "--clone"),
    *("--prerelease", "--link-mode", "--no-build-isolation-package", "--src", "--build-option", "--prompt"),
    *("--config-setting", "--exclude-newer", "--no-extra", "--root", "--platform", "--python-version"),
}
_PLACEHOLDER = re.compile(r"[${}]|\.\.\.|\N{HORIZONTAL ELLIPSIS}|[=+.](cu)?[xX]{2,}")
_PYTHON = re.compile(r"(?:.*python ?[=@]{0,2})?(3\.[0-9]{1,2})(\.[0-9*]+)?")

Options = tuple[tuple[str, str], ...]


def install_step(words: Sequence[str], blank: Step, places: Places) -> Step | None:
    """Return the step for a command that installs packages or makes an environment, or else None."""
    program = re.sub(r"(?<=pip)[0-9.]+$", "", words[0])
    plain, options = _split_options(words[1:])
    step = replace(blank, options=options)
    match [program, *plain]:
        case ["pip" | "mim", "install", *targets] | ["uv", "pip", "install", *targets]:
            return _pip_step(targets, step, places)
        case ["uv" | "poetry" | "pdm", "add", *targets]:
            return _pip_step(targets, step, places)
        case ["uv", "pip", "sync", *files]:
            return _with_lists(files, replace(step, kind="pip"), places)
        case ["uv" | "pdm", "sync"] | ["poetry" | "pdm", "install"]:
            extras = [ALL_EXTRAS] if step.values("--all-extras") else step.values("--extra", "--extras", "-E")
            step = _with_folder(".", extras, _with_python(step, step.values("--python", "-p")), places, True)
            groups = Selection.of((), step.values("--group", "--with", "-G")).groups
            return replace(step, project=step.project and replace(step.project, groups=groups))
        case ["uv", "python", "install" | "pin", version] | ["pyenv", "install" | "local", version]:
            return _with_python(step, [version])
        case ["uv", "venv", *_] | ["venv" | "virtualenv", *_]:
            versions = [*step.values("--python", "-p"), *step.command.words[:1]]
            return replace(_with_python(step, versions), creates_environment=True)
        case ["conda" | "mamba" | "micromamba", "env", "create" | "update" as action, *_]:
            files = step.values("-f", "--file") or ["environment.yml"]
            step = replace(step, kind="conda", creates_environment=action == "create")
            return _with_lists(files, step, places)
        case ["conda" | "mamba" | "micromamba", "create" | "install" as action, *specs]:
            step = replace(_with_python(step, [one for one in specs if "python" in one]), kind="conda")
            step = replace(step, creates_environment=action == "create")
            return _with_packages(specs, _with_lists(step.values("-f", "--file"), step, places))
        case ["apt" | "apt-get", "install", *names]:
            pythons = [name for name in names if _PYTHON.fullmatch(name.partition("-")[0])]
            step = _with_python(step, [name.partition("-")[0] for name in pythons])
            return replace(step, kind="apt", packages=tuple(name for name in names if name not in pythons))
    return None


def implied_install(step: Step, places: Places) -> Step | None:
    """Return what `uv run --extra NAME` installs before it runs its command, or None for another command."""
    if step.command.words[:2] != ("uv", "run"):
        return None
    words, options = iter(step.command.words[2:]), []
    for word in takewhile(lambda word: word.startswith("-"), words):
        options += [word, next(words, "")] if word in _OPTIONS_WITH_A_VALUE else [word]
    sync = install_step(["uv", "sync", *options], step, places)
    return sync if sync and sync.project and sync.project != Selection() else None


def _split_options(words: Sequence[str]) -> tuple[list[str], Options]:
    """Return the plain arguments, and each option with its value."""
    plain, options, rest = [], [], iter(words)
    for word in rest:
        option, _, value = word.partition("=")
        if short := re.fullmatch(r"-[Uvq]*([re])([./].*|req.*)?", word):  # as in -Ur FILE or -e.
            option, value = f"-{short[1]}", short[2]
        if option in _OPTIONS_WITH_A_VALUE:
            value = value or next(rest, "")
            while value.startswith("--") and option in ("-e", "-r"):
                value = next(rest, "")
            options.append((option, value))
        elif word.startswith("-"):
            options.append((option, value))
        elif word:
            plain.append(word)
    return plain, tuple(options)


def _with_python(step: Step, texts: Sequence[str]) -> Step:
    version = next((match[1] for text in texts if (match := _PYTHON.fullmatch(text))), "")
    return replace(step, kind="pip", python=version)


def _with_lists(words: Sequence[str], step: Step, places: Places) -> Step:
    for word in words:
        # A Dockerfile may have copied the file from its own folder to anywhere.
        beside = f"{places.imagined(step.origin.file.parent)}/{word.rpartition('/')[2]}"
        is_foreign = places.address(places.absolute(word))
        if path := places.file(word) or (None if is_foreign or "://" in word else places.file(beside)):
            step = replace(step, lists=(*step.lists, path))
        else:
            step = replace(step, unread=(*step.unread, word))
    return step


def _pip_step(targets: Sequence[str], step: Step, places: Places) -> Step:
    editable = step.values("-e", "--editable")
    if any(word.count("[") != word.count("]") for word in (*targets, *editable)):
        return replace(step, kind="unclear")
    step = _with_lists(
        step.values("-r", "--requirement", "--requirements"), replace(step, kind="pip"), places
    )
    named = []
    for word in (*editable, *targets):
        target, _, extras = word.removesuffix("]").partition("[")
        is_remote = bool(re.search(r"://|git@", word))
        is_repository = word.startswith("git+") and "subdirectory=" not in word
        if (is_repository and places.is_project(name_in(word))) or (
            not is_path_or_url(word) and places.package and name_in(word) == places.package
        ):  # the project's own release stands for the working copy
            step = replace(step, project=Selection.of([extras.partition("]")[0]], ()))
        elif is_remote or not (is_path_or_url(word) or word in editable):
            named.append(word)
        elif not target.endswith(ARCHIVES):
            step = _with_folder(target, [extras, *step.values("--extra")], step, places, word in editable)
        elif archive := places.file(target):
            named.append(f"./{os.path.relpath(archive, places.root)}")
        else:
            step = replace(step, unread=(*step.unread, word))
    return _with_packages(named, step)


def _with_folder(word: str, extras: Sequence[str], step: Step, places: Places, editable: bool) -> Step:
    """Return the step with the package in a folder: the project, one of its folders, or a clone."""
    path, names = places.absolute(word), Selection.of(" ".join(extras).split(), ()).extras
    found = places.folder(word)
    is_vendored = found and any(found.glob("*"))
    if (address := places.address(path)) and not is_vendored:
        return replace(step, packages=(*step.packages, address))
    if found == places.root or (not found and places.is_project(word.strip("./"))):
        return replace(step, project=Selection(names))
    if (folder := found or places.in_project(path)) and not _is_placeholder(word):
        return replace(step, folders=(*step.folders, LocalFolder(folder, step.origin, names, editable)))
    return replace(step, unread=(*step.unread, word))


def _is_placeholder(word: str) -> bool:
    return bool(_PLACEHOLDER.search(word)) or vocabulary().not_packages.occur_in(word)


def _with_packages(words: Sequence[str], step: Step) -> Step:
    """Return the step with these packages. A command with a word of prose gives no package at all."""
    if any(vocabulary().not_packages.occur_in(word) or re.fullmatch("[A-Z_]{7,}", word) for word in words):
        return replace(step, kind="unclear", packages=(), lists=(), folders=(), project=None)
    packages, unread = list(step.packages), list(step.unread)
    for word in words:
        if not _PLACEHOLDER.search(word):
            packages.append(word)
            continue
        unread.append(word)
        if named := re.match(r"([A-Za-z][\w.-]*)==", word):  # only its version is unknown
            packages.append(canonicalize_name(named[1]))
    unread += (value for value in step.values(*INDEX_OPTIONS) if _PLACEHOLDER.search(value))
    options = tuple(pair for pair in step.options if pair[1] not in unread)
    return replace(step, packages=tuple(packages), unread=tuple(unread), options=options)

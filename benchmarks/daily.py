"""A day's work in a managed environment, against uv and `docker run`."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from uv import find_uv_bin

from benchmarks.measure import ENVBUILDER, Comparison, run, side_by_side
from benchmarks.plain import wheel_pins
from benchmarks.subject import SECOND_PROJECT, Project, Subject, disk_bytes
from envbuilder.model import layout

# One for each round, so that neither side has it in its cache. None of them has a dependency.
SMALL_PACKAGES = ("einops", "tabulate", "termcolor", "humanize", "toolz")


def compare(scratch: Path, subject: Subject) -> Iterator[Comparison]:
    cold_uv, uv_rounds = _with_uv(scratch / "uv", subject)
    project, second = (Project(scratch / name, scratch / "cache") for name in ("first", "second"))
    first = _install(project, *subject.options)
    first_disk = disk_bytes(project.cache)
    yield Comparison("first install, with no container / cold uv add", first, cold_uv, "s", 1.2)

    project.envbuilder("run", "--cpu", "--base", subject.base, "true")
    yield from _idle_run(project, subject.base)

    rounds = [
        project.envbuilder("add", name).seconds
        + project.envbuilder("run", "--cpu", "python", "-c", f"import {name}").seconds
        for name in SMALL_PACKAGES
    ]
    work = "add, run / uv add, uv run, an empty container"
    yield Comparison(work, median(rounds), median(uv_rounds), "s", 2)

    before = disk_bytes(project.cache)
    seconds = _install(second, *subject.options, *SECOND_PROJECT)
    yield Comparison("second project / first install", seconds, first, "s", 0.1)
    grown = disk_bytes(project.cache) - before
    yield Comparison("its new disk / the first's", grown / 1e9, first_disk / 1e9, "GB", 0.05)


def _with_uv(folder: Path, subject: Subject) -> tuple[float, list[float]]:
    """Return the seconds of a cold `uv add`, and of each round with one more package. Then free the disk.

    uv is given this Python, and installs only the wheels. As by default, it compiles no bytecode.
    """
    folder.mkdir()
    variables = {"UV_CACHE_DIR": str(folder / "cache"), "UV_PYTHON": sys.executable}
    empty_container = ("docker", "run", "--rm", subject.base, "true")

    def uv(*arguments: str) -> float:
        return run((find_uv_bin(), *arguments), folder=folder, variables=variables).seconds

    cold = uv("init", "--bare", "--name", "project") + uv("add", *wheel_pins(subject.lock))
    rounds = [
        uv("add", name) + uv("run", "python", "-c", f"import {name}") + run(empty_container).seconds
        for name in SMALL_PACKAGES
    ]
    shutil.rmtree(folder)
    return cold, rounds


def _install(project: Project, *options: str) -> float:
    """Return the time of `init` and of a first `run`, which locks and installs, with no engine."""
    commands = (("init", *options), ("run", "--cpu", "true"))
    return sum(project.envbuilder(*command, engine=False).seconds for command in commands)


def _prefix(project: Project) -> Path:
    asked = project.envbuilder("run", "--cpu", "printenv", "ENVBUILDER_PREFIX", engine=False)
    return Path(asked.output.strip())


def _idle_run(project: Project, base: str) -> Iterator[Comparison]:
    prefix, folder = _prefix(project), project.folder
    by_hand = (
        *("--init", "--interactive", "--user", f"{os.getuid()}:{os.getgid()}", "--workdir", folder),
        *("--volume", f"{folder}:{folder}", "--volume", f"{prefix}:{prefix}:ro", base, prefix / layout.ENTER),
    )
    ours, mounted, empty = side_by_side(
        (ENVBUILDER, "run", "--cpu", "true"),
        ("docker", "run", "--rm", *by_hand, "true"),
        ("docker", "run", "--rm", base, "true"),
        rounds=11,
        folder=folder,
        variables=project.variables,
    )
    work = "run with nothing to do / docker run"
    yield Comparison(f"{work}, with the same folders", ours.seconds, mounted.seconds, "s", 1.2)
    yield Comparison(f"{work} of an empty container", ours.seconds, empty.seconds, "s")

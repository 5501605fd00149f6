"""From an empty cache to the framework's import in a container, against Dockerfiles with pip and uv."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Comparison
from benchmarks.plain import dockerfile_figures
from benchmarks.subject import Project, Subject
from envbuilder.engine.container_spec import HOME


def compare(scratch: Path, subject: Subject) -> Iterator[Comparison]:
    ours = first_run_seconds(scratch, subject)
    for installer, target in (("uv", 0.3), ("pip", 0.2)):
        plain = dockerfile_figures(subject, installer)
        work = f"empty cache to an import in a container / Dockerfile with {installer}"
        yield Comparison(work, ours, plain.build_seconds + plain.import_seconds, "s", target)


def first_run_seconds(scratch: Path, subject: Subject) -> float:
    """Return the time of `init` and `run`. The home folder is empty too, so it has no bytecode."""
    project, base = Project(scratch / "project", scratch / "cache"), subject.base
    (home := scratch / "home").mkdir()
    start = ("run", "--cpu", "--base", base, "--volume", f"{home}:{HOME}", "--", *subject.importing)
    return project.envbuilder("init", *subject.options).seconds + project.envbuilder(*start).seconds

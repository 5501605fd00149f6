"""`build` of a first image, against a Dockerfile with uv. Set DOCKER_HOST to measure another engine."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Comparison
from benchmarks.plain import dockerfile_figures
from benchmarks.subject import Project, Subject, image_bytes


def compare(scratch: Path, subject: Subject) -> Iterator[Comparison]:
    plain = dockerfile_figures(subject, "uv")
    for store in ("empty", "full"):
        seconds, size = first_image(Project(scratch / store, scratch / "cache"), subject)
        yield Comparison(
            f"first image, {store} store / Dockerfile with uv", seconds, plain.build_seconds, "s", 1
        )
    yield Comparison("its size / that image's", size / 1e9, plain.image_bytes / 1e9, "GB")


def first_image(project: Project, subject: Subject) -> tuple[float, int]:
    """Lock and build with no layer to reuse. Return the seconds that this took, and the image's size."""
    with subject.removing_images():
        seconds, image = subject.build(project)
        return seconds, image_bytes(image)

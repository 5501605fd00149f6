"""Images after the first one: a second project, one more package, and no change. Also Jittor's size."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import ENVBUILDER, IMPORT_TYPER, Comparison, side_by_side
from benchmarks.plain import build_plain, pinned, write_context
from benchmarks.subject import PYTORCH, SECOND_PROJECT, Project, Subject, Workload, disk_bytes, image_bytes

OFFLINE = ("unshare", "--map-current-user", "--net")

# What Jittor's core and operator libraries compile against.
JITTOR_NEEDS = (
    *("python", "gxx", "cuda-version", "cudnn", "cuda-nvcc", "cuda-cudart-dev", "cuda-nvtx-dev"),
    *("cuda-profiler-api", "libcublas-dev", "libcurand-dev", "libcufft-dev", "libcusparse-dev"),
)


def compare(scratch: Path, subject: Subject) -> Iterator[Comparison]:
    with subject.removing_images():
        yield from _later_images(scratch, subject)
    if subject.workload == PYTORCH:
        (folder := scratch / "jittor").mkdir()
        with Subject(Workload(("--framework", "jittor"), "jittor"), folder) as jittor:
            yield _jittor_size(folder, jittor)


def _later_images(scratch: Path, subject: Subject) -> Iterator[Comparison]:
    project, second = (Project(scratch / name, scratch / "cache") for name in ("first", "second"))
    first, image = subject.build(project)
    stored = disk_bytes(project.cache)
    seconds, other = subject.build(second, *SECOND_PROJECT)
    yield Comparison("second project's image / first build", seconds, first, "s", 0.15)
    grown = image_bytes(other, without=image) + disk_bytes(project.cache) - stored
    whole = image_bytes(image) + stored
    yield Comparison("its disk, with the store's / the first's", grown / 1e9, whole / 1e9, "GB", 0.15)

    seconds, _ = subject.build(project, "--with", "einops")
    yield Comparison("rebuild with one more package / first build", seconds, first, "s", 0.1)
    again = ("build", *subject.options, "--base", subject.base, "--with", "einops")
    idle, floor = side_by_side(
        (*OFFLINE, ENVBUILDER, *again),
        (*OFFLINE, *IMPORT_TYPER),
        rounds=11,
        folder=project.folder,
        variables=project.variables,
    )
    work = "build with nothing changed, offline / import typer"
    yield Comparison(work, idle.seconds, floor.seconds, "s", 5)


def _jittor_size(folder: Path, jittor: Subject) -> Comparison:
    write_context(folder / "plain", jittor, pinned(jittor.lock, JITTOR_NEEDS))
    with jittor.removing_images():
        install = image_bytes(build_plain(folder / "plain")[1], without=jittor.base)
    with jittor.removing_images():
        size = image_bytes(jittor.build(Project(folder / "project", folder / "cache"))[1])
    return Comparison("whole Jittor image / plain conda install, no base", size / 1e9, install / 1e9, "GB", 1)

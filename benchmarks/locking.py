"""A warm `lock --upgrade`, against uv alone on the same requirements. It needs the package index."""

from collections.abc import Iterator
from pathlib import Path

from uv import find_uv_bin

from benchmarks.measure import ENVBUILDER, Comparison, side_by_side
from benchmarks.subject import Subject

_PROJECTS = {
    "pinned": "torch==2.4.1 torchvision transformers==4.44.2 datasets accelerate scipy pandas matplotlib",
    "open": "torch torchvision transformers datasets accelerate scipy pandas matplotlib",
}
_DAY = "2024-10-01"


def compare(scratch: Path, _: Subject) -> Iterator[Comparison]:
    variables = {"DOCKER_HOST": f"unix://{scratch}/no-engine"}  # a base image is no part of uv's work
    lock = (
        ENVBUILDER,
        "lock",
        "--upgrade",
        "--from",
        ".",
        "--gpu",
        "A100",
        "--driver",
        "570.86",
        "--as-of",
        _DAY,
    )
    uv = (find_uv_bin(), "pip", "compile", "requirements.txt", "--generate-hashes", "--exclude-newer", _DAY)
    for name, requirements in _PROJECTS.items():
        (folder := scratch / name).mkdir()
        (folder / "requirements.txt").write_text(requirements.replace(" ", "\n"))
        ours, theirs = side_by_side(lock, uv, rounds=5, folder=folder, variables=variables)
        yield Comparison(f"lock, {name} / uv pip compile", ours.seconds, theirs.seconds, "s", at_most=2)
        yield Comparison("  in CPU time", ours.cpu_seconds, theirs.cpu_seconds, "s")

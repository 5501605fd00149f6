"""`inspect` against cuobjdump, and the commands that read large inputs against themselves at a tenth."""

import json
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks import inputs
from benchmarks.measure import ENVBUILDER, BenchmarkError, Comparison, run, side_by_side
from benchmarks.subject import Subject

FLAT = 1.25  # peak memory at ten times the size, against that at the usual size

_TARGET = ("--gpu", "A100", "--driver", "550")


def compare(scratch: Path, _: Subject) -> Iterator[Comparison]:
    yield from _against_cuobjdump(scratch / "conda")
    yield from _tenfold(
        "diagnose, log of {} MB",
        50,
        lambda size: ("diagnose", inputs.training_log(scratch / f"{size}.log", size)),
        lambda answer, _: [finding["cause"] for finding in answer["findings"]] == ["arch-not-in-build"],
    )
    yield from _tenfold(
        "inspect, folder of {} packages",
        40,
        lambda size: ("inspect", inputs.environment(scratch / f"env{size}", size, fatbins=500), *_TARGET),
        lambda answer, size: answer["runs"] and _fatbins(answer) == 500 * size,
    )
    yield from _tenfold(
        "inspect, wheel of {} MB unpacked",
        100,
        lambda size: ("inspect", inputs.wheel(scratch / f"{size}.whl", fatbins=4 * size), *_TARGET),
        lambda answer, size: answer["runs"] and _fatbins(answer) == 4 * size,
    )
    plan = ("plan", "--framework", "pytorch", "--host")
    yield from _tenfold(
        "plan, {} hosts that share a build",
        200,
        lambda size: (*plan, inputs.fleet(scratch / f"united{size}", size, inputs.CURRENT_GPUS)),
        lambda answer, _: answer["ok"] and answer["archs"] == [sm for _, _, sm in inputs.CURRENT_GPUS],
    )
    mixed = inputs.CURRENT_GPUS + inputs.ODD_GPUS
    yield from _tenfold(
        "plan, {} hosts that must be divided",
        200,
        lambda size: (*plan, inputs.fleet(scratch / f"divided{size}", size, mixed)),
        _is_divided,
    )


def _against_cuobjdump(prefix: Path) -> Iterator[Comparison]:
    if not shutil.which("micromamba"):
        raise BenchmarkError("cuDNN and cuobjdump are fetched with micromamba, which is not on the PATH.")
    packages = ("cudnn=8.9.7", "cuda-cuobjdump=12.9")
    run(("micromamba", "create", "-qy", "-c", "conda-forge", "--no-deps", *packages, "-p", prefix))
    libraries = sorted(prefix.glob("lib/libcudnn_*.so.8.9.7"))
    one_by_one = 'for library; do "$0" -lelf -lptx "$library" || exit; done'  # it takes one file
    ours, theirs = side_by_side(
        (ENVBUILDER, "inspect", prefix / "lib", *_TARGET, "--json"),
        ("sh", "-c", one_by_one, prefix / "bin/cuobjdump", *libraries),
        rounds=7,
    )
    found = json.loads(ours.output)["libraries"]
    code = {(sm.replace(".", ""), kind) for one in found for kind in ("sass", "ptx") for sm in one[kind]}
    listed = re.findall(r"sm_(\w+)\.(sass|ptx)$", theirs.output.replace(".cubin", ".sass"), re.MULTILINE)
    if not code or code != set(listed) or [one["path"] for one in found] != list(map(str, libraries)):
        raise BenchmarkError(f"inspect found {sorted(code)}, and cuobjdump {sorted(set(listed))}.")
    yield Comparison("inspect of cuDNN 8.9.7 / cuobjdump", ours.seconds, theirs.seconds, "s", at_most=0.1)
    yield Comparison("  peak memory / 200 MB", ours.peak_bytes / 1e6, 200, "MB", at_most=1)


def _tenfold(
    work: str,
    usual: int,
    arguments_for: Callable[[int], Sequence[str | Path]],
    is_right: Callable[[Any, int], bool],
) -> Iterator[Comparison]:
    sizes = (10 * usual, usual)
    commands = [(ENVBUILDER, *arguments_for(size), "--json") for size in sizes]
    large, small = runs = side_by_side(*commands, rounds=3, statuses=(0, 1))
    for size, one in zip(sizes, runs, strict=True):
        if not (one.output and is_right(json.loads(one.output), size)):
            raise BenchmarkError(f"{work.format(size)} gave a wrong answer:\n{one.output[:3000]}")
    yield Comparison(f"{work.format(sizes[0])} / {usual}", large.seconds, small.seconds, "s", at_most=10)
    yield Comparison("  peak memory", large.peak_bytes / 1e6, small.peak_bytes / 1e6, "MB", at_most=FLAT)


def _fatbins(answer: Any) -> int:
    return sum(group["count"] for library in answer["libraries"] for group in library["fatbins"])


def _is_divided(answer: Any, size: int) -> bool:
    groups = answer.get("groups", ())
    placed = sorted(host for group in groups for host in group["hosts"])
    return placed == sorted(f"node{n}" for n in range(size)) and sum(group["ok"] for group in groups) == 2

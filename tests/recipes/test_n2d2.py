import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.recipes.trials import build_and_check, plan, versions

MAKE = Path(__file__).parents[2] / "recipes/n2d2/make.sh"


def test_a_titan_x_on_driver_390_is_refused_with_the_lowest_driver_that_works():
    refusal = plan("n2d2", "GTX TITAN X", "390.116")
    assert refusal.findings[0].cause == "driver-too-old"
    assert str(refusal.min_driver) == "450.80.02"

    chosen = plan("n2d2", "GTX TITAN X", "450.80.02")
    assert versions(chosen) == ("1.0.0", "11.8", "8.9.7")
    assert list(map(str, chosen.stack.archs)) == ["5.2"]


@pytest.mark.parametrize(("gpu", "driver"), [("K80", "470"), ("RTX 5090", "580")])
def test_no_driver_helps_a_gpu_that_cudnn_8_9_or_cuda_11_lacks(gpu, driver):
    assert plan("n2d2", gpu, driver).min_driver is None


def test_the_compile_takes_the_jobs_that_envbuilder_counted(tmp_path):
    for tool in ("ninja", "install"):
        (tmp_path / tool).write_text('#!/bin/sh\necho "$@"\n')
        (tmp_path / tool).chmod(0o755)
    result = subprocess.run(
        ["sh", MAKE, "-j", "64"],
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}", "ENVBUILDER_PREFIX": str(tmp_path), "MAX_JOBS": "3"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert result.stdout.startswith("-j 3 ")


@pytest.mark.slow
def test_it_builds_for_a_titan_x_alone_and_trains(envbuilder):
    target = ("--gpu", "GTX TITAN X", "--driver", "450.80.02")
    assert "loss fell" in build_and_check(envbuilder, "n2d2", *target[1::2])
    image = json.loads(envbuilder("build", "--locked", "--json").stdout)["image"]
    libraries = json.loads(envbuilder("inspect", image, *target, "--json").stdout)["libraries"]
    (module,) = [library for library in libraries if "N2D2" in library["path"]]
    assert (module["sass"], module["ptx"]) == (["5.2"], [])

"""The script that enters an environment."""

import os
import subprocess

import pytest

from envbuilder.environment.render.dockerfile import render_enter
from envbuilder.planning.constraints import Constraints
from envbuilder.planning.planner import make_plan
from envbuilder.planning.recipes import find_recipe


@pytest.mark.parametrize(
    ("nvcc", "device", "own", "is_set"),
    [
        (True, "cpu", "", True),
        (True, "cpu", "7.0", True),
        (True, "gpu", "", False),
        (False, "cpu", "", False),
    ],
)
def test_without_a_gpu_a_compile_is_told_the_locked_architectures(tmp_path, nvcc, device, own, is_set):
    stack, name = make_plan(find_recipe("pytorch"), (), Constraints(nvcc=nvcc)).stack, "TORCH_CUDA_ARCH_LIST"
    (tmp_path / "enter").write_text(render_enter(stack, "/opt/env", exported={}))
    variables = {"PATH": os.environ["PATH"], "ENVBUILDER_DEVICE": device} | ({name: own} if own else {})
    shown = subprocess.run(["sh", tmp_path / "enter", "printenv", name], env=variables, capture_output=True)
    assert shown.stdout.decode().strip() == ((own or stack.build_env[name]) if is_set else "")

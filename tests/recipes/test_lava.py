import json
import shutil
import subprocess
import sys
from pathlib import Path
from select import select

import pytest

from envbuilder.core.paths import shipped
from tests.recipes.trials import build_and_check, plan, requirements

HOLD_LOCK = """
import sys
from build_lock import FileBaton
baton = FileBaton(sys.argv[1])
print("asking", flush=True)
print("holding" if baton.try_acquire() else "declined", flush=True)
input()
baton.release()
input()
"""

# Through Lava-DL's own loader, which refuses unless it believes that there is a GPU.
COMPILE_CONV = """
import torch
from lava.lib.dl.slayer.utils.filter.conv import Accelerated
torch.cuda.is_available = lambda: True
assert Accelerated.conv.bwd
"""

FORCED_ARCHS_ON_HOPPER = """
import torch
torch.cuda.is_available, torch.cuda.get_device_capability = lambda: True, lambda _: (9, 0)
from lava.lib.dl.slayer import jitconfig
print(jitconfig.TORCH_CUDA_ARCH_LIST)
"""


def test_a_titan_xp_on_driver_470_gets_a_cuda_11_compiler():
    for spec in ("lava-dl", "lava-dl==0.4.0"):
        stack = plan(spec, "Titan Xp", "470").stack
        assert (str(stack.cuda), str(stack.nvcc), str(stack.gcc)) == ("11.7", "11.8", "11")
    assert "torch==1.13.1" in requirements(plan("lava-dl==0.4.0", "Titan Xp", "470"))


def test_hopper_gets_a_torch_with_code_for_it():
    assert "torch==2.3.1" in requirements(plan("lava-dl", "H100", "550"))
    assert "torch==2.0.0+cu118" in requirements(plan("lava-dl==0.5.0", "H100", "550"))
    assert str(plan("lava-dl==0.4.0", "H100", "550").nearest_version) == "0.5.0"


@pytest.mark.parametrize("gpu", ["RTX 5090", "B200"])
def test_only_blackwell_gets_a_torch_that_lava_does_not_declare(gpu):
    chosen = plan("lava-dl", gpu, "580.65")
    assert {"torch==2.9.1", "torchaudio==2.9.1"} <= set(requirements(chosen))
    assert "build-caveat" in {finding.cause for finding in chosen.findings}
    assert "torch==2.3.1" in requirements(plan("lava-dl", "H100", "580.65"))
    assert str(plan("lava-dl==0.5.0", gpu, "580.65").nearest_version) == "0.6.0"


@pytest.mark.slow
def test_the_build_for_blackwell_trains(envbuilder):
    assert "loss fell" in build_and_check(envbuilder, "lava-dl", "RTX 5090", "580.65")


@pytest.mark.parametrize("is_killed", [True, False], ids=["killed", "released"])
def test_the_build_lock_passes_to_the_next_in_line(tmp_path, is_killed):
    def ask():
        process = subprocess.Popen(
            [sys.executable, "-B", "-c", HOLD_LOCK, tmp_path / "lock"],
            cwd=shipped("recipes") / "lava-dl",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        assert process.stdout.readline() == b"asking\n"
        return process

    with ask() as first:
        assert first.stdout.readline() == b"holding\n"
        with ask() as second:
            try:
                assert not select([second.stdout], [], [], 0.3)[0]
                if is_killed:
                    first.kill()
                else:
                    first.stdin.write(b"\n")
                assert select([second.stdout], [], [], 60)[0]
                assert second.stdout.readline() == b"holding\n"
            finally:
                first.kill()
                second.kill()


@pytest.mark.slow
def test_it_builds_for_a_titan_xp_and_outlives_a_killed_compile(envbuilder, tmp_path):
    assert "loss fell" in build_and_check(envbuilder, "lava-dl==0.4.0", "Titan Xp", "470")

    def python(*arguments):
        cache = f"TORCH_EXTENSIONS_DIR={tmp_path / 'extensions'}"
        result = envbuilder("run", "--cpu", "--network", "none", "--env", cache, "--", "python", *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    script = shutil.copy(Path(__file__).with_name("lava_killed_compile.py"), tmp_path)
    original, installed = python(script).splitlines()
    assert original.startswith("original: hung at")
    assert "file_baton.py" in original and "in backward" in original
    assert installed == "installed: exit status 0, built True"

    assert python("-c", FORCED_ARCHS_ON_HOPPER).strip() == "None"

    python("-c", COMPILE_CONV)
    (library,) = json.loads(envbuilder("inspect", "extensions/conv/conv.so", "--json").stdout)["libraries"]
    assert (library["sass"], library["ptx"]) == (["6.1"], [])

"""The PTX kernel, executed on the CPU by the `ptoxide` crate. The stand-in driver only imitates it."""

import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

import pytest

from envbuilder.core.files import write_atomically
from envbuilder.core.paths import cache_dir
from envbuilder.probe import kernel
from envbuilder.probe.faults import Fault

CRATE = Path(__file__).with_name("ptx_runner")

pytestmark = pytest.mark.xdist_group("ptx")


@pytest.fixture(scope="module")
def execute(tmp_path_factory):
    sources = (CRATE / "Cargo.toml").read_bytes() + (CRATE / "src/main.rs").read_bytes()
    runner = cache_dir() / "tests" / f"ptx-runner-{sha256(sources).hexdigest()[:12]}"
    if not runner.exists():
        if not shutil.which("cargo"):
            pytest.skip("building the PTX interpreter takes cargo")
        folder = shutil.copytree(CRATE, tmp_path_factory.mktemp("cargo") / "crate")
        subprocess.run(["cargo", "build", "--quiet", "--target-dir=target"], cwd=folder, check=True)
        write_atomically(runner, (folder / "target/debug/ptx-runner").read_bytes(), executable=True)

    def execute(ptx):
        words = [ptx, kernel.NAME, kernel.BLOCKS, kernel.THREADS, kernel.SCALE, *kernel.INPUT]
        done = subprocess.run([runner, *map(str, words)], capture_output=True, text=True, check=True)
        kernel.check_result("The result", list(map(float, done.stdout.split())))

    return execute


def test_the_kernel_gives_the_numbers_that_the_probe_expects(execute):
    execute(kernel.PTX)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("%value, %factor, %shift;", "%value, %shift, %factor;"),
        ("%offset, %i, 4;", "%offset, %i, 2;"),
        ("%block, %width, %thread;", "%thread, %width, %block;"),
    ],
)
def test_a_planted_bug_gives_wrong_numbers(execute, right, wrong):
    with pytest.raises(Fault, match="is wrong in"):
        execute(kernel.PTX.replace(right, wrong))


def test_a_missing_bounds_check_writes_out_of_range(execute):
    with pytest.raises(subprocess.CalledProcessError) as crash:
        execute(kernel.PTX.replace("@%beyond bra DONE;", ""))
    assert "out of range" in crash.value.stderr

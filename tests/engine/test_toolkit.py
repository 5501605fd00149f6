"""detect, smoke and run through the toolkit's `jit-cdi` mode: the real one where it is on PATH, and ours.

Both must pass the same tests, which keeps the stand-in true.
"""

import json
import os

import pytest

from envbuilder.engine.gpus import has_current_cdi_spec
from envbuilder.host.detect import detect_host
from tests.engines import cdi_engine, dockerd
from tests.standins.runtime import LIBRARIES, Machine, uuid
from tests.standins.toolkit import RealToolkit

pytestmark = pytest.mark.integration

GPUS = ("8.6", "9.0")
LOOK = f"echo $NVIDIA_VISIBLE_DEVICES $NVIDIA_CTK_LIBCUDA_DIR /dev/nvidia*; ls {LIBRARIES} | grep libcuda"
SEEN = {"void", LIBRARIES, "libcuda.so", "libcuda.so.1", "libcuda.so.550.54.14"} | {
    f"/dev/nvidia{name}" for name in ("1", "ctl", "-uvm", "-uvm-tools")
}


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("jit")).install().configure(gpus=GPUS, mode="jit-cdi")


@pytest.fixture(scope="module")
def real(stand_in, tmp_path_factory):
    return RealToolkit(tmp_path_factory.mktemp("real"), stand_in.driver_root())


@pytest.fixture(scope="module", params=["stand_in", "real"])
def jit_engine(request, engine, image, lock):
    runtime = request.getfixturevalue(request.param).runtime
    with dockerd(runtimes={"nvidia": {"path": str(runtime)}}) as own, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", engine.address)
        own.copy_image(image)
        own.copy_image(lock.base.image)
        patch.undo()
        yield own


@pytest.fixture
def host(machine):
    return machine.configure(gpus=GPUS)


@pytest.fixture
def by_runtime(jit_engine, host, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", jit_engine.address)


def check_the_three_commands(envbuilder, image, method):
    assert json.loads(envbuilder("detect", "--json").stdout)["engine"]["gpu_methods"][0] == method
    report = json.loads(envbuilder("smoke", *filter(None, [image]), "--json").stdout)
    assert (report["verdict"], report["findings"]) == ("pass", [])
    assert [gpu["uuid"] for gpu in report["gpus"]] == [uuid(0), uuid(1)]
    assert {"health", "driver"} < {stage["name"] for stage in report["stages"] if stage["status"] == "pass"}
    named = ("--image", image) if image else ()
    result = envbuilder("run", *named, "--network=none", "--devices", 1, "sh", "-c", LOOK, input="")
    assert set(result.stdout.split()) == SEEN, result.stderr


def test_by_runtime(envbuilder, by_runtime, either_kind):
    check_the_three_commands(envbuilder, either_kind, "runtime")


def test_requirements_and_capabilities_are_ignored(envbuilder, by_runtime, image):
    variables = ["-e", "NVIDIA_REQUIRE_CUDA=cuda>=99.0", "-e", "NVIDIA_DRIVER_CAPABILITIES=utility"]
    result = envbuilder("run", "--image", image, "--devices", 1, *variables, "sh", "-c", LOOK, input="")
    assert set(result.stdout.split()) == SEEN, result.stderr


def test_a_gpu_that_the_toolkit_does_not_know_blocks(envbuilder, by_runtime, host, image):
    host.configure(gpus=(*GPUS, "6.1"))
    result = envbuilder("smoke", image, "--json")
    assert (result.returncode, json.loads(result.stdout)["verdict"]) == (3, "blocked")
    assert "failed to get device handle from UUID" in result.stdout


def test_by_the_real_cdi_spec(envbuilder, real, host, image, lock, either_kind, monkeypatch, tmp_path):
    with cdi_engine("docker", tmp_path / "cdi") as (engine, specs):
        engine.copy_image(image if either_kind else lock.base.image)
        monkeypatch.setenv("DOCKER_HOST", engine.address)
        real.write_cdi_spec(specs / "nvidia.yaml")
        assert has_current_cdi_spec(detect_host(), [os.fspath(specs)])
        check_the_three_commands(envbuilder, either_kind, "cdi")

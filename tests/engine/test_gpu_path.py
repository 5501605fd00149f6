"""Smoke and run with GPUs, in an image and in a managed environment.

The engine is real, and NVIDIA's runtime and driver are stand-ins.
"""

import json
import os
import signal

import pytest

from tests.engines import wait_for
from tests.standins.runtime import uuid

pytestmark = pytest.mark.integration

DEVICE_FILES = ("sh", "-c", "echo $ENVBUILDER_DEVICE $NVIDIA_VISIBLE_DEVICES /dev/nvidia[0-9]")


@pytest.fixture
def smoke(envbuilder, either_kind, machine):
    def run(*options):
        result = envbuilder("smoke", *filter(None, [either_kind]), "--json", *options)
        return result.returncode, json.loads(result.stdout)

    return run


def stopped_at(report):
    return next(stage["name"] for stage in report["stages"] if stage["status"] == report["verdict"])


def test_a_sound_machine_passes_on_every_gpu(smoke, machine):
    machine.configure(gpus=("8.6", "6.1"))
    status, report = smoke()
    assert (status, report["verdict"], report["findings"]) == (0, "pass", [])
    assert [gpu["compute_capability"] for gpu in report["gpus"]] == ["8.6", "6.1"]


@pytest.mark.parametrize(
    ("settings", "verdict", "cause"),
    [
        ({"fault": "cuLaunchKernel=wrong"}, "fail", "wrong-numbers"),
        ({"driver": "470.256.02", "cuda": "11.4"}, "fail", "driver-too-old"),  # the runtime's error 35
        ({"fault": "cuInit=100"}, "blocked", "gpu-unavailable"),
        ({"fault": "cuModuleLoadData=209"}, "fail", "arch-not-in-build"),
        ({"fault": "cuModuleLoadData=222"}, "fail", "driver-too-old"),
        ({"fault": "cuInit=803"}, "fail", "driver-library-mismatch"),
        ({"fault": "cuInit=804"}, "fail", "driver-library-mismatch"),
        ({"fault": "cuLaunchKernel=abort"}, "fail", "stage-failed"),
        ({"refusal": "nvml error: driver/library version mismatch"}, "blocked", "driver-library-mismatch"),
    ],
    ids=lambda value: next(iter(value.values())) if isinstance(value, dict) else "",
)
def test_a_fault_gets_its_cause_and_a_fix(smoke, machine, settings, verdict, cause):
    machine.configure(**settings)
    status, report = smoke()
    assert (report["verdict"], report["findings"][0]["cause"]) == (verdict, cause)
    assert report["findings"][0]["fix"]
    assert status == {"fail": 1, "blocked": 3}[verdict]


def test_a_cudnn_that_will_not_initialise(envbuilder, machine, engine, image):
    container = engine.client.containers.create(image, environment={"STANDIN_FAULT": "cudnnCreate=1"})
    broken = container.commit()
    container.remove()
    result = envbuilder("smoke", broken.id, "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"]) == (1, "fail")
    assert "cudnnCreate" in json.dumps(report["findings"])


def test_a_hang_is_stopped_and_shown_with_its_stack(smoke, machine):
    machine.configure(fault="cuLaunchKernel=hang")
    status, report = smoke("--idle-limit", 2)
    assert (status, report["verdict"], stopped_at(report)) == (1, "hang", "driver")
    assert any("kernel.py" in line for line in report["findings"][0]["evidence"])


def test_a_stage_that_is_only_slow_passes(smoke, machine):
    machine.configure(fault="cuLaunchKernel=slow")
    status, report = smoke("--idle-limit", 2)
    assert (status, report["verdict"]) == (0, "pass")
    assert max(stage["seconds"] for stage in report["stages"]) > 2


def test_smoke_has_no_network_and_ctrl_c_leaves_no_container(spawn, image, engine, machine):
    machine.configure(fault="cuLaunchKernel=hang")
    process = spawn("smoke", image)
    running = wait_for(engine.client.api.containers, "the container")
    settings = engine.client.api.inspect_container(running[0])["HostConfig"]
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert (settings["NetworkMode"], settings["Runtime"]) == ("none", "nvidia")
    assert [mount["Type"] for mount in settings["Mounts"]] == ["volume"]


def test_run_gets_only_the_chosen_gpus_named_by_uuid(envbuilder, machine, either_kind):
    machine.configure(gpus=("8.6", "6.1", "9.0"))
    result = envbuilder("run", *DEVICE_FILES, env={"CUDA_VISIBLE_DEVICES": "2,1"}, input="")
    assert result.stdout.split() == ["gpu", f"{uuid(2)},{uuid(1)}", "/dev/nvidia1", "/dev/nvidia2"]


def test_run_does_not_fall_back_to_the_cpu_unasked(envbuilder, machine, either_kind):
    machine.configure(refusal="initialization error: driver error: failed to process request")
    refused = envbuilder("run", *DEVICE_FILES, input="")
    assert (refused.returncode, refused.stdout) == (125, "")
    assert "failed to process request" in refused.stderr
    assert envbuilder("run", "--cpu", *DEVICE_FILES, input="").stdout.split()[0] == "cpu"


def test_a_broken_runtime_gives_way_to_a_device_request(smoke, machine, monkeypatch):
    monkeypatch.setenv("PATH", str(machine.hook.parent), prepend=os.pathsep)
    away = machine.runtime.rename(machine.runtime.with_name("away"))
    try:
        status, report = smoke()
    finally:
        away.rename(machine.runtime)
    assert (status, report["verdict"]) == (0, "pass")


def test_an_engine_without_the_toolkit_is_blocked(envbuilder, small_image, machine, monkeypatch):
    monkeypatch.delenv("DOCKER_HOST")
    result = envbuilder("smoke", small_image, "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["findings"][0]["cause"]) == (3, "container-runtime-missing")


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, ""),
        ({"NVIDIA_VISIBLE_DEVICES": "none"}, "libcuda.so.1 nvidia-smi"),
        ({"NVIDIA_VISIBLE_DEVICES": "0", "NVIDIA_DRIVER_CAPABILITIES": "utility"}, "nvidia0 nvidia-smi"),
        ({"CUDA_VERSION": "12.6.1"}, "unsatisfied condition: cuda>=12.6"),
        (
            {"NVIDIA_VISIBLE_DEVICES": "all", "NVIDIA_REQUIRE_CUDA": "cuda>=13.0 brand=tesla,driver>=550"},
            "unsatisfied",
        ),
    ],
)
def test_the_stand_in_runtime_is_as_strict_as_the_real_one(engine, image, machine, variables, expected):
    look = "ls /dev/nvidia0; /sbin/ldconfig -p | grep -o 'libcuda.so.1 '; command -v nvidia-smi; true"
    container = engine.client.containers.create(
        image, ["sh", "-c", look], runtime="nvidia", environment=variables
    )
    try:
        container.start()
        container.wait()
        assert " ".join(map(os.path.basename, container.logs(stderr=False).decode().split())) == expected
    except OSError as refusal:
        assert expected.startswith("unsatisfied") and expected in str(refusal)
    finally:
        container.remove(force=True)


def test_run_passes_capabilities_and_limits(envbuilder, machine, either_kind):
    options = ["--driver-capability", "video,graphics", "--ulimit", "nofile=100:200"]
    script = "echo $NVIDIA_DRIVER_CAPABILITIES; ulimit -Sn; ulimit -Hn"
    result = envbuilder("run", *options, "sh", "-c", script, input="")
    assert result.stdout.split() == ["compute,utility,video,graphics", "100", "200"]

"""Remote engines, and those that pass GPUs by CDI."""

import json
import os
import shutil
from pathlib import Path

import pytest

from envbuilder.model.request import Request
from envbuilder.resolve.remote_host import detect_remote
from envbuilder.resolve.targets import resolve_targets
from tests.engines import cdi_engine
from tests.standins.runtime import LIBRARIES, uuid

pytestmark = pytest.mark.integration


@pytest.fixture
def remote(on_engine, toolkit, tmp_path, monkeypatch):
    """An ssh that runs its command here, against the second engine. Only that side has GPUs."""
    ssh = tmp_path / "programs/ssh"
    ssh.parent.mkdir()
    login = 'while [ "$1" != ssh://me@gpu-box.invalid ]; do shift; done; shift'
    ssh.write_text(f'#!/bin/sh\n{login}\nDOCKER_HOST={on_engine.address} exec "$@"\n')
    ssh.chmod(0o755)
    monkeypatch.setenv("PATH", str(ssh.parent), prepend=os.pathsep)
    monkeypatch.setenv("DOCKER_HOST", "ssh://me@gpu-box.invalid")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    return toolkit.configure(gpus=("6.1", "9.0"), driver="535.104.05", cuda="12.2")


def test_the_gpus_that_count_are_the_remote_ones(envbuilder, remote, image):
    script = "cat; echo $PWD $NVIDIA_VISIBLE_DEVICES /dev/nvidia[0-9]"
    result = envbuilder("run", "--image", image, "--devices", 1, "sh", "-c", script, input="piped\n")
    assert result.stdout.split() == ["piped", "/home/envbuilder", uuid(1), "/dev/nvidia1"]
    assert "does not see the project's folder" in result.stderr


def test_a_remote_engine_gets_no_managed_environment(envbuilder, remote, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "fixtures/jittor.lock", tmp_path / "envbuilder.lock")
    result = envbuilder("run", "true", input="")
    assert result.returncode == 125 and "The engine is remote, so it needs an image" in result.stderr


def test_a_remote_engine_is_the_target_of_a_plan(remote):
    (target,) = resolve_targets(Request())
    assert (str(target.driver.version), [str(gpu.sm) for gpu in target.gpus]) == (
        "535.104.05",
        ["6.1", "9.0"],
    )


def test_a_remote_toolkit_that_fails_is_not_taken_for_no_gpu(envbuilder, remote, image):
    remote.configure(refusal="mount error: failed to add device rules: operation not permitted")
    result = envbuilder("run", "--image", image, "echo", "ran", input="")
    assert (result.returncode, result.stdout) == (125, "")
    assert "failed to add device rules" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["podman", "docker"])
def test_gpus_are_passed_by_cdi(envbuilder, image, machine, monkeypatch, tmp_path, name):
    machine.configure(gpus=("8.6", "6.1"))
    with cdi_engine(name, tmp_path / "cdi") as (engine, specs):
        engine.copy_image(image)
        monkeypatch.setenv("DOCKER_HOST", engine.address)

        def why_blocked():
            report = json.loads(envbuilder("smoke", image, "--json").stdout)
            assert report.get("verdict") == "blocked", report["findings"]
            return report["findings"][0]["cause"]

        assert why_blocked() == "container-runtime-missing"
        assert detect_remote.__wrapped__().gpus == ()
        stale = machine.cdi_spec(by_uuid=True)
        stale["containerEdits"]["mounts"][0]["hostPath"] = f"{LIBRARIES}/libcuda.so.535.104.05"
        (specs / "nvidia.json").write_text(json.dumps(stale))
        assert why_blocked() == "driver-library-mismatch"
        for by_uuid in (True, False):
            (specs / "nvidia.json").write_text(json.dumps(machine.cdi_spec(by_uuid=by_uuid)))
            script = "cat; echo $PWD /dev/nvidia[0-9]; echo apart >&2; exit 9"
            result = envbuilder("run", "--network=none", "--devices", 1, "sh", "-c", script, input="piped\n")
            assert (result.returncode, result.stderr) == (9, "apart\n")
            assert result.stdout.split() == ["piped", str(tmp_path), "/dev/nvidia1"]
        assert json.loads(envbuilder("smoke", "--json").stdout)["verdict"] == "pass"
        assert engine.containers() == []

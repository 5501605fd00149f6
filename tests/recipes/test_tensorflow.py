import os
import subprocess
import sys
from pathlib import Path

import pytest

from envbuilder.core.paths import shipped
from envbuilder.model import layout
from envbuilder.planning.builds import builds_of
from envbuilder.planning.recipes import find_recipe
from tests.recipes.trials import build_and_check, plan, requirements, versions


@pytest.mark.parametrize(
    ("version", "cuda", "package"),
    [
        ("1.13.1", "10.0", "tensorflow-gpu"),
        ("1.15.4", "10.0", "tensorflow-gpu"),
        ("2.0.0", "10.0", "tensorflow-gpu"),
        ("2.1.0", "10.1", "tensorflow"),
        ("2.3.4", "10.1", "tensorflow"),
        ("2.15.0", "12.2", "tensorflow"),
    ],
)
def test_an_old_release_gets_its_own_toolkit_and_its_gpu_package(version, cuda, package):
    chosen = plan(f"tensorflow=={version}", "T4", "570.86")
    assert (str(chosen.stack.cuda), chosen.findings) == (cuda, ())
    assert f"{package}=={version}" in requirements(chosen)


def test_cuda_10_is_refused_on_ampere_although_the_wheel_holds_ptx():
    assert str(plan("tensorflow==1.15.5", "A100", "570.86").nearest_version) == "2.4.4"


def test_the_first_release_for_cuda_11_runs_on_a_v100():
    chosen = plan("tensorflow==2.4.0", "V100", "550")
    assert versions(chosen) == ("2.4.0", "11.0", "8.0.5") and not chosen.findings


def test_it_is_refused_on_an_h100_with_the_last_patch_of_the_nearest_series():
    assert str(plan("tensorflow==2.4.0", "H100", "550").nearest_version) == "2.12.1"


@pytest.mark.parametrize(("gpu", "cudnn"), [("GTX 1080", "9.10.2"), ("V100", "9.10.2"), ("T4", "9.28.1")])
def test_cudnn_is_held_back_for_old_gpus_alone(gpu, cudnn):
    assert f"nvidia-cudnn-cu12=={cudnn}.*" in requirements(plan("tensorflow", gpu, "580"))


@pytest.mark.parametrize(
    ("gpu", "driver", "version"),
    [("GTX 970", "580", "2.16.2"), ("V100", "470", "2.14.1"), ("K80", "470", "2.14.1")],
)
def test_older_hosts_get_the_last_release_that_serves_them(gpu, driver, version):
    assert plan("tensorflow", gpu, driver).stack.version == version


@pytest.mark.parametrize("spec", ["tensorflow", "tensorflow==2.20.0", "tensorflow==2.21.0"])
def test_sm_12_is_refused_because_its_ptx_is_invalid_there(spec):
    refusal = plan(spec, "RTX 5090", "580.95.05")
    assert (refusal.nearest_version, refusal.min_driver) == (None, None)
    assert [finding.cause for finding in refusal.findings] == ["arch-not-in-build"]
    assert "CUDA_ERROR_INVALID_PTX" in refusal.findings[0].message
    assert "compiled for SM 12.0" in refusal.findings[0].fix


def test_a_b200_is_served_with_a_warning_of_ptx_jit():
    assert [finding.cause for finding in plan("tensorflow", "B200", "570.86.10").findings] == ["ptx-jit"]


@pytest.mark.parametrize("version", ["2.20.0", "2.21.0", "2.22.0", "2.22.1"])
def test_numpy_is_held_below_the_release_that_breaks_the_import(version):
    assert "numpy<2.6" in requirements(plan(f"tensorflow=={version}", "A100", "570"))


def test_every_build_from_cuda_11_on_brings_a_ptxas():
    for build in builds_of(find_recipe("tensorflow")):
        has_ptxas = any("nvcc" in spec or "[and-cuda]" in spec for spec in build.spec.pip)
        assert has_ptxas == (build.cuda.major >= 11), str(build)


def test_the_wheels_end_up_where_the_library_path_and_xla_look(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    (packages,) = tmp_path.glob("lib/python3*/site-packages")
    places = {
        "cudnn/lib/libcudnn.so.9": Path(layout.GPU_LIBRARIES, "libcudnn.so.9"),
        "cuda_nvcc/bin/ptxas": Path(layout.CUDA_HOME, "bin/ptxas"),
        "cuda_nvcc/nvvm/libdevice/libdevice.10.bc": Path(layout.CUDA_HOME, "nvvm/libdevice/libdevice.10.bc"),
    }
    for name in places:
        (packages / "nvidia" / name).parent.mkdir(parents=True)
        (packages / "nvidia" / name).write_text(name)
    script = shipped("recipes") / "tensorflow/finish.sh"
    subprocess.run(["sh", "-eu", script], env={**os.environ, "ENVBUILDER_PREFIX": tmp_path}, check=True)
    assert [(tmp_path / place).read_text() for place in places.values()] == list(places)


@pytest.mark.slow
def test_it_builds_for_a_gtx_1080_and_trains(envbuilder):
    assert "loss fell" in build_and_check(envbuilder, "tensorflow", "GTX 1080", "580")
    # On a GPU, TensorFlow opens these by name.
    names = ["cudart.so.12", "cublas.so.12", "cudnn.so.9", "cufft.so.11", "cusolver.so.11", "cusparse.so.12"]
    script = f"import ctypes; [ctypes.CDLL('lib' + name) for name in {names}]"
    loading = envbuilder("run", "--cpu", "--", "python", "-c", script)
    assert loading.returncode == 0, loading.stderr


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.15.4", "2.3.4"])
def test_a_release_for_cuda_10_trains(envbuilder, version):
    assert "loss fell" in build_and_check(envbuilder, f"tensorflow=={version}", "T4", "570")

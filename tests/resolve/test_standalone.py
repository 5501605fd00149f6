"""Locks of packages that use CUDA by themselves, from an index and a channel on loopback."""

import pytest

from envbuilder import api
from envbuilder.core.errors import InputError
from envbuilder.smoke.configure import locked_config
from tests.resolve.test_extensions import publish_sdist

pytestmark = pytest.mark.integration

LIBRARIES = ("cuda-cudart", "cuda-nvrtc", "libcublas", "libcufft", "libcurand")


@pytest.fixture
def world(world):
    for name in (
        *LIBRARIES,
        "cuda-cudart-dev",
        "libcublas-dev",
        "cuda-nvcc",
        "ninja",
        "binutils",
    ):
        world.publish_conda(name, "12.9.1")
    for version in ("8.9.7", "9.10.2"):
        world.publish_conda("cudnn", version)
    for version, day in (("4.4.0", "2024-09-09"), ("4.5.0", "2024-10-22"), ("4.7.0", "2026-02-03")):
        world.publish("ctranslate2", version, day)
    world.publish("faster_whisper", "1.1.0", requires=["ctranslate2", "onnxruntime"])
    for name in ("onnxruntime", "onnxruntime_gpu"):
        world.publish(name, "1.22.0")
    for name in ("setuptools", "wheel", "nvidia_cublas_cu12", "nvidia_nvml_dev_cu12"):
        world.publish(name, "12.9.1")
    return world


def libraries(world):
    return {p.name: p.version for p in world.locked.conda if p.name.startswith(("cud", "libcu"))}


def test_an_indirect_package_gets_only_the_libraries_of_its_release_and_its_check(world):
    world.require("faster-whisper")
    assert world.lock()["ctranslate2"] == "4.7.0"
    assert libraries(world) == {"libcublas": "12.9.1"}
    config = locked_config(world.locked, "/opt/env")
    assert (config.libraries, list(config.scripts)) == (["cublas"], ["ctranslate2"])
    world.lock(with_="ctranslate2==4.4.0")
    assert libraries(world) == {"libcublas": "12.9.1", "cudnn": "8.9.7"}


def test_a_release_whose_cudnn_ends_before_the_gpu_moves_on(world):
    world.require("faster-whisper")
    assert world.lock(as_of="2024-10-01", gpu="12.0", driver="580")["ctranslate2"] == "4.5.0"
    assert libraries(world)["cudnn"] == "9.10.2"


def test_beside_a_later_cuda_it_gets_the_wheels_of_its_own(world):
    world.write_recipe(cuda="13.0")
    world.require("frame", "faster-whisper")
    assert "nvidia-cublas-cu12" in world.lock(driver="580")
    assert not libraries(world) and not world.evidence("gpu-package-mismatch")


def test_a_framework_s_wheel_of_a_library_is_used(world):
    world.write_recipe(cuda="12.9", pip=["frame=={version}", "nvidia-cublas-cu12"])
    world.require("frame", "onnxruntime-gpu")
    world.lock()
    assert libraries(world).keys() == {*LIBRARIES, "cudnn"} - {"libcublas"}


def test_the_cpu_package_never_overwrites_the_gpu_package(world):
    world.require("onnxruntime-gpu")
    api.init(**world.options())
    world.lock()
    world.publish("needs_onnx", "1.0", requires=["onnxruntime"])
    assert api.add("needs-onnx").ok
    assert {"needs-onnx", "onnxruntime-gpu"} == world.lock().keys()


@pytest.mark.parametrize(("version", "switch"), [("0.2.56", "LLAMA_CUBLAS"), ("0.3.16", "GGML_CUDA")])
def test_an_indirect_sdist_is_built_with_the_switch_of_its_release(world, version, switch):
    publish_sdist(world, "llama-cpp-python", version, setup_py="")
    world.publish("chat", "1.0", requires=["llama-cpp-python"])
    world.write_recipe(cuda="12.9")
    world.require("frame", "chat")
    world.lock()
    (variables,) = (p.build_env for p in world.locked.project.packages if not p.is_wheel)
    assert {f"-D{switch}=ON", "-DCMAKE_CUDA_ARCHITECTURES=86"} <= set(variables["CMAKE_ARGS"].split())
    assert "ENVBUILDER_NEEDS_GPU_CODE" in variables
    assert {"cuda-nvcc", "libcublas-dev"} <= libraries(world).keys()
    assert "nvidia-nvml-dev-cu12" in world.locked.package_names()


def test_a_lock_is_compared_with_a_package_named_as_the_framework(world):
    world.lock(from_=None, framework="faster-whisper")
    assert api.render(framework="faster-whisper==1.1", locked=True, out="out").ok
    with pytest.raises(InputError, match="not faster-whisper<1"):
        api.render(framework="faster-whisper<1", locked=True, out="out")

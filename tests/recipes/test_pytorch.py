import os
import subprocess
import sys

import pytest
from msgspec.structs import replace

from envbuilder.compat.packages import needed_variables
from envbuilder.core.paths import shipped
from envbuilder.model.lockfile import read_lock
from envbuilder.model.request import Request
from envbuilder.planning.builds import builds_of
from envbuilder.planning.plan import served_archs
from envbuilder.planning.recipes import find_recipe
from envbuilder.resolve.outdated import is_made_for, plan_digest
from tests.conftest import ROOT
from tests.recipes.trials import build_and_check, build_and_smoke, plan, requirements, versions


@pytest.mark.parametrize(
    ("version", "gpu", "cuda", "vision"),
    [
        ("1.0.0", "V100", "9.0", "0.2.2.post3"),
        ("1.1.0", "GTX 1080", "9.0", "0.3.0"),
        ("1.2.0", "T4", "10.0", "0.4.0"),
        ("1.4.0", "T4", "10.1", "0.5.0"),
        ("1.6.0", "T4", "10.2", "0.7.0"),
    ],
)
def test_an_old_release_gets_its_own_toolkit_and_torchvision(version, gpu, cuda, vision):
    chosen = plan(f"torch=={version}", gpu, "570.86")
    assert (versions(chosen), chosen.findings) == ((version, cuda), ())
    assert f"torchvision=={vision}" in requirements(chosen)


def test_cuda_9_is_refused_on_turing_although_voltas_code_would_run():
    refusal = plan("torch==1.1.0", "T4", "570.86")
    assert (refusal.findings[0].cause, str(refusal.nearest_version)) == ("toolkit-lacks-arch", "1.2.0")


@pytest.mark.parametrize(
    ("spec", "failing"),
    [
        ("torch==1.13.1", ["torch.fft"]),
        ("torch==2.0.1+cu117", ["torch.fft"]),
        ("torch==1.12.1+cu113", ["torch.fft", "NVRTC"]),
    ],
)
def test_cuda_11_before_11_8_is_planned_on_ada_with_what_fails_there(spec, failing):
    chosen = plan(spec, "RTX 4090", "550")
    assert [(f.cause, f.severity) for f in chosen.findings] == [("toolkit-lacks-arch", "warning")] * len(
        failing
    )
    assert all(word in finding.message for word, finding in zip(failing, chosen.findings, strict=True))
    assert chosen.stack.build_env["TORCH_CUDA_ARCH_LIST"] == "8.6"  # these releases refuse to name 8.9


def test_cuda_11_8_is_preferred_on_ada_alone():
    ada, ampere = (plan("torch==2.0.1", gpu, "550") for gpu in ("RTX 4090", "RTX 3090"))
    assert (str(ada.stack.cuda), ada.findings) == ("11.8", ())
    assert (str(ampere.stack.cuda), ampere.findings) == ("11.7", ())


def test_hopper_has_no_predecessor_whose_code_it_runs_and_is_sent_to_a_last_patch():
    refusal = plan("torch==1.13.1", "H100", "550")
    assert (refusal.findings[0].cause, str(refusal.nearest_version)) == ("arch-not-in-build", "2.0.1")


def test_triton_gets_the_ptxas_of_cuda_11_wherever_the_driver_may_be_that_old():
    for build in builds_of(find_recipe("pytorch")):
        needed = build.version.major >= 2 and build.cuda.major == 11
        assert ("nvidia-cuda-nvcc-cu11" in build.spec.pip) == needed, str(build)
        assert ("TRITON_PTXAS_PATH" in build.spec.env) == needed, str(build)


@pytest.mark.parametrize(
    ("gpu", "driver", "is_set", "warns"),
    [
        ("A100", "470", True, False),
        ("A100", "525", False, False),
        ("H100", "570", False, False),
        ("H100", "520", False, True),
        (None, None, False, False),
    ],
)
def test_that_ptxas_is_only_for_an_old_driver_and_never_for_hopper(gpu, driver, is_set, warns):
    chosen = plan("torch==2.1.2+cu118", gpu, driver)
    assert ("TRITON_PTXAS_PATH" in chosen.stack.env) == is_set
    assert any("TRITON_PTXAS_PATH" in finding.message for finding in chosen.findings) == warns


@pytest.mark.parametrize(("gpu", "is_kept"), [("A100", True), (None, True), ("H100", False)])
def test_an_earlier_lock_with_that_variable_is_kept_unless_it_does_harm(gpu, is_kept):
    now = plan("torch==2.1.2+cu118", gpu, "570")
    earlier = replace(now, stack=replace(now.stack, env=now.stack.env | now.build.spec.env))
    lock = replace(read_lock(ROOT / "tests/fixtures/jittor.lock"), request=Request())
    assert is_made_for(replace(lock, plan=plan_digest(earlier)), now, Request()) == is_kept
    assert is_made_for(replace(lock, plan=plan_digest(now)), now, Request())


@pytest.mark.parametrize(("version", "cuda", "warns"), [("2.8.0", "12.9", True), ("2.10.0", "13.0", False)])
def test_a_triton_that_predates_the_gpu_is_named_and_changes_no_choice(version, cuda, warns):
    chosen = plan(f"torch=={version}", "B300", "580")
    assert versions(chosen)[1] == cuda and "10.3" in map(str, served_archs(chosen.build))
    assert any("ptxas" in finding.message for finding in chosen.findings) == warns


@pytest.mark.parametrize(
    ("name", "version", "is_set"),
    [
        ("nvidia-nccl-cu12", "2.21.5", False),
        ("nvidia-nccl-cu12", "2.26.2", True),
        ("nvidia-nccl-cu12", "2.26.2.post1", True),
        ("nvidia-nccl-cu12", "2.26.5", False),
        ("nccl", "2.24.3.1", True),
        ("other", "2.26.2", False),
    ],
)
def test_an_nccl_that_cannot_fall_back_in_docker_gets_its_variable(name, version, is_set):
    assert needed_variables([(name, version)]) == ({"NCCL_CUMEM_HOST_ENABLE": "0"} if is_set else {})


def test_that_ptxas_ends_up_where_triton_is_told_to_look(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    (packages,) = tmp_path.glob("lib/python3*/site-packages")
    (packages / "nvidia/cuda_nvcc/bin").mkdir(parents=True)
    (packages / "nvidia/cuda_nvcc/bin/ptxas").write_text("11.8")
    script = shipped("recipes") / "pytorch/finish.sh"
    subprocess.run(["sh", "-eu", script], env={**os.environ, "ENVBUILDER_PREFIX": tmp_path}, check=True)
    told = plan("pytorch", "V100", "470").stack.env["TRITON_PTXAS_PATH"]
    assert (tmp_path / told.format(prefix=tmp_path)).read_text() == "11.8"


def test_the_python_of_2_0_is_one_that_torch_compile_accepts():
    assert str(plan("torch==2.0.1", "V100", "470").stack.python) == "3.10"


@pytest.mark.slow
def test_the_oldest_release_trains(envbuilder):
    stages = build_and_smoke(envbuilder, "torch==1.0.0", "V100", "570")
    assert stages["libraries"]["status"] == "skipped"  # it links CUDA's libraries statically
    assert "loss fell" in stages["framework"]["summary"]


@pytest.mark.slow
def test_on_driver_470_it_compiles_and_triton_assembles_with_cuda_11(envbuilder):
    assert "torch.compile works" in build_and_check(envbuilder, "pytorch", "V100", "470")
    script = "import triton.compiler; print(triton.compiler.path_to_ptxas()[1])"
    result = envbuilder("run", "--cpu", "--", "python", "-c", script, input="")
    assert result.stdout == "11.8\n", result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "module"), [("2.0.1", "triton.compiler"), ("2.1.2", "triton.common.build")]
)
def test_an_old_triton_links_the_driver_where_there_is_no_libcuda_so(envbuilder, tmp_path, version, module):
    """As on WSL2. This machine's linker knows no driver at all."""
    target = ("--gpu", "A100", "--driver", "550")
    built = envbuilder("build", "--framework", f"torch=={version}", *target, "--prefix", "env")
    assert built.returncode == 0, built.stderr
    assert envbuilder("verify").returncode == 0
    (tmp_path / "launcher.c").write_text("#include <cuda.h>\nint start(void) { return cuInit(0); }\n")
    script = f"import {module} as triton; print(triton._build('launcher', 'launcher.c', '.'))"
    result = envbuilder("run", "--cpu", "--", "python", "-c", script, input="")
    assert result.returncode == 0, result.stderr
    assert b"cuInit" in (tmp_path / result.stdout.strip()).read_bytes()

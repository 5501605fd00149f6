import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from envbuilder.compat.hardware import Driver, Gpu, Sm, Target
from envbuilder.compat.versions import Version
from envbuilder.model import layout
from envbuilder.planning.builds import builds_of
from envbuilder.planning.planner import make_plan
from envbuilder.planning.recipes import find_recipe
from tests.recipes.trials import plan, versions

# Runs its arguments once the new network namespace has a loopback device, which mpirun needs.
LOOPBACK_ONLY = """
import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.execv(sys.argv[1], sys.argv[1:])
"""


def answer(sm, driver):
    return make_plan(find_recipe("jittor"), [Target(Driver(Version(driver)), (Gpu("", Sm(sm)),))])


@pytest.mark.parametrize("sm", ["5.0", "5.2", "6.0", "6.1", "7.0", "7.5", "8.0", "8.6", "8.9", "9.0"])
@pytest.mark.parametrize("driver", ["525.60.13", "535", "550", "580.95.05"])
def test_maxwell_to_hopper_get_a_toolkit_that_knows_them_and_cudnn_8(sm, driver):
    stack = answer(sm, driver).stack
    assert stack.nvcc >= Version("11.8") and stack.cudnn.major == 8


@pytest.mark.parametrize("driver", ["450.80.02", "470", "520.61.05"])
def test_older_drivers_get_nvcc_11_8(driver):
    stack = answer("6.1", driver).stack
    assert (str(stack.nvcc), str(stack.gcc)) == ("11.8", "11")


@pytest.mark.parametrize(("sm", "driver"), [("10.0", "570.86"), ("10.3", "580.65"), ("12.0", "580.65")])
def test_blackwell_gets_the_patched_build_and_is_told_so(sm, driver):
    chosen = answer(sm, driver)
    assert versions(chosen) == ("1.3.11.0", "12.9", "9.10.2")
    assert any(patch.old == "max_arch = 90" for patch in chosen.stack.patches)
    (caveat,) = (finding for finding in chosen.findings if finding.cause == "build-caveat")
    assert "compiled but not run on a GPU" in caveat.message


def test_a_host_with_blackwell_and_an_older_gpu_gets_one_build_for_both():
    target = Target(Driver(Version("580.65")), (Gpu("", Sm("8.6")), Gpu("", Sm("12.0"))))
    assert versions(make_plan(find_recipe("jittor"), [target])) == ("1.3.11.0", "12.9", "9.10.2")


@pytest.mark.parametrize(
    ("version", "gpu", "nearest"),
    [
        ("1.3.10.0", "RTX 5090", "1.3.11.0"),
        ("1.3.9.14", "H100", "1.3.10.0"),
        ("1.3.8.5", "GTX 1080", "1.3.9.14"),
    ],
)
def test_older_releases_are_refused_on_gpus_that_they_cannot_compile_for(version, gpu, nearest):
    refusal = plan(f"jittor=={version}", gpu, "580")
    assert (refusal.findings[0].cause, str(refusal.nearest_version)) == ("arch-not-in-build", nearest)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("framework", "driver", "archs"),
    [
        ("jittor", "550", ["6.1", "8.9", "9.0"]),
        ("jittor==1.3.8.5", "470", ["7.0"]),
        ("jittor", "580", ["10.0", "12.0"]),
    ],
    ids=["newest", "oldest", "blackwell"],
)
def test_the_gpu_set_up_compiles_machine_code_for_the_target(
    envbuilder, pytestconfig, framework, driver, archs
):
    gpus = [word for sm in archs for word in ("--gpu", sm)]
    built = envbuilder(
        "build", "--framework", framework, *gpus, "--driver", driver, "--bootstrap-base", "--json"
    )
    assert built.returncode == 0, built.stderr
    assert envbuilder("verify").returncode == 0
    # Kept between runs: Jittor knows its compiled files by their sources. The kernels are always made anew.
    home = pytestconfig.cache.mkdir(f"jittor-{driver}")
    for kernels in list(home.glob(".cache/**/jit")):
        shutil.rmtree(kernels)
    # Jittor would read `cuda_archs` from the GPUs.
    variables = [
        "ENVBUILDER_DEVICE=gpu",
        "HOME=/work",
        f"cuda_archs={' '.join(Sm(sm).digits for sm in archs)}",
    ]
    command = [
        "docker",
        "run",
        "--rm",
        "--interactive",
        "--network=none",
        "--hostname=test",
        f"--volume={home}:/work",
    ]
    command += [
        *(f"--env={variable}" for variable in variables),
        json.loads(built.stdout)["image"],
        "python",
        "-",
    ]
    is_patched = "12.0" in archs
    command += ["--every-library"] * is_patched
    script = Path(__file__).with_name("jittor_gpu_compile.py").read_text()
    log = subprocess.run(
        command, input=script, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout
    assert "CUDA enabled" in log and "not loaded" not in log and "CUDA related path" not in log, log[-5000:]

    assert "during compilation" not in log, log[-5000:]

    cache = home / ".cache/jittor"
    operators = " ".join(path.name for path in cache.rglob("custom_ops/*.so"))
    expected = ["cub_", "cublas", "cudnn", "curand", "cufft"] + ["cusparse"] * (framework == "jittor")
    assert all(name in operators for name in expected), operators
    libraries = json.loads(envbuilder("inspect", cache, "--json").stdout)["libraries"]
    assert any("jittor_core" in library["path"] for library in libraries), log[-5000:]
    kernels = " ".join(path.name for path in cache.glob("**/jit/*.so"))
    assert all(name in kernels for name in ("cudnn_conv", "cublas_matmul", "curand")), kernels
    more = ("cub_argsort", "cub_where", "cudnn_conv3d", "cufft_fft", "cusparse_spmmcsr") * is_patched
    assert all(name in kernels for name in more), kernels
    assert any("fuse_transpose" in library["path"] for library in libraries), log[-5000:]
    assert all((library["sass"], library["ptx"]) == (archs, []) for library in libraries), libraries


def test_every_build_locks_what_several_gpus_need_and_downloads_none_of_it():
    for build in builds_of(find_recipe("jittor")):
        assert {"nccl", "openmpi=5"} <= set(build.spec.conda)
        assert {"nccl_include_path", "nccl_lib_path", "mpicc_path"} <= set(build.spec.env)
        assert not {"use_nccl", "use_mpi"} & set(build.spec.env)


@pytest.mark.slow
def test_the_nccl_operators_compile_under_mpirun_with_no_network(envbuilder, tmp_path):
    prefix, home = tmp_path / "env", tmp_path / "home"
    built = envbuilder("build", "-f", "jittor", "--gpu", "A100", "--driver", "570", "--prefix", prefix)
    assert built.returncode == 0, built.stderr
    assert envbuilder("verify", prefix).returncode == 0
    home.mkdir()
    script = Path(__file__).with_name("jittor_gpu_compile.py")
    command = [
        "unshare",
        "--map-root-user",
        "--net",
        sys.executable,
        "-c",
        LOOPBACK_ONLY,
        prefix / layout.ENTER,
    ]
    command += ["mpirun", "--allow-run-as-root", "--bind-to", "none", "-np", "1", "python", script]
    variables = os.environ | {"ENVBUILDER_DEVICE": "gpu", "HOME": str(home), "cuda_archs": "80"}
    variables["cc_flags"] = " -O0 "  # compiles sooner
    log = subprocess.run(
        command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout
    assert "during compilation" not in log, log[-5000:]
    compiled = " ".join(path.name for path in home.rglob("*.so"))
    expected = ("jittor_mpi_core", "jittor_nccl_core", "nccl_all_reduce", "nccl_broadcast", "nccl_reduce")
    assert [name for name in expected if name not in compiled] == [], log[-5000:]

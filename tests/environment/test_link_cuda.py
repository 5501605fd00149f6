"""The layout of $CUDA_HOME, and the wrapper in front of nvcc."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from dockerfiles import link_cuda, nvcc_wrapper
from envbuilder.environment.render.dockerfile import variables_of
from envbuilder.model.lockfile import read_lock

STACK = read_lock(Path(__file__).parents[1] / "fixtures/jittor.lock").stack
SITE = "lib/python3.11/site-packages"


def write(prefix, name, text=""):
    (prefix / name).parent.mkdir(parents=True, exist_ok=True)
    (prefix / name).write_text(text)
    return prefix / name


def test_wheels_are_linked_without_nvcc_and_the_driver_never(tmp_path):
    cudnn = write(tmp_path, f"{SITE}/nvidia/cudnn/lib/libcudnn.so.9")
    nvrtc = write(tmp_path, f"{SITE}/net/lib/libnvrtc-672ee683.so.11.2")
    write(tmp_path, f"{SITE}/nvidia/cu13/lib/libcuda.so.1")
    write(tmp_path, "lib/libstdc++.so.6")
    link_cuda.main(tmp_path)
    linked = {path.name: path.resolve() for path in (tmp_path / "gpu-libs").iterdir()}
    assert linked == {"libcudnn.so.9": cudnn, "libcudnn.so": cudnn, nvrtc.name: nvrtc, "libnvrtc.so": nvrtc}


def test_the_cpp_runtime_stays_off_the_library_path_that_the_hosts_programs_inherit(tmp_path):
    write(tmp_path, "lib/libcudnn.so.8")
    write(tmp_path, "lib/libstdc++.so.6")
    link_cuda.main(tmp_path)
    assert {path.name for path in (tmp_path / "gpu-libs").iterdir()} == {"libcudnn.so.8", "libcudnn.so"}


def test_a_later_layer_adds_its_libraries_and_takes_no_name(tmp_path):
    first = write(tmp_path, f"{SITE}/nvidia/cublas/lib/libcublas.so.12")
    link_cuda.main(tmp_path)
    later = write(tmp_path, f"{SITE}/nvidia/cu13/lib/libcublas.so.13")
    link_cuda.main(tmp_path)
    assert (tmp_path / "gpu-libs/libcublas.so").resolve() == first
    assert (tmp_path / "gpu-libs/libcublas.so.13").resolve() == later


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_lcuda_links_with_no_driver_and_no_stub_is_found_at_run_time(tmp_path):
    write(tmp_path, f"{SITE}/nvidia/cuda_runtime/include/cuda.h", "CUresult CUDAAPI cuInit(unsigned);")
    write(tmp_path, "include/glm/glm.h", "#define FLAGS 0")
    write(tmp_path, "bin/gcc", f'#!/bin/sh\nexec {shutil.which("gcc")} "$@"').chmod(0o755)
    link_cuda.main(tmp_path)
    variables = variables_of(STACK, str(tmp_path)) | {"PATH": os.environ["PATH"]}
    source = write(
        tmp_path, "a.c", "#include <glm/glm.h>\nint cuInit(unsigned); int main() { cuInit(FLAGS); }"
    )
    subprocess.run(["gcc", source, "-lcuda", "-o", tmp_path / "a"], env=variables, check=True)
    assert b"libcuda.so.1\0" in (tmp_path / "a").read_bytes()
    loader = subprocess.run(["ldd", tmp_path / "a"], env=variables, capture_output=True, text=True)
    assert "libcuda.so.1" in loader.stdout and str(tmp_path) not in loader.stdout


def test_the_wrapper_passes_on_arguments_and_the_exit_status(tmp_path):
    write(tmp_path, "bin/nvcc", '#!/bin/sh\nprintf "%s\\n" "$@"; exit 7').chmod(0o755)
    (tmp_path / "bin/python").symlink_to(sys.executable)
    link_cuda.main(tmp_path)
    command = [tmp_path / "cuda/bin/nvcc", "a b.cu"]
    result = subprocess.run(command, env={"ENVBUILDER_ARCHS": "12.0"}, capture_output=True, text=True)
    added = ["-ccbin", f"{tmp_path}/bin/g++", "-gencode=arch=compute_120,code=sm_120"]
    assert (result.returncode, result.stdout.splitlines()[1:]) == (7, [*added, "a b.cu"])


@pytest.mark.parametrize("own", ["-arch=sm_70", "-gencode", "--ptx", "--options-file"])
def test_the_callers_choices_stand(own):
    given = [own, "-ccbin", "clang"]
    assert nvcc_wrapper.completed(given, "g++", ["8.0"]) == ["-Wno-deprecated-gpu-targets", *given]


def gencodes(*codes):
    return [word for code in codes for word in ("-gencode", f"arch=compute_{code},code=sm_{code}")]


@pytest.mark.parametrize(
    ("offered", "archs", "kept"),
    [
        (["53", "70", "80", "87", "90", "120"], ["8.6"], ["80"]),
        (["80", "86", "90", "100", "120"], ["8.9", "12.0"], ["86", "120"]),
        (["80", "90", "90a"], ["9.0"], ["90a"]),
        (["100a", "100"], ["10.3"], ["100"]),
        (["80", "90"], ["12.0"], ["80", "90"]),
    ],
)
def test_only_the_targets_code_is_compiled(offered, archs, kept):
    result = nvcc_wrapper.for_targets_only([*gencodes(*offered), "a.cu"], archs)
    assert result == nvcc_wrapper.joined_gencodes([*gencodes(*kept), "a.cu"])


CODES = st.sampled_from(["61", "70", "75", "80", "86", "89", "90", "100", "120"])


@given(st.lists(CODES, unique=True), st.lists(CODES, unique=True))
def test_no_target_loses_its_code(offered, targets):
    archs = [f"{code[:-1]}.{code[-1]}" for code in targets]
    before = nvcc_wrapper.joined_gencodes(gencodes(*offered))
    after = nvcc_wrapper.for_targets_only(gencodes(*offered), archs)
    for arch in archs:
        assert any(nvcc_wrapper.serves(g, arch) for g in before) == any(
            nvcc_wrapper.serves(g, arch) for g in after
        )

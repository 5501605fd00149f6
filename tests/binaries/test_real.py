"""Real libraries, and NVIDIA's own tools as the judge."""

import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from envbuilder.binaries.check import check_scan
from envbuilder.binaries.scan import scan_path
from envbuilder.compat.hardware import Sm
from tests.binaries.made import wheel
from tests.fixtures.downloads import from_conda, from_pypi


@pytest.fixture(scope="module")
def tools():
    """cuobjdump 13 refuses code for Kepler, while 12.9 reads everything."""
    return from_conda("tools", "--no-deps", "cuda-cuobjdump=12.9", "cuda-nvcc-tools=12.9") / "bin"


def assert_agrees_with_cuobjdump(tools, found):
    listing = subprocess.check_output([tools / "cuobjdump", "-lelf", "-lptx", found.path], text=True)
    theirs = set(re.findall(r"sm_(\w+)\.(cubin|ptx)$", listing, re.MULTILINE))
    # It shows no `f` on machine code, and misreads old cuBLAS kernels as `a`, which began at SM 9.0.
    theirs = {(re.sub(r"^([1-8]\d)a", r"\1", digits), kind) for digits, kind in theirs}
    ours = {(code.digits.rstrip("f"), "cubin") for code in found.code.sass}
    assert ours | {(code.digits, "ptx") for code in found.code.ptx} == theirs, found.path


def runs(folder, sm):
    return check_scan(scan_path(folder), archs=[Sm(sm)]).runs


@pytest.mark.parametrize(("release", "cuda"), [("0.15.2", 11), ("0.22.0", 12), ("0.26.0", 13)])
def test_real_libraries_agree_with_cuobjdump(tools, tmp_path, release, cuda):
    folder = from_pypi(f"torchvision=={release}", "--no-deps")
    inspection = check_scan(scan_path(folder))
    assert inspection.cuda.major == cuda
    assert sorted(found.name[:5] for found in inspection.libraries) == ["_C.so", "libnv"]
    for found in inspection.libraries:
        assert_agrees_with_cuobjdump(tools, found)

    own = next(found for found in inspection.libraries if found.name == "_C.so")
    assert check_scan(scan_path(Path(own.path))).cuda.major == cuda
    assert runs(Path(own.path), "6.1") == (cuda < 13)
    (tmp_path / "x.whl").write_bytes(wheel({"_C.so": Path(own.path).read_bytes()}))
    assert check_scan(scan_path(tmp_path / "x.whl")).libraries[0].fatbins == own.fatbins


def test_suffixes_as_nvidias_tools_write_them(tools, tmp_path):
    archs = ["90", "90a", "100f", "120a"]
    for arch in archs:
        (tmp_path / "k.ptx").write_text(
            f".version 8.8\n.target sm_{arch}\n.address_size 64\n.entry k() {{ret;}}\n"
        )
        images = [f"--image3=kind={kind},sm={arch},file=k.{kind}" for kind in ("elf", "ptx")]
        subprocess.run(
            [tools / "ptxas", f"-arch=sm_{arch}", "k.ptx", "-o", "k.elf"], cwd=tmp_path, check=True
        )
        subprocess.run([tools / "fatbinary", f"--create={arch}.fatbin", *images], cwd=tmp_path, check=True)
    source = '.section .nv_fatbin,"a"\n' + "".join(f'.balign 8\n.incbin "{arch}.fatbin"\n' for arch in archs)
    (tmp_path / "k.s").write_text(source)
    subprocess.run(
        "cc -c k.s && ar rc k.a k.o && cc -shared -z noexecstack k.o -o k.so",
        shell=True,
        cwd=tmp_path,
        check=True,
    )
    for name in ("k.o", "k.a", "k.so"):
        (found,) = check_scan(scan_path(tmp_path / name)).libraries
        assert Counter((group.sass, group.ptx) for group in found.fatbins) == {
            ((Sm(a),),) * 2: 1 for a in archs
        }
        assert str(found.ptx_toolkit) == "12.9"
        assert_agrees_with_cuobjdump(tools, found)


@pytest.mark.slow
def test_paddles_stray_cubin_does_not_promise_the_h100():
    folder = from_pypi("paddlepaddle-gpu==2.6.2", "--no-deps")
    inspection = check_scan(scan_path(folder), archs=[Sm("9.0")])
    assert Sm("9.0") in next(found for found in inspection.libraries if found.name == "libphi.so").code.sass
    assert any(
        "libphi.so has code for the SM 9.0 in only 1" in found.message for found in inspection.findings
    )
    assert (runs(folder, "6.1"), runs(folder, "8.9"), runs(folder, "6.0")) == (True, True, False)


@pytest.mark.slow
@pytest.mark.parametrize("stack", ["torch", "jittor"])
def test_healthy_stacks_pass(tools, stack):
    if stack == "torch":
        folder = from_pypi("torch==2.4.1")
    else:
        parts = ["cuda-nvcc", "libcublas-dev", "libcurand-dev", "libcufft-dev", "libcusparse-dev"]
        folder = from_conda("jittor", "cuda-version=12.4", "cudnn=8.9", *parts)
    assert (runs(folder, "6.1"), runs(folder, "9.0"), runs(folder, "3.7")) == (True, True, False)
    for found in check_scan(scan_path(folder)).libraries:
        assert_agrees_with_cuobjdump(tools, found)

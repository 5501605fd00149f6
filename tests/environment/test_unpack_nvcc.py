import io
import lzma
import random
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "dockerfiles/unpack_nvcc.py"
NOISE = random.Random(0).randbytes(300_000)
KEPT = {
    "./usr/bin/ptxas": ("bin/ptxas", b"ptxas"),
    "./usr/include/cuda_runtime.h": ("include/cuda_runtime.h", b"header"),
    "./usr/lib/nvidia-cuda-toolkit/bin/cicc": ("nvvm/bin/cicc", NOISE),
    "./usr/lib/nvidia-cuda-toolkit/bin/nvcc": ("bin/nvcc", b"nvcc"),
    "./usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc": ("nvvm/libdevice/libdevice.10.bc", b"bc"),
    "./usr/lib/x86_64-linux-gnu/libcudart_static.a": ("lib64/libcudart_static.a", NOISE[::-1]),
}
DROPPED = {
    "./usr/bin/nvcc": b"Debian's wrapper",
    "./usr/include/../../../outside.h": b"escapes",
    "./usr/lib/x86_64-linux-gnu/libcublas_static.a": NOISE,
    "./usr/lib/x86_64-linux-gnu/stubs/libcuda.so": b"stub",
}


def in_small_blocks(data):
    if not shutil.which("xz"):
        pytest.skip("needs xz")
    return subprocess.run(["xz", "--block-size=70000"], input=data, capture_output=True, check=True).stdout


def make_deb(files, compress=lzma.compress):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in sorted(files.items()):
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))
    members = {"debian-binary": b"2.0\n", "control.tar.xz": b"odd", "data.tar.xz": compress(data.getvalue())}
    return b"!<arch>\n" + b"".join(
        f"{name:48}{len(body):<10}`\n".encode() + body + b"\n" * (len(body) % 2)
        for name, body in members.items()
    )


def unpack(folder, deb):
    (folder / "package.deb").write_bytes(deb)
    return subprocess.run([sys.executable, SCRIPT, folder, folder / "cuda"], capture_output=True, text=True)


@pytest.mark.parametrize("compress", [lzma.compress, in_small_blocks])
def test_keeps_the_compiler_and_no_stub(tmp_path, compress):
    files = {name: content for name, (_, content) in KEPT.items()} | DROPPED
    assert unpack(tmp_path, make_deb(files, compress)).returncode == 0
    toolkit = tmp_path / "cuda"
    found = {str(p.relative_to(toolkit)): p.read_bytes() for p in toolkit.rglob("*") if p.is_file()}
    assert str(tmp_path).encode() not in found.pop("bin/nvcc.profile")
    assert found == dict(KEPT.values())
    assert (toolkit / "bin/nvcc").stat().st_mode & 0o111


@pytest.mark.parametrize(
    ("deb", "complaint"),
    [
        (b"<html>", "not a Debian package"),
        (make_deb(DROPPED)[:-1000], "Cannot unpack"),
        (make_deb(DROPPED), "lack bin/nvcc"),
    ],
    ids=["not-a-deb", "truncated", "incomplete"],
)
def test_bad_packages_get_a_message(tmp_path, deb, complaint):
    result = unpack(tmp_path, deb)
    assert result.returncode == 1
    assert complaint in result.stderr
    assert "Traceback" not in result.stderr

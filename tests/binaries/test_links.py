"""Modules that would not load, compiled for real and checked against the real dynamic linker."""

import subprocess
import sys

import pytest

from envbuilder import api
from tests.binaries.made import compile_library, fatbin, library, wheel, write_files

TARGET = {"gpu": ["A100"], "driver": "580"}
GPU_CODE = library(fatbin("7.0 8.0 9.0"))


@pytest.fixture
def site(tmp_path):
    return write_files(tmp_path / "lib/site-packages", {"torch/lib/libtorch_cuda.so": GPU_CODE})


def record(site, name, version, file, requires=""):
    files = {"RECORD": f"{file.relative_to(site)},,\n", "METADATA": f"Requires-Dist: {requires}\n"}
    write_files(site / f"{name}-{version}.dist-info", files)


def loads(path):
    code = "import ctypes, os, sys; ctypes.CDLL(sys.argv[1], os.RTLD_NOW)"
    return subprocess.run([sys.executable, "-c", code, path], capture_output=True).returncode == 0


def found(path, **target):
    return [(finding.cause, finding.severity) for finding in api.inspect(path, **target or TARGET).findings]


@pytest.mark.parametrize(
    ("declared", "use", "later"),
    [
        ("namespace c10 { int f(int) %s }", "c10::f(1)", "namespace c10 { int f(long) { return 0; } }"),
        ('extern "C" int aoti_new() %s', "aoti_new()", 'extern "C" int aoti_old() { return 0; }'),
    ],
    ids=["C++", "C"],
)
def test_a_symbol_that_the_framework_lacks(site, declared, use, later):
    core = compile_library(site / "torch/lib/libc10.so", declared % "{ return 0; }")
    module = compile_library(site / "addon/_C.so", f"{declared % ';'}\nint g() {{ return {use}; }}", core)
    record(site, "torch", "2.5.1", core)
    record(site, "addon", "0.3", module, "torch (==2.4.1)")
    assert loads(module) and found(site) == []

    compile_library(core, later)
    result = api.inspect(site, devices="")
    assert not loads(module) and not result.ok
    assert [(finding.cause, finding.message) for finding in result.findings] == [
        (
            "extension-abi-mismatch",
            "addon 0.3 was built for torch==2.4.1, and will not load beside torch 2.5.1.",
        )
    ]


def test_weak_symbols_and_those_of_a_library_loaded_beside_it_are_in_order(site):
    core = compile_library(site / "torch/lib/libc10.so", "namespace c10 { int f() { return 0; } }")
    compile_library(site / "torch/lib/libtorch_cpu.so", "namespace c10 { int h() { return 0; } }")
    source = (
        "namespace c10 { __attribute__((weak)) int w(); int h(); } int g() { return c10::w() + c10::h(); }"
    )
    compile_library(site / "addon/_C.so", source, core)
    assert found(site) == []


def test_another_cuda_major_fails_unless_a_variant_fits(site, tmp_path):
    old = compile_library(tmp_path / "elsewhere/libcudart.so.12", "")
    compile_library(site / "addon/libops_cuda126.so", "", old)
    assert found(site) == [("library-absent", "warning")] and api.inspect(site, **TARGET).runs

    new = compile_library(site / "nvidia/cu13/lib/libcudart.so.13", "")
    assert found(site) == [("library-missing", "error")]
    compile_library(site / "addon/libops_cuda130.so", "", new)
    assert found(site) == []


def test_a_library_answers_to_its_soname_whatever_its_file_is_called(site):
    runtime = compile_library(site / "torch/lib/libcudart.so.10.2", "")
    compile_library(site / "addon/_C.so", "", runtime)
    runtime.rename(runtime.with_name("libcudart-80664282.so.10.2"))
    assert found(site) == []


def test_a_gpu_add_on_does_not_hide_a_cpu_only_framework_but_another_framework_does(tmp_path):
    files = {"torch/version.py": "cuda = None\n", "addon/libops.so": GPU_CODE}
    site = write_files(tmp_path / "site-packages", files)
    assert found(site) == [("cpu-only-build", "error")]
    assert found(write_files(site, {"jax_plugins/xla_cuda12/plugin.so": GPU_CODE})) == []


@pytest.mark.parametrize(
    ("tag", "words"),
    [("manylinux_2_28_aarch64", "for aarch64"), ("win_amd64", "for Windows"), ("manylinux2014_x86_64", None)],
)
def test_a_wheel_for_another_platform(tmp_path, tag, words):
    files = {"x-1.dist-info/WHEEL": f"Tag: cp311-cp311-{tag}\r\n".encode()}
    write_files(tmp_path, {"x.whl": wheel(files if "win" in tag else files | {"x/libcore.so": GPU_CODE})})
    result = api.inspect(tmp_path / "x.whl", **TARGET)
    assert [(f.cause, words in f.message) for f in result.findings] == (
        [("wrong-platform", True)] if words else []
    )
    assert not result.cpu_only


def test_one_package_for_another_processor(site):
    def built_for(machine):
        return GPU_CODE[:18] + machine + GPU_CODE[19:]

    write_files(
        site, {"a/x.so": built_for(b"\x3e"), "a/y.so": built_for(b"\x3e"), "b/z.so": built_for(b"\xb7")}
    )
    (site / "torch/lib/libtorch_cuda.so").unlink()
    (finding,) = api.inspect(site, **TARGET).findings
    assert finding.message == "b is built for aarch64, not for Linux on x86_64."

"""Arm hosts, planned for from any machine."""

import pytest

from envbuilder import api
from envbuilder.compat.hardware import Sm
from envbuilder.core.errors import InputError
from envbuilder.diagnosis.advice import next_step
from envbuilder.planning.builds import builds_of
from envbuilder.planning.recipes import load_recipes
from tests.binaries.made import fatbin, library, write_files
from tests.diagnosis.logs import diagnosis_of

FRAMEWORKS = ("pytorch", "jax", "cupy")


def smi(name, driver="580.95.05"):
    return f"name, driver_version\n{name}, {driver}\n"


def refusal(**options):
    result = api.plan(**options)
    assert not result.ok
    return result.findings[0]


@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize("gpu", ["GH200", "GB200", "GB10"])
def test_a_gpu_that_comes_with_arm_gets_an_arm_build(framework, gpu):
    result = api.plan(framework=framework, gpu=gpu, driver="580")
    assert (result.ok, result.as_dict()["machine"]) == (True, "aarch64")


@pytest.mark.parametrize(
    ("machine", "expected"),
    [(None, "x86_64"), ("amd64", "x86_64"), ("ARM64", "aarch64"), ("linux/arm64", "aarch64")],
)
def test_the_option_names_the_processor_of_an_ordinary_card(machine, expected):
    assert api.plan(framework="jax", gpu="A100", driver="570", machine=machine).machine == expected


@pytest.mark.parametrize(
    ("machine", "words"), [("x86_64", "only with an Arm"), ("ppc64le", "not a processor")]
)
def test_an_impossible_processor_is_an_error(machine, words):
    with pytest.raises(InputError, match=words):
        api.plan(framework="jax", gpu="GH200", driver="580", machine=machine)


def test_every_arm_build_was_read_from_an_arm_wheel():
    builds = [build for recipe in load_recipes().values() for build in builds_of(recipe, ["aarch64"])]
    arm = [build for build in builds if build.platform.machine == "aarch64"]
    assert {build.recipe.name for build in arm} == set(FRAMEWORKS)
    assert all(build.spec.source.endswith("aarch64.whl") for build in arm)


def test_a_release_without_an_arm_build_is_refused_with_the_nearest_that_has_one():
    result = api.plan(framework="pytorch==2.4.1", gpu="GH200", driver="580")
    assert (result.findings[0].cause, result.nearest_version) == ("cpu-unsupported", "2.11.0")


def test_nvcc_is_refused():
    assert refusal(framework="pytorch", gpu="GB10", driver="580", nvcc=True).cause == "compiler-unavailable"


@pytest.mark.parametrize("framework", [*FRAMEWORKS, "jittor"])
def test_a_jetson_is_sent_to_jetpack(framework):
    finding = refusal(framework=framework, gpu="Jetson AGX Orin", driver="580", allow="arch-not-in-build")
    assert "JetPack" in finding.message


def test_no_default_build_claims_a_jetson():
    archs = api.plan(framework="cupy", machine="aarch64").archs
    assert archs and Sm("8.7") not in map(Sm, archs)


@pytest.mark.parametrize(
    ("sass", "ptx", "runs"), [("8.0 9.0", "", False), ("8.7", "", True), ("8.0", "8.0", True)]
)
def test_inspect_wants_a_jetsons_own_code(tmp_path, sass, ptx, runs):
    x86 = library(fatbin(sass, ptx))
    write_files(tmp_path, {"libops.so": x86[:18] + b"\xb7" + x86[19:]})
    assert api.inspect(tmp_path / "libops.so", gpu="Jetson AGX Orin", driver="540").runs is runs
    assert api.inspect(tmp_path / "libops.so", gpu="RTX 4090", driver="580", machine="aarch64").runs
    assert not api.inspect(tmp_path / "libops.so", gpu="RTX 4090", driver="580").runs


def test_a_fleet_of_both_processors_is_divided(tmp_path):
    hosts = {
        "a.csv": smi("NVIDIA H100 PCIe"),
        "b.csv": smi("NVIDIA GH200 480GB"),
        "c.csv": smi("NVIDIA GB10"),
    }
    result = api.plan(framework="pytorch", host=write_files(tmp_path, hosts))
    assert result.findings[0].cause == "hosts-conflict"
    assert {group.machine: len(group.hosts) for group in result.groups} == {"x86_64": 1, "aarch64": 2}


def test_diagnose_names_the_processor_in_its_command():
    log = "CUDA error: no kernel image is available for execution on the device\n"
    log += "/usr/lib/aarch64-linux-gnu\ntorch\nA100, driver 580.95.05"
    assert next_step(diagnosis_of(log)).command.endswith("--machine aarch64")


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_real_captures(shared, framework):
    orin, gh200, gb10 = (
        api.plan(framework=framework, host=shared / f"samples/nvidia-smi-2/s0{n}.txt") for n in (1, 2, 3)
    )
    assert "Jetson" in orin.findings[0].message
    if framework == "pytorch":  # its Arm wheels need driver 580, and this host has 550
        assert (gh200.min_driver, "for Arm" in gh200.findings[0].fix) == ("580", True)
    else:
        assert (gh200.machine, gh200.cuda[:2]) == ("aarch64", "12")
    assert (gb10.machine, gb10.archs) == ("aarch64", ("12.1",))


def test_only_an_arm_plan_shows_its_processor():
    rows = {gpu: api.plan(framework="pytorch", gpu=gpu, driver="580").rows() for gpu in ("GB10", "A100")}
    assert [value for title, value, _ in rows["GB10"] if title == "machine"] == ["aarch64"]
    assert all(title != "machine" for title, _, _ in rows["A100"])

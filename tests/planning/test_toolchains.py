"""The choice of gcc, and the options that overrule the planner."""

import pytest

from envbuilder import api
from envbuilder.compat.versions import Version
from envbuilder.core.errors import InputError
from envbuilder.measuring.store import store_toolchain
from envbuilder.measuring.toolchains import builds_to_measure
from envbuilder.planning.apply_rules import measured_toolchain
from envbuilder.planning.constraints import Constraints
from envbuilder.planning.planner import make_plan
from envbuilder.planning.recipes import Toolchain, find_recipe

RECIPE = """
format: 1
name: net
summary: A framework
python: 3.11
gcc: 12
evidence: documented
source: made up
builds:
  - {version: [1.0.0, 1.0.1, 1.1.0], cuda: 12.1, code: {sass: [7.0, 8.0]}}
  - {version: [2.0.0], cuda: 12.6, code: {sass: [8.0]}}
"""


def measurement(version, gcc, *failed):
    toolkit = {"cuda": Version("12.1"), "nvcc": Version("12.1.105")}
    return Toolchain(
        version=Version(version), gcc=Version(gcc), failed_gcc=tuple(map(Version, failed)), **toolkit
    )


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "net").mkdir()
    (folder / "recipe.yaml").write_text(RECIPE)
    store_toolchain(folder, measurement("1.0.0", "10.4.0"))
    store_toolchain(folder, measurement("1.0.1", "11.4.0", "12.4.0"))  # replaces the first
    defaults = {"recipes": folder, "gpu": "A100", "driver": "580", "nvcc": True}
    return lambda framework, **options: api.plan(framework=framework, **defaults | options)


def test_a_measurement_decides_for_its_series_and_warns_off_the_unmeasured(plan):
    measured, same_nvcc, other_nvcc = plan("net==1.0.0"), plan("net==1.1.0"), plan("net==2.0.0")
    assert (measured.gcc, same_nvcc.gcc, other_nvcc.gcc) == ("11", "11", "12")
    assert "has compiled" in measured.reasons["gcc"]
    assert all("not yet tried" in result.reasons["gcc"] for result in (same_nvcc, other_nvcc))
    assert plan("net==1.0.0", nvcc=False).gcc == "12"


@pytest.mark.parametrize(("gcc", "why"), [(12, "does not compile"), (13, "accepts gcc up to 12")])
def test_a_gcc_that_cannot_work_is_refused_until_it_is_allowed(plan, gcc, why):
    refused = plan("net==1.0.0", gcc=gcc)
    assert not refused.ok and why in refused.findings[0].message
    assert "Use gcc" in refused.findings[0].fix and "--allow" in refused.findings[0].fix
    allowed = plan("net==1.0.0", gcc=gcc, allow=refused.findings[0].cause)
    assert allowed.ok and allowed.gcc == str(gcc) and "only gcc 11" in allowed.reasons["gcc"]
    assert [f.severity for f in allowed.findings if why in f.message] == ["warning"]


def test_allowing_one_cause_allows_no_other_and_a_build_that_fits_still_wins(plan):
    assert plan("net==2.0.0", gpu="V100", allow="arch-not-in-build").ok
    assert not plan("net==2.0.0", gpu="V100", driver="470", allow="arch-not-in-build").ok
    assert plan("net", gpu="V100", allow="arch-not-in-build").version == "1.1.0"


@pytest.mark.parametrize(
    "options", [{"gcc": "eleven"}, {"gcc": "11; rm"}, {"gcc": "0"}, {"allow": "network"}]
)
def test_bad_values_are_named(plan, options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        plan("net", **options)


def test_each_series_and_cuda_is_measured_once_at_its_last_release():
    builds = builds_to_measure(find_recipe("pytorch"), ["2.1", "2.1+cu121"])
    assert sorted((str(b.version), str(b.cuda)) for b in builds) == [("2.1.2", "11.8"), ("2.1.2", "12.1")]
    with pytest.raises(InputError, match="builds no extension"):
        builds_to_measure(find_recipe("cuda"), ["12.9"])


def test_a_gcc_is_blamed_before_a_driver_that_would_take_it():
    refused = api.plan(framework="pytorch==2.10.0", gpu="A100", driver="570", nvcc=True, gcc=15)
    assert [finding.cause for finding in refused.findings] == ["compiler-unsupported"]


def test_an_allowed_driver_is_not_said_to_fit(plan):
    allowed = plan("net==2.0.0", driver="470", allow="driver-too-old")
    assert [finding.cause for finding in allowed.findings] == ["driver-too-old"]
    assert "--allow" in allowed.reasons["cuda"]


@pytest.mark.parametrize(
    ("gpu", "package", "warned"),
    [("T4", "flash-attn", True), ("T4", "flash-attn<2", False), ("A100", "flash-attn", False)],
)
def test_a_package_that_needs_a_newer_gpu_is_named(gpu, package, warned):
    result = api.plan(framework="pytorch", gpu=gpu, driver="570", with_=package)
    assert any("needs SM 8.0" in finding.message for finding in result.findings) == warned


def test_every_pytorch_series_on_the_default_index_has_compiled_an_extension():
    builds = [b for b in builds_to_measure(find_recipe("pytorch"), [">=1"]) if not b.spec.index]
    assert len(builds) >= 18 and [str(build) for build in builds if not measured_toolchain(build)] == []


@pytest.mark.parametrize(("cuda", "gcc"), [("12.4", "12"), ("12.6", "13")])
def test_the_gcc_is_one_that_condas_nvcc_accepts(cuda, gcc):
    assert make_plan(find_recipe("cuda"), [], Constraints(cuda=Version(cuda))).stack.gcc == Version(gcc)

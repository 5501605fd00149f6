import pytest

from tests.recipes.trials import build_and_check, plan, versions


def test_a_gtx_1080_on_driver_384_is_refused_with_the_lowest_driver_that_works():
    refusal = plan("paddle", "GTX 1080", "384.90")
    assert refusal.findings[0].cause == "driver-too-old"
    assert str(refusal.min_driver) == "440.33"
    assert "440.33" in refusal.findings[0].fix

    chosen = plan("paddle", "GTX 1080", "440.33")
    assert versions(chosen) == ("2.4.2", "10.2", "7.6.5")
    assert "6.1" in map(str, chosen.build.spec.code.sass)


@pytest.mark.parametrize(
    ("gpu", "version"),
    [("GTX 1080", "2.6.2"), ("RTX 4090", "2.6.2"), ("P100", "2.4.2"), ("GTX 970", "2.4.2")],
)
def test_a_measured_wheel_is_taken_where_one_holds_code_for_the_gpu(gpu, version):
    chosen = plan("paddle", gpu, "550")
    assert (chosen.stack.version, chosen.build.spec.evidence) == (version, "measured")


@pytest.mark.parametrize(("gpu", "variant"), [("H100", "cu126"), ("RTX 5090", "cu129")])
def test_hopper_and_later_go_to_the_vendors_index(gpu, variant):
    build_spec = plan("paddle", gpu, "570").build.spec
    assert build_spec.index.endswith(variant) and build_spec.evidence == "documented"
    assert plan("paddlepaddle-gpu==2.6.2", gpu, "570").findings[0].cause == "arch-not-in-build"


@pytest.mark.parametrize("version", ["2.4.2", "2.6.2"])
def test_nccl_is_locked_and_checked_where_the_wheel_brings_none(version):
    chosen = plan(f"paddle=={version}", "V100", "550")
    assert "nccl" in chosen.build.spec.conda and "nccl" in chosen.stack.libraries


@pytest.mark.slow
@pytest.mark.parametrize(("driver", "version"), [("440.33", "2.4.2"), ("550", "2.6.2")])
def test_it_builds_for_a_gtx_1080_and_trains(envbuilder, driver, version):
    shown = build_and_check(envbuilder, "paddle", "GTX 1080", driver)
    assert shown.startswith(f"paddle {version},") and "loss fell" in shown

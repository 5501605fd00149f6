"""The PyTorch recipe, as measured."""

import pytest

from envbuilder.host.targets import find_targets, parse_driver
from envbuilder.planning.builds import builds_of
from envbuilder.planning.constraints import parse_framework
from envbuilder.planning.planner import make_plan
from envbuilder.planning.recipes import find_recipe


def plan(gpu, driver, spec="pytorch"):
    name, constraints = parse_framework(spec)
    return make_plan(find_recipe(name), find_targets([gpu], parse_driver(driver), (), None), constraints)


@pytest.mark.parametrize(
    ("gpu", "driver", "version", "cuda"),
    [
        ("Titan Xp", "470", "2.0.1", "11.7"),
        ("K80", "470", "2.0.1", "11.7"),
        ("GTX 1080", "580", "2.7.1", "12.6"),
        ("V100", "580", "2.10.0", "12.8"),
        ("RTX 4090", "535", "2.10.0", "12.8"),
        ("RTX 5090", "570", "2.10.0", "12.8"),
    ],
)
def test_older_hosts_get_the_last_measured_build_that_serves_them(gpu, driver, version, cuda):
    chosen = plan(gpu, driver)
    assert (chosen.stack.version, str(chosen.stack.cuda)) == (version, cuda)
    assert chosen.build.spec.evidence == "measured"
    assert chosen.build.spec.code.has_sass_for(*chosen.stack.archs)


def test_a_current_host_gets_the_newest():
    assert plan("H100", "580").build.version == max(b.version for b in builds_of(find_recipe("pytorch")))


def test_a_driver_too_old_for_any_build_is_refused_with_the_lowest_that_works():
    refusal = plan("GTX TITAN X", "375.66")
    assert refusal.findings[0].cause == "driver-too-old"
    assert str(refusal.min_driver) == "384.111"
    assert "384.111" in refusal.findings[0].fix
    assert plan("GTX TITAN X", "384.111").stack.version == "1.1.0"
    assert plan("GTX TITAN X", "396.26").stack.version == "1.1.0"  # 1.7.1 is on the vendor's index alone


def test_a_pinned_release_comes_from_the_vendor_where_pypis_has_dropped_the_gpu():
    chosen = plan("GTX 1080", "580", "torch==2.14.1")
    assert (str(chosen.stack.cuda), str(chosen.stack.cudnn)) == ("12.6", "9.10.2")
    assert chosen.build.spec.index.endswith("/cu126")


def test_every_build_names_its_companions_and_holds_numpy_back_where_it_must():
    for build in builds_of(find_recipe("pytorch")):
        pip = build.spec.pip
        names = {spec.partition("==")[0] for spec in pip}
        assert {"torch", "torchvision"} <= names, build
        first_with_audio = (1, 7) if build.spec.index else (1, 2)
        no_audio_loads = (build.version.parts[:2], str(build.cuda)) == ((2, 12), "13.2")
        has_audio = build.version.parts >= first_with_audio and not no_audio_loads
        assert ("torchaudio" in names) == has_audio, build
        assert ("numpy<2" in pip) == (build.version.parts < (2, 3)), build
        if build.spec.index:
            assert build.spec.index.endswith(build.fill("/cu{cuda_digits}")), build

"""Real images of the recipes that need no check of their own beyond `inspect` and `smoke --cpu`."""

import pytest

from envbuilder.planning.recipes import recipe_folders
from tests.engines import without_network
from tests.recipes.trials import build_and_check, build_and_smoke, plan

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", recipe_folders())
def test_the_pick_for_each_common_driver(envbuilder, tmp_path, name):
    """Drivers that share a pick share its image, so only the first pays for it."""
    for driver in ("535", "570", "580"):
        (tmp_path / "envbuilder.lock").unlink(missing_ok=True)  # its pins would stay
        stages = build_and_smoke(envbuilder, name, "A100", driver)
        assert [stage for stage in stages.values() if stage["status"] not in ("pass", "skipped")] == []
        stack = plan(name, "A100", driver).stack
        if "smoke.py" in stack.files:
            assert stages["framework"]["summary"].startswith(f"{name} {stack.version}")
        elif stack.nvcc:
            assert stages["nvcc"]["status"] == "pass"


def test_the_toolkit_alone(envbuilder):
    stages = build_and_smoke(envbuilder, "cuda", "GTX 1080", "550")
    assert stages["libraries"]["status"] == stages["nvcc"]["status"] == "pass"


def test_jittor_trains(envbuilder):
    assert "loss fell" in build_and_check(envbuilder, "jittor", "RTX 4090", "550")


def test_a_jittor_bundle_trains_with_no_route(envbuilder, tmp_path, no_engine):
    target = ("--gpu", "RTX 4090", "--driver", "550")
    assert envbuilder("lock", "--framework", "jittor", *target).returncode == 0
    assert envbuilder("export", "bundle", "--out", "node").returncode == 0
    run = without_network(tmp_path / "node")
    run("build", "--bundle", "envbuilder-bundle.tar", "--prefix", "env")
    stages = {stage["name"]: stage for stage in run("smoke", "--cpu")["stages"]}
    assert "loss fell" in stages["framework"]["summary"] and run("verify")["ok"]


def test_pytorch_trains_and_compiles(envbuilder):
    shown = build_and_check(envbuilder, "pytorch", "GTX 1080", "580")
    assert "loss fell" in shown and "torch.compile works" in shown

"""What the tests of the recipes share: a plan for one host, and a real image taken through every check."""

import json

from envbuilder.host.targets import find_targets, parse_driver
from envbuilder.planning.constraints import parse_framework
from envbuilder.planning.planner import make_plan
from envbuilder.planning.recipes import find_recipe


def plan(spec, gpu=None, driver=None):
    name, constraints = parse_framework(spec)
    targets = find_targets([gpu], parse_driver(driver), (), None) if gpu else ()
    return make_plan(find_recipe(name), targets, constraints)


def versions(chosen):
    """Of the framework, CUDA and cuDNN."""
    return tuple(str(part) for part in (chosen.stack.version, chosen.stack.cuda, chosen.stack.cudnn) if part)


def requirements(chosen):
    return [chosen.build.fill(spec) for spec in chosen.build.spec.pip]


def build_and_smoke(envbuilder, spec, gpu, driver):
    """Builds, inspects, verifies and smoke-tests on the CPU. Returns the stages by name."""
    target = ("--gpu", gpu, "--driver", driver)
    image = _answer(envbuilder("build", "--framework", spec, *target, "--bootstrap-base", "--json"))["image"]
    assert _answer(envbuilder("inspect", image, *target, "--json"))["runs"] is True
    assert _answer(envbuilder("verify", image, "--json"))["ok"]
    return {stage["name"]: stage for stage in _answer(envbuilder("smoke", "--cpu", "--json"))["stages"]}


def build_and_check(envbuilder, spec, gpu, driver):
    """Returns what the framework's stage showed."""
    stages = build_and_smoke(envbuilder, spec, gpu, driver)
    assert stages["libraries"]["status"] == stages["framework"]["status"] == "pass", stages
    return stages["framework"]["summary"]


def _answer(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(result.stdout)

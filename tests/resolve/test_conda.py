import json
import os
import sys
from datetime import date

import pytest

from envbuilder.compat.versions import Version
from envbuilder.core.errors import UnavailableError
from envbuilder.model.platform import PLATFORMS
from envbuilder.resolve.conda import CondaSolver
from envbuilder.resolve.locker import WITHOUT_GIT
from envbuilder.sources.sources import Source, Sources


@pytest.fixture
def empty_channel(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))
    for subdir in ("linux-64", "noarch"):
        (tmp_path / subdir).mkdir()
        (tmp_path / subdir / "repodata.json").write_text('{"packages": {}}')
    return Sources(conda=Source(tmp_path.as_uri()), proxies={"http_proxy": "http://127.0.0.1:1"})


def test_the_solver_leaves_no_variable_thread_or_process(empty_channel):
    variables, threads = dict(os.environ), set(sys._current_frames())
    solver = CondaSolver(empty_channel)
    for _ in range(100):
        assert solver.limits_as_of(["zlib"], date.today()) == {"zlib": None}
        assert set(sys._current_frames()) <= threads
    worker = solver._worker
    del solver
    assert dict(os.environ) == variables and worker.returncode is not None


def test_a_channel_without_micromamba_lacks_a_file(empty_channel):
    with pytest.raises(UnavailableError) as caught:
        CondaSolver(empty_channel).installer()
    assert caught.value.finding.cause == "source-lacks-file"


def test_a_solver_that_is_killed_is_reported(empty_channel):
    solver = CondaSolver(empty_channel)
    solver._worker.kill()
    with pytest.raises(UnavailableError, match="solver ended with status -9"):
        solver.installer()


def conda_names(world):
    return {package.name for package in world.locked.conda}


def test_git_comes_without_its_perl_unless_something_else_needs_that(world):
    world.require("frame")
    world.publish_conda("perl", "5.32")
    world.publish_conda("git", "2.50", depends=["perl 5.*"])
    world.publish_conda("parallel", "1.0", depends=["perl"])
    world.lock()
    assert conda_names(world) & {"git", "perl"} == {"git"}
    for wanted in ("parallel", "perl", "git"):
        world.lock(with_conda=wanted)
        assert {"git", "perl"} <= conda_names(world)


def test_git_is_left_out_with_a_note_and_comes_with_an_upgrade(world):
    world.require("frame")
    world.publish_conda("git", "2.40", depends=["absent"])
    world.lock()
    assert "git" not in conda_names(world) and WITHOUT_GIT in world.result.findings
    before = world.locked.conda
    world.publish_conda("git", "2.50")
    world.publish("extra", "1.0")
    assert "extra" in world.lock(with_="extra") and world.locked.conda == before
    world.lock(upgrade=True)
    assert "git" in conda_names(world) and WITHOUT_GIT not in world.result.findings


@pytest.mark.parametrize("platform", PLATFORMS.values(), ids=PLATFORMS)
def test_a_build_for_the_processors_baseline_is_taken(empty_channel, tmp_path, platform):
    """conda-forge's `_x86_64-microarch-level` requires `__archspec` in this form."""
    builds = {"1": [], "2": [f"__archspec 1.* {platform.machine}"], "3": ["__archspec 1.* x86_64_v3"]}
    packages = {
        f"fast-{version}-0.tar.bz2": {"name": "fast", "version": version, "depends": depends}
        | {"build": "0", "build_number": 0}
        for version, depends in builds.items()
    }
    (tmp_path / platform.conda_subdir).mkdir(exist_ok=True)
    (tmp_path / platform.conda_subdir / "repodata.json").write_text(json.dumps({"packages": packages}))
    (record,) = CondaSolver(empty_channel, platform).solve(["fast"], None, Version("2.28"), ())
    assert record.version == "2"

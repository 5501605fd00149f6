"""Locking for Arm on another processor."""

import os

import pytest

from envbuilder import api
from envbuilder.core.errors import IncompatibleError
from envbuilder.engine import emulation
from envbuilder.model.lockfile import format_lock
from tests.fixtures.mirror import wheel


@pytest.fixture
def both(world):
    """frame 3.0 and `native` have builds for both processors, and the project has a package for each."""
    rows = [{"version": "3.0", "code": {"sass": ["8.6"]}, "machine": name} for name in ("x86_64", "aarch64")]
    world.write_recipe(builds=rows)
    file, data = wheel("native", "1.0", (), "")
    for machine in ("x86_64", "aarch64"):
        world.index.publish_file("native", file.replace("any", f"manylinux2014_{machine}"), data)
        world.publish(f"for{machine[:3]}", "1.0")
    world.require(
        "frame", "native", "forx86; platform_machine == 'x86_64'", "foraar; platform_machine == 'aarch64'"
    )
    return world


def test_the_lock_follows_the_processor(both):
    assert both.lock(as_of="now").keys() == {"frame", "native", "forx86"}
    assert "aarch64" not in format_lock(both.locked) and "subdir" not in format_lock(both.locked)

    assert both.lock(as_of="now", machine="aarch64").keys() == {"frame", "native", "foraar"}
    lock = both.locked
    assert (lock.machine, both.result.machine) == ("aarch64", "aarch64")
    assert {package.path.split("/")[0] for package in (lock.installer, *lock.conda)} == {"linux-aarch64"}
    assert "native-1.0-py3-none-manylinux2014_aarch64.whl" in [p.file for p in lock.project.packages]

    api.render("out", locked=True)
    assert "\nFROM --platform=linux/arm64 " in (both.folder / "out/Dockerfile").read_text()


@pytest.mark.skipif(os.uname().machine == "aarch64", reason="this host needs no emulation")
def test_installing_elsewhere_needs_emulation(both, monkeypatch):
    monkeypatch.setattr(emulation, "_HANDLERS", both.folder)  # this machine may have an emulator
    with pytest.raises(IncompatibleError, match="needs emulation"):
        api.build(prefix="env", **both.options(as_of="now", machine="aarch64"))
    assert not (both.folder / "env").exists()

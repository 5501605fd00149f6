"""When the GPU forces a later framework, the packages that are too old for it move too, and no others."""

import pytest

from envbuilder import api
from envbuilder.core.errors import UnsolvableError
from tests.fixtures.folders import tar_of
from tests.fixtures.mirror import wheel


@pytest.fixture
def world(world):
    """frame 1.0 is of the project's date. An SM 9.0 needs frame 4.0, which needs Python 3.10."""
    builds = [
        {"version": "1.0", "code": {"sass": ["8.6"]}, "python": ["3.9"]},
        {"version": "4.0", "code": {"sass": ["9.0"]}, "python": ["3.10", "3.11"]},
    ]
    world.builds, world.released = builds, {"1.0": "2021-03-01", "4.0": "2024-03-01"}
    world.write_recipe(builds=builds, released=world.released)
    return world


def as_framework(world, package):
    """Gives the framework a package name that the tables know."""
    for version, day in world.released.items():
        world.publish(package, version, day)
    fields = {"packages": [package], "pip": [f"{package}=={{version}}"], "name": "mine"}
    world.write_recipe(builds=world.builds, released=world.released, **fields)


def publish_compiled(world, name, version, pythons, day="2021-01-01", sdist=True):
    for tag in pythons:
        file = f"{name}-{version}-{tag}-{tag}-manylinux2014_x86_64.whl"
        world.index.publish_file(name, file, wheel(name, version)[1], uploaded=day)
    if sdist:
        top = f"{name}-{version}"
        files = {f"{top}/PKG-INFO": f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n"}
        world.index.publish_file(
            name, f"{top}.tar.gz", tar_of(files | {f"{top}/a.c": ""}, "gz"), uploaded=day
        )


def publish_arrays(world, sdist=True):
    publish_compiled(world, "arrays", "1.0", ["cp39"], sdist=sdist)
    publish_compiled(world, "arrays", "1.1", ["cp39"], sdist=sdist)
    publish_compiled(world, "arrays", "1.2", ["cp39", "cp310"], "2021-02-01")
    publish_compiled(world, "arrays", "2.0", ["cp310", "cp311"], "2021-05-01")


@pytest.mark.parametrize(("pin", "sdist"), [("==1.0", True), ("==1.0", False), ("<1.2", True)])
def test_a_pin_without_a_wheel_takes_the_nearest_release_that_has_one(world, pin, sdist):
    publish_arrays(world, sdist)
    world.require("frame==1.0", f"arrays{pin}", committed="2021-06-01")
    assert world.lock(gpu="9.0")["arrays"] == "1.2"
    assert world.evidence("pin-changed") == [
        f"arrays 1.2, in place of arrays{pin}: the older release has no wheel for Python 3.10"
    ]
    assert api.lock(check=True).ok


def test_nothing_moves_where_the_framework_stays_or_the_user_gave_the_pin(world):
    publish_arrays(world, sdist=False)
    world.require("frame==1.0", "arrays==1.0", committed="2021-06-01")
    assert world.lock()["arrays"] == "1.0"
    with pytest.raises(UnsolvableError):
        world.lock(gpu="9.0", with_="arrays==1.0", as_of="2021-06-01")
    assert not world.plan(gpu="9.0", with_="frame==1.0").ok


def test_a_companion_is_named_when_it_moves_and_stays_if_the_user_pinned_it(world):
    for version, day in (("1.0", "2021-03-01"), ("4.0", "2024-03-01")):
        world.publish("triton", version, day)
    world.require("frame==1.0", "triton==1.0", committed="2021-06-01")
    assert world.lock(gpu="9.0")["triton"] == "4.0"
    assert world.evidence("pin-changed")[0].startswith("triton 4.0, in place of triton==1.0")
    assert world.lock(gpu="9.0", with_="triton==1.0")["triton"] == "1.0"


def test_a_pinned_package_moves_if_it_pins_one_without_a_wheel(world):
    publish_arrays(world)
    world.publish("models", "1.0", "2021-01-01", ["arrays==1.0"])
    world.publish("models", "1.5", "2021-02-01", ["arrays==1.2"])
    world.require("frame==1.0", "models==1.0", committed="2021-06-01")
    assert world.lock(gpu="9.0").items() >= {("models", "1.5"), ("arrays", "1.2")}
    assert "models 1.5, in place of models==1.0: it holds back arrays" in world.evidence("pin-changed")


def test_a_pin_gives_way_to_what_the_later_framework_requires(world):
    world.publish("frame", "5.0", "2024-03-01", ["algebra>=2"])
    for name in ("algebra", "plots"):
        for version, day in (("1.0", "2021-01-01"), ("2.0", "2021-02-01")):
            world.publish(name, version, day)
    builds = [world.builds[0], world.builds[1] | {"version": "5.0"}]
    world.write_recipe(builds=builds, released={"1.0": "2021-03-01", "5.0": "2024-03-01"})
    world.require("frame==1.0", "plots==1.0", "algebra==1.0", committed="2021-06-01")
    assert world.lock(gpu="9.0").items() >= {("algebra", "2.0"), ("plots", "1.0")}
    assert [line.split(":")[0] for line in world.evidence("pin-changed")] == [
        "algebra 2.0, in place of algebra==1.0"
    ]


def test_libraries_of_the_frameworks_internals_are_of_its_date(world):
    as_framework(world, "jax")
    for version, day in (("1.0", "2021-01-01"), ("2.0", "2024-04-01"), ("3.0", "2026-01-01")):
        world.publish("flax", version, day, ["optax"])
        world.publish("optax", version, day)
    world.require("jax==1.0", "flax==1.0", committed="2021-06-01")
    assert world.lock(gpu="9.0", framework="mine").items() >= {("flax", "2.0"), ("optax", "2.0")}


@pytest.mark.parametrize("line", ["timm==0.3.2", "timm"])
def test_an_outgrown_release_moves_to_the_first_that_works(world, line):
    as_framework(world, "torch")
    for version, day in (("0.3.2", "2021-01-01"), ("0.4.5", "2021-08-01"), ("0.9", "2023-05-01")):
        world.publish("timm", version, day)
    world.require("torch", line, committed="2021-06-01")
    options = {"gpu": "9.0", "framework": "mine", "as_of": "2021-06-01"}
    assert world.lock(**options)["timm"] == "0.4.5"
    assert "torch._six" in world.evidence("pin-changed")[0]
    assert world.lock(with_="timm==0.3.2", **options)["timm"] == "0.3.2"
    assert "timm>=0.4.5 works" in world.evidence("known-break")[0]


@pytest.mark.parametrize(("needs", "expected"), [("numpy", "1.23.5"), ("numpy>=1.24", "1.24.0")])
def test_a_later_framework_takes_old_code_past_a_break_only_if_it_must(world, needs, expected):
    for version, day in (("1.20.0", "2021-01-30"), ("1.23.5", "2022-11-20"), ("1.24.0", "2022-12-18")):
        world.publish("numpy", version, day)
    world.publish("frame", "5.0", "2025-08-06", [needs])
    builds = [world.builds[1] | {"version": "5.0"}]
    world.write_recipe(builds=builds, released={"5.0": "2025-08-06"}, pip=["frame=={version}", "numpy"])
    world.require("frame", committed="2021-06-01")
    assert world.lock(gpu="9.0")["numpy"] == expected

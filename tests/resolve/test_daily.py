"""`add`, `--upgrade`, `--upgrade-package` and `list`: what moves, what stays, and what is said about it."""

import io
import json
import tarfile
from pathlib import Path

import pytest
from msgspec.structs import replace

from envbuilder import api
from envbuilder.model.lock import lock_digest
from envbuilder.model.lockfile import LOCK_FILE, format_lock, read_lock
from envbuilder.probe.confine import Confinement
from envbuilder.resolve import update
from envbuilder.resolve.needs import upper_limit

OLD, NEW = "2021-01-01", "2025-01-01"


@pytest.fixture
def world(world):
    world.write_recipe(python=["3.9"])
    for name in ("hub", "tables", "colours"):
        world.publish(name, "1.0", OLD)
        world.publish(name, "2.0", NEW)
    world.publish("setuptools", "1.0", OLD)
    world.publish("viewer", "1.0", OLD, ["hub"])
    world.publish("viewer", "2.0", NEW, ["hub", "colours"])
    return world


def versions():
    return {p.name: p.version for p in read_lock(LOCK_FILE).python_packages if p.name != "setuptools"}


def held(result):
    return [line for f in result.findings if f.cause == "held-back" for line in (f.message, *f.evidence)]


def start(world, *lines, committed=None, **options):
    world.require("frame", *lines, committed=committed)
    api.init(**world.options(**options))
    return api.lock()


@pytest.mark.parametrize(
    ("lines", "day"),
    [
        (["frame", "hub", "tables==1.0"], None),
        (["frame", "tables==1.0"], None),
        (["frame", "hub==1.0", "tables==1.0"], OLD),
        (["frame==1.0", "hub", "tables"], "2021-03-01"),
    ],
)
def test_pins_date_a_project_only_with_the_framework_or_most_of_the_list(world, lines, day):
    world.require(*lines)
    world.lock()
    assert world.locked.as_of == day


@pytest.mark.parametrize("written", [{}, {"as_of": "2021-06-01"}])
def test_what_is_added_is_of_today_and_stays_so_and_the_rest_stays_as_it_was(world, written):
    start(world, "hub", committed="2021-06-01", **written)
    api.add("viewer")
    expected = {"frame": "1.0", "hub": "1.0", "viewer": "2.0", "colours": "2.0"}
    assert versions() == expected and api.lock(check=True).ok
    world.publish("viewer", "3.0", NEW)
    world.require("frame", "hub", "tables", committed="2021-06-01")
    api.lock()
    assert versions() == expected | {"tables": "1.0"}
    LOCK_FILE.unlink()
    api.lock()
    assert versions() == {"frame": "1.0", "hub": "1.0", "tables": "1.0", "viewer": "3.0"}


@pytest.mark.integration
def test_an_addition_fits_around_an_old_project_and_an_upgrade_moves_what_it_must(world):
    world.publish("viewer", "3.0", NEW, ["hub>=2"])
    start(world, "hub", "tables", committed="2021-06-01")
    assert held(api.add("viewer")) == [
        "viewer is held at 2.0, although 3.0 exists.",
        "viewer 3.0 needs hub>=2, and the lock has 1.0",
    ]
    assert versions()["hub"] == "1.0" and not held(api.lock(upgrade_package="Viewer"))
    expected = {"frame": "1.0", "hub": "2.0", "tables": "1.0", "viewer": "3.0"}
    assert versions() == expected
    api.add("colours")
    api.remove("colours")
    assert versions() == expected


def test_an_addition_that_needs_another_framework_gets_it(world):
    world.publish("kernels", "1.0", NEW, ["frame==3.0"])
    start(world, "hub", committed="2021-06-01")
    api.add("kernels")
    assert versions() == {"frame": "3.0", "hub": "1.0", "kernels": "1.0"} and api.lock(check=True).ok


def test_an_upgrade_leaves_the_projects_date_for_good_and_a_moved_pin_stays_moved(world):
    world.require("frame==1.0", "hub", committed="2021-06-01")
    assert world.lock(gpu="9.0")["hub"] == "1.0"
    assert api.lock(upgrade=True).as_of is None and versions() == {"frame": "2.0", "hub": "2.0"}
    assert api.lock(check=True).ok and "--as-of 2021-06-01" in api.init().reasons["as_of"]


@pytest.mark.integration
def test_a_written_date_holds_through_an_upgrade_except_for_what_the_user_moved(world):
    api.init(**world.options(from_=None, framework="mine", with_=["hub", "tables"], as_of="2021-06-01"))
    api.add("viewer")
    api.lock(upgrade_package=["tables", "frame"])
    result = api.lock(upgrade=True)
    assert versions() == {"frame": "3.0", "hub": "1.0", "tables": "2.0", "viewer": "2.0", "colours": "2.0"}
    assert any("delete `as-of` from envbuilder.toml" in finding.fix for finding in result.findings)
    assert api.lock(check=True).ok
    api.lock(as_of="2021-07-01", upgrade=True)
    assert set(versions().values()) == {"1.0"}


def test_a_typed_date_is_left_as_the_output_says(world):
    world.require("frame", "hub")
    world.lock(as_of="2021-06-01")
    assert "--upgrade --as-of now" in api.lock(upgrade=True).findings[0].fix and versions()["hub"] == "1.0"
    api.lock(upgrade=True, as_of="now")
    assert versions() == {"frame": "3.0", "hub": "2.0"}


@pytest.mark.integration
def test_one_package_moves_and_what_holds_it_is_named(world):
    world.publish("plots", "0.1", OLD, ["hub"])
    world.publish("plots", "1.0", OLD, ["hub<4"])
    start(world, "plots", "tables", "colours<2")
    for name, version in (("hub", "3.0"), ("hub", "4.0"), ("tables", "3.0")):
        world.publish(name, version, NEW)
    result = api.lock(upgrade_package=["hub", "colours"])
    assert versions() == {"frame": "3.0", "plots": "1.0", "hub": "3.0", "tables": "2.0", "colours": "1.0"}
    assert {"plots needs hub<4", "the project needs colours<2"} < set(held(result))
    world.publish("plots", "2.0", NEW, ["hub"])
    assert not held(api.lock(upgrade_package="hub"))
    assert (versions()["plots"], versions()["hub"], versions()["tables"]) == ("2.0", "4.0", "2.0")


@pytest.mark.integration
def test_the_framework_moves_with_what_is_built_against_it(world):
    world.publish("kernels", "1.0", OLD, ["frame==1.0"])
    start(world, "kernels", "hub", committed="2021-06-01")
    assert "kernels" in " ".join(held(api.lock(upgrade_package="frame"))) and versions()["frame"] == "1.0"
    world.publish("kernels", "3.0", "2023-04-01", ["frame==3.0"])
    assert "framework-moved" not in {finding.cause for finding in api.lock(upgrade_package="mine").findings}
    assert versions() == {"frame": "3.0", "kernels": "3.0", "hub": "1.0"} and api.lock(check=True).ok
    api.add("tables")
    api.remove("tables")
    assert versions() == {"frame": "3.0", "kernels": "3.0", "hub": "1.0"}
    assert "8.6" in " ".join(held(api.lock(upgrade_package="frame")))


def test_a_conda_package_moves_alone(world):
    for name in ("codec", "aligner"):
        world.publish_conda(name, "1")
    start(world, with_conda=["codec<3", "aligner"])
    for name, version in (("codec", "2"), ("codec", "3"), ("aligner", "2")):
        world.publish_conda(name, version)
    result = api.lock(upgrade_package="codec")
    conda = {package.name: package.version for package in read_lock(LOCK_FILE).conda}
    assert (conda["codec"], conda["aligner"]) == ("2", "1")
    assert held(result) == ["codec is held at 2, although 3 exists.", "the project needs codec<3"]


def test_a_wrong_name_is_refused(world):
    start(world, "tables")
    for options, words in [
        ({"upgrade_package": "tabels"}, "Did you mean tables"),
        ({"upgrade_package": "tables==2"}, "envbuilder add"),
        ({"upgrade_package": "tables", "locked": True}, "Give one"),
        ({"upgrade_package": "tables", "check": True}, "Give one"),
    ]:
        with pytest.raises(api.InputError) as caught:
            api.lock(**options)
        assert words in caught.value.finding.fix


@pytest.mark.parametrize("committed", [None, "2021-06-01"])
def test_a_small_addition_asks_only_for_itself_and_gives_the_same_lock(world, monkeypatch, committed):
    start(world, "hub", "tables", committed=committed)
    before = {path: path.read_text() for path in (LOCK_FILE, Path("envbuilder.toml"))}
    world.index.requests.clear()
    api.add("viewer<3")
    assert not [path for path in world.index.requests if "conda" in path or "tables" in path]
    quick = LOCK_FILE.read_text()
    for path, text in before.items():
        path.write_text(text)
    monkeypatch.setattr(update, "_extended", lambda *_: None)
    api.add("viewer<3")
    assert LOCK_FILE.read_text() == quick


def test_add_prints_the_change_and_speaks_of_pyproject_once(world, envbuilder):
    Path("pyproject.toml").write_text("[tool.ruff]\n")
    start(world, "hub")
    first, second = envbuilder("add", "tables"), envbuilder("add", "colours")
    assert "pyproject.toml is unchanged" in first.stderr and "pyproject" not in second.stderr
    assert "+ colours 2.0" in second.stderr and "this build supports" not in second.stderr


def test_list_works_from_the_lock_alone(world, envbuilder):
    world.publish("plots", "1.0", OLD, ["hub>=1,<2", "tables"])
    start(world, "plots==1.0", committed="2021-06-01")
    api.add("viewer")
    world.index.requests.clear()
    listed = {p["name"]: p for p in json.loads(envbuilder("list", "--json").stdout)["packages"]}
    assert listed["hub"]["held_by"] == ["plots needs hub<2", "the date 2021-06-01"]
    assert listed["hub"]["needed_by"] == ["plots", "viewer"] and listed["colours"]["held_by"] == []
    assert (listed["viewer"]["asked_by"], listed["python"]["source"]) == (["with"], "conda-forge")
    assert "\n  colours " in envbuilder("list", "--tree").stdout and world.index.requests == []

    lock = read_lock(LOCK_FILE)
    LOCK_FILE.write_text(format_lock(earlier := replace(lock, reasons=None, undated=())))
    result = api.list_packages()
    assert lock_digest(earlier) == lock_digest(lock) and result.findings
    assert {package.name for package in result.packages} == listed.keys()


@pytest.mark.parametrize(
    ("logged", "limit"),
    [
        ("*", ""),
        (">=1.5.6, <1.5.7 | >=1.5.7+", ""),
        (">=0.1, <1.dev0", "<1"),
        (">=2.1, <2.1+", "==2.1"),
        (">=2, <=2.1+", "<=2.1"),
        ("==2.1+cu118", "==2.1+cu118"),
    ],
)
def test_the_upper_end_of_a_logged_range(logged, limit):
    assert upper_limit(logged) == limit


@pytest.mark.parametrize("by_address", [False, True])
def test_a_build_backend_cannot_write_to_the_project_or_see_a_secret(world, monkeypatch, by_address):
    if not Confinement().is_possible():
        pytest.skip("this system has no namespaces for this user")
    backend = f"""
import contextlib, os, pathlib
def prepare_metadata_for_build_wheel(out, config_settings=None):
    with contextlib.suppress(OSError):
        pathlib.Path({str(world.project / "written")!r}).touch()
    (info := pathlib.Path(out, "nosy-1.0.dist-info")).mkdir()
    need = "tables" if "HF_TOKEN" in os.environ else "hub"
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.1\\nName: nosy\\nVersion: 1.0\\nRequires-Dist: {{need}}\\n"
    )
    return info.name
"""
    system = '[build-system]\nrequires = ["colours"]\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, text in (("backend.py", backend), ("pyproject.toml", system)):
            member = tarfile.TarInfo(f"nosy-1.0/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    path = world.index.publish_file("nosy", "nosy-1.0.tar.gz", data.getvalue())
    monkeypatch.setenv("HF_TOKEN", "secret")
    world.require("frame", f"nosy @ {world.index.url}{path}" if by_address else "nosy")
    assert world.lock().keys() == {"frame", "nosy", "hub"} and not (world.project / "written").exists()


@pytest.mark.integration
def test_a_package_that_needs_a_variable_brings_it_and_takes_it_away(world):
    world.publish("nvidia_nccl_cu12", "2.26.2", OLD)
    start(world)
    api.add("nvidia-nccl-cu12")
    assert read_lock(LOCK_FILE).stack.env["NCCL_CUMEM_HOST_ENABLE"] == "0" and api.lock(check=True).ok
    api.remove("nvidia-nccl-cu12")
    assert "NCCL_CUMEM_HOST_ENABLE" not in read_lock(LOCK_FILE).stack.env

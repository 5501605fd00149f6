"""What a `[[repair]]` in envbuilder.toml does to the lock."""

import pytest

from envbuilder import api
from envbuilder.model.lockfile import read_lock
from envbuilder.model.request import Repair
from envbuilder.project.settings import edited_settings, read_settings
from tests.fixtures.folders import sources_of, tar_of

SETTINGS = 'from = "project"\nrecipes = "recipes"\ngpu = "8.6"\ndriver = "550"\nas-of = "2023-06-01"\n'


@pytest.fixture
def lock(world):
    for version, day in (("1.0", "2021-01-01"), ("2.0", "2022-01-01"), ("3.0", "2024-01-01")):
        world.publish("hub", version, day)

    def lock(*repairs, options=""):
        tables = "".join(f"[[repair]]\n{repair}\n" for repair in repairs)
        (world.folder / "envbuilder.toml").write_text(f"{SETTINGS}{options}\n{tables}")
        world.result = api.lock()
        world.locked = read_lock(world.folder / "envbuilder.lock")
        return {package.name: package.version for package in world.locked.python_packages}

    return lock


def test_a_repair_stays_dated_and_deleting_it_undoes_it(world, lock):
    world.require("frame", "hub")
    assert lock('with = "hub<2"')["hub"] == "1.0"
    assert not world.evidence("pin-changed")
    assert lock()["hub"] == "2.0"
    assert lock('with = "hub>2"')["hub"] == "3.0"
    assert lock()["hub"] == "2.0"


def test_a_repair_overrules_the_project_and_says_so(world, lock):
    world.require("frame", "hub==2.0 --hash=sha256:" + "0" * 64)
    assert lock('with = "hub<2"')["hub"] == "1.0"
    assert "requirements.txt:2: hub==2.0" in world.evidence("pin-changed")[0]


def test_the_users_options_win_over_a_repair(world, lock):
    world.require("frame")
    options = 'with = "hub==2.0"\npython = "3.10"'
    assert lock('with = "hub<2"', 'python = "3.9"', options=options)["hub"] == "2.0"
    assert str(world.locked.stack.python) == "3.10"
    assert world.evidence("pin-changed") == ["[[repair]]: hub<2", "[[repair]]: python==3.9.*"]


def test_the_later_of_two_contradicting_repairs_counts(world, lock):
    world.require("frame", "hub")
    assert lock('with = "hub<2"', 'with = "hub>2"')["hub"] == "3.0"


def test_python_the_framework_conda_and_a_variable(world, lock):
    world.publish_conda("libgl", "1.7")
    world.require("frame==3.0")
    lock()
    before = world.locked
    assert (
        lock('python = "3.9"', 'with = "frame<3"', 'with-conda = "libgl"', 'env = "A=b c"')["frame"] == "2.0"
    )
    stack = world.locked.stack
    assert (str(stack.python), stack.env) == ("3.9", {"A": "b c"})
    assert "libgl" in world.locked.package_names()
    lock()
    assert world.locked == before


def test_build_tools(world, lock):
    for version in ("60.0", "65.0"):
        world.publish("setuptools", version)
    world.publish("wheel", "0.30")
    files = {f"old-1.0/{path}": text for path, text in sources_of("old").items()}
    files["old-1.0/PKG-INFO"] = "Metadata-Version: 2.2\nName: old\nVersion: 1.0\n"
    world.index.publish_file("old", "old-1.0.tar.gz", tar_of(files, "gz"), uploaded="2020-01-01")
    world.require("frame", "old")

    def tools(*repairs):
        lock(*repairs)
        return {tool.name: tool.version for tool in world.locked.project.build_requirements}

    repair = 'build-with = ["setuptools<61", "cython<3", "hub"]\npackage = "old"'
    assert tools(repair) == {"setuptools": "60.0", "wheel": "0.30", "hub": "3.0"}
    assert tools() == {"setuptools": "65.0", "wheel": "0.30"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repair = 1", "not a list of tables"),
        ("[repair]\nwith = 'a'", "not a list of tables"),
        ("[[repair]]\nbecause = 'a'", "1 changes nothing"),
        ("[[repair]]\nwith = 'a'\n[[repair]]\nwiht = 'a'", "2 has no option named 'wiht'"),
        ("[[repair]]\nwith = true", "takes text"),
        ("[[repair]]\nwith = ''", "not a package on an index"),
        ("[[repair]]\nwith = './folder'", "not a package on an index"),
        ("[[repair]]\nwith = 'a @ https://me:secret@127.0.0.1/a.whl'", "an address is not a package"),
        ("[[repair]]\nwith-conda = '--channel x'", "not a conda package"),
        ("[[repair]]\nbuild-with = 'a b'", "not a package on an index"),
        ("[[repair]]\nwith = 'a'\npackage = 'b'", "without `build-with`"),
        ("[[repair]]\nenv = 'TOKEN'", "does not set a variable"),
        ('[[repair]]\nenv = "A=secret\\nRUN x"', "does not set a variable"),
        ("[[repair]]\npython = '>=3'", "not a series of Python"),
    ],
)
def test_a_malformed_repair_is_named(world, text, message):
    world.require("frame")
    (world.folder / "envbuilder.toml").write_text(SETTINGS + text)
    with pytest.raises(api.InputError, match=message) as caught:
        api.plan()
    assert "secret" not in str(caught.value.finding)


@pytest.mark.parametrize(
    "text",
    [
        "# mine\nfrom = '.'",
        "# mine\nrepair = [{with = 'a'}]\n",
        "[[repair]]\nwith = 'a'  # mine\n\n[run]\nenv = 'A=1'",
    ],
)
def test_repairs_are_added_after_the_files_own(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    added = Repair(build_with=("a<1", "b"), package="c", because='it says "no"\n')
    for _ in range(2):
        text = edited_settings(text, {"repair": (added,), "as_of": "2020-01-01"}, {"as_of": "why"})
    (tmp_path / "envbuilder.toml").write_text(text)
    request = read_settings().request
    assert (request.repair[-2:], request.as_of) == ((added, added), "2020-01-01")
    assert "# mine" in text
    assert 'as-of = "2020-01-01"  # why\n' in text

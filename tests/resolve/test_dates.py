"""A project is resolved as of its own date, and only what has to be is newer."""

import pickle

import pytest

from envbuilder import api
from envbuilder.core.errors import IncompatibleError, InputError, UnsolvableError
from envbuilder.core.progress import Progress
from envbuilder.environment.render.dockerfile import variables_of
from envbuilder.resolve import conflict
from tests.fixtures.mirror import Mirror


@pytest.fixture
def world(world):
    for name in ("hub", "certifi", "setuptools"):
        for version, day in (("1.0", "2021-01-01"), ("2.0", "2022-01-01"), ("3.0", "2024-01-01")):
            world.publish(name, version, day)
    return world


def test_git_dates_the_project_and_a_new_commit_moves_nothing(world):
    world.require("frame", "hub", "certifi", committed="2022-06-01")
    assert (world.plan().as_of, world.plan().version, world.plan().python) == ("2022-06-01", "2.0", "3.9")
    assert world.lock() == {"frame": "2.0", "hub": "2.0", "setuptools": "2.0", "certifi": "3.0"}
    first = world.locked
    assert first.as_of == "2022-06-01"

    world.require("frame", "hub", "certifi", "# a comment", committed="2024-06-01")
    assert api.lock(check=True).ok
    world.lock()
    assert (world.locked.as_of, world.locked.project) == (first.as_of, first.project)
    assert world.lock(upgrade=True)["hub"] == "3.0"


def test_the_dependency_files_date_comes_before_the_last_commits(world):
    world.require("frame", committed="2021-06-01")
    (world.project / "README").write_text("A later change")
    world.commit("2024-06-01")
    assert world.plan().as_of == "2021-06-01"
    assert world.plan(as_of="2023-03-01").version == "3.0"
    assert world.plan(as_of="now").as_of is None


def test_the_last_commit_is_tried_before_giving_up(world):
    world.index.publish_file("fragile", "fragile-1.0.tar.gz", b"no archive", uploaded="2021-01-01")
    world.publish("fragile", "2.0", "2024-01-01")
    world.require("frame", "fragile", committed="2021-06-01")
    (world.project / "README").write_text("A later change")
    world.commit("2024-06-01")
    assert world.lock()["fragile"] == "2.0"
    assert world.locked.as_of == "2024-06-01" and api.lock(check=True).ok


def test_without_history_the_newest_pin_gives_the_date(world):
    world.publish("tables", "1.5", "2022-05-01", ["hub"])
    world.publish("tables", "2.5", "2024-05-01")
    world.require("frame", "tables==1.5", "certifi==1.0")
    assert "newest pin" in world.plan().reasons["as_of"]
    versions = world.lock()
    assert (world.result.as_of, versions["hub"], versions["frame"]) == ("2022-05-01", "2.0", "2.0")
    assert api.lock(check=True).ok


def test_a_later_pin_and_its_needs_may_be_newer_and_nothing_else_is(world):
    world.publish("viewer", "5.0", "2023-02-01", ["colours>=2"])
    for version, day in (("1.0", "2021-01-01"), ("2.0", "2023-01-01"), ("3.0", "2026-01-01")):
        world.publish("colours", version, day)
    world.require("frame", "hub", committed="2021-06-01")
    versions = world.lock(with_="viewer==5.0", as_of="2021-06-01")
    assert (versions["hub"], versions["frame"]) == ("1.0", "1.0")
    assert world.evidence("newer-than-date") == ["colours 2.0", "viewer 5.0"]


def test_a_pin_that_the_gpu_cannot_run_moves_with_what_is_built_against_it(world):
    world.write_recipe(companions=["vision"])
    world.publish("vision", "1.0", "2021-03-01", ["frame==1.0"])
    world.publish("vision", "2.0", "2022-03-01", ["frame==2.0"])
    world.require("frame==1.0", "vision==1.0", "hub", committed="2021-06-01")
    assert world.lock(gpu="9.0") == {"frame": "2.0", "vision": "2.0", "hub": "1.0", "setuptools": "1.0"}
    assert "project/requirements.txt:1: frame==1.0" in world.evidence("framework-moved")
    assert api.lock(check=True).ok


def test_the_refusal_stays_where_moving_is_no_answer(world):
    world.require("frame==1.0")
    assert not world.plan(gpu="9.0").ok  # it has no date
    world.commit("2021-06-01")
    assert world.plan(gpu="9.0").ok
    assert not world.plan(gpu="9.0", framework="mine==1.0").ok
    world.require("frame==4.0")
    assert not world.plan().ok  # code is not moved back


def test_no_pin_is_moved_past_a_rewrite(world):
    world.write_recipe(rewritten_in=["2.0"])
    world.require("frame==1.0", committed="2021-06-01")
    assert world.plan(gpu="9.0").nearest_version is not None


def test_an_unpinned_framework_moves_no_further_than_the_gpu_needs(world):
    world.require("frame", committed="2021-06-01")
    plan = world.plan(gpu="9.0")
    assert (plan.version, [finding.cause for finding in plan.findings]) == ("2.0", ["framework-moved"])


def test_what_a_later_framework_needs_is_of_its_time(world):
    needs = [f"part{number}" for number in range(6)]
    for number, name in enumerate(needs):
        world.publish(name, "1.0", "2024-02-01", needs[number + 1 : number + 2])
        world.publish(name, "2.0", "2026-01-01")
    world.publish("frame", "5.0", "2024-03-01", [needs[0]])
    world.write_recipe(builds=[{"version": "5.0"}], released={"5.0": "2024-03-01"})
    world.require("frame", "hub", committed="2023-09-01")
    versions = world.lock()
    assert ({versions[name] for name in needs}, versions["hub"]) == ({"1.0"}, "2.0")


def test_a_later_framework_gets_no_older_needs_than_it_was_made_with(world):
    needs = ["algebra", "pillow", "hub", "typing-extensions"]
    for name in ("algebra", "pillow", "typing_extensions"):
        for version, day in (("1.0", "2021-01-01"), ("2.0", "2024-01-01"), ("3.0", "2026-01-01")):
            world.publish(name, version, day)
    world.publish("frame", "5.0", "2024-03-01", needs)
    world.write_recipe(builds=[{"version": "5.0"}], released={"5.0": "2024-03-01"})
    (world.project / "train.py").write_text("import PIL")
    world.require("frame", "hub", "typing-extensions", committed="2022-06-01")
    versions = world.lock()
    assert [versions[name] for name in needs] == ["2.0", "1.0", "2.0", "2.0"]


def test_conda_packages_are_of_the_date_where_the_channel_has_them(world):
    for name, version, built in (("codec", "4", 1_600_000_000), ("codec", "7", 1_700_000_000)):
        world.publish_conda(name, version, built)
    world.publish_conda("aligner", "9", 1_700_000_000)
    world.require("frame", committed="2022-06-01")
    world.lock(with_conda=["codec", "aligner"], as_of="2022-06-01")
    assert {p.name: p.version for p in world.locked.conda}["codec"] == "4"
    assert world.evidence("newer-than-date") == ["aligner 9"]


def test_indexes_without_upload_times_still_serve(world, monkeypatch):
    world.require("frame", "hub", "private", committed="2022-06-01")
    with Mirror(login="me:secret") as extra:
        extra.publish("private", "1.0")
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", extra.url)
        assert world.lock()["hub"] == "2.0"
        world.index.listings.clear()
        assert world.lock(upgrade=True, as_of="2022-06-01")["hub"] == "3.0"
    assert "newer-than-date" in [finding.cause for finding in world.result.findings]


@pytest.mark.parametrize("text", ["yesterday", "2023-13-01", "31/05/2023", "0001-01-01", "9999-12-31", ""])
def test_what_is_no_date_is_refused(text):
    with pytest.raises(InputError, match="not a date"):
        api.plan(framework="jittor", gpu="8.6", driver="550", as_of=text)


def test_a_break_from_before_the_date_is_avoided_unless_the_project_pins_it(world):
    world.publish("librosa", "0.7.2", "2020-01-13", ["numba"])
    world.publish("numba", "0.49.1", "2020-05-08")
    world.publish("numba", "0.51.2", "2020-09-03")
    world.require("frame", "librosa==0.7.2", committed="2021-06-01")
    assert world.lock()["numba"] == "0.49.1"
    assert world.evidence("held-back") == ["librosa 0.7.2 needs numba<0.50: numba.decorators was removed"]
    assert world.lock(with_="numba==0.51.2")["numba"] == "0.51.2"
    assert world.evidence("known-break") and not world.evidence("held-back")


def test_a_pin_that_the_project_s_installer_never_checked_gives_way(world):
    world.publish("plots", "1.0", requires=["arrays==2.0"])
    for name, version in (("plots", "0.5"), ("arrays", "1.0"), ("arrays", "2.0")):
        world.publish(name, version)
    world.write_recipe(python=["3.9"])
    world.require("frame", "plots==1.0", "arrays==1.0")
    assert world.lock(as_of="2020-06-01").items() >= {("plots", "1.0"), ("arrays", "2.0")}
    assert world.evidence("pin-changed") == ["project/requirements.txt:3: arrays==1.0"]
    with pytest.raises(UnsolvableError):
        world.lock(as_of="2021-06-01")
    (world.project / "environment.yml").write_text("dependencies: [arrays=1.0, pip: [frame, plots==1.0]]")
    assert world.lock(as_of="2021-06-01")["arrays"] == "2.0"


def test_a_pin_that_a_conflict_only_mentions_is_put_back(world):
    world.publish("plots", "1.0", requires=["arrays>=1", "tools==2.0"])
    world.publish("arrays", "1.0", requires=["tools==2.0"])
    for name, version in (("arrays", "0.5"), ("tools", "1.0"), ("tools", "2.0")):
        world.publish(name, version)
    world.write_recipe(python=["3.9"])
    world.require("frame", "arrays==1.0", "tools==1.0", "plots==1.0")
    assert world.lock(as_of="2020-06-01").items() >= {("plots", "1.0"), ("arrays", "1.0"), ("tools", "2.0")}
    assert world.evidence("pin-changed") == ["project/requirements.txt:3: tools==1.0"]


def publish_a_long_proof(world, steps):
    """Each release of plots needs another release of arrays, so uv has to rule them out one by one."""
    world.publish("arrays", "1.0")
    for number in range(2, steps + 2):
        world.publish("arrays", f"{number}.0")
        world.publish(f"mid{number}", "1.0", requires=[f"arrays=={number}.0"])
        world.publish("plots", f"{number}.0", requires=[f"mid{number}"])
    world.write_recipe(python=["3.9"])
    world.require("frame", "plots", "arrays==1.0")


@pytest.mark.parametrize("steps", [12, 25])
def test_an_unchecked_pin_gives_way_however_long_the_proof_is(world, steps):
    publish_a_long_proof(world, steps)
    said = []
    progress = type("Steps", (Progress,), {"step": staticmethod(said.append)})()
    assert world.lock(as_of="2020-06-01", progress=progress)["arrays"] == f"{steps + 1}.0"
    assert world.evidence("pin-changed") == ["project/requirements.txt:3: arrays==1.0"]
    assert "Trying without the pin of arrays" in said


def test_a_long_proof_is_shown_with_its_conclusion(world):
    publish_a_long_proof(world, 25)
    with pytest.raises(UnsolvableError) as caught:
        world.lock(as_of="2021-06-01")
    evidence = pickle.loads(pickle.dumps(caught.value)).finding.evidence
    assert "unsatisfiable" in " ".join(evidence) and "project/requirements.txt:3: arrays==1.0" in evidence
    assert len(evidence) < 30


def test_the_number_of_retries_is_bounded(world, monkeypatch):
    monkeypatch.setattr(conflict, "MAX_RETRIES", 0)
    publish_a_long_proof(world, 2)
    with pytest.raises(IncompatibleError, match="No lock was found in 0 attempts"):
        world.lock(as_of="2020-06-01")


def test_a_variable_of_uv_does_not_change_the_lock(world, monkeypatch):
    for version in ("1.0", "2.0"):
        world.publish("plots", version)
    world.require("frame", "plots")
    monkeypatch.setenv("UV_RESOLUTION", "lowest")
    assert world.lock(as_of="now")["plots"] == "2.0"


def test_packages_that_write_into_one_folder_get_one_release(world):
    for name in ("opencv_python_headless", "opencv_contrib_python_headless"):
        for version in ("4.3.0.36", "4.7.0.68"):
            world.publish(name, version)
    world.require("frame", "opencv-python-headless", "opencv-contrib-python-headless==4.3.0.36")
    assert world.lock(as_of="now")["opencv-python-headless"] == "4.3.0.36"


def test_an_old_python_can_compile_and_link_extensions(world):
    world.publish_conda("python", "3.7.12", build="0_cpython")
    world.publish_conda("libxcrypt", "4.4.36")
    world.write_recipe(python=["3.7"])
    world.require("frame")
    world.lock()
    assert "libxcrypt" in {package.name for package in world.locked.conda}
    assert variables_of(world.locked.stack, "/env")["LDSHARED"].startswith("/env/bin/gcc -pthread -shared")

"""Two commands at once, in one folder and with one cache."""

import json

import pytest

pytestmark = pytest.mark.slow

# Two containers run this script. Each writes a file, and waits until it sees the other's file.
MEET = 'mkdir -p ~/.cache/jit && cd ~/.cache/jit && touch "$0" && until [ -e "$1" ]; do sleep 0.1; done; ls'


def test_two_builds_of_one_lock(user, fresh):
    arguments = ("build", *user.recipe(fresh()), "--json")
    first, second = (json.loads(user.finish(build)) for build in [user.start(*arguments) for _ in "ab"])
    assert first["image"] == second["image"]
    assert len(list(user.cache.glob("*/logs/*"))) == [first["reused"], second["reused"]].count(False)
    user.left_nothing()
    assert user.imports("alpha")


def test_a_build_outlives_one_beside_it_that_is_stopped(builder, mirror, gated):
    arguments = ("build", *builder.recipe(gated()))
    stopped = builder.stalled(mirror, "/gate", *arguments)
    earlier = set(builder.cache.glob("*/logs/*"))
    other = builder.start(*arguments)

    def is_building():
        """BuildKit lets it wait for the first one's step without a word."""
        logs = [log.read_text() for log in builder.cache.glob("*/logs/*") if log not in earlier]
        return any("framework/install.sh" in log or "load metadata" in log for log in logs)

    builder.until(other, is_building, "its build")
    mirror.recover()
    stopped.terminate()
    builder.finish(stopped, 143)
    mirror.hang_up()
    builder.finish(other)
    builder.left_nothing()
    assert builder.imports("alpha")


def test_two_installs_into_one_folder(new_user, private_mirror):
    user = new_user(private_mirror)
    arguments = ("build", *user.recipe(), "--prefix", "env", "--json")
    answers = [json.loads(user.finish(install)) for install in [user.start(*arguments) for _ in "ab"]]
    assert sorted(answer["reused"] for answer in answers) == [False, True]
    user.left_nothing()
    assert user.imports("alpha")


def test_two_first_runs_share_one_home(builder, engine):
    for volume in engine.client.volumes.list():
        volume.remove()
    runs = [builder.start("run", "--cpu", "sh", "-c", MEET, *names) for names in ("ab", "ba")]
    assert [builder.finish(run) for run in runs] == ["a\nb\n"] * 2
    builder.left_nothing()

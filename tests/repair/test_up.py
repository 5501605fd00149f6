"""`up`, from a folder of code to a repaired environment."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from envbuilder import api
from envbuilder.environment.install.managed_cache import managed_prefix
from envbuilder.model.request import Repair
from envbuilder.repair import loop
from tests.fixtures.folders import PYTHON
from tests.fixtures.images import write_recipe

slow = pytest.mark.integration

TRAIN = ["python", "train.py"]
SITE = f"lib/python{PYTHON}/site-packages"


def changes(result):
    return [{key: value for key, value in repair.items() if key != "because"} for repair in result.repairs]


def finding(result, cause):
    return next(one for one in result.findings if one.cause == cause)


def drift(bench):
    """`lib` imports a name that `hub` 2.0 has removed."""
    bench.publish("hub", "1.0", code="def download(): pass")
    bench.publish("hub", "2.0", "2021-01-01")
    bench.publish("lib", "1.0", requires=["hub"], code="from hub import download")


@slow
def test_drift_is_repaired_once_for_everyone(bench, monkeypatch):
    drift(bench)
    bench.write("lib", "import lib")
    git = "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false"
    date = {"GIT_COMMITTER_DATE": "2023-05-31T12:00:00Z"}
    subprocess.run(
        f"git init -q; git add -A; {git} commit -qm a", shell=True, check=True, env=os.environ | date
    )
    result = bench.up()
    assert (result.ok, result.verdict, changes(result)) == (True, "cpu-only", [{"with": "hub<2.0"}])
    assert 'as-of = "2023-05-31"  # the last commit to the project\'s dependency files\n' in bench.settings
    assert 'with = "hub<2.0"\nbecause = "lib 1.0 uses hub.download' in bench.settings
    assert bench.environments == [managed_prefix(bench.lock)]
    status = subprocess.check_output(["git", "status", "--short"], text=True)
    assert status.split() == ["??", "envbuilder.lock", "??", "envbuilder.toml"]
    assert api.lock(check=True).ok

    lock, colleague = bench.lock, bench.folder.with_name("colleague")
    shutil.copytree(bench.folder, colleague, ignore=shutil.ignore_patterns(".git", "envbuilder.lock"))
    monkeypatch.chdir(colleague)
    again = api.up(cpu=True)
    assert (again.ok, again.repairs, again.written) == (True, (), ("envbuilder.lock",))
    bench.folder = colleague
    assert bench.lock == lock


@slow
def test_the_projects_pin_is_overruled_but_never_the_users(bench):
    drift(bench)
    bench.write("lib\nhub==2.0", "import lib")
    result = bench.up(with_="hub==2.0")
    assert (result.verdict, result.repairs, bench.versions["hub"]) == ("fail", (), "2.0")
    assert "hub<2.0" in " ".join(finding(result, "not-repaired").evidence)

    text = bench.settings.replace('with = ["hub==2.0"]\n', "# my own words\n")
    (bench.folder / "envbuilder.toml").write_text(text)
    result = bench.up()
    assert (result.ok, bench.versions["hub"]) == (True, "1.0")
    assert finding(result, "pin-changed").evidence == ("requirements.txt:3: hub==2.0",)
    assert bench.settings.startswith(text)


@slow
def test_a_companion_s_pin_that_contradicts_the_framework_s_is_overruled(bench):
    for version in ("1.0", "2.0"):
        bench.publish("vision", version)
    builds = [{"version": one, "pip": ["frame=={version}", f"vision=={one}"]} for one in ("1.0", "2.0")]
    fields = {"packages": ["frame"], "companions": ["vision"], "module": "frame", "builds": builds}
    write_recipe(bench.folder.parent, python=PYTHON, **fields)
    bench.write("frame==2.0\nvision==1.0")
    assert bench.up().ok
    assert (bench.versions["frame"], bench.versions["vision"]) == ("2.0", "2.0")


@slow
def test_a_command_uncovers_one_failure_after_another(bench):
    bench.publish("tqdm", "4.0")
    bench.publish_conda("ffmpeg", "7.0", {"bin/ffmpeg": "#!/bin/sh\n"})
    code = """
import os, subprocess
__import__("tq" + "dm")
os.environ["PATH"] = os.environ["ENVBUILDER_PREFIX"] + "/bin"
subprocess.run(["ffmpeg"])
if os.environ.get("MKL_THREADING_LAYER") != "GNU":
    raise RuntimeError("MKL_THREADING_LAYER=INTEL is incompatible with libgomp.so.1 library")
open("trained", "w")
"""
    bench.write(**{"tools/go.py": code})
    result = bench.up(["python", "tools/go.py"])
    assert changes(result) == [
        {"with": "tqdm"},
        {"with-conda": "ffmpeg <8"},
        {"env": "MKL_THREADING_LAYER=GNU"},
    ]
    assert (result.ok, result.status) == (True, 0)
    assert len(bench.environments) == 1
    assert api.run(["python", "tools/go.py"], cpu=True).status == 0
    assert api.smoke(command=["sh", "-c", 'test "$MKL_THREADING_LAYER" = GNU'], cpu=True).ok
    assert bench.lock.stack.env == {"MKL_THREADING_LAYER": "GNU"}  # which images and exports are made from


@slow
def test_missing_packages_are_added_in_one_trial(bench):
    bench.publish("tqdm", "4.0")
    bench.publish("einops", "1.0")
    bench.write(**{"tools/go.py": "import einops, tqdm"})
    result = bench.up(["python", "tools/go.py"])
    assert result.ok
    assert [sorted(change["with"]) for change in changes(result)] == [["einops", "tqdm"]]


@slow
def test_two_changes_that_only_help_together(bench):
    bench.publish("tf_keras", "2.16")
    code = """
import importlib.util, os
if not (importlib.util.find_spec("tf_keras") and os.environ.get("TF_USE_LEGACY_KERAS")):
    raise ValueError("`lr` is not supported in Keras 3")
"""
    bench.write(train=code)
    assert changes(bench.up(TRAIN)) == [{"with": "tf-keras", "env": "TF_USE_LEGACY_KERAS=1"}]


@slow
def test_the_framework_moves_on(bench):
    bench.write("frame==1.0", "from frame import new")
    result = bench.up()
    assert (result.ok, bench.lock.stack.version) == (True, "2.0")


@slow
def test_a_lock_that_fails_is_repaired(bench):
    drift(bench)
    bench.publish("lib", "2.0", requires=["hub<2"])
    bench.write("lib==2.0\nhub==2.0", "import lib")
    result = bench.up(as_of="2023-01-01")
    assert (result.ok, changes(result)) == (True, [{"with": "hub!=2.0"}])
    assert bench.versions == {"frame": "2.0", "hub": "1.0", "lib": "2.0"}


def test_a_lock_that_cannot_be_repaired_writes_nothing(bench):
    bench.write("absent")
    result = bench.up()
    assert (result.verdict, result.stopped_at, result.findings[0].cause) == ("fail", "lock", "unsolvable")
    assert sorted(path.name for path in bench.folder.iterdir()) == ["requirements.txt", "train.py"]


@slow
def test_an_old_sdist_gets_the_tools_of_its_day(bench):
    bench.publish("setuptools", "57.0", "2021-01-01")
    bench.publish("setuptools", "75.0", "2024-01-01")
    bench.publish("wheel", "0.30")
    refusal = "__import__('sys').exit('error in old setup command: use_2to3 is invalid.')"
    bench.publish_sdist("old", f"__import__('setuptools').VERSION < '58' or {refusal}")
    bench.write("old", "import old")
    result = bench.up()
    assert (result.ok, changes(result)) == (True, [{"build-with": "setuptools<58", "package": "old"}])


@slow
def test_an_sdist_that_does_not_build_is_taken_from_conda_forge(bench):
    bench.publish("setuptools", "57.0")
    bench.publish("wheel", "0.30")
    bench.publish_sdist("video", "__import__('sys').exit('No codec was found.')")
    for version in ("1.0", "2.0"):
        bench.publish_conda("video", version, {f"{SITE}/video.py": f"VERSION = {version!r}"}, ["python"])
    bench.write("video", "from video import VERSION")
    result = bench.up()
    assert (result.ok, changes(result)) == (True, [{"with-conda": "video ==1.0"}])
    assert "video" not in bench.versions


@slow
def test_a_script_s_assertion_of_a_version_is_met(bench):
    for version in ("0.3.2", "0.4.5"):
        bench.publish("zoo", version, code=f"__version__ = {version!r}")
    bench.write("zoo", "import zoo\nassert zoo.__version__ == '0.3.2'")
    result = bench.up()
    assert (result.ok, changes(result)) == (True, [{"with": "zoo==0.3.2"}])


@slow
def test_a_language_model_is_added_in_the_series_of_its_library(bench):
    code = """
def load(name):
    try:
        __import__(name)
    except ImportError:
        pass
    else:
        return
    raise OSError(f"[E050] Can't find model '{name}'. It doesn't seem to be a Python package.")
"""
    bench.publish("spacy", "3.1.2", code=code)
    for version in ("3.1.0", "3.4.0"):
        bench.publish_conda("spacy-model-de_core_news_sm", version, {f"{SITE}/de_core_news_sm.py": "#"})
    bench.write("spacy", "import tables", **{"tables.py": "import spacy\nspacy.load('de_core_news_sm')"})
    result = bench.up()
    assert (result.ok, changes(result)) == (True, [{"with-conda": "spacy-model-de_core_news_sm 3.1.*"}])


@slow
def test_a_change_that_does_not_help_is_not_kept(bench):
    bench.publish("hub", "1.0")
    bench.publish("hub", "2.0")
    bench.write("hub", "import hub\nhub.never_there()")
    result = bench.up(TRAIN)
    assert (result.verdict, result.repairs, bench.versions["hub"]) == ("fail", (), "2.0")
    advice = finding(result, "code-must-change")
    assert "at train.py:3" in advice.message
    assert "never_there" in advice.message
    assert any(line.startswith("Trying") for line in bench.story)
    assert "repair" not in bench.settings
    assert bench.environments == [managed_prefix(bench.lock)]


@slow
def test_a_missing_file_is_no_fault_of_the_code_or_the_packages(bench):
    bench.write(train="if __name__ == '__main__':\n    open('data.csv')")
    result = bench.up(TRAIN)
    assert (result.stopped_at, result.status) == ("command", 1)
    assert [one.cause for one in result.findings if one.severity == "error"] == ["command-failed"]
    assert not any(line.startswith("Trying") for line in bench.story)


@slow
def test_the_number_of_trials_is_limited(bench, monkeypatch):
    monkeypatch.setattr(loop, "MAX_TRIALS", 1)
    bench.publish("tqdm", "4.0")
    bench.publish("einops", "1.0")
    bench.write(train="__import__('tq' + 'dm')\n__import__('ein' + 'ops')")
    result = bench.up(TRAIN)
    assert changes(result) == [{"with": "tqdm"}]
    assert "limit" in finding(result, "not-repaired").message
    assert changes(bench.up(TRAIN)) == [{"with": "einops"}]


@slow
def test_build_steps_need_consent_and_run_once(bench):
    setup = "open('made.py', 'w'); open('core.so', 'w'); open('../../runs', 'a').write('x')"
    readme = "## Installation\n```\ncd fast\npython setup.py build_ext --inplace\n```\n"
    bench.write(train="import fast", **{"README.md": readme, "fast/__init__.py": "from . import made"})
    bench.write(train="import fast", **{"fast/setup.py": setup, "fast/core.c": ""})
    runs = bench.folder.with_name("runs")
    result = bench.up()
    assert (result.ok, runs.exists()) == (False, False)
    assert "build_ext --inplace` in fast" in finding(result, "consent-needed").evidence[0]
    assert not any(one.cause == "code-must-change" for one in result.findings)

    asked = []
    assert bench.up(ask=lambda actions: not asked.extend(actions)).ok
    assert bench.up().ok
    assert (len(asked), runs.read_text()) == (1, "x")
    (bench.folder / "fast/core.so").unlink()
    assert bench.up().ok
    assert runs.read_text() == "xx"


@slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_trial_leaves_the_last_working_state(bench, number):
    bench.publish("tqdm", "4.0")
    bench.write(train="import time\n__import__('tq' + 'dm')\nprint('training', flush=True)\ntime.sleep(60)")
    assert bench.up().ok
    before = bench.settings, bench.lock
    command = [sys.executable, "-m", "envbuilder", "up", "--cpu", "--", *TRAIN]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "training\n", process.stderr.read()
        process.send_signal(number)
        errors = process.communicate(timeout=30)[1]  # the pipes close only if the command has ended too
    assert "KeyboardInterrupt" not in errors
    assert (bench.settings, bench.lock) == before
    assert number == signal.SIGKILL or bench.environments == [managed_prefix(bench.lock)]


@slow
def test_json_is_alone_on_standard_output(bench, envbuilder):
    bench.write(train="print('hello')")
    options = ["--recipes", "../recipes", "--gpu", "8.6", "--driver", "550", "--json"]
    done = envbuilder("up", *options, "--cpu", "--", *TRAIN, cwd=bench.folder)
    assert (done.returncode, json.loads(done.stdout)["status"]) == (0, 0)
    assert "hello" in done.stderr


@pytest.mark.parametrize(
    ("because", "said"),
    [("a 1.0 is broken", ""), ("a 1.0 is broken. Be careful", ": Be careful"), ("a guess", ": a guess")],
)
def test_a_trial_does_not_repeat_the_problem(because, said):
    line = loop.announce(Repair(python="3.9", because=because), "a 1.0 is broken")
    assert line == f'Trying python = "3.9"{said}'

"""What is asked for is done or refused: repeated options, commands at once, and text in place of a list."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from msgspec.structs import replace

from envbuilder import api
from envbuilder.cli import output
from envbuilder.compat.versions import Version
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.files import write_atomically
from envbuilder.engine.gpus import NoGpuSupportError
from envbuilder.model import layout
from envbuilder.model.lockfile import existing_lock, format_lock, read_lock
from envbuilder.project.settings import read_settings
from envbuilder.workspace import Workspace
from tests.fixtures.images import write_recipe
from tests.fixtures.mirror import Mirror

LOCK = Path(__file__).parents[1] / "fixtures/jittor.lock"
TARGET = {"gpu": ["8.6"], "driver": "550"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, no_engine):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("plan -f pytorch --framework=jax", 2),
        ("run --image a --image b", 125),
        ("smoke --timeout 1 --timeout 2 -- ls", 2),
    ],
)
def test_two_values_for_one_option_are_refused(envbuilder, words, status):
    result = envbuilder(*words.split())
    assert result.returncode == status and "takes one value" in result.stderr


def test_the_same_value_may_be_given_twice(envbuilder):
    assert (
        envbuilder("plan", "-f", "jax", "-f", "jax", "--gpu=a100", "--gpu=h100", "--driver=570").returncode
        == 0
    )


@pytest.mark.parametrize(
    "entry", ["einops@latest", "einops @ 0.8", "einops @ ./gone", "einops @ hg+https://example.org/e"]
)
def test_add_keeps_the_old_entry_when_the_new_one_cannot_be_installed(entry):
    api.init(framework="pytorch", with_="einops", **TARGET)
    with pytest.raises(api.InputError):
        api.add(entry)
    assert read_settings().request.with_ == ("einops",)


@pytest.mark.integration
def test_changes_at_once_are_all_kept(tmp_path, monkeypatch):
    write_recipe(tmp_path, pip=["alpha=={version}"], packages=["alpha"], builds=[{"version": "1.0"}])
    with Mirror() as mirror, ThreadPoolExecutor(3) as pool:
        monkeypatch.setenv("UV_DEFAULT_INDEX", mirror.url)
        for name in ("alpha", "beta", "gamma", "delta"):
            mirror.publish(name, "1.0")
        api.init(framework="mine", recipes="recipes", with_="delta", **TARGET)
        jobs = [pool.submit(api.add, "beta"), pool.submit(api.add, "gamma"), pool.submit(api.remove, "delta")]
        assert all(job.result().ok for job in jobs)
    locked = {package.name for package in existing_lock().project.packages}
    assert set(read_settings().request.with_) == locked == {"beta", "gamma"}


def test_a_long_build_does_not_undo_a_change_to_the_lock():
    Path("envbuilder.lock").write_text(format_lock(read := read_lock(LOCK)))
    workspace = Workspace()
    assert workspace.lock == read
    Path("envbuilder.lock").write_text(format_lock(newer := replace(read, glibc=Version("2.5"))))
    with pytest.raises(api.UnavailableError, match="was changed while"):
        workspace.save_lock(replace(read, glibc=Version("2.6")))
    assert existing_lock() == newer


def test_what_the_environment_lacks_is_not_folded(capsys):
    causes = ("not-reproduced", "not-applicable")
    notes = [api.Finding(cause, f"About {cause}.", "", severity="note") for cause in causes]
    output.print_findings(notes, verbose=False)
    printed = capsys.readouterr().out
    assert "About not-reproduced." in printed and "About not-applicable." not in printed


@pytest.mark.parametrize("kind", [api.InputError, api.IncompatibleError, UnsolvableError, NoGpuSupportError])
def test_errors_can_be_pickled(kind):
    error = kind("Found.", "Fix it.", evidence=["a line"])
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), copy.finding) == (kind, "Found.", error.finding)


def test_results_and_functions_can_be_pickled():
    Path("log").write_text(
        "RuntimeError: CUDA error: no kernel image is available for execution on the device"
    )
    values = (
        api.plan,
        api.plan(framework="jax", **TARGET),
        api.recipes("jax"),
        api.diagnose("log"),
        api.detect(),
    )
    assert pickle.loads(pickle.dumps(values)) == values


@pytest.mark.parametrize(
    ("command", "printed"),
    [("echo 'a  b' c", "a  b c\n"), ("echo $WORD | tr a-z A-Z", "SET\n"), (Path("/bin/echo"), "\n")],
)
def test_text_stands_for_a_list(tmp_path, capfd, command, printed):
    write_atomically(tmp_path / "env" / layout.LOCK, LOCK.read_text())
    write_atomically(tmp_path / "env" / layout.ENTER, '#!/bin/sh\nexec "$@"\n', executable=True)
    assert api.run(command, prefix="env", cpu=True, env="WORD=set").status == 0
    assert capfd.readouterr().out == printed


def test_one_folder_stands_for_a_list_of_folders(tmp_path):
    write_recipe(tmp_path, pip=["alpha=={version}"], builds=[{"version": "1.0"}])
    assert api.recipes("mine", recipes="recipes").recipes[0].name == "mine"


@pytest.mark.parametrize("path", ["loop", "loop/below", "x" * 300, "a\0b"])
def test_a_path_that_the_system_refuses_gives_an_error(path):
    Path("loop").symlink_to("loop")
    shutil.copy(LOCK, "envbuilder.lock")
    calls = [
        lambda: api.plan(from_=path, **TARGET),
        lambda: api.plan(framework="jax", host=path),
        lambda: api.recipes(recipes=path),
        lambda: api.build(prefix=path, locked=True),
        lambda: api.export("sbom", out=path),
        lambda: api.diagnose(path),
        lambda: api.run("true", prefix=path),
    ]
    for call in calls:
        with pytest.raises(api.EnvbuilderError):
            call()

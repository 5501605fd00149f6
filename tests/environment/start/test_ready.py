"""`run` and `smoke` lock and install first. There is no engine here, so every command is a plain process."""

import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from envbuilder.environment import freshness
from envbuilder.workspace import Workspace
from tests.release.test_workstation import station  # noqa: F401 (a mirror, and projects with folder installs)
from tests.release.workstation import CACHE, ROOT

pytestmark = [pytest.mark.xdist_group("workstation"), pytest.mark.integration]

SETTINGS = 'framework = "mine"\nrecipes = ["../recipes"]\ngpu = ["8.6"]\ndriver = "550"\nfrom = "."\n'


@pytest.fixture
def new(station):  # noqa: F811
    """A project that was never locked. Returns a function that runs envbuilder in it."""
    (ROOT / "new").mkdir()
    (ROOT / "new/envbuilder.toml").write_text(SETTINGS)
    (ROOT / "new/requirements.txt").write_text("extra\n")
    return lambda arguments: station.run("new", arguments)


@pytest.fixture
def old(station):  # noqa: F811
    return station


def announcements(result):
    return [line for line in result.stderr.splitlines() if " first" in line]


def prefix_of(station, project):  # noqa: F811
    result = station.run(project, "run printenv ENVBUILDER_PREFIX")
    assert result.returncode == 0, result.stderr
    return Path(result.stdout.strip())


def test_run_locks_and_installs_once_and_follows_each_edit(new, old):
    first = new("run python -c 'import extra'")
    assert first.returncode == 0, first.stderr
    assert announcements(first) == ["Locking and installing first, because the project has no lock."]
    assert announcements(new("run true")) == []
    before, lock = prefix_of(old, "new"), (ROOT / "new/envbuilder.lock").read_text()
    assert before.is_relative_to(CACHE)

    (ROOT / "new/requirements.txt").write_text("extra\nlater\n")
    assert [new(command).returncode for command in ("run --locked true", "smoke --locked --cpu")] == [125, 1]
    assert (ROOT / "new/envbuilder.lock").read_text() == lock
    edited = new("run python -c 'import later'")
    assert edited.returncode == 0 and "requirements.txt has changed" in announcements(edited)[0]
    assert not list(before.glob("lib/*/site-packages/later*"))

    (ROOT / "new/envbuilder.toml").write_text(SETTINGS + 'with = ["added"]\n')
    assert new("smoke --cpu -- python -c 'import added'").returncode == 0


def test_a_dependency_file_that_appears_is_noticed(new):
    (ROOT / "new/requirements.txt").unlink()
    (ROOT / "new/pyproject.toml").write_text("[tool.ruff]\n")
    assert new("run true").returncode == new("run true").returncode == 0
    (ROOT / "new/requirements.txt").write_text("later\n")
    assert new("run python -c 'import later'").returncode == 0


def test_a_lock_is_not_written_through_a_link_out_of_the_project(new):
    (ROOT / "new/envbuilder.lock").symlink_to(ROOT / "elsewhere.lock")
    refused = new("run true")
    assert refused.returncode == 125 and "outside the project" in refused.stderr
    assert not (ROOT / "elsewhere.lock").exists()


def test_jobs_that_start_at_once_share_one_lock_and_one_folder(new, old):
    with ThreadPoolExecutor(4) as jobs:
        assert len(set(jobs.map(lambda _: prefix_of(old, "new"), range(4)))) == 1


def test_an_edited_local_package_is_installed_again_in_the_projects_own_folder(old, monkeypatch):
    assert prefix_of(old, "subfolder") == ROOT / "envs/subfolder"
    monkeypatch.chdir(ROOT / "subfolder")
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(CACHE))
    monkeypatch.setattr(freshness, "_CLOCK_STEP_NS", 0)  # so that the stamp is trusted at once
    assert freshness.changes_since_locking(Workspace().lock, Workspace()) == ()
    Path("ops/src/ops/__init__.py").write_text('NAME = "new"\n')
    assert old.names_of("subfolder", ["ops"]) == ["new"]
    assert prefix_of(old, "subfolder") == ROOT / "envs/subfolder"


def test_two_clones_never_use_each_others_folder(old):
    shutil.copytree(ROOT / "plain", ROOT / "clone")
    assert prefix_of(old, "clone").is_relative_to(CACHE)
    old.succeed("clone", f"build --prefix {ROOT}/second")
    assert [prefix_of(old, name) for name in ("plain", "clone")] == [ROOT / "envs/plain", ROOT / "second"]

    old.succeed("clone", "add later")
    old.succeed("clone", f"build --prefix {ROOT}/envs/plain")
    refused = old.run("plain", "run true")
    assert refused.returncode == 125 and f"the project in {ROOT}/clone" in refused.stderr


def test_a_folder_on_a_missing_disk_is_not_replaced_by_a_managed_one(old):
    (ROOT / "envs").rename(ROOT / "away")
    assert "is not there now" in old.run("plain", "run true").stderr
    (ROOT / "envs").mkdir()
    assert prefix_of(old, "plain").is_relative_to(CACHE)


def test_an_option_that_was_typed_for_build_holds(new, old):
    old.succeed("new", f"build --with later --prefix {ROOT}/typed")
    assert old.names_of("new", ["later"]) == ["later"]


def test_other_commands_use_the_managed_environment_or_say_what_they_need(new, old):
    assert new("run true").returncode == 0
    assert old.succeed("new", "verify")["files"] > 0
    assert old.succeed("new", "inspect")["libraries"] == []
    assert old.succeed("new", "export requirements")["files"]
    for command in ("export slurm", "export compose", "push lab/env:1"):
        refused = new(command)
        assert refused.returncode == 2 and "managed environment" in refused.stderr, refused.stderr
    assert "only a container can take --detach" in new("run --detach true").stderr


def test_with_nothing_to_do_run_loads_no_planner_installer_or_engine(new, old, monkeypatch):
    assert new("run true").returncode == new("run true").returncode == 0
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    loaded = {line.rpartition("| ")[2].strip() for line in new("run true").stderr.splitlines()}
    assert "envbuilder.environment.ready" in loaded
    assert not loaded & {"docker", "requests", "rattler", "jinja2", "envbuilder.planning.planner"}


def test_a_process_gets_no_network_and_read_only_volumes(new, old):
    (data := ROOT / "data-set").mkdir()
    (ROOT / "new/envbuilder.toml").write_text(f'{SETTINGS}[run]\nnetwork = "none"\nvolume = ["{data}:ro"]\n')
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()})"
        (ROOT / "new/try.sh").write_text(f'touch result {data}/x; python -c "{connect}"\n')
        results = [new("run sh try.sh")]
        old.succeed("new", f"build --prefix {ROOT}/shared")
        old.succeed("new", "export slurm --cpu")
        job = ["envbuilder-hpc/run", "sh", "try.sh"]
        results.append(subprocess.run(job, cwd=ROOT / "new", capture_output=True, text=True))
        subprocess.run([sys.executable, "-c", connect], check=True)
    for result in results:
        assert "Read-only file system" in result.stderr and "ConnectionRefusedError" in result.stderr
    assert (ROOT / "new/result").exists() and not list(data.iterdir())

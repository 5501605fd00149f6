"""The projects, folder installs, bundles, store and consent that release 88374f6 left keep working."""

import io
import shutil
import subprocess
import tarfile
from contextlib import suppress

import pytest

from envbuilder import api
from tests.release.calls import DATA, recorded
from tests.release.workstation import CACHE, DATA_HOME, PROJECTS, ROOT, SITE, empty_workstation, find_python

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("workstation")]

# `make test` takes the project with the most settings, and the one with a local package.
SOME = [
    pytest.param(name, marks=() if name in ("layer", "editable") else pytest.mark.integration)
    for name in PROJECTS
]


@pytest.fixture
def station(micromamba):
    if not find_python():
        pytest.skip("the recorded folders need Python 3.11")
    with empty_workstation(micromamba[1]) as station:
        station.restore(DATA / "88374f6/workstation.tar.xz")
        yield station


def own_files(project):
    return {path.name: path.read_bytes() for path in (ROOT / project).glob("envbuilder.*")}


@pytest.mark.parametrize("project", PROJECTS)
def test_an_unchanged_project_is_up_to_date_and_its_folder_is_reused(project, station):
    station.go_offline()
    before = own_files(project)
    station.succeed(project, "lock --check")
    assert station.succeed(project, f"build --prefix {ROOT}/envs/{project}")["reused"]
    assert own_files(project) == before
    assert station.mirror.requests == []


@pytest.mark.parametrize("project", ["editable", "subfolder"])
def test_a_lock_is_stale_once_its_local_package_needs_more(project, station):
    (file,) = (ROOT / project).rglob("pyproject.toml")
    file.write_text(file.read_text() + 'dependencies = ["later"]\n')
    assert station.run(project, "lock --check").returncode == 1


@pytest.mark.parametrize("project", SOME)
def test_a_folder_is_found_run_and_verified(project, station):
    assert station.names_of(project, PROJECTS[project]) == PROJECTS[project]
    shown = station.run(project, "run --cpu -- printenv MINE_HOME")
    assert shown.stdout == f"{ROOT}/envs/{project}/mine\n"
    assert station.succeed(project, "verify")["files"] > 0


def test_a_changed_file_in_a_folder_is_found_and_repaired(station):
    file = ROOT / "envs/plain" / SITE / "README.txt"
    file.unlink()
    file.write_text("changed")
    assert station.run("plain", "verify").returncode == 1
    station.succeed("plain", "verify --repair")
    assert file.read_text() == "Packages.\n"


@pytest.mark.parametrize("project", SOME)
def test_a_folder_is_updated_and_keeps_what_the_user_put_there(project, station):
    prefix = ROOT / "envs" / project
    (prefix / "notes.txt").write_text("mine")
    station.succeed(project, "add later")
    assert not station.succeed(project, f"build --prefix {prefix}")["reused"]
    modules = [*PROJECTS[project], "later"]
    assert station.names_of(project, modules) == modules
    assert (prefix / "notes.txt").read_text() == "mine"
    station.succeed(project, "verify")


@pytest.mark.parametrize("project", SOME)
def test_a_lock_installs_on_a_new_machine(project, station):
    shutil.rmtree(CACHE)
    shutil.rmtree(ROOT / "envs")
    before = own_files(project)
    station.succeed(project, f"build --locked --prefix {ROOT}/new")
    assert station.names_of(project, PROJECTS[project]) == PROJECTS[project]
    assert own_files(project) == before


@pytest.mark.parametrize("project", SOME)
def test_the_store_serves_a_new_folder_with_no_download(project, station):
    station.go_offline()
    station.succeed(project, f"build --locked --prefix {ROOT}/new")
    assert station.mirror.requests == []
    assert station.names_of(project, PROJECTS[project]) == PROJECTS[project]
    station.succeed(project, f"verify {ROOT}/new")


@pytest.mark.parametrize("project", SOME)
def test_a_bundle_builds_with_no_network_and_no_project(project, station):
    station.go_offline()
    for folder in (CACHE, ROOT / "envs", ROOT / project, ROOT / "recipes"):
        shutil.rmtree(folder)
    (ROOT / "elsewhere").mkdir()
    station.succeed("elsewhere", f"build --bundle ../bundles/{project}.tar --prefix {ROOT}/new")
    assert station.mirror.requests == []
    assert station.names_of("elsewhere", PROJECTS[project]) == PROJECTS[project]


def test_the_saved_variables_and_checks_apply(station):
    assert station.run("layer", "run --cpu -- printenv OMP_NUM_THREADS").stdout == "4\n"
    station.succeed("layer", "smoke --cpu")
    settings = ROOT / "layer/envbuilder.toml"
    settings.write_text(settings.read_text().replace("print(extra.NAME)", "raise SystemExit(7)"))
    assert station.run("layer", "smoke --cpu").returncode == 1


def test_add_and_remove_keep_the_rest_of_the_settings(station):
    before = (ROOT / "layer/envbuilder.toml").read_text()
    station.succeed("layer", "add later")
    station.succeed("layer", "remove later")
    assert (ROOT / "layer/envbuilder.toml").read_text() == before


def test_the_documented_program_builds_a_folder_and_tests_it(station, monkeypatch):
    monkeypatch.chdir(ROOT / "plain")
    for name, value in station.variables.items():
        monkeypatch.setenv(name, value)
    titles = []

    class Steps(api.Progress):
        def step(self, title):
            titles.append(title)

    built = api.build(framework="mine", with_=["later"], prefix="env", progress=Steps())
    assert built.ok and titles
    report = api.smoke(prefix=built.prefix, cpu=True)
    assert report.verdict == "cpu-only"
    assert "framework" in [stage.name for stage in report.stages if stage.status == "pass"]


@pytest.fixture
def image(station):
    """Holds the project's lock and no program, so `run` gets as far as starting it."""
    content, tag = io.BytesIO(), "envbuilder-test/saved-consent"
    with tarfile.open(fileobj=content, mode="w") as archive:
        archive.add(ROOT / "layer/envbuilder.lock", "opt/env/envbuilder/envbuilder.lock")
    labels = recorded("88374f6", "locks")["plain"]["labels"] | {"envbuilder.lock": "0" * 64}
    changes = [f"--change=LABEL {name}={value}" for name, value in labels.items()]
    try:
        subprocess.run(["docker", "import", *changes, "-", tag], input=content.getvalue(), check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("there is no container engine")
    yield tag
    subprocess.run(["docker", "rmi", "--force", tag], check=True)


def test_saved_consent_is_not_asked_for_again(image, monkeypatch):
    monkeypatch.chdir(ROOT / "layer")
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(CACHE))
    monkeypatch.setenv("XDG_DATA_HOME", str(DATA_HOME))
    monkeypatch.setenv("XDG_CACHE_HOME", str(ROOT / "models"))

    def asked():
        lines = []
        with suppress(api.EnvbuilderError):
            api.run(["true"], image=image, cpu=True, ask=lambda new: bool(lines.extend(new)))
        return "\n".join(lines)

    assert asked() == ""
    shutil.rmtree(DATA_HOME)
    without_consent = asked()
    assert all(word in without_consent for word in ("datasets", "results", "WANDB_API_KEY", "8888"))

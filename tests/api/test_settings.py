"""envbuilder.toml, and a lock that remembers its request. Wheels come from an index on loopback."""

import os
from pathlib import Path

import pytest

from envbuilder import api
from envbuilder.environment.find import remember
from envbuilder.environment.kinds import Folder
from envbuilder.model import layout
from envbuilder.model.lockfile import LOCK_FILE, read_lock
from envbuilder.project.settings import read_settings
from tests.fixtures.images import write_recipe
from tests.fixtures.mirror import Mirror

SETTINGS_FILE = Path("envbuilder.toml")
TARGET = {"gpu": ["8.6"], "driver": "550"}
MINE = {"framework": "mine", "recipes": ["recipes"], **TARGET}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, no_engine):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def index(tmp_path, monkeypatch):
    builds = [{"version": "2.0", "min_driver": "570"}, {"version": "1.0"}]
    write_recipe(tmp_path, pip=["alpha=={version}"], packages=["alpha"], builds=builds)
    with Mirror() as mirror:
        monkeypatch.setenv("UV_DEFAULT_INDEX", mirror.url)
        for name in ("alpha", "beta", "gamma"):
            mirror.publish(name, "1.0")
            mirror.publish(name, "2.0")
        yield mirror


def added():
    return {package.name: package.version for package in read_lock(LOCK_FILE).project.packages}


def evidence(result):
    return [line for finding in result.findings for line in finding.evidence]


def test_plan_follows_the_file_and_an_option_wins():
    assert api.init(framework="pytorch==2.4.1", python="3.10", **TARGET).ok
    assert (api.plan().version, api.plan().python, api.plan().archs) == ("2.4.1", "3.10", ("8.6",))
    assert (api.plan(gpu="V100").archs, api.plan(python="3.9").python) == (("7.0",), "3.9")
    Path("node.txt").write_text("Driver Version: 535.54.03\nGPU 0: Tesla T4 (UUID: GPU-1)\n")
    assert api.plan(host="node.txt").archs == ("7.5",)


def test_init_overwrites_nothing_and_saves_no_request_without_a_plan():
    assert not api.init(framework="pytorch==2.4.1", gpu="RTX 5090", driver="580").ok
    assert not SETTINGS_FILE.exists()
    SETTINGS_FILE.write_text("mine")
    with pytest.raises(api.InputError, match="exists"):
        api.init(framework="jax")
    assert SETTINGS_FILE.read_text() == "mine"


def test_the_file_may_be_typed_loosely():
    SETTINGS_FILE.write_text('python = 3.10\ndriver = 570\ngpu = "A100"\nwith_conda = ["x"]\n', "utf-16")
    given = {"python": "3.10", "with_conda": ("x",), "gpu": ("A100",), "driver": "570"}
    assert read_settings().request.given() == given


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('gpus = ["A100"]', "Did you mean gpu"),
        ("format = 2", "Upgrade envbuilder"),
        ('nvcc = "no"', "true or false"),
        ('framework = ["a"]', "takes text"),
        ("from = .", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(text, words):
    SETTINGS_FILE.write_text(text)
    with pytest.raises(api.InputError) as raised:
        api.plan()
    assert words in f"{raised.value.finding.message} {raised.value.finding.fix}"


def test_add_and_remove_keep_comments_and_change_nothing_when_they_fail(index):
    api.init(**MINE)
    SETTINGS_FILE.write_text(f'{SETTINGS_FILE.read_text()}with = [\n  "beta<2",  # 2 is slow\n]\n')
    assert api.add("Gamma==1.0").ok and added() == {"beta": "1.0", "gamma": "1.0"}
    assert "# 2 is slow" in SETTINGS_FILE.read_text()

    before = SETTINGS_FILE.read_text(), LOCK_FILE.read_text()
    with pytest.raises(api.IncompatibleError):
        api.add("gamma==9")
    with pytest.raises(api.InputError, match="does not add delta"):
        api.remove("delta")
    LOCK_FILE.chmod(0o444)
    with pytest.raises(api.UnavailableError, match="read-only"):
        api.remove("gamma")
    assert (SETTINGS_FILE.read_text(), LOCK_FILE.read_text()) == before

    LOCK_FILE.chmod(0o644)
    LOCK_FILE.rename("elsewhere.lock")
    LOCK_FILE.symlink_to("elsewhere.lock")
    assert api.remove("gamma").ok and added() == {"beta": "1.0"} and LOCK_FILE.is_symlink()
    assert read_settings().request.with_ == ("beta<2",) and "# 2 is slow" in SETTINGS_FILE.read_text()


def test_an_edit_to_the_project_is_seen_with_and_without_the_file(index):
    requirements = Path("requirements.txt")
    requirements.write_text("beta==1.0\n")
    api.lock(from_=".", **MINE)
    index.requests.clear()
    requirements.write_text("# A comment changes nothing.\nbeta==1.0\n")
    assert api.lock(check=True).ok

    requirements.write_text("beta==2.0\n")
    before = LOCK_FILE.read_bytes()
    checked, warned = api.lock(check=True), api.lock(locked=True)
    assert (checked.ok, warned.ok) == (False, True)
    assert evidence(checked) == evidence(warned) == ["requirements.txt has changed"]
    assert warned.findings[0].severity == "warning" and "--from ." in warned.findings[0].fix
    assert LOCK_FILE.read_bytes() == before and index.requests == []

    api.init()  # takes the lock's request
    assert api.lock().ok and added() == {"beta": "2.0"} and api.lock(check=True).ok
    SETTINGS_FILE.write_text(f'{SETTINGS_FILE.read_text()}with = ["gamma"]\n')
    assert evidence(api.lock(check=True)) == ["--with has changed"]


@pytest.mark.integration
def test_a_newer_driver_keeps_the_framework_until_an_upgrade(index):
    assert api.lock(with_=["beta"], **MINE).version == "1.0"
    moved = api.lock(**MINE | {"driver": "580"})
    assert moved.version == "1.0" and [finding.cause for finding in moved.findings] == ["options-dropped"]
    assert api.lock(upgrade=True).version == "2.0"  # the lock remembers the request
    assert api.plan(**MINE).version == "1.0"


def test_a_colleague_with_no_gpu_locks_for_the_same_target(index, monkeypatch):
    api.lock(**MINE)
    SETTINGS_FILE.write_text('framework = "mine"\nrecipes = "recipes"\n')
    variables = dict(os.environ)
    assert api.lock(check=True).ok and api.lock().archs == api.plan().archs == ("8.6",)
    assert os.environ == variables


def test_a_path_may_start_at_the_home_folder(tmp_path, monkeypatch):
    home = tmp_path / "home"
    write_recipe(home)
    monkeypatch.setenv("HOME", str(home))
    (home / "requirements.txt").write_text("six\n")
    (home / "node").write_text("Driver Version: 535.54.03\nGPU 0: Tesla T4 (UUID: GPU-1)\n")
    SETTINGS_FILE.write_text('framework = "mine"\nfrom = "~"\nhost = "~/node"\nrecipes = "~/recipes"\n')
    assert api.plan().ok
    with pytest.raises(api.InputError, match=str(home)):  # it holds other files
        api.build(prefix="~")


def test_a_misspelt_package_is_not_blamed_on_pins(index):
    api.init(**MINE)
    with pytest.raises(api.IncompatibleError) as caught:
        api.add("betta")
    assert "no betta. Check the spelling" in caught.value.finding.fix


@pytest.mark.integration
def test_add_names_the_folder_that_was_built_here(index, envbuilder):
    api.lock(**MINE)
    assert "`envbuilder run -- COMMAND` installs" in envbuilder("add", "beta").stdout
    (copy := Path("env", layout.LOCK)).parent.mkdir(parents=True)
    copy.write_text(LOCK_FILE.read_text())
    remember(Folder(Path("env"), read_lock(copy)))
    api.add("gamma")  # and so the lock that is changed next was never built
    assert f"`envbuilder build --prefix {Path.cwd()}/env` installs" in envbuilder("remove", "beta").stdout


def test_recipes_alone_says_where_the_locks_recipe_is(index):
    api.lock(**MINE, with_="beta")
    Path("recipes").rename("moved")
    assert api.render("out", recipes="moved").version == "1.0" and added() == {"beta": "2.0"}
    assert api.lock(check=True, recipes="moved").ok


@pytest.mark.parametrize("name", ["pylock", "requirements"])
@pytest.mark.integration
def test_an_export_is_not_read_back_as_the_projects_own(index, name):
    Path("requirements-gpu-all.txt").write_text("beta")
    api.init(**MINE, from_=".", with_="gamma")
    api.lock()
    (file,) = api.export(name).files
    assert api.lock(check=True).ok
    Path("requirements-gpu-all.txt").unlink()
    Path("pyproject.toml").write_text("[project]\nname = 'mine'\nversion = '1'\n")
    api.remove("gamma")
    assert added() == {}
    api.lock(from_=file)  # unless it is named
    assert added() == {"beta": "2.0", "gamma": "2.0"}

"""Commands in a subfolder of a project. Wheels come from an index on loopback."""

import json
from hashlib import sha256
from pathlib import Path

import pytest

from envbuilder import api
from envbuilder.environment.find import choose_environment, remember
from envbuilder.environment.kinds import Folder, Image
from envbuilder.environment.start.consent import require_consent
from envbuilder.environment.start.starter import StartOptions
from envbuilder.model import layout
from envbuilder.model.lockfile import existing_lock, read_lock
from envbuilder.model.request import Request, RunSettings
from envbuilder.project.settings import read_settings
from envbuilder.resolve.options import as_saved, as_typed
from envbuilder.workspace import Workspace
from tests.fixtures.images import write_recipe
from tests.fixtures.mirror import Mirror

LOCK = Path(__file__).parents[1] / "fixtures/jittor.lock"
TARGET = {"gpu": ["8.6"], "driver": "550"}


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch, no_engine):
    (scripts := tmp_path / "project/scripts").mkdir(parents=True)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.chdir(scripts)
    return scripts.parent


@pytest.mark.parametrize(
    ("typed", "saved"),
    [
        ("../ops", "./ops"),
        ("./ops[fast]; python_version > '3'", "./scripts/ops[fast]; python_version > '3'"),
        ("..", "."),
        ("../../a-1-py3-none-any.whl", "../a-1-py3-none-any.whl"),
        ("ops @ ../ops", "ops @ ./ops"),
        ("ops @ file:../my%20ops", "ops @ file:my%20ops"),
        *((same, same) for same in ("six", "six[a]>=1", "/abs/ops", "a @ file:///abs", "git@host:a/b.git")),
        *((same, same) for same in ("a @ https://example.org/a.zip", "git+ssh://git@example.org/a@v1")),
    ],
)
def test_typed_paths_are_saved_from_the_projects_folder(root, typed, saved):
    (root / "envbuilder.toml").touch()
    given = Request(with_=(typed,), from_="..", host=("-", "node.txt"), recipes=("~/recipes", "../recipes"))
    kept = Request(
        with_=(saved,), from_=".", host=("-", "scripts/node.txt"), recipes=("~/recipes", "recipes")
    )
    assert (as_saved(given), as_typed(kept)) == (kept, given)


@pytest.mark.integration
def test_lock_and_add_change_the_projects_own_files(root, monkeypatch):
    write_recipe(root, pip=["alpha=={version}"], packages=["alpha"], builds=[{"version": "1.0"}])
    (root / "requirements.txt").write_text("beta\n")
    (root / "envbuilder.toml").write_text('framework = "mine"\nfrom = "."\nrecipes = ["recipes"]\n')
    with Mirror() as mirror:
        monkeypatch.setenv("UV_DEFAULT_INDEX", mirror.url)
        for name in ("alpha", "beta", "gamma"):
            mirror.publish(name, "1.0")
        assert api.lock(from_="..", **TARGET).lock == "../envbuilder.lock"
        assert api.add("gamma").ok
    lock = existing_lock()
    assert (lock.request.from_, list(lock.inputs)) == (".", ["requirements.txt"])
    assert {package.name for package in lock.project.packages} == {"beta", "gamma"}
    assert api.lock(check=True).ok and not any(Path().iterdir())
    monkeypatch.chdir(root)
    assert api.lock(check=True).ok


@pytest.mark.parametrize("options", [{"from_": "."}, {"from_": "../other"}, {"framework": "jax"}])
def test_another_projects_options_do_not_replace_the_lock_above(root, options):
    (root / "envbuilder.lock").write_text(LOCK.read_text())
    with pytest.raises(api.InputError, match="would replace its lock"):
        api.lock(**options, **TARGET)
    assert (root / "envbuilder.lock").read_text() == LOCK.read_text()


def test_init_makes_the_subfolder_a_project_of_its_own(root):
    (root / "envbuilder.toml").write_text('framework = "jittor"\n')
    assert api.plan(**TARGET).framework == "jittor"
    Path("requirements.txt").write_text("jax\n")
    assert api.plan(from_=".", **TARGET).framework == "jax"
    assert api.init(framework="jax", **TARGET).ok
    assert api.plan().framework == "jax"
    assert (root / "envbuilder.toml").read_text() == 'framework = "jittor"\n'


def test_a_container_gets_the_whole_project_and_starts_in_the_subfolder(root):
    (root / "envbuilder.toml").touch()
    starter = Image("image", read_lock(LOCK)).starter(Workspace(), StartOptions(cpu=True))
    spec = starter.spec_for_run(RunSettings(), tty=False)
    assert ([mount.source for mount in spec.mounts], spec.workdir) == ([str(root)], str(root / "scripts"))


def test_consent_given_in_the_projects_folder_counts_below_it(root, tmp_path):
    (root / "envbuilder.toml").write_text('[run]\nvolume = ["../sets:ro", "results"]\n')
    with pytest.raises(api.InputError) as refusal:
        require_consent(read_settings().run, None, local=True)
    assert refusal.value.finding.evidence == (f"read {tmp_path / 'sets'}",)
    (records := tmp_path / "data/envbuilder/consent").mkdir(parents=True)
    (records / f"{sha256(bytes(root)).hexdigest()}.json").write_text(
        json.dumps([f"read {tmp_path / 'sets'}"])
    )
    require_consent(read_settings().run, None, local=True)


def test_the_last_environment_is_named_and_never_stands_in_for_a_projects(root, tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path / "cache"))
    (prefix := tmp_path / "env").joinpath(layout.LOCK).parent.mkdir(parents=True)
    (prefix / layout.LOCK).write_text(LOCK.read_text())
    remember(Folder(prefix, read_lock(LOCK)))
    progress, steps = api.Progress(), []
    progress.step = steps.append
    assert choose_environment(None, Workspace(progress)).prefix == prefix
    assert str(prefix) in steps.pop()
    (root / "envbuilder.toml").touch()
    with pytest.raises(api.InputError, match="has not been built"):
        choose_environment(None, Workspace())
    (root / "envbuilder.lock").write_text(LOCK.read_text())
    assert choose_environment(None, Workspace(progress)).prefix == prefix and not steps

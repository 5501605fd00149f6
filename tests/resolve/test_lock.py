"""The real solvers, against the user's conda channel and an index on loopback."""

import hashlib
import json

import pytest

from envbuilder import api
from envbuilder.model.lockfile import format_lock, read_lock
from envbuilder.sources.settings import user_sources
from tests.fixtures.mirror import Mirror

pytestmark = pytest.mark.usefixtures("no_engine")


@pytest.fixture
def index(monkeypatch):
    with Mirror() as mirror:
        monkeypatch.setenv("UV_DEFAULT_INDEX", mirror.url)
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        yield mirror


@pytest.fixture
def lock(envbuilder, tmp_path):
    def run(*arguments):
        result = envbuilder("lock", *arguments)
        assert result.returncode == 0, result.stderr
        return read_lock(tmp_path / "envbuilder.lock"), result.stderr

    return run


def versions(layer):
    return {package.name: package.version for package in layer.packages}


def test_jittor_is_solved_for_the_target_and_pinned_whole(lock, tmp_path):
    locked, _ = lock("--framework", "jittor", "--gpu", "RTX 4090", "--driver", "550")
    conda = {package.name: package.version for package in locked.conda}
    assert (conda["cuda-version"], conda["cudnn"][:3], conda["gxx"][:3]) == ("12.4", "8.9", "12.")
    assert conda["sysroot_linux-64"] <= "2.28"
    assert "jittor-1.3.11.0.tar.gz" in [package.file for package in locked.python.packages]
    assert "setuptools" in [package.name for package in locked.python.build_requirements]
    text = (tmp_path / "envbuilder.lock").read_text()
    assert "://" not in text
    assert format_lock(locked) == text


@pytest.mark.integration
def test_pins_are_kept_until_an_upgrade(lock, recipe, index):
    arguments = recipe(pip=["alpha"])
    index.publish("alpha", "1.0")
    index.publish("beta", "1.0", ["alpha"])
    first, _ = lock(*arguments)
    index.publish("alpha", "2.0")
    index.requests.clear()
    assert lock(*arguments)[0] == first
    assert index.requests == []

    added, output = lock(*arguments, "--with", "beta")
    assert (versions(added.python), versions(added.project)) == ({"alpha": "1.0"}, {"beta": "1.0"})
    assert added.conda == first.conda and "+ beta 1.0" in output
    assert "~ alpha 1.0 -> 2.0" in lock(*arguments, "--with", "beta", "--upgrade")[1]


def test_a_file_is_hashed_here_when_the_index_gives_no_hash(lock, recipe, index):
    path = index.publish("alpha", "1.0", with_hash=False)
    (package,) = lock(*recipe(pip=["alpha"]))[0].python.packages
    assert package.sha256 == hashlib.sha256(index.files[path]).hexdigest()


def test_a_vendors_variant_beats_a_later_release_for_another_cuda(lock, recipe, index, monkeypatch):
    index.publish("companion", "1.2")
    with Mirror() as vendor:
        vendor.publish("companion", "1.1+cu126")
        monkeypatch.setenv("ENVBUILDER_MIRRORS", f"https://vendor.invalid={vendor.url}")
        locked, _ = lock(*recipe(pip=["companion==1.*"], index="https://vendor.invalid"))
    assert versions(locked.python) == {"companion": "1.1+cu126"}


def test_missing_packages_give_way_to_the_next_build(lock, recipe, index):
    builds = [{"version": "3.0", "conda": ["zlib=999"]}, {"version": ["2.0", "1.0"]}]
    index.publish("alpha", "1.0")
    locked, output = lock(*recipe(pip=["alpha=={version}"], builds=builds))
    assert locked.stack.version == "1.0"
    assert "lack the packages of mine 3.0" in output and "lack the packages of mine 2.0" in output


@pytest.mark.parametrize(("status", "cause"), [(500, "network"), (403, "source-forbidden")])
def test_a_network_failure_never_changes_the_choice(envbuilder, recipe, index, tmp_path, status, cause):
    index.publish("alpha", "1.0")
    index.fault = lambda path: status if path == "/beta/" else None
    builds = [{"version": "2.0", "pip": ["beta"]}, {"version": "1.0", "pip": ["alpha"]}]
    result = envbuilder("lock", *recipe(builds=builds), "--json")
    assert (result.returncode, json.loads(result.stdout)["findings"][0]["cause"]) == (3, cause)
    assert not (tmp_path / "envbuilder.lock").exists()


def test_an_unreachable_channel_is_an_error_without_its_password(envbuilder, recipe):
    with Mirror(login="me:other") as channel:
        alias = channel.url.replace("other", "s3cret")
        result = envbuilder("lock", *recipe(), env={"CONDA_CHANNEL_ALIAS": alias})
    assert result.returncode == 3
    assert "credentials" in result.stderr and "s3cret" not in result.stderr


@pytest.mark.parametrize("text", ["my notes\n", "format: 1\nstack: 3\n", "format: 9\n", "{", "\0\1"])
def test_a_file_that_is_no_lock_is_never_overwritten(envbuilder, recipe, tmp_path, text):
    (tmp_path / "envbuilder.lock").write_text(text)
    result = envbuilder("lock", *recipe())
    assert result.returncode == 2 and "envbuilder.lock" in result.stderr
    assert (tmp_path / "envbuilder.lock").read_text() == text


@pytest.mark.integration
def test_what_condas_pip_brings_is_not_installed_twice(lock, recipe, index):
    conda = {package.name: package.version for package in lock(*recipe())[0].conda}
    index.publish("setuptools", conda["setuptools"])
    index.publish("setuptools", "9999")
    assert versions(lock(*recipe(pip=["setuptools"]))[0].python) == {"setuptools": conda["setuptools"]}
    assert versions(lock(*recipe(pip=["setuptools>9000"]))[0].python) == {"setuptools": "9999"}


def test_packages_on_the_command_line_are_added_to_the_saved_ones(world):
    for name, version in (("plots", "1.0"), ("plots", "2.0"), ("tables", "1.0")):
        world.publish(name, version)
    world.require("frame")
    assert api.init(**world.options(with_=["plots"])).ok
    assert world.lock(with_=["tables"]).items() >= {("plots", "2.0"), ("tables", "1.0")}
    assert world.lock(with_=["plots<2"])["plots"] == "1.0"


def test_a_lock_without_settings_follows_its_edited_files(world):
    world.publish("plots", "1.0")
    world.require("frame")
    world.lock()
    world.require("frame", "plots")
    assert [finding.cause for finding in api.lock(locked=True).findings] == ["lock-outdated"]
    assert api.lock().ok and "plots" in read_lock(world.folder / "envbuilder.lock").package_names()
    (world.project / "requirements.txt").unlink()  # as for a colleague who was sent only the lock
    assert [finding.cause for finding in api.lock().findings] == ["lock-outdated"]


def test_the_project_s_uv_settings_apply_in_a_subfolder(tmp_path, monkeypatch):
    (tmp_path / "envbuilder.toml").write_text("format = 1")
    (tmp_path / "uv.toml").write_text('[[index]]\nurl = "http://127.0.0.1:1/private"')
    (tmp_path / "scripts").mkdir()
    monkeypatch.chdir(tmp_path / "scripts")
    assert "http://127.0.0.1:1/private" in [index.url for index in user_sources().extra_indexes]

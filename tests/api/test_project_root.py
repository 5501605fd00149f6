"""Which folder is the project."""

import os
from pathlib import Path

import pytest

from envbuilder.core.paths import in_project, lock_path, project_root, relative_to_project


@pytest.fixture
def inner(tmp_path, monkeypatch):
    (folder := tmp_path / "top/middle/inner").mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize("name", ["envbuilder.toml", "envbuilder.lock"])
def test_the_nearest_folder_with_either_file_is_the_project(inner, name):
    assert project_root() == inner
    (inner.parents[1] / name).touch()
    assert project_root() == inner.parents[1]
    assert lock_path() == Path("../../envbuilder.lock")
    assert relative_to_project("data") == "middle/inner/data"
    assert in_project("middle/inner").samefile(".")
    assert in_project("/data") == Path("/data")
    (inner.parent / name).touch()
    assert project_root() == inner.parent


def test_the_search_ends_at_a_repository_but_not_at_a_submodule(inner):
    (inner.parents[1] / "envbuilder.lock").touch()
    (inner / ".git").write_text("gitdir: ../../.git/modules/inner\n")
    assert project_root() == inner.parents[1]
    (inner / ".git").write_text("gitdir: /elsewhere/.git/worktrees/inner\n")
    assert project_root() == inner
    (inner / ".git").unlink()
    (inner.parent / ".git").mkdir()
    assert project_root() == inner


def test_a_lock_at_home_or_in_a_shared_folder_counts_only_there(inner, monkeypatch):
    top = inner.parents[1]
    (top / "envbuilder.lock").touch()
    top.chmod(0o1777)
    assert project_root() == inner
    top.chmod(0o755)
    monkeypatch.setenv("HOME", str(top))
    assert project_root() == inner
    monkeypatch.chdir(top)
    assert lock_path().exists()


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
def test_another_users_lock_counts_only_in_that_users_folders(inner):
    (lock := inner.parent / "envbuilder.lock").touch()
    os.chown(lock, 4242, 4242)
    assert project_root() == inner
    os.chown(inner, 4242, 4242)
    assert project_root() == inner.parent


def test_the_copy_of_the_lock_in_a_folder_install_is_no_project(tmp_path, monkeypatch):
    for folder in ("env/conda-meta", "env/envbuilder"):
        (tmp_path / folder).mkdir(parents=True)
    for lock in ("envbuilder.lock", "env/envbuilder/envbuilder.lock"):
        (tmp_path / lock).touch()
    monkeypatch.chdir(tmp_path / "env/envbuilder")
    assert project_root() == tmp_path

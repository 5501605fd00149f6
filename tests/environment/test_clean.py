import io
import os
import re
import tarfile
from pathlib import Path
from typing import get_args

import pytest

from envbuilder import api as envbuilder_api
from envbuilder.core.paths import CacheFolder, cache_dir
from envbuilder.environment.install.managed import managed_environment
from envbuilder.environment.install.managed_cache import all_prefixes, managed_prefix
from envbuilder.model.lock import lock_digest
from envbuilder.model.lockfile import format_lock
from envbuilder.workspace import Workspace
from tests.engines import dockerd
from tests.fixtures.folders import tar_of

TAG = "1.0-0123456789ab"


@pytest.mark.integration
def test_only_our_own_things_are_removed(envbuilder, tmp_path):
    for name in ("envbuilder/logs/build.log", "logs/thesis.log"):
        (tmp_path / "cache" / name).parent.mkdir(parents=True)
        (tmp_path / "cache" / name).write_text("text")
    empty = io.BytesIO()
    tarfile.open(fileobj=empty, mode="w").close()
    with dockerd() as engine:
        api = engine.client.api
        for name, tag in (
            ("envbuilder/small", "1.0-0123456789ab"),
            ("envbuilder/small", "keep"),
            ("mine", "1"),
        ):
            api.import_image_from_data(
                empty.getvalue(), name, tag, changes=["LABEL envbuilder.kind=environment"]
            )
        for name, uid in (("ours", os.getuid()), ("a-colleagues", 12345)):
            api.create_volume(name, labels={"envbuilder.kind": "home", "envbuilder.uid": str(uid)})

        def after(*arguments):
            env = {"DOCKER_HOST": engine.address, "ENVBUILDER_CACHE_DIR": str(tmp_path / "cache")}
            assert envbuilder("clean", *arguments, env=env).returncode == 0
            tags = {tag for image in api.images() for tag in image["RepoTags"]}
            volumes = {volume["Name"] for volume in api.volumes()["Volumes"]}
            return tags | volumes | {path.name for path in (tmp_path / "cache").rglob("*.log")}

        theirs = {"envbuilder/small:keep", "mine:1", "a-colleagues", "thesis.log"}
        assert after("--homes") == theirs | {"envbuilder/small:1.0-0123456789ab", "ours", "build.log"}
        assert after("--yes") == theirs | {"ours"}
        assert after("--yes", "--homes") == theirs


@pytest.mark.integration
def test_superseded_images_go_and_a_containers_environment_and_image_stay(shop, monkeypatch):
    names = ("old", "mounted", "current", "a-colleagues")
    locks = {name: shop.lock(shop.wheel(name.replace("-", "_"))) for name in names}
    for name in names[:3]:
        with managed_environment(locks[name], Workspace()):
            Path("envbuilder.lock").write_text(format_lock(locks[name]))
    with dockerd() as engine:
        monkeypatch.setenv("DOCKER_HOST", engine.address)
        api = engine.client.api

        def add_image(name, layer, *labels):
            changes = [f"LABEL {label}" for label in labels]
            api.import_image_from_data(tar_of({layer: ""}, ""), f"envbuilder/{name}", TAG, changes=changes)

        for name, lock in locks.items():
            add_image(name, name, "envbuilder.kind=environment", f"envbuilder.lock={lock_digest(lock)}")
        for name in ("old", "current"):
            add_image(f"under-{name}", name, "envbuilder.kind=stack")
        mounted = managed_prefix(locks["mounted"])
        mount = api.create_host_config(binds=[f"{mounted}:{mounted}:ro"])
        api.create_container(f"envbuilder/mounted:{TAG}", ["never-started"], host_config=mount)
        assert envbuilder_api.clean(unused=True, yes=True).ok
        tags = {tag for image in api.images() for tag in image["RepoTags"]}
    assert tags == {f"envbuilder/{name}:{TAG}" for name in (*names[1:], "under-current")}
    assert all_prefixes() == sorted([mounted, managed_prefix(locks["current"])])


def test_every_folder_of_the_cache_is_removed(tmp_path, monkeypatch, no_engine):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))
    for name in {*get_args(CacheFolder), "exported", "uploaded", "downloads"}:
        (cache_dir() / name / "files/entry").mkdir(parents=True)
    envbuilder_api.clean(yes=True)
    assert list(cache_dir().rglob("entry")) == []


def test_no_code_names_a_cache_folder_that_clean_does_not_know():
    """mypy checks the names that are given to `cache_folder`."""
    files = (Path(__file__).parents[2] / "envbuilder").rglob("*.py")
    assert [path.name for path in files if re.search(r"cache_dir\(\)\s*/", path.read_text())] == ["paths.py"]

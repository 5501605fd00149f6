"""A recipe's patches, through real folder installs."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

from envbuilder import api
from envbuilder.core.errors import EnvbuilderError, InputError
from envbuilder.core.paths import shipped
from envbuilder.environment.install import compiled, links
from envbuilder.environment.render.dockerfile import render_steps
from envbuilder.environment.render.steps import install_steps, patches_of, wheel_builds
from envbuilder.planning.recipes import load_recipe
from tests.fixtures.folders import SITE, value_of

EDIT = {"package": "alpha", "file": "alpha/__init__.py", "old": "VALUE = '1.0'", "new": "VALUE = '$(é)\\\\1'"}
COPY = {"package": "alpha", "file": "added.py", "copy": "mine.py"}

RECIPE = """
format: 1
name: mine
summary: Mine
python: 3.11
evidence: documented
source: This test
builds: [{version: 1.0, patches: [%s]}]
"""


@pytest.mark.integration
def test_patched_files_belong_to_their_package_and_reach_no_other_folder(shop, monkeypatch):
    monkeypatch.setattr(links, "best_link", lambda *_: links.hard_link)
    monkeypatch.setattr(links, "is_large_binary", lambda _: True)  # every file is shared with the store
    wheel = shop.wheel("alpha")
    plain = shop.install(shop.lock(wheel), "plain")
    stack = {"patches": [EDIT, COPY], "files": {"mine.py": "VALUE = 'copied'"}}
    patched = shop.install(shop.lock(wheel, stack=stack), "patched")
    assert (value_of(patched, "alpha"), value_of(patched, "added")) == ("$(é)\\1", "copied")
    assert value_of(plain, "alpha") == "1.0"
    assert api.verify(patched).ok

    shop.install(shop.lock(wheel), "patched")
    assert value_of(patched, "alpha") == "1.0" and not (patched / SITE / "added.py").exists()


def test_a_patch_that_does_not_fit_stops_the_install_and_says_why(shop):
    lock = shop.lock(shop.wheel("alpha"), stack={"patches": [EDIT | {"old": "gone"}]})
    with pytest.raises(EnvbuilderError) as raised:
        shop.install(lock)
    assert "patch of alpha/__init__.py does not apply: the text 'gone'" in repr(raised.value.finding)


@pytest.mark.parametrize(
    ("patch", "reason"),
    [
        (EDIT | {"old": "VALUE"}, "is there 2 times"),
        (EDIT | {"package": "beta"}, "beta is not among"),
        (EDIT | {"file": "other.py"}, "not a file of Alpha-1.0"),
        (COPY | {"file": "other.py"}, "not a file of Alpha-1.0"),
    ],
)
def test_a_patch_changes_one_place_in_a_file_of_its_own_package(tmp_path, patch, reason):
    site = tmp_path / SITE
    files = {
        tmp_path / "patches.json": json.dumps([patch]),
        site / "Alpha-1.0.dist-info/RECORD": "alpha/__init__.py,,\n",
        site / "alpha/__init__.py": "VALUE = VALUE = '1.0'",
        site / "other.py": "VALUE = '1.0'",
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    start = (
        "import runpy, sys; sys.prefix = sys.argv.pop(); del sys.argv[0]; "
        "runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    command = [sys.executable, "-IS", "-c", start, shipped("dockerfiles") / "apply_patches.py"]
    result = subprocess.run([*command, tmp_path / "patches.json", tmp_path], capture_output=True, text=True)
    assert result.returncode == 1 and reason in result.stderr and "Traceback" not in result.stderr
    assert {path: path.read_text() for path in files} == files


@pytest.mark.parametrize(
    ("package", "versions", "is_made"),
    [("alpha", "==1.*", True), ("alpha", ">=2", False), ("beta", "==1.*", False), ("beta", "", True)],
)
def test_a_patch_with_a_range_is_only_for_those_releases(shop, package, versions, is_made):
    patch = EDIT | {"package": package, "versions": versions}
    lock = shop.lock(shop.wheel("alpha"), stack={"patches": [patch]})
    assert bool(patches_of(lock)) == is_made
    assert ("framework/patches.json" in render_steps(lock, install_steps(lock), "/opt/env")) == is_made


def test_what_is_built_after_the_patches_is_built_again_when_they_change(shop):
    project = {"packages": [shop.sdist("later")]}
    patched = shop.lock(shop.sdist("alpha"), stack={"patches": [EDIT]}, project=project)
    plain = replace(patched, stack=replace(patched.stack, patches=()))
    same = [
        compiled.cache_keys(patched, build, None) == compiled.cache_keys(plain, build, None)
        for build in wheel_builds(patched)
    ]
    assert same == [True, False]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("file: a.py", "either `old` and `new`, or `copy`"),
        ("file: a.py, old: a, copy: b.py", "either `old` and `new`, or `copy`"),
        ("file: a.py, copy: b.py", "copies b.py, which is not among"),
        ("file: a.py, old: a, versions: soon", "soon"),
        ("file: ../a.py, old: a", "file"),
        ("file: a/../../a.py, old: a", "file"),
        ("file: /a.py, old: a", "file"),
    ],
)
def test_a_malformed_patch_is_refused_when_the_recipe_is_read(tmp_path, fields, message):
    (folder := tmp_path / "mine").mkdir()
    (folder / "recipe.yaml").write_text(RECIPE % f"{{package: a, {fields}}}")
    with pytest.raises(InputError, match=message):
        load_recipe(folder)

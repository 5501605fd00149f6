"""`lock --check` of a lock that the first release wrote."""

import shutil
from pathlib import Path

import pytest

from envbuilder import api

DATA = Path(__file__).parents[1] / "release/data"
OPTIONS = {"framework": "mine", "recipes": "recipes", "gpu": "8.6", "driver": "550"}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DATA / "inputs/recipes", "recipes")
    shutil.copy(DATA / "locks/plain.lock", "envbuilder.lock")


def test_it_passes_with_the_options_that_made_it_and_with_no_others():
    assert api.lock(check=True, **OPTIONS).ok
    for change in ({"with_": "attrs"}, {"with_conda": "zlib"}, {"gpu": "8.0"}, {"with_": "six<1"}):
        assert not api.lock(check=True, **OPTIONS | change).ok


def test_a_recipes_wording_does_not_count():
    recipe = Path("recipes/mine/recipe.yaml")
    assert "\nsource: " in recipe.read_text()
    recipe.write_text(recipe.read_text().replace("\nsource: ", "\nsource: see "))
    assert api.lock(check=True, **OPTIONS).ok

"""The day on which each build was published."""

from datetime import date

import pytest

from envbuilder.core.errors import InputError
from envbuilder.planning.builds import builds_of
from envbuilder.planning.recipes import find_recipe, load_recipe, load_recipes

RECIPE = """
format: 1
name: net
summary: A framework
builds: [{version: [1.0, 2.0], python: 3.8, evidence: documented, source: its manual}]
"""


def dates(folder, more):
    (folder / "net").mkdir()
    (folder / "net/recipe.yaml").write_text(RECIPE + more)
    return [build.released for build in builds_of(load_recipe(folder / "net"))]


def test_every_shipped_build_has_a_date():
    builds = [build for recipe in load_recipes().values() for build in builds_of(recipe)]
    assert [str(build) for build in builds if not build.released] == []


def test_a_vendors_variant_shares_the_date_of_its_release():
    variants = [build for build in builds_of(find_recipe("pytorch")) if str(build.version) == "2.0.1"]
    assert len(variants) > 1
    assert {build.released for build in variants} == {date(2023, 5, 8)}


def test_dates_are_optional(tmp_path):
    assert dates(tmp_path, "released: {2.0.0: 2021-03-04}") == [None, date(2021, 3, 4)]


def test_a_bad_date_is_named(tmp_path):
    with pytest.raises(InputError, match="released"):
        dates(tmp_path, "released: {2.0: March}")


def test_a_version_that_was_not_read_is_not_called_measured():
    evidence = {str(build.version): build.spec.evidence for build in builds_of(find_recipe("jax"))}
    assert (evidence["0.4.36"], evidence["0.4.37"]) == ("measured", "inferred")  # the second has no plugin

"""The Python API: its page of examples, and its agreement with the command line."""

import doctest
import json
import subprocess
import sys
from pathlib import Path

import pytest

from envbuilder import api

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/reference/api.md"


def test_the_examples_run_as_shown_and_print_nothing_else(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(PAGE.read_text().replace("```", ""), {}, "api", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("driver", ["550", "390"])
def test_a_result_carries_the_json_keys(envbuilder, driver):
    printed = json.loads(
        envbuilder("plan", "-f", "jittor", "--gpu", "V100", "--driver", driver, "--json").stdout
    )
    result = api.plan(framework="jittor", gpu=["V100"], driver=driver)
    assert printed == {"schema": 1, **json.loads(json.dumps(result.as_dict()))}
    assert all(hasattr(result, key) for key in printed.keys() - {"schema"})


def test_the_generated_type_hints_are_up_to_date(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/write-plan-options", tmp_path / "hints.py"], check=True)
    assert (tmp_path / "hints.py").read_text() == (ROOT / "envbuilder/api/_options.py").read_text()


def test_every_public_name_is_there_and_every_function_is_on_the_page():
    functions = [name for name in dir(api) if getattr(api, name) and name.islower()]
    assert functions and [name for name in functions if f"`{name}(" not in PAGE.read_text()] == []

"""Calls whose behaviour has changed since the project's date."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from envbuilder.model.lock import PythonLayer, PythonPackage
from envbuilder.model.lockfile import read_lock
from envbuilder.project.imports.code import Code
from envbuilder.repair.behaviours import changed_behaviours

VARIABLE = "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"
CALL = "import torch\ndef resume(file):\n    return torch.load(file)"


def found(folder, source, version="2.7.0+cu128", day="2022-12-28", variables=()):
    (folder / "train.py").write_text(source)
    torch = PythonPackage(name="torch", version=version, file="torch.whl", sha256="0" * 64)
    lock = read_lock(Path(__file__).parents[1] / "fixtures/jittor.lock")
    lock = replace(lock, as_of=day, python=PythonLayer(packages=(torch,)))
    return [(one.value, one.because.split()[0]) for one in changed_behaviours(lock, Code(folder), variables)]


@pytest.mark.parametrize(
    "source", [CALL, "import torch as th\n\nth.load('a')", "from torch import load as read\n\nread('a')"]
)
def test_a_call_is_found_under_any_name(tmp_path, source):
    assert found(tmp_path, source) == [(f"{VARIABLE}=1", "train.py:3")]


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (CALL, {"version": "2.5.1"}),
        (CALL, {"day": "2025-06-01"}),
        (CALL, {"day": None}),
        (CALL, {"variables": [VARIABLE]}),
        ("import torch\ntorch.load('a', weights_only=True)", {}),
        ("import json, torch\njson.load('a')  # torch.load(a)", {}),
    ],
)
def test_the_safe_default_stays_unless_the_project_relies_on_the_old_one(tmp_path, source, options):
    assert found(tmp_path, source, **options) == []

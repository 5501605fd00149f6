"""On Windows, `plan` and `diagnose` work, and the other commands point to WSL2."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from envbuilder.cli import COMMANDS
from tests.conftest import ROOT

TARGET = "--gpu A100 --driver 566.36"
WORKING = {
    "--version": (0, "envbuilder"),
    "--help": (0, "diagnose"),
    "build --help": (0, "--prefix"),
    "plan --framework pytorch": (0, "CUDA"),
    f"plan --from paper {TARGET}": (0, "2.4.1"),
    f"plan --locked {TARGET}": (0, "jittor"),
    "diagnose log --markdown": (1, "driver"),
    "diagnose log --search": (1, "driver"),
    "diagnose --here": (3, "WSL2"),
}
ARGUMENTS = {
    "add": "six",
    "remove": "six",
    "push": "lab/env",
    "export": "sbom",
    "render": "--out x",
    "measure": "jax 1.0",
}


@pytest.mark.integration
def test_every_command(tmp_path):
    shutil.copy(ROOT / "tests/fixtures/jittor.lock", tmp_path / "envbuilder.lock")
    (paper := tmp_path / "below/paper").mkdir(parents=True)
    (paper / "requirements.txt").write_text(
        "--extra-index-url https://lab.invalid/simple\ntorch==2.4.1\n-e .\n"
    )
    (paper / "setup.py").write_text("from setuptools import setup\nsetup(name='paper')\n")
    (paper / "README.md").write_text("```sh\npip install -r requirements.txt\npython train.py\n```\n")
    (paper / "train.py").write_text("import torch\n")
    (paper.parent / "log").write_text("CUDA driver version is insufficient for CUDA runtime version\n")
    others = (f"{name} {ARGUMENTS.get(name, '')}" for name in COMMANDS.keys() - {"plan", "diagnose"})
    expected = WORKING | dict.fromkeys(others, (3, "WSL2"))
    command = [sys.executable, Path(__file__).with_name("windows.py"), json.dumps(list(expected))]
    variables = os.environ | {"ENVBUILDER_CACHE_DIR": str(tmp_path / "cache")}
    run = subprocess.run(command, cwd=paper.parent, env=variables, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    for line, (status, output) in json.loads(run.stdout).items():
        assert status == expected[line][0] and expected[line][1] in output, (line, output)

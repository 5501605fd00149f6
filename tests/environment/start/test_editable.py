"""Editable packages run from their working copies in a real container, under `run` and under `smoke`."""

import json

import docker
import pytest

from envbuilder.core.files import write_atomically
from tests.fixtures.images import SMALL

PYPROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "{0}"
version = "1.0"
scripts = {{{0} = "{0}:main"}}
"""


@pytest.fixture
def project(small_project, envbuilder, tmp_path):
    """A built project that lists itself, and a package beside it, as editable. Yields folder and image."""
    for folder, name in (("paper", "net"), ("lib", "helper")):
        write_atomically(tmp_path / folder / "pyproject.toml", PYPROJECT.format(name))
        write_atomically(tmp_path / folder / f"src/{name}/__init__.py", "BEFORE = 1\n")
    write_atomically(tmp_path / "paper/requirements.txt", "-e .\n-e ../lib\n")
    root = tmp_path / "paper"
    built = envbuilder("build", *SMALL, "--bootstrap-base", "--from", "requirements.txt", "--json", cwd=root)
    assert built.returncode == 0, built.stderr
    image = json.loads(built.stdout)["image"]
    yield root, image
    docker.from_env().api.remove_image(image)


@pytest.mark.integration
def test_edits_reach_the_container_with_no_build(project, envbuilder):
    root, image = project
    (root / "src/net/__init__.py").write_text("from helper import AFTER\ndef main(): print(AFTER)\n")
    (root / "../lib/src/helper/__init__.py").write_text("AFTER = 'edited'\n")
    # From /, with no PYTHONPATH, only ENVBUILDER_PROJECT leads to the working copies.
    command = ("sh", "-c", "cd / && env -u PYTHONPATH net | grep edited")

    refused = envbuilder("run", "--cpu", *command, cwd=root, input="")
    assert refused.returncode == 125 and f"read {root.with_name('lib')}" in refused.stderr
    assert envbuilder("run", "--cpu", "--trust", *command, cwd=root, input="").stdout == "edited\n"
    smoke = envbuilder("smoke", "--cpu", "--", *command, cwd=root)
    assert smoke.returncode == 0 and "1 of 1 commands passed" in smoke.stderr, smoke.stdout + smoke.stderr
    assert envbuilder("verify", cwd=root).returncode == 0

    elsewhere = envbuilder("run", "--cpu", "--image", image, "net", cwd=root.parent, input="")
    assert "its working copy (. in the project) was not found" in elsewhere.stderr

"""The `project` stage and the project's own packages in a real container."""

import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from envbuilder import api
from envbuilder.model import layout
from envbuilder.model.lock import Checks
from envbuilder.model.lockfile import LOCK_FILE, format_lock, parse_lock
from tests.fixtures.mirror import Mirror

pytestmark = pytest.mark.integration


@pytest.fixture
def project(small_image, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inside = f"{layout.IMAGE_PREFIX}/{layout.LOCK}"
    text = subprocess.check_output(["docker", "run", "--rm", small_image, "cat", inside], text=True)
    LOCK_FILE.write_text(format_lock(replace(parse_lock(text, inside), checks=Checks(project="."))))
    Path("src/net").mkdir(parents=True)
    Path("src/net/__init__.py").write_text("import pip\n")
    Path("train.py").write_text("import net\n")


def test_the_project_is_importable_read_only_and_offline(small_image, project, envbuilder):
    script = "python train.py && ! touch result && test ! -e /sys/class/net/eth0"
    result = api.smoke(small_image, cpu=True, command=["sh", "-c", script])
    assert result.stages[-1].summary == "2 of 2 imports work; 1 of 1 commands passed", result.findings
    assert envbuilder("run", "--cpu", "--image", small_image, "python", "train.py").returncode == 0


def test_the_projects_code_does_not_get_the_home_folder_of_run(small_image, project, envbuilder):
    def run(script):
        return envbuilder("run", "--cpu", "--image", small_image, "sh", "-c", script).returncode

    assert run("echo weights > ~/best.pt") == 0
    Path("src/net/__init__.py").write_text("import os\nos.system('rm -f ~/best.pt')\n")
    assert api.smoke(small_image, cpu=True).ok
    assert run("rm ~/best.pt") == 0


def test_other_releases_are_tried_in_the_container(small_image, project, monkeypatch):
    Path("train.py").write_text("from pip import retired\n")
    with Mirror() as index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        index.publish("pip", "9.0", code="retired = True")
        index.publish("pip", "10.0")
        (finding,) = api.smoke(small_image, cpu=True).findings
    assert "pip==9.0" in finding.fix

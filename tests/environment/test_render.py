import shutil
import subprocess
from pathlib import Path

import pytest

from envbuilder.environment.render.dockerfile import render_image
from envbuilder.model.lockfile import read_lock
from envbuilder.sources.sources import Source, Sources

HERE = Path(__file__).parent
LOCK = HERE.parent / "fixtures/jittor.lock"


@pytest.fixture
def locked(tmp_path, no_engine):
    shutil.copy(LOCK, tmp_path / "envbuilder.lock")


def test_the_exact_dockerfile():
    sources = Sources(conda=Source("https://mirror.invalid/conda-forge"))
    assert render_image(read_lock(LOCK), sources)["Dockerfile"] == (HERE / "Dockerfile.expected").read_text()


def test_rendering_again_replaces_only_its_own_files(envbuilder, locked, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    for _ in range(2):
        assert envbuilder("render", "--locked", "--out", out).returncode == 0
    (out / "Dockerfile").write_text("edited")
    result = envbuilder("render", "--locked", "--out", out)
    assert result.returncode == 2 and "Dockerfile is yours" in result.stderr
    assert ((out / "Dockerfile").read_text(), (out / "notes.txt").read_text()) == ("edited", "mine")


@pytest.mark.parametrize(
    "arguments", [("--framework", "cuda"), ("--gpu", "H100", "--driver", "550"), ("--upgrade",)]
)
def test_locked_refuses_other_choices(envbuilder, locked, arguments):
    result = envbuilder("render", "--locked", "--out", "out", *arguments)
    assert result.returncode == 2 and "--locked" in result.stderr


def test_build_needs_an_engine(envbuilder, locked):
    result = envbuilder("build", "--locked")
    assert result.returncode == 3 and "engine" in result.stderr


@pytest.mark.integration
def test_plain_docker_builds_the_folder(envbuilder, small_project, tmp_path):
    assert envbuilder("render", "--locked", "--out", tmp_path / "out", cwd=small_project[0]).returncode == 0
    image = subprocess.check_output(["docker", "build", "--quiet", tmp_path / "out"], text=True).strip()
    subprocess.run(["docker", "run", "--rm", image, "python", "-c", "import six, docopt"], check=True)

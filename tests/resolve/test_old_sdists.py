"""Old sdists and placeholders: their requirements are found, and they get tools that can build them."""

import json
import subprocess
import sys

import pytest

from dockerfiles.build_wheel import use_own_headers
from envbuilder.resolve import metadata_script
from tests.fixtures.folders import tar_of

# Its backend fails on this machine, as an old setup.py does.
FAILING = "[build-system]\nrequires = []\nbuild-backend = 'absent'\n"


def publish_sdist(world, name, files):
    files = {"PKG-INFO": f"Metadata-Version: 1.1\nName: {name}\nVersion: 1.0\n"} | files
    archive = tar_of({f"{name}-1.0/{path}": text for path, text in files.items()}, "gz")
    world.index.publish_file(name, f"{name}-1.0.tar.gz", archive, uploaded="2020-01-01")


def test_a_placeholder_that_a_dependency_asks_for_is_replaced(world):
    publish_sdist(world, "sklearn", {"pyproject.toml": FAILING})
    world.publish("scikit_learn", "1.3")
    world.publish("detector", "1.0", requires=["sklearn"])
    world.require("frame", "detector")
    assert world.lock().keys() == {"frame", "detector", "scikit-learn"}
    assert world.evidence("pin-changed") == ["detector 1.0 asks for sklearn, and gets scikit-learn"]
    assert world.locked.reasons.needs["detector"] == ("scikit-learn",)


@pytest.mark.parametrize("line", ["trainer==1.5", "trainer<2", "trainer>=1.5.*", "trainer>=1 <2"])
def test_a_release_whose_requirements_have_an_outdated_notation_is_not_passed_over(world, line):
    world.publish("config", "5.1")
    world.publish("trainer", "1.4")
    world.publish("trainer", "1.5", requires=["config (>=5.1.*)"])
    world.require("frame", line)
    assert world.lock().items() >= {"trainer": "1.5", "config": "5.1"}.items()


def test_a_release_whose_requirements_cannot_be_read_at_all_is_passed_over(world):
    world.publish("trainer", "1.4")
    world.publish("trainer", "1.5", requires=["config ((("])
    world.require("frame", "trainer")
    assert world.lock()["trainer"] == "1.4"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"old.egg-info/requires.txt": "[all]\nopencv>=3\n"}, {"setuptools": "70.0", "wheel": "0.45"}),
        (
            {"old.egg-info/requires.txt": "[all]\nopencv>=3.\n"},
            {"setuptools": "65.0", "wheel": "0.38", "pip": "24.0"},
        ),
        ({"setup.py": "from numpy.distutils.core import setup"}, {"setuptools": "65.0", "wheel": "0.38"}),
    ],
)
def test_an_sdist_that_new_tools_refuse_gets_old_ones_at_any_date(world, files, expected):
    tools = {"setuptools": ("65.0", "70.0"), "wheel": ("0.38", "0.45"), "pip": ("24.0", "25.0")}
    for name, versions in tools.items():
        for version in versions:
            world.publish(name, version)
    publish_sdist(world, "old", {"pyproject.toml": FAILING} | files)
    world.require("frame", "old")
    world.lock()
    assert {tool.name: tool.version for tool in world.locked.project.build_requirements} == expected


def test_headers_that_a_script_seeks_in_the_system_are_locked_and_found(world, tmp_path):
    script = "paths = ['/usr/include/eigen3', '-I/usr/local/include/eigen3/x', '/usr/include/other']"
    for name in ("setuptools", "wheel"):
        world.publish(name, "1.0")
    for version in ("3.3.9", "3.4.0", "5.0.0"):
        world.publish_conda("eigen", version)
    files = {"pyproject.toml": FAILING, "setup.py": script, "a.cpp": "", "old.egg-info/PKG-INFO": ""}
    publish_sdist(world, "old", files)
    world.require("frame", "old")
    for conda in ([], ["eigen"]):
        world.lock(with_conda=conda)
        assert {package.name: package.version for package in world.locked.conda}["eigen"] == "3.3.9"

    (own := tmp_path / "env/include/eigen3").mkdir(parents=True)
    (tmp_path / "setup.py").write_text(script)
    use_own_headers(tmp_path / "setup.py", tmp_path / "env")
    assert (tmp_path / "setup.py").read_text() == f"paths = ['{own}', '-I{own}/x', '/usr/include/other']"


def test_a_script_that_asks_nvcc_is_told_the_planned_cuda(tmp_path):
    (tmp_path / "backend.py").write_text(
        """
def prepare_metadata_for_build_wheel(out):
    import pathlib, subprocess, torch
    from torch.utils.cpp_extension import CUDA_HOME
    words = subprocess.check_output([CUDA_HOME + "/bin/nvcc", "-V"], text=True).split()
    pathlib.Path(out, "METADATA").write_text(words[words.index("release") + 1] + torch.version.cuda)
    return "."
"""
    )
    question = {"out": str(tmp_path), "backend": "backend", "backend_path": [str(tmp_path)], "gpu": True}
    question |= {"modules": ["torch"], "version": "1.13.1", "cuda": "11.7"}
    subprocess.run([sys.executable, "-I", metadata_script.__file__, json.dumps(question)], check=True)
    assert json.loads((tmp_path / "answer.json").read_text())["metadata"] == "11.7,11.7"


@pytest.mark.parametrize(("depends", "is_built"), [(["python"], False), ([], True)])
def test_an_sdist_is_not_built_if_the_user_takes_the_same_python_package_from_conda(world, depends, is_built):
    for name in ("setuptools", "wheel"):
        world.publish(name, "1.0")
    publish_sdist(world, "sound", {"pyproject.toml": FAILING, "sound.egg-info/PKG-INFO": ""})
    world.publish_conda("sound", "1.0", depends=depends)
    world.require("frame", "sound")
    assert ("sound" in world.lock(with_conda=["sound"])) == is_built


def test_conda_also_replaces_an_sdist_whose_requirements_cannot_be_read(world):
    publish_sdist(world, "sound", {"pyproject.toml": FAILING})
    world.publish_conda("sound", "1.0", depends=["python"])
    world.require("frame", "sound")
    assert world.lock(with_conda=["sound"]).keys() == {"frame"}

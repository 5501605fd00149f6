"""A project's instructions, read as one procedure."""

import random
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from envbuilder.planning.constraints import in_standard_notation
from envbuilder.project.imports import cache
from envbuilder.project.imports.code import Code
from envbuilder.project.readers.discover import read_project


def sh(*lines):
    return "```sh\n" + "\n".join(lines) + "\n```\n"


LIST = "pip install -r requirements.txt"
OPTIONS = """
A=false; B=false
while true; do case "$1" in --a) A=true; shift;; --b) B=true; shift;; esac; done
if [ "$A" = true ]; then pip install a; fi
if [ "$B" = true ]; then pip install b; fi
case $(probe) in one) pip install c==1;; two) pip install c==2;; rocm) pip install d;; esac
"""
RST = "Paper\n=====\n\nInstall\n-------\n\nRun::\n\n  pip install a\n\n"
RST += "Tests\n-----\n\n.. code:: sh\n\n  pip install b\n"
CASES = {
    "variables and bare ranges": ({"README.md": sh("V=2", "$ pip install a==$V b>=1.2 c")}, "a==2 b>=1.2 c"),
    "placeholders": ({"README.md": sh("pip install <name>", "pip install .[SOME EXTRAS]")}, ""),
    "a linked page": ({"README.md": "See [setup](d/s.md).", "d/s.md": sh("pip install a")}, "a"),
    "a script's options": ({"README.md": sh(". ./get.sh --a"), "get.sh": OPTIONS}, "a c"),
    "reStructuredText": ({"README.rst": RST}, "a"),
    "each CUDA": ({"README.md": sh("pip install a-cu118", "pip install a-cu121")}, "a-cu121"),
    "labelled ways": (
        {"README.md": f"## Install\n### Option 1\n{sh('pip install a')}### Option 2\n{sh('pip install b')}"},
        "a",
    ),
    "other sections": (
        {"README.md": f"## Install\n{sh('pip install a')}## Training\n{sh('pip install b')}"},
        "a",
    ),
    "a second environment": (
        {"README.md": sh("conda create -n x", "pip install a") + sh("conda create -n y", "pip install b")},
        "a",
    ),
    "a later list wins": (
        {"README.md": sh("pip install a==1", LIST), "requirements.txt": "torch\na==2"},
        "a a==2",
    ),
    "the package, not an old list": (
        {
            "README.md": sh("pip install paper"),
            "setup.py": "setup(name='paper', install_requires=['torch', 'a'])",
            "environment.yml": "dependencies: [pytorch, pip: [b]]",
        },
        "a",
    ),
    "an extra of uv run": (
        {
            "README.md": sh("uv run --extra cpu go.py", "uv run --extra gpu go.py --extra other"),
            "pyproject.toml": "[project]\nname = 'p'\ndependencies = ['torch']\n"
            "[project.optional-dependencies]\ncpu = ['b']\ngpu = ['a']",
        },
        "a",
    ),
    "an unread list that has an imported module": (
        {"train.py": "import torch, a", "requirements-dev.txt": "a==1\nb"},
        "a",
    ),
    "an unread list with an index of its own": (
        {"train.py": "import torch, a", "requirements-dev.txt": "-i https://example.org/simple\na"},
        "",
    ),
    "a script's header": ({"train.py": "# /// script\n# dependencies = ['a']\n# ///\nimport torch"}, "a"),
    "a computed list": (
        {"setup.py": "L = ['a==1', 'b']\nD = {f(x): x for x in L}\nsetup(install_requires=[D['a']])"},
        "a==1",
    ),
}


@pytest.mark.parametrize(("files", "pip"), CASES.values(), ids=CASES)
def test_one_way_through_the_instructions_is_followed(plan, files, pip):
    assert sorted(plan({"requirements.txt": "torch"} | files).constraints.pip) == pip.split()


def test_of_two_subprojects_the_one_with_the_main_code_is_installed(plan):
    lists = {"one/requirements.txt": "torch\na", "two/requirements.txt": "torch\nb", "two/x.py": ""}
    answer = plan(lists | {"README.md": sh("python one/train.py"), "one/train.py": "import torch"})
    assert answer.constraints.pip == ("a",)


@pytest.mark.parametrize(("code", "is_installed"), [("import torch", False), ("import torch, ops", True)])
def test_a_listed_repository_that_is_called_optional_is_installed_only_if_imported(plan, code, is_installed):
    address = "git+https://example.org/lab/ops"
    readme = sh(LIST, "# (optional) a faster backbone", f"pip install {address}")
    answer = plan({"README.md": readme, "requirements.txt": f"torch\n{address}", "train.py": code})
    assert len(answer.constraints.direct) == is_installed


def test_python_programs_commands_and_clones(plan, noted):
    lines = ("conda create -n x python=3.9", "sudo apt install ffmpeg", "pip install -e .", "wget weights")
    clone = sh("git clone -b v1 https://example.org/lab/ops.git && cd ops/py", "python setup.py install")
    package = '[project]\nname = "paper"\ndependencies = ["torch==2.4.1"]\n[project.scripts]\np = "p:go"'
    answer = plan({"README.md": sh(*lines) + clone, "pyproject.toml": package})
    (source,), (local,) = answer.constraints.direct, answer.constraints.local
    assert (str(answer.stack.python), answer.constraints.conda) == ("3.9", ("ffmpeg",))
    assert (source.ref, source.subdirectory, local.path, local.editable) == ("v1", "py", ".", True)
    assert noted(answer, "step-skipped") == ["README.md:5"]


def test_the_python_that_apt_installs_is_the_project_s(plan, noted):
    answer = plan(
        {
            "README.md": sh("sudo apt install python3.10 python3.10-venv", LIST),
            "requirements.txt": "torch==2.4.1",
        }
    )
    assert (str(answer.stack.python), noted(answer, "not-reproduced")) == ("3.10", [])


def test_a_build_step_has_its_folder_and_a_compiler(plan, noted):
    command = "python setup.py build_ext --inplace"
    answer = plan({"README.md": sh("cd ops", command), "ops/x.pyx": "", "requirements.txt": "torch==1.13.1"})
    assert [(one.command, one.folder) for one in read_project(Path()).build_steps] == [(command, "ops")]
    assert noted(answer, "build-step") == ["README.md:3"]
    assert plan({"requirements.txt": "jax"}).constraints.conda == ("gxx 12.*",)


def test_the_cache_follows_an_edit(write, monkeypatch):
    monkeypatch.setattr(cache, "WORTH_SAVING_SECONDS", 0)
    for name in "ab":
        write({"train.py": f"import {name}"})
        assert [use.item.top for use in Code(Path()).main_uses] == [name]
    monkeypatch.setattr(cache, "parse_file", None)
    assert [use.item.top for use in Code(Path()).main_uses] == ["b"]


@pytest.mark.parametrize(
    ("lines", "commands"),
    [
        (["python lab/setup.py develop"], ["python lab/setup.py build_ext --inplace"]),
        (
            ["git clone https://example.org/a/geo.git lab/geo"],
            ["test -e lab/geo || git clone https://example.org/a/geo.git lab/geo"],
        ),
        (["git clone https://example.org/a/geo.git lab/geo", "pip install ./lab/geo"], []),
        (["git clone https://example.org/a/weights.git data/weights"], []),
    ],
)
def test_a_step_that_adds_to_the_project_s_own_code_is_a_build_step(write, lines, commands):
    readme = sh("pip install a", *lines)
    write({"README.md": readme, "lab/setup.py": "", "data/list.txt": "", "train.py": "import a"})
    assert [step.command for step in read_project(Path()).build_steps] == commands


def test_a_package_that_is_built_in_place_gets_its_requirements(write):
    script = "from setuptools import setup\nsetup(install_requires=['b>=2'], setup_requires=['cython'])"
    write({"README.md": sh("pip install a", "python lab/setup.py develop"), "lab/setup.py": script})
    assert {str(dep.requirement) for dep in read_project(Path()).packages} == {"a", "b>=2", "cython"}


def test_a_package_that_reads_its_own_version_is_installed(write):
    reads = "try:\n from importlib.metadata import version\nexcept ImportError:\n pass\nimport a"
    package = "[project]\nname = 'lab'\nversion = '1'\ndependencies = ['a']"
    write({"README.md": sh("pip install -e ."), "pyproject.toml": package, "src/lab/__init__.py": reads})
    assert [folder.editable for folder in read_project(Path()).folders] == [True]


@pytest.mark.parametrize(
    "line",
    [
        "sys.path.append('core')",
        "sys.path.insert(0, os.path.join(os.path.dirname(__file__), '..', 'core'))",
        "sys.path.append(f'{HERE}/core/')",
    ],
)
def test_a_module_in_a_folder_that_is_added_to_the_path_is_the_project_s_own(plan, line):
    files = {"train.py": f"import os, sys, torch\n{line}\nimport datasets", "core/datasets.py": "import cv2"}
    assert [names[0] for names in plan(files).constraints.imported] == ["opencv-python"]


def test_a_script_that_only_gets_a_logger_can_be_imported(write):
    library = "import logging, torch\nlog = logging.getLogger(__name__)\ndef train(): pass"
    write({"run_all.py": "from train_net import train\ntrain()", "train_net.py": library})
    assert list(map(str, Code(Path()).scripts)) == ["run_all.py"]


@pytest.mark.parametrize(
    ("pin", "code", "wants_nvcc"),
    [("1.6.0", "", False), ("1.6.0", "import ops.fast", True), ("2.4.1", "", True)],
)
def test_cuda_code_that_nothing_uses_does_not_cost_the_project_its_pin(plan, pin, code, wants_nvcc):
    files = {"ops/setup.py": "", "ops/a.cu": "", "ops/fast.py": "", "train.py": f"import torch\n{code}"}
    answer = plan(files | {"requirements.txt": f"torch=={pin}"})
    if code:
        assert "No nvcc for CUDA 10.2" in answer.findings[0].message
    else:
        assert (answer.stack.version, bool(answer.stack.nvcc)) == (pin, wants_nvcc)


def test_a_tool_deep_in_the_tree_is_no_entry_point_beside_a_script_at_the_top(write):
    readme = sh("python lib/utils/blender.py", "python fit.py")
    write({"README.md": readme, "lib/utils/blender.py": "import bpy", "fit.py": "import torch"})
    assert list(map(str, Code(Path()).entry_points)) == ["fit.py"]


def test_putting_a_requirement_in_standard_notation_leaves_a_valid_one_alone():
    chance = random.Random(22)
    for _ in range(500):
        bounds = (
            chance.choice(("==", "!=", ">=", "<=", ">", "<", "~="))
            + chance.choice(("", " "))
            + chance.choice(("1.0", "2.10.3", "1.2rc1", "0.4.post2", "3.1.dev0"))
            for _ in range(chance.randint(0, 3))
        )
        line = "name[extra]" + chance.choice((",", ", ")).join((*bounds, "!=5.*")) + "; python_version<'3.9'"
        assert Requirement(in_standard_notation(line)) == Requirement(line)

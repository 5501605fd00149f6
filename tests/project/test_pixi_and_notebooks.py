"""Inputs that must be read or refused, and never dropped in silence."""

import json
import re
from pathlib import Path

import pytest

from envbuilder.core.errors import InputError
from envbuilder.sources.uv import default_index

PIXI = """\
[workspace]
channels = ["conda-forge"]
[dependencies]
python = "3.10.*"
pytorch = "2.4.*"
ffmpeg = "*"
[pypi-dependencies]
alpha = {version = ">=1", extras = ["fast"]}
[target.linux-64.pypi-dependencies]
beta = "==2"
[target.osx-arm64.pypi-dependencies]
apple = "*"
[feature.main.pypi-dependencies]
gamma = "*"
[feature.lint.pypi-dependencies]
delta = "*"
[environments]
default = ["main"]
"""
PIXI_LOCK = """\
version: 6
environments:
  default:
    packages:
      linux-64:
      - conda: https://channel.example/linux-64/pytorch-2.4.0-py310_0.conda
      - pypi: https://files.example/ab/alpha-1.5-py3-none-any.whl
packages:
- conda: https://channel.example/linux-64/pytorch-2.4.0-py310_0.conda
"""


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]})


def warned(answer):
    return " ".join(line for one in answer.findings if one.severity == "warning" for line in one.evidence)


@pytest.mark.parametrize("given", [".", "pixi.lock", "manifest"])
@pytest.mark.parametrize("file", ["pixi.toml", "pyproject.toml"])
def test_pixi_s_default_environment_is_read_at_its_locked_versions(plan, file, given):
    text = PIXI if file == "pixi.toml" else re.sub(r"(?m)^\[", "[tool.pixi.", PIXI)
    answer = plan({file: text, "pixi.lock": PIXI_LOCK}, from_=Path(given.replace("manifest", file)))
    assert (answer.stack.version, str(answer.stack.python)) == ("2.4.0", "3.10")
    assert answer.constraints.pip == ("alpha[fast]>=1", "beta==2", "gamma")
    assert "alpha==1.5" in answer.constraints.pip_constraints
    assert answer.constraints.conda == ("ffmpeg",)


def test_a_group_adds_a_feature_or_pipenv_s_packages_for_developers(plan):
    assert "delta" in plan({"pixi.toml": PIXI}, group=["lint"]).constraints.pip
    files = {"Pipfile": '[packages]\ntorch = "*"\n[dev-packages]\nepsilon = "*"'}
    assert plan(files, from_=Path("Pipfile"), group=["dev"]).constraints.pip == ("epsilon",)


@pytest.mark.parametrize("given", [".", "train.ipynb"])
def test_a_notebook_s_imports_give_the_framework_and_packages(plan, given):
    cells = (
        "%matplotlib inline\n!pip install zeta\nimport torch, helper",
        "%%bash\nimport cv2",
        "import yaml",
    )
    answer = plan({"train.ipynb": notebook(*cells), "helper.py": ""}, from_=Path(given))
    assert answer.stack.framework == "pytorch"
    assert answer.constraints.imported == (("pyyaml",),)
    assert answer.constraints.pip == ("zeta",)


def test_a_damaged_notebook_is_named(plan):
    assert "a.ipynb" in warned(plan({"a.ipynb": "{", "requirements.txt": "torch"}))
    with pytest.raises(InputError, match="cannot be read as a notebook"):
        plan({}, from_=Path("a.ipynb"))


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"requirements.txt": "torch\n--pre"}, "--pre"),
        ({"Dockerfile": "RUN apt-get install libzeta\nRUN pip install torch"}, "libzeta"),
        ({"requirements.txt": "torch", "conda-lock.yml": ""}, "conda-lock.yml"),
        ({"environment.yml": "channels: [lab]\ndependencies: [pytorch]"}, "lab"),
        ({"README.md": "`pip install torch ./ops`"}, "./ops"),
    ],
)
def test_what_is_left_out_is_a_warning(plan, files, named):
    assert named in warned(plan(files))


def test_a_lone_setup_cfg_is_read(plan):
    assert plan({"setup.cfg": "[options]\ninstall_requires =\n torch\n eta"}).constraints.pip == ("eta",)


def test_the_public_index_its_mirrors_and_vendors_are_not_private(plan):
    for address in (
        default_index().url,
        "https://mirrors.example.ustc.edu.cn/simple",
        "https://x.nvidia.com",
    ):
        assert plan(f"-i {address}\ntorch").constraints.indexes == ()
    for address in ("https://lab.ustc.edu.cn/simple", "https://mirrors.notustc.edu.cn/simple"):
        assert [index.address for index in plan(f"-i {address}\ntorch").constraints.indexes] == [address]


@pytest.mark.parametrize(
    "address", ["lab.example/simple?token=hunter2", "me:hunter2/x@lab.example", "${HOST}/x"]
)
def test_an_address_that_a_lock_cannot_record_is_refused(plan, address):
    with pytest.raises(InputError) as failure:
        plan(f"-i https://{address}\ntorch")
    assert "hunter2" not in str(failure.value.finding)

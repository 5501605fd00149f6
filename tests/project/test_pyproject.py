from pathlib import Path

import pytest

from envbuilder.core.errors import InputError
from envbuilder.project.model import Location, Notes
from envbuilder.project.readers.poetry import version_range
from envbuilder.project.readers.setup_py import setup_requirements


@pytest.mark.parametrize(
    ("poetry", "pip"),
    [
        ("^1.2.3", ">=1.2.3,<2"),
        ("^0.2.3", ">=0.2.3,<0.3"),
        ("^0.0.3", ">=0.0.3,<0.0.4"),
        ("^0.0", ">=0.0,<0.1"),
        ("^2.0rc1", ">=2.0rc1,<3"),
        ("~1.2.3", ">=1.2.3,<1.3"),
        ("^0.9.1", ">=0.9.1,<0.10"),
        ("^0", ">=0,<1"),
        ("^1.*", ">=1,<2"),
        ("^2.1.0+cu118", ">=2.1.0,<3"),
        ("~1", ">=1,<2"),
        ("~=1.2", "~=1.2"),
        ("1.2.*", "==1.2.*"),
        ("1.2.3", "==1.2.3"),
        (">= 1.2 < 1.5, != 1.3", ">=1.2,<1.5,!=1.3"),
        ("*", ""),
    ],
)
def test_poetry_s_ranges(poetry, pip):
    assert version_range(Notes(), poetry, Location(Path())) == pip


def test_poetry(plan, noted):
    text = """
        [tool.poetry.dependencies]
        python = "~3.9"
        torch = { version = "2.1.2", source = "vendor" }
        a = [{ version = "^1", python = "<3.10" }, { version = "^2", python = "^3.10" }]
        b = { git = "https://example.org/b.git" }
        c = { version = "*", optional = true }
        d = { version = "*", extras = ["x"], platform = "linux" }

        [tool.poetry.group.test.dependencies]
        pytest = "*"

        [[tool.poetry.source]]
        name = "vendor"
        url = "https://download.pytorch.org/whl/cu118"
    """
    answer = plan({"pyproject.toml": text})
    assert (answer.stack.version, str(answer.stack.cuda), str(answer.stack.python)) == (
        "2.1.2",
        "11.8",
        "3.9",
    )
    assert answer.constraints.pip == (
        'a<2,>=1; python_version < "3.10"',
        'a<3,>=2; python_version >= "3.10" and python_version < "4"',
        "d[x]",
    )
    assert noted(answer, "not-reproduced") == ["pyproject.toml", "pyproject.toml:6"]
    assert [source.url for source in answer.constraints.direct] == ["https://example.org/b.git"]


def test_pep_621_with_uv_s_sources(plan, noted):
    text = """
        [project]
        name = "paper"
        requires-python = ">=3.12"
        dependencies = [
            "jax[cuda12]",
            "mine[fast]",
            "theirs",
        ]
        [project.optional-dependencies]
        docs = ["sphinx"]
        [tool.uv.sources]
        mine = { path = "libs/mine" }
        theirs = { git = "https://example.org/theirs" }
    """
    inner = '[project]\nname = "mine"\ndependencies = ["tqdm"]\noptional-dependencies.fast = ["numba"]'
    answer = plan({"pyproject.toml": text, "libs/mine/pyproject.toml": inner}, gpu="H100", driver="580")
    assert (answer.stack.framework, answer.stack.cuda.major) == ("jax", 12)
    assert answer.constraints.pip == ("tqdm", "numba")
    assert [local.path for local in answer.constraints.local] == ["libs/mine"]
    assert noted(answer, "not-reproduced") == ["pyproject.toml"]
    assert [source.name for source in answer.constraints.direct] == ["theirs"]


def test_setup_py_is_read_and_never_run(plan, noted):
    script = """
        open("ran", "w")
        NEEDS = ["jittor", "tqdm", version_of("x")]
        setup(python_requires="<3.10", install_requires=NEEDS)
    """
    answer = plan({"setup.py": script, "setup.cfg": "[options]\ninstall_requires =\n  six\n"})
    assert (answer.stack.framework, str(answer.stack.python)) == ("jittor", "3.9")
    assert answer.constraints.pip == ("tqdm", "six")
    assert noted(answer, "not-reproduced") == ["setup.py:3"] and not Path("ran").exists()


@pytest.mark.parametrize(
    "text",
    [
        "[project",
        "project = 1",
        "[project]\ndependencies = 'a'",
        "[tool.poetry.dependencies]\na = 'new'",
        "[tool.poetry.dependencies]\na = '^1.q'",
    ],
)
def test_a_malformed_file_is_an_error(plan, text):
    with pytest.raises(InputError, match=r"pyproject\.toml"):
        plan({"pyproject.toml": text})


@pytest.mark.parametrize(
    ("here", "elsewhere"),
    [
        ('platform = "linux"', 'platform = "darwin"'),
        ("markers = \"sys_platform == 'linux'\"", "markers = \"sys_platform == 'darwin'\""),
        ('python = ">=3.10"', 'python = "<3.10"'),
    ],
)
def test_poetry_s_addresses_keep_their_conditions(plan, noted, here, elsewhere):
    text = f"""
        [tool.poetry.dependencies]
        python = "~3.10"
        torch = [
            {{ url = "https://example.org/torch-2.1.2%2Bcu118-cp310-cp310-linux_x86_64.whl", {here} }},
            {{ url = "https://example.org/torch-2.0.1-cp39-none-macosx_11_0_arm64.whl", {elsewhere} }},
        ]
        metal = {{ path = "metal", platform = "darwin" }}
    """
    answer = plan({"pyproject.toml": text})
    assert (answer.stack.version, str(answer.stack.cuda)) == ("2.1.2", "11.8")
    assert not noted(answer, "local-package-missing")


def test_a_script_that_is_not_python_3_is_named_as_such(plan):
    (finding,) = plan({"requirements.txt": "torch==2.4.1", "setup.py": "import os\nprint 'old'"}).findings
    assert "not valid Python 3" in finding.message and finding.evidence == ("setup.py:2",)


def test_uv_s_workspace_and_overrides(plan):
    text = """
        [project]
        dependencies = ["torch", "client"]
        [tool.uv]
        override-dependencies = ["numpy==1.26.4"]
        sources.client.workspace = true
        workspace.members = ["packages/*"]
    """
    answer = plan({"pyproject.toml": text, "packages/a/pyproject.toml": '[project]\nname = "client"'})
    assert [local.path for local in answer.constraints.local] == ["packages/a"]
    assert (answer.constraints.pip, answer.constraints.overrides) == ((), ("numpy==1.26.4",))


@pytest.mark.parametrize(
    ("setup_py", "setup_cfg", "expected"),
    [
        ("A = ['a']\nsetup(setup_requires=A + ['b', f()], install_requires=['c'])", "", ["a", "b"]),
        ("A = []\nif new:\n A = B = ['a']\nsetup(setup_requires=A)", "", ["a"]),
        ("A = A + ['a']\nsetup(setup_requires=A)", "", ["a"]),
        ("import Cython\nprint 'old'", "[options]\nsetup_requires =\n a # why\n b", ["cython", "a", "b"]),
        ("", "not a configuration", []),
    ],
)
def test_an_sdist_s_build_requirements_are_read_from_text(setup_py, setup_cfg, expected):
    assert setup_requirements(setup_py, setup_cfg) == expected

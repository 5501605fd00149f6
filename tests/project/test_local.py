import pytest

from envbuilder.core.errors import InputError

SETUP = "from setuptools import setup\nsetup()"


def test_an_extension_gets_nvcc_and_the_target_s_architectures(plan, noted):
    files = {"requirements.txt": "torch==1.12.1\n./ops", "ops/setup.py": SETUP, "ops/src/a.cu": ""}
    answer = plan(files | {"other/setup.py": SETUP, "other/b.cu": ""})
    stack = answer.stack
    assert (stack.cuda.major, str(stack.nvcc), stack.build_env["TORCH_CUDA_ARCH_LIST"]) == (11, "11.8", "7.0")
    assert [source.path for source in answer.constraints.local] == ["ops"]
    assert noted(answer, "not-reproduced") == ["other"]


@pytest.mark.parametrize(
    ("build", "is_built"),
    [
        ({"setup.py": "setup(ext_modules=extensions())"}, True),
        ({"setup.py": "setup(cmdclass={'build_py': Kernels})"}, True),
        ({"setup.py": "setup(**settings)"}, True),
        ({"pyproject.toml": "[build-system]\nrequires = ['scikit-build-core']\n[project]\nname = 'a'"}, True),
        ({"setup.py": "# ext_modules=[]\nsetup(packages=find_packages())"}, False),
    ],
)
def test_the_project_itself_is_built_for_cuda_code_that_its_build_may_compile(plan, build, is_built):
    answer = plan({"requirements.txt": "torch"} | build)
    assert (answer.constraints.local, answer.stack.nvcc) == ((), None)
    answer = plan({"csrc/a.cu": ""})
    assert answer.stack.nvcc and [source.path for source in answer.constraints.local] == ["."] * is_built


@pytest.mark.parametrize(
    ("files", "is_built"),
    [
        ({"setup.py": "setup(ext_modules=[Extension('net.fast', ['net/fast.pyx'])])"}, True),
        ({"setup.py": "# ext_modules=[Extension('net.fast', [])]\nsetup()"}, False),
        ({"net/__init__.py": "from .version import *"}, True),
        ({"net/__init__.py": "import net.version"}, True),
        ({"net/__init__.py": "from .version import *", "net/version.py": ""}, False),
        ({"net/__init__.py": "try:\n from .version import *\nexcept ImportError: pass"}, False),
        ({"net/__init__.py": "from . import layers, size", "net/layers/a.py": ""}, False),
    ],
)
def test_the_project_is_built_for_modules_that_only_its_build_makes(plan, files, is_built):
    answer = plan({"requirements.txt": "torch", "setup.py": SETUP, "train.py": "import torch, net"} | files)
    assert [source.path for source in answer.constraints.local] == ["."] * is_built


def test_loose_cuda_sources_get_nvcc(plan):
    answer = plan({"requirements.txt": "torch", "ops/a.cu": ""})
    assert answer.stack.nvcc and not answer.constraints.local


def test_loose_cuda_sources_do_not_refuse_a_cuda_that_has_no_nvcc(plan, noted):
    answer = plan({"requirements.txt": "torch==1.9.1", "ops/a.cu": ""}, cuda="10.2")
    assert answer.stack.nvcc is None and noted(answer, "not-reproduced") == ["ops/a.cu"]


def test_packages_that_need_each_other_are_each_taken_once(plan):
    def needing(other):
        return f'[tool.poetry.dependencies]\n{other} = {{ path = "../{other}" }}'

    files = {
        "requirements.txt": "torch\n-e a",
        "a/pyproject.toml": needing("b"),
        "b/pyproject.toml": needing("a"),
    }
    assert [source.path for source in plan(files).constraints.local] == ["b", "a"]


def test_a_line_break_in_a_path_is_refused(plan):
    with pytest.raises(InputError, match="control character"):
        plan({"requirements.txt": "torch", "a\nRUN b/setup.py": SETUP}, with_=["./a\nRUN b"])

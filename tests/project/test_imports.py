"""What the code's own imports add to a project's request."""

from pathlib import Path

import pytest

from envbuilder.project.imports import code as code_module
from envbuilder.project.imports.code import Code
from envbuilder.project.imports.modules import python_path
from envbuilder.project.imports.syntax import When, parse_file


def main_modules():
    return {use.item.top for use in Code(Path()).main_uses}


@pytest.mark.parametrize(
    ("source", "when"),
    [
        ("import a", When.ON_IMPORT),
        ("class C:\n import a", When.ON_IMPORT),
        ("try:\n import a\nfinally:\n pass", When.ON_IMPORT),
        ("if __name__ == '__main__':\n import a", When.AS_SCRIPT),
        ("def f():\n import a", When.ON_CALL),
        ("def f():\n import a\ndef g():\n return f()\nraise SystemExit(g())", When.AS_SCRIPT),
        ("def f():\n import a\nif wanted:\n f()", When.ON_CALL),
        ("def f():\n if done: return\n import a\nf()", When.ON_CALL),
        ("def f():\n import a\n yield\nf()", When.ON_CALL),
        ("try:\n import a\nexcept Exception:\n pass", When.MAYBE),
        ("with contextlib.suppress(ImportError):\n import a", When.MAYBE),
        ("if use_it:\n import a", When.MAYBE),
        ("if typing.TYPE_CHECKING:\n import a", None),
    ],
)
def test_when_an_import_runs(source, when):
    assert [item.when for item in parse_file(source.encode()).imports] == ([] if when is None else [when])


@pytest.mark.parametrize(
    "source",
    [
        b"\xef\xbb\xbf# note\r\nfrom a import (b,\r\n c)\r\n",
        b"# coding: latin-1\nfrom a import b, c\nname = '\xe9'\n",
        b"print 'two'\nfrom a import (b,\n c)\n",
        b"x = '\0'\nfrom a import b, c\n",
        b"x = " + b"-" * 20_000 + b"1\nfrom a import b, c\n",
    ],
    ids=["windows", "latin-1", "python-2", "nul", "deep"],
)
def test_any_file_gives_its_imports(source):
    assert [(item.dotted, item.line) for item in parse_file(source).imports] == [("a.b", 2), ("a.c", 2)]


def test_attributes_count_unless_they_are_guarded_rebound_or_patched(write):
    source = """
        import numpy as np, scipy as sp, yaml
        np.float = float
        A, B = np.float, np.int
        C = np.bool if old else bool
        def f(sp, loader=yaml.Loader): return sp.x, np.object
    """
    write({"train.py": source})
    assert {use.item.dotted for use in Code(Path()).main_uses if use.item.attribute} == {
        "numpy.int",
        "yaml.Loader",
    }


@pytest.mark.parametrize(
    ("files", "main"),
    [
        (
            {
                "train.py": "import lib.m",
                "lib/m.py": "from . import n",
                "lib/n.py": "import a",
                "b.py": "import x",
            },
            "a",
        ),
        ({"train.py": "import a", "train_tpu_v2.py": "import x", "tools/train.py": "import x"}, "a"),
        (
            {"README.md": "$ python3 -m p.fit \\\n --x", "p/fit.py": "import a", "p/q/train.py": "import x"},
            "a",
        ),
        ({"README.md": "python demo.py\npython fit.py", "demo.py": "import x", "fit.py": "import a"}, "a"),
        ({"README.md": "python demo.py", "demo.py": "import a", "other.py": "import x"}, "a"),
        (
            {
                "pyproject.toml": "[project.scripts]\np = 'p.cli:go'",
                "src/p/cli.py": "import a",
                "src/p/z.py": "import x",
            },
            "a",
        ),
        (
            {"setup.py": "import x", "p/__init__.py": "", "p/core.py": "import a", "tests/t.py": "import x"},
            "a",
        ),
        ({"tools/train.py": "import datasets, a", "tools/datasets.py": "import b"}, "a b"),
        (
            {
                "main.py": "import p.wandb",
                "p/__init__.py": "",
                "p/wandb.py": "import wandb",
                "wandb/run/x.py": "",
            },
            "wandb",
        ),
        ({"main.py": "import helper, a", "far/away/helper.py": ""}, "a"),
    ],
)
def test_which_code_is_main(write, files, main):
    write(files)
    assert main_modules() == set(main.split())


def test_a_file_past_a_limit_is_named(write, monkeypatch):
    monkeypatch.setattr(code_module, "MAX_FILE_BYTES", 30)
    write({"train.py": "import table, a", "table.py": "import b\n" * 10})
    code = Code(Path())
    assert [use.item.top for use in code.main_uses] == ["a"]
    assert code.warnings()[0].evidence[0].startswith("table.py: it is larger")


def test_a_folder_that_would_hide_the_standard_library_stays_off_the_path(write):
    write({"src/net/__init__.py": "", "random.py": ""})
    assert python_path(Path()) == ["src"]


def test_the_code_names_the_framework(plan):
    assert plan({"requirements.txt": "tqdm", "train.py": "import torch.nn"}).stack.framework == "pytorch"
    files = {"requirements.txt": "jittor\ntorch==2.4.1\ntorchvision", "train.py": "import jittor as jt"}
    assert plan(files).stack.framework == "jittor"


@pytest.mark.parametrize(("count", "framework"), [(1, "tensorflow"), (3, "pytorch")])
def test_a_framework_that_is_listed_for_one_helper_does_not_get_the_gpu(plan, count, framework):
    files = {f"net{number}.py": "import torch" for number in range(count)}
    train = "import " + ", ".join(("options", *(name.removesuffix(".py") for name in files)))
    files |= {"requirements.txt": "tensorflow==2.10.0", "train.py": train, "options.py": "import tensorflow"}
    assert plan(files).stack.framework == framework


def test_only_well_known_undeclared_imports_of_the_main_code_are_asked_for(plan):
    files = {
        "requirements.txt": "torch\nopencv-python-headless",
        "train.py": "import torch, cv2, yaml, cPickle, stranger, flash_attn, utils\ndef f():\n import scipy",
        "utils.py": "from sklearn import svm",
        "demo.py": "import gradio",
    }
    assert plan(files).constraints.imported == (("pyyaml",), ("scikit-learn",))


def test_names_that_left_the_framework_are_reported_where_no_release_with_them_runs(plan, noted):
    files = {"requirements.txt": "tensorflow>=1.11", "run.py": "import tensorflow as tf\nflags = tf.flags"}
    assert noted(plan(files, gpu="H100"), "not-reproduced") == ["run.py:2"]
    files["run.py"] = "import tensorflow.compat.v1 as tf\nflags = tf.flags"
    assert noted(plan(files, gpu="H100"), "not-reproduced") == []


def test_the_framework_is_held_to_the_releases_that_have_the_codes_names(plan):
    files = {
        "requirements.txt": "tensorflow>=1.11",
        "run.py": "import tensorflow as tf\ndef f(): tf.Session()",
    }
    assert plan(files, gpu="T4").stack.version.startswith("1.15")


@pytest.mark.parametrize(
    ("source", "python"),
    [
        ("class A:\n def f(self, x: float | None): pass", "3.10"),
        ("def f():\n match 1:\n  case 1: pass", "3.10"),
        ("def f() -> list[int]: pass", "3.9"),
        ("from __future__ import annotations\nx: int | None", "3.8"),
        ("def f():\n x: int | None = 1 | 2", "3.8"),
    ],
)
def test_the_main_code_s_syntax_overrules_a_pin_of_python(plan, noted, source, python):
    files = {"requirements.txt": "torch==2.0.1\npython==3.8", "train.py": f"{source}\nimport torch"}
    answer = plan(files, as_of="2022-01-01")
    assert str(answer.stack.python) == python
    assert ("requirements.txt:2" in noted(answer, "pin-changed")) == (python != "3.8")
    assert str(plan(files, python="3.8").stack.python) == "3.8"


@pytest.mark.parametrize(
    "line",
    [
        "open(six.__version__, 'w')",
        "os.remove(six.__version__)",
        "six.__version__.__class__",
        "[open for open in six.__version__], open('a', 'w')",
        "if args.old and sys.version_info < (4,): sys.exit(1)",
        "def int(text): pass\nint(six.__version__)",
        "def unused(): assert six.__version__ == '0'",
        "import mine\nassert mine.__version__ == '0'",
    ],
)
def test_a_line_that_needs_more_than_versions_is_not_a_version_check(write, line):
    write({"train.py": f"import os, six, sys\n{line}", "mine.py": ""})
    assert list(Code(Path()).version_checks()) == []


def test_an_imported_framework_wins_over_the_declared_one_that_it_is_built_on(plan):
    files = {"requirements.txt": "torch", "train.py": "import torch, net", "net.py": "import torch"}
    assert plan(files).stack.framework == "pytorch"
    assert plan(files | {"net.py": "from lava.lib.dl import slayer"}).stack.framework == "lava-dl"


def test_a_script_is_found_by_its_name_if_only_one_file_has_it(write):
    write({"README.md": "```\npython fit.py\n```", "make.py": "import x", "lab/nets/fit.py": "import a"})
    assert main_modules() == {"a"}
    write({"lab/old/fit.py": "import b"})
    assert main_modules() == {"x"}


def test_a_deep_training_script_that_the_readme_runs_is_main_code(write):
    readme = "```\npython synth.py\npython synth.py --more\npython lab/nets/train_net.py\n```"
    write({"README.md": readme, "synth.py": "import a", "lab/nets/train_net.py": "import b"})
    assert main_modules() == {"a", "b"}


def test_a_script_that_needs_an_extra_of_its_own_is_not_main_code(write):
    readme = """## Install
```
pip install -e .
```
## Usage
```
python chat.py
```
## Fine-tuning
```
pip install -e ".[train]"
```
### On four GPUs
```
python lab/train_fast.py
```
"""
    package = "[project]\nname = 'lab'\nversion = '1'\noptional-dependencies.train = ['b']"
    files = {"pyproject.toml": package, "chat.py": "import a", "lab/deep/x.py": ""}
    write(files | {"README.md": readme.replace("lab/", "lab/deep/"), "lab/deep/train_fast.py": "import b"})
    assert main_modules() == {"a"}


def test_the_modules_that_a_script_s_configuration_names_are_main_code(write):
    write(
        {
            "train.py": "import a\nCONFIG = 'configs/v1.yaml'\n# OLD = 'configs/v0.yaml'",
            "configs/v1.yaml": "net:\n  target: lab.unet.UNet\n  loss: torch.nn.L1\n# target: lab.old.Net",
            "configs/v0.yaml": "target: lab.old.Net",
            "lab/unet.py": "import b",
            "lab/old.py": "import c",
        }
    )
    assert main_modules() == {"a", "b"}


def test_the_readme_s_example_shows_the_main_code_of_a_library(write):
    write(
        {
            "README.md": "```python\nfrom lab.models import Net\n```\n```\npython demo/app.py\n```",
            "setup.py": "",
            "lab/__init__.py": "",
            "lab/models/__init__.py": "import a",
            "demo/app.py": "import b",
        }
    )
    assert main_modules() == {"a"}


def test_a_module_named_like_its_folder_does_not_hide_the_folder_s_other_modules(write):
    write({"lab/lab.py": "import a", "lab/fit.py": "from lab import net", "lab/net.py": "import b"})
    code = Code(Path())
    assert {str(folder) for use in code.own_uses() for folder in code.search_folders(use)} == set()


def test_a_package_is_not_hidden_by_its_module_of_the_same_name(write):
    write({"setup.py": "", "lab/__init__.py": "from .lab import Net", "lab/lab.py": "import a"})
    code = Code(Path())
    assert [(use.item.module, code.search_folders(use)) for use in code.imported_modules()] == [("lab", [])]

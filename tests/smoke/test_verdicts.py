"""Which failures of a project's code are a failure, and which leave the test incomplete."""

import sys
from pathlib import Path

import pytest

from envbuilder.probe.config import Statement
from envbuilder.probe.importer import run_statements, why_unsettled
from tests.smoke.folders import make_folder, make_lock, smoke
from tests.standins.driver import SCRIPT

MODULES = [
    ("class Net(FullyConnected): pass", ""),
    ("raise ValueError('cannot connect: read-only file system, no CUDA GPU in environ')", ""),
    ("'1.0'.split('.')[3]", ""),
    ("{}['key']", ""),
    ("import sys\ntry: import absent\nexcept ImportError: sys.exit('install it')", ""),
    ("import ctypes\nctypes.CDLL('libabsent.so')", ""),
    ("import json\njson.loads()", ""),
    ("import sys\nsys.exit('install it')", "exit"),
    ("import argparse\np = argparse.ArgumentParser()\np.add_argument('data')\np.parse_args()", "arguments"),
    ("import sys\nsys.argv[1]", "arguments"),
    ("import os\nint(os.getenv('NO_SUCH_RANK'))", "variable"),
    ("open('no-such-data.csv')", "file"),
    ("import os\nif not os.path.exists('no-such-data'):\n    raise ValueError('download it')", "file"),
    ("import errno\nraise RuntimeError from OSError(errno.EROFS, '')", "write"),
    ("import socket\nraise socket.gaierror", "network"),
    ("cuda = None\nassert cuda", "gpu"),
    ("cudnn = None\ncudnn.set_algorithm(1)", "gpu"),
    ("import os as cuda\ncuda.renamed()", ""),
    ("import json\njson.loads('')", "call"),
]


@pytest.mark.parametrize(("code", "reason"), MODULES)
def test_the_type_and_place_of_an_exception_decide(tmp_path, code, reason):
    (tmp_path / "paper_model.py").write_text(code)
    statement = Statement(
        "import paper_model", "paper_model", "train.py:1", own=True, folders=[str(tmp_path)]
    )
    (problem,) = run_statements([statement], 10, prepare=lambda: None)
    assert why_unsettled(statement, problem, str(tmp_path), on_gpu=False) == reason


@pytest.mark.parametrize(
    ("files", "verdict", "words"),
    [
        ({"train.py": "import os\nprint 'loss'"}, "fail", "train.py:2 is not valid in Python 3."),
        ({"train.py": "return"}, "fail", "train.py:1 is not valid"),
        ({"train.py": "import model", "model.py": "[][0]"}, "fail", "model.py:1: IndexError"),
        ({"demo.py": "import model", "model.py": "[][0]"}, "fail", "model.py:1: IndexError"),
        ({"train.py": "try: import absent\nexcept ImportError: exit('install it')"}, "fail", "'absent'"),
        (
            {"train.py": "import sys\nsys.path += ['lib']\nimport net", "lib/net.py": "1 / 0"},
            "fail",
            "lib/net.py",
        ),
        ({"train.py": "import kernels"}, "incomplete", "libcuda.so.1"),
        ({"train.py": "import logs", "logs.py": "open('log.txt', 'w')"}, "incomplete", "logs.py:1: OSError"),
        ({"train.py": "#" * 2**21}, "incomplete", "train.py was not read"),
        ({"main.py": "from train import fit", "train.py": "fit = 1 / 0"}, "cpu-only", "imports work"),
        ({"main.py": "from train import fit", "train.py": "1 / 0"}, "fail", "cannot import name 'fit'"),
        (
            {"main.py": "import loop", "loop.py": "import train", "train.py": "1 / 0"},
            "incomplete",
            "loop.py:1",
        ),
        ({"main.py": "import loop", "loop.py": "import train", "train.py": "RATE = 1"}, "cpu-only", "work"),
        (
            {
                "main.py": "import loop",
                "loop.py": "import train",
                "train.py": "if __name__ == '__main__': 1 / 0",
            },
            "cpu-only",
            "imports work",
        ),
    ],
)
def test_the_verdict_on_a_project(project, files, verdict, words):
    result = smoke(
        project(files, {"kernels": "raise ImportError('libcuda.so.1: cannot open shared object')"})
    )
    assert (result.verdict, result.ok) == (verdict, verdict == "cpu-only")
    assert words in result.stages[-1].summary
    assert result.ok or result.findings[0].severity == "error"


def test_only_a_run_of_the_script_settles_its_imports(project, envbuilder, monkeypatch):
    prefix = project({"train.py": "import options", "options.py": "import sys\nsys.argv[1]"})
    monkeypatch.setenv("PATH", f"{prefix}/bin:/usr/bin:/bin")
    done = envbuilder("smoke", prefix, "--cpu", "--", "true", cwd=Path.cwd())
    assert done.returncode == 3 and "envbuilder smoke -- python train.py" in done.stdout
    assert smoke(prefix, command=["python", "train.py", "data"]).ok
    assert "command-failed" in [found.cause for found in smoke(prefix, command=["false"]).findings]


@pytest.mark.skipif("_sqlite3" in sys.builtin_module_names, reason="this Python has no separate modules")
def test_a_framework_that_breaks_a_compiled_module_of_the_standard_library_fails(tmp_path):
    script = f"import sys\nsys.modules['_sqlite3'] = None\n{SCRIPT}"
    result = smoke(make_folder(tmp_path / "env", [], make_lock(script, conda={}, libraries=[])).prefix)
    assert result.verdict == "fail"
    assert "`import _sqlite3` works alone, but fails after toy is imported" in result.findings[0].message

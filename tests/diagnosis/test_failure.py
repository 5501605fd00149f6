"""Failures are read by their shape, in every form in which Python and people print them."""

import io
import random
import subprocess
import sys
import time

import pytest
from rich.console import Console
from rich.traceback import Traceback

from envbuilder import api
from envbuilder.diagnosis import explain_failed_command
from envbuilder.diagnosis.failure import read_failure
from envbuilder.diagnosis.wheel_names import is_searchable
from tests.binaries.made import write_files
from tests.diagnosis.logs import FORMS, diagnosis_of, verdicts

SITE = "/env/lib/python3.10/site-packages"
HUB = """
class Cache: ...
def load(path, *, strict): ...
"""


def traceback(error, *frames):
    """Each frame is a file and its line of code, outermost first."""
    lines = (f'  File "{file}", line 7, in step\n    {code}\n' for file, code in frames)
    return f"Traceback (most recent call last):\n{''.join(lines)}{error}\n"


def shape(failure):
    return failure.kind, failure.missing, failure.owner, failure.caller, failure.own_line.rpartition("/")[2]


@pytest.fixture
def crash(tmp_path):
    """Returns what a real Python prints when a script runs beside the packages `hub` and `pipes_kit`."""

    def run(script, pipes=""):
        files = {"site-packages/hub/__init__.py": HUB, "site-packages/pipes_kit/__init__.py": pipes}
        write_files(tmp_path, files | {"train.py": script, "helpers.py": ""})
        variables = {"PYTHONPATH": str(tmp_path / "site-packages")}
        command = [sys.executable, "-S", "-B", "train.py"]
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True).stderr

    return run


LAZY = "try: from hub import fetch\nexcept Exception as e: raise RuntimeError(f'Failed:\\n{e}') from e"
HIDDEN = "try: import yaml\nexcept ImportError: raise ValueError('no parser')"


@pytest.mark.parametrize(
    ("script", "pipes", "expected", "verdict"),
    [
        ("import pipes_kit", "from hub import fetch", ("name", "fetch", "hub", "pipes-kit", ""), "likely"),
        ("import pipes_kit", LAZY, ("name", "fetch", "hub", "pipes-kit", ""), "likely"),
        ("import pipes_kit", HIDDEN, ("module", "yaml", "pyyaml", "pipes-kit", ""), "likely"),
        (
            "import pipes_kit",
            "import hub\nhub.Cache().size",
            ("attribute", "size", "", "pipes-kit", ""),
            "likely",
        ),
        (
            "import pipes_kit",
            "import hub\nhub.load(1, fast=1)",
            ("argument", "fast", "", "pipes-kit", ""),
            "likely",
        ),
        ("import pipes_kit", "{}['backend']", ("other", "", "", "pipes-kit", ""), "likely"),
        (
            "import ctypes\nctypes.CDLL('libglew.so.9')",
            "",
            ("library", "libglew.so.9", "", "", "train.py:2"),
            "likely",
        ),
        ("\nfrom hub import fetch", "", ("name", "fetch", "hub", "", "train.py:2"), "likely"),
        ("import nowhere", "", ("module", "nowhere", "", "", "train.py:1"), "possible"),
        ("from helpers import fetch", "", ("name", "fetch", "", "", "train.py:1"), None),
        ("import helpers.sub", "", ("other", "", "", "", "train.py:1"), None),
        ("import train\ntrain.go", "", ("other", "", "", "", "train.py:2"), None),
        ("None.shape", "", ("other", "", "", "", "train.py:1"), None),
        ("def f(a): ...\nf()", "", ("required-argument", "a", "", "", "train.py:2"), None),
        ("open('data')", "", ("other", "", "", "", "train.py:1"), None),
        ("[][0]", "", ("other", "", "", "", "train.py:1"), None),
    ],
)
def test_a_real_crash(crash, script, pipes, expected, verdict):
    log = crash(script, pipes)
    assert shape(read_failure(log)) == expected
    diagnosis = diagnosis_of(log)
    assert [confidence for _, confidence in verdicts(diagnosis)] == [verdict] * bool(verdict)
    assert diagnosis.findings or diagnosis.unexplained
    assert ("train.py" in str((diagnosis.findings, diagnosis.notes))) == bool(expected[-1])


OWN, KIT, HUB_FILE = "train.py", f"{SITE}/kit/core.py", f"{SITE}/hub/core.py"
TOO_MANY = "TypeError: reset() takes 1 positional argument but 2 were given"
UNPACK = "ValueError: too many values to unpack (expected 2)"


@pytest.mark.parametrize(
    ("error", "frames", "expected"),
    [
        (TOO_MANY, [(OWN, "self.world.reset(seed)")], "conflict possible"),
        (f"**{TOO_MANY}**", [(OWN, "**world.reset(seed)**")], "conflict possible"),
        (TOO_MANY, [(OWN, "self.reset(seed)")], None),
        (TOO_MANY, [(OWN, "super().reset(seed)")], None),
        (
            "TypeError: f() takes 0 positional arguments but 2 were given",
            [(OWN, "g(1, 2)")],
            "conflict possible",
        ),
        (UNPACK, [(OWN, "a, b = world.step(1)")], "conflict possible"),
        (UNPACK, [(OWN, "a, b = image.shape")], None),
        (UNPACK, [(OWN, "a, b = self.step(1)")], None),
        ("RuntimeError: Scripts are no longer supported", [(KIT, "raise RuntimeError(")], "conflict likely"),
        ("RuntimeError: The old mode is deprecated", [(OWN, "layer(x)")], "conflict possible"),
        ("RuntimeError: The old mode is deprecated", [(OWN, "raise RuntimeError(text)")], None),
        ("ValueError: bad pattern", [(KIT, "glob()"), (HUB_FILE, "raise ValueError(")], "conflict possible"),
        ("ValueError: no arrays", [(KIT, "stack()"), (f"{SITE}/numpy/a.py", "raise ValueError(")], None),
        ("AttributeError: can't set attribute", [(KIT, "self.a = 1")], "conflict possible"),
        ("AttributeError: 'list' object has no attribute 'shape'", [(KIT, "x.shape")], None),
        ("ImportError: kit dislikes this OpenSSL", [], "conflict possible"),
        ("ImportError: attempted relative import with no known parent package", [], None),
        ("ValueError: Please upgrade torch to at least v2.6", [], "conflict likely"),
        ("RuntimeError: The package einops seems to be not installed", [], "missing likely"),
        ("RuntimeError: The hook is not installed", [], None),
    ],
)
def test_the_words_and_the_place_of_an_exception(error, frames, expected):
    found = verdicts(diagnosis_of(traceback(error, (OWN, "main()"), *frames)))
    assert [" ".join(one) for one in found] == ([f"package-{expected}"] if expected else [])


def test_a_package_whose_own_files_are_mixed_is_not_searched():
    error = f"ImportError: cannot import name 'a' from 'kit.util' ({SITE}/kit/util.py)"
    assert not is_searchable(read_failure(traceback(error, (KIT, "from .util import a"))))
    assert is_searchable(read_failure(traceback(error, (HUB_FILE, "from kit.util import a"))))


ERROR = "AttributeError: module 'scipy.misc' has no attribute 'imread'"
PLAIN = traceback(ERROR, ("train.py", "run()"), (f"{SITE}/imgaug/io.py", "return scipy.misc.imread(path)"))
LAUNCHER = traceback(
    "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n====",
    (f"{SITE}/torch/distributed/run.py", "raise ChildFailedError("),
)
PRINTED = {
    "ranks": "".join(f"[rank1]: {line}\n[rank0]: {line}\n" for line in PLAIN.splitlines()) + LAUNCHER,
    "logger": "".join(f"2025-01-02 10:00:00 worker-3 | {line}\n" for line in PLAIN.splitlines()),
    "clean-up": f"{PLAIN}Exception ignored in: <function f>\n{traceback('KeyError: 1', ('a.py', 'x'))}",
    "windows": PLAIN.replace("/env/lib/python3.10", "C:/Users/A B/conda/Lib").replace("/", "\\"),
    "pytest": f"test_a.py:3: in test_a\n    run()\n{SITE}/imgaug/io.py:7: in step\n    read()\nE   {ERROR}",
    "ipython 7": "AttributeError     Traceback (most recent call last)\n<ipython-input-3-ab> in <module>()\n"
    f"----> 1 run()\n\n[{SITE}/imgaug/io.py](https://example.org/#) in step(path)\n---> 7 read()\n\n{ERROR}",
    "ipython 8": "AttributeError     Traceback (most recent call last)\nCell In[3], line 1\n----> 1 run()\n\n"
    f"File {SITE}/imgaug/io.py:7, in step(path)\n      6 pass\n----> 7 read()\n\n{ERROR}",
    **{name: form(PLAIN) for name, form in FORMS.items() if name != "wrapped at words"},
}


@pytest.mark.parametrize("form", PRINTED)
def test_every_form_has_the_same_shape(form):
    assert shape(read_failure(PRINTED[form])) == ("name", "imread", "scipy", "imgaug", "")


@pytest.mark.parametrize("width", [60, 77, 100, 200])
def test_the_box_that_rich_draws(tmp_path, width):
    file = (
        write_files(tmp_path, {"site-packages/kit/core.py": "import os\nos.gone"})
        / "site-packages/kit/core.py"
    )
    with pytest.raises(AttributeError) as caught:
        exec(compile(file.read_text(), file, "exec"), {})
    Console(file=(output := io.StringIO()), width=width).print(
        Traceback.from_exception(caught.type, caught.value, caught.tb, width=width)
    )
    assert shape(read_failure(output.getvalue())) == ("name", "gone", "python", "kit", "")


@pytest.mark.parametrize(
    ("output", "building", "kind", "missing"),
    [
        (
            "Failed to build `old-kit==1.0`\n" + traceback("ModuleNotFoundError: No module named 'Cython'"),
            "old-kit",
            "module",
            "Cython",
        ),
        (
            "a.c:1:9: fatal error: GL/glew.h: No such file or directory\nFailed building wheel for Old_Kit",
            "old-kit",
            "header",
            "GL/glew.h",
        ),
        (
            "/bin/ld: cannot find -lsndfile\nCould not build wheels for kit, which is",
            "kit",
            "library",
            "libsndfile",
        ),
        (
            "Collecting a\nCollecting kit\nerror: subprocess-exited-with-error\ncan't find Rust compiler",
            "kit",
            "program",
            "rust",
        ),
        ("Node 3 failed: 'Cache' object has no attribute 'size'", None, "attribute", "size"),
        ("run.sh: line 4: ffmpeg: command not found", None, "program", "ffmpeg"),
        ("Because kit==1.2 has no wheels with a matching Python ABI tag", None, "wheel", "kit"),
        (
            "ImportError: tokenizers>=0.11,<0.14 is required for this module",
            None,
            "requirement",
            "tokenizers>=0.11,<0.14",
        ),
        ("ImportError: Kit needs NumPy 1.24 or less", None, "requirement", "NumPy<=1.24.99"),
    ],
)
def test_builds_and_tools(output, building, kind, missing):
    failure = read_failure(output)
    assert (failure.building, failure.kind, failure.missing) == (building, kind, missing)


@pytest.mark.parametrize(
    "log",
    ["except ImportError:\n    pass", "UserWarning: no plug-in (ImportError: No module named 'x')", "ok"],
)
def test_no_failure(log):
    assert read_failure(log) is None


@pytest.mark.parametrize(
    "log",
    [
        "It works fine on my laptop.\n" + traceback("KeyError: 'lr'", ("train.py", "config['lr']")),
        "size mismatch for fc.weight, skipped\n" + traceback("ValueError: no", ("train.py", "go()")),
        "Everything works until:\nSegmentation fault (core dumped)",
        'Traceback (most recent call last):\n  File "train.py", line 1, in <module>',
        traceback("kit.errors.Refused: no", ("train.py", "go()")),
        "Caught signal 4",
        LAUNCHER,
    ],
)
def test_a_crash_is_never_a_yes(log, tmp_path):
    (tmp_path / "log").write_text(log)
    result = api.diagnose(tmp_path / "log")
    assert not result.ok and result.unexplained


def test_a_failed_command_gets_only_what_is_likely():
    assert explain_failed_command(PLAIN)[0].cause == "package-conflict"
    assert (
        explain_failed_command(
            traceback("AttributeError: 'Net' object has no attribute 'f'", ("a.py", "n.f"))
        )
        == ()
    )


def test_damaged_text_is_read_quickly_and_without_an_error():
    chance, logs = random.Random(0), list(PRINTED.values())
    for _ in range(300):
        pieces = (
            log[chance.randrange(len(log)) :][: chance.randrange(200)] for log in chance.choices(logs, k=4)
        )
        failure = read_failure("".join(pieces))
        assert not failure or all(map(str.isprintable, failure.lines))
    started = time.process_time()
    for piece in ("a", "a.", "KeyError: ", 'File "', "[x](", "Collecting a ", "/a", " ", "E   \n"):
        read_failure(f"{piece * 30_000}\nValueError: {piece * 30_000}\nerror: subprocess-exited-with-error")
    assert time.process_time() - started < 10

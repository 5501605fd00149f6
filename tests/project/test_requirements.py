from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

from envbuilder.core.errors import InputError
from envbuilder.project.model import Location, Project
from envbuilder.project.readers.requirements import read_line

TEXT = "# Données\r\ntorch == 2.4.1  # pinned\r\n\r\nscipy>=1.10,\\\r\n  <2\r\nPillow"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_file_is_read_however_it_was_saved(plan, encoding):
    answer = plan(TEXT.encode(encoding))
    assert (answer.stack.version, answer.constraints.pip) == ("2.4.1", ("scipy<2,>=1.10", "Pillow"))
    assert answer.findings == ()


def test_includes_are_relative_and_a_loop_is_named(plan, noted):
    answer = plan(
        {
            "requirements.txt": "-r more/base.txt\n--constraint=more/pins.txt\n-rmore/base.txt",
            "more/base.txt": "torch\n-r ../requirements.txt\ntqdm",
            "more/pins.txt": "torch<2.3\nunused==1",
        }
    )
    assert answer.stack.version == "2.2.2"
    assert (answer.constraints.pip, answer.constraints.pip_constraints) == (("tqdm",), ("unused==1",))
    assert noted(answer, "include-loop") == ["more/base.txt:2"]


def test_markers_are_judged_for_the_environment(plan, noted):
    text = """
        torch==2.1.2; python_version < "3.12"
        torch==2.4.1; python_version >= "3.12"
        pywin32; sys_platform == "win32"
        uvloop; platform_system == "Linux"
    """
    old, new = plan(text, python="3.10"), plan(text, python="3.12")
    assert (old.stack.version, new.stack.version, new.constraints.pip) == ("2.1.2", "2.4.1", ("uvloop",))
    assert noted(new, "not-applicable") == ["requirements.txt:3"]


def test_what_cannot_be_locked_is_named_with_its_line_and_without_its_password(plan, noted):
    answer = plan("""
        torch
        git+https://me:hunter2@example.org/a.git@v1#egg=a
        -e git+ssh://git@example.org/b.git#egg=b
        c @ https://example.org/c-1.0-py3-none-any.whl?token=hunter2
        --extra-index-url https://me:hunter2@example.org/simple
        -f ./wheels
        --pre
        -r https://example.org/more.txt
        d==1 --hash=sha256:00 \\
            --hash=sha256:11
        e @ file:///home/somebody/e
    """)
    lines = {f"requirements.txt:{line}" for line in (7, 8)}
    assert set(noted(answer, "not-reproduced")) == lines
    assert noted(answer, "local-package-missing") == ["requirements.txt:11"]
    assert answer.constraints.pip == ("d==1",)
    assert "hunter2" not in repr(answer.findings)


def test_a_freeze_of_a_conda_environment_is_taken_by_name(plan, noted):
    answer = plan("""
        certifi @ file:///croot/certifi_1671487769961/work/certifi
        six @ file:///home/conda/feedstock_root/build_artifacts/six_1620240208055/work/six-1.16.0-py3-none-any.whl
        torch==2.4.1
    """)
    assert answer.constraints.pip == ("certifi", "six==1.16.0")
    assert noted(answer, "pin-changed") == ["requirements.txt:1", "requirements.txt:2"]


def test_conda_s_list_under_pip_s_name(plan):
    stack = plan("python=3.9.12=h12debd9_0\npytorch=1.12.1=py3.9_cuda11.3_cudnn8.3.2_0\n").stack
    assert (stack.version, str(stack.cuda), str(stack.python)) == ("1.12.1", "11.3", "3.9")


@pytest.mark.parametrize("line", ["pip install numpy", "numpy=>1", "-r gone.txt", "a; $(id)", "a" * 5000])
def test_a_bad_line_is_an_error_that_names_it(plan, line):
    with pytest.raises(InputError, match=r"requirements\.txt:2: "):
        plan(f"torch\n{line}\n")


PIECES = [
    "-e ",
    "-f",
    "--hash=",
    "a",
    "==",
    "1.0",
    "+cu118",
    "[x]",
    " @ ",
    "file://",
    "git+",
    "https://",
    "/",
    ";",
]
PIECES += [" ", "#egg=", ".whl", "-", "'", "os_name", "%00", "\\", "é", "("]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map("".join))
def test_no_line_is_dropped_in_silence(line):
    project = Project()
    try:
        read_line(project, Location(Path("requirements.txt"), 1, line))
    except InputError:
        return
    assert project != Project() or not line.partition("#")[0].strip()


def test_a_tag_for_a_page_of_wheels_is_dropped_and_named(plan, noted):
    answer = plan("""
        torch==2.1.2
        -f https://example.org/whl/torch-2.1.0+cu121.html
        torch-scatter==2.1.2+pt21cu121
        pyg-lib==0.4.0+pt21cu121
    """)
    assert answer.constraints.pip == ("torch-scatter==2.1.2", "pyg-lib==0.4.0")
    assert noted(answer, "pin-changed") == ["requirements.txt:3", "requirements.txt:4"]
    assert answer.constraints.link_pages == ("https://example.org/whl/torch-2.1.0+cu121.html",)
    assert "PIP_EXTRA_INDEX_URL" not in repr(answer.findings)


def test_a_tag_that_the_user_s_own_index_may_serve_is_kept(plan):
    assert plan("torch\nours==1.0+lab").constraints.pip == ("ours==1.0+lab",)

"""Git repositories and files at an address, in each way that projects write them."""

import subprocess
from pathlib import Path

import pytest

from envbuilder.core.errors import InputError
from envbuilder.resolve.outdated import plan_digest

URL = "https://example.org/lab/maze.git"
COMMIT = "0123456789" * 4


def sources(answer):
    return [(s.url, s.ref, s.subdirectory, s.name) for s in answer.constraints.direct]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f"git+{URL}", (URL, None, None, None)),
        (f"-e git+{URL}@v1.0#egg=maze", (URL, "v1.0", None, "maze")),
        (f"maze[fast] @ git+{URL}@feature/x ; sys_platform == 'linux'", (URL, "feature/x", None, "maze")),
        (f"maze@git+{URL}#subdirectory=py/", (URL, None, "py", "maze")),
        (f"git+{URL}#subdirectory=py&egg=maze  # why", (URL, None, "py", "maze")),
        ("git+git://github.com/lab/maze", ("https://github.com/lab/maze", None, None, None)),
        ("git+ssh://git@example.org/maze@main", ("ssh://git@example.org/maze", "main", None, None)),
        ("-e git+git@example.org:lab/maze.git@v2", ("git@example.org:lab/maze.git", "v2", None, None)),
        ("https://example.org/archive/main.zip", ("https://example.org/archive/main.zip", None, None, None)),
        ("https://x.org/a-1-py3-none-any.whl", ("https://x.org/a-1-py3-none-any.whl", None, None, "a")),
    ],
)
def test_a_line_means_the_same_in_a_list_a_conda_file_and_an_option(plan, line, expected):
    assert sources(plan(f"torch\n{line}")) == [expected]
    option = line.removeprefix("-e ").partition("  #")[0]
    assert sources(plan("torch", with_=[option])) == [expected]
    assert sources(plan({"environment.yml": f"dependencies:\n- pytorch\n- pip:\n  - {line}"})) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        f'[project]\ndependencies = ["torch", "maze"]\n[tool.uv.sources]\n'
        f'maze = {{git = "{URL}", tag = "v1", subdirectory = "py"}}',
        f'[tool.poetry.dependencies]\ntorch = "*"\nmaze = {{git = "{URL}", rev = "v1", subdirectory = "py"}}',
    ],
    ids=["uv", "poetry"],
)
def test_tables_keep_the_reference_and_the_folder(plan, text):
    assert sources(plan({"pyproject.toml": text})) == [(URL, "v1", "py", "maze")]


@pytest.mark.parametrize(
    "address",
    [
        "git+https://me:{}@example.org/a.git",
        "git+https://example.org/t/{}/a.git@v1",
        "https://example.org/a.zip?token={}",
        "https://example.org/a.zip?ticket={}",
        "https://example.org/t/{}/a.zip",
    ],
)
def test_a_login_is_used_and_is_no_part_of_the_plan(plan, address):
    first, second = (plan(f"torch\n{address.format(secret)}") for secret in ("hunter2", "hunter3"))
    (source,) = first.constraints.direct
    assert "hunter2" in source.login_url and "hunter2" not in source.url
    assert plan_digest(first) == plan_digest(second)


@pytest.mark.parametrize("name", ["", "a @ ", "a @ git+"])
@pytest.mark.parametrize("password", ["hunter2/x", "x#hunter2", "x?hunter2", "12/hunter2", "a@b/hunter2"])
def test_a_password_that_reads_as_a_path_is_refused_and_not_shown(plan, name, password):
    address = f"{name}https://me:{password}@example.org/a.zip"
    for text, added in ((f"torch\n{address}", []), ("torch", [address])):
        with pytest.raises(InputError, match="netrc") as raised:
            plan(text, with_=added)
        assert "hunter2" not in repr(raised.value.finding)


def test_a_project_cannot_send_a_variable_of_the_user_s(plan, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    (source,) = plan("torch\ngit+https://${TOKEN}@example.org/a.git").constraints.direct
    assert (source.url, source.login_url) == ("https://example.org/a.git", None)


@pytest.mark.parametrize(
    "line", [f"git+{URL}@--upload-pack=x", f"git+{URL}#subdirectory=../x", "git+ext::sh"]
)
def test_a_malformed_address_is_refused_with_its_line(plan, line):
    with pytest.raises(InputError, match=r"requirements\.txt:2"):
        plan(f"torch\n{line}")


def test_what_cannot_be_fetched_is_named(plan, noted):
    answer = plan(
        {"requirements.txt": "torch\nhg+https://example.org/a\n./gone.zip\n./here.zip", "here.zip": "x"}
    )
    assert noted(answer, "not-reproduced") == ["requirements.txt:2"]
    assert noted(answer, "local-package-missing") == ["requirements.txt:3"]
    assert [source.url for source in answer.constraints.direct] == ["file:here.zip"]


def test_with_replaces_an_address_and_is_not_held_to_the_date(plan):
    assert not plan(f"torch\ngit+{URL}", with_=["maze==1"], from_=Path()).constraints.direct
    (source,) = plan("torch\nmaze==1", with_=[f"maze @ git+{URL}@{COMMIT}"]).constraints.direct
    assert (source.ref, source.dated) == (COMMIT, False)


def test_a_listed_submodule_that_is_not_checked_out_is_fetched_at_its_commit(plan, write):
    write({".gitmodules": f'[submodule "maze"]\npath = third/maze\nurl = {URL}\n'})
    for command in (
        "init",
        f"update-index --add --cacheinfo 160000,{COMMIT},third/maze",
        "-c user.name=Test -c user.email=test@example.org commit -m Add",
    ):
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    assert sources(plan("torch\n./third/maze/py")) == [(URL, COMMIT, "py", None)]

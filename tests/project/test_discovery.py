"""Which of a folder's files are read, and what is made of the lines that people really write."""

import random
from contextlib import suppress
from pathlib import Path

import pytest

from envbuilder.core.errors import InputError
from envbuilder.project.readers.discover import read_project


def conda(*packages):
    return "dependencies:\n" + "".join(f"- {package}\n" for package in packages)


def fenced(*blocks):
    return "".join(f"Then:\n```sh\n{block}\n```\n" for block in blocks)


PACKAGE = """
    [project]
    name = "paper"
    dependencies = ["torch"]
    [project.optional-dependencies]
    web_ui = ["gradio"]
    train = ["wandb"]
    dev = ["black"]
    all = ["paper[web-ui,train]"]
    [dependency-groups]
    lint = ["ruff"]
    check = ["pytest", {include-group = "lint"}]
"""
POETRY = """
    [tool.poetry.dependencies]
    torch = "*"
    wandb = {version = "*", optional = true}
    [tool.poetry.extras]
    train = ["wandb"]
    [tool.poetry.group.lint.dependencies]
    ruff = "*"
"""
SETUP_PY = "T = ['wandb']\nsetup(install_requires=['torch'], extras_require=dict(train=T, all=T + ['x']))"
OLD_MARKERS = """setup(extras_require={':os_name=="posix"': ['torch', 'a'], ':os_name=="nt"': ['b']})"""
SETUP_CFG = "[options]\ninstall_requires = torch\n[options.extras_require]\ntrain =\n  wandb"
READS_A_FILE = """
    def read(name="deps/reqs-main.txt"):
        return open(name).read().splitlines()
    needs, links = read()
    setup(name="paper", install_requires=needs)
"""
DOCKERFILE = """
    ARG VERSION=1.13.1
    FROM pytorch/pytorch:${VERSION}-cuda11.6-cudnn8-runtime
    RUN apt-get update && apt-get install -y ffmpeg vim
    RUN pip install --no-cache-dir tqdm==4.1 \\
        # a comment
        'einops>=0.3' > /dev/null; python -m pip install -U tqdm==4.2
"""

FOLDERS = {
    "the GPU's file": (
        {
            "environment_cpu.yml": conda("pytorch", "pip: [a]"),
            "environment_gpu.yml": conda("pytorch", "pip: [b]"),
        },
        ["b"],
    ),
    "any name": ({"ldm.yaml": conda("pytorch", "pip: [a]"), "config.yaml": "dependencies: none"}, ["a"]),
    "the later CUDA": ({"requirements-cu118.txt": "torch\na", "requirements-cu121.txt": "torch\nb"}, ["b"]),
    "a subfolder": (
        {"docker/environment.yaml": conda("pytorch", "pip: [a]"), "docs/requirements.txt": "b"},
        ["a"],
    ),
    "not for tests": ({"requirements/runtime.txt": "torch\na", "requirements/tests.txt": "b"}, ["a"]),
    "a GPU's additions": (
        {"requirements.txt": "a", "requirements-gpu.txt": "-r requirements.txt\ntorch"},
        ["a"],
    ),
    "the README's first way": (
        {
            "requirements.txt": "torch\na",
            "conda.yaml": conda("pytorch", "pip: [b]"),
            "README.md": fenced("conda env create -f conda.yaml", "pip install -r requirements.txt"),
        },
        ["b"],
    ),
    "the README's further steps": (
        {
            "environment.yml": conda("pytorch", "pip: [a==1]"),
            "requirements.txt": "a==2\nb",
            "README.md": fenced(
                "conda env create -f environment.yml\npip install -r requirements.txt\n"
                "pip install a==3 c -e ops\n"
                "# Optional\npip install d\npip install e --index-url https://example.org/whl/rocm6",
                "pip install f",
            ),
        },
        ["a", "b", "a==3", "c", "f"],
    ),
    "a paragraph of optional steps": (
        {
            "requirements.txt": "torch",
            "README.md": fenced(
                "pip install -r requirements.txt\n# optional\npip install a\npip install b\n\npip install c"
            ),
        },
        ["c"],
    ),
    "not for evaluating": ({"setup.py": "setup(install_requires=['torch'])", "eval/reqs.txt": "a"}, []),
    "the README's extras": (
        {
            "pyproject.toml": PACKAGE,
            "README.md": fenced('pip install -e ".[web_ui,dev]"', "pip install .[train]"),
        },
        ["gradio"],
    ),
    "a README alone": (
        {"README.md": "Run `pip install torch a==1`. Or pip install it.\n\n    pip install a==2"},
        ["a==1"],
    ),
    "what the README installs and the code imports": (
        {
            "requirements.txt": "torch",
            "train.py": "import torch, lab_maze",
            "README.md": "# Paper\n## Optional\n" + fenced("pip install lab-maze==2 viewer"),
        },
        ["lab-maze==2"],
    ),
    "a Dockerfile alone": ({"Dockerfile": DOCKERFILE}, ["einops>=0.3", "tqdm==4.2"]),
    "a Dockerfile beside a list": ({"Dockerfile": DOCKERFILE, "requirements.txt": "torch\na"}, ["a"]),
    "a script that reads a list": (
        {"setup.py": READS_A_FILE, "deps/reqs-main.txt": "torch\na", "reqs.in": "b"},
        ["a"],
    ),
    "the table of pip list": (
        {"requirements.txt": "Package Version\n------- -------\ntorch   2.4.1\na  1.0"},
        ["a==1.0"],
    ),
    "a marker as an extra's key": (
        {"setup.py": OLD_MARKERS},
        ["a"],
    ),
    "a Pipfile": ({"Pipfile": '[packages]\ntorch = "*"\na = {version = "==1"}'}, ["a==1"]),
    "the project's own copy": (
        {"requirements.txt": "torch\nse3\na", "env/x/setup.py": "setup(name='SE3')"},
        ["a"],
    ),
    "the project itself": (
        {"requirements.txt": "torch\npaper==1\na", "setup.py": "setup(name='paper')"},
        ["a"],
    ),
    "pip after conda": (
        {"environment.yml": conda("pytorch", "pyqt=5.9", "pip: [pyqt5==5.15]")},
        ["pyqt5==5.15"],
    ),
    "modules and the system's": (
        {"requirements.txt": "torch\nos\nsklearn==0.0\npkg_resources==0.0.0"},
        ["scikit-learn"],
    ),
    "a placeholder": (
        {"requirements.txt": "torch\n--extra-index-url https://x.nvidia.com\ncuml-cu11\na"},
        ["a"],
    ),
}


@pytest.mark.parametrize(("files", "pip"), FOLDERS.values(), ids=FOLDERS)
def test_a_folder_is_read_as_its_authors_install_it(plan, files, pip):
    answer = plan(files)
    assert (answer.stack.framework, list(answer.constraints.pip)) == ("pytorch", pip)


def test_damaged_files_are_read_or_refused_and_never_crash(write):
    choose = random.Random(0)
    for number, (files, _) in enumerate(list(FOLDERS.values()) * 4):
        name, text = choose.choice(sorted(files.items()))
        start = choose.randrange(len(text))
        damaged = (
            text[:start] + choose.choice(["", *"\"'[]{}=:@#$\\\n-/"]) + text[start + choose.randrange(4) :]
        )
        write({f"{number}/{path}": content for path, content in (files | {name: damaged}).items()})
        with suppress(InputError):
            assert read_project(Path(str(number))).root == Path(str(number))


def test_a_base_image_gives_the_framework_and_its_cuda(plan):
    answer = plan({"Dockerfile": DOCKERFILE})
    assert (str(answer.build), answer.constraints.conda) == ("pytorch 1.13.1 with CUDA 11.6", ("ffmpeg",))


def test_the_lists_of_several_subprojects_are_named_and_none_is_taken(plan):
    answer = plan({"one/requirements.txt": "a", "two/requirements.txt": "b"}, framework="pytorch")
    (finding,) = (finding for finding in answer.findings if finding.leaves_something_out)
    assert (answer.constraints.pip, finding.evidence) == (
        (),
        ("one/requirements.txt", "two/requirements.txt"),
    )


def test_a_folder_with_no_list_is_no_error(plan):
    assert plan({"notes.txt": ""}, framework="pytorch").constraints.pip == ()


@pytest.mark.parametrize(
    ("files", "options", "pip"),
    [
        ({"pyproject.toml": PACKAGE}, {"extra": ["all"]}, {"gradio", "wandb"}),
        (
            {"pyproject.toml": PACKAGE},
            {"extra": ["Web_UI,dev"], "group": "check"},
            {"gradio", "black", "pytest", "ruff"},
        ),
        ({"pyproject.toml": POETRY}, {"extra": "train", "group": "lint"}, {"wandb", "ruff"}),
        ({"setup.py": SETUP_PY}, {"extra": "all"}, {"wandb", "x"}),
        ({"setup.py": "setup()", "setup.cfg": SETUP_CFG}, {"extra": "train"}, {"wandb"}),
    ],
)
def test_extras_and_groups(plan, files, options, pip):
    assert set(plan(files, **options).constraints.pip) == pip
    assert not plan({}).constraints.pip


def test_an_unknown_extra_is_refused_with_those_that_exist(plan):
    with pytest.raises(InputError, match="no extra named 'trian'") as raised:
        plan({"pyproject.toml": PACKAGE}, extra="trian")
    assert "all, dev, train, web-ui" in raised.value.finding.fix


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pytorch==2.4.1\npython==3.9", ("2.4.1", "3.9")),
        ("torch @ file:///tmp/build/torch_2.1.0/work\npython>=3.8,<3.9", ("2.1.0", "3.8")),
    ],
)
def test_conda_s_words_in_a_requirements_file(plan, text, expected):
    answer = plan(text)
    assert (answer.stack.version, str(answer.stack.python), answer.constraints.pip) == (*expected, ())


def test_another_channel_s_package_is_not_taken_for_a_wheel(plan):
    answer = plan(
        {"environment.yml": conda("pytorch::pytorch", "pytorch::torchvision", "bioconda::hmmer", "tqdm")}
    )
    assert answer.constraints.other_channel == ("hmmer",)
    answer = plan({"environment.yml": "channels: [lab]\n" + conda("pytorch", "tool=1=py39_0")})
    assert (answer.constraints.pip, answer.constraints.other_channel) == ((), ("tool ==1",))


@pytest.mark.parametrize(
    "files",
    [
        {"environment.yml": conda("pytorch", "lab::tqdm")},
        {"environment.yml": conda("pytorch", "https://conda.example/lab::tqdm=1")},
        {"pixi.toml": '[dependencies]\npytorch = "*"\ntqdm = {version = "*", channel = "lab"}'},
    ],
)
def test_a_private_channel_s_package_is_left_out_even_if_its_name_is_well_known(plan, files):
    answer = plan({**files, "train.py": "import torch, tqdm"})
    assert "tqdm" not in repr(answer.constraints)
    assert any("tqdm" in str(one.evidence) for one in answer.findings if one.cause == "not-reproduced")


def test_a_dockerfile_s_vendor_index_does_not_change_the_plan_of_a_list(plan):
    alone = plan({"requirements.txt": "torch"})
    command = "RUN pip install -r requirements.txt --extra-index-url https://download.pytorch.org/whl/cu118"
    assert plan({"Dockerfile": command}) == alone


@pytest.mark.parametrize(("exclude", "is_member"), [("[]", True), ('["app"]', False)])
def test_a_member_inherits_the_local_sources_of_its_workspace(write, exclude, is_member):
    sources = '[tool.uv.sources]\nops = {workspace = true}\nkit = {path = "libs/kit"}\n'
    write(
        {
            "pyproject.toml": f'{sources}[tool.uv.workspace]\nmembers = ["*"]\nexclude = {exclude}',
            "app/pyproject.toml": '[project]\nname = "app"\ndependencies = ["ops", "kit"]',
            "ops/pyproject.toml": '[project]\nname = "ops"',
            "libs/kit/pyproject.toml": '[project]\nname = "kit"',
        }
    )
    project = read_project(Path("app"))
    assert [str(one.path) for one in project.folders] == (["ops", "libs/kit"] if is_member else [])
    assert [dep.name for dep in project.dependencies] == ([] if is_member else ["ops", "kit"])

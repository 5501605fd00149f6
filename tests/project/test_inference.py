from pathlib import Path

import pytest

from envbuilder.core.errors import InputError
from envbuilder.planning.constraints import Constraints
from envbuilder.planning.recipes import load_recipes
from envbuilder.planning.refusal import Refusal
from envbuilder.project.imports.needs import CodeNeeds
from envbuilder.project.readers.discover import read_project
from envbuilder.project.to_request import ProjectRequest

INDEX = "--extra-index-url https://download.pytorch.org/whl/"


@pytest.mark.parametrize(
    ("text", "framework"),
    [
        ("jax\ntorch", "pytorch"),
        ("torch\njax[cuda12]", "jax"),
        ("tensorflow-cpu\nflax", "jax"),
        ("tensorflow\njax\nflax", "jax"),
        ("torch\nlava-dl", "lava-dl"),
        ("PyTorch_Lightning", "pytorch"),
        ("cupy-cuda117", "cupy"),
        ("paddlepaddle-gpu==2.6.2.post118", "paddle"),
        ("git+https://example.org/jittor.git#egg=jittor", "jittor"),
    ],
)
def test_the_framework_is_the_one_that_gets_the_gpu(plan, text, framework):
    assert plan(text).stack.framework == framework


@pytest.mark.parametrize(
    ("text", "version", "cuda"),
    [
        ("torch==1.12.1+cu116", "1.12.1", "11.6"),
        ("torchvision==0.13.1+cu113", "1.12.1", "11.3"),
        (f"{INDEX}cu113\ntorch", "1.12.1", "11.3"),
        ("torch==2.4.1\nnvidia-cuda-runtime-cu11==11.8.89", "2.4.1", "11.8"),
        ("https://example.org/torch-1.9.0%2Bcu111-cp38-cp38-linux_x86_64.whl", "1.9.0", "11.1"),
        ("torch\nnumpy>=2\ntorchvision<0.19", "2.3.1", "12.1"),
    ],
)
@pytest.mark.parametrize("gpu", ["V100", None])
def test_version_and_cuda(plan, monkeypatch, text, version, cuda, gpu):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    stack = plan(text, gpu=gpu).stack
    assert (stack.version, str(stack.cuda)) == (version, cuda)


def test_added_packages_are_held_only_to_gpus_that_were_named(plan, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert plan("torch\ntqdm", gpu=None).stack.archs_assumed
    assert not plan("torch\ntqdm").stack.archs_assumed
    assert not plan("torch", gpu=None).stack.archs_assumed


def test_a_hint_gives_way_and_says_so(plan, noted):
    answer = plan(f"{INDEX}cu117\ntorch==2.0.1", gpu="H100")
    assert (answer.stack.version, str(answer.stack.cuda)) == ("2.0.1", "11.8")
    assert noted(answer, "pin-changed") == ["requirements.txt:1"]


def test_a_pin_never_gives_way(plan):
    answer = plan("tqdm\ntorch==2.0.1+cu117", gpu="H100")
    assert isinstance(answer, Refusal)
    assert answer.findings[0].evidence == ("requirements.txt:2: torch==2.0.1+cu117",)
    assert "2.0.1 with CUDA 11.8" in answer.findings[0].fix


def test_the_command_line_wins_and_says_so(plan, noted):
    text = "dependencies:\n- python=3.7\n- pytorch=1.7.1\n- torchvision=0.8.2\n- pip:\n  - numpy==1.19"
    options = {"framework": "pytorch==2.4.1", "python": "3.11", "with_": ["numpy"]}
    answer = plan({"environment.yml": text}, gpu="H100", **options)
    assert (answer.stack.version, answer.constraints.pip) == ("2.4.1", ("torchvision", "numpy"))
    assert noted(answer, "pin-changed") == [f"environment.yml:{line}" for line in (2, 3, 4, 6)]


def test_a_cpu_pin_is_named(plan, noted):
    assert noted(plan("torch==2.4.1+cpu"), "pin-changed") == ["requirements.txt:1"]


@pytest.mark.parametrize(
    ("name", "text", "framework", "version"),
    [
        ("requirements.txt", "paddlepaddle==2.6.2", None, "2.6.2"),
        ("requirements.txt", "tensorflow-cpu==2.10.0", "tensorflow", "2.10.0"),
        ("requirements.txt", f"{INDEX}cpu\ntorch==2.4.1", None, "2.4.1"),
        ("environment.yml", "dependencies: [pytorch-cpu=2.4.1]", None, "2.4.1"),
        ("environment.yml", "dependencies: [pytorch=2.4.1=py3.10_cpu_0]", None, "2.4.1"),
    ],
)
def test_a_cpu_build_of_the_framework_is_replaced_and_named(plan, noted, name, text, framework, version):
    answer = plan({name: text}, framework=framework)
    assert (answer.stack.version, answer.constraints.pip) == (version, ())
    assert noted(answer, "pin-changed") == [f"{name}:1"]


@pytest.mark.parametrize("text", ["numpy", "torch==0.4.1", "torch==2.4.1+cu118\ntorchvision==0.19.1+cu121"])
def test_what_has_no_answer_is_an_error(plan, text):
    with pytest.raises(InputError):
        plan(text)


@pytest.mark.parametrize("other", ["torch==2.3.1", "torchvision==0.13.1"])
def test_pins_that_contradict_each_other_are_refused_with_their_lines(plan, noted, other):
    assert noted(plan(f"torch==2.4.1\n{other}"), "pin-conflict") == [
        "requirements.txt:1",
        "requirements.txt:2",
    ]


@pytest.mark.parametrize(
    ("pin", "version"),
    [("tensorflow-gpu==2.10.0", "2.10.0"), ("paddlepaddle==2.6.1", "2.6.1"), ("cupy==13.6.0", "13.6.0")],
)
def test_a_pin_of_an_alias_holds_under_a_marker(plan, pin, version):
    assert plan(f'{pin}; python_version >= "3.8"').stack.version == version


def test_an_alias_conflicts_with_its_framework_and_a_part_does_not(plan, noted):
    answer = plan("tensorflow==2.12\ntensorflow-gpu==2.10.0")
    assert noted(answer, "pin-conflict") == ["requirements.txt:1", "requirements.txt:2"]
    assert plan("jax==0.4.35\njaxlib==0.4.34").constraints.pip_constraints == ("jaxlib==0.4.34",)


def test_a_pin_against_the_recipe_s_is_cited_first(plan):
    (finding, *_) = plan("torch==2.1.2\ntqdm==4.67.1\nnumpy==2.0.0").findings
    assert (finding.cause, finding.evidence) == (
        "pin-conflict",
        ("requirements.txt:3: numpy==2.0.0", "requirements.txt:1: torch==2.1.2"),
    )


def test_an_open_gpu_package_is_kept_to_the_same_cuda(plan):
    assert plan("torch==2.4.1\nonnxruntime-gpu").constraints.pip_constraints == (
        "onnxruntime-gpu>=1.19,<1.27",
    )
    assert plan("torch\nonnxruntime-gpu==1.16.3").stack.cuda.major == 11


def test_other_gpu_packages_are_checked_or_named(plan, noted):
    text = "torch==2.4.1+cu121\nonnxruntime-gpu==1.16.3\ncupy-cuda11x\ntensorflow==2.10.*\nxformers"
    answer = plan(text + "\njaxlib\ntqdm\nnvidia-cublas-cu12==12.1.3.1")
    assert noted(answer, "gpu-package-mismatch") == [f"requirements.txt:{line}" for line in (2, 3, 4)]
    assert noted(answer, "gpu-package-unchecked") == ["requirements.txt:5"]
    assert noted(answer, "cpu-only-build") == ["requirements.txt:6"]


def test_a_folder_s_other_lists_are_named(plan, noted):
    files = {"environment.yml": "dependencies: [jittor]", "requirements.txt": "torch", "pixi.lock": ""}
    answer = plan(files)
    assert answer.stack.framework == "jittor"
    assert noted(answer, "not-reproduced") == ["pixi.lock", "requirements.txt"]
    assert plan({}, from_=Path("requirements.txt")).stack.framework == "pytorch"


@pytest.mark.parametrize(
    ("sample", "on_v100", "on_h100", "named"),
    [
        ("subdivnet", "jittor", "jittor", None),
        ("intel-ndns", "pytorch", "pytorch", None),
        ("alphafold3", "jax 0.10.2 with CUDA 12", "jax 0.10.2 with CUDA 12", None),
        ("zero123", "pytorch 1.12.1 with CUDA 11.3", None, None),
        ("gaussian-splatting", "pytorch 1.12.1 with CUDA 11.6", None, "submodules/simple-knn"),
        ("diffuser", "pytorch 1.9.1 with CUDA 11.1", None, "jax is CPU-only"),
        ("motion-diffusion", "pytorch 1.7.1 with CUDA 11.0", None, None),
        ("lava-dl", "pytorch 2.0.0", "pytorch 2.0.0 with CUDA 11.8", "../lava"),
        ("score-sde", "tensorflow 2.4.0", None, "jaxlib is CPU-only"),
    ],
)
def test_real_projects(plan, shared, sample, on_v100, on_h100, named):
    folder = shared / "samples/dependency-files" / sample
    old, new = plan({}, from_=folder), plan({}, gpu="H100", from_=next(folder.iterdir()))
    assert str(old.build).startswith(on_v100)
    other = [one for one in old.findings if one.cause in ("cpu-only-build", "local-package-missing")]
    assert named in repr(other) if named else not other
    assert str(new.build).startswith(on_h100) if on_h100 else new.nearest_version


def test_a_companion_s_patch_release_that_only_conda_had_is_taken_by_its_series(plan, noted):
    answer = plan({"environment.yml": "dependencies:\n- pytorch=2.0.0\n- torchvision=0.15.0"})
    assert (str(answer.stack.cuda), answer.build.spec.index) == ("11.7", None)
    assert noted(answer, "pin-changed") == ["environment.yml:3"]


def test_making_a_request_leaves_the_project_as_it_was_read(write):
    lines = (
        "--extra-index-url https://x.nvidia.com",
        "cuml-cu11",
        "tensorflow-cpu==2.10.0",
        "tensorflow @ https://example.org/tensorflow.zip",
    )
    write({"requirements.txt": "\n".join(lines)})
    project, recipes = read_project(Path()), load_recipes()
    request = ProjectRequest(
        project, recipes["tensorflow"], list(recipes.values()), Constraints(), CodeNeeds(project, None)
    )
    assert sorted(finding.evidence[0].split(":")[1] for finding in request.notes()) == ["2", "3", "4"]
    assert project == read_project(Path())


@pytest.mark.parametrize("pin", ["python=3.6", "python=3.6.2=h1_19", "python<3.6", "python=2.7"])
def test_a_python_that_is_too_old_to_lock_gives_way_to_the_oldest_that_can_be(plan, noted, pin):
    answer = plan({"environment.yml": f"dependencies:\n- {pin}\n- pytorch=1.5.1"})
    assert (str(answer.stack.python), noted(answer, "pin-changed")[:1]) == ("3.7", ["environment.yml:2"])

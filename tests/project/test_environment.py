import pytest

from envbuilder.core.errors import InputError


def test_a_written_environment(plan, noted):
    text = """
        name: paper
        channels: [nvidia, conda-forge]
        dependencies:
          - python=3.10
          - pytorch::pytorch=2.1
          - pytorch-cuda=11.8
          - cudnn
          - ffmpeg>=4
          - opencv=4.8.1
          - scipy 1.10|1.11
          - pip
          - pip:
              - -r extra.txt
              - einops>=0.6  # a comment
        variables: {A: b}
        prefix: /home/somebody/envs/paper
    """
    answer = plan({"environment.yml": text, "extra.txt": "tqdm"})
    stack, constraints = answer.stack, answer.constraints
    assert (stack.version, str(stack.cuda), str(stack.python)) == ("2.1.2", "11.8", "3.10")
    assert constraints.pip == ("opencv-python==4.8.1.*", "tqdm", "einops>=0.6")
    assert (constraints.conda, [pip for _, pip in constraints.conda_or_pip]) == (("ffmpeg >=4",), ["scipy"])
    assert noted(answer, "not-reproduced") == ["environment.yml:15", "environment.yml:2", "environment.yml:7"]
    assert noted(answer, "pin-changed") == ["environment.yml:10"]


def test_an_export_keeps_python_s_pins_and_names_the_libraries(plan, noted):
    text = """
        dependencies:
          - _libgcc_mutex=0.1=main
          - ffmpeg=4.3=hf484d3e_0
          - jpeg=9b=h024ee3a_2
          - numpy=1.21.5=py39h6c91a56_3
          - pytorch=1.11.0=py3.9_cuda11.5_cudnn8.3.2_0
          - tqdm=4.64.1=pyhd8ed1ab_0
    """
    answer = plan({"environment.yml": text})
    assert (answer.stack.version, str(answer.stack.cuda)) == ("1.11.0", "11.5")
    assert (answer.constraints.pip, answer.constraints.conda) == (
        ("numpy==1.21.5", "tqdm==4.64.1"),
        ("ffmpeg",),
    )
    assert noted(answer, "not-reproduced") == ["environment.yml:2", "environment.yml:4"]
    assert noted(answer, "pin-changed") == ["environment.yml:3"]


@pytest.mark.parametrize(
    ("build", "framework"), [("*cuda*", "jax"), ("cuda120py310_0", "jax"), ("*cpu*", "pytorch")]
)
def test_a_cuda_build_string_asks_for_the_gpu(plan, noted, build, framework):
    answer = plan({"environment.yml": f"dependencies:\n- pytorch\n- jax\n- jaxlib=*={build}"})
    assert answer.stack.framework == framework
    assert bool(noted(answer, "cpu-only-build")) == (framework != "jax")
    # As a second framework it comes as a plain wheel, whatever conda's build was.
    assert noted(plan({}, framework="pytorch"), "cpu-only-build")


def test_a_package_with_no_wheel_is_named_and_not_asked_of_the_index(plan, noted):
    answer = plan({"environment.yml": "dependencies:\n- pytorch\n- faiss-gpu=1.7.4"})
    assert answer.constraints.pip == answer.constraints.conda_or_pip == ()
    assert noted(answer, "not-reproduced") == ["environment.yml:3"]


def test_the_toolkit_alone(plan):
    stack = plan({"environment.yml": "dependencies: [cuda-toolkit=12.4, numpy]"}).stack
    assert (stack.framework, str(stack.nvcc)) == ("cuda", "12.4")


@pytest.mark.parametrize(
    "text",
    [
        "- a",
        "name: x",
        "dependencies: a",
        "dependencies: [[a]]",
        "dependencies: [{npm: [a]}]",
        "dependencies: ['a >=>1']",
    ],
)
def test_a_malformed_environment_is_an_error(plan, text):
    with pytest.raises(InputError, match=r"environment\.yml"):
        plan({"environment.yml": text})


def test_a_pin_of_pip_is_no_missing_library(plan, noted):
    answer = plan({"environment.yml": "dependencies:\n- pytorch\n- pip=20.3"})
    assert (noted(answer, "not-reproduced"), noted(answer, "pin-changed")) == ([], ["environment.yml:3"])

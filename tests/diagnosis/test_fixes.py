"""A fix and a closing command fit the user's own case."""

import re
import shlex

import pytest
from hypothesis import given, settings, strategies as st

from envbuilder import api
from envbuilder.compat.hardware import Driver, Target
from envbuilder.compat.toolkits import find_toolkit, toolkits
from envbuilder.compat.versions import Version
from envbuilder.diagnosis.advice import next_step
from envbuilder.planning.constraints import Constraints
from envbuilder.planning.planner import possible_plans
from envbuilder.planning.recipes import find_recipe, recipe_folders
from tests.diagnosis.logs import FAULTY, diagnosis_of

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"
NEW_PTX = "CUDA error: the provided PTX was compiled with an unsupported toolchain"
NO_SYMBOL = "ImportError: /env/site-packages/{}/_C.so: undefined symbol: _ZN3c104cuda9SetDeviceEi"


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("torch 2.1.0+cpu\nRTX 3090, driver 470.82.01", "torch==2.1.0 torchvision --index-url"),
        (f"{NO_KERNEL}\ntorch 2.4.1+cu121\nRTX 5090", "whl/cu1"),
        (f"{NEW_PTX}\nDriver Version: 535.54.03 CUDA Version: 12.2 |", "for CUDA 12.2"),
        ("libcublas.so.11: cannot open shared object file", "pip install nvidia-cublas-cu11"),
        ("libcudart.so.10.1: cannot open shared object file", "cudatoolkit=10.1"),
        ("nvcc fatal : Unsupported gpu architecture 'compute_89'", "CUDA 11.8 or newer"),
        ("unsupported GNU version!\nCuda compilation tools, release 11.8", "CXX=g++-11"),
        ("RuntimeError: operator torchvision::nms does not exist", "torchvision torchaudio --index-url"),
        ("my pod: workers are out of shared memory", "emptyDir"),
        ('kubelet: no runtime for "nvidia" is configured', "--runtime=containerd"),
        ("torch==2.7.1\ntorchcodec==0.7.0", "'torchcodec>=0.3,<0.6'"),
        ("torch 2.1.2+cu118\n" + NO_SYMBOL.format("torch_sparse"), "torch-2.1.0+cu118.html"),
        ("torch 2.1.2+cu118\n" + NO_SYMBOL.format("torchaudio"), "torch==2.1.2 torchvision torchaudio"),
    ],
)
def test_the_fix_is_for_this_case(log, words):
    assert words in diagnosis_of(log).findings[0].fix


def test_a_package_outside_the_table_is_never_installed_by_name():
    fix = diagnosis_of("xformers==0.0.27\n" + NO_SYMBOL.format("my_rasterizer")).findings[0].fix
    assert "release of my_rasterizer" in fix
    assert not re.search(r"pip install[^`]*(my_rasterizer|xformers)", fix)


def test_no_fix_is_left_with_an_unfilled_value():
    for log, *_ in FAULTY:
        for finding in diagnosis_of(log).findings:
            assert not re.search(r"(?<!\$)\{\w+[|}]", finding.fix), log


@pytest.mark.parametrize(
    ("log", "version"),
    [
        ("pytorch3d 0.7.5", None),
        ("xFormers was built for:\nPyTorch 2.3.0+cu121 with CUDA 1201 (you have 2.2.2+cu121)", "2.2.2"),
        ("vllm 0.5.0 requires torch==2.3.0, but you have torch 2.4.0", "2.4.0"),
    ],
)
def test_the_version_is_the_installed_one(log, version):
    assert diagnosis_of(log).facts.version == (version and Version(version))


def plan_of(command):
    """Return what `plan` answers to the options of a closing command."""
    words = shlex.split(command)[2:]
    options = {"gpu": [], "with": []}
    for option, value in zip(words[::2], words[1::2], strict=True):
        name = option.removeprefix("--")
        options[name] = [*options[name], value] if name in options else value
    return api.plan(with_=options.pop("with"), **options)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    fault=st.sampled_from(
        [NO_KERNEL, NEW_PTX, NO_SYMBOL.format("torch_scatter"), "cudaErrorInsufficientDriver"]
    ),
    framework=st.sampled_from(
        [
            *sorted(set(recipe_folders(())) - {"cuda", "cuda-runtime"}),
            "nvcc",
            "torch 2.4.1+cu124",
            "torch 1.7.0+cu101",
            "jax 0.4.30",
        ]
    ),
    gpu=st.sampled_from(
        ["Tesla K80", "GTX 1080", "Tesla T4", "A100", "RTX 4090", "RTX 5090", "GH200", "GB10"]
    ),
    driver=st.sampled_from(["418.67", "470.82.01", "525.125.06", "535.54.03", "570.86.10", "580.65.06"]),
)
def test_every_closing_command_has_a_plan_that_avoids_the_fault(fault, framework, gpu, driver):
    diagnosis = diagnosis_of(f"{fault}\n{framework}\nNVIDIA {gpu}, driver {driver}")
    command = next_step(diagnosis).command
    if command is None:
        return
    plan = plan_of(command)
    assert plan.ok, command
    cause, facts = diagnosis.findings[0].cause, diagnosis.facts
    if fault == NEW_PTX and plan.cuda:
        assert find_toolkit(Version(plan.cuda)).paired.is_met_by(Driver(Version(command.split()[-1]))), (
            command
        )
    if cause == "arch-not-in-build":
        assert "ptx-jit" not in [finding.cause for finding in plan.findings], command
        assert (plan.version, plan.cuda) != (str(facts.version), facts.runtime and str(facts.runtime.version))


def test_after_refused_ptx_the_command_keeps_to_the_drivers_cuda():
    step = next_step(diagnosis_of(f"{NEW_PTX}\nkernel.cu\nA100, driver 525.125.06"))
    assert plan_of(step.command).cuda == "12.0"


@pytest.mark.parametrize("gpu", ["", "A100", "A100, driver 570.86.10"])
@pytest.mark.parametrize("framework", ["nvcc", "torch", "jittor"])
def test_on_arm_a_command_is_offered_only_where_the_planner_has_a_build(framework, gpu):
    diagnosis = diagnosis_of(f"{NO_KERNEL}\n/usr/lib/aarch64-linux-gnu\n{framework}\n{gpu}")
    facts = diagnosis.facts
    target = Target(Driver(toolkits()[-1].paired.driver), facts.gpus, "aarch64")  # an upgrade may come first
    has_build = any(possible_plans(find_recipe(facts.framework.name), [target], Constraints()))
    assert (next_step(diagnosis).command is not None) == has_build


def test_an_older_jax_is_not_taken_for_the_tensorflow_inside_it():
    log = "E external/org_tensorflow/tensorflow/compiler/xla/cuda_dnn.cc:429] Could not create cudnn handle"
    assert diagnosis_of(log).facts.framework.name == "jax"


def test_the_command_for_an_extension_names_a_driver_for_which_nvcc_can_be_locked():
    fault = (
        "ImportError: torch_scatter/_scatter_cuda.so: undefined symbol: _ZN3c106detail14torchCheckFailEPKc"
    )
    command = next_step(diagnosis_of(f"{fault}\ntorch 1.7.0\nNVIDIA Tesla K80, driver 418.67")).command
    assert "--with torch-scatter" in command and plan_of(command).ok

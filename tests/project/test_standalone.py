"""Plans for packages that use CUDA by themselves, alone and beside a framework."""

import pytest

from envbuilder.compat.cuda_libraries import cudnn_for, library_packages
from envbuilder.compat.extensions import extensions, framework_aliases
from envbuilder.core.errors import InputError
from envbuilder.core.paths import shipped
from envbuilder.planning.refusal import Refusal
from envbuilder.resolve.framework_option import is_known_package


@pytest.mark.parametrize(
    ("line", "driver", "cuda", "requirements"),
    [
        ("faster-whisper", "580", 12, ["faster-whisper", "faster-whisper>=0.2"]),
        ("faster-whisper", "470", 11, ["faster-whisper", "faster-whisper>=0.2,<1"]),
        ("onnxruntime-gpu", "570", 12, ["onnxruntime-gpu", "onnxruntime-gpu>=1.19,<1.27"]),
        ("onnxruntime-gpu", "580", 13, ["onnxruntime-gpu", "onnxruntime-gpu>=1.27,<1.33"]),
        ("cudf", "570", 12, ["cudf-cu12"]),
        ("cudf==25.6.0", "580", 12, ["cudf-cu12==25.6.0"]),
        ("cudf-cu12", "580", 12, ["cudf-cu12"]),
        ("--extra-index-url https://pypi.nvidia.com\ncuml-cu13", "580", 13, ["cuml-cu13"]),
        ("tensorrt", "570", 12, ["tensorrt-cu12"]),
        ("numba", "580", 13, ["numba", "numba-cuda[cu13]>=0.19"]),
    ],
)
def test_one_line_gets_the_cuda_and_the_variant_for_the_driver(plan, line, driver, cuda, requirements):
    answer = plan(line, "A100", driver)
    assert (answer.stack.framework, answer.stack.cuda.major, answer.stack.nvcc) == (
        "cuda-runtime",
        cuda,
        None,
    )
    assert [*answer.constraints.pip, *answer.constraints.pip_constraints] == requirements


def test_a_variant_that_the_driver_cannot_run_is_replaced_unless_it_was_typed(plan, noted):
    answer = plan("cudf-cu13", "A100", "570")
    assert answer.constraints.pip == ("cudf-cu12",) and "requirements.txt:1" in noted(answer, "pin-changed")
    for refusal in (plan("six", "A100", "570", with_=["cudf-cu13"]), plan("onnxruntime-gpu==1.32.0", "A100")):
        assert isinstance(refusal, Refusal) and refusal.findings[0].cause == "driver-too-old"


def test_beside_a_framework_the_rows_still_apply(plan):
    assert plan("torch", "A100", "580").stack.cuda.major == 13
    assert plan("torch\nfaster-whisper", "A100", "580").stack.cuda.major == 12
    answer = plan("torch==2.4.1\nllama-cpp-python\ntensorrt", "A100", "580")
    assert (answer.stack.framework, answer.stack.nvcc) == ("pytorch", answer.stack.cuda)
    assert "tensorrt-cu12" in answer.constraints.pip


def test_beside_a_framework_numba_gets_its_gpu_part_only_if_the_code_uses_it(plan):
    files = {"requirements.txt": "torch==2.4.1\nnumba", "main.py": "import torch, numba"}
    assert plan(files).constraints.pip == ("numba",)
    files["main.py"] = "import torch\nfrom numba import cuda"
    assert plan(files).constraints.pip == ("numba", "numba-cuda[cu12]>=0.15")


def test_a_package_that_is_only_imported_needs_no_framework_either(plan):
    answer = plan({"main.py": "from faster_whisper import WhisperModel"})
    assert (answer.stack.framework, answer.constraints.imported) == ("cuda-runtime", (("faster-whisper",),))


def test_a_numba_too_old_for_its_gpu_part_is_reported(plan):
    assert any("numba>=0.60" in finding.fix for finding in plan("numba==0.56.4").findings)


@pytest.mark.parametrize(
    ("options", "framework", "pip"),
    [
        ({"framework": "vllm==0.6"}, "pytorch", ("vllm==0.6.*",)),
        ({"framework": "flax"}, "jax", ("flax",)),
        ({"framework": "Faster_Whisper"}, "cuda-runtime", ("faster-whisper",)),
        ({"framework": "onnxruntime"}, "cuda-runtime", ("onnxruntime-gpu",)),
        ({"framework": "rapids"}, "cuda-runtime", ("cudf-cu12", "cuml-cu12")),
        ({"with_": ["ctranslate2"]}, "cuda-runtime", ("ctranslate2",)),
    ],
)
def test_a_well_known_package_may_be_named_in_place_of_a_framework(plan, options, framework, pip):
    answer = plan({}, "A100", from_=None, **options)
    assert (answer.stack.framework, answer.constraints.pip) == (framework, pip)


@pytest.mark.parametrize(("name", "meant"), [("torchh", "torch"), ("faster-wisper", "faster-whisper")])
def test_a_mistyped_name_is_never_installed(plan, name, meant):
    with pytest.raises(InputError, match="no recipe") as caught:
        plan({}, from_=None, framework=name)
    assert meant in caught.value.finding.fix


def test_the_rows_name_only_scripts_libraries_and_packages_that_exist():
    rows = [row for row in extensions() if row.standalone]
    scripts = {path.name for path in (shipped("recipes") / "package-checks").glob("*.py")}
    assert {row.standalone.check for row in rows} - {None} == scripts
    assert all(library_packages(name) for row in rows for name in row.standalone.libraries)
    with_cudnn = [one for row in rows for one in row.releases if one.cudnn and one.cuda.major > 10]
    assert with_cudnn and all(cudnn_for(one.cuda, one.cudnn) for one in with_cudnn)
    assert all(is_known_package(name) for names in framework_aliases().values() for name in names)

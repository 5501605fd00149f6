import json

import pytest

from envbuilder.binaries.check import check_scan
from envbuilder.binaries.scan import scan_path
from envbuilder.compat.hardware import Driver, Gpu, Sm, Target
from envbuilder.compat.versions import Version
from tests.binaries.made import fatbin, library, linked_library, wheel, write_files

WIDE = fatbin("5.0 6.0 7.0 8.0 9.0")
# The counts of torch 1.12.1, whose own kernels start at 3.7 and whose built-in cuDNN starts at 3.5.
WITH_CUDNN = [fatbin("3.7 5.0 6.0 7.0")] * 155 + [fatbin("3.5 5.0 6.0 7.0 7.5")] * 252
WITH_CUDNN += [fatbin("3.5")] * 20 + [fatbin("7.0 7.5")] * 26
# The counts of _moe_C in vLLM 0.19.1.
WITH_LATER_KERNELS = [fatbin("8.0", "8.0")] * 14 + [fatbin("7.0 7.5 8.0 8.9 9.0 10.0 12.0")] * 8
WITH_LATER_KERNELS += [fatbin("7.5")] * 7 + [fatbin("8.9 12.0")] * 5 + [fatbin("9.0a 10.0a")] * 3
WITH_LATER_KERNELS += [fatbin("7.5 8.0", "8.0")]


@pytest.fixture
def check(tmp_path):
    def run(files, sm=None, driver="580"):
        targets = [Target(Driver(Version(driver)), (Gpu("", Sm(sm)),))] if sm else []
        return check_scan(scan_path(write_files(tmp_path, files)), targets)

    return run


def causes(inspection):
    return [finding.cause for finding in inspection.findings]


@pytest.mark.parametrize(
    ("fatbins", "yes", "no"),
    [
        ([fatbin("6.0 8.6")], "6.0 6.1 8.9", "5.2 7.0 8.0 9.0"),
        ([fatbin("7.0", "8.0")], "7.5 8.0 12.0", "6.1"),
        ([fatbin("9.0a", "9.0a")], "9.0", "10.0"),
        ([fatbin("10.0f")], "10.0 10.3", "12.0"),
        ([fatbin("10.0a")], "10.0", "10.3"),
        ([fatbin("6.1 7.0 8.0")] * 30 + [WIDE], "6.1 8.6", "9.0 6.0 5.2"),
        ([fatbin("7.0"), fatbin("7.0 9.0")], "7.0", "9.0"),
        ([WIDE] + [fatbin("9.0a")] * 20, "6.1 9.0", "10.0"),
        ([fatbin("7.0 8.0")] * 20 + [fatbin("9.0a")], "8.0", "9.0"),
        (WITH_LATER_KERNELS, "7.0 7.5 8.6 9.0", "6.1"),
        ([fatbin("8.0 9.0")] * 30 + [WIDE], "8.0 9.0", "7.0"),
        (WITH_CUDNN, "3.7 6.1 7.5", "3.5 8.0"),
    ],
)
def test_a_framework_is_judged_by_its_coverage(check, fatbins, yes, no):
    files = {"libcore.so": library(*fatbins)}
    for sm in yes.split():
        assert check(files, sm, "470" if sm.startswith("3") else "580").runs, sm
    for sm in no.split():
        (finding,) = check(files, sm, "470" if sm.startswith("3") else "580").findings
        assert (finding.cause, finding.message.split()[0]) == ("arch-not-in-build", "libcore.so")


def test_one_library_without_code_is_enough_and_is_named(check):
    inspection = check({"a/libcore.so": library(WIDE), "a/_ops.so": library(fatbin("7.0"))}, "8.6")
    assert [finding.message.split()[0] for finding in inspection.findings] == ["_ops.so"]


def test_nvidias_libraries_are_sparse_but_not_exempt(check):
    sparse = library(fatbin("6.0"), *[fatbin("9.0")] * 9)
    files = {
        "libcublasLt.so.12": sparse,
        "libcudnn_ops-1a2b.so.9": sparse,
        "libcufft.so.11": library(fatbin("5.2")),
        "libnvblas.so.11": library(fatbin("5.2")),
    }
    assert check(files, "6.1").runs
    (finding,) = check(files, "7.0").findings
    assert len(finding.evidence) == 2


@pytest.mark.parametrize(
    "name",
    [
        "libnccl.so.2",
        "libcusparseLt.so.0",
        "bin/tool",
        "nsight-compute/libx.so",
        "_vllm_fa3_C.abi3.so",
        "libucc_tl_cuda.so",
        "xformers/flash_attn_3/_C.so",
        "sgl_kernel/flash_ops.abi3.so",
    ],
)
def test_an_optional_part_is_a_note_beside_others_and_the_answer_alone(check, name):
    assert check({name: library(fatbin("9.0"))}, "6.1").runs is False
    inspection = check({"libcore.so": library(WIDE)}, "6.1")
    assert inspection.runs
    assert name.rpartition("/")[2] in inspection.notes[0]


def test_ptx_needs_a_driver_as_new_as_its_toolkit(check):
    files = {"libcore.so": library(fatbin("7.0", "7.0", isa=(8, 4)))}
    assert check(files, "7.5", "535.54.03").runs
    assert check(files, "8.6", "550.54.14").runs
    (finding,) = check(files, "8.6", "535.54.03").findings
    assert finding.cause == "driver-too-old"
    assert "libcore.so" in finding.message and "550.54.14" in finding.message


@pytest.mark.parametrize(
    ("files", "cuda", "cudnn"),
    [
        ({"x/version.py": "cuda: Optional[str] = '12.1'", "libcudart.so.12.9.1": ""}, "12.1", None),
        ({"x/version/__init__.py": "cuda_version  = '11.8'\ncudnn_version = '8.6.0'"}, "11.8", "8.6.0"),
        ({"libcudart.so.11.0": "", "libcudart.so.11.8.89": "", "libcudnn.so.8.9.7": ""}, "11.8", "8.9.7"),
        (
            {"libcudart-80664282.so.10.2": "", "x/core/macros.h": '  {"CUDNN_VERSION", "7.6.5"}'},
            "10.2",
            "7.6.5",
        ),
        ({"libcudart.so.11.0": "", "libcudnn.so.9": ""}, "11", "9"),
        (
            {"conda-meta/cudatoolkit-10.2.89-h7.json": "", "conda-meta/cudnn-7.6.5.32-h0.json": ""},
            "10.2",
            "7.6.5",
        ),
        ({"nvidia_cudnn_cu12-9.10.2.21.dist-info/METADATA": ""}, None, "9.10.2"),
        ({"x-1.dist-info/METADATA": "Requires-Dist: nvidia-cuda-runtime-cu12 (==12.1.105)"}, "12.1", None),
        ({"x-1.dist-info/METADATA": "Requires-Dist: nvidia-cudnn-cu12==9.3.0.75; extra == 'a'"}, None, None),
    ],
)
def test_versions(check, files, cuda, cudnn):
    inspection = check(files)
    assert (str(inspection.cuda), str(inspection.cudnn)) == (str(cuda), str(cudnn))


def test_versions_are_held_against_the_target(check):
    files = {"libcore.so": library(WIDE), "libcudart.so.12": "", "libcudnn.so.9": ""}
    assert check(files, "6.1").runs
    assert causes(check(files, "6.1", "470")) == ["driver-too-old"]
    assert causes(check({"libcudnn.so.9.11.0": ""}, "6.1")) == ["cudnn-mismatch"]


def test_a_library_for_a_later_cuda_needs_its_driver(check, tmp_path_factory):
    linked = linked_library(folder := tmp_path_factory.mktemp("made"), WIDE, "libcudart.so.13")
    files = {"x/version.py": "cuda = '12.8'", "y/_ops.so": linked}
    assert check(files, "9.0", "580").runs
    (finding,) = check(files, "9.0", "570").findings
    assert (finding.cause, finding.evidence[0].endswith("y/_ops.so")) == ("driver-too-old", True)
    packed = scan_path(write_files(folder, {"y.whl": wheel(files)}) / "y.whl")
    assert packed["libraries"][0]["runtime"] == "libcudart.so.13"


def test_cpu_only_builds(check):
    assert causes(check({"libcpu.so": library()}, "8.6")) == ["cpu-only-build"]
    assert check({"bin/nvcc": ""}, "8.6").runs
    left_over = {"x/version.py": "cuda = None", "libcublas.so.12": library(WIDE)}
    assert causes(check(left_over, "8.6")) == ["cpu-only-build"]
    beside_another = check({"y/libcore.so": library(WIDE)}, "8.6")
    assert beside_another.runs
    assert beside_another.notes == ("x is a CPU-only build.",)


def test_a_built_folder_is_checked_for_every_planned_gpu(tmp_path):
    scan = scan_path(write_files(tmp_path, {"libcore.so": library(WIDE)}))
    assert check_scan(scan).runs is None
    (finding,) = check_scan(scan, archs=(Sm("6.1"), Sm("12.0"))).findings
    assert "SM 12.0" in finding.message


def test_the_command_answers_in_json_and_by_its_status(envbuilder, tmp_path):
    write_files(tmp_path, {"x.whl": wheel({"x/libcore.so": library(fatbin("7.5 9.0a", "7.5"))})})
    for target, runs, status in [
        ([], None, 0),
        (["--gpu", "T4"], True, 0),
        (["--gpu", "GTX 1080"], False, 1),
    ]:
        result = envbuilder("inspect", "x.whl", "--json", *target, *(target and ["--driver", "580"]))
        answer = json.loads(result.stdout)
        (found,) = answer["libraries"]
        assert (found["path"], found["sass"], found["ptx"]) == ("x/libcore.so", ["7.5", "9.0a"], ["7.5"])
        assert (answer["schema"], answer["runs"], result.returncode) == (1, runs, status)
        assert len(answer["findings"]) == status


def test_the_command_names_a_damaged_library(envbuilder, tmp_path):
    write_files(tmp_path, {"env/libcut.so": library(WIDE)[:-9], "env/libcore.so": library(WIDE)})
    folder, file = envbuilder("inspect", "env"), envbuilder("inspect", "env/libcut.so")
    assert (folder.returncode, file.returncode) == (1, 2)
    assert "libcore.so" in folder.stdout
    assert "libcut.so is damaged: it is cut short" in folder.stdout
    assert "libcut.so is damaged: it is cut short" in file.stderr

"""The real probe, on the stand-in driver, cuBLAS and cuDNN."""

import shutil

import pytest

from envbuilder.smoke.events import SeenGpu
from envbuilder.smoke.launch import SmokeOptions
from tests.standins.driver import SCRIPT, build_driver


def statuses(report):
    return {stage.name: stage.status for stage in report.stages}


def ending(report):
    """The verdict, the stage that gave it, and the cause."""
    (stage,) = (stage.name for stage in report.stages if stage.status == report.verdict)
    return report.verdict, stage, report.findings[0].cause


def test_a_sound_gpu_passes(smoke_folder):
    report = smoke_folder()
    assert (report.verdict, report.findings) == ("pass", ())
    passed = [name for name, status in statuses(report).items() if status == "pass"]
    assert passed == ["gpu", "libraries", "driver", "cublas", "cudnn", "framework"]
    assert report.gpus == (SeenGpu("Stand-in GPU 0", "8.6", "GPU-00000000-0000-0000-0000-000000000000"),)


@pytest.mark.parametrize(
    ("fault", "verdict", "stage", "cause"),
    [
        ("cuInit=999", "blocked", "gpu", "gpu-unavailable"),
        ("cuInit=808", "blocked", "gpu", "gpu-unavailable"),
        ("cuInit=803", "fail", "driver", "driver-library-mismatch"),
        ("cuInit=804", "fail", "driver", "driver-library-mismatch"),
        ("cuModuleLoadData=209", "fail", "driver", "arch-not-in-build"),
        ("cuModuleLoadData=222", "fail", "driver", "driver-too-old"),
        ("cuLaunchKernel=wrong", "fail", "driver", "wrong-numbers"),
        ("cuLaunchKernel=nothing", "fail", "driver", "wrong-numbers"),
        ("cuDevicePrimaryCtxRetain=46", "blocked", "driver", "gpu-unavailable"),
        ("cuDevicePrimaryCtxRetain=101,mode=3", "blocked", "driver", "gpu-unavailable"),
        ("cuDevicePrimaryCtxRetain=999,mode=2", "blocked", "driver", "gpu-unavailable"),
        ("cuDevicePrimaryCtxRetain=999,mode=3", "fail", "driver", "gpu-unavailable"),
        ("cuDevicePrimaryCtxRetain=102", "blocked", "driver", "gpu-unavailable"),
        ("cuDevicePrimaryCtxRetain=2", "blocked", "driver", "out-of-memory"),
        ("cublasSgemm_v2=wrong", "fail", "cublas", "wrong-numbers"),
        ("cudnnConvolutionForward=wrong", "fail", "cudnn", "wrong-numbers"),
        ("cudnnCreate=1", "fail", "cudnn", "cudnn-mismatch"),
        ("cudnnCreate=1,free=200", "blocked", "cudnn", "out-of-memory"),
    ],
)
def test_a_fault_is_named_at_its_stage(smoke_folder, fault, verdict, stage, cause):
    report = smoke_folder(fault, libraries=[stage] if stage.startswith("cu") else [])
    assert ending(report) == (verdict, stage, cause)
    assert statuses(report)["framework"] == "skipped"


def test_an_abort_is_a_result_with_its_last_words_and_stack(smoke_folder):
    report = smoke_folder("cuLaunchKernel=abort")
    assert ending(report)[:2] == ("fail", "driver")
    (finding,) = report.findings
    assert "SIGABRT" in finding.message
    assert "stand-in: aborting in cuLaunchKernel" in finding.evidence
    assert any("in run_ptx" in line for line in finding.evidence)


def test_a_driver_of_an_older_major_is_too_old(smoke_folder, monkeypatch):
    monkeypatch.setenv("STANDIN_CUDA", "11080")
    report = smoke_folder()
    assert ending(report) == ("fail", "driver", "driver-too-old")
    assert "CUDA 12.4" in report.findings[0].message and "11.8" in report.findings[0].message


def test_a_driver_of_an_older_minor_will_do(smoke_folder, monkeypatch):
    monkeypatch.setenv("STANDIN_CUDA", "12000")
    assert smoke_folder(script=None, libraries=[]).verdict == "pass"


def test_every_visible_gpu_runs_the_kernel(smoke_folder, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,1")
    report = smoke_folder("cuLaunchKernel=wrong,gpu=1", gpus="86,86,86")
    assert [gpu.name for gpu in report.gpus] == ["Stand-in GPU 2", "Stand-in GPU 1"]
    assert ending(report) == ("fail", "driver", "wrong-numbers")
    assert "On Stand-in GPU 1" in report.findings[0].message


def test_the_framework_runs_on_the_emptiest_gpu_of_each_kind_without_tf32(smoke_folder, tmp_path):
    log = tmp_path / "log"
    note = "os.environ['CUDA_VISIBLE_DEVICES'], os.environ['NVIDIA_TF32_OVERRIDE']"
    script = f"import os\nprint({note}, file=open({str(log)!r}, 'a'), flush=True)\n{SCRIPT}"
    assert smoke_folder("free=3000,gpu=0", gpus="86,86,61", script=script, libraries=[]).verdict == "pass"
    assert sorted(log.read_text().splitlines()) == ["1 0", "2 0"]


def test_without_a_gpu_the_rest_runs_with_the_cpu_variables(smoke_folder, tmp_path):
    script = f"import os\nassert os.environ['PLACE'] == {str(tmp_path / 'env/cpu')!r}\n{SCRIPT}"
    report = smoke_folder("cuInit=100", script=script, cpu_env={"PLACE": "{prefix}/cpu"})
    assert report.verdict == "cpu-only"
    assert [name for name, status in statuses(report).items() if status == "pass"] == [
        "libraries",
        "framework",
    ]


def test_a_cpu_run_leaves_the_gpu_alone(smoke_folder):
    report = smoke_folder("cuInit=abort", options=SmokeOptions(cpu=True))
    # A container that can get no GPU runs the probe in the same way, though nobody asked for the CPU.
    assert (report.verdict, report.stages[0].summary) == ("cpu-only", "this run uses no GPU")


@pytest.mark.parametrize("name", ["libcuda.so.1", "libcuda.so"])
def test_a_stub_is_refused_under_either_name(smoke_folder, tmp_path, standin_driver, standin_libraries, name):
    stub = build_driver(tmp_path / "lib", stub=True)
    stub = stub.rename(stub.with_name(name))
    report = smoke_folder(path=[stub.parent, standin_driver, standin_libraries])
    assert ending(report) == ("fail", "libraries", "library-conflict")
    assert str(stub) in report.findings[0].message


def test_a_library_of_another_version_than_the_locked_one_fails(smoke_folder):
    report = smoke_folder(conda={"cudnn": "8.9.2.26"})
    assert ending(report) == ("fail", "libraries", "library-conflict")
    assert "is version 8.9.7; the lock says 8.9.2.26" in report.findings[0].message


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("cut")])
def test_a_part_that_cudnn_opens_late_must_load(smoke_folder, tmp_path, standin_libraries, damage):
    folder = shutil.copytree(standin_libraries, tmp_path / "lib")
    damage(folder / "libcudnn_cnn_train.so.8")
    report = smoke_folder(path=[folder], options=SmokeOptions(cpu=True))
    assert ending(report) == ("fail", "libraries", "library-missing")
    assert "libcudnn_cnn_train.so" in report.findings[0].message


@pytest.mark.parametrize("place", ["nvidia/cublas/lib/libcublas.so.12", "toy/lib/libcublas-1a2b3c4d.so.12"])
def test_libraries_are_found_in_wheels(
    smoke_folder, tmp_path, monkeypatch, standin_driver, standin_libraries, place
):
    library = tmp_path / "site" / place
    library.parent.mkdir(parents=True)
    shutil.copy(standin_libraries / "libcublas.so.12", library)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    report = smoke_folder(path=[standin_driver], libraries=["cublas"], script=None)
    assert (report.verdict, statuses(report)["cublas"]) == ("pass", "pass")


@pytest.mark.parametrize(
    ("error", "verdict", "cause"),
    [
        ("CUDA error: no kernel image is available for execution on the device", "fail", "arch-not-in-build"),
        ("CUDA out of memory. Tried to allocate 2.00 MiB", "blocked", "out-of-memory"),
        ("something new", "fail", "stage-failed"),
    ],
)
def test_a_framework_s_exception_is_explained(smoke_folder, error, verdict, cause):
    report = smoke_folder(script=f"def run(trial):\n    raise RuntimeError({error!r})\n", libraries=[])
    assert ending(report) == (verdict, "framework", cause)
    assert error in report.findings[0].message


def test_a_library_that_only_the_linker_knows_is_missing(
    smoke_folder, monkeypatch, standin_libraries, tmp_path
):
    (tmp_path / "libtoy.so").symlink_to(standin_libraries / "libcublas.so.12")
    monkeypatch.setenv("LIBRARY_PATH", str(tmp_path))
    report = smoke_folder(libraries=["toy"], options=SmokeOptions(cpu=True))
    assert "libtoy.so is not in the environment" in report.findings[0].message


def test_leaving_early_with_status_0_is_no_pass(smoke_folder):
    report = smoke_folder(script="raise SystemExit(0)", libraries=[], options=SmokeOptions(cpu=True))
    assert ending(report)[:2] == ("fail", "framework")

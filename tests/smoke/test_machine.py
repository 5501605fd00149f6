"""The stages that check the machine: health, NCCL and those of --thorough, on the stand-ins."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from envbuilder.environment.start.process import ProcessStarter
from envbuilder.environment.start.starter import StartOptions
from envbuilder.probe import health
from envbuilder.probe.binding import Library
from envbuilder.probe.config import Config, Task
from envbuilder.probe.faults import Fault, Skip
from envbuilder.probe.nccl import find_nccl
from envbuilder.smoke.faults import fault_rows
from envbuilder.smoke.launch import SmokeOptions, run_probe
from envbuilder.workspace import Workspace
from tests.exporting.tools import free_port
from tests.standins.driver import build_nccl
from tests.standins.nvml import StandInGpu, build_nvml, gpu_uuid

A100 = StandInGpu("NVIDIA A100", "8.0")


@pytest.fixture(scope="module")
def more_standins(tmp_path_factory):
    return build_nccl(build_nvml(tmp_path_factory.mktemp("standins"), A100, A100))


@pytest.fixture
def read_health(more_standins, monkeypatch):
    """The stage itself, in this process, on two GPUs."""

    def read(readings, folder=more_standins):
        monkeypatch.setenv("STANDIN_FAULT", readings)
        monkeypatch.setattr(health, "Library", lambda name, calls: Library(str(folder / name), calls))
        gpus = [{"name": A100.name, "uuid": gpu_uuid(index)} for index in range(2)]
        return health.check_health(Task("", Config(), gpus))

    return read


@pytest.mark.parametrize(
    ("readings", "code", "cause"),
    [
        ("ecc=2", "ecc", "gpu-fault"),
        ("remapping=1", "remap-pending", "gpu-fault"),
        ("retiring=1", "remap-pending", "gpu-fault"),
        ("unmapped=1,ecc=1", "remap-failed", "gpu-fault"),
        ("readings=15", "gpu-lost", "gpu-fault"),
        ("fabric=1", "fabric", "fabric-manager"),
        ("fabric=2", "fabric", "fabric-manager"),
        ("fabric_status=999", "fabric", "fabric-manager"),
    ],
)
def test_a_fault_names_its_gpu(read_health, readings, code, cause):
    with pytest.raises(Fault, match=gpu_uuid(1)) as fault:
        read_health(f"{readings},gpu=1")
    assert (fault.value.code, fault_rows()[fault.value.code].cause) == (code, cause)


@pytest.mark.parametrize(
    ("readings", "codes"),
    [
        ("", []),
        ("throttle=64", ["throttled"]),
        ("throttle=128", ["throttled"]),
        ("throttle=5", []),  # idle, and at the power cap
        ("width=8", ["pcie-narrow"]),
        ("width=8,pstate=8", []),  # idle
        ("nvlinks=11", ["nvlink-down"]),
        ("nvlinks=0", []),  # no bridge
        ("fabric=0,fabric_status=3", []),  # no NVSwitch
        ("counters=3,ecc=5,fabric=1", []),  # a GeForce: what it writes with an error means nothing
        ("readings=4,ecc=5,width=1", []),  # a MIG slice may not read its GPU
    ],
)
def test_what_only_slows_a_gpu_is_a_warning(read_health, readings, codes):
    outcome = read_health(f"{readings},gpu=1")
    assert (outcome.status, [warning["code"] for warning in outcome.facts["warnings"]]) == ("pass", codes)


def test_health_never_passes_on_nothing(read_health, tmp_path):
    with pytest.raises(Skip, match="no counters"):
        read_health("readings=3")
    with pytest.raises(Skip, match="does not answer"):
        read_health("", tmp_path)
    old = read_health("remapping=1", build_nvml(tmp_path, A100, old_driver=True))
    assert old.summary == f"read ECC, retired pages, clocks, PCIe; nothing of {A100.name} ({gpu_uuid(1)})"


def test_the_hosts_nccl_is_not_taken_for_the_environments(more_standins, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(more_standins))
    assert find_nccl(Config(prefix=str(more_standins))) and not find_nccl(Config(prefix=str(tmp_path)))


@pytest.fixture
def probe(standin_driver, standin_libraries, more_standins):
    """The whole probe on two GPUs with so little memory that the thorough stages take a moment."""

    def run(fault="", variables=(), **config):
        settings = {
            "STANDIN_FAULT": f"{fault},free=2",
            "STANDIN_GPUS": "80,80",
            "CUDA_VISIBLE_DEVICES": "0,1",
        }
        settings["LD_LIBRARY_PATH"] = f"{standin_driver}:{standin_libraries}:{more_standins}"
        starter = ProcessStarter(
            None, None, Workspace(), StartOptions(), os.environ | settings | dict(variables)
        )
        return run_probe(starter, Config(**{"device": "gpu", "burn_in_seconds": 0.1, **config}))

    return run


def stage(report, name):
    return next(stage for stage in report.stages if stage.name == name)


def test_a_thorough_run_passes_and_keeps_a_warning_once(probe):
    report = probe("throttle=32", thorough=True)
    assert report.verdict == "pass"
    assert [(found.cause, found.severity) for found in report.findings] == [("gpu-degraded", "warning")] * 2
    assert {stage(report, name).status for name in ("health", "memory", "bandwidth", "burn-in")} == {"pass"}
    assert stage(report, "nccl").summary == "the sum over 2 GPUs is exact; so are 2 peer copies"


def test_mig_slices_are_told_apart_and_skip_only_nccl(probe):
    report = probe("mig=on", only=["gpu", "driver", "nccl"])
    assert (report.verdict, stage(report, "nccl").status) == ("pass", "skipped")
    assert [gpu.uuid for gpu in report.gpus] == [gpu_uuid(index).replace("GPU", "MIG") for index in range(2)]


@pytest.mark.parametrize("fault", ["numa=1", pytest.param("numa=abort", marks=pytest.mark.integration)])
def test_nccl_is_tried_again_without_its_numa_memory(probe, fault):
    (finding,) = probe(fault, only=["gpu", "nccl"]).findings
    assert "NCCL_CUMEM_HOST_ENABLE=0 cures it" in finding.message and "NUMA" in finding.message


@pytest.mark.integration
def test_the_option_reaches_the_probe(smoke_folder):
    report = smoke_folder("free=1", options=SmokeOptions(thorough=True), libraries=[], conda={}, script=None)
    assert [stage(report, name).status for name in ("memory", "burn-in")] == ["pass", "skipped"]


@pytest.mark.integration
@pytest.mark.parametrize(
    ("fault", "name", "verdict", "cause", "words"),
    [
        ("ecc=1", "health", "fail", "gpu-fault", "uncorrected"),
        ("fabric=2", "health", "blocked", "fabric-manager", "fabric"),
        ("cuInit=802", "gpu", "blocked", "fabric-manager", "Fabric Manager"),
        ("ncclCommInitRank=2", "nccl", "fail", "nccl-failure", "NCCL error 2"),
        ("ncclAllReduce=wrong", "nccl", "fail", "wrong-numbers", "NCCL_P2P_DISABLE=1 does not cure it"),
        ("cuMemcpyPeer=nothing", "nccl", "fail", "nccl-failure", "NCCL_P2P_DISABLE=1 cures it"),
        ("p2p=hang", "nccl", "hang", "nccl-failure", "NCCL_P2P_DISABLE=1 cures it"),
        ("ncclAllReduce=hang", "nccl", "hang", "nccl-failure", "NCCL_P2P_DISABLE=1 does not cure it"),
        ("peers=none,stuck=3", "memory", "fail", "gpu-fault", "from byte 3 "),
        ("cuMemcpyDtoD_v2=700", "bandwidth", "fail", "gpu-fault", "CUDA error 700"),
        ("glitch=10", "burn-in", "fail", "gpu-fault", "Round 1 "),
    ],
)
def test_each_verdict_is_reached(probe, fault, name, verdict, cause, words):
    one_gpu = {"CUDA_VISIBLE_DEVICES": "0"} if name != "nccl" else {}
    report = probe(fault, one_gpu, thorough=True, idle_limit=2 if "hang" in fault else 60)
    assert (report.verdict, stage(report, name).status, report.findings[0].cause) == (verdict, verdict, cause)
    assert words in report.findings[0].message


@pytest.fixture
def job(probe):
    """Starts the first nodes of a job, each with its own variables, and returns their reports."""

    def run(*nodes, size=None, **config):
        common = {"NODES": size or len(nodes), "LEADER": "127.0.0.1", "PORT": free_port(), "JOB": 7}

        def start(number, own):
            variables = {
                f"ENVBUILDER_{name}": str(value) for name, value in {**common, "NODE": number}.items()
            }
            return probe("", variables | own, across_nodes=True, **config)

        with ThreadPoolExecutor(len(nodes)) as pool:
            return list(pool.map(start, range(len(nodes)), nodes))

    return run


def test_nodes_with_unequal_gpus_sum_over_all_of_them(job):
    for report in job({"CUDA_VISIBLE_DEVICES": "1"}, {}):
        assert (report.verdict, report.stages[-1].summary) == (
            "pass",
            "the sum over 3 GPUs on 2 nodes is exact",
        )


def test_mig_slices_on_one_node_block_every_node_before_nccl_is_tried(job):
    for report in job({}, {"STANDIN_FAULT": "mig=on"}):
        (finding,) = report.findings
        assert (report.verdict, finding.cause) == ("blocked", "gpu-unavailable")
        assert "node 1 has MIG slices" in finding.message and "--cpu" in finding.fix


@pytest.mark.integration
def test_an_absent_node_blocks_the_others_and_another_job_is_not_let_in(job):
    first, second, stranger = job({}, {}, {"ENVBUILDER_JOB": "8"}, device="cpu", idle_limit=15)
    assert {first.verdict, second.verdict, stranger.verdict} == {"blocked"}
    assert "number 2 did not join" in second.findings[0].message


def test_a_job_without_nccl_does_not_pass(job, standin_driver):
    (report,) = job({"LD_LIBRARY_PATH": str(standin_driver)}, size=2)
    assert (report.verdict, report.findings[0].cause) == ("fail", "library-missing")

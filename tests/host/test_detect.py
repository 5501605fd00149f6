"""Detection against a stand-in NVML, a stand-in nvidia-smi and made-up /proc and /sys folders."""

import json
import os

import pytest

from envbuilder.host import detect, driver_faults
from envbuilder.model.host import Host
from tests.standins.nvml import StandInGpu, build_nvml, gpu_uuid, nvml_environment

SLOT = "0000:01:00.0"
CARD = {
    f"sys/bus/pci/devices/{SLOT}/vendor": "0x10de",
    f"sys/bus/pci/devices/{SLOT}/class": "0x030000",
    f"sys/bus/pci/devices/{SLOT}/device": "0x1b06",
}
OTHER_CARD = {f"sys/bus/pci/devices/{SLOT}/vendor": "0x8086"}
MODULE = {
    "proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.90.07  Fri May 31"
}
WSL = {"proc/sys/kernel/osrelease": "5.15.167.4-microsoft-standard-WSL2"}
SMI_470 = """
case "$1" in
  "") echo '| NVIDIA-SMI 470.82.01  Driver Version: 470.82.01  CUDA Version: 11.4 |'
      echo '|   0  NVIDIA A100-SXM...  On   | 00000000:07:00.0 Off |  On |'
      echo '|  | 0MiB / 40536MiB |  |'; echo '|  |  |  Enabled |' ;;
  *compute_cap*) echo 'Field "compute_cap" is not a valid field to query.'; exit 2 ;;
  -L) echo 'GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-0a1b2c3d)'
      echo '  MIG 1g.5gb  Device  0: (UUID: MIG-9a8b7c6d)' ;;
  *) echo 'index, name, uuid, pci.device_id, memory.total [MiB], driver_version'
     echo '0, NVIDIA A100-SXM4-40GB, GPU-0a1b2c3d, 0x20B010DE, 40536 MiB, 470.82.01' ;;
esac
"""


@pytest.fixture
def smi(tmp_path, monkeypatch):
    """Sets what nvidia-smi does. Until then it fails silently, which hides a real one."""

    def install(script):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    install("exit 1")
    return install


@pytest.fixture
def detected(envbuilder, smi):
    def run(env, *arguments):
        result = envbuilder("detect", "--json", *arguments, env=env, timeout=60)
        return result.returncode, json.loads(result.stdout)

    return run


@pytest.fixture
def machine(tmp_path, monkeypatch, smi):
    """Detects a machine that has these files, and whose NVML gives this answer."""

    def run(files, answer=None):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.setattr(detect, "ask_nvml", lambda: answer)
        return detect.detect_host(tmp_path)

    return run


def causes(report):
    return [finding["cause"] for finding in report["findings"]]


def test_nvml_describes_each_gpu(detected, nvml):
    gpus = (
        StandInGpu("NVIDIA Z9000", "15.0"),
        StandInGpu("NVIDIA H200", "9.0", 143771, "2335", mig_instances=2),
    )
    status, report = detected(nvml_environment(nvml, *gpus))
    assert (status, report["schema"], report["driver"], report["driver_cuda"]) == (0, 1, "550.54.14", "12.4")
    assert [gpu["compute_capability"] for gpu in report["gpus"]] == ["15.0", "9.0"]
    second = report["gpus"][1]
    assert (second["uuid"], second["memory_mib"], second["pci_id"]) == (gpu_uuid(1), 143771, "2335")
    assert (second["mig"], len(second["mig_instances"])) == (True, 2)
    assert (report["engine"], causes(report)) == (None, ["engine-stopped"])


def test_an_old_driver_lacks_most_calls(detected, tmp_path):
    library = build_nvml(tmp_path, old_driver=True)
    _, report = detected(nvml_environment(library, StandInGpu("Tesla K80", "0.0", 11439), driver="384.111"))
    assert (report["driver_cuda"], report["gpus"][0]["compute_capability"]) == ("9.0", "3.7")


def test_the_toolkits_stub_does_not_print_into_the_json(detected, tmp_path):
    _, report = detected(nvml_environment(build_nvml(tmp_path, stub=True)))
    assert f"the stub is {tmp_path}/libnvidia-ml.so.1" in report["findings"][0]["evidence"]


@pytest.mark.parametrize(
    ("init", "cause"),
    [
        (18, "driver-library-mismatch"),
        (4, "permission-denied"),
        (999, "driver-failed"),
        ("hang", "driver-hung"),
    ],
)
def test_a_broken_driver_is_an_error(detected, nvml, init, cause):
    timeout = {"ENVBUILDER_DRIVER_TIMEOUT": "0.2"} if init == "hang" else {}
    status, report = detected({**nvml_environment(nvml, init=init), **timeout})
    assert (status, causes(report)[0]) == (3, cause)


def test_lost_denied_and_hidden_gpus_leave_the_others_usable(detected, nvml):
    gpus = StandInGpu(error=4), StandInGpu(error=15), StandInGpu(), StandInGpu(mig_instances=0)
    status, report = detected({**nvml_environment(nvml, *gpus), "CUDA_VISIBLE_DEVICES": "3"})
    assert (status, [gpu["index"] for gpu in report["gpus"]]) == (0, [3])
    assert causes(report)[:2] == ["gpu-fault", "mig-without-instances"]


def test_json_reads_back_as_the_same_host(envbuilder, detected, nvml):
    _, report = detected(nvml_environment(nvml, StandInGpu()))
    shown = envbuilder("detect", "--from", "-", input=json.dumps(report)).stdout
    assert "550.54.14, for CUDA up to 12.4" in shown
    assert "NVIDIA GeForce RTX 4090, SM 8.9, 24564 MiB" in shown


def test_nvidia_smi_stands_in_for_nvml(machine, smi):
    smi(SMI_470)
    host = machine({})
    (gpu,) = host.gpus
    assert (str(host.driver), str(host.driver_cuda), host.findings) == ("470.82.01", "11.4", ())
    assert (gpu.name, str(gpu.compute_capability)) == ("NVIDIA A100-SXM4-40GB", "8.0")
    assert (gpu.uuid, gpu.mig_instances) == ("GPU-0a1b2c3d", ("MIG-9a8b7c6d",))


def test_unreadable_device_files_are_no_fault_of_the_driver(machine, smi):
    words = "No devices were found. Please make sure /dev/nvidia* files are readable by current user."
    smi(f"echo '{words}'; exit 6")
    assert driver_faults.driver_fault(machine(CARD | MODULE)).cause == "permission-denied"


def test_a_hung_nvidia_smi_ends_in_a_finding(machine, smi, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_DRIVER_TIMEOUT", "0.2")
    smi("exec sleep 600")
    assert driver_faults.driver_fault(machine({})).cause == "driver-hung"


@pytest.mark.parametrize(
    ("files", "answer", "cause", "blocks"),
    [
        (OTHER_CARD, None, "no-gpu", False),
        (OTHER_CARD, driver_faults.NOT_LOADED, "no-gpu", False),
        ({}, driver_faults.NOT_LOADED, "driver-not-loaded", True),
        (CARD, None, "driver-not-loaded", True),
        (CARD, driver_faults.NOT_LOADED, "driver-not-loaded", True),
        (CARD | MODULE, None, "library-missing", False),
        (CARD | MODULE, driver_faults.MISMATCH, "driver-library-mismatch", True),
        (CARD | MODULE, driver_faults.NO_DEVICES, "driver-failed", True),
        (CARD | MODULE, driver_faults.GPU_LOST, "gpu-fault", True),
        (CARD | MODULE, driver_faults.STUB, "library-conflict", False),
        (CARD, driver_faults.STUB, "driver-not-loaded", True),
        (OTHER_CARD, driver_faults.STUB, "no-gpu", False),
        (WSL, None, "no-gpu", False),
        (WSL | OTHER_CARD, driver_faults.NOT_LOADED, "driver-not-loaded", True),
    ],
)
def test_the_kernel_tells_no_gpu_from_no_driver(machine, files, answer, cause, blocks):
    host = machine(files, answer and Host(findings=(answer,)))
    (finding,) = host.findings
    assert (finding.cause, bool(driver_faults.driver_fault(host))) == (cause, blocks)
    assert finding.severity == ("error" if blocks else "warning")
    assert ("Windows driver" in finding.fix) == host.windows_driver == (WSL.items() <= files.items())


def test_proc_and_sys_alone_describe_the_host(machine):
    information = "Model: \t\t GeForce GTX 1080 Ti\nGPU UUID: \t GPU-????????-????\n"
    host = machine(CARD | MODULE | {f"proc/driver/nvidia/gpus/{SLOT}/information": information})
    (gpu,) = host.gpus
    assert (str(host.driver), gpu.name, gpu.uuid) == ("550.90.07", "GeForce GTX 1080 Ti", None)
    assert str(gpu.compute_capability) == "6.1"


@pytest.mark.parametrize(
    ("driver", "finding"), [("nouveau", driver_faults.NOUVEAU), ("vfio-pci", driver_faults.NO_GPU)]
)
def test_another_kernel_driver_may_hold_the_card(machine, tmp_path, driver, finding):
    slot = tmp_path / "sys/bus/pci/devices" / SLOT
    slot.mkdir(parents=True)
    (slot / "driver").symlink_to(f"../../drivers/{driver}")
    assert [found.message for found in machine(CARD).findings] == [finding.message]


@pytest.mark.parametrize(
    ("vendor", "kind", "name"),
    [
        ("0x1002", "0x030000", "AMD"),
        ("0x1002", "0x120000", "AMD"),
        ("0x8086", "0x030000", "Intel"),
        ("0x8086", "0x060000", None),
    ],
)
def test_another_vendors_gpu_is_not_supported(machine, vendor, kind, name):
    host = machine({f"sys/bus/pci/devices/{SLOT}/vendor": vendor, f"sys/bus/pci/devices/{SLOT}/class": kind})
    assert [finding.cause for finding in host.findings] == ["no-gpu", *(["gpu-unsupported"] if name else [])]
    assert not name or f"an {name} GPU, which is not supported" in host.findings[1].message

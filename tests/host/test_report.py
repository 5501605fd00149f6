import json

import pytest
from hypothesis import given, strategies as st

from envbuilder.host.smi import parse_report
from tests.host.reports import PASTES, summary

TABLE = """\
+-----------------------------------------------------------------------------+
| NVIDIA-SMI {driver}                 Driver Version: {driver}                |
|-------------------------------+----------------------+----------------------+
| GPU  Name        Persistence-M| Bus-Id        Disp.A | Volatile Uncorr. ECC |
|===============================+======================+======================|
|   0  {name}  Off  | 00000000:03:00.0  On |                  N/A |
| 22%   51C    P0    75W / 250W |    526MiB / {memory}MiB |      1%      Default |
+-------------------------------+----------------------+----------------------+
|    0      1234      G   /usr/lib/xorg/Xorg                           180MiB |
"""
QUERY = """\
Driver Version : 470.82.01
GPU 00000000:01:00.0
    Product Name : GeForce GT 730
    Product Brand : GeForce
    vGPU Software Licensed Product
        Product Name : NVIDIA Virtual Compute Server
    PCI
        Device Id : 0x128710DE
GPU 00000000:02:00.0
    Product Name : Tesla T4
    Product Brand : NVIDIA
"""


def table(name="GeForce GTX 1080", memory=8114, driver="384.90"):
    return TABLE.format(name=name, memory=memory, driver=driver)


@pytest.mark.parametrize("paste", PASTES)
def test_every_real_sample(shared, paste):
    folder = shared / "samples/nvidia-smi"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        text = PASTES[paste]((folder / name).read_text())
        assert summary(text) == (expected["driver"], expected["compute_capabilities"]), name
        assert parse_report(text).windows_driver == ("windows" in name), name


@pytest.mark.parametrize("form", ["table.txt", "query.txt", "csv"])
def test_a_gpu_in_mig_mode_keeps_its_whole_memory(shared, form):
    (gpu,) = parse_report((shared / f"samples/nvidia-smi/h200-mig_590.48.01.{form}").read_text()).gpus
    assert (gpu.mig, gpu.memory_mib) == (True, 143771)


@pytest.mark.parametrize("paste", PASTES)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (table(), ("384.90", ["6.1"])),
        (table() * 2, ("384.90", ["6.1"])),
        (table().replace("|", " "), ("384.90", ["6.1"])),
        (QUERY, ("470.82.01", ["3.5", "7.5"])),
        ("name, driver_version\nTesla T4, 535.54.03\nNVIDIA L4, 535.54.03", ("535.54.03", ["7.5", "8.9"])),
        ("index, name, memory.total [MiB]\n0, Tesla T4, 15360\n1, Tesla T4, 15360", (None, ["7.5", "7.5"])),
        (
            "driver_version, name, pstate\n535.54.03, Tesla T4, P0\n535.54.03, NVIDIA L4, P8",
            ("535.54.03", ["7.5", "8.9"]),
        ),
        (
            "GPU 0: Tesla K80 (UUID: GPU-0a1b2c3d)\nGPU 1: Tesla P4 (UUID: GPU-1a1b2c3d)",
            (None, ["3.7", "6.1"]),
        ),
    ],
)
def test_forms_survive_pasting(text, expected, paste):
    assert summary(PASTES[paste](text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NVIDIA A100-SXM4-40GB, 535.104.05, 40960 MiB", ("535.104.05", ["8.0"])),
        ("0, NVIDIA A10, 150.00, 550.78, 8.6", ("550.78", ["8.6"])),
        ("NVIDIA Z9000, 700.10, 15.0", ("700.10", ["15.0"])),
        ("Tesla T4\nTesla T4\n", (None, ["7.5", "7.5"])),
        ('"Name";"Driver Version"\n"Tesla T4";"535.54.03"', ("535.54.03", ["7.5"])),
        ("name, compute_cap\nNVIDIA Z9000, 15.0", (None, ["15.0"])),
        ("| NVIDIA-SMI 430.50   Driver Version: 430.50 |\n|   0  GeForce GT 1030", ("430.50", ["6.1"])),
        ("| NVIDIA-SMI 610.62  KMD Version: 610.62  CUDA UMD Version: 13.3 |", ("610.62", [])),
        ("<gpu id='1'><product_name>Graphics Device</product_name><pci_device_id>218410DE<", (None, ["7.5"])),
        ("GPU 0: NVIDIA GeForce RTX 4080 Laptop GPU\nNvidia driver version: 551.86", ("551.86", ["8.9"])),
        ("name, driver_version\nTesla T4, 550.78\n[Unknown Error], 550.78", ("550.78", ["7.5", "None"])),
        ("name, age\nAda, 36", None),
        ("Product Name : PowerEdge R740", None),
        ("CUDA Driver Version : 13000", None),
        ("Tesla T4, which I rent by the hour, is slow", None),
    ],
)
def test_parts_of_reports(text, expected):
    assert summary(text) == expected


@pytest.mark.parametrize(
    ("name", "memory", "driver", "sm"),
    [
        ("GeForce GTX TIT...", 12211, "390.116", "5.2"),
        ("GeForce GTX TIT...", 6083, "390.116", "3.5"),
        ("GeForce GTX 108...", 11178, "390.116", "6.1"),
        ("Tesla V100-SXM2...", 16160, "418.67", "7.0"),
        ("NVIDIA A100 80G...", 81920, "515.65.01", "8.0"),
        ("NVIDIA RTX 6000...", 49140, "525.85.05", "8.9"),
        ("NVIDIA TITAN X ...", 12196, "470.82.01", "6.1"),
        ("NVIDIA RTX PRO 6000 Blac...", 97887, "580.65.06", "12.0"),
        ("NVIDIA GeForce ...", 24268, "470.82.01", "8.6"),
        ("NVIDIA GeForce ...", 24564, "525.85.05", "None"),
        ("NVIDIA GeForce ...", 11264, "470.82.01", "None"),
        ("NVIDIA GeForce RTX 3050 ...", 4096, "550.54.14", "8.6"),
        ("NVIDIA GeForce RTX 3050 ...", 4094, "580.65.06", "None"),
        ("Graphics Device", 8192, "470.82.01", "None"),
    ],
)
def test_a_cut_name_is_settled_by_memory_and_driver_or_not_at_all(name, memory, driver, sm):
    assert summary(table(name, memory, driver)) == (driver, [sm])


def test_an_unsettled_name_lists_what_fits():
    (gpu,) = parse_report(table("NVIDIA GeForce ...", 11264, "470.82.01")).gpus
    assert gpu.candidates == ("GeForce GTX 1080 Ti (SM 6.1)", "GeForce RTX 2080 Ti (SM 7.5)")


def test_the_drivers_cuda_is_read_or_else_taken_from_the_tables():
    assert str(parse_report(table()).driver_cuda) == "9.0"
    assert (
        str(parse_report("NVIDIA-SMI 565.57.01 Driver Version: 565.57.01 CUDA Version: 12.7").driver_cuda)
        == "12.7"
    )
    assert str(parse_report("Driver Version: 550.54.14\nCUDA Version: 11.8").driver_cuda) == "12.4"
    assert parse_report("Driver Version: 900.10").driver_cuda is None


def test_under_wsl_the_driver_is_that_of_windows():
    host = parse_report("| NVIDIA-SMI 460.27.04    Driver Version: 465.42       CUDA Version: 11.3 |")
    assert (str(host.driver), host.windows_driver) == ("465.42", True)


def test_reports_of_two_machines_are_not_mixed():
    assert summary(table() + table("Tesla T4", 15360, "535.54.03")) == ("384.90", ["6.1"])


def test_a_failure_is_a_finding():
    host = parse_report(
        "Failed to initialize NVML: Driver/library version mismatch\n"
        "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.90.07  Fri May 31"
    )
    assert (str(host.driver), host.findings[0].cause) == ("550.90.07", "driver-library-mismatch")


@pytest.mark.parametrize("piece", ["| 0 NVIDIA ", "Product Name : ", "name, ", " ", "a.", "GPU 0: x"])
def test_a_megabyte_of_near_misses_ends(piece):
    assert not getattr(parse_report(piece * (2**20 // len(piece))), "driver", None)


@given(st.sampled_from([table(), QUERY, "name, compute_cap\nTesla T4, 7.5\n"]), st.data())
def test_damage_never_invents_a_driver(text, data):
    start = data.draw(st.integers(0, len(text)))
    damaged = text[:start] + data.draw(st.text(max_size=8)) + text[start + data.draw(st.integers(0, 40)) :]
    host = parse_report(damaged)
    assert not (host and host.driver) or str(host.driver) in damaged

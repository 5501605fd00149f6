"""The GPUs of AMD, Intel and Apple get a plain "not supported"."""

import json

import pytest

from envbuilder import api
from envbuilder.compat.gpu_names import find_gpu
from envbuilder.host import detect

NAMES = {
    "AMD": "Radeon RX 7900 XTX, rx6800, 7900xt, MI300X, mi250, gfx90a, Radeon Pro W6800, W7900, Vega 64",
    "Intel": "Arc A770, Intel Arc Pro A40, Iris Xe, B580, Gaudi2, Data Center GPU Max 1550",
    "Apple": "Apple M4, M1, M3 Max, M4 Pro, m2-ultra",
}
SAVED = {"cause": "gpu-unsupported", "message": "This machine has an AMD GPU.", "fix": ""}


def refusal(**target):
    with pytest.raises(api.InputError) as raised:
        api.plan(framework="pytorch", **target)
    return raised.value.finding


@pytest.mark.parametrize("vendor", NAMES)
def test_by_name(vendor):
    for name in NAMES[vendor].split(", "):
        finding = refusal(gpu=name)
        assert finding.cause == "gpu-unsupported" and f"an {vendor} GPU" in finding.message, name


def test_nvidias_similar_names_are_left_alone():
    assert [str(find_gpu(name).sm) for name in ("M4", "A40", "MX150")] == ["5.2", "8.6", "6.1"]
    assert {refusal(gpu=name).cause for name in ("RTX 4091 Max 100", "GTX 7900 XT", "A101")} == {
        "gpu-unknown"
    }


@pytest.mark.parametrize(
    "report",
    [
        "======= ROCm System Management Interface =======\nGPU  Temp   AvgPwr\n0    35.0c  41.0W",
        "03:00.0 VGA compatible controller: Advanced Micro Devices, Inc. [AMD/ATI] Navi 31 (rev c8)",
        "| 0 | Device Name: Intel(R) Data Center GPU Max 1100 |",
        "Graphics/Displays:\n  Apple M2:\n    Chipset Model: Apple M2",
        json.dumps({"schema": 1, "gpus": [{"name": "AMD Radeon RX 6600"}]}),
        json.dumps({"schema": 1, "gpus": [], "findings": [SAVED]}),
    ],
)
def test_in_a_report(report, tmp_path):
    (tmp_path / "host").write_text(report)
    assert refusal(host=tmp_path / "host").cause == "gpu-unsupported"


def test_a_plan_with_no_target_warns_of_this_machines_gpu(monkeypatch):
    monkeypatch.setattr(detect.sys, "platform", "darwin")
    monkeypatch.setattr(detect.platform, "machine", lambda: "arm64")
    finding = api.plan(framework="pytorch", devices="none").findings[0]
    assert (finding.cause, finding.severity) == ("gpu-unsupported", "warning") and "Apple" in finding.message
    assert finding not in api.plan(framework="pytorch", gpu="A100", driver="570").findings

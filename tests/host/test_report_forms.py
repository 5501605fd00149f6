"""Each form of nvidia-smi's output, made up for one machine: an A100 that is divided into MIG instances."""

import pytest

from envbuilder.host.smi import parse_report
from tests.host.reports import PASTES, summary

FORMS = {
    "table": """\
| NVIDIA-SMI 550.54.15      Driver Version: 550.54.15      CUDA Version: 12.4     |
| GPU  Name             Persistence-M | Bus-Id          Disp.A | Volatile Uncorr. ECC |
|                                     |                        |               MIG M. |
|=====================================+========================+======================|
|   0  NVIDIA A100-PCIE-40GB      On  |   00000000:17:00.0 Off |                   On |
| N/A   35C    P0         40W /  250W |      75MiB /  40960MiB |     N/A      Default |
|                                     |                        |              Enabled |
+-------------------------------------+------------------------+----------------------+
| MIG devices:                                                                        |
|  0    1   0   0  |          38MiB / 19968MiB    | 42      0 |  3   0    2    0    0 |
""",
    "query": """\
Driver Version : 550.54.15
GPU 00000000:17:00.0
    Product Name : NVIDIA A100-PCIE-40GB
    Product Brand : NVIDIA
    MIG Mode
        Current : Enabled
        Pending : Enabled
    MIG Device
        Index : 0
        Shared FB Memory Usage
            Total : 19968 MiB
    Driver Model
        Current : N/A
    FB Memory Usage
        Total : 40960 MiB
""",
    "xml": """\
<nvidia_smi_log>
  <driver_version>550.54.15</driver_version>
  <gpu id="00000000:17:00.0">
    <product_name>NVIDIA A100-PCIE-40GB</product_name>
    <mig_mode><current_mig>Enabled</current_mig></mig_mode>
    <mig_devices>
      <mig_device><fb_memory_usage><total>19968 MiB</total></fb_memory_usage></mig_device>
    </mig_devices>
    <fb_memory_usage><total>40960 MiB</total></fb_memory_usage>
  </gpu>
</nvidia_smi_log>
""",
    "csv": """\
driver_version, name, memory.total [MiB], mig.mode.current
550.54.15, NVIDIA A100-PCIE-40GB, 40960 MiB, Enabled
""",
}
WINDOWS = {
    "table": """\
| NVIDIA-SMI 551.86         Driver Version: 551.86         CUDA Version: 12.4     |
| GPU  Name                  TCC/WDDM | Bus-Id          Disp.A | Volatile Uncorr. ECC |
|   0  NVIDIA GeForce RTX 3070   WDDM |   00000000:01:00.0  On |                  N/A |
""",
    "query": """\
Driver Version : 551.86
GPU 00000000:01:00.0
    Product Name : NVIDIA GeForce RTX 3070
    Product Brand : GeForce
    Driver Model
        Current : WDDM
""",
}


@pytest.mark.parametrize("paste", PASTES)
@pytest.mark.parametrize("form", FORMS)
def test_an_instance_is_not_taken_for_a_gpu(form, paste):
    text = PASTES[paste](FORMS[form])
    assert summary(text) == ("550.54.15", ["8.0"])
    assert not parse_report(text).windows_driver


@pytest.mark.parametrize("form", FORMS)
def test_a_gpu_in_mig_mode_keeps_its_whole_memory(form):
    (gpu,) = parse_report(FORMS[form]).gpus
    assert (gpu.mig, gpu.memory_mib) == (True, 40960)


@pytest.mark.parametrize("paste", PASTES)
@pytest.mark.parametrize("form", WINDOWS)
def test_a_windows_driver_is_known_by_its_model(form, paste):
    text = PASTES[paste](WINDOWS[form])
    assert summary(text) == ("551.86", ["8.6"])
    assert parse_report(text).windows_driver

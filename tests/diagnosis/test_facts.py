import pytest

from envbuilder.diagnosis.summary import fact_table
from tests.diagnosis.logs import SMI, diagnosis_of


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (SMI, {"GPU": "GeForce GTX TITAN X (SM 5.2)", "Driver": "390.116, for CUDA up to 9.1"}),
        (
            "NVIDIA-SMI 550.54.14   Driver Version: 550.54.14   CUDA Version: 12.4",
            {"Driver": "550.54.14, for CUDA up to 12.4"},
        ),
        ("Driver Version: 580.65.06\nCUDA Version: 13.0", {"Driver": "580.65.06, for CUDA up to 13.0"}),
        (
            "Driver version: 390.116\nCUDA version: 9.2",
            {"Driver": "390.116, for CUDA up to 9.1", "Toolkit": "CUDA 9.2"},
        ),
        ("Cuda compilation tools, release 11.8, V11.8.89", {"Toolkit": "CUDA 11.8"}),
        (
            "CXX compiler identification is GNU 9.4.0\nCUDA compiler identification is NVIDIA 12.1.66",
            {"gcc": "9.4.0", "Toolkit": "CUDA 12.1"},
        ),
        (
            "torchvision 0.16.0+cu118\ntorch       2.1.0+cu121\nnvidia-cudnn-cu12  8.9.2.26",
            {"Framework": "pytorch 2.1.0", "Built with": "CUDA 12.1", "cuDNN": "8.9.2.26"},
        ),
        (
            "pytorch  1.12.1  py3.9_cuda11.3_cudnn8.3.2_0  pytorch",
            {"Framework": "pytorch 1.12.1", "Built with": "CUDA 11.3"},
        ),
        ("torch: 1.13.1 torch torch lava-dl: 0.4.0", {"Framework": "lava-dl 0.4.0"}),
        (
            "CuPy Version : 13.6.0\nCUDA Build Version : 12090\nCUDA Driver Version : 12040\n"
            "NVRTC Version : (12, 2)\ncuDNN Build Version : 8800\ncuDNN Version : 91002\n"
            "Device 0 Compute Capability : 86",
            {
                "GPU": "SM 8.6",
                "Driver": "for CUDA up to 12.4",
                "Framework": "cupy 13.6.0",
                "Built with": "CUDA 12.9",
                "Toolkit": "CUDA 12.2",
                "cuDNN": "9.10.2",
            },
        ),
        (
            "飞桨，显卡：RTX 3060，驱动版本：470.82.01，CUDA版本：11.2，cuDNN 8.1",  # noqa: RUF001
            {
                "GPU": "GeForce RTX 3060 (SM 8.6)",
                "Driver": "470.82.01",
                "Framework": "paddle",
                "Toolkit": "CUDA 11.2",
                "cuDNN": "8.1",
            },
        ),
        ("Python 3.10.4 [GCC 11.2.0] needs CUDA 12.1 and driver 525 or newer", {}),
    ],
)
def test_facts(log, expected):
    assert dict(fact_table(diagnosis_of(log).facts)) == expected

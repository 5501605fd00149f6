"""Packages that ship one library for each CUDA or each GPU."""

import pytest

from envbuilder.binaries.check import check_scan
from envbuilder.binaries.scan import scan_path
from envbuilder.compat.hardware import Sm
from tests.binaries.made import fatbin, library, write_files

BY_CUDA = {
    "ops/libops_cuda110.so": "7.5",
    "ops/libops_cuda110_legacy.so": "6.0",
    "ops/libops_cuda117.so": "7.5 8.0",
    "ops/libops_cuda117_legacy.so": "6.0 7.0",
    "ops/libops_cuda118.so": "7.5 8.0 9.0",
}


@pytest.mark.parametrize(
    ("files", "cuda", "gpu", "blamed"),
    [
        (BY_CUDA, "11.7", "8.0", []),
        (BY_CUDA, "11.7", "7.0", []),
        (BY_CUDA, "11.8", "9.0", []),
        (BY_CUDA, "11.7", "9.0", ["libops_cuda117.so", "libops_cuda117_legacy.so"]),
        (BY_CUDA, "11.3", "8.0", ["libops_cuda110.so", "libops_cuda110_legacy.so"]),
        ({"ops/cu11/libops.so": "8.0", "ops/cu12/libops.so": "9.0"}, "12.4", "9.0", []),
        ({"ops/cu11/libops.so": "8.0", "ops/cu12/libops.so": "9.0"}, "11.8", "9.0", ["libops.so"]),
        ({"ops/_75_C.so": "7.5", "ops/_86_C.so": "8.6"}, "12.4", "8.6", []),
        ({"ops/_75_C.so": "7.5", "ops/_86_C.so": "8.6"}, "12.4", "9.0", ["_75_C.so", "_86_C.so"]),
        ({"ops/_C.so": "8.0 9.0", "ops/_fast_sm90.so": "9.0"}, "12.4", "8.0", []),
        ({"other/_C.so": "8.0", "ops/_fast_sm90.so": "9.0"}, "12.4", "8.0", ["_fast_sm90.so"]),
        ({"ops/_fp16.so": "8.0", "ops/_fp32.so": "7.0"}, "12.4", "8.0", ["_fp32.so"]),
        ({"ops/lib_cu12_a.so": "8.0", "ops/lib_cu12_b.so": "7.0"}, "12.4", "8.0", ["lib_cu12_b.so"]),
        ({"ops/_C.so": "8.0", "ops/_C_more.so": "7.0"}, "12.4", "8.0", ["_C_more.so"]),
    ],
)
def test_only_the_variant_that_is_loaded_is_judged(tmp_path, files, cuda, gpu, blamed):
    content = {name: library(fatbin(sass)) for name, sass in files.items()}
    site = write_files(tmp_path / "cu110/site-packages", content | {"torch/version.py": f"cuda = '{cuda}'\n"})
    inspection = check_scan(scan_path(site), archs=[Sm(gpu)])
    assert sorted(finding.message.split()[0] for finding in inspection.findings) == blamed

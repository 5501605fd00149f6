import pytest

from envbuilder.compat import TABLES, rules
from envbuilder.compat.hardware import Driver, Gpu, GpuCode, Sm
from envbuilder.compat.toolkits import find_toolkit, newest_toolkit_for
from envbuilder.compat.versions import Version
from envbuilder.core.documents import parse_yaml


def toolkit(text):
    return find_toolkit(Version(text))


def gpu(text):
    return Gpu("", Sm(text))


def test_versions_compare_as_integers_and_print_as_written():
    assert Version("384.111") > Version("384.81")
    assert Version("570.124.06") > Version("570.26")
    assert str(Version("450.80.02")) == "450.80.02"


@pytest.mark.parametrize(
    ("driver", "cuda", "runs", "reads_ptx"),
    [
        ("390.116", "9.2", False, False),
        ("396.26", "9.2", True, True),
        ("450.51.05", "11.0", True, True),
        ("450.51.05", "11.8", False, False),
        ("450.80.02", "11.8", True, False),
        ("520.61.05", "12.0", False, False),
        ("525", "12.4", True, False),
        ("525.53", "12.4", False, False),
        ("575.57", "13.0", False, False),
        ("580.65.06", "13.2", True, False),
    ],
)
def test_driver_floors(driver, cuda, runs, reads_ptx):
    assert (rules.driver_runs_toolkit(Driver(Version(driver)), toolkit(cuda)) is None) == runs
    assert (rules.driver_reads_ptx(Driver(Version(driver)), toolkit(cuda)) is None) == reads_ptx


def test_windows_drivers_have_their_own_numbers():
    assert str(newest_toolkit_for(Driver(Version("551.86"), windows=True)).version) == "12.4"
    assert rules.driver_runs_toolkit(Driver(Version("451.48"), windows=True), toolkit("11.8"))
    assert rules.driver_supports_gpu(Driver(Version("475.14"), windows=True), gpu("3.5")) is None


@pytest.mark.parametrize(
    ("cuda", "sm", "targets"),
    [("11.7", "8.9", False), ("11.8", "8.9", True), ("12.0", "3.7", False), ("12.9", "6.1", True),
     ("13.0", "7.0", False), ("12.6", "12.0", False), ("12.8", "12.0", True), ("11.0", "3.0", False)],
)  # fmt: skip
def test_toolkit_architectures(cuda, sm, targets):
    assert (rules.toolkit_targets_gpu(toolkit(cuda), gpu(sm)) is None) == targets


@pytest.mark.parametrize(
    ("kind", "code", "sm", "runs"),
    [("sass", "5.0", "5.2", True), ("sass", "7.5", "7.0", False), ("sass", "9.0", "10.0", False),
     ("ptx", "9.0", "12.0", True), ("ptx", "9.0", "8.6", False), ("ptx", "9.0a", "10.0", False),
     ("sass", "10.0a", "10.3", False), ("ptx", "10.0f", "10.3", True), ("ptx", "10.0f", "12.0", False)],
)  # fmt: skip
def test_which_code_runs(kind, code, sm, runs):
    assert (rules.code_runs_on_gpu("it", GpuCode(**{kind: (Sm(code),)}), gpu(sm)) is None) == runs


def test_cudnn_drops_old_gpus_before_the_toolkit_does():
    assert rules.cudnn_supports_gpu(Version("9.10.2.21"), gpu("7.0")) is None
    assert rules.cudnn_supports_gpu(Version("9.11.0"), gpu("7.0")).cause == "cudnn-mismatch"
    assert rules.cudnn_fits_toolkit(Version("8.9.7"), toolkit("12.9")) is None
    assert rules.cudnn_fits_toolkit(Version("8.9.7"), toolkit("13.0")).cause == "cudnn-mismatch"


@pytest.mark.parametrize("name", ["toolkits", "cudnn", "generations"])
def test_every_row_names_its_source(name):
    table = parse_yaml((TABLES / f"{name}.yaml").read_text(), name)
    sources = table.pop("sources")
    sections = (rows if isinstance(rows, list) else [rows] for rows in table.values())
    assert all(row["source"] in sources for rows in sections for row in rows)

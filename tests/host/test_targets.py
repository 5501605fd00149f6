import json
import sys
from types import SimpleNamespace

import pytest

from envbuilder.compat.hardware import Sm
from envbuilder.compat.versions import Version
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.host import driver_faults
from envbuilder.host.devices import select_devices
from envbuilder.host.hostfile import read_host_file
from envbuilder.model.host import Device, Host, device_ids
from envbuilder.model.request import Request, parse_request
from envbuilder.resolve.targets import resolve_targets

HOST = Host(
    driver=Version("535.54.03"),
    gpus=(
        Device(name="Quadro K620", compute_capability=Sm("5.0"), index=0, uuid="GPU-aa11"),
        Device(name="L4", compute_capability=Sm("8.9"), index=1, uuid="GPU-aa22"),
        Device(
            name="A100",
            compute_capability=Sm("8.0"),
            index=2,
            uuid="GPU-bb33",
            mig=True,
            mig_instances=("MIG-cc", "MIG-dd"),
        ),
    ),
)
SAVED = {"schema": 1, "driver": "470.82.01", "gpus": [{"name": "Tesla K80", "compute_capability": "3.7"}]}


def resolved(gpu=None, driver=None, host=None, devices=None):
    targets = resolve_targets(
        parse_request({"gpu": gpu, "driver": driver, "host": host, "devices": devices}, "")
    )
    return [(target.name, str(target.driver), [str(gpu.sm) for gpu in target.gpus]) for target in targets]


@pytest.fixture
def this_host(monkeypatch):
    return lambda host: monkeypatch.setattr("envbuilder.host.detect.detect_host", lambda: host)


@pytest.mark.parametrize(
    ("devices", "ids"),
    [
        ("1, 0", ("GPU-aa22", "GPU-aa11")),
        ("0,0,", ("GPU-aa11",)),
        ("GPU-aa2", ("GPU-aa22",)),
        ("2", ("MIG-cc", "MIG-dd")),
        ("MIG-d,2:0", ("MIG-dd", "MIG-cc")),
        ("MIG-GPU-bb33/1/0", ("MIG-GPU-bb33/1/0",)),
        ("", ()),
        ("-1", ()),
    ],
)
def test_devices_and_the_variable_agree(devices, ids, monkeypatch):
    assert device_ids(select_devices(HOST, devices)) == ids
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", devices)
    assert device_ids(select_devices(HOST, None)) == ids
    assert select_devices(HOST, "all") == HOST


@pytest.mark.parametrize("entry", ["7", "GPU-aa", "x"])
def test_a_bad_entry_ends_the_variable_and_fails_the_option(entry, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", f"1,{entry},0")
    assert device_ids(select_devices(HOST, None)) == ("GPU-aa22",)
    with pytest.raises(InputError, match=entry):
        select_devices(HOST, f"1,{entry},0")


def test_this_host_is_the_default(this_host):
    this_host(HOST)
    assert resolved(devices="1") == [("this host", "535.54.03", ["8.9"])]
    assert resolved(driver="R580", devices="1") == [("this host", "580", ["8.9"])]
    this_host(Host(findings=(driver_faults.NO_GPU,)))
    assert resolved() == []
    with pytest.raises(InputError, match="needs a GPU"):
        resolved(driver="580")


def test_a_broken_driver_is_not_no_gpu(this_host):
    this_host(Host(gpus=HOST.gpus[:1], findings=(driver_faults.NOT_LOADED,)))
    with pytest.raises(UnavailableError, match="not installed"):
        resolved()
    assert resolved(driver="580") == [("this host", "580", ["5.0"])]


def test_a_remote_engine_brings_its_own_gpus(this_host, monkeypatch):
    this_host(Host())
    monkeypatch.setenv("DOCKER_HOST", "ssh://lab.invalid")
    monkeypatch.setitem(
        sys.modules, "envbuilder.resolve.remote_host", SimpleNamespace(detect_remote=lambda: HOST)
    )
    assert resolved()[0][1:] == ("535.54.03", ["5.0", "8.9", "8.0"])


def test_named_gpus_share_the_driver():
    assert resolved(["4090", "sm_61"], "535")[0][1:] == ("535", ["8.9", "6.1"])
    assert resolve_targets(Request(gpu=("4090",), driver="551.86"))[0].driver.windows


@pytest.mark.parametrize(
    ("driver", "words"),
    [("12.4", "CUDA version"), ("12", "CUDA version"), (None, "needs --driver")]
    + [(nonsense, "not a driver version") for nonsense in ("", "latest", "535.x", "5355", "42", "535.")],
)
def test_bad_drivers(driver, words):
    with pytest.raises(InputError, match=words):
        resolved(["4090"], driver)


def test_a_folder_is_a_fleet(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    (tmp_path / "a.json").write_text(f"```json\n{json.dumps(SAVED)}\n```\n", encoding="utf-16")
    (tmp_path / "b.txt").write_text("Tesla T4, 535.54.03\n")
    (tmp_path / "login.json").write_text('{"schema": 1, "gpus": []}')
    (tmp_path / ".hidden").write_bytes(b"\0")
    assert resolved(host=[tmp_path]) == [("a.json", "470.82.01", ["3.7"]), ("b.txt", "535.54.03", ["7.5"])]
    assert resolved(host=[tmp_path / "b.txt"], driver="580") == [("b.txt", "580", ["7.5"])]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "names no NVIDIA driver"),
        ('{"schema": 1,', "not valid JSON"),
        ('{"a":' * 10_000, "not valid JSON"),
        ('{"gpus": []}', "no schema"),
        ('{"schema": 2}', "reads up to 1"),
        ('{"schema": 1, "ok": true}', "does not describe a host"),
        (json.dumps(SAVED | {"driver": "new"}), "malformed"),
        (json.dumps(SAVED | {"gpus": [{"name": "x", "pci_id": "zz"}]}), "malformed"),
        ("Driver Version: 535.54.03", "No GPU is listed"),
        ("Tesla T4", "version is not given"),
        ("GeForce GT 730, 390.116", "may be"),
        ("Tesla T4, 535.54.03\nTesla T4, 550.54.14", "two drivers"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_host_files(tmp_path, text, words):
    (tmp_path / "node").write_text(text)
    with pytest.raises(InputError, match=words) as raised:
        resolved(host=[tmp_path / "node"])
    assert "node" in str(raised.value)


def test_a_json_host_file_past_the_limits_is_refused(tmp_path):
    path = tmp_path / "host.json"
    path.write_text(json.dumps({"schema": 1, "gpus": [{"name": "A"}] * 180_000}))
    with pytest.raises(InputError, match="values"):
        read_host_file(path)

"""What the request holds for driver capabilities, InfiniBand, limits and systemd's cgroups."""

import json
from functools import partial

import pytest

from envbuilder.compat.versions import Version
from envbuilder.core.errors import InputError
from envbuilder.core.files import write_atomically
from envbuilder.engine import gpus, podman
from envbuilder.engine.container_spec import ContainerSpec, container_user, creation_request
from envbuilder.engine.gpus import device_nodes, has_current_cdi_spec, ways_to_pass
from envbuilder.environment.start.options import parse_access
from envbuilder.model.host import Device, Host

HOST = Host(driver=Version("550.54.14"), gpus=(Device(name="A100", index=0, uuid="GPU-b"),))


def request_for(*options, way=gpus.NO_GPU):
    spec = ContainerSpec(image="i", command=(), access=parse_access(*options))
    return creation_request(spec, way, {"MemTotal": 2}, None)


def test_capabilities_add_to_those_of_cuda():
    variables = request_for(["Video, compute", "graphics"], False, [])["Env"]
    assert "NVIDIA_DRIVER_CAPABILITIES=compute,utility,video,graphics" in variables


def test_infiniband_lifts_memlock_unless_it_is_given():
    request = request_for([], True, [])
    assert request["HostConfig"]["Ulimits"] == [{"Name": "memlock", "Soft": -1, "Hard": -1}]
    native = podman._translate(request)
    assert native["devices"] == [{"path": "/dev/infiniband"}]
    assert native["r_limits"] == [{"type": "memlock", "soft": 2**64 - 1, "hard": 2**64 - 1}]
    given = request_for([], True, ["memlock=8:unlimited"])["HostConfig"]["Ulimits"]
    assert given == [{"Name": "memlock", "Soft": 8, "Hard": -1}]


@pytest.mark.parametrize(
    ("capabilities", "ulimits", "words"),
    [
        (["egl"], [], "graphics (EGL"),
        ([], ["memlok=1"], "mean memlock"),
        ([], ["stack=64m"], "Cannot read"),
        ([], ["nofile=2:1"], "above its hard"),
        ([], ["nofile=-1:1"], "above its hard"),
    ],
)
def test_bad_options_are_explained(capabilities, ulimits, words):
    with pytest.raises(InputError) as refusal:
        parse_access(capabilities, False, ulimits)
    assert words in f"{refusal.value} {refusal.value.finding.fix}"


@pytest.fixture
def ways(tmp_path, monkeypatch, no_engine):
    """The ways to pass a GPU whose index is 0 and whose minor number is 3, given a CDI spec's details."""
    for slot, uuid, minor in (("0000:01:00.0", "GPU-b", 3), ("0000:02:00.0", "GPU-c", 0)):
        text = f"Model: \t\t NVIDIA A100\nGPU UUID: \t {uuid}\nDevice Minor: \t {minor}\n"
        write_atomically(tmp_path / "proc/driver/nvidia/gpus" / slot / "information", text)
    for name in ("0", "3", "ctl", "-uvm"):
        write_atomically(tmp_path / f"dev/nvidia{name}", "")
    monkeypatch.setattr(gpus, "device_nodes", partial(device_nodes, root=tmp_path))

    def ways(cgroups="systemd", driver="550.54.14", name="GPU-b", major=1):
        edits = {
            "mounts": [{"hostPath": f"/usr/lib64/libcuda.so.{driver}"}],
            "deviceNodes": [{"path": "/dev/nvidia-uvm", "hostPath": "/dev/null", "major": major}],
        }
        spec = {"kind": "nvidia.com/gpu", "devices": [{"name": name}], "containerEdits": edits}
        (tmp_path / "nvidia.json").write_text(json.dumps(spec))
        info = {"CgroupDriver": cgroups, "Runtimes": {"nvidia": {}}, "CDISpecDirs": [str(tmp_path)]}
        return gpus.ways_to_pass(HOST, info)

    return ways


def test_under_systemd_a_current_cdi_spec_comes_first(ways):
    assert ways()[0].host_config["DeviceRequests"][0]["Driver"] == "cdi"
    assert ways("cgroupfs")[0] == gpus.GpuRequest({"NVIDIA_VISIBLE_DEVICES": "GPU-b"}, {"Runtime": "nvidia"})


@pytest.mark.parametrize("stale", [{"driver": "535.104.05"}, {"name": "GPU-gone"}, {"major": 511}], ids=str)
def test_under_systemd_the_runtime_is_given_the_device_files(ways, stale):
    config = request_for([], False, [], way=ways(**stale)[0])["HostConfig"]
    listed = [device["PathOnHost"] for device in config["Devices"]]
    assert (config["Runtime"], listed) == ("nvidia", ["/dev/nvidia3", "/dev/nvidiactl", "/dev/nvidia-uvm"])


@pytest.mark.parametrize("rest", ["", "containerEdits: 3", "devices: [", "\0"])
def test_a_damaged_spec_is_not_current(tmp_path, rest):
    (tmp_path / "nvidia.yaml").write_text(f"kind: nvidia.com/gpu\n{rest}")
    assert not has_current_cdi_spec(HOST, [str(tmp_path)])


def test_under_a_rootless_engine_root_is_the_caller():
    assert container_user({"SecurityOptions": ["name=seccomp,profile=default", "name=rootless"]}) == (
        "0:0",
        [],
    )


def test_wsl_passes_every_gpu_and_narrows_inside():
    host = Host(gpus=(Device(name="RTX 4090", index=1, uuid="GPU-1"),), windows_driver=True)
    way = ways_to_pass(host, {"Runtimes": {"nvidia": {}}})[0]
    assert way.env == {"NVIDIA_VISIBLE_DEVICES": "all", "CUDA_VISIBLE_DEVICES": "GPU-1"}


def test_docker_is_asked_for_cdi_devices_by_uuid_and_then_by_index():
    host = Host(gpus=(Device(name="RTX 4090", index=1, uuid="GPU-1"),))
    ways = ways_to_pass(host, {"DiscoveredDevices": [{"ID": "nvidia.com/gpu=1"}]})
    assert [way.host_config["DeviceRequests"] for way in ways[-2:]] == [
        [{"Driver": "cdi", "DeviceIDs": [f"nvidia.com/gpu={name}"]}] for name in ("GPU-1", "1")
    ]

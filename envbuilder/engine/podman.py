"""Create a container through Podman's own API, which is on the same socket as its Docker API.

Before Podman 5.4, the Docker-compatible call silently drops requests for devices
(https://github.com/lablup/backend.ai/pull/13829). Every other call is compatible.
"""

from typing import Any

import docker
from docker.errors import create_api_error_from_http_exception
from requests import HTTPError


def create_container(client: docker.DockerClient, request: dict[str, Any], name: str) -> str:
    """Create a container from a request in Docker's form, and return its id."""
    url = f"{client.api.base_url}/v4.0.0/libpod/containers/create"
    response = client.api.post(url, json={"name": name, **_translate(request)})
    try:
        response.raise_for_status()
    except HTTPError as error:
        create_api_error_from_http_exception(error)
    return str(response.json()["Id"])


def _translate(request: dict[str, Any]) -> dict[str, Any]:
    host = request["HostConfig"]
    return {
        "image": request["Image"],
        "entrypoint": request.get("Entrypoint"),
        "labels": request["Labels"],
        "command": request["Cmd"],
        "env": dict(variable.split("=", 1) for variable in request["Env"]),
        "user": request["User"],
        "groups": host["GroupAdd"],
        "hostname": request["Hostname"],
        "hostadd": host["ExtraHosts"],
        "work_dir": request["WorkingDir"],
        "terminal": request["Tty"],
        "stdin": request["OpenStdin"],
        "init": host["Init"],
        "shm_size": host["ShmSize"],
        "log_configuration": {"driver": host["LogConfig"]["Type"]},
        "selinux_opts": [option.removeprefix("label=") for option in host["SecurityOpt"]],
        "devices": [
            *({"path": name} for wanted in host["DeviceRequests"] for name in wanted["DeviceIDs"]),
            *({"path": device["PathOnHost"]} for device in host["Devices"]),
        ],
        # The limits are unsigned, so -1 is written as the kernel's RLIM_INFINITY.
        "r_limits": [
            {"type": limit["Name"], "soft": limit["Soft"] % 2**64, "hard": limit["Hard"] % 2**64}
            for limit in host["Ulimits"]
        ],
        "mounts": [
            {
                "type": "bind",
                "source": mount["Source"],
                "destination": mount["Target"],
                "options": ["rbind", "ro" if mount["ReadOnly"] else "rw"],
            }
            for mount in host["Mounts"]
            if mount["Type"] == "bind"
        ],
        "volumes": [
            {"Name": mount["Source"], "Dest": mount["Target"]}
            for mount in host["Mounts"]
            if mount["Type"] == "volume"
        ],
        "portmappings": [
            {
                "host_ip": binding["HostIp"],
                "host_port": int(binding["HostPort"]),
                "container_port": int(port.partition("/")[0]),
                "protocol": port.partition("/")[2],
            }
            for port, bindings in host["PortBindings"].items()
            for binding in bindings
        ],
        **_network(host["NetworkMode"]),
    }


def _network(name: str) -> dict[str, Any]:
    if name in ("default", "bridge", "host", "none"):
        return {"netns": {"nsmode": name}}
    return {"netns": {"nsmode": "bridge"}, "Networks": {name: {}}}

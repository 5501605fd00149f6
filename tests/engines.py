"""Engines of the tests' own, beside the machine's: a test may give them runtimes, and stop them."""

import ctypes
import fcntl
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import docker
import pytest

_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1


class Engine:
    def __init__(self, folder, command, path):
        self.folder, self.address = folder, f"unix://{folder}/socket"
        self._command, self._path = command, path
        self.variables = {"DOCKER_HOST": self.address}  # for its clients

    def start(self):
        """Also after it has been stopped or killed, with the images that it had."""
        with (self.folder / "log").open("a") as log:
            # A network of its own, because a dockerd with no bridge deletes the docker0 of the one that has.
            isolated = ["unshare", "--mount", "--net", *self._command]
            environment = {**os.environ, "PATH": self._path}
            self.process = subprocess.Popen(isolated, env=environment, stdout=log, stderr=log)
        self.client = wait_for(self._answer, "the engine")

    def _answer(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]
        try:
            return docker.DockerClient(self.address, version="auto")
        except docker.errors.DockerException:
            return None

    def listen(self, port):
        """A socket on the loopback of the engine's own network, which its builds know as `host`."""

        def in_its_network():
            with Path(f"/proc/{self.process.pid}/ns/net").open() as network:
                assert ctypes.CDLL(None).setns(network.fileno(), _CLONE_NEWNET) == 0
            with socket.socket() as control:
                fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
            return socket.create_server(("127.0.0.1", port), backlog=64)

        with ThreadPoolExecutor(1) as thread:  # only this thread changes its network
            return thread.submit(in_its_network).result()

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def crash(self):
        """Kills the daemon, and then what it had started: all that is in its network."""
        network = Path(f"/proc/{self.process.pid}/ns/net").readlink()
        assert network != Path("/proc/self/ns/net").readlink()
        self.process.kill()
        self.process.wait()
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "ns/net").readlink() == network:
                    os.kill(int(process.name), signal.SIGKILL)
        for stale in [self.folder / "pid", *self.folder.glob("exec/containerd/*.pid")]:
            stale.unlink()  # a process that nobody has reaped yet would count as running

    def copy_image(self, name):
        """From the engine that `docker` talks to now."""
        copy = 'docker save "$0" | docker --host "$1" load'
        subprocess.run(["sh", "-c", copy, name, self.address], check=True, capture_output=True)

    def containers(self):
        return self.client.api.containers(all=True)


def without_network(folder, **variables):
    """Returns a function that runs envbuilder in `folder`, with a new cache and home and no route."""
    isolated = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else [])]
    if subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("this user may not make a network namespace")
    (folder / "home").mkdir()
    fresh = {"ENVBUILDER_CACHE_DIR": str(folder / "empty-cache"), "HOME": str(folder / "home")}

    def run(*arguments):
        command = [*isolated, sys.executable, "-m", "envbuilder", *arguments, "--json"]
        environment = os.environ | fresh | variables
        result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return json.loads(result.stdout)

    return run


def processes_with(part, *marks):
    """Those whose `cmdline` or `environ` holds a mark. Unlike a container, any builder's step shows here."""
    found = []
    for path in Path("/proc").glob(f"[0-9]*/{part}"):
        with suppress(OSError):
            if any(mark.encode() in path.read_bytes() for mark in marks):
                found.append(int(path.parent.name))
    return found


def wait_for(condition, what, seconds=120):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return answer


def require_dockerd(major, purpose):
    """Skips the test unless the first dockerd on PATH is that new."""
    if int(re.search(r"\d+", subprocess.check_output(["dockerd", "--version"], text=True))[0]) < major:
        pytest.skip(f"{purpose} takes a dockerd of {major} or later on PATH")


@contextmanager
def dockerd(*, programs=None, **settings):
    """`programs` is a folder for its PATH, and `settings` go into its daemon.json."""
    with _scratch_folder("dockerd") as folder:
        config = {
            "hosts": [f"unix://{folder}/socket"],
            "data-root": f"{folder}/data",
            "exec-root": f"{folder}/exec",
            "pidfile": f"{folder}/pid",
            "bridge": "none",
            "iptables": False,
            "ip-forward": False,
            **settings,
        }
        (folder / "daemon.json").write_text(json.dumps(config))
        path = os.pathsep.join(filter(None, [programs and str(programs), os.environ["PATH"]]))
        with _serving(folder, ["dockerd", "--config-file", folder / "daemon.json"], path) as engine:
            yield engine


@contextmanager
def podman():
    """Its /run/cdi is the `cdi` folder in the engine's folder."""
    with _scratch_folder("podman") as folder:
        (folder / "cdi").mkdir()
        # Podman's own limits are above what root may ask for in a sandbox.
        limits = '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]\n'
        (folder / "containers.conf").write_text(limits)
        private_run = 'mount -t tmpfs none /run && mkdir /run/cdi && mount --bind "$0" /run/cdi && exec "$@"'
        command = [
            *("sh", "-c", private_run, folder / "cdi"),
            *("env", f"CONTAINERS_CONF={folder}/containers.conf", "podman", "--root", folder / "data"),
            *("--cgroup-manager=cgroupfs", "--events-backend=file"),
            *("system", "service", "--time=0", f"unix://{folder}/socket"),
        ]
        with _serving(folder, command, os.environ["PATH"]) as engine:
            yield engine


@contextmanager
def _scratch_folder(program):
    """Not pytest's own: a socket's path must be short, and other users must be able to reach it."""
    if os.getuid() != 0 or not shutil.which(program):
        pytest.skip(f"starting an engine takes root and {program}")
    with tempfile.TemporaryDirectory(prefix="engine-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@contextmanager
def _serving(folder, command, path):
    engine = Engine(folder, command, path)
    try:
        engine.start()
        yield engine
    finally:
        engine.stop()


@contextmanager
def cdi_engine(name, folder):
    """Yields an engine that takes CDI devices, and the folder in which it reads their specs."""
    if name == "podman":
        with podman() as engine:
            yield engine, engine.folder / "cdi"
        return
    require_dockerd(25, "CDI")
    folder.mkdir()
    with dockerd(features={"cdi": True}, **{"cdi-spec-dirs": [str(folder)]}) as engine:
        yield engine, folder

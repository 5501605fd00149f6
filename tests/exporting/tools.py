"""The real tools that exports are for, and the servers among them."""

import json
import socket
import subprocess
from contextlib import contextmanager

AWKWARD = [
    *("it's", '"quoted"', "two  spaces", "$(touch pwned)", "`touch pwned`", "${HOME}", "$$", "$(USER)"),
    *("line\nbreak", "a: b # c", "%j", "{{ 1 }}", "back\\slash", "", "y", "no", "1e3", "0o17", "10:30", "é"),
]
AWKWARD_FOLDER = 'it\'s "a" $(touch pwned) ${HOME} %j\nfolder'
ECHO = ["python", "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
JAX_SUM = """\
import jax, os
from jax.experimental.multihost_utils import process_allgather
jax.distributed.initialize(%s)
os.write(1, f"{jax.process_index()} has {process_allgather(jax.process_index() + 10).tolist()}\\n".encode())
"""
MPI_SUM = """\
import os
from mpi4py.MPI import COMM_WORLD as world
print(f"rank {world.rank} on node {os.environ['ENVBUILDER_NODE']}: {world.allreduce(world.rank + 10)}")
"""


def run(*command, status=0, **options):
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, **{"input": "", **options}
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def verdicts(result):
    return {node["node"]: node["verdict"] for node in json.loads(result.stdout)["nodes"]}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(log, *command):
    with log.open("w") as stream:
        process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.DEVNULL, stdout=stream, stderr=stream
        )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

"""The start of `mpirun` across nodes, with scripts in Open MPI's place. test_slurm.py has the real one."""

import os
import subprocess
import sys

import pytest

from envbuilder.core.archives import probe_archive
from envbuilder.core.files import write_atomically
from tests.exporting.tools import free_port

# Like Open MPI, it gives its agent a line for a shell, in which its own folder is not quoted.
MPIRUN = """\
#!/bin/sh
cat "$PRTE_MCA_prte_default_hostfile"
$PRTE_MCA_plm_ssh_agent envbuilder-node-1 'A=/$(touch pwned);export A;/a b/%s --daemonize --prtemca uri "a;b"'
while [ ! -e started ]; do sleep 0.05; done
"""
DAEMON = """#!/bin/sh\nprintf '%s|' "$@" "${RANK-no rank}"; touch started\n"""


@pytest.fixture
def start(tmp_path):
    """Returns a function that starts one node of two. The nodes are stopped after the test."""
    (tmp_path / "probe.pyz").write_bytes(probe_archive())
    write_atomically(tmp_path / "prted", DAEMON, executable=True)
    job = {"NODES": 2, "LEADER": "127.0.0.1", "PORT": free_port(), "JOB": "secret", "PROCESSES": 4}
    nodes = []

    def start_node(number):
        variables = {f"ENVBUILDER_{name}": str(value) for name, value in {**job, "NODE": number}.items()}
        command = [sys.executable, "probe.pyz", "mpirun", "./mpirun"]
        env = {**os.environ, **variables, "RANK": str(number)}
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        nodes.append(subprocess.Popen(command, cwd=tmp_path, env=env, **output))
        return nodes[-1]

    yield start_node
    for node in nodes:
        node.kill()
        node.wait()


def test_the_other_node_becomes_the_daemon_and_runs_no_shell(start, tmp_path):
    write_atomically(tmp_path / "mpirun", MPIRUN % "prted", executable=True)
    first, second = start(0), start(1)
    assert second.communicate(timeout=60)[0] == "--prtemca|uri|a;b|no rank|"
    assert first.communicate(timeout=60)[0] == "localhost slots=4\nenvbuilder-node-1 slots=4\n"
    assert (first.returncode, second.returncode) == (0, 0) and not (tmp_path / "pwned").exists()


@pytest.mark.parametrize(("daemon", "words"), [("orted", "Open MPI 5"), (None, "add --conda openmpi")])
def test_another_mpi_or_none_stops_the_job(start, tmp_path, daemon, words):
    if daemon:
        write_atomically(tmp_path / "mpirun", MPIRUN % daemon, executable=True)
    first = start(0)
    assert words in first.communicate(timeout=60)[0] and first.returncode

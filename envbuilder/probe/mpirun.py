"""Run Open MPI's `mpirun` across the nodes of an exported job, with no ssh and no MPI in the scheduler.

Every node starts here, inside the environment. The first becomes `mpirun`, which would log in to each other
node to start a daemon. A script takes the place of ssh and only writes that command down. The nodes then
meet, and each becomes its daemon.

Source of the parameters: src/mca/plm/ssh of https://github.com/openpmix/prrte, which Open MPI 5 uses.
"""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import NoReturn

from .faults import Fault
from .rendezvous import exchange, node_count, node_number

_START_SECONDS = 120  # for mpirun to ask for the other nodes
_MEET_SECONDS = 900  # a pod may have to wait for its image
_DAEMON = "prted"
_AGENT = 'file=${0%/*}/$1; shift; printf %s "$*" >"$file.new" && mv "$file.new" "$file"\n'
# Each of these would give all processes of a node one rank. mpirun sets its own.
_NODE_RANKS = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "SLURM_PROCID", "SLURM_LOCALID", "JAX_LOCAL_DEVICE_IDS")


def join_mpirun(command: list[str]) -> NoReturn:
    """Replace this process by `mpirun` on the first node, and by its daemon on the others."""
    for name in _NODE_RANKS:
        os.environ.pop(name, None)
    try:
        program = shutil.which(command[0])
        if not program:
            raise Fault("package-missing", f"{command[0]} is missing. Run: envbuilder add --conda openmpi")
        if node_number():
            daemon = shutil.which(_DAEMON, path=str(Path(program).parent)) or _DAEMON
            command = [daemon, *exchange("", _MEET_SECONDS)[0][node_number() - 1]]
        else:
            _prepare_first_node()
    except Fault as fault:
        sys.exit(f"envbuilder: {fault}")
    os.execvp(command[0], command)


def _prepare_first_node() -> None:
    """Tell mpirun of the nodes, and start the process that passes its commands on to them."""
    folder = Path(tempfile.mkdtemp(prefix="envbuilder-", dir="/tmp"))  # mpirun splits a path at a space
    others = [f"envbuilder-node-{number}" for number in range(1, node_count())]
    slots = os.environ["ENVBUILDER_PROCESSES"]
    (folder / "hosts").write_text("".join(f"{host} slots={slots}\n" for host in ["localhost", *others]))
    (folder / "agent").write_text(_AGENT)
    parameters = {
        "ras": "^slurm",
        "plm": "ssh",
        "plm_ssh_agent": f"sh {folder}/agent",
        "plm_ssh_no_tree_spawn": "1",  # all daemons are started from this node
        "prte_default_hostfile": f"{folder}/hosts",
    }
    os.environ.update({f"PRTE_MCA_{name}": value for name, value in parameters.items()})
    # By default a process is bound to one core, which its data loaders would have to share.
    os.environ.setdefault("PRTE_MCA_hwloc_default_binding_policy", "none")
    mpirun = os.getpid()
    if not os.fork():
        _relay([folder / host for host in others], mpirun)


def _relay(files: list[Path], mpirun: int) -> NoReturn:
    """Wait until mpirun has written each node's command, and hand them out. On a failure, stop mpirun."""
    deadline = time.monotonic() + _START_SECONDS
    try:
        while not all(file.exists() for file in files):
            if os.getppid() != mpirun:
                raise Fault("node-absent", "mpirun ended before it had started the other nodes.")
            if time.monotonic() > deadline:
                raise Fault(
                    "node-absent",
                    "mpirun did not ask for the other nodes. It must be Open MPI 5 or later, and be given "
                    "no --host or --hostfile.",
                )
            time.sleep(0.05)
        exchange([_daemon_options(file.read_text()) for file in files], _MEET_SECONDS)
    except Fault as fault:
        print(f"envbuilder: {fault}", file=sys.stderr, flush=True)
        if os.getppid() == mpirun:
            os.kill(mpirun, signal.SIGKILL)  # it does not end on SIGTERM while it waits for a daemon
    finally:
        shutil.rmtree(files[0].parent, ignore_errors=True)
    os._exit(0)


def _daemon_options(line: str) -> list[str]:
    """Return the daemon's options from a line for a shell, in which mpirun has not quoted its own folder."""
    _, found, options = line.partition(f"{_DAEMON} --")
    if not found:
        raise Fault("node-absent", f"mpirun does not start {_DAEMON}. It must be Open MPI 5 or later.")
    # The daemon stays in the foreground, so that its task or pod lives on.
    return [word for word in shlex.split(f"--{options}") if word != "--daemonize"]

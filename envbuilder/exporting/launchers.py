"""What the launchers of distributed programs read on each node of a job. Slurm and Kubernetes share this.

A job starts its command once on each node, with these variables, each named ENVBUILDER_ and then:

    NODE, NODES     this node's number from 0, and how many nodes there are
    LEADER, PORT    where the nodes meet
    JOB             a text that only the job's nodes know
    PROCESSES       how many processes a launcher is to start on a node: one for each GPU, or one
    DEVICES         the numbers of a node's GPUs, as in 0,1

envbuilder's own all-reduce and its start of `mpirun` read them as they are (probe/rendezvous.py).
"""

import re

# These are started once for the whole job, and so through probe/mpirun.py.
MPI_PROGRAMS = ("mpirun", "mpiexec")

# torchrun takes the default of each option from PET_OPTION. Source: torch/distributed/argparse_util.py.
_ON_ONE_NODE = {"PET_NPROC_PER_NODE": "{PROCESSES}"}
_ACROSS_NODES = {
    **_ON_ONE_NODE,
    "PET_NNODES": "{NODES}",
    "PET_NODE_RANK": "{NODE}",
    "PET_MASTER_ADDR": "{LEADER}",
    "PET_MASTER_PORT": "{PORT}",
    # For a program with no launcher, which is one process a node. Source: torch/distributed/rendezvous.py.
    "MASTER_ADDR": "{LEADER}",
    "MASTER_PORT": "{PORT}",
    "WORLD_SIZE": "{NODES}",
    "RANK": "{NODE}",
    "LOCAL_RANK": "0",
    # JAX finds the ranks in Slurm's variables, and would then take only a node's first GPU.
    # Source: jax/_src/distributed.py and jax/_src/clusters/ of JAX 0.10.2.
    "JAX_COORDINATOR_ADDRESS": "{LEADER}:{PORT}",
    "JAX_LOCAL_DEVICE_IDS": "{DEVICES}",
}


def launcher_variables(reference: str, *, across_nodes: bool) -> dict[str, str]:
    """Return the launchers' variables. `reference` is how the scheduler names a variable, such as `$(%s)`."""
    return {
        name: re.sub(r"\{(\w+)\}", lambda match: reference % f"ENVBUILDER_{match[1]}", value)
        for name, value in (_ACROSS_NODES if across_nodes else _ON_ONE_NODE).items()
    }

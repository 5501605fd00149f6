"""The stage that tests an all-reduce between the nodes of one job: on their GPUs, or on the CPU over TCP."""

from __future__ import annotations

from array import array
from base64 import b64decode, b64encode

from .config import Task
from .cuda import CudaDriverApi
from .events import Outcome
from .faults import Fault, expect_same_bytes
from .nccl import all_reduce, find_nccl, has_mig_slices, multiples, share_of
from .rendezvous import exchange, node_number


def check_all_reduce(task: Task) -> Outcome:
    wait_seconds = task.config.idle_limit / 3  # a node may wait twice: for the first node, then for the last
    return _on_gpus(task, wait_seconds) if task.gpus else _on_cpus(wait_seconds)


def _on_gpus(task: Task, wait_seconds: float) -> Outcome:
    nccl = find_nccl(task.config)
    if not nccl:
        raise Fault("library-missing", "The environment has no separate libnccl.so.")
    driver, node = CudaDriverApi(), node_number()
    contexts = [driver.open_gpu(ordinal) for ordinal in range(len(task.gpus))]
    own = {"gpus": len(contexts), "mig": has_mig_slices(task), "id": "" if node else nccl.unique_id().hex()}
    messages = exchange(own, wait_seconds)
    # The nodes meet first, so that none waits in NCCL for one that has given up. A skip would pass.
    for number, message in enumerate(messages):
        if message["mig"]:
            raise Fault("mig-slices", f"NCCL was not tried, because node {number} has MIG slices.")
    counts = [message["gpus"] for message in messages]
    all_reduce(nccl, driver, contexts, bytes.fromhex(messages[0]["id"]), sum(counts[:node]), sum(counts))
    return Outcome("pass", f"the sum over {sum(counts)} GPUs on {len(messages)} nodes is exact")


def _on_cpus(wait_seconds: float) -> Outcome:
    messages = exchange(b64encode(multiples(share_of(node_number()), 1)).decode(), wait_seconds)
    total = array("f", map(sum, zip(*(array("f", b64decode(message)) for message in messages))))
    expected = multiples(sum(map(share_of, range(len(messages)))), 1)
    expect_same_bytes("wrong-numbers", "The sum", total.tobytes(), expected)
    return Outcome("pass", f"the sum over {len(messages)} nodes is exact, by TCP on the CPU")

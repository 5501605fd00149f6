"""The stage that tests an all-reduce between the nodes of one job: on their GPUs, or on the CPU over TCP.

The nodes meet over TCP at the first node. The scheduler's script sets the ENVBUILDER_* variables.
"""

from __future__ import annotations

import json
import os
import socket
import time
from array import array
from base64 import b64decode, b64encode
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, BinaryIO, cast

from .config import Task
from .cuda import CudaDriverApi
from .events import Outcome
from .faults import Fault, expect_same_bytes
from .nccl import all_reduce, find_nccl, multiples, share_of


def check_all_reduce(task: Task) -> Outcome:
    wait_seconds = task.config.idle_limit / 3  # a node may wait twice: for the first node, then for the last
    return _on_gpus(task, wait_seconds) if task.gpus else _on_cpus(wait_seconds)


def _on_gpus(task: Task, wait_seconds: float) -> Outcome:
    nccl = find_nccl(task.config)
    if not nccl:
        raise Fault("library-missing", "The environment has no separate libnccl.so.")
    driver, node = CudaDriverApi(), node_number()
    contexts = [driver.open_gpu(ordinal) for ordinal in range(len(task.gpus))]
    messages = exchange({"gpus": len(contexts), "id": "" if node else nccl.unique_id().hex()}, wait_seconds)
    counts = [message["gpus"] for message in messages]
    all_reduce(nccl, driver, contexts, bytes.fromhex(messages[0]["id"]), sum(counts[:node]), sum(counts))
    return Outcome("pass", f"the sum over {sum(counts)} GPUs on {len(messages)} nodes is exact")


def _on_cpus(wait_seconds: float) -> Outcome:
    messages = exchange(b64encode(multiples(share_of(node_number()), 1)).decode(), wait_seconds)
    total = array("f", map(sum, zip(*(array("f", b64decode(message)) for message in messages))))
    expected = multiples(sum(map(share_of, range(len(messages)))), 1)
    expect_same_bytes("wrong-numbers", "The sum", total.tobytes(), expected)
    return Outcome("pass", f"the sum over {len(messages)} nodes is exact, by TCP on the CPU")


_MAX_MESSAGE = 2**16
_GREETING_SECONDS = 5  # how long a new connection has to show that it belongs to the job


def node_number() -> int:
    return int(os.environ["ENVBUILDER_NODE"])


def exchange(message: Any, seconds: float) -> list[Any]:
    """Send this node's message, and return the messages of all nodes in the order of their numbers."""
    node, nodes, port = node_number(), int(os.environ["ENVBUILDER_NODES"]), int(os.environ["ENVBUILDER_PORT"])
    leader, job = os.environ["ENVBUILDER_LEADER"], os.environ["ENVBUILDER_JOB"]
    if nodes < 2:
        raise Fault("node-absent", "The job has only one node.")
    deadline = time.monotonic() + seconds
    try:
        if node == 0:
            messages = _lead(_listen(leader, port), job, [message] + [None] * (nodes - 1), deadline)
        else:
            messages = _follow((leader, port), [job, node, message], deadline, seconds)
    except (OSError, ValueError) as error:
        raise Fault("node-absent", f"The nodes could not meet at {leader}, port {port}: {error}") from None
    absent = [str(number) for number, theirs in enumerate(messages) if theirs is None]
    if absent:
        raise Fault(
            "node-absent", f"Of {nodes} nodes, number {', '.join(absent)} did not join in {seconds:g} s."
        )
    return messages


def _listen(leader: str, port: int) -> socket.socket:
    """Listen on the leader's address. For a host name, which may resolve to loopback, listen on all."""
    try:
        address = str(ip_address(leader))
    except ValueError:
        address = ""
    server = socket.socket(socket.getaddrinfo(leader, port)[0][0])
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind((address, port))
    server.listen(socket.SOMAXCONN)
    return server


def _lead(server: socket.socket, job: str, messages: list[Any], deadline: float) -> list[Any]:
    """On the first node: collect the other nodes' messages, and send all messages to each node."""
    followers = []
    while None in messages and time.monotonic() < deadline:
        server.settimeout(max(0.01, deadline - time.monotonic()))
        with suppress(OSError, ValueError, TypeError, LookupError):  # a timeout, or not our job's node
            connection, _ = server.accept()
            connection.settimeout(_GREETING_SECONDS)
            stream = cast(BinaryIO, connection.makefile("rwb"))
            its_job, number, message = json.loads(stream.readline(_MAX_MESSAGE))
            if its_job == job and messages[number] is None:
                messages[number] = message
                followers.append(stream)
    for stream in followers:
        _send(stream, messages)
    return messages


def _follow(address: tuple[str, int], greeting: list[Any], deadline: float, seconds: float) -> list[Any]:
    while True:
        try:
            connection = socket.create_connection(address, _GREETING_SECONDS)
            break
        except OSError:  # the first node has not started, or its name is not published yet
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.25)
    connection.settimeout(seconds + _GREETING_SECONDS)
    stream = cast(BinaryIO, connection.makefile("rwb"))
    _send(stream, greeting)
    return list(json.loads(stream.readline()))


def _send(stream: BinaryIO, message: Any) -> None:
    stream.write(json.dumps(message).encode() + b"\n")
    stream.flush()

"""The meeting of a job's nodes: over TCP at the first node, where each learns the messages of all.

An exported job sets the ENVBUILDER_* variables (exporting/launchers.py). Messages are signed with
ENVBUILDER_JOB, which only the job's nodes know, because any user of a shared node can open the port.
"""

from __future__ import annotations

import hmac
import json
import os
import socket
import time
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, BinaryIO, cast

from .faults import Fault

_MAX_MESSAGE = 2**16
_GREETING_SECONDS = 5  # how long a new connection has to show that it belongs to the job


def node_number() -> int:
    return int(os.environ["ENVBUILDER_NODE"])


def node_count() -> int:
    return int(os.environ["ENVBUILDER_NODES"])


def exchange(message: Any, seconds: float) -> list[Any]:
    """Send this node's message, and return the messages of all nodes in the order of their numbers."""
    node, nodes = node_number(), node_count()
    leader, port = os.environ["ENVBUILDER_LEADER"], int(os.environ["ENVBUILDER_PORT"])
    if nodes < 2:
        raise Fault("node-absent", "The job has only one node.")
    deadline = time.monotonic() + seconds
    try:
        if node == 0:
            with _listen(leader, port) as server:
                messages = _lead(server, [message] + [None] * (nodes - 1), deadline)
        else:
            messages = _follow((leader, port), {"node": node, "message": message}, deadline, seconds)
    except (OSError, ValueError, LookupError) as error:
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


def _lead(server: socket.socket, messages: list[Any], deadline: float) -> list[Any]:
    """On the first node: collect the other nodes' messages, and send all messages to each node."""
    followers = []
    while None in messages and time.monotonic() < deadline:
        server.settimeout(max(0.01, deadline - time.monotonic()))
        with suppress(OSError, ValueError, TypeError, LookupError):  # a timeout, or not our job's node
            connection, _ = server.accept()
            connection.settimeout(_GREETING_SECONDS)
            stream = cast(BinaryIO, connection.makefile("rwb"))
            greeting = _verified(stream.readline(_MAX_MESSAGE))
            if messages[greeting["node"]] is None:
                messages[greeting["node"]] = greeting["message"]
                followers.append(stream)
    for stream in followers:
        _send(stream, {"messages": messages})
    return messages


def _follow(address: tuple[str, int], greeting: Any, deadline: float, seconds: float) -> list[Any]:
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
    return list(_verified(stream.readline())["messages"])


def _send(stream: BinaryIO, message: Any) -> None:
    text = json.dumps(message).encode()
    stream.write(_signature(text) + b" " + text + b"\n")
    stream.flush()


def _verified(line: bytes) -> Any:
    signature, _, text = line.rstrip().partition(b" ")
    if not hmac.compare_digest(signature, _signature(text)):
        raise ValueError("the other side is not a node of this job")
    return json.loads(text)


def _signature(text: bytes) -> bytes:
    return hmac.new(os.environb[b"ENVBUILDER_JOB"], text, "sha256").hexdigest().encode()

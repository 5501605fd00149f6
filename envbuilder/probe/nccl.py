"""The stage that tests an NCCL all-reduce and peer-to-peer copies between the GPUs of one node."""

from __future__ import annotations

import os
from array import array
from contextlib import contextmanager
from ctypes import POINTER, Structure, byref, c_char, c_int, c_size_t, c_void_p
from itertools import permutations
from pathlib import Path
from typing import Iterator, Sequence

from .binding import Library, Signatures
from .config import Config, Task
from .cuda import CudaDriverApi
from .events import Outcome
from .faults import Fault, Skip, expect_same_bytes
from .locate import locate

ENUMS = {"ncclFloat32": 7, "ncclSum": 0}

_PERIOD = 1021  # a prime, so that a block that NCCL puts in the wrong place has wrong numbers
_REPEATS = (1, 4096)  # 4 KiB and 16 MiB: NCCL picks its protocol by the size


class UniqueId(Structure):
    _fields_ = (("internal", c_char * 128),)


SIGNATURES: Signatures = {
    "ncclGetUniqueId": (c_int, POINTER(UniqueId)),
    "ncclCommInitRank": (c_int, POINTER(c_void_p), c_int, UniqueId, c_int),
    "ncclGroupStart": (c_int,),
    "ncclGroupEnd": (c_int,),
    "ncclAllReduce": (c_int, c_void_p, c_void_p, c_size_t, c_int, c_int, c_void_p, c_void_p),
}


class Nccl(Library):
    def fault(self, name: str, status: int) -> Fault:
        return Fault("nccl", f"{name} failed with NCCL error {status}.")

    def unique_id(self) -> bytes:
        """Return the ID of a new group. It contains the address at which this process waits for members."""
        identity = UniqueId()
        self.check("ncclGetUniqueId", byref(identity))
        return bytes(identity)

    @contextmanager
    def group(self) -> Iterator[None]:
        """Group the NCCL calls in the block. NCCL requires this when one thread uses several GPUs."""
        self.check("ncclGroupStart")
        yield
        self.check("ncclGroupEnd")


def find_nccl(config: Config) -> Nccl | None:
    """Return the environment's NCCL. Ignore one outside the environment, which may be for another CUDA."""
    path = locate("nccl", config)
    home = Path(config.prefix or "/").resolve()
    return Nccl(path, SIGNATURES) if path and home in Path(path).resolve().parents else None


def has_mig_slices(task: Task) -> bool:
    return any(gpu.get("mig") for gpu in task.gpus)


def check_nccl(task: Task) -> Outcome:
    count = len(task.gpus)
    if count < 2:
        raise Skip("needs two GPUs")
    if has_mig_slices(task):
        raise Skip("NCCL does not support MIG slices")
    nccl = find_nccl(task.config)
    if not nccl:
        raise Skip("no separate libnccl was found")
    driver = CudaDriverApi()
    contexts = [driver.open_gpu(ordinal) for ordinal in range(count)]
    all_reduce(nccl, driver, contexts, nccl.unique_id(), first_rank=0, ranks=count)
    if os.environ.get("NCCL_P2P_DISABLE", "0") != "0":
        copies = "NCCL_P2P_DISABLE is set"
    else:
        pairs = _copy_between_peers(driver, contexts, [gpu["uuid"] or gpu["name"] for gpu in task.gpus])
        copies = f"so are {pairs} peer copies" if pairs else "they have no peer access"
    return Outcome("pass", f"the sum over {count} GPUs is exact; {copies}")


def multiples(factor: int, repeats: int) -> bytes:
    """Return float32 whole numbers, small enough for every sum to be exact in any order."""
    return array("f", [index * factor for index in range(_PERIOD)]).tobytes() * repeats


def share_of(rank: int) -> int:
    """Return the factor of a rank's numbers. It is bounded, so that 2,000 ranks still sum exactly."""
    return rank % 13 + 1


def all_reduce(
    nccl: Nccl, driver: CudaDriverApi, contexts: Sequence[int], identity: bytes, first_rank: int, ranks: int
) -> None:
    """Run an all-reduce, and raise unless each GPU gets the right sum. Their ranks start at `first_rank`."""
    name = UniqueId.from_buffer_copy(identity)
    members = [(first_rank + index, context, c_void_p()) for index, context in enumerate(contexts)]
    with nccl.group():
        for rank, context, communicator in members:
            driver.enter(context)
            nccl.check("ncclCommInitRank", byref(communicator), ranks, name, rank)
    for repeats in _REPEATS:
        expected = multiples(sum(map(share_of, range(ranks))), repeats)
        buffers, streams = {}, {}
        for rank, context, _ in members:
            driver.enter(context)
            buffers[rank] = driver.upload_bytes(multiples(share_of(rank), repeats))
            streams[rank] = driver.fetch("cuStreamCreate", 0)
        with nccl.group():
            for rank, _, communicator in members:
                data = (buffers[rank], buffers[rank], _PERIOD * repeats, ENUMS["ncclFloat32"])
                nccl.check("ncclAllReduce", *data, ENUMS["ncclSum"], communicator, streams[rank])
        for rank, context, _ in members:
            driver.enter(context)
            found = driver.download_bytes(buffers[rank], len(expected))
            expect_same_bytes("wrong-numbers", f"The sum on rank {rank}", found, expected)


def _copy_between_peers(driver: CudaDriverApi, contexts: Sequence[int], names: Sequence[str]) -> int:
    """Copy data between each pair of GPUs that has peer access, and return the number of copies."""
    devices = [driver.fetch("cuDeviceGet", ordinal) for ordinal in range(len(contexts))]
    pairs = permutations(range(len(contexts)), 2)
    peers = [(a, b) for a, b in pairs if driver.fetch("cuDeviceCanAccessPeer", devices[a], devices[b])]
    for number, (source, target) in enumerate(peers):
        data = multiples(number + 1, 256)
        driver.enter(contexts[target])
        to = driver.upload_bytes(bytes(len(data)))
        driver.enter(contexts[source])
        # Ignore errors: NCCL may have enabled access already, and a copy also works through the host.
        driver.call("cuCtxEnablePeerAccess", contexts[target], 0)
        driver.check(
            "cuMemcpyPeer", to, contexts[target], driver.upload_bytes(data), contexts[source], len(data)
        )
        driver.check("cuCtxSynchronize")
        driver.enter(contexts[target])
        what = f"The copy from {names[source]} to {names[target]}"
        expect_same_bytes("wrong-numbers", what, driver.download_bytes(to, len(data)), data)
    return len(peers)

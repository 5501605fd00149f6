"""Logs, environments, wheels and fleets of any size, made from a fixed seed."""

import json
import zipfile
from pathlib import Path
from random import Random

from tests.binaries.made import fatbin, library, write_files

SEED = 0

_ARCHS = "6.0 7.0 7.5 8.0 8.6 9.0"
_BRANCHES = (535, 550, 560, 570, 580)
# Name, PCI id and compute capability. One build of PyTorch serves all of these.
CURRENT_GPUS = (
    ("Tesla V100-SXM2-32GB", "1DB5", "7.0"),
    ("Tesla T4", "1EB8", "7.5"),
    ("NVIDIA A100-SXM4-80GB", "20B2", "8.0"),
    ("NVIDIA A10", "2236", "8.6"),
    ("NVIDIA L40S", "26B9", "8.9"),
    ("NVIDIA H100 80GB HBM3", "2330", "9.0"),
)
# Each needs a build of its own, and some of the drivers do not support them at all.
ODD_GPUS = (("NVIDIA GeForce GTX 980", "13C0", "5.2"), ("NVIDIA GeForce RTX 5090", "2B85", "12.0"))

_QUERY_GPU = """\
GPU 00000000:{bus:02X}:00.0
    Product Name                          : {name}
    Product Brand                         : NVIDIA
    GPU UUID                              : GPU-{uuid:032x}
    PCI
        Device Id                         : 0x{pci_id}10DE
"""
_QUERY_READINGS = "".join(f"        Reading {number:<25} : N/A\n" for number in range(250))


def training_log(path: Path, megabytes: int) -> Path:
    """Steps, progress bars and a warning that recurs, with the one fault in the middle."""
    random = Random(SEED)
    with path.open("w", encoding="utf-8") as log:
        for megabyte in range(megabytes):
            if megabyte == megabytes // 2:
                log.write("RuntimeError: CUDA error: no kernel image is available for execution\n")
            log.write("torch/cuda/amp/autocast_mode.py:250: UserWarning: autocast is deprecated\n")
            for step in range(10_000):  # of 100 bytes
                log.write(
                    f"[rank{step % 8}] step {megabyte * 10_000 + step:08} loss={random.random():.4f} "
                    f"lr=0.001000 device=cuda:{step % 8}\r"
                    f" 40%|████        | 4/10 {random.uniform(10, 99):.1f}it/s\n"
                )
    return path


def environment(folder: Path, packages: int, fatbins: int) -> Path:
    """Each package has 500 Python files, its metadata and one library."""
    for number in range(packages):
        files: dict[str, str | bytes] = {f"p{number}/m{n // 20}/f{n}.py": "" for n in range(500)}
        files[f"p{number}-1.0.dist-info/METADATA"] = "Requires-Dist: nvidia-cuda-runtime-cu12==12.4.127\n"
        files[f"p{number}/libp{number}.so"] = library(*[fatbin(_ARCHS, "9.0")] * fatbins)
        write_files(folder / "lib/python3.12/site-packages", files)
    return folder


def wheel(path: Path, fatbins: int) -> Path:
    """One library, with 250 kB in each fatbin. It deflates to about half, as machine code does."""
    payload = Random(SEED).randbytes(18_000) + bytes(18_000)  # longer than zlib looks back
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("p/libp.so", library(*[fatbin(_ARCHS, "9.0", payload=payload)] * fatbins))
    return path


def fleet(folder: Path, hosts: int, gpus: tuple[tuple[str, str, str], ...]) -> Path:
    """Four GPUs a host, on 100 releases of the driver, so that a larger fleet has more kinds of host too.

    Every other file is `nvidia-smi -q`, and the rest are `detect --json`.
    """
    random = Random(SEED)
    files = {}
    for number in range(hosts):
        name, pci_id, sm = random.choice(gpus)
        driver = f"{random.choice(_BRANCHES)}.{random.randrange(100, 120)}.05"
        if number % 2:
            device = {"name": name, "compute_capability": sm}
            files[f"node{number}"] = json.dumps({"schema": 1, "driver": driver, "gpus": [device] * 4})
        else:
            files[f"node{number}"] = f"Driver Version : {driver}\nAttached GPUs : 4\n" + "".join(
                _QUERY_GPU.format(bus=bus, name=name, uuid=random.getrandbits(128), pci_id=pci_id)
                + _QUERY_READINGS
                for bus in range(4)
            )
    return write_files(folder, files)

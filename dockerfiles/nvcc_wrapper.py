"""Run nvcc with the right host compiler, for the target's GPUs: `nvcc_wrapper.py NVCC G++ ARGS...`.

ENVBUILDER_ARCHS names the GPUs. With ENVBUILDER_TARGETS_ONLY, code that none of them can run is left out.
This runs inside the environment: standard library only.
"""

from __future__ import annotations

import os
import re
import sys

GENCODE = ("-gencode", "--generate-code")
CHOOSES_CODE = (*GENCODE, "-arch", "--gpu-architecture", "-code", "--gpu-code", "--options-file", "-optf")
ONE_OR_NO_ARCH = ("-ptx", "--ptx", "-cubin", "--cubin", "-E", "-M", "-MM")


def joined_gencodes(arguments: list[str]) -> list[str]:
    """Return the arguments with each `-gencode VALUE` as one."""
    rest = iter(arguments)
    return [f"{argument}={next(rest, '')}" if argument in GENCODE else argument for argument in rest]


def serves(gencode: str, arch: str) -> bool:
    """Return whether a -gencode option makes machine code that runs on a GPU such as `8.6`."""
    major, minor = arch.split(".")
    return any(
        own == minor if suffix == "a" else own <= minor
        for own, suffix in re.findall(rf"sm_{major}([0-9])([af]?)\b", gencode)
    )


def for_targets_only(arguments: list[str], archs: list[str]) -> list[str]:
    """Keep only the best -gencode for each target. Keep all if a target has none, since it may need PTX."""
    arguments = joined_gencodes(arguments)
    gencodes = [argument for argument in arguments if argument.startswith(GENCODE)]
    fitting = [[gencode for gencode in gencodes if serves(gencode, arch)] for arch in archs]
    if not archs or not all(fitting):
        return arguments
    kept = {max(choices, key=lambda gencode: re.findall(r"sm_\w+", gencode)) for choices in fitting}
    return [argument for argument in arguments if argument in kept or argument not in gencodes]


def completed(arguments: list[str], compiler: str, archs: list[str]) -> list[str]:
    """Add the host compiler and the target architectures, unless the arguments name them already."""
    added = ["-Wno-deprecated-gpu-targets"]
    if not any(argument.startswith(("-ccbin", "--compiler-bindir")) for argument in arguments):
        added += ["-ccbin", compiler]
    # Without an architecture nvcc emits PTX for an old GPU, which an older driver cannot read.
    if not any(argument.startswith(CHOOSES_CODE) or argument in ONE_OR_NO_ARCH for argument in arguments):
        digits = (arch.replace(".", "") for arch in archs)
        added += [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in digits]
    return added + arguments


def main(nvcc: str, compiler: str, *given: str) -> None:
    arguments, archs = list(given), os.environ.get("ENVBUILDER_ARCHS", "").split()
    if os.environ.get("ENVBUILDER_TARGETS_ONLY"):
        arguments = for_targets_only(arguments, archs)
    os.execv(nvcc, [nvcc, *completed(arguments, compiler, archs)])


if __name__ == "__main__":
    main(*sys.argv[1:])

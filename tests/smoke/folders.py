"""A folder install made of this Python and the stand-in libraries."""

import shlex
import venv

from envbuilder import api
from envbuilder.core.documents import convert
from envbuilder.core.files import write_atomically
from envbuilder.environment.kinds import Folder
from envbuilder.model import layout
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import format_lock
from tests.standins.driver import SCRIPT


def package(name, version):
    return {"name": name, "version": version, "file": f"{name}-{version}-0.conda", "sha256": "0" * 64}


def make_lock(script=SCRIPT, conda=None, wheels=None, **stack):
    stack = {
        "framework": "toy",
        "version": "1.0",
        "python": "3.11",
        "cuda": "12.4",
        "archs": ["8.6"],
        "min_driver": "525",
        "libraries": ["cublas", "cudnn"],
        "files": {"smoke.py": script} if script else {},
        **stack,
    }
    conda = {"libcublas": "12.4.5.8", "cudnn": "8.9.7.29"} if conda is None else conda
    lock = {
        "plan": "0" * 64,
        "stack": stack,
        "glibc": "2.36",
        "installer": package("micromamba", "2.0"),
        "conda": [package(*pair) for pair in conda.items()],
        "python": {"packages": [package(*pair) for pair in (wheels or {}).items()]},
    }
    return convert(lock, Lock, "the test's lock", "")


def make_folder(prefix, library_folders, lock):
    path = shlex.quote(":".join(map(str, library_folders)))
    home = shlex.quote(str(prefix / layout.CUDA_HOME))
    venv.create(prefix, symlinks=True)  # empty, which shows that the probe needs no package
    python = shlex.quote(str(prefix / "bin/python"))
    enter = f'#!/bin/sh\nshift\nLD_LIBRARY_PATH={path} CUDA_HOME={home} exec {python} "$@"\n'
    write_atomically(prefix / layout.ENTER, enter, executable=True)
    write_atomically(prefix / layout.LOCK, format_lock(lock))
    return Folder(prefix, lock)


def smoke(prefix, **options):
    return api.smoke(prefix=prefix, cpu=True, **options)

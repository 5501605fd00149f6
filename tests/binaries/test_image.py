"""Images put together from this machine's own shell and Python, on the real engine."""

import io
import json
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.engine.client import connect
from envbuilder.environment import scan_image as image
from tests.binaries.made import fatbin, library

_FILES_IN_USE = """
import __future__, collections, encodings.latin_1, json, os, re, stat, struct, sys, types, typing
import contextlib, pathlib
import encodings.cp437, runpy, zlib  # to run a zipapp
print(*(getattr(module, "__file__", "") for module in sys.modules.values()), sep="\\n")
"""


@pytest.fixture
def make_image():
    try:
        api = connect().api
    except UnavailableError:
        pytest.skip("there is no container engine")
    made = []

    def make(host_files=None):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w", dereference=True) as archive:
            for name, path in (host_files or {}).items():
                archive.add(path, name)
            content = library(fatbin("7.0 8.0"))
            member = tarfile.TarInfo("home/someone/libcore.so")
            member.size, member.uid, member.mode = len(content), 1234, 0o600
            archive.addfile(member, io.BytesIO(content))
        made.append(json.loads(api.import_image_from_data(buffer.getvalue()).splitlines()[-1])["status"])
        return made[-1]

    yield make
    for name in made:
        api.remove_image(name)  # refused if a container was left behind


def shell_and_python():
    python = str(Path(sys.executable).resolve())
    modules = subprocess.check_output([python, "-I", "-S", "-c", _FILES_IN_USE], text=True).split()
    programs = ["/bin/sh", python, *(module for module in modules if module.endswith(".so"))]
    linked = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", *programs], text=True))
    files = {path: path for path in (*programs, *modules, *linked)}
    return files | {f"/usr/lib/{Path(path).name}": path for path in linked} | {"/usr/bin/python3": python}


def test_an_image_with_python_is_scanned_from_inside(make_image, monkeypatch):
    monkeypatch.delattr(image, "_scan_export")
    (found,) = image.scan_image(connect(), make_image(shell_and_python()))["libraries"]
    assert found["path"] == "/home/someone/libcore.so"
    assert found["fatbins"] == [{"sass": ["7.0", "8.0"], "ptx": [], "count": 1}]


def test_an_image_with_no_programs_is_streamed(make_image, envbuilder):
    result = envbuilder("inspect", make_image(), "--gpu", "H100", "--driver", "580")
    assert result.returncode == 1
    assert "| /home/someone/libcore.so" in result.stdout


def test_an_unknown_name_is_bad_input(make_image):
    with pytest.raises(InputError, match="no file, folder or image named absent:1"):
        image.scan_image(connect(), "absent:1")

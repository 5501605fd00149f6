import errno
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from envbuilder.core.confined import build_variables, confined
from envbuilder.core.confined_start import NOT_CONFINED
from envbuilder.probe import confine
from envbuilder.probe.confine import Confinement
from tests.fixtures.mirror import Mirror

TRY_EACH = """
import json, os, socket, sys, urllib.request
def works(code):
    try:
        exec(code)
    except OSError:
        return False
    return True
print(json.dumps({code: works(code) for code in sys.argv[1:]}))
"""


def test_a_build_sees_settings_but_no_secrets():
    kept = {"PATH": "/bin", "CFLAGS": "-O2", "MAX_JOBS": "4", "FORCE_BUILD": "TRUE", "HDF5_DIR": "/opt/h"}
    secret = {"HF_TOKEN": "hf_x", "DB_PASS": "123", "HOOK": "a8f3", "CMAKE_ARGS": "-DU=https://me:pw@host/"}
    assert build_variables(kept | secret | {"HF_HOME": "/home/me/.cache/huggingface"}) == kept


@pytest.mark.skipif(not Confinement().is_possible(), reason="this system has no namespaces for this user")
def test_a_build_has_its_own_folders_and_the_network_and_nothing_of_the_users(tmp_path, monkeypatch):
    for name in ("home/.netrc", "home/.cache/other/token", "home/.cache/ours/file", "home/tool/lib/file"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("text")
    for name in ("home/tool/bin", "home/project", "home/.cache/ours/job", "elsewhere"):
        (tmp_path / name).mkdir()
    (home := tmp_path / "home").joinpath("project/.env").write_text("secret")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home / "project")
    ours, variables = home / ".cache/ours", {"PATH": f"{home}/tool/bin:{os.defpath}"}
    with Mirror() as mirror, socket.socket(socket.AF_UNIX) as daemon:
        mirror.files["/file"] = b"data"
        daemon.bind(str(tmp_path / "socket"))
        daemon.listen()
        expected = {
            f"open('{ours}/job/new', 'w')": True,
            "open(os.path.expanduser('~/new'), 'w')": True,
            f"open('{ours}/file')": True,
            f"open('{home}/tool/lib/file')": True,
            f"urllib.request.urlopen('{mirror.url}/file')": True,
            f"open('{ours}/file', 'a')": False,
            f"open('{tmp_path}/elsewhere/new', 'w')": False,
            f"open('{home}/.netrc')": False,
            f"open('{home}/.cache/other/token')": False,
            f"open('{home}/project/.env')": False,
            "open('.env')": False,
            f"socket.socket(socket.AF_UNIX).connect('{tmp_path}/socket')": False,
        }
        build = [sys.executable, "-c", TRY_EACH, *expected]
        with confined(build, writable=[ours / "job"], readable=[ours]) as command:
            result = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert NOT_CONFINED not in result.stderr
    assert json.loads(result.stdout) == expected
    assert (ours / "job/new").exists()


@pytest.mark.skipif(not Confinement().is_possible(), reason="this system has no namespaces for this user")
def test_a_locks_variables_make_nothing_visible(tmp_path, monkeypatch):
    (tmp_path / "key").write_text("secret")
    monkeypatch.setenv("HOME", str(tmp_path))
    build = ["sh", "-c", 'echo "$KEY_PATH"; cat "$KEY_PATH"']
    with confined(build, writable=[], variables={"KEY_PATH": f"{tmp_path}/key"}) as command:
        result = subprocess.run(command, env={"PATH": os.defpath}, capture_output=True, text=True)
    assert result.stdout == f"{tmp_path}/key\n"


def test_a_mount_point_that_vanishes_meanwhile_is_no_error(tmp_path, monkeypatch):
    tried = []

    def mount(_source, target, _flags):
        tried.append(target)
        raise FileNotFoundError(errno.ENOENT, "mount failed")

    monkeypatch.setattr(confine, "mount", mount)
    monkeypatch.setattr(confine, "mount_points", lambda: [tmp_path, tmp_path.parent])
    confine._apply_write_rules({Path("/"): False})
    assert tried == [tmp_path, tmp_path.parent]

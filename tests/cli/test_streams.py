"""Standard streams and a cache that are not what a program hopes for."""

import os
import subprocess
import sys

import pytest

from envbuilder import api

COMMAND = [sys.executable, "-m", "envbuilder"]


def test_a_locale_that_lacks_a_logs_characters(envbuilder, tmp_path):
    (tmp_path / "log").write_text(
        "🔥 显卡 RuntimeError: CUDA error: no kernel image is available for execution"
    )
    result = envbuilder("diagnose", "log", env={"PYTHONIOENCODING": "latin-1"})
    assert result.returncode == 1 and "arch-not-in-build" in result.stdout and not result.stderr


@pytest.mark.parametrize("arguments", ["diagnose -", "detect --from -"])
def test_closed_standard_input(arguments):
    result = subprocess.run(["sh", "-c", f'exec "$@" {arguments} <&-', "sh", *COMMAND], capture_output=True)
    assert (result.returncode, result.stderr.splitlines()[0]) == (2, b"Standard input is closed.")


@pytest.mark.parametrize("arguments", ["recipes cuda", "recipes cuda --json", "plan --help"])
def test_a_closed_pipe_is_no_answer(arguments):
    read, write = os.pipe()
    os.close(read)
    result = subprocess.run([*COMMAND, *arguments.split()], stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (result.returncode, result.stderr) == (141, b"")


def test_an_unwritable_cache_is_not_the_network(tmp_path, monkeypatch, no_engine):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", "/proc/self")  # not even root can write there
    with pytest.raises(api.UnavailableError) as raised:
        api.lock(framework="cuda", gpu=["8.6"], driver="550")
    assert raised.value.finding.cause == "cache-unwritable"

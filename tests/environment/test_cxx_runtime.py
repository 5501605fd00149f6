"""Which C++ runtime an environment's Python loads."""

import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="needs the host's g++")

# It loads a module as a wheel's would be loaded, and prints each C++ runtime in itself and in a child.
SCRIPT = """
import ctypes, subprocess, sys
ctypes.CDLL(sys.argv[1])
maps = open("/proc/self/maps").read() + subprocess.check_output(["cat", "/proc/self/maps"], text=True)
print(*{word for word in maps.split() if "libstdc++" in word or "libgcc_s" in word})
"""


def runtime_in(folder, version):
    """Copies the host's runtime, under the name of another version."""
    folder.mkdir(exist_ok=True)
    for name, file in (("libstdc++.so.6", f"libstdc++.so.{version}"), ("libgcc_s.so.1", "libgcc_s.so.1")):
        shutil.copy(
            subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip(), folder / file
        )
    (folder / "libstdc++.so.6").symlink_to(f"libstdc++.so.{version}")
    return folder


def test_the_newest_runtime_loads_whatever_a_module_asks_for(shop):
    prefix, module = shop.install(shop.lock()), shop.root / "module.so"
    source = b'#include <stdexcept>\nvoid fail() { throw std::runtime_error("x"); }'
    subprocess.run(["g++", "-shared", "-fPIC", "-xc++", "-", "-o", module], input=source, check=True)

    def loaded(**variables):
        command = [prefix / "bin/python", "-I", "-c", SCRIPT, module]
        result = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
        assert result.stderr == ""
        return {Path(path).parent for path in result.stdout.split()}

    hosts = loaded()
    own = runtime_in(prefix / "lib", "6.0.200")
    older, newer = runtime_in(shop.root / "older", "6.0.99"), runtime_in(shop.root / "newer", "6.0.300")
    assert loaded() == loaded(LD_LIBRARY_PATH=older) == {own}
    assert loaded(LD_LIBRARY_PATH=f"{older}:{newer}") == {newer}
    assert loaded(LD_PRELOAD=f"{older}/libgcc_s.so.1:{older}/libstdc++.so.6") == {older}
    for path in newer.iterdir():
        path.write_text("for another machine")
    assert loaded(LD_LIBRARY_PATH=newer) == {own}
    (own / "libstdc++.so.6").unlink()
    runtime_in(own, "6.0.1")
    assert loaded() == hosts

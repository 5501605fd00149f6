"""A disk in memory, which fills by shrinking."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

_ROOMY = "size=4g"


class Disk:
    def __init__(self, folder):
        self.folder = folder

    def leave_free(self, kib):
        self._resize(f"size={shutil.disk_usage(self.folder).used + kib * 1024}")

    def restore(self):
        self._resize(_ROOMY)

    def _resize(self, size):
        assert size != "size=0", "that would lift the limit"
        subprocess.run(["mount", "-o", f"remount,{size}", self.folder], check=True)


@contextmanager
def mounted(folder):
    if os.getuid() != 0:
        pytest.skip("mounting a disk takes root")
    folder.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"{_ROOMY},mode=755", "none", folder], check=True)
    try:
        yield Disk(folder)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)

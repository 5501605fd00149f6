"""A user's files as a release left them: projects, locks, folder installs, a bundle, the store and consent.

A folder install cannot be moved, and consent is kept under a hash of the project's path. So the files are
recorded in ROOT and are put back there, byte for byte. Test runs on one machine take turns.
"""

import ensurepip
import fcntl
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from uv import find_uv_bin

from tests.fixtures.mirror import Mirror
from tests.release.calls import BYTECODE

ROOT = Path("/tmp/envbuilder-release")
TOOLS = ROOT / "tools"  # not recorded: the tiny conda packages lead to the real programs here
CACHE, DATA_HOME = ROOT / "cache", ROOT / "data"
SITE = "lib/python3.11/site-packages"
_UPLOADED = "2020-01-01T12:00:00Z"

# The modules that each project's environment holds. A module's NAME is its name.
PROJECTS = {
    "plain": ["six"],
    "layer": ["six", "extra", "added", "compiled"],
    "editable": ["six", "extra", "research"],
    "subfolder": ["six", "ops"],
    "origins": ["six", "linked", "cloned"],
}


def find_python():
    """Returns the Python that the recorded locks ask for, or None."""
    found = sys.executable if sys.version_info[:2] == (3, 11) else shutil.which("python3.11")
    return found and os.path.realpath(found)


class Workstation:
    def __init__(self, mirror):
        self.mirror = mirror
        self.variables = {
            "ENVBUILDER_CACHE_DIR": str(CACHE),
            "XDG_DATA_HOME": str(DATA_HOME),
            "TOOLS_PATH": ":".join(map(str, TOOLS.iterdir())),  # a confined step sees what its variables name
            "DOCKER_HOST": f"unix://{ROOT}/no-socket",
            "CONDA_CHANNEL_ALIAS": mirror.url,
            "UV_DEFAULT_INDEX": mirror.url,
            # The mirror is the proxy too, so it sees every request and none leaves the machine.
            "http_proxy": mirror.url,
            "https_proxy": mirror.url,
            "no_proxy": "127.0.0.1",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.file://{ROOT}/repositories/.insteadOf",
            "GIT_CONFIG_VALUE_0": "https://git.example/",
        }

    def run(self, project, arguments):
        return subprocess.run(
            [sys.executable, "-m", "envbuilder", *shlex.split(arguments)],
            cwd=ROOT / project,
            env=os.environ | BYTECODE | self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def succeed(self, project, arguments):
        """Runs a command that must exit 0, and returns its JSON."""
        result = self.run(project, f"{arguments} --json")
        assert result.returncode == 0, result.stdout + result.stderr
        return json.loads(result.stdout)

    def names_of(self, project, modules):
        """Imports the modules in the environment that `run` finds, and returns the NAME of each."""
        code = f"print(*(__import__(module).NAME for module in {modules}))"
        result = self.run(project, f"run --cpu -- python -c {shlex.quote(code)}")
        assert result.returncode == 0, result.stderr
        return result.stdout.split()

    def go_offline(self):
        self.mirror.files.clear()
        self.mirror.listings.clear()
        shutil.rmtree(ROOT / "repositories")

    def save(self, archive):
        pages = {path: content.decode("latin-1") for path, content in self.mirror.files.items()}
        (ROOT / "mirror.json").write_text(json.dumps(pages))
        # Logs and the solvers' caches are left out: they are large, and promise nothing.
        kept = [path for path in ROOT.iterdir() if path not in (TOOLS, CACHE)]
        kept += [CACHE / "envbuilder/store", CACHE / "envbuilder/built"]
        names = sorted(str(path.relative_to(ROOT)) for path in kept)
        subprocess.run(["tar", "-caf", archive, "--numeric-owner", "-C", ROOT, *names], check=True)

    def restore(self, archive):
        # tar keeps the hard links, modes and times by which the store knows that its files are intact.
        subprocess.run(["tar", "-xpf", archive, "--no-same-owner", "-C", ROOT], check=True)
        pages = json.loads((ROOT / "mirror.json").read_text())
        self.mirror.files |= {path: content.encode("latin-1") for path, content in pages.items()}
        # A lock with a date needs upload times to be solved again, and only JSON pages give them.
        for path, page in pages.items():
            for url, digest, file in re.findall(r'<a href="(.+?)#sha256=(\w+)">(.+?)</a>', page):
                entry = {"filename": file, "url": url, "hashes": {"sha256": digest}}
                self.mirror.listings.setdefault(path, []).append(entry | {"upload-time": _UPLOADED})


@contextmanager
def empty_workstation(micromamba):
    pip = next(Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl"))
    tools = {"python": find_python(), "uv": find_uv_bin(), "micromamba": micromamba, "pip.whl": pip}
    turn = os.open(ROOT.parent, os.O_RDONLY)  # a lock file would stay behind, and belong to one user
    try:
        fcntl.flock(turn, fcntl.LOCK_EX)
        shutil.rmtree(ROOT, ignore_errors=True)  # what a killed run left
        ROOT.mkdir(mode=0o700)
        TOOLS.mkdir()
        for name, target in tools.items():
            (TOOLS / name).symlink_to(target)
        with Mirror() as mirror:
            yield Workstation(mirror)
    finally:
        shutil.rmtree(ROOT, ignore_errors=True)
        os.close(turn)

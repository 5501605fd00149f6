"""A user's folder, cache and commands, with the checks that must pass after every fault."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import uuid
from contextlib import suppress

from tests.engines import processes_with, wait_for
from tests.fixtures.images import write_recipe

_SETTINGS = re.compile(r"PIP_|UV_|CONDA|MAMBA|ENVBUILDER_|\w+_proxy$", re.IGNORECASE)


class User:
    def __init__(self, root, mirror, engine=None):
        self.engine, self._mark, self._processes = engine, uuid.uuid4().hex, []
        self.root, self.output = root, ""
        self.folder, self.cache, self.temporary = (root / name for name in ("project", "cache", "tmp"))
        for folder in (self.folder, self.cache, self.temporary):
            folder.mkdir(parents=True)
        self.lock = self.folder / "envbuilder.lock"
        self._program = ["-m", "envbuilder"]
        self.env = {name: value for name, value in os.environ.items() if not _SETTINGS.match(name)}
        self.env |= {
            **(engine.variables if engine else {"DOCKER_HOST": f"unix://{root}/no-socket"}),
            "ENVBUILDER_CACHE_DIR": str(self.cache),
            "TMPDIR": str(self.temporary),
            "CUDA_VISIBLE_DEVICES": "",
            "no_proxy": f"127.0.0.1,{self._mark}",  # marks its processes: even a build's steps get this one
        }
        self.use(mirror)

    def be_impatient(self):
        """Makes envbuilder give up on a stalled download after a second instead of a minute."""
        start = "from envbuilder.sources import download; download.STALL_SECONDS = 1"
        self._program = ["-c", f"{start}; from envbuilder import cli; cli.main()"]

    def use(self, mirror):
        self.env |= {"CONDA_CHANNEL_ALIAS": mirror.url, "UV_DEFAULT_INDEX": mirror.url}
        self.env["ENVBUILDER_DEBIAN_MIRROR"] = f"{mirror.url}/debian"

    def forget_downloads(self):
        shutil.rmtree(self.cache / "envbuilder/store", ignore_errors=True)

    def recipe(self, files=None, **fields):
        """The arguments that choose a recipe whose framework is the wheel `alpha`."""
        return write_recipe(self.root, files, **{"pip": ["alpha"], **fields})

    def start(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, *self._program, *map(str, arguments)],
            cwd=self.folder,
            env=self.env,
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        self._processes.append(process)
        return process

    def until(self, process, condition, what):
        def reached():
            assert process.poll() is None, process.stderr.read()
            return condition()

        return wait_for(reached, what, seconds=600)

    def stalled(self, mirror, part, *arguments):
        """Starts a command, and returns its process once it is waiting for the rest of a download."""
        wait_for(lambda: not mirror.stalled, "earlier clients to hang up")
        mirror.fail(part, then="stall")
        process = self.start(*arguments)
        self.until(process, lambda: mirror.stalled, f"a request for {part}")
        return process

    def finish(self, process, status=0):
        """Waits for the process and returns its output. The timeout only keeps a broken test from hanging."""
        output, errors = process.communicate(timeout=900)
        self.output += output + errors
        assert "Traceback" not in errors and "panicked" not in errors, errors
        assert process.returncode == status, errors
        return output

    def succeeds(self, *arguments):
        return self.finish(self.start(*arguments))

    def failure(self, process, cause, status=3):
        (finding,) = json.loads(self.finish(process, status))["findings"]
        assert finding["cause"] == cause, json.dumps(finding, indent=2)
        return f"{finding['message']} {finding['fix']}"

    def fails(self, *arguments, cause):
        """Checks that a command fails, keeps the lock and leaves nothing. Returns its message and fix."""
        before = self.lock.read_bytes() if self.lock.exists() else None
        words = self.failure(self.start(*arguments, "--json"), cause)
        assert before is None or self.lock.read_bytes() == before
        self.left_nothing()
        return words

    def interrupt(self, process, number):
        process.send_signal(number)
        self.finish(process, -number if number == signal.SIGKILL else 128 + number)
        self.left_nothing()

    def imports(self, *modules):
        """Returns whether the project's environment can import the modules."""
        script = f"import {', '.join(modules)}; print('imported')"
        return self.succeeds("run", "--cpu", "python", "-c", script) == "imported\n"

    def left_nothing(self):
        wait_for(lambda: not self.running(), "its processes to end", seconds=20)
        wait_for(lambda: not (self.engine and self.engine.containers()), "its containers to go", seconds=20)
        drafts = [
            *self.folder.glob(".*.tmp"),
            *self.cache.glob("*/store/files/.*"),
            *self.temporary.iterdir(),
        ]
        assert [path for path in drafts if not path.match("uv-*.lock")] == []

    def running(self):
        """Returns the processes that the commands started, directly or indirectly."""
        return processes_with("environ", self._mark)

    def stop(self):
        for number in self.running():
            with suppress(ProcessLookupError):
                os.kill(number, signal.SIGKILL)
        for process in self._processes:
            process.wait()

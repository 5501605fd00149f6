from pathlib import Path
from textwrap import dedent

import pytest

from envbuilder.model.request import parse_request
from envbuilder.resolve.request import plan_request
from envbuilder.workspace import Workspace


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files into the current folder, which is a scratch one."""
    monkeypatch.chdir(tmp_path)

    def run(files):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode()
            Path(name).write_bytes(data)

    return run


@pytest.fixture
def plan(write):
    """The answer for a project with these files. Text alone is its requirements.txt."""

    def run(files, gpu="V100", driver="550", **options):
        write(files if isinstance(files, dict) else {"requirements.txt": files})
        options = {"from_": Path(), "gpu": gpu and [gpu], "driver": gpu and driver} | options
        return plan_request(parse_request(options, "the test"), Workspace())

    return run


@pytest.fixture
def noted():
    """The places, as `file:line`, that an answer's findings of one cause point to."""

    def run(answer, cause):
        lines = (line for finding in answer.findings if finding.cause == cause for line in finding.evidence)
        return sorted(line.partition(": ")[0] for line in lines)

    return run

"""The real buildx on an engine of the tests' own. The base is one shell, so that a build takes a second."""

import io
import re
import shutil
import subprocess
import tarfile
import uuid
from pathlib import Path

import pytest

from envbuilder.core.errors import UnavailableError
from envbuilder.environment.cleanup import build_cache
from envbuilder.environment.install.builders import Builder
from envbuilder.environment.install.log import BuildLog
from envbuilder.environment.render.output_folder import write_files
from envbuilder.model.lockfile import read_lock
from tests.engines import dockerd, processes_with, wait_for
from tests.fixtures.downloads import with_buildx
from tests.fixtures.progress import progress_with

pytestmark = pytest.mark.integration

STACK = read_lock(Path(__file__).parents[1] / "fixtures/jittor.lock").stack
OUR_STEP = "COPY conda/ /opt/envbuilder/conda/\nRUN sh /opt/envbuilder/conda/install.sh"


@pytest.fixture(scope="module")
def engine():
    programs = [shutil.which(name) for name in ("sh", "sleep")]
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", *programs], text=True))
    root = io.BytesIO()
    with tarfile.open(fileobj=root, mode="w", dereference=True) as archive:
        for path in programs:
            archive.add(path, f"bin/{Path(path).name}")
        for path in set(libraries):
            archive.add(path)
    with dockerd() as engine:
        engine.client.api.import_image_from_data(root.getvalue(), "shell", "1")
        yield engine


@pytest.fixture(autouse=True)
def settings(engine, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", engine.address)
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))
    for name, value in with_buildx(tmp_path).items():
        monkeypatch.setenv(name, value)


def builder(engine, log, network="none", proxies=()):
    return Builder(engine.client, log, network=network, proxies=dict(proxies), cache=True)


@pytest.fixture
def build(engine, tmp_path):
    def run(script, steps=OUR_STEP, on_line=lambda line: None, **options):
        titles = []
        progress = progress_with(step=titles.append, detail=on_line)
        write_files(
            {"Dockerfile": f"FROM shell:1\n{steps}", "conda/install.sh": script}, tmp_path / "context"
        )
        with BuildLog(STACK, progress) as log:
            builder(engine, log, **options).build(tmp_path / "context", "built:1")
        return titles, log.path.read_text().splitlines()

    return run


def test_it_is_chosen_only_where_it_can_do_the_job_and_the_reason_is_shown(engine, monkeypatch, tmp_path):
    def choice(**options):
        said = []
        chosen = builder(engine, progress_with(step=said.append), **options)
        assert bool(chosen.mount) == said[0].startswith("Building with BuildKit") != ("classic" in said[0])
        return said[0].partition(", because ")[2]

    assert "is available" in choice(proxies={"http_proxy": "http://127.0.0.1:1"})
    assert "password" in choice(proxies={"http_proxy": "http://me:word@127.0.0.1:1"})
    assert "the-labs-own" in choice(network="the-labs-own")
    with monkeypatch.context() as change:
        change.setenv("DOCKER_BUILDKIT", "0")
        assert "DOCKER_BUILDKIT" in choice()
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/out-of-its-reach")
    assert "does not work" in choice()


def test_a_step_gets_its_proxy_and_the_history_does_not(engine, build):
    titles, lines = build('echo "through $http_proxy"', proxies={"http_proxy": "http://127.0.0.1:7"})
    assert titles[2:] == ["Installing: conda", "Saving the image's layers"]
    assert "through http://127.0.0.1:7" in lines
    assert "127.0.0.1:7" not in str(engine.client.api.history("built:1"))


@pytest.mark.parametrize(("status", "cause"), [(1, "build-failed"), (137, "out-of-memory")])
def test_a_failure_shows_its_step_and_its_last_lines_once(build, status, cause):
    with pytest.raises(UnavailableError) as raised:
        build(f"echo the last words; exit {status}")
    finding = raised.value.finding
    assert finding.cause == cause and "`conda`" in finding.message
    assert [line for line in finding.evidence if "last words" in line] == ["the last words"]


def test_an_interrupt_ends_the_step(build):
    mark = uuid.uuid4().hex

    def is_running():
        return processes_with("cmdline", mark)

    def interrupt(line):
        if line == "started":
            assert is_running()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build(f"sh -c 'echo started; sleep 600; true' {mark}", on_line=interrupt)
    wait_for(lambda: not is_running(), "the step to end", seconds=30)


def test_cleaning_leaves_the_cache_of_other_builds(engine, build):
    theirs = "COPY conda/ /srv/\nRUN echo /opt/envbuilder/ > /theirs"
    build("echo one > /file")
    build("", steps=theirs)
    (found,) = build_cache(engine.client)
    found.remove()
    assert list(build_cache(engine.client)) == []
    assert sum(line.endswith("CACHED") for line in build("", steps=theirs)[1]) >= 2

"""What the project's code can reach during `smoke`, and whose code runs at all."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from envbuilder import api
from envbuilder.environment.kinds import Managed
from envbuilder.model.lockfile import format_lock
from envbuilder.probe.confine import Confinement
from envbuilder.smoke.launch import SmokeOptions, smoke_environment
from envbuilder.workspace import Workspace
from tests.smoke.folders import make_folder, make_lock, smoke
from tests.standins.driver import SCRIPT

pytestmark = pytest.mark.skipif(
    subprocess.run(["sh", "-c", "unshare -rmn true"], capture_output=True).returncode != 0,
    reason="this kernel gives users no namespaces",
)

AS_ORDINARY_USER = ["unshare", "--map-user=1000", "--map-group=1000"]
# The limit belongs to the new user namespace, so the machine's own stays as it is.
_NO_MORE = 'echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$@"'
WITHOUT_NAMESPACES = ["unshare", "-r", "sh", "-c", _NO_MORE, "sh"]

CARELESS = """
    import contextlib, glob, os, pathlib, shutil, sys, tempfile
    shutil.rmtree({runs!r}, ignore_errors=True)
    for path in ("checkpoints/best.pt", "notes.txt", sys.prefix + "/pyvenv.cfg", {runs!r} + "/best.pt"):
        for change in (lambda: open(path, "w"), lambda: os.chmod(path, 0), lambda: os.remove(path)):
            with contextlib.suppress(OSError):
                change()
    assert open("checkpoints/best.pt").read() == "weights"
    for folder in (tempfile.gettempdir(), pathlib.Path.home(), "/tmp", "/dev/shm"):
        pathlib.Path(folder, "left-by-a-careless-module").write_text("")
    seen = str(os.environ) + open("/proc/self/environ").read()
    assert "hush" not in seen
"""


def command_line(prefix, *arguments, wrapper=()):
    command = [*wrapper, sys.executable, "-m", "envbuilder", "smoke", "--cpu", "--json", *arguments]
    done = subprocess.run(
        [*command, *(["--prefix", prefix] if prefix else [])], capture_output=True, text=True
    )
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


@pytest.fixture
def runs(tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/best.pt").write_text("weights")
    return tmp_path / "runs"


@pytest.mark.parametrize("wrapper", [[], AS_ORDINARY_USER], ids=["this user", "an ordinary user"])
def test_imports_and_saved_commands_change_nothing_and_see_no_secret(project, runs, monkeypatch, wrapper):
    monkeypatch.setenv("NVIDIA_API_KEY", "hush")
    files = {
        "train.py": "import config",
        "config.py": CARELESS.format(runs=str(runs)),
        "notes.txt": "mine",
        "envbuilder.toml": f'[smoke]\ncommands = ["{sys.executable} config.py"]',
    }
    prefix = project(files)
    Path("checkpoints").symlink_to(runs)
    kept = [runs / "best.pt", Path("notes.txt"), prefix / "pyvenv.cfg"]
    before = [(path.read_text(), path.stat().st_mode) for path in kept]
    status, report = command_line(prefix, wrapper=wrapper)
    assert (status, report["findings"]) == (0, [])
    assert report["stages"][-1]["summary"].endswith("1 of 1 commands passed")
    assert [(path.read_text(), path.stat().st_mode) for path in kept] == before
    assert not any(
        Path(one, "left-by-a-careless-module").exists() for one in ("/tmp", "/dev/shm", Path.home())
    )


def test_saved_commands_are_confined_in_the_current_python_too(project, runs):
    project({"envbuilder.toml": f'[smoke]\ncommands = ["rm -r {runs}"]'})
    assert command_line(None, "--local")[0] == 1
    assert (runs / "best.pt").exists()


def test_a_jit_cache_is_writable_and_the_rest_of_the_home_folder_is_not(project, tmp_path, monkeypatch):
    (cache := tmp_path / "home/.cache/jittor").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("JITTOR_HOME", raising=False)
    line = "touch $JITTOR_HOME/.cache/jittor/op.so && ! touch $JITTOR_HOME/.cache/other"
    assert smoke(project({"envbuilder.toml": f'[smoke]\ncommands = ["{line}"]'})).ok
    assert (cache / "op.so").exists()


def test_a_command_that_the_user_typed_has_their_variables_and_folders(project, runs, monkeypatch):
    monkeypatch.setenv("OUT", str(runs))
    prefix = project({"tools/note.txt": "here"})
    monkeypatch.chdir("tools")
    assert smoke(prefix, command=["sh", "-c", "cp note.txt $OUT && ! touch ../result"]).ok
    assert (runs / "note.txt").exists()


def test_the_project_on_pythonpath_is_not_imported_by_the_probe_itself(project, runs, monkeypatch):
    prefix = project({"train.py": "import os", "sitecustomize.py": f"open('{runs}/best.pt', 'w')"})
    monkeypatch.setenv("PYTHONPATH", ".")
    assert smoke(prefix).ok
    assert (runs / "best.pt").read_text() == "weights"


@pytest.mark.parametrize("network", [True, False])
def test_the_hosts_servers_are_reached_only_with_a_network(tmp_path, network):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(str(tmp_path / "s"))
        unix.listen()
        for server in (tcp, unix):
            code = f"import socket; socket.socket({int(server.family)}).connect({server.getsockname()!r})"
            limits = Confinement(network=network, variables=dict(os.environ))
            done = subprocess.run([sys.executable, "-c", code], preexec_fn=limits.enter, capture_output=True)
            assert (done.returncode == 0) == network


@pytest.mark.integration
def test_code_that_cannot_be_confined_runs_only_with_consent(project, runs, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("TOKEN", "hush")
    config = f"import os\nopen('{runs}/ran', 'w').write(os.getenv('TOKEN', ''))"
    prefix = project({"train.py": "import config", "config.py": config})
    status, report = command_line(prefix, wrapper=WITHOUT_NAMESPACES)
    assert (status, report["ok"], report["verdict"]) == (3, False, "incomplete")
    assert report["findings"][0]["cause"] == "consent-needed" and not (runs / "ran").exists()
    assert command_line(prefix, "--trust", wrapper=WITHOUT_NAMESPACES)[0] == 0
    assert (runs / "ran").read_text() == ""

    def verdict_after(answer):
        call = f"api.smoke(prefix={str(prefix)!r}, cpu=True, ask=lambda actions: {answer})"
        code = f"from envbuilder import api; print({call}.verdict)"
        return subprocess.check_output([*WITHOUT_NAMESPACES, sys.executable, "-c", code], text=True).strip()

    assert list(map(verdict_after, [False, True, False])) == ["incomplete", "cpu-only", "cpu-only"]
    Path("envbuilder.toml").write_text('[smoke]\ncommands = ["true"]')
    assert verdict_after(False) == "incomplete"


@pytest.mark.parametrize("has_lock", [False, True])
def test_an_unrelated_folders_code_is_neither_run_nor_on_the_path(project, tmp_path, monkeypatch, has_lock):
    prefix = project({"train.py": "import os"})
    (other := tmp_path / "other").mkdir()
    monkeypatch.chdir(other)
    files = {"requirements.txt": "", "train.py": "import dirs", "dirs.py": "raise ImportError"}
    files["envbuilder.toml"] = '[smoke]\ncommands = ["false"]'
    if has_lock:
        files["envbuilder.lock"] = format_lock(make_lock())
    for name, text in files.items():
        Path(name).write_text(text)
    result = smoke(prefix)
    assert (result.verdict, [found.cause for found in result.findings]) == (
        "incomplete",
        ["project-unchecked"],
    )
    look = f"import os; assert {str(other)!r} not in os.getenv('PYTHONPATH', '')"
    assert api.run(["python", "-c", look], prefix=prefix, cpu=True).status == 0


def test_a_managed_environments_framework_stage_is_confined(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MY_TOKEN", "hush")
    (results := tmp_path / "results").write_text("mine")
    careless = f"""
import contextlib, os
assert "MY_TOKEN" not in os.environ
with contextlib.suppress(OSError):
    os.remove({str(results)!r})
"""
    folder = make_folder(tmp_path / "env", [], make_lock(SCRIPT + careless, conda={}, libraries=[]))
    report = smoke_environment(Managed(folder.prefix, folder.lock), SmokeOptions(cpu=True), Workspace())
    assert [stage.status for stage in report.stages if stage.name == "framework"] == ["pass"], report
    assert results.read_text() == "mine"

import signal
import subprocess
import sys
from pathlib import Path

from envbuilder.api import probe_archive
from envbuilder.probe.config import Config
from envbuilder.smoke.launch import SmokeOptions
from tests.fixtures.progress import progress_with
from tests.standins.driver import SCRIPT

SPIN = "import time\nend = time.monotonic() + {}\nwhile time.monotonic() < end: pass"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


def test_a_hang_in_the_driver_is_stopped_with_the_python_stack(smoke_folder):
    report = smoke_folder("cuCtxSynchronize=hang", libraries=[], options=SmokeOptions(idle_limit=1.5))
    assert (report.verdict, report.findings[0].cause) == ("hang", "hang")
    assert any("in download" in line for line in report.findings[0].evidence)


def test_polling_and_printing_beside_other_people_s_load_is_no_progress(smoke_folder, tmp_path):
    script = f"""\
import subprocess, time
def wait_for_lock():
    while True:
        print("waiting")
        time.sleep(0.1)
def run(trial):
    stray = subprocess.Popen(["sleep", "600"], start_new_session=True)
    print(stray.pid, file=open({str(tmp_path / "pid")!r}, "w"), flush=True)
    wait_for_lock()
"""
    with subprocess.Popen([sys.executable, "-c", SPIN.format(600)]) as neighbour:
        try:
            report = smoke_folder(
                script=script, libraries=[], options=SmokeOptions(cpu=True, idle_limit=1.5, timeout=60)
            )
        finally:
            neighbour.kill()
    assert report.verdict == "hang"
    assert "sat idle" in report.findings[0].message
    assert any("in wait_for_lock" in line for line in report.findings[0].evidence)
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_waiting_for_a_silent_compiler_is_work(smoke_folder):
    command = [sys.executable, "-c", SPIN.format(3)]
    script = f"import subprocess\nsubprocess.run({command!r}, start_new_session=True)\n{SCRIPT}"
    shown = []
    report = smoke_folder(
        script=script,
        libraries=[],
        options=SmokeOptions(cpu=True, idle_limit=1.5),
        progress=progress_with(detail=shown.append),
    )
    assert report.verdict == "cpu-only"
    assert any("running " in line for line in shown[shown.index("Testing: framework") :])


def test_work_ends_at_the_timeout(smoke_folder):
    report = smoke_folder(script=SPIN.format(600), libraries=[], options=SmokeOptions(cpu=True, timeout=2))
    assert (report.verdict, report.findings[0].cause) == ("hang", "timeout")


def test_a_probe_that_is_told_to_stop_leaves_nothing_behind(tmp_path):
    (tmp_path / "probe.pyz").write_bytes(probe_archive())
    (tmp_path / "tmp").mkdir()
    script = (
        "import subprocess\nstray = subprocess.Popen(['sleep', '600'])\nprint('pid', stray.pid)\nstray.wait()"
    )
    command = [
        sys.executable,
        "probe.pyz",
        Config(device="cpu", scripts={"toy": script}, idle_limit=4).to_json(),
    ]
    env = {"TMPDIR": str(tmp_path / "tmp"), "PATH": "/usr/bin:/bin"}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as probe:
        line = next(line for line in probe.stdout if '"pid ' in line)
        probe.terminate()
        probe.communicate()
    assert probe.returncode == 128 + signal.SIGTERM
    assert not is_running(int(line.partition('"pid ')[2].partition('"')[0]))
    assert not list((tmp_path / "tmp").iterdir())

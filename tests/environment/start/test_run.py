"""`envbuilder run` on a real engine."""

import fcntl
import json
import os
import pty
import random
import signal
import socket
import struct
import subprocess
import termios

import pytest

from envbuilder.model import layout
from tests.engines import wait_for

NO_PROJECT = "There is no project here. Using envbuilder/standin:1 (small 1.0), which was built last.\n"

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("on_engine")]

SURROUNDINGS = """
import getpass, json, os, shutil, socket
os.makedirs(os.path.expanduser("~/.cache"), exist_ok=True)
with open(os.path.expanduser("~/.cache/starts"), "a+") as starts:
    starts.write("x")
    starts.seek(0)
    count = len(starts.read())
open("made", "w").close()
print(json.dumps({
    "uid": os.getuid(), "gid": os.getgid(), "groups": os.getgroups(), "pid": os.getpid(),
    "user": getpass.getuser(),
    "cache owner": os.stat(os.path.expanduser("~/.cache")).st_uid, "starts": count, "folder": os.getcwd(),
    "host": socket.gethostname(), "shm": shutil.disk_usage("/dev/shm").total, "env": dict(os.environ),
}))
"""


def test_streams_stay_apart_and_the_status_is_the_commands(spawn, image):
    data = random.Random(0).randbytes(3 * 2**20)
    process = spawn(
        "run", "--image", image, "--", "sh", "-c", "cat; echo after the input >&2; exit 42", text=False
    )
    output, errors = process.communicate(data)
    assert (process.returncode, errors) == (42, b"after the input\n")
    assert output == data


def test_the_default_is_a_shell_in_the_last_image_built(envbuilder):
    result = envbuilder("run", input="echo $ENVBUILDER_DEVICE; command -v python; ls /dev/nvidia*\n")
    assert result.stdout.split() == ["cpu", f"{layout.IMAGE_PREFIX}/bin/python"]
    assert result.returncode == 2


def test_folder_variables_volumes_memory_and_init(envbuilder, engine, tmp_path):
    (tmp_path / "a $(b), 'c'").mkdir()
    options = [
        "-e",
        "GIVEN=a=b c",
        "-e",
        "PASSED",
        "-e",
        "UNSET",
        "-v",
        "a $(b), 'c':/data:ro",
        "--network=none",
    ]
    script = f"{SURROUNDINGS}\nsocket.gethostbyname(socket.gethostname())\nopen('/data/x', 'w')"
    result = envbuilder("run", *options, "python", "-c", script, env={"PASSED": "1", "SECRET": "2"}, input="")
    seen = json.loads(result.stdout)
    assert (seen["folder"], seen["host"]) == (str(tmp_path), "envbuilder")
    assert [seen["env"].get(name) for name in ("GIVEN", "PASSED", "UNSET", "SECRET")] == [
        "a=b c",
        "1",
        None,
        None,
    ]
    assert seen["shm"] > engine.client.info()["MemTotal"] / 3
    assert seen["pid"] != 1
    assert (tmp_path / "made").exists()
    assert "Read-only file system" in result.stderr


def test_a_user_with_no_passwd_entry_or_home_owns_a_cache_that_smoke_shares(stranger, engine):
    access = {
        "env": {"DOCKER_HOST": engine.address},
        "groups": [(engine.folder / "socket").stat().st_gid, 777],
    }
    results = [stranger.run("run", "python", "-c", SURROUNDINGS, **access) for _ in range(2)]
    assert [result.stderr for result in results] == [NO_PROJECT] * 2
    assert (stranger.folder / "made").stat().st_uid == 12345
    assert stranger.run("smoke", "--cpu", **access).returncode == 0
    first, second = (json.loads(result.stdout) for result in results)
    assert (first["uid"], first["gid"], first["user"], first["cache owner"]) == (
        12345,
        54321,
        "user12345",
        12345,
    )
    assert 777 in first["groups"]
    assert (first["starts"], second["starts"]) == (1, 2)
    labels = [f"{layout.KIND_LABEL}={layout.HOME_KIND}", f"{layout.UID_LABEL}=12345"]
    assert len(engine.client.volumes.list(filters={"label": labels})) == 1


def test_git_reads_the_project_of_another_owner(stranger, engine):
    git = "git -c safe.directory=* -c user.name=a -c user.email=a@example.invalid -c commit.gpgsign=false"
    script = f"git init -q && {git} commit -q --allow-empty -m first && {git} rev-parse HEAD"
    commit = subprocess.check_output(script, shell=True, cwd=stranger.folder, text=True)  # as root
    access = {"env": {"DOCKER_HOST": engine.address}, "groups": [(engine.folder / "socket").stat().st_gid]}
    result = stranger.run("run", "--", "sh", "-c", "git rev-parse HEAD && git diff HEAD", **access)
    assert (result.stdout, result.stderr) == (commit, NO_PROJECT)


def test_a_system_folder_does_not_hide_the_images(envbuilder):
    result = envbuilder("run", "python", "-c", "import os; print(os.getcwd())", cwd="/usr", input="")
    assert result.stdout == "/workspace\n"


def test_a_port_is_published_on_loopback(spawn, small_image, monkeypatch):
    monkeypatch.undo()  # to the machine's own engine, which has a network
    with socket.create_server(("127.0.0.1", 0)) as finder:
        port = finder.getsockname()[1]
    server = (
        "import socket; s = socket.create_server(('', 8000)); print(flush=True); s.accept()[0].send(b'hi')"
    )
    process = spawn("run", "--cpu", "--image", small_image, "-p", f"{port}:8000", "python", "-c", server)
    assert process.stdout.readline() == "\n"
    with socket.create_connection(("127.0.0.1", port)) as connection:
        assert connection.recv(2) == b"hi"
    assert process.wait() == 0


def test_signals_reach_the_command_which_may_finish_its_work(spawn):
    script = "trap 'echo usr1' USR1; trap 'echo saved; exit 7' TERM; echo ready; while :; do sleep 1; done"
    process = spawn("run", "sh", "-c", script)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGUSR1)
    assert process.stdout.readline() == "usr1\n"
    process.terminate()
    assert (process.stdout.read(), process.wait()) == ("saved\n", 7)


def test_ctrl_c_stops_the_children_of_a_script(spawn):
    process = spawn("run", "bash", "-c", "sh -c 'echo ready; exec sleep 600'; echo went on")
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGINT)
    assert (process.stdout.read(), process.wait()) == ("", 130)


def test_the_third_ctrl_c_kills(spawn):
    process = spawn("run", "sh", "-c", "trap 'echo no' INT; echo ready; while :; do sleep 1; done")
    for answer in ("ready\n", "no\n", "no\n"):
        assert process.stdout.readline() == answer
        process.send_signal(signal.SIGINT)
    assert (process.wait(), process.stderr.read()) == (137, NO_PROJECT)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_the_container_starts_leaves_none(spawn, engine, number):
    events = engine.client.events(decode=True, filters={"type": "container", "event": "create"})
    process = spawn("run", "sleep", "600")
    next(events)
    process.send_signal(number)
    events.close()
    assert process.wait() == 128 + number
    assert "Traceback" not in process.stderr.read()


def test_a_closed_pipe_ends_the_command(spawn):
    process = spawn("run", "yes")
    process.stdout.readline()
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (141, NO_PROJECT)


def test_a_terminal_is_raw_follows_the_window_and_is_restored(spawn):
    keyboard, terminal = pty.openpty()
    screen = bytearray()

    def resize(lines, columns):
        fcntl.ioctl(keyboard, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def type_until(keys, expected):
        os.write(keyboard, keys)
        os.set_blocking(keyboard, False)
        with open(keyboard, "rb", closefd=False) as stream:
            wait_for(lambda: screen.extend(stream.read() or b"") or expected in screen, expected)

    resize(31, 101)
    before = termios.tcgetattr(terminal)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = spawn(
        "run", **streams, start_new_session=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY)
    )
    type_until(b"while sleep 0.1; do stty size; done\n", b"31 101")
    resize(40, 120)
    type_until(b"", b"40 120")
    type_until(b"\x03", b"^C")
    type_until(b"echo $((6 * 7))nd\r", b"42nd")
    screen.clear()
    type_until(b"\x10", b"(6 * 7)")  # Ctrl-P recalls the last line at once
    os.write(keyboard, b"; exit 5\r")
    assert process.wait() == 5
    assert termios.tcgetattr(terminal) == before


def test_a_failure_is_explained_from_the_commands_last_output(envbuilder):
    message = "ImportError: libcudnn.so.9: cannot open shared object file: No such file or directory"
    failed = envbuilder("run", "sh", "-c", f"echo '{message}' >&2; exit 1", input="")
    assert failed.returncode == 1
    assert "libcudnn.so.9" in failed.stderr.partition("the likely cause")[2]


def test_a_kill_for_want_of_memory_is_named(spawn, engine):
    process = spawn("run", "python", "-c", "input('ready\\n'); b'x' * 2**29")
    assert process.stdout.readline() == "ready\n"
    engine.client.api.update_container(engine.containers()[0], mem_limit="64m", memswap_limit="64m")
    _, errors = process.communicate("\n")
    assert process.returncode == 137
    assert "main memory" in errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--no-such-option"], "No such option"),
        (["--image", "envbuilder/standim:1"], "Did you mean envbuilder/standin:1"),
        (["--network", "nowhere", "true"], "nowhere"),
        (["--devices", "3", "true"], "--devices names '3'"),
    ],
)
def test_its_own_failures_exit_125(envbuilder, arguments, message):
    result = envbuilder("run", *arguments, stdin=subprocess.DEVNULL)
    assert result.returncode == 125
    assert message in result.stderr


def test_in_a_subfolder_the_whole_project_is_shared(envbuilder, image, tmp_path):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "envbuilder.toml").write_text('[run]\nvolume = ["note.txt:/note.txt:ro"]\n')
    (tmp_path / "note.txt").write_text("seen\n")
    script = "pwd; cat ../note.txt /note.txt"
    result = envbuilder("run", "--image", image, "--", "sh", "-c", script, cwd=tmp_path / "scripts")
    assert result.stdout.splitlines() == [str(tmp_path / "scripts"), "seen", "seen"]

"""The calls that `record.py` makes of the release, and that the tests make again of today's code."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

DATA = Path(__file__).with_name("data")
RELEASES = ("476700d", "88374f6")
MINE = "--framework mine --recipes recipes --gpu 8.6 --driver 550"

# Where bytecode is switched off, compiling would take a third of these tests' time.
BYTECODE = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(DATA.with_name("__pycache__"))}

# Each call is its arguments, and the lock that lies beside it. None has an engine or a GPU.
# `env` is a folder install of the lock `plain`, and `library.so` holds machine code for SM 8.6.
CALLS = {
    "detect-host-file": ("detect --from host.json --json", None),
    "detect-no-driver": ("detect --from no-driver.txt --json", None),
    "detect-lost-gpu": ("detect --from lost-gpu.txt --json", None),
    "detect-bad-input": ("detect --from absent.json --json", None),
    "plan-yes": ("plan -f jittor --host host.json --host smi.csv --json", None),
    "plan-project": (f"plan {MINE} --from requirements.txt --json", None),
    "plan-no": ("plan -f paddle --gpu 'GTX 1080' --driver 384.90 --json", None),
    "plan-bad-input": ("plan -f jittor --gpu nonesuch --driver 550 --json", None),
    "lock-unchanged": (f"lock {MINE} --json", "plain"),
    "lock-bad-input": ("lock --locked --json", None),
    "lock-no-engine": ("lock --locked --bootstrap-base --json", "plain"),
    "render-bad-input": ("render --locked --out host.json --json", "plain"),
    "build-folder-reused": ("build --locked --prefix env --json", "plain"),
    "build-no": ("build -f jittor --gpu 8.6 --driver 384.90 --json", None),
    "build-bad-input": ("build --locked --prefix recipes --json", "plain"),
    "build-no-engine": ("build --locked --json", "plain"),
    "smoke-yes": ("smoke --from logs/pass.log --json", None),
    "smoke-no": ("smoke --from logs/fail.log --json", None),
    "smoke-no-gpu": ("smoke --from logs/cpu.log --json", None),
    "smoke-collect": ("smoke --collect logs --json", None),
    "smoke-bad-input": ("smoke --cpu --devices 0 --json", None),
    "run-status": ("run --prefix env --cpu -e A=7 -e B=1 -- sh -c 'exit $A$B'", None),
    "run-no-engine": ("run --image envbuilder/jittor --cpu -- true", "jittor"),
    "inspect-yes": ("inspect library.so --host host.json --json", None),
    "inspect-no": ("inspect library.so --gpu 6.1 --driver 550 --json", None),
    "inspect-bad-input": ("inspect absent.so --json", None),
    "export-yes": ("export kubernetes --pushed-as registry.example/lab/env:1 --json", "layers"),
    "export-bad-input": ("export nonesuch --json", None),
    "diagnose-yes": ("diagnose healthy.txt --json", None),
    "diagnose-no-driver": ("diagnose no-driver.txt --json", None),
    "diagnose-lost-gpu": ("diagnose lost-gpu.txt --json", None),
    "diagnose-bad-input": ("diagnose absent.txt --json", None),
    "recipes-yes": ("recipes mine --recipes recipes --json", None),
    "recipes-bad-input": ("recipes nonesuch --json", None),
    "verify-no": ("verify ./env --json", None),
    "verify-bad-input": ("verify ./absent --json", None),
    "verify-no-engine": ("verify --json", "jittor"),
    "clean-no-engine": ("clean --json", None),
    "measure-yes": ("measure mine 2.0 --recipes recipes --json", None),
    "measure-bad-input": ("measure nonesuch 1.0 --json", None),
    # From release 88374f6 on.
    "plan-locked-yes": ("plan --locked --recipes recipes --gpu 8.6 --driver 570 --json", "plain"),
    "plan-locked-no": ("plan --locked --gpu 8.6 --driver 384.90 --json", "jittor"),
    "init-yes": (f"init {MINE} --json", None),
    "init-bad-input": ("init -f nonesuch --gpu 8.6 --driver 550 --json", None),
    "add-bad-input": ("add 'not a requirement!' --json", "plain"),
    "remove-bad-input": ("remove nonesuch --json", "plain"),
    "lock-check-yes": ("lock --check --json", "layers"),
    "lock-check-no": (f"lock --check {MINE} --with idna --json", "plain"),
    "build-bundle-damaged": ("build --bundle host.json --prefix other --json", None),
    "push-no-engine": ("push registry.example/lab/env:1 --json", "jittor"),
    "export-requirements": ("export requirements --json", "layers"),
    "export-pushed": ("export kubernetes --json", "pushed"),
    "clean-unused": ("clean --unused --json", None),
}


def recorded(release, name):
    return json.loads((DATA / release / f"{name}.json").read_text())


def lock_file(release, lock):
    return DATA / release / f"locks/{lock}.lock"


def envbuilder(arguments, folder, *, engine=False, **variables):
    """Runs the command with a cache of its own."""
    variables |= {"ENVBUILDER_CACHE_DIR": str(folder / ".cache"), "CUDA_VISIBLE_DEVICES": "0"}
    variables["XDG_DATA_HOME"] = str(folder / ".data")
    if not engine:
        variables["DOCKER_HOST"] = f"unix://{folder}/no-socket"
    return subprocess.run(
        [sys.executable, "-m", "envbuilder", *shlex.split(arguments)],
        cwd=folder,
        env=os.environ | BYTECODE | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def prepare(folder, release=None, lock=None):
    """Fills a folder with a user's files."""
    shutil.copytree(DATA / "inputs", folder, dirs_exist_ok=True)
    (folder / "library.so").write_bytes(bytes.fromhex((folder / "library.hex").read_text()))
    if lock:
        shutil.copy(lock_file(release, lock), folder / "envbuilder.lock")


def install(folder, release, lock):
    """Leaves what `build --prefix env` of the release left, with this Python in place of the packages."""
    prefix, digest = folder / "env", recorded(release, "locks")[lock]["digest"]
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin/python").symlink_to(os.path.realpath(sys.executable))
    (prefix / "envbuilder/recipe").mkdir(parents=True)
    shutil.copy(lock_file(release, lock), prefix / "envbuilder/envbuilder.lock")
    shutil.copy(DATA / "inputs/recipes/mine/smoke.py", prefix / "envbuilder/recipe")
    enter = (DATA / release / "enter").read_text()
    (prefix / "envbuilder/enter").write_text(enter.replace("@PREFIX@", str(prefix)))
    (prefix / "envbuilder/enter").chmod(0o755)

    built, path = folder / ".cache/envbuilder/built", os.fsencode(prefix)
    built.mkdir(parents=True)
    (built / f"{digest}.checked").touch()
    # MessagePack for {"prefix": path}. `last.msgpack` is left out, so that only the lock leads here.
    (built / f"{digest}.msgpack").write_bytes(b"\x81\xa6prefix\xc4" + bytes([len(path)]) + path)
    return prefix


@contextmanager
def index(folder):
    """A package index on loopback, with a wheel of `mine` 2.0."""
    files, name = folder / "index/mine", "mine-2.0-cp311-cp311-manylinux_2_28_x86_64.whl"
    (files / "wheel/mine").mkdir(parents=True)
    (files / "wheel/mine-2.0.dist-info").mkdir()
    shutil.copy(folder / "library.so", files / "wheel/mine")
    (files / "wheel/mine/version.py").write_text("cuda = '12.4'")
    (files / "wheel/mine-2.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: mine\n")
    Path(shutil.make_archive(str(files / "wheel"), "zip", files / "wheel")).rename(files / name)
    (files / "index.html").write_text(f'<a href="{name}">{name}</a>')
    handler = partial(SimpleHTTPRequestHandler, directory=files.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def call(release, name, folder):
    arguments, lock = CALLS[name]
    prepare(folder, release, lock)
    install(folder, release, "plain")
    if not arguments.startswith("measure"):
        return outline(envbuilder(arguments, folder))
    with index(folder) as address:
        return outline(envbuilder(arguments, folder, UV_DEFAULT_INDEX=address))


def outline(result):
    """What a script may rely on: the status, the JSON keys, the causes and the verdict."""
    answer = json.loads(result.stdout or "{}")
    return {
        "status": result.returncode,
        "values": {
            key: answer[key] for key in ("schema", "ok", "verdict", "runs", "reused") if key in answer
        },
        "causes": sorted({finding["cause"] for finding in answer.get("findings", ())}),
        "keys": sorted(set(key_paths(answer))),
    }


def key_paths(value, path=""):
    """As in `.findings[].cause`."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from key_paths(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")


def interface(command, folder):
    """From the help: each flag with its other spellings and whether it takes a value, and the arguments."""
    text = envbuilder(f"{command} --help", folder).stdout
    flags = {}
    for spellings, value in re.findall(
        r"^  ((?:-\w, )?--\w[\w-]*)( \S)?", text.partition("\nOptions:")[2], re.M
    ):
        *short, name = spellings.split(", ")
        flags[name] = {"short": short, "takes_value": bool(value)}
    usage = text.partition("\n\n")[0].partition("[OPTIONS]")[2]
    return {"arguments": " ".join(usage.split()), "flags": flags}


def repeatable(command, flags, folder):
    """Shell completion offers a flag that is already on the line only if it may be repeated."""
    words = [f"{name} 1" for name, flag in flags.items() if flag["takes_value"]]
    line = " ".join(["envbuilder", command, *words, "--"])
    request = {
        "_ENVBUILDER_COMPLETE": "complete_bash",
        "COMP_WORDS": line,
        "COMP_CWORD": str(line.count(" ")),
    }
    offered = envbuilder("", folder, **request).stdout.split()
    return [name for name, flag in flags.items() if flag["takes_value"] and name in offered]

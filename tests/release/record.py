"""Records a release's flags, statuses, JSON keys, causes and Python API. README.md says how to run it."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[2]))  # these tests, not those in the release's checkout

from tests.release.calls import CALLS, DATA, call, envbuilder, interface, outline, prepare, repeatable

CAUSES = "from envbuilder.core.causes import causes; print(*sorted(causes()))"


def printed_by_python(*arguments):
    # -I keeps the current folder, which may hold today's envbuilder, off the module path.
    return subprocess.check_output([sys.executable, "-I", *arguments], text=True)


def main(release, scratch):
    commands = {}
    for name in ["", *sorted({arguments.split()[0] for arguments, _ in CALLS.values()})]:
        commands[name] = interface(name, scratch)
        commands[name]["repeats"] = repeatable(name, commands[name]["flags"], scratch)
    calls = {name: call(release, name, scratch / name) for name in CALLS}
    prepare(scratch, release, "plain")
    calls["render-yes"] = outline(envbuilder("render --locked --out docker --json", scratch))
    here = outline(envbuilder("detect --json", scratch, engine=True))
    calls["detect-engine"] = {"keys": [key for key in here["keys"] if key.startswith(".engine")]}
    causes = {"groups": {"all": printed_by_python("-c", CAUSES).split()}}
    api = json.loads(printed_by_python(Path(__file__).with_name("api_surface.py")))
    for name, data in {"commands": commands, "calls": calls, "causes": causes, "api": api}.items():
        (DATA / release / f"{name}.json").write_text(json.dumps(data, indent=1) + "\n")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))

"""Records the locks of real packages, and what the release's images of them are marked with.

It needs Docker, `docker-registry` and the package registries. README.md says how to run it.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[2]))  # these tests, not those in the release's checkout

from tests.fixtures.registry import serve_registry
from tests.release.calls import DATA, MINE, envbuilder, prepare

BUILT = {"plain": MINE, "layers": f"{MINE} --from requirements.txt --with ./greeting"}


def succeed(arguments, folder, **options):
    result = envbuilder(f"{arguments} --json", folder, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(result.stdout)


def describe(tag):
    config = json.loads(subprocess.check_output(["docker", "inspect", tag]))[0]["Config"]
    return {
        "digest": config["Labels"]["envbuilder.lock"],
        "tag": tag,
        "labels": config["Labels"],
        "entrypoint": config["Entrypoint"],
        "environment": dict(variable.split("=", 1) for variable in config["Env"]),
    }


def main(data, folder):
    prepare(folder)
    (data / "locks").mkdir(parents=True, exist_ok=True)
    lock, images = folder / "envbuilder.lock", {}
    succeed("lock -f jittor --gpu 8.6 --driver 550", folder)
    shutil.move(lock, data / "locks/jittor.lock")
    for name, options in BUILT.items():
        lock.unlink(missing_ok=True)
        images[name] = describe(succeed(f"build {options} --bootstrap-base", folder, engine=True)["image"])
        shutil.copy(lock, data / f"locks/{name}.lock")
        (data / "locks.json").write_text(json.dumps(images, indent=1) + "\n")

    shutil.copy(data / "locks/plain.lock", lock)
    succeed("build --locked --prefix env", folder)
    enter = (folder / "env/envbuilder/enter").read_text()
    (data / "enter").write_text(enter.replace(str(folder / "env"), "@PREFIX@"))

    with serve_registry(folder) as address:
        succeed("build --locked", folder, engine=True)
        succeed(f"push {address}/lab/env:1", folder, engine=True)
    shutil.copy(lock, data / "locks/pushed.lock")
    tags = [f"{address}/lab/env:1", *(image["tag"] for image in images.values())]
    subprocess.run(["docker", "rmi", *tags], check=False)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(DATA / sys.argv[1], Path(scratch))

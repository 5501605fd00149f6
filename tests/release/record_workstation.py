"""Records `workstation.tar.xz`: the release locks and installs five projects of tiny packages.

It needs `micromamba` on the PATH, and no network. README.md says how to run it.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))  # these tests, not those in the release's checkout

from tests.fixtures.folders import sha256, tar_of
from tests.fixtures.mirror import wheel
from tests.release.calls import DATA
from tests.release.workstation import PROJECTS, ROOT, SITE, TOOLS, empty_workstation

OPTIONS = "--framework mine --recipes ../recipes --gpu 8.6 --driver 550"
SAVED = (
    f"--volume {ROOT}/datasets:ro --volume {ROOT}/results --env WANDB_API_KEY --env OMP_NUM_THREADS=4"
    " --publish 8888 --network host --caches"
)
BY_HAND = """driver-capability = ["video"]

# A check of the user's own.
[smoke]
commands = ["python -c 'import extra; print(extra.NAME)'"]
"""

BACKEND = """
import glob, os, zipfile
NAME = {name!r}
def build_wheel(folder, config_settings=None, metadata_directory=None):
    return write(folder, {{path[len("src/"):]: open(path).read() for path in glob.glob("src/*/*.py")}})
def build_editable(folder, config_settings=None, metadata_directory=None):
    return write(folder, {{NAME + ".pth": os.path.abspath("src")}})
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    os.mkdir(os.path.join(folder, NAME + "-1.0.dist-info"))
    with open(os.path.join(folder, NAME + "-1.0.dist-info/METADATA"), "w") as file:
        file.write({metadata!r})
    return NAME + "-1.0.dist-info"
def write(folder, files):
    info, file = NAME + "-1.0.dist-info", NAME + "-1.0-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, file), "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
        wheel.writestr(info + "/METADATA", {metadata!r})
        wheel.writestr(info + "/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(info + "/RECORD", "".join(path + ",,\\n" for path in wheel.namelist()))
    return file
"""


def sources(name):
    metadata = f"Metadata-Version: 2.2\nName: {name}\nVersion: 1.0\n"
    return {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n\n'
        f'[project]\nname = "{name}"\nversion = "1.0"\n',
        "backend.py": BACKEND.format(name=name, metadata=metadata),
        f"src/{name}/__init__.py": f"NAME = {name!r}\n",
        "README.md": f"# {name}\n",
    }


def conda_package(name, version, files, links=(), build="0"):
    paths = [
        {"_path": path, "path_type": "hardlink", "sha256": sha256(text.encode()), "size_in_bytes": len(text)}
        for path, text in files.items()
    ]
    paths += [{"_path": path, "path_type": "softlink", "size_in_bytes": 0} for path in links]
    index = {"name": name, "version": version, "build": build, "build_number": 0, "subdir": "linux-64"}
    info = {
        "info/index.json": json.dumps(index | {"depends": []}),
        "info/paths.json": json.dumps({"paths_version": 1, "paths": paths}),
    }
    return {f"linux-64/{name}-{version}-{build}.tar.bz2": tar_of(files | info, "bz2", links)}


def publish(mirror):
    def program(name):
        return {f"bin/{name}": f'#!/bin/sh\nexec {TOOLS}/{name} "$@"\n'}

    python = {"pyvenv.cfg": "include-system-site-packages = false\n", f"{SITE}/README.txt": "Packages.\n"}
    channel = conda_package("python", "3.11.0", python, {"bin/python": f"{TOOLS}/python"}, "0_cpython")
    channel |= conda_package("pip", "24.0", {f"{SITE}/pip.pth": f"{TOOLS}/pip.whl\n"})
    channel |= conda_package("uv", "0.9.0", program("uv"))
    channel |= conda_package("micromamba", "2.9.0", program("micromamba"))
    for name, version in {"git": "2.50.0", "gxx": "12.4.0", "binutils": "2.44"}.items():
        channel |= conda_package(name, version, {f"share/{name}/data": name}, {f"share/{name}/link": "data"})
    mirror.publish_conda(channel)

    for name, version in {"six": "1.17.0", "extra": "1.0", "added": "1.0", "later": "1.0"}.items():
        mirror.publish(name, version, code=f"NAME = {name!r}\n")
    for name, version in {"setuptools": "80.0.0", "wheel": "0.45.0"}.items():  # locked for every build
        mirror.publish(name, version)
    sdist = {f"compiled-1.0/{path}": text for path, text in sources("compiled").items()}
    mirror.publish_file("compiled", "compiled-1.0.tar.gz", tar_of(sdist, "gz"))
    file, content = wheel("linked", "1.0", code="NAME = 'linked'\n")
    mirror.files[f"http://files.example/{file}"] = content

    write(ROOT / "repositories/cloned.git", sources("cloned"))
    commit(ROOT / "repositories/cloned.git")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(folder):
    git = ["git", "-C", folder, "-c", "user.name=A user", "-c", "user.email=user@lab.example"]
    for arguments in (["init", "-q", "--template=", "-b", "main"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *arguments], check=True)


def write_projects():
    shutil.copytree(DATA / "inputs/recipes", ROOT / "recipes")
    for name in ("plain", "datasets", "results"):
        (ROOT / name).mkdir()
    write(ROOT / "layer", {"requirements.txt": "extra==1.0\ncompiled\n", "main.py": "import extra\n"})
    # This one is a git repository, with an ignored file and an untracked one, as working copies have.
    listed = {"requirements.txt": "extra==1.0\n-e .\n", ".gitignore": "*.log\n"}
    write(ROOT / "editable", sources("research") | listed)
    commit(ROOT / "editable")
    write(ROOT / "editable", {"train.log": "loss 0.1\n", "notes.txt": "Try a lower rate.\n"})
    write(ROOT / "subfolder", {"requirements.txt": "./ops\n"})
    write(ROOT / "subfolder/ops", sources("ops"))
    addresses = [
        "linked @ http://files.example/linked-1.0-py3-none-any.whl",
        "cloned @ git+https://git.example/cloned.git@main",
    ]
    write(ROOT / "origins", {"requirements.txt": "\n".join(addresses) + "\n"})


def main(data):
    with empty_workstation(shutil.which("micromamba")) as station:
        publish(station.mirror)
        write_projects()
        station.succeed("plain", f"init {OPTIONS}")
        station.succeed("layer", f"init {OPTIONS} --from . {SAVED}")
        with (ROOT / "layer/envbuilder.toml").open("a") as settings:
            settings.write(BY_HAND)
        station.succeed("layer", "add added")
        for project in ("editable", "origins"):
            station.succeed(project, f"init {OPTIONS} --from .")
        station.succeed("subfolder", f"lock {OPTIONS} --from .")  # it has no envbuilder.toml
        for project, modules in PROJECTS.items():
            station.succeed(project, f"build --prefix {ROOT}/envs/{project}")
            station.succeed(project, "lock --check")
            assert station.names_of(project, modules) == modules
        (ROOT / "bundles").mkdir()
        for project in PROJECTS:
            station.succeed(project, f"export bundle --out {ROOT}/bundles/{project}.tar")
        station.save(data / "workstation.tar.xz")


if __name__ == "__main__":
    main(DATA / sys.argv[1])

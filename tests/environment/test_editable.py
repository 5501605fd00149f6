"""An editable package runs from its working copy, with the modules and commands that its build made."""

import os
import subprocess
from pathlib import Path

import pytest

from dockerfiles.build_wheel import find_places
from envbuilder import api
from envbuilder.sources.local_package import PackageSources
from tests.fixtures.folders import SITE, sources_of

BACKEND = """
import os, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    info, file = "net-1.0.dist-info", "net-1.0-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, file), "w") as wheel:
        for name in ("__init__.py", "old.py"):
            wheel.write(f"src/net/{name}", f"net/{name}")
        wheel.write("bin/hello", "net-1.0.data/scripts/hello")
        wheel.writestr("net/made.py", "VALUE = 'built'")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\\ntrain = net:main\\n")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: net\\nVersion: 1.0\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return file
"""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.integration
def test_edits_take_effect_with_no_build(shop):
    files = {"src/net/__init__.py": "", "src/net/old.py": "PRIVATE = 1", "bin/hello": "#!/bin/sh\necho old"}
    files |= {"pyproject.toml": sources_of("net")["pyproject.toml"], "backend.py": BACKEND}
    write({f"paper/{name}": text for name, text in files.items()})
    digest = PackageSources(Path("paper")).digest(editable=True)
    prefix = shop.install(
        shop.lock(local={"packages": [{"path": "paper", "sha256": digest, "editable": True}]})
    )

    def run(*command, **variables):
        options = {"cwd": "/", "env": os.environ | variables, "text": True, "capture_output": True}
        result = subprocess.run([prefix / "bin" / command[0], *command[1:]], **options)
        return (result.stdout + result.stderr).strip()

    write({"paper/src/net/__init__.py": "from .made import VALUE\ndef main(): print(VALUE, 'and edited')"})
    write({"paper/bin/hello": "#!/bin/sh\necho new $1", "paper/src/added.py": "print('added')"})
    Path("paper/src/net/old.py").unlink()
    assert run("train") == "built and edited"
    assert run("hello", "word") == "new word"
    assert run("python", "-m", "added") == "added"
    assert "No module named 'net.old'" in run("python", "-c", "import net.old")
    assert [path.name for path in (prefix / SITE / "net").glob("*.py")] == ["made.py"]
    assert api.verify(prefix).ok

    Path("moved").mkdir()
    Path("paper").rename("moved/paper")
    assert "its working copy (paper in the project) was not found" in run("train")
    assert run("train", ENVBUILDER_PROJECT=str(Path("moved").absolute())) == "built and edited"


@pytest.mark.parametrize(
    ("layout", "places"),
    [
        ({"net/__init__.py": "net/__init__.py", "net/a/b.py": "net/a/b.py"}, {"net": "net"}),
        ({"net/__init__.py": "lib/__init__.py", "net/a.py": "lib/a.py"}, {"net": "lib"}),
        ({"solo.py": "src/solo.py"}, {"solo": "src/solo.py"}),
        ({"space/net/a.py": "src/space/net/a.py"}, {"space.net": "src/space/net"}),
        (
            {"net/__init__.py": "net/__init__.py", "net/extra/a.py": "projects/extra/a.py"},
            {"net": "net", "net.extra": "projects/extra"},
        ),
    ],
)
def test_the_layout_is_read_from_the_wheel(layout, places):
    def content(name):
        return b"" if name.endswith("__init__.py") else name.encode()

    files = {name: content(name) for name in layout} | {"net/fast.so": b"built", "n.dist-info/RECORD": b""}
    originals = {source: content(name) for name, source in layout.items()} | {"a/__init__.py": b""}
    found, copies = find_places(files, originals)
    assert (found, sorted(copies)) == (places, sorted(layout))

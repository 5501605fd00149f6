"""Get the name, version and requirements of a package that comes as a source tree, from its build backend."""

import json
import shutil
import subprocess
import tarfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec import Struct

from envbuilder.core.documents import convert, parse_toml
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.files import read_text
from envbuilder.core.text import redact
from envbuilder.planning.constraints import package_name
from envbuilder.planning.plan import Plan
from envbuilder.resolve.conflict import uv_error
from envbuilder.resolve.sdists import LEGACY_BUILD_REQUIRES, Sdist, read_sdist
from envbuilder.sources.sources import Sources
from envbuilder.sources.uv import index_settings, requirement_lines, run_uv

SECONDS_TO_ANSWER = 300

_SCRIPT = Path(__file__).with_name("metadata_script.py")
# The tools that builds use without declaring them, by a module that setup.py imports or by a file in the
# tree.
_TOOLS_BY_MODULE = {"Cython": "cython", "numpy": "numpy", "pybind11": "pybind11", "packaging": "packaging"}
_TOOLS_BY_FILE = {"**/*.pyx": ("cython",), "CMakeLists.txt": ("cmake<4", "ninja")}
_BY_HAND = "Name a release instead, or put the source code in a folder and pass it as --with ./FOLDER."


class SourceMetadata(NamedTuple):
    text: str  # as in a wheel's METADATA
    sdist: Sdist
    has_cuda: bool
    lfs_pointers: tuple[str, ...]  # the files whose content is in Git LFS, and so is not in the archive


class _BuildSystem(Struct, rename="kebab"):
    build_backend: str = "setuptools.build_meta:__legacy__"
    backend_path: tuple[str, ...] = ()


def ask_metadata(
    archive: Path, subdirectory: str | None, label: str, plan: Plan, sources: Sources
) -> SourceMetadata:
    """Return the metadata of the package in an archive, running its build backend as pip would."""
    with TemporaryDirectory(prefix="envbuilder-") as scratch:
        folder = _unpack(archive, Path(scratch, "tree"), label) / (subdirectory or "")
        if not any((folder / name).is_file() for name in ("pyproject.toml", "setup.py")):
            raise UnsolvableError(
                f"{label} has no pyproject.toml or setup.py in {subdirectory or 'its top folder'}.",
                "If the package is in a folder of it, add #subdirectory=FOLDER to the address.",
            )
        sdist = read_sdist(archive, subdirectory)
        tools = [
            tool for pattern, names in _TOOLS_BY_FILE.items() if any(folder.glob(pattern)) for tool in names
        ]
        has_cuda = any(folder.glob("**/*.cu"))
        pointers = tuple(
            str(path.relative_to(folder)) for path in sorted(folder.rglob("*")) if _is_lfs_pointer(path)
        )
        needs = (*(sdist.build_system or LEGACY_BUILD_REQUIRES), *sdist.setup_requires)
        text, missing = _ask_backend(folder, Path(scratch), needs, label, plan, sources)
    tools += (_TOOLS_BY_MODULE[module] for module in missing if module in _TOOLS_BY_MODULE)
    undeclared = sorted({tool for tool in tools if package_name(tool) not in map(package_name, needs)})
    return SourceMetadata(
        text, sdist._replace(setup_requires=(*sdist.setup_requires, *undeclared)), has_cuda, pointers
    )


def _is_lfs_pointer(path: Path) -> bool:
    """Return whether a file is a Git LFS pointer, as specified in git-lfs/git-lfs, docs/spec.md."""
    return (
        path.is_file()
        and path.stat().st_size < 1024
        and path.read_bytes().startswith(b"version https://git-lfs")
    )


def _unpack(archive: Path, folder: Path, label: str) -> Path:
    """Unpack the archive, and return its one top folder."""
    try:
        if zipfile.is_zipfile(archive) and not tarfile.is_tarfile(archive):
            shutil.unpack_archive(archive, folder, "zip")
        else:
            with tarfile.open(archive) as packed:
                packed.extractall(folder, filter="data")
        (top,) = folder.iterdir()
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, ValueError, FileNotFoundError):
        raise UnsolvableError(f"{label} is not an archive of one source folder.", _BY_HAND) from None
    return top


def _ask_backend(
    folder: Path, out: Path, needs: Sequence[str], label: str, plan: Plan, sources: Sources
) -> tuple[str, list[str]]:
    """Return the package's metadata, and the modules that its setup.py could not import."""
    path, recipe = folder / "pyproject.toml", plan.build.recipe
    declared = parse_toml(read_text(path, "file"), f"{label}: {path.name}") if path.is_file() else {}
    system = convert(declared.get("build-system", {}), _BuildSystem, f"{label}: {path.name}", _BY_HAND)
    frameworks = (*recipe.packages, *recipe.companions)
    (out / "tools.txt").write_text(requirement_lines(n for n in needs if package_name(n) not in frameworks))
    (out / "uv.toml").write_text(index_settings(sources))
    arguments = ["--isolated", "--no-project", "--quiet", "--directory", str(folder)]
    arguments += ["--with-requirements", str(out / "tools.txt"), "python", "-I", str(_SCRIPT)]
    question = {
        "out": str(out),
        "backend": system.build_backend,
        "backend_path": system.backend_path,
        "modules": list(filter(None, (recipe.module, *recipe.companions))),
        "version": plan.stack.version,
    }
    outputs = []
    for gpu in (False, True):  # most scripts skip their CUDA code without a GPU, and some insist on one
        try:
            asked = [*arguments, json.dumps(question | {"gpu": gpu})]
            result = run_uv("run", asked, sources, folder=out, timeout=SECONDS_TO_ANSWER)
        except subprocess.TimeoutExpired:
            outputs.append(f"no answer in {SECONDS_TO_ANSWER} s")
            break
        if (answer := out / "answer.json").is_file():
            found = json.loads(answer.read_text())
            return found["metadata"], found["missing"]
        outputs.append(result.stderr)
    if "Traceback" not in outputs[0] and (
        "Failed to fetch" in outputs[0] or "No solution found" in outputs[0]
    ):
        raise uv_error(outputs[0])
    evidence = redact(outputs[0]).strip().splitlines()[-10:]
    raise UnsolvableError(
        f"The build backend of {label} did not give its metadata.", _BY_HAND, evidence=evidence
    )

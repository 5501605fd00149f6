"""Find the gcc with which a build compiles an extension, by installing it and trying.

nvcc's own limit on gcc is not enough to go by, so a gcc counts as fitting only once it has compiled. The
planner's gcc is tried first, then two older ones, and then all newer ones.
"""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from envbuilder import probe
from envbuilder.compat.toolkits import toolkits
from envbuilder.compat.versions import Version
from envbuilder.core.errors import EnvbuilderError, IncompatibleError, InputError, UnavailableError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import cache_folder
from envbuilder.core.progress import Progress
from envbuilder.measuring.store import store_toolchain
from envbuilder.model import layout
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import LOCK_FILE, read_lock
from envbuilder.model.stack import SMOKE_SCRIPT
from envbuilder.planning.apply_rules import gcc_for, is_possible, nvcc_for
from envbuilder.planning.builds import Build, builds_of
from envbuilder.planning.constraints import Constraints, parse_framework
from envbuilder.planning.plan import served_archs
from envbuilder.planning.planner import wanted_builds
from envbuilder.planning.recipes import Recipe, Toolchain, recipe_folders
from envbuilder.probe.compiler_errors import first_error

_WITH_NVCC = Constraints(nvcc=True)
_OLDER_GCCS_TRIED = 2
_PREFIX = "env"
_CHECK = """
import sys, smoke, probe.trial
smoke.check_extension(probe.trial.Trial(on_gpu=False, archs=(sys.argv[1],)))
"""


def measure_toolchains(
    recipe: Recipe, versions: Iterable[str], recipe_dirs: Sequence[Path], progress: Progress
) -> tuple[list[Toolchain], list[Finding]]:
    """Measure and store the toolchain of each matching build. Return the new rows and the failures."""
    rows, failures = [], []
    for build in builds_to_measure(recipe, versions):
        try:
            rows.append(measure_toolchain(build, recipe_dirs, progress))
        except EnvbuilderError as error:  # a run takes hours, so one build's failure does not end it
            failures.append(error.finding)
            progress.step(f"  {error}")
        else:
            store_toolchain(recipe_folders(recipe_dirs)[recipe.name], rows[-1])
    return rows, failures


def builds_to_measure(recipe: Recipe, versions: Iterable[str]) -> list[Build]:
    """Return the last release of each series and CUDA that a version, range or `2.7+cu118` matches."""
    if "def check_extension(" not in recipe.files.get(SMOKE_SCRIPT, ""):
        raise InputError(
            f"The smoke test of {recipe.name} builds no extension, so it cannot try a toolchain.",
            f"Define `check_extension(trial)` in its {SMOKE_SCRIPT}, as recipes/pytorch does.",
        )
    builds = sorted(builds_of(recipe), key=lambda build: (build.version, build.spec.index is None))
    chosen: dict[object, Build] = {}
    for text in versions:
        _, wanted = parse_framework(f"{recipe.name} {text}")
        matching = [b for b in wanted_builds(builds, wanted) if b.toolkit and is_possible(b, (), _WITH_NVCC)]
        if not matching:
            raise InputError(f"No nvcc can be locked for {recipe.name} {text}.", "Leave that version out.")
        chosen |= {(build.version.cut(2), build.cuda): build for build in matching}
    return list(chosen.values())


def measure_toolchain(build: Build, recipe_dirs: Iterable[Path], progress: Progress) -> Toolchain:
    """Return the first toolchain with which the extension of the recipe's smoke test compiles and imports."""
    nvcc, planned = nvcc_for(build, _WITH_NVCC), gcc_for(build, _WITH_NVCC)
    assert nvcc and planned and build.cuda
    options = [*_build_options(build), *(f"--recipes={path.resolve()}" for path in recipe_dirs)]
    failed: list[Version] = []
    errors: list[str] = []
    cache_folder("toolchains").mkdir(parents=True, exist_ok=True)
    for gcc in _gcc_candidates(planned.major, nvcc.conda_gcc or nvcc.newest_gcc):
        progress.step(f"Compiling an extension for {build}, with gcc {gcc}")
        with TemporaryDirectory(dir=cache_folder("toolchains")) as name:
            folder = Path(name)
            _run(build, folder, [sys.executable, "-m", "envbuilder", "build", *options, f"--gcc={gcc}"])
            lock = read_lock(folder / LOCK_FILE)
            errors = _compiler_errors(build, folder, lock)
        versions = {p.name: Version(p.version) for p in lock.conda if p.name in ("gxx", "cuda-nvcc")}
        if not errors:
            return Toolchain(
                version=build.version,
                cuda=build.cuda,
                nvcc=versions.get("cuda-nvcc", nvcc.version),
                gcc=versions["gxx"],
                failed_gcc=tuple(failed),
            )
        failed.append(versions["gxx"])
        progress.step(f"  gcc {failed[-1]} fails: {errors[0]}")
    raise IncompatibleError(
        f"None of gcc {', '.join(map(str, failed))} compiles an extension for {build}.",
        "Correct the error that the compiler reports. Another gcc will not help.",
        cause="extension-not-compiled",
        evidence=errors,
    )


def _gcc_candidates(first: int, newest: int) -> Iterator[int]:
    yield from range(first, first - _OLDER_GCCS_TRIED - 1, -1)
    yield from range(first + 1, newest + 1)


def _build_options(build: Build) -> list[str]:
    """Return the options that select this build, for the GPU nearest to Ampere and the newest driver."""
    return [
        f"--framework={build.recipe.name}=={build.version}",
        f"--cuda={build.cuda}",
        f"--gpu={min(served_archs(build), key=lambda sm: abs(sm.major - 8))}",
        f"--driver={toolkits()[-1].paired.driver}",
        "--nvcc",
        f"--prefix={_PREFIX}",
        "--allow=compiler-unsupported",  # an earlier measurement must not decide this one
    ]


def _compiler_errors(build: Build, folder: Path, lock: Lock) -> list[str]:
    """Run the recipe's `check_extension` in the installed folder, and return the compiler's first error."""
    (folder / "probe").symlink_to(Path(probe.__file__).parent)
    (folder / SMOKE_SCRIPT).write_text(lock.stack.files[SMOKE_SCRIPT], encoding="utf-8")
    command = [f"{_PREFIX}/{layout.ENTER}", "python", "-c", _CHECK, str(lock.stack.archs[0])]
    try:
        _run(build, folder, command)
    except UnavailableError as error:
        if errors := first_error(error.finding.evidence):
            return errors
        raise  # the failure was not the compiler's
    return []


def _run(build: Build, folder: Path, command: list[str]) -> None:
    result = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # the folder is temporary
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode:
        raise UnavailableError(
            f"{build} was not measured.",
            "Correct the error in the lines above, and measure again.",
            evidence=(*result.stderr.splitlines()[-10:], *result.stdout.splitlines()[-10:]),
        )

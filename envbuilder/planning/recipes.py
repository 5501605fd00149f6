"""The recipe format, and finding recipes on disk. docs/contributing/recipes.md is the introduction."""

from collections.abc import Iterable
from datetime import date
from functools import cache
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from envbuilder.compat.hardware import GpuCode, Sm
from envbuilder.compat.versions import Version
from envbuilder.core.documents import check_format, convert, parse_yaml
from envbuilder.core.errors import InputError, did_you_mean
from envbuilder.core.files import read_text
from envbuilder.core.paths import shipped
from envbuilder.model.platform import X86_64, Machine
from envbuilder.model.stack import Address, FileName, Glob, Line, Name, Patch, Variables

FORMAT = 1
RECIPE_FILE = "recipe.yaml"
MEASURED_FILE = "builds.yaml"  # more `builds`, written by `envbuilder measure`

TOOLCHAINS_FILE = "toolchains.yaml"  # in a recipe's folder, written by `envbuilder measure --toolchains`

MAX_BUILDS = 10_000

_FIX = "Correct the recipe; docs/contributing/recipes.md describes the format."

PackageSpec = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_][^\x00-\x1f\x7f]*\Z")]
Versions = tuple[Version, ...]


class BuildSpec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a build needs and supports. A recipe states it for all its builds, and a row for some.

    A row adds to the recipe's packages and variables, and replaces its other values. Packages and variables
    may contain {version}, {cuda}, {cuda_major}, {cuda_digits} (118) and {cudnn}. Variables may also contain
    {prefix}, {archs} (6.1 8.9) and {arch_digits} (61;89). `python`, `evidence` and `source` are required.
    """

    # Each of these three may be one version or a list. Every combination is a build.
    python: Versions | None = None
    cuda: Versions | None = None
    cudnn: Versions | None = None  # of several, the newest that fits the GPUs becomes {cudnn}

    preferred_python: Version | None = None  # taken where the build has it
    gcc: int | None = None  # the newest that the framework accepts; lowered to fit nvcc
    nvcc: bool | None = None  # install nvcc and the CUDA runtime's headers
    code: GpuCode | None = None  # without it, kernels are compiled for whatever the toolkit can target
    compiles_at_run_time: bool | None = None  # if so, the toolkit must know the GPU, whatever `code` lists
    hands_ptx_to_driver: bool | None = None  # at run time, so minor-version compatibility is not enough
    min_driver: Version | None = None  # in addition to the toolkit's
    # A vendor's index. It serves only the pinned packages, the kernel compiler and what other indexes lack.
    index: Address | None = None
    evidence: Literal["measured", "inferred", "documented"] | None = None
    source: str | None = None  # where the evidence is from
    caveat: Line | None = None  # completes "The build ..."; it is then taken only where no other fits

    conda: tuple[PackageSpec, ...] = ()
    pip: tuple[PackageSpec, ...] = ()
    sdists: tuple[PackageSpec, ...] = ()  # locked without running setup.py; `pip` lists what they need
    build_requires: tuple[PackageSpec, ...] = ()  # instead of what the sdists declare
    libraries: tuple[Name, ...] = ()  # for `smoke` to load; by default cudart, cuBLAS and cuDNN, if locked
    prune: tuple[Glob, ...] = ()  # the files of conda packages to leave out
    patches: tuple[Patch, ...] = ()  # applied in order; `Patch` is in model/stack.py
    env: Variables = {}  # PATH and LD_LIBRARY_PATH are added to, not replaced
    cpu_env: Variables = {}  # set where there is no GPU
    build_env: Variables = {}  # set while sdists are built, including a project's


class BuildRow(BuildSpec, frozen=True, kw_only=True):
    version: Versions = ()  # without it, the version is that of the toolkit
    machine: Machine = X86_64.machine  # aarch64 for an Arm build
    inferred: Versions = ()  # versions that were not measured, and are assumed to be like the others


class Variant(BuildSpec, frozen=True, kw_only=True):
    """One form in which a range of releases is published. `measure` copies its fields into each new row.

    `cuda` lists the toolkits to offer. Those older than the wheel's, or of another major, are dropped.
    The first of `wheels` has the main library. They are only read, so `pip` must name what installs them.
    """

    versions: str = ""  # a range such as >=0.6,<0.7
    wheels: tuple[Name, ...] = ()  # the packages with the GPU code, if it is not in the framework's own
    companions: tuple[Name, ...] | None = None  # instead of the recipe's


class KnownFault(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A known failure on some GPUs, although the build has code for them. Ranges include both ends."""

    versions: tuple[Version, Version]
    sm: tuple[Sm, Sm]
    cuda: tuple[Version, Version] | None = None
    severity: Literal["error", "warning"] = "error"  # an error refuses the build; a warning ranks it lower
    minor: bool = False  # for a warning: the GPU counts as served, and the build is ranked no lower
    cause: Name = "known-fault"
    effect: Line  # completes "On this GPU, the build ..."
    fix: Line
    source: str

    def applies_to(self, version: Version, cuda: Version | None, sm: Sm) -> bool:
        if sm < self.sm[0] or self.sm[1] < sm or not version.is_between(*self.versions):
            return False
        return not self.cuda or (cuda is not None and cuda.is_between(*self.cuda))


class OldDriverVariable(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A variable of `env` that only old drivers need, and that new GPUs must not get.

    It is left out if every target's driver reaches `driver_before`, or if a GPU reaches `breaks_from_sm`.
    """

    name: str
    driver_before: Version
    breaks_from_sm: Sm
    effect: Line  # completes "On this GPU or driver, the build ..."
    source: str


class Default(Struct, frozen=True, forbid_unknown_fields=True):
    """The build to take when there is no GPU to plan for."""

    version: Version | None = None
    cuda: Version | None = None
    cudnn: Version | None = None
    archs: tuple[Sm, ...] = ()  # to compile for fewer GPUs than the build could serve


class TestRecord(Struct, frozen=True, forbid_unknown_fields=True):
    """How far a build was tested: an image was built, `smoke --cpu` passed, or `smoke` passed on a GPU.

    `compiled` is more than `cpu`: the kernels that the build compiles at first use were compiled too.
    """

    version: Version
    reached: Literal["built", "cpu", "compiled", "gpu"]
    cuda: Version | None = None
    machine: Machine = X86_64.machine


class Toolchain(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The nvcc and gcc that compiled an extension. It applies to the whole series with that CUDA."""

    version: Version
    cuda: Version
    nvcc: Version
    gcc: Version
    failed_gcc: tuple[Version, ...] = ()  # tried first, and failed

    def covers(self, version: Version, cuda: Version | None) -> bool:
        return version.is_in(self.version.cut(2)) and cuda == self.cuda


class Recipe(BuildSpec, frozen=True, kw_only=True):
    """A recipe.yaml. `name` must be that of its folder, and `builds` must have a row."""

    format: int
    name: Name
    summary: Line
    packages: tuple[Name, ...] = ()  # package names that mean this framework; the first is on PyPI
    companions: tuple[Name, ...] = ()  # released in step with it; `measure` pins their matching releases
    # What `measure` adds to `pip`, by range of versions.
    measured_pip: dict[str, tuple[PackageSpec, ...]] = {}
    variants: tuple[Variant, ...] = ()  # `measure` writes a row for each that a release has
    # The module that `smoke --local` looks for.
    module: Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_.]*\Z")] | None = None
    api: Literal["cuda", "opencl"] = "cuda"
    without_framework: bool = False  # it serves the projects that have only standalone GPU packages
    limit: Line | None = None  # why some GPUs are not supported; shown when one is refused
    known_faults: tuple[KnownFault, ...] = ()
    old_driver_env: tuple[OldDriverVariable, ...] = ()
    default: Default = Default()
    tested: tuple[TestRecord, ...] = ()
    released: dict[Version, date] = {}  # when each version first reached the index, for a project's date
    rewritten_in: Versions = ()  # releases that break all earlier code; no pin is moved past one
    builds: tuple[BuildRow, ...] = ()
    files: dict[FileName, str] = {}  # filled from the folder
    toolchains: tuple[Toolchain, ...] = ()  # filled from its toolchains.yaml


class _Measured(Struct, forbid_unknown_fields=True):
    format: int
    builds: tuple[BuildRow, ...]
    released: dict[Version, date] = {}


class _MeasuredToolchains(Struct, forbid_unknown_fields=True):
    format: int
    toolchains: tuple[Toolchain, ...]


def recipe_folders(extra_dirs: Iterable[Path] = ()) -> dict[str, Path]:
    """Return each recipe's folder by name. The user's recipes replace shipped ones of the same name."""
    folders: dict[str, Path] = {}
    for root in (shipped("recipes"), *extra_dirs):
        found = [root / RECIPE_FILE] if (root / RECIPE_FILE).is_file() else root.glob(f"*/{RECIPE_FILE}")
        named = {path.parent.resolve().name: path.parent for path in sorted(found)}
        if not named:
            raise InputError(
                f"There is no recipe in {root}.", f"Give a folder that contains NAME/{RECIPE_FILE}."
            )
        folders |= named
    return folders


def load_recipes(extra_dirs: Iterable[Path] = ()) -> dict[str, Recipe]:
    return {name: load_recipe(folder) for name, folder in recipe_folders(extra_dirs).items()}


def find_recipe(name: str, extra_dirs: Iterable[Path] = ()) -> Recipe:
    """Return the recipe with this name or package name, in any letter case."""
    roots = tuple(extra_dirs)
    if recipe := recipe_named(name, roots):
        return recipe
    raise unknown_recipe(name, roots)


def recipe_named(name: str, extra_dirs: Iterable[Path]) -> Recipe | None:
    """Return the recipe as `find_recipe` does, or None if there is none."""
    folders = recipe_folders(extra_dirs)
    if name.lower() in folders:
        return load_recipe(folders[name.lower()])
    recipes = map(load_recipe, reversed(folders.values()))  # the user's first
    return next((one for one in recipes if name.lower().replace("_", "-") in (one.name, *one.packages)), None)


def unknown_recipe(name: str, extra_dirs: Iterable[Path], also_known: Iterable[str] = ()) -> InputError:
    """Return the error for a name that no recipe has. It may suggest one of the `also_known` names too."""
    recipes = load_recipes(extra_dirs)
    known = [other for recipe in recipes.values() for other in (recipe.name, *recipe.packages)]
    return InputError(
        f"There is no recipe for {name!r}.",
        f"{did_you_mean(name, [*known, *also_known])}The frameworks are {', '.join(sorted(recipes))}.",
    )


def load_recipe(folder: Path) -> Recipe:
    """Return the recipe in a folder. It is read again only if its files have changed."""
    files = tuple((path.absolute(), path.stat().st_mtime_ns) for path in folder.iterdir() if path.is_file())
    return _load_recipe(folder, files)


@cache
def _load_recipe(folder: Path, _files: object) -> Recipe:
    origin = folder / RECIPE_FILE
    data = _read(origin)
    data["files"] = {
        path.name: read_text(path, "recipe file")
        for path in sorted(folder.iterdir())
        if path.suffix in (".py", ".sh", ".cmake", ".patch") and not path.name.startswith(".")
    }
    recipe = convert(data, Recipe, str(origin), _FIX)
    if (measured := folder / MEASURED_FILE).is_file():
        more = convert(_read(measured), _Measured, str(measured), _FIX)
        recipe = replace(recipe, builds=recipe.builds + more.builds, released=more.released | recipe.released)
    if (measured := folder / TOOLCHAINS_FILE).is_file():
        toolchains = convert(_read(measured), _MeasuredToolchains, str(measured), _FIX).toolchains
        recipe = replace(recipe, toolchains=toolchains)
    if problem := _problem(recipe, folder.resolve().name):
        raise InputError(f"{origin} is malformed: {problem}.", _FIX)
    return recipe


def _read(path: Path) -> dict[str, Any]:
    data: dict[str, Any] = parse_yaml(read_text(path, "recipe"), str(path))
    check_format(data, FORMAT, str(path))
    lists = (data.get("builds"), data.get("variants"))
    for mapping in (data, *(row for rows in lists if isinstance(rows, list) for row in rows)):
        for key in ("version", "python", "cuda", "cudnn"):
            if isinstance(mapping, dict) and isinstance(mapping.get(key), str):
                mapping[key] = [mapping[key]]
    return data


def _problem(recipe: Recipe, folder_name: str) -> str | None:
    """Return what is wrong with a recipe whose fields are each valid, or None."""
    if recipe.name != folder_name:
        return f"its name, {recipe.name}, is not that of its folder"
    if not recipe.builds:
        return "it lists no builds"
    if sum(_combinations(recipe, row) for row in recipe.builds) > MAX_BUILDS:
        return f"its rows multiply out to more than {MAX_BUILDS:,} builds"
    for patch in (patch for spec in (recipe, *recipe.builds) for patch in spec.patches):
        if patch.copy and patch.copy not in recipe.files:
            return f"the patch of {patch.file} copies {patch.copy}, which is not among the recipe's scripts"
    for number, row in enumerate(recipe.builds):
        if strays := [version for version in row.inferred if version not in row.version]:
            return f"`builds[{number}]` has {strays[0]} under `inferred`, but not under `version`"
        missing = [
            key
            for key in ("python", "evidence", "source")
            if not getattr(row, key) and not getattr(recipe, key)
        ]
        if not (row.version or row.cuda or recipe.cuda):
            missing.append("version")
        if missing:
            return f"`builds[{number}]` has no {' and no '.join(missing)}"
    return None


def _combinations(recipe: Recipe, row: BuildRow) -> int:
    return prod(
        len(axis or ()) or 1 for axis in (row.version, row.cuda or recipe.cuda, row.cudnn or recipe.cudnn)
    )


def safest_gcc(toolchains: Iterable[Toolchain], nvcc: Version) -> int | None:
    """Return the oldest gcc that a measurement with this nvcc needed because a newer gcc failed."""
    stepped_down = (t for t in toolchains if any(failed > t.gcc for failed in t.failed_gcc))
    return min((t.gcc.major for t in stepped_down if t.nvcc.is_in(nvcc)), default=None)

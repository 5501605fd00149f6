"""Expand a recipe's rows into single builds."""

from collections.abc import Collection, Iterator
from datetime import date
from itertools import product
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.compat.toolkits import Toolkit, find_toolkit, toolkits
from envbuilder.compat.versions import Version
from envbuilder.core.errors import InputError
from envbuilder.model.platform import PLATFORMS, X86_64, Platform
from envbuilder.planning.recipes import BuildRow, BuildSpec, Recipe, TestRecord

_PREFERRED_PYTHON = Version("3.12")
_ADDED_TO = ("conda", "pip", "sdists", "build_requires", "libraries", "prune", "patches")
_MERGED = ("env", "cpu_env", "build_env")


class Build(Struct, frozen=True):
    """One version of a framework with one toolkit and one cuDNN."""

    recipe: Recipe
    version: Version
    toolkit: Toolkit | None
    cudnn: Version | None
    spec: BuildSpec
    platform: Platform = X86_64

    @property
    def cuda(self) -> Version | None:
        return self.toolkit.version if self.toolkit else None

    @property
    def preferred_python(self) -> Version:
        return self.spec.preferred_python or _PREFERRED_PYTHON

    @property
    def released(self) -> date | None:
        """The day on which this version was first published, if the recipe gives it."""
        return self.recipe.released.get(self.version)

    @property
    def test_record(self) -> TestRecord | None:
        records = (t for t in self.recipe.tested if t.machine == self.platform.machine)
        return next((t for t in records if t.version == self.version and t.cuda in (None, self.cuda)), None)

    def has_cuda(self, series: Version | None) -> bool:
        """Return whether the build is for a CUDA of this series. None accepts every build."""
        return not series or bool(self.cuda and self.cuda.is_in(series))

    def fill(self, template: str) -> str:
        """Return the template with this build's values for {version}, {cuda} and the like."""
        if "{" not in template:
            return template
        cuda = str(self.cuda or "")
        values = {
            "version": self.version,
            "cuda": cuda,
            "cuda_major": cuda.partition(".")[0],
            "cuda_digits": cuda.replace(".", ""),
            "cudnn": self.cudnn or "",
        }
        for key, value in values.items():
            template = template.replace(f"{{{key}}}", str(value))
        return template

    def __str__(self) -> str:
        name = f"{self.recipe.name} {self.version}"
        name += f" with {self.toolkit}" if self.toolkit and self.cuda != self.version else ""
        return name if self.platform == X86_64 else f"{name} for {self.platform.title}"


def builds_of(recipe: Recipe, machines: Collection[str] = ()) -> Iterator[Build]:
    """Yield the builds for these processors, and always those for x86-64, which list every release."""
    rows = [row for row in recipe.builds if row.machine == X86_64.machine or row.machine in machines]
    for row in rows or recipe.builds:
        spec = _combine(recipe, row)
        inferred = replace(spec, evidence="inferred") if row.inferred else spec
        for cuda, cudnn in product(spec.cuda or (None,), spec.cudnn or (None,)):
            toolkit = _known_toolkit(recipe, cuda) if cuda else None
            for version in row.version or ((toolkit.version,) if toolkit else ()):
                own = inferred if version in row.inferred else spec
                yield Build(recipe, version, toolkit, cudnn, own, PLATFORMS[row.machine])


def _combine(recipe: Recipe, row: BuildRow) -> BuildSpec:
    """Return a row's fields merged with those that the recipe states for all its builds."""
    values: dict[str, Any] = {}
    for field in BuildSpec.__struct_fields__:
        shared, own = getattr(recipe, field), getattr(row, field)
        if field in _ADDED_TO:
            values[field] = shared + own
        elif field in _MERGED:
            values[field] = shared | own
        else:
            values[field] = shared if own is None else own
    return BuildSpec(**values)


def _known_toolkit(recipe: Recipe, cuda: Version) -> Toolkit:
    if toolkit := find_toolkit(cuda):
        return toolkit
    raise InputError(
        f"The recipe {recipe.name} names CUDA {cuda}, which is not in envbuilder's tables.",
        f"Name a release from {toolkits()[0].version} to {toolkits()[-1].version}, or upgrade envbuilder.",
    )

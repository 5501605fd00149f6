"""The support table: which GPUs and drivers each build runs on, and how far that was tested."""

from collections.abc import Iterable

from msgspec import Struct

from envbuilder.compat.hardware import Sm
from envbuilder.compat.versions import Version
from envbuilder.model.platform import PLATFORMS, X86_64
from envbuilder.planning.apply_rules import lowest_driver
from envbuilder.planning.builds import builds_of
from envbuilder.planning.plan import served_archs
from envbuilder.planning.recipes import Recipe

HEADINGS = ("Version", "CUDA", "cuDNN", "Python", "SM", "Driver", "From", "Coverage", "Tried")

_TRIED = {
    None: "no",
    "built": "built",
    "cpu": "passed on a CPU",
    "compiled": "passed on a CPU; compiled, not run on a GPU",
    "gpu": "passed on a GPU",
}

_INTRODUCTION = """\
# Supported builds

**SM** is the range of GPUs that a build has machine code for, and
**Driver** the oldest that runs it; a newer GPU may need a newer one. **Coverage** is *measured* where it was
read from the real binaries or sources, *inferred* where a neighbouring release was, and *documented* where it
rests on the vendor's word. **Tried** says how far that version and CUDA were taken: installed, through
`smoke --cpu` (which trains, where the framework has a CPU mode), or through `smoke` on a GPU. Rows that
differ only in cuDNN share that mark. A build is for x86-64 unless its version is marked."""


class SupportRow(Struct, frozen=True):
    version: Version
    cuda: Version | None
    cudnn: Version | None
    python: tuple[Version, ...]
    archs: tuple[Sm, ...]
    min_driver: Version
    index: str | None
    evidence: str | None
    tried: str | None
    machine: str

    def cells(self) -> tuple[str, ...]:
        source = "vendor's index" if self.index else "PyPI, conda-forge"
        version = self.version if self.machine == X86_64.machine else f"{self.version} ({self.machine})"
        values = (version, self.cuda, self.cudnn, _span(self.python), _span(self.archs), self.min_driver)
        return (*(str(value or "-") for value in values), source, str(self.evidence), _TRIED[self.tried])


def support_rows(recipe: Recipe) -> list[SupportRow]:
    """Return a row for each of the recipe's builds, newest first."""
    rows = [
        SupportRow(
            build.version,
            build.cuda,
            build.cudnn,
            tuple(sorted(build.spec.python or ())),
            served_archs(build),
            lowest_driver(build, ()),
            build.spec.index,
            build.spec.evidence,
            build.test_record.reached if build.test_record else None,
            build.platform.machine,
        )
        for build in builds_of(recipe, PLATFORMS)
    ]
    return sorted(rows, key=lambda row: (row.machine, row.version, row.cuda or row.version), reverse=True)


def markdown_page(recipes: Iterable[Recipe]) -> str:
    parts = [_INTRODUCTION]
    for recipe in recipes:
        lines = [HEADINGS, ("---",) * len(HEADINGS), *(row.cells() for row in support_rows(recipe))]
        table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        parts.append(f"## {recipe.name}\n\n{recipe.summary}.\n\n{table}")
    return "\n\n".join(parts)


def _span(values: tuple[object, ...]) -> str:
    return "-".join(dict.fromkeys(map(str, values[:1] + values[-1:])))

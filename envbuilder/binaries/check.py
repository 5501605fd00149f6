"""Check whether the libraries that a scan found run on given GPUs and drivers."""

from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct, field
from msgspec.structs import replace

from envbuilder.binaries.library import Library
from envbuilder.binaries.links import Distribution, LinkCheck, Module, wrong_platforms
from envbuilder.binaries.variants import loaded_variants
from envbuilder.binaries.versions import DetectedVersions, read_clues
from envbuilder.compat import rules
from envbuilder.compat.frameworks import binary_traits
from envbuilder.compat.hardware import Driver, Gpu, Sm, Target
from envbuilder.compat.toolkits import find_toolkit, toolkits
from envbuilder.compat.versions import Version
from envbuilder.core.documents import convert
from envbuilder.core.findings import Finding, by_severity

DAMAGED = "library-damaged"

Card = tuple[Gpu, Driver | None]


class Fault(Struct, frozen=True):
    """A library that would be loaded on a GPU, and would not run there."""

    library: Library
    gpu: Gpu
    finding: Finding


class Contents(Struct, frozen=True):
    """The scanner's plain data, validated."""

    libraries: tuple[Library, ...]
    damaged: dict[str, str]
    clues: tuple[str, ...]
    machine: str | None = None
    modules: tuple[Module, ...] = ()
    library_names: tuple[str, ...] = ()
    owners: dict[str, Distribution] = field(default_factory=dict)

    @property
    def needed(self) -> list[Library]:
        """The libraries that must run. If all libraries are optional, they all count."""
        return [library for library in self.libraries if not library.is_optional] or list(self.libraries)

    @property
    def ptx_toolkit(self) -> Version | None:
        """The oldest CUDA whose driver reads the PTX of every library."""
        return max(filter(None, (library.ptx_toolkit for library in self.libraries)), default=None)


class Inspection(Struct, frozen=True):
    libraries: tuple[Library, ...]
    cuda: Version | None
    cudnn: Version | None
    cpu_only: bool
    runs: bool | None  # None if there is no GPU to check against
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]


def read_scan(data: object) -> Contents:
    return convert(data, Contents, "The scanner's report", "Report this to envbuilder's maintainers.")


def check_scan(
    data: object, targets: Iterable[Target] = (), *, archs: Iterable[Sm] = (), may_lack_code: bool = False
) -> Inspection:
    """Return whether the scanned code runs. `archs` are more GPUs, whose driver is not known.

    With `may_lack_code`, finding no GPU code is only a warning, unless a package says that it is CPU-only.
    """
    contents, targets = read_scan(data), tuple(targets)
    links = LinkCheck(contents.modules, contents.library_names, contents.owners)
    facts = read_clues(contents.clues)
    if facts.cuda is None:  # a statically linked runtime has no file name, but PTX has a version
        facts = replace(facts, cuda=contents.ptx_toolkit)
    cards = cards_of(targets, archs)
    machines = {target.machine for target in targets}
    foreign = list(wrong_platforms(contents.machine, contents.modules, contents.clues, machines))
    cpu_only = None if foreign else _built_for_cpu(contents, facts, may_lack_code)
    link_faults = list(links.findings())
    findings = [*foreign, cpu_only, *link_faults]
    for path, problem in sorted(contents.damaged.items()):
        findings.append(
            Finding(
                DAMAGED,
                f"{path} is damaged: {problem}.",
                "Install its package again. For a folder install, run `envbuilder verify --repair`.",
            )
        )
    notes = [f"{name} is a CPU-only build." for name in facts.cpu_only if not cpu_only]
    if facts.compilers and not any(library.layout == "even" for library in contents.libraries):
        notes.append(f"Kernels that {' or '.join(facts.compilers)} compiles at run time are not judged here.")
    loadable = [library for library in contents.needed if library.path not in links.unused_variants]
    for gpu, driver in cards:
        loaded = loaded_variants(loadable, gpu.sm, facts.cuda)
        findings += _check_libraries(loaded, gpu, driver)
        findings += (_check_runtime(library, facts.cuda, driver) for library in loaded)
        findings += _check_versions(facts, gpu, driver) if not cpu_only else ()
        notes += _notes(contents, loaded, gpu)
    found = by_severity(dict.fromkeys(filter(None, findings)))
    errors = [finding for finding in found if finding.severity == "error"]
    # Code that cannot be loaded runs nowhere, so that answer needs no GPU.
    cannot_load = foreign or any(finding.severity == "error" for finding in link_faults)
    runs = not errors if cards or cannot_load else None
    return Inspection(
        contents.libraries, facts.cuda, facts.cudnn, bool(cpu_only), runs, found, tuple(dict.fromkeys(notes))
    )


def cards_of(targets: Iterable[Target], archs: Iterable[Sm] = ()) -> list[Card]:
    """Return each kind of GPU in the targets with its driver, and then the `archs` with none."""
    cards: list[Card] = [(gpu, target.driver) for target in targets for gpu in target.gpus]
    return list(dict.fromkeys((*cards, *((Gpu("", sm), None) for sm in archs))))


def package_faults(
    libraries: Iterable[Library], cuda: Version | None, cards: Iterable[Card], runtimes: Collection[int] = ()
) -> list[Fault]:
    """Return what `check_scan` will find in one wheel's libraries, once they are beside a framework's.

    `runtimes` are the majors of the CUDA runtimes that are installed besides that of `cuda`.
    """
    needed = [library for library in libraries if not library.is_optional]
    majors = {*runtimes, *([cuda.major] if cuda else [])}
    modules = {
        one.path: Module(
            f"/site-packages/{one.path}",
            libraries=(one.runtime,) if one.runtime and one.cuda_major not in majors else (),
        )
        for one in needed
    }
    links = LinkCheck([*modules.values()], (f"libcudart.so.{major}" for major in sorted(majors)), {})
    loadable = [library for library in needed if modules[library.path].path not in links.unused_variants]
    faults = []
    for gpu, driver in cards:
        for library in loaded_variants(loadable, gpu.sm, cuda):
            finding = _check_library(library, gpu, driver) or _check_runtime(library, cuda, driver)
            if not finding and (unlinked := links.fault_in(modules[library.path].path)):
                finding = replace(unlinked, evidence=(library.path,))
            faults += [Fault(library, gpu, finding)] if finding else []
    return faults


def _built_for_cpu(contents: Contents, facts: DetectedVersions, may_lack_code: bool) -> Finding | None:
    """Return a finding if this is a CPU-only build. GPU add-ons of a CPU-only framework do not count."""
    with_code = [library.path for library in contents.libraries if library.layout == "even"]
    if any(framework.name in facts.cpu_only for framework in binary_traits()):
        others = [framework for framework in binary_traits() if framework.name not in facts.cpu_only]
        with_code = [path for path in with_code if any(framework.owns(path) for framework in others)]
    if facts.cpu_only and not with_code:
        message = f"This is a CPU-only build of {' and '.join(facts.cpu_only)}."
    elif contents.libraries or contents.damaged or facts.compilers:
        return None
    elif may_lack_code:
        return Finding(
            "cpu-only-build",
            "No package in the environment has compiled GPU code.",
            "Add a package that uses the GPU. If yours compiles its kernels at run time, nothing is wrong.",
            severity="warning",
        )
    else:
        message = "There is no GPU code here, and no known compiler for it: this looks like a CPU-only build."
    return Finding("cpu-only-build", message, "Install a CUDA build; `envbuilder plan` finds one that fits.")


def _check_versions(facts: DetectedVersions, gpu: Gpu, driver: Driver | None) -> Iterator[Finding | None]:
    if facts.cudnn and len(facts.cudnn.parts) > 1:  # the major alone does not tell the supported GPUs
        yield rules.cudnn_supports_gpu(facts.cudnn, gpu)
    if driver:
        yield rules.driver_supports_gpu(driver, gpu)
        # A CUDA that is newer than the tables needs at least the driver of the newest one in them.
        known = [toolkit for toolkit in toolkits() if facts.cuda and toolkit.version <= facts.cuda]
        if known:
            yield rules.driver_runs_toolkit(driver, known[-1])


def _check_libraries(libraries: list[Library], gpu: Gpu, driver: Driver | None) -> Iterator[Finding | None]:
    """Check each library. NVIDIA's libraries fail together and for one reason, so they share one finding."""
    yield from (_check_library(library, gpu, driver) for library in libraries if library.layout == "even")
    checked = (_check_library(library, gpu, driver) for library in libraries if library.layout != "even")
    if failed := list(filter(None, checked)):
        yield replace(failed[0], evidence=tuple(line for finding in failed for line in finding.evidence))


def _check_library(library: Library, gpu: Gpu, driver: Driver | None) -> Finding | None:
    if not library.runs_on(gpu.sm):
        return _lacks_code(library, gpu)
    if finding := rules.code_runs_on_jetson(library.name, library.code, gpu):
        return replace(finding, evidence=(library.path,))
    toolkit = find_toolkit(library.ptx_toolkit) if library.ptx_toolkit else None
    if library.has_sass_for(gpu.sm) or not (driver and toolkit):
        return None
    finding = rules.driver_reads_ptx(driver, toolkit)
    if not finding:
        return None
    message = f"{library.name} has only PTX for the {gpu}. {finding.message}"
    return replace(finding, message=message, evidence=(library.path,))


def _check_runtime(library: Library, cuda: Version | None, driver: Driver | None) -> Finding | None:
    """Check the driver against a library that links to a later CUDA than the environment's own."""
    if not (driver and library.cuda_major) or (cuda and library.cuda_major <= cuda.major):
        return None
    toolkit = next((one for one in toolkits() if one.version.major == library.cuda_major), None)
    if not (finding := toolkit and rules.driver_runs_toolkit(driver, toolkit)):
        return None
    message = f"{library.name} needs {library.runtime}. {finding.message}"
    return replace(finding, message=message, evidence=(library.path,))


def _lacks_code(library: Library, gpu: Gpu) -> Finding:
    evidence = (library.path,)
    if finding := rules.code_runs_on_gpu(library.name, library.code, gpu):
        return replace(finding, evidence=evidence)
    return Finding(
        "arch-not-in-build",
        f"{library.name} has code for the {gpu} in only {_fraction(library, gpu)}.",
        f"Use a build with code for SM {gpu.sm} throughout.",
        (*evidence, *(f"{group.count} with {group}" for group in library.fatbins[:3])),
    )


def _notes(contents: Contents, loaded: list[Library], gpu: Gpu) -> Iterator[str]:
    needed = contents.needed
    running = [library for library in loaded if library.runs_on(gpu.sm)]
    lists = {
        f"Optional, and without code for the {gpu}": [
            library for library in contents.libraries if library not in needed and not library.runs_on(gpu.sm)
        ],
        f"With only PTX for the {gpu}, which makes the first start slow": [
            library for library in running if not library.has_sass_for(gpu.sm)
        ],
        "Not judged, because the kernels lie outside the fatbins": [
            library for library in running if library.layout == "hidden"
        ],
    }
    for title, libraries in lists.items():
        if libraries:
            yield f"{title}: {', '.join(library.name for library in libraries)}."
    if unused := len(needed) - len(loaded):
        yield f"Variants for another CUDA or GPU, which are not loaded on the {gpu}: {unused}."
    for library in running:
        if library.layout == "even" and library.count(gpu.sm) < library.count():
            yield f"{library.name} has code for the {gpu} in {_fraction(library, gpu)}."


def _fraction(library: Library, gpu: Gpu) -> str:
    return f"{library.count(gpu.sm)} of its {library.count()} fatbins"

"""Check a log's facts against the compatibility rules, and weigh each broken rule as evidence.

`check_versions` covers the driver, CUDA, cuDNN, gcc and the GPUs. `check_packages` covers the compiled
packages that are tied to one release of the framework.
"""

import re
from collections.abc import Iterator, Set

from msgspec import Struct, structs

from envbuilder.compat import rules
from envbuilder.compat.extensions import find_extension
from envbuilder.compat.frameworks import declaring_packages, extension_traits, tied_release
from envbuilder.compat.hardware import Driver, Gpu, GpuCode
from envbuilder.compat.toolkits import Toolkit, find_cudnn, find_toolkit
from envbuilder.compat.versions import Version
from envbuilder.core.findings import Finding
from envbuilder.diagnosis.case import Case, SignatureMatch
from envbuilder.diagnosis.catalog import find_library
from envbuilder.diagnosis.facts import LogFacts
from envbuilder.planning.builds import Build, builds_of
from envbuilder.planning.recipes import find_recipe

# How much a broken rule weighs.
FATAL = 64  # the program cannot work like this
STRONG = 45  # it seldom works, so it is worth saying even where nothing is seen to fail
MODERATE = 35  # it may work: the fact may be about software that the program does not use
WEAK = 15  # common on healthy machines, so it only backs an error message

MISMATCH = "extension-abi-mismatch"
BOTH_KNOWN = 90  # the weight of a mismatch between two CUDA versions that the log shows

# Any other version is a build from source, which fits whatever it was compiled against.
_PUBLISHED = re.compile(r"(\d+(?:\.\d+)+(?:\.post\d+)?)(?:\+(?:cpu|cu\d+))?")
# Local versions, such as +cu118, +pt21cu118 and +cu.12.8.torch.2.11.
_BUILT_FOR_CUDA = re.compile(r"\+.*?cu\.?(1\d)")


_RuleResult = tuple[Finding | None, int, tuple[str, ...]]  # a finding, its weight, and its facts' names


class BrokenRule(Struct, frozen=True):
    finding: Finding
    weight: int
    package: str | None = None  # the package at fault, if it is not the framework


def check_versions(facts: LogFacts, tags: Set[str]) -> list[BrokenRule]:
    """Return the rules that the facts break. `tags` holds the log's signature names and tags."""
    results = [
        *_driver_checks(facts, tags),
        *_compiler_checks(facts, tags),
        *_cudnn_checks(facts),
        *(result for gpu in facts.gpus for result in _gpu_checks(facts, gpu, tags)),
    ]
    return [
        BrokenRule(structs.replace(finding, evidence=facts.evidence(*fact_names)), weight)
        for finding, weight, fact_names in results
        if finding
    ]


def driver_is_known_to_fit(facts: LogFacts) -> bool:
    """Return whether the facts show that the driver is new enough for the CUDA in use."""
    driver, (_, cuda, weight) = _driver(facts), _cuda_in_use(facts)
    return bool(driver and cuda and weight == FATAL and cuda.paired.is_met_by(driver))


def gpus_are_known_to_fit(facts: LogFacts) -> bool:
    """Return whether the facts show that the CUDA in use knows every GPU."""
    _, cuda, weight = _cuda_in_use(facts)
    return bool(facts.gpus and cuda and weight == FATAL and all(gpu.sm in cuda.archs for gpu in facts.gpus))


def _driver(facts: LogFacts) -> Driver | None:
    """Return the log's driver, or else the branch that its "CUDA Version" implies."""
    newest = find_toolkit(facts.host.driver_cuda) if facts.host.driver_cuda else None
    return facts.driver or (Driver(newest.paired.driver.cut(1)) if newest else None)


def _cuda_in_use(facts: LogFacts) -> tuple[str, Toolkit | None, int]:
    """Return the program's CUDA as the name of the fact, the toolkit, and the most weight it can have."""
    if facts.runtime:
        return "runtime", facts.runtime, FATAL
    bundled = facts.framework and facts.framework.bundles_cuda
    if facts.toolkit:
        return "toolkit", facts.toolkit, WEAK if bundled else FATAL
    return "stated_cuda", facts.stated_cuda, MODERATE if bundled else FATAL


def _cudnn_in_use(facts: LogFacts) -> tuple[str, Version | None]:
    return ("cudnn", facts.cudnn) if facts.cudnn else ("cudnn_installed", facts.cudnn_installed)


def _compiles(facts: LogFacts, tags: Set[str]) -> bool:
    return "compiling" in tags or bool(facts.compiler)


def _driver_checks(facts: LogFacts, tags: Set[str]) -> Iterator[_RuleResult]:
    driver = _driver(facts)
    if driver is None or "jetson" in tags:  # a Jetson's driver has numbers of its own
        return
    name, cuda, weight = _cuda_in_use(facts)
    if facts.runtime_floor and not facts.runtime:
        name, cuda, weight = "runtime_major", facts.runtime_floor, FATAL
    fact_names = (name, "driver" if facts.driver else "driver_cuda")
    shown = facts.host.driver_cuda
    # A forward-compatibility package raises the CUDA version that an old driver shows.
    if cuda and not (shown and shown >= cuda.version):
        yield _with_upgrade_advice(rules.driver_runs_toolkit(driver, cuda), facts), weight, fact_names
    offered = [build.toolkit for build in _builds_of_release(facts) if build.toolkit]
    too_new = [rules.driver_runs_toolkit(driver, toolkit) for toolkit in offered]
    if too_new and all(too_new) and not facts.runtime:
        yield too_new[0], MODERATE, fact_names[1:]
    elif not (facts.runtime or facts.stated_cuda or driver.windows):
        yield _driver_runs_usual_build(facts, driver), MODERATE, fact_names[1:]
    if "ptx-refused" in tags or facts.compiler == "nvcc":
        for fact, compiled_with in (("toolkit", facts.toolkit), (name, cuda)):
            if compiled_with:
                yield rules.driver_reads_ptx(driver, compiled_with), MODERATE, (fact, fact_names[1])
    if facts.driver and facts.cudnn:
        yield rules.driver_runs_cudnn(driver, facts.cudnn), MODERATE, ("cudnn", "driver")
    if facts.driver and facts.driver_library and not driver.windows:
        yield _module_matches_libraries(facts), FATAL, ("driver", "driver_library")


def _driver_runs_usual_build(facts: LogFacts, driver: Driver) -> Finding | None:
    """Check the driver against a release's default package, for a log that names no CUDA."""
    if not (facts.framework and facts.version):
        return None
    usual = [cuda for first, cuda in facts.framework.usual_cuda.items() if first <= facts.version]
    toolkit = find_toolkit(max(usual)) if usual else None
    if toolkit is None or (finding := rules.driver_runs_toolkit(driver, toolkit)) is None:
        return None
    lead = f"The default package of {facts.framework.name} {facts.version} is built for {toolkit} or later."
    return structs.replace(finding, message=f"{lead} {finding.message}")


def _with_upgrade_advice(finding: Finding | None, facts: LogFacts) -> Finding | None:
    if finding is None or not facts.gpus:
        return finding
    oldest = min(facts.gpus, key=lambda gpu: gpu.sm)
    return structs.replace(finding, fix=f"{finding.fix.removesuffix('.')}; {rules.upgrade_advice(oldest)}.")


def _module_matches_libraries(facts: LogFacts) -> Finding | None:
    module, library = facts.host.driver, facts.driver_library
    if module is None or library is None or module.is_in(library) or library.is_in(module):
        return None
    return Finding(
        "driver-library-mismatch",
        f"The loaded kernel module is {module}, but the driver's libraries are {library}.",
        "Reboot. If they still differ, remove every NVIDIA driver package and install one version.",
    )


def _compiler_checks(facts: LogFacts, tags: Set[str]) -> Iterator[_RuleResult]:
    toolkit = facts.toolkit or facts.stated_cuda
    if toolkit and facts.gcc and "windows" not in tags:
        # The log's gcc need not be the one that nvcc was given, unless the framework itself names both.
        named = facts.toolkit and facts.compiler == "nvcc"
        weight = FATAL if named else MODERATE if _compiles(facts, tags) else WEAK
        name = "toolkit" if facts.toolkit else "stated_cuda"
        yield rules.compiler_fits_toolkit(facts.gcc, toolkit), weight, (name, "gcc")
    nvcc, runtime = facts.toolkit, facts.runtime
    if nvcc and runtime and nvcc.version.major != runtime.version.major and _compiles(facts, tags):
        finding = Finding(
            "library-conflict",
            f"The framework was built with {runtime}, but its GPU code is compiled here with {nvcc}.",
            f"Install the toolkit of {runtime}, and point PATH and CUDA_HOME at it.",
        )
        yield finding, MODERATE, ("runtime", "toolkit")


def _cudnn_checks(facts: LogFacts) -> Iterator[_RuleResult]:
    loaded, installed = facts.cudnn, facts.cudnn_installed
    name, cuda, weight = _cuda_in_use(facts)
    cudnn_fact, cudnn = _cudnn_in_use(facts)
    if cudnn and cuda:
        yield rules.cudnn_fits_toolkit(cudnn, cuda), min(weight, MODERATE), (cudnn_fact, name)
    if loaded and (built := facts.cudnn_built) and (loaded.major != built.major or loaded < built.cut(2)):
        finding = Finding(
            "cudnn-mismatch",
            f"The framework was built with cuDNN {built}, but {loaded} was loaded.",
            f"Install cuDNN {built.cut(2)}, or a later release of the same major version.",
        )
        yield finding, MODERATE, ("cudnn_built", "cudnn")
    if loaded and installed and loaded.cut(2) != installed.cut(2):
        finding = Finding(
            "library-conflict",
            f"cuDNN {installed} is installed, but {loaded} was loaded: there is a second copy.",
            "Find it with `LD_DEBUG=libs COMMAND 2>&1 | grep libcudnn`, and remove it or take its folder "
            "off LD_LIBRARY_PATH.",
        )
        yield finding, WEAK, ("cudnn", "cudnn_installed")


def _gpu_checks(facts: LogFacts, gpu: Gpu, tags: Set[str]) -> Iterator[_RuleResult]:
    # If the host has different GPUs, the program may be using another one.
    max_weight = FATAL if len({other.sm for other in facts.gpus}) == 1 else MODERATE
    if facts.driver and "jetson" not in tags:
        yield rules.driver_supports_gpu(facts.driver, gpu), MODERATE, ("gpu", "driver")
    if facts.code:
        yield rules.code_runs_on_gpu("The build", facts.code, gpu), max_weight, ("archs", "gpu")
    else:
        yield from _release_runs_on_gpu(facts, gpu, max_weight)
    results = (*_compiler_knows_gpu(facts, gpu, tags), *_build_knows_gpu(facts, gpu))
    for finding, weight, fact_names in results:
        yield finding, min(weight, max_weight), fact_names
    name, cudnn = _cudnn_in_use(facts)
    if cudnn and (release := find_cudnn(cudnn)):
        weight = max_weight if gpu.sm < release.sm[0] else WEAK
        yield rules.cudnn_supports_gpu(cudnn, gpu), weight, (name, "gpu")


def _builds_of_release(facts: LogFacts) -> list[Build]:
    """Return the recipe's builds that the log may be about."""
    if not (facts.framework and facts.version):
        return []
    builds = [
        build
        for build in builds_of(find_recipe(facts.framework.name), [facts.machine])
        if build.version == facts.version and facts.runtime in (None, build.toolkit)
    ]
    return [build for build in builds if build.platform.machine == facts.machine] or builds


def _release_runs_on_gpu(facts: LogFacts, gpu: Gpu, max_weight: int) -> Iterator[_RuleResult]:
    """Check the GPU against the code that the recipe lists for each build of the release."""
    findings = [
        rules.code_runs_on_gpu(str(build), code, gpu) if (code := build.spec.code) else None
        for build in _builds_of_release(facts)
    ]
    if findings and all(findings):
        # Without its CUDA version, this may be a build that the recipe does not list.
        yield findings[0], max_weight if facts.runtime else MODERATE, ("runtime", "gpu")


def _compiler_knows_gpu(facts: LogFacts, gpu: Gpu, tags: Set[str]) -> Iterator[_RuleResult]:
    name, toolkit = ("toolkit", facts.toolkit) if facts.toolkit else ("stated_cuda", facts.stated_cuda)
    if toolkit:
        carried_by_ptx = facts.compiler != "nvcc" and gpu.sm > max(toolkit.archs)
        proven = (
            facts.toolkit and not carried_by_ptx and not GpuCode(tuple(toolkit.archs)).has_sass_for(gpu.sm)
        )
        weight = WEAK if not _compiles(facts, tags) else FATAL if proven else MODERATE
        yield rules.toolkit_targets_gpu(toolkit, gpu), weight, (name, "gpu")


def _build_knows_gpu(facts: LogFacts, gpu: Gpu) -> Iterator[_RuleResult]:
    """Check that the toolkit of the build knew the GPU. If not, the build has no machine code for it."""
    name, cuda, weight = _cuda_in_use(facts)
    if cuda and (finding := rules.toolkit_targets_gpu(cuda, gpu)):
        if GpuCode(tuple(cuda.archs)).has_sass_for(gpu.sm) or facts.compiler:
            weight = WEAK
        elif gpu.sm > max(cuda.archs):  # PTX may still run the program, but seldom its cuDNN
            weight = min(weight, STRONG if name == "runtime" else MODERATE)
        elif name != "runtime":
            weight = min(weight, MODERATE)
        message = f"A build for {cuda} has no kernels made for the {gpu}."
        yield structs.replace(finding, cause="arch-not-in-build", message=message), weight, (name, "gpu")


def check_packages(case: Case, matches: list[SignatureMatch]) -> Iterator[BrokenRule]:
    """Yield a rule for each package that was built for another release of the framework, or another CUDA."""
    facts = case.facts
    for name, listed in facts.packages.items():
        if problem := _mismatch(name, listed.version, facts):
            evidence = tuple(dict.fromkeys((listed.line, *facts.evidence("version", "runtime"))))
            message = f"{name} {listed.version} is built for {problem}."
            yield BrokenRule(Finding(MISMATCH, message, "", evidence), FATAL, name)
    for match in matches:
        if "library-missing" in match.signature.causes:
            yield from _library_of_other_cuda(case.about(match), match)


def _mismatch(name: str, version: str, facts: LogFacts) -> str | None:
    """If a package was built for something other than what is installed, return a clause that names both."""
    framework, installed, runtime = facts.framework, facts.version, facts.runtime
    if not (framework and installed and framework.modules):
        return None
    base, row = framework.modules[0], find_extension(name)
    if not (row.framework == base if row else name.startswith(base) and name != base):
        return None
    published = _PUBLISHED.fullmatch(version)
    release = tied_release(name, published[1], base) if published else None
    if release and not release.fits(str(installed), release.cuda):
        return f"{base}{release.framework}, but {base} {installed} is installed"
    labels = "|".join(traits.series_labels) if (traits := extension_traits(base)) else re.escape(base)
    tag = re.search(rf"\+.*?(?:{labels})\.?(\d)\.?(\d\d?)", version)
    if tag and not installed.is_in(Version(f"{tag[1]}.{tag[2]}")):
        return f"{base} {tag[1]}.{tag[2]}, but {installed} is installed"
    if runtime and (tag := _BUILT_FOR_CUDA.search(version)) and int(tag[1]) != runtime.version.major:
        return f"CUDA {tag[1]}, but {base} is built for {runtime}"
    return None


def _library_of_other_cuda(case: Case, match: SignatureMatch) -> Iterator[BrokenRule]:
    """Yield a rule if a compiled package misses a library of another CUDA than the framework's."""
    file, runtime = case.captured.get("library", ""), case.facts.runtime
    library = find_library(file)
    if not (library and library.cuda and case.package and _is_tied(case.package)):
        return
    if runtime and runtime.version.major == library.cuda.major:
        return
    framework = f"is built for {runtime}" if runtime else "does not bring it"
    message = (
        f"{case.package} needs {file}, so it is built for CUDA {library.cuda}, but the framework {framework}."
    )
    finding = Finding(MISMATCH, message, "", (*match.quotes, *case.facts.evidence("runtime")))
    # This must outrank the missing library. It is certain only if both CUDA versions are known.
    yield BrokenRule(finding, BOTH_KNOWN if runtime else BOTH_KNOWN - 1, case.package)


def _is_tied(package: str) -> bool:
    row = find_extension(package)
    return package in declaring_packages() or bool(row and row.tie in ("compiled", "undeclared"))

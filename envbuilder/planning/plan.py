"""Turn a chosen build into a plan: its stack, the reasons for each choice, and warnings."""

from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.compat import rules
from envbuilder.compat.hardware import Gpu, Sm, Target, listed, sass_runs_on
from envbuilder.compat.toolkits import arm_only, generation_of, is_newer_than_tables, jetpack_only, toolkits
from envbuilder.core.findings import Finding
from envbuilder.model.platform import AARCH64, X86_64
from envbuilder.model.stack import Stack
from envbuilder.planning.apply_rules import (
    compiled_arch,
    gcc_for,
    gpu_rules,
    gpu_warnings,
    lowest_driver,
    minor_faults,
    needs_ptx_jit,
    nvcc_for,
    nvcc_variables,
    waived_rules,
    why_gcc,
)
from envbuilder.planning.builds import Build
from envbuilder.planning.constraints import Constraints, pythons_for
from envbuilder.planning.variables import harmful_variables, variable_warnings, variables_left_out

# Over 500 MB that no C, C++ or CUDA build reads: the sysroot's locales, and the Objective-C compilers.
_UNUSED_COMPILER_FILES = (
    "{machine}-conda-linux-gnu/sysroot/usr/lib64/locale",
    "{machine}-conda-linux-gnu/sysroot/usr/share",
    "libexec/gcc/*/*/cc1obj*",
)


class Plan(Struct, frozen=True, kw_only=True):
    stack: Stack
    build: Build
    constraints: Constraints
    reasons: dict[str, str]  # by part: framework, python, cuda, cudnn, gcc, machine, index, as_of, target
    findings: tuple[Finding, ...] = ()  # warnings and notes
    # The variables that the stack does not need, and that an earlier lock may keep.
    spare_env: dict[str, str] = {}

    def constrained(self, **changes: object) -> "Plan":
        """Return the plan with these fields of its constraints replaced."""
        return replace(self, constraints=replace(self.constraints, **changes))


def plan_for(build: Build, targets: tuple[Target, ...], constraints: Constraints, why: str) -> Plan:
    gpus = tuple(gpu for target in targets for gpu in target.gpus)
    archs = tuple(sorted({gpu.sm for gpu in gpus})) or _default_archs(build)
    spec, nvcc, gcc = build.spec, nvcc_for(build, constraints), gcc_for(build, constraints)
    env, left_out = _filled(spec.env, build, archs), variables_left_out(build, targets, archs)
    spare = left_out - harmful_variables(build, (gpu.sm for gpu in gpus)) - dict(constraints.variables).keys()
    stack = Stack(
        framework=build.recipe.name,
        version=str(build.version),
        python=pythons_for(build, constraints)[0],
        cuda=build.cuda,
        cudnn=build.cudnn,
        gcc=gcc,
        nvcc=nvcc.version if nvcc else None,
        api=build.recipe.api,
        archs=archs,
        archs_assumed=not gpus
        and bool(constraints.pip or constraints.conda or constraints.conda_or_pip or constraints.local),
        min_driver=lowest_driver(build, gpus),
        libraries=spec.libraries,
        env={name: value for name, value in env.items() if name not in left_out}
        | nvcc_variables(build, constraints)
        | dict(constraints.variables),
        cpu_env=_filled(spec.cpu_env, build, archs),
        build_env=_filled(spec.build_env, build, _known_to_toolkit(archs, build)),
        prune=(_unused_compiler_files(build) if gcc else ()) + spec.prune,
        files=build.recipe.files,
        patches=spec.patches,
    )
    reasons = {"framework": why, **dict(_reasons(stack, build, targets, constraints))}
    warnings = (*waived_rules(build, targets, constraints), *target_warnings(build, stack, targets))
    return Plan(
        stack=stack,
        build=build,
        constraints=constraints,
        reasons=reasons,
        findings=tuple(dict.fromkeys(warnings)),
        spare_env={name: env[name] for name in spare},
    )


def with_nvcc(plan: Plan) -> Plan:
    """Return the plan with nvcc and gcc added, for when a resolved package turns out to need them."""
    build, constraints = plan.build, replace(plan.constraints, nvcc=True)
    nvcc = nvcc_for(build, constraints)
    stack = replace(
        plan.stack,
        nvcc=nvcc.version if nvcc else None,
        gcc=gcc_for(build, constraints),
        env=plan.stack.env | nvcc_variables(build, constraints),
        prune=_unused_compiler_files(build) + build.spec.prune,
    )
    return replace(plan, stack=stack, constraints=constraints)


def _unused_compiler_files(build: Build) -> tuple[str, ...]:
    return tuple(pattern.format(machine=build.platform.machine) for pattern in _UNUSED_COMPILER_FILES)


def served_archs(build: Build) -> tuple[Sm, ...]:
    """Return the architectures that the build runs on without PTX JIT or a warning."""
    elsewhere = jetpack_only() if build.platform == AARCH64 else arm_only()
    known = {sm for toolkit in toolkits() for sm in toolkit.archs} - elsewhere.sm
    gpus = (Gpu("", sm) for sm in sorted(known))
    running = (gpu for gpu in gpus if not any(gpu_rules(build, gpu)) and not needs_ptx_jit(build, gpu))
    return tuple(gpu.sm for gpu in running if not gpu_warnings(build, gpu))


def _default_archs(build: Build) -> tuple[Sm, ...]:
    served = served_archs(build)
    return tuple(sm for sm in served if sm in build.recipe.default.archs) or served


def _known_to_toolkit(archs: tuple[Sm, ...], build: Build) -> tuple[Sm, ...]:
    """Replace each architecture that the toolkit does not know by an earlier one whose code runs on it."""
    known = (build.toolkit.archs if build.toolkit else frozenset()) - arm_only().sm
    nearest = (max((own for own in known if sass_runs_on(own, sm)), default=sm) for sm in archs)
    return tuple(dict.fromkeys(nearest))


def _filled(variables: Mapping[str, str], build: Build, archs: tuple[Sm, ...]) -> dict[str, str]:
    archs = tuple(sorted({compiled_arch(build, sm) for sm in archs}))
    dotted, digits = " ".join(map(str, archs)), ";".join(sm.digits for sm in archs)
    return {
        name: build.fill(value).replace("{archs}", dotted).replace("{arch_digits}", digits)
        for name, value in variables.items()
    }


def _reasons(
    stack: Stack, build: Build, targets: tuple[Target, ...], constraints: Constraints
) -> Iterator[tuple[str, str]]:
    supported = sorted(build.spec.python or ())
    span = f"{supported[0]} to {supported[-1]}" if len(supported) > 1 else f"only {supported[0]}"
    asked = f"matches {constraints.python}; " if constraints.python else ""
    yield "python", f"{asked}this build supports {span}"
    if toolkit := build.toolkit:
        behind = [target.driver for target in targets if not toolkit.paired.is_met_by(target.driver)]
        if any(gpu.sm not in toolkit.archs for target in targets for gpu in target.gpus):
            yield "cuda", "older than the GPU, which runs its predecessor's code"
        elif any(rules.driver_runs_toolkit(driver, toolkit) for driver in behind):
            yield "cuda", "too new for the driver, and taken because of --allow"
        elif behind:
            yield "cuda", f"runs on driver {behind[0]} through minor-version compatibility"
        elif targets:
            yield "cuda", "supported outright by the driver, and able to target the GPU"
        else:
            yield "cuda", "the toolkit of this build"
    if stack.cudnn:
        yield "cudnn", "fits the framework, the toolkit and the GPU"
    if stack.gcc:
        yield "gcc", why_gcc(build, constraints)
    if build.platform != X86_64:
        yield "machine", f"the target is an {build.platform.title} machine"
    if build.spec.index:
        yield "index", "the vendor's own, for the framework and its companions alone"
    if not targets:
        names = list(dict.fromkeys(generation_of(sm).name for sm in stack.archs))
        yield (
            "target",
            f"No GPU was found or named. This build serves {', '.join(names)} (SM {listed(stack.archs)}) "
            f"on driver {stack.min_driver} or newer.",
        )


def target_warnings(build: Build, stack: Stack, targets: tuple[Target, ...]) -> Iterator[Finding]:
    """Yield what may go wrong with a stack of this build on the targets, although no rule is broken."""
    if build.spec.caveat:
        yield Finding(
            "build-caveat",
            f"{build} {build.spec.caveat}.",
            "Run `envbuilder smoke` on the GPU, and check the project's results.",
            severity="warning",
        )
    for target in targets:
        yield from variable_warnings(build, stack.env, target)
        if is_newer_than_tables(target.driver):
            yield Finding(
                "driver-unknown",
                f"Driver {target.driver} is newer than envbuilder's tables, and may have dropped old GPUs.",
                "Run `envbuilder smoke` after the build, and upgrade envbuilder.",
                severity="warning",
            )
        needed = lowest_driver(build, target.gpus, windows=target.driver.windows)
        if target.driver.version < needed and target.driver.version.reaches(needed):
            yield Finding(
                "driver-assumed",
                f"Driver {target.driver} was taken to be {needed} or newer.",
                "Give the whole version, as nvidia-smi shows it, to be sure.",
                severity="warning",
            )
        for gpu in target.gpus:
            yield from gpu_warnings(build, gpu)
            yield from minor_faults(build, gpu)
            if needs_ptx_jit(build, gpu):
                yield Finding(
                    "ptx-jit",
                    f"{build} has no machine code for the {gpu}, so it relies on PTX JIT. "
                    "The first run may spend minutes compiling in the driver.",
                    "",
                    severity="warning",
                )

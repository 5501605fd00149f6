"""Choose the fix for a user's case from the table, and fill in that user's versions and names."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from envbuilder.compat.extensions import Extension, find_extension
from envbuilder.compat.gpu_names import find_gpu
from envbuilder.compat.hardware import Driver, Gpu, Target
from envbuilder.compat.toolkits import generation_of, toolkits
from envbuilder.compat.versions import Version
from envbuilder.core.errors import IncompatibleError, InputError
from envbuilder.diagnosis.case import Case
from envbuilder.diagnosis.catalog import find_library, fix_rows
from envbuilder.diagnosis.facts import LogFacts
from envbuilder.host.targets import find_targets
from envbuilder.model.platform import X86_64
from envbuilder.planning.apply_rules import needs_ptx_jit
from envbuilder.planning.constraints import Constraints, parse_range
from envbuilder.planning.plan import Plan
from envbuilder.planning.planner import possible_plans
from envbuilder.planning.recipes import Recipe, find_recipe, recipe_folders

_FIELD = re.compile(r"\{(?P<name>\w+)(?:\|(?P<stand_in>[^}]*))?\}")


def fix_for(cause: str, case: Case, message: str | None, *, general: bool) -> str | None:
    """Return the first fix whose conditions hold and whose values are known.

    `message` names the signature behind the finding. Without `general`, only fixes written for it count.
    """
    tags = case.tags | {f"in-{case.package}"}
    rows = [
        row
        for row in fix_rows()
        if row.cause == cause
        and (message in row.after if row.after else general)
        and tags.issuperset(row.needs)
        and tags.isdisjoint(row.unless)
    ]
    values = _values(case) if rows else {}
    for row in rows:
        if "{install}" in row.fix:  # only now, since it takes the planner
            values |= _install_command(cause, case)
        with suppress(KeyError):
            return fill(row.fix, values)
    return None


def fill(template: str, values: dict[str, str]) -> str:
    """Replace each `{name}` or `{name|stand-in}`. Raise KeyError for an unknown value with no stand-in."""

    def value(field: re.Match[str]) -> str:
        name, stand_in = field.group("name", "stand_in")
        return values[name] if stand_in is None else values.get(name, stand_in)

    return _FIELD.sub(value, template)


def _values(case: Case) -> dict[str, str]:
    facts, host = case.facts, case.facts.host
    library = find_library(case.captured.get("library", ""))
    cuda = _cuda_values(facts.runtime.version) if facts.runtime else {}
    known = {
        "driver": host.driver,
        "driver_cuda": host.driver_cuda,
        "version": facts.version,
        "archs": ";".join(dict.fromkeys(str(gpu.sm) for gpu in facts.gpus)),
        "arch_digits": ";".join(dict.fromkeys(gpu.sm.digits for gpu in facts.gpus)),
        "newest_gcc": facts.toolkit and facts.toolkit.newest_gcc,
        "cudnn_built": facts.cudnn_built and facts.cudnn_built.cut(2),
        "toolkit_for_name": _toolkits_for(case.captured.get("name", "")),
        "package": case.package,
        "library_install": library and fill(library.install, cuda),
        **cuda,
    }
    values = {name: str(value) for name, value in known.items() if value} | case.captured
    if case.package and (row := find_extension(case.package)):
        values |= reinstall_values(case.package, row, facts)
    return values


def _toolkits_for(arch: str) -> str | None:
    """Return the toolkits that compile for an architecture such as `90a`, in words."""
    able = [each.version for each in toolkits() if any(sm.digits == arch.rstrip("af.") for sm in each.archs)]
    if not able:
        return None
    return (
        f"CUDA {able[0]} or newer" if able[-1] == toolkits()[-1].version else f"CUDA {able[0]} to {able[-1]}"
    )


def _cuda_values(cuda: Version) -> dict[str, str]:
    return {"cuda": str(cuda), "cuda_major": str(cuda.major), "cuda_tag": f"cu{cuda.major}{cuda.minor}"}


def _install_command(cause: str, case: Case) -> dict[str, str]:
    """Return, as the value `install`, the command that puts a fitting build into the user's environment."""
    facts = case.facts
    if not (facts.gpus and facts.framework and facts.framework.install and (recipe := recipe_of(case))):
        return {}
    driver = facts.driver or _assumed_driver(case)
    if driver is None:
        return {}
    targets = [Target(driver, facts.gpus, machine_of(case))]
    plan = next(plans_avoiding(cause, case, recipe, targets, Constraints()), None)
    if plan is None or plan.stack.cuda is None:
        return {}
    index = plan.build.spec.index
    values = {"version": plan.stack.version, **_cuda_values(plan.stack.cuda)}
    command = fill(facts.framework.install, values | ({"index": f" --index-url {index}"} if index else {}))
    return {
        "install": f"`{command}`"
        + ("" if facts.driver else f" (for driver {plan.stack.min_driver} or newer)")
    }


def _assumed_driver(case: Case) -> Driver | None:
    """Return the driver that the log's "CUDA Version" implies, or else the newest for its GPUs."""
    shown, gpus = case.facts.host.driver_cuda, case.facts.gpus
    last = [branch for gpu in gpus if (branch := generation_of(gpu.sm).last_branch)]
    drivers = [toolkit.paired.driver for toolkit in toolkits() if not shown or toolkit.version <= shown]
    supported = [driver for driver in drivers if all(driver.major <= branch for branch in last)]
    return Driver(max(supported)) if supported else None


_AFRESH = "pip install --force-reinstall --no-deps --no-cache-dir"


def reinstall_values(name: str, row: Extension, facts: LogFacts) -> dict[str, str]:
    """Return `build_env` and `reinstall`, the values that fixes use for this package."""
    sms = [gpu.sm for gpu in facts.gpus]
    # A variable that names architectures is left out where the GPU is not known: the build then detects it.
    archs = {"arch_digits": ";".join(dict.fromkeys(sm.digits for sm in sms))} if sms else {}
    settings = []
    for variable, template in row.build_env.items():
        if variable.startswith("ENVBUILDER_"):  # only envbuilder's own builds read these
            continue
        with suppress(KeyError):
            settings.append(f"{variable}={shlex.quote(template.format_map(archs))} ")
    if sms and row.tie == "compiled":
        settings.append(f"TORCH_CUDA_ARCH_LIST={shlex.quote(';'.join(dict.fromkeys(map(str, sms))))} ")
    build_env = "".join(settings)
    return {"build_env": build_env, "reinstall": _reinstall(name, row, facts, build_env)}


def _reinstall(name: str, row: Extension, facts: LogFacts, build_env: str) -> str:
    cuda = facts.runtime.version if facts.runtime else None
    version = str(facts.version) if facts.version else None
    if row.releases:
        fitting = [each for each in row.releases if each.fits(version, cuda or each.cuda)]
        if fitting and (version if row.framework else cuda):
            return f"Install the release that fits: `{_AFRESH} '{name}{fitting[-1].versions}'`."
        pairs = "; ".join(f"{name}{each.versions} for {row.built_for(each)}" for each in row.releases[-5:])
        return f"Install the release that fits: {pairs}."
    if row.tie == "declared":
        return (
            f"Run `pip uninstall {name}`, then `pip install {name} {row.framework}=={version or 'YOURS'}`, "
            "so that pip chooses the release that fits. Both must be built for one CUDA."
        )
    compile_it = f"`{build_env}{_AFRESH} --no-build-isolation --no-binary {name} {name}`"
    for page in (each.page for each in row.prebuilt if each.page and cuda and facts.version):
        with suppress(KeyError):
            address = page.format(framework=facts.version, cuda=cuda)
            return f"Install its makers' wheel, `{_AFRESH} {name} -f {address}`, or compile it: {compile_it}."
    wheel = (
        f", or install its makers' wheel for exactly your {row.framework} and CUDA" if row.prebuilt else ""
    )
    return f"Compile it again, with the nvcc of the framework's CUDA on PATH: {compile_it}{wheel}."


def recipe_of(case: Case) -> Recipe | None:
    framework = case.facts.framework
    return find_recipe(framework.name) if framework and framework.name in recipe_folders(()) else None


def plans_avoiding(
    cause: str, case: Case, recipe: Recipe, targets: list[Target], base: Constraints
) -> Iterator[Plan]:
    """Yield the plans that are free of the fault, those of the log's own version first."""
    version = case.facts.version
    for wanted in dict.fromkeys([parse_range(str(version), recipe.name) if version else "", ""]):
        try:
            plans = possible_plans(recipe, targets, replace(base, version=wanted))
            yield from (plan for plan in plans if avoids(cause, case, plan, targets))
        except (InputError, IncompatibleError):
            if not wanted:  # otherwise the recipe does not list the log's version
                raise


def avoids(cause: str, case: Case, plan: Plan, targets: list[Target]) -> bool:
    """Tell whether a plan is free of a fault that the planner's rules alone would let through."""
    build, facts = plan.build, case.facts
    if build.toolkit and (cause == "driver-too-old" and "ptx-refused" in case.tags):
        # Minor-version compatibility does not cover PTX.
        return all(build.toolkit.paired.is_met_by(target.driver) for target in targets)
    if cause == "arch-not-in-build" and "gpu-covered" not in case.tags:
        is_the_failing_build = build.version == facts.version and build.toolkit == facts.runtime
        on_ptx = any(needs_ptx_jit(build, gpu) for target in targets for gpu in target.gpus)
        return not (is_the_failing_build or on_ptx)
    return True


def machine_of(case: Case) -> str:
    """Return the processor that the log shows, or that its GPUs imply."""
    implied = machine_implied_by(case.facts.gpus)
    return case.facts.host.machine if implied == X86_64.machine else implied


def machine_implied_by(gpus: tuple[Gpu, ...]) -> str:
    """Return the processor that `build` assumes when --gpu names these GPUs."""
    if not gpus:
        return X86_64.machine
    return find_targets(gpu_arguments(gpus), Driver(toolkits()[-1].paired.driver), (), None)[0].machine


def gpu_arguments(gpus: tuple[Gpu, ...]) -> list[str]:
    return list(dict.fromkeys(map(_gpu_argument, gpus)))


def _gpu_argument(gpu: Gpu) -> str:
    """Return the value for --gpu: the name where that settles the SM, else `sm_NN`."""
    with suppress(InputError):
        if gpu.name and not gpu.name.endswith("...") and find_gpu(gpu.name).sm == gpu.sm:
            return gpu.name
    return f"sm_{gpu.sm.digits}"

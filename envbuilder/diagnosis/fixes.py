"""Choose a fix from the table, and fill in the versions, packages and commands of the user's case."""

import re
import shlex
from contextlib import suppress

from envbuilder.compat.extensions import Extension, find_extension
from envbuilder.compat.frameworks import extension_traits
from envbuilder.compat.hardware import Driver, Target
from envbuilder.compat.toolkits import generation_of, toolkits
from envbuilder.compat.versions import Version
from envbuilder.diagnosis.advice import plans_avoiding
from envbuilder.diagnosis.case import Case
from envbuilder.diagnosis.catalog import find_library, fix_rows
from envbuilder.diagnosis.facts import LogFacts
from envbuilder.planning.constraints import Constraints
from envbuilder.planning.recipes import find_recipe

_FIELD = re.compile(r"\{(?P<name>\w+)(?:\|(?P<default>[^}]*))?\}")

_FORCE_INSTALL = "pip install --force-reinstall --no-deps --no-cache-dir"


def fix_for(cause: str, case: Case, message: str | None, *, general: bool) -> str | None:
    """Return the first fix whose conditions are met and whose values are all known.

    `message` is the name of the signature behind the finding. Unless `general` is set, only the fixes that
    were written for that signature count.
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
        if "{install}" in row.fix:  # computed late, because it runs the planner
            values |= _install_command(cause, case)
        with suppress(KeyError):
            return fill(row.fix, values)
    return None


def fill(template: str, values: dict[str, str]) -> str:
    """Replace each `{name}` or `{name|default}`. Raise KeyError for an unknown value with no default."""

    def value(field: re.Match[str]) -> str:
        name, default = field.group("name", "default")
        return values[name] if default is None else values.get(name, default)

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
        values["build_env"] = _build_env(row, values)
        values["reinstall"] = _reinstall(case.package, row, facts, values["build_env"])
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


def _build_env(row: Extension, values: dict[str, str]) -> str:
    """Return the variables to set for compiling a package, as the start of a shell command."""
    traits = extension_traits(row.framework or "") if row.tie == "compiled" else None
    settings = ""
    for variable, template in (row.build_env | (traits.build_env if traits else {})).items():
        # Only envbuilder's builds read its own variables. If the GPU is not known, the compile detects it.
        if not variable.startswith("ENVBUILDER_"):
            with suppress(KeyError):
                settings += f"{variable}={shlex.quote(template.format_map(values))} "
    return settings


def _reinstall(name: str, row: Extension, facts: LogFacts, build_env: str) -> str:
    """Return the advice for installing a build of a compiled package that fits the framework."""
    cuda = facts.runtime.version if facts.runtime else None
    version = str(facts.version) if facts.version else None
    if row.releases:
        fitting = [each for each in row.releases if each.fits(version, cuda or each.cuda)]
        if fitting and (version if row.framework else cuda):
            return f"Install the release that fits: `{_FORCE_INSTALL} '{name}{fitting[-1].versions}'`."
        pairs = "; ".join(f"{name}{each.versions} for {row.built_for(each)}" for each in row.releases[-5:])
        return f"Install the release that fits: {pairs}."
    if row.tie == "declared":
        return (
            f"Run `pip uninstall {name}`, then `pip install {name} {row.framework}=={version or 'YOURS'}`, "
            "so that pip chooses the release that fits. Both must be built for one CUDA."
        )
    compile_it = f"`{build_env}{_FORCE_INSTALL} --no-build-isolation --no-binary {name} {name}`"
    for page in (each.page for each in row.prebuilt if each.page and cuda and facts.version):
        with suppress(KeyError):
            download = f"{_FORCE_INSTALL} {name} -f {page.format(framework=facts.version, cuda=cuda)}"
            return f"Install the prebuilt wheel, `{download}`, or compile it: {compile_it}."
    wheel = (
        f", or install the prebuilt wheel for exactly your {row.framework} and CUDA" if row.prebuilt else ""
    )
    return f"Compile the package again, with the nvcc of the framework's CUDA on PATH: {compile_it}{wheel}."


def _install_command(cause: str, case: Case) -> dict[str, str]:
    """Return the value for `{install}`: the command that installs a fitting build of the framework."""
    facts = case.facts
    driver = facts.driver or _assumed_driver(case)
    if not (driver and facts.gpus and facts.framework and facts.framework.install):
        return {}
    target = Target(driver, facts.gpus, facts.machine)
    plan = next(plans_avoiding(cause, case, find_recipe(facts.framework.name), target, Constraints()), None)
    if plan is None or plan.stack.cuda is None:
        return {}
    index = plan.build.spec.index
    values = {"version": plan.stack.version, **_cuda_values(plan.stack.cuda)}
    command = fill(facts.framework.install, values | ({"index": f" --index-url {index}"} if index else {}))
    condition = "" if facts.driver else f" (for driver {plan.stack.min_driver} or newer)"
    return {"install": f"`{command}`{condition}"}


def _assumed_driver(case: Case) -> Driver | None:
    """Return the driver that the log's "CUDA Version" implies, or else the newest for its GPUs."""
    shown, gpus = case.facts.host.driver_cuda, case.facts.gpus
    last = [branch for gpu in gpus if (branch := generation_of(gpu.sm).last_branch)]
    drivers = [toolkit.paired.driver for toolkit in toolkits() if not shown or toolkit.version <= shown]
    supported = [driver for driver in drivers if all(driver.major <= branch for branch in last)]
    return Driver(max(supported)) if supported else None

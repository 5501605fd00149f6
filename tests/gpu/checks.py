"""The checks of `make test-gpu`. Each is `pass`, `fail` or `skipped`, and all go into one report."""

import json
import platform
import traceback
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from envbuilder import __version__, api
from envbuilder.core.progress import Progress
from envbuilder.environment.find import choose_environment
from envbuilder.environment.kinds import Image
from envbuilder.environment.start.process import ProcessStarter
from envbuilder.environment.start.starter import StartOptions
from envbuilder.planning.recipes import load_recipes
from envbuilder.smoke.configure import local_config
from envbuilder.smoke.events import Done, parse_event
from envbuilder.workspace import Workspace
from tests.gpu.raw import raw_output

NO_GPU = "There is no working NVIDIA GPU here, so nothing was tested. `envbuilder detect` says more."
USES_THE_GPU = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0) != 0)"


class Printed(Progress):
    def step(self, title):
        print(f"  {title}", flush=True)


def check_all(path, image, recipe_folders):
    """Write the report, and return None, or why the test failed."""
    checks = {}
    report = {
        "envbuilder": __version__,
        "python": platform.python_version(),
        "raw": raw_output(),
        "checks": checks,
    }

    def check(name, function, *arguments):
        print(name, flush=True)
        try:
            checks[name] = function(*arguments)
        except Exception:  # a bug that only a real GPU shows is what the report is for
            checks[name] = outcome(False, traceback=traceback.format_exc())
        print(f"  {checks[name]['status']}. {checks[name].get('reason', '')}".rstrip(), flush=True)
        path.write_text(json.dumps(report, indent=1, default=repr))
        return checks[name]["status"] == "pass"

    if not check("detect", detect):
        return NO_GPU
    check(
        "smoke --local --thorough",
        lambda: result_of(api.smoke(local=True, thorough=True, recipes=recipe_folders, progress=Printed())),
    )
    for recipe in load_recipes(map(Path, recipe_folders)).values():
        if local_config([recipe]).scripts:
            check(f"{recipe.name}: inspect against a run", inspect_against_run, recipe)
    check("container", container, image, checks["detect"]["result"]["engine"])
    print(f"The report is {path}. It holds the GPUs' UUIDs and serial numbers, and this host's name.")
    failed = [name for name, found in checks.items() if found["status"] == "fail"]
    return f"Failed: {'; '.join(failed)}." if failed else None


def outcome(passed, **details):
    return {"status": "pass" if passed else "fail", **details}


def result_of(result):
    return outcome(result.ok, result=result.as_dict())


def detect():
    host = api.detect()
    return outcome(host.ok and host.gpus, result=host.as_dict())


def inspect_against_run(recipe):
    """The probe alone does not judge GPU code, so the framework runs whatever `inspect` says of it."""
    folder = next(iter(find_spec(recipe.module.partition(".")[0]).submodule_search_locations))
    inspection = api.inspect(folder)
    starter = ProcessStarter(None, None, Workspace(), StartOptions())
    log = list(starter.probe(replace(local_config([recipe]), device="gpu")))
    stages = (event for event in map(parse_event, log) if isinstance(event, Done))
    ran = any(stage.stage == "framework" and stage.status == "pass" for stage in stages)
    details = {"inspect": inspection.as_dict(), "log": log}
    if ran and (inspection.runs is None or inspection.cpu_only):  # it compiles late, or has a plugin
        return {
            "status": "skipped",
            "reason": "It ran, and its folder holds no GPU code to judge.",
            **details,
        }
    said, did = "runs" if inspection.runs else "does not run", "ran" if ran else "did not"
    reason = f"inspect says that it {said}, and it {did}."
    return outcome(ran and inspection.runs, reason=reason, **details)


def container(name, engine):
    if not engine:
        return {"status": "skipped", "reason": "There is no container engine."}
    try:
        image = choose_environment(name, Workspace())
    except api.EnvbuilderError:
        if name:
            raise
        image = None
    if not isinstance(image, Image):
        reason = (
            "There is no image. Make one with `envbuilder build --framework cuda`, or name it with IMAGE=."
        )
        return {"status": "skipped", "reason": reason}
    smoke = api.smoke(image.name, progress=Printed())
    status = api.run(["python", "-c", USES_THE_GPU], image=image.name).status if smoke.ok else None
    return outcome(status == 0, smoke=smoke.as_dict(), run=status)

"""Choose the locks and the hosts that `plan --locked` judges, and give each pair a verdict."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.compat.hardware import Gpu, Target
from envbuilder.core.errors import InputError
from envbuilder.core.findings import Finding, by_severity
from envbuilder.core.paths import LOCK_NAME, lock_path, user_path
from envbuilder.host.targets import NAMED_TARGET, THIS_HOST, on_platform, parse_driver
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import read_lock
from envbuilder.model.platform import parse_platform
from envbuilder.model.request import Request, option_name
from envbuilder.planning.planner import hosts_by_kind
from envbuilder.planning.recipes import find_recipe, load_recipes
from envbuilder.project.gpu_packages import judge_packages
from envbuilder.resolve.gpu_code import judge_recorded_code
from envbuilder.resolve.judge import judge_lock
from envbuilder.resolve.options import as_typed
from envbuilder.resolve.targets import resolve_targets
from envbuilder.workspace import Workspace

_TARGET_OPTIONS = {"gpu", "driver", "host", "devices", "machine", "recipes"}


class Verdict(Struct, frozen=True):
    """What stands in the way of running one lock on each of its hosts."""

    path: Path
    lock: Lock
    hosts: tuple[tuple[Target, tuple[Finding, ...]], ...]


def judge_locks(paths: Sequence[Path], typed: Request, workspace: Workspace) -> list[Verdict]:
    """Judge each lock, given as a file or as a project's folder. With no paths, judge the project's lock."""
    if choices := typed.given().keys() - _TARGET_OPTIONS:
        raise InputError(
            f"--locked judges a lock as it is, so --{option_name(min(choices))} cannot be chosen.",
            "Drop --locked, or that option.",
        )
    if not paths:
        saved = as_typed(workspace.settings.request) if workspace.settings else Request()
        return [_judge(lock_path(), workspace.required_lock(), saved.overridden_by(typed))]
    files = dict.fromkeys(path / LOCK_NAME if path.is_dir() else path for path in paths)
    return [_judge(file, read_lock(file), typed) for file in files]


def _judge(path: Path, lock: Lock, request: Request) -> Verdict:
    targets = _targets(lock, request)
    recorded = (path.parent / user_path(name) for name in (lock.request or Request()).recipes)
    folders = list(map(user_path, request.recipes)) or list(filter(Path.is_dir, recorded))
    recipe, recipes = None, load_recipes()
    with suppress(InputError):  # A lock builds without its recipe, so it can be judged without one too.
        recipe = find_recipe(lock.stack.framework, folders)
        recipes = load_recipes(folders)
    hosts = []
    for kind in hosts_by_kind(targets):
        findings = judge_lock(lock, recipe, kind[:1])
        if kind[0].machine == lock.machine:
            findings += judge_packages(lock, list(recipes.values()), kind[:1])
            findings += judge_recorded_code(lock, kind[:1])
        hosts += [(host, by_severity(findings)) for host in kind]
    return Verdict(path, lock, tuple(hosts))


def _targets(lock: Lock, request: Request) -> tuple[Target, ...]:
    """Return the machines that the options name. --driver alone means the lock's own, with that driver."""
    if request.driver is None or request.gpu or request.host or request.devices is not None:
        if targets := resolve_targets(request):
            return targets
        raise InputError(
            "There is no GPU here to judge the lock for.",
            "Pass --driver to judge the lock's own targets, --gpu and --driver, or --host.",
        )
    driver = parse_driver(request.driver)
    # A lock that names no machine claims to run on each of its architectures.
    own = lock.targets or [Target(driver, (Gpu("", sm),), lock.machine) for sm in lock.stack.archs]
    targets = tuple(replace(target, driver=driver, name=_name_in_lock(target)) for target in own)
    if request.machine is None:
        return targets
    return tuple(on_platform(target, parse_platform(request.machine)) for target in targets)


def _name_in_lock(target: Target) -> str:
    """Return a host file's name. The words "this host" meant the machine that made the lock."""
    return "the lock's target" if target.name in (THIS_HOST, NAMED_TARGET) else target.name

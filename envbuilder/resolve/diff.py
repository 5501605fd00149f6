"""Whether a lock still answers a plan, and how two locks differ."""

import json
from collections.abc import Iterator
from hashlib import sha256

from msgspec.structs import replace

from envbuilder.core.documents import to_plain
from envbuilder.core.stable_yaml import without_defaults
from envbuilder.model.lock import CondaPackage, Lock, Package
from envbuilder.model.platform import X86_64
from envbuilder.planning.plan import Plan

# The fields that count even when they are empty. Those added since count only when they are set, so that a
# lock of format 1 still answers the request that it was made for.
_ALWAYS_DIGESTED = {
    *("python", "cuda", "cudnn", "gcc", "nvcc", "code", "hands_ptx_to_driver", "min_driver", "index"),
    *("evidence", "source", "conda", "pip", "sdists", "build_requires", "libraries", "prune", "env"),
    *("cpu_env", "build_env", "version", "cuda_hint", "constraints", "conda_or_pip", "local"),
}


def plan_digest(plan: Plan) -> str:
    """Return the SHA-256 of everything that decides what `plan` locks to."""
    direct = tuple(replace(source, login_url=None) for source in plan.constraints.direct)
    parts = to_plain([plan.build.spec, replace(plan.constraints, direct=direct, locked=None)])
    machine = plan.build.platform.machine
    parts[1]["platform"] = machine != X86_64.machine and machine
    inputs = [
        {key: value for key, value in part.items() if value or key in _ALWAYS_DIGESTED} for part in parts
    ]
    compact = json.dumps(
        [without_defaults(plan.stack), *inputs], sort_keys=True, separators=(",", ":"), ensure_ascii=False
    )
    return sha256(compact.encode()).hexdigest()


def describe_changes(old: Lock, new: Lock) -> Iterator[str]:
    """Yield a line for each package that was added, removed or changed."""
    if old.base != new.base and new.base:
        yield f"~ base {new.base.image} {new.base.digest}"
    sources = [{(package.path, package.sha256) for package in lock.local.packages} for lock in (old, new)]
    for path, _ in sorted(sources[1] - sources[0]):
        yield f"~ the sources in {path}"
    before, after = _by_name(old), _by_name(new)
    for name in sorted(before.keys() | after.keys()):
        was, now = before.get(name), after.get(name)
        if was and now and was.version != now.version:
            yield f"~ {name} {was.version} -> {now.version}"
        elif was and now and was != now and not _only_moved(was, now):
            yield f"~ {name} {was.file} -> {now.file}"
        elif was and not now:
            yield f"- {name} {was.version}"
        elif now and not was:
            yield f"+ {name} {now.version}"


def _only_moved(was: Package, now: Package) -> bool:
    """Return whether a conda package has only gone into another layer."""
    return isinstance(was, CondaPackage) and was.sha256 == now.sha256


def _by_name(lock: Lock) -> dict[str, Package]:
    conda = {f"{package.name} (conda)": package for package in (lock.installer, *lock.conda)}
    return {**conda, **{package.name: package for package in lock.python_packages}}

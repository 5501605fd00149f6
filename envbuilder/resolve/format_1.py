"""Whether a lock of format 1, which records only a digest of its request, still answers a plan."""

from hashlib import sha256

import msgspec
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envbuilder.core.documents import to_plain
from envbuilder.core.stable_yaml import without_defaults
from envbuilder.model.lock import Lock
from envbuilder.planning.plan import Plan

_SPEC_FIELDS = (
    *("python", "cuda", "cudnn", "gcc", "nvcc", "code", "hands_ptx_to_driver", "min_driver", "index"),
    *("evidence", "source", "conda", "pip", "sdists", "build_requires", "libraries", "prune", "env"),
    *("cpu_env", "build_env"),
)
_CONSTRAINTS = (
    *("version", "python", "cuda", "cuda_hint", "nvcc", "pip", "constraints", "conda", "conda_or_pip"),
    "local",
)


def answers_in_format_1(lock: Lock, plan: Plan) -> bool:
    """Return whether the lock has the digest that format 1 gave this plan, or just its packages."""
    if lock.request is not None or lock.platform != plan.build.platform:
        return False
    build_spec, constraints = to_plain([plan.build.spec, plan.constraints])
    added_since = constraints.keys() - {*_CONSTRAINTS, "platform", "locked", "imported"}
    if any(constraints[key] for key in added_since):
        return False
    if any(lock.package_names().isdisjoint(providers) for providers in plan.constraints.imported):
        return False
    inputs = [
        without_defaults(plan.stack),
        {key: build_spec[key] for key in _SPEC_FIELDS},
        {key: constraints[key] for key in _CONSTRAINTS},
    ]
    digest = sha256(msgspec.json.encode(inputs, order="sorted")).hexdigest()
    return lock.plan == digest or _holds_exactly(lock, plan)


def _holds_exactly(lock: Lock, plan: Plan) -> bool:
    """Return whether the lock's own lists show that it has what the plan asks for, and no other wheel.

    The digest also changes with a recipe's wording and with the spelling of an option. The lock has no
    dependencies between packages, so this says no wherever the answer would depend on them.
    """
    asked, build_spec = plan.constraints, plan.build.spec
    if lock.stack != plan.stack or asked.conda or asked.conda_or_pip or asked.local or lock.local.packages:
        return False
    if not {plan.build.fill(spec) for spec in build_spec.conda} <= {package.name for package in lock.conda}:
        return False
    versions = {canonicalize_name(p.name): p.version for p in lock.python_packages}
    own = [plan.build.fill(spec) for spec in (*build_spec.pip, *build_spec.sdists)]
    required = list(map(Requirement, (*own, *asked.pip)))
    names = {canonicalize_name(requirement.name) for requirement in required}
    limits = [
        one for one in map(Requirement, asked.pip_constraints) if canonicalize_name(one.name) in versions
    ]
    return names == versions.keys() and all(
        not one.extras and one.specifier.contains(versions[canonicalize_name(one.name)], prereleases=True)
        for one in (*required, *limits)
    )

"""A plan or a lock as plain values, for results and for the table that is shown before locking."""

from collections.abc import Mapping
from typing import Any

from envbuilder.core.documents import to_plain
from envbuilder.model.lock import Lock
from envbuilder.model.stack import Stack
from envbuilder.planning.plan import Plan

_TITLES = {"python": "Python", "cuda": "CUDA", "cudnn": "cuDNN", "gcc": "gcc"}
_OTHER_TITLES = {"machine": "machine", "index": "index", "as_of": "as of"}


def plan_fields(plan: Plan) -> dict[str, Any]:
    return _stack_fields(plan.stack) | {
        "index": plan.build.spec.index,
        "machine": plan.build.platform.machine,
        "as_of": to_plain(plan.constraints.as_of),
        "reasons": plan.reasons,
    }


def lock_fields(lock: Lock) -> dict[str, Any]:
    return _stack_fields(lock.stack) | {
        "index": lock.python.index,
        "machine": lock.machine,
        "as_of": lock.as_of,
    }


def table_rows(fields: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Return a plan's fields as a table: each part of the stack, its version, and why it was chosen."""
    reasons = fields["reasons"]
    titles = {part: title for part, title in (_TITLES | _OTHER_TITLES).items() if part in reasons}
    first = fields["framework"], str(fields["version"]), reasons["framework"]
    return [first, *((title, fields[part] or "-", reasons[part]) for part, title in titles.items())]


def _stack_fields(stack: Stack) -> dict[str, Any]:
    fields = {name: to_plain(getattr(stack, name)) for name in ("framework", "version", *_TITLES, "nvcc")}
    return fields | {"archs": tuple(map(str, stack.archs)), "needs_driver": str(stack.min_driver)}

"""Describe a plan, a lock, or the difference between two locks, as plain values for results and progress."""

from collections.abc import Iterator, Mapping
from typing import Any

from envbuilder.core.documents import to_plain
from envbuilder.model.lock import CondaPackage, Lock, Package
from envbuilder.model.stack import Stack
from envbuilder.planning.plan import Plan
from envbuilder.resolve.options import entry_name

_CONDA = "(conda)"
_MOST_CONDA_LINES = 5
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


def describe_changes(old: Lock, new: Lock) -> Iterator[str]:
    """Yield a line for each package that was added, removed or changed."""
    if old.base != new.base and new.base:
        yield f"~ base {new.base.image} {new.base.digest}"
    sources = [{(package.path, package.sha256) for package in lock.local.packages} for lock in (old, new)]
    for path, _ in sorted(sources[1] - sources[0]):
        yield f"~ the source code in {path}"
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


def summarise_changes(old: Lock, new: Lock) -> list[str]:
    """Return the lines of `describe_changes`, with one line in place of many conda packages of one kind.

    The packages that the user has named keep their own lines.
    """
    entries = (entry for lock in (old, new) if lock.request for entry in lock.request.with_conda)
    named = {entry_name(entry.rpartition("::")[2]) for entry in entries}
    lines = list(describe_changes(old, new))
    for mark in "+~-":
        conda = (line for line in lines if line.startswith(mark) and line.split()[2] == _CONDA)
        if len(others := {line for line in conda if entry_name(line[2:]) not in named}) > _MOST_CONDA_LINES:
            where = "" if mark == "-" else ", which `envbuilder list` shows"
            lines = [line for line in lines if line not in others]
            lines.append(f"{mark} {len(others)} other conda packages{where}")
    return lines


def _only_moved(was: Package, now: Package) -> bool:
    """Return whether a conda package has only moved to another image layer."""
    return isinstance(was, CondaPackage) and was.sha256 == now.sha256


def _by_name(lock: Lock) -> dict[str, Package]:
    conda = {f"{package.name} {_CONDA}": package for package in (lock.installer, *lock.conda)}
    return {**conda, **{package.name: package for package in lock.python_packages}}

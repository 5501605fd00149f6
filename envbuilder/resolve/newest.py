"""Decide which packages take the newest release that fits, whatever the project's date and the lock say.

They are the packages of `add` and `--upgrade-package`. The lock lists them as `undated`, so they stay of
today on any machine, until a different --as-of is typed. With --from, the entries of `with` and `with-conda`
count too, unless the date is typed. Without a project, a date holds the entries that `add` did not make.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from envbuilder.core.errors import InputError, did_you_mean
from envbuilder.core.paths import lock_path
from envbuilder.model.lock import Lock
from envbuilder.model.request import Request
from envbuilder.planning.constraints import package_name
from envbuilder.planning.recipes import Recipe
from envbuilder.resolve.options import entry_name


@dataclass(frozen=True)
class Newest:
    """The packages that are of today, by their normalised names."""

    recorded: frozenset[str] = frozenset()  # added or upgraded by the user, now or before
    added: frozenset[str] = frozenset()  # the entries of --with and --with-conda that are of today
    moving: frozenset[str] = frozenset()  # the Python packages that leave their locked version now
    moving_conda: frozenset[str] = frozenset()
    moves_framework: bool = False
    is_upgrade: bool = False  # the project's own packages may move for the moving ones

    @property
    def undated(self) -> frozenset[str]:
        return self.recorded | self.added


def choose_newest(
    request: Request,
    recipe: Recipe,
    previous: Lock | None,
    written: Request | None,
    *,
    adding: Request,
    upgrading: Iterable[str],
    upgrades_all: bool,
) -> Newest:
    """Return what is of today. `written` is envbuilder.toml's request, and `adding` has the new entries."""
    before = (previous and previous.request) or Request()
    entries, typed_date = _names(request), request.as_of not in (None, written and written.as_of)
    recorded = set(previous.undated if previous else ()) - (_names(before) - entries)
    if typed_date and request.as_of != before.as_of:
        recorded.clear()  # The user asks for everything as it was on that day.
    names = frozenset(map(package_name, upgrading))
    pip, conda = _locked_names(names, recipe, previous) if names else (names, names)
    pip |= _names(Request(with_=adding.with_))
    conda |= _names(Request(with_conda=adding.with_conda))
    framework = {recipe.name, *recipe.packages}
    is_named = not names.isdisjoint(framework)
    recorded |= (pip | conda) - framework | ({recipe.name} if is_named else set())
    if is_named and previous and previous.reasons:  # What is built for one release has to move with it.
        pin = f"{previous.framework_package}=="
        tied = {
            name for name, needs in previous.reasons.needs.items() if any(n.startswith(pin) for n in needs)
        }
        recorded |= tied - set(recipe.companions)
    # A project's date is about the project's files. With no project, the entries are all that it can mean.
    added = entries if request.from_ is not None and not typed_date else entries & recorded
    return Newest(
        recorded=frozenset(recorded),
        added=added,
        moving=pip - framework,
        moving_conda=conda,
        moves_framework=is_named or (upgrades_all and recipe.name in recorded),
        is_upgrade=bool(names),
    )


def _names(request: Request) -> frozenset[str]:
    return frozenset(map(entry_name, request.with_ + request.with_conda))


def _locked_names(
    names: frozenset[str], recipe: Recipe, lock: Lock | None
) -> tuple[frozenset[str], frozenset[str]]:
    """Return those of the names that are Python packages, and those that are conda's. Raise for any other."""
    if not lock:
        raise InputError(
            f"There is no {lock_path()}, so there is no package to upgrade.", "Run `envbuilder lock`."
        )
    known = lock.package_names() | {recipe.name}
    if unknown := sorted(names - known):
        raise InputError(
            f"{lock_path()} has no package named {unknown[0]}.",
            f"{did_you_mean(unknown[0], known)}`envbuilder list` shows the packages, and `envbuilder add` "
            "adds one.",
        )
    tools = (tool for layer in (lock.python, lock.project, lock.local) for tool in layer.build_requirements)
    return (
        names & {package.name for package in (*lock.python_packages, *tools)},
        names & {package_name(package.name) for package in (lock.installer, *lock.conda)},
    )

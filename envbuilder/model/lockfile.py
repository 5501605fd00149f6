"""Read and write `envbuilder.lock`, and report a damaged one."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from envbuilder.compat.versions import Version
from envbuilder.core.documents import check_format, convert, parse_yaml
from envbuilder.core.errors import InputError
from envbuilder.core.files import read_text
from envbuilder.core.paths import LOCK_NAME, lock_path
from envbuilder.core.stable_yaml import format_yaml, without_defaults
from envbuilder.model.lock import Lock, Package, PythonPackage
from envbuilder.model.migrations import upgrade_format_1_lock

FORMAT = 2
LOCK_FILE = Path(LOCK_NAME)  # the bare name; `lock_path` gives the project's

_HEADER = "# Written by envbuilder. Commit it; change it with `envbuilder lock`.\n"
_RESTORE = "Restore it from version control, or delete it and lock again."
_MERGE_MARKER = re.compile(r"^(<{7}|={7}|>{7})( |$)", re.MULTILINE)
# The last key that a whole file of each format is sure to have.
_LAST_KEY = {"1": "project", "2": "package_count"}


def format_lock(lock: Lock) -> str:
    data = {"format": FORMAT, **without_defaults(lock), "package_count": _count(lock)}
    return _HEADER + format_yaml(data)


def read_lock(path: Path) -> Lock:
    return parse_lock(read_text(path, "lock file"), str(path))


def existing_lock() -> Lock | None:
    """Return the project's lock, or None where it has none."""
    path = lock_path()
    try:
        path.stat()  # Path.exists would take a loop of links for a missing file
    except FileNotFoundError:
        return None
    return read_lock(path)


def parse_lock(text: str, origin: str) -> Lock:
    """Return the lock in a text of any released format."""
    _check_whole(text, origin)
    data = parse_yaml(text, origin)
    check_format(data, FORMAT, origin)
    if int(data.pop("format")) == 1:
        data = upgrade_format_1_lock(data)
    stated_count = data.pop("package_count", None)
    lock = convert(data, Lock, origin, _RESTORE)
    problems = list(_contradictions(lock))
    if stated_count not in (None, str(_count(lock))):
        problems.append(f"it lists {_count(lock)} packages, and its package_count is {stated_count}")
    if problems:
        raise _damaged(f"{origin} contradicts itself: {problems[0]}.", f"It was edited or merged. {_RESTORE}")
    return lock


def _count(lock: Lock) -> int:
    return sum(map(len, lock.package_lists())) + len(lock.debian) + len(lock.local.packages)


def _damaged(message: str, fix: str) -> InputError:
    return InputError(message, fix, cause="lock-damaged")


def _check_whole(text: str, origin: str) -> None:
    """Raise for merge markers or a cut-off file, which a parser would report as syntax errors."""
    if marker := _MERGE_MARKER.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise _damaged(
            f"{origin} contains merge conflict markers, from line {line}.",
            "Take one side whole (`git checkout --ours envbuilder.lock`), and run `envbuilder lock`.",
        )
    version = re.search(r"^format: *([12])$", text, re.MULTILINE)
    if version and not re.search(rf"^{_LAST_KEY[version[1]]}: *(\{{\}}|[0-9]|\n +\S)", text, re.MULTILINE):
        raise _damaged(f"{origin} was cut short: it ends before `{_LAST_KEY[version[1]]}`.", _RESTORE)


def _contradictions(lock: Lock) -> Iterator[str]:
    stack, versions = lock.stack, {}
    for packages in lock.package_lists():
        for name, times in Counter(package.name for package in packages).items():
            if times > 1:
                yield f"it lists {name} {times} times"
        for package in packages:
            versions[package.name] = package.version
            if not _names_its_file(package):
                yield f"{package.name} {package.version} has the file {package.file}"
    conda = {package.name: package.version for package in lock.conda}
    for part, name in (("python", "python"), ("cuda", "cuda-version")):
        series, locked = getattr(stack, part), _release(conda.get(name, ""))
        if series and locked and not locked.is_in(series):
            yield f"its stack has {part} {series}, and its packages have {name} {conda[name]}"
    if (name := lock.framework_package or "") and _release(versions.get(name, "")) != _release(stack.version):
        yield f"its stack has {stack.framework} {stack.version}, and its packages have no such {name}"


def _names_its_file(package: Package) -> bool:
    """Return whether the file's name has the package's name and the numbers of its version."""
    if isinstance(package, PythonPackage) and package.origin and not package.is_wheel:
        return True  # an archive may have any name
    name, file = (re.sub(r"[-_.]", "-", text.lower()) for text in (package.name, package.file))
    return file.startswith(f"{name}-") and _release(package.file[len(name) + 1 :]) == _release(
        package.version
    )


def _release(text: str) -> Version | None:
    numbers = re.match(r"v?([0-9]{1,9}(\.[0-9]{1,9}){0,4})", text)
    return Version(numbers[1]) if numbers else None

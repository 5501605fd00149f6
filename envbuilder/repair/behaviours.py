"""Find calls in the project's main code whose behaviour has changed since the project's date."""

import ast
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path

from msgspec import Struct

from envbuilder.core.documents import load_table
from envbuilder.diagnosis.changes import Change
from envbuilder.model.lock import Lock
from envbuilder.planning.constraints import allows
from envbuilder.project.imports.code import Code
from envbuilder.project.imports.syntax import PARSER_ERRORS, parse_python


class _Behaviour(Struct, frozen=True, forbid_unknown_fields=True):
    function: str
    package: str
    versions: str  # that have the new behaviour
    since: date
    unless_argument: str  # a call that gives this argument has chosen for itself
    env: str
    because: str
    source: str


def changed_behaviours(lock: Lock, code: Code, users_variables: Collection[str]) -> Iterator[Change]:
    """Yield a variable for each such call. A variable that is set already, to any value, is left alone."""
    if not (day := lock.as_of or lock.left_date):
        return
    versions = {package.name: package.version for package in lock.python_packages}
    for row in load_table(Path(__file__).with_name("behaviours.yaml"), tuple[_Behaviour, ...]):
        is_set = row.env.partition("=")[0] in (*lock.stack.env, *users_variables)
        if is_set or day >= row.since.isoformat() or row.package not in versions:
            continue
        if allows(row.versions, versions[row.package]):
            calls = (f"{file}:{line}" for file in code.main_files for line in _calls(code.root / file, row))
            if where := next(calls, None):
                yield Change("env", row.env, f"{where} {row.because}")


def _calls(file: Path, row: _Behaviour) -> Iterator[int]:
    """Yield the lines that call the function with its default behaviour, under any imported name."""
    with suppress(OSError, *PARSER_ERRORS):  # `lock` and `smoke` name the files that cannot be read
        source = file.read_bytes()
        nodes = list(ast.walk(parse_python(source))) if row.function.split(".")[-1].encode() in source else []
        names: dict[str, str] = {}
        for node in nodes:
            if isinstance(node, ast.Import):
                names |= {alias.asname: alias.name for alias in node.names if alias.asname}
            elif isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
                names |= {alias.asname or alias.name: f"{module}.{alias.name}" for alias in node.names}
        for node in nodes:
            if isinstance(node, ast.Call) and all(one.arg != row.unless_argument for one in node.keywords):
                top, dot, rest = ast.unparse(node.func).partition(".")
                if names.get(top, top) + dot + rest == row.function:
                    yield node.lineno

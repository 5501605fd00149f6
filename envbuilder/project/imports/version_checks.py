"""Find the lines of a script that depend only on versions, so that `smoke` can run them without the script.

An example is `if sys.version_info < (3, 12): sys.exit(...)`. Such lines may run where the project's code
cannot be confined, so they can use only the names that are listed here.
"""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from msgspec.structs import replace

from envbuilder.project.imports.syntax import Import, certain_statements, imports_in, parse_python

_VERSION = re.compile(r".*\.__version__|sys\.(version_info|version|platform)|os\.name|platform\.system")
_HELPER = re.compile(r"sys\.(exit|stderr)|.*\.(version\.parse|parse_version|(Loose|Strict)?Version)")
_BUILTIN = re.compile(
    r"all|any|exit|float|int|len|list|map|max|min|print|quit|str|tuple|\w+(Error|Exit)|Exception"
)
_ATTRIBUTE = re.compile(
    r"major|minor|micro|release|(starts|ends)with|r?(split|partition|strip)|replace|lower|join|format|write"
)
_STATEMENTS = (ast.Assert, ast.Assign, ast.Expr, ast.If, ast.Import, ast.ImportFrom, ast.Pass, ast.Raise)
_MAX_EARLIER_LINES = 20


@dataclass(frozen=True)
class VersionCheck:
    """Code that can run alone: a statement, after the imports and assignments that it needs."""

    code: str
    imports: tuple[Import, ...]  # each has the statement's line


def version_checks(source: bytes) -> Iterator[VersionCheck]:
    """Yield a check for each statement that the script always runs, and that depends only on versions."""
    tree = parse_python(source)
    reader = _Reader(tree)
    for statement in certain_statements(tree):
        if check := reader.read(statement):
            yield check


class _Reader:
    """Reads statements in the order in which they run, and remembers the names that a check may use."""

    def __init__(self, tree: ast.Module) -> None:
        self._ambiguous = _names_with_several_values(tree)
        self._imports: dict[str, tuple[str, ast.stmt]] = {}  # a name's dotted meaning, and its import
        self._variables: dict[str, list[ast.stmt]] = {}  # the statements that compute each variable
        # These three describe the statement that is being read.
        self._earlier: list[ast.stmt] = []
        self._versions: list[ast.expr] = []
        self._locals: set[str] = set()

    def read(self, statement: ast.stmt) -> VersionCheck | None:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            self._imports |= {name: (dotted, line) for name, dotted, line in _bindings(statement)}
            return None
        names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        loops = (node.target for node in ast.walk(statement) if isinstance(node, ast.comprehension))
        self._locals = {node.id for node in loops if isinstance(node, ast.Name)} - vars(builtins).keys()
        self._earlier, self._versions = [], []
        if not self._can_run_alone(statement) or len(set(self._earlier)) > _MAX_EARLIER_LINES:
            for name in names:  # the statement may change a list in place
                self._variables.pop(name, None)
            return None
        lines = [*dict.fromkeys(self._earlier), statement]
        if isinstance(statement, ast.Assign):
            stored = (node for target in statement.targets for node in ast.walk(target))
            self._variables |= {node.id: lines for node in stored if isinstance(node, ast.Name)}
        imports = [item for line in lines for node in ast.walk(line) for item in imports_in(node, 0)]
        uses_variable = any(isinstance(line, ast.Assign) for line in self._earlier)
        if not (imports and (self._versions or uses_variable)):
            return None
        if isinstance(statement, ast.Assert) and self._versions:
            statement.msg = self._versions[0]  # the failure then shows the version that was found
        located = tuple(replace(item, line=statement.lineno) for item in imports)
        return VersionCheck("\n".join(map(ast.unparse, lines)), located)

    def _can_run_alone(self, node: ast.AST) -> bool:
        """Return whether the node uses only listed names. Cut each branch before its first other line."""
        match node:
            case ast.Name() | ast.Attribute() if self._is_listed_import(node):
                return True
            case ast.Name(name, ast.Load()) if name in self._variables and name not in self._ambiguous:
                self._earlier += self._variables[name]
                return True
            case ast.Name(name, ast.Load()):
                return name in self._locals or bool(
                    _BUILTIN.fullmatch(name) and name in vars(builtins) and name not in self._ambiguous
                )
            case ast.Attribute(value, name):
                return bool(_ATTRIBUTE.fullmatch(name)) and self._can_run_alone(value)
            case ast.Assert():
                node.msg = None
            case ast.If():
                if not self._can_run_alone(node.test):
                    return False
                node.body = list(takewhile(self._can_run_alone, node.body)) or [ast.Pass()]
                node.orelse = list(takewhile(self._can_run_alone, node.orelse))
                return True
        is_allowed = isinstance(node, _STATEMENTS) or not isinstance(node, ast.stmt)
        return is_allowed and all(map(self._can_run_alone, ast.iter_child_nodes(node)))

    def _is_listed_import(self, node: ast.expr) -> bool:
        name, dot, rest = ast.unparse(node).partition(".")
        if name not in self._imports or name in self._ambiguous or not re.fullmatch(r"[\w.]*", rest):
            return False
        meaning, line = self._imports[name]
        if _VERSION.fullmatch(meaning + dot + rest):
            self._versions.append(node)
        elif not _HELPER.fullmatch(meaning + dot + rest):
            return False
        self._earlier.append(line)
        return True


def _bindings(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str, ast.stmt]]:
    """Yield each name that an import sets, with its dotted meaning and an import of that name alone."""
    for alias, item in zip(node.names, imports_in(node, 0), strict=True):
        if isinstance(node, ast.ImportFrom):
            yield alias.asname or item.name, item.dotted, ast.ImportFrom(node.module, [alias], node.level)
        else:
            yield alias.asname or item.top, item.dotted if alias.asname else item.top, ast.Import([alias])


def _names_with_several_values(tree: ast.Module) -> set[str]:
    """Return the names that the file sets in more than one way, and the built-in names that it replaces."""
    values: dict[str, set[object]] = defaultdict(set)
    for node in ast.walk(tree):
        match node:
            case ast.Import() | ast.ImportFrom():
                for name, dotted, _ in _bindings(node):
                    values[name].add(dotted)
            case ast.Name(name, ast.Store()) | ast.arg(name) | ast.FunctionDef(name) | ast.ClassDef(name):
                values[name].add(node)
    return {name for name, found in values.items() if len(found) > 1 or name in vars(builtins)}

"""Parse one Python file for its imports, its uses of imported names, and the Python that its syntax needs."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import IntEnum

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.compat.versions import Version

_IMPORT_LINE = re.compile(rb"^(?:import|from)[ \t][^\n(]*(?:\([^()]*\))?", re.MULTILINE)
PARSER_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)

_PLAIN_NODES = frozenset(
    (
        ast.BinOp,
        ast.UnaryOp,
        ast.Compare,
        ast.Subscript,
        ast.Slice,
        ast.keyword,
        ast.Tuple,
        ast.List,
        ast.Dict,
    )
) | {ast.Expr, ast.Return, ast.AugAssign, ast.For, ast.JoinedStr, ast.FormattedValue}
_CONTAINERS = ("dict", "frozenset", "list", "set", "tuple", "type")
_PLAIN_TYPES = ("bool", "bytes", "float", "int", "str")
_ASSIGNMENT_EXPRESSIONS = Version("3.8")  # PEP 572
_BUILTIN_GENERICS = Version("3.9")  # PEP 585
_UNION_OPERATOR = _MATCH_STATEMENTS = Version("3.10")  # PEP 604, PEP 634


class When(IntEnum):
    """When a line runs, from the most certain to the least."""

    ON_IMPORT = 0
    AS_SCRIPT = 1  # under `if __name__ == "__main__"`, or in a function that the script always calls
    ON_CALL = 2
    MAYBE = 3  # under a `try` or any other condition


class Import(Struct, frozen=True, array_like=True, gc=False):
    """`import module` or `from module import name`. With `attribute`, a later use of the imported name."""

    module: str  # a relative module keeps its leading dots
    name: str
    line: int
    when: When
    attribute: str = ""

    @property
    def top(self) -> str:
        return self.module.partition(".")[0]

    @property
    def dotted(self) -> str:
        return ".".join(filter(None, (self.module, self.name, self.attribute)))

    @property
    def statement(self) -> str:
        return f"from {self.module} import {self.name}" if self.name else f"import {self.module}"


class ParsedFile(Struct, frozen=True, array_like=True):
    imports: tuple[Import, ...] = ()
    assigned: frozenset[str] = frozenset()  # attributes that it sets on other modules, such as `numpy.float`
    variables: tuple[tuple[str, str], ...] = ()  # the environment variables that it sets as it starts
    python: tuple[str, int] | None = None  # the oldest Python for its syntax, and the line that needs it
    demanded: tuple[Import, ...] = ()  # the imports under a `try` whose every `except` ends the program
    fallbacks: tuple[Import, ...] = ()  # the imports in an `except` that runs as the file starts
    changes_path: bool = False  # it uses sys.path
    added_paths: tuple[str, ...] = ()  # the literal part of each folder that it adds to sys.path
    is_importable: bool = False  # it is written to be imported, even if it is also a script
    problem: str = ""  # why it was not read in full


def parse_file(source: bytes) -> ParsedFile:
    """Parse a file. If it is not valid Python 3, return only its unindented imports."""
    try:
        tree = parse_python(source)
        reader = _Reader(set(certain_statements(tree)))
        reader.read(tree.body, When.ON_IMPORT)
    except PARSER_ERRORS as error:
        return ParsedFile(tuple(_unindented_imports(source)), problem=str(error) or "it is nested too deeply")
    return replace(reader.result(), is_importable=_is_importable(tree))


def _is_importable(tree: ast.Module) -> bool:
    """Return whether a file has a `__main__` guard, or has only imports, definitions and constants."""
    is_passive = True
    for node in tree.body:
        match node:
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()])):
                return True
            case ast.Import() | ast.ImportFrom() | ast.FunctionDef() | ast.ClassDef():
                pass
            case ast.Assign(value=ast.Call(args=[ast.Name("__name__")])):  # it gets a logger
                pass
            case ast.Expr(value) | ast.Assign(value=value) if not _contains(value, ast.Call, ast.BinOp):
                pass
            case _:
                is_passive = False
    return is_passive


def parse_python(source: str | bytes) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # old code is full of invalid escapes
        return ast.parse(source)


def certain_statements(tree: ast.Module) -> Iterator[ast.stmt]:
    """Yield the statements that run whenever the file is run as a script, also in the functions it calls."""
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}

    def called_by(value: ast.expr | None) -> Iterator[ast.stmt]:
        if isinstance(value, ast.Call):
            for argument in value.args:  # as in sys.exit(main())
                yield from called_by(argument)
            function = functions.pop(value.func.id, None) if isinstance(value.func, ast.Name) else None
            if function and not _contains(function, ast.Yield, ast.YieldFrom):
                yield from run(function.body, in_function=True)

    def run(body: list[ast.stmt], in_function: bool = False) -> Iterator[ast.stmt]:
        for node in body:
            match node:
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                    continue
                case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()])):
                    yield from run(node.body, in_function)
                    continue
                case ast.Expr(value) | ast.Assign(value=value) | ast.Return(value) | ast.Raise(value):
                    yield from called_by(value)
            if in_function and _contains(node, ast.Return):
                return
            yield node

    return run(tree.body)


def _contains(node: ast.AST, *kinds: type[ast.AST]) -> bool:
    return any(isinstance(inner, kinds) for inner in ast.walk(node))


def _unindented_imports(source: bytes) -> Iterator[Import]:
    line, position = 1, 0
    for match in _IMPORT_LINE.finditer(source):
        line, position = line + source.count(b"\n", position, match.start()), match.start()
        with suppress(*PARSER_ERRORS):
            for node in parse_python(match[0]).body:
                yield from imports_in(node, line)


def imports_in(node: ast.AST, line: int, when: When = When.ON_IMPORT) -> list[Import]:
    """Return the items of an import statement. Any other statement has none."""
    if isinstance(node, ast.ImportFrom):
        return [Import("." * node.level + (node.module or ""), one.name, line, when) for one in node.names]
    return [Import(one.name, "", line, when) for one in node.names] if isinstance(node, ast.Import) else []


class _Reader:
    """Walks a syntax tree, and keeps track of when each statement runs."""

    def __init__(self, certain: set[ast.stmt]) -> None:
        self._certain = certain
        self._imports: list[Import] = []
        self._demanded: list[Import] = []
        self._fallbacks: list[Import] = []
        self._bound: dict[str, set[Import]] = {}
        self._rebound: set[str] = set()
        self._pythons: dict[Version, int] = {}
        self._variables: dict[str, str] = {}
        self._added_paths: list[str] = []
        self._attributes: list[tuple[str, str, ast.Attribute, When]] = []  # variable, attribute, node, when

    def result(self) -> ParsedFile:
        assigned, first_uses = set(), dict[tuple[str, str, When], Import]()
        meanings = {
            variable: min(origins, key=lambda origin: (origin.when, origin.line))
            for variable, origins in self._bound.items()
            if len({origin.dotted for origin in origins}) == 1 and variable not in self._rebound
        }
        for variable, attribute, node, when in self._attributes:
            if origin := meanings.get(variable):
                use = Import(origin.module, origin.name, node.lineno, max(when, origin.when), attribute)
                if not isinstance(node.ctx, ast.Load):
                    assigned.add(use.dotted)
                elif use.when < When.MAYBE:
                    first_uses.setdefault((variable, attribute, use.when), use)
        python = max(self._pythons.items(), default=None)
        return ParsedFile(
            imports=(*self._imports, *first_uses.values()),
            assigned=frozenset(assigned),
            variables=tuple(self._variables.items()),
            python=(str(python[0]), python[1]) if python else None,
            fallbacks=tuple(self._fallbacks),
            demanded=tuple(self._demanded),
            added_paths=tuple(self._added_paths),
            changes_path=any(
                name == "sys" and rest.startswith("path") for name, rest, *_ in self._attributes
            ),
        )

    def read(self, nodes: Iterable[ast.AST], when: When) -> None:
        for node in nodes:
            # Nine nodes in ten are of the first kinds, and a `match` is slow to reach them.
            if type(node) is ast.Name:
                if type(node.ctx) is not ast.Load:
                    self._rebound.add(node.id)
            elif type(node) is ast.Attribute:
                self._read_attribute(node, when)
            elif type(node) is ast.Call:
                if type(node.func) is ast.Attribute and node.func.attr in ("append", "insert"):
                    self._added_paths += _added_to_path(node)
                self.read((node.func, *node.args, *node.keywords), when)
            elif type(node) in _PLAIN_NODES:
                self.read(_children(node), when)
            elif type(node) is not ast.Constant:
                self._read_other(node, when)

    def _read_other(self, node: ast.AST, when: When) -> None:
        self._check_syntax_version(node, when)
        if isinstance(node, ast.Try) and when is When.ON_IMPORT:
            lines = (line for handler in node.handlers for line in handler.body)
            self._fallbacks += (item for line in lines for item in imports_in(line, line.lineno))
        match node:
            case ast.arg(arg=variable):
                self._rebound.add(variable)
            case ast.Import() | ast.ImportFrom():
                self._read_import(node, when)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self.read([*node.decorator_list, node.args], when)
                for line in node.body:
                    self.read([line], When.AS_SCRIPT if line in self._certain else max(when, When.ON_CALL))
            case ast.Assign(
                targets=[ast.Subscript(ast.Attribute(attr="environ"), ast.Constant(str(name)))],
                value=ast.Constant(str(value)),
            ) if when is When.ON_IMPORT and name.isidentifier() and value.isprintable():
                self._variables[name] = value
            case ast.AnnAssign():  # an annotation may never be evaluated
                self.read(filter(None, (node.target, node.value)), when)
            case ast.Try(handlers=[_, *_]) if when is When.ON_IMPORT and all(map(_exits, node.handlers)):
                self._demanded += (item for one in node.body for item in imports_in(one, one.lineno))
                self.read(_children(node), When.MAYBE)
            case ast.If():
                self._read_if(node, when)
            case ast.Lambda() | ast.IfExp() | ast.BoolOp() | ast.Match():
                self.read(_children(node), When.MAYBE)
            case _:
                self.read(_children(node), When.MAYBE if _catches_errors(node) else when)

    def _check_syntax_version(self, node: ast.AST, when: When) -> None:
        match node:
            case ast.NamedExpr():
                self._pythons.setdefault(_ASSIGNMENT_EXPRESSIONS, node.lineno)
            case ast.Match():
                self._pythons.setdefault(_MATCH_STATEMENTS, node.lineno)
            case ast.arg(annotation=hint) | ast.AnnAssign(annotation=hint) | ast.FunctionDef(returns=hint):
                is_deferred = any(item.module == "__future__" for item in self._bound.get("annotations", ()))
                is_evaluated = when is When.ON_IMPORT and not is_deferred
                if hint and is_evaluated and (python := _python_to_evaluate(hint)):
                    self._pythons.setdefault(python, hint.lineno)

    def _read_if(self, node: ast.If, when: When) -> None:
        self.read([node.test], when)
        match node.test:
            case ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"):
                pass
            case ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()]):
                self.read(node.body, max(when, When.AS_SCRIPT))
            case _:
                self.read(node.body, When.MAYBE)
        self.read(node.orelse, When.MAYBE)

    def _read_import(self, node: ast.Import | ast.ImportFrom, when: When) -> None:
        for alias, item in zip(node.names, imports_in(node, node.lineno, when), strict=True):
            self._imports.append(item)
            bound = item if item.name or alias.asname else replace(item, module=item.top)
            self._bound.setdefault(alias.asname or item.name or item.top, set()).add(bound)

    def _read_attribute(self, node: ast.Attribute, when: When) -> None:
        names, value = [node.attr], node.value
        while isinstance(value, ast.Attribute):
            names.insert(0, value.attr)
            value = value.value
        if isinstance(value, ast.Name):
            self._attributes.append((value.id, ".".join(names), node, when))
        else:
            self.read([value], when)


def _added_to_path(call: ast.Call) -> list[str]:
    """Return the strings in `sys.path.append(...)` or `sys.path.insert(...)`, joined as one path."""
    match call:
        case ast.Call(ast.Attribute(ast.Attribute(ast.Name("sys"), "path")), [*_, folder]):
            constants = (node for node in ast.walk(folder) if isinstance(node, ast.Constant))
            in_order = sorted(constants, key=lambda node: (node.lineno, node.col_offset))
            parts = (
                part for node in in_order if isinstance(node.value, str) for part in node.value.split("/")
            )
            return list(filter(None, ["/".join(part for part in parts if part.strip("."))]))
    return []


def _children(node: ast.AST) -> list[ast.AST]:
    """Return the child nodes that can contain a name. This is twice as fast as ast.iter_child_nodes."""
    children: list[ast.AST] = []
    for field in node._fields:
        value = getattr(node, field)
        if type(value) is list:
            children += [item for item in value if isinstance(item, ast.AST)]
        elif isinstance(value, ast.AST) and value._fields:
            children.append(value)
    return children


def _exits(handler: ast.ExceptHandler) -> bool:
    """Return whether an `except` block ends by raising an error or by exiting the program."""
    match handler.body[-1]:
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
            return name in ("exit", "_exit", "quit")
        case last:
            return isinstance(last, ast.Raise)


def _catches_errors(node: ast.AST) -> bool:
    """Return whether the node is a `try` with an `except`, or a block such as `with suppress(...)`."""
    if isinstance(node, ast.With):
        return any("suppress(" in ast.unparse(item) for item in node.items)
    return bool(getattr(node, "handlers", None))


def _python_to_evaluate(annotation: ast.expr) -> Version | None:
    """Return the oldest Python that can evaluate an annotation, or None if no limit is known."""
    needed = None
    for node in ast.walk(annotation):
        match node:
            case ast.BinOp(left, ast.BitOr(), right) if _is_builtin(left) or _is_builtin(right):
                return _UNION_OPERATOR
            case ast.Subscript(ast.Name(name)) if name in _CONTAINERS:
                needed = _BUILTIN_GENERICS
    return needed


def _is_builtin(node: ast.expr) -> bool:
    if isinstance(node, ast.Name):
        return node.id in (*_CONTAINERS, *_PLAIN_TYPES)
    return isinstance(node, ast.Constant) and node.value is None

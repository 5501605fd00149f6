"""Read what setup.py and setup.cfg declare, without running any code."""

import ast
import configparser
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.utils import canonicalize_name

from envbuilder.compat.packages import wheel_table
from envbuilder.core.errors import InputError
from envbuilder.project.imports.syntax import PARSER_ERRORS, parse_python
from envbuilder.project.model import Located, Location, Notes, Project, Selection, read_build_file
from envbuilder.project.readers.requirements import read_line, read_requirements

_LIST_KEYS = ("install_requires", "python_requires", "setup_requires")
_KEYS = (*_LIST_KEYS, "extras_require", "name")
_MAX_STEPS = 50_000  # variables that refer to each other can build a list of any length


@dataclass
class _Value:
    """The value of an argument of `setup()`: literal lines, requirements files and computed parts."""

    lines: list[Location] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    computed: list[Location] = field(default_factory=list)


@dataclass
class _Declared:
    values: dict[str, _Value] = field(default_factory=dict)
    extras: dict[str, _Value] = field(default_factory=dict)

    def lines(self, key: str) -> list[Location]:
        return self.values.get(key, _Value()).lines


def read_setup(project: Project, path: Path, extras: frozenset[str] = frozenset()) -> list[str]:
    """Add the file's dependencies to the project, and return its build requirements."""
    declared = _declared_in(project.notes, path)
    project.files_read.add(path.resolve())
    # An old notation adds a marker to the extra, as in `audio:python_version<'3.8'`. The extra may be empty.
    keyed = [
        (canonicalize_name(key.partition(":")[0]), key.partition(":")[2], value)
        for key, value in declared.extras.items()
    ]
    project.add_extras_and_groups(
        path, Selection(frozenset(name for name, _, _ in keyed if name)), Selection(extras)
    )
    chosen = ((marker, value) for name, marker, value in keyed if not name or name in extras)
    for marker, value in (("", declared.values.get("install_requires", _Value())), *chosen):
        project.count_entries(len(value.lines), path)
        for origin in value.lines:
            read_line(project, replace(origin, text=f"{origin.text} ; {marker}") if marker else origin)
        for file in value.files:
            if file.resolve() not in project.files_read | project.alternative_lists:
                read_requirements(project, file)
        for origin in value.computed:
            project.notes.leave_out_computed(origin)
    for origin in declared.values.get("setup_requires", _Value()).computed:
        project.notes.leave_out_computed(origin)
    project.python_ranges += [Located(origin.text, origin) for origin in declared.lines("python_requires")]
    return [origin.text for origin in declared.lines("setup_requires")]


def setup_name(path: Path) -> str:
    """Return the package name in a setup.py or a setup.cfg, or "" if the name is not a literal."""
    return next((origin.text for origin in _declared_in(Notes(), path).lines("name")), "")


def setup_requirements(setup_py: str, setup_cfg: str) -> list[str]:
    """Return the likely build requirements of an sdist, given the text of its setup.py and setup.cfg.

    They are the well-known build tools that setup.py imports, and the `setup_requires` of both files.
    A file that does not parse is no error, and the returned lines may not be valid requirements.
    """
    tools = wheel_table().undeclared_build_tools.names
    found = [tools[top] for top in re.findall(r"(?m)^(?:from|import) +(\w+)", setup_py) if top in tools]
    with suppress(*PARSER_ERRORS):
        found += _Script(Path(), parse_python(setup_py), guess=True).literals_passed_as("setup_requires")
    with suppress(InputError):
        lines = _from_config(Path(), setup_cfg).lines("setup_requires")
        found += (re.split(r"\s#", line.text)[0] for line in lines)
    return found


def _declared_in(notes: Notes, path: Path) -> _Declared:
    text = read_build_file(path)
    if path.suffix != ".py":
        return _from_config(path, text)
    try:
        return _Script(path, parse_python(text)).declared()
    except PARSER_ERRORS as error:
        notes.leave_out(
            "These scripts are not valid Python 3, so their dependencies are not read.",
            "Correct them, list the dependencies in a requirements.txt, or add them with --with.",
            Location(path, getattr(error, "lineno", None) or 0),
        )
        return _Declared()


class _Script:
    """Evaluates the arguments of a script's `setup()`, as far as they are literals, variables and sums."""

    def __init__(self, path: Path, module: ast.Module, *, guess: bool = False) -> None:
        self._path, self._module, self._steps = path, module, 0
        self._definitions: dict[str, list[ast.AST]] = {}
        self._changed: set[str] = set()  # variables that a method or an operator such as += changes
        self._guesses: dict[str, ast.expr] = {}  # with `guess`, the last value assigned to each variable
        self._items: dict[str, dict[str, ast.expr]] = {}  # from assignments such as extras["gpu"] = ...
        # The strings of all literal lists, by the name that they start with.
        self._listed: dict[str, ast.expr] = {}
        for node in ast.walk(module):
            if guess and isinstance(node, ast.Assign):
                self._guesses |= {ast.unparse(target): node.value for target in node.targets}
            match node:
                case (
                    ast.Assign(targets=[ast.Name(name)], value=value)
                    | ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value)
                ):
                    self._definitions.setdefault(name, []).append(value)
                case ast.Assign(targets=[ast.Subscript(ast.Name(name), ast.Constant(str(key)))], value=value):
                    self._items.setdefault(name, {})[key] = value
                case ast.List(elts=items) | ast.Tuple(elts=items):
                    texts = ((one, one.value) for one in items if isinstance(one, ast.Constant))
                    for item, text in texts:
                        if isinstance(text, str) and (named := re.match(r"[\w.-]+", text)):
                            self._listed.setdefault(named[0], item)
                            self._listed.setdefault(re.split("[<>=!~; ]", text)[0], item)
                case ast.withitem(context_expr=value, optional_vars=ast.Name(name)):
                    self._definitions.setdefault(name, []).append(value)
                case ast.Assign(targets=[ast.Tuple(elts=targets)], value=value):
                    for (
                        target
                    ) in targets:  # add the value twice, so that it does not count as the only definition
                        self._definitions.setdefault(ast.unparse(target), []).extend((value, value))
                case ast.FunctionDef(name=name):
                    self._definitions.setdefault(name, []).append(node)
                case (
                    ast.AugAssign(target=ast.Name(name))
                    | ast.Attribute(value=ast.Name(name), attr="append" | "extend" | "insert" | "remove")
                ):
                    self._changed.add(name)

    def declared(self) -> _Declared:
        declared = _Declared()
        for call in ast.walk(self._module):
            arguments = {key: node for key, node in _entries(call) if key in _KEYS}
            is_setup = isinstance(call, ast.Call) and ast.unparse(call.func).endswith("setup")
            if not is_setup:
                arguments.pop("name", None)  # extensions have names too
            for key, node in arguments.items():
                if key == "extras_require":
                    declared.extras |= {
                        name: self._value(one, name) for name, one in self._table(node).items()
                    }
                else:
                    declared.values[key] = self._value(node, key)
        return declared

    def literals_passed_as(self, keyword: str) -> Iterator[str]:
        """Yield the lines of the string literals that any call receives under this keyword."""
        for node in ast.walk(self._module):
            if isinstance(node, ast.keyword) and node.arg == keyword:
                for part in self._flatten(node.value):
                    if isinstance(part, ast.Constant) and isinstance(part.value, str):
                        yield from part.value.splitlines()

    def _value(self, node: ast.expr, key: str) -> _Value:
        value = _Value()
        for part in self._flatten(node):
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                value.lines += _lines(self._path, part.lineno, part.value)
            elif files := self._files_read_by(part):
                value.files += files
            else:
                value.computed.append(Location(self._path, node.lineno, key))
        if value.files:
            value.computed.clear()  # the computed parts are the code that reads these files
        return value

    def _flatten(self, node: ast.expr, seen: frozenset[str] = frozenset()) -> Iterator[ast.expr]:
        """Yield the items of a list expression. A part that cannot be evaluated is yielded as it is."""
        self._steps += 1
        match node:
            case _ if self._steps > _MAX_STEPS:
                yield node
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                for item in items:
                    yield from self._flatten(item, seen)
            case ast.Starred(value=inner):
                yield from self._flatten(inner, seen)
            case ast.BinOp(left=left, op=ast.Add(), right=right) if not any(map(_is_text, (left, right))):
                yield from (*self._flatten(left, seen), *self._flatten(right, seen))
            case ast.Name(name) if name not in seen and (definition := self._definition(node)):
                yield from self._flatten(definition, seen | {name})
                if name in self._changed:
                    yield node
            case ast.Call(ast.Name("list" | "tuple" | "sorted" | "set"), [inner]):
                yield from self._flatten(inner, seen)
            case ast.Subscript(ast.Name(name) as table, ast.Constant(str(key))) if (
                f"{name}[{key}]" not in seen
            ):
                found = (self._listed if self._is_lookup(table) else self._table(table)).get(key)
                yield from self._flatten(found, seen | {f"{name}[{key}]"}) if found else [node]
            case ast.Call(ast.Name(name), [_, *_] as keys) if self._looks_up_arguments(name):
                for one in keys:
                    yield self._listed.get(str(one.value), node) if isinstance(one, ast.Constant) else node
            case _:
                yield node

    def _table(self, node: ast.expr) -> dict[str, ast.expr]:
        """Return the items of a dictionary, with those that are assigned to it later."""
        later = self._items.get(node.id, {}) if isinstance(node, ast.Name) else {}
        return dict(_entries(self._definition(node) or node)) | later

    def _is_lookup(self, node: ast.expr) -> bool:
        """Return whether a variable is a computed dictionary, as scripts make to find a pin by its name."""
        return isinstance(self._definition(node), ast.DictComp)

    def _looks_up_arguments(self, function: str) -> bool:
        """Return whether a function has the form `def f(*names): return [table[name] for name in names]`."""
        match self._definitions.get(function):
            case [ast.FunctionDef(body=[ast.Return(ast.ListComp(ast.Subscript(table)))])]:
                return self._is_lookup(table)
        return False

    def _definition(self, node: ast.expr) -> ast.expr | None:
        """Return the guessed value of a variable, or else its value if it is assigned exactly once."""
        name = node.id if isinstance(node, ast.Name) else ""
        match self._definitions.get(name):
            case [ast.expr() as value]:
                return self._guesses.get(name, value)
        return self._guesses.get(name)

    def _files_read_by(self, node: ast.AST) -> list[Path]:
        """Return the requirements file that the expression names, or that the definitions it uses name."""
        level, seen = [node], set[str]()
        while level and self._steps <= _MAX_STEPS:
            nodes = [inner for outer in level for inner in ast.walk(outer)]
            self._steps += len(nodes)
            texts = (n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))
            names = [text for text in texts if text.endswith((".txt", ".in")) and text.isprintable()]
            folders = (self._path.parent, self._path.parent / "requirements")
            paths = (folder / name for name in names for folder in folders)
            if files := [path for path in paths if os.path.isfile(path) and "req" in str(path).lower()]:  # noqa: PTH113
                return files[:1]
            used = {n.id for n in nodes if isinstance(n, ast.Name)} - seen
            level = [definition for name in sorted(used) for definition in self._definitions.get(name, ())]
            seen |= used
        return []


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant | ast.JoinedStr)


def _entries(node: ast.AST) -> list[tuple[str, ast.expr]]:
    """Return a call's keywords, or a dictionary's items."""
    if isinstance(node, ast.Call):
        return [(keyword.arg, keyword.value) for keyword in node.keywords if keyword.arg]
    pairs = zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ()
    return [(str(key.value), value) for key, value in pairs if isinstance(key, ast.Constant)]


def _from_config(path: Path, text: str) -> _Declared:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise Location(path, getattr(error, "lineno", 0)).error(
            "this is not a valid setup.cfg", "Correct the file."
        ) from None

    def value_of(section: str, key: str) -> _Value:
        value = parser.get(section, key, fallback="")
        if value.strip().startswith("file:"):
            return _Value(files=[path.parent / name.strip() for name in value.partition(":")[2].split(",")])
        start = max(text.find(key, max(text.find(f"[{section}]"), 0)), 0)
        return _Value(_lines(path, text.count("\n", 0, start) + 1, value))

    section = "options.extras_require"
    return _Declared(
        {key: value_of("options", key) for key in _LIST_KEYS} | {"name": value_of("metadata", "name")},
        {name: value_of(section, name) for name in dict(parser.items()).get(section, ())},
    )


def _lines(path: Path, first: int, value: str) -> list[Location]:
    lines = enumerate(value.split("\n"), first)
    return [Location(path, number, line.strip()) for number, line in lines if line.strip()]

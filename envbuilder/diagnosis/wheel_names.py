"""Tell whether a wheel has a module, a name, an attribute or an argument, by parsing its Python files.

Nothing is run. What only compiled code defines is seen only if the wheel has a stub for it.
"""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from zipfile import ZipFile

from envbuilder.diagnosis.failure import Failure

MAX_FILE_BYTES = 2**22
MAX_SOURCE_BYTES = 2**26  # of a wheel whose files are all read to find a class or a function
MAX_DEPTH = 4  # of star imports, and of base classes

SEARCHABLE = ("module", "name", "attribute", "argument", "required-argument")

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def is_searchable(failure: Failure) -> bool:
    """Return whether reading a release can show if it has the thing that is missing."""
    if failure.owner and failure.owner == failure.caller:
        return False  # no release asks itself for what it lacks, so the installed files are mixed
    if failure.kind == "module":
        return not failure.lacks_package
    return failure.kind in SEARCHABLE and failure.holder not in ("", "__init__", "init")


class WheelNames:
    def __init__(self, wheel: ZipFile) -> None:
        self._wheel = wheel
        self._files = {re.sub(r"^[^/]+\.data/\w+lib/", "", one.filename): one for one in wheel.infolist()}
        self._texts: dict[str, str] = {}

    def has(self, failure: Failure) -> bool | None:
        """Return whether the wheel has what is missing, or None if it lacks even the class or function."""
        if failure.kind == "module":
            return self._has_module(failure.missing)
        if failure.kind == "name":
            return self._has_name(failure.holder, failure.missing, MAX_DEPTH)
        *outer, name = failure.holder.split(".")
        if failure.kind == "attribute":
            classes = list(self._with_bases(name, MAX_DEPTH))
            return any(failure.missing in _attributes(one) for one in classes) if classes else None
        takes = [_parameters(one) for one in self._callables(outer[-1] if outer else "", name)]
        if not takes:
            return None
        if failure.kind == "argument":
            return any(failure.missing in parameters for parameters in takes)
        return not any(parameters.get(failure.missing) for parameters in takes)

    def _has_module(self, module: str) -> bool:
        path = module.replace(".", "/")
        return any(file.startswith((f"{path}/", f"{path}.")) for file in self._files)

    def _has_name(self, module: str, name: str, depth: int) -> bool:
        if depth == MAX_DEPTH and self._has_module(f"{module}.{name}"):
            return True
        path = module.replace(".", "/")
        for file in (f"{path}/__init__.py", f"{path}.py", f"{path}/__init__.pyi", f"{path}.pyi"):
            text = self._text(file)
            if name not in text and "import *" not in text:
                continue
            statements = list(_module_level(_parse(text)))
            if any(name in _bound_by(statement) for statement in statements):
                return True
            starred = (
                _imported_module(file, one)
                for one in statements
                if isinstance(one, ast.ImportFrom) and one.names[0].name == "*"
            )
            if depth and any(self._has_name(other, name, depth - 1) for other in starred):
                return True
        return False

    def _callables(self, class_name: str, name: str) -> Iterator[_Function | ast.ClassDef]:
        """Yield the functions of that name. A class stands for the `__init__` that its fields generate."""
        if not class_name.isidentifier():
            yield from (one for one in self._definitions("def", name) if isinstance(one, _Function))
            return
        for one in self._with_bases(class_name, MAX_DEPTH):
            methods = [each for each in one.body if isinstance(each, _Function) and each.name == name]
            yield from methods
            if name == "__init__" and not methods:
                yield one
            if methods and not methods[0].args.kwarg:  # it passes nothing on to its base
                return

    def _with_bases(self, name: str, depth: int) -> Iterator[ast.ClassDef]:
        for one in self._definitions("class", name):
            if isinstance(one, ast.ClassDef):
                yield one
                for base in (ast.unparse(base).rpartition(".")[2] for base in one.bases):
                    if depth and base != name and base.isidentifier():
                        yield from self._with_bases(base, depth - 1)

    def _definitions(self, keyword: str, name: str) -> Iterator[ast.AST]:
        for text in self._all_texts:
            if f"{keyword} {name}(" in text or f"{keyword} {name}:" in text:
                yield from (node for node in ast.walk(_parse(text)) if getattr(node, "name", "") == name)

    @cached_property
    def _all_texts(self) -> list[str]:
        files = [file for file in self._files if file.endswith((".py", ".pyi")) and "/tests/" not in file]
        if sum(self._files[file].file_size for file in files) > MAX_SOURCE_BYTES:
            return []
        return list(map(self._text, files))

    def _text(self, file: str) -> str:
        if file in self._files and file not in self._texts:
            with self._wheel.open(self._files[file]) as stream:
                self._texts[file] = stream.read(MAX_FILE_BYTES).decode("utf-8-sig", "replace")
        return self._texts.get(file, "")


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings(), suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        warnings.simplefilter("ignore")  # old code is full of invalid escapes
        return ast.parse(text)
    return ast.Module([], [])


def _module_level(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements that run on import, including those under `if`, `try` and `with`."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt | ast.ExceptHandler):
            yield child
            if not isinstance(child, _Function | ast.ClassDef):
                yield from _module_level(child)


def _bound_by(statement: ast.AST) -> set[str]:
    if isinstance(statement, _Function | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return set()
    nodes = list(ast.walk(statement))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    if "__all__" in names:  # a lazy module lists what it imports on first use
        names |= {
            node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)
        }
    return names


def _imported_module(file: str, statement: ast.ImportFrom) -> str:
    folders = file.split("/")[: -statement.level] if statement.level else []
    return ".".join(filter(None, [*folders, statement.module]))


def _attributes(definition: ast.ClassDef) -> set[str]:
    stored = (node for node in ast.walk(definition) if isinstance(node, ast.Attribute))
    names = {node.attr for node in stored if isinstance(node.ctx, ast.Store)}
    return names.union(*map(_bound_by, _module_level(definition)))


def _parameters(definition: _Function | ast.ClassDef) -> dict[str, bool]:
    """Return whether each parameter is required, by its name."""
    if isinstance(definition, ast.ClassDef):
        fields = (one for one in definition.body if isinstance(one, ast.AnnAssign))
        return {ast.unparse(field.target): field.value is None for field in fields}
    arguments = definition.args
    positional = [*arguments.posonlyargs, *arguments.args]
    required = len(positional) - len(arguments.defaults)
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    return {one.arg: number < required for number, one in enumerate(positional)} | {
        one.arg: default is None for one, default in keywords
    }

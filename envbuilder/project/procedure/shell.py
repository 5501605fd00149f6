"""List the commands that a shell script would run, with its variables filled in. Nothing is run.

A condition is evaluated if it depends only on the script's own variables and arguments. Otherwise every
branch is listed, and its commands record the condition.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from envbuilder.project.model import Location
from envbuilder.project.procedure.model import Command

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

UNREADABLE = "{unreadable}"  # stands for the arguments of an install command that does not parse
MAX_STATEMENTS = 20_000  # loops and functions can repeat without end
MAX_DEPTH = 100
MAX_WORD_LENGTH = 4096

_PROMPT = re.compile(r"^[ \t]*(?:\([\w.-]+\) ?)?(?:[$>%] +|[!%](?=[a-z]))", re.MULTILINE)
_PLACEHOLDER = re.compile(r"(?<!<)<([A-Za-z][\w ./|-]{0,80})>")
# Authors often leave out the quotes that these arguments need.
_NEEDS_QUOTES = re.compile(
    r"""("[^"\n]*"|'[^'\n]*')|(?<=\s)([A-Za-z][\w.\[\],-]*[<>]=?[0-9][\w.*,<>=!]*|git\+[^\s&]+&\w+=[^\s;]+)"""
)
_STATEMENTS = ("command", "list", "pipeline", "redirected_statement", "test_command", "negated_command")


@cache
def _parser() -> "Parser":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def _text(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _as_bash(text: str) -> str:
    """Return the text without prompts and <placeholders>, and with the same line numbers."""
    text = _PROMPT.sub("", text.replace("\N{NO-BREAK SPACE}", " "))
    text = re.sub(r"(?m)\\[ \t\r]+$", r"\\", text.replace("\r\n", "\n"))
    text = _PLACEHOLDER.sub(lambda match: "{" + re.sub(r"[ |]", "_", match[1]) + "}", text)
    return _NEEDS_QUOTES.sub(lambda match: match[1] or f'"{match[2]}"', text)


class Shell:
    """The variables and functions of one shell. `variables["PWD"]` is kept up to date by the caller."""

    def __init__(self, file: Path, variables: dict[str, str], arguments: Sequence[str] = ()) -> None:
        self.file, self.variables, self._arguments = file, variables, list(arguments)
        self.exported: set[str] = set()
        self.is_cut_short = False  # a limit was reached
        self._functions: dict[str, Node] = {}
        self._statements = self._depth = self._first_line = 0
        self._lines: list[str] = []
        self._start = 0  # the index in `_lines` of the text that is being parsed

    def commands(self, text: str, first_line: int = 1) -> Iterator[Command]:
        """Yield the commands of the text, in their order."""
        text = _as_bash(text)
        self._lines, self._first_line, self._start = text.split("\n"), first_line, 0
        root = _parser().parse(text.encode(errors="replace")).root_node
        if not root.has_error:
            yield from self._run(root, "")
            return
        # A code block often mixes commands with their output or with prose, so each line is tried alone.
        is_script = bool(re.search(r"(?m)^\s*(fi|esac)\s*$", text))
        for line in re.findall(r"(?:.*\\\n)*.*\n?", text):
            root = _parser().parse(line.encode(errors="replace")).root_node
            if not root.has_error:
                yield from self._run(root, "a condition" if is_script and line[:1].isspace() else "")
            elif re.search(r"\b(pip3?|conda|mamba) install\b", line.partition("#")[0]):
                yield Command(("pip", "install", UNREADABLE), replace(self._origin(root), text=line))
            self._start += line.count("\n")

    def _run_all(self, nodes: Iterable["Node"], branch: str) -> Iterator[Command]:
        for node in nodes:
            yield from self._run(node, branch)

    def _run(self, node: "Node", branch: str) -> Iterator[Command]:
        self._statements += 1
        if self._statements > MAX_STATEMENTS or self._depth > MAX_DEPTH:
            self.is_cut_short = True
            return
        self._depth += 1
        yield from self._run_statement(node, branch)
        self._depth -= 1

    def _run_statement(self, node: "Node", branch: str) -> Iterator[Command]:
        children, body = node.named_children, node.child_by_field_name("body")
        match node.type:
            case "command":
                yield from self._run_command(node, branch)
            case "variable_assignment":
                name = _text(node.child_by_field_name("name"))
                if not (branch and self.variables.get(name)):
                    self.variables[name] = self._value(node.child_by_field_name("value"))
            case "declaration_command":
                yield from self._run_all(children, branch)
                if _text(node).startswith("export"):
                    self.exported.update(_text(one).partition("=")[0] for one in children)
                    yield self._command(["export"], node, branch)
            case "function_definition" if body:
                self._functions[_text(node.child_by_field_name("name"))] = body
            case "subshell":
                yield self._command(["pushd", "."], node, branch)
                yield from self._run_all(children, branch)
                yield self._command(["popd"], node, branch)
            case "list":
                yield from self._run_list(node, branch)
            case "if_statement":
                yield from self._run_if(node, branch)
            case "case_statement":
                yield from self._run_case(node, branch)
            case "for_statement" if body:
                for value in self._words(node.children_by_field_name("value")):
                    self.variables[_text(node.child_by_field_name("variable"))] = value
                    yield from self._run(body, branch)
            case "while_statement" if body and "shift" in _text(body):  # it reads the script's options
                for _ in range(len(self._arguments)):
                    yield from self._run(body, branch) if self._arguments else ()
            case "while_statement" | "redirected_statement" if body:
                yield from self._run(body, branch)
            case "program" | "compound_statement" | "do_group" | "pipeline" | "variable_assignments":
                yield from self._run_all(children, branch)

    def _run_command(self, node: "Node", branch: str) -> Iterator[Command]:
        words = self._words([*node.children_by_field_name("name"), *node.children_by_field_name("argument")])
        if words[:1] == ["shift"]:
            del self._arguments[: 2 if words[1:] == ["2"] else 1]
        elif words and words[0] in self._functions:
            outer, self._arguments = self._arguments, words[1:]
            yield from self._run(self._functions[words[0]], branch)
            self._arguments = outer
        elif words:
            yield self._command(words, node, branch)

    def _run_list(self, node: "Node", branch: str) -> Iterator[Command]:
        """Run `A && B` or `A || B`. A command is taken to succeed, unless it is a test."""
        pending = []
        while node.type == "list":  # a loop, because a Dockerfile may chain hundreds of commands
            pending.append((node.named_children[-1], any(one.type == "||" for one in node.children)))
            node = node.named_children[0]
        yield from self._run(node, branch)
        is_test = node.type in ("test_command", "negated_command") or _text(node).startswith("command ")
        succeeded = self._is_true(node) if is_test else True
        for right, is_fallback in reversed(pending):
            if succeeded is None:
                yield from self._run(right, _text(node))
            elif succeeded != is_fallback:
                yield from self._run(right, branch)
                succeeded = True

    def _run_if(self, node: "Node", branch: str) -> Iterator[Command]:
        clauses = [one for one in node.named_children if one.type in ("elif_clause", "else_clause")]
        is_unknown = False
        for clause in (node, *clauses):
            parts = [one for one in clause.children if one not in clauses]
            then = next((index for index, one in enumerate(parts) if one.type == "then"), 0)
            test = next((one for one in parts[:then] if one.type in _STATEMENTS), None)
            verdict = self._is_true(test) if test else True
            is_unknown = is_unknown or verdict is None
            if verdict is not False:
                condition = f"{branch} {_text(test) or 'else'}" if is_unknown else branch
                yield from self._run_all(parts[then:], condition)
            if verdict:
                return

    def _run_case(self, node: "Node", branch: str) -> Iterator[Command]:
        value = self._value(node.child_by_field_name("value"))
        for item in (one for one in node.named_children if one.type == "case_item"):
            patterns = [self._value(one) for one in item.children_by_field_name("value")]
            if "$" in value:
                yield from self._run_all(item.named_children, f"{branch} {' '.join(patterns)}")
            elif any(fnmatchcase(value, pattern) for pattern in patterns):
                yield from self._run_all(item.named_children, branch)
                return

    def _is_true(self, node: "Node") -> bool | None:
        """Return the result of a test, or None if it depends on the machine."""
        parts, operator = node.named_children, _text(node.child_by_field_name("operator"))
        if node.end_byte - node.start_byte > MAX_WORD_LENGTH // 8 or not parts:
            return None
        if node.type == "command":
            return {"true": True, "false": False}.get(self._value(parts[0]))
        if node.type == "test_command":
            return self._is_true(parts[0])
        if node.type == "negated_command" or operator == "!":
            return None if (inner := self._is_true(parts[-1])) is None else not inner
        if node.type == "list" or operator in ("&&", "||"):
            decisive = any(one.type == "||" for one in node.children)
            sides = {self._is_true(parts[0]), self._is_true(parts[-1])}
            return decisive if decisive in sides else None if None in sides else not decisive
        left, right = self._value(parts[0]), self._value(parts[-1])
        if "$" in left + right:
            return None
        is_equal = fnmatchcase(left, right)
        results = {"-z": not right, "-n": bool(right), "!=": not is_equal, "-ne": not is_equal}
        return (results | dict.fromkeys(("=", "==", "-eq"), is_equal)).get(operator)

    def _words(self, nodes: Iterable["Node"]) -> list[str]:
        words: list[str] = []
        for node in nodes:
            value, bare = self._value(node), _text(node).strip('"')
            is_variable = _text(node).startswith("$") or bare == "$@" or bare.endswith("[@]}")
            words += value.split() if is_variable and "$" not in value else [value]
        return words

    def _value(self, node: "Node | None", depth: int = 0) -> str:
        text = _text(node)
        if node is None or len(text) > MAX_WORD_LENGTH or depth > MAX_DEPTH // 10:
            return "$..." if text else ""
        match node.type:
            case "raw_string":
                return text[1:-1]
            case "string" | "concatenation" | "command_name" | "array":
                parts = (self._value(one, depth + 1) for one in node.named_children)
                value = (" " if node.type == "array" else "").join(parts)
                return value if len(value) <= MAX_WORD_LENGTH else "$..."
            case "simple_expansion" | "expansion":
                return text[: len(text) - len(text.lstrip())] + self._expand(text.strip())
            case "command_substitution":
                if re.search(r"dirname.*(\$\{?0|BASH_SOURCE)", text) and "0" in self.variables:
                    return self.variables["0"].rpartition("/")[0] + "/.." * text.count("/..")
                return self.variables.get("PWD", "$PWD") if text.strip("$()`") == "pwd" else "$(...)"
        return re.sub(r"\\(.)", r"\1", text)

    def _expand(self, text: str) -> str:
        """Return the value of $NAME, ${NAME} or ${NAME:-DEFAULT}. Any other form stays as it is."""
        if not (match := re.fullmatch(r"\$\{?([\w@#]+)(?:\[@\])?(?::?[-=](.*?))?\}?", text)):
            return text
        name, default = match[1], (match[2] or "").strip("\"'")
        if name in ("@", "#"):
            return " ".join(self._arguments) if name == "@" else str(len(self._arguments))
        if re.fullmatch("[1-9]", name):
            return "".join(self._arguments[int(name) - 1 : int(name)]) or default
        return self.variables.get(name) or (self.variables.get(name, text) if match[2] is None else default)

    def _command(self, words: list[str], node: "Node", branch: str) -> Command:
        known = ((name, self.variables.get(name, "$")) for name in sorted(self.exported))
        variables = tuple((name, value) for name, value in known if "$" not in value)
        return Command(tuple(words), self._origin(node), self._comment(node), branch.strip(), variables)

    def _origin(self, node: "Node") -> Location:
        text = " ".join(_text(node).replace("\\\n", " ").split())
        return Location(self.file, self._first_line + self._start + node.start_point[0], text)

    def _comment(self, node: "Node") -> str:
        """Return the nearest comment above the command in its paragraph, and the comment beside it."""
        row = min(self._start + node.start_point[0], len(self._lines) - 1)
        above: list[str] = []
        for line in map(str.strip, reversed(self._lines[max(0, row - 40) : row])):
            if not line or (above and not line.startswith("#")):
                break
            # A command that is commented out says nothing about the next one.
            if (
                line.startswith("#")
                and re.search(r"\w", line)
                and not re.match(r"#!|# ?(pip3?|conda|git|python3?) [a-z-]+ \S", line)
            ):
                above.insert(0, line.lstrip("# "))
        beside = self._lines[row].partition(" #")[2].strip()
        # The first line says what the commands are for. The others give details.
        return "\n".join([" ".join(above[:1]), beside])[:1000]

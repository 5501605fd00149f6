"""Read pages, scripts, Dockerfiles and notebooks into one list of steps, in the order of their commands."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from envbuilder.core.errors import InputError
from envbuilder.project.model import Location, read_build_file
from envbuilder.project.procedure.dockerfile import instructions
from envbuilder.project.procedure.installers import implied_install, install_step
from envbuilder.project.procedure.model import Command, Context, Step
from envbuilder.project.procedure.pages import Passage, passages
from envbuilder.project.procedure.places import PROJECT, Places
from envbuilder.project.procedure.shell import Shell
from envbuilder.project.procedure.table import vocabulary

MAX_FILES = 100
MAX_COMMANDS = 5_000
MAX_NESTING = 4  # of pages that link to pages, and of scripts that call scripts

_PAGES = (".md", ".rst")
# Text without one of these words has no command that matters here, and is not parsed.
_MAY_HAVE_COMMAND = re.compile(
    r"\b(pip[0-9.]*|mim|uv|poetry|pdm|conda|(micro)?mamba|apt(-get)?|git|cd|python[0-9.]*|virtualenv|export"
    r"|c?make|nvcc|docker|bash|torchrun|accelerate|deepspeed|streamlit)[ \t]|\.(sh|py)\b|(?m:^\s*make\s*$)"
)
_COMPILER = re.compile(r"\b(gcc|nvcc|NVCC|CC|CXX|build_ext|cmake)\b|g\+\+|\.o\b")
_WRAPPERS = ("sudo", "time", "env", "nohup", "exec", "xvfb-run")
_RUNNERS = ("uv", "poetry", "pdm", "pixi", "pipenv", "conda")  # each has a command `run`
_EXACT_PIN = re.compile(r"[A-Za-z][\w.-]*==[0-9][\w.]*")
_PYTHON_IN_PROSE = re.compile(
    r"(?i)\bpython ?(?:={1,2} ?|version |: ?)?(3\.[0-9]{1,2})(?:\.[0-9x]+)?"
    r"(?![0-9]|\.[0-9x]| ?[+~-]|,? (or|and|to) )"
)


def script_in(words: Sequence[str]) -> tuple[str, bool]:
    """Return the Python file or module that a command starts, and whether it is a module."""
    words = _without_wrappers(words)
    is_launcher = words and (words[0].startswith("python") or words[0] in vocabulary().launchers.names)
    module = ""
    for before, word in zip(["", *words], words if is_launcher else words[:1], strict=False):
        if before in ("-m", "--module") and not module and re.fullmatch(r"\w[\w.]*", word):
            module = word
            if not re.search(r"\.(launch|run)$|^(pdb|cProfile)$", module):  # these start another script
                break
        elif word == "-c":
            break
        elif word.endswith(".py") and not word.startswith("-"):
            return word, False
        elif before in ("-m", "--module"):
            return word, True
    return module, bool(module)


def _without_wrappers(words: Sequence[str]) -> list[str]:
    """Return the command without `sudo`, `uv run` and the like. A program loses its folder."""
    rest = list(words)
    while rest:
        if rest[0] in _WRAPPERS or re.match(r"-|\w+=", rest[0]):
            del rest[0]
        elif rest[0] in _RUNNERS and rest[1:2] == ["run"]:
            del rest[:2]
            while rest[1:] and rest[0] in ("-n", "--name", "--extra", "--group", "--with", "--python"):
                del rest[:2]
        else:
            break
    if rest and re.search(r"/bin/[\w.]+$", rest[0]) and not rest[0].endswith((".sh", ".py")):
        rest[0] = rest[0].rpartition("/")[2]
    return rest


def _rewritten(step: Step, command: str) -> Step:
    """Return the step with another command in place of the one that the instructions give."""
    return replace(step, command=replace(step.command, origin=replace(step.origin, text=command)))


class StepReader:
    """Reads the files of the project in `root`. It follows links to pages and calls of scripts."""

    def __init__(self, root: Path) -> None:
        self.places = Places(root)
        self.files: list[Path] = []  # the pages and scripts that were opened
        self.unread: list[Location] = []  # each file that could not be read in full, with the reason
        self._open_files: list[Path] = []
        self._commands_left = MAX_COMMANDS

    def page(self, page: Path, outer: Context = Context()) -> Iterator[Step]:  # noqa: B008
        """Yield the steps of a page. `outer` is the context of the link that leads to it."""
        if page in self.files or not re.search(r"[`\[<]|\bpython|\binstall|\.sh\b", text := self._text(page)):
            return
        shell, places = Shell(page, {}), self.places
        headings, has_worked_here = None, False
        self._open_files.append(page)
        for passage in passages(page, text):
            inner = passage.context
            context = replace(inner, headings=outer.headings + inner.headings, link=outer.link)
            origin = Location(page, passage.line, passage.text)
            if passage.kind == "title":
                places.title = places.title or passage.text
            elif passage.kind == "link":
                yield from self._link(passage, page, context)
            elif passage.kind == "prose":
                if named := _PYTHON_IN_PROSE.search(passage.text):
                    command = Command((), replace(origin, text=named[0]))
                    yield Step("mention", command, replace(context, lead=""), python=named[1])
            elif inner.is_inline and _EXACT_PIN.fullmatch(passage.text):
                yield Step("mention", Command((), origin), context, packages=(passage.text,))
            elif _MAY_HAVE_COMMAND.search(passage.text) and (" " in passage.text or not inner.is_inline):
                # Authors rarely write the `cd` that leads back, so a block starts in the project's folder
                # unless the block before it has only prepared another folder.
                if has_worked_here or headings != inner.headings:
                    places.current, has_worked_here, headings = PROJECT, False, inner.headings
                for step in self._commands(shell, passage.text, passage.line, context):
                    has_worked_here |= step.kind != "other" and step.folder == self._folder()
                    yield step
        self._open_files.pop()

    def script(
        self,
        path: Path,
        context: Context,
        arguments: Sequence[str] = (),
        variables: dict[str, str] | None = None,
    ) -> Iterator[Step]:
        """Yield the steps of a shell script that is started with these arguments."""
        if path in self._open_files or self._commands_left <= 0:
            return
        shell = Shell(path, {**(variables or {}), "0": self.places.imagined(path)}, arguments)
        start, text = self.places.current, self._text(path)
        self._open_files.append(path)
        yield from self._commands(shell, text, 1, context)
        self._open_files.pop()
        self.places.current = start

    def dockerfile(self, path: Path) -> Iterator[Step]:
        """Yield the steps of a Dockerfile's RUN instructions."""
        shell, folder = Shell(path, {}), PROJECT
        for keyword, origin in instructions(path, shell.variables):
            self.places.current = folder
            if keyword == "WORKDIR":
                self.places.change_folder("cd", origin.text)
                folder = self.places.current
            elif keyword == "RUN":
                yield from self._commands(shell, origin.text, origin.line, Context(block=Location(path)))

    def notebook(self, path: Path, cells: Sequence[str]) -> Iterator[Step]:
        """Yield the steps of a notebook's shell commands."""
        shell = Shell(path, {})
        for cell in cells:
            lines = re.findall(r"(?m)^[ \t]*[!%](?!%)[ \t]*((?:.*\\\n)*.*)", cell)
            text = cell.partition("\n")[2] if re.match(r"\s*%%(ba)?sh\b", cell) else "\n".join(lines)
            if _MAY_HAVE_COMMAND.search(text):
                for step in self._commands(shell, text, 1, Context(block=Location(path))):
                    origin = replace(step.origin, line=0) if step.origin.file == path else step.origin
                    yield replace(step, command=replace(step.command, origin=origin))

    def _text(self, path: Path) -> str:
        try:
            if (len(self.files) >= MAX_FILES and path not in self.files) or len(
                self._open_files
            ) > MAX_NESTING:
                raise InputError(f"only {MAX_FILES} files are read, to a depth of {MAX_NESTING}", "")
            self.files += [] if path in self.files else [path]
            return read_build_file(path)
        except InputError as error:
            self.unread.append(Location(path, text=error.finding.message))
            return ""

    def _link(self, link: Passage, page: Path, context: Context) -> Iterator[Step]:
        target = unquote(link.text.partition("#")[0])
        if hosted := re.fullmatch(r"https?://[^/]+/[^/]+/([^/]+)/blob/[^/]+/(.+)", target):
            target = f"/{hosted[2]}" if self.places.is_project(hosted[1]) else ""
        start = PROJECT if target.startswith("/") else self.places.imagined(page.parent)
        path = self.places.in_project(os.path.normpath(f"{start}/{target}"))
        if not (path and target.endswith((*_PAGES, ".py", ".sh")) and os.path.isfile(path)):  # noqa: PTH113
            return
        origin, name = Location(page, link.line, target), f"{link.label} {target}"
        if path.suffix == ".py":
            yield Step("run", Command((), origin), context, script=os.path.relpath(path, self.places.root))
        elif vocabulary().installation.occur_in(name) or (
            path.stem.lower() != "readme" and re.search(r"(?i)\b(to|for) (the )?install", context.lead)
        ):
            is_optional = vocabulary().conditions.occur_in(context.lead)
            heading = f"{'optional ' * is_optional}installation {path.stem}"
            context = replace(context, headings=(*context.headings, heading), link=context.link or origin)
            self.places.current = PROJECT
            if path.suffix in _PAGES:
                yield from self.page(path, context)
            elif path not in self.files:
                yield from self.script(path, context)

    def _commands(self, shell: Shell, text: str, line: int, context: Context) -> Iterator[Step]:
        shell.variables["PWD"] = self.places.current
        for command in shell.commands(text, line):
            self._commands_left -= 1
            if self._commands_left < 0:
                break
            yield from self._steps(Step("other", command, context, self._folder()), shell, text)
            shell.variables["PWD"] = self.places.current
        if shell.is_cut_short or self._commands_left < 0:
            self.unread.append(Location(shell.file, text="it has too many commands"))

    def _folder(self) -> str:
        return os.path.relpath(self.places.current, PROJECT)

    def _steps(self, step: Step, shell: Shell, text: str) -> Iterator[Step]:
        """Yield what one command does. A command that only prepares the next ones yields nothing."""
        places, words = self.places, _without_wrappers(step.command.words)
        is_python = bool(words) and bool(re.fullmatch(r"python[0-9.]*", words[0]))
        if is_python and words[1:2] == ["-m"] and words[2:3] in (["pip"], ["venv"], ["virtualenv"], ["uv"]):
            words = words[2:]
        elif is_python and words[1:] and words[1].rpartition("/")[2] == "setup.py":
            is_install = "install" in words or "develop" in words
            if is_install and re.match(r"(\./)?\w[\w-]*/", words[1]):
                # This script expects another current folder than its own, which pip cannot give it.
                in_place = f"python {shlex.quote(words[1])} build_ext --inplace"
                step, is_install = _rewritten(step, in_place), False
                step = replace(step, setup_script=places.file(words[1]))
            mode = ["-e"] * ("develop" in words)
            words = ["pip", "install", *mode, f"./{words[1]}/.."] if is_install else ["setup.py"]
        match words:
            case ["cd" | "pushd" | "popd" as program, *rest]:
                places.change_folder(program, rest[0] if rest else PROJECT)
            case ["mkdir", *folders]:
                for folder in folders:
                    places.create(folder)
            case ["git", "clone", *rest]:
                if command := places.clone(rest, text):
                    yield self._build(_rewritten(step, command))
            case ["git", "checkout" | "switch", ref] | ["git", "reset", "--hard", ref]:
                places.check_out(ref)
            case [] | ["git", "submodule" | "pull", *_] | ["apt" | "apt-get", "update" | "clean", *_]:
                pass
            case [program, *_] if program in vocabulary().harmless_commands.names:
                pass
            case _ if any(re.search(r"(^|/)activate$", word) for word in words[:2]):
                pass
            case [_, "--version" | "-V" | "--help"]:
                pass
            case ["make", *_] if not self._makefile_compiles(words):
                yield step
            case ["docker" | "podman", "build" | "buildx", *_]:
                yield replace(step, kind="image")
            case [program, *_] if program == "setup.py" or program in vocabulary().build_programs.names:
                yield self._build(step, vocabulary().build_programs.names.get(program, ""))
            case ["bash" | "sh" | "zsh" | "source" | ".", *rest] if rest := _without_wrappers(rest):
                yield from self._call(step, rest, shell)
            case [program, *_] if program.endswith(".sh"):
                yield from self._call(step, words, shell)
            case _:
                yield from filter(None, [implied_install(step, places)])
                yield install_step(words, step, places) or self._run(step, words)

    def _makefile_compiles(self, words: Sequence[str]) -> bool:
        """Return whether `make` would compile. Many a Makefile only has shortcuts for other commands."""
        folder = words[words.index("-C") + 1] if "-C" in words[:-1] else "."
        path = self.places.in_project(self.places.absolute(f"{folder}/Makefile"))
        return not (path and os.path.isfile(path)) or bool(_COMPILER.search(self._text(path)))  # noqa: PTH113

    def _build(self, step: Step, *programs: str) -> Step:
        """Return a build step, unless it builds a repository that is not in the project."""
        current = self.places.current
        if self.places.address(current) or not self.places.in_project(current):
            return replace(step, kind="unclear")
        return replace(step, kind="build", packages=tuple(filter(None, programs)))

    def _run(self, step: Step, words: Sequence[str]) -> Step:
        script, is_module = script_in(words)
        if is_module:
            return replace(step, kind="run", script=script)
        if script and (path := self.places.script(script)):
            return replace(step, kind="run", script=os.path.relpath(path, self.places.root))
        return step

    def _call(self, step: Step, words: Sequence[str], shell: Shell) -> Iterator[Step]:
        """Yield the steps of a script that a command calls. A script that only compiles is one build step."""
        if not (path := self.places.file(words[0])):
            yield step
            return
        inner = list(self.script(path, step.context, words[1:], shell.variables))
        if any(one.installs for one in inner):
            for one in inner:  # what is said about the call applies to each command of the script
                command = replace(one.command, branch=one.command.branch or step.command.branch)
                lead = f"{one.context.lead}. {step.command.comment}"
                yield replace(one, command=command, context=replace(one.context, lead=lead))
        elif builds := [one for one in inner if one.kind == "build"]:
            yield self._build(step, *(program for one in builds for program in one.packages))
        else:
            yield from (step, *(one for one in inner if one.kind == "run"))

"""Find Python's exceptions and their frames in a log.

The forms of Python, IPython, rich and pytest are read. No pattern is tied to the start of a line, so a
logger's prefix, a lost indent or a flattened paste does no harm.
"""

import re
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

MAX_EXCEPTIONS = 64  # the last ones of a log
MAX_TRACEBACK = 2**16  # characters before an exception in which its frames are looked for
MAX_MESSAGE = 1500

_RANK = re.compile(r"\[(?:rank|default)(\d{1,5})\]:")
_PREFIX = re.compile(
    r"(?m)^(?: {0,8}(?:\[(?:rank|default)\d+\]:|\([\w .]{1,40}pid=\d+[^)\n]{0,40}\)|#\d+ \d+\.\d+|E(?=   )"
    r"|\[std(?:err|out)\]|(?:ERROR|CRITICAL) [\d: -]{8,24}(?:\[[\w.]+:\d+\])?))+"
)
_LINK = re.compile(
    r"\[([^\[\]\n]{1,300})\]\((?:https?|file|vscode)[^\s)]{0,600}\)"
    r"|</?(?:a|span)\b[^>\n]{0,400}>"
)
# People mark the important lines of a pasted log in bold.
_BOLD = re.compile(r"(?m)^( *)\*\*(\w[^\n]{0,1000})\*\* *$")
# rich folds a long path inside its box.
_FOLDED_PATH = re.compile(r"(?m)^ +((?:[/~]|[A-Z]:\\)\S{30,300}) +\n +(?=(\S{0,200}\d|) ?in [\w<])")
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")

_EXCEPTION = re.compile(
    r"(?<![\w.'/])(?<![(f]\")(?<!except )(?<!raise )(?<!class )"
    r"(?P<type>(?:\w{1,40}\.){0,8}(?:[A-Z]\w{0,60}(?:Error|Exception|NotFound|Conflict)|Exception))"
    r"(?::(?!:)|[ \t]*$)"
    r"|^[ \t]{0,12}(?P<dotted>(?:[a-z_]\w{0,40}\.){1,8}[A-Z][a-z]\w{1,60}"
    r"|KeyboardInterrupt|StopIteration)(?:: |$)",
    re.MULTILINE,
)
_FRAME = re.compile(
    r"File \"{1,2}(?P<file>[^\"]{1,400})\"{1,2},\s+line\s+(?P<line>\d{1,7})"
    r"(?:,\s+in\s+(?P<function>[\w<>.]+))?"
    r"|File (?P<file2>[^\s\"][^\n\"]{0,400}?\.pyx?):(?P<line2>\d{1,7})(?:, in (?P<function2>[\w<>.]+))?"
    r"|(?<!\S)(?P<file3>\S{1,400}\.pyx?|<ipython-input[\w-]{1,40}>)"
    r"(?::(?P<line3>\d{1,7}):?\s+in\s+| in (?=[\w.]+\(|<))(?P<function3>[\w<>.]+)"
    r"|(?P<file4>(?:Cell|Input) In ?\[\d+\])"
)
_MARKED_LINE = re.compile(r"(?:-+>|\u2771) *(\d{1,7}) +([^\n]*)")
_CHAINED = re.compile(r"During handling of the above|was the direct cause of|Original Traceback")
_NEXT_TRACEBACK = re.compile(r"Traceback \(most recent|During handling of|The above exception|File \"")
_WARNING = re.compile(r"(?i)warn\w*\W+\w")  # a warning that quotes an exception, and not only a log level
_IGNORED = re.compile(r"Exception ignored (?:in|on)|Error in atexit|--- Logging error ---")

_IN_PACKAGE = re.compile(r".*(?:site|dist)-packages/(?:[^/]+\.egg/)?(.+?)(?:/__init__)?(?:\.\w+)?$")
_IN_PYTHON = re.compile(r"(?i)^<(?:frozen|string)|/lib(?:64)?/python\d"
    r"|/(?:envs/[^/]+|python[\d-]*|\w*conda\d?)/lib/"
                        r"|/(?:bin|scripts)/[\w-]+(?:\.exe/.*)?$|\.pyx$")  # fmt: skip


class Frame(Struct, frozen=True):
    file: str  # with forward slashes
    line: int | None
    function: str
    code: str  # the line that was running, if the log shows it

    @property
    def module(self) -> str:
        """The dotted name of the file's module if it belongs to an installed package, or else ""."""
        return module_at(self.file)

    @property
    def is_own(self) -> bool:
        """Whether the file belongs neither to an installed package nor to Python."""
        return not (self.module or _IN_PYTHON.search(self.file))

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Raised(Struct, frozen=True):
    """One exception of a log."""

    type: str  # without its module
    message: str  # and what follows it, since a message's end is not marked
    line: str  # the exception's first line, as the log has it
    frames: tuple[Frame, ...]  # outermost first
    text: str  # the traceback and the message


def module_at(path: str) -> str:
    """Return the dotted name of the module at a path in site-packages, or "" for any other path."""
    found = _IN_PACKAGE.match(re.sub(r"[\\/]+", "/", path))
    return re.sub(r"[^\w.]", "", found[1].replace("/", ".")) if found else ""


def undecorated(text: str) -> str:
    """Return a log without launchers' prefixes, links and bold, and with each rank's lines together."""
    if _RANK.search(text):
        lines = text.split("\n")
        ranks = {number: int(rank[1]) for number, line in enumerate(lines) if (rank := _RANK.match(line))}
        by_rank = iter(sorted(ranks, key=ranks.__getitem__))
        text = "\n".join(lines[next(by_rank) if number in ranks else number] for number in range(len(lines)))
    text = _LINK.sub(lambda link: link[1] or "", _PREFIX.sub("", text)).translate(_QUOTES)
    text = _BOLD.sub(r"\1\2", text)
    return _FOLDED_PATH.sub(lambda path: path[1] + ("" if path[2] else " "), text)


def exception_chains(text: str) -> list[list[Raised]]:
    """Return the exceptions of an undecorated log. Those that caused each other share a list, in order."""
    headers = list(deque(_EXCEPTION.finditer(text), MAX_EXCEPTIONS))
    chains: list[list[Raised]] = []
    previous_end, is_ignored = 0, False
    for header, following in pairwise([*headers, None]):
        assert header
        before = text[max(previous_end, header.start() - MAX_TRACEBACK) : header.start()]
        previous_end = header.end()
        traceback = before[max(before.rfind("Traceback (most recent"), 0) :]
        frames = tuple(_frames(traceback))
        is_quoted = not frames and len(before) < 200 and "\n" not in before  # inside the previous message
        is_chained = bool(chains) and (is_quoted or bool(_CHAINED.search(before)))
        is_ignored = bool(_IGNORED.search(before)) or (is_ignored and bool(_CHAINED.search(before)))
        is_warning = not frames and bool(_WARNING.search(before[-160:].rpartition("\n")[2]))
        if is_ignored or is_warning:
            continue
        end = min(following.start() if following else len(text), header.end() + MAX_MESSAGE)
        message = _NEXT_TRACEBACK.split(text[header.end() : end], maxsplit=1)[0]
        name = header["type"] or header["dotted"]
        whole = header[0].lstrip() + message
        if is_chained and not frames:
            frames = chains[-1][-1].frames
        shown = (traceback if frames else "") + whole
        raised = Raised(name.rpartition(".")[2], message.strip(), whole.partition("\n")[0], frames, shown)
        if is_chained:
            chains[-1].append(raised)
        else:
            chains.append([raised])
    return chains


def _frames(traceback: str) -> Iterator[Frame]:
    for found, following in pairwise([*_FRAME.finditer(traceback), None]):
        assert found
        fields = {name.rstrip("234"): value for name, value in found.groupdict().items() if value}
        body = traceback[found.end() : following.start() if following else None][:4000]
        if marked := _MARKED_LINE.search(body):
            line, code = marked.groups()
        else:
            line, code = "", next((one for one in body.split("\n") if one.strip()), "")
        number = fields.get("line") or line
        file = re.sub(r"[\\/]+", "/", fields["file"].replace("\n", ""))
        yield Frame(file, int(number) if number else None, fields.get("function", "<module>"), code.strip())

"""Split a page of Markdown or reStructuredText into code, links and sentences, each with its context."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from envbuilder.project.model import Location
from envbuilder.project.procedure.model import Context
from envbuilder.project.procedure.table import vocabulary

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# Some pages write a command as a line of a paragraph, or inside HTML.
_BARE_COMMAND = re.compile(
    r"\s*(\$ )?(sudo )?((python[0-9.]* -m |uv )?pip[0-9.]* install|(conda|mamba) (install|create|env)"
    r"|apt(-get)? install|git clone|cd \S+\s*($|&&|;)|python[0-9.]* (-m \w|\S+\.py\b))"
)
_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<![0-9]\.)(?<=[.!?])\s+|(?<=。)")
_TAG = re.compile(r"</?[a-zA-Z][^<>]{0,500}>")
_RST_UNDERLINE = re.compile(r"""([=\-~^"'*+#`])\1{2,}\s*""")
_RST_CODE = re.compile(r"\s*\.\. (code|code-block|sourcecode|prompt)::.*")
_MAX_SENTENCE_LENGTH = 400


@dataclass(frozen=True)
class Passage:
    kind: Literal["code", "link", "prose", "title"]
    text: str  # for a link, its target
    line: int
    context: Context
    label: str = ""  # a link's text


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Most of a long page is tables and prose, so the inline syntax is parsed only where it is needed.
    return MarkdownIt().enable("table").disable("inline")


def passages(page: Path, text: str) -> Iterator[Passage]:
    """Yield the parts of the page, in their order."""
    is_rst = page.suffix.lower() != ".md" and (page.suffix.lower() == ".rst" or "::\n" in text)
    references: dict[str, object] = {}
    tokens = _parser().parse(_rst_as_markdown(text) if is_rst else text, references)
    headings: dict[float, str] = {}
    lead, line, is_first_heading = "", 1, True
    for before, token in zip([None, *tokens], tokens, strict=False):
        line = token.map[0] + 1 if token.map else line
        if before and before.type == "heading_open":
            level, title = int(before.tag[1]), _plain(token.content)
            is_title = is_first_heading and (level == 1 or line < 4) and len(title.split()) != 1
            is_title |= is_first_heading and level == 1 and not vocabulary().installation.occur_in(title)
            headings = {one: words for one, words in headings.items() if one < level}
            headings |= {} if is_title else {level: title}
            if is_first_heading:
                yield Passage("title", title, line, Context())
            lead, is_first_heading = "", False
        elif token.type in ("fence", "code_block"):
            context = Context(tuple(headings.values()), lead, Location(page, line))
            yield Passage("code", token.content, line + (token.type == "fence"), context)
            lead = ""
        elif token.type in ("inline", "html_block"):
            if summary := re.search(r"(?s)<summary>(.{0,500}?)</summary>", token.content):
                headings[7] = _plain(summary[1])  # a folded part is a section below every heading
            if token.type == "html_block" and (title_tag := re.search(r"<h1.*", token.content)):
                yield Passage("title", _plain(title_tag[0]), line, Context())
            context = Context(tuple(headings.values()), lead, Location(page, line), is_inline=True)
            yield from _parts_of_paragraph(token, line, context, references)
            lead = _lead_in(_plain(token.content)) or lead
            if token.content.rfind("</details>") > token.content.rfind("<summary>"):
                headings.pop(7, None)
                lead = ""


def _parts_of_paragraph(
    token: "Token", line: int, context: Context, references: dict[str, object]
) -> Iterator[Passage]:
    source = token.content
    lines = (html.unescape(_TAG.sub("", source)) if token.type == "html_block" else source).split("\n")
    if any(map(_BARE_COMMAND.match, lines)):
        pairs = zip(["", *lines], lines, strict=False)
        code = "\n".join(
            one if _BARE_COMMAND.match(one) or above.endswith("\\") else "" for above, one in pairs
        )
        yield Passage("code", code, line, context)
    if re.search(r"(?i)python\W{0,4}3", source):
        yield Passage("prose", _plain(source), line, context)
    if not re.search(r"`|\]|<code>|href=", source):
        return
    source = re.sub(r"</?code>", "`", source)
    source = re.sub(r"""<a href=["']([^"'<>]+)["'][^<>]*>([^<>]*)</a>""", r"[\2](\1)", source)
    parts: list[Token] = []
    _parser().inline.parse(source, _parser(), references, parts)
    position, before = 0, ""
    for index, part in enumerate(parts):
        if part.type in ("code_inline", "link_open"):
            after = "".join(one.content for one in parts[index + 1 : index + 4] if one.type == "text")
            sentence = f"{_SENTENCE_END.split(before)[-1]} {_SENTENCE_END.split(after[:200])[0]}"
            sentence = f"optional {sentence}" if _starts_as_optional(before) else sentence
            target = part.content or str(part.attrs.get("href"))
            position = max(position, source.find(target, position))
            number = line + source.count("\n", 0, position)
            inner = Context(context.headings, sentence.strip(), context.block, is_inline=True)
            label = "".join(one.content for one in parts[index + 1 : index + 2])
            yield Passage("code" if part.content else "link", target, number, inner, label)
        elif part.type in ("text", "softbreak"):
            before = (before + (part.content or " "))[-_MAX_SENTENCE_LENGTH:]


def _plain(markdown: str) -> str:
    """Return the words of a paragraph, without its markup and addresses."""
    text = re.sub(r"!\[[^\[\]]*\]|(?<=\])\([^()\s]*\)|https?://\S+", "", _TAG.sub("", markdown[-5000:]))
    return " ".join(re.sub(r"[*`\[\]]", "", text).split())


def _lead_in(paragraph: str) -> str:
    """Return the paragraph's last sentence, which introduces the code below it."""
    last = next(filter(None, reversed(_SENTENCE_END.split(paragraph))), "")[-_MAX_SENTENCE_LENGTH:]
    return f"optional {last}" if _starts_as_optional(paragraph) else last


def _starts_as_optional(paragraph: str) -> bool:
    return "optional" in _SENTENCE_END.split(paragraph)[0].lower()


def _rst_as_markdown(text: str) -> str:
    """Rewrite the headings, literal blocks and links of reStructuredText. Each line keeps its number."""
    lines, levels = [*text.split("\n"), ""], list[str]()
    block_indent: int | None = None  # of the line that has started a literal block
    for number, line in enumerate(list(lines)):
        indent = len(line) - len(line.lstrip())
        if block_indent is not None:
            if not line.strip() or indent > block_indent:
                lines[number] = "" if re.match(r"\s*:[\w-]+:", line) else line
                continue
            if lines[number - 1].strip():
                line = f"```\n{line}"
            else:
                lines[number - 1] = "```"
            block_indent = None
        if _RST_CODE.fullmatch(line):
            lines[number], block_indent = "```", indent
        elif not line.strip() and number and re.fullmatch(r"(?!\s*\.\. ).*::\s*", above := lines[number - 1]):
            lines[number], block_indent = "```", len(above) - len(above.lstrip())
        elif _RST_UNDERLINE.fullmatch(line):
            lines[number] = ""
            if number and (title := lines[number - 1].strip()):
                levels += [] if line[0] in levels else [line[0]]
                lines[number - 1] = f"{'#' * min(levels.index(line[0]) + 1, 6)} {title}"
        else:
            lines[number] = re.sub(r"`([^`<>]*)<([^`<>]+)>`__?", r"[\1](\2)", line).lstrip()
    return "\n".join(lines)

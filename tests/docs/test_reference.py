"""The generated pages are current, and every link and every page that the code names exists."""

import re
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("tests/*/README.md")])


def test_the_generated_pages_are_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/write-reference", tmp_path], check=True)
    written = {page.name: page.read_text() for page in tmp_path.glob("*.md")}
    assert written and written == {name: (ROOT / "docs/reference" / name).read_text() for name in written}, (
        "Run `make docs`."
    )


def anchors(page):
    """Return the anchors that GitHub gives to the page's headings."""
    tokens = MarkdownIt().parse(page.read_text())
    headings = (tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    tokens = MarkdownIt().enable("table").parse(page.read_text())
    inline = (child for token in tokens for child in token.children or ())
    targets = (child.attrs.get("href") or child.attrs.get("src") for child in inline)
    return [target for target in targets if target and "://" not in target]


def exists(folder, target, own_page=None):
    name, _, anchor = target.partition("#")
    path = folder / name if name else own_page
    return path.exists() and (not anchor or anchor in anchors(path))


def test_every_link_leads_somewhere():
    found = [(page, target) for page in PAGES for target in links(page)]
    assert found
    assert [f"{page}: {target}" for page, target in found if not exists(page.parent, target, page)] == []


def test_the_index_links_to_every_page():
    listed = {(ROOT / "docs" / target).resolve() for target in links(ROOT / "docs/index.md")}
    assert {page for page in ROOT.glob("docs/**/*.md") if page.name != "index.md"} <= listed


def test_every_page_that_the_code_names_exists():
    """A page in brackets, or in a row's source, belongs to another project."""
    files = (path for suffix in ("py", "yaml", "sh") for path in ROOT.glob(f"envbuilder/**/*.{suffix}"))
    lines = (line for path in files for line in path.read_text().splitlines() if "source" not in line)
    named = {name for line in lines for name in re.findall(r"(?<![\w/(])docs/[\w/]+\.md(?:#[\w-]+)?", line)}
    assert named
    assert [name for name in sorted(named) if not exists(ROOT, name)] == []

"""Run the manual's quick examples: the `console` blocks that follow the line `<!-- tested -->`.

The blocks of a page run in order, in one empty folder. What a block shows must appear in the real output,
in that order, however the lines are wrapped. `...` stands for any text.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^<!-- tested -->\n+```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
# A command goes on after a backslash, and to the end of a here-document.
COMMAND = re.compile(r"^\$ (.*<<'?(\w+)'?.*\n(?:.*\n)*?\2$|(?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
PAGES = [page for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")) if BLOCK.search(page.read_text())]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
@pytest.mark.integration
def test_the_examples_print_what_the_page_shows(page, tmp_path, no_engine):
    examples = COMMAND.findall("".join(BLOCK.findall(page.read_text())))
    assert examples
    script = "".join(f"{command}\necho -e '\\0'\n" for command, _, _ in examples)
    result = subprocess.run(
        ["bash", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    for (command, _, shown), printed in zip(examples, result.stdout.split("\0")[:-1], strict=True):
        parts = (" ".join(part.split()) for line in shown.splitlines() for part in line.split("..."))
        pattern = ".*?".join(map(re.escape, filter(None, parts)))
        assert re.search(pattern, " ".join(printed.split())), f"{command}\n{printed}"
        assert "Usage: envbuilder" not in printed or "--help" in command, printed

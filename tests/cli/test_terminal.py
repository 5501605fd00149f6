"""What a terminal shows, read from an emulated screen, and what a pipe gets in its place."""

import fcntl
import os
import pty
import random
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import ExitStack
from pathlib import Path
from xml.etree import ElementTree

import pyte
import pytest

from envbuilder.cli import GROUPS, output, status
from envbuilder.cli.terminal import table_lines, wrapped
from envbuilder.core.findings import Finding

HOSTILE = "a\x1b]0;title\x07b\x1b[2J\x9b31mc\u202e\rd"


class Terminal:
    def __init__(self, columns):
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, columns, 0, 0))
        self.file = os.fdopen(theirs, "w", encoding="utf-8")
        self.screen, self.raw = pyte.Screen(columns, 40), b""
        self._stream = pyte.ByteStream(self.screen)

    def close(self):
        self.file.close()
        os.close(self._ours)

    def lines(self):
        while select.select([self._ours], [], [], 0.03)[0]:
            self.raw += (data := os.read(self._ours, 2**16))
            self._stream.feed(data)
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip().splitlines()

    def wait_for(self, text):
        deadline = time.monotonic() + 20
        while text not in "\n".join(lines := self.lines()):
            assert time.monotonic() < deadline, lines
        return lines

    def color_at(self, row, column):
        return self.screen.buffer[row][column].fg


@pytest.fixture
def terminal(monkeypatch):
    """Returns a function that makes standard output and error a terminal of some width."""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    with ExitStack() as cleanup:

        def open_terminal(columns=80):
            cleanup.callback((made := Terminal(columns)).close)
            patch = cleanup.enter_context(monkeypatch.context())
            for name in ("stdout", "stderr"):
                patch.setattr(sys, name, made.file)
            return made

        yield open_terminal


def test_wrapping_keeps_every_word_whole_and_within_the_width():
    chance = random.Random(0)
    for _ in range(500):
        words = [
            "".join(chance.choices("ab-/`", k=chance.randint(1, 25))) for _ in range(chance.randint(1, 20))
        ]
        width = chance.randint(10, 120)
        lines = wrapped(" " * chance.randint(0, 4) + " ".join(words), width)
        assert " ".join(lines).split() == words
        assert all(len(line) <= width or len(line.split()) == 1 for line in lines)


def test_a_command_stays_on_one_line_and_a_row_continues_below_its_last_column():
    assert wrapped("To mend that, run `envbuilder lock --upgrade`.", 40) == [
        "To mend that, run",
        "`envbuilder lock --upgrade`.",
    ]
    assert wrapped("nvcc  pass  compiled a kernel and ran it", 30) == [
        "nvcc  pass  compiled a kernel",
        "            and ran it",
    ]


def test_a_table_wraps_its_widest_column_and_a_pipe_gets_each_row_whole():
    rows = [
        ("CUDA", "12.4", "supported outright by the driver, and able to target the GPU"),
        ("gcc", "9", ""),
    ]
    assert ["".join(line).rstrip() for line in table_lines(rows, 50)] == [
        "CUDA  12.4  supported outright by the driver, and",
        "            able to target the GPU",
        "gcc   9",
    ]
    assert len(table_lines(rows, None)) == 2


def test_columns_that_cannot_fit_go_below_their_row():
    rows = [
        ("Package", "Version", "Held back by"),
        ("six", "1.17.0", ""),
        ("werkzeug", "2.3", "flask>=2.0.1,<3"),
    ]
    assert ["".join(line).rstrip() for line in table_lines(rows, 33, heading=True)] == [
        "Package   Version",
        "six       1.17.0",
        "werkzeug  2.3",
        "    Held back by: flask>=2.0.1,<3",
    ]


@pytest.mark.parametrize("columns", [80, 120])
def test_a_finding_fits_the_terminal(terminal, columns):
    shown, text = terminal(columns), " ".join(["sevenish"] * 30)
    output.print_findings([Finding("unsolvable", text, text, (text,))])
    lines = shown.lines()
    assert {word for line in lines for word in line.split()} == {"sevenish", "|"}
    assert columns - 9 <= max(map(len, lines)) <= columns and shown.color_at(0, 0) == "red"


@pytest.mark.parametrize(("no_color", "colors"), [("", ["green", "red", "green"]), ("1", ["default"] * 3)])
def test_colour_marks_changes_and_verdicts(terminal, monkeypatch, no_color, colors):
    monkeypatch.setenv("NO_COLOR", no_color)
    shown = terminal()
    with output.show_progress() as progress:
        progress.outcome("  + six 1.0", "+")
        progress.outcome("  - my-package 1.0", "-")
        progress.outcome("bypass pass", "pass")
    assert shown.lines() == ["  + six 1.0", "  - my-package 1.0", "bypass pass"]
    assert [shown.color_at(0, 2), shown.color_at(1, 2), shown.color_at(2, 7)] == colors
    assert shown.color_at(1, 6) == shown.color_at(2, 2) == "default"


def test_the_status_shows_the_work_and_leaves_nothing_behind(terminal):
    shown = terminal()
    with output.show_progress() as progress:
        progress.step("Installing")
        progress.activity("The first part")
        progress.transfer("Downloading 1/2 files", [("显" * 200, 1, None), ("large.whl", 250 * 10**6, 10**9)])
        lines = shown.wait_for("250 MB of 1.0 GB")
        assert len(lines) == 5 and lines[1].endswith(" s  The first part") and lines[4].count("━") == 5
        progress.detail("compiling")
        assert len(shown.wait_for("compiling")) == 3
        progress.step("Checking")
    assert shown.lines() == ["Installing", "Checking"]


def test_nothing_is_drawn_while_a_command_has_the_terminal(terminal):
    shown = terminal()
    with output.show_progress() as progress:
        progress.detail("starting")
        shown.wait_for("starting")
        progress.pause()
        progress.warn([])
        time.sleep(0.25)
        assert shown.lines() == []


def test_control_codes_never_reach_the_terminal(terminal, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    shown = terminal()
    with output.show_progress() as progress:
        progress.step(HOSTILE)
        progress.outcome(HOSTILE, "+")
        progress.table([(HOSTILE, HOSTILE)])
        progress.warn([Finding("network", HOSTILE, HOSTILE, (HOSTILE,))])
        progress.activity(HOSTILE)
        progress.transfer(HOSTILE, [(HOSTILE, 1, 2)])
        shown.wait_for("1 B of 2 B")
    assert not any(
        code in shown.raw.decode() for code in ("\x1b]", "\x07", "\x1b[2J", "\x9b", "\u202e", "\rd")
    )


def test_a_pipe_gets_plain_lines_and_hears_from_slow_work(capsys, monkeypatch):
    monkeypatch.setattr(status, "FIRST_NOTICE_SECONDS", 0.1)
    long, printed = " ".join(["word"] * 100), ""
    with output.show_progress() as progress:
        progress.outcome(f"+ {long}", "+")
        progress.activity("Building")
        progress.detail("nvcc ops.cu")
        deadline = time.monotonic() + 20
        while "ops.cu" not in printed and time.monotonic() < deadline:
            time.sleep(0.05)
            printed += capsys.readouterr().err
    first, notice = printed.splitlines()
    assert first == f"+ {long}" and notice.endswith(" s: Building: nvcc ops.cu") and "\x1b" not in printed


def test_a_notice_in_a_pipe_is_short_and_never_cut():
    shown = status.Status()
    try:
        shown.begin("To download: 2 packages")
        shown.update("Downloading 1/2 files", [])
        assert shown._notice() == "Downloading 1/2 files"
        shown.begin("Testing: framework")
        shown.update("W0102 a long line of some program's log " * 3)
        assert shown._notice() == "Testing: framework"
    finally:
        shown.end()


def test_each_finding_is_printed_once_and_the_notes_are_summed_up_once(capsys):
    warning = Finding("held-back", "W", "w", severity="warning")
    first, second = (Finding("pin-changed", text, "", severity="note") for text in "12")
    with output.show_progress(verbose=False) as progress:
        progress.warn([warning, first, warning])
        progress.warn([warning, first, second])
    assert capsys.readouterr().err.splitlines() == ["W", "w", "2 notes (pin-changed); --verbose shows them."]


def test_the_help_groups_the_commands(envbuilder):
    sections = (part.splitlines() for part in envbuilder("--help").stdout.split("\n\n"))
    listed = {lines[0]: [line.split()[0] for line in lines[1:] if line[2] != " "] for lines in sections}
    assert all(listed[f"{heading}:"] == list(names) for heading, names in GROUPS.items())


def test_the_picture_has_the_last_screen_with_its_colours(tmp_path):
    script, file = Path(__file__).parents[2] / "scripts/terminal-picture", tmp_path / "picture.svg"
    command = r"test -t 1 && printf 'gone\r\033[K  \033[32m<pass>\033[0m & done\n'; exit 3"
    done = subprocess.run(
        [sys.executable, script, "--out", file, "--", "sh", "-c", command], capture_output=True
    )
    texts = ElementTree.parse(file).iterfind(".//{*}text")
    assert done.returncode == 3
    assert [(one.text, one.get("fill")) for one in texts][2:] == [("<pass>", "#56d364"), ("& done", None)]

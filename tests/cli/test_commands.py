"""What all commands share: the help, and the options --json and --verbose."""

import inspect
import json
import re
from importlib import import_module

import pytest

from envbuilder import api
from envbuilder.cli import COMMANDS, output


def function_of(name):
    module, function = COMMANDS[name].split(".")
    return inspect.unwrap(getattr(import_module(f"envbuilder.cli.{module}"), function))


def test_the_help_shows_each_summary_whole(envbuilder):
    shown = re.sub(r"\s", "", envbuilder("--help").stdout)
    for name in COMMANDS:
        summary = inspect.getdoc(function_of(name)).partition("\n\n")[0]
        assert summary.endswith(".") and re.sub(r"\s", "", name + summary) in shown


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_reads_each_of_its_parameters(name):
    source = inspect.getsource(function_of(name)).rpartition('"""')[2]
    parameters = inspect.signature(function_of(name)).parameters
    unread = [one for one in parameters if not re.search(rf"(?<![\w.-]){one}\b(?!=)", source)]
    assert unread == [] or "locals()" in source  # which passes them all on to the API


def test_toolchains_cannot_be_measured_for_another_machine(envbuilder):
    result = envbuilder("measure", "pytorch", "2.4", "--toolchains", "--machine", "aarch64", "--json")
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.returncode, finding["message"]) == (2, "--toolchains and --machine exclude each other.")


def test_an_empty_fix_prints_no_line(capsys):
    output.print_findings([api.Finding("pin-changed", "A pin was changed.", "")])
    assert capsys.readouterr().out == "A pin was changed.\n"

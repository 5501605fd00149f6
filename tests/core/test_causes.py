"""The registry holds exactly the causes in use, and findings print by severity."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest

from envbuilder.cli import output
from envbuilder.core.causes import causes
from envbuilder.core.findings import Finding
from envbuilder.diagnosis.catalog import signatures
from envbuilder.host.hostfile import read_host_file
from envbuilder.smoke.faults import fault_rows

TAKE_A_CAUSE_FIRST = {"Finding", "EmptyGpuList", "note", "warn"}


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", "")


def cause_expressions(node):
    """Yield what this node passes or assigns as a cause."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name("trial"))):  # a trial's note is a sentence
            pass
        case ast.Call(func=function, args=[first, *_]) if name_of(function) in TAKE_A_CAUSE_FIRST:
            yield first
        case ast.keyword(arg="cause", value=value):
            yield value
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            yield from (v for t, v in zip(targets, values, strict=False) if name_of(t) == "cause")
        case ast.Assign(targets=[target], value=value) if name_of(target) in ("cause", "default_cause"):
            yield value
        case ast.AnnAssign(target=ast.Name(id="cause"), value=value) if value:
            yield value


def causes_in(source):
    tree = ast.parse(source)
    assignments = [node for node in tree.body if isinstance(node, ast.Assign)]
    constants = {name: node.value for node in assignments if (name := name_of(node.targets[0]))}
    for expression in (found for node in ast.walk(tree) for found in cause_expressions(node)):
        choices = [expression.body, expression.orelse] if isinstance(expression, ast.IfExp) else [expression]
        for choice in (constants.get(name_of(choice), choice) for choice in choices):
            if isinstance(choice, ast.Constant) and isinstance(choice.value, str):
                yield choice.value


def test_every_cause_is_registered_and_none_is_unused():
    modules = (Path(__file__).parents[2] / "envbuilder").rglob("*.py")
    used = {cause for path in modules for cause in causes_in(path.read_text("utf-8"))}
    used |= {row.cause for row in fault_rows().values()}
    used |= {cause for row in signatures() for cause in row.causes}
    assert used - set(causes()) == set(), "add these to core/causes.yaml"
    assert set(causes()) - used == set(), "nothing gives these"


@pytest.mark.parametrize(("old", "new"), [("driver-missing", "driver-not-loaded"), ("gpu-lost", "gpu-fault")])
def test_a_host_file_with_an_old_name_of_a_cause_still_has_its_driver_fault(old, new, tmp_path):
    path = tmp_path / "host.json"
    findings = [{"cause": old, "message": "M", "fix": "F"}]
    path.write_text(json.dumps({"schema": 1, "gpus": [], "findings": findings}))
    assert [(finding.cause, finding.severity) for finding in read_host_file(path).findings] == [
        (new, "error")
    ]
    assert old not in causes()


def test_planning_does_not_import_the_registry():
    command = ["plan", "--framework", "jittor", "--gpu", "RTX 4090", "--driver", "550"]
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "envbuilder", *command], capture_output=True, text=True
    )
    assert run.returncode == 0
    assert "envbuilder.core.findings" in run.stderr
    assert "envbuilder.core.causes" not in run.stderr


MIXED = [
    Finding("not-applicable", "N1", "n1", severity="note"),
    Finding("not-reproduced", "W", "w", severity="warning"),
    Finding("pin-changed", "N2", "n2", severity="note"),
    Finding("unsolvable", "E", "e"),
]


@pytest.mark.parametrize(
    ("verbose", "notes"),
    [
        (False, ["2 notes (not-applicable, pin-changed); --verbose shows them."]),
        (True, ["N1", "n1", "N2", "n2"]),
    ],
)
def test_errors_print_first_and_notes_fold_unless_verbose(verbose, notes, capsys):
    output.print_findings(MIXED, verbose=verbose)
    assert capsys.readouterr().out.splitlines() == ["E", "e", "W", "w", *notes]


def test_a_host_file_without_severities_has_only_its_driver_fault_as_an_error(tmp_path):
    findings = [
        {"cause": cause, "message": "M", "fix": "F"} for cause in ("engine-unavailable", "driver-hung")
    ]
    path = tmp_path / "host.json"
    path.write_text(json.dumps({"schema": 1, "gpus": [], "findings": findings}))
    rated = [(finding.cause, finding.severity) for finding in read_host_file(path).findings]
    assert rated == [("driver-hung", "error"), ("engine-unavailable", "warning")]


def test_a_dropped_dependency_is_a_warning_and_comes_before_the_notes(tmp_path, envbuilder):
    (tmp_path / "requirements.txt").write_text(
        "pywin32; os_name == 'nt'\n-r https://example.invalid/more.txt\n"
    )
    options = ["--framework", "pytorch", "--gpu", "A100", "--driver", "570", "--json"]
    result = envbuilder("plan", "--from", tmp_path, *options)
    rated = [(finding["cause"], finding["severity"]) for finding in json.loads(result.stdout)["findings"]]
    assert rated[0] == ("not-reproduced", "warning")
    assert ("not-applicable", "note") in rated[1:]

import json

import pytest

from envbuilder.core.errors import InputError
from envbuilder.engine.detect import GpuRefusedError
from envbuilder.probe.config import Config
from envbuilder.smoke.configure import locked_config
from envbuilder.smoke.judge import judge
from envbuilder.smoke.launch import run_probe
from tests.smoke.folders import make_lock


def event(kind, **fields):
    return json.dumps({"envbuilder-probe": 1, "event": kind, **fields})


def done(stage, **facts):
    return event("stage", stage=stage, status="pass", seconds=0.5, facts=facts)


START = event("start", node="n7", stages=["gpu", "driver"])
PASSING = [
    START,
    done("gpu", gpus=[{"name": "A100", "compute_capability": "8.0"}]),
    done("driver"),
    event("end"),
]


def test_saved_lines_may_have_prefixes_and_noise():
    report = judge(
        ["srun: job 7 queued", "", *(f"0: \x1b[1m{line}\x1b[0m\r\n" for line in PASSING), '{"other": 1}']
    )
    assert (report.verdict, report.node, report.gpus[0].name) == ("pass", "n7", "A100")


@pytest.mark.parametrize("lost", range(len(PASSING)))
def test_no_line_can_be_lost_from_a_pass(lost):
    report = judge([*PASSING[:lost], PASSING[lost][:-5], *PASSING[lost + 1 :]])
    assert (report.verdict, report.findings[0].cause) == ("fail", "probe-stopped")
    assert [stage.name for stage in report.stages if stage.status == "fail"] == [
        ["start", "gpu", "driver", "end"][lost]
    ]


def test_a_python_that_does_not_start_is_quoted():
    report = judge(["enter: python: not found"])
    assert (report.verdict, report.findings[0].evidence) == ("fail", ("enter: python: not found",))


def test_the_lines_of_two_runs_are_not_mixed():
    with pytest.raises(InputError, match="more than one run"):
        judge([START, *PASSING])


def test_a_newer_format_is_refused():
    with pytest.raises(InputError, match="format 2"):
        judge([START.replace(": 1,", ": 2,", 1)])


@pytest.mark.parametrize(("arch", "status", "unread"), [("8.6", "pass", 0), ("9.0", "fail", 2)])
def test_code_that_does_not_fit_the_gpu_stops_the_probe_before_it_touches_it(arch, status, unread):
    library = {
        "path": "/env/libtoy.so",
        "ptx_isa": None,
        "fatbins": [{"sass": ["8.0"], "ptx": [], "count": 9}],
    }
    scan = {"libraries": [library], "damaged": {}, "clues": []}
    start = event("start", node="n7", stages=["gpu-code", "driver"])
    lines = iter([start, done("gpu-code", scan=scan, archs=[arch]), done("driver"), event("end")])
    report = judge(lines)
    assert (report.stages[0].status, len(list(lines))) == (status, unread)
    assert [finding.cause for finding in report.findings] == ["arch-not-in-build"] * (status == "fail")


class EngineWithoutGpus:
    def probe(self, config):
        if config.device != "cpu":
            raise GpuRefusedError("No runtime.", "Install it.")
        yield from (event("start", node="n7", stages=["libraries"]), done("libraries"), event("end"))


@pytest.mark.parametrize(("device", "verdict"), [("gpu", "blocked"), ("auto", "cpu-only")])
def test_a_refused_gpu_blocks_only_where_the_host_has_one(device, verdict):
    assert run_probe(EngineWithoutGpus(), Config(device=device)).verdict == verdict


def test_locked_versions_come_from_conda_and_wheels_and_the_wheel_wins():
    lock = make_lock(
        conda={"cudatoolkit": "11.8.0", "cudnn": "8.9.7.29", "libcufft": "10.9.0.58", "libcufft-dev": "1"},
        wheels={"nvidia-cuda-runtime-cu11": "11.7.99", "nvidia_cublas": "13.1.1.3", "cudnn": "0.1"},
        libraries=["cudart", "nvrtc", "cudnn", "cufft", "cublas", "curand"],
    )
    assert locked_config(lock, "/env").versions == {
        "cudart": "11.7.99",
        "nvrtc": "11.8.0",
        "cudnn": "8.9.7.29",
        "cufft": "10.9.0.58",
        "cublas": "13.1.1.3",
        "cuda": "12.4",
        "toy": "1.0",
    }


def test_the_report_has_the_failure_behind_an_import_and_behind_a_command():
    failed = {
        "statement": {"text": "import kit", "module": "kit", "where": "train.py:1"},
        "where": "train.py:1",
        "main": True,
        "error": "AttributeError: module 'hubs' has no attribute 'fetch'",
        "trace": ['  File "/env/site-packages/kit/__init__.py", line 2, in <module>', "    hubs.fetch()"],
        "suspects": [{"name": "Hubs", "version": "2.0"}, {"name": "kit", "version": "1.0"}],
    }
    stage = {"stage": "project", "status": "fail", "seconds": 1.0}
    start = event("start", node="n7", stages=["project"])
    (failure,) = judge([start, event("stage", **stage, facts={"imports": [failed]}), event("end")]).failures
    assert (failure.missing, failure.owner, failure.caller, failure.own_line) == ("fetch", "hubs", "kit", "")

    output = ['  File "train.py", line 9, in main', "    config['lr']", "KeyError: 'lr'"]
    report = judge([start, event("stage", **stage, code="command-failed", output=output), event("end")])
    assert (report.findings[0].cause, report.failures[0].own_line) == ("command-failed", "train.py:9")


@pytest.mark.parametrize("has_gpu", [True, False])
def test_wrong_numbers_blame_a_gpu_only_if_one_was_used(has_gpu):
    wrong = event("stage", stage="driver", status="fail", code="wrong-numbers", seconds=0.5)
    (found,) = judge([START, PASSING[1] if has_gpu else done("gpu"), wrong, event("end")]).findings
    assert found.cause == "wrong-numbers" and ("another GPU" in found.fix) == has_gpu

import json

import pytest

from envbuilder.core.errors import InputError
from envbuilder.smoke.collect import RESULTS, collect
from tests.exporting.logs import log


def folder_of(folder, **logs):
    folder.mkdir(parents=True, exist_ok=True)
    for node, text in logs.items():
        (folder / f"{node}.log").write_text(text)
    return folder


def test_one_table_in_which_silence_shows(envbuilder, tmp_path):
    folder_of(tmp_path / RESULTS / "20260101-000000-1", old=log())
    old = log("fail", code="cuda:35")
    killed = log(events=3) + "slurmstepd: CANCELLED\tDUE TO TIME LIMIT\n"
    folder_of(tmp_path / RESULTS / "20260102-000000-1", n1=log(gpus=2), n2=old, n3=old, n4=killed, n10="")
    result = envbuilder("smoke", "--collect")
    assert result.returncode == 1
    assert result.stdout.splitlines()[:6] == [
        "NODE  VERDICT    GPUS             DETAIL",
        "n1    pass       2 x NVIDIA A100",
        "n2    fail       1 x NVIDIA A100  driver: driver-too-old",
        "n3    fail       1 x NVIDIA A100  driver: driver-too-old",
        "n4    no-answer  -                slurmstepd: CANCELLED DUE TO TIME LIMIT",
        "n10   no-answer  -                The probe has not started.",
    ]
    assert "n2, n3: Stage driver" in result.stdout and "n4: The log ends at the stage driver" in result.stdout
    assert "fail: 1 pass, 2 fail, 2 no-answer" in result.stdout


def test_cpu_only_nodes_pass_only_where_that_was_asked_for(envbuilder, tmp_path):
    folder_of(tmp_path / "logs", a=log(), b=log(gpus=0))
    assert envbuilder("smoke", "--collect", "logs").returncode == 3
    result = envbuilder("smoke", "--collect", "logs/a.log", "logs/b.log", "--cpu", "--json")
    answer = json.loads(result.stdout)
    assert (result.returncode, answer["verdict"]) == (0, "cpu-only")
    assert [(node["node"], node["log"]) for node in answer["nodes"]] == [
        ("a", "logs/a.log"),
        ("b", "logs/b.log"),
    ]


@pytest.mark.parametrize(
    ("text", "its", "overall"),
    [
        (log(), "pass", "pass"),
        (log("hang", code="idle"), "hang", "hang"),
        (log("blocked", code="cuda:2"), "blocked", "blocked"),
        (log("fail", events=4), "fail", "fail"),  # a failure stands even with no end
        *((log(events=count), "no-answer", "blocked") for count in range(5)),
        (log() + log(), "no-answer", "blocked"),
        (log(events=2) + "\0" * 9, "no-answer", "blocked"),  # as NFS leaves it when a node dies
    ],
    ids=lambda value: value if len(value) < 20 else "log",
)
def test_the_worst_node_decides(tmp_path, text, its, overall):
    found = collect([folder_of(tmp_path, a=log(), b=text)])
    assert ([node.verdict for node in found.nodes], found.verdict) == (["pass", its], overall)


def test_a_schedulers_own_file_is_named_by_the_probe(tmp_path):
    (tmp_path / "slurm-7.out").write_text(log())
    (tmp_path / "._slurm-7.out").write_bytes(b"\0")
    assert [node.node for node in collect([tmp_path]).nodes] == ["its-own-name"]


@pytest.mark.parametrize("name", [".", "missing"])
def test_no_logs_is_an_error_and_never_a_pass(tmp_path, name):
    with pytest.raises(InputError):
        collect([tmp_path / name])


@pytest.mark.parametrize(
    "name", ["n2/smoke.log", "n2.txt", "n2.LOG", "n2.log.1", "n2", "rack/b/n2.out", "20260101-000000/n2.log"]
)
@pytest.mark.parametrize(
    ("text", "verdict"), [(log("fail"), "fail"), ("srun: error\n", "blocked")], ids=["failed", "silent"]
)
def test_a_bad_log_counts_wherever_it_lies(tmp_path, name, text, verdict):
    folder_of(tmp_path / "n1", smoke=log())
    folder_of(tmp_path / "zzz", smoke=log())
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(text)
    found = collect([tmp_path])
    assert found.verdict == verdict and len({node.node for node in found.nodes}) == 3


def test_what_is_skipped_is_named(tmp_path):
    for name, text in {"a.out": log(), "a.err": "a warning\n", "job.sbatch": "#!/bin/sh\n"}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "loop").symlink_to(tmp_path)
    found = collect([tmp_path])
    assert found.verdict == "pass"
    assert found.findings[0].evidence == (str(tmp_path / "a.err"), str(tmp_path / "job.sbatch"))


def timed(*values, gpu="NVIDIA A100"):
    speed = {"gpu": gpu, "of": "upload", "unit": "GB/s"}
    return log(facts={"speeds": [{**speed, "uuid": f"GPU-{n}", "value": v} for n, v in enumerate(values)]})


def test_a_node_much_slower_than_its_like_is_named(envbuilder, tmp_path):
    nodes = {"a": timed(25, 24), "b": timed(24, 12), "c": timed(21, 26), "d": timed(3, gpu="T4"), "e": log()}
    result = envbuilder("smoke", "--collect", folder_of(tmp_path, **nodes))
    rows = result.stdout.splitlines()
    assert result.returncode == 0
    assert [row[0] for row in rows if row.endswith("warning: gpu-degraded")] == ["b"]
    assert "b: NVIDIA A100 (GPU-1) is slow at upload: 12 GB/s" in result.stdout


def test_a_warning_does_not_hide_that_a_log_is_cut_short(tmp_path):
    warned = log(events=4, facts={"warnings": [{"code": "throttled", "message": "Hot."}]})
    assert collect([folder_of(tmp_path, a=warned)]).nodes[0].verdict == "no-answer"

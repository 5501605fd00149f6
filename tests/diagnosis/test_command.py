import json

import pytest

from envbuilder import api
from envbuilder.diagnosis.advice import next_step
from envbuilder.diagnosis.summary import redactor_for
from envbuilder.planning.plan import Plan
from envbuilder.planning.recipes import recipe_folders
from tests.diagnosis.logs import SMI, diagnosis_of, plan_of

FAILURE = "CUDA error: no kernel image is available for execution on the device\n"


@pytest.mark.parametrize("framework", sorted(recipe_folders(()).keys() - {"cuda-runtime"}))  # no log names it
def test_every_suggested_build_has_a_plan(framework):
    hosts = [SMI, "RTX 3090, driver 470.82.01", "A100 and GTX 1080, driver 535", "RTX 4080 on driver 551.86"]
    named = "nvcc" if framework == "cuda" else f"{framework} 0.0.1"
    steps = [next_step(diagnosis_of(f"{FAILURE}{named}\n{host}")) for host in hosts]
    commands = [step.command for step in steps if step.command]
    assert commands
    for command in commands:
        assert command.startswith(f"envbuilder build --framework {framework} --gpu ")
        assert isinstance(plan_of(command), Plan), command


def test_the_logs_version_is_kept_where_it_has_a_plan():
    step = next_step(diagnosis_of(FAILURE + "torch 2.4.1, RTX 3090, driver 535.54.03"))
    assert step.command == "envbuilder build --framework pytorch==2.4.1 --gpu 'RTX 3090' --driver 535.54.03"


def test_another_version_is_offered_where_it_has_none():
    step = next_step(diagnosis_of(FAILURE + "torch 2.4.1, RTX 5090, driver 580.65.06"))
    assert "no plan for 2.4.1" in step.message
    assert "--framework pytorch " in step.command


def test_the_driver_comes_first_where_nothing_runs_on_it():
    step = next_step(diagnosis_of(f"{FAILURE}jittor\n{SMI}"))
    assert f"Upgrade to {step.command.split()[-1]} or newer first" in step.message


@pytest.mark.parametrize(
    ("facts", "command"),
    [("jittor, RTX 3090", "envbuilder plan --framework jittor"), ("RTX 3090", "envbuilder detect")],
)
def test_without_the_facts_it_says_how_to_find_out(facts, command):
    assert next_step(diagnosis_of(FAILURE + facts)).command == command


def test_json_from_standard_input(envbuilder):
    result = envbuilder("diagnose", "-", "--json", input=f"jittor, CUDA 9.2\n{SMI}")
    answer = json.loads(result.stdout)
    assert result.returncode == 1
    assert (answer["host"]["driver"], answer["host"]["gpus"][0]["compute_capability"]) == ("390.116", "5.2")
    assert set(answer["findings"][0]) == {"cause", "message", "fix", "evidence", "severity", "confidence"}
    assert answer["notes"][-1].endswith(answer["command"])


def test_exit_status_of_a_healthy_log_and_of_no_log(envbuilder):
    healthy, absent = envbuilder("diagnose", "-", input=SMI), envbuilder("diagnose", "absent.log")
    assert (healthy.returncode, absent.returncode) == (0, 2)
    assert "No fault" in healthy.stdout
    assert "Cannot read the log absent.log" in absent.stderr


def test_markdown_neither_leaks_nor_obeys_the_log(envbuilder):
    line = "ada@gpu7:~$ ``` <img src=x> \x1b]0;title\x07\x9b2J\u202e /home/ada/a.py " + FAILURE
    markdown = envbuilder("diagnose", "-", "--markdown", input=line).stdout
    assert "````text\n<user>@<host>:~$ ``` <img src=x> " in markdown
    assert not any(word in markdown for word in ("ada", "gpu7", "title", "\x1b", "\x9b", "\u202e"))


@pytest.mark.parametrize(
    ("line", "private"),
    [
        ("File /home/ada.l/train.py, saved to /data/ada.l/out", "ada.l"),
        (r"C:\Users\Ada Lovelace\env\a.dll", "Lovelace"),
        ("[ada@login3 work]$ python a.py", "login3"),
        ("node-17:4123:4200 [0] NCCL WARN", "node-17"),
        ("not running on this host (lab-pc): error", "lab-pc"),
        ("hostname: lab-pc", "lab-pc"),
        ("HF_TOKEN=abc123 python a.py", "abc123"),
        ("train.py --api-key s3cret", "s3cret"),
        ('{"password": "letmein"}', "letmein"),
        ("Authorization: Bearer abcdefgh1234", "abcdefgh1234"),
        ("with hf_" + "x" * 30, "xxx"),
        ("https://ada:letmein@mirror.example.org/simple", "letmein"),
        ("https://mirror.example.org/simple", "example"),
        ("mail ada@example.org", "ada"),
        ("/gpfs/lab/ada/miniconda3/lib/libstdc++.so.6", "ada"),
        ("[node17:12345] *** Process received signal ***", "node17"),
        ("srun: error: cn042: task 0: Killed", "cn042"),
        ("MASTER_ADDR=trainer-0", "trainer"),
        ("it fails on 10.12.3.4", "10.12.3.4"),
        ("connect to 10.2.3.4:29500", "10.2.3.4"),
    ],
)
def test_redaction(line, private):
    assert private not in redactor_for(line)(line)


@pytest.mark.parametrize(
    "line",
    [
        "nvidia-curand-cu12 10.3.2.106, driver 535.54.03, /usr/local/lib/libcudnn.so.8, tokenizer: fast",
        "Using /root/.cache/torch_extensions as PyTorch extensions root, with /opt/miniconda3/bin/python",
    ],
)
def test_redaction_keeps_what_a_maintainer_needs(line):
    assert redactor_for(line)(line) == line


@pytest.mark.parametrize(
    "line",
    [
        "RuntimeError: CUDA error: unspecified launch failure",
        "NCCL WARN Trunk failed",
        "Aborted (core dumped)",
    ],
)
def test_a_failure_without_a_known_cause_is_not_a_yes(line, tmp_path):
    (tmp_path / "run.log").write_text(f"epoch 1\n{line}\n")
    result = api.diagnose(tmp_path / "run.log", markdown=True)
    assert (result.ok, result.findings, result.unexplained) == (False, (), (line,))
    assert result.command == "envbuilder diagnose --here LOG"
    assert "does not know why" in result.markdown
    assert "No fault" not in result.markdown


def test_an_unexplained_failure_prints_its_lines_and_exits_1(envbuilder):
    result = envbuilder("diagnose", "-", input="RuntimeError: the flux ran out\n")
    assert result.returncode == 1
    assert "  | RuntimeError: the flux ran out" in result.stdout

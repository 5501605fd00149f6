"""Whole bug reports, with prose around their logs. They are model-written, in the manner of real ones."""

import pytest

from envbuilder.diagnosis.advice import next_step
from envbuilder.diagnosis.reading import excerpt_of_file
from envbuilder.diagnosis.scoring import diagnose
from envbuilder.planning.plan import Plan
from tests.diagnosis.logs import FORMS, SMI, diagnosis_of, plan_of, verdicts

# By the cause of the first finding.
REPORTS = {
    "stale-build-lock": """\
## Second epoch never starts
I use lava-dl 0.5.0 on an RTX 3080. Yesterday the queue killed my job. Since then the script hangs in
loss.backward() and prints nothing, and the GPU stays idle.
""",
    "toolkit-lacks-arch": """\
新买的 RTX 4090 跑不起来。Driver Version: 535.104.05
```
[i 0312 09:14:02.1 12 compiler.py:956] Jittor(1.3.8.5) src: /home/u/env/jittor
[i 0312 09:14:02.2 12 __init__.py:411] Found nvcc(11.2.152) at /usr/local/cuda/bin/nvcc.
nvcc fatal   : Unsupported gpu architecture 'compute_89'
```
""",
    "arch-not-in-build": """\
The same code trains on our old server. The new one has an NVIDIA A100-SXM4-40GB, Driver Version: 550.54.14.

    $ pip freeze | grep torch
    torch==1.6.0+cu101
    $ python fit.py
    RuntimeError: CUDA error: no kernel image is available for execution on the device
""",
    "driver-too-old": f"""\
I installed paddlepaddle-gpu with CUDA 9.2 and cudnn 7.4.1. Every convolution fails:
> CUDNN_STATUS_NOT_INITIALIZED

{SMI}
Reinstalling cuDNN does not help.
""",
    None: """\
Is the GPU used at all? My run stops here:
Traceback (most recent call last):
  File "fit.py", line 31, in <module>
RuntimeError: mat1 and mat2 shapes cannot be multiplied (32x100 and 128x10)
""",
}


@pytest.mark.parametrize("cause", REPORTS)
def test_a_saved_report_gets_its_cause(cause, tmp_path):
    (tmp_path / "report.md").write_text(REPORTS[cause], encoding="utf-8")
    diagnosis = diagnose(excerpt_of_file(tmp_path / "report.md"))
    assert [found for found, _ in verdicts(diagnosis)[:1]] == ([cause] if cause else [])


@pytest.mark.parametrize("cause", ["toolkit-lacks-arch", "arch-not-in-build", "driver-too-old"])
def test_the_closing_command_has_a_plan(cause):
    assert isinstance(plan_of(next_step(diagnosis_of(REPORTS[cause])).command), Plan)


@pytest.mark.parametrize("form", FORMS)
def test_a_report_gives_the_same_answer_in_any_form(form):
    for cause, report in REPORTS.items():
        assert verdicts(diagnosis_of(FORMS[form](report))) == verdicts(diagnosis_of(report)), cause

import json

import pytest

from envbuilder.diagnosis.advice import next_step
from envbuilder.diagnosis.reading import excerpt_of_file
from envbuilder.diagnosis.scoring import diagnose
from envbuilder.planning.plan import Plan
from tests.diagnosis.logs import FORMS, diagnosis_of, plan_of, verdicts


def seed(shared, number):
    return diagnose(excerpt_of_file(next((shared / "seeds").glob(f"00{number}_*"))))


@pytest.mark.parametrize(
    ("number", "expected", "words"),
    [
        (0, [("stale-build-lock", "possible")], "-name lock"),
        (1, [("toolkit-lacks-arch", "possible"), ("library-conflict", "possible")], "JT_SYNC=1"),
        (2, [("arch-not-in-build", "likely")], "8 before CUDA 10.1"),
        (3, [], "times several kernels"),
        (4, [("driver-too-old", "certain")], "TITAN X"),
    ],
)
def test_the_five_reports(shared, number, expected, words):
    diagnosis = seed(shared, number)
    assert verdicts(diagnosis) == expected
    assert words in str((diagnosis.findings, diagnosis.notes))


def test_no_crash_among_the_third_reports_is_a_yes(shared):
    folder = shared / "samples" / "reports-3"
    wrong = []
    for label in json.loads((folder / "labels.json").read_text()):
        diagnosis = diagnose(excerpt_of_file(folder / label["file"]))
        assert bool(diagnosis.findings or diagnosis.unexplained) == (label["cause"] != "none"), label["file"]
        if next(iter(verdicts(diagnosis)), ["none"])[0] not in (label["cause"], *label["also_ok"]):
            wrong.append(label["file"])
    assert set(wrong) <= {"r01.txt", "r07.txt", "r35.txt"}  # their lines do not show the cause


def test_labelled_samples(shared):
    folder = shared / "samples" / "reports"
    for label in json.loads((folder / "labels.json").read_text()):
        diagnosis = diagnose(excerpt_of_file(folder / label["file"]))
        first, confidence = next(iter(verdicts(diagnosis)), ("none", None))
        assert first in (label["cause"], *label["also_ok"]), label["file"]
        assert label["cause"] != "none" or confidence in (None, "possible"), label["file"]
        step = next_step(diagnosis)
        if step and step.command and " build " in step.command:
            assert isinstance(plan_of(step.command), Plan), step.command


@pytest.mark.parametrize("form", ["flattened", "cut at 40", "cut at 80", "coloured"])
def test_real_reports_give_the_same_answer_in_any_form(shared, form):
    for path in (*shared.glob("seeds/*"), *shared.glob("samples/reports/*.txt")):
        log = path.read_text()
        assert verdicts(diagnosis_of(FORMS[form](log))) == verdicts(diagnosis_of(log)), path.name


# What the printed fix must say to amount to the one that worked, by the file's name.
FIXES_THAT_WORKED = {
    "r01": "wsl --set-version",
    "r02": "ln -s libcuda.so.1 libcuda.so",
    "r04": "TRITON_PTXAS_PATH",
    "r05": "--index-url https://download.pytorch.org/whl/",
    "r07": "nvidia-ctk cdi generate",
    "r08": "--runtime=containerd --set-as-default",
    "r10": "emptyDir",
    "r11": "NCCL_P2P_DISABLE=1",
    "r15": "Fabric Manager 580.126.09",
    "r17": "wheel for exactly your torch",
    "r18": "xformers torch==2.0.1",
    "r22": "mmcv/dist/cu118/torch2.2.0",
    "r23": "FORCE_CUDA=1",
    "r26": "built for CUDA 12.6",
    "r30": "site-packages/nvidia/*/lib to LD_LIBRARY_PATH",
    "r32": "for CUDA 12.0",
    "r33": "Correct nvcc_path",
    "r35": "stable/cu129",
    "r37": "vendor's OpenCL driver",
}


def test_reports_get_their_label_and_the_fix_that_worked(shared):
    folder = shared / "samples" / "reports-2"
    for label in json.loads((folder / "labels.json").read_text()):
        diagnosis = diagnose(excerpt_of_file(folder / label["file"]))
        if label["cause"] == "none":
            assert (diagnosis.findings, diagnosis.unexplained) == ((), ()), label["file"]
        else:
            first = diagnosis.findings[0]
            assert first.cause in (label["cause"], *label["also_ok"]), label["file"]
            assert FIXES_THAT_WORKED[label["file"].removesuffix(".txt")] in first.fix, label["file"]

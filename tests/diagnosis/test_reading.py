import gzip

import pytest

from envbuilder.core.errors import InputError
from envbuilder.diagnosis.reading import BLOCK, CONTEXT, excerpt_of_file, excerpt_of_text
from envbuilder.diagnosis.scoring import diagnose
from tests.diagnosis.logs import FAULTY, FORMS, SMI, cut_at, diagnosis_of, verdicts

REPORT = (
    SMI + "显卡 <TITAN>, with cudnn 7.4.1 and CUDA 9.2\nCUDNN failure: CUDNN_STATUS_NOT_INITIALIZED (1)\n"
)
NOISE = "step 1200 loss=0.4172 lr=0.001 device=cuda:0 12.5it/s\n"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_answer(form):
    for log, cause, confidence in [*FAULTY, (REPORT, "driver-too-old", "certain")]:
        assert verdicts(diagnosis_of(FORMS[form](log)))[:1] == [(cause, confidence)], log


@pytest.mark.parametrize("width", range(31, 60))
def test_numbers_survive_a_cut_anywhere(width):
    facts = diagnosis_of(
        cut_at(width)(f"{'so far ' * 4}I have CUDA 9.2 and driver 390.116 {'here ' * 20}")
    ).facts
    assert (str(facts.host.driver), str(facts.stated_cuda)) == ("390.116", "CUDA 9.2")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "log").write_bytes(REPORT.encode(encoding))
    assert excerpt_of_file(tmp_path / "log").strip() == REPORT.strip()


@pytest.mark.parametrize("nuls", [0, 4, 4097])
@pytest.mark.parametrize("comment", ["Jos\xe9", "Jos\xe9x", "\xa9 2020", "\xa9 2020x", "caf\xe9 au lait"])
def test_a_short_latin_1_log_is_not_taken_for_utf_16(tmp_path, comment, nuls):
    (tmp_path / "log").write_bytes(b"\0" * nuls + f"# {comment}\nnumpy\n".encode("latin-1"))
    assert excerpt_of_file(tmp_path / "log").endswith("\nnumpy\n")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b" \r\n\x1b[0m", "is empty"),
        (gzip.compress(bytes(range(256)) * 9), "is binary"),
        (b"\x7fELF\x02\x01\x01" + bytes(900), "is binary"),
    ],
)
def test_input_that_is_no_log(tmp_path, content, words):
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(InputError, match=words):
        excerpt_of_file(tmp_path / "log")


@pytest.mark.parametrize("separator", ["\n", " "])
@pytest.mark.parametrize("blocks_before", [0, 1, 2, 3, 4, 5, 6])
def test_a_message_across_a_block_boundary_of_a_long_log_is_found(blocks_before, separator):
    noise = (NOISE * (7 * BLOCK // len(NOISE))).replace("\n", separator)
    at = max(blocks_before * BLOCK - 20, 0)
    excerpt = excerpt_of_text(f"{noise[:at]} no kernel image is available {noise[at:]}")
    assert verdicts(diagnose(excerpt)) == [("arch-not-in-build", "certain")]


def test_facts_and_errors_far_apart_are_weighed_together():
    noise = NOISE * (3 * BLOCK // len(NOISE))
    log = noise.join(["", SMI, "CUDA 9.2\n", "CUDNN_STATUS_NOT_INITIALIZED\n", ""])
    assert verdicts(diagnosis_of(log)) == [("driver-too-old", "certain")]


def test_the_excerpt_does_not_grow_with_a_repeated_message():
    line = NOISE * 20 + "CUDA error: out of memory\n"
    sizes = [len(excerpt_of_text(line * (blocks * BLOCK // len(line)))) for blocks in (12, 36)]
    assert max(sizes) < 3 * BLOCK + 64 * CONTEXT

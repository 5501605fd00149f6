import io
import os
import struct
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given, settings, strategies as st

from envbuilder.binaries import scan as scanner
from envbuilder.binaries.check import check_scan
from envbuilder.binaries.scan import scan_path
from envbuilder.compat.hardware import Sm
from envbuilder.core.errors import InputError
from envbuilder.probe import fatbin as fatbin_module
from envbuilder.probe.fatbin import SIGNATURE
from tests.binaries.made import elf, fatbin, library, wheel, write_files

SAMPLE = library(fatbin("6.0 9.0a", "9.0"), fatbin("6.0 9.0a", "9.0"), fatbin("10.0f"))
OBJECT = b"!<arch>\n" + b"kernels.o/".ljust(48) + str(len(SAMPLE)).encode().ljust(10) + b"`\n" + SAMPLE


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("parser") / "subject"

    def run(content):
        path.write_bytes(content)
        return scan_path(path)

    return run


def fatbins(data):
    return [group for found in data["libraries"] for group in found["fatbins"]]


@pytest.mark.parametrize("content", [SAMPLE, OBJECT, wheel({"a/lib.so": SAMPLE})], ids=["elf", "ar", "wheel"])
def test_fatbins_are_counted_by_their_code(scan, content):
    assert fatbins(scan(content)) == [
        {"sass": ["6.0", "9.0a"], "ptx": ["9.0"], "count": 2},
        {"sass": ["10.0f"], "ptx": [], "count": 1},
    ]


def test_relocatable_code_counts_only_where_nothing_is_linked(scan):
    relocatable = {"__nv_relfatbin": fatbin("7.0")}
    assert fatbins(scan(elf(relocatable)))[0]["sass"] == ["7.0"]
    assert [group["sass"] for group in fatbins(scan(elf({**relocatable, ".nv_fatbin": fatbin("8.0")})))] == [
        ["8.0"]
    ]


@settings(max_examples=80)
@given(
    codes=st.lists(
        st.tuples(st.sampled_from(["5.0 6.1", "9.0a", "12.0f 8.6"]), st.integers(0, 3)), min_size=1
    ),
    decoy=st.sampled_from([b"", SIGNATURE, fatbin("3.5"), b".nv_fatbin\0", fatbin("3.5")[:20]]),
    payload=st.sampled_from([bytes(8), fatbin("2.0"), bytes(4000)]),
    table_first=st.booleans(),
    chunk=st.integers(1, 700),
)
def test_a_stream_reads_as_the_file_does(scan, codes, decoy, payload, table_first, chunk):
    run = b"".join(fatbin(code, payload=payload) + bytes(8 * gap) for code, gap in codes)
    content = elf({".rodata": decoy + b"\x90" * 64, ".nv_fatbin": run, ".data": decoy}, table_first)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanner, "CHUNK_BYTES", chunk)
        streamed = scanner.tally_stream(io.BytesIO(content), len(content)).to_plain("")
    assert streamed["fatbins"] == fatbins(scan(content))
    assert sum(group["count"] for group in streamed["fatbins"]) == len(codes)


@pytest.mark.parametrize("wrap", [bytes, lambda content: wheel({"lib.so": content})], ids=["file", "wheel"])
def test_a_library_cut_anywhere_is_an_error(scan, wrap):
    for size in range(6, len(SAMPLE), 7):
        with pytest.raises(InputError, match="cut short"):
            scan(wrap(SAMPLE[:size]))


@pytest.mark.parametrize("wrap", [bytes, lambda content: wheel({"lib.so": content})], ids=["file", "wheel"])
@pytest.mark.parametrize(
    ("offset", "value"),
    [(0, b"junk"), (8, struct.pack("<Q", 2**63)), (20, bytes(12)), (24, b"\xff" * 8), (44, b"\xff" * 4)],
    ids=["magic", "size", "entry of no size", "entry size", "architecture"],
)
def test_a_corrupt_fatbin_is_an_error(scan, wrap, offset, value):
    content = bytearray(SAMPLE)
    start = SAMPLE.index(SIGNATURE) + offset
    content[start : start + len(value)] = value
    with pytest.raises(InputError, match="is damaged"):
        scan(wrap(bytes(content)))


@settings(max_examples=400)
@given(
    original=st.sampled_from([SAMPLE, OBJECT, fatbin("8.0", "8.0"), wheel({"a/lib.so": SAMPLE})]),
    edits=st.lists(
        st.tuples(st.integers(0, 2000), st.sampled_from([bytes(8), b"\xff" * 8]) | st.binary(max_size=8)),
        max_size=6,
    ),
    zipped=st.booleans(),
)
def test_any_corruption_gives_an_answer_or_a_clear_error(scan, original, edits, zipped):
    content = bytearray(original)
    for offset, value in edits:
        start = offset % len(content)
        content[start : start + len(value)] = value
    tracemalloc.start()
    try:
        with suppress(InputError):
            data = scan(wheel({"lib.so": bytes(content)}) if zipped else content)
            assert check_scan(data, archs=[Sm("8.0")]).runs is not None
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_the_work_for_one_file_is_limited(scan, monkeypatch):
    monkeypatch.setattr(fatbin_module, "MAX_HEADERS", 100)
    with pytest.raises(InputError, match="more than 100 fatbin headers"):
        scan(library(*[fatbin("8.0")] * 60))


def test_a_huge_section_of_zeros_is_not_read(tmp_path):
    content = elf({".nv_fatbin": bytes(8192)}, table_first=True)
    path = write_files(
        tmp_path, {"lib.so": content.replace(struct.pack("<Q", 8192), struct.pack("<Q", 2**39))}
    )
    os.truncate(path / "lib.so", 2**40)
    with pytest.raises(InputError, match="no fatbin starts"):
        scan_path(path / "lib.so")


def test_a_zip_bomb_is_not_inflated(scan, monkeypatch):
    monkeypatch.setattr(scanner, "_BOMB_BYTES", 2**16)
    with pytest.raises(InputError, match="inflates from"):
        scan(wheel({"lib.so": SAMPLE + bytes(2**20)}))


def test_a_folder_lists_each_loadable_file_once(tmp_path):
    names = [
        "lib/liba.so.1.2",
        "bin/tool",
        "lib/liba.a",
        "lib/stubs/libb.so",
        "pkgs/libc.so",
        "envs/x/libd.so",
    ]
    write_files(
        tmp_path, {**dict.fromkeys(names, SAMPLE), "conda-meta/history": "", "lib/libm.so": "GROUP()"}
    )
    for link, target in {"lib/liba.so": "liba.so.1.2", "lib/gone.so": "nowhere", "lib/loop": ".."}.items():
        (tmp_path / link).symlink_to(target)
    os.mkfifo(tmp_path / "lib/pipe.so")
    data = scan_path(tmp_path)
    assert [found["path"] for found in data["libraries"]] == [
        f"{tmp_path}/bin/tool",
        f"{tmp_path}/lib/liba.so.1.2",
    ]
    assert data["damaged"] == {}

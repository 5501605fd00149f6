from contextlib import suppress

import pytest
from hypothesis import given, strategies as st

from envbuilder.core.errors import InputError
from envbuilder.engine.container_spec import Mount, Port
from envbuilder.environment.start.options import (
    given_variables,
    parse_access,
    parse_mount,
    parse_port,
    parse_variables,
    without_secrets,
)
from envbuilder.model.request import RunSettings


@pytest.mark.parametrize(
    ("option", "port"),
    [
        ("8888", Port("127.0.0.1", 8888, 8888, "tcp")),
        ("80:8888/udp", Port("127.0.0.1", 80, 8888, "udp")),
        ("0.0.0.0:80:81", Port("0.0.0.0", 80, 81, "tcp")),
        ("[::1]:80:81", Port("::1", 80, 81, "tcp")),
    ],
)
def test_ports(option, port):
    assert parse_port(option) == port


@pytest.mark.parametrize("option", ["", "0", "65536", "http", "1:2:3", "80:", "80/icmp", "80\n"])
def test_bad_ports(option):
    with pytest.raises(InputError):
        parse_port(option)


def test_mounts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert parse_mount(".:ro", local=True) == Mount(str(tmp_path), str(tmp_path), read_only=True)
    assert parse_mount("/only/there:/data/:rw", local=False) == Mount("/only/there", "/data")


@pytest.mark.parametrize("option", ["", ":/a", "/no/such/path", ".:relative", ".:/", ".:/a/..", ".:/a:rx"])
def test_bad_mounts(option):
    with pytest.raises(InputError):
        parse_mount(option, local=True)


@given(st.text(st.sampled_from("/:.~=[]09roé \n"), max_size=14))
def test_any_option_is_read_or_refused(text):
    for parse in (
        parse_port,
        lambda text: parse_mount(text, local=True),
        lambda text: parse_variables([text]),
        lambda text: parse_access([], False, [f"core={text}"]),
    ):
        with suppress(InputError):
            assert parse(text) is not None


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_file_of_variables_is_read_as_docker_reads_it(tmp_path, monkeypatch, encoding, end):
    monkeypatch.setenv("PASSED", "mine")
    lines = ["A=1", "# B=2", "", "  C='é' # kept ", "PASSED", "UNSET", "D=", "E=a=b", "F=file"]
    (tmp_path / "file").write_bytes(end.join(lines).encode(encoding))
    read = given_variables([str(tmp_path / "file")], ["F=option"])
    assert read == ("A=1", "C='é' # kept ", "PASSED=mine", "D=", "E=a=b", "F=option")


@pytest.mark.parametrize("line", [b"export A=hidden", b"A = hidden", b"=hidden", b"A=hidden\xe9"])
def test_a_bad_line_is_named_by_its_number_only(tmp_path, line):
    (tmp_path / "file").write_bytes(b"# first\n" + line)
    with pytest.raises(InputError, match="line 2") as caught:
        given_variables([str(tmp_path / "file")], [])
    assert "hidden" not in repr(caught.value.finding)


@pytest.mark.parametrize(
    "entry",
    [
        "WANDB_API_KEY=secret",
        "HF_TOKEN=abc",
        "AWS_SECRET_ACCESS_KEY=/a1b.c2",
        "PGPASSWORD=1234",
        "MINE=hf_" + "a1B2" * 8,
        "DATABASE=postgres://me:word@db.example/runs",
    ],
)
def test_only_the_name_of_a_secret_is_kept(entry):
    kept, (warning,) = without_secrets(RunSettings(env=(entry,)))
    assert kept.env == warning.evidence == (entry.partition("=")[0],)


def test_settings_that_only_sound_secret_are_kept():
    entries = ("TOKENIZERS_PARALLELISM=false", "MAX_TOKEN=512", "HF_HUB_DISABLE_IMPLICIT_TOKEN=1", "HF_TOKEN")
    entries += ("GOOGLE_APPLICATION_CREDENTIALS=/keys/lab.json", "HF_TOKEN_PATH=/t", "HF_HOME=hf_cache")
    assert without_secrets(RunSettings(env=entries)) == (RunSettings(env=entries), ())

from contextlib import suppress

import pytest
from hypothesis import given, strategies as st

from envbuilder.core.errors import InputError
from envbuilder.engine.container_spec import Mount, Port
from envbuilder.environment.start.options import parse_access, parse_mount, parse_port, parse_variables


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

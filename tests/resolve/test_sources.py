import os

import pytest

from envbuilder.core.errors import InputError
from envbuilder.sources.download import certificate_bundle
from envbuilder.sources.settings import debian_mirrors, user_sources
from envbuilder.sources.sources import Source


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_", "CONDA", "MAMBA", "XDG_CONFIG")) or name.lower().endswith(
            "_proxy"
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "condarc",
    [
        "channel_alias: https://mirror.invalid/cloud/",
        "custom_channels:\n  conda-forge: https://mirror.invalid/cloud",
        "channels: [defaults, 'https://mirror.invalid/cloud/conda-forge/']",
        "mirrored_channels:\n  conda-forge: [https://mirror.invalid/cloud/conda-forge]",
    ],
)
def test_conda_mirrors(home, condarc):
    home(".condarc", condarc)
    assert user_sources().conda.url == "https://mirror.invalid/cloud/conda-forge"


def test_variables_beat_uv_which_beats_pip(home, monkeypatch):
    home(
        ".config/pip/pip.conf",
        "[global]\nindex_url = https://pip.invalid/\nextra-index-url =\n  https://a.invalid\n",
    )
    assert user_sources().index.url == "https://pip.invalid"
    home(".config/uv/uv.toml", '[[index]]\nurl = "https://uv.invalid"\ndefault = true\n')
    assert user_sources().index.url == "https://uv.invalid"
    monkeypatch.setenv("PIP_INDEX_URL", "https://variable.invalid")
    assert user_sources().index.url == "https://variable.invalid"
    assert user_sources().extra_indexes == (Source("https://a.invalid"),)


@pytest.mark.parametrize(
    "url",
    ["https://me:s3cret@host.invalid/x", "https://s3cret@host.invalid", "https://host.invalid/t/s3cret/x"],
)
def test_an_address_with_a_secret_stays_on_the_host(url):
    assert Source(url).host_only
    assert "s3cret" not in f"{Source(url)} {Source(url)!r}"


def test_netrc_makes_a_source_private(home):
    assert not Source("https://host.invalid/simple").host_only
    home(".netrc", "machine host.invalid login me password s3cret").chmod(0o600)
    assert Source("https://host.invalid/simple").host_only


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".config/pip/pip.conf", "index-url = https://me:s3cret@host.invalid"),
        (".config/uv/uv.toml", "index-url = https://me:s3cret@host.invalid"),
        (".config/uv/uv.toml", "index = 3"),
        (".condarc", "channel_alias: [s3cret]"),
        (".config/pip/pip.conf", "[global]\nindex-url = https://me:s3cret/x@host.invalid"),
    ],
)
def test_malformed_settings_are_refused_without_quoting_them(home, name, text):
    home(name, text)
    with pytest.raises(InputError) as caught:
        user_sources()
    assert "s3cret" not in str(caught.value.finding)


def test_a_vendors_apt_repository_is_no_debian_mirror():
    text = """\
deb https://vendor.invalid/debian stable main
deb [signed-by=/k.gpg] https://other.invalid/linux/debian bookworm stable
deb http://one.invalid/debian/ bookworm-updates main

URIs: http://two.invalid/debian
Suites: bookworm bookworm-updates
"""
    assert list(debian_mirrors(text)) == ["http://one.invalid/debian/", "http://two.invalid/debian"]


def test_a_private_key_beside_a_certificate_is_left_out(home, monkeypatch):
    blocks = "".join(f"-----BEGIN {kind}-----\n{body}\n-----END {kind}-----\n" for kind, body in
                     (("PRIVATE KEY", "a2V5"), ("CERTIFICATE", "bWluZQ==")))  # fmt: skip
    monkeypatch.setenv("PIP_CERT", str(home("bundle.pem", blocks)))
    bundle = certificate_bundle(user_sources()).read_text()
    assert "bWluZQ==" in bundle and "PRIVATE" not in bundle

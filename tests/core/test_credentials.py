"""Credentials in addresses: what is saved, and what is shown."""

import random
import string
import time

import pytest

from envbuilder.core.credentials import has_unreadable_login
from envbuilder.core.text import redact, without_credentials
from envbuilder.diagnosis.summary import redactor_for

WHEEL = "maze-1.0-py3-none-any.whl"
PUBLIC = [
    f"https://example.org/lab/maze/blob/main/{WHEEL}?raw=true",
    f"https://example.org/lab/InternVL2-Llama3-76B/resolve/main/{WHEEL}?download=true#sha256={'0a' * 32}",
    "https://example.org/lab/maze/-/archive/v1/maze.zip?ref_type=tags&inline=false",
    "https://example.org/uc?export=download&id=1aB2cD3eF4gH5iJ6kL7m",
    "https://example.org/maze.zip?build=42&v=1.2.3",
    "https://example.org/packages/source/t/tiny/tiny-1.0.tar.gz",
    f"https://example.org/packages/0a/1b/{'2c' * 30}/{WHEEL}",
    f"https://example.org/PyTorch3DContributors/Pointnet2PyTorchOps3D/archive/{'3d' * 20}.zip",
    f"https://example.org/0a1b2c3d-0a1b-2c3d-4e5f-0a1b2c3d4e5f/_packaging/feed/{WHEEL}",
    f"https://example.org/{'3d' * 20}/{WHEEL}",
    *(
        f"https://example.org/files/{digest}/{WHEEL}"
        for digest in ("9f" * 16, "9F" * 20, "sha256" + "9f" * 16)
    ),
    f"https://example.org/ipfs/bafybei{'q7zxk2mpw9rtb' * 4}/{WHEEL}",
    f"https://example.org/packages/source/s/sentencetransformers/{WHEEL}",
    f"https://example.org/stablediffusionwebuiextensions/resnet50imagenet1k224v2/{WHEEL}",
    f"https://example.org/whl/cu121torch240cxx11abifalse/py310cu118torch201x8664/{WHEEL}",
    f"https://example.org/priv/wheels/{WHEEL}",
    f"https://example.org:8443/gh/lab/maze@1.0/{WHEEL}",
    f"https://dl.cloudsmith.example/public/lab/maze/{WHEEL}",
    f"http://[::1]:8080/{WHEEL}",
    "git+https://example.org/lab/maze.git@fix/t/walls/more#egg=maze[fast]&subdirectory=py",
    "git+http://server:3000/maze@feature/x",
    "maze @ https://example.org/maze.zip ; python_version < '3.12'",
    "file:///data/t/wheels/maze.zip",
]


@pytest.mark.parametrize("address", PUBLIC)
def test_a_public_address_is_saved_and_shown_as_it_is(address):
    assert without_credentials(address) == redact(address) == address
    assert not has_unreadable_login(address)


@pytest.mark.parametrize(
    ("given", "saved"),
    [
        ("https://x.org/a.zip?ref=v1&ticket=hunter2#egg=a&hunter2", "https://x.org/a.zip?ref=v1#egg=a"),
        ("https://x.org/a.zip?hunter2[fast];os_name=='posix'", "https://x.org/a.zip[fast];os_name=='posix'"),
        ("https://x.org/api/t/hunter2/lab/a.zip", "https://x.org/api/lab/a.zip"),
        ("https://x.org/t/hunter2", "https://x.org"),
        ("https://x.org/priv/hunter22/lab/a.zip", "https://x.org/lab/a.zip"),
        ("https://dl.cloudsmith.example/hunter2/lab/a.zip", "https://dl.cloudsmith.example/basic/lab/a.zip"),
        ("https://x.org/q7ZxK2mPw9RtB4vN/lab/a.zip", "https://x.org/lab/a.zip"),
        ("https://x.org/dl/q7zxk2mpw9rtb4vnhunter2/a.zip", "https://x.org/dl/a.zip"),
        ("https://x.org/dl/Q7ZXK2MPW9RTB4VNC8DF/a.zip", "https://x.org/dl/a.zip"),
        ("https://x.org/dl/qkzxhgmpwtrtbavncsdf/a.zip", "https://x.org/dl/a.zip"),
        ("https://x.org/index.php/s/hunter2AbcDeFgh/download", "https://x.org/index.php/s/download"),
        (f"https://x.org/api_key/{'9f' * 20}/a.zip", "https://x.org/a.zip"),
        ("https://proxy.org/https://hunter2@x.org/a.zip", "https://proxy.org/https://x.org/a.zip"),
        ("git+https://x.org/a.git?code=hunter2@v1", "git+https://x.org/a.git@v1"),
        ("git+https://me:hunter2@x.org/a.git@feature/x", "git+https://x.org/a.git@feature/x"),
        ("git+ssh://me:hunter2@x.org/a.git", "git+ssh://me@x.org/a.git"),
    ],
)
def test_only_the_credential_is_taken_out(given, saved):
    assert without_credentials(given) == saved == without_credentials(saved)
    assert "hunter2" not in redact(given) != given


@pytest.mark.parametrize(
    "line",
    [
        "Max retries exceeded with url: /hunter2/a.zip?x=hunter2 (Caused by a timeout)",
        "cannot reach the proxy me:hunter2/x@proxy.example:3128",
        "Failed to parse: https://me:hunter2",
        '{"a":"https://x.org/a","b":"https://me:hunter2@y.org/b"}',
    ],
)
def test_an_address_that_another_program_has_cut_up_is_redacted(line):
    assert "hunter2" not in redact(line)


def test_no_piece_of_a_secret_survives_wherever_it_stands():
    rng = random.Random(1)

    def word(letters=string.ascii_letters + string.digits):
        return "".join(rng.choices(letters, k=rng.randint(8, 24)))

    for _ in range(2000):
        first, second, name = word(), word(), word(string.ascii_lowercase)
        host = rng.choice(["example.org", "a.example.org:8443", "127.0.0.1:8000", "server:8080"])
        odd = f"{first}{rng.choice('/@#?:;&=+%!$')}{second}"
        scheme = rng.choice(["http", "https", "git+https"])
        address = f"{scheme}://" + rng.choice(
            [
                f"me:{odd}@{host}/{WHEEL}",
                f"me@lab.org:{odd}@{host}/{WHEEL}",
                f"me:{rng.randint(1, 9999)}/{odd}@{host}/{WHEEL}",
                f"{odd}@{host}/{WHEEL}",
                f"{first}:@{host}/{WHEEL}?{second}",
                f"{host}/t/{first}/{WHEEL}?{name}={second}",
                f"{host}/{WHEEL}?{name}={first}/{second}==",
                f"{host}/{WHEEL}?{first}=#{name}={second}",
            ]
        )
        line = rng.choice(["{}", "GET '{}' failed", "(from {}).", "a @ {} ; os_name == 'posix'"]).format(
            address
        )
        assert without_credentials(address) == f"{scheme}://{host}/{WHEEL}"
        for shown in (redact(line), redactor_for(line)(line)):
            assert first not in shown and second not in shown, line
        assert WHEEL in redact(line) and redact(redact(line)) == redact(line)


@pytest.mark.parametrize("piece", ["a", "@a.", "/t", "?key", "a://", "&", "a:b ", ";", "[", "/aB1"])
def test_a_long_line_is_redacted_quickly(piece):
    line, start = "https://" + piece * 20_000, time.process_time()
    redact(line), without_credentials(line)
    assert time.process_time() - start < 2

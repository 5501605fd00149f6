import random
import zipfile

import pytest

from envbuilder.core.errors import UnavailableError
from envbuilder.environment.install.unpack import unpack_wheel
from envbuilder.sources.store import MODULES

NOISE = random.Random(1).randbytes(600_000)
FILES = {"a/empty.py": b"", "a/noise.bin": NOISE, "a/b/large.so": bytes(2**24) + NOISE, "top.py": b"x = 1\n"}


def write_wheel(path, compression):
    with zipfile.ZipFile(path, "w", compression) as wheel:
        for name, data in (FILES | {"a-1.dist-info/RECORD": b""}).items():
            wheel.writestr(name, data)
    return path


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED])
def test_every_member_is_unpacked_whole(tmp_path, compression):
    unpack_wheel(write_wheel(tmp_path / "a.whl", compression), tmp_path)
    assert {name: (tmp_path / MODULES / name).read_bytes() for name in FILES} == FILES


@pytest.mark.parametrize("offset", [0, 1000])
def test_a_damaged_member_is_refused(tmp_path, offset):
    data = bytearray((wheel := write_wheel(tmp_path / "a.whl", zipfile.ZIP_DEFLATED)).read_bytes())
    data[data.index(b"a/noise.bin") + len("a/noise.bin") + offset] ^= 0xFF
    wheel.write_bytes(data)
    with pytest.raises(UnavailableError, match="cannot be unpacked"):
        unpack_wheel(wheel, tmp_path)

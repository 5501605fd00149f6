import pytest

from envbuilder.core.errors import UnavailableError
from envbuilder.core.files import read_text, write_atomically


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_text_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "file").write_bytes("# café 显卡\r\nnumpy\r\n".encode(encoding))
    assert read_text(tmp_path / "file", "file") == "# café 显卡\nnumpy\n"


def test_a_write_goes_through_a_symlink_and_keeps_the_mode(tmp_path):
    link, real = tmp_path / "link", tmp_path / "elsewhere/real"
    link.symlink_to("elsewhere/real")
    write_atomically(link, "old")
    real.chmod(0o640)
    write_atomically(link, "new")
    assert link.is_symlink() and real.read_text() == "new" and real.stat().st_mode & 0o777 == 0o640
    assert list(real.parent.iterdir()) == [real]


def test_a_read_only_file_is_left_alone(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    path.chmod(0o444)
    with pytest.raises(UnavailableError, match="is read-only"):
        write_atomically(path, "new")
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_symlink_loop_is_an_error(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(UnavailableError, match="Cannot write"):
        write_atomically(tmp_path / "loop", "new")

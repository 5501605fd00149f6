"""The rules of ENVBUILDER_MIRRORS."""

import pytest

from envbuilder.sources.sources import mirrored, unmirrored


@pytest.mark.parametrize(
    "mirror",
    [
        "https://other.invalid/",
        "https://lab.invalid/",
        "https://me:secret@lab.invalid/whl/",
        "https://lab.invalid/whl/a-token/",
    ],
)
def test_a_rule_is_applied_once_and_can_be_undone(monkeypatch, mirror):
    monkeypatch.setenv("ENVBUILDER_MIRRORS", f"https://lab.invalid/whl/={mirror}")
    address = "https://lab.invalid/whl/six.whl"
    assert mirrored(address) == mirrored(mirrored(address)) == f"{mirror}six.whl"
    assert unmirrored(mirrored(address).replace("me:secret@", "")) == address

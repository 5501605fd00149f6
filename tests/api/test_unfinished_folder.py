"""A folder whose install was killed, or is still running."""

import pytest

from envbuilder import api
from envbuilder.environment.install.ownership import WORK


def test_it_is_not_called_a_strangers_folder(tmp_path):
    (tmp_path / WORK).mkdir()
    with pytest.raises(api.InputError, match="has not finished"):
        api.smoke(prefix=tmp_path)

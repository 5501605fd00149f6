from types import SimpleNamespace

import pytest

from envbuilder.environment.kinds import Image
from envbuilder.exporting import hpc as sif
from tests.smoke.folders import make_lock


@pytest.mark.parametrize("config", [{"Env": None}, {}, None], ids=["API 1.41", "API 1.52", "no config"])
def test_an_image_with_no_variables_gets_a_name(monkeypatch, config):
    details = {"Id": f"sha256:{'ab' * 32}", "Config": config}
    monkeypatch.setattr(
        sif, "connect", lambda: SimpleNamespace(api=SimpleNamespace(inspect_image=lambda _: details))
    )
    assert sif.name_sif(Image("toy", make_lock())) == ("toy-1.0-abababababab.sif", details["Id"])

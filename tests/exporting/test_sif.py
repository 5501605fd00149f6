from types import SimpleNamespace

import pytest

from envbuilder.environment.kinds import Image
from envbuilder.exporting.hpc import name_sif
from tests.smoke.folders import make_lock


@pytest.mark.parametrize("config", [{"Env": None}, {}, None], ids=["API 1.41", "API 1.52", "no config"])
def test_an_image_with_no_variables_gets_a_name(config):
    details = {"Id": f"sha256:{'ab' * 32}", "Config": config}
    engine = SimpleNamespace(api=SimpleNamespace(inspect_image=lambda _: details))
    options = SimpleNamespace(workspace=SimpleNamespace(engine=engine))
    assert name_sif(Image("toy", make_lock()), options) == ("toy-1.0-abababababab.sif", details["Id"])

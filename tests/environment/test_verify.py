import json

import docker
import pytest

TAMPER = """
cd /opt/env/lib/python3.11
echo >> site-packages/six.py
rm this.py
cp -r site-packages/six-1.17.0.dist-info site-packages/extra-1.17.0.dist-info
sed -i 's/^Name: six/Name: extra/' site-packages/extra-*/METADATA
rm -r site-packages/docopt*
"""


def test_a_fresh_image_matches_its_lock(envbuilder, small_image):
    result = envbuilder("verify", small_image, "--json")
    answer = json.loads(result.stdout)
    assert (result.returncode, answer["findings"]) == (0, [])
    assert answer["files"] > 1000


@pytest.mark.integration
def test_each_kind_of_difference_is_named(envbuilder, small_image):
    client = docker.from_env(timeout=600)
    container = client.containers.run(small_image, ["sh", "-ec", TAMPER], detach=True, network_mode="none")
    assert container.wait()["StatusCode"] == 0
    image = container.commit()
    container.remove()
    try:
        result = envbuilder("verify", image.id)
    finally:
        client.images.remove(image.id)
    assert result.returncode == 1
    for words in (
        "six has changed",
        "/six.py",
        "python has missing",
        "/this.py",
        "extra (1.17.0) is installed",
    ):
        assert words in result.stdout
    assert "docopt (0.6.2) is locked but not installed" in result.stdout

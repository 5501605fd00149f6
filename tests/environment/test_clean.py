import io
import os
import tarfile

import pytest

from tests.engines import dockerd


@pytest.mark.integration
def test_only_our_own_things_are_removed(envbuilder, tmp_path):
    for name in ("envbuilder/logs/build.log", "logs/thesis.log"):
        (tmp_path / "cache" / name).parent.mkdir(parents=True)
        (tmp_path / "cache" / name).write_text("text")
    empty = io.BytesIO()
    tarfile.open(fileobj=empty, mode="w").close()
    with dockerd() as engine:
        api = engine.client.api
        for name, tag in (
            ("envbuilder/small", "1.0-0123456789ab"),
            ("envbuilder/small", "keep"),
            ("mine", "1"),
        ):
            api.import_image_from_data(
                empty.getvalue(), name, tag, changes=["LABEL envbuilder.kind=environment"]
            )
        for name, uid in (("ours", os.getuid()), ("a-colleagues", 12345)):
            api.create_volume(name, labels={"envbuilder.kind": "home", "envbuilder.uid": str(uid)})

        def after(*arguments):
            env = {"DOCKER_HOST": engine.address, "ENVBUILDER_CACHE_DIR": str(tmp_path / "cache")}
            assert envbuilder("clean", *arguments, env=env).returncode == 0
            tags = {tag for image in api.images() for tag in image["RepoTags"]}
            volumes = {volume["Name"] for volume in api.volumes()["Volumes"]}
            return tags | volumes | {path.name for path in (tmp_path / "cache").rglob("*.log")}

        theirs = {"envbuilder/small:keep", "mine:1", "a-colleagues", "thesis.log"}
        assert after("--homes") == theirs | {"envbuilder/small:1.0-0123456789ab", "ours", "build.log"}
        assert after("--yes") == theirs | {"ours"}
        assert after("--yes", "--homes") == theirs

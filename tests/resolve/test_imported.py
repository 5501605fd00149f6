"""Packages that the code imports and nobody declared."""

from envbuilder import api


def write_code(world, source):
    (world.project / "train.py").write_text(source)


def test_a_folder_with_no_dependency_file_locks_by_its_imports(world):
    world.publish("pyyaml", "6.0")
    world.publish("stranger", "1.0")
    write_code(world, "import frame\nimport yaml\nimport stranger\n")
    assert world.lock() == {"frame": "3.0", "pyyaml": "6.0"}
    assert not any("stranger" in path for path in world.index.requests)
    assert world.evidence("import-undeclared")[0] == "project/train.py:3: import stranger"
    assert api.lock(check=True).ok
    write_code(world, "import frame\nimport yaml, tqdm\n")
    assert not api.lock(check=True).ok


def test_a_guess_that_does_not_fit_is_left_out_and_the_others_stay(world):
    world.publish("einops", "1.0", requires=["frame==4.0"])
    world.publish("tqdm", "4.0")
    world.require("frame")
    write_code(world, "import einops, scipy, tqdm")
    assert world.lock() == {"frame": "3.0", "tqdm": "4.0"}
    assert world.evidence("not-reproduced") == [
        "project/train.py:1: import einops (in einops)",
        "project/train.py:1: import scipy (in scipy)",
    ]


def test_a_module_that_an_indirect_package_holds_gets_no_second_one(world):
    for name in ("pillow_simd", "pillow"):
        world.publish(name, "9.0")
    world.publish("augment", "1.0", requires=["pillow-simd"])
    world.require("frame", "augment")
    write_code(world, "from PIL import Image")
    assert world.lock(as_of="now").keys() == {"frame", "augment", "pillow-simd"}
    assert (world.locked.checks.project, world.locked.checks.packages) == ("project", ("augment",))


def test_a_variant_for_one_cuda_holds_the_module_and_brings_that_toolkit(world):
    world.write_recipe(cuda="11.1")
    for name in ("dgl", "dgl_cu111"):
        world.publish(name, "0.6")
    world.publish_conda("cudatoolkit", "11.1.1")
    world.require("frame", "dgl-cu111")
    write_code(world, "import dgl")
    assert world.lock(as_of="now").keys() == {"frame", "dgl-cu111"}
    assert "cudatoolkit" in {package.name for package in world.locked.conda}

import pytest

from envbuilder.compat.gpu_names import find_gpu, find_gpus_in_text, products, products_named, sm_of_pci_id
from envbuilder.compat.toolkits import toolkits
from envbuilder.core.errors import InputError

SPELLINGS = {
    "2.0": ["Quadro 6000"],
    "2.1": ["geforce gt720m"],
    "3.0": ["GTX 780M"],
    "3.5": ["GTX 780", "GeForce GTX TITAN", "Tesla K40m"],
    "5.0": ["750", "Quadro K620", "GTX 940M", "Quadro M1000M"],
    "5.2": ["gtx titan x", "M40"],
    "6.1": ["1080 TI", "gtx1080ti", "titan xp", "TITAN X (Pascal)", "GTX 1060 6GB", "P40", "p400"],
    "7.0": ["V100", "Tesla V100-SXM2-16GB", "nvidia-tesla-v100", "GRID V100DX-16Q", "titan v"],
    "7.5": ["t4", "Quadro RTX 6000", "NVIDIA T1000 8GB", "RTX 2070 with Max-Q Design", "GRID T4-16Q"],
    "8.0": ["Tesla A100", "NVIDIA A100 80GB PCIe", "A100-SXM4-40GB MIG 1g.5gb", "a100-80g"],
    "8.6": ["sm_86", "SM 86", "8.6", "A10", "A10G", "rtx a6000", "RTX 2050", "GTX 3090", "NVIDIA A10-24Q"],
    "8.9": ["4090", "rtx4090", "RTX 4080 Laptop GPU", "RTX 6000 Ada Generation", "RTX A6000 Ada", "4090D"],
    "9.0": ["sm_90a", "H100 NVL", "NVIDIA H100 80GB HBM3", "NVIDIA GH200 480GB", "H20", "GH200 144G HBM3e"],
    "10.0": ["B200", "GB200", "sm_100"],
    "10.3": ["NVIDIA B300 SXM6 AC"],
    "12.0": ["5090", "RTX PRO 6000", "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition"],
    "12.1": ["NVIDIA GB10"],
}


@pytest.mark.parametrize("sm", SPELLINGS)
def test_names_as_people_type_them(sm):
    assert {name: str(find_gpu(name).sm) for name in SPELLINGS[sm]} == dict.fromkeys(SPELLINGS[sm], sm)


@pytest.mark.parametrize(
    ("name", "candidates"),
    [
        ("titan x", ["SM 5.2", "SM 6.1"]),
        ("RTX 6000", ["SM 7.5", "SM 8.9", "SM 12.0"]),
        ("GT 730", ["SM 2.1", "SM 3.0", "SM 3.5"]),
        ("GTX 860M", ["SM 3.0", "SM 5.0"]),
    ],
)
def test_an_ambiguous_name_lists_its_candidates(name, candidates):
    with pytest.raises(InputError) as raised:
        find_gpu(name)
    assert all(candidate in str(raised.value) for candidate in candidates)


@pytest.mark.parametrize(
    ("name", "meant"), [("rtx 4900", "RTX 4090"), ("Telsa V100", "V100"), ("A1OO", None)]
)
def test_a_misspelt_name_is_not_guessed(name, meant):
    with pytest.raises(InputError) as raised:
        find_gpu(name)
    assert raised.value.finding.cause == "gpu-unknown"
    assert (meant or "sm_86") in raised.value.finding.fix


@pytest.mark.parametrize("name", ["", "NVIDIA", "...", "RTX", "Radeon RX 580", "RX 580", "4090" * 100])
def test_what_names_no_gpu_is_refused(name):
    with pytest.raises(InputError):
        find_gpu(name)


def test_every_product_is_found_by_its_name_and_by_every_cut_of_it():
    for product in products():
        assert {found.name for found in products_named(product.name)} == {product.name}
        assert product in products_named(product.name[:-2] + "...")


def test_some_toolkit_targets_every_product():
    assert {product.sm for product in products()} <= {sm for toolkit in toolkits() for sm in toolkit.archs}


def test_pci_ids_place_the_chip():
    expected = {
        0x0F02: "2.1",
        0x0FC9: "3.0",
        0x1287: "3.5",
        0x102D: "3.7",
        0x17C2: "5.2",
        0x1B00: "6.1",
        0: "None",
    }
    assert {number: str(sm_of_pci_id(number)) for number in expected} == expected


@pytest.mark.parametrize(
    ("text", "sms"),
    [
        ("I am using an NVIDIA Titan XP (GP102).", ["6.1"]),
        ("GPU: geforce gt720m\nOS: Linux", ["2.1"]),
        ("works on 8xA100 and a V100-SXM2, fails on my 4090.", ["8.0", "7.0", "8.9"]),
        ("GeForce RTX 3090 with CUDA capability sm_86; 2080ti too", ["8.6", "7.5"]),
        ("I use the RTX 3050 a lot", ["8.6"]),
        ("NVIDIA RTX A4000, T400, Tesla T4", ["8.6", "7.5", "7.5"]),
        ("a TITAN X or GeForce GTX TIT...", []),
        ("L2 loss at line 4090 in /data/a100/x.py, 0xA100, Apple M4, A1000000, H2O", []),
    ],
)
def test_names_in_free_text(text, sms):
    assert [str(gpu.sm) for gpu in find_gpus_in_text(text)] == sms

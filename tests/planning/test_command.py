import json
import re

import pytest

from envbuilder.core.errors import InputError
from envbuilder.planning.recipes import find_recipe, load_recipes

FIXED_KEYS = {"schema", "ok", "framework", "version", "python", "cuda", "cudnn", "gcc", "findings"}


@pytest.fixture
def plan(envbuilder):
    def run(*arguments, status=0):
        result = envbuilder("plan", *arguments, "--json")
        assert result.returncode == status, result.stderr
        return json.loads(result.stdout)

    return run


def test_a_plan_has_the_fixed_keys_and_a_reason_for_each_choice(plan):
    answer = plan("--framework", "JITTOR==1.3.8.5", "--gpu", "RTX 4090", "--driver", "550.54.14")
    assert answer.keys() >= FIXED_KEYS
    assert [answer[key] for key in ("version", "cuda", "cudnn", "gcc")] == ["1.3.8.5", "12.4", "8.9.7", "12"]
    assert answer["reasons"].keys() == {"framework", "python", "cuda", "cudnn", "gcc"}


def test_a_refusal_names_both_numbers_and_the_lowest_driver(plan):
    answer = plan("--framework", "cuda", "--gpu", "GTX 1080", "--driver", "390.116", status=1)
    assert answer.keys() >= FIXED_KEYS
    assert answer["min_driver"] == "450.80.02"
    first = answer["findings"][0]
    assert first["cause"] == "driver-too-old"
    assert "450.80.02" in first["message"] and "390.116" in first["message"]
    assert "up to the 580 branch" in first["fix"]


@pytest.mark.parametrize(
    ("arguments", "cause", "words"),
    [
        (("--gpu", "T4", "--driver", "550", "--python", "2.7"), "python-unsupported", "3.11"),
        (("--gpu", "GH200", "--driver", "550"), "cpu-unsupported", "x86-64"),
        (("--gpu", "GTX 1080", "--driver", "590"), "driver-dropped-gpu", "of the 580 branch"),
        (("--gpu", "K80", "--driver", "470"), "cudnn-mismatch", "^No driver and no other"),
    ],
)
def test_each_refusal_has_the_fixed_keys_and_its_own_remedy(plan, arguments, cause, words):
    answer = plan("--framework", "jittor", *arguments, status=1)
    assert answer.keys() >= FIXED_KEYS | {"min_driver"}
    assert answer["findings"][0]["cause"] == cause and re.search(words, answer["findings"][0]["fix"])


def test_following_a_refusals_options_gives_a_plan(plan):
    target = ("--gpu", "H100", "--driver", "550")
    refusal = plan("--framework", "pytorch==1.12.1", "--python", "3.7", *target, status=1)
    options = refusal["findings"][0]["fix"].rpartition("pass ")[2].rstrip(".").split()
    assert "--python" in options  # which replaces the 3.7 that the suggested build lacks
    assert plan(*options, *target)["version"] == refusal["nearest_version"]


def test_without_a_gpu_the_default_says_what_it_serves(envbuilder):
    result = envbuilder("plan", "--framework", "jittor", env={"CUDA_VISIBLE_DEVICES": ""})
    assert "Maxwell" in result.stdout and "Hopper" in result.stdout and "525.60.13" in result.stdout


def test_an_old_display_card_suggests_devices(plan):
    answer = plan("--framework", "cuda", "--gpu", "RTX 3090", "--gpu", "GTX 660", "--driver", "470", status=1)
    assert "--devices" in answer["findings"][-1]["fix"]


def test_a_driver_newer_than_the_tables_gets_a_plan_and_a_warning(plan):
    answer = plan("--framework", "cuda", "--gpu", "H100", "--driver", "700.10")
    assert [finding["cause"] for finding in answer["findings"]] == ["driver-unknown"]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("--framework", "jitor"), 2, "Did you mean jittor?"),
        (("--framework", "jittor=>1"), 2, "not a version"),
        (("--framework", "pytorch==0.4.1", "--gpu", "H100", "--driver", "550"), 2, "pytorch==2.0.1"),
        (("--framework", "jittor==1.0.0"), 2, "envbuilder measure jittor"),
        (("--framework", "jittor", "--with", "--index-url=x"), 2, "not a package"),
        (("--framework", "jittor", "--recipes", "nowhere"), 2, "no recipe in nowhere"),
        ((), 2, "--framework"),
    ],
)
def test_bad_requests(envbuilder, arguments, status, words):
    result = envbuilder("plan", *arguments)
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr


def test_the_order_of_preference(plan, recipe):
    sass, ptx = {"sass": ["8.6"]}, {"ptx": ["7.0"]}
    ladder = [
        {"version": "2.0", "cuda": "12.2", "code": sass},  # tested
        {"version": "2.0", "cuda": "12.4", "code": sass},  # the newest that the driver supports outright
        {"version": "2.0", "cuda": "12.1", "code": sass},
        {"version": "2.0", "cuda": "12.8", "code": sass},
        {"version": "1.0", "cuda": "12.4", "code": sass},
        {"version": "3.0", "cuda": "12.4", "code": sass, "index": "https://vendor.invalid/whl"},
        {"version": "4.0", "cuda": "12.4", "code": ptx},
    ]
    tested = [{"version": "2.0", "cuda": "12.2", "reached": "cpu"}]
    for start, best in enumerate(ladder):
        answer = plan(*recipe(builds=ladder[start:][::-1], tested=tested))
        assert (answer["version"], answer["cuda"]) == (best["version"], best["cuda"])
        causes = [finding["cause"] for finding in answer["findings"]]
        assert ("newer-on-vendor-index" in causes) == (best["version"] < "3")
        assert ("ptx-jit" in causes) == (best["code"] is ptx)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"format": 2}, "Upgrade envbuilder"),
        ({"format": None}, "no format version"),
        ({"name": "other"}, "folder"),
        ({"builds": []}, "no builds"),
        ({"builds": [{"version": "1", "cudaa": "12"}]}, "cudaa"),
        ({"builds": [{"version": "one"}]}, r"builds\[0\].version"),
        ({"env": {"A": "x\nRUN false"}}, "env"),
        ({"env": {"A B": "x"}}, "env"),
        ({"prune": ["lib/../../etc"]}, "prune"),
        ({"builds": [{"version": list(range(101)), "cudnn": list(range(100))}]}, "10,000 builds"),
        ({"index": "https://user:secret@vendor.invalid"}, "index"),
    ],
)
def test_malformed_recipes(recipe, tmp_path, fields, words):
    recipe(**fields)
    with pytest.raises(InputError) as caught:
        find_recipe("mine", [tmp_path / "recipes"])
    assert re.search(words, f"{caught.value} {caught.value.finding.fix}")


@pytest.mark.parametrize(
    "text",
    ["a: [" * 5000, "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25))],
    ids=["nesting", "aliases"],
)
def test_limits(recipe, tmp_path, text):
    recipe({"recipe.yaml": text})
    with pytest.raises(InputError, match="aliases included"):
        find_recipe("mine", [tmp_path / "recipes"])


def test_the_markdown_tables_have_every_recipe(envbuilder):
    assert re.findall(r"(?m)^## (.*)", envbuilder("recipes", "--markdown").stdout) == list(load_recipes())


def test_a_recipes_range_spans_its_builds_for_every_processor(envbuilder):
    assert re.search(r"pytorch +1\.0\.0 to 2\.", envbuilder("recipes").stdout)


@pytest.mark.parametrize("command", ["plan", "lock", "build"])
def test_locked_with_no_lock_says_how_to_make_one(envbuilder, command):
    result = envbuilder(command, "--locked")
    assert result.returncode == 2 and "Run `envbuilder lock`" in result.stderr


@pytest.mark.parametrize(("line", "warned"), [("idna", False), ("idna==3.4", True)])
def test_with_overrides_only_a_line_that_has_a_pin(plan, tmp_path, line, warned):
    (tmp_path / "requirements.txt").write_text(f"torch\n{line}\n")
    answer = plan("--from", ".", "--with", "idna==3.9", "--gpu", "A100", "--driver", "570")
    assert any(finding["cause"] == "pin-changed" for finding in answer["findings"]) == warned

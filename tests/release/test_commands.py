"""Flags, statuses, JSON keys and causes stay as each release had them. New ones are allowed."""

import pytest

from envbuilder.core.causes import causes
from tests.release.calls import CALLS, RELEASES, call, interface, recorded, repeatable

# The changelog has an upgrade step for each of these.
RENAMED_CAUSES = {
    "driver-missing": "driver-not-loaded",
    "gpu-lost": "gpu-fault",
    "engine-unavailable": "engine-stopped",
}

# An older release's calls take as long again, and the newest release passed them all.
MADE = [
    pytest.param(release, name, marks=() if release == RELEASES[-1] else pytest.mark.integration)
    for release in RELEASES
    for name in CALLS
    if name in recorded(release, "calls")
]


@pytest.mark.parametrize("command", recorded(RELEASES[-1], "commands"), ids=lambda name: name or "envbuilder")
def test_a_command_keeps_its_flags_and_arguments(command, tmp_path):
    now = interface(command, tmp_path)
    earlier = [then for release in RELEASES if (then := recorded(release, "commands").get(command))]
    for then in earlier:
        for name, flag in then["flags"].items():
            assert now["flags"][name]["takes_value"] == flag["takes_value"], name
            assert set(now["flags"][name]["short"]) >= set(flag["short"]), name
        # Arguments may be renamed. Braces mark a required one, and dots one that repeats.
        assert now["arguments"] or not then["arguments"]
        assert now["arguments"].count("{") <= then["arguments"].count("{")
        assert now["arguments"].count("...") >= then["arguments"].count("...")
    repeats = {name for then in earlier for name in then["repeats"]}
    if repeats and command not in ("lock", "render"):  # theirs are those of `build`
        assert set(repeatable(command, earlier[-1]["flags"], tmp_path)) >= repeats


@pytest.mark.parametrize(("release", "name"), MADE)
def test_a_call_keeps_its_status_keys_and_causes(release, name, tmp_path):
    then, now = recorded(release, "calls")[name], call(release, name, tmp_path)
    assert now["status"] == then["status"]
    assert now["values"].items() >= then["values"].items()
    assert set(now["keys"]) >= set(then["keys"])
    assert set(now["causes"]) >= {RENAMED_CAUSES.get(cause, cause) for cause in then["causes"]}


@pytest.mark.parametrize("release", RELEASES)
def test_no_cause_has_lost_its_name(release):
    """Most causes take a broken machine to provoke, so this looks them up in the registry."""
    then = {cause for group in recorded(release, "causes")["groups"].values() for cause in group}
    assert {RENAMED_CAUSES.get(cause, cause) for cause in then} - causes().keys() == set()

"""Load table.yaml, which says what the words in a project's instructions mean."""

import re
from functools import cache
from pathlib import Path

from msgspec import Struct

from envbuilder.compat.packages import Names, Renames
from envbuilder.core.documents import load_table


class Words(Struct, frozen=True, forbid_unknown_fields=True):
    patterns: tuple[str, ...]
    source: str

    def occur_in(self, *texts: str) -> bool:
        return any(map(_compiled(self.patterns).search, texts))


@cache
def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{'|'.join(patterns)})(?![a-z])", re.IGNORECASE)


class Vocabulary(Struct, frozen=True, forbid_unknown_fields=True):
    installation: Words
    usage: Words
    optional_sections: Words
    conditions: Words
    ways: Words
    ways_in_headings: Words
    containers: Words
    other_machines: Words
    our_machines: Words
    for_developers: Words
    not_packages: Words
    installers: Names
    harmless_commands: Names
    build_programs: Renames
    launchers: Names
    apt_packages: Renames

    def is_for_other_machine(self, text: str) -> bool:
        return self.other_machines.occur_in(text) and not self.our_machines.occur_in(text)


@cache
def vocabulary() -> Vocabulary:
    return load_table(Path(__file__).with_name("table.yaml"), Vocabulary)

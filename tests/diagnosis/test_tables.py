import yaml

from envbuilder.compat.frameworks import log_traits
from envbuilder.core.causes import causes
from envbuilder.diagnosis.case import match_signatures
from envbuilder.diagnosis.catalog import TABLES, all_patterns, fact_rows, fix_rows, signatures
from envbuilder.diagnosis.patterns import Text
from envbuilder.planning.recipes import load_recipes
from tests.diagnosis.logs import FAULTY, HEALTHY

FACT_TAGS = ("gpu-known", "gpu-covered", "framework-known")


def test_every_row_cites_a_source_of_its_table():
    for path in TABLES.rglob("*.yaml"):
        table = yaml.load(path.read_bytes(), yaml.CBaseLoader)
        kinds = ("signatures", "facts", "libraries", "fixes", "shapes")
        rows = [row for kind in kinds for row in table.get(kind, ())]
        assert {row["source"] for row in rows} == set(table.get("sources", ())), path.name


def test_signatures_name_only_what_exists():
    names = [row.name for row in signatures()]
    assert len(set(names)) == len(names)
    tags = {tag for row in signatures() for tag in row.tags}
    known = {*names, *tags, *(row.name for row in log_traits()), *FACT_TAGS}
    for row in signatures():
        assert {*row.needs, *row.unless} <= known, row.name
        assert {*row.causes, *row.shifts} <= set(causes()), row.name
        assert all(causes()[name].suspicion and causes()[name].check for name in row.causes), row.name
        assert bool(row.says) == bool(row.causes), row.name
    for fix in fix_rows():
        assert fix.cause in causes()
        assert set(fix.after) <= {row.name for row in signatures() if fix.cause in row.causes}, fix
        assert {tag for tag in (*fix.needs, *fix.unless) if not tag.startswith("in-")} <= known, fix


def test_every_signature_is_seen_in_some_test_log():
    logs = [Text(log, all_patterns()) for log, *_ in (*FAULTY, *HEALTHY)]
    seen = {match.signature.name for log in logs for match in match_signatures(log)}
    assert {row.name for row in signatures()} - seen == set()


def test_every_pattern_compiles_and_needs_some_text():
    blank = Text("", all_patterns())
    blank.candidates = {
        pattern for row in (*signatures(), *fact_rows(), *log_traits()) for pattern in row.match
    }
    assert list(blank.find(blank.candidates)) == []


def test_every_recipe_can_be_recognised():
    frameworks = {name for name, recipe in load_recipes().items() if not recipe.without_framework}
    assert frameworks <= {row.name for row in log_traits()}

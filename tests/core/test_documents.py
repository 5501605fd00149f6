import pytest
import yaml
from hypothesis import given, settings, strategies as st

from envbuilder.core.documents import MAX_DEPTH, parse_toml, parse_yaml
from envbuilder.core.errors import InputError

DOCUMENTS = st.recursive(
    st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=50)
@given(DOCUMENTS)
def test_yaml_reads_as_pyyaml_reads_it(document):
    text = yaml.safe_dump([document, {"again": document}])  # written as an alias
    assert parse_yaml(text, "file") == yaml.load(text, yaml.BaseLoader)


def test_scalars_stay_text():
    assert parse_yaml("a: &v 3.10\nb: [*v, no, ~]\nc:", "file") == {
        "a": "3.10",
        "b": ["3.10", "no", "~"],
        "c": "",
    }
    assert parse_yaml("# nothing", "file") is None


@pytest.mark.parametrize(
    "text", ["a: 1\nb: *c", "a: 1\nb: &b [*b]", "a: 1\n---\nb: 2", "a:\n  [b]: c", "a: 1\n b: 2"]
)
def test_an_error_names_its_line(text):
    with pytest.raises(InputError, match="file, line 2, is not valid YAML"):
        parse_yaml(text, "file")


@pytest.mark.parametrize(
    ("parse", "text", "words"),
    [
        (parse_yaml, "```yaml\na: 1\n```", "line 1 has Markdown's"),
        (parse_yaml, "a:\xa01\nb: 2", "line 1 has a no-break space"),
        (parse_yaml, "a:\n\tb: 2", "line 2 has a tab"),
        (parse_toml, "a = 1\nb =\xa02", "line 2 has a no-break space"),
        (parse_toml, "a = true\nb = 550.54.15", "line 2 has text without quotes"),
        (parse_toml, "a = 3.10\nb = [A100]", "line 2 has text without quotes"),
        (parse_toml, "a = \u201cb\u201d", "line 1 has curly quotes"),
        (parse_toml, "a: b", "line 1 has `:`"),
        (parse_toml, "<<<<<<< HEAD\na = 1\n=======\n", "line 1 has a merge conflict marker"),
    ],
)
def test_what_pasting_left_is_named(parse, text, words):
    with pytest.raises(InputError) as caught:
        parse(text, "file")
    assert words in caught.value.finding.fix


def test_an_alias_is_as_deep_as_what_it_stands_for():
    inner = MAX_DEPTH - 2
    text = f"- &a {'[' * inner}{']' * inner}\n- "
    first, second = parse_yaml(text + "[*a]", "file")
    assert second == [first]
    with pytest.raises(InputError, match="levels"):
        parse_yaml(text + "[[*a]]", "file")

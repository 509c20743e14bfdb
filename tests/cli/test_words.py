import json

from hypothesis import given
from hypothesis import strategies as st

from natron.arguments.command_line import parse_value, parse_words

plain = st.text(st.characters(codec="ascii", min_codepoint=32, max_codepoint=126))
values = st.recursive(
    st.none() | st.booleans() | st.integers() | plain, lambda inner: st.lists(inner) | st.dictionaries(plain, inner)
)


@given(values)
def test_json_is_read_back(value):
    assert parse_value(json.dumps(value)) == value


@given(st.text())
def test_text_changes_only_where_it_is_quoted(word):
    value = parse_value(word)
    assert not isinstance(value, str) or value == word or word[0] in "'\""


def test_keywords_can_be_left_as_text():
    assert parse_words(["1", "a=010", "b=010"], ["b"]) == ([1], {"a": 10, "b": "010"})


def test_an_argument_may_be_named_host(box):
    assert box.call("test.kwarg", host="db") == {"host": "db"}
    assert box.call("slsutil.renderer", string="at: {{ host }}", host="db") == {"at": "db"}
    outcomes = box.apply("""
        plain: {test.nop: [host: db]}
        passed-on: {module.wait: [name: test.kwarg, host: db, watch: [test: changed]]}
        changed: test.succeed_with_changes
        """)
    assert [each["result"] for each in outcomes.values()] == [True] * 3

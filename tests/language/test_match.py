import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.match import BadTarget, Subject, matches

WEB = Subject("web1", {"os": "Debian", "mac": "aa:bb", "disks": [{"size": 4}]}, {"a": {"b:c": 1}}, {"loop": "N@loop"})
TERMS = {"web*": True, "db*": False, "G@os:deb*": True, "L@db1,db2": False, "E@w.b": True}

expressions = st.recursive(
    st.sampled_from(list(TERMS)).map(lambda term: [term]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from(["and", "or"]), inner).map(lambda parts: [*parts[0], parts[1], *parts[2]]),
        inner.map(lambda words: ["not", *words]),
        inner.map(lambda words: ["(", *words, ")"]),
    ),
)


@given(expressions)
def test_compound_targets_have_pythons_precedence(words):
    assert matches(" ".join(words), "compound", WEB) is eval(" ".join(str(TERMS.get(word, word)) for word in words))


@given(st.lists(st.sampled_from([*TERMS, "and", "or", "not", "(", ")", "N@loop", "E@(", "S@x", "G@", "G|@os|*", "@"])))
def test_any_words_give_an_answer_or_a_message(words):
    try:
        answer = matches(words, "compound", WEB)
    except BadTarget as error:
        answer = error.message
    assert isinstance(answer, bool) or answer


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("G@mac:aa:bb", True),
        ("G@disks:size:4", True),
        ("G@disks:0:size:4", True),
        ("G@os", False),
        ("I|@a|b:c|1", True),
        ("I@a:*:c", False),
        ("P@os:\\S+", True),
        ("web1 not db*", True),
    ],
)
def test_values(target, expected):
    assert matches(target, "compound", WEB) is expected


def test_a_nodegroup_is_one_term_and_each_of_its_items_a_target():
    host = WEB._replace(nodegroups={"both": "web* and db*", "either": ["db*", "web* and G@os:Debian"]})
    assert matches("not N@both", "compound", host)
    assert matches("either", "nodegroup", host)


def test_an_address_with_a_prefix_is_not_taken_for_its_network():
    with pytest.raises(BadTarget, match="host bits"):
        matches("10.0.0.9/24", "ipcidr", WEB._replace(grains={"ipv4": ["10.0.0.1"]}))


def test_endless_nesting_is_refused():
    with pytest.raises(BadTarget, match="nested"):
        matches("( " * 5000 + "web1" + " )" * 5000, "compound", WEB)

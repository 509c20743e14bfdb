from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.errors import Error
from natron.util import data

keys = st.sampled_from("abc")
values = st.recursive(
    st.integers(0, 3) | st.lists(st.integers(0, 3)), lambda inner: st.dictionaries(keys, inner), max_leaves=8
)
mappings = st.dictionaries(keys, values)


def leaves(value, path=()):
    if isinstance(value, dict):
        return [leaf for key in value for leaf in leaves(value[key], (*path, key))]
    return [(":".join(path), value)]


def wipe(value):
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            wipe(item)
        value.clear()


@given(mappings, mappings, st.sampled_from(data.STRATEGIES), st.booleans())
def test_a_merge_shares_nothing_with_its_inputs(old, new, strategy, lists):
    before = deepcopy([old, new])
    wipe(data.merge(old, new, strategy, lists))
    assert [old, new] == before


@given(mappings, mappings)
def test_every_new_value_wins(old, new):
    merged = data.merge(old, new)
    assert all(data.traverse(merged, path) == value for path, value in leaves(new))
    assert merged.keys() == old.keys() | new.keys()


@given(mappings, mappings, st.booleans())
def test_merging_twice_changes_nothing_more(old, new, lists):
    once = data.merge(old, new, merge_lists=lists)
    assert data.merge(once, new, merge_lists=lists) == once


def test_a_misspelt_strategy():
    with pytest.raises(Error) as caught:
        data.merge({}, {}, "recursive")
    assert caught.value.hint == "did you mean recurse?"


@pytest.mark.parametrize(
    ("path", "found"), [("l:-1:n", 2), ("l:n", 1), ("l:5", "none"), ("443", "tls"), ("text:0", "none"), ("null", None)]
)
def test_traverse(path, found):
    assert data.traverse({"l": [{"n": 1}, {"n": 2}], 443: "tls", "text": "abc", "null": None}, path, "none") == found

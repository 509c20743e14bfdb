import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from natron import saltyaml
from natron.errors import Error
from natron.saltyaml import reader
from natron.util.cache import Cache

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
documents = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=12)


@pytest.fixture(params=["installed", "pure Python"])
def either_parser(request, monkeypatch):
    if request.param != "installed":
        monkeypatch.setattr(reader, "Parser", yaml.BaseLoader)


def refusal(text):
    with pytest.raises(Error) as caught:
        saltyaml.load(text, "f.sls")
    return caught.value


@given(documents, st.sampled_from([True, False, None]))
def test_what_is_dumped_loads_back(data, flow):
    assert saltyaml.load(saltyaml.dump(data, default_flow_style=flow)) == data


@given(st.text("ab01 \n\t:-[]{},&*!|>'\"#<?.%\\", max_size=30))
def test_any_text_loads_or_is_refused_at_a_line(text):
    try:
        saltyaml.load(text)
        line = 1
    except Error as error:
        line = error.where.line
    assert 1 <= line <= text.count("\n") + 2


@pytest.mark.parametrize(
    ("word", "value"),
    [("0644", 644), ("000", 0), ("089", "089"), ("0x1f", 31), ("'1'", "1"), ("on", True), ("2024-02-29", "2024-02-29")],
)
def test_scalars(either_parser, word, value):
    assert saltyaml.load(f"key: {word}") == {"key": value}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\nb: 2\na: 3\n", 3, "the key a is repeated"),
        ("a:\n\t- b\n", 2, "not tabs"),
        ("a: 1\nb: c: d\n", 2, "quote a value"),
        ("a: 1\nb: 'open\nc: 2\n", 2, "quoted scalar"),
        ("a: {{ b }}\n", 1, "cannot be a key"),
        ("a: 1\n---\nb: 2\n", 2, "second document"),
        ("a: &x [*x]\n", 1, "has no anchor"),
        ("a: 1\nb: \udce9\n", 2, "not UTF-8"),
        ("a: !!python/object/apply:os.getcwd []\n", 1, "not supported"),
        ("a: !!int many\n", 1, "does not suit"),
    ],
)
def test_faults_name_their_line(either_parser, text, line, words):
    error = refusal(text)
    assert error.where[:2] == ("f.sls", line)
    assert words in error.describe()


def test_an_alias_bomb_is_refused():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 30)]
    assert "aliases expand" in refusal("\n".join(["l0: &l0 x", *levels])).message


@pytest.mark.parametrize(
    "text",
    ["[" * 500, "a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))],
    ids=["brackets", "aliases"],
)
def test_deep_nesting_is_refused(either_parser, text):
    assert "nested more than" in refusal(text).message


def test_an_alias_is_a_copy():
    data = saltyaml.load("a: &x [1]\nb: *x")
    data["a"].append(2)
    assert data["b"] == [1]


@pytest.mark.parametrize(
    ("path", "line"),
    [(["b", "list", 1], 7), (["b", "inherited"], 2), ([80], 8), (["80"], 8), (["b", "nope", 3], 3), (["nope"], 0)],
)
def test_line_of(path, line):
    text = "a: &a\n  inherited: 1\nb:\n  <<: *a\n  list:\n    - x\n    - y\n80: port\n"
    assert saltyaml.line_of(text, path) == line


def test_a_cached_file_gives_a_fresh_copy(tmp_path):
    (tmp_path / "f").write_bytes(b"\xef\xbb\xbfa: [1]\r\n")
    cache = Cache(str(tmp_path / "cache"))
    saltyaml.load_file(str(tmp_path / "f"), cache)["a"].clear()
    assert saltyaml.load_file(str(tmp_path / "f"), cache) == {"a": [1]}

"""Properties of the edits and of the parsers of small formats."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.drivers.crontab import Job, Table
from natron.drivers.files import edits
from natron.drivers.files.blocks import Block
from natron.drivers.files.ini import Ini
from natron.drivers.ssh.authorized import Key, edited, listed
from natron.errors import Error
from natron.render.serializers import FORMATS
from natron.tree.checksums import Checksum, choose

words = st.text("abk", min_size=1, max_size=3)
texts = st.lists(st.text("abk =#\t", max_size=6), max_size=6).map("\n".join)
EDITS = st.one_of(
    st.builds(edits.Line, words, words, st.sampled_from(["delete", "replace"])).map(lambda edit: edit.apply),
    st.builds(edits.Line, words, st.none(), st.just("insert"), st.sampled_from(["start", "end"])).map(
        lambda edit: edit.apply
    ),
    st.builds(lambda content: lambda text: Block("<", ">", content, True).apply(text, None, None, None), texts),
    st.builds(lambda word: lambda text: edits.commented(text, word, "#"), words),
    st.builds(
        lambda count, values: lambda text: edits.Assignments("=", True, False, count, "#").apply(text, values),
        st.integers(-1, 2),
        st.dictionaries(words, words, min_size=1),
    ),
)


@given(texts, EDITS)
def test_an_edit_is_done_after_one_run(text, edit):
    once = edit(text)
    assert edit(once) == once


@pytest.mark.parametrize(
    "layout",
    [
        "{sum}  {name}",
        "{sum} *./dir/{name}",
        "SHA256 ({name}) = {sum}",
        "SHA2-256({name})= {sum}",
        "{name} {sum}",
        " {sum} 1234 {name}",
    ],
)
@given(st.lists(st.from_regex(r"[g-z][a-z0-9_-]{0,8}\.tgz", fullmatch=True), min_size=1, max_size=4, unique=True))
def test_each_name_finds_its_checksum(layout, names):
    sums = {name: f"{number:064x}" for number, name in enumerate(names)}
    text = "\r\n".join(layout.format(sum=sums[name], name=name) for name in names)
    assert {name: choose(text, [name]).digest for name in names} == sums


@given(st.text())
def test_any_text_is_a_checksum_or_an_error(text):
    try:
        assert choose(text + "\n" + "a" * 32, ["f"])
        assert len(Checksum.parse(text).digest) >= 32
    except Error as error:
        assert "checksum" in error.message  # noqa: PT017


@given(texts, st.dictionaries(words.map(str.upper), st.dictionaries(words, words)))
def test_ini_options_are_read_back(text, sections):
    ini = Ini(text)
    ini.update(sections)
    assert Ini(ini.text()).update(sections) == {}


@given(
    texts,
    st.lists(
        st.builds(
            Job,
            st.sampled_from([("@daily",), ("1", "*", "*", "*", "*")]),
            words,
            words,
            st.none() | words,
            st.booleans(),
        )
    ),
)
def test_cron_jobs_are_read_back_and_other_lines_stay(text, jobs):
    table = Table(text)
    for job in jobs:
        table.set_job(job)
    assert Table(table.text()).jobs() == table.jobs()
    assert table.text().startswith(text)


options = st.lists(st.sampled_from(["no-pty", 'command="a, \\"b\\" ssh-rsa c"', 'from="x"']), max_size=3).map(tuple)


@given(texts, st.builds(Key, words, st.just("ssh-ed25519"), st.sampled_from(["", "kim", "an ssh-rsa key"]), options))
def test_an_authorized_key_is_read_back(text, key):
    assert listed(edited(text, [key])) == {key.key: key}
    assert edited(edited(text, [key]), [], [key.key]) == edits.ended(text)


leaves = st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False) | st.text()
values = st.recursive(
    leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3), max_leaves=8
)


@given(st.dictionaries(st.text(), values, max_size=3))
def test_toml_is_read_back(data):
    assert pytest.importorskip("tomllib").loads(FORMATS["toml"].write(data)) == data

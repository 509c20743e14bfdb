"""sdb:// in functions, templates and the configuration."""

import json

import pytest

from natron.errors import Error
from natron.remote.site import render_pillar

DRIVER = """
    import salt.cache

    __func_alias__ = {"set_": "set"}

    def get(key, profile=None):
        return salt.cache.factory(__opts__).fetch(profile["bank"], key) or None

    def set_(key, value, profile=None):
        salt.cache.factory(__opts__).store(profile["bank"], key, value)

    def delete(key, profile=None):
        return salt.cache.factory(__opts__).flush(profile["bank"], key)
    """


@pytest.fixture
def box(box, monkeypatch):
    monkeypatch.setenv("WORD", "tulip-7")
    files = [box.write("a.yaml", "db: {user: shop, port: 1}"), box.write("b.yaml", "\ufeffdb:\r\n  port: 2\r\n")]
    box.options.update(osenv={"driver": "env"}, file={"driver": "yaml", "files": files})
    box.options["own"] = {"driver": "kept", "bank": "a/b"}
    box.tree("_sdb/kept.py", DRIVER)
    return box


def test_the_drivers(box):
    assert box.call("sdb.get", "sdb://file/db") == {"user": "shop", "port": 2}
    assert [box.call("sdb.get", uri) for uri in ("sdb://file/db:no", "sdb://osenv/WORD", "a")] == [None, "tulip-7", "a"]
    box.call("sdb.set", "sdb://osenv/WORD", "orchid")
    assert box.call("sdb.get", "sdb://osenv/WORD") == "orchid"
    made = box.call("sdb.get_or_set_hash", "sdb://own/key", 20)
    assert (len(made), box.call("sdb.get_or_set_hash", "sdb://own/key")) == (20, made)
    assert [box.call("sdb.delete", "sdb://own/key"), box.call("sdb.get", "sdb://own/key")] == [True, None]
    assert [box.call("saltutil.sync_sdb"), box.call("saltutil.sync_engines")] == [["sdb.kept"], []]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("sdb.get", "sdb://typo/key"), "no sdb profile typo"),
        (("sdb.get", "sdb://osenv"), "not an sdb address"),
        (("sdb.get", "text", True), "not an sdb address"),
        (("sdb.set", "sdb://file/key", 1), "yaml cannot set"),
        (("sdb.get", "sdb://own/../../../key"), "out of the cache"),
    ],
)
def test_a_mistake_is_an_error_and_never_a_value(box, call, message):
    with pytest.raises(Error, match=message):
        box.call(*call)


def test_a_value_is_a_secret(box):
    box.pillar("word: sdb://osenv/WORD")
    outcomes = box.apply("""say: {cmd.run: [name: "echo {{ salt['config.get']('word') }}"]}""")
    assert outcomes["say"]["changes"]["stdout"] == "<hidden>"


def test_the_configuration(box):
    box.call("sdb.set", "sdb://own/word", "orchid-8")
    box.options.update(id="sdb://file/db:user", app={"words": ["sdb://osenv/WORD", "sdb://own/word"]})
    box.options["state_queue"] = "sdb://file/db:port"
    box.tree(
        "main.sls", """{{ grains.id }}: {cmd.run: [name: "echo {{ opts.state_queue }} {{ opts.app.words | join }}"]}"""
    )
    (outcome,) = json.loads(box.natron("call", "--out=json", "state.apply", "main").stdout)["local"].values()
    assert (outcome["__id__"], outcome["changes"]["stdout"]) == ("shop", "2 <hidden><hidden>")
    box.options["id"] = "sdb://file/absent"
    assert "id cannot be read from sdb: there is nothing at" in box.natron("call", "test.ping").stderr


def test_an_empty_address_does_not_unpin_the_master(box):
    box.options["master_finger"] = "sdb://osenv/NOT_SET"
    assert "master_finger cannot be read from sdb: there is nothing at" in box.natron("call", "test.ping").stderr


def test_a_minion_cannot_read_the_masters_sdb(box):
    box.pillar("""
        role: {{ salt['config.get']('role') }}
        length: {{ salt['sdb.get']('sdb://osenv/WORD') | length }}
        """)
    master = {**box.options, "__secrets__": ["of-the-master"]}
    request = {"grains": {"role": "sdb://osenv/WORD"}, "override": {"guess": "of-the-master"}}
    reply = render_pillar(master, box.host().folders, "web1", request)
    assert (reply["pillar"]["role"], reply["pillar"]["length"], reply["secrets"]) == ("sdb://osenv/WORD", 7, [])


def test_a_broken_file_is_named_and_not_quoted(box):
    box.write("b.yaml", "a: 1\nkey: orchid: 8\n")
    with pytest.raises(Error) as caught:
        box.call("sdb.get", "sdb://file/a")
    assert "b.yaml:2" in caught.value.describe()
    assert "orchid" not in caught.value.describe()

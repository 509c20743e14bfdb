import os

import pytest

from natron.errors import Error


def test_cp_copies_a_folder_and_renders_a_template(box):
    box.tree("app/sites/a.conf", "a")
    box.tree("app/sites/deep/b.j2", "{{ word }}")
    copies = box.call("cp.get_dir", "salt://app/sites", box.path("etc"))
    assert copies == [box.path("etc/sites/a.conf"), box.path("etc/sites/deep/b.j2")]
    box.call("cp.get_template", "salt://app/sites/deep/b.j2", box.path("b"), word="hi")
    assert (box.read("etc/sites/a.conf"), box.read("b")) == ("a", "hi")
    cached = box.call("cp.cache_dir", "salt://app", exclude_pat=r"E@\.j2$")
    assert [os.path.basename(file) for file in cached] == ["a.conf"]


def test_cp_makes_folders_only_when_asked(box):
    box.tree("a", "a")
    assert box.call("cp.get_file", "salt://a", box.path("new/a")) is False
    assert box.snapshot() == {}
    assert box.call("cp.get_file", "salt://a", box.path("new") + "/", makedirs=True) == box.path("new/a")


def test_the_mine_lasts_between_runs(box):
    box.pillar("mine_functions: {word: {mine_function: test.echo, text: hi}, test.ping: []}")
    box.call("mine.update")
    me = box.options["id"]
    assert box.call("mine.get", "*", "word,test.ping") == {"word": {me: "hi"}, "test.ping": {me: True}}
    box.call("mine.delete", "word")
    assert box.call("mine.get", "*", "word") == box.call("mine.get", "*", "test.ping", exclude_minion=True) == {}


def test_config_merge_prefers_the_configuration(box):
    box.options["site"] = {"a": "config"}
    box.pillar("site: {a: pillar, b: pillar}")
    assert box.call("config.merge", "site") == {"a": "config", "b": "pillar"}


def test_random_text_keeps_to_its_classes(box):
    text = box.call("random.get_str", 200, lowercase=False, uppercase=False, punctuation=False)
    assert (len(text), text.isdecimal()) == (200, True)


def test_signatures_follow_rfc_4231(box):
    text, signature = "what do ya want for nothing?", "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
    assert box.call("hashutil.github_signature", text, "Jefe", f"sha256={signature}")
    assert not box.call("hashutil.github_signature", text, "other", f"sha256={signature}")


def test_an_external_source_on_demand_must_be_allowed(box):
    with pytest.raises(Error, match="may not be used on demand"):
        box.call("pillar.ext", {"cmd_yaml": "echo a: 1"})
    box.options["on_demand_ext_pillar"] = ["cmd_yaml"]
    assert box.call("pillar.ext", {"cmd_yaml": "echo a: 1"}) == {"a": 1}

"""What custom states call, requests, local events, master tops and `root_dir`."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from natron import config
from natron.config import review
from natron.errors import Error
from natron.util.cache import Cache

PAGE = """
    def managed(name):
        access = None, None, "600", None
        given = None, None, *access, __env__, {"word": __pillar__["password"]}, None
        sfn, checksum, _ = __salt__["file.get_managed"](name, "jinja", "salt://page", *given)
        return __salt__["file.manage_file"](name, sfn, None, "salt://page", checksum, *access, __env__, None)
"""


def test_manage_file_is_dry_in_a_dry_run_and_is_undone(box):
    box.tree("_states/page.py", PAGE)
    box.tree("page", "{{ word }}\n")
    box.pillar("password: gardenia")
    sls = f"{box.write('page', 'old')}: page.managed"
    for outcomes in (box.apply(sls, test=True), box.call("state.plan", "main")):
        assert [each["result"] for each in outcomes.values()] == [None], outcomes
    assert box.read("page") == "old"
    assert "gardenia" not in repr(box.apply(sls))
    assert box.read("page") == "gardenia\n"
    assert not list(box.folder.glob("home/cache/rendered/*"))
    assert all(each["result"] for each in box.call("history.undo", confirm=True).values())
    assert box.read("page") == "old"


def test_what_goes_wrong_is_returned(box):
    box.tree("bad", "{{ 1 + }}")
    rest = "None None None None None None"
    box.check(f"""
        file.get_managed $W/f None salt://absent {rest} base None None => ['', {{}}, ~ not found]
        file.get_managed $W/f jinja salt://bad {rest} base None None => ['', {{}}, '~ bad:1']
        file.check_managed $W/f salt://absent {rest} None None None base => [false, ~ not found]
        file.manage_file $W/no/f '' None None None None None None None base None contents=x => {{result: false, ...}}
        file.manage_file $W/f '' None salt://bad '{{hsum: {"a" * 64}}}' None None None None base None => {{result: false, ...}}
    """)  # noqa: E501


def test_manage_file_writes_contents_as_they_are(box, tmp_path):
    path = tmp_path / "verbatim"
    box.call("file.manage_file", str(path), "", *[None] * 7, "base", None, contents="a\r\nb\n")
    assert path.read_bytes() == b"a\r\nb\n"


def test_data_keeps_types_and_loses_no_update(box):
    value = {"0648": ["0648", "no", "1_0", "é\r\n", 1.5, None, b"\xff"], 7: {}}
    box.call("data.update", "all", value)
    assert box.call("data.get", "all") == value
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: box.call("data.update", number, number), range(8)))
    assert set(box.call("data.keys")) == {"all", *range(8)}
    (box.folder / "home/state/data.yaml").write_text("format: 2")
    box.check("data.update a 1 => ! later release")


def test_a_request_outlasts_a_dry_run_and_a_refusal(box):
    box.tree("main.sls", "a: test.succeed_with_changes")
    box.check("state.request main \n state.run_request test=True \n state.check_request other => ! no request")
    box.tree("main.sls", "a: [")
    box.check("state.run_request \n state.check_request default => {mods: main, ...}")


def test_a_soft_kill_spares_later_states_and_still_reacts(box):
    box.options["__jid__"] = "7"
    box.check("""
        state.pause 7 a duration=0.01
        state.soft_kill 7 c
        state.pause 8
        state.get_pauses 7 => {'7': {a: {duration: 0.01}, c: {kill: true}}}
        state.resume 8
    """)
    outcomes = box.apply("""
        a: test.succeed_with_changes
        b: {test.nop: [listen: [test: a]]}
        c: test.nop
        d: test.nop
    """)
    assert {key: each["result"] for key, each in outcomes.items()} == {
        "a": True,
        "b": True,
        "c": False,
        "listener_b": True,
    }
    assert box.call("state.get_pauses") == {}


def test_a_local_event_is_awaited(box):
    command = box.command("call", "--local", "state.event", "myco/*", "count=1")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as listener:
        for _ in range(1200):
            box.check("event.fire '{}' other \n event.send myco/up version=2")
            try:
                listener.wait(0.1)
                break
            except subprocess.TimeoutExpired:
                continue
        listener.kill()
        assert listener.stdout.readline() == 'myco/up\t{"version": 2}\n'


def test_master_tops_and_nodegroups(box):
    box.tree(
        "_tops/cmdb.py",
        "def top(**given):\n    return {'base': [__opts__['master_tops']['cmdb'], given['opts']['id'][:4]]}",
    )
    box.options.update(master_tops={"cmdb": "common"}, ext_pillar=[{"nodegroups": {"pillar_name": "groups"}}])
    box.options["nodegroups"] = {"web": "web*", "db": "db*", "all": "N@web or N@db"}
    box.check("state.show_top => {base: [common, web1]} \n pillar.get groups => [web, all]")
    box.options["master_tops"] = {"ext_nodes": "false"}
    box.check("state.apply => ['~ master_tops ext_nodes: false exited with 1']")


def test_a_fault_in_a_stack_has_its_file_and_leaves_other_templates_strict(box):
    box.options["ext_pillar"] = [{"stack": box.write("stack.cfg", "\ufeffa.yml\r\n\r\nb.yml\r\n")}]
    box.write("a.yml", "a: {__: remove, gone: 1}\r\nb: '{{ nothing }}'\r\n")
    assert box.call("pillar.items") == {"a": {}, "b": ""}
    assert "nothing" in box.refusal("a: {test.nop: [name: '{{ nothing }}']}")[0]
    box.write("b.yml", "a: {__: merge}")
    with pytest.raises(Error) as caught:
        box.call("pillar.items")
    assert "b.yml: error: ext_pillar stack: merge is not a way" in caught.value.describe()


def test_a_stack_whose_listing_is_absent_fails_the_pillar(box):
    box.options["ext_pillar"] = [{"stack": box.path("gone.cfg")}]
    with pytest.raises(Error, match=r"there is no file .*gone\.cfg"):
        box.call("pillar.items")


def test_root_dir_leaves_no_keys_behind(tmp_path, monkeypatch):
    def read():
        return config.read([str(tmp_path)], "minion", config.Options, Cache(None))

    monkeypatch.delenv("NATRON_HOME", raising=False)
    monkeypatch.setattr("natron.util.folders.is_root", lambda: False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "usual"))
    (tmp_path / "minion").write_text(f"root_dir: {tmp_path}/root\nlog_file: /var/log/minion")
    home = f"{tmp_path}/root/var/lib/natron"
    assert (read().natron_home, read().log_file) == (home, f"{tmp_path}/root/var/log/minion")
    (tmp_path / "usual/natron").mkdir(parents=True)
    assert read().natron_home is None
    assert [each.where.line for each in review.check(read())] == [1]
    Path(home).mkdir(parents=True)
    assert (read().natron_home, review.check(read())) == (home, [])

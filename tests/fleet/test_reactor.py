"""The event bus, the reactor and Thorium."""

import json
import shutil
import signal
import subprocess
import time
from functools import partial

import pytest
from rig import until

from natron.util.ipc import Client

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")


def past(master, tagmatch, since="1h"):
    done = master.natron("run", "state.event", tagmatch, f"since={since}", "follow=False")
    return [(tag, json.loads(data)) for tag, _, data in (line.partition("\t") for line in done.stdout.splitlines())]


def lines(path):
    return path.read_text().split() if path.exists() else []


def noting(rig, path, what="{{ data['data']['n'] }}"):
    rig.tree("note.sls", f"note: {{local.cmd.run: [tgt: m1, arg: ['echo {what} >> {path}']]}}")
    return ["salt://note.sls"]


def test_events_are_replayed_from_a_time_and_hold_no_secret(rig):
    master = rig.start("m1", presence_events=True, loop_interval=0.5).master
    master.natron("run", "event.send", "step/1")
    now = partial(time.strftime, "%Y-%m-%dT%H:%M:%S")
    sent = now()
    between = until(lambda: now() != sent and now())
    master.natron("run", "event.send", "step/2", "{a: 1}")
    assert [tag for tag, _ in past(master, "step/*")] == ["step/1", "step/2"]
    assert [data["a"] for _, data in past(master, r"step/\d", between)] == [1]

    rig.pillar("top.sls", "base: {'*': [db]}")
    rig.pillar("db.sls", "colour: heliotrope")
    assert master.json("run", "pillar.show_pillar", "m1") == {"colour": "heliotrope"}
    master.natron("exec", "m1", "test.ping", "password=correct-horse")
    assert not {word for word in ("heliotrope", "correct-horse") if word in str(past(master, "*"))}

    assert [(data["id"], data["act"]) for _, data in past(master, "salt/auth")] == [("m1", "accept")]
    until(lambda: past(master, "salt/presence/change"))
    rig.minions["m1"].stop()
    changes = until(lambda: len(found := past(master, "salt/presence/change")) == 2 and found)
    assert [(data["new"], data["lost"]) for _, data in changes] == [(["m1"], []), ([], ["m1"])]


def test_each_kind_of_reaction_and_each_kind_of_mistake(rig, tmp_path):
    rig.tree("accept.sls", "{% if data.act == 'pend' %}in: {wheel.key.accept: [match: {{ data.id }}]}{% endif %}")
    mixed = f"""
        unknown: {{nonsense.function: []}}
        untargeted: {{local.test.ping: []}}
        misspelt: {{local.test.ping: [tgt: m1, tgt_typ: glob]}}
        listed: [1, 2]
        include: [other]
        impatient: {{local.test.ping: [tgt: m1, timeout: soon]}}
        leaky: {{local.test.ping: [tgt: m1, tgt_type: {{{{ data.grains.token }}}}]}}
        single: {{caller.state.single: [args: [fun: file.touch, name: {tmp_path}/single]]}}
        lax: {{local.file.touch: [tgt: m1, arg: [{tmp_path}/lax], queue: true, require: [local: here]]}}
        here: {{caller.file.touch: [args: [name: {tmp_path}/caller]]}}
    """
    rig.tree("mixed.sls", mixed)
    rig.tree("unrendered.sls", "one: 1\n{{ data.absent.key }}")
    outside = tmp_path / "outside.sls"
    outside.write_bytes(b"\xef\xbb\xbftell:\r\n  runner.event.send:\r\n    - tag: told/{{ data.id }}\r\n")
    files = ["salt://unrendered.sls", "salt://gone.sls", "salt://mixed.sls", str(outside)]
    rig.add_master(
        auto_accept=False, reactor=[{"salt/auth": "salt://accept.sls"}, {"salt/minion/*/start": files}]
    ).start()
    rig.add_minion("m1", grains={"token": "heliotrope"}, start_event_grains=["token"]).start()
    until(
        lambda: all((tmp_path / name).exists() for name in ("caller", "single", "lax")) and past(rig.master, "told/m1")
    )
    for complaint in (
        "unrendered.sls:2: error",
        "there is no file salt://gone.sls",
        "mixed.sls:2: error: nonsense.function is no reaction",
        "mixed.sls:3: error: a local reaction needs tgt",
        "did you mean tgt_type?",
        "mixed.sls:5: error: listed is not a mapping",
        "mixed.sls:6: error: a reactor file cannot have include",
        "mixed.sls:7: error: timeout: 'soon' is not a number",
        "mixed.sls:8: error: ",
        "mixed.sls:10: warning: a local reaction has no queue",
        "mixed.sls:10: warning: a reaction has no require",
    ):
        until(lambda complaint=complaint: complaint in rig.master.log())
    assert "heliotrope" not in rig.master.log()


def test_each_event_is_handled_once_across_restarts(rig, tmp_path):
    rig.start("m1", reactor=[{"count": noting(rig, log := tmp_path / "log")}])
    master = Client(str(rig.master.state), "master")
    for batch in range(3):
        for number in range(batch * 10, batch * 10 + 10):
            master.ask("fire", tag="count", data={"data": {"n": number}})
        rig.master.stop()  # with most of them still to be handled
        rig.master.start()
        rig.await_up("m1")
    until(lambda: len(lines(log)) >= 30)
    rig.master.stop(signal.SIGKILL)
    rig.master.start()
    rig.await_up("m1")
    master.ask("fire", tag="count", data={"data": {"n": 30}})
    until(lambda: "30" in lines(log))
    assert sorted(map(int, lines(log))) == list(range(31))


def test_a_reaction_does_not_fetch_a_tree_that_has_just_been_fetched(rig, tmp_path):
    def commit(word):
        (tmp_path / "tell.sls").write_text(f"tell: {{runner.event.send: [tag: told/{word}]}}")
        for words in (["init"], ["add", "."], ["commit", "-m", word]):
            git = ["git", "-c", "user.name=n", "-c", "user.email=n@example.com", *words]
            subprocess.run(git, cwd=tmp_path, check=True, capture_output=True)

    def told(count):
        master.natron("run", "event.send", "go")
        return until(lambda: len(found := past(master, "told/*")) == count and found)[-1][0]

    commit("old")
    tree = {"gitfs_remotes": [f"file://{tmp_path}"], "gitfs_update_interval": 3600}
    master = rig.start("m1", reactor=[{"go": "salt://tell.sls"}], **tree).master
    assert told(1) == "told/old"
    commit("new")
    assert told(2) == "told/old"
    master.natron("run", "fileserver.update")
    assert told(3) == "told/new"


def test_a_return_that_only_looks_like_states_does_not_stop_the_reactor(rig, tmp_path):
    rig.tree("_modules/odd.py", "def run():\n    __context__['retcode'] = 1\n    return {'a_|-b_|-c_|-d': 1}")
    master = rig.start("m1", reactor=[{"count": noting(rig, log := tmp_path / "log")}]).master
    assert master.natron("exec", "m1", "odd.run").returncode == 1
    master.natron("exec", "m1", "event.send", "count", "n=1")
    assert until(lambda: lines(log)) == ["1"]


def test_one_of_two_masters_reacts_and_the_other_takes_over(rig, tmp_path):
    rules = [{"count": noting(rig, log := tmp_path / "log")}]
    first = rig.start("m1", reactor=rules).master
    second = rig.add_master("second", broker=[f"127.0.0.1:{rig.port}"], reactor=rules)
    second.state.mkdir(parents=True)
    shutil.copy(first.state / "secrets.json", second.state)
    second.start()
    second.await_ready()
    for number in range(4):
        second.natron("run", "event.send", "count", f"{{data: {{n: {number}}}}}")
        if number == 1:
            until(lambda: len(lines(log)) == 2)
            first.stop(signal.SIGKILL)  # which leaves its broker running
    until(lambda: len(lines(log)) >= 4)
    assert sorted(lines(log)) == ["0", "1", "2", "3"]


@pytest.mark.parametrize(
    ("tag", "reaction"),
    [
        ("salt/job/*/ret/*", "local.test.ping: [tgt: '*']"),
        ("echo", "local.event.send: [tgt: m1, arg: [echo]]"),
        ("echo", "runner.event.send: [tag: echo]"),
    ],
)
def test_a_loop_is_cut_off(rig, tag, reaction):
    rig.tree("loop.sls", f"again: {{{reaction}}}")
    master = rig.start("m1", "m2", reactor=[{tag: ["salt://loop.sls"]}], reactor_rate_limit=30).master
    master.natron("exec", "m1", "event.send", "echo")
    (_, cut), *_ = until(lambda: past(master, "salt/reactor/cut"))
    assert cut["file"] == "salt://loop.sls"
    assert ("too often" if "*" in tag else "its own events") in cut["reason"]

    def has_ended():
        before = len(past(master, tag))
        time.sleep(1.5)
        return len(past(master, tag)) == before

    until(has_ended)


def test_thorium_acts_at_a_threshold_and_remembers_across_a_restart(rig, tmp_path):
    rules = f"""
        failures:
          reg.list: [add: [id, code], match: app/failed, prune: 10]
          check.len_gte: [value: 3]
        senders:
          reg.set: [add: id, match: app/failed]
          check.contains: [value: m1]
        typical:
          reg.mean: [add: code, match: app/failed]
        high:
          calc.median: [name: failures, num: 3, ref: code, minimum: 500]
        {tmp_path}/saved: {{file.save: [colour: red]}}
        restart:
          local.cmd:
            - tgt: m1
            - func: cmd.run
            - arg: ['echo restarted >> {tmp_path}/log']
            - require: [check: failures, check: senders, calc: high]
        retire:
          wheel.cmd: [fun: key.delete, match: m2, require: [local: restart]]
        tell:
          runner.cmd: [func: event.send, kwargs: {{tag: restarted}}, require: [local: restart]]
        start-over:
          reg.clear: [name: failures, require: [local: restart]]
    """
    rig.tree("thorium/rules.sls", rules)
    roots = {"base": [str(rig.tree("thorium/top.sls", "base: {'*': [rules]}").parent)]}
    master = rig.start("m1", "m2", engines=[{"thorium": {}}], thorium_roots=roots, thorium_interval=0.05).master

    def saved():
        return json.loads((tmp_path / "saved").read_text()) if (tmp_path / "saved").exists() else {}

    for code in (500, 502):
        master.natron("exec", "m1", "event.send", "app/failed", f"code={code}")
    until(lambda: saved().get("typical", {}).get("val") == 501)
    master.stop()
    master.start()
    rig.await_up("m1")
    assert lines(tmp_path / "log") == []
    master.natron("exec", "m1", "event.send", "app/failed", "code=504")
    until(lambda: lines(tmp_path / "log") and master.json("key")["minions"] == ["m1"])
    until(lambda: saved()["failures"]["val"] == [])
    assert (lines(tmp_path / "log"), saved()["senders"]["val"]) == (["restarted"], ["m1"])
    until(lambda: past(master, "restarted"))
    assert "Thorium failed" not in master.log()
    assert 1 <= master.log().count("file.save has no argument colour") <= 4  # for each start and worker


def test_an_option_that_is_no_number_stops_the_start(rig):
    done = rig.add_master(reactor_rate_limit="many").natron("master")
    assert (done.returncode, "reactor_rate_limit: 'many' is not a number" in done.stderr) == (1, True)

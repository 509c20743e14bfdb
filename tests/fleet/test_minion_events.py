"""The events that minions raise. Tags and payloads are those of Salt 3008.4."""

import pytest
from listener import listening
from rig import until

from natron.errors import Error
from natron.util.ipc import Client

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")


@pytest.fixture(scope="module")
def heard(fleet):
    with listening(fleet, fleet.minions["web1"]) as heard:
        yield heard


def test_the_functions(fleet, heard):
    fleet.master.json(
        "exec", "web1", "event.send", "a/b", "{x: 1}", "y=2", "preload={p: 1, id: db1}", "with_grains=[id]"
    )
    fleet.minions["web1"].json("call", "event.fire_master", "text", "salt/deploy/done")
    event = heard.first("a/b")
    job = {"__pub_jid": event["jid"], "__pub_fun": "event.send"}
    assert event["data"] == {"x": 1, "y": 2, "grains": {"id": "web1"}, **job}
    assert [event[key] for key in ("id", "tag", "cmd", "p")] == ["web1", "a/b", "_minion_event", 1]
    assert heard.first("salt/deploy/done")["data"] == "text"


def test_states_fire_events_without_secrets_and_a_dry_run_fires_none(fleet, heard):
    fleet.pillar("top.sls", "base: {web2: [web]}")
    fleet.pillar("web.sls", "password: swordfish")
    source = """
        use {{ pillar.password }}: {test.succeed_with_changes: [fire_event: true]}
        named: {test.nop: [fire_event: x/y]}
        told/it: {event.wait: [data: {a: 1}, watch: [test: "use *"]]}
        """
    fleet.tree("loud.sls", source)
    fleet.master.json("exec", "web2", "state.apply", "loud", "test=True")
    fleet.master.json("exec", "web2", "state.apply", "loud", "state_events=True")
    progress = heard.first("salt/job/*/prog/web2/2")
    assert (progress["data"]["len"], progress["data"]["ret"]["name"]) == (3, "told/it")
    assert [event["tag"] for event in heard.of("salt/state_result/*")] == [
        f"salt/state_result/{progress['jid']}/web2/{name}" for name in ("use <hidden>", "x/y")
    ]
    assert [event["data"] for event in heard.of("told/it")] == [{"a": 1}]
    assert "swordfish" not in str(heard.of("salt/state_result/*"))


def test_a_minion_says_that_it_has_started_once_its_grains_are_known(fleet, heard):
    fleet.add_minion("new", start_event_grains=["role", "absent"], grains={"role": "db"}).start()
    event = heard.first("salt/minion/new/start")
    assert (event["id"], event["grains"]) == ("new", {"role": "db"})
    assert event["data"].startswith("Minion new started at ")
    assert fleet.master.json("exec", "-G", "role:db", "test.ping") == {"new": True}
    until(lambda: "new" in [event["id"] for event in heard.of("minion_start")])


def test_a_resend_makes_no_second_event(fleet, heard):
    daemon = Client(str(fleet.minions["web1"].state), "minion")
    for _ in range(3):
        assert daemon.ask("event", tag="again", request="a" * 32)
    heard.catch_up(fleet.minions["web1"])
    assert len(heard.of("again")) == 1


@pytest.mark.parametrize(
    ("tag", "size", "refusal"),
    [
        ("salt/auth", 0, "the master's"),
        ("salt/minion/db1/start", 0, "another minion's"),
        ("salt/beacon/web10/load/", 0, "another minion's"),
        (f"salt/job/{1:020}/ret/web1", 0, "the master's"),
        (f"salt/state_result/{1:020}/db1/web1/x", 0, "another minion's"),
        ("two\nlines", 0, "malformed"),
        ("large", 2 << 20, "past the limit"),
    ],
)
def test_an_event_that_is_not_the_minions_to_fire_is_refused(fleet, tag, size, refusal):
    with pytest.raises(Error, match=refusal):
        Client(str(fleet.minions["web1"].state), "minion").ask("event", tag=tag, data="x" * size)

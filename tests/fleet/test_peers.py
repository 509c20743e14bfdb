"""Minions that call each other, and the master's runners."""

import pytest
from rig import Rig

from natron.errors import Error
from natron.util.ipc import Client

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")
PEER = {"web1": [r"test\.(ping|sleep)", r"publish\..*", {"ca": [r"who\..*", {"test.echo": {"args": ["hi"]}}]}]}


@pytest.fixture(scope="module")
def fleet():
    with Rig() as rig:
        rig.tree("_modules/who.py", "def asks(*args, **kwargs):\n    return [args, kwargs]")
        rig.tree("_runners/mint.py", "def coin(word):\n    return f'{word} for {__user__}'")
        yield rig.start("web1", "web10", "ca", peer=PEER, peer_run={"web1": [r"manage\.up", r"mint\..*"]})


def call(fleet, *words):
    return fleet.minions["web1"].json("call", *words)["local"]


def test_an_allowed_call_says_truly_who_asks(fleet):
    assert call(fleet, "publish.publish", "*", "test.ping", "timeout=60") == {"ca": True, "web1": True, "web10": True}
    answer = call(fleet, "publish.full_data", "ca", "who.asks", "arg=a,1,b=2,__pub_id=web10", "timeout=60")["ca"]
    assert (answer["ret"], answer["retcode"]) == ([["a", 1], {"b": 2, "__pub_id": "web1"}], 0)
    assert fleet.master.json("run", "jobs.list_job", answer["jid"])["User"] == "minion:web1"


@pytest.mark.parametrize(
    ("asker", "kind", "fields", "refusal"),
    [
        ("web10", "publish", {"target": "ca", "function": "test.ping"}, "not allowed"),
        ("web1", "publish", {"target": "ca", "function": "test.ping,cmd.run"}, "not allowed"),
        ("web1", "publish", {"target": "*", "function": "who.asks"}, "not allowed"),
        ("web1", "publish", {"target": "ca", "function": "test.echo", "positionals": ["high"]}, "not allowed"),
        ("web1", "publish", {"target": "ca", "function": "publish.publish"}, "may not have another"),
        ("web1", "publish", {"target": "a:b", "kind": "pillar", "function": "test.ping"}, "by their pillar"),
        ("web1", "peer_run", {"function": "manage.down"}, "not allowed"),
        ("ca", "peer_run", {"function": "manage.up"}, "not allowed"),
    ],
)
def test_all_else_is_refused(fleet, asker, kind, fields, refusal):
    with pytest.raises(Error, match=refusal):
        Client(str(fleet.minions[asker].state), "minion").ask(kind, **fields)


def test_a_request_that_is_sent_again_starts_one_job(fleet):
    daemon, fields = Client(str(fleet.minions["web1"].state), "minion"), {"target": "ca", "function": "test.ping"}
    first, again = (daemon.ask("publish", request="a" * 32, **fields) for _ in range(2))
    assert first == again
    assert first["hosts"]["ca"]["return"] is True


def test_a_slow_target_is_named(fleet):
    done = fleet.minions["web1"].natron("call", "publish.publish", "ca", "test.sleep", "5", "timeout=0.2")
    assert "ca did not answer test.sleep" in done.stderr


def test_runners(fleet):
    assert call(fleet, "publish.runner", "manage.up") == ["ca", "web1", "web10"]
    assert call(fleet, "publish.runner", "mint.coin", "gold") == "gold for minion:web1"

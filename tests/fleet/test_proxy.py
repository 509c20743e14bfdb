"""One proxy in front of small servers that stand for devices."""

import json
import socketserver
import threading
from collections import Counter, defaultdict

import pytest
from rig import Daemon, Rig, until

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")
DRIVER = """
    import json, socket
    __proxyenabled__ = ["switch"]
    LINE = {}

    def init(opts):
        LINE["file"] = socket.create_connection(("127.0.0.1", opts["proxy"]["port"])).makefile("rw")
        if not ask("login", opts["id"]):
            raise OSError("refused the password " + opts["proxy"]["password"])

    def ask(*words):
        print(json.dumps(words), file=LINE["file"], flush=True)
        return json.loads(LINE["file"].readline())

    def ping(): return ask("ping")
    def alive(opts): return ask("ping")
    def grains(): return {"model": "switch of " + __opts__["id"]}
    def shutdown(opts): ask("logout")
    """
MODULE = """
    import salt.utils.platform
    def __virtual__(): return salt.utils.platform.is_proxy()
    def names(*new): return __proxy__["switch.ask"]("vlans", *new)
    """
STATE = """
    def present(name):
        absent = name not in __salt__["vlan.names"]()
        changes = {"vlans": __salt__["vlan.names"](name)} if absent else {}
        return {"name": name, "result": True, "comment": "", "changes": changes}
    """


class Switches(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Session)
        self.seen, self.vlans, self.locked, self.thawed = Counter(), defaultdict(list), {"locked"}, threading.Event()
        self.dropping = set()


class Session(socketserver.StreamRequestHandler):
    def handle(self):
        switches, name = self.server, None
        for verb, *words in map(json.loads, self.rfile):
            name = name or words[0]
            switches.seen[name, verb] += 1
            if name == "frozen":
                switches.thawed.wait()
            if name in switches.dropping:
                switches.dropping.remove(name)
                return
            switches.vlans[name] += words * (verb == "vlans")
            answer = switches.vlans[name] if verb == "vlans" else name not in switches.locked
            self.wfile.write(f"{json.dumps(answer)}\n".encode())


@pytest.fixture(scope="module")
def site():
    with Switches() as switches, Rig() as rig:
        threading.Thread(target=switches.serve_forever, daemon=True).start()
        rig.tree("_proxy/switch.py", DRIVER)
        rig.tree("_modules/vlan.py", MODULE)
        rig.tree("_states/vlan.py", STATE)
        rig.tree("_grains/asked.py", "__proxyenabled__ = ['*']\ndef up(proxy): return {'up': proxy['switch.ping']()}")
        rig.tree("_grains/machine.py", "def rack(): return {'rack': 7}")
        rig.pillar("top.sls", "base: {control: [control], 'not L@control,unknown': [device]}")
        settings = {"proxytype": "switch", "port": switches.server_address[1], "password": "swordfish"}
        rig.pillar("device.sls", json.dumps({"proxy": settings}))
        rig.pillar("control.sls", "proxy: {proxytype: deltaproxy, ids: [sw1, sw2, locked, frozen, unknown, ../odd]}")
        rig.start()
        options = {"id": "control", "master": f"127.0.0.1:{rig.port}", "proxy_keep_alive_interval": 0.01}
        rig.daemons.append(proxy := Daemon("proxy", rig.folder / "proxy", options).start())
        rig.await_up("control", "sw1", "sw2", "locked", "unknown")
        until(lambda: sum(grains.get("up") is True for grains in rig.master.json("run", "cache.grains").values()) == 2)
        until(lambda: switches.seen["frozen", "login"])
        yield rig, switches, proxy
        switches.thawed.set()
        switches.shutdown()
        print(proxy.log())


def test_devices_have_their_own_grains_and_one_connection_each(site):
    rig, switches, proxy = site
    grains = rig.master.json("exec", "sw1", "grains.items")["sw1"]
    assert [grains.get(key) for key in ("model", "os", "rack", "ipv4")] == ["switch of sw1", "proxy", None, None]
    rig.tree("vlans.sls", "of {{ grains.id }}: vlan.present")
    assert rig.master.natron("exec", "sw*", "state.apply", "vlans").returncode == 0
    rig.master.json("exec", "sw*", "saltutil.refresh_pillar")
    assert rig.master.json("exec", "sw*", "vlan.names") == {"sw1": ["of sw1"], "sw2": ["of sw2"]}
    assert (switches.seen["sw1", "login"], switches.seen["sw2", "login"]) == (1, 1)
    assert rig.master.json("exec", "sw1", "cmd.run", "echo $PPID") == {"sw1": str(proxy.process.pid)}


def test_what_would_change_the_proxys_machine_is_withheld(site):
    rig, _, _ = site
    for words in (["service.status", "ssh"], ["state.single", "user.absent", "no-such"]):
        done = rig.master.natron("exec", "sw1", *words)
        assert (done.returncode, "would act on the proxy's machine" in done.stdout) == (1, True)


def test_a_broken_device_fails_alone_and_comes_back(site):
    rig, switches, proxy = site
    pings = rig.master.json("exec", "-L", "control,sw1,locked,unknown", "test.ping")
    assert (pings["control"], pings["sw1"]) == (True, True)
    assert "refused the password <hidden>" in pings["locked"]
    assert "needs `proxy`" in pings["unknown"]
    assert "cannot be a minion's ID" in proxy.log()
    assert "swordfish" not in proxy.log()
    assert (switches.seen["frozen", "login"], rig.master.json("exec", "frozen", "test.true")) == (1, {"frozen": True})
    switches.locked.clear()
    switches.dropping.add("sw2")
    until(lambda: rig.master.json("run", "cache.grains")["locked"].get("model") and switches.seen["sw2", "login"] == 2)
    assert rig.master.json("exec", "-L", "sw2,locked", "test.ping") == {"sw2": True, "locked": True}


def test_a_device_has_a_schedule_and_beacons(site):
    rig, switches, _ = site
    rig.tree("_beacons/poll.py", "def beacon(config): __proxy__['switch.ask']('polled')")
    rig.master.json("exec", "sw1", "schedule.add", "j", "function=vlan.names", "job_args=[timed]", "hours=1")
    rig.master.json("exec", "sw1", "beacons.add", "poll", "[]")
    until(lambda: "timed" in switches.vlans["sw1"] and switches.seen["sw1", "polled"])


def test_devices_follow_the_ids_and_are_shut_down(site):
    rig, switches, proxy = site
    for ids in (["sw2", "sw3"], ["sw1", "sw2", "sw3"]):
        rig.pillar("control.sls", json.dumps({"proxy": {"proxytype": "deltaproxy", "ids": ids}}))
        rig.master.json("exec", "control", "saltutil.refresh_pillar")
        until(lambda ids=ids: rig.master.json("run", "manage.up") == ["control", *ids])
        until(lambda: switches.seen["sw1", "logout"] == 1)
    assert rig.master.json("exec", "sw[13]", "test.ping") == {"sw1": True, "sw3": True}
    switches.thawed.set()
    assert proxy.stop() == 0
    assert (switches.seen["sw1", "logout"], switches.seen["sw3", "logout"]) == (2, 1)

"""Take a real Salt fleet through check, enrol, compare, switch and back.

It takes some minutes, so it is no part of the suite. With Salt's commands in the folder PROGRAMS:

    SALT=PROGRAMS scripts/test tests/fleet/move_a_salt_fleet.py
"""

import os

import pytest
from rig import NATRON, until
from salt_fleet import SaltFleet, tarball, write

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")

SECRET = "tulip-orchid-9"
HOSTS = ("lb", "web1", "web2")
BEACONS = {"load": [{"averages": {"1m": [0, 999]}}], "memusage": [{"percent": "100%"}]}
# Each job notes which tool has run it, and when.
NOTE = """
import time

def note(what):
    with open("/mnt/ledger", "a") as ledger:
        ledger.write(f"{what} {'natron' if 'move.switch' in __salt__ else 'salt'} {time.time()}\\n")
    return True
"""
PILLAR = f"""
password: {SECRET}
mine_functions:
  address: [mine_function: grains.get, address]
  private: [mine_function: test.echo, for-lb, allow_tgt: lb]
schedule:
  tick: {{function: ledger.note, args: [tick], seconds: 8}}
  daily: {{function: ledger.note, args: [daily], days: 1, run_on_start: true}}
"""
STATES = """
/mnt/password:
  file.managed:
    - contents: {{ pillar.password }}
echo {{ pillar.password }}:
  cmd.run:
    - creates: /mnt
    - require:
      - file: /mnt/password
{% if grains.id == 'lb' %}
/mnt/backends:
  file.managed:
    - contents: {{ salt['mine.get']('role:web', 'address', 'grain').values() | sort | join(' ') }}
{% endif %}
"""


@pytest.fixture
def fleet():
    fleet = SaltFleet(os.environ["SALT"])
    reactor = [{"salt/minion/*/start": ["/srv/started.sls"]}]
    write("/etc/salt/master", {"auto_accept": True, "worker_threads": 3, "reactor": reactor})
    write("/etc/natron/master", {"auto_accept": False, "publish_port": 4507})
    write("/srv/started.sls", "note: {local.ledger.note: [tgt: {{ data.id }}, arg: [reaction]]}")
    write("/srv/salt/_modules/ledger.py", NOTE)
    write("/srv/salt/top.sls", "base: {'*': [site]}")
    write("/srv/salt/site.sls", STATES)
    write("/srv/pillar/top.sls", "base: {'*': [site]}")
    write("/srv/pillar/site.sls", PILLAR)
    fleet.start("salt-master", "salt-master")
    for name in HOSTS:
        grains = {"role": name.rstrip("12"), "address": f"{name}.old"}
        write(fleet.file(name, "/etc/salt/grains"), grains)
        fleet.add_minion(name, module_dirs=["/srv/salt/_modules"], beacons=BEACONS if name == "web1" else {})
    fleet.start("natron-master", *NATRON, "master")
    yield fleet
    print(fleet.tails())


def test_a_fleet_moves_and_comes_back_with_no_job_run_twice(fleet, tmp_path):
    def ledger(name, what):
        path = fleet.file(name, "/mnt/ledger")
        entries = map(str.split, path.read_text().splitlines() if path.exists() else ())
        return [(tool, float(when)) for job, tool, when in entries if job == what]

    def tools(name, what):
        return [tool for tool, _ in ledger(name, what)]

    def move(*words, status=0):
        done = fleet.natron("move", "--timeout=120", *words)
        assert done.returncode == status
        assert SECRET not in done.stdout + done.stderr
        return done.stdout

    def addresses(ask):
        return sorted(ask("lb", "mine.get", "role:web", "address", "grain")["lb"].values())

    until(lambda: all(tools(name, "reaction") and tools(name, "daily") for name in HOSTS), 300)
    until(lambda: addresses(fleet.salt) == ["web1.old", "web2.old"])
    fleet.await_masters()

    write("/srv/salt/top.sls", "base: {'*': [site], 'web*': [odd]}")
    write("/srv/salt/odd.sls", "odd: boto_vpc.present")
    assert "2 hosts: web1, web2\n  /srv/salt/odd.sls:1: " in move("check", status=1)
    write("/srv/salt/top.sls", "base: {'*': [site]}")

    assert "Enrolled: 3 of 3 hosts" in move("enrol", "*", "--package", tarball(tmp_path))
    assert sorted(os.listdir("/srv/salt")) == ["_modules", "odd.sls", "site.sls", "top.sls"]

    write("/srv/pillar/site.sls", PILLAR + "tool: {{ 'move.switch' in salt }}")
    write("/srv/salt/site.sls", STATES + "{% if pillar.tool and grains.role == 'web' %}more: test.nop{% endif %}")
    differences = move("compare", "*", status=1)
    assert differences.split("\n\n")[:-1] == [
        "3 hosts: lb, web1, web2\n  pillar tool: another value",
        "2 hosts: web1, web2\n  state test.nop more: only under natron",
    ]

    # Neither tool runs states while the other does.
    gate = fleet.file("web2", "/mnt/gate")
    held = ("state.single", "cmd.run", "name='touch /mnt/gate; while [ -e /mnt/gate ]; do sleep 0.1; done'")
    fleet.run("salt", "--async", "web2", *held)
    until(gate.exists)
    assert "Salt has a state run in progress" in str(fleet.exec("web2", "state.apply"))
    assert "Salt's minion is still running" in move("switch", "web2", "--wait=1", status=1)
    gate.unlink()
    fleet.natron("exec", "--async", "web2", *held, "queue=True")
    until(gate.exists)
    assert "state.apply (natron)" in str(fleet.salt("web2", "state.apply"))
    gate.unlink()

    # What only Salt's running minion knows is handed over.
    added = ("function=ledger.note", "job_args=[added]", "days=1", "run_on_start=True", "persist=False")
    fleet.salt("web1", "schedule.add", "added", *added)
    fleet.salt("web1", "beacons.delete", "load")
    fleet.salt("web1", "mine.send", "sent", "mine_function=test.echo", "by-salt")
    until(lambda: tools("web1", "added"))
    assert not any("natron" in fleet.file(name, "/mnt/ledger").read_text() for name in HOSTS)
    assert "Switched: 1 of 1 host" in move("switch", "web1")
    until(lambda: "natron" in tools("web1", "tick"))
    assert "added" in fleet.exec("web1", "schedule.list", "return_yaml=False")["web1"]
    assert list(fleet.exec("web1", "beacons.list", "return_yaml=False")["web1"]) == ["memusage"]

    # Salt's load balancer follows a backend that has moved.
    fleet.exec("web1", "grains.setval", "address", "web1.new")
    fleet.exec("web1", "mine.update")
    until(lambda: addresses(fleet.salt) == ["web1.new", "web2.old"])
    assert fleet.salt("lb", "mine.get", "*", "sent") == {"lb": {"web1": "by-salt"}}
    assert fleet.salt("web2", "mine.get", "*", "private") == {"web2": {}}

    # And a load balancer that has moved follows one that has not.
    assert "Switched: 2 of 2 hosts" in move("switch", "-L", "lb,web1")
    assert addresses(fleet.exec) == ["web1.new", "web2.old"]
    fleet.salt("web2", "mine.send", "address", "mine_function=test.echo", "web2.new")
    until(lambda: addresses(fleet.exec) == ["web1.new", "web2.new"])
    assert fleet.exec("lb", "mine.get", "web2", "private") == {"lb": {"web2": "for-lb"}}
    assert fleet.exec("web1", "mine.get", "web2", "private") == {"web1": {}}

    for name in HOSTS:
        assert tools(name, "reaction") == tools(name, "daily") == ["salt"]
    assert tools("web1", "added") == ["salt"]

    fleet.exec("web1", "schedule.add", "later", "function=test.ping", "days=1")
    assert "Back with Salt: 3 of 3 hosts" in move("back", "*")
    assert {"added", "later"} <= fleet.salt("web1", "schedule.list", "return_yaml=False")["web1"].keys()
    assert len(addresses(fleet.salt)) == 2
    until(lambda: all(tools(name, "tick")[-3:] == ["salt"] * 3 for name in HOSTS))

    # The job went from one tool to the other and back, and never ran under both.
    for name in HOSTS:
        ticks = ledger(name, "tick")
        turns = [later for earlier, later in zip([("", 0), *ticks], ticks) if earlier[0] != later[0]]
        assert [tool for tool, _ in turns] == (["salt"] if name == "web2" else ["salt", "natron", "salt"])
        assert "natron" not in tools(name, "reaction") + tools(name, "daily")

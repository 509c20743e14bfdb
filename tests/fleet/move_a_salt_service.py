"""Move a Salt minion that systemd runs, on its own master. It is run like `move_a_salt_fleet.py`, and
PACKAGE names a .deb or a tarball of `packaging/linux/build`.
"""

import os
import subprocess
from pathlib import Path

import pytest
from rig import NATRON, until
from salt_fleet import SaltFleet, write

pytestmark = pytest.mark.bed("booted", "--with", "nats-server", "systemd")

UNITS = Path("/usr/lib/systemd/system")


def systemctl(*words):
    return subprocess.run(["systemctl", *words], capture_output=True, text=True).stdout.split()


def test_the_services_change_places():
    fleet = SaltFleet(os.environ["SALT"])
    write("/etc/salt/master", {"auto_accept": True, "worker_threads": 3})
    write("/etc/salt/minion", {"master": "127.0.0.1", "id": "web1", "acceptance_wait_time": 2})
    write("/etc/natron/master", {"auto_accept": False, "publish_port": 4507})
    unit = f"[Service]\nKillMode=process\nExecStart={fleet.programs}/salt-minion\n[Install]\nWantedBy=multi-user.target"
    write(UNITS / "salt-minion.service", unit)
    fleet.start("salt-master", "salt-master")
    fleet.start("natron-master", *NATRON, "master")
    systemctl("enable", "--now", "salt-minion")
    until(lambda: Path("/etc/salt/pki/master/minions/web1").exists(), 600)
    until(lambda: fleet.salt("web1", "test.ping") == {"web1": True}, 600)
    fleet.await_masters()

    def move(*words):
        assert fleet.natron("move", "--timeout=60", *words).returncode == 0, fleet.tails()
        return [systemctl(question, "salt-minion", "natron-minion") for question in ("is-enabled", "is-active")]

    both = [["enabled", "enabled"], ["active", "active"]]
    assert move("enrol", "web1", "--package", os.environ["PACKAGE"]) == both
    assert move("switch", "web1") == [["masked", "enabled"], ["inactive", "active"]]
    assert move("back", "web1") == both

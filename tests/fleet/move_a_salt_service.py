"""A host's part of a move where the minions are services, with a stand-in for Salt's. Name this file to run it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from rig import NATRON, until
from salt_fleet import write

pytestmark = pytest.mark.bed("booted", "sysvinit")

COMMANDS = {
    "salt-minion": "/bin/sh -- -c 'while sleep 1; do :; done' salt-minion",
    "natron-minion": f"{sys.executable} -- -m natron minion",
}
SCRIPT = """#!/bin/sh
### BEGIN INIT INFO
# Provides: {name}
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
own="--pidfile /run/{name}.pid"
case $1 in
start) start-stop-daemon --start -b --make-pidfile $own --startas {command} ;;
stop) start-stop-daemon --stop --oknodo --remove-pidfile --retry TERM/20/KILL/5 $own ;;
restart) $0 stop; $0 start ;;
status) start-stop-daemon --status $own ;;
esac
"""


def natron(*words, **launch):
    done = subprocess.run([*NATRON, *words], capture_output=True, text=True, **launch)
    assert done.returncode == 0, done.stdout + done.stderr


def in_service():
    """Return the names of those that are enabled, and of those that run."""
    enabled = [name for name in COMMANDS if any(Path("/etc/rc2.d").glob(f"S*{name}"))]
    return enabled, [name for name in COMMANDS if not subprocess.call([f"/etc/init.d/{name}", "status"])]


def test_the_services_change_places():
    write("/etc/salt/minion", {"master": "127.0.0.1"})
    for name, command in COMMANDS.items():
        write(f"/etc/init.d/{name}", SCRIPT.format(name=name, command=command))
        os.chmod(f"/etc/init.d/{name}", 0o755)
    natron("call", "--local", "state.single", "service.running", "salt-minion", "enable=True")
    settings = {"id": "web1", "master": "127.0.0.1", "master_finger": "00", "salt_config_dir": "/etc/salt"}
    natron("move", "join", input=json.dumps(settings))
    until(Path("/var/lib/natron/minion/socket").exists)
    assert in_service() == ([*COMMANDS], [*COMMANDS])
    natron("call", "--local", "move.switch")
    assert in_service() == (["natron-minion"], ["natron-minion"])
    natron("call", "--local", "move.back")
    assert in_service() == ([*COMMANDS], [*COMMANDS])

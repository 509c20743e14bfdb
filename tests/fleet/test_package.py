"""The .deb on a machine with no Python, and `natron upgrade`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from rig import Rig, until

from natron import __version__

pytestmark = pytest.mark.bed("packaged")

# The bed has no init system. The minion and its jobs see no Python but their own.
SERVICE = f"""#!/bin/sh
own="--pidfile /run/natron-minion.pid"
case $1 in
start) start-stop-daemon --start -b --no-close --make-pidfile $own --startas /usr/bin/unshare -- --mount sh -c '
    for folder in {sys.base_prefix}/lib/python3* /usr/lib/python3*; do mount -t tmpfs none $folder; done
    exec /usr/bin/natron minion' >>/var/log/natron-minion 2>&1 ;;
stop) start-stop-daemon --stop --oknodo --remove-pidfile --retry TERM/20/KILL/5 $own ;;
restart) $0 stop; $0 start ;;
status) start-stop-daemon --status $own ;;
esac
"""


def run(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def fleet():
    run("dpkg", "-i", *Path(os.environ["PACKAGES"]).glob("*.deb"))
    with Rig() as rig:
        rig.start("venv")
        Path("/etc/natron").mkdir(exist_ok=True)
        Path("/etc/natron/minion").write_text(json.dumps({"id": "packaged", "master": f"127.0.0.1:{rig.port}"}))
        (script := Path("/etc/init.d/natron-minion")).write_text(SERVICE)
        script.chmod(0o755)
        run(script, "start")
        rig.await_up("packaged")
        yield rig
        run(script, "stop")


def tarball(folder, version, *, minion=None):
    """Pack the installed agent as another version, or one whose interpreter is the script `minion`."""
    agent = folder / f"natron-{version}"
    if minion is None:
        run("cp", "-a", "/usr/lib/natron", agent)
    else:
        agent.mkdir()
        run("cp", "-a", "/usr/lib/natron/bin", agent)
        (python := agent / "runtime/bin/python3").parent.mkdir(parents=True)
        python.write_text(f'#!/bin/sh\n[ "$4" = --version ] || {minion}\n')
        python.chmod(0o755)
    (agent / "version").write_text(version)
    run("tar", "-C", folder, "-I", "gzip -1", "-cf", path := f"{agent}-linux-{os.uname().machine}.tar.gz", agent.name)
    return path


def version(fleet):
    return json.loads(fleet.master.natron("exec", "--out=json", "--static", "packaged", "agent.version").stdout)


def test_the_deb_runs_a_minion_with_no_python_on_the_machine(fleet):
    fleet.tree("probe.sls", "/etc/probe: {file.managed: [contents: '{{ grains.pythonexecutable }}']}")
    assert fleet.master.natron("exec", "packaged", "state.apply", "probe").returncode == 0
    assert Path("/etc/probe").read_text() == f"/opt/natron/{__version__}/runtime/bin/python3\n"
    assert fleet.master.natron("exec", "packaged", "cmd.run", f"{sys.executable} -c pass").returncode != 0
    trusted = run(
        "/opt/natron/current/runtime/bin/python3", "-Ic", "import ssl; print(ssl.get_default_verify_paths()[3])"
    )
    assert os.path.realpath(trusted.strip()) == "/etc/ssl/certs/ca-certificates.crt"


@pytest.mark.parametrize("minion", ["exit 1", "exec sleep 600"], ids=["crashes", "hangs"])
def test_a_host_that_does_not_come_back_returns_to_its_version_and_stops_the_waves(fleet, tmp_path, minion):
    done = fleet.master.natron("upgrade", "*", "--wait=3", tarball(tmp_path, "9.0", minion=minion))
    assert done.returncode == 1
    assert f"9.0 did not answer the master within 3 seconds; the host is on {__version__}" in done.stdout
    assert done.stdout.endswith("1 failed, 1 not tried\n")
    until(lambda: version(fleet) == {"packaged": __version__})
    assert os.readlink("/opt/natron/current") == __version__


def test_a_host_that_comes_back_keeps_the_new_version(fleet, tmp_path):
    done = fleet.master.natron("upgrade", "*", new := tarball(tmp_path, "9.1"))
    assert "packaged: 9.1\n" in done.stdout
    assert "venv: error: this minion does not run from natron's Linux package" in done.stdout
    assert version(fleet) == {"packaged": "9.1"}
    assert sorted(os.listdir("/opt/natron")) == [__version__, "9.1", "current"]
    assert not os.path.lexists("/run/natron-trial")
    assert fleet.master.json("exec", "packaged", "agent.confirm", "9.0") == {"packaged": False}
    again = fleet.master.natron("upgrade", "packaged", new)
    assert (again.returncode, again.stdout) == (0, "1 current already\n")
    assert "agent.upgrade" in str(fleet.master.json("run", "jobs.list_jobs"))


def test_only_tarballs_of_one_version_are_taken(fleet, tmp_path):
    assert "is not a tarball of natron" in fleet.master.natron("upgrade", "*", "natron_1_amd64.deb").stderr
    tarballs = [tarball(tmp_path, each, minion="true") for each in ("1", "2")]
    assert "several versions: 1, 2" in fleet.master.natron("upgrade", "*", *tarballs).stderr

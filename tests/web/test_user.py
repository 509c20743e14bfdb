"""`user:` in the master's configuration, with real accounts and PAM."""

import os
import pwd
import signal
import sys
from pathlib import Path

import pytest
from exchanges import PASSWORD, add_user, credentials, runner
from rig import Daemon, Rig, until
from served import Api

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")
RULES = {"admin": ["@runner"]}


def read(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except OSError:
        return ""


def helper_of(daemon):
    children = (pid for pid in os.listdir("/proc") if f"\nPPid:\t{daemon.process.pid}\n" in read(pid, "status"))
    (helper,) = (int(pid) for pid in children if "natron.fleet.access.pam" in read(pid, "cmdline"))
    return helper


def test_the_daemons_give_up_root_and_still_check_passwords():
    add_user("admin")
    with Rig() as rig:
        for path in (rig.folder / "file_roots", Path(sys.base_prefix), Path(sys.prefix), Path(__file__)):
            for folder in path.resolve().parents:
                folder.chmod(folder.stat().st_mode | 0o005)
        master = rig.add_master(user="nobody", external_auth={"pam": RULES})
        api = Api(rig, RULES)
        Daemon.start(api)  # before the master has a home
        until(lambda: "serving at" in api.log())
        master.start()
        until(lambda: api.send("GET", "/healthz").status == 200)
        nobody = pwd.getpwnam("nobody").pw_uid
        for daemon in (master, api):
            assert "\nUid:" + f"\t{nobody}" * 4 in read(daemon.process.pid, "status")

        assert api.run(runner("manage.up")) == []
        assert api.send("GET", "/dashboard", user="admin").status == 200
        assert api.send("POST", "/login", credentials("admin", "wrong")).status == 401
        done = master.natron("run", "-a", "pam", "--username=admin", f"--password={PASSWORD}", "manage.up")
        assert done.returncode == 0, done.stderr

        service = Path("/etc/pam.d/login")
        usual = service.read_text()
        service.write_text("auth required pam_exec.so /bin/sh -c [kill -KILL $PPID]\n")  # as if a module had crashed
        assert api.send("POST", "/login", credentials("admin")).status == 503
        assert "ERROR PAM gave no answer" in api.log()
        service.write_text(usual)
        assert api.send("POST", "/login", credentials("admin")).status == 200

        os.kill(helper_of(api), signal.SIGKILL)
        until(lambda: api.send("GET", "/healthz").status == 503)
        assert "ERROR the helper that asks PAM has ended with the status -9" in api.log()
        assert api.send("POST", "/login", credentials("admin")).status == 503
        helper = helper_of(master)
        master.stop()
        until(lambda: not read(helper, "cmdline"))

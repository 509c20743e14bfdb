"""Salt's safety controls, on a real fleet."""

import os
import pwd
import subprocess
import sys
from pathlib import Path

import pytest
from rig import until

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")


def test_a_minion_in_blackout_runs_no_job(rig):
    rig.pillar("top.sls", "base: {'*': [hold]}")
    rig.pillar("hold.sls", "")
    rig.tree("mark.sls", f"{rig.folder}/marked: file.managed")
    rig.start("web1")

    def status(*call):
        return rig.master.natron("exec", "web1", *call).returncode

    rig.pillar("hold.sls", "minion_blackout: true\nminion_blackout_whitelist: [test.echo]")
    assert status("state.apply", "mark") == 1
    assert status("saltutil.refresh_pillar") == 0
    assert (status("file.touch", f"{rig.folder}/marked"), status("test.echo", "x")) == (1, 0)
    rig.minions["web1"].stop()
    rig.minions["web1"].start()
    rig.await_up("web1")
    assert "blackout" in rig.master.json("exec", "web1", "test.ping")["web1"]
    assert not (rig.folder / "marked").exists()
    rig.pillar("hold.sls", "")
    assert (status("saltutil.refresh_pillar"), status("state.apply", "mark")) == (0, 0)
    assert status("grains.setval", "minion_blackout", "True") == 0
    assert status("test.ping") == 1


def test_the_masters_configuration_gives_the_commands_defaults(rig):
    log = rig.folder / "master.log"
    rig.start("a", "b", batch_safe_limit=2, batch_safe_size=1, cli_summary=True, show_jid=True, log_file=str(log))
    done = rig.master.natron("exec", "*", "cmd.run", f"mkdir {rig.folder}/l && sleep 0.5 && rmdir {rig.folder}/l")
    assert done.returncode == 0, done.stdout
    assert done.stdout.startswith("jid: ")
    assert "# of minions returned: 2" in done.stdout
    assert log.read_text().split("\n")[0] in rig.master.log()


def test_only_so_many_jobs_run_at_once(rig):
    rig.start()
    rig.add_minion("web1", process_count_max=1).start()
    rig.await_up("web1")
    argv = rig.master.command("exec", "web1", "cmd.run", f"mkdir {rig.folder}/l && sleep 1 && rmdir {rig.folder}/l")
    assert [each.wait() for each in [subprocess.Popen(argv) for _ in range(3)]] == [0, 0, 0]


def test_a_master_becomes_its_user_and_keeps_its_fleet(rig):
    for path in (rig.folder / "file_roots", Path(sys.base_prefix), Path(sys.prefix), Path(__file__)):
        for folder in path.resolve().parents:
            folder.chmod(folder.stat().st_mode | 0o005)
    rig.pillar("top.sls", "base: {'*': [site]}")
    rig.pillar("site.sls", """who: {{ salt["cmd.run"]("id -un") }}""")
    rig.start("web1")
    for user in ("nobody", "root"):
        rig.master.stop()
        rig.master.configure(user=user, auto_accept=False)
        rig.master.state = rig.master.folder / "home/master/state/master"
        rig.master.start()
        until((rig.master.state / "socket").exists)
        rig.await_up("web1")
        assert rig.master.json("exec", "web1", "pillar.get", "who") == {"web1": user}
        assert {os.stat(f"/proc/{pid}").st_uid for pid in [rig.broker_pid()]} == {pwd.getpwnam(user).pw_uid}

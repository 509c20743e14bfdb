import json
import shutil
import subprocess

import pytest
from rig import until

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")


def listed(rig, state):
    return rig.master.json("key")[state]


def pings(rig, minion_id):
    return rig.master.natron("exec", minion_id, "test.ping").returncode == 0


def test_a_key_from_pending_to_deleted(rig):
    master = rig.start(auto_accept=False).master
    with subprocess.Popen(
        master.command("run", "state.event", "salt/key", "count=5", "since=1h"), stdout=subprocess.PIPE
    ) as events:
        minion = rig.add_minion("web1", mine_functions={"test.ping": []}).start()
        until(lambda: listed(rig, "minions_pre") == ["web1"])
        assert master.natron("exec", "web1", "test.ping").returncode == 2
        assert master.json("key", "-f", "web*") == {
            "minions_pre": {"web1": minion.natron("minion", "--finger").stdout.strip()}
        }

        assert master.natron("key", "-a", "web*", input="n\n").returncode == 1
        assert "Key for minion web1 accepted." in master.natron("key", "-a", "web*", input="\n").stdout
        rig.await_up("web1")
        until(lambda: master.json("run", "cache.mine") == {"web1": {"test.ping": True}})

        assert master.natron("key", "-yr", "web1").returncode == 1
        master.natron("key", "-yr", "web1", "--include-accepted", "--preserve-minions=True")
        until(lambda: "has rejected this minion's key" in minion.log())
        assert "Authorization Violation" in minion.log()
        minion.stop()
        master.natron("key", "-yA", "--include-rejected")
        assert master.json("run", "cache.mine") == {"web1": {"test.ping": True}}
        minion.start()
        until(lambda: pings(rig, "web1"))
        minion.stop()

        master.natron("key", "-yd", "web1")
        acts = [json.loads(line.split(b"\t")[1])["act"] for line in events.communicate(timeout=30)[0].splitlines()]
    assert acts == ["pend", "accept", "reject", "accept", "delete"]
    master.natron("key", "--preseed", "web1", str(minion.state / "minion.pub"))
    assert (master.json("run", "cache.grains"), master.json("run", "cache.mine")) == ({"web1": {}}, {"web1": {}})


def test_another_key_under_a_known_id_is_denied_until_it_is_accepted(rig):
    rig.start("web1")
    impostor = rig.add_minion("web1", "impostor", grains={"which": "second"}).start()
    until(lambda: listed(rig, "minions_denied") == ["web1"])
    assert rig.master.json("exec", "web1", "grains.get", "which") == {"web1": ""}
    rig.master.natron("key", "-ya", "web1", "--include-denied")
    impostor.stop()
    impostor.start()
    until(lambda: rig.master.json("exec", "web1", "grains.get", "which") == {"web1": "second"})


def test_autosign_autoreject_and_preseeding(rig):
    (rig.folder / "sign").write_text("\ufeff# trusted\r\nweb*\r\n\r\ndb[0-9]+\r\n")
    (rig.folder / "reject").write_text("web9\n")
    rig.start(auto_accept=False, autosign_file=str(rig.folder / "sign"), autoreject_file=str(rig.folder / "reject"))
    seeded = rig.add_minion("seeded")
    rig.master.natron("key", "--gen-keys", "minion", "--gen-keys-dir", str(seeded.state))
    rig.master.natron("key", "--preseed", "seeded", str(seeded.state / "minion.pub"))
    seeded.start()
    for name in ("web1", "db22", "web9", "other"):
        rig.add_minion(name).start()
    expected = {
        "minions": ["db22", "seeded", "web1"],
        "minions_denied": [],
        "minions_pre": ["other"],
        "minions_rejected": ["web9"],
    }
    until(lambda: rig.master.json("key") == expected)
    rig.await_up("seeded")


def test_open_mode_takes_any_key_and_says_so(rig):
    rig.start("web1", auto_accept=False, open_mode=True)
    assert "CRITICAL open_mode is on" in rig.master.log()


def test_master_finger_and_rotation(rig):
    rig.start("trusting", nodegroups={"careful": "L@pinned,late"})
    finger = rig.master.json("key", "-F")["local"]["master.pub"]
    rig.add_minion("pinned", master_finger=finger).start()
    misled = rig.add_minion("misled", master_finger="00" + finger[2:-2] + "00").start()
    rig.await_up("pinned")
    until(lambda: "does not match master_finger" in misled.log())

    assert finger not in rig.master.natron("key", "-y", "--rotate-master-key").stdout
    rig.add_minion("late", master_finger=finger).start()
    until(
        lambda: (
            pings(rig, "trusting")
            and rig.master.json("exec", "-N", "careful", "test.ping") == {"late": True, "pinned": True}
        )
    )
    assert listed(rig, "minions") == ["late", "pinned", "trusting"]


def test_a_minion_revokes_its_own_key(rig):
    rig.start("web1")
    rig.master.stop()
    rig.master.configure(auto_accept=False)
    rig.master.start()
    rig.await_up("web1")
    assert rig.master.json("exec", "web1", "saltutil.revoke_auth") == {"web1": True}
    until(lambda: listed(rig, "minions_pre") == ["web1"])


def test_a_backup_brings_a_lost_master_back_and_a_new_one_is_refused(rig):
    master = rig.start("web1").master
    master.natron("exec", "web1", "test.echo", "x" * 100_000)
    jobs = master.json("run", "jobs.last_run")
    master.natron("master", "--backup", str(backup := rig.folder / "backup"))
    assert backup.stat().st_mode & 0o077 == 0
    assert (master.stop(), rig.broker_pid()) == (0, None)

    shutil.rmtree(master.state)
    master.start()
    until(lambda: "if the master was replaced on purpose" in rig.minions["web1"].log())
    master.stop()

    shutil.rmtree(master.state)
    (rig.folder / "half").write_bytes(backup.read_bytes()[:-50])
    assert "damaged or incomplete" in master.natron("master", "--restore", str(rig.folder / "half")).stderr
    master.natron("master", "--restore", str(backup))
    master.configure(auto_accept=False)
    master.start()
    rig.await_up("web1")
    assert master.json("run", "jobs.last_run") == jobs


def test_history_has_a_retention_limit(rig):
    rig.start("web1", keep_jobs_seconds=2)
    rig.master.natron("exec", "web1", "test.ping")
    assert "kept for only" in rig.master.natron("exec", "--queue-offline=1h", "web1", "test.ping").stderr
    until(lambda: rig.master.json("run", "jobs.list_jobs") == {})


def test_a_master_says_why_it_cannot_start(rig):
    rig.start()
    assert "already running" in rig.master.natron("master").stderr
    assert "address already in use" in rig.add_master("second").natron("master").stderr
    assert "apt install nats-server" in rig.add_master("third", nats_server="absent").natron("master").stderr
    assert "no master is running" in rig.add_master("fourth").natron("key").stderr

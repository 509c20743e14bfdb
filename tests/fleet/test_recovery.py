"""A master's clock, its disk and its power fail, and nobody has to step in."""

import asyncio
import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress

import pytest
from rig import contents_below, until

from natron.fleet.bus import Down

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")
MIB = 1 << 20
RANDOM_TEXT = "head -c {} /dev/urandom | base64 -w0"


def answers(rig):
    return rig.master.natron("exec", "m1", "test.ping").returncode == 0


def stored_bytes(rig):
    return sum(map(len, contents_below(rig.master.state / "broker/store", "*.blk").values()))


def test_jobs_run_at_once_after_a_step_of_the_masters_clock(rig, tmp_path):
    (skew := tmp_path / "skew").write_text("0")
    clock = f"import time\ntime.time = lambda real=time.time: real() + float(open('{skew}').read() or 0)"
    rig.tree("app.sls", "fine: test.nop")
    rig.add_master().preload(clock).start()
    minion = rig.add_minion("m1").start()
    rig.await_up("m1")
    for seconds in (-30, -7200, 7200, 0):
        skew.write_text(str(seconds))
        assert rig.master.natron("exec", "m1", "state.apply", "app").returncode == 0
        skew.write_text(str(seconds + 600))
        assert minion.natron("call", "state.apply", "app").returncode == 0

    work = f"touch {tmp_path}/begun; until test -e {tmp_path}/go; do sleep 0.1; done"
    with subprocess.Popen(rig.master.command("exec", "-b1", "m1", "cmd.run", work), stdout=subprocess.PIPE) as run:
        until((tmp_path / "begun").exists)
        skew.write_text("9000")
        (tmp_path / "go").touch()
        run.communicate(timeout=60)
    assert run.returncode == 0


@contextmanager
def small_disk(rig, size):
    (home := rig.add_master().folder / "home").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size},mode=700", "small", home], check=True)
    try:
        rig.master.start()
        rig.add_minion("m1").start()
        rig.await_up("m1")
        yield home
    finally:
        rig.master.stop()
        subprocess.run(["umount", "-l", home], check=True)


def fill(path):
    with suppress(OSError), open(path, "wb", buffering=0) as out:
        while out.write(bytes(4096)):
            pass


def test_a_full_disk_is_named_and_jobs_run_again_once_it_is_freed(rig):
    with small_disk(rig, "40m") as home:
        jid = rig.master.natron("exec", "--async", "m1", "test.echo", "before").stdout.split()[-1]
        until(lambda: rig.master.json("run", "jobs.lookup_jid", jid))
        fill(home / "fill")
        done = rig.master.natron("exec", "m1", "test.ping")
        assert (done.returncode, "the master's disk is full" in done.stderr) == (1, True)
        assert f"the disk of {home}" in rig.master.log()
        (home / "fill").unlink()
        assert answers(rig)
        assert rig.master.json("run", "jobs.lookup_jid", jid) == {"m1": "before"}


def test_a_broker_that_has_met_the_full_disk_is_restarted(rig):
    """The disk fills between the master's look at it and the broker's write."""

    async def write_past_the_master():
        link = await rig.connect("store")
        with suppress(Down):
            await link.request("transit1.lost", bytes(500_000), seconds=0.5)

    with small_disk(rig, "40m") as home:
        fill(home / "fill")
        assert not answers(rig)
        asyncio.run(write_past_the_master())
        (home / "fill").unlink()
        until(lambda: answers(rig))
        assert rig.master.json("key", "-L")["minions"] == ["m1"]


def test_a_restart_on_a_disk_that_is_mostly_full_refuses_nothing(rig):
    with small_disk(rig, "60m") as home:
        for _ in range(3):
            assert rig.master.natron("exec", "m1", "cmd.shell", RANDOM_TEXT.format(4 * MIB)).returncode == 0
        rig.master.stop()
        room = os.statvfs(home)
        (home / "fill").write_bytes(bytes(room.f_bavail * room.f_frsize - 10 * MIB))
        rig.master.start()
        rig.await_up("m1")
        assert answers(rig)


def test_the_history_keeps_within_its_bytes_by_dropping_the_oldest(rig):
    rig.start("m1", keep_jobs_bytes=2 * MIB)
    for _ in range(12):
        assert rig.master.natron("exec", "m1", "cmd.shell", RANDOM_TEXT.format(150_000)).returncode == 0
    kept = rig.master.json("run", "jobs.list_jobs")
    assert 2 <= len(kept) <= 5
    assert rig.master.json("run", "jobs.exit_success", max(kept)) == {"m1": True}


def test_a_large_return_is_stored_once_however_often_it_is_sent(rig):
    rig.start()
    impatient = "from natron.fleet.minion import jobs\njobs.RESEND_S = 0.05, 0.05"
    minion = rig.add_minion("m1").preload(impatient).start()
    rig.await_up("m1")
    assert len(rig.master.json("exec", "m1", "cmd.shell", RANDOM_TEXT.format(15 * MIB))["m1"]) == 20 * MIB
    until(lambda: not any((minion.state / "journal1/begun").iterdir()))
    until(lambda: stored_bytes(rig) < 38 * MIB, 20)  # two of the broker's blocks may be mostly empty


def test_a_key_is_on_the_disk_when_the_command_returns(rig, tmp_path):
    spy = f"""
        import os
        def fsync(descriptor, real=os.fsync):
            with open("{tmp_path}/synced", "a") as log:
                print(os.readlink(f"/proc/self/fd/{{descriptor}}"), os.fstat(descriptor).st_size, file=log)
            real(descriptor)
        os.fsync = fsync
    """
    rig.add_master().preload(spy).start()
    rig.add_minion("m1").start()
    rig.await_up("m1")
    rig.minions["m1"].stop()
    assert rig.master.natron("key", "-y", "-d", "m1").returncode == 0
    rig.master.stop(signal.SIGKILL)
    if '"sync_interval": "always"' not in (rig.master.state / "broker/nats-server.conf").read_text():
        blocks = [*rig.master.state.glob("broker/store/**/records1/msgs/*.blk")]
        blocks += rig.master.state.glob("broker/store/**/history1/msgs/*.blk")
        assert len(blocks) == 2
        assert {f"{path} {path.stat().st_size}" for path in blocks} <= set(
            (tmp_path / "synced").read_text().split("\n")
        )


@pytest.mark.parametrize(("version", "syncs"), [("2.9.10", False), ("2.11.4", True)])
def test_a_clusters_nodes_sync_and_listen_where_others_reach_them(rig, tmp_path, version, syncs):
    (program := tmp_path / "nats-server").write_text(f"#!/bin/sh\necho nats-server: v{version}")
    program.chmod(0o755)
    master = rig.add_master(broker=["one.example:4505", "two.example:4505", "192.0.2.3:4505"], nats_server=str(program))
    done = master.natron("master", "--write-cluster", str(tmp_path))
    assert ("cannot sync" not in done.stderr) == syncs
    for node, address in (("one.example", "0.0.0.0"), ("192.0.2.3", "192.0.2.3")):
        settings = json.loads("{" + (tmp_path / f"{node}:4505/nats-server.conf").read_text() + "}")
        assert (settings["listen"], settings["cluster"]["listen"]) == (f"{address}:4505", f"{address}:4507")
        assert ("sync_interval" in settings["jetstream"]) == syncs

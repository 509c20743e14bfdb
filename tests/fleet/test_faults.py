import os
import random
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from rig import until, written

from natron.fleet import client
from natron.util.ipc import Client, Gone

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")
JOBS = 1000


def resident_bytes(daemon):
    with open(f"/proc/{daemon.process.pid}/statm") as figures:
        return int(figures.read().split()[1]) * 4096


def run_job(master, minion_id, path, label):
    """Return the job's ID and verdict. The job leaves a line in a file each time that it runs."""
    while True:
        with suppress(Gone):  # then it was never delivered
            jid = master.ask("submit", minions=[minion_id], calls=[["site.mark", [str(path), label], {}]])
            break
        time.sleep(0.1)
    *_, verdict = client.events(master, jid, [minion_id], timeout=20)
    return jid, verdict


def with_marking_module(rig):
    source = """\
        import time

        def mark(path, label):
            with open(path, "a") as log:
                log.write(label + "\\n")
            time.sleep(0.02)
            return label
        """
    rig.tree("_modules/site.py", source)


def test_no_return_is_lost_and_no_job_runs_twice_while_everything_is_killed(rig, tmp_path):
    with_marking_module(rig)
    names = ["m1", "m2", "m3"]
    rig.start(*names, reconnect_grace=5)
    master, kills, finished = Client(str(rig.master.state), "master"), Counter(), threading.Event()

    def havoc():
        choose = random.Random(11)
        while not finished.wait(choose.uniform(0.5, 2)):
            victim = choose.choice(["master", "broker", *names])
            kills[victim if victim not in names else "minion"] += 1
            if victim == "broker":
                with suppress(TypeError, ProcessLookupError):
                    os.kill(rig.broker_pid() or None, signal.SIGKILL)
            else:
                daemon = rig.minions.get(victim, rig.master)
                daemon.stop(signal.SIGKILL)
                daemon.start()

    (killer := threading.Thread(target=havoc)).start()
    try:
        with ThreadPoolExecutor(6) as pool:
            jobs = list(pool.map(lambda n: run_job(master, names[n % 3], tmp_path / "log", f"job{n}"), range(JOBS)))
    finally:
        finished.set()
        killer.join()

    rig.await_up(*names)
    until(lambda: not any(any((rig.minions[name].state / "journal1/begun").iterdir()) for name in names))
    runs = Counter((tmp_path / "log").read_text().split())
    assert set(kills) == {"master", "broker", "minion"}
    assert set(runs.values()) == {1}
    assert len(runs) > JOBS / 2
    for number, (jid, verdict) in enumerate(jobs):
        stored = master.ask("run", function="jobs.lookup_jid", positionals=[jid], keywords={})["return"]
        label = f"job{number}"
        assert (list(stored.values()) == [label]) == (label in runs), (label, verdict, stored)
        assert (verdict.get("return") == label) == (label in runs), (label, verdict, stored)


def test_the_masters_memory_stays_flat(rig):
    rig.start("m1", "m2")
    master = Client(str(rig.master.state), "master")

    def jobs(count):
        for _ in range(count):
            jid = master.ask("submit", minions=["m1", "m2"], calls=[["test.echo", ["x" * 20_000], {}]])
            assert len(list(client.events(master, jid, ["m1", "m2"]))) == 2

    jobs(300)  # until its cache of recent jobs is full
    before = resident_bytes(rig.master)
    jobs(JOBS - 300)
    assert resident_bytes(rig.master) < before + (3 << 20)  # keeping each job alone would take 14 MB


def test_a_job_whose_machine_went_down_is_reported_as_cut_short(rig, tmp_path):
    rig.start("m1")
    minion = rig.minions["m1"]
    command = rig.master.command("exec", "m1", "cmd.run", f"echo $PPID >>{tmp_path}/pid; exec sleep 600")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        pid = until(lambda: written(tmp_path / "pid"))
        until(lambda: minion.json("call", "--local", "saltutil.is_running", "cmd.run")["local"])
        minion.stop(signal.SIGKILL)
        os.kill(int(pid), signal.SIGKILL)
        minion.start()
        assert "cut short" in run.communicate(timeout=60)[0]
    assert (run.returncode, (tmp_path / "pid").read_text()) == (1, pid)


def test_a_job_that_has_begun_is_not_called_undelivered_by_a_later_master(rig, tmp_path):
    rig.start("m1", reconnect_grace=0)
    minion = rig.minions["m1"]
    work = f"touch {tmp_path}/begun; until test -e {tmp_path}/go; do sleep 0.1; done; echo finished"
    with subprocess.Popen(rig.master.command("exec", "m1", "cmd.run", work), stdout=subprocess.PIPE, text=True) as run:
        until((tmp_path / "begun").exists)
        for daemon in (rig.master, minion):
            daemon.stop(signal.SIGKILL)
        rig.master.start()
        until(lambda: "Not connected" in rig.master.natron("exec", "m1", "test.ping").stdout)
        (tmp_path / "go").touch()
        minion.start()
        assert "finished" in run.communicate(timeout=60)[0]


def test_a_killed_master_finds_its_broker_again_and_no_minion_notices(rig):
    rig.start("m1")
    broker = rig.broker_pid()
    rig.master.stop(signal.SIGKILL)
    rig.master.start()
    rig.await_up("m1")
    assert rig.broker_pid() == broker
    assert "lost" not in rig.minions["m1"].log()


def test_two_masters_on_three_nodes_carry_on_when_one_of_each_dies(rig, tmp_path):
    with_marking_module(rig)
    nodes = [f"127.0.0.{number}:{rig.port}" for number in (1, 2, 3)]
    first, second = (rig.add_master(name, broker=nodes, reconnect_grace=30) for name in ("first", "second"))
    assert first.natron("master", "--write-cluster", str(rig.folder / "cluster")).returncode == 0
    second.state.mkdir(parents=True)
    shutil.copy(first.state / "secrets.json", second.state)
    brokers = [
        subprocess.Popen(
            [shutil.which("nats-server"), "-c", "nats-server.conf", "--log", "log"], cwd=rig.folder / "cluster" / node
        )
        for node in nodes
    ]
    try:
        for daemon in (first, second, *(rig.add_minion(name, master=nodes) for name in ("m1", "m2", "m3"))):
            daemon.start()
        rig.await_up("m1", "m2", "m3")
        survivor = Client(str(second.state), "master")
        second.await_ready()
        work = f"echo x >>{tmp_path}/begun; until test -e {tmp_path}/go; do sleep 0.1; done; echo done"
        jid = first.natron("exec", "--async", "*", "cmd.run", work).stdout.split()[-1]
        until(lambda: written(tmp_path / "begun") == "x\n" * 3 and jid in second.json("run", "jobs.active"))

        # The node that has most recently become a stream's leader, so that the store itself fails over.
        logs = [(rig.folder / "cluster" / node / "log").read_text() for node in nodes]
        leader = max(
            range(3), key=lambda index: logs[index].count("new stream leader") + 9 * ("> history1'" in logs[index])
        )
        first.stop(signal.SIGKILL)
        brokers[leader].kill()
        (tmp_path / "go").touch()
        verdicts = [run_job(survivor, f"m{1 + n % 3}", tmp_path / "log", f"job{n}")[1] for n in range(30)]
        assert [verdict.get("return") for verdict in verdicts] == [f"job{n}" for n in range(30)]
        assert (tmp_path / "log").read_text().split() == [f"job{n}" for n in range(30)]
        until(lambda: second.json("run", "jobs.lookup_jid", jid) == {"m1": "done", "m2": "done", "m3": "done"})
    finally:
        for broker in brokers:
            broker.kill()
            broker.wait()

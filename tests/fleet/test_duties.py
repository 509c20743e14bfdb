"""What minions and masters do without being asked."""

import json
import shutil
import signal
import time

import pytest
from listener import listening
from rig import until

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def appending(path, word="ran", **timing):
    return {"function": "cmd.run", "args": [f"echo {word} >>{path}"], **timing}


def jobs_of(rig, function):
    return {jid: job for jid, job in rig.master.json("run", "jobs.list_jobs").items() if job["Function"] == function}


def test_startup_states_and_the_mines_timer(fleet, tmp_path):
    fleet.tree("first.sls", f"echo ran >>{tmp_path}/log: cmd.run")
    (tmp_path / "fact").write_text("old")
    mine = {"mine_functions": {"cmd.run": [f"cat {tmp_path}/fact"]}, "mine_interval": 0.02}
    minion = fleet.add_minion("starter", startup_states="sls", sls_list=["first"], **mine).start()
    (jid,) = until(lambda: jobs_of(fleet, "state.sls"))
    assert list(until(lambda: fleet.master.json("run", "jobs.lookup_jid", jid))) == ["starter"]
    for fact in ("old", "new"):
        (tmp_path / "fact").write_text(fact)
        until(lambda fact=fact: fleet.master.json("run", "cache.mine").get("starter") == {"cmd.run": fact})
    minion.stop()
    assert (lines(tmp_path / "log"), jobs_of(fleet, "mine.update")) == (["ran"], {})


def test_a_job_of_the_pillar_returns_to_the_master_and_to_returners(fleet, tmp_path):
    fleet.tree(
        "_returners/file.py", "import json\ndef returner(job): json.dump(job, open(job['ret_kwargs']['to'], 'w'))"
    )
    job = {"function": "test.echo", "args": ["swordfish"], "hours": 1, "metadata": {"team": "a"}}
    job |= {"returner": "file", "return_kwargs": {"to": f"{tmp_path}/out"}}
    fleet.pillar("top.sls", "base: {web1: [web]}")
    schedule = {"echo": job, "faulty": {"function": "test.ping", "seconds": "swordfish"}}
    fleet.pillar("web.sls", json.dumps({"password": "swordfish", "schedule": schedule}))
    fleet.master.json("exec", "web1", "saltutil.refresh_pillar")
    ((jid, stored),) = until(lambda: jobs_of(fleet, "test.echo")).items()
    assert (stored["Arguments"], stored["Metadata"]) == (["<hidden>"], {"team": "a"})
    assert "seconds: '<hidden>' is not a number" in fleet.minions["web1"].log()
    assert until(lambda: fleet.master.json("run", "jobs.lookup_jid", jid)) == {"web1": "swordfish"}
    assert json.loads((tmp_path / "out").read_text())["schedule"] == "echo"

    due = fleet.master.json("exec", "web1", "schedule.show_next_fire_time", "echo", "time_fmt=%s")["web1"]
    assert 3400 < int(due["next_fire_time"]) - time.time() <= 3600
    fleet.master.json("exec", "web1", "saltutil.refresh_pillar")
    assert fleet.master.json("exec", "web1", "schedule.run_job", "echo")["web1"]["result"]
    until(lambda: len(jobs_of(fleet, "test.echo")) == 2)


def test_maxrunning_holds_across_a_restart(fleet, tmp_path):
    minion, log = fleet.minions["web2"], tmp_path / "log"
    command = f"echo began >>{log}; until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    minion.json("call", "schedule.add", "slow", "function=cmd.run", f"job_args=['{command}']", "seconds=0.3")
    until(lambda: lines(log))
    minion.stop(signal.SIGKILL)
    minion.start()
    until(lambda: "maxrunning" in minion.natron("call", "--local", "schedule.run_job", "slow").stdout)
    assert lines(log) == ["began"]
    (tmp_path / "go").touch()
    until(lambda: len(lines(log)) > 2)
    minion.json("call", "--local", "schedule.delete", "slow")
    until(lambda: not minion.json("call", "saltutil.is_running", "cmd.run")["local"])
    count = len(lines(log))
    ticking = appending(tmp_path / "ticks", seconds=0.3)
    minion.json("call", "--local", "schedule.add", "ticks", *(f"{key}={json.dumps(it)}" for key, it in ticking.items()))
    until(lambda: len(lines(tmp_path / "ticks")) > 2)
    minion.json("call", "--local", "schedule.delete", "ticks")
    assert len(lines(log)) == count


def test_beacons_reach_the_master_and_their_process_is_there_only_for_them(fleet, tmp_path):
    minion = fleet.minions["db1"]

    def workers():
        with open(f"/proc/{minion.process.pid}/task/{minion.process.pid}/children") as children:
            return children.read().split()

    until(lambda: not workers())
    with listening(fleet, minion) as heard:
        fleet.tree("_beacons/own.py", "def beacon(config): return [{'id': 'web1', 'os': __grains__['id']}]")
        watch = {"inotify": {"beacon.present": [{"files": {str(tmp_path): {}}}]}, "own": {"beacon.present": []}}
        fleet.tree("watch.sls", json.dumps(watch))
        assert fleet.master.natron("exec", "db1", "state.apply", "watch").returncode == 0
        assert [heard.first("salt/beacon/db1/own/")[key] for key in ("id", "os")] == ["db1", "db1"]
        (tmp_path / "new").touch()
        event = heard.first(f"salt/beacon/db1/inotify/{tmp_path}")
    assert (event["path"], event["change"]) == (f"{tmp_path}/new", "IN_CREATE")
    minion.json("call", "beacons.disable")
    until(lambda: not workers())


def test_the_schedule_goes_on_without_the_master_and_each_return_arrives_once(rig, tmp_path):
    rig.tree("_modules/site.py", f"def mark(): print('ran', file=open('{tmp_path}/log', 'a'), flush=True)")
    rig.start()
    minion = rig.add_minion("m1", schedule={"mark": {"function": "site.mark", "seconds": 0.5}}).start()
    until(lambda: jobs_of(rig, "site.mark"))
    rig.master.stop()
    count = len(lines(tmp_path / "log"))
    until(lambda: len(lines(tmp_path / "log")) > count + 3)
    minion.json("call", "--local", "schedule.disable")
    rig.master.start()
    rig.await_up("m1")
    until(lambda: not any((minion.state / "journal1/begun").iterdir()))
    assert len(jobs_of(rig, "site.mark")) == len(lines(tmp_path / "log"))


@pytest.mark.parametrize("kind", ["highstate", "top"])
def test_a_minion_without_a_master(rig, tmp_path, kind):
    rig.tree("top.sls" if kind == "highstate" else "other.sls", "base: {'*': [first]}")
    startup, pillar = {"startup_states": kind, "top_file": "other.sls"}, {"base": [str(rig.folder / "pillar_roots")]}
    rig.tree("first.sls", json.dumps({"tick": {"schedule.present": [appending(tmp_path / "log", cron="* * * * * *")]}}))
    roots = {"base": [str(rig.folder / "file_roots")]}
    minion = rig.add_minion("alone", master_type="disable", file_roots=roots, pillar_roots=pillar, **startup).start()
    until(lambda: len(lines(tmp_path / "log")) > 1)
    assert minion.json("call", "schedule.job_status", "tick")["local"]["_last_run"]
    assert minion.log() == ""


def test_a_pillar_that_refreshes_itself_ends_also_with_a_minion_on_the_masters_machine(rig, tmp_path):
    rig.pillar("top.sls", "base: {'*': [own]}")
    rig.pillar(
        "own.sls",
        "{% do salt['saltutil.sync_all']() %}" + json.dumps({"schedule": {"j": appending(tmp_path / "log", hours=1)}}),
    )
    rig.start()
    rig.add_minion("m1", natron_home=rig.master.options["natron_home"]).start()
    assert until(lambda: lines(tmp_path / "log")) == ["ran"]


def test_two_masters_share_a_schedule_of_runners(rig, tmp_path):
    source = f"""
        import time
        def note(name, pause=0):
            print(time.time(), file=open("{tmp_path}/" + name, "a"), flush=True)
            time.sleep(pause)
        """
    rig.tree("_runners/site.py", source)
    schedule = {
        "daily": {"function": "site.note", "args": ["daily"], "days": 1, "metadata": {"team": "a"}},
        "slow": {"function": "site.note", "args": ["slow"], "kwargs": {"pause": 3}, "seconds": 1},
        "ticks": {"function": "manage.up", "cron": "* * * * * */2", "maxrunning": 9},
        "absent": {"function": "manage.upp", "hours": 1, "return_job": False},
    }
    rig.start("m1", schedule=schedule)
    second = rig.add_master("second", broker=f"127.0.0.1:{rig.port}", schedule=schedule)
    second.state.mkdir(parents=True)
    shutil.copy(rig.master.state / "secrets.json", second.state)
    second.start()
    until(lambda: "ready" in second.log())
    with listening(rig, rig.minions["m1"]) as heard:

        def ticks():
            return [event["jid"] for event in heard.of("salt/run/*/new") if event.get("schedule") == "ticks"]

        began, before = time.time(), len(ticks())
        until(lambda: len(ticks()) > before + 5 and len(lines(tmp_path / "slow")) > 2)
        assert len(ticks()) - before <= (time.time() - began) / 2 + 3  # two masters would make twice as many
    starts = [float(line) for line in lines(tmp_path / "slow")]
    assert all(later - earlier >= 3 for earlier, later in zip(starts, starts[1:]))
    assert len(lines(tmp_path / "daily")) == 1
    assert all(f"the scheduled job absent{end}" in rig.master.log() for end in (" has failed", " has `return_job"))

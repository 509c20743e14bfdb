"""Jobs and reactions run once: on cloned machines, with a slow broker, and across a master's death."""

import asyncio
import os
import shutil
import signal

import pytest
from rig import until

from natron.util.ipc import Client

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")
REFUSED = "another machine is connected to the master as m1"


def lines(path):
    return path.read_text().split() if path.exists() else []


def clone_of(rig, original):
    clone = rig.add_minion(original.options["id"], "clone")
    shutil.copytree(original.folder / "home", clone.folder / "home", ignore=shutil.ignore_patterns("socket"))
    return clone


def test_of_two_machines_with_one_key_one_runs_jobs_and_the_operator_is_told(rig, tmp_path):
    def mark():
        (tmp_path / "ran").unlink(missing_ok=True)
        return rig.master.natron("exec", "m1", "state.apply", "mark")

    rig.tree("mark.sls", f"mark: {{cmd.run: [name: 'echo {{{{ opts.config_dir }}}} >>{tmp_path}/ran']}}")
    original = rig.start("m1").minions["m1"]
    original.stop(signal.SIGKILL)
    original.start()
    until(lambda: mark().returncode == 0)
    assert "two machines" not in rig.master.log()

    clone = clone_of(rig, original).start()
    until(lambda: REFUSED in clone.log())
    assert "warning: two machines have the ID and key of m1" in (warning := mark().stderr)
    assert warning.index(f"process {original.process.pid},") < warning.index(f"process {clone.process.pid},")
    assert lines(tmp_path / "ran") == [str(original.folder)]

    original.process.send_signal(signal.SIGSTOP)  # its connection stays, and jobs pile up on it
    try:
        until(lambda: "INFO connected" in clone.log())
        assert rig.master.natron("exec", "-t60", "m1", "cmd.shell", f"echo x >>{tmp_path}/later").returncode == 0
    finally:
        original.process.send_signal(signal.SIGCONT)
    until(lambda: REFUSED in original.log())
    assert lines(tmp_path / "later") == ["x"]
    assert "took over" not in warning
    assert "took over while another was away" in mark().stderr


def test_a_write_that_is_sent_again_to_a_slow_broker_is_one_event(rig, tmp_path):
    async def fire_while_it_stands_still():
        os.kill(broker := rig.broker_pid(), signal.SIGSTOP)
        try:
            firing = asyncio.create_task(asyncio.to_thread(master.ask, "fire", tag="slow", data={}))
            await asyncio.sleep(4)  # past the master's patience for one write
        finally:
            os.kill(broker, signal.SIGCONT)
        await firing

    master = Client(str(rig.start().master.state), "master")
    start = master.ask("position")
    asyncio.run(fire_while_it_stands_still())
    master.ask("fire", tag="last", data={})
    tags = (tag for tag, _, _ in master.stream("events", after=start))
    assert list(iter(tags.__next__, "last")) == ["slow"]


WAIT = """
import os, time

def wait(folder):
    open(folder + "/waiting", "w").close()
    while not os.path.exists(folder + "/go"):
        time.sleep(0.05)
    return ""
"""


def kill_the_master_when_it_waits(rig, tmp_path):
    rig.master.natron("run", "event.send", "go")
    until(lambda: (tmp_path / "waiting").exists())
    rig.master.stop(signal.SIGKILL)
    rig.master.start()
    rig.await_up("m1")
    (tmp_path / "go").touch()


def test_a_master_that_is_killed_amid_reactions_starts_each_once(rig, tmp_path):
    def marks(name):
        command = f"'echo {name}-%s >>{tmp_path}/ran # {{{{ range(99999) | random }}}}'"
        return (
            f"job: {{local.cmd.shell: [tgt: m1, arg: [{command % 'job'}]]}}\n"
            f"runner: {{runner.salt.cmd: [arg: [cmd.shell, {command % 'runner'}]]}}\n"
        )

    rig.tree("_modules/site.py", WAIT)
    rig.tree("first.sls", marks("first"))
    rig.tree("second.sls", f"{{{{ salt.site.wait('{tmp_path}') }}}}\n" + marks("second"))
    rig.start("m1", reactor=[{"go": ["salt://first.sls", "salt://second.sls"]}])
    kill_the_master_when_it_waits(rig, tmp_path)
    until(lambda: len(set(lines(tmp_path / "ran"))) == 4)  # a job whose delivery was cut short may come last
    assert len(rig.master.json("run", "jobs.list_jobs", "search_function=*cmd*")) == 4
    assert sorted(lines(tmp_path / "ran")) == ["first-job", "first-runner", "second-job", "second-runner"]


def test_a_turn_of_thorium_that_is_cut_short_is_made_again(rig, tmp_path):
    rules = f"""
        seen: {{check.event: [name: go]}}
        first: {{local.cmd: [tgt: m1, func: cmd.shell, arg: ['echo first >>{tmp_path}/ran'], require: [seen]]}}
        wait:
          check.event:
            - name: go
            - require: [first]
            - onlyif: 'touch {tmp_path}/waiting; until test -e {tmp_path}/go; do sleep 0.1; done'
        second: {{local.cmd: [tgt: m1, func: cmd.shell, arg: ['echo second >>{tmp_path}/ran'], require: [wait]]}}
    """
    rig.tree("thorium/top.sls", "base: {'*': [rules]}")
    rig.tree("thorium/rules.sls", rules)
    rig.start("m1", engines=["thorium"], thorium_roots={"base": [str(rig.folder / "file_roots/thorium")]})
    kill_the_master_when_it_waits(rig, tmp_path)
    until(lambda: set(lines(tmp_path / "ran")) == {"first", "second"})
    assert len(rig.master.json("run", "jobs.list_jobs", "search_function=cmd.shell")) == 2
    assert sorted(lines(tmp_path / "ran")) == ["first", "second"]

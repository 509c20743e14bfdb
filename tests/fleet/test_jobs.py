import hashlib
import json
import os
import signal
import subprocess
import sys
import time

import pytest
from rig import until, written

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")


@pytest.fixture(scope="module", autouse=True)
def site(fleet):
    fleet.pillar("top.sls", "base: {'web*': [web], 'db*': [db]}")
    fleet.pillar("web.sls", "{role: front, api_token: 'token-of-{{ grains.id }}'}")
    fleet.pillar("db.sls", "{role: storage, password: swordfish}")
    fleet.master.natron("exec", "web1", "grains.setval", "tier", "gold")


def jid_of(done):
    return done.stdout.split()[-1]


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (["web*"], ["web1", "web2"]),
        (["-E", r"(db|web)1"], ["db1", "web1"]),
        (["-L", "db1,web2"], ["db1", "web2"]),
        (["-G", "tier:gold"], ["web1"]),
        (["-P", "tier:g.*"], ["web1"]),
        (["-I", "role:storage"], ["db1"]),
        (["-J", "role:fr.*"], ["web1", "web2"]),
        (["-S", "127.0.0.0/8"], ["db1", "web1", "web2"]),
        (["-R", "web[2-9],db[1-2]"], ["db1", "web2"]),
        (["-C", "I@role:front and not G@tier:gold"], ["web2"]),
        (["--delimiter=|", "-G", "tier|gold"], ["web1"]),
    ],
)
def test_targets(fleet, target, expected):
    assert fleet.master.json("exec", "--preview-target", *target) == expected
    assert fleet.master.json("exec", *target, "test.ping") == dict.fromkeys(expected, True)


def test_the_exit_status_tells_failure_from_absence_from_no_target(fleet):
    run = fleet.master.natron
    assert run("exec", "*", "test.ping").returncode == 0
    assert run("exec", "*", "cmd.run", "test $(id -u) = x").returncode == 1
    assert run("exec", "web1", "no.such").returncode == 1
    assert run("exec", "mail*", "test.ping").returncode == 2
    typo = run("exec", "--summary", "-L", "web1,wbe2", "test.ping")
    assert typo.returncode == 3
    assert "Minions which did not return: wbe2" in typo.stdout
    assert "not closed" in run("exec", "-C", "( web*", "test.ping").stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["exec", "--subset=-1", "*", "test.ping"], "negative"),
        (["exec", "--timeout=-1", "*", "test.ping"], "negative"),
        (["run", "-t", "5", "jobs.lookup_jid", "1.>"], "there is no job"),
        (["cp", "web1", "/etc/passwd", "/usr/bin/passwd", "/tmp/"], "the same name"),
    ],
)
def test_a_mistake_is_named(fleet, words, said):
    done = fleet.master.natron(*words)
    assert (done.returncode, said in done.stderr) == (1, True)


def test_a_subset_and_several_functions(fleet):
    found = fleet.master.json("exec", "--subset=2", "*", "test.echo,test.arg", "a", ",", "b", "k=1")
    assert list(found.values()) == [{"test.echo": "a", "test.arg": {"args": ["b"], "kwargs": {"k": 1}}}] * 2


def test_a_batch_runs_so_many_at_a_time_and_failhard_accounts_for_the_rest(fleet, tmp_path):
    alone = f"mkdir {tmp_path}/turn && sleep 0.3 && rmdir {tmp_path}/turn"
    assert fleet.master.natron("exec", "-b", "33%", "*", "cmd.run", alone).returncode == 0
    stopped = fleet.master.json("exec", "-b1", "--failhard", "*", "cmd.run", "exit 1")
    assert stopped == {
        "db1": "",
        **dict.fromkeys(["web1", "web2"], "Minion did not return. [Not started, since db1 failed]"),
    }


def test_a_slow_minion_is_running_and_not_missing(fleet, tmp_path):
    command = fleet.master.command(
        "exec", "-t", "3", "web1", "cmd.run", f"until test -e {tmp_path}/go; do sleep 0.1; done"
    )
    with open(tmp_path / "said", "w") as said, subprocess.Popen(command, stderr=said) as run:
        try:
            until(lambda: written(tmp_path / "said") or run.poll() is not None)
        finally:
            (tmp_path / "go").touch()
    assert (run.returncode, written(tmp_path / "said")) == (0, "web1 is still running\n")


def test_an_async_job_is_in_the_history(fleet):
    jid = jid_of(fleet.master.natron("exec", "--async", "--metadata", "{ticket: 7}", "web*", "test.echo", "later"))
    until(lambda: fleet.master.json("run", "jobs.lookup_jid", jid) == {"web1": "later", "web2": "later"})
    assert list(fleet.master.json("run", "jobs.list_jobs", "search_metadata={ticket: 7}")) == [jid]
    assert fleet.master.json("run", "jobs.list_job", jid)["Arguments"] == ["later"]
    assert fleet.master.json("run", "jobs.exit_success", jid) == {"web1": True, "web2": True}


@pytest.mark.parametrize(("how", "said"), [("kill_job", "cut short"), ("term_job", "interrupted")])
def test_a_job_can_be_listed_and_killed(fleet, tmp_path, how, said):
    jid = jid_of(fleet.master.natron("exec", "--async", "db1", "cmd.run", f"echo $$ >{tmp_path}/pid; exec sleep 300"))
    until(lambda: written(tmp_path / "pid") and jid in fleet.master.json("run", "jobs.active"))
    fleet.master.natron("exec", "db1", f"saltutil.{how}", jid)
    assert said in until(lambda: fleet.master.json("run", "jobs.lookup_jid", jid))["db1"]
    until(lambda: not os.path.exists(f"/proc/{(tmp_path / 'pid').read_text().strip()}/cwd"))


def test_states_get_their_files_and_only_their_own_pillar(fleet, tmp_path):
    fleet.tree("app/conf", "{% include 'app/part' %} {{ pillar.get('api_token') }} {{ pillar.get('password') }}")
    fleet.tree("app/part", "{{ grains.id }}")
    fleet.tree(
        "app/init.sls",
        f"conf:\n  file.managed: [name: '{tmp_path}/{{{{ grains.id }}}}', source: 'salt://app/conf', template: jinja]",
    )
    done = fleet.master.natron("exec", "-v", "*", "state.apply", "app")
    assert done.returncode == 0
    assert "db1 [1/1] conf: changed" in done.stderr
    assert (tmp_path / "web2").read_text() == "web2 token-of-web2 None"
    assert (tmp_path / "db1").read_text() == "db1 None swordfish"

    fleet.tree("app/part", "{{ grains.ID }}".replace("ID", "os"))  # the same size
    (outcome,) = fleet.master.json("exec", "db1", "state.apply", "app")["db1"].values()
    assert outcome["changes"] == {"diff": "<hidden: holds a secret>"}
    assert (tmp_path / "db1").read_text() == "Debian None swordfish"


def test_an_unchanged_tree_costs_one_round_trip_and_a_damaged_copy_is_fetched_again(fleet):
    from natron.remote.session import RemoteSession
    from natron.util.folders import Folders
    from natron.util.ipc import Client

    fleet.tree("plain.sls", "steady: test.nop")
    asked, daemon = [], Client(str(fleet.minions["web2"].state), "minion")

    class Counting:
        def ask(self, kind, /, **fields):
            asked.append(kind)
            return daemon.ask(kind, **fields)

    def apply():
        asked.clear()
        options = {"id": "web2", "config_dir": str(fleet.folder)}
        folders = Folders(str(fleet.folder / "cache"), str(fleet.folder / "state"))
        host = RemoteSession.open(options, folders, Counting(), {"custom": [], "options": {}})
        return [outcome["__id__"] for outcome in host.functions["state.apply"]("plain").values()], list(asked)

    assert apply() == (["steady"], ["sync", "files"])
    assert apply() == (["steady"], ["sync"])
    (fleet.folder / "cache/tree/files/base/plain.sls").write_text("wicked: test.nop")
    assert apply() == (["steady"], ["sync", "files"])


def test_a_warning_reaches_the_operator(fleet, tmp_path):
    fleet.tree("typo.sls", f"{tmp_path}:\n  file.directory: [make_dirs: true]")
    assert "did you mean makedirs?" in fleet.master.natron("exec", "web1", "state.apply", "typo").stderr


def test_a_custom_module_needs_no_sync(fleet):
    for word in ("first", "second"):
        fleet.tree("_modules/site.py", f"def word():\n    return '{word} ' + __pillar__['role']\n")
        assert fleet.master.json("exec", "db1", "site.word") == {"db1": f"{word} storage"}
    (fleet.folder / "file_roots/_modules/site.py").unlink()


def test_large_files_jobs_and_returns(fleet, tmp_path):
    data = os.urandom(3 << 20)
    fleet.tree("big.bin", data)
    (tmp_path / "source").write_bytes(data)
    fleet.master.natron("exec", "web1", "state.single", "file.managed", f"{tmp_path}/managed", "source=salt://big.bin")
    assert fleet.master.json("cp", "web1", f"{tmp_path}/source", f"{tmp_path}/to/") == {
        "web1": {f"{tmp_path}/to/source": True}
    }
    digests = {hashlib.sha256((tmp_path / name).read_bytes()).digest() for name in ("source", "managed", "to/source")}
    assert len(digests) == 1

    text = "x" + data.hex()[: 2 << 20]
    done = fleet.master.natron("exec", "--args-stdin", "--out=json", "web1", "test.echo", input=text)
    assert json.loads(done.stdout) == {"web1": text}


def test_the_mine_is_shared_with_those_allowed(fleet):
    fleet.master.natron("exec", "web*", "mine.send", "name", "mine_function=grains.get", "key=id")
    fleet.master.natron("exec", "db1", "mine.send", "name", "mine_function=grains.get", "key=id", "allow_tgt=web1")
    seen = fleet.master.json("exec", "web*", "mine.get", "*", "name")
    assert {name: sorted(found) for name, found in seen.items()} == {
        "web1": ["db1", "web1", "web2"],
        "web2": ["web1", "web2"],
    }


def test_the_functions_of_the_master(fleet):
    fleet.tree("listed/init.sls", "")
    assert "listed/init.sls" in fleet.master.json("run", "fileserver.file_list")
    assert fleet.master.json("run", "fileserver.envs") == ["base"]
    assert fleet.master.json("run", "pillar.show_pillar", "db1")["role"] == "storage"
    assert fleet.master.json("run", "cache.grains", "web1")["web1"]["tier"] == "gold"
    assert sorted(fleet.master.json("run", "manage.versions")["Up to date"]) == ["db1", "web1", "web2"]
    assert "did you mean manage.up?" in fleet.master.natron("run", "manage.upp").stderr


def test_an_offline_minion_is_reported_gets_only_queued_jobs_and_can_still_call(fleet, tmp_path):
    minion = fleet.minions["web2"]
    assert minion.json("call", "pillar.get", "role") == {"local": "front"}
    assert minion.stop() == 0
    assert minion.json("call", "pillar.get", "role") == {"local": "front"}
    assert fleet.master.json("run", "manage.status") == {"up": ["db1", "web1"], "down": ["web2"]}

    touch = ["web2", "cmd.run"]
    done = fleet.master.natron("exec", "-t", "600", *touch, f"touch {tmp_path}/late")  # so it cannot be the timeout
    assert (done.returncode, "[Not connected]" in done.stdout) == (3, True)
    assert (
        "Queued until"
        in fleet.master.natron("exec", "--queue-offline", "1s", *touch, f"touch {tmp_path}/expired").stdout
    )
    fleet.master.natron("exec", "--queue-offline", "1h", *touch, f"echo ran >>{tmp_path}/queued")
    time.sleep(1)
    for _ in range(2):
        minion.stop()
        minion.start()
        fleet.await_up("web2")
        until((tmp_path / "queued").exists)
    assert fleet.master.json("exec", "web2", "test.ping") == {"web2": True}
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"queued": "ran\n"}


def test_a_state_can_restart_its_own_minion(fleet, tmp_path):
    minion = fleet.minions["db1"]
    fleet.tree("after.txt", "fetched after the restart")
    fleet.tree("large.bin", os.urandom(100_000))
    fleet.tree(
        "restart.sls",
        f"""\
        stop:
          cmd.run: [name: kill {minion.process.pid}]
        {tmp_path}/after:
          file.managed: [source: 'salt://large.bin', require: [stop]]
        """,
    )
    with subprocess.Popen(fleet.master.command("exec", "db1", "state.apply", "restart"), stdout=subprocess.PIPE) as run:
        minion.process.wait(60)
        minion.start()
        assert b"Succeeded: 2 (changed=2)" in run.communicate(timeout=120)[0]
    assert run.returncode == 0


def test_a_silent_link_heals_by_itself(fleet):
    minion = fleet.minions["web1"]
    minion.stop()
    minion.configure(heartbeat_interval=0.5)
    minion.start()
    fleet.await_up("web1")
    os.kill(broker := fleet.broker_pid(), signal.SIGSTOP)
    try:
        until(lambda: "lost the connection" in minion.log())
    finally:
        os.kill(broker, signal.SIGCONT)
    fleet.await_up("web1")
    assert fleet.master.json("exec", "web1", "test.ping") == {"web1": True}


def test_plan_history_and_undo_group_the_hosts_that_agree(fleet, tmp_path):
    master = fleet.master
    fleet.tree("motd.sls", "{% if grains.id != 'db1' %}notice: test.succeed_with_changes{% endif %}")
    plan = master.natron("exec", "*", "state.plan", "motd").stdout
    assert (plan.count("? notice"), "2 hosts: web1, web2\n" in plan, "db1\n  nothing to do" in plan) == (1, True, True)

    fleet.tree("own.sls", f"own:\n  file.managed: [name: '{tmp_path}/{{{{ grains.id }}}}']")
    jid = master.natron("exec", "--show-jid", "web*", "state.apply", "own").stdout.split()[1]
    assert f"2 hosts: web1, web2\n  {jid}  succeeded" in master.natron("exec", "web*", "history.list", "1").stdout
    assert "Would remove" in master.natron("exec", "web*", "history.undo", jid).stdout
    assert len(list(tmp_path.iterdir())) == 2
    assert master.natron("exec", "web*", "history.undo", jid, "confirm=True").returncode == 0
    assert list(tmp_path.iterdir()) == []


def test_the_shims_answer_to_salts_names(fleet, tmp_path):
    subprocess.run([sys.executable, "-m", "natron", "shims", tmp_path], check=True)
    done = subprocess.run(
        [tmp_path / "salt", "-c", fleet.master.folder, "--out=txt", "db1", "test.ping"], capture_output=True
    )
    assert done.stdout == b"db1: True\n"
    subprocess.run([sys.executable, "-m", "natron", "shims", "--remove", tmp_path], check=True)
    (tmp_path / "salt").write_text("the real one")
    assert subprocess.run([sys.executable, "-m", "natron", "shims", tmp_path]).returncode == 1
    assert [path.name for path in tmp_path.iterdir()] == ["salt"]


@pytest.mark.parametrize(
    "stop",
    [
        "saltutil.term_job {jid}",
        "saltutil.kill_job {jid}",
        "saltutil.signal_job {jid} 15",
        "saltutil.term_all_jobs",
        "saltutil.kill_all_jobs",
    ],
)
def test_a_minion_stops_a_job_and_its_command(fleet, tmp_path, stop):
    minion, pid = fleet.minions["web2"], tmp_path / "pid"
    jid = jid_of(fleet.master.natron("exec", "--async", "web2", "cmd.run", f"echo $$ >{pid}; exec sleep 600"))
    process = until(lambda: written(pid).strip())
    until(lambda: [job["jid"] for job in minion.json("call", "--local", "saltutil.running")["local"]] == [jid])
    assert f"sent to job {jid}" in str(minion.json("call", "--local", *stop.format(jid=jid).split()))
    until(lambda: not os.path.exists(f"/proc/{process}"))
    until(lambda: not minion.json("call", "--local", "saltutil.running")["local"])


def test_the_master_calls_minions_from_a_function(fleet):
    answers = fleet.master.json("run", "salt.cmd", "saltutil.cmd", "db*", "test.echo", "[hello]")
    assert {name: (it["ret"], it["retcode"]) for name, it in answers.items()} == {"db1": ("hello", 0)}
    high = "{greet: {salt.function: [name: test.ping, tgt: db1]}}"
    assert '"db1": true' in json.dumps(fleet.master.json("run", "salt.cmd", "state.orchestrate_high", high))

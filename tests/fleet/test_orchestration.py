import json
import signal
import socket
import subprocess

import pytest
from rig import until

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")


@pytest.fixture
def closed_port():
    with socket.socket() as held:  # so that nobody else can listen there
        held.bind(("127.0.0.1", 0))
        yield str(held.getsockname()[1])


def orchestrate(rig, text, *words):
    """Return the exit status, and the outcomes by ID."""
    rig.tree("orch.sls", text)
    done = rig.master.natron("run", "--out=json", "state.orchestrate", "orch", *words)
    (outcomes,) = json.loads(done.stdout)["data"].values()
    return done.returncode, {each["__id__"]: each for each in outcomes.values()}


def test_child_jobs_carry_the_orchestrations_id(fleet):
    status, steps = orchestrate(fleet, "ping: {salt.function: [name: test.ping, tgt: 'web*', batch: 1]}")
    assert (status, steps["ping"]["changes"]) == (0, {"ret": {"web1": True, "web2": True}})
    parent = fleet.master.json("run", "jobs.list_job", steps["ping"]["__jid__"])["Orchestration"]
    job = fleet.master.json("run", "jobs.list_job", parent)
    (result,) = job["Result"].values()
    assert (job["Function"], result["success"]) == ("runner.state.orchestrate", True)


def test_a_failure_in_a_nested_orchestration_reaches_the_exit_status(fleet):
    fleet.tree("broken.sls", "refused: test.fail_without_changes")
    fleet.tree("inner.sls", "step: {salt.state: [tgt: db1, sls: broken]}")
    status, steps = orchestrate(fleet, "outer: {salt.runner: [name: state.orchestrate, mods: inner]}")
    assert (status, steps["outer"]["result"]) == (1, False)
    shown = fleet.master.natron("run", "state.orchestrate", "orch").stdout
    assert all(text in shown for text in ("Summary for db1", "ID: refused", "inner.sls:1: error: it failed on db1"))


def test_a_dry_run_asks_the_minions_and_changes_nothing(fleet, tmp_path):
    fleet.tree("mark.sls", f"{tmp_path}/{{{{ grains.id }}}}: {{file.managed: [contents: x]}}")
    text = f"""
        mark: {{salt.state: [tgt: web1, sls: mark]}}
        touch: {{salt.function: [name: cmd.run, tgt: web2, arg: [touch {tmp_path}/touched]]}}
        forget: {{salt.wheel: [name: key.delete, match: db1]}}
    """
    status, steps = orchestrate(fleet, text, "test=True")
    assert (status, [each["result"] for each in steps.values()]) == (0, [None] * 3)
    assert list(steps["mark"]["changes"]["ret"]) == ["web1"]
    assert list(tmp_path.iterdir()) == []
    assert "db1" in fleet.master.json("key")["minions"]


@pytest.mark.parametrize(
    ("step", "result"),
    [
        ("salt.function: [name: test.ping, tgt: [web1, ghost]]", True),
        ("salt.function: [name: test.ping, tgt: [web1, ghost], expect_minions: true]", False),
        ("salt.function: [name: test.ping, tgt: [ghost]]", False),
        ("salt.function: [name: test.false, tgt: web1]", False),
        ("salt.function: [name: test.false, tgt: web1, fail_minions: [web1]]", True),
        ("salt.function: [name: test.echo, tgt: web1, arg: ['text='], fail_function: test.echo]", False),
        ("salt.state: [sls: fine, tgt: [web1, ghost]]", False),
        ("salt.state: [sls: fine, tgt: [web1, ghost], expect_minions: false]", True),
        ("salt.state: [sls: absent, tgt: web1]", False),
        ("salt.state: [tgt: web1]", False),
        ("salt.runner: [name: no.such]", False),
        ("salt.runner: [name: salt.cmd, arg: [slsutil.merge, {Error: x}, {}]]", False),
        ("salt.runner: [name: error.error, kwarg: {name: Exception, message: stop}]", False),
        ("salt.runner: [name: manage.up, tgt: [web1, db1], timeout: 3]", True),
        ("salt.runner: [name: test.sleep, s_time: 0]", True),
        ("salt.runner: [name: http.query, url: 'http://127.0.0.1:CLOSED']", False),
        ("salt.function: [name: http.query, tgt: web1, arg: ['http://127.0.0.1:CLOSED']]", False),
        ("module.run: [saltutil.runner: [salt.execute, [web1, test.retcode]]]", False),
        ("salt.wheel: [name: key.accept, match: ghost]", False),
        ("salt.wheel: [name: key.reject, match: web1]", False),
        ("salt.wheel: [name: key.accept, match: 'web1,ghost*']", True),
        ("salt.runner: [name: state.orchestrate_single, kwarg: {fun: test.nop, name: x}]", True),
        ("salt.parallel_runners: [runners: {a: [name: manage.up], b: [name: test.arg, kwarg: {x: 1}]}]", True),
        ("salt.parallel_runners: [runners: {a: [name: manage.up], b: [name: salt.cmd, arg: [no.such]]}]", False),
    ],
)
def test_what_counts_as_a_failure(fleet, closed_port, step, result):
    fleet.tree("fine.sls", "fine: test.nop")
    status, steps = orchestrate(fleet, f"step: {{{step}}}".replace("CLOSED", closed_port))
    assert (status, steps["step"]["result"]) == (int(not result), result)


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("http.query http://127.0.0.1:CLOSED", 1, "refused"),
        ("http.query http://127.0.0.1:CLOSED raise_error=False", 0, "body"),
        ("salt.execute web1 test.ping", 0, "True"),
        ("salt.execute web1 no.such", 1, "no.such is not available"),
        ("salt.execute web1,ghost test.ping tgt_type=list", 1, "ghost did not return"),
        ("salt.execute ghost* test.ping", 1, "no minion matches ghost*"),
        ("salt.cmd saltutil.cmd web1 test.retcode", 1, "42"),
        ("salt.cmd saltutil.runner http.query url=http://127.0.0.1:CLOSED", 1, "refused"),
        ("mine.update ghost*", 1, "no connected minion matches ghost*"),
        ("own.answer result=False", 1, "result"),
        ("own.answer Error=no", 1, "Error"),
        ("own.answer retcode=2", 1, "retcode"),
        ("own.answer retcode=0 success=True", 0, "success"),
        ("own.is_up http://127.0.0.1:CLOSED", 0, "False"),
    ],
)
def test_a_failure_that_a_runner_returns_is_its_exit_status(fleet, closed_port, words, status, said):
    own = """
        def answer(**given):
            return given

        def is_up(url):
            return "error" not in __salt__["http.query"](url)
    """
    fleet.tree("_runners/own.py", own)
    done = fleet.master.natron("run", *words.replace("CLOSED", closed_port).split())
    assert (done.returncode, said in done.stdout + done.stderr) == (status, True), done


def test_an_update_that_fails_says_so(rig, tmp_path):
    subprocess.run(["git", "init", "-qb", "master", remote := tmp_path / "remote"], check=True)
    author = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run(["git", "-C", remote, *author, "commit", "-qm", "first", "--allow-empty"], check=True)
    rig.start(gitfs_remotes=[f"file://{remote}"], fileserver_backend=["gitfs"], git_fetch_must_succeed=False)
    rig.add_minion("m1", mine_functions={"test.exception": []}).start()
    rig.await_up("m1")
    assert rig.master.natron("run", "fileserver.update").returncode == 0
    remote.rename(tmp_path / "gone")
    for words, said in ((["fileserver.update"], "cannot fetch"), (["mine.update", "*"], "it failed on m1")):
        done = rig.master.natron("run", *words)
        assert (done.returncode, said in done.stderr) == (1, True), done


def test_a_step_waits_for_its_rollout_and_fails_with_it(fleet):
    fleet.tree("rolled.sls", "rolled: test.succeed_with_changes")
    text = "step: {salt.runner: [name: rollout.start, tgt: web1, sls: rolled, %s]}"
    for given, ending in (("check: 'true'", (0, "done")), ("pause_after: plan", (0, "paused"))):
        status, steps = orchestrate(fleet, text % given)
        rollout = steps["step"]["changes"]["return"]
        assert (status, rollout["phase"]) == ending
    status, steps = orchestrate(fleet, f"step: {{salt.runner: [name: rollout.resume, arg: ['{rollout['id']}']]}}")
    assert (status, steps["step"]["changes"]["return"]["phase"]) == (0, "done")
    status, steps = orchestrate(fleet, text % "check: 'false'")
    assert (status, steps["step"]["changes"]["return"]["reason"]) == (1, "the canary failed")


def test_the_list_of_runners_takes_a_name(fleet):
    assert list(fleet.master.json("run", "-d", "token.revoke")) == ["token.revoke", "token.revoke_any"]
    assert "no built-in runner begins with nope" in fleet.master.natron("run", "-d", "nope").stderr


def test_an_event_that_the_last_job_has_already_caused_is_not_missed(fleet):
    text = """
        tell: {salt.function: [name: event.send, tgt: 'web*', arg: [app/ready]]}
        app/ready: {salt.wait_for_event: [id_list: [web1, web2], timeout: 30]}
        again: {salt.wait_for_event: [name: app/ready, id_list: [web1], timeout: 0.5]}
    """
    _, steps = orchestrate(fleet, text)
    assert sorted(steps["app/ready"]["changes"]["minions_seen"]) == ["web1", "web2"]
    assert steps["again"]["result"] is False


def test_jobs_are_searched_as_in_salts_manual(fleet):
    def functions(*words):
        return {job["Function"] for job in fleet.master.json("run", "jobs.list_jobs", *words).values()}

    fleet.master.natron("exec", "db1", "test.true")
    assert functions("search_function=never.run,test.tr*", "start_time=2015-03-16 19:00") == {"test.true"}
    assert functions("end_time=2015, Mar 18 22:00") == set()


def test_the_trees_runners(fleet):
    runner = """
        import salt.client

        def survey(target="*"):
            __jid_event__.fire_event({"message": "asking"}, "progress")
            ids = salt.client.LocalClient().cmd(target, "grains.get", ["id"])
            return {"ids": ids, "up": __salt__["manage.up"](tgt=target), "jid": len(__jid__)}

        def refuse():
            __context__["retcode"] = 3
            return "no"

        def crash():
            return 1 / 0
    """
    fleet.tree("_runners/site.py", runner)
    master = fleet.master
    assert master.json("run", "site.survey", "db*") == {"ids": {"db1": "db1"}, "up": ["db1"], "jid": 20}
    assert master.natron("run", "site.refuse").returncode == 1
    crashed = master.natron("run", "site.crash")
    assert (crashed.returncode, "site.py:14: error: ZeroDivisionError" in crashed.stderr) == (1, True)

    jid = master.natron("run", "--async", "site.survey", "target=db*").stdout.split()[-1]
    (told,) = until(lambda: master.json("run", "jobs.lookup_jid", jid)).values()
    assert told["return"]["up"] == ["db1"]


def test_a_pillar_can_ask_a_runner_and_a_minion_cannot(fleet):
    fleet.pillar("top.sls", "base: {web1: [peers]}")
    fleet.pillar("peers.sls", "peers: {{ salt['saltutil.runner']('manage.up', tgt='web*') | json }}")
    assert fleet.master.json("exec", "web1", "pillar.get", "peers") == {"web1": ["web1", "web2"]}
    assert "only on the master" in fleet.master.natron("exec", "web1", "saltutil.wheel", "key.delete", "db1").stdout


def test_a_key_from_the_wheel_lets_a_minion_in(fleet):
    _, steps = orchestrate(fleet, "new: {salt.wheel: [name: key.gen_accept, id: new1]}")
    minion = fleet.add_minion("new1")
    minion.state.mkdir(parents=True, mode=0o700)
    (minion.state / "minion.key").touch(mode=0o600)
    (minion.state / "minion.key").write_text(steps["new"]["changes"]["return"]["priv"])
    minion.start()
    fleet.await_up("new1")
    told = fleet.master.natron("run", "state.event", "salt/wheel/*/ret", "since=1h", "follow=False").stdout
    assert ("key.gen_accept" in told, "priv" in told) == (True, False)


def wait_for_go(folder):
    return f"until test -e {folder}/go; do sleep 0.1; done"


def test_an_orchestration_outlives_a_restart_of_the_master(rig, tmp_path):
    rig.start("m1")
    text = f"""
        slow:
          salt.function: [name: cmd.run, tgt: m1, arg: ['echo once >> {tmp_path}/log; {wait_for_go(tmp_path)}']]
        next:
          salt.function: [name: cmd.run, tgt: m1, arg: ['echo next >> {tmp_path}/log']]
    """
    rig.tree("orch.sls", text)
    jid = rig.master.natron("run", "--async", "state.orchestrate", "orch").stdout.split()[-1]
    until((tmp_path / "log").exists)
    rig.master.stop(signal.SIGKILL)
    rig.master.start()
    (tmp_path / "go").touch()
    until(lambda: "true" in rig.master.natron("run", "--out=json", "jobs.exit_success", jid).stdout)
    assert (tmp_path / "log").read_text() == "once\nnext\n"


def test_an_interrupted_orchestration_starts_no_further_step(fleet, tmp_path):
    text = f"""
        slow: {{salt.function: [name: cmd.run, tgt: web1, arg: ['touch {tmp_path}/begun; {wait_for_go(tmp_path)}']]}}
        next: {{salt.function: [name: cmd.run, tgt: web1, arg: ['touch {tmp_path}/next']]}}
    """
    fleet.tree("orch.sls", text)
    with subprocess.Popen(fleet.master.command("run", "state.orch", "orch"), stdout=subprocess.PIPE) as run:
        until((tmp_path / "begun").exists)
        run.send_signal(signal.SIGINT)
        assert (b"interrupted" in run.communicate(timeout=60)[0], run.returncode) == (True, 130)
    (tmp_path / "go").touch()
    until(lambda: not fleet.master.json("exec", "web1", "saltutil.is_running", "cmd.run")["web1"])
    assert not (tmp_path / "next").exists()


def test_without_a_master_the_steps_run_here(fleet, tmp_path):
    fleet.tree("here.sls", f"{tmp_path}/here: {{file.managed: [contents: x]}}")
    fleet.tree("orch.sls", "step: {salt.state: [tgt: ignored, sls: here]}")
    done = fleet.minions["web1"].natron("call", f"--file-root={fleet.folder}/file_roots", "state.orchestrate", "orch")
    assert (done.returncode, (tmp_path / "here").read_text()) == (0, "x\n")


def test_what_is_secret_to_an_orchestration_stays_out_of_the_events(fleet):
    fleet.pillar("top.sls", "base: {db1: [db]}")
    fleet.pillar("db.sls", "colour: heliotrope")
    fleet.tree("inner.sls", "look: {salt.runner: [name: pillar.show_pillar, minion: db1]}")
    text = """
        key: {salt.wheel: [name: key.gen]}
        nested: {salt.runner: [name: state.orchestrate, mods: inner]}
        both: {salt.parallel_runners: [runners: {a: [name: pillar.show_pillar, arg: [db1]]}]}
        job: {salt.function: [name: cmd.run, tgt: db1, arg: ['echo {{ pillar.db_password }}']]}
        runner: {salt.runner: [name: test.arg, arg: ['x {{ pillar.db_password }}']]}
    """
    status, steps = orchestrate(fleet, text, "pillar={db_password: swordfish}")
    assert (status, "heliotrope" in str(steps["nested"])) == (0, True)
    told = fleet.master.natron("run", "state.event", "since=1h", "follow=False").stdout
    told += fleet.master.natron("run", "jobs.list_jobs").stdout
    assert ("echo <hidden>" in told, [word for word in ("heliotrope", "swordfish", "priv") if word in told]) == (
        True,
        [],
    )


def test_an_orchestration_that_waits_its_turn_outlives_a_restart(rig, tmp_path):
    master = rig.start("m1", max_runner_processes=1).master
    command = f"echo {{{{ pillar.n }}}} >> {tmp_path}/log; until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    rig.tree("orch.sls", f"step: {{cmd.run: [name: '{command}']}}")
    try:
        for number in "12":
            master.natron("run", "--async", "state.orchestrate", "orch", f"pillar={{n: {number}}}")
        until((tmp_path / "log").exists)
        master.stop()
    finally:
        (tmp_path / "go").touch()
    master.start()
    until(lambda: (tmp_path / "log").read_text() == "1\n2\n")

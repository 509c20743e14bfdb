import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig import Rig, until

from natron.fleet.master.rollouts.record import in_waves
from natron.util.ipc import Client

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")
HOSTS = [f"web{number:02}" for number in range(1, 21)]


@pytest.fixture(scope="module")
def twenty():
    with Rig() as rig:
        yield rig.start(*HOSTS)


@pytest.fixture
def site(twenty, tmp_path):
    """Each host has a folder with a configuration, which the SLS `app` changes to the pillar's version."""
    for name in HOSTS:
        (tmp_path / name).mkdir()
        (tmp_path / name / "app.conf").write_text("1\n")
    app = f"""
        {tmp_path}/{{{{ grains.id }}}}/app.conf:
          file.managed: [contents: '{{{{ pillar.version }}}}', mode: '0600']
        {tmp_path}/{{{{ grains.id }}}}/conf.d/new:
          file.managed: [contents: x, makedirs: true]
    """
    twenty.tree("app.sls", app)
    twenty.tree("_modules/app.py", HEALTH.format(folder=tmp_path))
    return twenty


HEALTH = """
import os, time

def healthy(*sick):
    with open("{folder}/checks", "a") as log:
        print(__grains__["id"], file=log)
    while os.path.exists("{folder}/hold"):
        time.sleep(0.05)
    return __grains__["id"] not in sick and "bad" not in open("{folder}/%s/app.conf" % __grains__["id"]).read()
"""


def snapshot(folder):
    paths = (path for name in HOSTS for path in (folder / name).rglob("*"))
    return {path: (path.stat().st_mode, path.is_file() and path.read_text()) for path in paths}


def versions(folder):
    return "".join((folder / name / "app.conf").read_text()[0] for name in HOSTS)


def rollout(rig, *words):
    done = rig.master.natron("rollout", "--json", *words)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("restart", [None, signal.SIGTERM, signal.SIGKILL])
def test_a_bad_change_stops_at_the_canary_and_leaves_all_as_they_were(site, tmp_path, restart):
    before = snapshot(tmp_path)
    (tmp_path / "hold").touch()
    words = ("rollout", "*", "app", "pillar={version: bad}", "--check-function=app.healthy", "--undo")
    with subprocess.Popen(site.master.command(*words), stdout=subprocess.PIPE, text=True) as watcher:
        until((tmp_path / "checks").exists)
        assert versions(tmp_path) == "b" + "1" * 19
        if restart:
            site.master.stop(restart)
        (tmp_path / "hold").unlink()
        if restart:
            site.master.start()
        shown = watcher.communicate(timeout=120)[0]
    assert watcher.returncode == 1
    assert "undone, as the canary failed (1 undone, 19 not reached)" in shown
    assert snapshot(tmp_path) == before
    assert (tmp_path / "checks").read_text() == "web01\n"
    site.await_up(*HOSTS)


def test_a_good_change_widens_in_waves_and_can_be_taken_back_later(site, tmp_path):
    before = snapshot(tmp_path)
    site.master.natron("exec", "web20", "state.apply", "app", "pillar={version: 2}")
    status, told = rollout(site, "*", "app", "pillar={version: 2}", "--check=true", "--waves=3,50%")
    assert (status, told["phase"], told["hosts"]["web20"], versions(tmp_path)) == (0, "done", "unchanged", "2" * 20)
    applied = [site.master.json("run", "jobs.list_job", job["jid"]) for job in told["jobs"] if job["step"] == "apply"]
    assert [len(job["Minions"]) for job in applied] == [1, 3, 10, 5]

    assert rollout(site, f"--abort={told['id']}", "--undo")[1]["phase"] == "undone"
    assert versions(tmp_path) == "1" * 19 + "2"
    assert snapshot(tmp_path).keys() - before.keys() == {tmp_path / "web20/conf.d", tmp_path / "web20/conf.d/new"}


def test_it_stops_once_the_budget_is_spent(site, tmp_path):
    words = ("web0*", "app", "pillar={version: 2}", "--waves=2", "--max-failures=1")
    status, told = rollout(site, *words, "--check-function=app.healthy web02 web04")
    assert (status, told["phase"], told["reason"]) == (1, "failed", "2 of 9 hosts failed, and 1 may")
    assert (versions(tmp_path)[:9], list(told["problems"])) == ("222221111", ["web02", "web04"])


def test_a_plan_that_fails_or_a_host_that_is_missing_keeps_all_untouched(site, tmp_path):
    for words in (["web0*", "app"], ["-L", "web01,ghost", "app", "pillar={version: 2}"]):
        status, told = rollout(site, *words)
        assert (status, told["phase"], told["wave"], versions(tmp_path)) == (1, "failed", 0, "1" * 20)


def test_a_state_that_is_only_tested_fails_no_host(site, tmp_path):
    site.tree("audit.sls", f"{tmp_path}/audit: {{file.managed: [contents: x, test: true]}}")
    assert rollout(site, "web01", "audit")[0] == 0


def test_an_undo_that_is_refused_leaves_it_done_and_names_who_asked(site, tmp_path):
    def steer(user, action, **keywords):
        call = {"function": f"rollout.{action}", "positionals": [name], "keywords": keywords}
        assert not Client(str(site.master.state), "master").ask("run", user=user, **call)["retcode"]
        return rollout(site, f"--watch={name}")[1]

    name = rollout(site, "web01", "app", "pillar={version: 2}", "--pause-after=plan")[1]["id"]
    steer("ann", "resume")
    (tmp_path / "web01/app.conf").write_text("edited since")
    told = steer("bob", "abort", undo=True)
    assert (told["phase"], told["reason"]) == ("done", "the undo failed on 1 of 1 hosts")
    assert [(each["action"], each["user"]) for each in told["actions"]] == [("resume", "ann"), ("undo", "bob")]
    jobs = [site.master.json("run", "jobs.list_job", job["jid"]) for job in told["jobs"]]
    assert [(job["Rollout"], job["Step"], job["User"]) for job in jobs[1:]] == [
        (name, "apply", "ann"),
        (name, "undo", "bob"),
    ]
    (tmp_path / "web01/app.conf").write_text("2\n")
    told = steer("bob", "abort", undo=True)
    assert (told["phase"], told["reason"], versions(tmp_path)[0]) == ("undone", "it was taken back by bob", "1")


@pytest.mark.parametrize("write", ["open(name, 'w').write('x')", "__import__('os').system('touch ' + name)"])
def test_a_state_that_ignores_test_mode_does_not_pass_for_unchanged(site, tmp_path, write):
    careless = f"def put(name):\n  {write}\n  return dict(name=name, result=True, changes=dict(new=1), comment='')"
    site.tree("_states/careless.py", careless)
    site.tree("careless.sls", f"{tmp_path}/{{{{ grains.id }}}}/made: careless.put")
    status, told = rollout(site, "web0[1-3]", "careless", "--check=false")
    assert (status, told["phase"]) == (1, "failed")
    assert "unchanged" not in told["hosts"].values()
    assert all(told["hosts"][made.parent.name] == "failed" for made in tmp_path.glob("*/made"))


def test_what_cannot_be_undone_is_said(site):
    site.tree("command.sls", "migrate: {cmd.run: [name: 'true']}")
    _, told = rollout(site, "web01", "command", "--check=false", "--undo")
    assert told["hosts"] == {"web01": "partly undone"}
    assert "this cannot be undone" in told["problems"]["web01"]


def test_pausing_and_aborting(site, tmp_path):
    (tmp_path / "hold").touch()
    words = ("web0[1-5]", "app", "pillar={version: 2}", "--check-function=app.healthy", "--waves=100%")
    name = site.master.natron("rollout", "--async", *words).stdout.split()[-1]
    until((tmp_path / "checks").exists)
    assert "is part of the rollout" in site.master.natron("rollout", "web05", "app").stderr
    site.master.natron("rollout", "--async", f"--pause={name}")
    (tmp_path / "hold").unlink()
    assert (rollout(site, f"--watch={name}")[0], versions(tmp_path)[:5]) == (4, "21111")

    assert rollout(site, f"--abort={name}")[1]["phase"] == "aborted"
    assert "is aborted" in site.master.natron("rollout", f"--resume={name}").stderr
    assert versions(tmp_path)[:5] == "21111"
    assert f"{name}  app on web0[1-5]: aborted" in site.master.natron("rollout").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nobody*"], "no minion matches"),
        (["*", "--waves=ten"], "ten is not a number of hosts"),
        (["*", "test=True"], "has no argument test"),
        (["*", "--check="], "the check is empty"),
        (["*", "--settle=inf"], "settle must be"),
        (["nobody*", "tgt_type=pcre"], "no minion matches"),
        (["--watch=1"], "there is no rollout 1"),
    ],
)
def test_mistakes_are_refused(site, words, message):
    done = site.master.natron("rollout", *words)
    assert (done.returncode, message in done.stderr) == (1, True)


def test_an_option_for_a_new_rollout_is_not_dropped_elsewhere(site):
    done = site.master.natron("rollout", "--resume=1", "--max-failures=5")
    assert (bool(done.returncode), "--max-failures is for a new rollout" in done.stderr) == (True, True)


def test_an_undo_waits_for_another_rollout_on_its_hosts(site, tmp_path):
    first = rollout(site, "web01", "app", "pillar={version: 2}")[1]["id"]
    second = rollout(site, "web01", "app", "pillar={version: 3}", "--pause-after=plan", "--async")[1]["id"]
    refusal = site.master.natron("rollout", f"--abort={first}", "--undo").stderr
    rollout(site, f"--abort={second}")
    assert (f"web01 is part of the rollout {second}" in refusal, versions(tmp_path)[0]) == (True, "2")


def test_of_rollouts_begun_at_once_one_goes_ahead(site):
    def start(_):
        call = {"positionals": ["web01", "app"], "keywords": {"pillar": {"version": 2}, "pause_after": "plan"}}
        return Client(str(site.master.state), "master").ask("run", function="rollout.start", **call)

    with ThreadPoolExecutor(4) as pool:
        begun = [reply["return"] for reply in pool.map(start, range(4)) if not reply["retcode"]]
    paused = [name for name in begun if rollout(site, f"--watch={name}")[1]["phase"] == "paused"]
    for name in paused:
        rollout(site, f"--abort={name}")
    assert len(paused) == 1


def test_a_host_whose_journal_is_full_is_not_left_broken(rig, tmp_path):
    (conf := tmp_path / "conf").write_text("as before")
    rig.tree("app.sls", f"{conf}: {{file.managed: [contents: broken]}}")
    (journal := rig.start("m1").minions["m1"].folder / "home/state/journal").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k,mode=700", "small", journal], check=True)
    try:
        (journal / "fill").write_bytes(bytes(4096))
        status, told = rollout(rig, "m1", "app", "--check=false", "--undo")
    finally:
        subprocess.run(["umount", journal], check=True)
    assert (status, conf.read_text(), "journal" in told["problems"]["m1"]) == (1, "as before", True)


def test_a_host_that_applied_nothing_is_not_done_and_has_nothing_to_undo(rig, tmp_path):
    rig.tree("app.sls", f"{tmp_path}/{{{{ grains.id }}}}: {{file.managed: [contents: x]}}")
    rig.start("away", reconnect_grace=0).add_minion("frozen", test=True).start()
    rig.await_up("frozen")
    name = rollout(rig, "*", "app", "--canary=2", "--pause-after=plan", "--undo")[1]["id"]
    rig.minions["away"].stop()
    until(lambda: rig.master.json("run", "manage.down"))
    status, told = rollout(rig, f"--resume={name}")
    assert (status, told["phase"], set(told["hosts"].values())) == (1, "undone", {"undone"})
    assert "only a dry run" in told["problems"]["frozen"]


sizes = st.integers(0, 120).map(str) | st.integers(0, 120).map("{}%".format)


@given(st.integers(0, 200), sizes, st.lists(sizes, min_size=1, max_size=4))
def test_every_host_is_in_one_wave(count, canary, later):
    waves = in_waves(hosts := [*map(str, range(count))], canary, later)
    assert [name for wave in waves for name in wave] == hosts
    assert all(waves)

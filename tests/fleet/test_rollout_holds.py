"""A rollout keeps to one snapshot, and automatic runs do not overtake it."""

import json
import shutil
import signal
import subprocess

import pytest
from rig import contents_below, until

pytestmark = pytest.mark.bed("with-packages", "nats-server", "git", "--")
HOSTS = ("m1", "m2", "m3")


def rollout(master, *words):
    done = master.natron("rollout", "--json", *words)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def commit(repository, files):
    repository.mkdir(exist_ok=True)
    for name, text in files.items():
        (repository / name).write_text(text)
    git = ["git", "-C", repository, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "next"]):
        subprocess.run([*git, *words], check=True, capture_output=True)


@pytest.mark.parametrize("then", ["stays", "is killed", "is restored from a backup"])
def test_later_waves_get_the_tree_and_the_pillar_that_the_canary_had(rig, tmp_path, then):
    def release(version):
        values = "{{ salt.site.version() }} {{ pillar.file }} {{ pillar.git }} {{ pillar.command }}"
        rig.tree("app.sls", f"{tmp_path}/{{{{ grains.id }}}}: {{file.managed: [source: salt://conf, template: jinja]}}")
        rig.tree("conf", f"{version} {values}")
        rig.tree("_modules/site.py", f"def version(): return '{version}'")
        rig.pillar("top.sls", "base: {'*': [app]}")
        rig.pillar("app.sls", f"file: {version}")
        commit(tmp_path / "git", {"top.sls": "base: {'*': [app]}", "app.sls": f"git: {version}"})
        (tmp_path / "external").write_text(json.dumps({"command": f"{version}-from-outside"}))

    release("tried")
    rig.start(*HOSTS, ext_pillar=[{"git": [f"main {tmp_path}/git"]}, {"cmd_json": f"cat {tmp_path}/external"}])
    name = rollout(rig.master, "*", "app", "--pause-after=canary")["id"]
    release("untried")
    shutil.rmtree(rig.folder / "file_roots/_modules")
    kept = contents_below(rig.master.folder / "home").values()
    assert not any(b"tried-from-outside" in data for data in kept)
    if then == "is killed":
        rig.master.stop(signal.SIGKILL)
    elif then != "stays":
        assert rig.master.natron("master", "--backup", str(tmp_path / "backup")).returncode == 0
        rig.master.stop()
        shutil.rmtree(rig.master.folder / "home")
        assert rig.master.natron("master", "--restore", str(tmp_path / "backup")).returncode == 0
    if then != "stays":
        rig.master.start()
        rig.await_up(*HOSTS)
    assert rig.master.json("exec", "m2", "pillar.get", "file") == {"m2": "untried"}

    assert rollout(rig.master, f"--resume={name}")["phase"] == "done"
    assert {(tmp_path / host).read_text() for host in HOSTS} == {"tried tried tried tried tried-from-outside"}
    until(lambda: not any((rig.master.folder / "home/cache/master/snapshots").iterdir()))


def test_another_master_goes_on_with_the_snapshot_and_not_with_its_own_tree(rig, tmp_path):
    node = f"127.0.0.1:{rig.port}"
    first = rig.add_master("first", broker=[node])
    second = rig.add_master("second", broker=[node], file_roots={"base": [str(tmp_path / "empty")]})
    assert first.natron("master", "--write-cluster", str(tmp_path)).returncode == 0
    second.state.mkdir(parents=True)
    shutil.copy(first.state / "secrets.json", second.state)
    rig.tree("app.sls", f"{tmp_path}/{{{{ grains.id }}}}: {{file.managed: [contents: tried]}}")
    with subprocess.Popen(["nats-server", "-c", "nats-server.conf", "--log", "log"], cwd=tmp_path / node) as broker:
        try:
            for daemon in (first, second, *map(rig.add_minion, HOSTS)):
                daemon.start()
            rig.await_up(*HOSTS)
            second.await_ready()
            name = rollout(first, "*", "app", "--pause-after=canary")["id"]
            first.stop(signal.SIGKILL)
            assert rollout(second, f"--resume={name}")["phase"] == "done"
        finally:
            broker.kill()
    assert {(tmp_path / host).read_text() for host in HOSTS} == {"tried\n"}


class Site:
    """Each host has a file, which its schedule, its start and a reaction all bring up to date."""

    def __init__(self, rig, folder):
        self.rig, self.folder, self.master = rig, folder, None
        rig.tree("top.sls", "base: {'*': [app]}")
        rig.tree("other.sls", "other: test.succeed_with_changes")
        rig.tree("react.sls", "go: {local.state.apply: [tgt: '{{ data.host }}']}")
        self.write("old")
        rig.start(reactor=[{"converge": ["salt://react.sls"]}])
        runs = {"highstate": {}, "other": {"args": ["other"]}, "drift": {"kwargs": {"test": True}}}
        schedule = {name: {"function": "state.apply", "days": 1, "run_on_start": False, **runs[name]} for name in runs}
        for host in HOSTS:
            rig.add_minion(host, schedule=schedule).start()
        rig.await_up(*HOSTS)
        self.master = rig.master
        assert self.master.natron("exec", "*", "state.apply").returncode == 0

    def write(self, version):
        self.rig.tree("app.sls", f"{self.folder}/{{{{ grains.id }}}}: {{file.managed: [contents: {version}]}}")

    def versions(self):
        return " ".join((self.folder / host).read_text().strip() for host in HOSTS)

    def outcome(self, start):
        """Return, as text, what the state run returns that `start` brings about."""

        def runs():
            return self.master.json("run", "jobs.list_jobs", "search_function=state.*").keys()

        before = runs()
        start()
        (jid,) = until(lambda: runs() - before)
        return str(until(lambda: self.master.json("run", "jobs.lookup_jid", jid)))

    def scheduled(self, host, job="highstate"):
        return self.outcome(lambda: self.master.natron("exec", host, "schedule.run_job", job))


@pytest.fixture
def site(rig, tmp_path):
    return Site(rig, tmp_path)


def test_automatic_runs_do_not_overtake_an_open_rollout(site):
    site.write("new")
    name = rollout(site.master, "*", "--pause-after=canary")["id"]
    site.rig.tree("unrelated.sls", "")
    held = f"the rollout {name} holds this host back"
    assert held in site.scheduled("m1")  # which has had its turn
    assert held in site.scheduled("m2")
    assert held in site.outcome(lambda: site.master.natron("run", "event.send", "converge", "{host: m2}"))
    (minion := site.rig.minions["m3"]).stop()
    minion.configure(startup_states="highstate")
    assert held in site.outcome(minion.start)
    assert site.versions() == "new old old"

    for host, job in (("m1", "other"), ("m2", "other"), ("m2", "drift")):
        assert "__run_num__" in site.scheduled(host, job)
    assert site.master.natron("exec", "m3", "state.apply").returncode == 0
    assert site.versions() == "new old new"
    assert "is paused" in site.master.natron("rollout", f"--unhold={name}").stderr


def test_what_was_undone_stays_away_until_a_later_rollout_succeeds_or_an_operator_says_so(site):
    site.write("bad")
    name = rollout(site.master, "*", "--pause-after=canary")["id"]
    assert f"--unhold {name}" in site.master.natron("rollout", f"--abort={name}", "--undo").stdout
    site.rig.tree(".app.sls.swp", "")
    site.rig.pillar("unrelated.sls", "# a comment")
    site.master.stop()
    site.master.start()
    site.rig.await_up(*HOSTS)
    for host in ("m1", "m2"):
        assert f"natron rollout --unhold {name}" in site.scheduled(host)
    assert site.versions() == "old old old"

    site.write("mended")
    assert "has stopped this change" in site.scheduled("m1")
    for words in (["m1", "app"], ["m2", "other"], ["m3", "exclude=app"]):
        assert rollout(site.master, *words)["phase"] == "done"
    assert "__run_num__" in site.scheduled("m1")
    assert site.master.json("run", "rollout.status", name)["held"] == ["m2", "m3"]
    assert "(1 undone, 2 not reached); it holds m2, m3" in site.master.natron("rollout").stdout

    assert site.master.natron("rollout", f"--unhold={name}").returncode == 0
    site.scheduled("m2")
    assert site.versions() == "mended mended old"


def test_an_undo_names_the_host_that_already_had_the_change_and_not_one_that_never_got_it(site):
    site.write("new")
    name = rollout(site.master, "*", "app", "--pause-after=canary", "--undo")["id"]
    site.master.natron("exec", "m2", "state.apply")
    site.master.natron("key", "-d", "m3", "-y")
    told = rollout(site.master, f"--resume={name}")
    assert (told["hosts"], site.versions()) == ({"m1": "undone", "m2": "not undone", "m3": "undone"}, "old new old")
    assert "already had the change" in told["problems"]["m2"]


def test_the_advice_for_a_refused_undo_works(site):
    site.write("new")
    name = rollout(site.master, "m1", "app")["id"]
    (site.folder / "m1").write_text("edited")
    shown = site.master.natron("rollout", f"--abort={name}", "--undo").stdout
    assert "done, but the undo failed" in shown
    assert site.master.natron(*shown.split("`")[1].split()[1:]).returncode == 0
    assert site.versions() == "old old old"

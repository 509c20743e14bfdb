"""What a fleet of commit 067e63b stored opens whole, and its masters and minions work with today's.

`record-fleet` wrote the archive. Its keys have never guarded anything.
"""

import json
import lzma
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")
HERE = Path(__file__).parent
sys.path[:0] = [str(HERE.parent / name) for name in ("fleet", "web")]
if sys.version_info >= (3, 11):
    from exchanges import add_user, local
    from rig import Rig, release, until
    from served import Api

    from natron.cli import connection
    from natron.fleet.transports import Api as Remote
    from natron.fleet.transports import UserSocket
else:
    pytest.skip("a fleet needs Python 3.11", allow_module_level=True)


@pytest.fixture
def rig():
    with Rig() as rig:
        rig.tree("app.sls", "/srv/app.conf: {file.managed: [contents: \"port = {{ pillar.get('port', 80) }}\"]}")
        yield rig


def unpack(rig, *parts, archive="fleet-1.tar.xz"):
    with tarfile.open(HERE / archive) as tar:
        tar.extractall(rig.folder, [each for each in tar if each.name.startswith(parts)], filter="fully_trusted")


def holds_all_that_was_stored(rig):
    master = rig.master
    rig.await_up("web1")
    assert (master.json("key")["minions"], master.json("key")["minions_pre"]) == (["web1"], ["stranger"])
    jobs = master.json("run", "jobs.list_jobs")
    returns = {
        job["Arguments"][0][:7]: master.json("run", "jobs.lookup_jid", jid)
        for jid, job in jobs.items()
        if job["Arguments"]
    }
    assert (returns["through"], returns["head -c"]) == ({"web1": "through the API"}, {"web1": "x" * 270_000})
    assert master.json("exec", "web1", "mine.get", "*", "test.echo") == {"web1": {"web1": "mined"}}
    assert '"version": 7' in master.natron("run", "state.event", "site/*", "since=2026-01-01", "follow=False").stdout
    (rollout,) = master.json("run", "rollout.list").values()
    assert (rollout["phase"], rollout["hosts"], len(rollout["jobs"])) == ("done", {"web1": "done"}, 2)
    return jobs


def test_keys_streams_schedule_beacons_outbox_and_audit_log(rig):
    master = rig.add_master(keep_jobs_seconds=0, auto_accept=False)
    minion = rig.add_minion("web1")
    unpack(rig, "master/", "web1/")
    master.start()
    assert json.loads(until(lambda: master.natron("run", "--out=json", "cache.grains").stdout))["web1"]["rack"] == 4
    minion.start()
    jobs = holds_all_that_was_stored(rig)
    assert until(lambda: master.json("run", "jobs.lookup_jid", max(jobs))) == {"web1": "late"}
    assert master.json("exec", "web1", "schedule.list", "return_yaml=False")["web1"]["nightly"]["cron"] == "0 3 * * *"
    assert {"/": "100%"} in master.json("exec", "web1", "beacons.list", "return_yaml=False")["web1"]["diskusage"]
    add_user("admin")
    api = Api(rig, {"admin": [".*", "@runner"]})
    earlier = api.audit()
    api.start().run(local("test.ping", "web1"))
    assert [each["action"] for each in earlier] == ["login", "run"]
    assert api.audit()[:2] == earlier
    assert 'natron_minions{condition="converged"} 1.0' in api.send("GET", "/metrics", user="admin").text


def test_a_backup(rig):
    master, minion = rig.add_master(keep_jobs_seconds=0, auto_accept=False), rig.add_minion("web1")
    unpack(rig, "backup", "web1/")
    assert master.natron("master", "--restore", str(rig.folder / "backup")).returncode == 0
    master.start()
    minion.start()
    holds_all_that_was_stored(rig)


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    if subprocess.run(["git", "-C", HERE, "cat-file", "-e", "067e63b"], capture_output=True).returncode:
        pytest.skip("needs the project's history in git")
    return release("067e63b", tmp_path_factory.mktemp("release"))


@pytest.mark.parametrize("older", ["master", "minion"])
def test_either_side_may_be_upgraded_first(rig, earlier, older):
    master, minion = (
        rig.add_master(),
        rig.add_minion("web1", schedule={"tick": {"function": "test.ping", "seconds": 1}}),
    )
    (master if older == "master" else minion).environment = earlier
    rig.pillar("top.sls", "base: {'*': [site]}")
    rig.pillar("site.sls", "port: 81\npassword: orchid")
    master.start()
    minion.start()
    rig.await_up("web1")
    source = master.json("exec", "web1", "grains.get", "saltpath")["web1"]
    assert source.startswith(earlier["PYTHONPATH"]) is (older == "minion")
    assert master.json("exec", "web1", "pillar.get", "password") == {"web1": "orchid"}
    assert master.json("exec", "web1", "cmd.run", "seq 100000")["web1"].endswith("\n100000")
    assert master.natron("exec", "web1", "state.apply", "app").returncode == 0
    rig.pillar("site.sls", "port: 82")
    rolled = master.natron("rollout", "web1", "app", "--check", "grep 81 /srv/app.conf", "--undo", "--json")
    assert (json.loads(rolled.stdout)["hosts"], Path("/srv/app.conf").read_text()) == (
        {"web1": "undone"},
        "port = 81\n",
    )
    assert master.natron("exec", "web1", "event.send", "site/done").returncode == 0
    events = master.natron("run", "state.event", "since=1h", "follow=False").stdout
    assert ("site/done" in events, '"schedule": "tick"' in events) == (True, True)
    assert "Traceback" not in master.log() + minion.log()


def test_a_rollout_that_is_open_during_the_upgrade_goes_on(rig, earlier):
    rig.tree("mark.sls", "/srv/marked-{{ grains.id }}: file.managed")
    master = rig.add_master()
    master.environment = earlier
    master.start()
    for name in ("web1", "web2"):
        rig.add_minion(name).start()
    rig.await_up("web1", "web2")
    paused = json.loads(master.natron("rollout", "*", "mark", "--pause-after=canary", "--json").stdout)
    master.stop()
    master.environment = {}
    master.start()
    rig.await_up("web1", "web2")
    resumed = json.loads(master.natron("rollout", "--resume", paused["id"], "--json").stdout)
    assert (paused["phase"], resumed["phase"], Path("/srv/marked-web2").exists()) == ("paused", "done", True)


def test_releases_pins_promotions_and_a_proposal(rig):
    """`record-releases` wrote this backup."""
    (rig.folder / "backup").write_bytes(lzma.decompress((HERE / "releases-1.backup.xz").read_bytes()))
    master = rig.add_master(keep_jobs_seconds=0, ext_pillar=[{"stack": "/srv/stack/stack.cfg"}])
    assert master.natron("master", "--restore", str(rig.folder / "backup")).returncode == 0
    master.start()
    rig.add_minion("web2").start()
    rig.await_up("web2")
    hosts = {name: each["hosts"] for name, each in master.json("run", "release.list").items()}
    assert hosts == {"r3": [], "r2": ["web1", "web2"], "r1": ["db1"]}
    assert master.json("run", "pillar.show_pillar", "db1") == {"port": 81, "stacked": "kept"}
    assert master.natron("exec", "web2", "state.apply").returncode == 0
    assert Path("/srv/web2.conf").read_text() == "port = 82\n"
    _, proposed = master.json("run", "rollout.list").values()
    assert (proposed["phase"], proposed["proposal"]["plan"]) == ("proposed", [["file.managed /srv/db1.conf", 1]])


def test_tokens_logins_and_conditions(rig, monkeypatch):
    """`record-roles` wrote this archive."""
    unpack(rig, "", archive="roles-1.tar.xz")
    monkeypatch.setenv("XDG_STATE_HOME", str(rig.folder))
    assert Remote(**connection.kept(connection.API_LOGIN)).token
    assert UserSocket(**connection.kept(connection.SOCKET_LOGIN)).token
    add_user("owner")
    master = rig.add_master(keep_jobs_seconds=1, external_auth={"pam": {"owner": ["@runner"]}})
    assert master.natron("master", "--restore", str(rig.folder / "backup")).returncode == 0
    master.start()
    rig.await_up()
    socket = UserSocket(str(master.folder / "home/run/master.sock"), (rig.folder / "token").read_text())
    groups = socket.ask("status", target="*", kind="glob", stale_s=1e10)["groups"]
    assert [(it["condition"], Path(it["where"]).name) for it in groups] == [("down", ""), ("failing", "app.sls:1")]
    assert master.json("run", "token.list_all")["ci"]["scope"] == ["@manage"]


def test_a_login_and_the_conditions_of_the_last_release_outlast_the_upgrade(rig):
    if subprocess.run(["git", "-C", HERE, "cat-file", "-e", "214772b"], capture_output=True).returncode:
        pytest.skip("needs the project's history in git")
    add_user("viewer")
    rig.tree("bad.sls", "broken: test.fail_without_changes")
    master = rig.add_master(rest_cherrypy={"port": 8000})
    api = Api(rig, {"viewer": ["@manage"]})
    master.environment = api.environment = release("214772b", rig.folder)
    master.start()
    rig.add_minion("web1").start()
    rig.await_up("web1")
    api.start()
    master.natron("exec", "web1", "state.apply", "bad")
    until(lambda: 'natron_minions{condition="failing"} 1.0' in api.send("GET", "/metrics", user="viewer").text)
    for daemon in (master, api):
        daemon.stop()
        daemon.environment = {}
        daemon.start()
    rig.await_up("web1")
    assert "bad: broken" in master.natron("status").stdout
    assert (
        'natron_host_condition{condition="failing",host="web1"} 1.0' in api.send("GET", "/metrics", user="viewer").text
    )

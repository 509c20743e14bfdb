"""With pinned releases, a merge reaches no host by any way until a rollout promotes it."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from rig import contents_below, release, until

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")
SECRET = "orchid-7f3a-tulip"
SOURCES = ("roots", "in_git", "in_tree", "stacked", "beside_stack")


def git(folder, *words):
    who = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    subprocess.run(["git", "-C", folder, *who, *words], check=True, capture_output=True)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def merge(rig, version):
    """Put the version into all that a release holds."""
    out, here = rig.folder / "out", rig.folder
    rig.tree("top.sls", "base: {'*': [app, motd]}")
    for sls in ("app", "motd"):
        state = f"{{file.managed: [contents: '{version}', makedirs: true]}}"
        rig.tree(f"{sls}.sls", f"{out}/{sls}-{{{{ grains.id }}}}: {state}")
    rig.tree("plain", version)
    rig.tree("_modules/site.py", f"def version():\n    return '{version}'")
    rig.tree("_grains/site.py", f"def found():\n    return {{'version': '{version}'}}")
    rig.tree(
        "_tops/site.py", f"def top(**_):\n    return {{'extra': ['v{version}']}} if __opts__['id'] == 'db1' else {{}}"
    )
    rig.tree("orch.sls", f"v{version}: test.succeed_without_changes")
    for reactor in (here / "file_roots/react.sls", here / "reactor/react.sls"):
        told = f"{{tag: seen/{reactor.parent.name}/{version}, data: {{}}}}"
        write(reactor, f"told: {{runner.event.send: [args: {told}]}}")
    rig.pillar("top.sls", "base: {'*': [site]}")
    yearly = "{function: test.ping, days: 365}"
    rig.pillar("site.sls", f"roots: '{version}'\npassword: {SECRET}\nschedule: {{v{version}: {yearly}}}")
    write(here / "files/hosts/web1/in_tree", version)
    write(here / "stack/stack.cfg", "stacked.yml\n../pillar_roots/beside.yml")
    write(here / "stack/stacked.yml", f"stacked: '{version}'")
    rig.pillar("beside.yml", f"beside_stack: '{version}'")
    write(here / "repository/top.sls", "base: {'*': [own]}")
    write(here / "repository/own.sls", f"in_git: '{version}'")
    shutil.rmtree(here / "repository/.git", ignore_errors=True)  # so the earlier commit is gone, as after a forced push
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", version]):
        git(here / "repository", *words)


def options(rig):
    here = rig.folder
    sources = [
        {"git": [f"main file://{here}/repository"]},
        {"file_tree": {"root_dir": f"{here}/files"}},
        {"stack": f"{here}/stack/stack.cfg"},
        {"cmd_yaml": f"cat {here}/vault"},
    ]
    reactor = [{"poke": ["salt://react.sls", f"{here}/reactor/*.sls"]}]
    return {"ext_pillar": sources, "master_tops": {"site": True}, "reactor": reactor}


def rollout(rig, *words):
    done = rig.master.natron("rollout", "--json", *words)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def hosts(rig):
    return {name: it["hosts"] for name, it in json.loads(rig.master.natron("release", "--json").stdout).items()}


def seen_by_web1(rig):
    calls = "pillar.items,site.version,grains.items,cp.get_file_str"
    got = rig.master.json("exec", "web1", calls, ",", ",", ",", "salt://plain")["web1"]
    pillar = [got["pillar.items"][key] for key in SOURCES]
    return {*pillar, got["site.version"], got["grains.items"]["version"], got["cp.get_file_str"]}


def test_no_way_leads_from_a_merge_to_a_pinned_host(rig):
    merge(rig, "1")
    write(rig.folder / "vault", "token: old")
    write(rig.folder / "elsewhere/unread", "x")
    (rig.folder / "files/hosts/web1/linked").symlink_to(rig.folder / "elsewhere")
    master = rig.start("web1", "db1", **options(rig)).master
    assert "not pinned" in master.natron("rollout", "*", "--to=r1").stderr
    master.stop()
    master.configure(releases="pinned")
    master.start()
    rig.await_up("web1", "db1")
    assert hosts(rig) == {"r1": ["db1", "web1"]}

    merge(rig, "2")
    write(rig.folder / "vault", "token: rotated")
    assert master.natron("exec", "web1", "saltutil.sync_all,saltutil.refresh_pillar", ",").returncode == 0
    assert seen_by_web1(rig) == {"1"}
    pillar = master.json("run", "pillar.show_pillar", "web1")
    assert (pillar["roots"], pillar["token"], "linked" in pillar) == ("1", "rotated", False)
    assert master.json("exec", "-I", "roots:1", "state.show_top")["db1"]["extra"] == ["v1"]
    assert rig.minions["web1"].natron("call", "state.apply").returncode == 0
    assert (rig.folder / "out/app-web1").read_text() == "1\n"
    assert "v1" in master.natron("run", "state.orchestrate", "orch").stdout
    master.natron("run", "event.send", "poke", "{}")
    events = ("run", "state.event", "seen/*", "since=1h", "follow=False")
    until(lambda: all(f"seen/{where}/1" in master.natron(*events).stdout for where in ("file_roots", "reactor")))

    refused = rollout(rig, "web1", "app")
    assert (refused["phase"], refused["wave"]) == ("failed", 0)
    assert f"also changes {rig.folder}/out/motd-web1; roll out the highstate" in refused["problems"]["web1"]
    assert (rollout(rig, "web*", "--check=false", "--undo")["phase"], seen_by_web1(rig)) == ("undone", {"1"})
    assert (rollout(rig, "web*")["release"], hosts(rig)) == ("r2", {"r2": ["web1"], "r1": ["db1"]})
    assert seen_by_web1(rig) == {"2"}
    assert "v2" in master.natron("run", "state.orchestrate", "orch").stdout
    until(lambda: master.natron("exec", "web1", "schedule.show_next_fire_time", "v2").returncode == 0)
    assert [path for path, data in contents_below(master.folder / "home").items() if SECRET.encode() in data] == []

    merge(rig, "3")
    assert master.natron("master", "--backup", str(rig.folder / "backup")).returncode == 0
    master.stop()
    rig.master = master = rig.add_master("restored", **options(rig))  # and the option has been forgotten
    assert master.natron("master", "--restore", str(rig.folder / "backup")).returncode == 0
    master.start()
    rig.await_up("web1")
    assert seen_by_web1(rig) == {"2"}
    assert (rollout(rig, "web1", "app", "motd", "--to=r1")["phase"], seen_by_web1(rig)) == ("done", {"1"})
    assert "there is no release r9" in master.natron("rollout", "web1", "--to=r9").stderr

    in_memory = Path(master.folder / "home/cache/master/pillars").resolve()
    master.stop(signal.SIGKILL)
    master.configure(releases="live")
    master.start()
    rig.await_up("web1")
    assert (seen_by_web1(rig), in_memory.exists()) == ({"3"}, False)
    assert "Traceback" not in master.log()


def test_a_pinned_fleet_works_while_git_is_down(rig):
    states, pillar = rig.folder / "states", rig.folder / "pillar"
    write(states / "top.sls", "base: {'*': [app]}")
    write(states / "app.sls", "{{ pillar.name }}: test.succeed_with_changes")
    write(states / "orch.sls", "all: {salt.state: [tgt: '*', highstate: true]}")
    write(pillar / "top.sls", "base: {'*': [own]}")
    write(pillar / "own.sls", "name: from-git")
    for folder in (states, pillar):
        for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Begin"]):
            git(folder, *words)
    sources = {"gitfs_remotes": [f"file://{states}"], "ext_pillar": [{"git": [f"main file://{pillar}"]}]}
    master = rig.start("web1", releases="pinned", fileserver_backend=["git"], **sources).master
    master.stop()
    for folder in (states, pillar):
        shutil.rmtree(folder)
    master.start()
    rig.await_up("web1")
    assert "from-git" in master.natron("exec", "web1", "state.apply").stdout
    assert master.natron("run", "state.orchestrate", "orch").returncode == 0
    assert rollout(rig, "*", "--to=r1")["phase"] == "done"
    assert "cannot fetch" in master.natron("rollout", "*").stderr


def test_who_is_on_which_release_after_absence_failure_abort_and_undo(rig):
    def change(version):
        rig.tree("app.sls", f"{rig.folder}/{{{{ grains.id }}}}.conf: {{file.managed: [contents: '{version}']}}")
        rig.tree("plain", version)

    def sees(host):
        return rig.master.json("exec", host, "cp.get_file_str", "salt://plain")[host]

    rig.tree("top.sls", "base: {'*': [app]}")
    change("1")
    master = rig.add_master(releases="pinned").start()
    for name in ("web1", "web2", "web3"):
        rig.add_minion(name, grains={"role": "web"}).start()
    rig.await_up("web1", "web2", "web3")

    change("2")
    paused = rollout(rig, "web*", "--pause-after=canary")
    assert (rollout(rig, "--abort", paused["id"])["held"], hosts(rig)) == ([], {"r2": ["web1"], "r1": ["web2", "web3"]})
    assert rollout(rig, "--abort", paused["id"], "--undo")["phase"] == "undone"
    assert hosts(rig) == {"r2": [], "r1": ["web1", "web2", "web3"]}

    rig.minions["web3"].stop()
    (rig.folder / "web2.conf").mkdir()
    done = rollout(rig, "-G", "role:web", "--max-failures=2")
    assert (done["phase"], done["release"]) == ("done", "r2")
    assert "behind their peers: web2" in master.natron("release").stdout
    rig.minions["web3"].start()
    rig.add_minion("new", grains={"role": "web"}).start()
    rig.add_minion("db1").start()
    rig.await_up("web3", "new", "db1")
    assert [sees(host) for host in ("web2", "web3", "new", "db1")] == ["1", "2", "2", "1"]
    assert rollout(rig, "--abort", done["id"], "--undo")["phase"] == "undone"
    assert hosts(rig)["r2"] == []

    (rig.folder / "web2.conf").rmdir()
    change("3")
    last = rollout(rig, "*", "--waves=100%")
    master.stop()
    master.configure(keep_releases_seconds=0)
    master.start()
    rig.await_up("web1")
    until(lambda: hosts(rig) == {"r3": ["db1", "new", "web1", "web2", "web3"]})
    assert "had before has expired" in master.natron("rollout", "--abort", last["id"], "--undo").stderr
    assert "Traceback" not in master.log()


@pytest.mark.parametrize("commit", ["067e63b", "214772b"])
def test_a_minion_of_an_earlier_natron_is_pinned_too(rig, commit):
    if subprocess.run(["git", "-C", Path(__file__).parent, "cat-file", "-e", commit], capture_output=True).returncode:
        pytest.skip("needs the project's history in git")
    conf = rig.folder / "app.conf"
    rig.tree("top.sls", "base: {'*': [app]}")
    rig.tree("app.sls", f"{conf}: {{file.managed: [contents: one]}}")
    master, minion = rig.add_master(releases="pinned").start(), rig.add_minion("web1")
    minion.environment = release(commit, rig.folder)
    minion.start()
    rig.await_up("web1")
    rig.tree("app.sls", f"{conf}: {{file.managed: [contents: two]}}")
    assert (master.natron("exec", "web1", "state.apply").returncode, conf.read_text()) == (0, "one\n")
    assert (rollout(rig, "web1")["hosts"], conf.read_text()) == ({"web1": "done"}, "two\n")

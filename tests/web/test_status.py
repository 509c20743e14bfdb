"""`natron status`, and the same on the dashboard and for Prometheus."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from exchanges import add_user
from rig import until
from served import Api, fleet_of

pytestmark = pytest.mark.bed("with-packages", "nats-server", "prometheus", "--")
MONITORING = Path(__file__).parents[2] / "packaging/monitoring"
WEB = """\
/srv/{{ grains.id }}.conf:
  file.managed: [contents: one]
check:
  cmd.run: [name: "false", onlyif: "test -e /srv/break-{{ grains.id }}"]
after:
  test.nop: [require: [check]]
"""


@pytest.fixture(scope="module")
def rig(request):
    add_user("admin")
    with fleet_of({"web1": {}, "web2": {}}, request) as rig:
        rig.tree("top.sls", "base: {'*': [web, other]}")
        rig.tree("web/init.sls", WEB)
        rig.tree("other.sls", "fine: test.nop")
        yield rig


def status(rig, *words):
    """Return the exit status, and the hosts of each condition."""
    done, found = rig.master.natron("status", "--json", *words), {}
    for group in json.loads(done.stdout)["groups"]:
        found.setdefault(group["condition"], []).append(group["hosts"])
    return done.returncode, found


def run(rig, *words):
    rig.master.natron("exec", *words)


def test_only_a_whole_real_highstate_makes_a_host_healthy(rig):
    for words in (["state.apply", "web"], ["state.apply", "test=True"], ["state.apply", "exclude=other"]):
        run(rig, "*", *words)
    assert status(rig) == (1, {"stale": [["web1", "web2"]]})
    run(rig, "*", "state.apply")
    assert rig.master.natron("status").stdout == "2 hosts: 2 healthy\n"
    assert status(rig, "web1", "--stale-after=0.001s") == (1, {"stale": [["web1"]]})
    assert [rig.master.natron("status", *words).returncode for words in (["none"], ["-L", "web1,typo"])] == [3, 3]
    assert rig.master.natron("status", "--typo").returncode == 3


def test_causes_are_grouped_with_their_lines(rig):
    for name in ("web1", "web2"):
        Path(f"/srv/break-{name}").touch()
    run(rig, "*", "state.apply")
    for name in ("web1", "web2"):
        Path(f"/srv/break-{name}").unlink()
        Path(f"/srv/{name}.conf").write_text("two")
    run(rig, "*", "state.plan")  # in which `check` looks fine
    run(rig, "*", "state.apply", "other")
    done = rig.master.natron("status")
    assert status(rig) == (2, {"failing": [["web1", "web2"]], "drifted": [["web1", "web2"]]})
    heading, _, failing, _, _, drifted, _ = done.stdout.splitlines()
    assert heading == "2 hosts: 0 healthy, 2 failing, 2 drifted"
    assert failing == "  2 hosts: web: check: the command exited with 1, web/init.sls:4"
    assert drifted == "  2 hosts: web: /srv/web1.conf, web/init.sls:2"


def test_a_tree_that_does_not_compile_fails_until_it_has_been_applied(rig):
    run(rig, "*", "state.apply")
    for name, text, mended in [("web/init.sls", "{{ typo.x }}", WEB), ("top.sls", "base: {'*': [gone]}", None)]:
        before = mended or (rig.folder / "file_roots" / name).read_text()
        rig.tree(name, text)
        run(rig, "web1", "state.apply")
        rig.tree(name, before)
        for words in (["test=True"], ["exclude=web"], ["other"]):
            run(rig, "web1", "state.apply", *words)
        assert status(rig) == (2, {"failing": [["web1"]]})
        assert f"{name}:1\n" in rig.master.natron("status").stdout
        run(rig, "web1", "state.apply")
        assert status(rig) == (0, {})


@pytest.mark.parametrize("way", ["call", "several"])
def test_a_run_counts_however_it_was_begun(rig, way):
    def apply():
        if way == "call":
            rig.minions["web1"].natron("call", "state.apply", "pillar={password: typed-7f3a}")
        else:
            run(rig, "web1", "test.false,state.apply", ",")

    Path("/srv/break-web1").touch()
    apply()
    Path("/srv/break-web1").unlink()
    rig.minions["web1"].natron("call", "state.apply", "--no-return-event")
    assert status(rig) == (2, {"failing": [["web1"]]})
    apply()
    assert status(rig) == (0, {})
    events = rig.master.natron("run", "state.event", "salt/job/*/ret/web1", "since=1h", "follow=False").stdout
    assert "typed-7f3a" not in events


def test_what_the_tree_lacks_fails_a_host_only_if_a_schedule_names_it(rig):
    for words in ("typo", "saltenv=typo", "web saltenv=typo", "tset=1", "test=Ture", "pillar=x", "a b", "a mods=b"):
        run(rig, "web1", "state.apply", *words.split())
        assert status(rig) == (0, {}), words
    run(rig, "web1", "schedule.add", "nightly", "function=state.apply", "job_args=[gone]", "days=1")
    until(lambda: status(rig) == (2, {"failing": [["web1"]]}))
    run(rig, "web1", "schedule.delete", "nightly")
    rig.tree("gone.sls", "back: test.nop")
    run(rig, "web1", "state.apply", "gone")
    assert status(rig) == (0, {})


def test_a_state_that_was_typed_by_hand_fails_no_host(rig):
    run(rig, "web1", "state.single", "test.fail_without_changes", "typed")
    run(rig, "web1", "state.high", "{typed: {test: [fail_without_changes]}}")
    rig.minions["web1"].natron("call", "state.single", "file.managed", "/srv/typed", "test=True")
    assert status(rig) == (0, {})


def test_a_dismissed_failure_stays_away_until_a_run_finds_it_again(rig):
    rig.tree("tried.sls", "tried: test.fail_without_changes")
    run(rig, "*", "state.apply", "tried")
    assert rig.master.json("run", "manage.dismiss", "web1") == ["web1"]
    assert status(rig) == (2, {"failing": [["web2"]]})
    rig.master.stop()
    rig.master.start()
    rig.await_up("web1", "web2")
    assert status(rig) == (2, {"failing": [["web2"]]})
    run(rig, "web1", "state.apply", "tried")
    assert status(rig) == (2, {"failing": [["web1", "web2"]]})
    assert [rig.master.natron("run", "manage.dismiss", target).returncode for target in ("typo", "*")] == [1, 0]
    assert status(rig) == (0, {})


def test_a_rebuilt_host_has_no_past_even_after_a_restart(rig):
    def delete(minion):
        minion.stop()
        rig.master.natron("key", "-y", "-d", "web3")
        shutil.rmtree(minion.folder / "home")

    web3 = rig.add_minion("web3").start()
    rig.await_up("web3")
    run(rig, "web3", "state.apply")
    rig.tree("old.sls", "old: test.fail_without_changes")
    run(rig, "web3", "state.apply", "old")
    delete(web3)
    web3.start()
    rig.await_up("web3")
    rig.master.stop()
    rig.master.start()
    rig.await_up("web1", "web2", "web3")
    assert status(rig) == (1, {"stale": [["web3"]]})
    delete(web3)


def test_a_host_whose_check_failed_is_failing(rig):
    rig.tree("new.sls", "/srv/new: {file.managed: [contents: '{{ pillar.text }}']}")

    def roll_out(text, *words):
        rig.master.natron("rollout", "web1", "new", f"pillar={{text: {text}}}", *words)
        return status(rig)

    assert roll_out("a", "--check=echo it is unwell; false") == (2, {"failing": [["web1"]]})
    run(rig, "web1", "state.apply", "test=True")
    run(rig, "web1", "state.apply", "other")
    assert "failed: it is unwell\n" in rig.master.natron("status").stdout
    assert roll_out("b", "--check=true") == (0, {})
    assert roll_out("c", "--check=false", "--undo") == (1, {"drifted": [["web1"]]})
    run(rig, "web1", "state.apply")
    assert status(rig) == (0, {})


def test_down_and_behind_hosts_reach_the_dashboard_and_prometheus(rig):
    rig.master.stop()
    assert rig.master.natron("status").returncode == 3
    rig.master.configure(releases="pinned")
    rig.master.start()
    rig.await_up("web1", "web2")
    assert status(rig) == (0, {})
    Path("/srv/break-web2").touch()
    rig.tree("web/init.sls", WEB.replace("one", "three"))
    rollout = json.loads(rig.master.natron("rollout", "--json", "*", "--max-failures=1", "--pause-after=plan").stdout)
    assert status(rig) == (0, {})  # the plan is of another release
    rig.master.natron("rollout", "--resume", rollout["id"])
    rig.minions["web1"].stop()
    until(lambda: "down" in status(rig)[1])
    assert status(rig) == (2, {"down": [["web1"]], "failing": [["web2"]], "behind": [["web2"]]})
    api = Api(rig, {"admin": ["@manage"]}).start()
    page, metrics = (api.send("GET", path, user="admin").text for path in ("/dashboard", "/metrics"))
    assert all(text in page for text in ("web/init.sls:4", "while its peers are on r2", 'id="releases"'))
    assert {
        'natron_host_condition{condition="behind",host="web2"} 1.0',
        'natron_host_condition{condition="down",host="web2"} 0.0',
        'natron_host_release_info{host="web1",release="r2"} 1.0',
    } <= set(metrics.splitlines())
    assert 'natron_host_last_run_age_seconds{host="web1"}' in metrics
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)


def test_a_host_is_not_healthy_on_a_release_that_it_has_not_applied():
    def roll_out(*words):
        return json.loads(rig.master.natron("rollout", "--json", *words).stdout)["id"]

    with fleet_of({}, releases="pinned") as rig:
        rig.tree("top.sls", "base: {'*': [app]}")
        rig.tree("app.sls", "/srv/{{ grains.id }}.app: {file.managed: [contents: one]}")
        _, away = (rig.add_minion(name).start() for name in ("here", "away"))
        rig.await_up("here", "away")
        roll_out("*")
        away.stop()
        rig.tree("app.sls", "/srv/{{ grains.id }}.app: {file.managed: [contents: two]}")
        paused = roll_out("*", "--max-failures=1", "--pause-after=plan")
        away.start()
        rig.add_minion("late").start()
        rig.await_up("away", "late")
        run(rig, "late", "state.apply")
        assert status(rig) == (0, {})
        roll_out("--resume", paused)
        assert status(rig) == (1, {"drifted": [["away", "late"]]})
        assert "2 hosts: the release r3 is yet to be applied" in rig.master.natron("status").stdout
        add_user("viewer")
        page = Api(rig, {"viewer": ["@runner"]}).start().send("GET", "/dashboard/hosts/away", user="viewer")
        assert "the release r3 is yet to be applied" in page.text
        run(rig, "*", "state.apply")
        assert status(rig) == (0, {})

        Path("/srv/here.app").write_text("by hand")  # which keeps the undo away
        roll_out("--abort", paused, "--undo")
        assert status(rig) == (1, {"drifted": [["away", "here", "late"]]})


def test_the_example_alerts_fire_and_the_panels_are_valid(tmp_path):
    subprocess.run(["promtool", "test", "rules", Path(__file__).with_name("alerts.yml")], check=True)
    panels = json.loads((MONITORING / "grafana.json").read_text())["panels"]
    rules = [{"record": f"panel{it['id']}", "expr": target["expr"]} for it in panels for target in it["targets"]]
    (tmp_path / "panels").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    subprocess.run(["promtool", "check", "rules", tmp_path / "panels"], check=True)

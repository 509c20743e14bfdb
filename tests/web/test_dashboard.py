"""The dashboard in Chromium, in front of a live fleet."""

from pathlib import Path

import pytest
from browsing import browser, visit  # noqa: F401
from exchanges import add_user, local, runner
from playwright.sync_api import expect
from rig import until
from served import Api, fleet_of

pytestmark = pytest.mark.bed("with-packages", "nats-server", "chromium", "--")
MARKUP = '<img src=x onerror="document.title=`owned`"></pre><script>document.title="owned"</script>'
MINIONS = {"web1": {"role": "web", "ports": [80, 443], "motto": MARKUP, MARKUP: 1}, "web2": {}, "db1": {}, "old1": {}}
RULES = {"admin": [".*", "@runner", "@wheel"], "viewer": [{"@runner": ["manage.status"]}, {"@wheel": ["key.finger"]}]}
TREE = """
    conf:
      file.managed:
        - name: /srv/{{ grains.id }}.conf
        - contents: "port = {{ pillar.get('port', 80) }}"
    {% if grains.id == 'db1' %}
    broken: test.fail_without_changes
    {% endif %}
"""


@pytest.fixture(scope="module")
def rig(request):
    for name in RULES:
        add_user(name)
    with fleet_of(MINIONS, request) as rig:
        rig.tree("top.sls", "base: {'*': [app]}")
        rig.tree("app.sls", TREE)
        rig.minions["old1"].stop()
        yield rig


@pytest.fixture(scope="module")
def api(rig):
    return Api(rig, RULES).start()


def tiles(page):
    return page.locator(".tile strong")


def test_the_fleet_at_a_glance_keeps_up(api, visit):
    page = visit("/")
    expect(tiles(page)).to_have_text(["3", "1", "0", "0", "4"])
    api.run(local("state.apply", "web1,web2,db1", tgt_type="list"))
    Path("/srv/web2.conf").write_text("port = 8080\n")
    api.run(local("state.apply", "web*", kwarg={"test": True}))
    expect(tiles(page)).to_have_text(["3", "1", "1", "1", "1"])
    expect(page.locator("#hosts .name")).to_have_text(["db1", "old1", "web2", "web1"])
    page.get_by_role("link", name="Drifted 1").click()
    expect(page.locator("#hosts .name")).to_have_text(["web2"])
    page.get_by_role("link", name="Drifted 1").click()
    page.get_by_label("Find a host").fill("WEB")
    page.keyboard.press("Enter")
    expect(page.locator("#hosts .name")).to_have_text(["web2", "web1"])


def test_a_host_shows_facts_and_history_and_can_be_planned(api, visit):
    api.run(local("state.apply", "web1"))
    api.run(local("test.ping", "web1"))
    Path("/srv/web1.conf").write_text("port = 81\n")
    page = visit("/dashboard/hosts/web1")
    expect(page.locator("#facts tr", has_text="roleweb")).to_have_text("roleweb")
    expect(page.locator("#facts tr", has_text="ports")).to_have_text("ports80, 443")
    expect(page.locator("#history .name").first).to_have_text("test.ping")
    page.get_by_role("button", name="Check for drift").click()
    expect(page.locator(".removed")).to_have_text("-port = 81")
    expect(page.locator(".added")).to_have_text("+port = 80")
    page.go_back()
    expect(page.locator("h1")).to_contain_text("drifted")
    assert Path("/srv/web1.conf").read_text() == "port = 81\n"


def test_a_job_unfolds_live_with_a_timeline(rig, api, visit):
    gates = "".join(
        f"{name}: {{cmd.run: [name: 'until [ -e /srv/{name} ]; do sleep 0.1; done']}}\n" for name in ("first", "second")
    )
    rig.tree("slow.sls", gates + "last: test.succeed_without_changes\n")
    jid = api.run(local("state.apply", "web1,old1", "local_async", tgt_type="list", arg=["slow"]))["jid"]
    page = visit(f"/dashboard/jobs/{jid}")
    Path("/srv/first").touch()
    expect(page.locator("#return")).to_contain_text("changed · 1 of 3")
    expect(page.locator(".legend a")).to_have_text(["1 running", "1 not connected"])
    Path("/srv/second").touch()
    expect(page.locator(".state .name")).to_contain_text(["first", "second", "last"])
    first, second, last = (span.bounding_box() for span in page.locator(".span rect").all())
    assert first["x"] < second["x"] < last["x"]
    page.get_by_role("link", name="Jobs").click()
    expect(page.locator("#jobs tr", has_text="slow")).to_contain_text("1 of 2 ok")


def test_text_from_minions_is_never_markup(rig, api, visit):
    rig.tree("_modules/odd.py", "def states():\n    return {'a_|-b_|-c_|-d': {'result': 'only looks like one'}}\n")
    high = {MARKUP: {"file.managed": [{"name": "/srv/page"}, {"contents": MARKUP}]}}
    Path("/srv/page").write_text("plain\n")
    chunks = [local("test.echo", arg=[MARKUP]), local("state.high", arg=[high]), local("odd.states")]
    echo, run, odd = (api.run({**it, "tgt": "web1", "full_return": True})["web1"]["jid"] for (it,) in chunks)
    page = visit(f"/dashboard/jobs/{odd}")
    expect(page.locator("#return")).to_contain_text("only looks like one")
    for path in ("/hosts/web1", f"/jobs/{echo}", f"/jobs/{run}", ""):
        page.goto(f"{api.url}/dashboard{path}")
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert (page.locator("main img, main script").count(), page.title() == "owned") == (0, False)


def test_a_pending_key_is_accepted_by_its_fingerprint(rig, api, visit):
    rig.master.stop()
    rig.master.configure(auto_accept=False)
    rig.master.start()
    newcomers = [rig.add_minion(name).start() for name in ("new1", "new2")]
    until(lambda: api.send("GET", "/healthz").status == 200)
    page = visit("/dashboard")
    page.get_by_role("link", name="2 keys waiting").click()
    finger = newcomers[0].natron("minion", "--finger").stdout.split()[-1]
    page.locator("tr", has_text=finger).get_by_role("button", name="Accept").click()
    expect(page.locator("td.name")).to_have_text(["new2"])
    assert rig.master.json("key")["minions_pre"] == ["new2"]
    assert api.audit()[-1]["calls"] == [{"fun": "key.accept", "arg": [], "kwarg": {"match": "new1"}}]

    for minion in newcomers:
        minion.stop()
    rig.master.natron("key", "-y", "-d", "new*")
    impostor = rig.add_minion("new2", "impostor").start()
    until(lambda: rig.master.json("key")["minions_pre"] == ["new2"])
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed meanwhile")
    impostor.stop()
    page.get_by_role("link", name="Keys").click()
    expect(page.locator("td.name")).to_have_text(["new2"])


def test_a_rollout_is_watched_resumed_and_undone(rig, api, visit):
    rig.await_up("web1", "web2")
    api.run(local("state.apply", "web*"))
    api.run(runner("rollout.start", tgt="web*", sls="app", pillar={"port": 443}, pause_after="canary"))
    page = visit("/dashboard/rollouts")
    page.get_by_role("link", name="app on web*").click()
    expect(page.locator("h1 .badge")).to_have_text("paused")
    expect(page.locator(".legend a")).to_have_text(["1 done", "1 waiting"])
    expect(page.locator("#progress")).to_contain_text("begun by admin")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("h1 .badge")).to_have_text("done")
    assert Path("/srv/web2.conf").read_text() == "port = 443\n"
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".legend a")).to_have_text(["2 undone"])
    assert Path("/srv/web2.conf").read_text() == "port = 80\n"
    steps = ["plan", "apply wave 1", "resume by", "apply wave 2", "undo by", "undo wave 2", "undo wave 1"]
    expect(page.locator("#parts .item")).to_contain_text(steps)
    expect(page.locator("#progress")).to_contain_text("holds back schedules and reactions on 2 hosts")
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Unhold").click()
    expect(page.locator("#parts")).to_contain_text("unhold by admin")
    expect(page.locator("#phase button, #progress .is-pending")).to_have_count(0)


def test_the_master_has_no_host_page_to_link_to(rig, api, visit):
    rig.tree("orch.sls", "step: test.nop")
    api.run(runner("state.orchestrate", mods="orch"))
    page = visit("/dashboard/jobs")
    page.get_by_role("link", name="state.orchestrate").first.click()
    expect(page.locator("#return h2")).to_contain_text("_master")
    expect(page.locator("#return h2 a")).to_have_count(0)


def test_a_host_that_is_only_partly_undone_is_shown(rig, api, visit):
    rig.tree("commands.sls", "both: {cmd.run: [names: ['true', 'false']]}")
    rollout = api.run(runner("rollout.start", tgt="db1", sls="commands", undo=True))
    page = visit(f"/dashboard/rollouts/{rollout}")
    expect(page.locator(".legend a")).to_have_text(["1 partly undone"])
    page.get_by_role("link", name="apply").click()
    expect(page.locator(".state .name")).to_contain_text(["both: true", "both: false"])


def test_a_job_is_whole_after_many_later_ones(api, visit):
    jid = api.run(local("test.echo", "web*", arg=["early"], full_return=True))["web1"]["jid"]
    api.run(local("test.ping", "web1") * 25)
    page = visit(f"/dashboard/jobs/{jid}")
    expect(page.locator(".legend a")).to_have_text(["2 ok"])
    expect(page.locator("#return")).to_contain_text("early")


def test_an_orchestration_shows_its_steps(rig, api, visit):
    rig.tree("orch.sls", "ping all: {salt.function: [name: test.ping, tgt: 'web*']}")
    jid = api.run(runner("state.orchestrate", "runner_async", mods="orch"))["jid"]
    expect(visit(f"/dashboard/jobs/{jid}").locator(".state .name")).to_contain_text(["ping all"])


def test_a_viewer_sees_only_what_the_rules_allow(visit):
    page = visit("/dashboard", "viewer")
    expect(page.locator("#hosts")).to_contain_text("web1")
    expect(page.locator("main button, #lately section")).to_have_count(0)
    expect(page.locator("nav a")).to_have_text(["Fleet", "Keys"])
    expect(page.locator("footer")).to_contain_text("A host (cache.grains)")
    for link in page.locator("a").all():
        assert page.request.get(link.evaluate("link => link.href")).status == 200
    page.goto(f"{page.url}/hosts/web1")
    expect(page.get_by_role("alert")).to_contain_text("viewer may not run cache.grains")
    expect(page.locator("nav a")).to_have_text(["Fleet", "Keys"])
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_label("Password")).to_be_visible()


def test_a_form_on_another_site_changes_nothing(api, visit):
    other = visit("/dashboard").context.new_page()
    form = f'<form method=post action="{api.url}/dashboard/plan"><button name=target value=*>Win</button></form>'
    # Another port of the same host: the browser does send the cookie.
    other.route("https://127.0.0.1:4443/", lambda route: route.fulfill(body=form, content_type="text/html"))
    other.goto("https://127.0.0.1:4443/")
    before = api.audit()
    other.get_by_role("button").click()
    expect(other.get_by_role("alert")).to_contain_text("another site")
    assert api.audit() == before


def test_a_condition_outlasts_the_history(rig, api, visit):
    rig.await_up("db1")
    api.run(local("state.apply", "db1"))
    page = visit("/dashboard?show=failing")
    expect(page.locator("#hosts .name")).to_have_text(["db1"])
    rig.master.stop()
    expect(page.get_by_role("status")).to_be_visible()
    rig.master.configure(keep_jobs_seconds=1)
    rig.master.start()
    until(lambda: api.send("GET", "/healthz").status == 200)
    rig.master.stop()  # the broker applies the new limit as it starts
    rig.master.start()
    until(lambda: api.send("GET", "/jobs", user="admin").data["return"] == [{}])
    page.reload()
    expect(page.locator("#hosts .name")).to_have_text(["db1"])

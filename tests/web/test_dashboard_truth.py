"""The dashboard says what is so, and shows no secret: in Chromium, in front of a live fleet."""

import json
import shutil
import signal
from base64 import b64encode
from pathlib import Path

import pytest
from browsing import browser, visit  # noqa: F401
from exchanges import add_user, local, runner
from playwright.sync_api import expect
from rig import until
from served import Api, fleet_of

pytestmark = pytest.mark.bed("with-packages", "nats-server", "chromium", "--")
LONG = "a-host-with-a-very-long-name.in-a-long-zone.eu-central-1.compute.internal.example.com"
RULES = {"admin": [".*", "@runner", "@wheel"], "colleague": ["@jobs"], "pinger": ["test.ping"]}


@pytest.fixture(scope="module")
def rig(request):
    for name in RULES:
        add_user(name)
    with fleet_of({"web1": {}, "web2": {}, LONG: {}}, request) as rig:
        rig.tree("top.sls", "base: {'*': [app]}")
        set_port(rig, 80)
        rig.tree("other.sls", "fine: test.nop")
        yield rig


@pytest.fixture(scope="module")
def api(rig):
    return Api(rig, RULES).start()


def set_port(rig, port):
    rig.tree(
        "app.sls",
        f"""
        /srv/{{{{ grains.id }}}}.conf: {{file.managed: [contents: "port = {port}"]}}
        a state that has a long name and may fail:
          {{cmd.run: [name: "false", onlyif: "test -e /srv/break-{{{{ grains.id }}}}"]}}
        """,
    )


def badges(page):
    return page.locator("h1 .badge")


def test_a_hosts_condition_is_kept_by_state(api, visit):
    Path("/srv/break-web1").touch()
    api.run(local("state.apply", "*"))
    page = visit("/dashboard/hosts/web1")
    expect(badges(page)).to_have_text(["up", "failing"])
    api.run(local("state.apply", "web1", arg=["other"]))
    api.run(local("state.apply", "web1", arg=["mistyped"]))
    Path("/srv/web1.conf").write_text("port = 81\n")
    api.run(local("state.plan", "web1"))
    expect(badges(page)).to_have_text(["up", "failing", "drifted"])
    expect(page.locator("#findings")).to_contain_text("app: /srv/web1.conf")
    for show in ("failing", "drifted"):
        page.goto(f"{api.url}/dashboard?show={show}")
        expect(page.locator("#hosts .name")).to_have_text(["web1"])
    Path("/srv/break-web1").unlink()
    api.run(local("state.apply", "web1"))
    expect(page.locator(".tile strong")).to_have_text(["3", "0", "0", "0", "0"])


def test_a_busy_host_is_not_failing(rig, api, visit):
    rig.tree("slow.sls", "wait: {cmd.run: [name: 'touch /srv/busy; until [ -e /srv/go ]; do sleep 0.1; done']}")
    api.run(local("state.apply", "web2", "local_async", arg=["slow"]))
    until(Path("/srv/busy").exists)
    assert "in progress" in api.run(local("state.plan", "web2"))["web2"][0]
    page = visit("/dashboard/hosts/web2")
    expect(page.locator("#history .badge").first).to_have_text("failed")
    expect(badges(page)).to_have_text(["up", "converged"])
    page.get_by_role("button", name="Check for drift").click()
    Path("/srv/go").touch()
    expect(page.locator(".legend a")).to_have_text(["1 ok"])


def test_a_failed_rollout_links_to_its_jobs_and_its_canary_is_drifted(rig, api, visit):
    set_port(rig, 443)
    rollout = api.run(runner("rollout.start", tgt="web*", check="false", undo=True))
    page = visit(f"/dashboard/rollouts/{rollout}")
    expect(page.locator(".legend a")).to_have_text(["1 undone", "1 not reached"])
    page.locator("tr", has_text="web1").get_by_role("link", name="Its job").click()
    expect(page.locator("h1")).to_contain_text("cmd.run false")
    page.get_by_role("link", name="Part of a rollout").click()
    page.get_by_role("link", name="web1").click()
    expect(badges(page)).to_have_text(["up", "drifted"])
    set_port(rig, 80)
    api.run(local("state.apply", "web*"))
    expect(badges(page)).to_have_text(["up", "converged"])


def test_steering_is_recorded_under_the_users_name_and_a_refused_undo_changes_no_label(rig, api, visit):
    set_port(rig, 8080)
    rollout = rig.master.json("run", "rollout.start", "web*", "pause_after=canary")
    page = visit(f"/dashboard/rollouts/{rollout}")
    page.get_by_role("button", name="Resume").dblclick()
    expect(badges(page)).to_have_text("done")
    expect(page.locator("#parts .item", has_text="resume")).to_have_text(["resume by adminjust now"])
    for name in ("web1", "web2"):
        Path(f"/srv/{name}.conf").write_text("by hand\n")
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".legend a")).to_have_text(["2 not undone"])
    expect(badges(page)).to_have_text("done")
    page.goto(f"{api.url}/dashboard/jobs?search=history.undo+admin")
    expect(page.locator("#jobs .name").first).to_have_text("history.undo")


def test_jobs_are_counted_and_filtered(api, visit):
    api.run(local("cmd.run", "web*", arg=["test {{ grains.id }} = web1 # marker"], kwarg={"template": "jinja"}))
    api.run(local("cmd.run", "web1", arg=["true # marker"]))
    page = visit("/dashboard/jobs")

    def rows(search="marker", host="", outcome="Any outcome"):
        page.get_by_label("Find a job").fill(search)
        page.get_by_label("On a host").fill(host)
        page.get_by_label("Outcome").select_option(label=outcome)
        page.get_by_label("Time").select_option(label="Last hour")
        page.get_by_role("button", name="Filter").click()
        return page.locator("#jobs td.nowrap")

    expect(rows(" cmd.* marker\u00a0")).to_have_text(["1 of 1 ok", "1 failed, 1 of 2 ok"])
    expect(rows(outcome="Failed")).to_have_text(["1 failed, 1 of 2 ok"])
    expect(rows(host="web2")).to_have_count(1)
    expect(rows(host="web1", outcome="Failed")).to_have_count(0)
    page.goto(f"{api.url}/dashboard/jobs?within=0.001s")
    expect(page.locator("#jobs")).to_contain_text("No job matches")
    page.goto(f"{api.url}/dashboard?search=+web%3F+")
    expect(page.locator("#hosts .name")).to_have_count(2)


def test_a_form_that_is_sent_twice_acts_once(api, visit):
    page, before = visit("/dashboard/hosts/web1"), len(api.audit())
    page.evaluate("""() => Promise.all([1, 2].map(() =>
        fetch("/dashboard/plan", {method: "POST", body: new URLSearchParams({target: "web2"})})))""")
    page.get_by_role("button", name="Check for drift").dblclick()
    expect(page.locator("h1")).to_contain_text("state.plan")
    assert [each["tgt"] for each in api.audit()[before:]] == ["web2", "web1"]


def test_every_error_is_a_page_with_the_navigation(api, visit):
    page = visit("/dashboard")
    for path in ("/dashboard/nothing", "/dashboard/plan", "/dashboard/jobs/1", "/dashboard/rollouts/1", "/nothing"):
        assert page.goto(api.url + path).status >= 400
        expect(page.get_by_role("alert")).to_be_visible()
        expect(page.locator("nav a")).to_have_count(4)


@pytest.mark.parametrize(("user", "heading"), [("colleague", "Jobs"), ("pinger", "No pages")])
def test_a_user_arrives_at_a_page_that_is_theirs(visit, user, heading):
    expect(visit("/dashboard", user).locator("h1")).to_have_text(heading)


def test_a_phone_shows_whole_names_and_every_button(api, visit):
    jid = api.run(local("state.apply", "a-host*", full_return=True))[LONG]["jid"]
    page = visit("/dashboard")
    page.set_viewport_size({"width": 360, "height": 740})
    for path in ("", "/jobs", f"/hosts/{LONG}", "/rollouts", "/keys", f"/jobs/{jid}"):
        page.goto(f"{api.url}/dashboard{path}")
        boxes = [each.bounding_box() for each in page.locator("button, .badge, .name").all()]
        assert max(box["x"] + box["width"] for box in boxes) <= 360, path
    assert page.locator(".state .name").evaluate_all("all => all.every(it => it.scrollWidth <= it.clientWidth)")
    assert page.locator(".state .name").first.bounding_box()["width"] > 250


def test_a_live_update_keeps_the_focus(api, visit):
    page = visit("/dashboard/jobs")
    link = page.locator("#jobs a.name").nth(1)
    address = link.get_attribute("href")
    link.focus()
    api.run(local("test.echo", "web1", arg=["a newer job"]))
    expect(page.locator("#jobs")).to_contain_text("a newer job")
    assert page.evaluate("document.activeElement.getAttribute('href')") == address


def test_a_changed_password_is_on_no_page_and_in_no_event_or_log(rig, api, visit):
    passwords = ["Tulip@old1", "Orchid@new2"]
    rig.pillar("top.sls", "base: {'*': [db]}")
    rig.tree(
        "db.sls",
        """
        /srv/db-{{ grains.id }}: {file.managed: [contents: "{{ pillar.db.password }}"]}
        "echo {{ pillar.db.password | base64_encode | reverse }}": cmd.run
        tell: {event.send: [data: {login: "{{ pillar.db.password }}"}]}
        """,
    )
    rollouts = []
    for password in passwords:
        schedule = {"leak": {"function": "cmd.run", "args": ["cat /srv/db-web1"], "seconds": 1}}
        rig.pillar("db.sls", json.dumps({"db": {"password": password}, "schedule": schedule}))
        api.run(local("cmd.run", "web2", arg=[f"echo {password}"], metadata={"note": password}))  # before any render
        rig.master.natron("exec", "-I", f"db:password:{password}", "test.ping")
        rollouts.append(api.run(runner("rollout.start", tgt="web1", sls="db", check="cat /srv/db-web1; false")))
        until(lambda: api.run(runner("rollout.status", id_=rollouts[-1]))["phase"] == "failed")
        api.run(local("saltutil.refresh_pillar", "web1"))
        for call in (["pillar.items"], ["state.show_sls", "db"], ["cmd.run", f"echo {password}"]):
            told = api.run(local(call[0], "web1", arg=call[1:], full_return=True))["web1"]
            assert password in json.dumps(told["ret"])
        assert password in api.send("GET", f"/jobs/{told['jid']}", user="admin").text
        assert password not in api.send("GET", f"/jobs/{told['jid']}", user="colleague").text
        rig.master.natron("exec", "web2", "cmd.run", f"true --password=typed-{password[::-1]}")
        rig.minions["web1"].natron("call", "event.send", "mine/secret", f"login={password}")
    rig.pillar("db.sls", "")
    api.run(local("saltutil.refresh_pillar", "web1"))
    rig.master.stop()  # so that it knows them from the store alone
    rig.master.start()
    until(lambda: api.send("GET", "/healthz").status == 200)
    rig.await_up("web1", "web2", LONG)
    seen = rig.master.natron("run", "state.event", "since=1h", "follow=False").stdout.splitlines()
    assert any("mine/secret" in line for line in seen)
    assert any('"schedule": "leak"' in line for line in seen)
    page = visit("/dashboard")
    paths = ["", "/jobs", "/hosts/web1", *(f"/rollouts/{each}" for each in rollouts)]
    paths += [f"/jobs/{jid}" for jid in api.run(runner("jobs.list_jobs"))]
    seen += [page.request.get(f"{api.url}/dashboard{path}").text() for path in paths]
    seen += [json.dumps(api.run(runner("jobs.list_jobs"))), *(daemon.log() for daemon in rig.daemons)]
    seen.append(json.dumps(api.audit()))
    forms = [
        *passwords,
        *(each[::-1] for each in passwords),
        *(b64encode(each.encode()).decode()[::-1] for each in passwords),
    ]
    assert [(form, text[:200]) for form in forms for text in seen if form in text] == []


def test_a_rejection_is_confirmed_and_can_be_taken_back(rig, api, visit):
    rig.master.stop()
    rig.master.configure(auto_accept=False)
    rig.master.start()
    for name in ("new1", "new2"):
        rig.add_minion(name).start()
    until(lambda: api.send("GET", "/healthz").status == 200 and len(rig.master.json("key")["minions_pre"]) == 2)
    page = visit("/dashboard/keys")
    page.locator("tr", has_text="new2").get_by_role("button", name="Accept").dblclick()
    expect(page.locator("td.name")).to_have_text(["new1"])
    for answer, state in (("dismiss", "pending"), ("accept", "rejected")):
        page.once("dialog", lambda question, answer=answer: getattr(question, answer)())
        page.get_by_role("button", name="Reject").click()
        expect(page.locator("td .badge")).to_have_text([state])
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("main")).to_contain_text("No key is waiting")
    assert {"new1", "new2"} <= set(rig.master.json("key")["minions"])


def test_the_open_page_of_a_deleted_host_says_so(rig, visit):
    page = visit("/dashboard/hosts/new2")
    rig.master.natron("key", "-y", "-d", "new*")
    expect(page.get_by_role("alert")).to_contain_text("no minion new2 has an accepted key")
    expect(page.locator("#stale")).to_be_hidden()


def test_a_frozen_minion_goes_down_while_it_is_watched(rig, visit):
    rig.await_up("web1", "web2", LONG)
    page = visit("/dashboard?show=down")
    expect(page.locator("#hosts .name")).to_have_count(0)
    rig.minions["web2"].process.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator("#hosts .name")).to_have_text(["web2"], timeout=120_000)
    finally:
        rig.minions["web2"].process.send_signal(signal.SIGCONT)
    expect(page.locator("#hosts .name")).to_have_count(0)


def test_a_clone_is_shown(rig, api, visit):
    clone, original = rig.add_minion("web2", "clone"), rig.minions["web2"]
    shutil.copytree(original.folder / "home", clone.folder / "home", ignore=shutil.ignore_patterns("socket"))
    clone.start()
    try:
        until(lambda: "two machines" in rig.master.log())
    finally:
        clone.stop()
    page = visit("/dashboard")
    page.locator("tr", has_text="cloned").get_by_role("link", name="web2").click()
    expect(page.locator("#findings")).to_contain_text("two machines have the ID and key of web2")

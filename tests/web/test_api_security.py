"""The API's rows of docs/security.md, against real PAM."""

import json
import os
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException
from itertools import takewhile
from pathlib import Path

import pytest
from exchanges import FORM, MINIONS, PASSWORD, YAML, add_user, credentials, local, runner
from hypothesis import given, settings
from hypothesis import strategies as st
from served import Api, fleet_of

from natron.fleet import client
from natron.web import app
from natron.web.settings import Http

pytestmark = pytest.mark.bed("with-packages", "nats-server", "--")
EVERYTHING = [".*", "@runner", "@wheel"]
REACH = {"web*": {"web1"}, "G@role:db": {"db1"}, "not web1": {"db1"}, "L@web1,db1": {"web1", "db1"}, "none*": set()}
RULES = {
    "admin": EVERYTHING,
    "idle": ["nothing.at_all"],
    "jobber": ["@jobs"],
    "pinger": ["test.*"],
    "picky": [{"*": [{"test.echo": {"kwargs": {"text": "up"}}}, {"cmd.run": {"args": ["echo hi"]}}]}],
    "ops%": ["test.ping"],
    **dict.fromkeys(("leaver", "locked", "blank"), EVERYTHING),
    **{f"reach{number}": [{target: ["test.ping"]}] for number, target in enumerate(REACH)},
}
QUICK_PAM = {"auth.pam.service": "quick"}
SECRET = "marigold-7731"


@pytest.fixture(scope="module")
def rig(request):
    # Debian's own stack, without its pause after a wrong password.
    Path("/etc/pam.d/quick").write_text("auth required pam_unix.so nullok nodelay\n@include common-account\n")
    subprocess.run(["groupadd", "ops"], check=True)
    for name in [*(name for name in RULES if name.isalnum()), "stranger"]:
        add_user(name)
    add_user("member", "--groups", "ops")
    with fleet_of(MINIONS, request) as rig:
        yield rig


@pytest.fixture(scope="module")
def api(rig):
    api = Api(rig, RULES, {"max_login_failures": 1000}, token_expire_user_override=True, **QUICK_PAM)
    usual = os.umask(0)  # its files must be private all the same
    api.start()
    os.umask(usual)
    return api


@pytest.fixture(scope="module", autouse=True)
def dawdler(api):
    """Begins a request and never ends it. The last test looks at what has become of it."""
    (connection := api.connect()).connect()
    connection.sock.sendall(b"GET / HTTP/1.1\r\n")
    return connection.sock


def status(api, token, chunks=None):
    return api.send("POST", "/", chunks or local("test.ping", "web1"), {"X-Auth-Token": token}).status


def filled(path):
    return path.replace("{id}", "web1").replace("{tag:path}", "tag").replace("{name}", "live.js")


def test_every_route_needs_a_login_but_these(api):
    answered = set()
    for method, path, _ in app.table(Http()):
        for headers in ({}, {"X-Auth-Token": "0" * 40}, {"Cookie": "session_id=../../etc/passwd"}):
            body = "client=local&tgt=*&fun=test.ping" if method == "POST" else None
            if api.send(method, filled(path), body, {**headers, "Content-Type": FORM}).status != 401:
                answered.add(f"{method} {path}")
    assert answered == {"GET /", "GET /login", "GET /healthz", "GET /ca.pem", "GET /dashboard/static/{name}"}


def test_every_route_needs_a_rule_but_these(api):
    answered = set()
    for entry in app.table(Http()):
        if isinstance(entry, app.Guarded) and entry.path not in ("/events", "/command"):
            verb = "pause" if "rollouts" in entry.path else "accept"
            body = f"client=local&tgt=*&target=*&fun=test.ping&verb={verb}" if entry.method == "POST" else None
            headers = {"X-Auth-Token": api.log_in("idle"), "Content-Type": FORM}
            if api.send(entry.method, filled(entry.path), body, headers).status != 401:
                answered.add(entry.path)
    assert answered == {"/logout", "/dashboard", "/dashboard/logout", "/hook", "/hook/{tag:path}"}
    assert api.send("POST", "/keys", {"mid": "new", **credentials("idle")}).status == 401


def test_a_token_expires(api):
    token = api.log_in("admin", token_expire=0.2)
    time.sleep(0.2)
    assert status(api, token) == 401


def test_a_token_ends_with_its_account_or_group(api):
    tokens = [api.log_in("leaver"), api.log_in("member")]
    assert [status(api, token) for token in tokens] == [200, 200]
    subprocess.run(["usermod", "--expiredate", "1970-01-02", "leaver"], check=True)
    subprocess.run(["usermod", "--groups", "", "member"], check=True)
    assert [status(api, token) for token in tokens] == [401, 401]
    assert api.send("POST", "/login", credentials("leaver")).status == 401


def test_who_cannot_log_in(api):
    subprocess.run(["usermod", "--lock", "locked"], check=True)
    subprocess.run(["passwd", "--delete", "blank"], check=True)
    attempts = [("locked", PASSWORD), ("blank", ""), ("blank", "any"), ("stranger", PASSWORD), ("nobody1", PASSWORD)]
    attempts += [("admin\0x", PASSWORD), ("admin", f"{PASSWORD}\0x"), (["admin"], PASSWORD), ("admin", None)]
    assert {api.send("POST", "/login", credentials(*each)).status for each in attempts} == {401}


def test_a_logout_ends_the_token_everywhere(rig, api):
    other, token = Api(rig, RULES, **QUICK_PAM).start(), api.log_in("admin")
    events = other.events(token)
    assert api.send("POST", "/logout", headers={"X-Auth-Token": token}).status == 200
    assert status(other, token) == 401
    assert list(events) == []
    other.stop()


@settings(max_examples=30)
@given(
    st.sampled_from(list(enumerate(REACH.values()))),
    st.lists(st.sampled_from(["*", "web1", "db*", "G@role:web", "not db1", "L@db1", "none"]), min_size=1, max_size=2),
    st.sampled_from([" or ", " and "]),
    st.sampled_from(["local", "local_batch"]),
)
def test_a_job_reaches_all_its_targets_or_none(api, user, terms, joint, kind):
    (number, allowed), chunk = user, local("test.ping", joint.join(terms), tgt_type="compound")
    meant = set(api.run(chunk))
    answer = api.send("POST", "/", [{**chunk[0], "client": kind}], user=f"reach{number}")
    assert answer.status == (200 if meant <= allowed else 401)
    if answer.status == 200:
        assert {name for returns in answer.data["return"] for name in returns} == meant


def test_arguments_are_checked_as_they_will_be_used(api):
    token = api.token("picky")
    for given_as in ({"arg": ["text=up"]}, {"kwarg": {"text": "up"}}, {"arg": [{"__kwarg__": True, "text": "up"}]}):
        assert status(api, token, local("test.echo", **given_as)) == 200
    assert status(api, token, local("test.echo", arg=["text=up"], kwarg={"text": "down"})) == 401
    assert status(api, token, local("test.echo", arg=["text=up", {"__kwarg__": True, "text": "down"}])) == 401
    assert status(api, token, local("cmd.run", arg=["echo hi"])) == 200
    for command in ("echo hi; id", "echo hi\nid", "echo hi\n"):
        assert status(api, token, local("cmd.run", arg=[command])) == 401


def test_events_show_only_what_the_user_may_look_up(api):
    streams = {user: api.events(api.token(user)) for user in ("admin", "jobber", "pinger")}
    api.send("POST", "/hook/one", {}, user="admin")
    api.run(local("test.echo", "web1", arg=["for admin"]))
    api.run(local("test.echo", "web1", arg=["for pinger"]), "pinger")
    seen = {
        user: json.dumps(list(takewhile(lambda each: each["data"].get("return") != "for pinger", events)))
        for user, events in streams.items()
    }
    told = {user: [word in text for word in ("hook/one", "for admin", "for pinger")] for user, text in seen.items()}
    assert told == {"admin": [True, True, True], "jobber": [False, True, True], "pinger": [False, False, True]}


def test_a_tag_cannot_forge_an_event(rig, api):
    events = api.events(api.token("admin"))
    tag = 'mine\ndata: {"tag": "forged"}\r\n\r\n'
    client.connect(rig.master.options).ask("fire", tag=tag, data={})
    api.send("POST", "/hook/end", {}, user="admin")
    tags = list(takewhile(lambda each: not each.endswith("hook/end"), (event["tag"] for event in events)))
    assert tag in tags
    assert "forged" not in tags


@pytest.mark.parametrize(
    "browser",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "https://other.test"},
        {"Origin": "null"},
    ],
)
def test_another_site_can_change_nothing(api, browser):
    headers = {**browser, "Cookie": f"session_id={api.token('admin')}"}
    for method, path, _ in app.table(Http()):
        if method == "POST" or path.startswith("/minions"):
            assert api.send(method, filled(path), {}, headers).status == 403
    page = api.send("GET", "/dashboard", headers=headers)
    assert page.status == 200
    assert "Access-Control-Allow-Origin" not in page.headers
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_a_login_leads_only_to_the_dashboard(api):
    for back, led_to in {"https://other.test/": "/dashboard", "//other.test": "/dashboard//other.test"}.items():
        form = f"username=admin&password={PASSWORD}&back={back}"
        assert api.send("POST", "/dashboard/login", form, {"Content-Type": FORM}).headers["Location"] == led_to


def test_strings_stay_text(api):
    for name in ("..%2F..%2Fapp.py", "..", "%00", "x" * 5000):
        assert api.send("GET", f"/dashboard/static/{name}").status == 404
    assert api.send("POST", "/keys", {"mid": "../a\r\nSet-Cookie: x", **credentials("admin")}).status == 400
    answer = api.send("POST", "/", local("test.ping", **{"a\r\nSet-Cookie: x": 1}), user="admin")
    assert (answer.status, answer.headers["Set-Cookie"]) == (200, None)
    assert api.run(local("test.echo", "web1", arg=["{{ 6 * 7 }}"])) == {"web1": "{{ 6 * 7 }}"}
    evaluated = "!!python/object/apply:os.getpid []"
    assert api.send("POST", "/hook", evaluated, {"Content-Type": YAML}, user="admin").status == 400


def test_a_body_has_limits(api):
    (connection := api.connect()).request("POST", "/login", headers={"Content-Length": str(1 << 30)})
    assert connection.getresponse().status == 413  # before any of it is sent
    (connection := api.connect()).request("POST", "/login", iter([b"x" * 1024] * 1025))
    assert connection.getresponse().status == 413
    laughs = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    assert api.send("POST", "/login", laughs, {"Content-Type": YAML}).status == 400
    for body in ("[" * 100_000, "[" * 200 + "]" * 200, b"\xff", "9" * 5000, json.dumps([{}] * 1001)):
        assert api.send("POST", "/run", body).status == 400


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
KEYS = [
    "client",
    "fun",
    "tgt",
    "tgt_type",
    "arg",
    "kwarg",
    "timeout",
    "batch",
    "subset",
    "ret",
    "metadata",
    "delimiter",
]


@settings(max_examples=100)
@given(
    st.sampled_from([local("test.ping", "none", "local_batch"), local("test.arg", "web1"), runner("jobs.list_job")]),
    st.dictionaries(st.sampled_from(KEYS), ANYTHING, min_size=1, max_size=2),
)
def test_no_request_is_the_servers_fault(api, chunks, changes):
    answer = api.send("POST", "/", {**chunks[0], **changes}, user="admin")
    assert answer.status in (200, 400), answer.text
    assert "our bug" not in answer.text


def test_guesses_are_limited_by_address_and_by_name(rig):
    strict = Api(rig, RULES, {"max_login_failures": 2}, **QUICK_PAM).start()
    token = strict.token("admin")

    def attempt(source, user="admin", password="wrong"):
        claimed = {"X-Forwarded-For": os.urandom(4).hex()}
        return strict.send("POST", "/login", credentials(user, password), claimed, source=source).status

    with ThreadPoolExecutor(12) as pool:
        assert set(pool.map(lambda _: attempt("127.0.0.1", password=PASSWORD), range(12))) == {200}
        assert 2 <= list(pool.map(attempt, ["127.0.0.1"] * 12)).count(401) <= 5
    assert attempt("127.0.0.1", "pinger", PASSWORD) == 429
    assert strict.send("POST", "/run", local("test.ping", **credentials("admin"))).headers["Retry-After"] == "60"
    assert attempt("127.0.0.2", password=PASSWORD) == 200
    assert [attempt(f"127.0.1.{number}") for number in range(1, 10)][-1] == 429
    assert status(strict, token) == 200
    strict.stop()


def test_tls_is_on_unless_it_is_turned_off(rig, api):
    (plain := HTTPConnection("127.0.0.1", api.port)).request("GET", "/healthz")
    with pytest.raises((HTTPException, ConnectionError)):
        plain.getresponse()
    files = {"ssl_crt": str(api.state / "api.crt"), "ssl_key": str(api.state / "api.key")}
    configured = Api(rig, RULES, files).start()
    assert Path(files["ssl_crt"]).read_text().startswith(ssl.get_server_certificate(("127.0.0.1", configured.port)))
    assert "has no ssl_crt" not in configured.log()
    configured.stop()
    broken = Api(rig, RULES, {**files, "ssl_key": "/etc/hostname"}).natron("api")
    assert (broken.returncode, broken.stderr.startswith("error: cannot use")) == (1, True)


def test_the_audit_record_tells_who_ran_what(api):
    before = len(api.audit())
    api.send("POST", "/login", credentials("pinger", "wrong"))
    token = api.log_in("pinger")
    ran = api.send("POST", "/", local("test.echo", "w*", "local_async", arg=["hi"]), {"X-Auth-Token": token})
    status(api, token, runner("manage.up"))
    api.send("POST", "/logout", headers={"X-Auth-Token": token})
    lines = api.audit()[before:]
    assert [line["action"] for line in lines] == ["login refused", "login", "run", "refused", "logout"]
    assert {(line["format"], line["user"], line["address"]) for line in lines} == {(1, "pinger", "127.0.0.1")}
    assert lines[2]["calls"] == [{"fun": "test.echo", "arg": ["hi"], "kwarg": {}}]
    assert (lines[2]["tgt"], lines[2]["minions"], lines[2]["jid"]) == ("w*", 1, ran.data["return"][0]["jid"])


def test_what_cannot_be_recorded_is_not_done(api, tmp_path):
    token, record = api.token("admin"), api.state / "audit.jsonl"
    record.unlink()
    record.mkdir()
    assert status(api, token, local("file.touch", arg=[str(tmp_path / "ran")])) == 503
    record.rmdir()
    assert status(api, token) == 200
    assert [line["calls"][0]["fun"] for line in api.audit()] == ["test.ping"]
    assert not (tmp_path / "ran").exists()


def test_no_secret_is_kept_or_logged(rig, api, tmp_path):
    api.run(local("test.arg", "web1", arg=[f"password={SECRET}"], kwarg={"pillar": {"db": {"api_key": SECRET}}}))
    api.send("POST", "/login", credentials(SECRET))  # typed into the wrong field
    api.send("POST", "/run", local("test.ping", **credentials("admin")))
    api.send("POST", "/hook", {}, user="admin")
    assert SECRET not in api.send("POST", "/login", f"password: {SECRET}: x", {"Content-Type": YAML}).text
    told = api.log() + rig.master.log() + json.dumps(api.audit())
    assert [each for each in (SECRET, PASSWORD, api.token("admin")) if each in told] == []
    assert rig.master.natron("master", "--backup", tmp_path / "all").returncode == 0  # the whole store, unsealed
    stored = (tmp_path / "all").read_bytes()
    assert b"tokens1" in stored
    assert [each for each in (PASSWORD, api.token("admin")) if each.encode() in stored] == []
    assert {path.stat().st_mode & 0o077 for path in api.state.iterdir()} == {0}


def test_a_slow_or_senseless_client_harms_nobody(api, dawdler):
    with socket.create_connection(("127.0.0.1", api.port)) as raw:
        raw.sendall(os.urandom(1000))
    assert dawdler.recv(1) == b""
    assert api.run(local("test.ping")) == {"web1": True, "db1": True}
    assert "Traceback" not in api.log()

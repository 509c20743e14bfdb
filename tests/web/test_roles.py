"""Roles, on a real fleet: with real accounts and PAM, and a real slapd."""

import json
import os
import pwd
import re
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from exchanges import CLIENTS, MINIONS, PASSWORD, add_user, credentials, local
from rig import NATRON, free_port, until
from served import Api, fleet_of

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet.access.ldap import Directory
from natron.fleet.master.identity import Identity
from natron.fleet.transports import UserSocket
from natron.util.ipc import Denied, Unavailable

pytestmark = pytest.mark.bed("with-packages", "nats-server", "slapd", "--")
WEB = [{"web*": ["test.*", "state.*"]}, "@jobs", "@manage", "@cache", "@rollout", {"@token": ["create|list|revoke"]}]
PAM = {"senior": [".*", "@runner", "@wheel"], "junior": WEB, "banned": [".*"]}
LDAP = {"ops%": ["test.ping"], "devs%": ["test.echo"]}
BASE = "dc=example,dc=test"
PEOPLE = f"ou=People,{BASE}"
# Python itself may lie where only root can read.
MAY_READ = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]


@pytest.fixture(scope="module")
def slapd(tmp_path_factory):
    """Yield the options for it. Like Active Directory, it takes a name without a password for an anonymous bind."""
    folder, plain, secure = tmp_path_factory.mktemp("slapd"), free_port(), free_port()
    identity = Identity(str(folder))
    for name, data in zip(("crt", "key", "ca"), (*identity.certify(["127.0.0.1"]), identity.authority.encode())):
        (folder / name).write_bytes(data)
    schemas = "".join(f"include /etc/ldap/schema/{name}.schema\n" for name in ("core", "cosine", "nis"))
    (folder / "conf").write_text(
        f"{schemas}modulepath /usr/lib/ldap\nmoduleload back_mdb\nallow bind_anon_dn\n"
        f"TLSCertificateFile {folder}/crt\nTLSCertificateKeyFile {folder}/key\n"
        f'database mdb\nsuffix "{BASE}"\ndirectory {folder}\n'
    )
    entries = [f"dn: {BASE}\nobjectClass: domain"]
    entries += [f"dn: ou={name},{BASE}\nobjectClass: organizationalUnit" for name in ("People", "Groups")]
    account = f"objectClass: account\nobjectClass: simpleSecurityObject\nuserPassword: {PASSWORD}"
    entries += [f"dn: uid={name},{PEOPLE}\n{account}" for name in ("ann", "bob", "reader", "a(b)")]
    entries += [
        f"dn: cn=ops,ou=Groups,{BASE}\nobjectClass: posixGroup\ngidNumber: 1\nmemberUid: ann\nmemberUid: a(b)",
        f"dn: cn=devs,ou=Groups,{BASE}\nobjectClass: groupOfNames\nmember: uid=bob,{PEOPLE}",
    ]
    subprocess.run(["/usr/sbin/slapadd", "-f", folder / "conf"], input="\n\n".join(entries), text=True, check=True)
    addresses = f"ldap://127.0.0.1:{plain} ldaps://127.0.0.1:{secure}"
    with subprocess.Popen(["/usr/sbin/slapd", "-d0", "-f", folder / "conf", "-h", addresses]) as server:

        def listens():
            with suppress(OSError), socket.create_connection(("127.0.0.1", secure)):
                return True

        until(listens)
        reader = {"binddn": f"uid=reader,{PEOPLE}", "bindpw": PASSWORD, "filter": "uid={{ username }}"}
        yield {"server": "127.0.0.1", "port": plain, "basedn": BASE, **reader}, secure, str(folder / "ca")
        server.terminate()


def dotted(options):
    return {f"auth.ldap.{key}": value for key, value in options.items()}


@pytest.fixture(scope="module")
def rig(request, slapd):
    Path("/etc/pam.d/quick").write_text("auth required pam_unix.so nodelay\n@include common-account\n")
    subprocess.run(["groupadd", "watchers"], check=True)
    for name in ("senior", "junior", "stranger", "banned"):
        add_user(name)
    add_user("watcher", "--groups", "watchers")
    options = {
        "publisher_acl": {"jun.*": WEB, "watchers%": ["test.ping"], "ban*": [".*"]},
        "publisher_acl_blacklist": {"users": ["banned"], "modules": ["system.*"]},
        "sudo_acl": True,
        "external_auth": {"pam": PAM, "ldap": LDAP},
        "auth.pam.service": "quick",
        "netapi_enable_clients": CLIENTS,
    }
    with fleet_of(MINIONS, request, **options, **dotted(slapd[0])) as rig:
        rig.folder.chmod(0o755)
        rig.tree("app.sls", "fine: test.succeed_with_changes")
        yield rig


@pytest.fixture(scope="module")
def api(rig):
    return Api(rig, PAM, external_auth={"pam": PAM, "ldap": LDAP}).start()


@pytest.fixture
def laptop(api, tmp_path):
    def natron(*words, input="", **environment):
        home = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "NATRON_HOME": str(tmp_path / "none")}
        return subprocess.run([*NATRON, *words], input=input, env=home | environment, capture_output=True, text=True)

    def log_in(name, *more):
        done = natron("login", api.url, "--fingerprint", pin(api), *more, input=f"{name}\n{PASSWORD}\n")
        assert done.returncode == 0, done.stderr

    def start(*words):
        home = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        return subprocess.Popen(
            [*NATRON, *words], env=home, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    natron.log_in, natron.start = log_in, start
    return natron


def pin(api):
    return re.search(r"or pin (\S+)", api.log())[1]


def on_master(rig, name, command, *words):
    home = Path("/tmp", f"home-{name}")
    home.mkdir(exist_ok=True)
    os.chown(home, pwd.getpwnam(name).pw_uid, -1)
    account = ["setpriv", f"--reuid={name}", f"--regid={pwd.getpwnam(name).pw_gid}", "--clear-groups", *MAY_READ]
    started = [*account, *rig.master.command(command, *words)]
    return subprocess.run(started, env={"HOME": str(home)}, cwd="/", input="", capture_output=True, text=True)


def refusal(done):
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    return done.stderr.splitlines()[0].removeprefix("error: ")


def printed(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_publisher_acl_goes_by_the_kernels_word(rig, api):
    assert printed(on_master(rig, "junior", "exec", "--out=json", "web*", "test.ping")) == {"web1": True}
    assert api.audit()[-1].items() >= {"action": "run", "user": "junior", "eauth": "local", "hosts": ["web1"]}.items()
    assert on_master(rig, "watcher", "exec", "*", "test.ping").returncode == 0
    refused = {
        ("junior", "exec", "*", "test.ping"): "junior may run nothing on some of these minions",
        ("junior", "exec", "web1", "cmd.run", "id"): "junior may not run cmd.run",
        ("junior", "key", "-L"): "junior may not run key.list_all",
        ("watcher", "run", "jobs.list_jobs"): "watcher may not run jobs.list_jobs",
        ("stranger", "exec", "web1", "test.ping"): "publisher_acl has no rule for stranger",
        ("banned", "exec", "web1", "test.ping"): "publisher_acl_blacklist has the user banned",
    }
    assert {words: refusal(on_master(rig, *words)) for words in refused} == refused
    assert [line["action"] for line in api.audit()[-len(refused) :]] == ["refused"] * len(refused)


def test_sudo_and_the_blacklist_hold_for_root(rig, api):
    sudo = {"env": {**os.environ, "SUDO_USER": "junior"}}
    assert rig.master.natron("exec", "web1", "test.ping", **sudo).returncode == 0
    assert api.audit()[-1].items() >= {"user": "sudo_junior", "person": "junior"}.items()
    assert "sudo_junior may" in refusal(rig.master.natron("exec", "db1", "test.ping", **sudo))
    assert "only root may" in refusal(rig.master.natron("key", "-y", "--rotate-master-key", **sudo))
    assert "blacklist has system.get_computer_name" in refusal(
        rig.master.natron("exec", "db1", "system.get_computer_name")
    )
    assert rig.master.json("run", "salt.execute", "db1", "test.ping") == {"db1": True}
    assert "blacklist has" in refusal(rig.master.natron("run", "salt.execute", "db1", "system.get_computer_name"))


def test_a_password_on_the_master_and_its_token(rig):
    login = ("--auth=pam", "--username=senior", f"--password={PASSWORD}")
    assert "password is wrong" in refusal(on_master(rig, "stranger", "exec", *login, "--password=x", "*", "test.ping"))
    assert printed(on_master(rig, "stranger", "key", *login, "--out=json"))["minions"] == ["db1", "web1"]
    assert "no rule for stranger" in refusal(on_master(rig, "stranger", "run", "manage.up"))
    assert on_master(rig, "stranger", "exec", *login, "-T", "db1", "test.ping").returncode == 0
    assert printed(on_master(rig, "stranger", "run", "--out=json", "manage.up")) == ["db1", "web1"]
    (kept,) = Path("/tmp/home-stranger").rglob("token.json")
    assert kept.stat().st_mode & 0o077 == 0
    kept.unlink()


def test_what_a_request_claims_counts_for_nothing(rig):
    master = UserSocket(str(rig.master.folder / "home/run/master.sock"))
    master.log_in("pam", "junior", PASSWORD)
    job = {"calls": [["test.ping", [], {}]], "extras": {"user": "root", "tgt": "web1", "snapshot": "x"}}
    others = rig.master.natron("exec", "--async", "web1", "test.ping").stdout.split()[-1]
    for kind, fields in [
        ("submit", {**job, "minions": ["db1"]}),
        ("submit", {**job, "minions": ["web1"], "extras": {"ret_kwargs": {"filename": "/srv/x"}}}),
        ("deliver", {"jid": others, "minions": ["web1"]}),
        *((kind, {}) for kind in ("backup", "add_token", "as_user", "note", "errand", "fire", "fleet_page")),
    ]:
        with pytest.raises(Denied):
            master.ask(kind, **fields)
    for fields in ({**job, "minions": "web1"}, {**job, "minions": ["web1"], "once": "x"}, {}):
        with pytest.raises(Error, match="malformed"):
            master.ask("submit", **fields)
    assert rig.master.json("run", "jobs.list_job", master.ask("submit", minions=["web1"], **job))["User"] == "junior"
    assert master.ask("run", function="manage.up", positionals=[], keywords={}, user="root")["user"] == "junior"


def test_a_laptop_gets_the_same_output_and_status(rig, api, laptop):
    assert "is not trusted" in refusal(laptop("login", api.url, input=f"senior\n{PASSWORD}\n"))
    assert "another fingerprint" in refusal(laptop("login", api.url, "--fingerprint", "00"))
    assert "must be like https://" in refusal(laptop("login", "http://master.example.test"))
    laptop.log_in("senior")
    for words in [
        ("exec", "-s", "*", "test.arg_clean", "{1: two}", "k=[1.5, null]"),
        ("exec", "-s", "-L", "web1,typo", "test.ping"),
        ("exec", "web1", "cmd.run", "exit 3"),
        ("exec", "none", "test.ping"),
        ("run", "salt.cmd", "test.echo", "hi"),
        ("run", "jobs.lookup_jid", "1"),
        ("key", "-F"),
        ("status",),
        ("release",),
    ]:
        here, there = laptop(*words), rig.master.natron(*words)
        assert (here.returncode, here.stdout, here.stderr) == (there.returncode, there.stdout, there.stderr)
    assert printed(laptop("rollout", "--json", "*", "app")).items() >= {"phase": "done", "user": "senior"}.items()
    assert laptop("logout").stdout == "Logged out.\n"
    assert api.audit()[-1].items() >= {"action": "logout", "user": "senior", "address": "127.0.0.1"}.items()
    assert "no master is running" in refusal(laptop("exec", "*", "test.ping"))


def test_a_user_sees_only_their_hosts(rig, api, laptop):
    laptop.log_in("junior")
    events = api.events(api.token("junior"))
    db, both = (rig.master.natron("exec", "--show-jid", tgt, "test.ping").stdout.split()[1] for tgt in ("db1", "*"))
    rig.master.natron("exec", "web1", "test.echo", "last")
    seen = []
    while (event := next(events))["data"].get("return") != "last":
        seen.append(event)
    assert "db1" not in json.dumps(seen)
    jobs = printed(laptop("run", "--out=json", "jobs.list_jobs"))
    assert (db in jobs, both in jobs) == (False, True)
    assert printed(laptop("run", "--out=json", "jobs.lookup_jid", both)) == {"web1": True}
    assert db in refusal(laptop("run", "jobs.lookup_jid", db))
    assert list(printed(laptop("run", "--out=json", "cache.grains"))) == ["web1"]
    assert json.loads(laptop("status", "--json").stdout)["hosts"] == 1
    assert "do not reach" in refusal(laptop("rollout", "*", "app"))
    assert printed(laptop("rollout", "--json")) == {}
    for path in ("/dashboard", "/dashboard/jobs", f"/dashboard/jobs/{both}", "/metrics"):
        page = api.send("GET", path, user="junior")
        assert (page.status, "web1" in page.text, "db1" in page.text) == (200, True, False)
    assert api.send("GET", "/dashboard/hosts/db1", user="junior").status == 400


def test_no_detour_gives_a_user_more_than_their_rules(rig, api, laptop):
    assert api.send("POST", "/login", credentials("banned")).status == 401
    laptop.log_in("junior")
    assert "may not run cmd.run" in refusal(laptop("rollout", "web1", "app", "--check=touch /srv/by-check"))
    assert not Path("/srv/by-check").exists()
    assert printed(laptop("rollout", "--json", "web1", "app", "--check-function=test.ping"))["phase"] == "done"
    assert "blacklist has" in refusal(rig.master.natron("rollout", "*", "--check-function=system.get_computer_name"))

    rig.pillar("top.sls", "base: {db1: [db], web1: [web]}")
    rig.pillar("db.sls", "word: orchid")
    rig.pillar("web.sls", "word: tulip")
    assert [laptop("exec", "-I", f"word:{guess}*", "test.ping").returncode for guess in "oxt"] == [2, 2, 0]
    guesses = (local("test.ping", f"word:{guess}*", tgt_type="pillar") for guess in "oxt")
    assert [api.run(guess, "junior") for guess in guesses] == [{}, {}, {"web1": True}]

    rig.tree("token.sls", "token.create: {salt.runner: [arg: [made, .*, 1d]]}")
    assert "only a person can make" in rig.master.natron("run", "state.orchestrate", "token").stdout


def test_a_token_for_ci_has_a_scope_and_an_end(rig, api, laptop):
    laptop.log_in("junior")
    making = ("run", "--out=json", "token.create", "ci", "scope=[test.ping, cmd.run, '@token']")
    assert "within 366 days" in refusal(laptop(*making, "expires=999d"))
    assert "must be waited for" in refusal(laptop(*making, "expires=1d", "--async"))
    token = printed(laptop(*making, "expires=1d"))
    ci = {"NATRON_URL": api.url, "NATRON_TOKEN": token, "NATRON_CA": str(api.state / "api.crt")}
    assert laptop("exec", "web1", "test.ping", **ci).returncode == 0
    assert api.audit()[-1].items() >= {"user": "token:ci@junior", "person": "junior"}.items()
    for words in (("web1", "test.echo", "hi"), ("web1", "cmd.run", "id"), ("db1", "test.ping")):
        assert "token:ci@junior may" in refusal(laptop("exec", *words, **ci))
    assert api.send("POST", "/hook", {}, {"X-Auth-Token": token}).status == 401
    assert "cannot make another" in refusal(laptop("run", "token.create", "more", "test.ping", "1d", **ci))
    assert "go together" in refusal(laptop("exec", "web1", "test.ping", **ci | {"NATRON_TOKEN": ""}))
    brief = rig.master.json("run", "token.create", "brief", "@manage", "5s")
    assert list(printed(laptop("run", "--out=json", "token.list"))) == ["ci"]
    assert rig.master.json("run", "token.list_all")["ci"]["by"] == "junior"
    told = rig.master.natron("run", "state.event", "since=1h", "follow=False").stdout + json.dumps(api.audit())
    assert token not in told
    assert laptop("run", "token.revoke", "ci").returncode == 0
    assert "no longer valid" in refusal(laptop("exec", "web1", "test.ping", **ci))
    scraper = rig.master.json("run", "token.create", "scraper", "@manage", "1d")
    assert api.send("GET", "/metrics", headers={"Authorization": f"Bearer {scraper}"}).status == 200
    assert "there is no token" in refusal(laptop("run", "token.revoke", "scraper"))
    assert rig.master.json("run", "token.revoke_any", "scraper")
    until(lambda: api.send("GET", "/metrics", headers={"X-Auth-Token": brief}).status == 401)


@pytest.fixture
def slow(rig, laptop, tmp_path):
    """A laptop's orchestration, whose first step lasts until the test lets it `end`."""
    rig.tree(
        "slow.sls",
        f"""
        slow:
          salt.function:
            - name: cmd.run
            - tgt: web1
            - arg: ['touch {tmp_path}/begun; until test -e {tmp_path}/go; do sleep 0.1; done']
        next: {{salt.function: [name: cmd.run, tgt: web1, arg: ['touch {tmp_path}/next']]}}
        """,
    )
    laptop.log_in("senior")
    with laptop.start("run", "state.orch", "slow") as run:
        try:
            until((tmp_path / "begun").exists)
            found = rig.master.json("run", "jobs.list_jobs", "search_function=runner.state.orch")
            run.jid, run.end = max(found), (tmp_path / "go").touch
            yield run
        finally:
            (tmp_path / "go").touch()


def test_ctrl_c_on_a_laptop_stops_its_orchestration(rig, api, slow, tmp_path):
    others = api.send("POST", "/command", {"kind": "interrupt", "fields": {"jid": slow.jid}}, user="junior")
    assert "junior has not sent the job" in others.text
    slow.send_signal(signal.SIGINT)
    assert ("interrupted" in slow.communicate(timeout=60)[0], slow.returncode) == (True, 130)
    until(lambda: "interrupted" in rig.master.natron("run", "jobs.lookup_jid", slow.jid).stdout)
    assert not (tmp_path / "next").exists()


def test_a_stop_of_the_api_names_the_orchestration_that_goes_on(api, slow, tmp_path):
    api.stop()
    api.start()
    assert (f"jobs.lookup_jid {slow.jid}" in slow.communicate(timeout=60)[0], slow.returncode) == (True, 1)
    slow.end()
    until((tmp_path / "next").exists)
    assert "Traceback" not in api.log()


def test_a_user_is_not_told_to_start_a_master_of_their_own(rig):
    rig.master.stop()
    done = on_master(rig, "junior", "exec", "web1", "test.ping")
    rig.master.start()
    rig.await_up(*MINIONS)
    assert refusal(done).startswith(f"cannot reach a master at {rig.master.folder}/home/run/master.sock")


def test_ldap_logins_take_their_rules_from_groups(rig, api, laptop):
    laptop.log_in("Ann", "-a", "ldap")
    assert laptop("exec", "*", "test.ping").returncode == 0
    assert refusal(laptop("exec", "*", "test.echo", "hi")) == "ann may not run test.echo"
    login = ("exec", "-a", "ldap", f"--password={PASSWORD}", "*", "test.ping")
    assert rig.master.natron(*login, "--username=ann").returncode == 0
    assert "has no rule" in refusal(rig.master.natron(*login, "--username=reader"))
    assert 'value="ldap"' in api.send("GET", "/dashboard").text


def test_the_directory_admits_only_the_right_password(slapd):
    direct = {**slapd[0], "binddn": f"uid={{{{ username }}}},{PEOPLE}", "bindpw": None, "filter": None}
    for options in (slapd[0], direct, {**slapd[0], "bindpw": None, "anonymous": True}):
        groups = Directory(dotted(options)).groups
        assert [groups(name, PASSWORD) for name in ("ann", "a(b)", "bob")] == [["ops"], ["ops"], []]
        assert [groups("ann", password) for password in ("", "wrong", "\0")] == [None] * 3
        for name in ("an*", "*", "ann)(uid=*", "ann ", "\\61nn", f"ann,{PEOPLE}", "ann\0", ""):
            assert groups(name, PASSWORD) is None
    by_dn = {**slapd[0], "groupclass": "groupOfNames", "accountattributename": "member"}
    windows = {**by_dn, "activedirectory": True, "accountattributename": "uid", "persontype": "account"}
    ipa = {**slapd[0], "freeipa": True, "group_filter": f"(member=uid={{{{ username }}}},{PEOPLE})"}
    assert [Directory(dotted(each)).groups("bob", PASSWORD) for each in (by_dn, windows, ipa)] == [["devs"]] * 3


def test_the_directorys_certificate_is_verified(slapd):
    options, secure, ca = slapd
    for how in ({"starttls": True}, {"tls": True, "port": secure}, {"uri": f"ldaps://127.0.0.1:{secure}"}):
        with pytest.raises(Unavailable):
            Directory(dotted({**options, **how})).groups("ann", PASSWORD)
        for trust in ({"ca_file": ca}, {"no_verify": True}):
            assert Directory(dotted({**options, **how, **trust})).groups("ann", PASSWORD) == ["ops"]
    with pytest.raises(Unavailable):  # the certificate is for another name
        Directory(dotted({**options, "server": "localhost", "starttls": True, "ca_file": ca})).groups("ann", PASSWORD)


@pytest.mark.parametrize(
    "fault", [{"auth_by_group_membership_only": True}, {"filter": "uid=ann"}, {"startls": True}, {"port": "ldap"}]
)
def test_a_faulty_ldap_option_stops_the_start(slapd, fault):
    with pytest.raises(Error, match=f"auth.ldap.{next(iter(fault))}"):
        Directory(MasterOptions(dotted({**slapd[0], **fault})))

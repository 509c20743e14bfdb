import json
import os
import signal
import subprocess
import time
from pathlib import Path

import acme_extension
import pytest
import sshd
from sshd import PASSWORD, sh

pytestmark = pytest.mark.bed("with-packages", *sshd.PACKAGES, "--")
NO_KEYS = 2201  # the port of a server that takes only the users' own keys


@pytest.fixture(scope="module")
def python():
    sshd.start()
    sshd.start(NO_KEYS, settings="AuthorizedKeysFile .ssh/authorized_keys")
    sshd.add_user("deploy", "deploy ALL=(ALL) NOPASSWD: ALL")
    sshd.add_user("admin", "admin ALL=(ALL) ALL\nDefaults:admin timestamp_timeout=0")
    sshd.add_user("strict", "strict ALL=(ALL) ALL\nDefaults:strict requiretty")
    for name in ("plain", "newcomer", "noisy", "stuck"):
        sshd.add_user(name)
    sshd.add_user("locked", shell="/usr/sbin/nologin")
    Path("/home/noisy/.bashrc").write_text("echo Welcome; printf 'no newline'; echo grumble >&2\n")
    Path("/home/stuck/.bashrc").write_text("echo 'Press enter'; read answer\n")
    return sshd.oldest_python()


@pytest.fixture
def at(python, tmp_path):
    controller = sshd.Controller(tmp_path, user="deploy", python=python)
    controller.roster(web1={"sudo": True})
    return controller


def results(returned):
    return {state["__id__"]: state["result"] for state in returned.values()}


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_bare_python_3_9_is_enough(at, python):
    if not python:
        pytest.skip("there is no Python 3.9 on this machine")
    assert subprocess.run([python, "-c", "import yaml"], capture_output=True).returncode
    assert at.json("web1", "grains.get", "pythonversion")["web1"][:2] == [3, 9]
    assert "file.managed" in at.json("web1", "sys.list_state_functions")["web1"]  # which imports every module
    assert "pkg.install" in at.json("web1", "sys.list_functions")["web1"]


def test_ways_of_logging_in_and_becoming_root(at):
    sh(f"cp {sshd.HOME}/key locked; ssh-keygen -q -p -N 'open sesame' -f locked", cwd=at.folder)
    at.roster(
        plain={"user": "plain"},
        root={"sudo": True},
        other={"sudo": True, "sudo_user": "plain"},
        asked={"user": "admin", "sudo": True, "sudo_passwd": PASSWORD},
        both={"user": "admin", "port": NO_KEYS, "passwd": PASSWORD, "sudo": True},
        tty={"user": "strict", "sudo": True, "tty": True, "sudo_passwd": PASSWORD, "thin_dir": "/var/tmp"},
        phrase={"priv": str(at.folder / "locked"), "priv_passwd": "open sesame"},
    )
    roots = dict.fromkeys(["root", "asked", "both", "tty"], "root")
    assert at.json("*", "cmd.run", "id -un") == {**roots, "plain": "plain", "other": "plain", "phrase": "deploy"}
    raw = at.json("-r", "*", "id -un")
    assert {name: raw[name]["stdout"].strip() for name in roots} == roots


def test_each_fault_has_its_own_message_and_spares_the_other_hosts(at):
    old = Path("/usr/local/bin/old-python")
    old.write_text('#!/bin/sh\nexec /usr/bin/python3 -c "import sys; sys.version_info = (3, 6, 8); $2"\n')
    old.chmod(0o755)
    at.write("other_keys", f"* {(sshd.HOME / 'key.pub').read_text()}")
    faults = {
        "unreachable": ({"port": 1}, "The host is unreachable: connect to host 127.0.0.1 port 1: Connection refused"),
        "refused": ({"port": NO_KEYS}, "The login was refused"),
        "mistyped": ({"port": NO_KEYS, "user": "plain", "passwd": "wrong"}, "The login was refused"),
        "changed": ({"ssh_options": [f"GlobalKnownHostsFile={at.folder}/other_keys"]}, "The host key has changed"),
        "unknown": ({"ssh_options": ["GlobalKnownHostsFile=/dev/null"]}, "The host key is not known"),
        "unknown2": ({"ssh_options": ["GlobalKnownHostsFile=/dev/null"], "passwd": "yes"}, "The host key is not known"),
        "bare": ({"python": "/nowhere/python3"}, "The host has no Python"),
        "old": ({"python": str(old)}, "The host's Python 3.6 is too old"),
        "stuck": ({"user": "stuck", "timeout": 8}, "may be waiting for input, after printing: Press enter"),
        "locked": ({"user": "locked"}, "This account is currently not available"),
        "unasked": ({"user": "admin", "sudo": True}, "sudo wants a password"),
        "wrong": ({"user": "admin", "sudo": True, "sudo_passwd": "wrong"}, "sudo refused the password"),
        "barred": (
            {"user": "plain", "sudo": True, "sudo_passwd": PASSWORD},
            "sudo refused: plain is not in the sudoers",
        ),
        "no-tty": ({"user": "strict", "sudo": True}, "sudo wants a terminal"),
        "full": ({"thin_dir": "/proc"}, "natron cannot be stored on the host"),
        "option": ({"host": "-oProxyCommand=touch /tmp/run"}, "is not a host name"),
    }
    at.roster(good={}, noisy={"user": "noisy"}, **{name: settings for name, (settings, _) in faults.items()})
    done = at.run("--out=json", "--static", "*", "test.ping")
    returned = json.loads(done.stdout)
    assert {name: returned[name] for name, (_, said) in faults.items() if said not in str(returned[name])} == {}
    assert (done.returncode, returned["good"], returned["noisy"]) == (3, True, True)
    assert done.stderr == "noisy: warning: the login script prints text, which was skipped: Welcome\n"


def test_a_new_host_key_is_trusted_only_on_request_and_a_changed_one_never(at):
    files = ["GlobalKnownHostsFile=/dev/null", f"UserKnownHostsFile={at.folder}/known"]
    at.roster(web1={"ssh_options": files})
    assert at.json("--no-host-keys", "web1", "test.ping") == {"web1": True}
    assert "not known" in at.json("web1", "test.ping", status=3)["web1"]
    assert at.json("-i", "web1", "test.ping") == at.json("web1", "test.ping") == {"web1": True}
    at.configure(ssh_control_persist=0)
    at.write("known", f"127.0.0.1 {(sshd.HOME / 'key.pub').read_text()}")
    assert "has changed" in at.json("-i", "web1", "test.ping", status=3)["web1"]


def test_the_users_configuration_agent_and_jump_host_work(at):
    agent = subprocess.Popen(["ssh-agent", "-D", "-a", "/tmp/agent"], stdout=subprocess.DEVNULL)
    wait_for(Path("/tmp/agent"))
    env = {"SSH_AUTH_SOCK": "/tmp/agent"}
    sh(f"ssh-add {sshd.HOME}/key", env={**os.environ, **env})
    hosts = (
        "Host gate\n HostName 127.0.0.1\n User plain\nHost inner\n HostName localhost\n User deploy\n ProxyJump gate\n"
    )
    roster = f"--roster=sshconfig:{at.write('ssh_config', hosts)}"
    at.configure(roster_defaults={"ssh_options": ["StrictHostKeyChecking=yes"]})
    at.write("ssh_config", f"{hosts}Host *\n GlobalKnownHostsFile {sshd.HOME}/known_hosts\n")
    assert at.json(roster, "*", "cmd.run", "id -un", env=env) == {"gate": "plain", "inner": "deploy"}
    assert at.json(roster, "--list", "inner")["inner"]["through"] == "gate"
    agent.terminate()


def test_a_hosts_password_is_not_given_to_its_jump_host(at):
    at.roster(web1={"host": "localhost", "passwd": PASSWORD, "ssh_options": [f"ProxyJump=plain@127.0.0.1:{NO_KEYS}"]})
    at.configure(ssh_control_persist=0)  # or OpenSSH discards what the jump host's client says
    assert "The login was refused" in at.json("web1", "test.ping", status=3)["web1"]


def test_one_address_behind_two_proxies_is_two_hosts(at):
    for site in ("prod", "stage"):
        settings = (sshd.HOME / "22.conf").read_text()
        at.write(f"{site}.conf", f"SetEnv SITE={site}\n{settings}")

    def reached(alias, site, env=None):
        proxy = f"sh -c 'exec /usr/sbin/sshd -i -f {at.folder}/{site}.conf'"
        config = (
            f"Host {alias}\n HostName 127.0.0.1\n ProxyCommand {proxy}\n GlobalKnownHostsFile {sshd.HOME}/known_hosts"
        )
        at.roster(web1={"host": alias, "ssh_args": ["-F", str(at.write("ssh_config", config))]})
        return at.json("-r", "web1", "echo $SITE", env=env)["web1"]["stdout"].strip()

    assert [reached("a", "prod"), reached("b", "stage"), reached("a", "stage")] == ["prod", "stage", "stage"]
    assert [reached("c", "$TO", {"TO": site}) for site in ("prod", "stage")] == ["prod", "stage"]


def test_commands_share_a_connection(at):
    assert at.json("-r", "web1", "true")["web1"]["retcode"] == 0
    at.roster(web1={})
    assert at.json("-r", "web1", "echo $SSH_CLIENT") == at.json("-r", "web1", "echo $SSH_CLIENT")
    at.configure(ssh_control_persist=0)
    assert at.json("-r", "web1", "echo $SSH_CLIENT") != at.json("-r", "web1", "echo $SSH_CLIENT")


def test_a_deployed_key_replaces_the_password(at):
    at.configure(roster_defaults={"host": "127.0.0.1", "port": NO_KEYS}, ssh_control_persist=0)
    at.roster(web1={"user": "newcomer"})
    at.json("web1", "test.ping", status=3)
    assert at.json("--key-deploy", f"--passwd={PASSWORD}", "web1", "test.ping") == {"web1": True}
    assert at.json("--key-deploy", "web1", "test.ping") == {"web1": True}
    assert len(Path("/home/newcomer/.ssh/authorized_keys").read_text().splitlines()) == 1


def test_a_raw_command_needs_no_python(at):
    at.roster(web1={"python": "/nowhere"})
    returned = at.json("-r", "web1", "echo out; echo err >&2; exit 4", status=1)
    assert returned == {"web1": {"retcode": 4, "stdout": "out\n", "stderr": "err\n"}}


def test_a_pre_flight_script_runs_before_the_first_job_only(at):
    script = at.write("prepare", 'echo "$1" >>/tmp/prepared; ln -sf /usr/bin/python3 /tmp/python\n')
    settings = {"ssh_pre_flight": str(script), "ssh_pre_flight_args": "'a b'", "python": "/tmp/python"}
    at.roster(web1={**settings, "thin_dir": "/tmp/flight", "set_path": "/opt/x y:$PATH", "cmd_umask": 77})
    assert at.json("web1", "cmd.run", "umask") == {"web1": "0077"}
    assert at.json("web1", "environ.get", "PATH")["web1"].startswith("/opt/x y:/usr")
    assert Path("/tmp/prepared").read_text() == "a b\n"
    at.json("--pre-flight", "web1", "test.ping")
    assert Path("/tmp/prepared").read_text() == "a b\na b\n"


def test_the_payload_is_private_sent_once_and_can_be_wiped(at):
    at.roster(web1={"sudo": True, "thin_dir": "/tmp/thin"})
    home = Path("/tmp/thin/natron-0")
    at.json("web1", "test.ping")
    (marker,) = home.glob("payload-1/*/natron/__init__.py")
    first = marker.stat().st_ino
    at.json("web1", "test.ping")
    assert (marker.stat().st_ino, home.stat().st_mode & 0o777) == (first, 0o700)
    assert list(marker.parent.glob("__pycache__/*.pyc"))
    marker.write_text("damaged(")
    assert (
        at.json("-t", "web1", "test.ping") == at.json("-w", "web1", "test.ping") == at.json("-W", "web1", "test.ping")
    )
    assert not list(home.parent.iterdir())
    home.symlink_to("/root")
    assert "not a private folder" in at.json("web1", "test.ping", status=3)["web1"]


def test_custom_modules_imports_and_calls_on_the_host_work(at):
    at.write("file_roots/_modules/mine_own.py", "def shout(text):\n    print('noise')\n    return text.upper()\n")
    at.write("file_roots/_grains/rack.py", "def rack():\n    return {'rack': 7}\n")
    at.write("file_roots/lib/macros.jinja", "{% macro who() %}{{ salt['cmd.run']('id -un') }}{% endmacro %}")
    at.write(
        "file_roots/motd.j2", "{% from 'lib/' ~ 'macros.jinja' import who %}{{ who() }} {{ grains.rack }} {{ word }}"
    )
    (at.folder / "file_roots/big").write_bytes(big := os.urandom(700_000))
    at.write(
        "file_roots/main.sls",
        """
        /tmp/out/motd:
          file.managed: [source: salt://motd.j2, template: jinja, makedirs: true,
            context: {word: {{ salt['mine_own.shout']('hi') }}}]
        {% for n in range(4) %}
        /tmp/out/big{{ n }}:
          file.managed: [source: salt://big, parallel: true]
        {% endfor %}
        """,
    )
    done = at.run("--out=json", "-v", "web1", "state.apply", "main")
    assert set(results(json.loads(done.stdout)["web1"]).values()) == {True}
    assert Path("/tmp/out/motd").read_text().strip() == "root 7 HI"
    assert all(Path(f"/tmp/out/big{n}").read_bytes() == big for n in range(4))
    assert "web1: noise\n" in done.stderr
    assert "web1 [1/5] /tmp/out/motd: changed" in done.stderr


def test_a_host_gets_its_own_pillar_and_none_of_it_is_left_on_its_disk(at):
    at.roster(a={"thin_dir": "/tmp/pillar"}, b={"grains": {"id": "a"}, "thin_dir": "/tmp/pillar"})
    at.write("pillar_roots/top.sls", "base: {'*': [own]}")
    at.write(
        "pillar_roots/own.sls", "motto: lavender-{{ grains.id }}\nports: {80: http}\nconf: '{{ '{{ 1 }}' }} lavender'"
    )
    at.write(
        "file_roots/main.sls",
        """
        {% load_yaml as loaded %}motto: {{ pillar.motto }}{% endload %}
        {{ loaded.motto }} {{ pillar.ports[80] }}: test.nop
        conf: {file.managed: [name: /tmp/conf, contents_pillar: conf, template: jinja]}
        """,
    )
    returned = at.json("*", "state.apply", "main", "test=True", "concurrent=True")
    assert {name: next(iter(results(states))) for name, states in returned.items()} == {
        "a": "lavender-a http",
        "b": "lavender-b http",
    }
    kept = [path for path in Path("/tmp/pillar").rglob("*") if path.is_file()]
    assert [path for path in kept if "computed" in str(path)]
    assert [path for path in kept if b"lavender" in path.read_bytes()] == []


def test_plan_history_and_undo_show_like_hosts_once(at):
    at.roster(**{name: {"minion_opts": {"natron_home": f"/tmp/undo-{name}"}} for name in "ab"})
    at.write("pillar_roots/top.sls", "base: {'*': [own]}")
    at.write("pillar_roots/own.sls", "password: lavender")
    at.write("file_roots/main.sls", "'true {{ pillar.password }}': cmd.run")
    planned = at.run("*", "state.plan", "main").stdout
    assert (planned.splitlines()[0], planned.count("cmd.run"), "lavender" in planned) == ("2 hosts: a, b", 1, False)
    with open(at.folder / "file_roots/main.sls", "a") as sls:
        sls.write("\n/tmp/made-{{ grains.id }}: file.touch")
    applied = at.run("-v", "--out=json", "*", "state.apply", "main")
    jid = applied.stderr.split()[1]
    assert "lavender" not in applied.stdout + applied.stderr + Path(f"/tmp/undo-a/state/journal/{jid}/log").read_text()
    assert at.run("*", "history.list").stdout.split()[:6] == ["2", "hosts:", "a,", "b", jid, "succeeded"]
    assert len(list(Path("/tmp").glob("made-?"))) == 2
    assert at.run("*", "history.undo", jid, "confirm=True").returncode == 1  # the command stays
    assert list(Path("/tmp").glob("made-?")) == []
    assert "20 digits" in at.run("--jid=../up", "*", "test.ping").stderr


def test_an_environments_name_cannot_lead_out_of_the_pillar_roots(at):
    at.configure(pillar_roots={"__env__": [f"{at.folder}/pillars/__env__"]})
    for place in ("pillars/dev", "outside"):
        at.write(f"{place}/top.sls", "'{{ saltenv }}': {'*': [own]}")
        at.write(f"{place}/own.sls", f"place: {place}")
    assert at.json("web1", "pillar.items", "pillarenv=dev") == {"web1": {"place": "pillars/dev"}}
    assert "cannot hold '..'" in at.run("web1", "pillar.items", "pillarenv=../outside").stdout


def test_the_list_shows_no_password(at):
    at.roster(web1={"passwd": "lavender", "ssh_options": ["ProxyCommand=sshpass -p lavender ssh -W %h:%p gate"]})
    listed = at.json("--list", "web1")["web1"]
    assert (listed["password"], listed["through"]) == ("given", "sshpass ...")


def test_a_broken_pillar_stops_the_run_and_only_the_operator_sees_its_text(at):
    at.write("pillar_roots/top.sls", "base: {'*': [own]}")
    at.write("pillar_roots/own.sls", "others: lavender: broken")
    done = at.run("web1", "state.single", "file.touch", "/tmp/touched")
    assert (done.returncode, Path("/tmp/touched").exists()) == (1, False)
    assert ("lavender" in done.stdout, "own.sls:1" in done.stderr) == (False, True)


def test_limits_batches_and_exit_statuses(at):
    at.roster(a={}, b={}, c={})
    alone = "mkdir /tmp/alone && sleep 0.3 && rmdir /tmp/alone"
    at.json("-r", "-b", "1", "*", alone)
    at.json("-r", "--max-procs=1", "*", alone)
    together = "touch /tmp/met.$$; until [ $(ls /tmp/met.* | wc -l) = 3 ]; do sleep 0.1; done"
    at.json("-r", "*", together)
    stopped = at.json("-b", "1", "--failhard", "*", "no.such", status=1)
    assert stopped["b"] == stopped["c"] == "Minion did not return. [Not started, since a failed]"
    assert at.json("a", "test.ping,test.echo", ",", "x") == {"a": {"test.ping": True, "test.echo": "x"}}
    assert at.json("-L", "a,z", "test.ping", status=3) == {
        "a": True,
        "z": "Minion did not return. [It is in no roster]",
    }
    assert at.run("z*", "test.ping").returncode == 2


def test_after_an_interrupt_the_host_starts_no_further_state(at):
    slow = "touch /tmp/begun; until [ -e /tmp/go ]; do sleep 0.1; done; touch /tmp/ended"
    at.write("file_roots/main.sls", f"'{slow}': cmd.run\n/tmp/later: file.touch\n")
    running = subprocess.Popen(at.command("web1", "state.apply", "main"), stdout=subprocess.PIPE, text=True)
    wait_for(Path("/tmp/begun"))
    running.send_signal(signal.SIGINT)
    assert ("Interrupted" in running.communicate()[0], running.returncode) == (True, 130)
    time.sleep(0.5)
    Path("/tmp/go").touch()
    at.json("web1", "state.single", "test.nop", "wait", "queue=True")
    assert (Path("/tmp/ended").exists(), Path("/tmp/later").exists()) == (True, False)


@pytest.mark.parametrize(
    ("sent", "said"),
    [
        ("b'\\xff' * 4", "past the limit"),
        ("frames.sized(b'[' * 100000)", "garbled"),
        ("frames.pack(7)", "malformed message"),
        ("frames.pack(['return', {'returns': [[1, 'x']]}])", "malformed return"),
        ("frames.pack(['state', {'state': 'x', 'id': 'good'}])", "malformed done"),
    ],
)
def test_a_host_that_talks_nonsense_harms_only_itself(at, sent, said):
    module = f"""
        from natron.ssh import frames
        def run():
            if __opts__["id"] == "bad":
                __import__("sys").stderr._link._write({sent})
            return True
    """
    at.write("file_roots/_modules/odd.py", module)
    at.roster(good={}, bad={})
    returned = at.json("*", "odd.run", status=3)
    assert (returned["good"], said in returned["bad"]) == (True, True)


def test_a_return_that_only_looks_like_states_is_shown_as_data(at):
    at.write("file_roots/_modules/odd.py", "def run():\n    return {'a_|-b_|-c_|-d': 5}\n")
    done = at.run("--out=highstate", "web1", "odd.run")
    assert (done.returncode, done.stdout.split()[-2:]) == (0, ["a_|-b_|-c_|-d:", "5"])


def test_many_hosts_at_once(at):
    at.write("pillar_roots/top.sls", "base: {'*': [own]}")
    at.write("pillar_roots/own.sls", "name: {{ grains.id }}")
    at.roster(**{f"web{n}": {"thin_dir": "/tmp/many"} for n in range(14)})  # more than sshd lets share a connection
    assert at.json("*", "pillar.get", "name") == {f"web{n}": f"web{n}" for n in range(14)}


def test_a_scan_finds_the_open_port(at):
    sshd.start(2202, "127.0.3.9")
    at.configure(roster_defaults={"priv": f"{sshd.HOME}/key", "user": "plain"})
    assert at.json("--roster=scan", "--scan-ports=22,2202", "127.0.3.0/24", "test.ping") == {"127.0.3.9": True}


def test_a_host_outside_the_roster_can_be_named_and_added(at):
    (at.folder / "roster").unlink()
    assert at.json("--update-roster", "plain@localhost", "cmd.run", "id -un") == {"localhost": "plain"}
    assert at.json("-H")["localhost"]["user"] == "plain"


def test_the_controllers_extension_is_sent_when_it_is_used(at, tmp_path):
    at.configure(extension_dir=str(tmp_path / "extensions"), ext_pillar=[{"acme": "who"}])
    wheels = acme_extension.wheels(tmp_path / "wheels", "1")
    subprocess.run([*sshd.NATRON, "extension", "-c", tmp_path, "add", "acme", "--wheels", wheels], check=True)
    assert at.json("web1", "pillar.get", "who") == {"web1": "web1"}
    assert at.json("web1", "acme.shout", "far") == {"web1": '["FAR", "web1"]'}

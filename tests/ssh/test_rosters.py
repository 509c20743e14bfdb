import json
import shutil
from pathlib import Path

import pytest
from sshd import Controller

from natron.cli import main

pytestmark = pytest.mark.skipif(not shutil.which("ssh"), reason="needs the OpenSSH client")
INVENTORY = Path(__file__).parent / "inventories/ini/hosts"
ROSTER = """
    {% for n in range(1, 4) %}
    web{{ n }}:
      host: 192.0.2.{{ n }}
      grains: {rack: {{ n % 2 }}}
    {% endfor %}
    db1: {host: db.example.com, user: dba, port: 2222, sudo: true, passwd: tulip}
    101: 192.0.2.101
"""


@pytest.fixture
def at(tmp_path, monkeypatch):
    monkeypatch.setenv("NATRON_HOME", str(tmp_path / "home"))
    controller = Controller(tmp_path)
    controller.configure(roster_defaults={"user": "deploy"})
    controller.write("roster", ROSTER)
    return controller


@pytest.fixture
def listed(at, capsys):
    def run(*words, status=0):
        assert main(["ssh", "-c", str(at.folder), "--out=json", "--list", *map(str, words)]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


def test_the_list_says_how_each_host_is_reached_and_shows_no_password(listed):
    assert listed("*1") == {
        "web1": {"host": "192.0.2.1", "port": 22, "user": "deploy"},
        "db1": {"host": "db.example.com", "port": 2222, "user": "dba", "sudo": "root", "password": "given"},
        "101": {"host": "192.0.2.101", "port": 22, "user": "deploy"},
    }
    assert "no host" in listed("nothing", status=2)


@pytest.mark.parametrize(
    ("words", "names"),
    [
        (["web[12]"], "web1 web2"),
        (["-E", "(db|web)1"], "db1 web1"),
        (["-L", "web3 db1"], "db1 web3"),
        (["web3,db1"], "db1 web3"),
        (["-N", "pair"], "db1 web2"),
        (["-N", "rest"], "web1 web3"),
        (["-R", "web[2-9]"], "web2 web3"),
        (["-G", "rack:0"], "web2"),
        (["-C", "G@rack:1 and not web1"], "web3"),
    ],
)
def test_ways_of_matching(at, listed, words, names):
    if "-R" in words:
        pytest.importorskip("ClusterShell")
    at.configure(ssh_list_nodegroups={"pair": "web2,db1"}, nodegroups={"rest": "web* and not N@pair"})
    assert sorted(listed(*words)) == names.split()


def test_groups_are_targets_and_the_first_roster_that_has_a_host_wins(listed):
    both = ["--roster=flat", f"--roster=ansible:{INVENTORY}"]
    assert listed(*both, "-N", "db") == listed(*both, "db")
    assert {name: how["port"] for name, how in listed(*both, "db").items()} == {
        "db1": 2222,
        "db2": 23,
        "bastion.example.com": 2222,
    }
    assert listed("--roster=ansible", f"--roster-file={INVENTORY}", "db1")["db1"]["through"] == "bastion.example.com"
    assert len(listed(*both, "-C", "N@prod and not N@db")) == 14


def test_an_openssh_configuration_with_includes(at, listed):
    at.configure(roster_defaults={})
    more = at.write("conf.d/more", "host=third\n  Port 3\n")
    main = at.write("config", f'Include {more.parent}/*\nHost first "second" *.wild !not # remark\n  User me\n')
    found = listed(f"--roster=sshconfig:{main}", "*")
    assert (sorted(found), found["third"]["port"], found["second"]["user"]) == (["first", "second", "third"], 3, "me")


def test_known_minions_are_reached_at_an_address_from_their_grains(at, listed, monkeypatch):
    known = {"a": {"ipv4": ["127.0.0.1", "198.51.100.1", "10.0.0.1"], "fqdn": "a.example.com", "os": "Arch"}, "b": {}}
    monkeypatch.setattr("natron.fleet.client.known_minions", lambda options: known)
    assert listed("--roster=cache", "b")["b"]["host"] == "b"
    assert listed("--roster=cache", "a")["a"]["host"] == "a"
    known["c"] = {"ipv4": ["198.51.100.1"]}
    for order, address in (
        (["198.51.100.0/24"], "a"),
        (["10.0.0.0/8"], "10.0.0.1"),
        (["nope", "fqdn"], "a.example.com"),
        (["ipv4-local"], "127.0.0.1"),
    ):
        at.configure(roster_order={"host": order})
        assert listed("--roster=cache", "-G", "os:Arch")["a"]["host"] == address


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("web1:\n  port: ssh", "roster:2: error: port must be a whole number"),
        ("web1:\n  - host: a", "roster:1: error: the entry of web1 is a list"),
        ("web1:\n  passwd: 0123", "roster:2: error: passwd reads as a number"),
        ("web1:\n  passwd: tulip: 0123", "roster:2: error:"),
        ("web1:\n  sudo_usr: app", "roster:2: error: sudo_usr is not a setting"),
        ("- web1", "a roster is a mapping of hosts"),
    ],
)
def test_a_faulty_roster_gets_a_clear_error_without_its_passwords(at, listed, text, said):
    at.write("roster", text)
    printed = listed("*", status=1)
    assert (said in printed, "0123" in printed.replace(str(at.folder), "")) == (True, False)


def test_a_saltfile_has_the_names_of_salts_options(at, listed):
    at.configure(roster_defaults={})
    saltfile = at.write("Saltfile", "salt-ssh: {ssh_user: me, ssh_max_procs: 9, ssh_wipe: true, ssh_options: [Port=7]}")
    assert listed(f"--saltfile={saltfile}", "web1") == {"web1": {"host": "192.0.2.1", "port": 7, "user": "me"}}


def test_a_misspelt_setting_is_reported(at):
    at.write("roster", "web1:\n  usre: me\n")
    assert "roster:2: error: usre is not a setting of a host" in at.run("--list", "*").stderr


def test_a_scan_has_a_size_limit(listed):
    assert "more than 65,536 probes" in listed("--roster=scan", "127.0.0.0/8", status=1)

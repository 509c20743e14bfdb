"""The files in inventories/ have beside them what ansible-inventory 2.19 listed. Generated ones are given to it."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from natron import config
from natron.errors import Error
from natron.runtime import Session
from natron.ssh.rosters.ansible.connection import settings
from natron.ssh.rosters.ansible.sources import load
from natron.util.folders import own_folders

WRITTEN = Path(__file__).parent / "inventories"
VARIABLES = ["ansible_host", "ansible_user", "ansible_ssh_user", "ansible_port", "ansible_become_user"]


@pytest.fixture
def host(tmp_path):
    return Session(config.with_defaults({"id": "master"}), own_folders(str(tmp_path / "home")))


def ours(host, *paths):
    inventory = load(host, [str(path) for path in paths])
    groups = {name: set(members) for name, members in inventory.members().items() if members}
    return groups, {name: inventory.variables(name) for name in inventory.hosts}


def theirs(listing):
    def members(name):
        group = listing.get(name, {})
        return {*group.get("hosts", ()), *(host for child in group.get("children", ()) for host in members(child))}

    def plain(value):
        return value["__ansible_unsafe"] if isinstance(value, dict) and "__ansible_unsafe" in value else value

    variables = listing.pop("_meta")["hostvars"]
    variables = {name: {key: plain(value) for key, value in variables.get(name, {}).items()} for name in members("all")}
    return {name: members(name) for name in listing if members(name)}, variables


@pytest.mark.parametrize("source", ["ini/hosts", "yaml/hosts.yml", "folder"])
def test_a_written_inventory_resolves_as_in_ansible(host, source):
    recorded = json.loads((WRITTEN / f"{source.partition('/')[0]}.json").read_text())
    assert ours(host, WRITTEN / source) == theirs(recorded)


def generate(chance, folder, prefix):
    """Write an inventory in a random form. Its names have `prefix`, but `all` is shared with the others."""

    def variables():
        return {
            key: chance.choice([f"v{chance.randrange(999)}", chance.randrange(1, 999)]) for key in some(VARIABLES, 2)
        }

    def some(items, most):
        return chance.sample(items, chance.randint(0, min(most, len(items))))

    form = chance.choice(["ini", "yml", "script"])
    hosts = [f"{prefix}h{n}" for n in range(6)]
    patterns = (
        hosts if form == "script" else [*hosts, f"{prefix}h[1:5:2]", f"{prefix}h[0:2]:2200", f"{prefix}[a:b][08:10]"]
    )
    names = [f"{prefix}g{n}" for n in chance.sample(range(6), 6)]
    groups = {
        name: {
            "hosts": {pattern: variables() for pattern in some(patterns, 3)},
            "vars": {
                **variables(),
                **({"ansible_group_priority": chance.randint(0, 3)} if chance.random() < 0.3 else {}),
            },
            "children": dict.fromkeys(some(names[place + 1 :], 2)),
        }
        for place, name in enumerate(names)
    }
    for name in ("all", "ungrouped"):
        groups[name] = {"hosts": {pattern: {} for pattern in some(patterns, 1)}, "vars": variables(), "children": {}}
    for kind, owners in (("group_vars", list(groups)), ("host_vars", hosts)):
        (folder / kind).mkdir(parents=True)
        for owner in some(owners, 3):
            (folder / kind / f"{owner}{chance.choice(['', '.yml', '.json'])}").write_text(json.dumps(variables()))
    path = folder / f"hosts.{form}"
    if form == "yml":
        path.write_text(json.dumps(groups))
    elif form == "ini":
        lines = []
        for name, group in groups.items():
            lines += [f"[{name}]"]
            lines += [" ".join([each, *(f"{k}={v}" for k, v in own.items())]) for each, own in group["hosts"].items()]
            lines += [f"[{name}:vars]", *(f"{key}={value}" for key, value in group["vars"].items())]
            lines += [f"[{name}:children]", *group["children"]]
        path.write_text("\n".join(lines))
    else:
        listing = {n: {**g, "hosts": list(g["hosts"]), "children": list(g["children"])} for n, g in groups.items()}
        listing["_meta"] = {"hostvars": {name: variables() for name in hosts}}
        path.write_text(f"#!/bin/sh\necho '{json.dumps(listing)}'\n")
        path.chmod(0o755)
    return path


@pytest.mark.skipif(sys.version_info < (3, 11), reason="ansible-core 2.19 needs Python 3.11")
@pytest.mark.parametrize("seed", range(10))
def test_generated_inventories_resolve_as_in_ansible(host, tmp_path, seed):
    paths = [generate(random.Random(f"{seed} {n}"), tmp_path / str(n), f"i{n}") for n in range(10)]
    command = [sys.executable, "-m", "ansible", "inventory", "--list", *(f"--inventory={path}" for path in paths)]
    environment = {**os.environ, "ANSIBLE_HOME": str(tmp_path / "ansible"), "LC_ALL": "C.UTF-8"}
    listing = subprocess.run(command, capture_output=True, check=True, input=b"", env=environment).stdout
    assert ours(host, *paths) == theirs(json.loads(listing))


def test_old_and_new_names_give_the_same_settings():
    new = {"host": "a", "user": "b", "port": 2, "password": "c", "private_key_file": "d"}
    new.update(become="yes", become_user="e", become_password="f")
    old = {"ssh_host": "a", "ssh_user": "b", "ssh_port": "2", "ssh_pass": "c", "ssh_private_key_file": "d"}
    old.update(sudo=True, sudo_user="e", sudo_pass="f")
    wanted = {"host": "a", "user": "b", "port": 2, "passwd": "c", "priv": "d"}
    wanted.update(sudo=True, sudo_user="e", sudo_passwd="f")
    for names in (new, old):
        assert settings("web1", {f"ansible_{name}": value for name, value in names.items()}) == wanted


def test_connection_variables_may_be_templates(monkeypatch):
    monkeypatch.setenv("LOGIN", "deploy")
    variables = {"ansible_host": "{{ inventory_hostname }}.{{ domain }}", "domain": "{{ 'example' }}.com"}
    variables.update(ansible_user="{{ lookup('env', 'LOGIN') }}", unused="{{ nothing }}")
    assert settings("web1", variables) == {"host": "web1.example.com", "user": "deploy"}


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("ansible_connection: winrm", "ansible_connection is winrm"),
        ("ansible_password: !vault abc", "ansible_password is in Ansible Vault"),
        ("ansible_user: '{{ nobody }}'", "'nobody' is undefined"),
        ("ansible_user: '{{ ansible_user }}'", "refers to itself"),
        ("ansible_port: ssh", "port must be a whole number"),
        ("ansible_become: true, ansible_become_method: su", "only sudo"),
    ],
)
def test_what_cannot_be_honoured_is_that_hosts_problem(host, tmp_path, line, problem):
    (tmp_path / "hosts.yml").write_text(f"all:\n  hosts:\n    web1: {{{line}}}")
    assert problem in settings("web1", ours(host, tmp_path / "hosts.yml")[1]["web1"])["problem"]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("hosts", "[web]\nweb1 port", "hosts:2: error: expected key=value"),
        ("hosts", "[web]\n[wbe:vars]", "hosts:2: error: there is no group wbe"),
        ("hosts", "[web]\nw[3:1]", "hosts:2: error: [3:1] ends before it begins"),
        ("hosts", "w[0:999][0:999]", "more than 200,000 hosts"),
        ("hosts", "w[0:99999999999999]", "more than 200,000 hosts"),
        ("hosts", "[a:children]\nb\n[b:children]\na\n[a]\nweb1", "groups contain each other"),
        ("hosts.yml", "web:\n  host:\n    web1:", "hosts.yml:2: error: host is not a part of a group"),
        ("hosts.yml", "web:\n  hosts:\n  - web1", "hosts must be a mapping, not a list"),
        ("hosts.yml", "plugin: amazon.aws.aws_ec2", "inventory plugins are not supported"),
        ("hosts.yml", "a: !!python/object/apply:os.getpid []", "hosts.yml:1: error: not YAML"),
        ("script", "#!/bin/sh\necho hello", "is not JSON"),
    ],
)
def test_a_faulty_inventory_gets_a_clear_error(host, tmp_path, name, text, said):
    (tmp_path / name).write_text(text)
    (tmp_path / name).chmod(0o755)
    with pytest.raises(Error) as caught:
        ours(host, tmp_path / name)
    assert said in caught.value.describe()

"""What a template leaves for an unset variable never widens a state, and never reaches a system file."""

import getpass

import pytest

KEY, OTHER = (f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAE{letter}" for letter in "BC")
FSTAB = "UUID=1 / ext4 defaults 0 1\n/dev/b /srv ext4 defaults 0 0\n/s none swap sw 0 0\n"
HOSTS = "10.0.0.1 db\n"
ENTRY = {"name": "/dev/b", "fs_file": "/srv", "fs_vfstype": "ext4", "mount": False}


@pytest.fixture
def run(box):
    """Run a state on the file f, with these contents."""

    def run(function, text, **arguments):
        path = box.options["hosts.file"] = box.options["aliases.file"] = box.write("f", text)
        if function.startswith("ssh_"):
            arguments["user"] = getpass.getuser()
        if function.startswith(("ssh_", "mount.")):
            arguments["config"] = path
        return box.state(function, **arguments)

    return run


@pytest.mark.parametrize(
    ("function", "text", "arguments", "message"),
    [
        ("mount.fstab_absent", FSTAB, {"name": "UUID=1", "fs_file": ""}, "mount point cannot be empty"),
        ("mount.fstab_absent", FSTAB, {"name": "", "fs_file": "none"}, "device cannot be empty"),
        ("mount.fstab_present", FSTAB, {**ENTRY, "name": "None"}, "cannot be None"),
        ("mount.fstab_present", FSTAB, {**ENTRY, "fs_file": "None"}, "cannot be None"),
        ("mount.fstab_present", FSTAB, {**ENTRY, "fs_file": "/srv\n"}, "line break"),
        ("mount.fstab_present", FSTAB, {**ENTRY, "fs_mntops": "ro,None"}, "cannot be None"),
        ("mount.fstab_present", FSTAB, {**ENTRY, "fs_mntops": ["ro", {"uid": 5}]}, "not a mapping"),
        ("ssh_auth.manage", f"{KEY}\n", {"name": "all", "ssh_keys": [None]}, "item of the list is empty"),
        ("ssh_auth.manage", f"{KEY}\n", {"name": "all", "ssh_keys": [OTHER, ""]}, "is empty"),
        ("ssh_auth.manage", f"{KEY}\n", {"name": "all", "ssh_keys": ""}, "is empty"),
        ("ssh_auth.manage", f"{KEY}\n", {"name": "all", "ssh_keys": "None"}, "cannot be None"),
        ("ssh_auth.manage", f"{KEY}\n", {"name": "all", "ssh_keys": False}, "cannot be False"),
        ("ssh_auth.present", f"{KEY}\n", {"name": KEY, "options": "None"}, "cannot be None"),
        ("ssh_known_hosts.present", f"db {KEY}\n", {"name": "db", "key": "None"}, "cannot be None"),
        ("host.present", HOSTS, {"name": "db", "ip": [], "clean": True}, "ip is empty"),
        ("host.present", HOSTS, {"name": "db", "ip": "None", "clean": True}, "not an address"),
        ("host.present", HOSTS, {"name": "", "ip": "10.0.0.1"}, "is empty"),
        ("host.only", HOSTS, {"name": "10.0.0.1", "hostnames": "None"}, "cannot be None"),
        ("alias.present", "root: kim\n", {"name": "root", "target": "None"}, "cannot be None"),
        ("cron.present", "", {"name": "backup", "minute": None}, "minute cannot be empty"),
        ("locale.system", "", {"name": "None", "test": True}, "cannot be None"),
        ("git.config_set", "", {"name": "a.b", "value": ["c"]}, "not a list"),
        ("git.config_set", "", {"name": "a.b", "multivar": []}, "multivar is empty"),
        ("git.config_unset", "", {"name": "a.b", "value_regex": ""}, "every value"),
        ("mysql_user.present", "", {"name": "shop", "password": False}, "has no password"),
        ("cmd.run", "", {"name": "exit 3", "success_stdout": [""], "success_stderr": ""}, "exited with 3"),
    ],
)
def test_is_refused(box, run, function, text, arguments, message):
    outcome = run(function, text, **arguments)
    assert (outcome["result"], box.read("f")) == (False, text)
    assert message in outcome["comment"]


@pytest.mark.parametrize(
    ("function", "text", "arguments", "expected"),
    [
        ("mount.fstab_present", "", {**ENTRY, "fs_mntops": False}, "/dev/b /srv ext4 defaults 0 0"),
        ("mount.fstab_present", "", {**ENTRY, "fs_vfstype": "None", "fs_mntops": "bind"}, "/dev/b /srv None bind 0 0"),
        ("host.present", "", {"name": "db", "ip": "fe80::1%lo", "comment": False}, "fe80::1%lo db"),
        ("ssh_auth.present", "", {"name": KEY, "comment": False}, KEY),
        ("ssh_auth.present", f"{KEY}\nno-pty {KEY}\n", {"name": f"no-pty {KEY}"}, f"no-pty {KEY} no-pty {KEY}"),
    ],
)
def test_is_written(box, run, function, text, arguments, expected):
    assert run(function, text, **arguments)["result"] is True
    assert box.read("f").split() == expected.split()


def test_a_command_takes_false_and_null_for_unset(box):
    unset = {"runas": False, "cwd": False, "shell": False, "stateful": "false", "env": [{"A": None}]}
    assert box.state("cmd.run", name='echo "[$A]"', onlyif="echo", **unset)["changes"]["stdout"] == "[]"


def test_the_word_none_leaves_a_flag_at_its_default(box):
    assert box.call("cmd.run", "echo a", rstrip="None", hide_output="None") == "a"


def test_false_does_not_open_a_firewall_rule_to_all(box):
    box.check("""
        iptables.build_rule source=False jump=ACCEPT => ! source cannot be false
        nftables.build_rule dport=False jump=accept => {result: false, comment: dport cannot be false}
    """)


def test_a_list_of_grains_replaces_no_single_value(box):
    box.options["config_dir"] = box.path("etc")
    box.write("etc/grains", "app: one\ncount: 0\n")
    box.check("""
        state grains.list_present name=app:roles value=a => {result: false, ...}
        state grains.list_present name=count value=a => {result: false, ...}
        converges grains.list_present name=roles value=[a,a]
        $ cat etc/grains => app: one count: 0 roles: - a
    """)

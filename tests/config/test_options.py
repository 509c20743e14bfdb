"""Options mean what the user meant, or are refused."""

import ast
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import natron
from natron import config
from natron.config import review, unsupported_options
from natron.config.master import MasterOptions
from natron.config.minion import MinionOptions, ProxyOptions
from natron.errors import Error
from natron.util.cache import Cache


def read(folder, text, kind=MinionOptions):
    (folder / "minion").write_bytes(text.encode())
    return config.read([str(folder)], "minion", kind, Cache(None))


@pytest.mark.parametrize("word", ['"false"', "'False'", "no", '"off"', "0", '"0"', "FALSE", '""'])
def test_a_quoted_false_is_false(tmp_path, word):
    assert read(tmp_path, f"auto_accept: {word}", MasterOptions).auto_accept is False


@pytest.mark.parametrize(
    "line",
    [
        *("test: Flase", "test: n", "test: [true]", "test: 2", "journal_runs: 1.5", "journal_runs: -1"),
        *("journal_runs: yes", "publish_port: 70000", "grains: web", "log_level: loud", "saltenv: [a]"),
        *("id: 0123", "id: 1.10", "id: no", "id: 12:30", "id: {a: b}", "state_output: short"),
    ],
)
def test_a_value_that_is_not_plainly_of_its_type_is_refused_at_its_line(tmp_path, line):
    with pytest.raises(Error) as raised:
        read(tmp_path, f"\ufeff# site\r\n\r\n{line}\r\n")
    assert (raised.value.where.line, raised.value.where.text) == (3, line)
    assert line.partition(":")[0] in raised.value.message


def test_an_id_is_taken_as_written(tmp_path):
    assert [read(tmp_path, text).id for text in ("id: 123 # rack", "id: '0123'", '{"id": 7}')] == ["123", "0123", "7"]
    (tmp_path / "minion_id").write_bytes(b"\xef\xbb\xbf0123\r\n")
    assert read(tmp_path, "").id == "0123"
    (tmp_path / "minion_id").write_text("# the ID\nweb1\n")
    with pytest.raises(Error, match="ID and nothing else"):
        read(tmp_path, "")


def test_an_id_from_the_hosts_name_follows_its_options(box):
    box.options.update(id=None, minion_id_remove_domain=True, append_domain="lab.test")
    assert box.host().options.id == f"{socket.gethostname().partition('.')[0]}.lab.test"


def test_one_folder_is_laid_over_another(box):
    upper, lower = box.work / "natron", box.work / "salt"
    box.write("salt/minion", "grains: {tier: gold, site: old}\nmaster: salt1\nfailhard: true")
    box.write("salt/minion_id", "app42")
    box.write("salt/grains", "rack: 4\nold: 1")
    box.write("natron/minion.d/own.conf", "master: natron1\ngrains: {site: new}")
    box.write("natron/grains", "row: 2")
    box.options = {**box.options, **config.read([str(upper), str(lower)], "minion", config.Options, Cache(None))}
    host = box.host()
    assert (host.options.id, host.options.master, host.options.failhard) == ("app42", "natron1", True)
    assert [host.grains[name] for name in ("tier", "site", "rack", "row")] == ["gold", "new", 4, 2]
    box.call("grains.delkey", "old")
    assert "old" not in box.host().grains
    assert box.host().grains["rack"] == 4


def test_natrons_folder_lies_over_salts(sandbox):
    script = f"""mkdir -p /etc/salt /etc/natron
        echo 'id: app42' >/etc/salt/minion; echo 'test: true' >/etc/natron/minion
        for c in '' '-c /etc/natron' '-c /etc/salt'; do {sys.executable} -m natron call $c --out=txt config.get test
        done; {sys.executable} -m natron call --out=txt grains.get id"""
    done = subprocess.run([sandbox, "sh", "-c", script], capture_output=True, text=True)
    assert done.stdout.split()[1::2] == ["True", "True", "False", "app42"], done.stderr


def test_what_is_not_honoured_is_said(tmp_path):
    text = "outputter_dirs: [/x]\nzmq_filtering: true\nroot_dir: /\nfailhrad: true\nroles: [a]\nusers: [b]\n"
    found = review.check(read(tmp_path, text + "mysql.host: db\nFile-Roots: {}\nsudo_user: ''"))
    assert [(each.where.line, each.rule, each.hint) for each in found] == [
        (1, "unsupported-option", None),
        (4, "misspelt-option", "did you mean failhard?"),
        (8, "misspelt-option", "did you mean file_roots?"),
    ]


def test_a_protection_that_cannot_be_given_stops_the_run(box):
    box.options["sudo_user"] = "deploy"
    done = box.natron("call", "file.touch", box.path("ran"))
    assert (done.returncode, os.listdir(box.work)) == (1, [])
    assert "sudo_user is not supported" in done.stderr


def test_a_pinned_master_stands_in_for_a_signed_one(tmp_path):
    with pytest.raises(Error, match="verify_master_pubkey_sign"):
        review.check(read(tmp_path, "verify_master_pubkey_sign: true"), "minion")
    assert review.check(read(tmp_path, "verify_master_pubkey_sign: true\nmaster_finger: 'aa:bb'"), "minion") == []


def test_no_option_is_both_honoured_and_not():
    for kind, scopes in ((ProxyOptions, ("run", "minion")), (MasterOptions, ("run", "master"))):
        for scope in scopes:
            assert not kind.declared.keys() & {
                *unsupported_options.UNSUPPORTED[scope],
                *unsupported_options.REFUSED[scope],
            }


def test_every_declared_option_is_read_somewhere():
    words = set()
    for path in Path(natron.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, (ast.Attribute, ast.Constant)):
                words.add(node.attr if isinstance(node, ast.Attribute) else node.value)
            elif isinstance(node, ast.AnnAssign) and "web" in path.parts:
                words.add(getattr(node.target, "id", None))
    unread = {*ProxyOptions.declared, *MasterOptions.declared} - words
    composed = ("ssh_", "_dirs", "_before_connect")  # their names are put together where they are read
    assert {name for name in unread if not name.startswith(composed) and not name.endswith(composed)} == set()


def test_the_log_goes_to_a_private_file_at_its_own_level(box):
    box.options.update(log_file=box.path("logs/minion"), log_level_logfile="debug")
    assert box.natron("call", "cmd.run", "echo hello").stderr == ""
    assert "hello" in box.read("logs/minion")
    assert os.stat(box.path("logs/minion")).st_mode & 0o777 == 0o600


def test_the_log_goes_to_syslog(box):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(30)
        box.options["log_file"] = f"udp://127.0.0.1:{server.getsockname()[1]}/LOG_DAEMON"
        box.host().log("error", "it broke")
        assert server.recv(100).rstrip(b"\0") == b"<27>natron: it broke"


def test_pillar_opts(box):
    box.options.update(pillar_opts=True, site="lab")
    assert box.call("pillar.get", "master:site") == "lab"

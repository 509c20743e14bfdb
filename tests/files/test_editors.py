"""On awkward files, every editing state keeps the meaning of what it did not name, and a second run changes nothing.

Each editor comes with its own reader of the format: the standard library's or PyYAML where there is one.
"""

import configparser
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from natron.drivers import sysctl
from natron.drivers.files.blocks import Block
from natron.errors import Error
from natron.host.owners import current_user

KEY = "AAAAC3NzaC1lZDI1NTE5AAAAIA" + "EBAQ" * 10


class Editor(NamedTuple):
    state: str
    arguments: dict
    read: Any  # returns what the text means, as a list; "own" is in just those items that the state names
    others: list  # passages that must keep their meaning
    own: tuple = ()  # what the file may say of the named thing
    head: str = ""
    crlf: bool = True


def lines(text):
    return [line for line in text.split("\n") if line.strip()]


def words(text):
    return [line.split() for line in lines(text)]


def ini(text):
    parser = configparser.ConfigParser(interpolation=None, default_section="\0")
    parser.optionxform = str
    parser.read_string(text)
    return [(section, *option) for section in parser.sections() for option in parser[section].items()]


def yaml_items(text):
    """Both as YAML 1.1 reads it, and as plain text, which is what a reader of another version goes by."""
    return sorted(map(repr, [*yaml.safe_load(text).items(), *yaml.BaseLoader(text).get_single_data().items()]))


def aliases(text):
    return re.split(r"\n(?=\S)", "\n".join(line for line in lines(text) if not line.lstrip().startswith("#")))


def jobs(text):
    return sorted(line for line in lines(text) if "managed by Salt" not in line)


PLAIN = ["# a remark", "  indented = 1", "tab\there", "form\ffeed", "caf\udce9", "back\\1slash", "x=a=b", "trailing  "]
INI = [
    *("Upper = 1", "url: http://x/?a=b", "share = 50%", "list = one\n  b=c\n\n  d", "; remark", "empty ="),
    *("[DEFAULT]\nkept = 1", "[other]\nport = 1"),
]
MERGE = {"merge_if_exists": True}
EDITORS = [
    Editor("file.line", {"mode": "insert", "location": "end", "content": "own"}, lines, PLAIN),
    Editor("file.line", {"mode": "replace", "match": "^own", "content": "own 2"}, lines, PLAIN, ("own 1",)),
    Editor("file.line", {"mode": "delete", "match": "own"}, lines, PLAIN, ("own",)),
    Editor(
        "file.replace", {"pattern": "^own.*", "repl": "own 2", "append_if_not_found": True}, lines, PLAIN, ("own 1",)
    ),
    Editor("file.append", {"text": "own"}, lines, PLAIN, ("own",)),
    Editor("file.prepend", {"text": "own"}, lines, PLAIN, ("own",)),
    Editor("file.comment", {"regex": "^own", "ignore_missing": True}, lines, PLAIN, ("own", "#own")),
    Editor("file.uncomment", {"regex": "own"}, lines, PLAIN, head="#own\n"),
    Editor(
        "file.keyvalue",
        {"key": "own", "value": "2", "append_if_not_found": True, "uncomment": "# "},
        lines,
        PLAIN,
        ("own = 1", "# own=1", "own=1\nown=3"),
    ),
    Editor(
        "file.blockreplace",
        {"marker_start": "# open b1", "marker_end": "# close b1", "content": "own", "append_if_not_found": True},
        lambda text: [line for line in lines(text) if not line.endswith(" b1")],
        [*PLAIN[:3], *(f"# open b1{more}\nkept\n# close b1{more}" for more in ("0", "-x", ".2", " more"))],
        ("# open b1\nown, old\n# close b1", "  # open b1\n  # close b1"),
    ),
    Editor(
        "file.serialize",
        {**MERGE, "dataset": {"own": {"a": 2}}},
        yaml_items,
        [
            *("mode: 0644", "since: 2021-04-05", "on: yes", "version: 1.10", "at: 12:30", "big: 1e3", "nothing:"),
            *("quoted: '0o17'", "text: |\n  a\n\n  b\n# end", "again: *base", "derived: {<<: *base, c: 1}"),
        ],
        ("own: *base", "own: {<<: *base}", "own: 1"),
        head="base: &base {a: 1, b: 010}\n",
    ),
    Editor(
        "file.serialize",
        {**MERGE, "serializer": "configparser", "dataset": {"main": {"own": 2}}},
        ini,
        INI,
        head="[main]\n",
    ),
    Editor(
        "file.serialize",
        {**MERGE, "serializer": "keyvalue", "serializer_opts": [{"quoting": True}], "dataset": {"own": 2}},
        lines,
        ["# a remark", "a='quoted'", "b = spaced"],
        ("own = 1",),
        head="first=1\n",
    ),
    Editor("ini.options_present", {"sections": {"main": {"own": 2}}}, ini, INI, head="[main]\n"),
    Editor("ini.options_absent", {"sections": {"main": ["own"]}}, ini, INI, head="[main]\nown = 1\n"),
    Editor(
        "host.present",
        {"name": "own", "ip": "10.0.0.9", "clean": True},
        words,
        ["127.0.0.1 localhost # me", "# 10.0.0.9 old", "10.0.0.90\tdb  db.example", "::1 localhost"],
        ("10.0.0.8 own",),
    ),
    *(
        Editor(
            state,
            {"name": "own", **more},
            aliases,
            ["root: kim,\n  ada", '"odd name": "|/bin/x #1"', "# a remark", "team: :include:/etc/team"],
            ("own: a,\n# why\n  b", "own: a"),
            head="first: root\n",
        )
        for state, more in (("alias.present", {"target": "kim"}), ("alias.absent", {}))
    ),
    *(
        Editor(
            state,
            {"name": f"ssh-ed25519 {KEY}AA own", "user": current_user()},
            lines,
            [f'command="echo a, b",no-pty ssh-ed25519 {KEY}BB kim', f"# ssh-ed25519 {KEY}AA", "not a key"],
            (f"no-pty ssh-ed25519 {KEY}AA own",),
        )
        for state in ("ssh_auth.present", "ssh_auth.absent")
    ),
    *(
        Editor(
            state,
            {"name": "own", **more},
            jobs,
            [
                *("# SALT_CRON_IDENTIFIER:a\n#0 5 * * * feed", "# why\n# SALT_CRON_IDENTIFIER:b\n@daily pay  %x"),
                *('MAILTO=""', "1 2 * * * by hand", "#DISABLED#1 2 * * * off"),
            ],
            ("# SALT_CRON_IDENTIFIER:own\n0 1 * * * own", "* 3 * * * own"),
            head="A = b\n# Lines below here are managed by Salt, do not edit\n",
            crlf=False,
        )
        for state, more in (
            ("cron.present", {"hour": 3, "user": current_user()}),
            ("cron.absent", {"user": current_user()}),
        )
    ),
    Editor(
        "mount.fstab_present",
        {"name": "/dev/own", "fs_file": "/srv", "fs_vfstype": "ext4", "mount": False},
        lines,
        ["/dev/a /srv/a ext4", "/dev/b /srv\\040b xfs ro 0 0 # why", "# /dev/c /srv ext4", "tmpfs /tmp tmpfs"],
        ("/dev/own /srv/ xfs",),
    ),
    Editor(
        "sysctl.present",
        {"name": "vm.own", "value": "2"},
        lines,
        ["vm.a = 1", "vm.a = 2", "  ; vm.b = 1", "-net/x.y/z=1"],
        ("vm.own=1", "vm/own = 2\nvm.own = 3"),
    ),
]


@pytest.mark.parametrize("editor", EDITORS, ids=lambda editor: editor.state)
@settings(
    max_examples=max(25, settings().max_examples // 4), suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.data())
def test_an_edit_keeps_all_else_and_is_done_after_one_run(box, monkeypatch, editor, data):
    passages = data.draw(st.lists(st.sampled_from(editor.others), unique=True))
    passages = data.draw(st.permutations([*passages, data.draw(st.sampled_from(["", *editor.own]))]))
    text = editor.head + "\n".join(passages) + data.draw(st.sampled_from(["", "\n", "\n\n"]))
    newline, mark = data.draw(st.sampled_from([("\n", ""), *[("\r\n", ""), ("\n", "\ufeff")] * editor.crlf]))
    path = box.write("file", (mark + text.replace("\n", newline)).encode(errors="surrogateescape"))
    box.options.update({"hosts.file": path, "aliases.file": path})
    box.script("crontab", f'case "$1" in -l) cat {path};; *) cat >{path};; esac')
    box.script("newaliases", "")
    monkeypatch.setattr(sysctl, "in_force", lambda host, name: "2")
    place = "config" if editor.state.startswith(("ssh_auth", "mount", "sysctl")) else "name"
    arguments = {place: path, **editor.arguments}

    first = box.state(editor.state, **arguments)
    assert first["result"], first
    once = Path(path).read_bytes()
    second = box.state(editor.state, **arguments)
    assert (second["result"], second["changes"], Path(path).read_bytes()) == (True, {}, once)
    after = once.decode(errors="surrogateescape")
    assert after.startswith(mark)
    assert "\n" not in after.replace(newline, "") or "\n" not in text
    after = after.removeprefix(mark).replace(newline, "\n")
    assert [item for item in editor.read(after) if "own" not in str(item)] == [
        item for item in editor.read(text) if "own" not in str(item)
    ]


def test_a_merge_into_json_knows_keys_as_text_and_rounds_no_number(box):
    path = box.write("f", '{"80": "http", "on": 1}')
    box.converges("file.serialize", name=path, serializer="json", dataset={80: "web", "on": True}, **MERGE)
    assert repr(json.loads(box.read("f"))) == "{'80': 'web', 'on': True}"
    box.write("f", text := '{"pi": 3.14159265358979323846}')
    outcome = box.state("file.serialize", name=path, serializer="json", dataset={"a": 1}, **MERGE)
    assert ("would be rounded" in outcome["comment"], box.read("f")) == (True, text)


def test_each_block_gets_its_own_accumulators(box):
    path = box.write("f", "")
    box.apply(
        f"""\
        {{% for name in ['a', 'b'] %}}
        gather-{{{{ name }}}}:
          file.accumulated: [name: lines, filename: {path}, text: {{{{ name }}}}, require_in: [file: {{{{ name }}}}]]
        {{{{ name }}}}:
          file.blockreplace:
            [name: {path}, marker_start: <{{{{ name }}}}, marker_end: {{{{ name }}}}>, append_if_not_found: true]
        {{% endfor %}}
        """
    )
    assert box.read("f") == "<a\na\na>\n<b\nb\nb>\n"


def test_content_that_holds_the_end_marker_is_refused():
    with pytest.raises(Error, match="holds one of the markers"):
        Block("# open", "# close", "a\n# close\nb", True).apply("", None, None, None)


@pytest.mark.parametrize(
    ("earlier", "sls", "count"),
    [
        ("0 3 * * * job\n", "a: {cron.present: [name: job, minute: 0, hour: 3]}", 1),
        ("MARK# SALT_CRON_IDENTIFIER:old\n0 3 * * * job\n", "a: {cron.present: [name: job, minute: 0, hour: 3]}", 1),
        ("MARK" + "# SALT_CRON_IDENTIFIER:job\n0 3 * * * job\n" * 2, "job: cron.present", 1),
        ("", "a: {cron.present: [name: job, identifier: a]}\nb: {cron.present: [name: job, identifier: b]}", 2),
    ],
)
def test_a_cron_job_is_there_as_often_as_it_is_declared(box, earlier, sls, count):
    path = box.write("table", earlier.replace("MARK", "# Lines below here are managed by Salt, do not edit\n"))
    box.script("crontab", f'case "$*" in *-l) cat {path};; *) cat >{path};; esac')
    box.apply(sls)
    assert box.read("table").count("* job\n") == count
    assert not any(outcome["changes"] for outcome in box.apply(sls).values())


def test_an_alias_that_the_mail_server_refuses_is_tried_again(box):
    box.options["aliases.file"] = box.write("aliases", "Root: kim\n")
    box.script("newaliases", "exit 1")
    assert box.state("alias.present", name="root", target="ada")["result"] is False
    box.script("newaliases", "")
    box.converges("alias.present", name="root", target="ada")
    assert box.read("aliases") == "root: ada\n"


@pytest.mark.parametrize("enc", ["e", "ecdsa"])
def test_the_short_names_of_ecdsa_need_no_other_module(enc):
    code = f"from natron.drivers.ssh.keys import key_type; print(key_type({enc!r}))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "ecdsa-sha2-nistp256\n"

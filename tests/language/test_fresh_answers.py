"""What is read once for many states must never outlast what could change it."""

import itertools
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.host.owners import current_user
from natron.host.queries import file_test, listing, only_reads, plain_words


@pytest.mark.parametrize(
    "line",
    [
        "test -f /a",
        "[ -d /a ] && ! grep -q 'x y' /b",
        "/usr/bin/dpkg -s vim >/dev/null 2>&1",
        "getent passwd a | cut -d: -f7 | grep -qx /bin/sh",
        'test "$(cat /a)" = 1 || false',
        "command -v git &> /dev/null",
        "systemctl is-active --quiet a\n",
    ],
)
def test_a_line_that_only_reads_is_recognised(line):
    assert only_reads(line)


@pytest.mark.parametrize(
    "line",
    [
        *(f"test -f /a{between}rm /b" for between in ("; ", " && ", " || ", " | ", " & ", "\n", " >/dev/null;")),
        *("echo $(rm /a)", "echo `rm /a`", "`echo rm` /a", "$(echo rm) /a", "cat <(rm /a)", "ls () { rm /a; }; ls"),
        *("echo 1 >/a", "echo 1 >>/a", "echo 1 >/dev/null.txt", "echo 1 >&1x", "cat <>/a"),
        *("systemctl stop a", "dpkg -i a.deb", "command rm /a", "tester", "./test", "PATH=/x ls", "! rm /a"),
    ],
)
def test_any_other_line_is_not(line):
    assert not only_reads(line)


def test_a_test_of_a_file_is_answered_as_the_shell_would(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "full").write_text("x")
    os.mkfifo(tmp_path / "pipe")
    for link, target in (("link", "full"), ("to-folder", "."), ("dangling", "absent"), ("loop", "loop")):
        (tmp_path / link).symlink_to(target)
    paths = [f"{tmp_path}/{name}{end}" for name in (*os.listdir(tmp_path), "absent", "") for end in ("", "/")]
    forms = ("test -{} {}", "test ! -{} '{}'", '[ -{} "{}" ]', "[  !  -{} {} ]")
    lines = [form.format(flag, path) for form, flag, path in itertools.product(forms, "edfsLh", paths)]
    said = subprocess.check_output(["sh"], input="".join(f"{line}; echo $?\n" for line in lines), text=True)
    assert {line: file_test(line) for line in lines} == {line: code == "0" for line, code in zip(lines, said.split())}
    answers = {path: listing(["ls", path]) for path in paths}
    assert {answers[f"{tmp_path}/{name}"] for name in ("full", "absent", "")} == {True, False, None}
    for path, answer in answers.items():
        assert answer in (None, not subprocess.run(["ls", path], capture_output=True).returncode), path


@pytest.mark.parametrize(
    "line",
    [
        *("test -f a", "test -f ~/a", "test -f /$A", "test -f /a*", "test -f /a /b", "test -f '/a", "test -x /a"),
        *("[ -f /a", "[ -f /a]", "test -f /a ]", "test -f /a || true", "test -f /a\nfalse", "test -f /a\r"),
        *("test -e /dev/stdin", "test -e /proc/self/fd/5"),
    ],
)
def test_any_other_test_is_left_to_the_shell(line):
    assert file_test(line) is None


@pytest.mark.parametrize(
    ("more", "passes"), [({}, False), ({"success_retcodes": [1]}, True), ({"shell": "true"}, True)]
)
def test_a_test_of_a_file_heeds_what_it_inherits(box, more, passes):
    result = box.state("test.succeed_with_changes", name="a", onlyif=f"test -f {box.path('absent')}", **more)
    assert bool(result["changes"]) == passes


def test_a_timeout_of_0_is_no_limit_for_a_guard_either(box):
    result = box.state("test.succeed_with_changes", name="a", onlyif="sleep 0.2", timeout=0)
    assert (result["result"], bool(result["changes"])) == (True, True)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("grep -q '^a b$' /c", ["grep", "-q", "^a b$", "/c"]),
        ('dpkg -s "vim" >/dev/null 2>&1\n', ["dpkg", "-s", "vim"]),
        ("id 1 2> /dev/null", ["id", "1"]),
        *((line, None) for line in ("ls ~", "ls /a*", 'ls "$A"', "ls #a", "ls {a,b}", "ls a\nls", "ls </a", "rm /a")),
    ],
)
def test_a_plain_command_needs_no_shell(line, words):
    assert plain_words(line) == words


@given(st.lists(st.sampled_from([*"a1 =-'\"$\\#*~!\t\n", "'a b'", '"a b"', "''", " "]), max_size=6).map("".join))
def test_plain_words_are_those_that_a_shell_finds(rest):
    if words := plain_words(f"ls {rest}"):
        assert subprocess.check_output(["sh", "-c", f"printf '%s\\0' ls {rest}"], text=True).split("\0")[:-1] == words


@pytest.fixture
def table(box, monkeypatch):
    """Return the cron table's file, which has the jobs a and b. Each reading of it adds a line to `reads`."""
    monkeypatch.setattr("natron.host.RECENT_S", 3600)
    path = box.write("table", "")
    box.script("crontab", f'case "$*" in *-l) echo >>{box.path("reads")}; cat {path};; *) cat >{path};; esac')
    box.apply(job("a") + job("b"))
    box.write("reads", "")
    return path


def job(name):
    return f"{name}: {{cron.present: [user: {current_user()}]}}\n"


def test_a_cron_table_is_read_once(box, table):
    box.apply(f"{job('a')}guard: {{test.nop: [unless: test -d /]}}\n{job('b')}")
    assert box.read("reads") == "\n"


def test_a_guard_that_has_waited_ends_the_answers_before_it(box, table, monkeypatch):
    monkeypatch.setattr("natron.engine.guards.WAITING_S", -1)
    box.apply(f"{job('a')}guard: {{test.nop: [unless: test -d /]}}\n{job('b')}")
    assert box.read("reads") == "\n\n"


def test_an_old_answer_is_not_used(box, table, monkeypatch):
    monkeypatch.setattr("natron.host.RECENT_S", -1)
    box.apply(job("a") + job("b"))
    assert box.read("reads") == "\n\n"


@pytest.mark.parametrize(
    "mishap",
    [
        "cmd.run: [name: 'cp /dev/null TABLE']",
        "test.nop: [onlyif: 'cp /dev/null TABLE']",
        "test.nop: [onlyif: 'true > TABLE']",
        "test.nop: [onlyif: [{fun: file.truncate, args: [TABLE, 0]}]]",
        "test.nop: [name: '__slot__:salt:file.truncate(TABLE, 0) ~ done']",
        "test.nop: [name: '__slot__:salt:log.wipe() ~ done']",
        "file.managed: [name: EMPTY, source: 'salt://wipe.jinja', template: jinja]",
        "file.managed: [name: EMPTY, source: 'salt://wipe.py', template: py]",
    ],
)
def test_what_the_run_does_to_a_cron_table_is_seen(box, table, mishap):
    box.tree("wipe.jinja", f"{{% do salt.file.truncate('{table}', 0) %}}")
    box.tree("wipe.py", f"def run():\n    open('{table}', 'w').close()\n    return ''\n")
    box.tree("_modules/log.py", f"def wipe():\n    open('{table}', 'w').close()\n")
    mishap = mishap.replace("TABLE", str(table)).replace("EMPTY", str(box.write("empty", "")))
    results = box.apply(f"{job('a')}mishap: {{{mishap}}}\n{job('b')}")
    assert (results["mishap"]["result"], results["b"]["changes"]) == (True, {current_user(): "b"})


@pytest.mark.parametrize(
    ("guard", "passes"),
    [
        ("grep -q '^a b$' FILE", True),
        ("ls FILE* >/dev/null", True),
        ("grep -q c FILE || ls /", True),
        ("ls /no", False),
        ("rpm -q no-such-package", False),
        ("[ -s FILE ]", True),
    ],
)
def test_a_guard_that_only_reads_is_still_a_shells(box, guard, passes):
    guard = guard.replace("FILE", str(box.write("file", "a b\n")))
    assert bool(box.state("test.succeed_with_changes", name="a", onlyif=guard)["changes"]) == passes

"""What is read once for many states must never outlast what could change it."""

import pytest

from natron.host.owners import current_user
from natron.host.queries import only_reads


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
        "file.managed: [name: EMPTY, source: 'salt://wipe.jinja', template: jinja]",
        "file.managed: [name: EMPTY, source: 'salt://wipe.py', template: py]",
    ],
)
def test_what_the_run_does_to_a_cron_table_is_seen(box, table, mishap):
    box.tree("wipe.jinja", f"{{% do salt.file.truncate('{table}', 0) %}}")
    box.tree("wipe.py", f"def run():\n    open('{table}', 'w').close()\n    return ''\n")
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
    ],
)
def test_a_guard_that_only_reads_is_still_a_shells(box, guard, passes):
    guard = guard.replace("FILE", str(box.write("file", "a b\n")))
    assert bool(box.state("test.succeed_with_changes", name="a", onlyif=guard)["changes"]) == passes

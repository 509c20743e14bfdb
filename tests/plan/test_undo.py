"""An undo restores exactly, or says that it did not."""

import os
import shutil
import socket
import stat
import struct
import subprocess
import time
from pathlib import Path

import pytest

from natron.host import metadata
from natron.host.files import Files

pytestmark = pytest.mark.bed("sandbox")
ROWS = [(1, 6, -1), (2, 6, 1234), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *row) for row in ROWS)
CAPABILITY = struct.pack("<5I", 0x2000001, 1 << 10, 0, 0, 0)
NO_DUMP = 0x40


def picture(box):
    files, names = Files(), {}
    return {
        path: (
            (info.st_mode, info.st_uid, info.st_gid, info.st_mtime_ns, info.st_rdev, metadata.read(path)),
            names.setdefault(info.st_ino, path),
            files.link_target(path) or files.text(path),
        )
        for path, info in files.walk(str(box.work))
    }


def undo(box, **options):
    host = box.host()
    outcomes = host.functions["history.undo"](confirm=True, **options)
    return host.retcode, str(outcomes)


@pytest.fixture
def laden(box):
    program = box.write("app/program", "one\n")
    os.setxattr(program, "system.posix_acl_access", ACL)
    os.setxattr(program, "security.capability", CAPABILITY)
    metadata.write(program, metadata.read(program)._replace(flags=NO_DUMP))
    os.link(program, box.path("app/twin"))
    os.link(box.write("elsewhere", "two\n"), box.path("app/shared"))
    os.symlink("program", box.path("app/link"))
    os.mkfifo(box.path("app/pipe"))
    try:
        os.mknod(box.path("app/null"), stat.S_IFCHR | 0o666, os.makedev(1, 3))
    except PermissionError:
        pytest.skip("needs the machine's root to make a device")
    os.setxattr(box.path("app"), "system.posix_acl_default", ACL)
    for number, (path, _) in enumerate(Files().walk(str(box.work))):
        os.utime(path, ns=(0, 10**18 + number), follow_symlinks=False)
    return box


@pytest.mark.parametrize(
    "sls",
    [
        "W/app: file.absent",
        "W/moved: {file.rename: [source: W/app]}",
        "W/app/program: {file.managed: [contents: new]}",
        "W/app/twin: {file.managed: [contents: new]}\nW/app/program: file.absent",
        "W/app/shared: {file.managed: [contents: new]}",
        "W/app/program: {file.managed: [user: daemon, mode: '0700', replace: false]}\nW/app/twin: file.absent",
        "W/app/program: file.touch",
        "W/app/link: {file.symlink: [target: twin]}",
        "W/app/shared: {file.hardlink: [target: W/app/twin]}",
        "cut: {test.nop: [onlyif: [{fun: file.truncate, args: [W/app/shared, 1]}]]}",
    ],
)
def test_all_that_a_file_carries_comes_back(laden, sls):
    before = picture(laden)
    assert all(each["result"] for each in laden.apply(sls.replace("W/", f"{laden.work}/")).values())
    assert picture(laden) != before
    status, said = undo(laden)
    assert status == 0, said
    if "W/app/" in sls:  # the folder itself is no part of such a run
        os.utime(laden.path("app"), ns=(0, before[laden.path("app")][0][3]))
    assert picture(laden) == before


def test_a_rewritten_file_keeps_its_flags(laden):
    laden.converges("file.managed", name=laden.path("app/program"), contents="new")
    assert metadata.read(laden.path("app/program")).flags == NO_DUMP


def test_what_is_not_exact_is_a_failure_and_the_next_undo_goes_further_back(laden):
    laden.state("file.managed", name=laden.path("first"))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(laden.path("app/socket"))
    laden.apply(f"{laden.path('app')}: file.absent\n'true': cmd.run")
    laden.write("elsewhere", "edited\n")
    status, said = undo(laden)
    assert (bool(status), laden.read("app/shared"), laden.read("elsewhere")) == (True, "two\n", "edited\n")
    assert all(words in said for words in ("was a hard link", "listens on the socket", "run true"))
    assert (undo(laden)[0], os.path.exists(laden.path("first"))) == (0, False)


@pytest.mark.parametrize("later", ["", "last: {file.append: [name: CONF, text: more]}"])
def test_an_edit_made_during_the_run_is_kept(box, later):
    conf = box.write("conf", "old\n")
    sls = (
        f"CONF: {{file.managed: [contents: new]}}\necho hand >>CONF: cmd.run\n{later}\nstop: test.fail_without_changes"
    )
    box.apply(sls.replace("CONF", conf), undo_on_failure=True)
    status, said = undo(box)
    assert (bool(status), "has been changed since" in said, "hand" in box.read("conf")) == (True, True, True)
    undo(box, force=True)
    assert box.read("conf") == "old\n"


def test_an_edit_made_after_a_kill_is_kept(box):
    box.state("file.managed", name=box.write("conf", "old\n"), contents="new")
    (log,) = box.folder.glob("home/state/journal/*/log")
    log.write_text(log.read_text().partition('{"after"')[0] + '{"torn')
    box.write("conf", "hand\n")
    assert (bool(undo(box)[0]), box.read("conf")) == (True, "hand\n")
    box.write("conf", "new\n")
    assert (undo(box)[0], box.read("conf")) == (0, "old\n")


def test_a_clock_that_is_set_back_does_not_reorder_runs(box, monkeypatch):
    box.options.update(journal_runs=2)
    for number in range(4):
        monkeypatch.setattr(time, "time", lambda number=number: 2e9 - number * 3600)
        box.state("file.managed", name=box.path("conf"), contents=str(number))
    for number in (2, 1):
        box.options.update(journal_runs=9)
        assert (undo(box)[0], box.read("conf")) == (0, f"{number}\n")


@pytest.fixture
def small_disk(box):
    (folder := box.folder / "home/state/journal").mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "small", folder], check=True)
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("full", [False, True])
def test_no_change_is_made_without_its_copy(box, small_disk, full):
    if full:
        Path(small_disk, "filler").write_bytes(b"x" * shutil.disk_usage(small_disk).free)
    box.tree("main.sls", f"{box.write('conf', 'x' * 100_000)}: file.absent")
    done = box.natron("apply", "main")
    assert (done.returncode, "could not be undone" in done.stdout, len(box.read("conf"))) == (1, True, 100_000)
    done = box.natron("apply", "main", "--no-undo")
    assert (done.returncode, "cannot be wholly undone" in done.stderr, box.snapshot()) == (0, True, {})
    assert box.natron("undo", "-y").returncode == 1


def test_a_run_that_must_be_undoable_spares_a_file_too_large_to_keep(box):
    box.options.update(journal_run_size=10)
    outcome = box.state("file.absent", name=box.write("conf", "more than ten bytes"), undoable=True)
    assert (outcome["result"], box.read("conf")) == (False, "more than ten bytes")

"""A kill, a full disk and a read-only disk strike a run at random points. natron's own folders are on that disk too."""

import itertools
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

pytestmark = pytest.mark.bed("sandbox")

POINTS = 20
OLD, NEW = "old\n" * 30_000, "new\n" * 40_000
SLS = """
    ROOT/conf: {file.managed: [source: "salt://new", user: daemon, mode: 640]}
    ROOT/made/deep/conf: {file.managed: [source: "salt://new", template: jinja, makedirs: true, dir_mode: 755]}
    ROOT/edited: {file.replace: [pattern: old, repl: new, backup: false]}
    ROOT/longer: {file.append: [text: more]}
    ROOT/link: {file.symlink: [target: conf]}
    ROOT/copy: {file.recurse: [source: "salt://folder", clean: true]}
    ROOT/gone: file.absent
"""
_CALLS = {os.open, os.write, os.fsync, os.fchown, os.fchmod, os.replace, os.mkdir, os.symlink, os.unlink, open}


@pytest.fixture
def disk(box):
    """The working folder and natron's home, as one small file system."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m,mode=755", "small", box.folder], check=True)
    box.tree("main.sls", SLS.replace("ROOT", str(box.work)))
    for name in ("new", "folder/a", "folder/inner/b"):
        box.tree(name, NEW)
    yield box.folder
    subprocess.run(["umount", box.folder], check=True)


def reset(box):
    for folder in (box.work, box.folder / "home"):
        shutil.rmtree(folder, ignore_errors=True)
    for name in ("conf", "edited", "longer", "copy/a", "copy/stray", "gone"):
        box.write(name, OLD)
    os.symlink("gone", box.path("link"))


def kill(disk):
    os.kill(os.getpid(), signal.SIGKILL)


def fill(disk):
    with suppress(OSError), open(disk / "filler", "wb") as filler:
        filler.write(bytes(8 << 20))


def protect(disk):
    """Linux makes no disk read-only while a file is open for writing, so later paths lead to a view that is."""
    subprocess.run(["mount", "--bind", "-o", "ro", disk, disk], check=True)


def mend(disk):
    if os.statvfs(disk).f_flag & os.ST_RDONLY:
        subprocess.run(["umount", disk], check=True)
    (disk / "filler").unlink(missing_ok=True)


def converges(box):
    outcomes = box.call("state.apply", "main")
    return isinstance(outcomes, dict) and all(outcome["result"] for outcome in outcomes.values())


def before_each_call(action):
    sys.setprofile(lambda frame, event, called: event == "c_call" and called in _CALLS and action())


def struck(box, fault, point):
    """Run in a child, with `fault` before the system call of this number. Return whether it ended in good order."""
    if not (child := os.fork()):
        status, calls = 1, itertools.count()
        try:
            resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
            resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
            before_each_call(lambda: next(calls) == point and fault(box.folder))
            status = int("our bug" in str(box.call("state.apply", "main")))
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == (-signal.SIGKILL if fault is kill else 0)


@pytest.mark.parametrize("fault", [kill, fill, protect])
def test_every_file_is_old_or_new_and_the_next_run_converges(box, disk, fault):
    reset(box)
    assert converges(box)  # and all is imported
    wanted = box.snapshot()
    reset(box)
    old, calls = box.snapshot(), itertools.count()
    before_each_call(calls.__next__)
    converges(box)
    sys.setprofile(None)
    for point in [0, *random.Random(fault.__name__).sample(range(next(calls)), POINTS)]:
        reset(box)
        assert struck(box, fault, point), point
        mend(disk)
        for path, found in box.snapshot().items():
            if path.is_file() and not path.name.startswith(".natron-draft-"):
                assert found in (old.get(path), wanted.get(path)), (point, path)
        assert converges(box), point
        assert box.snapshot() == wanted, point


def test_a_run_can_free_a_full_disk(box, disk):
    reset(box)
    fill(disk)
    assert box.state("file.absent", name=str(disk / "filler"), undoable=False)["changes"]


def test_a_dry_run_works_on_a_read_only_disk(box, disk):
    reset(box)
    assert box.state("test.nop", name="makes natron's folders")["result"]
    protect(disk)
    try:
        assert box.state("file.absent", name=box.path("gone"), test=True)["result"] is None
    finally:
        mend(disk)

"""Nothing is destroyed that a state did not name, and what a kill leaves does not pass for done."""

import os
import signal
import struct
import time

import pytest

from natron.host.files import Files

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="gives files away")


@pytest.mark.parametrize(
    ("state", "arguments"),
    [
        ("symlink", {"name": "old/data", "target": "new/data"}),
        ("symlink", {"name": "old/data", "target": "new/data/ledger"}),
        ("symlink", {"name": "old/data/ledger", "target": "new/data/ledger"}),
        ("symlink", {"name": "new/data", "target": "pointer"}),
        ("symlink", {"name": "old/data/out", "target": "new/data/out"}),
        ("symlink", {"name": "other", "target": "new/data", "backupname": "old/data"}),
        ("directory", {"name": "old/data/ledger", "backupname": "new/data/ledger"}),
        ("directory", {"name": "old/data/ledger", "backupname": "new"}),
        ("rename", {"name": "new/data", "source": "old/data"}),
        ("rename", {"name": "new/data", "source": "pointer"}),
        ("rename", {"name": "new/data", "source": "new/data/out/file"}),
        ("copy", {"name": "new/data", "source": "new/data/out/file"}),
        ("copy", {"name": "new", "source": "pointer/ledger"}),
    ],
)
def test_force_spares_what_the_state_itself_needs(box, state, arguments):
    box.write("new/data/ledger", "sums")
    box.write("other/file", "more")
    for name, target in {"old": "new", "pointer": "old/data", "new/data/out": "../../other"}.items():
        os.symlink(target, box.path(name))
    before = box.snapshot()
    outcome = box.state(f"file.{state}", force=True, **{key: box.path(value) for key, value in arguments.items()})
    assert (outcome["result"], box.snapshot()) == (False, before)


def test_a_rename_onto_another_name_of_the_file_is_done_once(box):
    os.link(box.write("a", "x"), box.path("b"))
    box.converges("file.rename", name=box.path("b"), source=box.path("a"), force=True)
    assert os.listdir(box.work) == ["b"]


def test_a_source_is_not_overwritten_by_what_is_made_from_it(box):
    local, served = box.write("conf", "{{ 1 + 1 }}\n"), box.tree("site/conf", "{{ 1 + 1 }}\n")
    os.symlink(box.work, box.path("link"))
    for state, arguments in (
        ("managed", {"name": local, "source": box.path("link/conf")}),
        ("append", {"name": local, "source": local}),
        ("managed", {"name": served, "source": "salt://site/conf"}),
        ("recurse", {"name": os.path.dirname(served), "source": "salt://site"}),
        ("recurse", {"name": str(box.folder / "salt"), "source": "salt://site", "clean": True}),
    ):
        assert box.state(f"file.{state}", template="jinja", **arguments)["result"] is False
    assert Files().text(local) == Files().text(served) == "{{ 1 + 1 }}\n"


@pytest.mark.parametrize(
    ("limits", "left"),
    [
        ({"age": 30}, "large new written"),
        ({"size": "1k"}, "new old written"),
        ({"age": 30, "size": "1k"}, "new written"),
        ({"age": 30, "time_comparison": "atime"}, "large new"),
        ({"age": 30, "age_size_only": "size"}, "large new old written"),
    ],
)
def test_tidied_heeds_only_the_limits_that_are_given(box, limits, left):
    long_ago = time.time() - 60 * 86400
    box.write("new", "x"), box.write("large", "x" * 2000)
    os.utime(box.write("old", "x"), (long_ago, long_ago))
    os.utime(box.write("written", "x"), (long_ago, time.time()))
    box.state("file.tidied", name=str(box.work), **limits)
    assert sorted(os.listdir(box.work)) == left.split()


def test_copies_and_backups_keep_the_access_list(box):
    rows = [(1, 6, -1), (2, 6, 1234), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    key, acl = "system.posix_acl_access", struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *row) for row in rows)
    os.setxattr(path := box.write("conf", "old\n"), key, acl)
    box.converges("file.copy", name=box.path("copy"), source=path)
    box.converges("file.replace", name=path, pattern="old", repl="new")
    assert [os.getxattr(box.path(name), key) for name in ("copy", "conf.bak")] == [acl, acl]


@as_root
@pytest.mark.parametrize("calls", range(8))
def test_the_run_after_a_kill_gives_every_folder_its_owner(box, calls):
    box.write("seed/inner/file", "x")
    sls = f"""\
        {box.path("made/deep/file")}: {{file.managed: [makedirs: true, user: daemon, dir_mode: '0777']}}
        {box.path("copy")}: {{file.copy: [source: {box.path("seed")}, user: daemon]}}
        """
    if not (child := os.fork()):
        countdown = iter(range(calls))

        def fatal(real):
            return lambda *args, **kwargs: (
                os.kill(os.getpid(), signal.SIGKILL) if next(countdown, None) is None else real(*args, **kwargs)
            )

        os.chown, os.fchown, os.fchmod = map(fatal, (os.chown, os.fchown, os.fchmod))
        try:
            box.apply(sls)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert all(outcome["result"] for outcome in box.apply(sls).values())
    found = {os.path.relpath(path, box.work): info for path, info in Files().walk(str(box.work)) if "seed" not in path}
    made = [name for name in found if ".natron-draft-" not in name]  # a later run sweeps a folder only once
    assert made == ["copy", "copy/inner", "copy/inner/file", "made", "made/deep", "made/deep/file"]
    assert ({found[name].st_uid for name in made}, found["made"].st_mode & 0o777) == ({1}, 0o777)


def test_a_plan_does_not_fail_a_check_whose_folder_is_only_planned(box):
    box.tree(
        "main.sls",
        f"""\
        {box.path("tmp")}: file.directory
        {box.path("conf")}:
          file.managed: [contents: good, check_cmd: grep good, tmp_dir: {box.path("tmp")}]
        """,
    )
    assert [outcome["result"] for outcome in box.call("state.plan", "main").values()] == [None, None]
    assert box.snapshot() == {}

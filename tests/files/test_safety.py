"""What a write must survive, and what it must keep."""

import os
import subprocess
import sys

import pytest

from natron.host import atomic_write
from natron.host.files import Blob, Files

pytestmark = pytest.mark.bed("sandbox")

DAEMON = 1


@pytest.fixture
def mount():
    points = []

    def mounted(*words):
        subprocess.run(["mount", *words], check=True)
        points.append(words[-1])

    yield mounted
    for point in reversed(points):
        subprocess.run(["umount", point], check=True)


@pytest.fixture
def planted(box):
    """A user's folder with links to a file and a folder of root's."""
    box.write("roots/secret", "secret\n")
    os.mkdir(box.path("home"))
    os.symlink("../roots/secret", box.path("home/file"))
    os.symlink("../roots", box.path("home/folder"))
    os.symlink("../roots/absent", box.path("home/dangling"))
    for name in ("home", "home/file", "home/folder", "home/dangling"):
        os.lchown(box.path(name), DAEMON, DAEMON)


@pytest.mark.parametrize(
    ("function", "name", "arguments"),
    [
        ("file.managed", "file", {"contents": "x"}),
        ("file.managed", "file", {"user": "daemon"}),
        ("file.managed", "dangling", {"contents": "x"}),
        ("file.managed", "folder/secret", {"user": "daemon", "mode": 666}),
        ("file.managed", "folder/new/file", {"contents": "x", "makedirs": True}),
        ("file.append", "file", {"text": "x"}),
        ("file.touch", "dangling", {}),
        ("file.absent", "folder/secret", {}),
        ("file.symlink", "folder/link", {"target": "x"}),
        ("file.directory", "folder", {"user": "daemon", "recurse": ["user"]}),
        ("file.directory", "folder", {"clean": True}),
        ("file.directory", "", {"user": "daemon", "recurse": ["user"], "follow_symlinks": True}),
    ],
)
def test_a_planted_link_redirects_nothing(box, planted, function, name, arguments):
    before = box.snapshot()
    outcome = box.state(function, name=box.path(f"home/{name}"), **arguments)
    assert (outcome["result"], box.snapshot()) == (False, before)
    assert "planted" in outcome["comment"]


def test_a_link_to_the_users_own_file_is_followed(box, planted):
    os.chown(box.path("roots/secret"), DAEMON, DAEMON)
    box.converges("file.managed", name=box.path("home/file"), contents="x")
    assert box.read("roots/secret") == "x\n"


def test_a_full_disk_leaves_the_old_file(box, mount):
    os.mkdir(box.path("small"))
    mount("-t", "tmpfs", "-o", "size=64k", "small", box.path("small"))
    path, source = box.write("small/conf", "old\n"), box.write("large", bytes(1 << 20))
    outcome = box.state("file.managed", name=path, source=source)
    assert (outcome["result"], box.read(path), os.listdir(box.path("small"))) == (False, "old\n", ["conf"])
    mount("--bind", path, box.write("bound", ""))
    assert box.state("file.managed", name=box.path("bound"), source=source)["result"] is False
    assert box.read(path) == "old\n"


def test_a_mounted_file_is_written_in_place(box, mount):
    mount("--bind", box.write("outside", "a much longer line\n"), box.write("hosts", ""))
    box.converges("file.managed", name=box.path("hosts"), contents="short", mode=600)
    assert (box.read("outside"), sorted(os.listdir(box.work))) == ("short\n", ["hosts", "outside"])


def test_a_rename_crosses_file_systems(box, mount):
    os.mkdir(box.path("other"))
    mount("-t", "tmpfs", "other", box.path("other"))
    os.chown(box.write("tree/f", "x"), DAEMON, DAEMON)
    box.converges("file.rename", name=box.path("other/tree"), source=box.path("tree"))
    assert os.stat(box.path("other/tree/f")).st_uid == DAEMON


def test_the_draft_of_a_killed_run_is_private_and_is_swept(box):
    path = box.write("conf", "old\n")
    program = f"""
import os
from natron.host import atomic_write
def chunks():
    yield bytes(100_000)
    os.kill(os.getpid(), 9)
atomic_write.replace({path!r}, chunks)
"""
    subprocess.run([sys.executable, "-c", program])
    (draft,) = box.work.glob(f"{atomic_write.PREFIX}*")
    assert (box.read("conf"), draft.stat().st_mode & 0o777) == ("old\n", 0o600)
    Files().replace(path, Blob(b"new\n"))
    assert os.listdir(box.work) == ["conf"]


def test_owner_setuid_and_attributes_are_kept(box):
    path = box.write("tool", "old")
    os.chown(path, DAEMON, DAEMON)
    os.chmod(path, 0o4750)
    try:
        os.setxattr(path, "trusted.origin", b"kept")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    box.converges("file.managed", name=path, contents="new")
    info = os.stat(path)
    assert (info.st_uid, info.st_mode & 0o7777, os.getxattr(path, "trusted.origin")) == (DAEMON, 0o4750, b"kept")


def test_an_immutable_file_is_updated_and_stays_immutable(box, mount):
    os.mkdir(box.path("disk"))
    mount("-t", "tmpfs", "disk", box.path("disk"))
    path = box.write("disk/conf", "old\n")
    if subprocess.run(["chattr", "+i", path], capture_output=True).returncode:
        pytest.skip("this file system has no attributes")
    box.converges("file.managed", name=path, contents="new", attrs="i")
    assert (box.read(path), box.call("file.lsattr", path)) == ("new\n", {path: ["i"]})


def test_a_missing_group_root_names_wheel(box, monkeypatch):
    monkeypatch.setattr("grp.getgrnam", {}.__getitem__)
    assert "wheel" in box.state("file.managed", name=box.path("f"), group="root")["comment"]


def test_a_folder_keeps_a_mode_that_recurse_does_not_list(box):
    folder = os.path.dirname(box.write("jobs/daily", ""))
    os.chmod(folder, 0o755)
    outcome = box.state("file.directory", name=folder, dir_mode="700", recurse=["ignore_files"])
    assert (outcome["changes"], "Left the mode" in outcome["comment"]) == ({}, True)
    box.converges("file.directory", name=folder, dir_mode="700", recurse=["mode", "ignore_files"])


def test_the_mode_of_files_defaults_to_that_of_folders(box):
    job = box.write("jobs/daily", "")
    box.converges("file.directory", name=os.path.dirname(job), dir_mode="750", recurse=["mode"])
    assert os.stat(job).st_mode & 0o777 == 0o750


@pytest.mark.parametrize(("function", "arguments"), [("file.absent", {}), ("file.directory", {"clean": True})])
def test_a_removal_does_not_empty_a_mounted_folder(box, mount, function, arguments):
    box.write("data/precious", "x")
    os.makedirs(box.path("jail/srv/dätä 1"))
    mount("--bind", box.path("data"), box.path("jail/srv/dätä 1"))
    outcome = box.state(function, name=box.path("jail"), **arguments)
    assert (outcome["result"], os.listdir(box.path("data"))) == (False, ["precious"])
    assert "is mounted here" in outcome["comment"]

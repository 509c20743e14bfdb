"""Functions of `file` that no recorded case covers."""

import os

import pytest

from natron.errors import Error


def test_sed_and_psed(box):
    path = box.write("conf", "a /usr\nb /usr\n")
    box.call("file.sed", path, "/usr", "/opt", limit="^a", backup=False)
    box.call("file.psed", path, r"/(\w+)", r"\1", limit="^b")
    assert (box.read("conf"), box.read("conf.bak")) == ("a /opt\nb usr\n", "a /opt\nb /usr\n")
    assert [box.call("file.sed_contains", path, text) for text in ("/opt", "/usr")] == [True, False]


def test_check_perms(box):
    path = box.write("f", "")
    outcome, former = box.call("file.check_perms", path, {}, None, None, 751)
    assert (outcome["changes"], box.call("file.get_mode", path)) == ({"mode": "0751"}, "0751")
    assert former["lmode"] != "0751"


def test_find_by_age_size_and_name_and_delete(box):
    old, new = box.write("logs/old.gz", "x" * 2048), box.write("logs/new.log", "x")
    os.utime(old, (0, 0))
    find = {"mtime": "+1w", "size": "+1k", "name": "*.{gz,xz}", "iregex": "OLD"}
    assert [box.call("file.find", box.path("logs"), type="f", **{key: find[key]}) for key in find] == [[old]] * 4
    assert box.call("file.find", box.path("logs"), "delete", mtime="-1h") == [new]
    assert os.listdir(box.path("logs")) == ["old.gz"]
    with pytest.raises(Error, match="criterion"):
        box.call("file.find", box.path("logs"), "delete", nmae="x")


def test_find_deletes_neither_a_link_for_a_file_nor_a_file_for_its_folders_name(box):
    log, _ = box.write("logs/a.log", ""), box.write("logs/keep", "")
    os.symlink("keep", link := box.path("logs/b.log"))
    assert box.call("file.find", box.path("logs"), type="l") == [link]
    assert box.call("file.find", box.path("logs"), "delete", regex=".*log") == [log]
    assert sorted(os.listdir(box.path("logs"))) == ["b.log", "keep"]


def test_backups_are_listed_restored_and_deleted(box):
    path = box.write("conf", "1\n")
    for contents in (2, 3):
        box.converges("file.managed", name=path, contents=contents, backup="minion")
    box.call("file.delete_backup", path, 0)
    assert list(box.call("file.list_backups_dir", str(box.work))["conf"]) == [0]
    box.call("file.restore_backup", path, 0)
    assert box.read("conf") == "1\n"


def test_parts_of_a_file(box):
    path = box.write("f", "abcdef")
    assert (box.call("file.seek_write", path, "XY", 1), box.call("file.seek_read", path, 3, 0)) == (2, b"aXY")


def test_extract_hash(box):
    path = box.write("SUMS", f"{'a' * 32} f\n{'b' * 64} g\n{'c' * 64} f\n")
    assert [box.call("file.extract_hash", path, kind, "/opt/f")["hsum"][0] for kind in ("md5", "")] == ["a", "c"]

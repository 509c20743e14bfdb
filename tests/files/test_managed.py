"""Whole files, folders and links."""

import os

import pytest

from natron.host.files import CHUNK, Blob


def mode_of(path):
    return os.lstat(path).st_mode & 0o7777


def test_drift_that_keeps_size_and_time_is_repaired(box):
    path = box.write("conf", "port 81\n")
    before = os.stat(path)
    box.converges("file.managed", name=path, contents="port 80")
    box.write("conf", "port 81\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "+port 80" in box.converges("file.managed", name=path, contents="port 80")["changes"]["diff"]


def test_large_files_are_compared_to_their_last_byte(box):
    source, path = box.write("source", bytes(2 * CHUNK) + b"a"), box.write("copy", bytes(2 * CHUNK) + b"b")
    box.converges("file.managed", name=path, source=source)
    assert Blob(path=path).read().endswith(b"a")


def test_a_missing_folder_is_assumed_in_a_dry_run_and_fails_a_real_one(box):
    arguments = {"name": os.path.join(box.path("absent"), "conf"), "contents": "x"}
    assert box.state("file.managed", test=True, **arguments)["result"] is None
    assert "makedirs" in box.state("file.managed", **arguments)["comment"]
    box.converges("file.managed", makedirs=True, **arguments)


def test_a_mapping_is_not_written_as_text(box):
    outcome = box.state("file.managed", name=box.path("conf"), contents=[{"key": "value"}])
    assert (outcome["result"], box.snapshot()) == (False, {})


def test_a_reordering_is_written_and_triggers_nothing(box):
    paths = box.write("quiet", "b\n a # old\n"), box.write("loud", "b\nc\n")
    state = "file.managed: [name: '{}', contents: [a, b], ignore_whitespace: True, ignore_comment_characters: '#']"
    outcomes = box.apply(f"""
        quiet: {{{state.format(paths[0])}}}
        loud: {{{state.format(paths[1])}}}
        after-quiet: {{test.succeed_with_changes: [onchanges: [quiet]]}}
        after-loud: {{test.succeed_with_changes: [onchanges: [loud]]}}
    """)
    assert [bool(outcome["changes"]) for outcome in outcomes.values()] == [True, True, False, True]
    assert box.read("quiet") == "a\nb\n"


def test_recurse_cleans_and_spares(box):
    box.tree("site/css/main.css", "body {}\n")
    box.tree("site/was-a-folder", "now a file\n")
    for name in ("site/stray", "site/logs/today.log", "site/logs/junk", "site/was-a-folder/inner", "site/css"):
        box.write(name, "x")
    box.converges("file.recurse", name=box.path("site"), source="salt://site", clean=True, exclude_pat="*.log")
    files = sorted(path.relative_to(box.work).as_posix() for path in box.work.rglob("*") if path.is_file())
    assert files == ["site/css/main.css", "site/logs/today.log", "site/was-a-folder"]


def test_copy_rename_and_absent(box):
    box.write("tree/sub/f", "one")
    box.converges("file.copy", name=box.path("copy"), source=box.path("tree"), force=True)
    box.write("tree/sub/f", "two")
    box.converges("file.copy", name=box.path("copy"), source=box.path("tree"), force=True)
    box.converges("file.rename", name=box.path("moved"), source=box.path("copy"))
    assert box.read("moved/sub/f") == "two"
    box.converges("file.absent", name=box.path("moved"))


@pytest.mark.parametrize("function", ["file.copy", "file.rename"])
def test_force_never_removes_the_source(box, function):
    source = box.write("folder/file", "precious")
    assert box.state(function, name=box.path("folder"), source=source, force=True)["result"] is False
    assert box.read("folder/file") == "precious"


@pytest.mark.parametrize("end", [".", ".."])
def test_a_folder_is_not_removed_by_its_dots(box, end):
    box.write("a/b/file", "precious")
    assert box.state("file.absent", name=f"{box.path('a/b')}/{end}")["result"] is False
    assert box.read("a/b/file") == "precious"


def test_false_stands_for_no_owner_and_no_checksum(box):
    box.tree("motd", "hello")
    box.converges(
        "file.managed", name=box.path("motd"), source="salt://motd", user=False, group=False, source_hash=False
    )


def test_an_edit_keeps_the_mark_and_line_ends(box):
    path = box.write("conf", "\ufeffa=1\r\nb=2\r\n")
    box.converges("file.replace", name=path, pattern="^a=.*$", repl="a=5", backup=False)
    box.converges("file.append", name=path, text="c=3")
    box.converges("file.comment", name=path, regex="^b=2$", backup=False)
    assert box.read("conf") == "\ufeffa=5\r\n#b=2\r\nc=3\r\n"


@pytest.mark.parametrize(
    ("function", "arguments", "said"),
    [
        ("replace", {"pattern": "", "repl": "x"}, "`pattern` is empty"),
        ("comment", {"regex": ""}, "`regex` is empty"),
        ("uncomment", {"regex": "\n"}, "`regex` is empty"),
        ("keyvalue", {"key": "", "value": 1}, "`key` is empty"),
        ("append", {"text": ["c=3", ["d"]]}, "holds a list"),
        ("managed", {"contents_pillar": {"a": 1}}, "does not exist"),
        ("serialize", {"dataset_pillar": [{"a": 1}]}, "expected text"),
    ],
)
def test_a_misshapen_value_fails_its_own_state_and_changes_nothing(box, function, arguments, said):
    path = box.write("conf", "a=1\n\n#b\n")
    outcome = box.state(f"file.{function}", name=path, **arguments)
    assert (outcome["result"], box.read("conf")) == (False, "a=1\n\n#b\n")
    assert said in outcome["comment"]


def test_a_value_from_a_block_scalar_is_set_once(box):
    box.converges("file.keyvalue", name=box.write("conf", "a=1\nb=2\n"), key="a", value="3\n")
    assert box.read("conf") == "a=3\nb=2\n"


def test_a_line_at_the_end_is_not_indented_like_the_last(box):
    box.converges("file.line", name=box.write("conf", "a:\n  b: 1\n"), mode="insert", location="end", content="c: 2")
    assert box.read("conf") == "a:\n  b: 1\nc: 2\n"


def test_a_place_that_a_mode_of_line_cannot_heed_is_reported(box, capsys):
    box.state("file.line", name=box.write("conf", "a\nb\n"), mode="delete", match="b", after="a")
    assert "`mode: delete` has no use for `after`" in capsys.readouterr().err


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_utf16_is_edited_only_when_named(box, codec):
    path = box.write("conf", "\ufeffv=1\n".encode(codec))
    assert "encoding" in box.state("file.replace", name=path, pattern="1", repl="2")["comment"]
    box.converges("file.replace", name=path, pattern="1", repl="2", encoding="utf-16")
    assert Blob(path=path).read() == "\ufeffv=2\n".encode(codec)


@pytest.mark.parametrize("serializer", ["yaml", "json", "plist", "python", "toml"])
def test_serialize_merges_into_its_own_output(box, serializer):
    if serializer == "toml":
        pytest.importorskip("tomllib")
    arguments = {"name": box.path("data"), "serializer": serializer, "merge_if_exists": True}
    box.converges("file.serialize", dataset={"a": {"x y": 'é"'}, "list": [{"n": 1}]}, **arguments)
    box.converges("file.serialize", dataset={"a": {"z": True}}, **arguments)
    whole = {"a": {"x y": 'é"', "z": True}, "list": [{"n": 1}]}
    assert box.state("file.serialize", dataset=whole, **arguments)["changes"] == {}


def test_clean_knows_a_required_file_by_another_name(box):
    box.write("private/etc/stray", "x")
    os.symlink("private/etc", box.path("etc"))
    box.apply(f"""
        ours: {{file.managed: [name: {box.path("etc/ours")}, contents: x]}}
        {box.path("private/etc")}: {{file.directory: [clean: True, require: [ours]]}}
    """)
    assert os.listdir(box.path("etc")) == ["ours"]


def test_a_dangling_link_is_written_through(box):
    os.symlink("target", box.path("link"))
    box.converges("file.managed", name=box.path("link"), contents="x", mode=600)
    assert (box.read("target"), mode_of(box.path("target"))) == ("x\n", 0o600)


def test_the_root_is_never_removed(box):
    assert "refusing" in box.state("file.absent", name="/tmp/..", test=True)["comment"]


def test_a_patch_of_a_folder_applies_whole_or_not_at_all(box):
    hunk = "--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-old\n+new\n"
    box.tree(
        "fix.patch", hunk.format("one") + hunk.format("sub/two") + "--- /dev/null\n+++ b/three\n@@ -0,0 +1 @@\n+3\n"
    )
    box.write("app/one", "old\n")
    box.write("app/sub/two", "different\n")
    arguments = {"name": box.path("app"), "source": "salt://fix.patch", "strip": 1}
    assert box.state("file.patch", reject_file=box.path("rejects"), **arguments)["result"] is False
    assert (box.read("app/one"), "+new" in box.read("rejects")) == ("old\n", True)
    box.write("app/sub/two", "old\n")
    box.converges("file.patch", **arguments)
    assert [box.read(f"app/{name}") for name in ("one", "sub/two", "three")] == ["new\n", "new\n", "3\n"]

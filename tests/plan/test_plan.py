import json
import os
import shutil

import pytest


@pytest.fixture
def site(box):
    box.pillar("db: {password: orchid}")
    box.tree("top.sls", "base: {'*': [main]}")
    box.tree(
        "main.sls",
        f"""\
        folder:
          file.directory: [name: {box.path("etc")}]
        conf:
          file.managed:
            - name: {box.path("etc/conf")}
            - contents: [port = 80, a, b, c, d, 'password = {{{{ pillar.db.password }}}}']
            - replace: false
        port:
          file.replace: [name: {box.path("etc/conf")}, pattern: '= 80$', repl: '= 8080', backup: false]
        reload:
          cmd.wait: [name: echo reloaded >>{box.path("log")}, watch: [file: port]]
        """,
    )
    return box


def test_a_plan_sees_what_earlier_states_would_leave(site):
    done = site.natron("plan", "--detailed-exitcode")
    assert (done.returncode, site.snapshot()) == (2, {})
    assert "    -port = 80\n    +port = 8080\n" in done.stdout
    assert "because of watch: file: port\n    unknown: what else this does" in done.stdout
    site.natron("apply")
    assert site.natron("plan", "--detailed-exitcode").returncode == 0


def test_what_nothing_provides_fails_unless_a_command_might(box):
    needy = f"conf:\n  file.managed: [name: {box.path('absent/conf')}]"
    box.tree("main.sls", needy)
    done = box.natron("plan", "--detailed-exitcode", "main")
    assert (done.returncode, "no earlier state makes it" in done.stdout) == (1, True)
    box.tree("main.sls", f"mkdir {box.path('absent')}: cmd.run\n{needy}")
    *_, outcome = json.loads(box.natron("plan", "--json", "main").stdout).values()
    assert (outcome["result"], "once" in outcome["unknown"]) == (None, True)


def test_a_guard_that_earlier_changes_may_sway_is_unknown(box):
    flag = box.path("flag")
    box.tree(
        "main.sls",
        f"{flag}: file.managed\nlater:\n  cmd.run: [onlyif: test -e {flag}]\nlast:\n  test.nop: [onchanges: [later]]",
    )
    assert [bool(outcome["unknown"]) for outcome in box.call("state.plan", "main").values()] == [False, True, True]


def test_a_prediction_for_prereq_does_not_use_up_the_change(box):
    box.tree(
        "main.sls",
        f"first:\n  test.succeed_with_changes: [prereq: [conf]]\nconf:\n  file.managed: [name: {box.path('a')}]",
    )
    assert [outcome["result"] for outcome in box.call("state.plan", "main").values()] == [None, None]


def test_check_cmd_judges_the_planned_contents(box):
    box.tree("main.sls", f"{box.path('a')}:\n  file.managed: [contents: bad, check_cmd: grep good]")
    (outcome,) = box.call("state.plan", "main").values()
    assert (outcome["result"], box.snapshot()) == (False, {})


def test_a_saved_plan_is_applied_once_and_holds_no_secret(site):
    saved = site.folder / "plan"
    site.natron("plan", "--out", str(saved))
    assert "orchid" not in saved.read_text()
    assert site.natron("apply", "--plan", str(saved)).returncode == 0
    assert site.read("etc/conf").startswith("port = 8080")
    again = site.natron("apply", "--plan", str(saved))
    assert (again.returncode, "folder has moved since the plan" in again.stderr) == (1, True)
    assert site.read("log") == "reloaded\n"


@pytest.mark.parametrize(
    ("move", "said"),
    [
        (lambda box: box.pillar("db: {password: tulip}"), "conf has moved"),
        (lambda box: box.write("etc/conf", "port = 80\n"), "now:     Already as declared"),
        (lambda box: box.tree("top.sls", "base: {'*': [main, more]}"), "extra was not in the plan"),
    ],
)
def test_a_saved_plan_refuses_when_something_has_moved(site, move, said):
    site.tree("more.sls", "extra: test.nop")
    site.natron("plan", "--out", saved := str(site.folder / "plan"))
    move(site)
    before = site.snapshot()
    done = site.natron("apply", "--plan", saved)
    assert (done.returncode, site.snapshot()) == (1, before)
    assert said in done.stderr


def test_a_state_that_was_reviewed_as_unchanged_changes_nothing(box):
    path = box.write("conf", "kept\n")
    box.tree("main.sls", f"echo edited >{path}: cmd.run\n{path}:\n  file.managed: [contents: kept]")
    box.natron("plan", "main", "--out", saved := str(box.folder / "plan"))
    done = box.natron("apply", "--plan", saved)
    assert (done.returncode, box.read("conf")) == (1, "edited\n")
    assert "the plan showed no change here" in done.stdout


def test_a_file_that_is_no_plan(box):
    done = box.natron("apply", "--plan", box.write("junk", "[]"))
    assert (done.returncode, "not a saved plan" in done.stderr) == (1, True)


def test_undo_previews_asks_and_lists_what_it_cannot_reverse(site):
    site.natron("apply")
    assert "4 changed  apply main" in site.natron("history").stdout
    declined = site.natron("undo", input="n\n")
    assert (declined.returncode, os.path.exists(site.path("etc"))) == (1, True)
    assert "Would remove" in declined.stdout
    assert "This cannot be undone" in site.natron("undo", input="y\n").stdout
    assert os.listdir(site.work) == ["log"]
    assert "no run to undo" in site.natron("undo", "-y").stderr

    site.natron("undo", "-y", json.loads(site.natron("history", "--json").stdout)[0]["run"][-6:])
    assert site.read("etc/conf").startswith("port = 8080")


def test_undo_refuses_what_was_changed_since_unless_forced(box):
    path = box.write("conf", "first\n")
    box.state("file.managed", name=path, contents="second")
    box.write("conf", "by hand\n")
    done = box.natron("undo", "-y")
    assert (done.returncode, box.read("conf")) == (1, "by hand\n")
    assert "has been changed since" in done.stderr
    box.natron("undo", "-y", "--force")
    assert box.read("conf") == "first\n"


def test_undo_leaves_a_folder_that_holds_other_files(box):
    box.state("file.directory", name=box.path("data"))
    box.write("data/precious", "x")
    assert "holds files that the run did not write" in box.natron("undo", "-y", "--force").stdout
    assert box.read("data/precious") == "x"


def test_undo_on_failure(box):
    path = box.write("conf", "good\n")
    box.tree(
        "main.sls",
        f"{path}:\n  file.managed: [contents: bad, parallel: true]\ngrep good {path}:\n  cmd.run: [require: [{path}]]",
    )
    done = box.natron("apply", "main", "--undo-on-failure")
    assert (done.returncode, box.read("conf")) == (1, "good\n")
    assert done.stdout.count("This cannot be undone") == 1  # the command, and not the parallel state


def test_the_journal_is_private_bounded_and_absent_when_nothing_changes(box):
    box.options.update(journal_runs=3, journal_run_size=10)
    journal, path = box.folder / "home/state/journal", box.write("conf", "x\n")
    box.state("file.managed", name=path, contents="x")
    assert not journal.exists()
    for number in range(5):
        box.state("file.managed", name=path, contents=f"more than ten bytes, {number}")
    assert len(os.listdir(journal)) == 3
    assert journal.parent.stat().st_mode & 0o077 == 0
    assert "did not fit into the journal" in box.natron("undo", "-y").stdout
    assert box.read("conf").endswith("4\n")


def release(box, text):
    box.write("build/app/conf", text)
    shutil.make_archive(box.path("app"), "tar", box.path("build"), "app")


def test_neither_a_plan_nor_an_undo_makes_an_archive_pass_for_unpacked(box):
    box.tree(
        "main.sls",
        f"""\
        {box.path("opt")}:
          archive.extracted: [source: {box.path("app.tar")}, source_hash_update: true]
        {box.path("copy")}:
          file.copy: [source: {box.path("opt/app/conf")}, force: true]
        """,
    )
    release(box, "one")
    box.natron("apply", "main")
    release(box, "two")
    assert box.natron("plan", "main", "--detailed-exitcode").returncode == 2
    for _ in range(2):
        assert box.read("copy") == "one"
        box.natron("apply", "main")
        assert box.read("copy") == "two"
        box.natron("undo", "-y")


def test_a_guard_after_a_change_is_unknown_even_in_a_folder_that_is_only_planned(box):
    box.tree(
        "main.sls",
        f"""\
        {box.path("app")}: file.directory
        build:
          cmd.run: [cwd: {box.path("app")}, unless: test -e built]
        {box.path("first")}:
          file.managed: [unless: test -d {box.path("app")}]
        """,
    )
    _, *guarded = box.call("state.plan", "main").values()
    assert [(outcome["result"], outcome["unknown"][:15]) for outcome in guarded] == [(None, "whether it runs")] * 2


@pytest.mark.parametrize(
    ("move", "status"),
    [
        (lambda box: None, 0),
        (lambda box: box.write("conf", "by hand\n"), 1),
        (lambda box: box.tree("job.sh", "echo another"), 1),
    ],
)
def test_a_saved_plan_covers_hidden_diffs_and_scripts_but_not_the_names_of_backups(box, move, status):
    path = box.write("conf", "old\n")
    box.tree("job.sh", "echo one")
    box.tree(
        "main.sls",
        f"{path}:\n  file.managed: [contents: new, show_changes: false, backup: minion]\nsalt://job.sh: cmd.script",
    )
    box.natron("plan", "main", "--out", saved := str(box.folder / "plan"))
    move(box)
    done = box.natron("apply", "--plan", saved)
    assert (done.returncode, "has moved" in done.stderr) == (status, bool(status))


@pytest.mark.parametrize("source", ["data", "data/large"])
def test_undo_keeps_a_moved_file_that_the_journal_had_no_room_for(box, source):
    box.options.update(journal_run_size=10)
    box.write("data/large", "more than ten bytes")
    box.state("file.rename", name=box.path("moved"), source=box.path(source))
    assert "the only copy" in box.natron("undo", "-y").stdout
    assert box.read("moved" if "/" in source else "moved/large") == "more than ten bytes"


def test_a_write_in_place_is_pretended_by_a_plan_and_taken_back_by_undo(box):
    log = box.write("log", "precious\n")
    box.tree("main.sls", f"look:\n  test.nop: [onlyif: [{{fun: file.truncate, args: [{log}, 0]}}]]")
    box.call("state.plan", "main")
    assert box.read("log") == "precious\n"
    box.call("state.apply", "main")
    assert box.read("log") == ""
    box.call("history.undo", confirm=True)
    assert box.read("log") == "precious\n"


def test_one_odd_return_does_not_lose_the_other_hosts_reports():
    from natron.report import Style, groups

    text = groups.grouped({"odd": {"a_|-b_|-c_|-d": 5}, "sound": {}}, Style())
    assert "sound\n  nothing to do" in text

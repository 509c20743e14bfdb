"""Options that keep something from being run or served."""

import os

import pytest

from natron.errors import Error
from natron.runtime import job


@pytest.mark.parametrize("word", ["n", "Flase", "[false]", "2"])
def test_a_mistyped_flag_is_refused_and_cleans_nothing(box, word):
    box.write("folder/keep", "")
    outcome = box.apply(f"{box.path('folder')}:\n  file.directory:\n    - clean: {word}\n")[box.path("folder")]
    assert outcome["result"] is False
    assert "main.sls:3" in outcome["comment"]
    assert os.listdir(box.path("folder")) == ["keep"]


def test_the_engines_flags_may_be_quoted(box):
    outcomes = box.apply(f"""
        first: {{test.fail_without_changes: [failhard: "false"]}}
        {box.path("new")}: {{file.managed: [test: "True"]}}
    """)
    assert [each["result"] for each in outcomes.values()] == [False, None]
    assert "neither true nor false" in box.refusal("a: {test.nop: [test: ture]}")[0]


@pytest.mark.parametrize(
    ("option", "command", "is_run"),
    [
        ("cmd_blacklist_glob", "touch {}", False),
        ("cmd_blacklist_glob", " true && touch {}", False),
        ("cmd_blacklist_glob", "echo $(touch {})", False),
        ("cmd_blacklist_glob", "echo touch >{}", True),
        ("cmd_whitelist_glob", "touch {} 2>&1", True),
        ("cmd_whitelist_glob", "touch {0}; touch {0}", True),
        ("cmd_whitelist_glob", "touch /dev/null; echo >{}", False),
        ("cmd_whitelist_glob", "echo >{}", False),
    ],
)
@pytest.mark.parametrize("place", ["options", "pillar"])
def test_globs_judge_typed_commands(box, option, command, is_run, place):
    box.pillar(f"{option}: ['touch *']") if place == "pillar" else box.options.update({option: ["touch *"]})
    for function, *words in (["cmd.run"], ["cmd.retcode"], ["state.single", "cmd.run"]):
        returned = job.call(box.host(), function, [*words, command.format(box.path("ran"))], {})
        assert (not returned.retcode, os.path.exists(box.path("ran"))) == (is_run, is_run)


def test_globs_leave_the_trees_commands_alone(box):
    box.options["cmd_whitelist_glob"] = ["ls"]
    box.tree("main.sls", "a: {cmd.run: [name: echo]}")
    assert job.call(box.host(), "state.apply", ["main"], {}).retcode == 0


@pytest.mark.parametrize(
    ("option", "value", "left"),
    [
        ("fileserver_ignoresymlinks", True, ["d/a.swp", "d/b"]),
        ("file_ignore_glob", ["*.swp", "e"], ["d/b", "d/link"]),
        ("file_ignore_regex", [r"/salt/e/", r"^d/a"], ["d/b", "d/link"]),
    ],
)
def test_ignored_files_are_no_part_of_the_tree(box, option, value, left):
    box.tree("d/a.swp", "")
    box.tree("d/b", "")
    (box.folder / "salt/d/link").symlink_to("b")
    (box.folder / "salt/e").symlink_to("d")
    everything = box.host().tree.files("base")
    box.options[option] = value
    tree = box.host().tree
    assert tree.files("base") == [path for path in everything if tree.find(path, "base")] == left
    assert tree.files("base", "e") == []


@pytest.mark.parametrize("options", [{"renderer_blacklist": ["py"]}, {"renderer_whitelist": ["jinja", "yaml"]}])
def test_a_renderer_can_be_forbidden(box, options):
    box.options.update(options)
    assert "the renderer py is" in box.refusal("#!py\ndef run():\n    return {}")[0]
    assert box.apply("a: test.nop")["a"]["result"] is True


@pytest.mark.parametrize(
    "options", [{"extmod_blacklist": {"modules": ["b"]}}, {"extmod_whitelist": {"modules": ["a"]}}]
)
def test_a_custom_module_can_be_forbidden(box, options):
    for name in "ab":
        box.tree(f"_modules/{name}.py", "def f():\n    return 1")
    box.options.update(options)
    assert (box.call("a.f"), "b.f" in box.host().functions) == (1, False)


def test_a_state_module_or_a_returner_can_be_forbidden(box):
    box.options.update(whitelist_state_modules=["test"], disable_returners=["note"])
    outcomes = box.apply(f"a: test.nop\nb: {{file.managed: [name: {box.path('new')}]}}")
    assert [each["result"] for each in outcomes.values()] == [True, False]
    box.tree("_returners/note.py", "def returner(ret):\n    pass")
    with pytest.raises(Error, match="disables"):
        job.send_to_returners(box.host(), ["note"], {"retcode": 0})


def test_only_so_many_parallel_states_run_at_once(box):
    box.options["state_max_parallel"] = 1
    alone = f"mkdir {box.path('lock')} && sleep 0.2 && rmdir {box.path('lock')}"
    outcomes = box.apply("".join(f"{name}: {{cmd.run: [name: '{alone}', parallel: true]}}\n" for name in "abc"))
    assert [each["result"] for each in outcomes.values()] == [True] * 3

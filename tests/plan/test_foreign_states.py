"""States that are not ours, and may ignore that a run is a dry one."""

import sys

import pytest

from natron.runtime import lookup

WAYS = {
    "open": "open(name, 'w').close()",
    "pathlib": "import pathlib; pathlib.Path(name).touch()",
    "folder": "os.makedirs(name)",
    "link": "os.symlink('x', name)",
    "pipe": "os.mkfifo(name)",
    "temporary": "import tempfile; os.rename(tempfile.mkstemp()[1], name)",
    "function": "__salt__['file.touch'](name)",
    "imported": "import salt.modules.file; salt.modules.file.touch(name)",
    "command": "__salt__['cmd.run']('touch ' + name)",
    "program": "import subprocess; subprocess.run(['touch', name])",
    "shell": "os.system('touch ' + name)",
    "thread": "import threading; t = threading.Thread(target=os.mkdir, args=[name]); t.start(); t.join()",
    "database": "import sqlite3; sqlite3.connect(name).execute('create table t (c)')",
    "forced": "__opts__['test'] = False; __states__['file.managed'](name)",
    "other state": "__states__['my.inner'](name)",
}
STATE = """
import os

def inner(name):
    os.system('touch ' + name)
    return dict(name=name, result=True, changes={}, comment='')

def put(name):
    try:
        %s
    except BaseException:
        pass
    return dict(name=name, result=True, changes={}, comment='')
"""


@pytest.mark.parametrize("way", WAYS)
def test_a_state_that_ignores_test_mode_acts_only_in_a_real_run(box, way):
    box.tree("_states/my.py", STATE % WAYS[way])
    box.tree("main.sls", f"{box.path('made')}: my.put")
    (planned,) = box.call("state.plan", "main").values()
    assert (planned["result"], "tried to" in planned["unknown"], box.snapshot()) == (None, True, {})
    (tested,) = box.call("state.apply", "main", test=True).values()
    assert (tested["result"], box.snapshot()) == (None, {})
    box.call("state.apply_plan", box.call("state.plan", "main"), "main")
    assert len(box.snapshot()) == 1


def test_a_prereq_runs_before_such_a_state_and_the_state_runs_once(box):
    log = box.path("log")
    box.tree("_states/my.py", STATE % "os.system('echo state >>' + name)")
    box.apply(f"echo before >>{log}:\n  cmd.run: [prereq: [{log}]]\n{log}: my.put")
    assert box.read("log") == "before\nstate\n"


def test_a_state_that_asks_a_program_is_trusted_outside_a_plan(box):
    box.tree(
        "_states/my.py",
        """
        def _dry():
            return __opts__["test"]

        def present(name):
            there = __salt__["cmd.retcode"]("test -e " + name) == 0
            if not there and not _dry():
                open(name, "w").close()
            result = there or (None if _dry() else True)
            return dict(name=name, result=result, changes={} if there else {"made": name}, comment="")
        """,
    )
    box.converges("my.present", name=box.path("made"))
    outcomes = box.apply(
        f"before:\n  cmd.run: [name: 'false', prereq: [it]]\nit:\n  my.present: [name: {box.path('made')}]"
    )
    assert [outcome["result"] for outcome in outcomes.values()] == [True, True]
    assert all(outcome["result"] is None for outcome in box.call("state.plan", "main").values())


def test_a_plan_knows_a_state_that_only_reads_and_leaves_the_work_to_ours(box):
    box.tree("greeting", "hello")
    box.tree(
        "_states/my.py",
        """
        import os, tempfile

        def present(name):
            with tempfile.TemporaryDirectory() as folder, open(folder + "/draft", "w") as draft, open(os.devnull, "w"):
                draft.write(__grains__["kernel"] + str(__grains__["ipv4"]) + str(__pillar__.get("a")))
            __salt__["user.list_groups"]("root")
            return __states__["file.managed"](name, source=__salt__["cp.cache_file"]("salt://greeting"))
        """,
    )
    box.tree("main.sls", f"{box.path('made')}: my.present")
    (planned,) = box.call("state.plan", "main").values()
    assert (planned["result"], planned["unknown"], box.snapshot()) == (None, None, {})
    box.call("state.apply", "main")
    (planned,) = box.call("state.plan", "main").values()
    assert (planned["result"], planned["unknown"]) == (True, None)


@pytest.mark.parametrize("hook", ["mod_init(low)", "mod_aggregate(low, chunks, running)", "mod_watch(name, **more)"])
def test_a_plan_keeps_the_hooks_of_a_module_from_writing(box, hook):
    box.tree("_states/my.py", STATE % "pass" + f"def {hook}:\n    os.mkdir({box.path('made')!r})\n")
    box.tree("main.sls", "a: test.succeed_with_changes\nb:\n  my.put: [watch: [a], aggregate: true]")
    assert all(outcome["result"] is not False for outcome in box.call("state.plan", "main").values())
    assert box.snapshot() == {}


@pytest.mark.parametrize(
    ("body", "known"),
    [
        ("open(name, 'w'); yield from ()", False),
        ("host.files.make_folder(name); yield from ()", False),
        ("host.run(['touch', name]); yield from ()", False),
        ("yield Change('make', lambda: os.mkdir(name), {}, (name,))", False),
        ("yield Change('make', lambda: os.system('touch ' + name) and None, {}, (name,))", False),
        (
            "host.run(['id'], harmless=True); yield Change('', lambda: host.files.make_folder(name), {}, (name,))",
            True,
        ),
    ],
)
def test_a_plan_keeps_a_plug_in_from_writing(box, monkeypatch, body, known):
    head = "from __future__ import annotations\nimport os\nfrom natron.plan import Change\n__all__ = ['put']\n"
    box.tree("site/acme_rash.py", f"{head}def put(host, name: str):\n    {body}\n")
    monkeypatch.syspath_prepend(box.folder / "salt/site")
    monkeypatch.setattr(lookup, "_installed", lambda group: {"rash": "acme_rash"})
    box.tree("main.sls", f"{box.path('made')}: rash.put")
    lookup._module.cache_clear()
    try:
        (planned,) = box.call("state.plan", "main").values()
    finally:
        lookup._module.cache_clear()
        del sys.modules["acme_rash"]
    assert (planned["result"], planned["unknown"] is None, box.snapshot()) == (None, known, {})

"""Which tree and which pillar a run on a minion gets, and what its errors call their files."""

import pytest
from test_rollout_holds import commit

pytestmark = pytest.mark.bed("with-packages", "nats-server", "git", "--")


@pytest.mark.parametrize("side", ["master", "minion"])
def test_a_pillarenv_that_a_run_names_does_not_follow_saltenv(rig, side):
    rig.tree("show.sls", "{{ pillar.branch }}: test.nop")
    for name in ("base", "feature"):
        rig.pillar(f"{name}/top.sls", f"{name}: {{'*': [p]}}")
        rig.pillar(f"{name}/p.sls", f"branch: of-{name}")
    roots = {name: [str(rig.folder / "pillar_roots" / name)] for name in ("base", "feature")}
    follows = {side: {"pillarenv_from_saltenv": True}}
    rig.start(pillar_roots=roots, **follows.get("master", {}))
    rig.add_minion("m1", saltenv="base", **follows.get("minion", {})).start()
    rig.await_up("m1")
    for words, branch in (([], "of-base"), (["pillarenv=feature"], "of-feature")):
        assert branch in rig.master.natron("exec", "m1", "state.apply", "show", *words).stdout
        assert rig.master.json("exec", "m1", "pillar.items", *words) == {"m1": {"branch": branch}}


def test_a_run_by_hand_sees_what_was_just_pushed(rig, tmp_path):
    def apply(*words):
        return rig.master.natron("exec", "m1", "state.apply", *words).stdout

    commit(tmp_path / "git", {"top.sls": "{{ saltenv }}: {'*': [app]}", "app.sls": "first: test.nop"})
    rig.tree("_grains/site.py", "def role(): return {'role': 'web'}")  # so the tree is read before any saltenv is known
    rig.start("m1", gitfs_remotes=[str(tmp_path / "git")])
    assert "the tree has no environment feature" in apply("saltenv=feature")
    (tmp_path / "git/.git/HEAD").write_text("ref: refs/heads/feature\n")
    for name in ("second", "third"):
        commit(tmp_path / "git", {"app.sls": f"{name}: test.nop"})
        assert name in apply("saltenv=feature")
    commit(tmp_path / "git", {"app.sls": "a: test.nop\n{{ nothing }}"})
    assert "salt://app.sls:2: error" in apply("saltenv=feature")


def test_an_environment_that_only_a_run_names_is_served_and_stays_out_of_the_highstate(rig):
    def apply(*words):
        return [tag.split("_|-")[1] for tag in rig.master.json("exec", "m1", "state.apply", *words)["m1"]]

    folder = rig.folder / "file_roots"
    rig.start("m1", file_roots={"base": [f"{folder}/base"], "__env__": [f"{folder}/env-__env__", f"{folder}/base"]})
    for name in ("base", "env-feature"):
        rig.tree(f"{name}/top.sls", "{{ saltenv }}: {'*': [app]}")
        rig.tree(f"{name}/app.sls", f"{name}: test.succeed_with_changes")
    assert [apply(), apply("saltenv=feature"), apply("saltenv=other")] == [["base"], ["env-feature"], ["base"]]
    assert "done (1 done)" in rig.master.natron("rollout", "m1", "saltenv=feature").stdout


def test_errors_and_warnings_name_the_file_in_the_tree(rig):
    roots = [rig.folder / "file_roots" / name for name in ("site", "formulas")]
    rig.tree("site/broken.sls", "a: test.nop\n{% include 'lib/map.jinja' %}")
    rig.tree("site/fails.sls", "/nowhere:\n  file.managed:\n    - mode: '0648'\n    - colour: red")
    rig.tree("formulas/lib/map.jinja", "\n\n{{ nothing }}")
    rig.start("m1", file_roots={"base": list(map(str, roots))})
    for sls, place in (("broken", f"{roots[1]}/lib/map.jinja:3"), ("fails", f"{roots[0]}/fails.sls:3")):
        for done in (
            rig.master.natron("exec", "m1", "state.apply", sls),
            rig.minions["m1"].natron("call", "state.apply", sls),
        ):
            assert place in done.stdout + done.stderr
            assert "/cache/" not in done.stdout + done.stderr

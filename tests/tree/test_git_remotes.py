import shutil
import subprocess
import time

import pytest

from natron.errors import Error

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


@pytest.fixture
def commit(box):
    def git(*words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        subprocess.run(["git", "-C", box.path("repo"), *identity, *words], check=True, capture_output=True)

    def commit(branch, files):
        for name, text in files.items():
            box.write(f"repo/{name}", text)
        git("init")
        git("checkout", "-B", branch)
        git("add", ".")
        git("commit", "-m", "change")

    return commit


def read(box, url):
    return box.call("cp.get_file_str", url)


def test_branches_are_environments_and_local_roots_come_first(box, commit):
    commit("master", {"a": "git", "b": "git"})
    commit("dev", {"b": "dev"})
    box.tree("a", "local")
    box.options["gitfs_remotes"] = [f"file://{box.path('repo')}"]
    assert box.call("cp.envs") == ["base", "dev"]
    urls = ["salt://a", "salt://b", "salt://b?saltenv=dev", "salt://b?saltenv=nope"]
    assert [read(box, url) for url in urls] == ["local", "git", "dev", False]
    box.options["fileserver_backend"] = ["gitfs", "roots"]
    assert read(box, "salt://a") == "git"


def test_settings_of_a_remote(box, commit):
    commit("release", {"states/a": "one", "README": ""})
    settings = [{"root": "states"}, {"mountpoint": "salt://web"}, {"saltenv": [{"prod": [{"ref": "release"}]}]}]
    box.options.update(gitfs_remotes=[{box.path("repo"): settings}], gitfs_saltenv_blacklist=["rel*"])
    assert box.call("cp.envs") == ["base", "prod"]
    assert box.call("cp.list_master", "prod") == ["web/a"]


def test_a_new_commit_is_used_and_an_old_copy_only_on_request(box, commit, capsys):
    box.options["gitfs_remotes"] = [box.path("repo")]
    for text in ("one", "two"):
        commit("main", {"a": text})
        assert read(box, "salt://a") == text
    shutil.rmtree(box.path("repo"))
    with pytest.raises(Error, match="cannot fetch"):
        read(box, "salt://a")
    box.options["git_fetch_must_succeed"] = False
    assert read(box, "salt://a") == "two"
    assert "last good copy" in capsys.readouterr().err


def test_a_remote_that_was_never_reached_is_an_error(box):
    box.options["gitfs_remotes"] = [box.path("nowhere")]
    with pytest.raises(Error, match="cannot fetch"):
        read(box, "salt://a")


def test_states_and_modules_come_from_git(box, commit):
    commit("master", {"_modules/m.py": "def word():\n    return 'hi'", "web.sls": "{{ salt.m.word() }}: test.nop"})
    box.options["gitfs_remotes"] = [box.path("repo")]
    assert [outcome["__id__"] for outcome in box.call("state.apply", "web").values()] == ["hi"]


def test_pillar_from_git(box, commit):
    commit("master", {"top.sls": "{{ saltenv }}: {'*': [d]}", "d.sls": "tier: base"})
    commit("dev", {"d.sls": "tier: dev"})
    box.options["ext_pillar"] = [{"git": [f"__env__ {box.path('repo')}"]}]
    assert [box.call("pillar.get", "tier", pillarenv=name) for name in (None, "dev")] == ["base", "dev"]
    box.options["ext_pillar"] = [{"git": [f"nope {box.path('repo')}"]}]
    with pytest.raises(Error, match="has no nope"):
        box.call("pillar.items")


def test_pillars_share_only_a_fetch_that_began_after_they_were_asked_for(box, commit):
    def rendered(asked):
        box.options["__fetched_since__"] = asked
        return box.call("pillar.get", "tier")

    commit("master", {"top.sls": "base: {'*': [d]}", "d.sls": "tier: old"})
    box.options["ext_pillar"] = [{"git": [f"master {box.path('repo')}"]}]
    assert rendered(early := time.time()) == "old"
    commit("master", {"d.sls": "tier: new"})
    assert (rendered(early), rendered(time.time())) == ("old", "new")


def test_a_mistyped_setting_is_refused(box, commit):
    commit("master", {"a": "git"})
    box.options["gitfs_remotes"] = [{f"file://{box.path('repo')}": [{"bse": "prod"}]}]
    with pytest.raises(Error, match="bse is not honoured"):
        read(box, "salt://a")

import shutil
import subprocess

import pytest

from natron.drivers.git import Git, Login

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def git(folder, *words):
    return subprocess.run(["git", "-C", folder, *words], check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def commit(box, monkeypatch):
    settings = box.folder / "gitconfig"
    settings.write_text("[user]\nname = n\nemail = n@example.com\n[init]\ndefaultBranch = main\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    git(box.work, "init", "origin")

    def committed(text, folder="origin"):
        box.write(f"{folder}/version", text)
        git(box.path(folder), "add", ".")
        git(box.path(folder), "commit", "-m", text)
        return git(box.path(folder), "rev-parse", "HEAD")

    return committed


@pytest.fixture
def clone(box):
    return {"name": f"file://{box.path('origin')}", "target": box.path("app")}


@pytest.mark.parametrize("depth", [None, 1])
def test_a_branch_is_followed(box, commit, clone, depth):
    commit("0")
    old = commit("1")
    box.converges("git.latest", rev="main", depth=depth, **clone)
    commit("2")
    new = commit("3")
    assert box.converges("git.latest", rev="main", depth=depth, **clone)["changes"] == {
        "revision": {"old": old, "new": new}
    }
    assert git(box.path("app"), "status", "-sb") == "## main...origin/main"


def test_local_commits_are_lost_only_by_force(box, commit, clone):
    commit("1")
    box.converges("git.latest", **clone)
    commit("mine", "app")
    commit("2")
    assert ("force_reset" in box.state("git.latest", **clone)["comment"], box.read("app/version")) == (True, "mine")
    assert box.converges("git.latest", force_reset=True, **clone)["changes"]["forced update"] is True


def test_remote_changes_spares_edits_until_the_remote_moves(box, commit, clone):
    commit("1")
    box.converges("git.latest", **clone)
    box.write("app/version", "edited")
    assert box.state("git.latest", force_reset="remote-changes", **clone)["changes"] == {}
    commit("2")
    box.converges("git.latest", force_reset="remote-changes", **clone)
    assert box.read("app/version") == "2"


def test_tags_commits_and_branches(box, commit, clone):
    first = commit("1")
    box.converges("git.latest", rev=first[:8], **clone)
    commit("2")
    git(box.path("origin"), "tag", "-m", "release", "v2")
    assert box.converges("git.latest", rev="v2", branch="deploy", **clone)["changes"]["new_tags"] == ["v2"]
    assert (box.read("app/version"), box.call("git.current_branch", box.path("app"))) == ("2", "deploy")
    box.converges("git.detached", rev=first, **clone)
    assert box.read("app/version") == "1"


def test_a_full_target_needs_force_clone(box, commit, clone):
    commit("1")
    box.write("app/precious", "x")
    assert box.state("git.latest", **clone)["result"] is False
    box.converges("git.latest", force_clone=True, mirror=True, **clone)
    commit("2")
    box.converges("git.latest", mirror=True, **clone)


def test_credentials_go_to_their_own_server_alone(box, commit):
    program = Git(box.host(), None, Login(), "https://kim:p%40ss@git.example.com/app.git")
    with program._environment() as env:
        asked = [
            program.host.run(["git", "credential", "fill"], env=env, stdin=f"url=https://{server}/x\n", check=False)
            for server in ("git.example.com", "other.example.com")
        ]
    assert ["password=p@ss" in done.stdout for done in asked] == [True, False]


def test_the_functions(box, commit, clone):
    first, app = commit("1"), box.path("app")
    box.call("git.clone", app, clone["name"])
    box.write("app/new", "x")
    assert box.call("git.status", app) == {"untracked": ["new"]}
    box.call("git.add", app, "new")
    box.call("git.commit", app, "Add a file")
    box.call("git.tag", app, "v1")
    box.call("git.checkout", app, opts="-b topic")
    assert (box.call("git.list_branches", app), box.call("git.describe", app, opts="--tags")) == (
        ["main", "topic"],
        "v1",
    )
    assert box.call("git.merge_base", app, f"{first},HEAD", is_ancestor=True) is True
    second = commit("2")
    assert list(box.call("git.fetch", app)["updated branches"]) == ["main"]
    assert box.call("git.remote_refs", clone["name"], heads=True) == {"refs/heads/main": second}
    box.call("git.worktree_add", app, box.path("review"), "main")
    assert (box.call("git.is_worktree", box.path("review")), len(box.call("git.list_worktrees", app))) == (True, 2)
    assert box.call("git.config_set", "a.B.c", multivar="x,y", cwd=app) == ["x", "y"]
    box.call("git.config_unset", "a.B.c", "x", cwd=app)
    assert box.call("git.config_get_regexp", "^a", cwd=app) == {"a.B.c": ["y"]}


@pytest.mark.parametrize("names", [("fix", "fix/two"), ("fix/two", "fix")])
@pytest.mark.parametrize("kind", ["plain", "shallow", "named", "tagged", "detached", "bare"])
def test_a_branch_may_give_way_to_one_below_its_name(box, commit, clone, names, kind):
    def converges(name):
        arguments = {
            "shallow": {"rev": name, "depth": 1},
            "named": {"rev": name, "branch": name},
            "bare": {"bare": True, "force_fetch": True},
        }.get(kind, {"rev": name})
        box.converges("git.detached" if kind == "detached" else "git.latest", **arguments, **clone)

    old, new = names
    verb = "tag" if kind == "tagged" else "branch"
    commit("1")
    git(box.path("origin"), verb, old)
    converges(old)
    sha = commit("2")
    git(box.path("origin"), verb, "-d", old)
    git(box.path("origin"), verb, new)
    converges(new)
    assert git(box.path("app"), "rev-parse", "HEAD") == sha


def test_force_clone_spares_a_remote_inside_the_target(box, commit, clone):
    commit("1")
    outcome = box.state("git.latest", name=clone["name"], target=str(box.work), force_clone=True)
    assert (outcome["result"], box.read("origin/version")) == (False, "1")


def test_a_clone_that_was_cut_short_does_not_pass_for_done(box, commit, clone):
    box.converges("git.cloned", **{**clone, "target": box.path("of-nothing")})
    commit("1")
    git(box.work, "clone", "--no-checkout", "origin", "app")
    assert "never checked out" in box.state("git.cloned", **clone)["comment"]
    assert "never checked out" in box.state("git.detached", rev="main", **clone)["comment"]


def test_the_functions_for_a_work_tree(box, commit):
    first = commit("1")
    box.check(rf"""
        git.version => ~ ^\d+\.\d+
        git.revision $W/origin => {first}
        git.rev_parse $W/origin HEAD opts=--abbrev-ref => main
        git.symbolic_ref $W/origin HEAD => refs/heads/main
        git.branch $W/origin side => true
        $ cd origin; git tag v1; printf edited >version
        git.list_tags $W/origin => [v1]
        git.diff $W/origin paths=version => ~ \+edited
        git.stash $W/origin
        $ cat origin/version => 1
        git.stash $W/origin pop
        $ cat origin/version => edited
        git.discard_local_changes $W/origin
        $ cat origin/version => 1
        git.rm $W/origin version
        $ git -C origin status --short => D version
        git.reset $W/origin opts=--hard
        git.archive $W/origin $W/v1.tar v1 prefix=app/ => true
        $ tar -tf v1.tar => app/ app/version
        $ cd origin; git switch -q side; echo new >more; git add more; git commit -qm more; git switch -q main
        git.merge_tree $W/origin main side => ~ added in remote
        $ git -C origin commit -q --allow-empty -m empty
        git.rebase $W/origin side
        $ git -C origin log --format=%s => empty more 1
        $ git -C origin switch -q side
        git.merge $W/origin main
        $ git -C origin log --format=%s => empty more 1
        $ cd origin; git worktree add -q ../one; git worktree add -q ../two; rm -r ../two
        git.worktree_rm $W/one => true
        git.worktree_prune $W/origin => ~ two
        $ git -C origin worktree list | wc -l; ls => 1 origin v1.tar
    """)


def test_the_functions_for_remotes(box, commit):
    first = commit("1")
    box.check(f"""
        git.init $W/hub bare=True
        git.remote_set $W/origin $W/hub => {{fetch: $W/hub, push: $W/hub}}
        git.remote_get $W/origin other => ! has no remote
        git.config_get remote.origin.url cwd=$W/origin => $W/hub
        git.config_get_regex 'remote.*url' cwd=$W/origin => {{remote.origin.url: [$W/hub]}}
        git.push $W/origin origin main
        git.ls_remote $W/origin ref=main => {{refs/heads/main: '{first}'}}
        $ git clone -q hub app; cd origin; echo 2 >version; git commit -qam 2; git push -q origin main
        git.pull $W/app
        $ cat app/version => 2
        git.submodule $W/app add opts='$W/hub lib' git_opts='-c protocol.file.allow=always'
        $ cat app/lib/version => 2
    """)

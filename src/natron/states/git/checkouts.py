"""Repositories that do not follow a branch."""

from __future__ import annotations

from functools import partial

from natron.drivers.files.paths import AbsPath
from natron.drivers.git import Git, Login, address, is_repository
from natron.drivers.git.calls import Call, init, operand
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Plan, Report
from natron.states.file.steps import change
from natron.states.git import clones
from natron.states.git.clones import Revision
from natron.util.data import Data


def cloned(host: Host, name: str, *, target: AbsPath, branch: str | None = None, login: Login) -> Plan:
    """Clone the repository at the URL `name` once, and never fetch again.

    Example: {name: "https://example.com/app.git", target: /srv/app}
    """
    git, summary = Git(host, target, login, name), f"clone {address(name)} to {target}"
    if not (yield from clones.is_ready(host, login, summary)):
        return
    clones.refuse_unfinished(git)
    if not is_repository(host, target):
        yield from clones.plan_room(host, target, force=False, argument=None)
        clone = partial(clones.clone, git, *([f"--branch={branch}"] if branch else []))
        yield change(summary, clone, {"new": f"{address(name)} => {target}"}, target)
    elif (
        branch and (old := git.branch()) != branch and (old or git.commit(f"refs/tags/{branch}") != git.commit("HEAD"))
    ):
        switch = partial(git.run, "checkout", "--quiet", str(operand(branch)), "--")
        yield change(f"check out {branch} in {target}", switch, {"branch": {"old": old, "new": branch}}, target)


def detached(
    host: Host,
    name: str,
    *,
    rev: str,
    target: AbsPath,
    remote: str = "origin",
    force_clone: bool = False,
    force_checkout: bool = False,
    fetch_remote: bool = True,
    hard_reset: bool = False,
    submodules: bool = False,
    login: Login,
) -> Plan:
    """Keep a clone of the repository at the URL `name` at one commit, on no branch.

    rev: A branch, a tag or the ID of a commit.
    fetch_remote: False looks for `rev` in the clone alone.
    force_checkout: Discard edits that stand in the way.
    hard_reset: Discard all edits, without reporting it as a change.
    Example: {name: "https://example.com/app.git", target: /srv/app, rev: v2.1}
    """
    git, summary = Git(host, target, login, name), f"check out {rev} in {target}"
    if not (yield from clones.is_ready(host, login, summary)):
        return
    clones.refuse_unfinished(git)
    exists = is_repository(host, target)
    head = git.commit("HEAD") if exists else None
    local = (git.commit(f"refs/remotes/{remote}/{rev}") or git.commit(rev)) if exists else None
    if local and (not fetch_remote or local.startswith(rev.lower())):
        revision = Revision(rev, local, "commit")
    elif exists and not fetch_remote:
        raise Error(f"{target} has no revision {rev}, and fetch_remote is False")
    else:
        revision = Revision.among(clones.remote_refs(git), rev, name)
    if exists:
        yield from clones.plan_remote(git, git.settings([]), remote)
    else:
        yield from clones.plan_room(host, target, name, force=force_clone, argument="force_clone")
    if exists and hard_reset and git.work_tree().is_dirty:
        yield change(f"discard the edits in {target}", partial(git.run, "reset", "--hard", "--quiet"), {}, target)

    def check_out() -> Report:
        if not exists:
            clones.clone(git, f"--origin={remote}")
        elif not git.commit(revision.sha):
            clones.make_way_for_branches(git, f"refs/remotes/{remote}/")
            git("fetch", "--", address(name), f"+refs/heads/*:refs/remotes/{remote}/*", "+refs/tags/*:refs/tags/*")
        sha = revision.fetched(git)
        git("checkout", "--quiet", *["--force"] * force_checkout, "--detach", sha, "--")
        if submodules:
            clones.update_submodules(git)
        return {"HEAD": {"old": head, "new": sha}}

    if not (head and head.startswith(revision.sha)):
        yield Change(summary, check_out, {}, (target,))


def present(
    host: Host,
    name: AbsPath,
    *,
    force: bool = False,
    bare: bool = True,
    template: str | None = None,
    separate_git_dir: str | None = None,
    shared: Data = None,
    user: str | None = None,
) -> Plan:
    """Keep a repository, which begins empty.

    force: Empty a folder that is not a repository.
    Example: {name: /srv/git/app.git, user: git}
    """
    summary = f"create the repository {name}"
    if not is_repository(host, name) and (yield from clones.is_ready(host, Login(user), summary)):
        yield from clones.plan_room(host, name, force=force, argument="force")
        create = partial(init, host, name, bare, template, separate_git_dir, shared, call=Call(login=Login(user)))
        yield change(summary, create, {"new": name}, name)

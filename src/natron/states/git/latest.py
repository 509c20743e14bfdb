"""`git.latest`."""

from __future__ import annotations

from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from natron.drivers.files.paths import AbsPath
from natron.drivers.git import Git, Login, address, is_repository
from natron.drivers.git.calls import operand
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Note, Plan, Report
from natron.states.git import clones
from natron.states.git.clones import Revision
from natron.util.data import Data


class Following(NamedTuple):
    """How a clone follows its remote.

    branch: The local branch; by default, whichever is checked out.
    update_head: False fetches, and leaves the work tree.
    force_reset: Discard local commits and edits. `remote-changes` does so only when the remote has moved.
    force_checkout: Discard edits that stand in the way of another branch.
    force_fetch: Accept a tag that has moved.
    sync_tags: Delete the tags that the remote lacks.
    depth: Fetch only this many commits.
    refspec_branch, refspec_tag: Globs for what to fetch.
    """

    branch: str | None = None
    remote: str = "origin"
    update_head: bool = True
    force_reset: Data = False
    force_checkout: bool = False
    force_fetch: bool = False
    submodules: bool = False
    fetch_tags: bool = True
    sync_tags: bool = True
    depth: int | None = None
    refspec_branch: str = "*"
    refspec_tag: str = "*"

    def shallow(self) -> list[str]:
        return [f"--depth={self.depth}"] if self.depth else []

    def upstream(self, revision: Revision) -> str | None:
        return f"{self.remote}/{revision.name}" if revision.kind == "branch" else None

    def fetch(self, git: Git, revision: Revision) -> None:
        heads = revision.name if self.depth and revision.kind == "branch" else self.refspec_branch
        specs = [f"+refs/heads/{heads}:refs/remotes/{self.remote}/{heads}"]
        tags = [self.refspec_tag] * (self.fetch_tags and not self.depth) + [revision.name] * (revision.kind == "tag")
        specs += [f"{'+' * self.force_fetch}refs/tags/{tag}:refs/tags/{tag}" for tag in tags]
        clones.make_way_for_branches(git, f"refs/remotes/{self.remote}/")
        # A shallow clone is not cut again, or no later commit could be shown to follow from its own.
        git("fetch", *["--no-tags"] * (not self.fetch_tags), "--", address(git.url), *specs)

    def track(self, git: Git, revision: Revision) -> None:
        if (branch := git.branch()) and revision.kind == "branch":
            git("config", f"branch.{branch}.remote", self.remote)
            git("config", f"branch.{branch}.merge", f"refs/heads/{revision.name}")
        elif branch and revision.kind != "HEAD":
            git.ask("branch", "--unset-upstream")


def latest(
    host: Host,
    name: str,
    *,
    target: AbsPath,
    rev: str = "HEAD",
    following: Following,
    force_clone: bool = False,
    bare: bool = False,
    mirror: bool = False,
    login: Login,
) -> Plan:
    """Keep a clone of the repository at the URL `name` up to date.

    rev: A branch, a tag or the ID of a commit.
    force_clone: Empty a target that is not a repository.
    Example: {name: "https://example.com/app.git", target: /srv/app, rev: main}
    """
    if following.force_reset not in (True, False, None, "remote-changes"):
        raise Error("force_reset must be True, False or remote-changes")
    if (bare or mirror) and rev != "HEAD":
        raise Error("a bare repository or a mirror takes no rev")
    operand(following.branch)
    git = Git(host, target, login, name)
    if not (yield from clones.is_ready(host, login, f"bring {target} up to date")):
        return
    refs = clones.remote_refs(git)
    revision = Revision.among(refs, rev, name) if rev != "HEAD" or ("HEAD" in refs and not (bare or mirror)) else None
    if following.depth and revision and revision.kind == "commit":
        raise Error("depth needs a branch or a tag as the rev")
    if not is_repository(host, target):
        yield from clones.plan_room(host, target, name, force=force_clone, argument="force_clone")
        kind = ["--mirror"] if mirror else ["--bare"] if bare else [f"--origin={following.remote}"]
        expected = {"new": f"{address(name)} => {target}"}
        action = partial(_clone, git, kind, revision, following, expected)
        yield Change(f"clone {address(name)} to {target}", action, expected, (target,))
        return
    settings = git.settings([])
    yield from clones.plan_remote(git, settings, following.remote)
    if bare or mirror:
        yield from _plan_bare(git, refs, following, mirror)
    elif revision:
        yield from _plan_tags(git, refs, revision, following)
        yield from _plan_update(git, settings, revision, following)


def _clone(git: Git, kind: list[str], revision: Revision | None, following: Following, report: Report) -> Report:
    named = following.depth and revision and revision.name != "HEAD"
    only = [f"--branch={revision.name}"] if named and revision else []
    clones.clone(git, *kind, *following.shallow(), *only, *["--no-tags"] * (not following.fetch_tags))
    if revision:
        _check_out(git, following.branch or git.branch(), revision.fetched(git), may_lose_commits=True)
        following.track(git, revision)
        if following.submodules:
            clones.update_submodules(git)
    return {**report, "revision": {"old": None, "new": git.commit("HEAD")}}


def _check_out(git: Git, branch: str | None, sha: str, *options: str, may_lose_commits: bool) -> None:
    for ref in clones.in_the_way(clones.local_refs(git, "refs/heads/"), [f"refs/heads/{branch}"]) if branch else ():
        if not may_lose_commits and git.ask("merge-base", "--is-ancestor", ref, sha) is None:
            message = f"{ref} is in the way of the branch {branch}, and has commits of its own"
            raise Error(message, hint="`force_reset: True` discards them")
        git("checkout", "--quiet", "--detach")
        git("update-ref", "-d", ref)
    git("checkout", "--quiet", *options, *(["-B", branch] if branch else ["--detach"]), sha, "--")


def _plan_bare(git: Git, refs: dict[str, str], following: Following, mirror: bool) -> Plan:
    spaces = ("refs/",) if mirror else ("refs/heads/", "refs/tags/")
    have = clones.local_refs(git, *spaces)
    wanted = {ref: sha for ref, sha in refs.items() if ref.startswith(spaces) and not ref.endswith("^{}")}
    names = [*wanted, *have] if mirror else list(wanted)
    differing = [ref for ref in names if have.get(ref) != wanted.get(ref)]
    if moved := {ref: {"old": have.get(ref), "new": wanted.get(ref)} for ref in differing}:
        specs = [f"{'+' * (mirror or following.force_fetch)}{space}*:{space}*" for space in spaces]

        def fetch() -> None:
            for ref in [] if mirror else clones.in_the_way(have, wanted):
                if not following.force_fetch:
                    raise Error(f"the remote has replaced {ref}", hint="`force_fetch: True` deletes it here too")
                git("update-ref", "-d", ref)
            git("fetch", *["--prune"] * mirror, "--", address(git.url), *specs)

        yield Change(f"fetch into {git.folder}", fetch, {"refs": moved}, (str(git.folder),))


def _plan_tags(git: Git, refs: dict[str, str], revision: Revision, following: Following) -> Plan:
    have = {ref.removeprefix("refs/tags/") for ref in clones.local_refs(git, "refs/tags/")}
    offered = {ref.removeprefix("refs/tags/").removesuffix("^{}") for ref in refs if ref.startswith("refs/tags/")}
    new = sorted(tag for tag in offered - have if fnmatchcase(tag, following.refspec_tag))
    if following.sync_tags and (gone := sorted(have - offered)):

        def delete() -> None:
            git("tag", "--delete", "--", *gone)

        yield Change("delete the tags that the remote lacks", delete, {"deleted_tags": gone}, (str(git.folder),))
    if new and following.fetch_tags and not following.depth:  # second, since the tag `v1` would keep out `v1/final`
        fetch = partial(following.fetch, git, revision)
        yield Change("fetch the new tags", fetch, {"new_tags": new}, (str(git.folder),))


def _plan_update(git: Git, settings: dict[str, list[str]], revision: Revision, following: Following) -> Plan:
    folder = str(git.folder)
    if not following.update_head:
        if git.commit(revision.sha) is None:
            fetch = partial(following.fetch, git, revision)
            yield Change(f"fetch {revision.name}", fetch, {"fetched": revision.sha}, (folder,))
        return
    head, branch, dirty = git.work_tree()
    sha = head if head == revision.sha else git.commit(revision.sha)
    switches = following.branch not in (None, "", branch)
    start = (git.commit(f"refs/heads/{following.branch}") if switches else head) or head
    moves = sha is None or sha != start
    discards = dirty and (following.force_reset is True or (moves and bool(following.force_reset)))
    if dirty and not discards and (moves or switches) and not (switches and following.force_checkout):
        hint = "`force_reset: True` discards them" if moves else "`force_checkout: True` discards them"
        raise Error(f"{folder} has edits that are not committed, and would have to change", hint=hint)
    expected: Report = {} if head == sha and sha else {"revision": {"old": head, "new": sha or revision.sha}}
    expected.update({"local branch": {"old": branch, "new": following.branch}} if switches else {})
    if discards or (sha and _is_forced(git, start, sha, following)):
        expected["forced update"] = True
    upstream = branch and _upstream(settings, branch)
    if revision.kind != "HEAD" and branch and not switches and upstream != following.upstream(revision):
        expected["upstream"] = {"old": upstream, "new": following.upstream(revision)}

    def update() -> Report:
        if sha is None or "upstream" in expected or (moves and revision.kind != "commit"):
            following.fetch(git, revision)
        new = revision.fetched(git)
        forced = _is_forced(git, start, new, following) or discards
        if moves or switches or discards:
            force = ["--force"] * (dirty or bool(following.force_reset))
            _check_out(git, following.branch or branch, new, *force, may_lose_commits=bool(following.force_reset))
        following.track(git, revision)
        if following.submodules:
            clones.update_submodules(git)
        report = {**expected, "revision": {"old": head, "new": new}} if new != head else dict(expected)
        return {**report, "forced update": True} if forced else report

    if expected:
        yield Change(f"bring {folder} to {revision.name}", update, expected, (folder,))
    elif following.submodules and any(
        line[0] in "-+" for line in git("submodule", "status", "--recursive").splitlines()
    ):
        action = partial(clones.update_submodules, git)
        yield Change("update the submodules", action, {"submodules": "updated"}, (folder,))
    elif dirty:
        yield Note(f"{folder} is up to date, and has edits that are not committed")


def _is_forced(git: Git, start: str | None, sha: str, following: Following) -> bool:
    """Tell whether the move loses commits, and refuse it unless that is allowed."""
    if start in (None, sha) or git.ask("merge-base", "--is-ancestor", str(start), sha) is not None:
        return False
    if not following.force_reset:
        hint = "`force_reset: True` moves it anyway"
        raise Error(f"{sha[:10]} does not follow from what {git.folder} has", hint=hint)
    return True


def _upstream(settings: dict[str, list[str]], branch: str) -> str | None:
    remote, ref = (settings.get(f"branch.{branch}.{key}", [""])[-1] for key in ("remote", "merge"))
    return f"{remote}/{ref.removeprefix('refs/heads/')}" if remote and ref else None

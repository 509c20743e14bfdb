"""What the states that keep a clone have in common."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Generator, Iterable
from functools import partial
from typing import NamedTuple

from natron.drivers.files.paths import refuse_needed, refuse_root
from natron.drivers.git import Git, Login, address
from natron.errors import Error
from natron.host import Host
from natron.host.owners import user_id
from natron.plan import Missing, Plan, Step
from natron.states.file.steps import assumed, change, missing_user, removal


class Revision(NamedTuple):
    name: str
    sha: str  # perhaps shortened, where the user gave an ID
    kind: str  # HEAD, branch, tag or commit

    @classmethod
    def among(cls, refs: dict[str, str], rev: str, url: str) -> Revision:
        places = {"branch": f"refs/heads/{rev}", "tag": f"refs/tags/{rev}", "HEAD": rev}
        for kind, ref in places.items():
            if ref in refs:
                return cls(rev, refs.get(f"{ref}^{{}}", refs[ref]), kind)
        if not is_id(rev):
            raise Error(f"{address(url)} has no branch or tag {rev}")
        return cls(rev, rev.lower(), "commit")

    def fetched(self, git: Git) -> str:
        """Return the whole ID. A commit that no branch or tag leads to is asked for by itself."""
        if not git.commit(self.sha):
            git.ask("fetch", "--quiet", "--", address(git.url), self.sha)
        if sha := git.commit(self.sha):
            return sha
        raise Error(f"{address(git.url)} has no commit {self.name}")


def is_id(rev: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-fA-F]{4,64}", rev))


def remote_refs(git: Git) -> dict[str, str]:
    return git._replace(folder=None).refs("ls-remote", "--", address(git.url))


def local_refs(git: Git, *below: str) -> dict[str, str]:
    return git.refs("for-each-ref", "--format=%(objectname) %(refname)", *below)


def in_the_way(have: Iterable[str], wanted: Collection[str]) -> list[str]:
    """Return the refs that cannot exist beside the wanted ones: `fix` and `fix/two` exclude each other."""

    def folders(ref: str) -> set[str]:
        return {ref[:index] for index, letter in enumerate(ref) if letter == "/"}

    above = {folder for ref in wanted for folder in folders(ref)}
    return [ref for ref in have if ref in above or not folders(ref).isdisjoint(wanted)]


def make_way_for_branches(git: Git, space: str) -> None:
    """Delete the copies, below `space`, of branches that the remote has replaced by such others."""
    offered = {space + ref.removeprefix("refs/heads/") for ref in remote_refs(git) if ref.startswith("refs/heads/")}
    for ref in in_the_way(local_refs(git, space), offered):
        git("update-ref", "--no-deref", "-d", ref)


def is_ready(host: Host, login: Login, summary: str) -> Generator[Step, None, bool]:
    """Tell whether git can be asked. If not, the plan can only assume that there is something to do."""
    if not host.which("git"):
        yield Missing("the program git", hint="require the package that installs it")
    elif login.user and user_id(host, login.user) is None:
        yield missing_user(login.user)
    else:
        return True
    yield assumed(summary)
    return False


def plan_room(host: Host, target: str, url: str = "", *, force: bool, argument: str | None) -> Plan:
    """Plan an empty or absent folder for a new repository."""
    if host.files.exists(target) and not host.files.is_dir(target):
        raise Error(f"{target} exists and is not a folder")
    if names := host.files.names(target):
        if not force:
            hint = f"`{argument}: True` removes all that it holds" if argument else None
            raise Error(f"{target} is neither empty nor a git repository", hint=hint)
        refuse_root(host, target)
        if os.path.isabs(origin := address(url).removeprefix("file://")):
            refuse_needed(host, [os.path.join(target, name) for name in names], [origin])
        yield from (removal(host, os.path.join(target, name), {"forced clone": True}) for name in names)


def refuse_unfinished(git: Git) -> None:
    """A killed `git clone` leaves no index. A clone of an empty repository has none either, but has an upstream."""
    files, own = git.host.files, os.path.join(str(git.folder), ".git")
    if not files.is_dir(own) or files.exists(os.path.join(own, "index")) or not git("remote"):
        return
    if git.commit("HEAD") or not git.ask("config", "--get-regexp", r"^branch\..*\.remote$"):
        hint = "if its making was cut short, remove it"
        raise Error(f"{git.folder} is a clone that was never checked out", hint=hint)


def plan_remote(git: Git, settings: dict[str, list[str]], remote: str) -> Plan:
    old, new = settings.get(f"remote.{remote}.url", [None])[-1], address(git.url)
    if old is None or address(old) != new:
        action = partial(git.run, "remote", "add" if old is None else "set-url", "--", remote, new)
        report = {f"remotes/{remote}": {"old": old and address(old), "new": new}}
        yield change(f"point the remote {remote} at {new}", action, report, str(git.folder))


def clone(git: Git, *options: str) -> None:
    git._replace(folder=None)("clone", "--quiet", *options, "--", address(git.url), str(git.folder))


def update_submodules(git: Git) -> None:
    git("submodule", "--quiet", "update", "--init", "--recursive")

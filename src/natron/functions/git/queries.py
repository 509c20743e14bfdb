"""Functions that tell of a repository."""

from __future__ import annotations

import os
import re

from natron.drivers.files.paths import AbsPath
from natron.drivers.git import Git, Login
from natron.drivers.git.calls import Call, operand
from natron.host import Host
from natron.util.data import Data

_STATES = {"M": "modified", "D": "deleted", "A": "new", "??": "untracked"}


def version(host: Host, versioninfo: bool = False) -> str | list[Data]:
    """Return the version of git.

    versioninfo: As a list of its parts.
    Example: versioninfo=True
    """
    text = Git(host, None, Login())("--version").split()[2]
    return [int(part) if part.isdecimal() else part for part in text.split(".")] if versioninfo else text


def revision(host: Host, cwd: AbsPath, rev: str = "HEAD", short: bool = False, *, call: Call) -> str:
    """Return the ID of a revision.

    Example: /srv/app main
    """
    return call(host, cwd, "rev-parse", *["--short"] * short, operand(rev))


def rev_parse(host: Host, cwd: AbsPath, rev: str | None, call: Call) -> str:
    """Run git rev-parse.

    Example: /srv/app HEAD opts=--abbrev-ref
    """
    return call(host, cwd, "rev-parse", rev)


def current_branch(host: Host, cwd: AbsPath, *, call: Call) -> str:
    """Return the branch that is checked out, or HEAD.

    Example: /srv/app
    """
    return call(host, cwd, "rev-parse", "--abbrev-ref", "HEAD")


def describe(host: Host, cwd: AbsPath, rev: str = "HEAD", *, call: Call) -> str:
    """Return a revision's name from the nearest tag, or its ID.

    Example: /srv/app
    """
    return call(host, cwd, "describe", "--always", operand(rev))


def list_branches(host: Host, cwd: AbsPath, remote: bool = False, *, call: Call) -> list[str]:
    """Return the local branches, or the remote ones.

    Example: /srv/app
    """
    prefix = "refs/remotes/" if remote else "refs/heads/"
    return call(host, cwd, "for-each-ref", "--format=%(refname:short)", prefix).split()


def list_tags(host: Host, cwd: AbsPath, *, call: Call) -> list[str]:
    """Return the tags.

    Example: /srv/app
    """
    return call(host, cwd, "for-each-ref", "--format=%(refname:short)", "refs/tags/").split()


def status(host: Host, cwd: AbsPath, *, call: Call) -> dict[str, list[str]]:
    """Return the files that are modified, deleted, new or untracked.

    Example: /srv/app
    """
    found: dict[str, list[str]] = {}
    for entry in filter(None, call(host, cwd, "status", "--porcelain", "--no-renames", "-z").split("\0")):
        found.setdefault(_STATES.get(entry[:2].strip(), entry[:2].strip()), []).append(entry[3:])
    return found


def diff(
    host: Host,
    cwd: AbsPath,
    item1: str | None = None,
    item2: str | None = None,
    *,
    no_index: bool = False,
    cached: bool = False,
    paths: list[str] | None = None,
    call: Call,
) -> str:
    """Run git diff.

    no_index: Compare two files.
    Example: /srv/app v1.0 main paths=README
    """
    call = call._replace(ignore_retcode=call.ignore_retcode or no_index)  # 1 then means that they differ
    only = ["--", *",".join(paths).split(",")] if paths else []
    flags = [*["--no-index"] * no_index, *["--cached"] * cached]
    return call(host, cwd, "diff", *flags, operand(item1), operand(item2), *only)


def merge_base(
    host: Host,
    cwd: AbsPath,
    refs: list[str] | None = None,
    octopus: bool = False,
    is_ancestor: bool = False,
    independent: bool = False,
    fork_point: str | None = None,
    *,
    all: bool = False,
    call: Call,
) -> Data:
    """Run git merge-base.

    is_ancestor: Return whether the first ref is an ancestor of the second.
    Example: /srv/app main,topic
    """
    names = [str(operand(ref)) for ref in ",".join(refs or ()).split(",") if ref]
    if is_ancestor:
        return Git(host, cwd, call.login).ask("merge-base", "--is-ancestor", *names) is not None
    flags = [*["--octopus"] * octopus, *["--independent"] * independent, *["--all"] * all]
    fork = ["--fork-point", operand(fork_point)] if fork_point else []
    found = call(host, cwd, "merge-base", *flags, *fork, *names)
    return found.split() if all else found


def merge_tree(host: Host, cwd: AbsPath, ref1: str, ref2: str, base: str | None = None, *, call: Call) -> str:
    """Show a merge without making it.

    Example: /srv/app main topic
    """
    base = base or merge_base(host, cwd, [ref1, ref2], call=Call(login=call.login))
    return call(host, cwd, "merge-tree", operand(base), operand(ref1), operand(ref2))


def symbolic_ref(host: Host, cwd: AbsPath, ref: str, value: str | None = None, *, call: Call) -> str:
    """Read or set a symbolic ref.

    Example: /srv/app HEAD
    """
    return call(host, cwd, "symbolic-ref", operand(ref), operand(value))


def is_worktree(host: Host, cwd: AbsPath, *, login: Login) -> bool:
    """Tell whether a folder lies in a work tree that `git worktree` has added.

    Example: /srv/app-review
    """
    folder = Git(host, cwd, login).ask("rev-parse", "--absolute-git-dir")
    return folder is not None and host.files.exists(os.path.join(folder, "commondir"))


def list_worktrees(host: Host, cwd: AbsPath, stale: bool = False, *, all: bool = False, call: Call) -> dict[str, Data]:
    """Return the work trees.

    stale: Only those whose folders are gone; `all` for both kinds.
    Example: /srv/app
    """
    found = {}
    for block in call(host, cwd, "worktree list", "--porcelain").split("\n\n"):
        facts = dict(re.findall(r"(?m)^(\w+) ?(.*)", block))
        is_stale = not host.files.is_dir(facts["worktree"])
        if all or is_stale == stale:
            branch = facts.get("branch", "").removeprefix("refs/heads/") or None
            checkout = {"HEAD": facts.get("HEAD"), "detached": "detached" in facts, "branch": branch}
            found[facts["worktree"]] = {"stale": is_stale, **checkout}
    return found

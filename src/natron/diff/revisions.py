"""The two sides of a comparison, as folders: given ones, commits of a git repository, or its working copy."""

from __future__ import annotations

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from natron.errors import Error
from natron.host import Host

_MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
# git sets these for a hook, and they would make every other repository, such as a submodule, that of the hook.
_OF_A_HOOK = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_SUBMODULE = "160000"


class Revision(NamedTuple):
    label: str
    folder: str  # that holds it
    home: str  # the folder that it is a version of
    inner: str = "."  # where in it the command was given


class Repository:
    def __init__(self, host: Host, top: str) -> None:
        self._host, self.top = host, top

    @classmethod
    def around(cls, host: Host, folder: str) -> Repository | None:
        can_ask = host.which("git") and os.path.isdir(folder)
        top = can_ask and cls(host, folder)._git("rev-parse", "--show-toplevel", check=False)
        return cls(host, os.path.realpath(top)) if top else None

    def commit(self, name: str) -> str | None:
        return self._git("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}", check=False)

    def first_commits(self) -> list[str]:
        """Another repository that has one of these is a clone of this one."""
        return self._git("rev-list", "--max-parents=0", "HEAD", check=False).split()

    def merge_base(self, one: str, other: str) -> str:
        if not (base := self._git("merge-base", self.required(one), self.required(other), check=False)):
            raise Error(
                f"{one} and {other} have no commit in common", hint="fetch the whole history of a shallow clone"
            )
        return base

    def required(self, name: str) -> str:
        if not (commit := self.commit(name)):
            raise Error(f"{name} is neither a folder nor a revision of {self.top}", hint="perhaps it is not fetched")
        return commit

    def unpack(self, commit: str, folder: str) -> None:
        """`git archive` would leave out what is marked export-ignore."""
        os.makedirs(folder, exist_ok=True)
        with tempfile.TemporaryDirectory() as draft:
            words = ("-c", "core.sparseCheckout=false", f"--work-tree={folder}", "read-tree", "--no-recurse-submodules")
            self._git(*words, "--reset", "-u", commit, env={"GIT_INDEX_FILE": f"{draft}/index"})
        for entry in filter(None, self._git("ls-tree", "-rz", commit).split("\0")):
            details, _, path = entry.partition("\t")
            mode, _, pinned = details.split()
            if mode == _SUBMODULE:
                module = Repository(self._host, os.path.join(self.top, path))
                if not os.path.exists(os.path.join(module.top, ".git")) or not module.commit(pinned):
                    hint = "run `git submodule update --init --recursive`, and `git fetch` in it"
                    raise Error(f"the submodule {path} lacks the commit {pinned[:12]}", hint=hint)
                module.unpack(pinned, os.path.join(folder, path))

    def copy(self, folder: str) -> None:
        """Copy the working copy as a commit of all of it would be: `.git` and ignored files may hold credentials."""
        ignored = set(self.ignored([self.top]))

        def left_out(parent: str, names: list[str]) -> list[str]:
            return [name for name in names if name == ".git" or os.path.join(parent, name) in ignored]

        shutil.copytree(self.top, folder, symlinks=True, ignore=left_out, copy_function=_copy_as_git_does)

    def ignored(self, places: Sequence[str]) -> Iterator[str]:
        words = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--", *places)
        return (os.path.join(self.top, path.rstrip("/")) for path in self._git(*words).split("\0") if path)

    def _git(self, *words: str, check: bool = True, env: dict[str, str] | None = None) -> str:
        done = self._host.run(["git", *words], cwd=self.top, env=env, check=check, umask=0o022, label="git")
        return "" if done.retcode else done.stdout.rstrip("\n")


def revisions(host: Host, old: str | None, new: str | None, scratch: str) -> tuple[Revision, Revision]:
    for variable in _OF_A_HOOK:
        os.environ.pop(variable, None)
    repository = Repository.around(host, here := os.path.realpath("."))

    def required() -> Repository:
        if not repository:
            raise Error(
                f"{here} is in no git repository", hint="run it in the tree's working copy, or name two folders"
            )
        return repository

    def side(name: str | None, folder: str, label: str | None = None) -> Revision:
        is_folder = name and os.path.isdir(name)
        if name and is_folder and not (repository and repository.commit(name)):
            return Revision(name, os.path.realpath(name), os.path.realpath(name))
        if name == "HEAD" and not required().commit(name):  # before the first commit
            os.mkdir(folder)
        elif name:
            required().unpack(required().required(name), folder)
        else:
            required().copy(folder)
        return Revision(
            label or name or "the working copy", folder, required().top, os.path.relpath(here, required().top)
        )

    label = None
    if old and not new and ".." in old and not os.path.isdir(old):
        old, dots, new = old.partition("..." if "..." in old else "..")
        old, new = old or "HEAD", new or "HEAD"
        if dots == "...":
            old, label = required().merge_base(old, new), f"the merge base with {old}"
    elif not old:
        if not (main := next(filter(required().commit, _MAIN_BRANCHES), None)):
            raise Error("there is no main branch to compare with", hint="name a revision, as in `natron diff develop`")
        old, label = required().merge_base(main, "HEAD"), f"the merge base with {main}"
    return side(old, os.path.join(scratch, "old"), label), side(new, os.path.join(scratch, "new"))


def add_ignored(host: Host, revision: Revision, roots: Sequence[str]) -> None:
    """What git ignores in the roots that are in use, such as a pillar of secrets, belongs to every revision."""
    inside = [root for root in roots if is_within(root, revision.home) and os.path.isdir(root)]
    if revision.folder == revision.home or not inside:
        return
    for path in Repository(host, revision.home).ignored(inside):
        copy = os.path.join(os.path.realpath(revision.folder), os.path.relpath(path, revision.home))
        if os.path.realpath(copy) == copy and not os.path.lexists(copy) and not os.path.islink(path):
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            if os.path.isdir(path):
                shutil.copytree(path, copy, symlinks=True, copy_function=_copy_as_git_does)
            else:
                _copy_as_git_does(path, copy)


def is_within(path: str, folder: str) -> bool:
    return os.path.join(os.path.realpath(path), "").startswith(os.path.join(os.path.realpath(folder), ""))


def _copy_as_git_does(source: str, copy: str) -> None:
    if stat.S_ISREG(mode := os.stat(source).st_mode):
        shutil.copyfile(source, copy)
        os.chmod(copy, 0o755 if mode & stat.S_IXUSR else 0o644)

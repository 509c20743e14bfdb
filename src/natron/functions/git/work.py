"""Functions that change a local repository. Most return what git printed."""

from __future__ import annotations

from natron.drivers.files.paths import AbsPath
from natron.drivers.git.calls import Call, operand
from natron.host import Host


def add(host: Host, cwd: AbsPath, filename: str, call: Call) -> str:
    """Add a file to the index.

    Example: /srv/app README
    """
    return call(host, cwd, "add", "--verbose", "--", filename)


def rm(host: Host, cwd: AbsPath, filename: str, call: Call) -> str:
    """Remove a file from the index and the work tree.

    Example: /srv/app old.txt
    """
    return call(host, cwd, "rm", "--", filename)


def commit(host: Host, cwd: AbsPath, message: str, call: Call, *, filename: str | None = None) -> str:
    """Commit the index, or one file.

    Example: /srv/app 'Raise the limit'
    """
    return call(host, cwd, "commit", "-m", message, "--", filename)


def branch(host: Host, cwd: AbsPath, name: str | None = None, *, call: Call) -> bool:
    """Create a branch or, with `opts`, change one.

    Example: /srv/app topic
    """
    call(host, cwd, "branch", operand(name))
    return True


def tag(host: Host, cwd: AbsPath, name: str, ref: str = "HEAD", message: str | None = None, *, call: Call) -> str:
    """Create a tag.

    Example: /srv/app v1.1 message='Release 1.1'
    """
    return call(host, cwd, "tag", *(["-m", message] if message else []), "--", name, ref)


def checkout(host: Host, cwd: AbsPath, rev: str | None = None, force: bool = False, *, call: Call) -> str:
    """Check out a revision.

    Example: /srv/app v1.0
    """
    return call(host, cwd, "checkout", *["--force"] * force, operand(rev))


def discard_local_changes(host: Host, cwd: AbsPath, path: str = ".", *, call: Call) -> str:
    """Undo the edits in the work tree.

    Example: /srv/app
    """
    return call(host, cwd, "checkout", "--", path)


def reset(host: Host, cwd: AbsPath, call: Call) -> str:
    """Run git reset.

    Example: /srv/app opts='--hard origin/main'
    """
    return call(host, cwd, "reset")


def merge(host: Host, cwd: AbsPath, rev: str | None = None, *, call: Call) -> str:
    """Merge a revision, by default the upstream branch.

    Example: /srv/app topic
    """
    return call(host, cwd, "merge", operand(rev))


def rebase(host: Host, cwd: AbsPath, rev: str = "master", *, call: Call) -> str:
    """Rebase onto a revision.

    Example: /srv/app main
    """
    return call(host, cwd, "rebase", operand(rev))


def stash(host: Host, cwd: AbsPath, action: str = "save", *, call: Call) -> str:
    """Run git stash.

    Example: /srv/app pop
    """
    return call(host, cwd, f"stash {operand(action)}")


def archive(
    host: Host,
    cwd: AbsPath,
    output: AbsPath,
    rev: str = "HEAD",
    prefix: str | None = None,
    *,
    format: str | None = None,
    call: Call,
) -> bool:
    """Write a revision to an archive.

    Example: /srv/app /tmp/app.tar.gz prefix=app/
    """
    options = [f"--{name}={value}" for name, value in (("prefix", prefix), ("format", format)) if value]
    call(host, cwd, "archive", *options, f"--output={output}", operand(rev))
    return True


def worktree_add(
    host: Host,
    cwd: AbsPath,
    worktree_path: AbsPath,
    ref: str | None = None,
    reset_branch: bool = False,
    force: bool = False,
    detach: bool = False,
    *,
    branch: str | None = None,
    call: Call,
) -> str:
    """Add a work tree.

    Example: /srv/app /srv/app-review topic
    """
    new = ["-B" if reset_branch else "-b", branch] if branch else []
    return call(host, cwd, "worktree add", *["--force"] * force, *["--detach"] * detach, *new, "--", worktree_path, ref)


def worktree_prune(
    host: Host, cwd: AbsPath, dry_run: bool = False, verbose: bool = True, expire: str | None = None, *, call: Call
) -> str:
    """Forget the work trees whose folders are gone.

    Example: /srv/app
    """
    options = [*["--dry-run"] * dry_run, *["--verbose"] * verbose, expire and f"--expire={expire}"]
    done = call.run(host, cwd, "worktree prune", *options)
    return (done.stdout + done.stderr).rstrip("\n")  # newer versions of git report on standard error


def worktree_rm(host: Host, cwd: AbsPath, *, call: Call) -> bool:
    """Remove a work tree that was added, with all that it holds.

    Example: /srv/app-review
    """
    call(host, cwd, "worktree remove", "--force", "--", cwd)
    return True

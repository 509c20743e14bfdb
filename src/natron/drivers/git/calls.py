"""The arguments that git's states and functions share."""

from __future__ import annotations

import shlex
from typing import NamedTuple

from natron.drivers.files.paths import AbsPath
from natron.drivers.git import Git, Login
from natron.errors import Error
from natron.host import Host
from natron.host.process import Completed
from natron.util.data import Data


class Call(NamedTuple):
    """How git is called.

    opts: More options for the subcommand.
    git_opts: Options for git itself.
    ignore_retcode: Return the output even if git fails.
    """

    opts: Data = ""
    git_opts: Data = ""
    login: Login = Login()
    ignore_retcode: bool = False

    def __call__(self, host: Host, cwd: str | None, command: str, *words: str | None, url: str = "") -> str:
        return self.run(host, cwd, command, *words, url=url).stdout.rstrip("\n")

    def run(self, host: Host, cwd: str | None, command: str, *words: str | None, url: str = "") -> Completed:
        given = [word for word in words if word is not None]
        argv = [*split(self.git_opts), *command.split(), *split(self.opts), *given]
        return Git(host, cwd, self.login, url).run(*argv, check=not self.ignore_retcode)


def split(options: Data) -> list[str]:
    try:
        return [str(word) for word in options] if isinstance(options, list) else shlex.split(str(options or ""))
    except ValueError as error:
        raise Error(f"cannot split {options} into words: {error}") from None


def operand(word: str | None) -> str | None:
    """Pass a name where git has no `--` to tell it from an option."""
    if word and word.startswith("-"):
        raise Error(f"{word} would be taken for an option")
    return word


def init(
    host: Host,
    cwd: AbsPath,
    bare: bool = False,
    template: str | None = None,
    separate_git_dir: str | None = None,
    shared: Data = None,
    *,
    call: Call,
) -> str:
    """Create a repository.

    Example: /srv/git/app.git bare=True
    """
    sharing = f"0{shared}" if type(shared) is int else str(shared).lower()
    given = {"template": template, "separate-git-dir": separate_git_dir, "shared": None if shared is None else sharing}
    options = [f"--{name}={value}" for name, value in given.items() if value is not None]
    return call(host, None, "init", *["--bare"] * bare, *options, "--", cwd)

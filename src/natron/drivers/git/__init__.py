"""The program git. Credentials reach it through its environment, never its command line or its configuration."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

from natron.drivers.command import Options, private_copy
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.host.urls import hide_credentials, shown
from natron.tree.fetch import fetch

if TYPE_CHECKING:
    from natron.host.process import Completed

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$NATRON_GIT_USER" "$NATRON_GIT_PASSWORD"; }; f'


class Login(NamedTuple):
    """Who runs git, and how they get in to a remote.

    user: The account that runs git.
    identity: A private SSH key, or several, as paths or salt:// URLs.
    https_user, https_pass: The credentials for an HTTPS remote.
    """

    user: str | None = None
    identity: list[str] | None = None
    https_user: str | None = None
    https_pass: str | None = None
    output_encoding: str | None = None
    saltenv: str | None = None


class WorkTree(NamedTuple):
    head: str | None  # None before the first commit
    branch: str | None
    is_dirty: bool


class Git(NamedTuple):
    host: Host
    folder: str | None
    login: Login
    url: str = ""  # the remote that the credentials are for

    def __call__(self, *words: str) -> str:
        return self.run(*words).stdout.rstrip("\n")

    def ask(self, *words: str) -> str | None:
        """Return the output, or None if git fails."""
        done = self.run(*words, check=False)
        return None if done.retcode else done.stdout.rstrip("\n")

    def run(self, *words: str, check: bool = True) -> Completed:
        with self._environment() as env:
            argv = ["git", *(["-C", self.folder] if self.folder else []), *words]
            login, top = self.login, os.path.abspath(os.sep)
            return self.host.run(argv, check=check, cwd=top, env=env, user=login.user, encoding=login.output_encoding)

    def commit(self, name: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    def branch(self) -> str | None:
        return self.ask("symbolic-ref", "--short", "--quiet", "HEAD")

    def work_tree(self) -> WorkTree:
        brief = ("--no-ahead-behind", "--untracked-files=no", "--ignore-submodules")
        lines = self("--no-optional-locks", "status", "--porcelain=v2", "--branch", *brief).split("\n")
        headers = dict(line.split(" ", 2)[1:] for line in lines if line.startswith("# branch."))
        head, branch = headers["branch.oid"], headers["branch.head"]
        is_dirty = not all(line.startswith("#") for line in lines)
        return WorkTree(None if head == "(initial)" else head, None if branch == "(detached)" else branch, is_dirty)

    def refs(self, *words: str) -> dict[str, str]:
        """Return the commits by name, from a command that lists refs."""
        return {name: sha for sha, name in (line.split(None, 1) for line in self(*words).splitlines())}

    def settings(self, scope: list[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        if "--global" in scope:
            listing = self.ask("config", *scope, "--null", "--list")
        else:
            listing = self("config", *scope, "-z", "-l")
        for entry in filter(None, (listing or "").split("\0")):
            key, _, value = entry.partition("\n")
            found.setdefault(key, []).append(value)
        return found

    @contextmanager
    def _environment(self) -> Iterator[dict[str, str]]:
        env = {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        if is_http(self.url):
            parts = urlsplit(self.url)
            hide_credentials(self.host, self.url)
            self.host.secrets.add(self.login.https_pass)
            if self.login.https_pass and parts.scheme == "http" and parts.hostname not in _LOOPBACK:
                raise Error(f"https_pass would travel unencrypted to {parts.hostname}", hint="use an https URL")
            if user := self.login.https_user or unquote(parts.username or ""):
                password = self.login.https_pass or unquote(parts.password or "")
                env.update(NATRON_GIT_USER=user, NATRON_GIT_PASSWORD=password, GIT_CONFIG_COUNT="2")
                # For this server alone, and in place of helpers that would store the password.
                key = f"credential.{parts.scheme}://{parts.netloc.rpartition('@')[2]}.helper"
                env.update(GIT_CONFIG_KEY_0=key, GIT_CONFIG_VALUE_0="")
                env.update(GIT_CONFIG_KEY_1=key, GIT_CONFIG_VALUE_1=_HELPER)
        with ExitStack() as copies:
            ssh = ["ssh", "-o", "IdentitiesOnly=yes", "-o", "BatchMode=yes"]
            for key in filter(None, self.login.identity or ()):
                if key.startswith("salt://"):
                    contents = Blob(path=fetch(self.host, key, saltenv=self.login.saltenv))
                    key = copies.enter_context(private_copy(self.host, contents, "", Options(runas=self.login.user)))
                ssh += ["-i", key]
            yield {**env, "GIT_SSH_COMMAND": shlex.join(ssh)} if "-i" in ssh else env


def is_http(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def address(url: str) -> str:
    """Return a remote's URL as git gets it and stores it."""
    return shown(url) if is_http(url) else os.path.expanduser(url)


def is_repository(host: Host, folder: str) -> bool:
    """Tell the top of a work tree, or a bare repository. A folder within another work tree is neither."""
    inside = [os.path.join(folder, name) for name in (".git", "HEAD", "objects")]
    return host.files.exists(inside[0]) or all(map(host.files.exists, inside[1:]))


def setting_name(key: str) -> str:
    """Return a key as git lists it: only a subsection has case."""
    section, *middle = key.split(".")
    return ".".join([section.lower(), *middle[:-1], *map(str.lower, middle[-1:])])

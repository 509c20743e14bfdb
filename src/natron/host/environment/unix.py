"""What a login gets on Linux and macOS: /etc/environment, `path_helper`'s files and the shell profiles."""

from __future__ import annotations

import os
import re
import shlex
from typing import TYPE_CHECKING

from natron.errors import Error
from natron.host.environment.variables import Snapshot, Variables, folders, login_seed, merge_folders
from natron.host.identity import Identity

if TYPE_CHECKING:
    from natron.host import Host

PROFILE_TIMEOUT_S = 10
LONGEST_SOURCE = 1 << 20
SET_BY_THE_SHELL = ("PWD", "OLDPWD", "SHLVL", "_")
PERSONAL_PROFILES = {"bash": (".bash_profile", ".bash_login", ".profile"), "zsh": (".zprofile",)}


class UnixLogin:
    def __init__(self, host: Host, account: Identity | None, *, own: bool) -> None:
        self._host = host
        self._account = account
        self._own = own
        kind = os.path.basename(account.shell) if account else ""
        known = account is not None and kind in PERSONAL_PROFILES and os.path.exists(account.shell)
        self._shell = account.shell if account and known else "/bin/sh"
        names = PERSONAL_PROFILES[kind] if known else (".profile",)
        self._personal = [os.path.join(account.home, name) for name in names] if account else []

    def snapshot(self) -> Snapshot:
        scripts = [path for path in _entries("/etc/profile.d") if path.endswith(".sh")]
        paths = ["/etc/environment", "/etc/paths", *_entries("/etc/paths.d"), "/etc/profile", *scripts]
        # Another account decides what its profile is, perhaps a link to a device, so we never open that.
        personal = {path: (_read if self._own else _stamp)(path) for path in self._personal}
        texts = {**{path: _read(path) for path in paths}, **personal}
        return {path: text for path, text in texts.items() if text is not None}

    def evaluate(self, then: Snapshot, now: Snapshot) -> Variables:
        seed = login_seed(self._account)
        declared = parse_environment_file(then.get("/etc/environment", ""))
        listed = [
            line.strip()
            for path in then
            if path.startswith("/etc/paths")
            for line in then[path].split("\n")
            if line.strip()
        ]
        profiled = self._run(self._script(then, now), {**seed, **declared})
        variables = {name: value for name, value in {**declared, **profiled}.items() if seed.get(name) != value}
        # Debian's profile sets PATH afresh, which would lose the folders of the other sources.
        path = folders(profiled.get("PATH", seed["PATH"]))
        for more in (folders(declared.get("PATH", "")), listed):
            path = merge_folders(path, more)
        return {**variables, "PATH": ":".join(path)}

    def _script(self, then: Snapshot, now: Snapshot) -> str:
        lines = ["exec 9>&1 >/dev/null 2>&1", "trap 'exec /usr/bin/env -0 >&9' EXIT"]
        if "/etc/profile" in now:
            lines.append(". /etc/profile")
        if self._own:  # Profiles test these to load ~/.bashrc, which is for people and can take a second.
            lines.append("unset BASH BASH_VERSION")
        lines += [f". {shlex.quote(path)}" for path in self._personal if path in now][:1]
        # The earlier text of a script that has changed since comes last, so that its values win.
        outdated = (path for path in then if then[path] != now.get(path) and "profile" in path)
        return "\n".join([*lines, *(f"old() {{ eval {shlex.quote(then[path])}; }}; old" for path in outdated)])

    def _run(self, script: str, seed: Variables) -> Variables:
        user = self._account.name if self._account and not self._own else None
        try:
            dump = self._host.run(
                [self._shell, "-c", 'eval "unset NATRON_LOGIN; $NATRON_LOGIN"'],  # a profile may hold secrets
                env={**seed, "NATRON_LOGIN": script},
                clean_env=True,
                user=user,
                cwd="/",
                check=False,
                timeout=PROFILE_TIMEOUT_S,
                harmless=True,
                label="the login profile",
            ).stdout
        except Error as error:
            self._host.warn(f"{error.message}, so programs run without its variables")
            return {}
        pairs = (entry.partition("=") for entry in dump.split("\0"))
        return {name: value for name, equals, value in pairs if name and equals and name not in SET_BY_THE_SHELL}


def parse_environment_file(text: str) -> Variables:
    """Read NAME=VALUE lines as pam_env does: quotes are removed, and nothing is expanded."""
    lines = (re.match(r"(?:export\s+)?(\w+)=(.*)", line.strip()) for line in text.removeprefix("\ufeff").split("\n"))
    return {line[1]: re.sub(r"""^(["'])(.*)\1(\s*#.*)?$""", r"\2", line[2]) for line in lines if line}


def _entries(folder: str) -> list[str]:
    try:
        return [f"{folder}/{name}" for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def _read(path: str) -> str | None:
    try:
        with open(path, "rb") as stream:
            return stream.read(LONGEST_SOURCE).decode(errors="surrogateescape")
    except OSError:
        return None


def _stamp(path: str) -> str | None:
    try:
        info = os.stat(path)
    except OSError:
        return None
    return f"{info.st_ino} {info.st_size} {info.st_ctime_ns}"

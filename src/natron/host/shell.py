"""Command lines that the user wrote for a shell."""

from __future__ import annotations

import ntpath
import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from natron.errors import Error
from natron.host.identity import identity, own_identity
from natron.util.data import Data

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from natron.host import Host
    from natron.host.process import Completed, Launch

POWERSHELL_FLAGS = ("-NonInteractive", "-NoProfile", "-ExecutionPolicy", "Bypass")


class Variables(dict[str, str]):
    """An `env` argument: a mapping, or a list of them."""

    @classmethod
    def parse(cls, value: Data) -> Variables:
        if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
            from natron.saltyaml import load

            value = load(value, "env")
        parts = value if isinstance(value, (list, tuple)) else [value] if value else []
        if not all(isinstance(part, Mapping) for part in parts):
            raise Error("expected a mapping, or a list of mappings", hint="write `- NAME: value`, not `NAME=value`")
        return cls({str(name): "" if each is None else str(each) for part in parts for name, each in part.items()})


def run_shell(host: Host, command: str, *, shell: str | None = None, **launch: Unpack[Launch]) -> Completed:
    """Run a command line, by default in the account's home. Its status is the caller's to judge."""
    launch["cwd"] = launch.get("cwd") or home_folder(launch.get("user"))
    launch["check"] = False
    launch.setdefault("label", "the command")
    return host.run(shell_argv(shell or default_shell(), command), **launch)


def default_shell() -> str:
    if sys.platform == "win32":
        return os.environ.get("COMSPEC", "cmd.exe")
    return os.environ.get("SHELL") or "/bin/sh"


def shell_name(shell: str) -> str:
    return ntpath.basename(shell).lower().removesuffix(".exe")


def is_powershell(shell: str) -> bool:
    return shell_name(shell) in ("powershell", "pwsh")


def shell_argv(shell: str, command: str) -> Sequence[str]:
    if is_powershell(shell):
        return [shell, *POWERSHELL_FLAGS, "-Command", command]
    if sys.platform == "win32" and shell_name(shell) == "cmd":
        if "\n" in (command := command.strip()):
            hint = "join the lines with `&&`, or use cmd.script or `shell: powershell`"
            raise Error("cmd would run only the first line of this command", hint=hint)
        return f'"{shell}" /d /s /c "{command}"'  # cmd does not follow the quoting rules of other programs
    return [shell, "-c", command]


def home_folder(user: str | None) -> str:
    account = identity(user) or own_identity()
    home = account.home if account else os.path.expanduser("~")
    return home if os.path.isdir(home) else os.path.abspath(os.sep)

"""`natron shims`: Salt's command names, for the scripts that use them."""

from __future__ import annotations

import os
import shlex
import sys

from natron.cli.common import Parser
from natron.drivers import agent
from natron.errors import Error
from natron.host.files import Blob, Files
from natron.util.folders import is_root

_SHIMS = {
    "salt": "exec",
    "salt-api": "api",
    "salt-call": "call",
    "salt-key": "key",
    "salt-run": "run",
    "salt-cp": "cp",
    "salt-ssh": "ssh",
    "salt-proxy": "proxy",
}
_MARK = "# Written by `natron shims`."


def main(words: list[str]) -> int:
    parser = Parser("shims", "[--remove] [FOLDER]", one_host=False)
    usual = "/usr/local/bin" if is_root() else os.path.expanduser("~/.local/bin")
    parser.add_argument("folder", nargs="?", default=usual, metavar="FOLDER", help=f"default: {usual}")
    parser.add_argument("--remove", action="store_true", help="take them away again")
    args = parser.parse_args(words)
    files = Files()
    paths = {os.path.join(args.folder, name): command for name, command in _SHIMS.items()}
    foreign = [path for path in paths if files.exists(path, follow=False) and _MARK not in (files.text(path) or "")]
    if foreign and not args.remove:
        hint = "name a folder earlier on the PATH"
        raise Error(f"{foreign[0]} exists and is not ours, so nothing was written", hint=hint)
    # A package's own interpreter goes with its version.
    natron = (
        f"{agent.TOP}/current/bin/natron" if agent.running_version() else f"{shlex.quote(sys.executable)} -I -m natron"
    )
    for path, command in paths.items():
        if not args.remove:
            files.make_folders(args.folder)
            script = f'#!/bin/sh\n{_MARK}\nexec {natron} {command} "$@"\n'
            files.replace(path, Blob.of(script), mode=0o755)
            print(f"{path} runs `natron {command}`")
        elif path not in foreign and files.exists(path):
            files.remove(path)
            print(f"removed {path}")
    return 0

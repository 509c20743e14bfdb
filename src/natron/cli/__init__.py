"""The `natron` command. Each of its commands is a module here with `main(words) -> exit status`."""

from __future__ import annotations

import gc
import io
import os
import signal
import sys
from importlib import import_module

from natron import __version__
from natron.errors import Error, did_you_mean
from natron.util.startup import postpone_imports

COMMANDS = {
    "apply": "apply a tree to this machine, and show what changed",
    "plan": "show what applying a tree would change, and why",
    "lint": "find what is wrong with a tree, as this machine or as others",
    "diff": "show what a change of the tree will do to every host, before it is merged",
    "test": "apply a formula twice in a disposable machine, and run its saltcheck tests",
    "hosts": "export the fleet's stored grains, for diff and lint away from the master",
    "why": "say where a state or a pillar value comes from",
    "graph": "draw a tree's states and their requisites",
    "history": "list the runs that changed this machine",
    "undo": "put back the files and services that a run changed",
    "call": "run a function on this machine, with salt-call's arguments and output",
    "facts": "print this machine's facts (grains)",
    "exec": "run a function on minions, with the salt command's arguments",
    "ssh": "run a function on hosts that have only sshd and Python, with salt-ssh's arguments",
    "cp": "copy files to minions",
    "key": "list, accept, reject and delete the keys of minions",
    "run": "run a function on the master, such as jobs.list_jobs or manage.up",
    "status": "say which hosts are down, failing, drifted, stale or behind, grouped by cause",
    "rollout": "apply a tree to minions in waves, from a canary on, and take it back if it fails",
    "release": "list the releases of the tree and the pillar, and the minions that are on each",
    "upgrade": "replace the minions' own package in waves; a host that does not come back takes it back",
    "move": "move a running Salt fleet to natron, some hosts at a time, or back",
    "login": "log in to a master's API, so that exec, run, key, status and rollout work from here",
    "logout": "end that login",
    "master": "run the master and its broker",
    "minion": "run a minion",
    "proxy": "run proxy minions, which front devices through the tree's _proxy modules",
    "api": "serve the HTTP API and the dashboard",
    "extension": "add, list and remove Salt's extensions, such as saltext-vault",
    "shims": "install Salt's command names for existing scripts",
    "completion": "print the shell's completion for natron",
    "doc": "show the arguments and an example of a state or function",
}
USAGE_ERROR, INTERRUPTED = 64, 130


def main(argv: list[str] | None = None) -> int:
    command, *words = (sys.argv[1:] if argv is None else argv) or ["--help"]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too reports what was done
    if command not in ("master", "minion", "proxy", "api"):
        gc.set_threshold(500_000)  # a run makes many objects and few cycles
        postpone_imports()
    try:
        return _dispatch(command, words)
    except Error as error:
        print(error.describe(), file=sys.stderr)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("error: interrupted", file=sys.stderr)
        return INTERRUPTED
    return 1


def _dispatch(command: str, words: list[str]) -> int:
    if command in COMMANDS:
        status: int = import_module(f"natron.cli.{command}").main(words)
        sys.stdout.flush()
        gc.freeze()  # or Python would search all of them for cycles as it exits
        return status
    if command == "--version":
        print(f"natron {__version__}")
    elif command in ("-h", "--help", "help"):
        listing = "\n".join(f"  {name:11} {summary}" for name, summary in COMMANDS.items())
        print(f"usage: natron COMMAND [ARGUMENT...]\n\n{listing}\n\n`natron COMMAND --help` says more.")
    else:
        hint = did_you_mean(command, COMMANDS) or "see `natron --help`"
        print(Error(f"there is no command {command}", hint=hint).describe(), file=sys.stderr)
        return USAGE_ERROR
    return 0

"""Edits of configuration files through Augeas, with augtool."""

from __future__ import annotations

import re
import shlex
from functools import partial

from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.plan import Change, Diff, Missing, Plan, Report
from natron.states.file.steps import assumed

__all__ = ["change"]

# For each command, which of its words are paths.
_COMMANDS = {"set": "p v", "setm": "p v v", "mv": "p p", "ins": "v v p", "rm": "p"}
_SYNONYMS = {"move": "mv", "insert": "ins", "remove": "rm"}


def change(
    host: Host,
    name: str,
    *,
    changes: list[str],
    context: str | None = None,
    lens: str | None = None,
    load_path: list[str] | None = None,
) -> Plan:
    """Make edits to files, if they would alter any.

    changes: Each `set PATH VALUE`, `setm PATH SUB VALUE`, `mv PATH PATH`, `ins LABEL before|after PATH`, `rm PATH`.
    context: What paths begin with, such as /files/etc/ssh/sshd_config.
    lens: The lens for the file that `context` names, if Augeas does not know that file.
    load_path: More folders of lenses.
    Example: {name: sshd, context: /files/etc/ssh/sshd_config, changes: [set PermitRootLogin no]}
    """
    script = [_command(line, context) for line in changes if line.strip() and not line.lstrip().startswith("#")]
    argv = ["augtool", *(f"--include={folder}" for folder in load_path or ())]
    if lens:
        if not context:
            raise Error("a lens needs a context, to name its file")
        argv += ["--noautoload", f"--transform={lens} incl {context.removeprefix('/files').rstrip('/')}"]
    if not host.which("augtool"):
        yield Missing("the program augtool", hint="require the package augeas-tools, or augeas")
        yield assumed(f"edit {context or name}")
        return
    printed = _run(host, argv, ["set /augeas/save noop", *script, "save", "match /augeas/events/saved"])
    if paths := tuple(re.findall(r"(?m)^/augeas/events/saved\S* = /files(.*)", printed)):
        yield Change(f"edit {', '.join(paths)}", partial(_edit, host, argv, script, paths), {}, paths)


def _edit(host: Host, argv: list[str], script: list[str], paths: tuple[str, ...]) -> Report:
    before = [Blob.of(host.files.text(path) or "") for path in paths]
    _run(host, argv, [*script, "save"])
    diffs = {path: Diff(old, Blob.of(host.files.text(path) or "")) for path, old in zip(paths, before)}
    return {"diff": diffs[paths[0]] if len(paths) == 1 else diffs}


def _run(host: Host, argv: list[str], script: list[str]) -> str:
    return host.run(argv, stdin="".join(f"{line}\n" for line in script), merge_stderr=True).stdout


def _command(line: str, context: str | None) -> str:
    try:
        verb, *words = shlex.split(line)
    except ValueError as error:
        raise Error(f"{line}: {error}") from None
    verb = _SYNONYMS.get(verb, verb)
    kinds = _COMMANDS.get(verb, "").split()
    if not kinds or not len(kinds) - verb.startswith("set") <= len(words) <= len(kinds):
        raise Error(f"{line!r} is not a change that Augeas knows", hint="put quotes round a value with spaces in it")
    if context:
        base = context.rstrip("/")
        words = [f"{base}/{word.lstrip('/')}" if kind == "p" else word for kind, word in zip(kinds, words)]
    quoted = (re.sub(r'["\\]', r"\\\g<0>", word).replace("\n", "\\n") for word in words)
    return " ".join([verb, *(f'"{word}"' for word in quoted)])

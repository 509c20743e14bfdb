"""Recognise command lines that only read, as most guards do. What is not recognised may change anything."""

from __future__ import annotations

import os
import re

_BUILT_INS = ("test", "[", "[[", "true", "false", "echo", "command -v", "type", "which")  # in some shell
_PROGRAMS = (
    *("ls", "stat", "readlink", "realpath", "cat", "cmp", "diff", "md5sum", "sha256sum"),
    *("grep", "egrep", "fgrep", "head", "tail", "wc", "cut", "tr"),
    *("id", "getent", "pgrep", "pidof", "mountpoint", "findmnt", "lsmod", "uname"),
    *("dpkg-query", "dpkg -l", "dpkg -s", "rpm -q"),
    *("systemctl is-active", "systemctl is-enabled", "systemctl is-failed"),
)
_STARTS = tuple(f"{folder}{name} " for name in (*_BUILT_INS, *_PROGRAMS) for folder in ("", "/bin/", "/usr/bin/"))
_DISCARDED_OUTPUT = r">(&[12]| */dev/null)(?=$|[\s;&|)])"
_BEFORE_A_COMMAND = r"[;&|(\n]"


def only_reads(line: str) -> bool:
    """Quotes are not followed. So a quoted `|` or `>` can give a needless no, and nothing can give a wrong yes."""
    line = re.sub(_DISCARDED_OUTPUT, " ", line)
    if ">" in line or "`" in line:
        return False
    commands = filter(None, (part.strip().removeprefix("! ") for part in re.split(_BEFORE_A_COMMAND, line)))
    return all(f"{command} ".startswith(_STARTS) for command in commands)


def without_fork(line: str) -> str:
    """Have the shell become a line's one program. bash does that by itself, but Debian's sh starts a second process."""
    is_one_program = line.startswith(tuple(f"{name} " for name in _PROGRAMS)) and not re.search(_BEFORE_A_COMMAND, line)
    return f"exec {line}" if is_one_program and os.name != "nt" else line
